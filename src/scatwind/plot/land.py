"""Land and coasts, from the Natural Earth outlines that ship in the package.

The outlines are cut to the view in longitude and latitude, and then their points are projected. That is
many times faster than cartopy's reprojection of geometries.
"""

from functools import cache
from importlib.resources import files

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.patheffects import withStroke

from scatwind.conventions.angles import turn_deg
from scatwind.plot.page import COAST, LAND
from scatwind.plot.views import SEAM_DEG, View

#: Each level of detail serves views up to this many degrees of latitude high.
DETAIL_UP_TO_DEG = {"fine": 25.0, "medium": 100.0, "coarse": 180.0}
LONGEST_EDGE_DEG = 1.0  # straight edges must bend with the projection
ON_CUT_DEG = 1e-6


@cache
def land_outlines(detail: str) -> np.ndarray:
    with files("scatwind").joinpath("data/coastlines.npz").open("rb") as stream, np.load(stream) as stored:
        points = np.column_stack(stored[f"{detail}_steps"].cumsum(axis=1)) * stored["step_deg"]
        offsets = stored[f"{detail}_rings"], stored[f"{detail}_polygons"]
    return shapely.from_ragged_array(shapely.GeometryType.POLYGON, points, offsets)


def land_paths(view: View) -> tuple[Path, Path] | None:
    """The land to fill and the coast to stroke, in map coordinates, if the view has any."""
    west, east, south, north = view.bounds
    outlines = land_outlines(next(name for name, most in DETAIL_UP_TO_DEG.items() if north - south <= most))
    centre = float(turn_deg(np.array(view.central_lon), 0))
    points, first = [], []
    for shift in (centre - 360, centre, centre + 360):
        pieces = shapely.get_parts(shapely.clip_by_rect(outlines, west + shift, south, east + shift, north))
        pieces = pieces[~shapely.is_empty(pieces)]
        rings = shapely.segmentize(shapely.get_rings(shapely.normalize(pieces)), LONGEST_EDGE_DEG)
        lon_lat, ring = shapely.get_coordinates(rings, return_index=True)
        points.append(lon_lat - [shift, 0])
        first.append(np.diff(ring, prepend=-1) != 0)
    (lon, lat), starts = np.concatenate(points).T, np.concatenate(first)
    if not starts.size:
        return None
    vertices = np.column_stack(view.project(lat, centre + np.clip(lon, -SEAM_DEG, SEAM_DEG)))
    # The date line, the South Pole and the map's seam cut through the polygons, and are no coast.
    to_cut = np.min([180 - abs(turn_deg(lon + centre, 0)), 180 - abs(lon), 90 + lat], axis=0)
    along_cut = (to_cut < ON_CUT_DEG) & (np.roll(to_cut, 1) < ON_CUT_DEG)
    land, coast = (np.where(lift, Path.MOVETO, Path.LINETO) for lift in (starts, starts | along_cut))
    return Path(vertices, land), Path(vertices, coast)


def draw_land(axes: Axes, view: View, *, land_zorder: float, coast_zorder: float) -> None:
    if paths := land_paths(view):
        width = 0.35 if view.outline == "globe" else 0.5
        # add_patch would walk every segment in Python to update the limits.
        axes.add_artist(PathPatch(paths[0], facecolor=LAND, linewidth=0, zorder=land_zorder, gid="land"))
        coast = PathPatch(paths[1], fill=False, ec=COAST, lw=width, joinstyle="round", zorder=coast_zorder)
        if view.outline == "box":  # so that the coast shows on a dark cell that reaches over it
            coast.set_path_effects([withStroke(linewidth=3 * width, foreground=LAND)])
        axes.add_artist(coast)
