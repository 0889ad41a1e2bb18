"""Fitting the quality and ice tables to swaths, which need no labels.

Each cell's class is unknown, so the fit is by EM: the densities give each cell a probability of ice, through
its neighbours, and are fitted again to the cells of each class. Simulated open water is always mixed in. It
supplies the storms and geometries that the swaths lack.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
import xarray as xr

from scatwind.conventions.arrays import FloatArray, IntArray
from scatwind.conventions.instruments import INSTRUMENTS
from scatwind.conventions.layout import Layout, find_layout
from scatwind.conventions.swath import TABLE
from scatwind.motbf import fit, fit_conditional
from scatwind.pipeline.level2.choices import Processor
from scatwind.pipeline.training.simulated import simulated_cells
from scatwind.retrieval import ice, quality
from scatwind.retrieval.ice import Ice, Signature, Water
from scatwind.retrieval.ice_neighbours import ice_probability
from scatwind.retrieval.ice_prior import near_shelf, prior_log_odds
from scatwind.retrieval.inversion import whole_triplets
from scatwind.retrieval.model import Inverter
from scatwind.retrieval.quality import Misfit, Scale
from scatwind.retrieval.residuals import cone_residuals
from scatwind.retrieval.tables import Tables
from scatwind.retrieval.triplets import Triplets

MOST_LAND = 0.02  # of a cell of open sea
SIMULATED_CELLS = 60_000
SIMULATED_WEIGHT = 0.3  # of a simulated cell beside a measured one, in the density of the level
ENOUGH_CELLS = 100  # measured ones at a node of speed, where simulated ones then count for half
SURE_WATER = 0.01  # the most probability of ice that a cell of the water fit has
FEWEST_ICE_CELLS = 1000
EM_ROUNDS, LINE_ROUNDS = 3, 10
#: The swaths show one season. This share of the ice density is blurred, for melting, young and old ice.
OTHER_ICE_SHARE, OTHER_LEVEL_SD_DB, OTHER_FALL_SD_DB_PER_DEG = 0.4, 4.0, 0.06
#: Pieces of each MoTBF along its variable, then its parents.
WATER_LEVEL_PIECES, WATER_CONTRAST_PIECES, DISTANCE_PIECES = (16, 3), (10, 2, 4), (10, 2, 5)
ICE_LEVEL_PIECES, ICE_PIECES = 16, (12, 3)


class Cells(NamedTuple):
    """Sea cells, as the tables see them."""

    signature: Signature
    misfit: Misfit

    def at(self, which: np.ndarray) -> Cells:
        return Cells(_some(self.signature, which), _some(self.misfit, which))


class Pass(NamedTuple):
    """The sea cells of one swath. `sea` and `prior` are (row, cell); `prior` is NaN where ice cannot be."""

    cells: Cells
    sea: np.ndarray
    prior: FloatArray
    layout: Layout | None  # None for a table of triplets


def _cells(inverter: Inverter, triplets: Triplets, scale: Scale) -> Cells:
    solution = inverter.solve(triplets, device=torch.device("cpu"))
    speed = solution.alias_speed[0]
    residual_db, _ = cone_residuals(inverter.function, triplets, speed, solution.alias_to_deg[0])
    signature = ice.signature_of(triplets, np.arange(speed.size))
    return Cells(signature, quality.misfit_of(triplets, speed, residual_db, scale))


def pass_of(swath: xr.Dataset, processor: Processor, scale: Scale) -> Pass:
    """Invert a swath as `invert` would. Ice shelves are left out, being neither sea ice nor water."""
    triplets = processor.triplets(swath)
    lat, lon, time, usable, land = (
        swath.variables[name].values for name in ("lat", "lon", "time", "usable", "land_fraction")
    )
    sea = whole_triplets(triplets, usable) & ~(land > MOST_LAND) & ~near_shelf(lat, lon)
    return Pass(
        _cells(processor.inverter, Triplets(*(values[sea] for values in triplets)), scale),
        sea,
        np.where(ice.may_freeze(lat), prior_log_odds(lat, lon, time), np.nan).astype(np.float32),
        None if swath.attrs.get("layout") == TABLE else find_layout(lat, lon, time),
    )


def ice_labels(tables: Tables, sample: Pass) -> FloatArray:
    """The probability of ice in each of a pass's sea cells."""
    log_odds = np.full(sample.sea.shape, np.nan, np.float32)
    log_odds[sample.sea] = ice.ice_evidence(tables.ice, tables.water, *sample.cells)
    log_odds += sample.prior
    probability = ice_probability(log_odds, sample.layout) if sample.layout else 1 / (1 + np.exp(-log_odds))
    return np.nan_to_num(probability[sample.sea])


def _some[Columns: (Signature, Misfit)](columns: Columns, which: np.ndarray) -> Columns:
    return type(columns)(*(values[which] for values in columns))


def _joined[Columns: (Signature, Misfit)](parts: Iterable[Columns]) -> Columns:
    first, *rest = parts
    return type(first)(*map(np.concatenate, zip(first, *rest, strict=True)))


def _speed_nodes(misfit: Misfit) -> IntArray:
    return np.searchsorted(quality.ROOT_SPEED.nodes, misfit.root_speed)


def fit_water(measured: Sequence[Cells], simulated: Cells, scale: Scale) -> Water:
    """Simulated cells count only at the speeds where measured ones are scarce."""
    signatures, misfits = zip(*measured, simulated, strict=True)
    signature, misfit = _joined(signatures), _joined(misfits)
    real = np.arange(misfit.distance.size) < misfit.distance.size - simulated.misfit.distance.size
    nodes = _speed_nodes(misfit)
    by_scarcity = np.where(real, 1, ENOUGH_CELLS / (ENOUGH_CELLS + np.bincount(nodes, real)[nodes]))
    by_kind = np.where(real, 1, SIMULATED_WEIGHT)
    parents = quality.INCIDENCE.clip(misfit.incidence_deg), misfit.root_speed
    variables = (
        (signature.level_db, ice.LEVEL, parents[0], by_kind, WATER_LEVEL_PIECES),
        (signature.contrast_db, ice.CONTRAST, parents, by_kind, WATER_CONTRAST_PIECES),
        (abs(misfit.distance), quality.DISTANCE, parents, by_scarcity, DISTANCE_PIECES),
    )
    densities = (
        fit_conditional(axis.clip(x), given, support=axis.support, weights=weights, pieces=pieces)
        for x, axis, given, weights, pieces in variables
    )
    return Water(scale, *densities)


def _ice_line(signature: Signature, weights: FloatArray) -> tuple[float, ...]:
    """Regress the excess with Cauchy weights, since cells of part water lie far off the line."""
    terms, line = ice.line_terms(signature).T, (ice.USUAL_FALL_DB_PER_DEG, 0.0, 0.0)
    for _ in range(LINE_ROUNDS):
        root = np.sqrt(weights * (1 - ice.ice_distances(signature, line)[1] ** 2))
        line = tuple(np.linalg.lstsq(terms * root[:, None], signature.excess_db * root)[0].tolist())
    return line


def fit_ice(signature: Signature, weights: FloatArray, rng: np.random.Generator) -> Ice:
    keep = weights > SURE_WATER
    signature, weights = _some(signature, keep), weights[keep]
    line = _ice_line(signature, weights)
    level_shift, fall_shift = rng.standard_normal((2, weights.size), dtype=np.float32)
    other = signature._replace(
        level_db=signature.level_db + OTHER_LEVEL_SD_DB * level_shift,
        excess_db=signature.excess_db + OTHER_FALL_SD_DB_PER_DEG * fall_shift * signature.span_deg,
    )
    signature = _joined([signature, other])
    weights = np.concatenate([(1 - OTHER_ICE_SHARE) * weights, OTHER_ICE_SHARE * weights])
    level, (contrast, off_line, _) = ice.LEVEL.clip(signature.level_db), ice.ice_distances(signature, line)
    return Ice(
        line,
        fit(level, support=ice.LEVEL.support, weights=weights, pieces=ICE_LEVEL_PIECES),
        *(
            fit_conditional(axis.clip(x), level, support=axis.support, weights=weights, pieces=ICE_PIECES)
            for x, axis in ((contrast, quality.DISTANCE), (off_line, ice.OFF_LINE))
        ),
    )


def simulated_water(
    inverter: Inverter, scale: Scale, rng: np.random.Generator, count: int = SIMULATED_CELLS
) -> Cells:
    drawn = simulated_cells(INSTRUMENTS[inverter.instrument], inverter.function, count, rng)
    return _cells(inverter, drawn.triplets, scale._replace(kp_share=1.0))  # its noise follows Kp in full


def fit_tables(
    passes: Sequence[Pass],
    labels: Sequence[FloatArray],
    simulated: Cells,
    *,
    scale: Scale,
    otherwise: Ice | None = None,
    rng: np.random.Generator,
) -> Tables:
    """One M step. `labels` are each pass's probabilities of ice, and NaN for a cell to leave out.

    The ice densities are those of `otherwise` if the passes hold too little ice to fit them.
    """
    open_sea = [sample.cells.at(label < SURE_WATER) for sample, label in zip(passes, labels, strict=True)]
    water, probability = fit_water(open_sea, simulated, scale), np.concatenate(labels)
    if otherwise and np.nansum(probability) < FEWEST_ICE_CELLS:
        return Tables(water, otherwise)
    return Tables(water, fit_ice(_joined(sample.cells.signature for sample in passes), probability, rng))


def refine(tables: Tables, passes: Sequence[Pass], simulated: Cells, *, rng: np.random.Generator) -> Tables:
    """Run EM, starting from `tables`."""
    for _ in range(EM_ROUNDS):
        labels = [ice_labels(tables, sample) for sample in passes]
        tables = fit_tables(
            passes, labels, simulated, scale=tables.water.scale, otherwise=tables.ice, rng=rng
        )
    return tables
