"""The shipped outlines of the land, packed for the page."""

from functools import cache
from typing import Any

import numpy as np
import shapely

from scatwind.plot.land import LONGEST_EDGE_DEG, land_outlines
from scatwind.plot.zoomable.packing import Scale

#: Each level of detail serves from this many kilometres a pixel.
DETAIL_FROM_KM = {"coarse": 12.0, "medium": 3.5, "fine": 0.0}
SCALES = {"lon": Scale(0.005, -180), "lat": Scale(0.005, -90), "length": Scale(1), "hole": Scale(1)}


@cache
def packed_coasts() -> list[dict[str, Any]]:
    levels = []
    for detail, from_km in DETAIL_FROM_KM.items():
        outlines = shapely.segmentize(land_outlines(detail), LONGEST_EDGE_DEG)
        _, points, (rings, polygons) = shapely.to_ragged_array(outlines)
        hole = ~np.isin(np.arange(rings.size - 1), polygons)
        values = {"lon": points[:, 0], "lat": points[:, 1], "length": np.diff(rings), "hole": hole}
        columns = {name: scale.packed(scale.codes(values[name])) for name, scale in SCALES.items()}
        levels.append({"fromKm": from_km, "columns": columns})
    return levels
