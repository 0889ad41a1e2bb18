"""From the cells' aliases to `rain_probability` and the rain flag."""

import numpy as np
import xarray as xr

from scatwind.conventions.arrays import BoolArray, FloatArray, IntArray
from scatwind.conventions.flags import Flag, bits_where, flagged
from scatwind.conventions.layout import Layout
from scatwind.pipeline.level2.lazy import Fields
from scatwind.pipeline.level2.rounding import as_stored
from scatwind.retrieval.quality import withdrawn
from scatwind.retrieval.rain import (
    NEAR_KM,
    RAIN_FROM,
    WIDE_KM,
    Signs,
    rain_probability,
    shipped_network,
    signs_of,
)
from scatwind.retrieval.surroundings import Surroundings


def _water(cells: xr.Dataset, flags: IntArray) -> BoolArray:
    known = np.isfinite(cells.variables["bs_distance"].values + cells.variables["lat"].values)
    return known & ~flagged(flags, Flag.ICE | Flag.MONITORING_EVENT)


def open_water(cells: xr.Dataset, flags: IntArray) -> BoolArray:
    """The cells that can be asked about rain. By a coast, dry winds have humps and residuals too."""
    return _water(cells, flags) & ~flagged(flags, Flag.LAND)


def rain_signs(cells: xr.Dataset, water: BoolArray, layout: Layout) -> Signs:
    """The signs of `cells[water]`."""

    def values(name: str, alias: int | None = None) -> FloatArray:
        field = cells.variables[name].values
        return as_stored((field if alias is None else field[..., alias])[water], name)

    # The first two aliases differ in speed, and neighbours rank them differently.
    first, second, share = values("alias_speed", 0), values("alias_speed", 1), values("alias_probability", 1)
    return signs_of(
        Surroundings(water, layout, farthest_km=WIDE_KM),
        speed=np.where(share > 0, first + share * (second - first), first),
        turn_deg=values("alias_dir", 0) - values("mid_azimuth"),
        bs_distance=values("bs_distance"),
        lat=values("lat"),
    )


def _probability(cells: xr.Dataset, flags: IntArray, layout: Layout) -> FloatArray:
    """A coastal cell takes the mean over the square around it, where only the open water counts as wet."""
    offshore, probability = open_water(cells, flags), np.full(flags.shape, np.nan, np.float32)
    signs = rain_signs(cells, offshore, layout)
    probability[offshore] = rain_probability(shipped_network(), signs, cells.attrs["instrument"])
    water = _water(cells, flags)
    around, own = Surroundings(water, layout, farthest_km=NEAR_KM), probability[water]
    beside = around.sum(np.fmax(own, 0), NEAR_KM) / around.full(NEAR_KM)
    beside[~around.any(offshore[water], NEAR_KM)] = np.nan
    probability[water] = np.where(offshore[water], own, beside)
    return as_stored(probability, "rain_probability")


def without_rain(flags: IntArray) -> IntArray:
    """The flags without an earlier run's verdicts on rain."""
    return withdrawn(flags, Flag.RAIN | Flag.RAIN_FLAG_UNUSABLE, flagged(flags, Flag.RAIN))


def rain_fields(cells: xr.Dataset, flags: IntArray, layout: Layout) -> Fields:
    """`rain_probability`, and the flags with the rain marked and rejected."""
    probability = _probability(cells, flags, layout)
    wet = probability >= as_stored(np.array(RAIN_FROM), "rain_probability")
    unknown = np.isnan(probability) & _water(cells, flags)
    flags = flags | bits_where(wet, Flag.RAIN | Flag.REJECTED) | bits_where(unknown, Flag.RAIN_FLAG_UNUSABLE)
    return {"rain_probability": probability, "wvc_quality_flag": flags}
