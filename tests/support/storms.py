"""Level 2 that holds a known wind exactly, with no retrieval."""

import numpy as np

from scatwind.conventions import level2
from scatwind.conventions.angles import speed_and_direction
from scatwind.conventions.flags import Flag
from scatwind.simulation.swaths import simulate
from scatwind.simulation.weather import Cyclone, combined, prevailing


def known_winds(*fields, over, rows=120, start="2021-07-02T12:20", **options):
    """With the true wind and its opposite as aliases. Land has no wind."""
    swath = simulate(wind=combined(prevailing, *fields), over=over, rows=rows, start=start, **options)
    land = swath.land_fraction.values > 0.3
    speed, to_deg = (
        np.where(land, np.nan, a)
        for a in speed_and_direction(swath.reference_u.values, swath.reference_v.values)
    )
    none = np.full_like(speed, np.nan)
    arrays = {
        "time": np.broadcast_to(swath.time.values.astype("M8[s]")[:, None], speed.shape).astype("M8[ns]"),
        "lat": swath.lat.values,
        "lon": swath.lon.values % 360,
        "wind_speed": speed,
        "wind_dir": to_deg,
        "wvc_quality_flag": land * np.int32(Flag.LAND),
        "alias_speed": np.stack([speed, speed, none, none], -1),
        "alias_dir": np.stack([to_deg, (to_deg + 180) % 360, none, none], -1),
        "alias_probability": np.stack([0 * speed + 0.5, 0 * speed + 0.5, none, none], -1),
    }
    return level2.dataset(arrays, level2.product_attributes(swath.instrument, "metop-b", 25))


def storm_pass(centre=(20.0, 170.0), over=None, **options):
    return known_winds(Cyclone(centre), over=over or centre, **options)
