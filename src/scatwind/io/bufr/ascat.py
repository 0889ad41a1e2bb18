"""ASCAT's BUFR sequences, at 25 and 12.5 km."""

import numpy as np
import xarray as xr

from scatwind.conventions.angles import components
from scatwind.conventions.instruments import ASCAT
from scatwind.errors import SwathError
from scatwind.io.bufr.subsets import DATE, Placement, Subsets, beam_keys, ranked
from scatwind.io.swaths.agencies import ascat_swath

#: Level 1, then soil moisture, then winds. The longest spelling comes first.
SEQUENCES = ((312061,), (312058, 312060, 312059), (312058, 312060), (312058,))
PLATFORMS = {3: "metop-b", 4: "metop-a", 5: "metop-c"}
KEYS = [
    *ranked([*DATE, "latitude", "longitude", "crossTrackCellNumber", "pixelSizeOnHorizontal1"]),
    *ranked(["satelliteIdentifier", "orbitNumber", "softwareIdentification"]),
    *ranked(["modelWindSpeedAt10M", "modelWindDirectionAt10M"]),
    *beam_keys("backscatter", "radarIncidenceAngle", "antennaBeamAzimuth"),
    *beam_keys("radiometricResolutionNoiseValue", "landFraction", "ascatSigma0Usability"),
]


def _cells_in_a_row(subsets: Subsets) -> int:
    sizes = subsets["pixelSizeOnHorizontal1"][subsets.opens_message] / 1000
    found = {cells for spacing_km, cells in ASCAT.cells.items() if spacing_km in sizes}
    if len(found) > 1:
        raise SwathError(
            "it mixes 25 and 12.5 km messages; split it by pixelSizeOnHorizontal1 with bufr_copy"
        )
    highest = np.fmax.reduce(subsets["crossTrackCellNumber"])
    return found.pop() if found else ASCAT.cells[12.5 if highest > ASCAT.cells[25.0] else 25.0]


def build(subsets: Subsets, platform: str) -> xr.Dataset:
    time = subsets.times(rank=1)
    cell = np.nan_to_num(subsets["crossTrackCellNumber"]).astype(int) - 1
    place = Placement(cell, time, cells=_cells_in_a_row(subsets), row_ends=time[1:] != time[:-1])
    speed, wind_from_deg = subsets["modelWindSpeedAt10M"], subsets["modelWindDirectionAt10M"]
    has_forecast = np.isfinite(speed + wind_from_deg).any()
    u, v = map(place, components(speed, wind_from_deg + 180)) if has_forecast else (None, None)
    swath = ascat_swath(
        sigma0=place(subsets.beams("backscatter")),
        incidence=place(subsets.beams("radarIncidenceAngle")),
        azimuth_to_radar=place(subsets.beams("antennaBeamAzimuth")),
        kp=place(subsets.beams("radiometricResolutionNoiseValue")) / 100,
        usability=place(subsets.beams("ascatSigma0Usability")),
        beam_land=place(subsets.beams("landFraction")),
        lat=place(subsets["latitude"]),
        lon=place(subsets["longitude"]),
        time=place.row_time,
        platform=platform,
        background_u=u,
        background_v=v,
    )
    swath.attrs |= subsets.first_known(orbit_number="orbitNumber", level1_software="softwareIdentification")
    swath.attrs |= place.damage
    return swath
