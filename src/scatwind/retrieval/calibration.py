"""How one platform's σ0 differs from the model function."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from scatwind.conventions.arrays import FloatArray, TimeArray
from scatwind.conventions.instruments import platform_slug
from scatwind.errors import CalibrationError
from scatwind.retrieval import stored
from scatwind.retrieval.departure import Departed
from scatwind.retrieval.model import Inverter, Model
from scatwind.retrieval.model_functions import ModelFunction
from scatwind.retrieval.network import DensityNetwork
from scatwind.retrieval.tilt import Tilt

METOP = ("metop-a", "metop-b", "metop-c")
_SINCE_VERSION_2 = ("tilt", "platform_offsets_db")


@dataclass(frozen=True, eq=False)
class Calibration:
    """Any of offsets, a departure and a tilt, for some platforms and a period.

    Attributes
    ----------
    period
        First and last day, as ISO dates; None serves every date.
    function_name
        The model function that the calibration is relative to.
    offsets_db
        Added to σ0: (cell, beam), or (1, beam) for every cell.
    departure_db
        Coefficients of a `Departed` model function.
    network, network_of
        The departure depends on wind direction, so it cannot be taken out of σ0 beforehand. Instead the
        network of the model whose hash is `network_of` is trained on around it, and takes that model's place.
    tilt
        Taken out of the speeds of that same model.
    platform_offsets_db
        Added to all σ0 of each platform, to bring it level with a reference one.
    """

    platforms: tuple[str, ...]
    period: tuple[str, str] | None
    function_name: str
    offsets_db: FloatArray | None = None
    departure_db: FloatArray | None = None
    network: DensityNetwork | None = None
    network_of: str | None = None
    tilt: Tilt | None = None
    platform_offsets_db: Mapping[str, float] | None = None

    @cached_property
    def hash(self) -> str:
        return stored.digest(self.to_dict())

    @property
    def stem(self) -> str:
        """A file name that tells calibrations apart."""
        return "_".join(
            ["calibration", *map(platform_slug, self.platforms), *(self.period or ()), self.hash[:6]]
        )

    def __str__(self) -> str:
        parts = [f"{', '.join(self.platforms)}, {' to '.join(self.period) if self.period else 'any date'}"]
        if self.offsets_db is not None:
            parts.append(f"offsets from {self.offsets_db.min():+.2f} to {self.offsets_db.max():+.2f} dB")
        if self.departure_db is not None:
            sizes = np.sqrt(np.mean(self.departure_db**2, axis=(1, 2)))
            parts.append(f"departure of {', '.join(f'{size:.2f}' for size in sizes)} dB in harmonics 0 to 4")
        if self.tilt:
            parts.append(str(self.tilt))
        parts += [f"{name} {offset:+.3f} dB" for name, offset in (self.platform_offsets_db or {}).items()]
        return "; ".join(parts)

    def require_fit(self, *, platform: str, cells: int, function: ModelFunction) -> None:
        if platform not in self.platforms:
            raise CalibrationError(
                f"the calibration is for {', '.join(self.platforms)}, not {platform}; fit one for it"
            )
        if function.name != self.function_name:
            raise CalibrationError(
                f"the calibration is for {self.function_name}, and the model inverts {function.name}"
            )
        if self.offsets_db is not None and len(self.offsets_db) not in (1, cells):
            raise CalibrationError(
                f"the calibration is for rows of {len(self.offsets_db)} cells, not {cells}; fit one for them"
            )

    def require_period(self, row_time: TimeArray) -> None:
        days = row_time[~np.isnat(row_time)].astype("datetime64[D]")
        # A pass that runs over midnight belongs to the period if any of it does.
        if (
            self.period
            and days.size
            and (days.max() < np.datetime64(self.period[0]) or days.min() > np.datetime64(self.period[1]))
        ):
            raise CalibrationError(
                f"the calibration is for {' to '.join(self.period)}, and the swath is from {days.min()};"
                " fit one for that time"
            )

    def to_dict(self) -> dict[str, Any]:
        """Products name their calibration by the hash of this, so later fields appear only if set."""
        values = {name: getattr(self, name) for name in self.__dataclass_fields__}
        values["network"] = self.network and self.network.to_dict()
        return {name: value for name, value in values.items() if name not in _SINCE_VERSION_2 or value}

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        changed: dict[str, Any] = {
            "platforms": tuple(values["platforms"]),
            "period": values["period"] and tuple(values["period"]),
            "network": values["network"] and DensityNetwork.from_dict(values["network"]),
            "tilt": Tilt(*values["tilt"]) if "tilt" in values else None,
        }
        return cls(**(dict(values) | changed))

    def leads(self, inverter: Inverter) -> bool:
        """Whether the densities follow the departure and the tilt. Another model may have learnt its own."""
        return not isinstance(inverter, Model) or inverter.hash == self.network_of

    def corrected(self, inverter: Inverter) -> Inverter:
        """The inverter for this platform.

        Any inverter measures its residuals, which quality control and de-aliasing rest on, from the departed
        model function. The densities follow it in the table search and in the model that was calibrated.
        """
        if self.departure_db is None:
            return inverter
        changes: dict[str, Any] = {"function": Departed(inverter.function, self.departure_db)}
        if self.network and isinstance(inverter, Model) and self.leads(inverter):
            changes["network"] = self.network
        return replace(inverter, **changes)  # type: ignore[type-var]


@cache
def _metop() -> Calibration:
    return Calibration.from_dict(stored.shipped("metop", "calibration"))


def shipped_calibration(platform: str) -> Calibration | None:
    return _metop() if platform in METOP else None
