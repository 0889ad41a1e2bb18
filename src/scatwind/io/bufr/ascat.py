"""ASCAT's BUFR sequences, at 25 and 12.5 km. Wind processors write ERS in them too."""

from typing import Any

import numpy as np
import xarray as xr

from scatwind.conventions.angles import components
from scatwind.conventions.instruments import ASCAT, CARRIED_BY, ERS, Instrument
from scatwind.errors import SwathError
from scatwind.io.bufr.subsets import DATE, IDENTITY, Placement, Subsets, beam_keys, ranked
from scatwind.io.swaths.agencies import NOT_USABLE, ascat_swath, ers_swath

#: Level 1, then soil moisture, then winds. The longest spelling comes first.
SEQUENCES = ((312061,), (312058, 312060, 312059), (312058, 312060), (312058,))
PLATFORMS = {3: "metop-b", 4: "metop-a", 5: "metop-c"}
INSTRUMENT_CODES = {190: ASCAT, 142: ERS}  # WMO code table 0 02 019
#: What the backscatter and the winds of a message share.
CELL_KEYS = [
    *ranked([*IDENTITY, *DATE, "latitude", "longitude", "crossTrackCellNumber", "pixelSizeOnHorizontal1"]),
    *ranked(["orbitNumber", "softwareIdentification", "modelWindSpeedAt10M", "modelWindDirectionAt10M"]),
]
KEYS = [
    *CELL_KEYS,
    *beam_keys("backscatter", "radarIncidenceAngle", "antennaBeamAzimuth"),
    *beam_keys("radiometricResolutionNoiseValue", "landFraction", "ascatSigma0Usability"),
]


def instrument_of(subsets: Subsets, platform: str) -> Instrument:
    return CARRIED_BY.get(platform) or INSTRUMENT_CODES[int(subsets["satelliteInstruments"][0])]


def _cells_in_a_row(subsets: Subsets, instrument: Instrument) -> int:
    sizes = subsets["pixelSizeOnHorizontal1"][subsets.opens_message] / 1000
    found = {cells for spacing_km, cells in instrument.cells.items() if spacing_km in sizes}
    if len(found) > 1:
        raise SwathError(
            "it mixes 25 and 12.5 km messages; split it by pixelSizeOnHorizontal1 with bufr_copy"
        )
    highest = np.fmax.reduce(subsets["crossTrackCellNumber"])
    return found.pop() if found else instrument.cells[12.5 if highest > instrument.cells[25.0] else 25.0]


def placement(subsets: Subsets, instrument: Instrument) -> Placement:
    """The cells of an ASCAT row share one time. ERS gives each cell its own."""
    time = subsets.times(rank=1)
    cell = np.nan_to_num(subsets["crossTrackCellNumber"]).astype(int) - 1
    row_ends = time[1:] != time[:-1] if instrument is ASCAT else subsets.opens_message[1:]
    return Placement(cell, time, cells=_cells_in_a_row(subsets, instrument), row_ends=row_ends)


def build(subsets: Subsets, platform: str) -> xr.Dataset:
    place = placement(subsets, instrument := instrument_of(subsets, platform))
    speed, wind_from_deg = subsets["modelWindSpeedAt10M"], subsets["modelWindDirectionAt10M"]
    has_forecast = np.isfinite(speed + wind_from_deg).any()
    u, v = map(place, components(speed, wind_from_deg + 180)) if has_forecast else (None, None)
    azimuth, usability, land = (
        place(subsets.beams(name)) for name in ("antennaBeamAzimuth", "ascatSigma0Usability", "landFraction")
    )
    shared: dict[str, Any] = {
        "sigma0": place(subsets.beams("backscatter")),
        "incidence": place(subsets.beams("radarIncidenceAngle")),
        "kp": place(subsets.beams("radiometricResolutionNoiseValue")) / 100,
        "lat": place(subsets["latitude"]),
        "lon": place(subsets["longitude"]),
        "time": place.row_time,
        "platform": platform,
        "background_u": u,
        "background_v": v,
    }
    if instrument is ASCAT:
        swath = ascat_swath(azimuth_to_radar=azimuth, usability=usability, beam_land=land, **shared)
    else:
        most_land = np.fmax.reduce(land, axis=-1)
        swath = ers_swath(
            azimuth=azimuth + 180, rejected=usability >= NOT_USABLE, land=most_land > 0, **shared
        )
        swath["land_fraction"].data[:] = most_land  # this sequence holds a fraction, not just a flag
    swath.attrs |= subsets.first_known(orbit_number="orbitNumber", level1_software="softwareIdentification")
    swath.attrs |= place.damage
    return swath
