"""What winds are compared with. Each kind finds its own wind for the cells of one Level 2 product."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.angles import components
from scatwind.conventions.arrays import FloatArray, IntArray
from scatwind.conventions.flags import trusted
from scatwind.errors import InputError, UsageError
from scatwind.io.buoys import REPORT
from scatwind.io.files.faults import naming
from scatwind.io.forecast import Forecast
from scatwind.io.products.level2 import as_level2
from scatwind.pipeline.validation.collocation import Points, Window

SAME_CELL = Window(km=1.0, seconds=2.0)  # Level 2 keeps times to the second
SATELLITE_MINUTES = 60.0  # one Metop follows another by about 50
BUOY_MINUTES = 30.0  # half the step of hourly reports
CELL_REACH = 0.72  # of the spacing: just over half a cell's diagonal
NEW_PASS_S = 1200.0
SAME_LABEL_M_S = 0.02


class Matches(NamedTuple):
    """Cells, counted along the rows, and the reference's wind for each."""

    cells: IntArray
    u: FloatArray
    v: FloatArray


@dataclass(frozen=True)
class Limits:
    """How far apart a pair may be (None: as usual for the reference), and whether flagged winds count."""

    max_km: float | None = None
    max_minutes: float | None = None
    include_flagged: bool = False

    def __post_init__(self) -> None:
        for limit in (self.max_km, self.max_minutes):
            if limit is not None and not 0 < limit < np.inf:
                raise UsageError(f"a limit in km or minutes must be a number above 0, not {limit}")

    def window(self, l2: xr.Dataset, usual_minutes: float) -> Window:
        km = self.max_km or CELL_REACH * level2.layout_of(l2).spacing_km
        return Window(km, 60 * (self.max_minutes or usual_minutes))

    def winds_of(self, l2: xr.Dataset) -> Points:
        """The winds that count, labelled by cell."""
        speed = l2["wind_speed"].values
        if not self.include_flagged:
            speed = np.where(trusted(l2["wvc_quality_flag"].values), speed, np.nan)
        u, v = components(speed, l2["wind_dir"].values)
        cells = np.arange(speed.size).reshape(speed.shape)
        return Points.known(l2["lat"].values, l2["lon"].values, l2["time"].values, u, v, cells)


class Reference(Protocol):
    def match(self, l2: xr.Dataset, winds: Points, name: str) -> Matches:
        """The reference's winds for those of `winds` that it has. `name` is the product's."""

    def describe(self) -> dict[str, Any]:
        """The `kind`, and the settings that a reader of the statistics needs."""


def on_cells(winds: Points, u: FloatArray, v: FloatArray) -> Matches:
    """Matches from a reference that lies on the product's own cells."""
    u, v = u.ravel()[winds.label], v.ravel()[winds.label]
    known = np.isfinite(u + v)
    return Matches(winds.label[known], u[known], v[known])


class OwnForecast:
    def match(self, l2: xr.Dataset, winds: Points, name: str) -> Matches:
        if (
            "model_speed" not in l2
            or "model_dir" not in l2
            or (winds.label.size and l2["model_speed"].isnull().all())
        ):
            raise InputError("holds no forecast; name one, or something else to compare it with")
        return on_cells(winds, *components(l2["model_speed"].values, l2["model_dir"].values))

    def describe(self) -> dict[str, Any]:
        return {"kind": "own_forecast"}


@dataclass(frozen=True)
class OtherForecast:
    forecast: Forecast

    def match(self, l2: xr.Dataset, winds: Points, name: str) -> Matches:
        return on_cells(
            winds, *self.forecast.winds_at(l2["lat"].values, l2["lon"].values, level2.row_times(l2))
        )

    def describe(self) -> dict[str, Any]:
        return {"kind": "forecast", "neutral": self.forecast.neutral}


def kind_of(dataset: xr.Dataset) -> str:
    if "reference_u" in dataset and "reference_v" in dataset:
        return "labels"
    if REPORT in dataset.dims:
        return "buoys"
    if "wind_speed" in dataset and dataset["wind_speed"].dims == level2.GRID:
        return "satellite"
    raise InputError(
        "has no winds to compare with: it is not Level 2, and has no reference_u and reference_v"
    )


def _points(dataset: xr.Dataset, limits: Limits) -> Points:
    kind = kind_of(dataset)
    if kind == "satellite":
        return limits.winds_of(as_level2(dataset))
    names = ("u", "v") if kind == "buoys" else ("reference_u", "reference_v")
    lat, lon, time, u, v = (
        a.values for a in xr.broadcast(*(dataset[n] for n in ("lat", "lon", "time", *names)))
    )
    return Points.known(lat, lon, time, u, v, dataset["station"].values if kind == "buoys" else np.array(0))


@dataclass(frozen=True, eq=False)
class Member:
    """One file or Dataset of a reference. Its winds are fetched when a product near it in time needs them."""

    name: str
    kind: str
    span: tuple[float, float]
    points: Callable[[], Points]

    @classmethod
    def of(cls, name: str, load: Callable[[], xr.Dataset], limits: Limits) -> Self:
        dataset = load()
        with naming(name):
            kind, points = kind_of(dataset), _points(dataset, limits)
        if kind == "buoys":  # a table is slow to parse, and every product needs it
            return cls(name, kind, points.span, lambda: points)
        return cls(name, kind, points.span, lambda: _points(load(), limits))


@dataclass
class _Collocated:
    members: Sequence[Member]
    limits: Limits
    _held: dict[Member, Points] = field(default_factory=dict)

    def near(self, winds: Points, window: Window, name: str) -> dict[Member, Points]:
        """The members that overlap the winds in time. Only they stay in memory."""
        own = Path(name).resolve()  # a file is never compared with itself
        members = [
            m for m in self.members if window.overlap(m.span, winds.span) and Path(m.name).resolve() != own
        ]
        self._held = {member: self._held.get(member) or member.points() for member in members}
        return {member: window.during(points, winds.span) for member, points in self._held.items()}

    def settings(self, usual_minutes: float) -> dict[str, Any]:
        return {"max_km": self.limits.max_km, "max_minutes": self.limits.max_minutes or usual_minutes}


_NONE = Matches(np.empty(0, np.intp), np.empty(0), np.empty(0))


class Labels(_Collocated):
    """Each cell meets its own label. Simulations may share a track, so a product's own input comes first."""

    def match(self, l2: xr.Dataset, winds: Points, name: str) -> Matches:
        near = self.near(winds, SAME_CELL, name)
        inputs = str(l2.attrs.get("source_files", "")).splitlines()
        own = [member for member in near if Path(member.name).name in inputs]
        u, v = np.full((2, l2["lat"].size), np.nan)
        for member in own or near:
            cells, labels = SAME_CELL.pair(winds, near[member])
            if (np.hypot(u[cells.label] - labels.u, v[cells.label] - labels.v) > SAME_LABEL_M_S).any():
                raise InputError(
                    f"{member.name} and another swath label its cells differently; name only one"
                )
            u[cells.label], v[cells.label] = labels.u, labels.v
        return on_cells(winds, u, v)

    def describe(self) -> dict[str, Any]:
        return {"kind": "labels"}


class Satellite(_Collocated):
    """Each cell meets the other satellite's nearest."""

    def match(self, l2: xr.Dataset, winds: Points, name: str) -> Matches:
        window = self.limits.window(l2, SATELLITE_MINUTES)
        if not (near := self.near(winds, window, name)):
            return _NONE
        cells, others = window.pair(winds, Points.joined(list(near.values())))
        return Matches(cells.label, others.u, others.v)

    def describe(self) -> dict[str, Any]:
        return {"kind": "satellite"} | self.settings(SATELLITE_MINUTES)


class Buoys(_Collocated):
    """Each buoy counts once in a pass: its report nearest in time meets the nearest cell."""

    def match(self, l2: xr.Dataset, winds: Points, name: str) -> Matches:
        window = self.limits.window(l2, BUOY_MINUTES)
        if not (near := self.near(winds, window, name)):
            return _NONE
        reports, cells = window.pair(Points.joined(list(near.values())), winds)
        order = np.lexsort((cells.seconds, reports.label))
        reports, cells = reports.select(order), cells.select(order)
        starts = np.ones(order.size, bool)
        starts[1:] = (np.diff(reports.label) != 0) | (np.diff(cells.seconds) > NEW_PASS_S)
        best = np.lexsort((abs(reports.seconds - cells.seconds), starts.cumsum()))[starts]
        return Matches(cells.label[best], reports.u[best], reports.v[best])

    def describe(self) -> dict[str, Any]:
        return {"kind": "buoys"} | self.settings(BUOY_MINUTES)


_COLLOCATED: dict[str, Callable[[Sequence[Member], Limits], Reference]] = {
    "labels": Labels,
    "satellite": Satellite,
    "buoys": Buoys,
}


def reference_of(members: Sequence[Member], limits: Limits) -> Reference:
    kinds = {member.kind: member.name for member in reversed(members)}
    if len(kinds) != 1:
        found = " and ".join(f"{kind} ({name})" for kind, name in kinds.items()) or "none"
        raise UsageError(f"compare with one kind of reference at a time; got {found}")
    return _COLLOCATED[members[0].kind](members, limits)
