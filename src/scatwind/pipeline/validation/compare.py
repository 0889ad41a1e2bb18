"""Comparing Datasets with a reference, as statistics or as a table of pairs."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd
import xarray as xr

from scatwind.errors import UsageError
from scatwind.io.forecast import Forecast
from scatwind.pipeline.validation.pairs import Matcher, Pairs
from scatwind.pipeline.validation.products import Product, parts_of
from scatwind.pipeline.validation.references import ForecastWinds, Labels, Limits, Member, reference_of
from scatwind.pipeline.validation.tally import Tally

Datasets = xr.Dataset | Iterable[xr.Dataset]


def _numbered(datasets: Datasets) -> Iterator[tuple[int, xr.Dataset]]:
    several = isinstance(datasets, Iterable) and not isinstance(datasets, xr.Dataset | xr.DataArray | str)
    for number, dataset in enumerate(datasets if several else [datasets], 1):
        if not isinstance(dataset, xr.Dataset):
            raise UsageError(
                f"expected Datasets, not {type(dataset).__name__}; open files with scatwind.open_level2,"
                " open_level3 or open_swath, or with scatwind.io.buoys.read_buoys"
            )
        yield number, dataset


def _members(against: Datasets, limits: Limits) -> list[Member]:
    return [
        Member.of(name, part, part.copy, limits)
        for number, dataset in _numbered(against)
        for name, part in parts_of(dataset, str(dataset.attrs.get("source_files", f"reference {number}")))
    ]


def _matcher(
    against: Datasets | Forecast | None,
    limits: Limits,
    forecast: Forecast | None,
    reference_error: float | None,
) -> Matcher:
    if forecast is not None and not isinstance(forecast, Forecast):
        raise UsageError("open the forecast with scatwind.io.forecast.open_forecast")
    if against is None or isinstance(against, Forecast):
        if against is not None and forecast is not None:
            raise UsageError("a forecast cannot be both the reference and the third wind; give only one")
        return Matcher(ForecastWinds(against or forecast), limits, reference_error=reference_error)
    reference = reference_of(_members(against, limits), limits)
    return Matcher(reference, limits, ForecastWinds(forecast), reference_error)


def _paired(products: Datasets, matcher: Matcher) -> Iterator[Pairs]:
    for number, dataset in _numbered(products):
        for name, part in parts_of(dataset, f"product {number}"):
            yield matcher.pairs(Product.of(part, name))


def validate(
    products: Datasets,
    against: Datasets | Forecast | None = None,
    *,
    max_km: float | None = None,
    max_minutes: float | None = None,
    include_flagged: bool = False,
    forecast: Forecast | None = None,
    reference_error: float | None = None,
) -> dict[str, Any]:
    """Compare winds with a reference, and check the errors and probabilities that they state.

    Parameters
    ----------
    products
        Level 2 of any agency, or Level 3: passes, daily means or monthly means, one kind at a time. What
        `open_level2` and `open_level3` return, and a generator, are held one pass or map at a time.
    against
        Labelled swaths, another satellite's Level 2 or 3, buoys from `read_buoys`, or a forecast from
        `open_forecast`. By default, the forecast that each product holds.
    max_km, max_minutes
        How far a buoy or the other satellite's cell may lie from a cell. By default half a cell's diagonal,
        and 30 minutes for a buoy or 60 for a satellite.
    include_flagged
        Count winds that are not trusted too. Two models reject different cells, so use this to compare them.
    forecast
        The third wind of the triple collocation, from `open_forecast`. By default, each product's own.
    reference_error
        The SD, in m/s, of each component of a reference that states no error of its own, such as a buoy.
        The check of the total error allows for it.

    Returns
    -------
    dict
        What `scatwind validate` writes as JSON. Differences are product minus reference, in m/s and
        degrees. A statistic with no data is None.

    Raises
    ------
    ScatwindError
        If a Dataset holds no winds, or if kinds of product or of reference are mixed.

    Examples
    --------
    >>> swath = scatwind.simulate(rows=80)
    >>> found = validate(scatwind.retrieve(swath), swath)
    >>> found["speed"]["bias"], found["wrong_share"], found["total_error"]["stated_rms"]
    >>> found = validate(scatwind.open_level2("l2"), read_buoys("ndbc", stations="stations.csv"))
    >>> found["triple_collocation"]["u"]["product"]["error_sd"]
    """
    matcher, tally = (
        _matcher(against, Limits(max_km, max_minutes, include_flagged), forecast, reference_error),
        Tally(),
    )
    for pairs in _paired(products, matcher):
        tally.add(pairs)
    return tally.statistics(matcher)


def collocate(
    products: Datasets,
    against: Datasets | Forecast | None = None,
    *,
    max_km: float | None = None,
    max_minutes: float | None = None,
    include_flagged: bool = False,
    forecast: Forecast | None = None,
) -> pd.DataFrame:
    """The pairs behind the statistics of `validate`, as a table.

    Parameters
    ----------
    products, against, max_km, max_minutes, include_flagged, forecast
        As for `validate`.

    Returns
    -------
    pandas.DataFrame
        A row for each pair: the product's `time`, `lat`, `lon` and `wind_…`, the same as `reference_…`,
        `distance_km`, and `forecast_u` and `forecast_v`. Times are UTC, winds and errors are in m/s, and
        directions in degrees blown towards.

    Examples
    --------
    >>> pairs = collocate(scatwind.open_level2("l2"), read_buoys("ndbc", stations="stations.csv"))
    >>> (pairs.wind_speed - pairs.reference_speed).groupby(pairs.reference, observed=True).mean()
    """
    matcher = _matcher(against, Limits(max_km, max_minutes, include_flagged), forecast, None)
    if not (tables := [pairs.table() for pairs in _paired(products, matcher)]):
        raise UsageError("nothing to compare: give at least one product")
    words = dict.fromkeys(tables[0].select_dtypes("category"), "category")
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True).astype(words)


def validate_pairs(
    pairs: Iterable[tuple[xr.Dataset, xr.Dataset]], *, include_flagged: bool = False
) -> dict[str, Any]:
    """Like `validate`, for a stream of Level 2 Datasets that each come with their labelled swath.

    Parameters
    ----------
    pairs
        Level 2, and the swath whose `reference_u` and `reference_v` (m/s) are its truth. One pair is held at
        a time, and two pairs may share a track.
    include_flagged
        Count winds that are not trusted too.

    Returns
    -------
    dict
        As from `validate`.

    Examples
    --------
    >>> swaths = (scatwind.simulate(rows=80, seed=seed) for seed in range(10))
    >>> validate_pairs((scatwind.retrieve(swath), swath) for swath in swaths)["vector_rms"]
    """
    limits, tally = Limits(include_flagged=include_flagged), Tally()
    for number, (l2, swath) in enumerate(pairs, 1):
        labels = Labels(_members(swath, limits), limits)
        tally.add(Matcher(labels, limits).pairs(Product.of(l2, f"product {number}")))
    return tally.statistics(Matcher(Labels([], limits), limits))
