"""The statistics of a comparison, gathered one product at a time."""

from typing import Any

import numpy as np
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.angles import turn_deg
from scatwind.conventions.arrays import IntArray
from scatwind.conventions.version import __version__
from scatwind.errors import UsageError
from scatwind.pipeline.validation.collocation import EPOCH
from scatwind.pipeline.validation.differences import DIRECTION_MIN_SPEED, WRONG_DEG, Differences, Wind
from scatwind.pipeline.validation.pairs import Matcher, Pairs
from scatwind.pipeline.validation.probabilities import Probabilities
from scatwind.pipeline.validation.products import LEVELS, Product
from scatwind.pipeline.validation.total_error import TotalError
from scatwind.pipeline.validation.triple import Triples

FORMAT_VERSION = 1


def _at(l2: xr.Dataset, cells: IntArray) -> xr.Dataset:
    """The cells, counted along the rows, on one new dimension."""
    places = np.unravel_index(cells, l2["lat"].shape)
    return l2.isel({dim: xr.Variable("pair", place) for dim, place in zip(level2.GRID, places, strict=True)})


def _across(product: Product, cells: xr.Dataset, labels: IntArray) -> tuple[str, IntArray] | None:
    """The cells' numbers, and the instrument and spacing within which they are comparable."""
    if product.grid is not None:
        return None
    numbers = cells["wvc_index"].values if "wvc_index" in cells else product.places(labels)[1] + 1
    swath = f"{cells.attrs['instrument'].upper()} {cells.attrs.get('pixel_size_on_horizontal', '')}"
    return swath.strip(), np.nan_to_num(numbers).astype(np.intp)


class Tally:
    """The comparison so far, of products of one level."""

    def __init__(self) -> None:
        self.differences, self._probabilities = Differences(), Probabilities()
        self._total_error, self._triples = TotalError(), Triples()
        self._level: str | None = None
        self._products: list[dict[str, Any]] = []
        self._ends: list[float] = []

    def add(self, pairs: Pairs) -> None:
        product, l2 = pairs.product, pairs.product.cells
        if self._level and self._level != product.level:
            raise UsageError(
                f"{product.name} is {LEVELS[product.level]}, but {self._products[0]['name']} is"
                f" {LEVELS[self._level]}; validate them separately"
            )
        self._level, with_wind = product.level, int(l2["wind_speed"].count())
        self._products.append(
            {"name": product.name, "source": str(l2.attrs.get("source", "unknown")), "winds": with_wind}
            | {"flagged": with_wind - pairs.counted, "pairs": pairs.found.label.size}
        )
        if pairs.found.label.size:
            self._count(pairs)

    def _count(self, pairs: Pairs) -> None:
        product, ours, theirs = pairs.product, pairs.found, pairs.reference
        cells = _at(product.cells, ours.label)
        found = Wind.from_speed(cells["wind_speed"].values, cells["wind_dir"].values)
        truth = Wind.from_components(theirs.u, theirs.v)
        self.differences.add(found, truth, _across(product, cells, ours.label))
        self._ends += product.period_s if product.is_mean else ours.span
        if truth.has_direction.any():
            strong = Wind(*(values[truth.has_direction] for values in truth))
            self._probabilities.add(cells.isel(pair=truth.has_direction), strong)
        # The total error is stated given that the wind is not reversed.
        right = ~truth.has_direction | (abs(turn_deg(found.direction, truth.direction)) <= WRONG_DEG)
        self._total_error.add(ours.select(right), theirs.select(right))
        if pairs.forecast is not None and np.isfinite(pairs.forecast).any():
            winds = np.array([(theirs.u, theirs.v), (ours.u, ours.v), pairs.forecast])
            self._triples.add(winds, ours.covariance[:, :2].T)

    def statistics(self, matcher: Matcher) -> dict[str, Any]:
        ends = (min(self._ends), max(self._ends)) if self._ends else ()
        triples = self._triples.statistics()
        return {
            "format_version": FORMAT_VERSION,
            "scatwind_version": __version__,
            "level": self._level,
            "reference": matcher.reference.describe(),
            "period": [f"{EPOCH + np.timedelta64(int(seconds), 's')}Z" for seconds in ends],
            "include_flagged": matcher.limits.include_flagged,
            "reference_error": matcher.reference_error,
            "direction_min_speed": DIRECTION_MIN_SPEED,
            **self.differences.statistics(),
            **self._probabilities.statistics(),
            "total_error": self._total_error.statistics(),
            "triple_collocation": triples and triples | {"forecast": matcher.forecast.describe()["kind"]},
            "products": self._products,
        }
