"""The bytes of an input file, unpacked if it is gzipped, bzipped or zipped, and within the limits."""

import bz2
import gzip
import io
import stat
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from scatwind.errors import InputError
from scatwind.io.files.limits import MAX_BYTES, require_within

BLOCK_BYTES = 1 << 16
MAX_WRAPPINGS = 2  # such as a gzipped file in a zip
#: What archives and desktops put in a zip beside the product.
COMPANION_SUFFIXES = (".xml", ".xsd", ".md5", ".sha256", ".pdf", ".html", ".png", ".jpg", ".json")
_ZIP = b"PK\x03\x04"
_UNPACKING_ERRORS = (OSError, EOFError, ValueError, RuntimeError, zlib.error, zipfile.BadZipFile)


class Content(NamedTuple):
    """`damage` is set if the packing was cut short, and `data` is then the part before the cut."""

    data: bytes
    damage: str | None = None

    def whole(self) -> bytes:
        if self.damage:
            raise InputError(f"{self.damage}; fetch it again")
        return self.data


def _is_product(member: zipfile.ZipInfo) -> bool:
    name = PurePosixPath(member.filename.lower())
    hidden = name.name.startswith((".", "readme", "license")) or "__macosx" in name.parts
    return not (member.is_dir() or hidden or name.suffix in COMPANION_SUFFIXES)


def _products(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    products = list(filter(_is_product, archive.infolist()))
    require_within(sum(member.file_size for member in products), MAX_BYTES, "bytes unpacked")
    return products


def _zip_member(stream: IO[bytes]) -> IO[bytes]:
    products = _products(archive := zipfile.ZipFile(stream))
    if len(products) != 1:
        raise InputError(f"the zip holds {len(products)} data files, not one; unzip it and name the files")
    return archive.open(products[0])


_PACKINGS: dict[bytes, tuple[str, Callable[[IO[bytes]], Any]]] = {
    b"\x1f\x8b": ("gzip", gzip.open),
    b"BZh": ("bzip2", bz2.open),
    _ZIP: ("zip", _zip_member),
}


def is_packed(head: bytes) -> bool:
    return head.startswith(tuple(_PACKINGS))


def _damaged(packing: str, error: Exception) -> InputError:
    return InputError(f"the {packing} file is damaged or cut short ({error}); fetch it again")


def _unpack(data: bytes) -> Content:
    packing, opener = next(entry for magic, entry in _PACKINGS.items() if data.startswith(magic))
    unpacked = io.BytesIO()
    try:
        with opener(io.BytesIO(data)) as stream:
            while block := stream.read1(BLOCK_BYTES):
                require_within(unpacked.tell() + len(block), MAX_BYTES, "bytes unpacked")
                unpacked.write(block)
    except _UNPACKING_ERRORS as error:
        # What precedes a cut is sound. After any other fault, no byte can be trusted.
        if isinstance(error, EOFError) and unpacked.tell():
            return Content(unpacked.getvalue(), f"the {packing} stream is cut short")
        raise _damaged(packing, error) from error
    return Content(unpacked.getvalue())


def read_bytes(path: Path, count: int | None = None) -> bytes:
    """The first `count` bytes of a local file as it is stored, or all of them."""
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise InputError("is a folder; name the files in it" if path.is_dir() else "is not a plain file")
        if not status.st_size:
            raise InputError("the file is empty")
        if count is None:
            require_within(status.st_size, MAX_BYTES, "bytes")
        with path.open("rb") as stream:
            return stream.read(count or status.st_size)
    except FileNotFoundError as error:
        hint = "; only local files are read, so download it first" if ":/" in path.as_posix() else ""
        raise InputError(f"no such file{hint}") from error
    except (OSError, ValueError) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', error)}") from error


def _content_of(data: bytes) -> Content:
    content = Content(data)
    for _ in range(MAX_WRAPPINGS):
        if is_packed(content.data):
            content = _unpack(content.whole())
    return content


def read_content(path: Path) -> Content:
    content = _content_of(read_bytes(path))
    if not content.data:
        raise InputError("the file is empty once unpacked")
    return content


def read_members(path: Path) -> list[bytes]:
    """The whole, unpacked content of each data file in a zip, or of the one in any other file."""
    if not (data := read_bytes(path)).startswith(_ZIP):
        return [_content_of(data).whole()]
    members: list[bytes] = []
    total = 0
    try:
        for member in _products(archive := zipfile.ZipFile(io.BytesIO(data))):
            members.append(_content_of(archive.read(member)).whole())
            require_within(total := total + len(members[-1]), MAX_BYTES, "bytes unpacked")
    except _UNPACKING_ERRORS as error:
        raise _damaged("zip", error) from error
    return members
