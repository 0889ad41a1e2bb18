"""Bringing a swath's variables to the schema's units, and refusing those whose units are in doubt."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.swath import FIELDS
from scatwind.errors import SwathError

#: Subtracting the noise can leave a linear σ0 just below zero at low wind. It becomes the lowest σ0 of BUFR.
SIGMA0_FLOOR_DB = -50.0
LOWEST_LINEAR_SIGMA0 = -0.01
LOWEST_KP_PERCENT = 0.3
SAMPLE_SIZE = 500
ENOUGH_TO_JUDGE = 3

_ONE = {"1", "fraction", "linear", "dimensionless", "unitless", "m2 m-2", "m2/m2", "-"}
_DB = {"db", "decibel", "decibels"}
_RATIO = dict.fromkeys(_ONE, 1.0) | {"%": 0.01, "percent": 0.01}
_ANGLE = dict.fromkeys(("degree", "degrees", "deg", "°", "degrees_true"), 1.0)
_ANGLE |= dict.fromkeys(("radian", "radians", "rad"), float(np.degrees(1)))
_SPEED = dict.fromkeys(("m s-1", "m/s", "m s**-1", "m s^-1", "m.s-1", "ms-1"), 1.0)
_SPEED |= dict.fromkeys(("knot", "knots", "kt", "kn"), 1852 / 3600) | {"km/h": 1 / 3.6, "km h-1": 1 / 3.6}


def _position(toward: str) -> dict[str, float]:
    spellings = [f"{degree}{gap}{end}" for degree in _ANGLE for gap in "_ " for end in (toward, toward[0])]
    return _ANGLE | {name: 1.0 for name in spellings if name.startswith("deg")}


_FACTORS = {
    "incidence": _ANGLE,
    "look_azimuth": _ANGLE,
    "kp": _RATIO,
    "land_fraction": _RATIO,
    "beam_land_fraction": _RATIO,
    "lat": _position("north"),
    "lon": _position("east"),
    **{f"{wind}_{part}": _SPEED for wind in ("background", "reference") for part in "uv"},
}


def sample(values: Any) -> FloatArray:
    """Some finite values from all over an array, and none from a lazy one."""
    if not isinstance(values, np.ndarray):
        return np.empty(0)
    flat = values.reshape(-1)
    some = flat[:: flat.size // SAMPLE_SIZE | 1]
    some = some[np.isfinite(some)]
    return some if some.size >= ENOUGH_TO_JUDGE else flat[np.isfinite(flat)]


def _mostly(condition: Any) -> bool:
    return condition.size >= ENOUGH_TO_JUDGE and 2 * np.count_nonzero(condition) > condition.size


def _looks_linear(sigma0: FloatArray) -> bool:
    """In dB, the sea's σ0 is well below zero at all but the steepest incidence."""
    return sigma0.size >= ENOUGH_TO_JUDGE and bool(sigma0.min() > LOWEST_LINEAR_SIGMA0)


def _looks_db(sigma0: FloatArray) -> bool:
    return _mostly(sigma0 < LOWEST_LINEAR_SIGMA0)


def decibels(linear: Any) -> Any:
    floored = np.where(linear > 0, linear, 10 ** (SIGMA0_FLOOR_DB / 10))
    return np.where(linear >= LOWEST_LINEAR_SIGMA0, 10 * np.log10(floored), np.nan)


def _sigma0_db(values: Any, units: str) -> Any:
    if units in _ONE:
        if _looks_db(sample(values)):
            raise SwathError(
                f"sigma0 has units {units!r}, but its values are negative, like dB; correct its units"
            )
        return decibels(values)
    if not units and not _looks_db(sample(values)):
        raise SwathError("sigma0 has no units; set them to 'dB' or '1'")
    if units and units not in _DB:
        raise SwathError(f"sigma0 has units {units!r}; expected 'dB' or '1'")
    return values


def in_schema_units(name: str, variable: xr.Variable) -> Any:
    """The variable's values, converted by its `units` attribute."""
    units = str(variable.attrs.get("units", "")).strip().lower()
    if name == "sigma0":
        return _sigma0_db(variable.data, units)
    if name not in _FACTORS or not units:
        return variable.data
    if units not in _FACTORS[name]:
        raise SwathError(f"{name} has units {units!r}; expected {FIELDS[name].units!r}")
    factor = _FACTORS[name][units]
    if name == "kp" and factor < 1 and _mostly(sample(variable.data) < LOWEST_KP_PERCENT):
        raise SwathError(f"kp has units {units!r}, but its values look like fractions; correct its units")
    return variable.data if factor == 1 else variable.data * factor


def require_plausible_units(arrays: Mapping[str, Any]) -> None:
    """Refuse values that contradict the schema's units. It looks at a sample, and never computes."""
    if _looks_linear(sample(arrays["sigma0"])):
        raise SwathError(
            "sigma0 should be in dB, but its values look linear; if they are, set its units to '1'"
        )
    incidence = sample(arrays["incidence"])
    if _mostly(incidence[incidence > 0] < np.pi / 2):
        raise SwathError("incidence looks like radians, not degrees; set its units to 'radian'")
    if _mostly(sample(arrays.get("kp")) > 1):
        raise SwathError("kp looks like percent, not a fraction; set its units to '%'")
