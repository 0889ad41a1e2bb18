"""One sample for each visit of a satellite to a grid point: its cells averaged, and its repeats dropped."""

from collections.abc import Iterable

import numpy as np

from scatwind.conventions import level3
from scatwind.conventions.arrays import BoolArray, IntArray
from scatwind.conventions.layout import TIME_GAP_S
from scatwind.pipeline.level3.interpolation import NO_SAMPLES, sample_track
from scatwind.pipeline.level3.mesh import Mesh
from scatwind.pipeline.level3.samples import Samples, by_point_and_time, concatenate, last_of_each, take
from scatwind.pipeline.level3.tracks import Track, joined
from scatwind.retrieval.correlation import error_correlation, variance_left

CROSSING_S_PER_DEG = 24.0  # along the diagonal of a box, at 6.6 km/s
#: Rows beyond the turn at a pole that are kept, as interpolation and derivatives reach across it.
TURN_S = 30.0


def _visit_gap_s(mesh: Mesh) -> float:
    return TIME_GAP_S + CROSSING_S_PER_DEG * mesh.resolution


def _visits(samples: Samples, mesh: Mesh) -> tuple[IntArray, IntArray]:
    """An order of the samples, and in that order a rising number for the visit that each belongs to."""
    order, keys = by_point_and_time(samples)
    return order, np.cumsum(np.diff(keys, prepend=keys[:1]) > _visit_gap_s(mesh))


def _averaged(samples: Samples, mesh: Mesh) -> Samples:
    """One track's samples, with those of one visit made one. Its time and heading are those of the last."""
    order, visit = _visits(samples, mesh)
    trusted = np.isfinite(samples["eastward_wind"])
    rank = (2 * trusted + samples["preferred"])[order]

    def best(scores: IntArray | BoolArray) -> BoolArray:
        return scores == np.maximum.reduceat(scores, np.flatnonzero(np.diff(visit, prepend=-1)))[visit]

    def mean(name: str, used: BoolArray) -> np.ndarray:
        values = samples[name][order]
        known = used & np.isfinite(values)
        count = np.bincount(visit, known)
        total = np.bincount(visit, np.where(known, values, 0))
        return (total / np.where(count, count, np.nan)).astype(np.float32)

    used = best(rank)
    merged = take(samples, order[used][last_of_each(visit[used])])
    merged |= {name: mean(name, used) for name, column in samples.items() if column.dtype.kind == "f"}
    merged["scalar_speed"] = mean("scalar_speed", used | best(samples["preferred"][order]))
    np.bitwise_or.at(merged["wvc_quality_flag"], visit[used], samples["wvc_quality_flag"][order[used]])
    cells = merged["cells"] = np.bincount(visit[used])
    apart_km = merged["spacing_km"] * np.sqrt(cells / 3)  # the RMS distance in a square of that many cells
    left = np.sqrt(variance_left(cells, error_correlation(apart_km))).astype(np.float32)
    return merged | {name: merged[name] * left for name in level3.ERRORS}


def _one_a_visit(samples: Samples, mesh: Mesh) -> list[Samples]:
    """Only the boxes that hold cells need averaging, and on a fine grid they are few."""
    has_cells = np.isin(samples["point"], samples["point"][samples["of_cell"]])
    if not has_cells.any():
        return [samples]
    return [take(samples, ~has_cells), _averaged(take(samples, has_cells), mesh)]


def _one_way(track: Track, direction: str, mesh: Mesh) -> Track:
    """The rows that can bear on the samples of one direction."""
    wanted = track.time[track.ascending() == (direction == level3.ASCENDING)]
    reach = np.timedelta64(round(TURN_S + 2 * _visit_gap_s(mesh)), "s")
    near = np.searchsorted(wanted, track.time + reach) > np.searchsorted(wanted, track.time - reach)
    return track.part(np.flatnonzero(near))


def heading(samples: Samples, direction: str | None) -> Samples:
    return take(samples, samples["ascending"] == (direction == level3.ASCENDING)) if direction else samples


def day_samples(tracks: Iterable[Track], mesh: Mesh, direction: str | None = None) -> Samples:
    """One satellite's samples of one day.

    A pass that came twice counts once: trusted if it can be, then at its finer spacing, then with more cells.
    """
    parts = [NO_SAMPLES]
    for track in joined(tracks):
        if blocks := list(sample_track(_one_way(track, direction, mesh) if direction else track, mesh)):
            parts += _one_a_visit(concatenate(blocks), mesh)
    samples = concatenate(parts)
    order, visit = _visits(samples, mesh)
    if not (alone := last_of_each(visit)).all():
        merits = samples["cells"], -samples["spacing_km"], np.isfinite(samples["eastward_wind"])
        order = order[np.lexsort((*(merit[order] for merit in merits), visit))][alone]
    if direction:
        order = order[samples["ascending"][order] == (direction == level3.ASCENDING)]
    return take(samples, order)
