"""Level 2 as weather centres assimilate it: WMO sequence 3 12 061, with σ0 as received beside the winds."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.angles import compass_deg, turn_deg
from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.chunks import computed
from scatwind.conventions.instruments import BEAMS, INSTRUMENTS
from scatwind.conventions.layout import spacing_of
from scatwind.conventions.sphere import bearing_deg
from scatwind.conventions.version import __version__
from scatwind.errors import InputError, UsageError
from scatwind.io.bufr import ascat, ers
from scatwind.io.bufr.messages import TABLES_VERSION
from scatwind.io.bufr.subsets import DATE
from scatwind.io.bufr.values import released
from scatwind.io.files.atomic import atomic_path
from scatwind.io.files.eccodes_lock import ECCODES_LOCK
from scatwind.io.products.level2 import as_level2
from scatwind.io.swaths.agencies import NOT_USABLE
from scatwind.io.swaths.conform import as_swath

SEQUENCE = 312061
SATELLITE_DATA, SCATTEROMETER = 12, 7  # the data category and its international sub-category
NO_CENTRE, NO_SUB_CATEGORY = 65535, 255
#: With at most 120 bytes a cell, a message stays under the 500,000 that the GTS allows.
MESSAGE_CELLS = 4100
LEAST_PROBABILITY = 1e-4  # the step in which Level 2 holds a confidence
SATELLITES = {platform: code for product in (ascat, ers) for code, platform in product.PLATFORMS.items()}

#: By ecCodes' key. Each is a number, or broadcasts against (row, cell).
Values = dict[str, Any]


def require_centre(centre: int | None) -> None:
    if centre is not None and not 0 <= centre < NO_CENTRE:
        raise UsageError(f"a centre is a number from 0 to {NO_CENTRE - 1} in WMO's table C-11, not {centre}")


def _heading_deg(lat: FloatArray, lon: FloatArray) -> FloatArray:
    """The direction of flight in each row, between those of its two middle cells."""
    if len(lat) < 2:
        return np.full((len(lat), 1), np.nan)
    middle = [(lat.shape[1] - 1) // 2, lat.shape[1] // 2]
    left, right = bearing_deg(lat[:-1, middle], lon[:-1, middle], lat[1:, middle], lon[1:, middle]).T
    heading = np.round(left + turn_deg(right, left) / 2) % 360
    return np.append(heading, heading[-1])[:, None]


def _backscatter_section(swath: xr.Dataset) -> Values:
    arrays = {name: variable.values for name, variable in swath.variables.items()}
    time = pd.DatetimeIndex(arrays["time"])
    values = {
        "#1#softwareIdentification": swath.attrs.get("level1_software"),
        "#1#satelliteIdentifier": SATELLITES.get(swath.attrs["platform"]),
        "#1#satelliteInstruments": INSTRUMENTS[swath.attrs["instrument"]].wmo_code,
        "#1#directionOfMotionOfMovingObservingPlatform": _heading_deg(arrays["lat"], arrays["lon"]),
        **{f"#1#{part}": getattr(time, part).to_numpy(float)[:, None] for part in DATE},
        "#1#latitude": arrays["lat"],
        "#1#longitude": arrays["lon"],
        "#1#pixelSizeOnHorizontal1": 1000 * spacing_of(swath),
        "#1#orbitNumber": swath.attrs.get("orbit_number"),
        "#1#crossTrackCellNumber": np.arange(1, arrays["lat"].shape[1] + 1),
    }
    beams = {
        "beamIdentifier": np.arange(1, len(BEAMS) + 1),
        "radarIncidenceAngle": arrays["incidence"],
        "antennaBeamAzimuth": compass_deg(arrays["look_azimuth"] + 180),
        "backscatter": arrays["sigma0"],
        "radiometricResolutionNoiseValue": 100 * arrays["kp"],
        "ascatSigma0Usability": NOT_USABLE * ~arrays["usable"],
        "landFraction": arrays.get("beam_land_fraction", arrays["land_fraction"][..., None].repeat(3, -1)),
    }
    return values | {
        f"#{beam + 1}#{name}": each[..., beam] for name, each in beams.items() for beam in range(len(BEAMS))
    }


def _after_dealiasing(probability: FloatArray, agrees: np.ndarray, confidence: FloatArray) -> FloatArray:
    """The aliases within 90° of the wind share its confidence, and the others share the rest.

    Within each half of the circle they keep their ratios. With no confidence, they keep their probabilities.
    """
    probability = np.maximum(probability, LEAST_PROBABILITY)
    near, far = (np.where(half, probability, 0) for half in (agrees, ~agrees))
    near_mass, far_mass = (np.nansum(half, -1, keepdims=True) for half in (near, far))
    share = np.where(np.isnan(confidence), near_mass, confidence).clip(
        LEAST_PROBABILITY, 1 - LEAST_PROBABILITY
    )
    with np.errstate(invalid="ignore", divide="ignore"):
        after = probability * np.where(agrees, share / near_mass, (1 - share) / far_mass)
        return after / np.nansum(after, -1, keepdims=True)


def _wind_section(l2: xr.Dataset) -> Values:
    def of(name: str) -> FloatArray:
        return l2.variables[name].values

    has_wind = np.isfinite(of("wind_speed"))[..., None]
    selected = np.arange(level2.MAX_ALIASES) == of("selected_alias")[..., None]
    speed, to_deg = (
        np.where(selected, of(wind)[..., None], np.where(has_wind, of(alias), np.nan))
        for wind, alias in (("wind_speed", "alias_speed"), ("wind_dir", "alias_dir"))
    )
    probability = _after_dealiasing(
        np.where(has_wind, of("alias_probability"), np.nan),
        abs(turn_deg(to_deg, of("wind_dir")[..., None])) <= 90,
        of("wind_dir_confidence")[..., None],
    )
    solutions = {
        "windSpeedAt10M": speed,
        "windDirectionAt10M": compass_deg(to_deg + 180),
        "backscatterDistance": np.where(selected, of("bs_distance")[..., None], np.nan),
        "likelihoodComputedForSolution": np.log10(probability),
    }
    major, minor = map(int, __version__.split(".")[:2])
    return {
        "#3#softwareIdentification": 100 * major + minor,
        "#1#modelWindSpeedAt10M": of("model_speed"),
        "#1#modelWindDirectionAt10M": compass_deg(of("model_dir") + 180),
        "#1#iceProbability": of("ice_prob"),
        "#1#windVectorCellQuality": of("wvc_quality_flag"),
        "#1#numberOfVectorAmbiguities": np.isfinite(speed).sum(-1),
        "#1#indexOfSelectedWindVector": of("selected_alias") + 1,
        **{
            f"#{alias + 1}#{name}": each[..., alias]
            for name, each in solutions.items()
            for alias in range(level2.MAX_ALIASES)
        },
    }


@contextmanager
def _empty_message(header: Values) -> Iterator[Any]:
    import eccodes

    with ECCODES_LOCK, released(eccodes.codes_bufr_new_from_samples("BUFR4")) as handle:
        for key, value in ({"masterTablesVersionNumber": TABLES_VERSION} | header).items():
            eccodes.codes_set(handle, key, value)
        eccodes.codes_set_array(handle, "inputDelayedDescriptorReplicationFactor", [level2.MAX_ALIASES])
        eccodes.codes_set_array(handle, "unexpandedDescriptors", [SEQUENCE])
        yield handle


@cache
def _ranges(keys: tuple[str, ...]) -> dict[str, tuple[float, float]]:
    """The least and greatest value that each field holds. A field of all ones is missing."""
    import eccodes

    ranges = {}
    with _empty_message({}) as handle:
        for key in keys:
            scale, least, bits = (
                eccodes.codes_get(handle, f"{key}->{a}") for a in ("scale", "reference", "width")
            )
            ranges[key] = least / 10**scale, (least + 2**bits - 2) / 10**scale
    return ranges


def _encoded(header: Values, values: Values) -> bytes:
    """A value that its field cannot hold is written as missing."""
    import eccodes

    ranges = _ranges(tuple(values))
    with _empty_message(header | {"skipExtraKeyAttributes": 1}) as handle:
        for key, (least, most) in ranges.items():
            cells = values[key]
            if (held := (cells >= least) & (cells <= most)).any():
                cells = np.where(held, cells, np.float64(eccodes.CODES_MISSING_DOUBLE))
                eccodes.codes_set_double_array(handle, key, cells[:1] if (cells == cells[0]).all() else cells)
        eccodes.codes_set(handle, "pack", 1)
        return eccodes.codes_get_message(handle)


def _messages(swath: xr.Dataset, l2: xr.Dataset, centre: int | None) -> Iterator[bytes]:
    values = _backscatter_section(swath) | _wind_section(l2) | {"#1#centre": centre}
    time, shape = swath.variables["time"].values, swath.variables["lat"].shape
    arrays = {key: np.broadcast_to(value, shape) for key, value in values.items() if value is not None}
    dated, step = np.flatnonzero(~np.isnat(time)), max(MESSAGE_CELLS // shape[1], 1)
    for first in range(0, dated.size, step):
        rows = dated[first : first + step]
        start = pd.Timestamp(time[rows[0]])
        header = {
            "bufrHeaderCentre": NO_CENTRE if centre is None else centre,
            "bufrHeaderSubCentre": 0,
            "dataCategory": SATELLITE_DATA,
            "internationalDataSubCategory": SCATTEROMETER,
            "dataSubCategory": NO_SUB_CATEGORY,
            "localTablesVersionNumber": 0,
            **{f"typical{part.title()}": getattr(start, part) for part in DATE},
            "numberOfSubsets": rows.size * shape[1],
            "observedData": 1,
            "compressedData": 1,
        }
        yield _encoded(header, {key: value[rows].ravel() for key, value in arrays.items()})


def write_bufr(swath: xr.Dataset, l2: xr.Dataset, path: str | Path, *, centre: int | None = None) -> None:
    """Write a pass as wind BUFR, whole or not at all.

    Parameters
    ----------
    swath
        The backscatter, as `open_swath` gave it.
    l2
        What `retrieve` made of it.
    path
        The file to write.
    centre
        The originating centre's number in WMO's common code table C-11. By default it is left missing.

    Examples
    --------
    >>> swath = scatwind.open_swath("orbit.bfr")
    >>> scatwind.write_bufr(swath, scatwind.retrieve(swath), "winds.bufr", centre=74)
    """
    require_centre(centre)
    swath, l2 = computed(as_swath(swath)), computed(as_level2(l2))
    if "alias_speed" not in l2 or l2.attrs.get("dealias") == "none":
        raise InputError("BUFR needs aliases and a chosen wind; give Level 2 that `retrieve` made")
    here, there = (each.variables["lat"].values for each in (swath, l2))
    if here.shape != there.shape or not np.allclose(here, there, atol=1e-3, equal_nan=True):
        raise InputError("the swath and the Level 2 are not of the same cells")
    with atomic_path(Path(path)) as hidden, hidden.open("wb") as stream:
        stream.writelines(_messages(swath, l2, centre))
