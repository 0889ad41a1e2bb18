"""Opening and writing NetCDF files. The C library is not thread-safe, so every call holds one lock."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from scatwind.errors import InputError, OutputError, ScatwindError
from scatwind.io.files.atomic import atomic_path
from scatwind.io.files.content import is_packed, read_bytes, read_content
from scatwind.io.files.faults import naming
from scatwind.io.files.limits import MAX_DECODED_BYTES, MAX_DIMENSION, MEGABYTE, require_within
from scatwind.io.files.netcdf_structure import DAMAGED, is_netcdf, require_sound

__all__ = [
    "NETCDF_LOCK",
    "decoded",
    "is_netcdf",
    "load_netcdf",
    "loaded",
    "netcdf_in_memory",
    "open_netcdf",
    "write_netcdf",
]

NETCDF_LOCK = threading.RLock()
#: How much of a file that stays on disk has its structure checked.
HEAD_BYTES = 16 * MEGABYTE
#: The library reads a classic header in blocks, and fails in memory if the last block runs past the end.
_CLASSIC_SLACK = bytes(8192)
_OF_STORE = {"group", "lock"}
_LIBRARY_ERRORS = (OSError, RuntimeError, ValueError, TypeError, AttributeError, LookupError, ArithmeticError)


def _cause(error: Exception) -> str:
    text = str(getattr(error, "strerror", None) or error).partition("\n")[0]
    return DAMAGED if "HDF error" in text else f"cannot be read as NetCDF: {text}"


def _library_file(source: Path | bytes) -> Any:
    import netCDF4

    if isinstance(source, Path):
        return netCDF4.Dataset(source.resolve())  # an absolute path is never taken for a URL
    return netCDF4.Dataset("content", memory=source + _CLASSIC_SLACK if source.startswith(b"CDF") else source)


def decoded(raw: xr.Dataset, *, decode_cf: bool = True, **decoding: Any) -> xr.Dataset:
    """Unpack as `xarray.decode_cf` does, but with no loss of precision.

    xarray unpacks in the precision of the scale factor, and single precision holds a time only to a minute.
    """
    if not decode_cf:
        return raw
    raw = raw.copy()
    for variable in raw.variables.values():
        attrs = variable.attrs
        is_long = variable.dtype.kind in "iu" and variable.dtype.itemsize >= np.float32().itemsize
        if is_long or variable.dtype == np.float64 or " since " in str(attrs.get("units")):
            for key in {"scale_factor", "add_offset"} & attrs.keys():
                attrs[key] = np.float64(str(np.ravel(attrs[key])[0]))  # by way of text, 1e-5 stays 1e-5
    with warnings.catch_warnings(action="ignore", category=xr.SerializationWarning):  # of two fill values
        dataset = xr.decode_cf(raw, **{"decode_timedelta": False, **decoding})
    for variable in dataset.variables.values():
        if "_FillValue" in variable.encoding:  # xarray refuses to write two
            variable.encoding.pop("missing_value", None)
    return dataset


@contextmanager
def _opened(source: Path | bytes, options: dict[str, Any], name: Path | None = None) -> Iterator[xr.Dataset]:
    named = partial(naming, name) if name else nullcontext
    try:
        with NETCDF_LOCK, closing(_library_file(source)) as file:
            with named():  # xarray loads each dimension's coordinate at once
                longest = max((dimension.size for dimension in file.dimensions.values()), default=0)
                require_within(longest, MAX_DIMENSION, "values along a dimension")
            store = xr.backends.NetCDF4DataStore(
                file, **{k: options.pop(k) for k in _OF_STORE & set(options)}
            )
            dataset = decoded(xr.open_dataset(store, engine="store", decode_cf=False, cache=False), **options)
            dataset.encoding["groups"] = tuple(file.groups)
            dataset.set_close(None)
            yield dataset
    except ScatwindError:
        raise
    except _LIBRARY_ERRORS as error:
        with named():
            raise InputError(_cause(error)) from error


def netcdf_in_memory(
    data: bytes, *, name: Path | None = None, **decoding: Any
) -> AbstractContextManager[xr.Dataset]:
    """Like `open_netcdf`, for the content of a file. Its faults are given the `name`, if there is one."""
    with naming(name) if name else nullcontext():
        require_sound(data, len(data))
    return _opened(data, decoding, name)


def open_netcdf(path: Path, **decoding: Any) -> AbstractContextManager[xr.Dataset]:
    """Open a local file, which may be compressed, lazily and under the lock.

    Load what you need before the block ends. As only that is read, a plain file may have any size.
    `decoding` takes the options of `xarray.open_dataset` for decoding, and its `group` and `lock`.
    The Dataset's `encoding["groups"]` names the file's groups.
    """
    path = Path(path)
    with naming(path):
        head = read_bytes(path, HEAD_BYTES)
        content = read_content(path).whole() if is_packed(head) else None
        require_sound(content or head, len(content) if content else path.stat().st_size)
    return _opened(content or path, decoding, path)


def loaded(dataset: xr.Dataset) -> xr.Dataset:
    """Read all of a lazily opened Dataset, if that is within the limit."""
    require_within(dataset.nbytes, MAX_DECODED_BYTES, "bytes once decoded")
    return dataset.compute()


def load_netcdf(path: Path) -> xr.Dataset:
    """Read a whole local file, which may be compressed, into memory."""
    with naming(path), netcdf_in_memory(read_content(Path(path)).whole()) as dataset:
        return loaded(dataset)


def write_netcdf(dataset: xr.Dataset, path: Path) -> None:
    """Write NetCDF-4, whole or not at all."""
    dataset = dataset.compute()
    with atomic_path(path) as hidden, NETCDF_LOCK:
        try:
            dataset.to_netcdf(hidden, engine="netcdf4")
        except RuntimeError as error:  # how the library reports a full disk
            raise OutputError(f"{path}: cannot be written: {error}") from error
