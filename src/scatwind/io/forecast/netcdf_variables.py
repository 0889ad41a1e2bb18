"""Which variables of a NetCDF file are the 10 m wind, the ice and the SST, by what each centre calls them."""

import re

import xarray as xr

from scatwind.conventions.neutral import WIND_HEIGHT_M
from scatwind.errors import ForecastError
from scatwind.io.forecast.fields import NOT_WEATHER, Quantity
from scatwind.io.forecast.netcdf_grids import is_named

# Patterns for a name or standard name, in lower case: {0} is u or v, {1} x or y, {2} east or north.
_AT_10_M = (
    "{0}_?10m?|(var_)?10{0}|{0}as|{0}grd_?(10m(aboveground)?|surface)|({0}|{1})_?(wi?nd)_?10m?"
    "|10m_{0}_component_of_wind|{0}-component_of_wind_surface|wnd{2[0]}wd"
)
_NEUTRAL = "(var_)?({0}10n|10{0}n)|10m_{0}_component_of_neutral_wind"
_AT_SOME_HEIGHT = (
    "{0}|{0}wnd|(grid_)?{2}ward_wind|{1}_wind|{0}_?grd.*"
    "|{0}-component_of_wind_height_above_ground(_ens|_unweightedmean)?"
)
_U, _V = ("u", "x", "east"), ("v", "y", "north")
_NAMES = {
    Quantity.U: _AT_10_M.format(*_U),
    Quantity.V: _AT_10_M.format(*_V),
    Quantity.NEUTRAL_U: _NEUTRAL.format(*_U),
    Quantity.NEUTRAL_V: _NEUTRAL.format(*_V),
    Quantity.SST: "(analysed_)?sst|(var_)?sstk|sea_surface_(foundation_)?temperature",
    Quantity.ICE: "sea_ice_((area_)?fraction|cover|concentration)|siconc|(var_)?ci|ice(_conc)?|aice"
    "|ice_?c(_surface|_l1)?|ice_cover_surface",
}
_NEED_A_HEIGHT = {Quantity.U: _AT_SOME_HEIGHT.format(*_U), Quantity.V: _AT_SOME_HEIGHT.format(*_V)}
_STATISTIC = r"(realization|number|member|ensemble): *(standard_deviation|variance|range)"


def is_height(coord: xr.DataArray) -> bool:
    in_metres = str(coord.attrs.get("units")) in ("m", "meter", "meters", "metre", "metres")
    return is_named("height.*|lv_htgl.*", coord) or (in_metres and is_named(r"lev(el)?\d?|z|alt.*", coord))


def _at_wind_height(array: xr.DataArray) -> bool:
    """xarray hangs every scalar coordinate on every variable, so a variable's own dimension counts first."""
    heights = [coord for coord in array.coords.values() if is_height(coord)]
    own = str(array.encoding.get("coordinates", "")).split()
    surest = [h for h in heights if h.ndim] or [h for h in heights if h.name in own]
    words = " ".join(str(array.attrs.get(key, "")) for key in ("long_name", "level")).lower()
    if stated := re.findall(r"\b(\d+)[ -]?m(?:et(?:re|er)s?)?\b", words):
        return str(WIND_HEIGHT_M) in stated
    if array.attrs.get("GRIB_typeOfLevel") == "surface":  # as wave models label the wind that drove them
        return True
    if heights:
        return any(WIND_HEIGHT_M in height.values for height in surest or heights)
    # Level type 103 is a height above ground, and CFSR has winds at no other.
    return "_l103" in str(array.name).lower() and str(array.attrs.get("level", 10)) in ("10", "10.0")


def _is_weather(array: xr.DataArray) -> bool:
    is_statistic = re.search(_STATISTIC, str(array.attrs.get("cell_methods")))
    is_field = array.ndim >= 2 or "values" in array.dims
    return is_field and not is_statistic and array.attrs.get("GRIB_dataType") not in NOT_WEATHER


def variables_of(dataset: xr.Dataset) -> dict[Quantity, xr.DataArray]:
    """The first variable that is each quantity."""
    arrays = list(filter(_is_weather, dataset.data_vars.values()))[::-1]
    found = {
        q: a
        for q, names in _NEED_A_HEIGHT.items()
        for a in arrays
        if is_named(names, a) and _at_wind_height(a)
    }
    return found | {q: a for q, names in _NAMES.items() for a in arrays if is_named(names, a)}


def is_along_grid(wind: xr.DataArray) -> bool:
    """Whether a wind on a projected grid is along the grid's axes, rather than east and north."""
    if is_named("[xy]_wind.*|grid_(east|north)ward_wind", wind):
        return True
    if "GRIB_uvRelativeToGrid" in wind.attrs:
        return bool(wind.attrs["GRIB_uvRelativeToGrid"])
    if is_named("(east|north)ward_wind.*|[uv]as", wind):
        return False
    raise ForecastError(
        f"{wind.name} does not say if it is along its projected grid or towards true east and north;"
        " give the winds the standard_name x_wind and y_wind, or eastward_wind and northward_wind"
    )
