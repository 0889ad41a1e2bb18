"""A CSV table with one σ0 triplet in each row, read as a swath one cell wide."""

import numpy as np
import xarray as xr

from scatwind.conventions.instruments import BEAMS, CARRIED_BY, platform_name
from scatwind.conventions.swath import BEAM, FIELDS, ROW, TABLE
from scatwind.errors import SwathError
from scatwind.io.swaths.units import in_schema_units
from scatwind.io.tables.spreadsheet import Table, parse_table

NAME = "CSV triplets"
HEAD_BYTES = 1 << 16
_SPELLINGS = {
    "sigma0": ("sigma0", "sigma", "sig", "backscatter"),
    "incidence": ("incidence", "incidence_angle", "inc"),
    "look_azimuth": ("look_azimuth",),
    "azimuth": ("azimuth", "azimuth_angle", "azi"),
    "kp": ("kp",),
}
_PER_CELL = {
    "lat": ["latitude"],
    "lon": ["longitude", "long"],
    "land_fraction": [],
    "background_u": [],
    "background_v": [],
}


def _beam_columns(*quantities: str) -> dict[str, list[str]]:
    return {
        f"{quantity}_{beam}": [
            heading + suffix
            for word in _SPELLINGS[quantity]
            for heading in (f"{word} {beam}", f"{beam} {word}", f"{word} {number}")
            for suffix in ("", " db" if quantity == "sigma0" else " deg")
        ]
        for quantity in quantities
        for number, beam in enumerate(BEAMS, 1)
    }


REQUIRED = _beam_columns("sigma0", "incidence")
OPTIONAL = {
    **_beam_columns("look_azimuth", "azimuth", "kp"),
    **_PER_CELL,
    "date": [],
    "time": ["date time", "timestamp", "time utc"],
    "instrument": ["sensor"],
    "platform": ["satellite"],
}


def recognises(data: bytes) -> bool:
    head = data[:HEAD_BYTES].decode(errors="replace").casefold()
    return "\0" not in head and "inc" in head and any(word in head for word in ("σ", *_SPELLINGS["sigma0"]))


def _columns(table: Table, quantity: str, names: list[str]) -> np.ndarray:
    """The columns side by side, in the schema's units."""
    if missing := [name for name in names if name not in table]:
        raise SwathError(f"the table has no column {', '.join(missing)}")
    units = sorted({table.units(name) for name in names} - {""})
    if len(units) > 1:
        raise SwathError(f"the columns of {quantity} mix the units {' and '.join(map(repr, units))}")
    values = np.stack([table.numbers(name) for name in names], axis=-1)
    return in_schema_units(quantity, xr.Variable((ROW, BEAM), values, {"units": "".join(units)}))


def _one_value(table: Table, name: str) -> str:
    values = (
        sorted({platform_name(text.lower()) for text in set(table.text(name))} - {""})
        if name in table
        else []
    )
    if len(values) > 1:
        raise SwathError(f"the column {name} mixes {values[0]!r} and {values[1]!r}; make one table for each")
    return "".join(values)


def _attributes(table: Table) -> dict[str, str]:
    platform, instrument = _one_value(table, "platform"), _one_value(table, "instrument")
    if not instrument and platform not in CARRIED_BY:
        raise SwathError(
            "the table needs a column 'instrument' (ascat or ers), or 'platform' (such as metop-b)"
        )
    instrument = instrument or CARRIED_BY[platform].name
    return {"instrument": instrument, "platform": platform or "unknown", "layout": TABLE}


def read(data: bytes) -> xr.Dataset:
    table = parse_table(data, required=REQUIRED, optional=OPTIONAL)
    if "azimuth_mid" in table and "look_azimuth_mid" not in table:
        raise SwathError(
            "an 'azimuth' could point either way; name the columns look_azimuth_fore, _mid and _aft, and "
            "give the direction from the radar to the cell (EUMETSAT's azimuth plus 180°)"
        )
    quantities = ["sigma0", "incidence", "look_azimuth"] + ["kp"] * any(
        f"kp_{beam}" in table for beam in BEAMS
    )
    arrays = {"lat": np.full(len(table), np.nan), "lon": np.full(len(table), np.nan)}
    arrays |= {name: _columns(table, name, [name])[:, 0] for name in _PER_CELL if name in table}
    arrays |= {name: _columns(table, name, [f"{name}_{beam}" for beam in BEAMS]) for name in quantities}
    dated = [name for name in ("date", "time") if name in table]
    arrays["time"] = table.times(*dated) if dated else np.full(len(table), "NaT", "datetime64[ns]")
    variables = {
        name: ((ROW, BEAM)[: values.ndim], values, {"units": FIELDS[name].units})
        for name, values in arrays.items()
    }
    return xr.Dataset(variables, attrs=_attributes(table))
