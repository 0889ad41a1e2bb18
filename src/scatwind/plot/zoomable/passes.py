"""The passes that the page can switch on and off. Each is a grid, or a satellite's way north or south."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from scatwind.conventions.arrays import BoolArray, IntArray, TimeArray
from scatwind.conventions.level3 import ASCENDING, DESCENDING
from scatwind.plot import captions
from scatwind.plot.classes import GAPS
from scatwind.plot.fields import MapField
from scatwind.plot.passes import time_span
from scatwind.plot.sources import Drawable
from scatwind.plot.zoomable.cells import SCALES, coded_cells, field_scale, shown_cells

LONGEST_PASS = np.timedelta64(55, "m")  # a little over half an orbit


@dataclass(eq=False)
class Piece:
    """The part of a pass that lies in one source. A grid has its own `name`, and joins no other piece."""

    platform: str
    direction: str
    span: TimeArray
    codes: dict[str, IntArray]
    name: str = ""
    unchecked: bool = False

    def continues(self, first: Piece) -> bool:
        alike = (self.platform, self.direction) == (first.platform, first.direction)
        return alike and not (self.name or first.name) and bool(self.span[1] - first.span[0] < LONGEST_PASS)


def _pass_numbers(source: Drawable) -> tuple[IntArray, BoolArray]:
    """For each row: the number of its pass, and whether that runs north."""
    lat = np.ma.masked_invalid(source.lat).mean(axis=1).filled(np.nan)
    step = np.full(lat.size, np.nan)
    for run in source.layout.runs:
        step[run] = np.gradient(lat[run]) if run.stop - run.start > 1 else np.nan
    known = np.flatnonzero(np.isfinite(step))
    northward = np.interp(np.arange(lat.size), known, step[known]) >= 0 if known.size else np.isnan(step)
    time = np.fmin.reduce(source.time, axis=1)
    breaks = np.diff(northward) | (abs(np.diff(time)) > LONGEST_PASS)
    return np.concatenate([[0], breaks.cumsum()]), northward


def pieces_of(source: Drawable, fields: Mapping[str, MapField]) -> Iterator[Piece]:
    # Column by column, since cells are most alike along the track.
    cells, rows = np.nonzero(shown_cells(source).T)
    if not rows.size:
        return
    codes, time = coded_cells(source, (rows, cells), fields), source.time[rows, cells]
    if source.kind == "Level 3":
        span = time_span([time])
        yield Piece(source.label, "", span, codes, captions.when_text([source], span))
        return
    number, northward = _pass_numbers(source)
    for each in np.unique(number[rows]):
        own = number[rows] == each
        direction = ASCENDING if northward[rows[own][0]] else DESCENDING
        part = {name: column[own] for name, column in codes.items()}
        yield Piece(source.label, direction, time_span([time[own]]), part, unchecked=source.unchecked)


def _packed(pieces: list[Piece], fields: Mapping[str, MapField]) -> dict[str, Any]:
    first, columns = pieces[0], {}
    for name, scale in (SCALES | {name: field_scale(field) for name, field in fields.items()}).items():
        parts = [piece.codes.get(name, np.zeros(piece.codes["lat"].size, np.uint8)) for piece in pieces]
        if (codes := np.concatenate(parts)).any():
            columns[name] = scale.packed(codes)
    when = captions.period_text(time_span(piece.span for piece in pieces))
    return {
        "platform": first.platform,
        "name": first.name or f"{when}, {first.direction}",
        "unchecked": first.unchecked,
        "columns": columns,
    }


def gaps_seen(pieces: Iterable[Piece]) -> list[list[int]]:
    """For the legend: each way in which a class of `GAPS`, a level of trust and having a wind go together."""
    seen = np.zeros((len(GAPS.members), 3, 2), bool)
    for piece in pieces:
        seen[piece.codes["gap"] - 1, piece.codes["trust"] - 1, piece.codes["speed"].clip(0, 1)] = True
    return np.argwhere(seen).tolist()


def packed_passes(pieces: Iterable[Piece], fields: Mapping[str, MapField]) -> list[dict[str, Any]]:
    """Earliest first. A satellite's granules are joined."""
    passes: list[list[Piece]] = []
    latest: dict[str, list[Piece]] = {}
    for piece in sorted(pieces, key=lambda piece: str(piece.span[0])):
        if piece.platform not in latest or not piece.continues(latest[piece.platform][0]):
            passes.append([])
            latest[piece.platform] = passes[-1]
        latest[piece.platform].append(piece)
    return [_packed(each, fields) for each in passes]
