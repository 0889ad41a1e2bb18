"""Taking the land's echo out of coastal σ0.

A beam with a land fraction f measures σ0 = (1 − f) sea + f land, in linear units. The cells around it have
other fractions, so a regression over them gives the land's σ0 there. That is all that the neighbours give:
the sea's σ0 is what remains of the cell's own measurement, which takes no part in the regression.

Arrays here are (beam, cell) or (beam, neighbour, cell), so that NumPy's inner loops are long.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from scatwind.conventions.arrays import BoolArray, FloatArray, IntArray
from scatwind.conventions.sphere import EARTH_RADIUS_KM
from scatwind.retrieval.compiled import compiled
from scatwind.retrieval.quality import KP_LIMIT
from scatwind.retrieval.triplets import SIGMA0_FLOOR_DB, Triplets, moderate_db

MOST_LAND = 0.4  # of a cell that still gets a wind
MOST_NEIGHBOURING_LAND = 0.6  # beyond this a cell tells of the hinterland, and not of the shore
REACH, WINDOW_SD = 2, 1.0  # of the regression, in cells
SLACK = 0.6  # cells by which a neighbour may be out of place; a missing row makes it one
#: A cell's correction reads this many rows on either side.
HALO_ROWS = REACH + 1
#: The stated fractions take each radar sample for a point. It has this SD along and across the track.
SAMPLE_SD_KM = (4.5, 7.0)
#: Each beam's fraction comes from its few samples, and so is drawn towards the mean of the three.
OWN_SHARE = 0.3

LAND_DB, LAND_DB_PER_DEGREE = -10.5, -0.13  # usual land, at 40° of incidence
LAND_PRIOR_SD = 0.7  # of a shore's σ0, as a share of that
#: How much each varies from cell to cell, as a share of itself. The regression's residuals refine both.
SEA_VARIATION, LAND_VARIATION = 0.12, 0.13
PRIOR_NEIGHBOURS = 1.0  # what those two figures are worth
#: Kp is measured from the scatter of the samples, to which the step from sea to land adds at most this many
#: usual Kp, times the step's SD. The step is removed, so only the rest is noise.
KP_OF_STEP = 4.5
UNSHARED = 0.6  # of the error's SD. The rest is common to the beams, and so moves the speed alone
SPEED_POWER = 1.8  # σ0 grows about as this power of the speed
MOST_SPEED_ERROR = 2.0  # m/s; a cell with more is rejected
MOST_SURPRISE = 5.0  # SDs by which an echo may exceed the regression, before it is taken for a city or a ship
CALM_SDS = 0.4  # an echo that leaves nothing for the sea is a calm only if the sea around is this faint

_STEPS = np.arange(-REACH, REACH + 1)
_WINDOW = np.array([(a, b) for a in _STEPS for b in _STEPS if 0 < a * a + b * b <= REACH * REACH + 1])
_NEARNESS = np.exp(-(_WINDOW**2).sum(1, keepdims=True) / (2 * WINDOW_SD**2)).astype(float32)
_ADJACENT = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])
_NEPERS_PER_DB = float32(np.log(10) / 10)


@compiled
def _step(
    lat: FloatArray, lon: FloatArray, steps: IntArray, farthest_deg: FloatArray, cells: IntArray
) -> None:
    """Move each of the (step, cell) flat indices by its step, if there is a cell so near on the ground."""
    rows, width = lat.shape
    for i in range(cells.shape[1]):
        row, column = divmod(cells[0, i], width)
        narrowing = np.cos(np.radians(lat[row, column]))
        for k in range(len(steps)):
            to_row, to_column = row + steps[k, 0], column + steps[k, 1]
            if 0 <= to_row < rows and 0 <= to_column < width:
                north, east = (
                    lat[to_row, to_column] - lat[row, column],
                    lon[to_row, to_column] - lon[row, column],
                )
                east = min(abs(east), 360 - abs(east)) * narrowing
                if north * north + east * east < farthest_deg[k] ** 2:
                    cells[k, i] = to_row * width + to_column


class Footprints(NamedTuple):
    """Where a swath's cells lie, each (row, cell), and how much land their beams see."""

    lat: FloatArray
    lon: FloatArray
    land_fraction: FloatArray
    beam_land_fraction: FloatArray | None  # (row, cell, beam)
    spacing_km: float
    usual_kp: float
    unrelated: bool = False  # as the rows of a table are

    def neighbours(self, cells: IntArray, steps: IntArray) -> IntArray:
        """The flat indices, (step, cell), that lie at (row, cell) steps from some flat indices.

        Beyond the swath's edge, the nadir gap or missing rows, the cell stands in for its neighbour.
        """
        found = np.repeat(cells[None], len(steps), 0)
        if not self.unrelated:
            farthest_deg = np.degrees((np.hypot(*steps.T) + SLACK) * self.spacing_km / EARTH_RADIUS_KM)
            _step(self.lat, self.lon, steps, farthest_deg, found)
        return found

    def _stated(self, cells: IntArray) -> FloatArray:
        """The beams' fractions. `land_fraction` sets the largest, and serves where they are unknown."""
        largest = self.land_fraction.take(cells)
        if self.beam_land_fraction is None:
            return np.stack([largest] * 3)
        beams = _by_beam(self.beam_land_fraction, cells)
        return np.maximum(largest + np.fmin(beams - np.fmax.reduce(beams), 0), 0)

    def seen_land(self, cells: IntArray) -> FloatArray:
        """The share of each beam's echo that comes from land, (beam, cell), at some flat indices."""
        own, around = self._stated(cells), self._stated(self.neighbours(cells, _ADJACENT))
        along, across = (float32((sd / self.spacing_km) ** 2 / 2) for sd in SAMPLE_SD_KM)
        rise = around - own[:, None]
        seen = own + along * (rise[:, 0] + rise[:, 1]) + across * (rise[:, 2] + rise[:, 3])
        return OWN_SHARE * seen + (1 - OWN_SHARE) * seen.mean(0)


class Shore(NamedTuple):
    """The sea's own echo in the coastal cells."""

    cells: IntArray  # flat indices
    sigma0_db: FloatArray  # (cell, beam)
    kp: FloatArray  # (cell, beam), with the part of the correction's error that differs between beams
    speed_error: FloatArray  # the SD that the rest of it adds to the speed, as a share of the speed
    defeated: BoolArray  # by an echo that neither sea nor land explains, or that leaves nothing for the sea

    def failed(self, at: IntArray, speed: FloatArray) -> BoolArray:
        """Whether the correction is too poor to trust, at these places in `cells` with these speeds."""
        return self.defeated[at] | (speed * self.speed_error[at] > MOST_SPEED_ERROR)


def _by_beam(values: FloatArray, cells: IntArray) -> FloatArray:
    return np.ascontiguousarray(np.moveaxis(values.reshape(-1, 3).take(cells, 0), -1, 0))


def _linear(db: FloatArray) -> FloatArray:
    return np.exp(_NEPERS_PER_DB * db)


def usual_land(incidence_deg: FloatArray) -> FloatArray:
    """The linear σ0 of ordinary land."""
    return _linear(LAND_DB + LAND_DB_PER_DEGREE * (incidence_deg - 40))


class _Mixture(NamedTuple):
    """What each beam measured, and what it would from the usual sea and the usual land, in linear units."""

    echo: FloatArray
    of_sea: FloatArray
    of_land: FloatArray

    def at(self, places: IntArray) -> _Mixture:
        return _Mixture(*(term.take(places, 1) for term in self))


class _Fit(NamedTuple):
    """Sea and land as multiples of their usual σ0, each (beam, cell)."""

    sea: FloatArray
    land: FloatArray
    land_variance: FloatArray  # of that estimate, if `scatter` were 1
    scatter: FloatArray  # the residuals' variance, over what the two variations lead one to expect


def _regress(around: _Mixture, nearness: FloatArray) -> _Fit:
    """Fit echo = sea × of_sea + land × of_land over the neighbours, with a weak prior on each."""
    echo, of_sea, of_land = around
    # How much a neighbour's echo varies depends on the wind, which those with least land show roughly.
    weight = nearness / (of_sea * of_sea + of_land * of_land)
    weighted = weight * of_sea
    tiny = float32(1e-6)
    rough = ((weighted * (echo - of_land)).sum(1) + tiny) / ((weighted * of_sea).sum(1) + tiny)
    rough = np.maximum(rough, float32(0.1))[:, None]
    weight = nearness / ((SEA_VARIATION * rough * of_sea) ** 2 + (LAND_VARIATION * of_land) ** 2)

    by_sea, by_land, prior = weight * of_sea, weight * of_land, float32(LAND_PRIOR_SD**-2)
    sea_sea, sea_land = (by_sea * of_sea).sum(1) + tiny, (by_sea * of_land).sum(1)
    sea_echo, land_echo = (by_sea * echo).sum(1) + tiny, (by_land * echo).sum(1) + prior
    precision = np.maximum((by_land * of_land).sum(1) - sea_land * sea_land / sea_sea, 0) + prior
    land = np.maximum((land_echo - sea_land * sea_echo / sea_sea) / precision, 0)
    sea = (sea_echo - sea_land * land) / sea_sea
    residual = echo - sea[:, None] * of_sea - land[:, None] * of_land
    scatter = ((weight * residual * residual).sum(1) + PRIOR_NEIGHBOURS) / (
        nearness.sum(0) + PRIOR_NEIGHBOURS
    )
    return _Fit(np.maximum(sea, 0), land, 1 / precision, scatter)


def _noise_variance(
    echo: FloatArray, kp: FloatArray, *, step: FloatArray, share: FloatArray, usual_kp: float
) -> FloatArray:
    """Of the echo, without what a step from the sea's σ0 to the land's has added to its Kp."""
    of_step = (KP_OF_STEP * usual_kp * step) ** 2 * share * (1 - share)
    return np.maximum((kp * echo) ** 2 - of_step, (np.minimum(kp, usual_kp) * echo) ** 2)


def shore_of(triplets: Triplets, whole: BoolArray, footprints: Footprints) -> Shore:
    """Correct the cells with some land, up to `MOST_LAND`, among (row, cell, beam) triplets."""
    stated = footprints.land_fraction
    cells = np.flatnonzero(whole & (stated > 0) & (stated <= MOST_LAND))
    window = footprints.neighbours(cells, _WINDOW)
    window = np.where((whole & (stated <= MOST_NEIGHBOURING_LAND)).take(window), window, cells)
    nearness = _NEARNESS * (window != cells)

    # Windows overlap, so each cell in any of them is described once.
    is_used, place = np.zeros(stated.size, bool), np.empty(stated.size, np.intp)
    is_used[window], is_used[cells] = True, True
    used = np.flatnonzero(is_used)
    place[used] = np.arange(used.size)
    share, incidence = footprints.seen_land(used), _by_beam(triplets.incidence_deg, used)
    mixture = _Mixture(
        _linear(_by_beam(triplets.sigma0_db, used)),
        (1 - share) * _linear(moderate_db(incidence)),
        share * usual_land(incidence),
    )
    fit, own = _regress(mixture.at(place.take(window)), nearness), place.take(cells)
    (echo, of_sea, of_land), share = mixture.at(own), share.take(own, 1)

    land, left = fit.land * usual_land(incidence.take(own, 1)), echo - fit.land * of_land
    from_sea = np.maximum(left, np.minimum(echo, 10 ** (SIGMA0_FLOOR_DB / 10)))
    sea, variance = from_sea / (1 - share), fit.scatter * of_land**2 * (LAND_VARIATION**2 + fit.land_variance)

    expected = fit.sea * of_sea
    usual = variance + np.maximum(fit.scatter, 1) * (SEA_VARIATION * expected) ** 2
    too_bright = (left - expected > MOST_SURPRISE * np.sqrt(usual)).any(0) & nearness.any(0)
    false_calm = ((left <= 0) & (expected > CALM_SDS * np.sqrt(variance))).any(0)

    # A faint sea has a large error in dB and a small one in m/s, by which it is judged. So only noise that
    # was measured may take it past the limit on Kp.
    kp = _by_beam(triplets.kp, cells)
    noise = _noise_variance(echo, kp, step=land - sea, share=share, usual_kp=footprints.usual_kp)
    most_kp = np.maximum(np.sqrt(noise) / echo, KP_LIMIT)
    shared = np.sqrt((1 - UNSHARED**2) * variance).sum(0) / from_sea.sum(0)
    return Shore(
        cells,
        sigma0_db=(np.log(sea) / _NEPERS_PER_DB).T,
        kp=np.minimum(np.sqrt(noise + UNSHARED**2 * variance) / from_sea, most_kp).T,
        speed_error=(1 + shared) ** (1 / SPEED_POWER) - 1,
        defeated=too_bright | false_calm,
    )
