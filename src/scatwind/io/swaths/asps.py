"""ESA's ASPS Level 2.0 binary for ERS (ERSE-GSEV-EOPG-RS-06-0002), at nominal and high resolution."""

import re

import numpy as np
import xarray as xr

from scatwind.conventions.arrays import FloatArray, TimeArray
from scatwind.conventions.instruments import ERS
from scatwind.errors import SwathError
from scatwind.io.files.damage import lost_parts, with_damage
from scatwind.io.files.limits import MAX_CELLS, require_within
from scatwind.io.files.records import read_records, scaled
from scatwind.io.files.times import from_calendar
from scatwind.io.swaths.agencies import ers_swath
from scatwind.io.swaths.rows import in_time_order

NAME = "ASPS"
PLATFORMS = {1: "ers-1", 2: "ers-2"}
MONTHS = dict(zip(b"JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC".split(), range(1, 13), strict=True))
HIGH_RESOLUTION = 1 << 1  # in the product description
# Node confidence data 1, and the geophysical confidence data.
BEAM_REJECTED, YAW_ERROR = 1 << np.array([2, 3, 4]), 1 << 14
LAND = 1

_TIME = rb"[ 0-3]\d-[A-Za-z]{3}-\d{4} \d\d:\d\d:\d\d\.\d{3}"
#: The fields that we use of the main (176 bytes) and specific (239 bytes) product headers.
_HEADERS = np.dtype(
    {
        "names": ["spacecraft", "records", "record_bytes", "description", "orbit", "software"],
        "formats": ["u1", ">u4", ">u4", "u1", ">u4", ">u2"],
        "offsets": [18, 74, 78, 176, 177, 391],
        "itemsize": 415,
    }
)
_BEAM = np.dtype(
    [("sigma0", ">i4"), ("incidence", ">i2"), ("azimuth", ">i2"), ("kp", ">u2"), ("samples", ">i2")]
)
_NODE = np.dtype(
    [
        ("lat", ">i4"),
        ("lon", ">i4"),
        ("beam_times", ">u2", 3),
        ("beams", _BEAM, 3),
        ("esa_winds", "u1", 38),
        ("confidence_1", ">u2"),
        ("confidence_2", ">u2"),
        ("surface", "u1"),
    ]
)


def _record(cells: int) -> np.dtype:
    return np.dtype([("number", ">i4"), ("time", "S24"), ("heading", ">i4"), ("nodes", _NODE, cells)])


def recognises(data: bytes) -> bool:
    return re.match(rb".{18}[\x01\x02]" + _TIME, data, re.DOTALL) is not None


def _times(texts: list[bytes]) -> TimeArray:
    """From DD-MMM-YYYY hh:mm:ss.ttt."""
    parts = [
        (text[7:11], MONTHS.get(text[3:6].upper(), 0), text[:2], text[12:14], text[15:17], text[18:])
        for text in texts
    ]
    return from_calendar(np.array([[float(part) for part in row] for row in parts]).reshape(-1, 6).T)


def _kp_fraction(kp: FloatArray) -> FloatArray:
    """Whether Kp is a fraction or in percent is unconfirmed, but its usual 5% cannot be mistaken."""
    return kp / 100 if np.count_nonzero(kp > 1) > np.count_nonzero((kp > 0) & (kp < 1)) else kp


def _without_blank_end(data: bytes, dtype: np.dtype) -> bytes:
    """ESA fills a file up with records of zeros, which may be numbered."""
    blank = re.compile(rb".{0,4}\0*", re.DOTALL)
    end = len(data)
    for start in reversed(range(_HEADERS.itemsize, end, dtype.itemsize)):
        if not blank.fullmatch(data, start, end):
            break
        end = start
    return data[:end] if len(data) - end >= dtype.itemsize else data


def read(data: bytes) -> xr.Dataset:
    if len(data) < _HEADERS.itemsize:
        raise SwathError("it is cut short within its header; fetch it again")
    header = np.frombuffer(data, _HEADERS, count=1)[0]
    dtype = _record(ERS.cells[12.5 if header["description"] & HIGH_RESOLUTION else 25.0])
    if header["record_bytes"] != dtype.itemsize:
        raise SwathError(
            f"its records have {header['record_bytes']} bytes, not {dtype.itemsize}: "
            "it is damaged, or an ERS product other than ASPS Level 2.0"
        )
    stored = (len(data) - _HEADERS.itemsize) // dtype.itemsize
    data = _without_blank_end(data, dtype)
    records = read_records(data, _HEADERS.itemsize, dtype, re.compile(b".{4}" + _TIME, re.DOTALL))
    time = _times(records.values["time"].tolist())
    rows, _, broken = records.without(np.isnat(time))
    if not rows.size:
        raise SwathError("it has no whole record; fetch it again")
    require_within(rows["nodes"].size, MAX_CELLS, "cells")
    if stored < header["records"] and not broken:
        broken.append(len(data))
    nodes = rows["nodes"]
    swath = ers_swath(
        sigma0=scaled(nodes["beams"]["sigma0"], 1e-7),
        incidence=scaled(nodes["beams"]["incidence"], 0.1),
        azimuth=scaled(nodes["beams"]["azimuth"], 0.1),
        kp=_kp_fraction(scaled(nodes["beams"]["kp"], 0.001)),
        rejected=nodes["confidence_1"][..., None] & (BEAM_REJECTED | YAW_ERROR) != 0,
        land=nodes["surface"] & LAND != 0,
        lat=scaled(nodes["lat"], 0.001),
        lon=scaled(nodes["lon"], 0.001),
        time=time[~np.isnat(time)],
        platform=PLATFORMS[int(header["spacecraft"])],
    )
    swath.attrs |= {"orbit_number": int(header["orbit"]), "level1_software": int(header["software"])}
    return with_damage(in_time_order(swath), lost_parts("record", broken))
