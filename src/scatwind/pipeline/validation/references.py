"""What winds are compared with. Each kind finds its own wind for the cells of one product."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
import xarray as xr

from scatwind.conventions import level2, level3
from scatwind.conventions.angles import components
from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.flags import trusted
from scatwind.errors import InputError, UsageError
from scatwind.io.buoys import REPORT
from scatwind.io.files.faults import naming
from scatwind.io.files.listing import name_as_text
from scatwind.io.forecast import Forecast
from scatwind.io.products.agencies import AGENCIES
from scatwind.pipeline.validation.collocation import Points, Window
from scatwind.pipeline.validation.gridding import gridded_like, labels_as_level2, station_means
from scatwind.pipeline.validation.products import FLAGS, LEVELS, OF_REFERENCES, Product

SAME_CELL = Window(km=1.0, seconds=2.0)  # Level 2 keeps times to the second
SAME_POINT = Window(km=1.0, seconds=600.0)  # a box's time depends on which of its cells have a wind
SATELLITE_MINUTES = 60.0  # one Metop follows another by about 50
BUOY_MINUTES = 30.0  # half the step of hourly reports
CELL_REACH = 0.72  # of the spacing: just over half a cell's diagonal
NEW_PASS_S = 1200.0
SAME_LABEL_M_S = 0.02

#: The product's winds that have a reference, and the reference's wind for each.
Matches = tuple[Points, Points]


@dataclass(frozen=True)
class Limits:
    """How far apart a pair may be (None: as usual for the reference), and whether untrusted winds count."""

    max_km: float | None = None
    max_minutes: float | None = None
    include_flagged: bool = False

    def __post_init__(self) -> None:
        for limit in (self.max_km, self.max_minutes):
            if limit is not None and not 0 < limit < np.inf:
                raise UsageError(f"a limit in km or minutes must be a number above 0, not {limit}")

    def window(self, product: Product, usual_minutes: float, usual_km: float | None = None) -> Window:
        """Two means are of the same period, or are no pair."""
        km = self.max_km or usual_km or CELL_REACH * product.spacing_km
        return Window(km, SAME_CELL.seconds if product.is_mean else 60 * (self.max_minutes or usual_minutes))

    def winds_of(self, product: Product) -> Points:
        """The winds that count, labelled by cell."""
        l2 = product.cells
        if FLAGS not in l2 and not self.include_flagged:
            raise InputError(
                f"has no {FLAGS}, which tells good winds from bad; if it is a subset, order that too,"
                " or count every wind with --include-flagged"
            )
        counts = self.include_flagged or trusted(l2[FLAGS].values)
        u, v = components(np.where(counts, l2["wind_speed"].values, np.nan), l2["wind_dir"].values)
        lat, lon, time = (l2[name].values for name in ("lat", "lon", "time"))
        return Points.known(lat, lon, time, u, v, np.arange(u.size).reshape(u.shape), product.covariance())


class Reference(Protocol):
    @property
    def names(self) -> Mapping[int, str]:
        """What the labels of its winds stand for."""

    def match(self, product: Product, winds: Points) -> Matches:
        """The reference's winds for those of the product's `winds` that it has."""

    def describe(self) -> dict[str, Any]:
        """The `kind`, and the settings that a reader of the statistics needs."""


def _on_cells(winds: Points, u: FloatArray, v: FloatArray, label: Any = 0) -> Matches:
    """Matches from a reference that lies on the product's own cells, and states no error."""
    u, v, label = (np.broadcast_to(values, u.shape).ravel()[winds.label] for values in (u, v, label))
    others = winds._replace(u=u, v=v, label=label, covariance=np.full_like(winds.covariance, np.nan))
    known = np.isfinite(u + v)
    return winds.select(known), others.select(known)


@dataclass(frozen=True)
class ForecastWinds:
    """A forecast that the user named, or else the one that each product holds."""

    forecast: Forecast | None = None

    @property
    def names(self) -> Mapping[int, str]:
        return {0: "forecast"}

    def at_cells(self, product: Product) -> tuple[FloatArray, FloatArray]:
        """Eastward and northward, NaN where there is none."""
        l2 = product.cells
        if self.forecast is None:
            blank = np.full(l2["lat"].shape, np.nan)
            return components(
                *(l2[name].values if name in l2 else blank for name in ("model_speed", "model_dir"))
            )
        if product.is_mean:
            raise InputError(
                "a mean does not say when each point was seen, so only the forecast that it holds can serve;"
                " compare its passes with another"
            )
        return self.forecast.winds_at(l2["lat"].values, l2["lon"].values, level2.row_times(l2))

    def match(self, product: Product, winds: Points) -> Matches:
        u, v = self.at_cells(product)
        if self.forecast is None and winds.label.size and np.isnan(u).all():
            raise InputError("holds no forecast; name one, or something else to compare it with")
        return _on_cells(winds, u, v)

    def describe(self) -> dict[str, Any]:
        if self.forecast is None:
            return {"kind": "own_forecast"}
        return {"kind": "forecast", "neutral": self.forecast.neutral}


def _kind_of(dataset: xr.Dataset, name: str) -> str:
    if "reference_u" in dataset and "reference_v" in dataset:
        return "labels"
    if REPORT in dataset.dims:
        return "buoys"
    if level3.is_level3(dataset) or any(agency.recognises(dataset) for agency in AGENCIES):
        return "satellite"
    raise InputError(
        f"{name}: has no winds to compare with: it is not Level 2 or 3, and has no reference_u and _v"
    )


def _lists(inputs: str, file: str) -> bool:
    return json.dumps(Path(file).name) in inputs


@dataclass(frozen=True, eq=False)
class Member:
    """One pass, map or table of a reference. It is read again when a product near it in time needs it."""

    name: str
    kind: str
    level: str | None
    span: tuple[float, float]
    checksum: float
    names: Mapping[int, str]
    points: Callable[[], Points]
    #: Level 2 that can be gridded, or its file.
    origin: Callable[[], xr.Dataset | Path]
    inputs: str = ""

    @classmethod
    def of(
        cls,
        name: str,
        dataset: xr.Dataset,
        load: Callable[[], xr.Dataset],
        limits: Limits,
        file: Path | None = None,
    ) -> Self:
        """From buoys, a labelled swath, or one of the `parts_of` a product. `load` gives it again."""
        kind = _kind_of(dataset, name)
        if kind == "buoys":  # a table is slow to parse, and every product needs it
            reports = Points.known(
                *(dataset[key].values for key in ("lat", "lon", "time", "u", "v", "station"))
            )
            stations, first = np.unique(dataset["station"].values, return_index=True)
            called = dataset["name"].values[first] if "name" in dataset else [""] * first.size
            names = {n: text or name_as_text(Path(name)) for n, text in zip(stations, called, strict=True)}
            return cls(name, kind, None, reports.span, np.nan, names, lambda: reports, load)
        label = hash(name)

        def product_of(part: xr.Dataset) -> Product:
            return Product.of(labels_as_level2(part) if kind == "labels" else part, name, OF_REFERENCES)

        def points() -> Points:
            winds = limits.winds_of(product_of(load()))
            return winds._replace(label=np.full(winds.label.size, label))

        def origin() -> xr.Dataset | Path:
            return file if file and kind == "satellite" else product_of(load()).cells

        product = product_of(dataset)
        with naming(name):
            winds = limits.winds_of(product)
        names = {label: name_as_text(Path(name))}
        return cls(
            name, kind, product.level, winds.span, float(winds.u.sum()), names, points, origin, product.inputs
        )

    def is_itself(self, product: Product, winds: Points) -> bool:
        """`open_level2` knows a file by its name alone, which another processing of the pass may share."""
        if _lists(product.inputs, self.name) or _lists(self.inputs, product.name):
            return True
        return self.checksum == winds.u.sum() and Path(self.name).resolve() == Path(product.name).resolve()


@dataclass
class _Collocated:
    members: Sequence[Member]
    limits: Limits
    _held: dict[Member, Points] = field(default_factory=dict)

    @cached_property
    def names(self) -> Mapping[int, str]:
        return {label: name for member in self.members for label, name in member.names.items()}

    def near(
        self, members: Sequence[Member], window: Window, span: tuple[float, float]
    ) -> dict[Member, Points]:
        """The winds of those members that overlap a span of time. Only they stay in memory."""
        members = [member for member in members if window.overlap(member.span, span)]
        self._held = {member: self._held.get(member) or member.points() for member in members}
        return {member: window.during(points, span) for member, points in self._held.items()}

    def settings(self, usual_minutes: float) -> dict[str, Any]:
        return {"max_km": self.limits.max_km, "max_minutes": self.limits.max_minutes or usual_minutes}


def _passes_for(product: Product, members: Sequence[Member], window: Window, winds: Points) -> list[Member]:
    """The swaths that can bear on a grid."""
    span = product.period_s if product.is_mean else winds.span
    return [member for member in members if window.overlap(member.span, span)]


def _gridded(product: Product, passes: Sequence[Member]) -> list[Product]:
    return list(gridded_like(product, [member.origin() for member in passes])) if passes else []


class Labels(_Collocated):
    """Each cell meets its own label. Simulations may share a track, so a product's own input comes first."""

    def match(self, product: Product, winds: Points) -> Matches:
        u, v = np.full((2, product.cells["lat"].size), np.nan)
        source = np.zeros(u.size, np.intp)
        for name, (cells, labels) in (self._of_swath if product.grid is None else self._of_grid)(
            product, winds
        ):
            if (np.hypot(u[cells.label] - labels.u, v[cells.label] - labels.v) > SAME_LABEL_M_S).any():
                raise InputError(f"{name} and another swath label its cells differently; name only one")
            u[cells.label], v[cells.label], source[cells.label] = labels.u, labels.v, labels.label
        return _on_cells(winds, u, v, source)

    def _of_swath(self, product: Product, winds: Points) -> list[tuple[str, Matches]]:
        near = self.near(self.members, SAME_CELL, winds.span)
        inputs = str(product.cells.attrs.get("source_files", "")).splitlines()
        own = [member for member in near if Path(member.name).name in inputs]
        return [(member.name, SAME_CELL.pair(winds, near[member])) for member in own or near]

    def _of_grid(self, product: Product, winds: Points) -> list[tuple[str, Matches]]:
        """The labels go through the same gridding. A mean counts where both have as many passes."""
        passes, found = _passes_for(product, self.members, SAME_CELL, winds), []
        tracks: dict[tuple[float, float], Member] = {}
        for member in passes:
            if (twin := tracks.setdefault(member.span, member)).checksum != member.checksum:
                raise InputError(f"{twin.name} and {member.name} label one pass differently; name only one")
        for truth in _gridded(product, passes):
            cells, labels = SAME_POINT.pair(winds, self.limits.winds_of(truth))
            same = np.ones(cells.label.size, bool)
            if product.is_mean and "pass_count" in product.cells:
                counts = (each.cells["pass_count"].values[:, 0] for each in (product, truth))
                same = next(counts)[cells.label] == next(counts)[labels.label]
            found.append((truth.name, (cells.select(same), _unnamed(labels.select(same)))))
        return found

    def describe(self) -> dict[str, Any]:
        return {"kind": "labels"}


def _unnamed(points: Points) -> Points:
    """Of winds that were gridded here, and so are of no one file."""
    return points._replace(label=np.zeros_like(points.label))


class Satellite(_Collocated):
    """Each cell meets the other satellite's nearest, and each point of a grid the same point."""

    def match(self, product: Product, winds: Points) -> Matches:
        members = self._suited(product, winds)
        is_grid = product.grid is not None
        window = self.limits.window(product, SATELLITE_MINUTES, SAME_POINT.km if is_grid else None)
        if is_grid and members and members[0].level == "level2":
            grids = _gridded(product, _passes_for(product, members, window, winds))
            others = [_unnamed(self.limits.winds_of(grid)) for grid in grids]
        else:
            others = list(self.near(members, window, winds.span).values())
        return window.pair(winds, Points.joined(others))

    def _suited(self, product: Product, winds: Points) -> list[Member]:
        """Those of the product's own level, if there are any. A file is never compared with itself."""
        for level in (product.level, "level2", *([] if product.is_mean else ["level3"])):
            if members := [member for member in self.members if member.level == level]:
                return [member for member in members if not member.is_itself(product, winds)]
        first = self.members[0]
        raise InputError(
            f"is {LEVELS[product.level]}, but {first.name} is {LEVELS[str(first.level)]};"
            " compare it with its own kind, or with Level 2"
        )

    def describe(self) -> dict[str, Any]:
        return {"kind": "satellite"} | self.settings(SATELLITE_MINUTES)


class Buoys(_Collocated):
    """Each buoy counts once in a pass, with its report nearest in time; and once in a mean, with its mean."""

    def match(self, product: Product, winds: Points) -> Matches:
        window = self.limits.window(product, BUOY_MINUTES)
        span = product.period_s if product.is_mean else winds.span
        reports = Points.joined(list(self.near(self.members, window, span).values()))
        reports, cells = window.pair(station_means(reports, span) if product.is_mean else reports, winds)
        order = np.lexsort((cells.seconds, reports.label))
        reports, cells = reports.select(order), cells.select(order)
        starts = np.ones(order.size, bool)
        starts[1:] = (np.diff(reports.label) != 0) | (np.diff(cells.seconds) > NEW_PASS_S)
        best = np.lexsort((abs(reports.seconds - cells.seconds), starts.cumsum()))[starts]
        return cells.select(best), reports.select(best)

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
