"""Finding the data files in a folder."""

import glob
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path

from scatwind.errors import InputError, ScatwindError
from scatwind.io.files.content import COMPANION_SUFFIXES

#: How transfer programs name a file until it is whole.
UNFINISHED_SUFFIXES = (".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", "~")
_FOR_PEOPLE = (".png", ".pdf", ".svg", ".html", ".geojson", ".atcf")
_NOT_DATA_SUFFIXES = (*COMPANION_SUFFIXES, *UNFINISHED_SUFFIXES, ".md", ".log", ".toml", ".idx", *_FOR_PEOPLE)
_NOT_DATA_PREFIXES = ("readme", "license", "thumbs.db", "desktop.ini")
_MODEL_SUFFIXES = (".safetensors", ".checkpoint")

#: Is given the fault of each input that has to be left out.
Skip = Callable[[ScatwindError], None]


def skip_none(fault: ScatwindError) -> None:
    """The `Skip` that stops at the first fault."""
    raise fault


def _is_data(name: str) -> bool:
    name = name.lower()
    return not (name.startswith(_NOT_DATA_PREFIXES) or name.endswith(_NOT_DATA_SUFFIXES))


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link that loops, which is left for its reader to name
        return False


def data_files(folder: Path, *, skip: Collection[Path] = ()) -> Iterator[os.DirEntry[str] | InputError]:
    """Like `all_files`, without notes, checksums, pictures and unfinished transfers."""
    return (
        found
        for found in all_files(folder, skip=skip)
        if isinstance(found, InputError) or _is_data(found.name)
    )


def all_files(folder: Path, *, skip: Collection[Path] = ()) -> Iterator[os.DirEntry[str] | InputError]:
    """The files at any depth, in no order, and a fault for each folder that cannot be listed.

    Hidden files and the folders in `skip` are passed over. Links are followed; each folder is listed once.
    """
    waiting, seen = [str(folder)], {os.path.realpath(path) for path in skip} - {os.path.realpath(folder)}
    while waiting:
        if (real := os.path.realpath(current := waiting.pop())) in seen:
            continue
        seen.add(real)
        folders = []
        try:
            with os.scandir(current) as entries:
                for entry in entries:
                    if entry.name.startswith("."):
                        continue
                    if _is_folder(entry):
                        folders.append(entry)
                    else:
                        yield entry
        except OSError as error:
            yield InputError(f"{current}: cannot be listed: {error.strerror}")
        waiting += [entry.path for entry in sorted(folders, key=lambda entry: entry.name, reverse=True)]


def expanded(
    inputs: Iterable[Path], *, out: Path | None = None, made: str | tuple[str, ...] = ()
) -> Iterator[Path | InputError]:
    """The files named, and those in the folders named, in order; and a fault for a folder with none.

    What a command wrote before is no input: the folder `out` or, if that is named, its files ending `made`.
    Nor is the BUFR that repeats a Level 2 file beside it.
    """
    for given in inputs:
        if not os.path.isdir(given):  # noqa: PTH112 (unlike Path.is_dir, it never raises)
            yield given
            continue
        entries = list(data_files(given, skip=[out] if out else []))
        yield from (entry for entry in entries if isinstance(entry, InputError))
        paths = sorted(Path(entry) for entry in entries if not isinstance(entry, InputError))
        twins = {path.with_suffix(".bufr") for path in paths if path.name.endswith(".l2.nc")}
        paths = [path for path in paths if path not in twins]
        if out and given.resolve() == out.resolve():
            paths = [path for path in paths if not path.name.endswith(made)]
        yield from paths if paths or entries else [InputError(f"{given}: the folder holds no data files")]


def named_files(named: Sequence[Path], skip: Skip) -> list[Path]:
    """The files that some files, folders and patterns stand for, each once and in order.

    Model files are passed over. A name that matches nothing is kept, so that its reader reports it.
    """
    found: set[Path] = set()
    for name in named:
        # Path.glob takes no absolute pattern.
        matches = [name] if name.exists() else glob.glob(str(name), recursive=True)  # noqa: PTH207
        for match in map(Path, matches or [name]):
            for entry in data_files(match) if match.is_dir() else [match]:
                if isinstance(entry, InputError):
                    skip(entry)
                elif not entry.name.endswith(_MODEL_SUFFIXES):
                    found.add(Path(entry).resolve())
    return sorted(found)


def name_as_text(path: Path) -> str:
    """A file's name as it can stand in an attribute, even if it is not UTF-8."""
    return path.name.encode(errors="replace").decode()
