"""ASCAT Level 1B in EUMETSAT's EPS native format (EPS.MIS.SPE.97233): SZO and SZR, versions 12 and 13."""

import re
import struct
from functools import partial

import numpy as np
import xarray as xr

from scatwind.conventions.instruments import ASCAT
from scatwind.errors import SwathError
from scatwind.io.files.damage import lost_parts, with_damage
from scatwind.io.files.limits import MAX_CELLS, require_within
from scatwind.io.files.records import read_records, scaled
from scatwind.io.files.times import SECONDS_PER_DAY, after
from scatwind.io.swaths.agencies import EPS_EPOCH, ascat_swath, eps_attributes, metop_platform
from scatwind.io.swaths.rows import in_time_order

NAME = "EPS native"
CELLS = {"SZO": ASCAT.cells[25.0], "SZR": ASCAT.cells[12.5]}
VERSIONS = ("12", "13")
HEADER_BYTES = 20  # class, instrument group, subclass, its version, size, start and stop time
MAIN_HEADER_BYTES = 3307
MAIN_HEADER, MEASUREMENT = 1, 8  # record classes; those between hold pointers and auxiliary data
DUMMY_GROUP = 13  # the instrument group of a record that stands for lost data
LONGEST_DAY_MS = 1000 * (SECONDS_PER_DAY + 1)
_HEADER = struct.Struct(">BBxxI")


def _record(cells: int, version: str) -> np.dtype:
    triplet = (cells, 3)
    tail: dict[str, list[tuple]] = {
        "12": [("degraded_fractions", ">u2", (6, *triplet)), ("land", ">u2", triplet)],
        "13": [("land", ">u2", triplet), ("land_contamination", ">u2", triplet), ("flags", ">u4", triplet)],
    }
    return np.dtype(
        [
            ("header", "u1", HEADER_BYTES),
            ("degraded", "u1", 2),
            ("day", ">u2"),
            ("millisecond", ">u4"),
            ("line_number", ">i4"),
            ("track_azimuth", ">u2"),
            ("ascending", "u1"),
            ("side", "u1", cells),
            ("lat", ">i4", cells),
            ("lon", ">i4", cells),
            ("sigma0", ">i4", triplet),
            ("kp", ">u2", triplet),
            ("incidence", ">u2", triplet),
            ("azimuth", ">i2", triplet),
            ("samples", ">u4", triplet),
            ("kp_quality", "u1", triplet),
            ("usability", "u1", triplet),
            *tail[version],
        ]
    )


def recognises(data: bytes) -> bool:
    return data.startswith(b"PRODUCT_NAME", HEADER_BYTES)


def _main_header(data: bytes, position: int) -> dict[str, str]:
    text = data[position + HEADER_BYTES : position + MAIN_HEADER_BYTES].decode("ascii", "replace")
    return {
        key.strip(): value.strip() for key, _, value in (line.partition("=") for line in text.split("\n"))
    }


def _product(header: dict[str, str]) -> tuple[str, str, str]:
    """Product type, format version and platform."""
    try:
        kind, version, spacecraft = (
            header[key] for key in ("PRODUCT_TYPE", "FORMAT_MAJOR_VERSION", "SPACECRAFT_ID")
        )
    except KeyError as error:
        raise SwathError(
            f"its main header is damaged or cut short, with no {error}; fetch it again"
        ) from None
    if kind not in CELLS:
        raise SwathError(f"it is the EPS product {kind!r}; only ASCAT Level 1B SZO and SZR are read")
    if version.lstrip("0") not in VERSIONS:
        raise SwathError(
            f"it has EPS format {version!r}, not {' or '.join(VERSIONS)}; order the reprocessed product"
        )
    return kind, version.lstrip("0"), metop_platform(spacecraft)


def _signature(row_bytes: int) -> re.Pattern[bytes]:
    """How the header of a measurement record starts."""
    return re.compile(b"\x08[^\x0d].." + re.escape(row_bytes.to_bytes(4)), re.DOTALL)


def _other_record_size(data: bytes, product: tuple[str, str, str], row_bytes: int, position: int) -> int:
    """The size of a header, auxiliary or dummy record, or 0 if there is no sound one here."""
    if position + HEADER_BYTES > len(data):
        return 0
    kind, group, size = _HEADER.unpack_from(data, position)
    is_dummy = (kind, group) == (MEASUREMENT, DUMMY_GROUP)
    is_auxiliary = MAIN_HEADER <= kind < MEASUREMENT and size != row_bytes
    fits = (is_dummy or is_auxiliary) and HEADER_BYTES <= size <= len(data) - position
    if not fits or _signature(row_bytes).search(data, position + 1, position + size):
        return 0
    is_main_header = data.startswith(b"PRODUCT_NAME", position + HEADER_BYTES)
    if is_main_header and _product(_main_header(data, position)) != product:
        raise SwathError("it holds several different products, end to end; keep them in separate files")
    return size


def read(data: bytes) -> xr.Dataset:
    header = _main_header(data, 0)
    kind, version, platform = product = _product(header)
    dtype = _record(CELLS[kind], version)
    other_record_size = partial(_other_record_size, data, product, dtype.itemsize)
    records = read_records(data, 0, dtype, _signature(dtype.itemsize), other_record_size)
    rows, _, broken = records.without(records.values["millisecond"] > LONGEST_DAY_MS)
    promised = header.get("ACTUAL_PRODUCT_SIZE", "")[:11]
    if promised.isdecimal() and int(promised) > len(data) and not broken:
        broken.append(len(data))
    damage = lost_parts("record", broken)
    if not rows.size:
        raise SwathError(f"it has no measurements: {damage or 'all its records are headers or dummies'}")
    require_within(rows["lat"].size, MAX_CELLS, "cells")
    swath = ascat_swath(
        sigma0=scaled(rows["sigma0"], 1e-6),
        incidence=scaled(rows["incidence"], 0.01),
        azimuth_to_radar=scaled(rows["azimuth"], 0.01),
        kp=scaled(rows["kp"], 1e-4),
        usability=rows["usability"],
        beam_land=scaled(rows["land"], 0.001),
        lat=scaled(rows["lat"], 1e-6),
        lon=scaled(rows["lon"], 1e-6),
        time=after(EPS_EPOCH, rows["day"] * float(SECONDS_PER_DAY) + rows["millisecond"] / 1000),
        platform=platform,
    )
    swath.attrs |= eps_attributes(
        *map(header.get, ("ORBIT_START", "PROCESSOR_MAJOR_VERSION", "PROCESSOR_MINOR_VERSION"))
    )
    return with_damage(in_time_order(swath), damage)
