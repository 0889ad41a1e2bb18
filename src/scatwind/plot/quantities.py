"""The numbers behind each field of a map. Each function returns None if its source cannot give them."""

import numpy as np

from scatwind.conventions.angles import components, speed_and_direction
from scatwind.conventions.arrays import FloatArray
from scatwind.conventions.instruments import BEAMS
from scatwind.conventions.level3 import ERRORS
from scatwind.plot.sources import Drawable
from scatwind.retrieval.kinematics import curl_and_divergence, stress_per_wind


def stored(source: Drawable, name: str) -> FloatArray | None:
    return source.values(name) if source.has(name) else None


def speed(source: Drawable) -> FloatArray | None:
    return stored(source, "wind_speed")


def alias_speed(source: Drawable) -> FloatArray | None:
    """The chosen wind's speed, or the most probable alias's where none is chosen."""
    if not source.has("alias_speed", "alias_dir", "alias_probability"):
        return None
    chosen, _ = source.wind
    return np.where(np.isnan(chosen), source.values("alias_speed")[..., 0], chosen)


def sigma0_db(source: Drawable, beam: str) -> FloatArray | None:
    if source.kind != "swath":
        return None
    index = BEAMS.index(beam)
    values = source.values("sigma0")[..., index]
    if str(source.dataset["sigma0"].attrs.get("units")) == "1":
        values = 10 * np.log10(np.where(values > 0, values, np.nan))
    return np.where(source.values("usable")[..., index], values, np.nan) if source.has("usable") else values


def forecast(source: Drawable) -> tuple[FloatArray, FloatArray] | None:
    """The forecast's speed, and the direction blown towards."""
    if source.has("model_speed", "model_dir"):
        return source.values("model_speed"), source.values("model_dir")
    if source.has("eastward_model_wind", "northward_model_wind"):
        return speed_and_direction(
            source.values("eastward_model_wind"), source.values("northward_model_wind")
        )
    return None


def _wind_components(source: Drawable) -> tuple[FloatArray, FloatArray]:
    if source.has("eastward_wind", "northward_wind"):  # in a mean, these are shorter than the mean speed
        return source.values("eastward_wind"), source.values("northward_wind")
    return components(*source.wind)


def vector_difference(source: Drawable) -> FloatArray | None:
    if (model := forecast(source)) is None:
        return None
    (u, v), (model_u, model_v) = _wind_components(source), components(*model)
    return np.hypot(u - model_u, v - model_v)


def speed_difference(source: Drawable) -> FloatArray | None:
    """Of the two vectors' lengths, so that a mean wind and a mean forecast are compared alike."""
    model = forecast(source)
    return None if model is None else np.hypot(*_wind_components(source)) - model[0]


def vector_error(source: Drawable) -> FloatArray | None:
    """The root-mean-square length of the error."""
    return np.hypot(*map(source.values, ERRORS)) if source.has(*ERRORS) else None


def stress(source: Drawable) -> FloatArray | None:
    if source.kind != "Level 2":
        return stored(source, "wind_stress_magnitude")
    return stress_per_wind(source.wind[0]) * source.wind[0]


def _derivatives(source: Drawable, length: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Curl and divergence, on the swath, of vectors of this length that point with the trusted winds."""
    u, v = np.where(source.rejected | source.doubtful, np.nan, components(length, source.wind[1]))
    return curl_and_divergence(u, v, lat=source.lat, lon=source.lon, layout=source.layout)


def curl(source: Drawable) -> FloatArray | None:
    return (
        _derivatives(source, source.wind[0])[0] if source.kind == "Level 2" else stored(source, "wind_curl")
    )


def divergence(source: Drawable) -> FloatArray | None:
    if source.kind != "Level 2":
        return stored(source, "wind_divergence")
    return _derivatives(source, source.wind[0])[1]


def stress_curl(source: Drawable) -> FloatArray | None:
    if source.kind != "Level 2" or (magnitude := stress(source)) is None:
        return stored(source, "stress_curl")
    return _derivatives(source, magnitude)[0]
