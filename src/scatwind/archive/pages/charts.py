"""Laying out a plot of values over time, which a template draws as SVG.

Even a run that finds nothing new renders the index, and importing Matplotlib would double its cost.
"""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from math import ceil, floor, log10
from typing import NamedTuple

from scatwind.io.files.times import SECONDS_PER_DAY

#: The plot's frame, in the pixels of a picture that is as wide as a phone.
LEFT, RIGHT, TOP, BOTTOM = 42, 328, 8, 128
MOST_STEPS = 4
TIME_STEPS_S = [hours * 3600 for hours in (3, 6, 12, 24, 48, 96, 168, 336, 672)]


class Point(NamedTuple):
    """`time` is in seconds since 1970. A `hollow` point is one that the chart's note explains."""

    time: float
    value: float
    words: str
    hollow: bool = False


class Line(NamedTuple):
    colour: str
    points: Sequence[Point]


class Chart(NamedTuple):
    """In pixels. Each line has its colour, its SVG path, and its points with their places."""

    title: str
    lines: list[tuple[str, str, list[tuple[float, float, Point]]]]
    value_ticks: list[tuple[float, str]]
    time_ticks: list[tuple[float, str]]
    marks: list[float]
    frame: tuple[int, int, int, int] = LEFT, RIGHT, TOP, BOTTOM


def _value_ticks(values: Sequence[float]) -> list[float]:
    """Round numbers that span the values, and zero."""
    low, high = min(0, *values), max(0, *values)
    least = (high - low) / MOST_STEPS or 1
    power = 10.0 ** floor(log10(least))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
    first = floor(low / step)
    return [number * step for number in range(first, max(ceil(high / step), first + 1) + 1)]


def _time_ticks(start: float, stop: float) -> Iterable[tuple[int, str]]:
    step = next((step for step in TIME_STEPS_S if stop - start <= (MOST_STEPS + 1) * step), TIME_STEPS_S[-1])
    for time in range(ceil(start / step) * step, floor(stop) + 1, step):
        moment = datetime.fromtimestamp(time, UTC)
        yield time, f"{moment:%H:%M}" if time % SECONDS_PER_DAY else f"{moment.day} {moment:%b}"


def _short(value: float) -> str:
    return f"{value / 1000:g}k" if abs(value) >= 10_000 else f"{value:g}".replace("-", "−")


def chart(
    title: str, lines: Sequence[Line], *, span: tuple[float, float], gap_s: float, marks: Iterable[float] = ()
) -> Chart | None:
    """A line breaks where points are over `gap_s` apart. `marks` are times to point out. None if empty."""
    values = [point.value for line in lines for point in line.points]
    if not values:
        return None
    ticks, (start, stop) = _value_ticks(values), span

    def x(time: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (time - start) / (stop - start), 1)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (value - ticks[0]) / (ticks[-1] - ticks[0]), 1)

    def path(points: Sequence[Point]) -> str:
        joined = [
            index > 0 and point.time - points[index - 1].time <= gap_s for index, point in enumerate(points)
        ]
        return "".join(
            f"{'L' if join else 'M'}{x(p.time)} {y(p.value)}" for join, p in zip(joined, points, strict=True)
        )

    return Chart(
        title,
        [(colour, path(points), [(x(p.time), y(p.value), p) for p in points]) for colour, points in lines],
        [(y(value), _short(value)) for value in ticks],
        [(x(time), words) for time, words in _time_ticks(start, stop)],
        sorted({x(time) for time in marks if start <= time <= stop}),
    )
