"""The names among which a user chooses. Nothing heavy is imported, so the command line can list them."""

from typing import Any, Literal, get_args

from scatwind.errors import UsageError

FieldName = Literal[
    "speed",
    "confidence",
    "error",
    "u-error",
    "v-error",
    "flags",
    "rain",
    "ice",
    "sigma0",
    "curl",
    "divergence",
    "stress",
    "stress-curl",
    "difference",
    "speed-difference",
    "aliases",
]
ViewName = Literal["auto", "global", "pacific", "north", "south"]
Vectors = Literal["arrows", "barbs", "none"]
Units = Literal["m/s", "knots"]
Beam = Literal["fore", "mid", "aft"]
Format = Literal["png", "pdf", "svg"]

#: West, east, south and north, in degrees.
Region = tuple[float, float, float, float]

STORM_RADIUS_KM = 600.0


def require_choice(what: str, value: str, choices: Any) -> None:
    if value not in get_args(choices):
        raise UsageError(f"unknown {what} {value!r}; choose from {', '.join(get_args(choices))}")
