"""What the page can colour its cells by, with the colours that still maps have."""

from collections.abc import Container
from typing import Any, get_args

import numpy as np
from matplotlib.colors import to_hex

from scatwind.plot.choices import FieldName, Units
from scatwind.plot.classes import Classes
from scatwind.plot.fields import STORM_SPEED, MapField, catalogue

#: The fields that every page has, where the data give them.
USUAL: tuple[FieldName, ...] = ("speed", "confidence", "error", "rain", "flags")
#: Those whose values are among the cells' own columns.
COLUMNS = {
    "speed": "speed",
    "force": "speed",
    "confidence": "wind_dir_confidence",
    "rain": "rain_probability",
}
COLOURS, STORM_TOP_KT = 100, 100
TITLES = {"speed": "Wind speed", "force": "Warning force"}


def class_keys(classes: Classes) -> list[dict[str, str]]:
    return [{"label": member.label, "colour": member.colour} for member in classes.members]


def _scale(field: MapField) -> dict[str, Any]:
    """`colours` divide the span from `low` to `top` evenly."""
    low, top = (0, STORM_TOP_KT) if field.breaks else field.limits
    values = low + (top - low) * (np.arange(COLOURS) + 0.5) / COLOURS
    return {
        "label": field.label,
        "factor": field.factor,
        "low": low,
        "top": top,
        "ticks": list(field.ticks or np.linspace(low, top, 6 if low >= 0 else 5).round(6).tolist()),
        "colours": list(map(to_hex, field.colours(np.empty(0)).to_rgba(values))),
    }


def layers(asked: FieldName, shown: MapField, units: Units, columns: Container[str]) -> dict[str, Any]:
    """Each has a scale for each unit. `shown` is the field `asked` as the user wants it in `units`."""
    by_unit: dict[str, dict[Any, MapField]] = {unit: dict(catalogue(units=unit)) for unit in get_args(Units)}
    by_unit[units][asked] = shown
    found = {}
    for name in dict.fromkeys([USUAL[0], "force", *USUAL, asked]):
        fields = {unit: each.get(name, STORM_SPEED) for unit, each in by_unit.items()}
        field, column = fields[units], COLUMNS.get(name, name)
        if column in columns:
            found[name] = {
                "title": TITLES.get(name, field.title),
                "column": column,
                "told": name in ("force", "aliases", *USUAL),  # whether a cell's card gives it anyway
                "dark": field.dark,
                "hides": "rejected" if name == "force" else field.hides,
                "classes": field.classes and class_keys(field.classes),
                "scales": None if field.classes else {unit: _scale(each) for unit, each in fields.items()},
            }
    return found
