"""The fitted densities of water and ice, and the fields and flags that they give each cell."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from typing import Any, Self

import numpy as np

from scatwind import motbf
from scatwind.conventions.arrays import FloatArray, IntArray
from scatwind.conventions.instruments import INSTRUMENTS
from scatwind.conventions.version import require_readable
from scatwind.errors import FitError, ModelError
from scatwind.retrieval import quality
from scatwind.retrieval.departure import Departed
from scatwind.retrieval.ice import REFERENCE_LEVEL_DB, Ice, Water, ice_evidence, may_freeze, signature_of
from scatwind.retrieval.lookup import Lookup
from scatwind.retrieval.model import Inverter
from scatwind.retrieval.triplets import Triplets

FORMAT_VERSION = 1


def _to_dict(densities: Ice | Water) -> dict[str, Any]:
    parts = {field.name: getattr(densities, field.name) for field in fields(densities)}
    return {name: list(part) if isinstance(part, tuple) else part.to_dict() for name, part in parts.items()}


def _parts(values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: motbf.from_dict(part) if isinstance(part, Mapping) else tuple(part)
        for name, part in values.items()
    }


@dataclass(frozen=True, eq=False)
class Tables:
    """All that quality control and the ice test need for one instrument."""

    water: Water
    ice: Ice

    @cached_property
    def _distance(self) -> Lookup:
        return quality.distance_lookup(self.water.distance)

    def screen(
        self, triplets: Triplets, *, lat: FloatArray, speed: FloatArray, residual_db: FloatArray
    ) -> tuple[dict[str, FloatArray], IntArray]:
        """`bs_distance`, `ice_evidence` and `ice_age`, and the flags, from each cell's first alias."""
        misfit = quality.misfit_of(triplets, speed, residual_db, self.water.scale)
        distance = quality.bs_distance(self._distance, misfit)
        evidence, age = np.full((2, len(speed)), np.nan, np.float32)
        polar = np.flatnonzero(may_freeze(lat))
        if polar.size:
            signature = signature_of(triplets, polar)
            polar_misfit = quality.Misfit(*(values.take(polar) for values in misfit))
            evidence[polar] = ice_evidence(self.ice, self.water, signature, polar_misfit)
            age[polar] = signature.level_db - REFERENCE_LEVEL_DB
        return (
            {"bs_distance": distance, "ice_evidence": evidence, "ice_age": age},
            quality.quality_flags(triplets, speed, distance),
        )

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, "water": _to_dict(self.water), "ice": _to_dict(self.ice)}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        try:
            require_readable(values["format_version"], FORMAT_VERSION, "the model's set of quality tables")
            water = _parts(values["water"])
            return cls(Water(quality.Scale(*water.pop("scale")), **water), Ice(**_parts(values["ice"])))
        except (KeyError, TypeError, AttributeError, FitError) as error:
            raise ModelError(
                f"the model's quality and ice tables are damaged ({error!r}); train it again"
            ) from error


@cache
def shipped_tables(name: str) -> Tables:
    """The water of "metop" is real and calibrated; that of "ascat" and "ers" is simulated."""
    resource = files("scatwind") / "data" / f"{name}_tables.json"
    return Tables.from_dict(json.loads(resource.read_bytes()))


@lru_cache(maxsize=8)
def tables_of(inverter: Inverter) -> Tables:
    """The model's own tables if it has any, or else the shipped ones."""
    if inverter.tables:
        return Tables.from_dict(inverter.tables)
    # Residuals from a calibrated model function are unlike those from the plain one.
    calibrated = (
        isinstance(inverter.function, Departed) and INSTRUMENTS[inverter.instrument].calibrated_tables
    )
    return shipped_tables(calibrated or inverter.instrument)
