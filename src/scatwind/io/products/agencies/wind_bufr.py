"""The winds in BUFR of sequence 3 12 061, as OSI SAF and scatwind write them."""

import numpy as np
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.angles import compass_deg
from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.instruments import PLATFORM_LABELS
from scatwind.errors import InputError
from scatwind.io.bufr import ascat
from scatwind.io.bufr.reader import decode
from scatwind.io.bufr.subsets import Subsets, ranked
from scatwind.io.files.damage import with_damage
from scatwind.io.products.agencies.common import assembled, whole_flags

KNMI = 99  # WMO's number for the centre
_RANKS = range(1, level2.MAX_ALIASES + 1)
_OF_ALIAS = ("windSpeedAt10M", "windDirectionAt10M", "backscatterDistance", "likelihoodComputedForSolution")
_AS_THEY_ARE = {
    "lat": "latitude",
    "lon": "longitude",
    "model_speed": "modelWindSpeedAt10M",
    "ice_prob": "iceProbability",
    "ice_age": "iceAgeAParameter",
}
KEYS = [
    *ascat.CELL_KEYS,
    *ranked(["centre", "iceProbability", "iceAgeAParameter"]),
    *ranked(["windVectorCellQuality", "indexOfSelectedWindVector"]),
    *ranked(["softwareIdentification"], [3]),  # after those of Level 1 and of soil moisture
    *ranked(_OF_ALIAS, _RANKS),
]


def _towards(wind_from_deg: FloatArray) -> FloatArray:
    return compass_deg(wind_from_deg + 180)


def _attributes(subsets: Subsets, platform: str, instrument: str) -> dict[str, object]:
    attrs = {
        "source": f"{PLATFORM_LABELS.get(platform, platform)} {instrument.upper()}",
        **subsets.first_known(
            orbit_number="orbitNumber", software_identification_level_1="softwareIdentification"
        ),
    }
    centre, software = subsets["centre"][0], subsets.values["#3#softwareIdentification"][0]
    if centre == KNMI:
        attrs["institution"] = "EUMETSAT/OSI SAF/KNMI"
        attrs |= {"software_identification_wind": int(software)} if np.isfinite(software) else {}
    return attrs


def read(data: bytes) -> xr.Dataset | None:
    """None if the messages hold backscatter alone. Rows come in order of time."""
    _, platform, subsets, damage = decode(data, lambda product: KEYS)
    if np.isnan(subsets["windVectorCellQuality"]).all() and np.isnan(subsets["windSpeedAt10M"]).all():
        return None
    place = ascat.placement(subsets, instrument := ascat.instrument_of(subsets, platform))
    speed, wind_from_deg, distance, log_probability = (
        place(subsets.stacked(name, _RANKS)) for name in _OF_ALIAS
    )
    selected = place(subsets["indexOfSelectedWindVector"]) - 1
    if (selected >= level2.MAX_ALIASES).any():
        raise InputError(f"its cells have more than {level2.MAX_ALIASES} solutions; use the NetCDF product")
    selected[selected < 0] = np.nan

    def chosen(values: FloatArray) -> FloatArray:
        at = np.nan_to_num(selected).astype(int)[..., None]
        return np.where(np.isnan(selected), np.nan, np.take_along_axis(values, at, -1)[..., 0])

    arrays = {ours: place(subsets[theirs]) for ours, theirs in _AS_THEY_ARE.items()} | {
        "wvc_quality_flag": whole_flags(place(subsets["windVectorCellQuality"])),
        "model_dir": _towards(place(subsets["modelWindDirectionAt10M"])),
        "wind_speed": chosen(speed),
        "wind_dir": _towards(chosen(wind_from_deg)),
        "bs_distance": chosen(distance),
        "selected_alias": selected,
        "alias_speed": speed,
        "alias_dir": _towards(wind_from_deg),
        "alias_probability": 10**log_probability,
    }
    rows = np.argsort(place.row_time, kind="stable")
    attrs = _attributes(subsets, platform, instrument.name) | place.damage
    l2 = assembled({name: values[rows] for name, values in arrays.items()}, place.row_time[rows], attrs)
    return with_damage(l2, damage)
