"""How strong and how wide a storm is, measured from its trusted winds about a given centre."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from scatwind.conventions.angles import compass_deg, turn_deg
from scatwind.conventions.arrays import BoolArray, FloatArray
from scatwind.conventions.flags import Flag, flagged
from scatwind.conventions.nautical import KM_PER_NAUTICAL_MILE, KNOTS_PER_M_S, QUADRANTS, THRESHOLDS_KT
from scatwind.conventions.sphere import distance_km
from scatwind.storms.cells import Cells, ComplexArray, Place, Plane, vectors

WIDEST_KM = 1000.0
INNER_KM = 300.0  # beyond the nearest wind; further out, a wind is the storm's only if strong ones lead to it
JOINING_KT, JOINING_SPACINGS = 30.0, 2.3
EYE_KM = 75.0  # here a wind may blow any way
RAYS = 18  # in each quadrant
MOST_OPEN_RAYS = 1
SEEN_SPACINGS = 0.8  # every point of a swath is this near a cell
LEAST_SEEN = 0.75  # of a quadrant, before it is said to have no such wind


def _pairs(km: ComplexArray) -> FloatArray:
    return np.column_stack([km.real, km.imag])


def _own(plane: Plane, others: Sequence[Place], spacing_km: float) -> BoolArray:
    """The trusted winds that belong to this storm, and not to another, a front or a gap wind nearby."""
    cells, distance = plane.cells, abs(plane.km)
    own = cells.good & ((plane.northern(plane.wind * plane.km.conj()).imag > 0) | (distance < EYE_KM))
    for other in others:
        own &= distance <= distance_km(cells.lat, cells.lon, *np.array(other))
    inner = own & (distance < INNER_KM + distance.min(where=cells.good, initial=WIDEST_KM))
    strong = np.flatnonzero(own & (cells.speed * KNOTS_PER_M_S >= JOINING_KT))
    links = KDTree(_pairs(plane.km[strong])).query_pairs(JOINING_SPACINGS * spacing_km, output_type="ndarray")
    graph = coo_array((np.ones(len(links), bool), tuple(links.T)), shape=(strong.size,) * 2)
    _, patch = connected_components(graph, directed=False)
    inner[strong[np.isin(patch, patch[inner[strong]])]] = True
    return inner


class _Rays:
    """What the pass shows along rays from the centre, as (quadrant, ray, step)."""

    def __init__(self, plane: Plane, own: BoolArray, spacing_km: float) -> None:
        cells, self.spacing_km = plane.cells, spacing_km
        self.km = np.arange(spacing_km / 2, WIDEST_KM, spacing_km)
        bearings = (np.arange(len(QUADRANTS) * RAYS).reshape(-1, RAYS, 1) + 0.5) * 90 / RAYS
        points = vectors(self.km, bearings)
        tree = KDTree(_pairs(plane.km), balanced_tree=False)
        nearest = tree.query(_pairs(points.ravel()), distance_upper_bound=SEEN_SPACINGS * spacing_km)[1]

        def sampled(values: Any, outside: Any) -> Any:
            return np.append(values, outside)[nearest].reshape(points.shape)

        self.knots = sampled(np.where(cells.good, own * cells.speed * KNOTS_PER_M_S, np.nan), np.nan)
        self.land = sampled(flagged(cells.flags, Flag.LAND) & ~cells.good, False)

    def cut_by(self, quadrant: int, threshold: int, radius_km: float, core_km: float) -> str:
        """What hides the end of these winds, if anything does: "land", "edge" or "both".

        A ray shows their end if, soon after its last one and after the core, it meets a weaker trusted wind.
        """
        knots = self.knots[quadrant]
        last = np.maximum(np.where(knots >= threshold, self.km, 0).max(1), min(core_km, radius_km))
        beyond = (self.km > last[:, None]) & (self.km <= radius_km + 2 * self.spacing_km)
        is_open = ~(beyond & (knots < threshold)).any(1)
        if is_open.sum() <= MOST_OPEN_RAYS:
            return ""
        by_land = (beyond & self.land[quadrant]).any(1)[is_open]
        return "land" if by_land.all() else "both" if by_land.any() else "edge"

    def is_seen(self, quadrant: int, out_to_km: float) -> bool:
        within = self.km <= out_to_km
        return bool(
            np.average(np.isfinite(self.knots[quadrant][:, within]).mean(0), weights=self.km[within])
            >= LEAST_SEEN
        )


def _radii(plane: Plane, own: BoolArray, spacing_km: float, core_km: float) -> Iterator[tuple[str, Any]]:
    rays, distance = _Rays(plane, own, spacing_km), abs(plane.km[own])
    knots = plane.cells.speed[own] * KNOTS_PER_M_S
    in_quadrant = compass_deg(90 - np.angle(plane.km[own], deg=True)) // 90 % len(QUADRANTS)
    for threshold in THRESHOLDS_KT:
        for number, quadrant in enumerate(QUADRANTS):
            reached, cut = distance[(knots >= threshold) & (in_quadrant == number)], ""
            if reached.size:
                radius_km = float(reached.max())
                cut = rays.cut_by(number, threshold, radius_km, core_km)
            else:
                radius_km = 0 if rays.is_seen(number, max(1.5 * core_km, 2 * EYE_KM)) else np.nan
            yield f"r{threshold}_{quadrant}_nmi", round(radius_km / KM_PER_NAUTICAL_MILE, 1)
            yield f"r{threshold}_{quadrant}_cut", cut


def measured(cells: Cells, centre: Place, others: Sequence[Place]) -> dict[str, Any] | None:
    """The columns of a fix that its winds give, or None if it has none. `others` are the centres nearby."""
    plane = cells.around(centre, WIDEST_KM)
    spacing_km = float(plane.cells.spacing_km.max(initial=0))
    own = _own(plane, others, spacing_km)
    if not own.any():
        return None
    peak = np.where(own, plane.cells.speed, -1).argmax()
    core_km = float(abs(plane.km[peak]))
    return {
        "time": np.datetime64(int(plane.cells.seconds[abs(plane.km).argmin()]), "s"),
        "nearest_wind_km": round(float(abs(plane.km[own]).min()), 1),
        # Rounded down, so that it never reaches a threshold that no radius does.
        "max_wind_kt": np.floor(10 * float(plane.cells.speed[peak]) * KNOTS_PER_M_S) / 10,
        "max_wind_lat": round(float(plane.cells.lat[peak]), 3),
        "max_wind_lon": round(float(turn_deg(plane.cells.lon[peak], 0)), 3),
        "max_wind_radius_nmi": round(core_km / KM_PER_NAUTICAL_MILE, 1),
        **dict(_radii(plane, own, spacing_km, core_km)),
    }
