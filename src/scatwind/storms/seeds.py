"""Where to look for a centre: the places that strong winds of many directions all circle."""

import numpy as np

from scatwind.conventions.sphere import EARTH_RADIUS_KM, destination, position_deg, unit_vectors
from scatwind.storms.cells import Cells, Place
from scatwind.storms.vortex import INFLOW_DEG

STRONG_M_S = 10.0
VOTER_KM = 50.0  # about one cell in each square of this size votes
VOTE_DISTANCES_KM = np.arange(
    20, 520, 45, dtype=np.float32
)  # far enough to reach the middle of the nadir gap
BIN_KM = 90.0
SECTORS, LEAST_SECTORS = 16, 5
APART_KM = 250.0


def seeds(cells: Cells) -> list[Place]:
    """Each strong wind votes along the line on which a centre would lie. The best places come first."""
    strong = np.flatnonzero(cells.good & (cells.speed >= STRONG_M_S))
    if not strong.size:
        return []
    strong = strong[:: max(round((VOTER_KM / cells.spacing_km.max()) ** 2) - 1, 1)]
    lat, lon, to_deg = (
        values[strong, None].astype(np.float32) for values in (cells.lat, cells.lon, cells.to_deg)
    )
    inward_deg = to_deg - np.copysign(np.float32(90 - INFLOW_DEG), lat)
    votes = unit_vectors(*destination(lat, lon, inward_deg, VOTE_DISTANCES_KM)).reshape(-1, 3)
    sector = np.repeat((to_deg[:, 0] * SECTORS // 360).astype(int) % SECTORS, VOTE_DISTANCES_KM.size)

    side = int(2 * EARTH_RADIUS_KM / BIN_KM) + 1
    cube = np.ravel_multi_index(((votes.T + 1) * (EARTH_RADIUS_KM / BIN_KM)).astype(int), (side,) * 3)
    _, in_bin, count = np.unique(cube, return_inverse=True, return_counts=True)
    has_sector = np.zeros((count.size, SECTORS), bool)
    has_sector[in_bin, sector] = True
    variety = has_sector.sum(1)
    likely = np.flatnonzero(variety >= LEAST_SECTORS)
    likely = likely[np.lexsort((-count[likely], -variety[likely]))]
    places = np.column_stack([np.bincount(in_bin, axis)[likely] / count[likely] for axis in votes.T])

    found = []
    while len(places):
        north, east = position_deg(places[0])
        found.append((float(north), float(east)))
        places = places[EARTH_RADIUS_KM * np.linalg.norm(places - places[0], axis=1) > APART_KM]
    return found
