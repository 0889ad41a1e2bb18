"""A source's cells as flat columns of codes: where each is, its shape, and what the page says of it."""

from collections.abc import Iterator, Mapping

import numpy as np

from scatwind.conventions.angles import turn_deg
from scatwind.conventions.arrays import BoolArray, FloatArray, IntArray
from scatwind.conventions.level2 import MAX_ALIASES
from scatwind.conventions.sphere import EARTH_RADIUS_KM
from scatwind.plot import quantities
from scatwind.plot.classes import GAPS
from scatwind.plot.fields import MapField
from scatwind.plot.grid_sheet import grid_steps_deg
from scatwind.plot.sources import Drawable
from scatwind.plot.swath_sheet import corner_vectors
from scatwind.plot.zoomable.packing import Scale
from scatwind.retrieval.kinematics import dot, local_axes

WHOLE, TENTHS, HUNDREDTHS = Scale(1), Scale(0.1), Scale(0.01)
SIDES = ("across_east", "across_north", "along_east", "along_north")
ALIAS_PARTS = {"alias_speed": TENTHS, "alias_dir": WHOLE, "alias_probability": HUNDREDTHS}
STORED = {
    "wind_dir_confidence": HUNDREDTHS,
    "wind_u_error": TENTHS,
    "wind_v_error": TENTHS,
    "rain_probability": HUNDREDTHS,
    "wvc_quality_flag": WHOLE,
}
#: `trust` is 0 for a trusted wind, 1 for a doubtful direction and 2 for a rejected wind.
SCALES = {
    "lat": Scale(0.002, -90),
    "lon": Scale(0.002, -180),
    **dict.fromkeys(SIDES, Scale(0.25, -4000)),
    "minute": WHOLE,
    "speed": Scale(0.01),
    "direction": WHOLE,
    "trust": WHOLE,
    "gap": WHOLE,
    "model_speed": TENTHS,
    "model_direction": WHOLE,
    **STORED,
    **{f"{name}_{rank}": scale for name, scale in ALIAS_PARTS.items() for rank in range(MAX_ALIASES)},
}
SHADES = 500  # steps in a colour scale

Index = tuple[IntArray, IntArray]


def field_scale(field: MapField) -> Scale:
    """In the stored unit. Values far beyond the colour scale keep their size."""
    low, top = np.divide(field.limits, field.factor).tolist()
    return WHOLE if field.classes else Scale((top - low) / SHADES, low - 50 * (top - low))


def _sides_km(source: Drawable, index: Index) -> list[FloatArray]:
    """A cell is drawn as a parallelogram. These are its sides, in the order of `SIDES`."""
    lat, lon = source.lat[index], source.lon[index]
    if source.kind == "Level 3":
        north, east = EARTH_RADIUS_KM * np.radians(np.abs(grid_steps_deg(source)))
        return [east * np.cos(np.radians(lat)), 0 * lat, 0 * lat, np.full(lat.shape, north)]
    sides = np.zeros((2, *source.shape, 3), np.float32)
    for patch in source.layout.patches:
        corners = corner_vectors(source.lat[patch], source.lon[patch], source.layout.spacing_km)
        rising, falling = corners[1:, 1:] - corners[:-1, :-1], corners[:-1, 1:] - corners[1:, :-1]
        sides[0][patch], sides[1][patch] = rising + falling, rising - falling
    east, north, _ = local_axes(lat, lon)
    return [EARTH_RADIUS_KM / 2 * dot(side[index].T, axis) for side in sides for axis in (east, north)]


def _winds(source: Drawable) -> Iterator[tuple[str, FloatArray]]:
    yield from zip(("speed", "direction"), source.wind, strict=True)
    yield "trust", source.doubtful + 2 * source.rejected
    yield "gap", GAPS.of(source)
    if forecast := quantities.forecast(source):
        yield from zip(("model_speed", "model_direction"), forecast, strict=True)
    yield from ((name, source.values(name)) for name in STORED if source.has(name))
    for name in ALIAS_PARTS if source.has(*ALIAS_PARTS) else ():
        for rank, values in zip(range(MAX_ALIASES), np.moveaxis(source.values(name), -1, 0), strict=False):
            yield f"{name}_{rank}", values


def shown_cells(source: Drawable) -> BoolArray:
    """Those with a wind or an alias, or over ice."""
    speed = quantities.alias_speed(source)
    seen = np.isfinite(source.wind[0] if speed is None else speed) | (GAPS.of(source) == 0)
    return seen & np.isfinite(source.lat + source.lon)


def coded_cells(source: Drawable, index: Index, fields: Mapping[str, MapField]) -> dict[str, IntArray]:
    """A column for each of `SCALES` and `fields` that the source can fill."""
    columns = {name: values[index] for name, values in _winds(source)}
    columns |= {"lat": source.lat[index], "lon": turn_deg(source.lon[index], 0)}
    columns |= dict(zip(SIDES, _sides_km(source, index), strict=True))
    if not source.is_mean:
        columns["minute"] = np.floor((source.time[index] - np.datetime64(0, "s")) / np.timedelta64(1, "m"))
    codes = {name: SCALES[name].codes(values) for name, values in columns.items()}
    for name, field in fields.items():
        if (values := field.read(source)) is not None:
            codes[name] = field_scale(field).codes(values[index])
    return codes
