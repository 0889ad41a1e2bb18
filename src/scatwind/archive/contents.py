"""The files that a tree holds, each checked against the size and date with which it was published."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from scatwind.archive.faults import Fault, as_text
from scatwind.archive.ledger import Ledger, Seen
from scatwind.archive.tree import FOLDERS, Tree
from scatwind.errors import InputError
from scatwind.io.files.listing import all_files

KIND = "tree"


class Contents:
    """Lists the tree when it is made, and follows each change that goes through it.

    `unchecked` holds the files that are new to the ledger, or have changed behind its back, each with what
    the ledger knew of it. They do not count as there until they are accepted.
    """

    def __init__(self, tree: Tree, ledger: Ledger) -> None:
        self.tree, self._ledger = tree, ledger
        self.faults: list[Fault] = []
        self.unchecked: dict[str, tuple[Seen, Seen | None]] = {}
        self._known: dict[str, Seen] = {}
        stored, prefix = ledger.seen(KIND), len(os.fspath(tree.root)) + 1
        for top in (tree.root / name for name in FOLDERS if os.path.lexists(tree.root / name)):
            for entry in all_files(top):
                if isinstance(entry, InputError):
                    self.faults.append(Fault(as_text(entry), passing=True))
                    continue
                name = entry.path[prefix:].replace(os.sep, "/")
                if name.count("/") == 1:  # a page, or a note of the user's: products lie in folders by date
                    continue
                with suppress(OSError):  # removed since it was listed, or a link to nothing
                    seen = _seen(name, entry.stat())
                    if (before := stored.pop(seen.name, None)) and before.stamp == seen.stamp:
                        self._known[name] = before
                    else:
                        self.unchecked[name] = seen, before
        for gone in stored.values():
            ledger.forget(gone)

    def has(self, name: str | None) -> bool:
        """Whether the file is there, and whole."""
        return name in self._known and not self._known[name].fault

    def stamp(self, name: str) -> tuple[int, int]:
        return self._known[name].stamp

    def path(self, name: str | None) -> Path:
        return self.tree.root / str(name)

    def damaged(self) -> dict[str, str]:
        return {name: seen.fault for name, seen in self._known.items() if seen.fault}

    def accept(self, seen: Seen) -> None:
        self.unchecked.pop(name := os.fsdecode(seen.name), None)
        self._known[name] = seen
        self._ledger.put(seen)

    def publish(self, staged: Path, name: str) -> None:
        """Of a staged file, or one in the tree that is to have another name."""
        self.tree.publish(staged, name)
        self.accept(_seen(name, self.path(name).stat()))

    def publish_all(self, staged: Mapping[str, Path]) -> None:
        """The ledger first forgets the files that are replaced, or after a crash they would seem damaged."""
        for name in staged.keys() & self._known.keys():
            self._ledger.forget(self._known[name])
        self._ledger.commit()
        for name, path in staged.items():
            self.publish(path, name)

    def rename(self, name: str, new: str) -> None:
        self.publish(self.path(name), new)
        self._forget(name)

    def remove(self, name: str) -> None:
        self.tree.remove(name)
        self._forget(name)

    def _forget(self, name: str) -> None:
        if seen := self._known.pop(name, None):
            self._ledger.forget(seen)

    def companions(self, product: str, top: str) -> list[str]:
        """The files under a top folder that are named after a Level 2 file, such as its BUFR."""
        stem = PurePosixPath(beside(product, top, ""))
        found = (str(stem.with_name(path.name)) for path in self.path(str(stem.parent)).glob(f"{stem.name}*"))
        return sorted(name for name in found if name != product)


def beside(product: str, top: str, ending: str) -> str:
    """The name of a Level 2 file's companion, under a top folder."""
    return f"{top}/{product.partition('/')[2].removesuffix('.nc')}{ending}"


def _seen(name: str, status: os.stat_result) -> Seen:
    return Seen(KIND, os.fsencode(name), status.st_size, status.st_mtime_ns)
