"""Fitting the rain network to simulated showers, laid over real and simulated swaths.

The real swaths give the humps that dry weather has, and the simulated ones the storms, fronts and instruments
that those lack. Real rain in a swath is unknown, and counts as dry.
"""

from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np
import pandas as pd
import xarray as xr

from scatwind import motbf
from scatwind.conventions import level2
from scatwind.conventions.angles import components
from scatwind.conventions.instruments import ERS, INSTRUMENTS
from scatwind.conventions.layout import NOMINAL_SPACING_KM, spacing_of
from scatwind.conventions.swath import CELL, ROW
from scatwind.pipeline.level2.inversion import invert
from scatwind.pipeline.level2.rain import open_water, rain_signs
from scatwind.pipeline.level2.sea_ice import ice_fields
from scatwind.retrieval.rain import INSTRUMENT, SPOILT, SPOILT_FROM, Signs
from scatwind.simulation.rain import RainLaw, showers
from scatwind.simulation.random_fields import RandomFields
from scatwind.simulation.swaths import simulate
from scatwind.simulation.weather import Cyclone, Front, combined, prevailing

#: Showers in a million km², at these latitudes. Poleward, rain is mostly broad and light, and makes no hump.
SHOWER_LATITUDES, SHOWERS_PER_MILLION_KM2 = (30.0, 45.0, 60.0), (2.0, 0.5, 0.15)
PASS_KM = 1500.0
#: Cells low on a hump are many, and seldom spoilt. Choosing by a sign leaves the probabilities unchanged.
HIGH_HUMP, LOWEST_SHARE = 3.0, 0.1  # m/s; and how many of the lowest cells are kept
ROWS_FITTED = 60_000
LATITUDE = "latitude"


def stormy_passes(count: int, rng: np.random.Generator) -> Iterator[xr.Dataset]:
    """Passes of each instrument and spacing over a cyclone and a front, `count` of each."""
    for _, instrument in product(range(count), INSTRUMENTS.values()):
        for spacing_km in instrument.cells:
            over = (rng.choice([-1, 1]) * rng.uniform(8, 55), rng.uniform(205, 225))  # in the open Pacific
            beside = tuple(np.add(over, rng.uniform(-4, 4, 2)))
            wind = combined(
                prevailing,
                Cyclone(over, *rng.uniform((12, 30, 300, 0.4), (45, 130, 1000, 1.0))),
                Front(beside, *rng.uniform((0, 4, 5, 300), (360, 18, 30, 900))),
            )
            yield simulate(
                instrument.name,
                wind=wind,
                over=over,
                spacing_km=spacing_km,
                rows=round(PASS_KM / spacing_km),
                ascending=rng.random() < 0.5,
                eddy_sd=rng.uniform(0.5, 1.4),
                seed=int(rng.integers(2**31)),
            )


def seen_by_ers(swath: xr.Dataset, rng: np.random.Generator) -> xr.Dataset:
    """An ERS pass over some of a 25 km swath's first aliases, which have the texture of real winds."""
    first, cells = invert(swath).isel({level2.ALIAS: 0}), ERS.cells[NOMINAL_SPACING_KM]
    side = rng.choice([0, swath.sizes[CELL] - cells])
    u, v = (
        part[:, side : side + cells]
        for part in components(first["alias_speed"].values, first["alias_dir"].values)
    )
    over, seed = (0.0, rng.uniform(0, 360)), int(rng.integers(2**31))
    return simulate(ERS.name, wind=lambda *_: (u, v), over=over, rows=len(u), eddy_sd=0, seed=seed)


def with_showers(swath: xr.Dataset, rng: np.random.Generator) -> tuple[xr.Dataset, np.ndarray]:
    """The swath under showers that follow a law of their own, and their rate in mm/h."""
    spacing_km = spacing_of(swath)
    fields = RandomFields(swath.sizes[ROW], spacing_km, spacing_km * np.arange(swath.sizes[CELL]), rng)
    density = np.interp(abs(swath["lat"].values), SHOWER_LATITUDES, SHOWERS_PER_MILLION_KM2) / 1e6
    rate = showers(fields, density)
    sigma0 = RainLaw.draw(rng)(swath["sigma0"].values, swath["incidence"].values, rate)
    return swath.assign(sigma0=swath["sigma0"].copy(data=sigma0.astype(np.float32))), rate


def examples(swath: xr.Dataset, rng: np.random.Generator) -> pd.DataFrame:
    """The signs of a swath's water under new showers, and whether they spoilt its wind."""
    dry, wet = invert(swath), invert(with_showers(swath, rng)[0])
    layout = level2.layout_of(dry)
    flags = ice_fields(dry, dry["wvc_quality_flag"].values, layout, None)["wvc_quality_flag"]
    water = open_water(dry, flags) & open_water(wet, flags)
    before, signs = (rain_signs(cells, water, layout) for cells in (dry, wet))
    labels = {INSTRUMENT: swath.attrs["instrument"], SPOILT: signs.speed - before.speed > SPOILT_FROM}
    area = (layout.spacing_km / NOMINAL_SPACING_KM) ** 2
    kept = area * LOWEST_SHARE ** (1 - signs.hump / HIGH_HUMP).clip(min=0)
    return pd.DataFrame(signs._asdict() | labels)[signs.suspicious & (rng.random(len(kept)) < kept)]


def fit_rain(swaths: Iterable[xr.Dataset], rng: np.random.Generator) -> motbf.Network:
    """Give a swath several times to lay several sets of showers over it.

    The latitude is a child, and so only shifts the odds. As a parent, it would let the network learn by heart
    where these few swaths had their dry humps.
    """
    table = pd.concat([examples(swath, rng) for swath in swaths])
    table = table.sample(min(len(table), ROWS_FITTED), random_state=rng)
    parents = [name for name in (*Signs._fields, INSTRUMENT) if name != LATITUDE]
    return motbf.fit_network(table, edges=[*((name, SPOILT) for name in parents), (SPOILT, LATITUDE)])
