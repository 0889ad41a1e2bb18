"""What is new in the folders that a feed fills."""

import os
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from scatwind.archive.faults import Fault, as_text
from scatwind.archive.ledger import Seen
from scatwind.errors import InputError
from scatwind.io.files.listing import data_files


@dataclass
class Listing:
    """The files that are there now: `known` as the ledger has them, `new` or changed, or still `growing`."""

    root: Path
    known: dict[bytes, Seen] = field(default_factory=dict)
    new: dict[bytes, Seen] = field(default_factory=dict)
    growing: list[Path] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)

    def path(self, name: bytes) -> Path:
        return self.root / os.fsdecode(name)

    def accept(self, seen: Seen) -> None:
        del self.new[seen.name]
        self.known[seen.name] = seen


def _files(sources: Sequence[Path], skip: Collection[Path]) -> Iterator[os.DirEntry[str] | Path | InputError]:
    for source in sources:
        yield from [source] if source.is_file() else data_files(source, skip=skip)


def list_files(
    kind: str,
    sources: Sequence[Path],
    stored: Mapping[bytes, Seen],
    *,
    root: Path,
    settled: float,
    skip: Collection[Path] = (),
) -> Listing:
    """Compare each file's size and date with `stored`. One modified after `settled` may still be growing."""
    listing, prefix, now = Listing(root), os.path.join(root, ""), time.time()  # noqa: PTH118
    for entry in _files(sources, skip):
        if isinstance(entry, InputError):
            listing.faults.append(Fault(as_text(entry), passing=True))
            continue
        try:
            status = entry.stat()
        except OSError:  # removed since it was listed, or a link to nothing
            continue
        name = os.fsencode(os.fspath(entry).removeprefix(prefix))
        seen = stored.get(name)
        if seen and seen.stamp == (status.st_size, status.st_mtime_ns):
            listing.known[name] = seen
        # A date in the future was set by a wrong clock, and says nothing of when the file came.
        elif (status.st_mtime if status.st_mtime < now else status.st_ctime) > settled:
            listing.growing.append(Path(entry))
        else:
            listing.new[name] = Seen(kind, name, status.st_size, status.st_mtime_ns)
    return listing
