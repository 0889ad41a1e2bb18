"""Writing a swath as ASCAT or ERS BUFR, with ecCodes."""

from collections import Counter, defaultdict

import eccodes
import numpy as np
import pandas as pd

SATELLITES = {"ers-1": 1, "ers-2": 2, "metop-b": 3, "metop-a": 4, "metop-c": 5}


def _common(swath, date_rank):
    time = pd.DatetimeIndex(swath.time.values)
    parts = {
        part: getattr(time, part).values for part in ("year", "month", "day", "hour", "minute", "second")
    }
    fields = {(date_rank, part): values[:, None] for part, values in parts.items()}
    fields |= {(1, "latitude"): swath.lat.values, (1, "longitude"): swath.lon.values}
    fields |= {(1, "satelliteIdentifier"): SATELLITES[swath.platform], (1, "softwareIdentification"): 1002}
    beams = {"backscatter": swath.sigma0, "radarIncidenceAngle": swath.incidence}
    return fields | _beams(beams | {"radiometricResolutionNoiseValue": 100 * swath.kp})


def _beams(fields):
    return {
        (beam + 1, name): values.values[..., beam] for name, values in fields.items() for beam in range(3)
    }


def ascat_fields(swath):
    """Values by (rank, key), each of which broadcasts to (row, cell)."""
    cells = swath.sizes["cell"]
    fields = _common(swath, 1) | _beams(
        {
            "antennaBeamAzimuth": (swath.look_azimuth + 180) % 360,
            "ascatSigma0Usability": 2 * ~swath.usable,
            "landFraction": swath.land_fraction + 0 * swath.incidence,
        }
    )
    fields[1, "crossTrackCellNumber"] = np.arange(1, cells + 1)
    fields[1, "pixelSizeOnHorizontal1"] = 25000 if cells in (19, 42) else 12500
    fields[1, "orbitNumber"] = 12345
    if "background_u" in swath:
        u, v = swath.background_u.values, swath.background_v.values
        fields[1, "modelWindSpeedAt10M"] = np.hypot(u, v)
        fields[1, "modelWindDirectionAt10M"] = np.degrees(np.arctan2(-u, -v)) % 360
    return fields


def ers_fields(swath):
    """The first date is the state vector's. Flag bits 1 to 3, of 13, reject a beam, and bit 8 is land."""
    flags = (~swath.usable.values * [4096, 2048, 1024]).sum(axis=-1) + 32 * (swath.land_fraction.values > 0)
    fields = _common(swath, 2) | _beams({"radarLookAngle": (swath.look_azimuth + 180) % 360})
    return fields | {(1, "year"): 1999, (1, "windProductConfidenceData"): flags}


def _set_uncompressed(handle, fields, subsets):
    """Here a key with no rank holds every occurrence, subset by subset."""
    occurrences = Counter(eccodes.codes_get_array(handle, "expandedAbbreviations"))
    tables = defaultdict(dict)
    for (rank, name), values in fields.items():
        tables[name][rank - 1] = values
    for name, ranks in tables.items():
        table = np.full((subsets, occurrences[name]), eccodes.CODES_MISSING_DOUBLE)
        table[:, list(ranks)] = np.transpose(list(ranks.values()))
        eccodes.codes_set_double_array(handle, name, table.ravel())


def encode(sequence, fields, *, subsets, edition=4, compressed=True):
    """One message. `fields` has a value for each subset, by (rank, key)."""
    fields = {
        key: np.where(np.isnan(values), eccodes.CODES_MISSING_DOUBLE, values)
        for key, values in fields.items()
    }
    handle = eccodes.codes_bufr_new_from_samples(f"BUFR{edition}")
    header = {"masterTablesVersionNumber": 13, "dataCategory": 12, "numberOfSubsets": subsets}
    for key, value in (header | {"compressedData": int(compressed)}).items():
        eccodes.codes_set(handle, key, value)
    if 312061 in sequence:  # room for wind aliases
        repeats = [4] if compressed else np.arange(subsets) % 3
        eccodes.codes_set_array(handle, "inputDelayedDescriptorReplicationFactor", repeats)
    eccodes.codes_set_array(handle, "unexpandedDescriptors", sequence)
    if compressed:
        for (rank, name), values in fields.items():
            eccodes.codes_set_double_array(handle, f"#{rank}#{name}", values)
    else:
        _set_uncompressed(handle, fields, subsets)
    eccodes.codes_set(handle, "pack", 1)
    message = eccodes.codes_get_message(handle)
    eccodes.codes_release(handle)
    return message


def bufr_messages(swath, *, rows_each=19, present=True, sequence=None, changes=None, **encoding):
    """`present` picks the cells that are written, and `changes` replaces fields."""
    is_ers = swath.instrument == "ers" and sequence != [312061]
    shape = swath.lat.shape
    fields = (ers_fields if is_ers else ascat_fields)(swath) | (changes or {})
    fields = {key: np.broadcast_to(values, shape).astype(float) for key, values in fields.items()}
    messages = []
    for start in range(0, shape[0], rows_each):
        rows = slice(start, start + rows_each)
        kept = np.broadcast_to(present, shape)[rows]
        part = {key: values[rows][kept] for key, values in fields.items()}
        messages.append(
            encode(sequence or [312021 if is_ers else 312061], part, subsets=int(kept.sum()), **encoding)
        )
    return messages


def bufr_bytes(swath, **options):
    return b"".join(bufr_messages(swath, **options))


def land_station_message():
    return encode([301001, 12101], {(1, "airTemperature"): np.array([280.0])}, subsets=1)
