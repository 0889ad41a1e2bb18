"""CFOSAT's Level 2B winds, from NSOAS."""

import numpy as np
import pandas as pd
import xarray as xr

from scatwind.conventions.flags import Flag
from scatwind.io.products.agencies.common import SPOILT, assembled, rejecting, require_variables, whole_flags

NAMES = {
    "wvc_lat": "lat",
    "wvc_lon": "lon",
    "wind_speed_selection": "wind_speed",
    "wind_dir_selection": "wind_dir",
    "wvc_quality": "wvc_quality_flag",
}
FORECAST = ("model_speed", "model_dir")
#: From bit 6 up, its flags are OSI SAF's. Those below count beams.
SHARED_BITS = sum(Flag)


def recognises(stored: xr.Dataset) -> bool:
    return "wvc_quality" in stored.variables or (
        stored.attrs.get("platform") == "CFOSAT" and "row_time" in stored
    )


def convert(stored: xr.Dataset) -> xr.Dataset:
    require_variables(stored, [*NAMES, "row_time"], "CFOSAT")
    arrays = {ours: stored[theirs].values for theirs, ours in NAMES.items()}
    arrays |= {name: stored[name].values for name in FORECAST if name in stored}
    arrays["wvc_quality_flag"] = rejecting(whole_flags(arrays["wvc_quality_flag"]) & SHARED_BITS, SPOILT)
    texts = stored["row_time"].values.astype(str)  # a row with no time is dated in the year 0
    row_time = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True).tz_localize(None)
    attrs = {
        "source": f"CFOSAT {stored.attrs.get('sensor', 'SCAT')}",
        "institution": stored.attrs.get("institution", "NSOAS"),
        "product_version": stored.attrs.get("product_version", "unknown"),
    }
    return assembled(arrays, np.asarray(row_time, "datetime64[ns]"), attrs)
