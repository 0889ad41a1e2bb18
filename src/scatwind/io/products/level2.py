"""Reading Level 2 winds, whoever made them, into our layout."""

import warnings
from collections.abc import Collection
from pathlib import Path

import xarray as xr
from xarray.backends.netCDF4_ import NETCDF4_PYTHON_LOCK

from scatwind.conventions import level2, level3
from scatwind.conventions.instruments import platform_name
from scatwind.conventions.version import require_readable
from scatwind.errors import DamagedInputWarning, InputError
from scatwind.io.bufr.messages import holds_bufr
from scatwind.io.files.content import Content, read_content
from scatwind.io.files.damage import with_damage
from scatwind.io.files.faults import naming
from scatwind.io.files.netcdf import NETCDF_LOCK, is_netcdf, loaded, netcdf_in_memory
from scatwind.io.products.agencies import AGENCIES, windrad

#: Enough to describe or draw. A subsetter may drop the rest, but with no flags no wind can be trusted.
SHOWN = ("lat", "lon", "wind_speed")
REQUIRED = ("time", "lat", "lon", "wvc_quality_flag", "wind_speed", "wind_dir")


class NotLevel2(InputError):
    """The file or Dataset is of another kind altogether."""


def source_of(dataset: xr.Dataset) -> tuple[str, str]:
    """Platform and instrument. OSI SAF's files give them only as a `source` like "MetOp-A ASCAT"."""
    satellite, _, instrument = str(dataset.attrs.get("source", "unknown unknown")).rpartition(" ")
    attrs = {"platform": satellite, "instrument": instrument} | dataset.attrs
    return platform_name(str(attrs["platform"])), str(attrs["instrument"]).lower()


def _converted(stored: xr.Dataset) -> xr.Dataset:
    if agency := next((agency for agency in AGENCIES if agency.recognises(stored)), None):
        return agency.convert(stored)
    if level3.GRID[1:] == getattr(stored.get("wind_speed"), "dims", ())[-2:]:
        raise NotLevel2("is Level 3 already; give the Level 2 winds that it was made from")
    raise NotLevel2(
        f"not Level 2: it has no winds on {' × '.join(level2.GRID)}, and is not CFOSAT's or WindRAD's"
    )


def _checked(l2: xr.Dataset, required: Collection[str]) -> xr.Dataset:
    if missing := [key for key in required if key not in l2.variables or l2[key].dims != level2.GRID]:
        why = ", which tells good winds from bad" if missing == ["wvc_quality_flag"] else ""
        raise InputError(
            f"not Level 2 in full: it has no {', '.join(missing)}{why}; if it is a subset, order that too"
        )
    require_readable(l2.attrs.get("format_version", 1), level2.FORMAT_VERSION, "it")
    platform, instrument = source_of(l2)
    return l2.assign_attrs(platform=platform, instrument=instrument)


def as_level2(
    dataset: xr.Dataset, name: str = "the Dataset", *, required: Collection[str] = REQUIRED
) -> xr.Dataset:
    """Like `read_level2`, for a Dataset that xarray has opened. Ours and OSI SAF's stay lazy."""
    with naming(name):
        return _checked(_converted(dataset), required)


def _from_netcdf(data: bytes, variables: Collection[str] | None) -> xr.Dataset:
    """Takes xarray's own lock too, as a Dask task may run this while another thread writes the result."""
    with NETCDF_LOCK, NETCDF4_PYTHON_LOCK, netcdf_in_memory(data, lock=False) as stored:
        if windrad.has_bands(stored):
            return _converted(windrad.best_band(data, stored))
        if variables is not None and set(level2.GRID) <= stored.sizes.keys():
            stored = stored.drop_vars(stored.variables.keys() - set(variables))  # never to be unpacked
        return _converted(loaded(stored) if any(each.recognises(stored) for each in AGENCIES) else stored)


def level2_in(
    content: Content, *, variables: Collection[str] | None = None, required: Collection[str] = REQUIRED
) -> xr.Dataset:
    """Like `read_level2`, for the content of a file. `encoding["damage"]` says what was lost from it."""
    damage = None
    if is_netcdf(content.data):
        l2 = _from_netcdf(content.whole(), variables)
    elif holds_bufr(content.data):
        from scatwind.io.products.agencies import wind_bufr  # the BUFR reader is slow to import

        if (winds := wind_bufr.read(content.data)) is None:
            raise NotLevel2(
                "not Level 2: its BUFR messages hold backscatter but no winds; retrieve them first"
            )
        l2 = with_damage(winds, content.damage)
        damage = l2.attrs.get("damage")
    else:
        raise NotLevel2("not Level 2: it is neither NetCDF nor BUFR")
    l2 = _checked(l2 if variables is None else l2.drop_vars(l2.variables.keys() - set(variables)), required)
    l2.encoding = {"damage": damage} if damage else {}
    return l2


def read_level2(
    path: Path | str, *, variables: Collection[str] | None = None, required: Collection[str] = REQUIRED
) -> xr.Dataset:
    """Read one file of Level 2 winds, of any maker, into memory and into our layout.

    Parameters
    ----------
    path
        Ours; OSI SAF's NetCDF or BUFR; PO.DAAC's subset or merger of those; CFOSAT's; or FY-3E WindRAD's.
        It may be compressed.
    variables
        Read only these, where the file has them. By default, all.
    required
        The variables without which the file is refused.

    Returns
    -------
    xarray.Dataset
        On `NUMROWS` × `NUMCELLS`, with speeds in m/s, directions in degrees blown towards, and our flags as
        integers. The attributes `platform`, `instrument`, `source` and `institution` say whose it is.

    Raises
    ------
    NotLevel2
        If the file is of another kind, such as backscatter or a grid. Other faults raise `InputError`.

    Examples
    --------
    >>> l2 = read_level2("FY3E_WRADC_ORBD_L2_OVW_MLT_NUL_20220627_0745_010KM_V0.HDF")
    >>> l2.platform, l2.institution
    ('FY-3E', 'CMA/NSMC')
    """
    with naming(path):
        l2 = level2_in(read_content(Path(path)), variables=variables, required=required)
    if damage := l2.encoding.get("damage"):
        warnings.warn(f"{path}: {damage}; the rest was kept", DamagedInputWarning, stacklevel=2)
    return l2
