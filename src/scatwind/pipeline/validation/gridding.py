"""Bringing a reference to the form of a grid or a mean, so that like is compared with like."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from scatwind.conventions import level2, level3
from scatwind.conventions.angles import speed_and_direction
from scatwind.pipeline.level3.grid import grid
from scatwind.pipeline.validation.collocation import Points
from scatwind.pipeline.validation.products import Product, parts_of

LONGEST_GAP = 0.5  # of the period, in the reports of a buoy whose mean counts


def labels_as_level2(swath: xr.Dataset) -> xr.Dataset:
    """A swath's `reference_u` and `reference_v`, as trusted winds."""
    names = ("lat", "lon", "time", "reference_u", "reference_v")
    lat, lon, time, u, v = (
        array.transpose("row", "cell").values for array in xr.broadcast(*(swath[name] for name in names))
    )
    speed, wind_to_deg = speed_and_direction(u, v)
    arrays = {"lat": lat, "lon": lon, "time": time, "wind_speed": speed, "wind_dir": wind_to_deg}
    arrays["wvc_quality_flag"] = np.zeros(lat.shape, np.int32)
    return level2.dataset(
        arrays, {key: swath.attrs.get(key, "unknown") for key in ("platform", "instrument")}
    )


def gridded_like(product: Product, passes: Sequence[xr.Dataset | Path]) -> Iterator[Product]:
    """Level 2 on a grid's own points: its mean, or its passes of each direction, for each period reached."""
    assert product.grid is not None
    lat, lon, half = product.grid["lat"].values, product.grid["lon"].values, product.step_deg / 2
    west, south = lon.min() - half, max(lat.min() - half, -90)
    region = west, min(lon.max() + half, west + 360), south, min(lat.max() + half, 90)
    choices: list[dict[str, Any]] = [{"pass_direction": direction} for direction in level3.PASS_DIRECTIONS]
    for choice in [{"mean": product.level}] if product.is_mean else choices:
        maps = grid(passes, product.step_deg, region=region, mix_models=True, **choice)
        yield from (Product.of(part, name) for name, part in parts_of(maps, "the gridded reference"))


def station_means(reports: Points, period_s: tuple[float, float]) -> Points:
    """Each buoy's mean wind over a period, at the period's start, if its reports leave no long gap."""
    start, end = period_s
    columns = {name: getattr(reports, name) for name in ("label", "seconds", "lat", "lon", "u", "v")}
    table = pd.DataFrame(columns)[(reports.seconds >= start) & (reports.seconds < end)]
    table = table.drop_duplicates(["label", "seconds"]).sort_values("seconds")
    table["gap"] = table["seconds"] - table.groupby("label")["seconds"].shift(fill_value=start)
    how = {"lat": "first", "lon": "first", "u": "mean", "v": "mean", "gap": "max", "seconds": "max"}
    means = table.groupby("label", as_index=False).agg(how)
    means = means[np.maximum(means["gap"], end - means["seconds"]) <= LONGEST_GAP * (end - start)]
    means = means.assign(seconds=start)
    return Points(
        **{name: means[name].to_numpy() for name in columns}, covariance=np.full((len(means), 3), np.nan)
    )
