"""Writing Level 2 files so that one input's never takes the place of another's."""

import hashlib
import uuid
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import xarray as xr

from scatwind.errors import InputError, OutputError
from scatwind.io.files.atomic import PARTIAL_SUFFIX
from scatwind.io.files.content import read_bytes
from scatwind.io.files.faults import naming
from scatwind.io.files.netcdf import open_netcdf
from scatwind.io.products.packed import write_level2

#: The attributes that say whose product a file is.
OWNER = ("source_files", "source_sha256")


def file_digest(path: Path) -> str:
    with naming(path):
        return hashlib.sha256(read_bytes(path)).hexdigest()


def _is_own(path: Path, product: xr.Dataset) -> bool:
    try:
        with open_netcdf(path, decode_cf=False) as stored:
            return all(str(stored.attrs.get(key)) == product.attrs[key] for key in OWNER)
    except InputError:
        return False


def _take_if_free(staged: Path, path: Path) -> bool:
    """A hard link is refused if the name is taken, even by a process that took it just now."""
    try:
        path.hardlink_to(staged)
    except OSError:
        if path.exists():
            return False
        staged.replace(path)  # a file system without hard links
    return True


def write_unclaimed(product: xr.Dataset, paths: Sequence[Path]) -> Path:
    """Write over the input's earlier product, if that is among `paths`, or else to the first free one."""
    staged = paths[0].with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        write_level2(product, staged)
        for path in sorted(paths, key=lambda path: not path.exists()):
            if _take_if_free(staged, path):
                return path
            if _is_own(path, product):
                return staged.replace(path)
    except OutputError as error:
        raise OutputError(str(error).replace(str(staged), str(paths[0]))) from error
    except OSError as error:
        raise OutputError(f"{paths[0]}: cannot be written: {error.strerror}") from error
    finally:
        with suppress(OSError):
            staged.unlink()
    raise OutputError(f"{paths[-1]}: holds another input's product; move it, or choose another --out")
