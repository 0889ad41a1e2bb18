"""Statistics of Level 2 Datasets against a reference, gathered one product at a time."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.version import __version__
from scatwind.errors import InputError
from scatwind.io.files.faults import naming
from scatwind.io.forecast import Forecast
from scatwind.io.products.level2 import as_level2
from scatwind.pipeline.validation.collocation import EPOCH
from scatwind.pipeline.validation.differences import DIRECTION_MIN_SPEED, Differences, Wind
from scatwind.pipeline.validation.probabilities import Probabilities
from scatwind.pipeline.validation.references import (
    Labels,
    Limits,
    Member,
    OtherForecast,
    OwnForecast,
    Reference,
    reference_of,
)

FORMAT_VERSION = 1


def _at(l2: xr.Dataset, cells: Any) -> xr.Dataset:
    """The cells, counted along the rows, on one new dimension."""
    places = np.unravel_index(cells, l2["lat"].shape)
    return l2.isel({dim: xr.Variable("pair", place) for dim, place in zip(level2.GRID, places, strict=True)})


def _product(l2: xr.Dataset) -> str:
    """Cell numbers are comparable within one instrument and spacing."""
    return f"{l2.attrs['instrument'].upper()} {l2.attrs.get('pixel_size_on_horizontal', '')}".strip()


class Tally:
    """The comparison so far."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.differences, self._probabilities = Differences(), Probabilities()
        self._products: list[dict[str, Any]] = []
        self._ends: list[float] = []

    def add(self, l2: xr.Dataset, reference: Reference, name: str) -> None:
        """Add one product. If that raises, nothing of it has been counted."""
        l2 = as_level2(l2, name).compute()
        with naming(name):
            if l2["time"].dtype.kind != "M":
                raise InputError("its time is not a date; give it units such as 'seconds since 1990-01-01'")
            winds = self.limits.winds_of(l2)
            matches = reference.match(l2, winds, name)
        cells = _at(l2, matches.cells)
        found = Wind.from_speed(cells["wind_speed"].values, cells["wind_dir"].values)
        truth = Wind.from_components(matches.u, matches.v)
        numbers = (
            cells["wvc_index"].values if "wvc_index" in l2 else matches.cells % l2.sizes[level2.CELLS] + 1
        )
        if matches.cells.size:
            self.differences.add(found, truth, np.nan_to_num(numbers).astype(np.intp), _product(l2))
            self._ends += winds.select(np.isin(winds.label, matches.cells)).span
        if truth.has_direction.any():
            strong = Wind(*(values[truth.has_direction] for values in truth))
            self._probabilities.add(cells.isel(pair=truth.has_direction), strong)
        with_wind = int(l2["wind_speed"].count())
        self._products.append(
            {"name": name, "source": str(l2.attrs.get("source", "unknown")), "winds": with_wind}
            | {"flagged": with_wind - winds.label.size, "pairs": matches.cells.size}
        )

    def statistics(self, reference: dict[str, Any]) -> dict[str, Any]:
        ends = (min(self._ends), max(self._ends)) if self._ends else ()
        return {
            "format_version": FORMAT_VERSION,
            "scatwind_version": __version__,
            "reference": reference,
            "period": [f"{EPOCH + np.timedelta64(int(seconds), 's')}Z" for seconds in ends],
            "include_flagged": self.limits.include_flagged,
            "direction_min_speed": DIRECTION_MIN_SPEED,
            **self.differences.statistics(),
            **self._probabilities.statistics(),
            "products": self._products,
        }


def _several(datasets: xr.Dataset | Iterable[xr.Dataset]) -> Iterable[xr.Dataset]:
    return [datasets] if isinstance(datasets, xr.Dataset) else datasets


def _member(dataset: xr.Dataset, limits: Limits, number: int) -> Member:
    name = str(dataset.attrs.get("source_files", f"reference {number}"))
    return Member.of(name, dataset.copy, limits)


def validate(
    products: xr.Dataset | Iterable[xr.Dataset],
    against: xr.Dataset | Iterable[xr.Dataset] | Forecast | None = None,
    *,
    max_km: float | None = None,
    max_minutes: float | None = None,
    include_flagged: bool = False,
) -> dict[str, Any]:
    """Compare Level 2 winds with a reference.

    Parameters
    ----------
    products
        Level 2, ours or OSI SAF's. A generator is held one Dataset at a time.
    against
        Labelled swaths, another satellite's Level 2, buoys from `read_buoys`, or a forecast from
        `open_forecast`. By default, the forecast that each product holds.
    max_km, max_minutes
        How far a buoy or the other satellite's cell may lie from a cell.
    include_flagged
        Count rejected winds too. Two models reject different cells, so use this to compare them.

    Returns
    -------
    dict
        What `scatwind validate` writes as JSON. Differences are product minus reference, in m/s and
        degrees. A statistic with no data is None.
    """
    limits = Limits(max_km, max_minutes, include_flagged)
    reference: Reference
    if against is None:
        reference = OwnForecast()
    elif isinstance(against, Forecast):
        reference = OtherForecast(against)
    else:
        reference = reference_of([_member(d, limits, n) for n, d in enumerate(_several(against), 1)], limits)
    tally = Tally(limits)
    for number, l2 in enumerate(_several(products), 1):
        tally.add(l2, reference, f"product {number}")
    return tally.statistics(reference.describe())


def validate_pairs(
    pairs: Iterable[tuple[xr.Dataset, xr.Dataset]], *, include_flagged: bool = False
) -> dict[str, Any]:
    """Like `validate`, for pairs of Level 2 and its labelled swath, which are held one at a time."""
    tally = Tally(Limits(include_flagged=include_flagged))
    for number, (l2, swath) in enumerate(pairs, 1):
        tally.add(l2, Labels([_member(swath, tally.limits, number)], tally.limits), f"product {number}")
    return tally.statistics({"kind": "labels"})
