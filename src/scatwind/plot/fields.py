"""What a map can colour its cells by: the quantity, its units and its colour scale.

Scales are fixed, so that two maps can be compared; only those of speed and stress widen, for a storm. The
colour maps are perceptually even.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.colorizer import Colorizer
from matplotlib.colors import BoundaryNorm, Colormap, ListedColormap, Normalize

from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.nautical import KNOTS_PER_M_S
from scatwind.conventions.swath import TABLE
from scatwind.errors import InputError, UsageError
from scatwind.plot import quantities
from scatwind.plot.choices import Beam, FieldName, Units, require_choice
from scatwind.plot.classes import FLAGS, GAPS, GREY_GAPS, PLAIN_GAPS, Classes
from scatwind.plot.sources import Drawable, as_sources

PER_SECOND_SHOWN, STRESS_CURL_SHOWN = 1e5, 1e6
MOST_OFF_SCALE = 0.01  # of the cells in view


@dataclass(frozen=True)
class MapField:
    title: str
    read: Callable[[Drawable], FloatArray | None]
    label: str = ""
    colour_map: str | Colormap = "viridis"
    limits: tuple[float, float] = (0, 1)
    extend: Literal["neither", "min", "max", "both"] = "neither"
    factor: float = 1.0  # from the stored unit to the one shown
    dark: bool = False  # whether most of its colours are, so that arrows must be light
    gaps: Classes = GAPS
    hides: Literal["nothing", "rejected", "untrusted"] = "rejected"  # "untrusted" if it needs the direction
    classes: Classes | None = None
    wider_tops: Sequence[float] = ()  # for the scale, if a storm fills part of the view
    breaks: Sequence[float] | None = None  # where each colour starts, if they come in steps
    ticks: Sequence[float] | None = None

    def colours(self, seen: FloatArray) -> Colorizer:
        if self.classes:
            return self.classes.colours()
        if self.breaks:
            return Colorizer(self.colour_map, BoundaryNorm(self.breaks, len(self.breaks), extend="max"))
        low, top = self.limits
        for wider in self.wider_tops:
            if np.count_nonzero(seen > top) > MOST_OFF_SCALE * np.count_nonzero(np.isfinite(seen)):
                top = wider
        return Colorizer(self.colour_map, Normalize(low, top))


#: Where each colour starts, in knots. The hue jumps at gale (34), storm (50) and hurricane force (64).
STORM_COLOURS = {
    0: "#e4f2e6",
    5: "#cbe8dc",
    10: "#b0dcd7",
    15: "#95ced5",
    20: "#7dbfd6",
    25: "#6baed8",
    30: "#629bd8",
    34: "#fff08a",
    40: "#fdd95c",
    45: "#f9c03c",
    50: "#fb8c62",
    55: "#f26c4e",
    60: "#e24a3c",
    64: "#f1a8ee",
    75: "#d986e3",
    85: "#ba66d6",
}
STORM_SPEED = MapField(
    "Wind at 10 m",
    quantities.speed,
    "Wind speed (knots): gale from 34, storm from 50, hurricane force from 64",
    ListedColormap(list(STORM_COLOURS.values())),
    extend="max",
    factor=KNOTS_PER_M_S,
    gaps=GREY_GAPS,
    hides="nothing",
    breaks=list(STORM_COLOURS),
    ticks=[0, 10, 20, 34, 50, 64, 75, 85],
)


def _flag_classes(source: Drawable) -> FloatArray | None:
    return FLAGS.of(source) if source.has("wvc_quality_flag") else None


def _part_of(name: str, start: float, stop: float) -> Colormap:
    """A stretch of a colour map, without the dark end on which dark vectors would be lost."""
    return ListedColormap(colormaps[name](np.linspace(start, stop, 256)))


def catalogue(*, units: Units = "m/s", beam: Beam = "mid") -> dict[FieldName, MapField]:
    factor, round_factor = (KNOTS_PER_M_S, 2) if units == "knots" else (1.0, 1)

    speed = MapField(
        "Wind at 10 m",
        quantities.speed,
        f"Wind speed ({units})",
        limits=(0, 25 * round_factor),
        extend="max",
        factor=factor,
        dark=True,
        wider_tops=(40 * round_factor, 50 * round_factor),
    )
    signed = partial(MapField, colour_map="RdBu_r", extend="both", gaps=PLAIN_GAPS)
    derivative = partial(signed, limits=(-10, 10), factor=PER_SECOND_SHOWN, hides="untrusted")
    error = partial(
        MapField,
        colour_map=_part_of("magma", 1, 0.35),
        limits=(0, 3 * round_factor),
        extend="max",
        factor=factor,
    )
    return {
        "speed": speed,
        "confidence": MapField(
            "Confidence in the wind direction",
            partial(quantities.stored, name="wind_dir_confidence"),
            "Probability that the direction is within 90° of the truth",
            _part_of("magma", 0.3, 1),
            (0.5, 1),
            "min",
        ),
        "error": error(
            "Error of the wind", quantities.vector_error, f"Root-mean-square vector error ({units})"
        ),
        "u-error": error(
            "Error of the eastward wind",
            partial(quantities.stored, name="wind_u_error"),
            f"Standard deviation ({units})",
        ),
        "v-error": error(
            "Error of the northward wind",
            partial(quantities.stored, name="wind_v_error"),
            f"Standard deviation ({units})",
        ),
        "flags": MapField("Quality flags", _flag_classes, hides="nothing", classes=FLAGS),
        "rain": MapField(
            "Rain",
            partial(quantities.stored, name="rain_probability"),
            "Probability that rain has spoilt the wind",
            _part_of("PuBu", 0.15, 1),
            gaps=GREY_GAPS,
            hides="nothing",
        ),
        "ice": MapField(
            "Sea ice",
            partial(quantities.stored, name="ice_prob"),
            "Probability of ice",
            "Blues_r",
            dark=True,
            gaps=PLAIN_GAPS,
            hides="nothing",
        ),
        "sigma0": MapField(
            f"Backscatter, {beam} beam",
            partial(quantities.sigma0_db, beam=beam),
            "σ0 (dB)",
            "magma",
            (-35, 0),
            "both",
            hides="nothing",
        ),
        "curl": derivative("Curl of the wind", quantities.curl, "Curl (10⁻⁵ s⁻¹), positive anticlockwise"),
        "divergence": derivative("Divergence of the wind", quantities.divergence, "Divergence (10⁻⁵ s⁻¹)"),
        "stress": MapField(
            "Wind stress",
            quantities.stress,
            "Stress (N/m²)",
            limits=(0, 0.5),
            extend="max",
            dark=True,
            hides="untrusted",
            wider_tops=(1, 2, 5),
        ),
        "stress-curl": derivative(
            "Curl of the wind stress",
            quantities.stress_curl,
            "Curl (10⁻⁶ N/m³), positive anticlockwise",
            limits=(-2, 2),
            factor=STRESS_CURL_SHOWN,
        ),
        "difference": MapField(
            "Wind minus forecast",
            quantities.vector_difference,
            f"Length of the vector difference ({units})",
            _part_of("magma", 1, 0.35),
            (0, 10 * round_factor),
            "max",
            factor,
            hides="untrusted",
        ),
        "speed-difference": signed(
            "Wind speed minus forecast speed",
            quantities.speed_difference,
            f"Speed difference ({units})",
            limits=(-5 * round_factor, 5 * round_factor),
            factor=factor,
        ),
        "aliases": replace(
            speed,
            title="Wind aliases",
            gaps=GREY_GAPS,
            read=quantities.alias_speed,
            colour_map=_part_of("YlGnBu", 0.05, 0.6),
        ),
    }


def chosen_field(
    name: FieldName, *, units: Units, beam: Beam = "mid", limits: tuple[float, float] | None = None
) -> MapField:
    """The field that a user asks for."""
    require_choice("field", name, FieldName)
    require_choice("unit", units, Units)
    require_choice("beam", beam, Beam)
    field = catalogue(units=units, beam=beam)[name]
    if limits is None:
        return field
    if not -np.inf < limits[0] < limits[1] < np.inf:
        raise UsageError(f"the limits are {limits[0]:g} and {limits[1]:g}; give two numbers, the lower first")
    return replace(field, limits=limits, extend="both", wider_tops=())


def usual_field(sources: Sequence[Drawable]) -> FieldName:
    """Speed, except for a swath, and for aliases among which nothing has been chosen."""
    if all(source.kind == "swath" for source in sources):
        return "sigma0"
    if all(source.has("alias_dir") and np.isnan(source.wind[0]).all() for source in sources) and any(
        np.isfinite(source.values("alias_dir")).any() for source in sources
    ):
        return "aliases"
    return "speed"


def read_field(field: MapField, source: Drawable) -> FloatArray:
    """The field in the unit shown."""
    if source.dataset.attrs.get("layout") == TABLE:
        raise InputError(f"{source.name}: is a table of unrelated triplets; a map needs a swath or a grid")
    values = field.read(source)
    if values is None:
        offered = [name for name, other in catalogue().items() if other.read(source) is not None]
        hint = "; `scatwind retrieve` gives the winds" if source.kind == "swath" else ""
        raise InputError(
            f"{source.name}: this {source.kind} cannot show “{field.title}”, only {', '.join(offered)}{hint}"
        )
    return values * field.factor


def coloured_values(field: MapField, source: Drawable) -> FloatArray:
    """The field, NaN in every cell that gets no colour."""
    values = read_field(field, source)
    if field.hides == "nothing":
        return values
    return np.where(source.rejected | (source.doubtful & (field.hides == "untrusted")), np.nan, values)


def objections(datasets: Sequence[xr.Dataset], field: FieldName | None) -> list[InputError | None]:
    """For each Dataset, what it would make one map of them all raise."""
    sources = [as_sources(dataset)[0] for dataset in datasets]
    shown = catalogue()[field or usual_field(sources)]

    def objection(source: Drawable) -> InputError | None:
        try:
            read_field(shown, source)
        except InputError as fault:
            return fault
        return None

    return list(map(objection, sources))
