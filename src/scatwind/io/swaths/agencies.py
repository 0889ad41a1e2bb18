"""What EUMETSAT's formats have in common, and what ESA's have."""

from typing import Any

import numpy as np
import xarray as xr

from scatwind.conventions.angles import compass_deg
from scatwind.conventions.arrays import BoolArray, FloatArray, TimeArray
from scatwind.conventions.instruments import ASCAT, ERS
from scatwind.conventions.layout import measure_spacing_km
from scatwind.conventions.swath import swath_dataset
from scatwind.errors import SwathError
from scatwind.io.swaths.geometry import is_reversed
from scatwind.io.swaths.land import land_fraction

EPS_EPOCH = np.datetime64("2000-01-01")
METOP_BY_SPACECRAFT = {"M01": "metop-b", "M02": "metop-a", "M03": "metop-c"}
#: ASCAT's usability is 0 (good), 1 (usable) or 2 (not usable).
NOT_USABLE = 2
ERS_KP_VALID_FROM = np.datetime64("2003-01-01")


def metop_platform(spacecraft: object) -> str:
    if str(spacecraft) not in METOP_BY_SPACECRAFT:
        raise SwathError(f"its spacecraft is {spacecraft!r}; expected {', '.join(METOP_BY_SPACECRAFT)}")
    return METOP_BY_SPACECRAFT[str(spacecraft)]


def eps_attributes(orbit: object, major_version: object, minor_version: object) -> dict[str, int]:
    """Those of the header's numbers that are present. BUFR writes processor version 10.2 as 1002."""
    orbit, major, minor = (str(value).strip()[:6] for value in (orbit, major_version, minor_version))
    attrs = {"orbit_number": int(orbit)} if orbit.isdecimal() else {}
    if major.isdecimal():
        attrs["level1_software"] = 100 * int(major) + (int(minor) if minor.isdecimal() else 0)
    return attrs


def ascat_swath(
    *, azimuth_to_radar: FloatArray, usability: Any, beam_land: FloatArray, **others: Any
) -> xr.Dataset:
    """A swath from ASCAT's own quantities. A beam whose usability is not given counts as usable."""
    return swath_dataset(
        look_azimuth=compass_deg(azimuth_to_radar + 180),
        usable=~(usability >= NOT_USABLE),
        land_fraction=np.fmax(np.fmax(beam_land[..., 0], beam_land[..., 1]), beam_land[..., 2]),
        beam_land_fraction=beam_land,
        instrument=ASCAT.name,
        **others,
    )


def ers_swath(
    *,
    azimuth: FloatArray,
    kp: FloatArray,
    rejected: BoolArray,
    land: BoolArray,
    lat: FloatArray,
    lon: FloatArray,
    time: TimeArray,
    **others: Any,
) -> xr.Dataset:
    """A swath from ERS's own quantities.

    The formats do not say which way the azimuth points, so that is measured from the cells' positions.
    They flag land and give no fraction, so that comes from the mask. Land that the mask lacks fills the cell.
    """
    fraction = land_fraction(lat, lon, spacing_km=ERS.nearest_spacing_km(measure_spacing_km(lat, lon)))
    swath = swath_dataset(
        look_azimuth=compass_deg(azimuth),
        kp=np.where(time[:, None, None] >= ERS_KP_VALID_FROM, kp, np.nan),
        usable=~rejected,
        land_fraction=np.where(land & ~(fraction > 0), 1, fraction),
        lat=lat,
        lon=lon,
        time=time,
        instrument=ERS.name,
        **others,
    )
    if is_reversed(swath):
        swath["look_azimuth"].data[:] = compass_deg(azimuth + 180)
    return swath
