"""The pairs of one product and its reference, and those as a table."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from scatwind.conventions.angles import speed_and_direction, turn_deg
from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.sphere import distance_km
from scatwind.errors import UsageError
from scatwind.io.files.faults import naming
from scatwind.io.files.listing import name_as_text
from scatwind.pipeline.validation.collocation import EPOCH, Points
from scatwind.pipeline.validation.products import FLAGS, Product
from scatwind.pipeline.validation.references import ForecastWinds, Limits, Reference

log = logging.getLogger(__name__)

DEGREE_DECIMALS, WIND_DECIMALS = 5, 3


def _rounded(values: FloatArray, decimals: int = WIND_DECIMALS) -> FloatArray:
    return values.astype(float).round(decimals)


def _columns(points: Points, of_place: str, of_wind: str) -> dict[str, Any]:
    speed, to_deg = speed_and_direction(points.u, points.v)
    u_error, v_error = np.sqrt(points.covariance[:, :2].T)
    correlation = points.covariance[:, 2] / np.where(u_error * v_error > 0, u_error * v_error, np.nan)
    wind = {"speed": speed, "to_deg": to_deg, "u": points.u, "v": points.v}
    wind |= {"u_error": u_error, "v_error": v_error, "error_correlation": correlation}
    return {
        f"{of_place}time": EPOCH + points.seconds.astype("timedelta64[s]"),
        f"{of_place}lat": _rounded(points.lat, DEGREE_DECIMALS),
        f"{of_place}lon": _rounded(turn_deg(points.lon.astype(float), 0), DEGREE_DECIMALS),
        **{of_wind + name: _rounded(values) for name, values in wind.items()},
    }


def _words(labels: Any, names: Mapping[int, str]) -> pd.Categorical:
    codes, distinct = pd.factorize(labels)
    words = pd.Categorical([names.get(label, "gridded") for label in distinct], dtype="category")
    return pd.Categorical.from_codes(words.codes[codes], words.categories.astype(str))


class Pairs(NamedTuple):
    """`found` is labelled by cell. `forecast` is (u and v, pair), unless that is the reference."""

    product: Product
    found: Points
    reference: Points
    forecast: FloatArray | None
    #: How many of the product's winds counted, paired or not.
    counted: int
    names: Mapping[int, str]

    def table(self) -> pd.DataFrame:
        found, reference, l2 = self.found, self.reference, self.product.cells
        row, cell = self.product.places(found.label)
        forecast = np.full((2, row.size), np.nan) if self.forecast is None else self.forecast
        flags = l2[FLAGS].values.ravel()[found.label] if FLAGS in l2 else np.full(row.size, np.nan)
        same = np.zeros(row.size, int)
        return pd.DataFrame(
            {
                "product": _words(same, {0: name_as_text(Path(self.product.name))}),
                "platform": _words(same, {0: l2.attrs["platform"]}),
                "row": row.astype(np.int32),
                "cell": cell.astype(np.int32),
                **_columns(found, "", "wind_"),
                FLAGS: pd.array(flags, "Int32"),
                "reference": _words(reference.label, self.names),
                **_columns(reference, "reference_", "reference_"),
                "distance_km": _rounded(distance_km(found.lat, found.lon, reference.lat, reference.lon), 1),
                "forecast_u": _rounded(forecast[0]),
                "forecast_v": _rounded(forecast[1]),
            }
        )


@dataclass(frozen=True)
class Matcher:
    """`reference_error` is the SD, in m/s, of each component of a reference wind that states none."""

    reference: Reference
    limits: Limits
    forecast: ForecastWinds = ForecastWinds()  # noqa: RUF009 (it is frozen)
    reference_error: float | None = None

    def __post_init__(self) -> None:
        if self.reference_error is not None and not 0 <= self.reference_error < np.inf:
            raise UsageError(f"the reference's error must be 0 m/s or more, not {self.reference_error}")

    def pairs(self, product: Product) -> Pairs:
        with naming(product.name):
            winds = self.limits.winds_of(product)
            found, others = self.reference.match(product, winds)
            forecast = None
            if not isinstance(self.reference, ForecastWinds):
                at_cells = self.forecast.at_cells(product) if found.label.size else (found.u, found.v)
                forecast = np.stack([values.ravel()[found.label] for values in at_cells])
        if self.reference_error is not None:
            given = self.reference_error**2 * np.array([1, 1, 0])
            others = others._replace(
                covariance=np.where(np.isnan(others.covariance), given, others.covariance)
            )
        log.info("%s: %d of its %d winds have a reference", product.name, found.label.size, winds.label.size)
        return Pairs(product, found, others, forecast, winds.label.size, self.reference.names)
