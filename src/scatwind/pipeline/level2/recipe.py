"""The settings with which Level 2 files are made."""

import uuid
from dataclasses import dataclass, field
from pathlib import Path

from scatwind.io.files.listing import name_as_text
from scatwind.pipeline.level2.words import (
    AUTO,
    CLASSIC_MODEL,
    NO_CALIBRATION,
    calibration_choice,
    model_choice,
)

BUILT_IN_CALIBRATIONS = (AUTO, NO_CALIBRATION)


@dataclass(frozen=True)
class Recipe:
    """The parameters of `retrieve`, as names and absolute paths. With no `dealias`, no wind is chosen.

    Rows that were inverted for one recipe are reused for those of the same `token`, and no other, so a
    model file that changes between two calls is read again.
    """

    model: str | None = None
    calibration: str = "auto"
    dealias: str | None = "auto"
    device: str = "cpu"
    background: tuple[Path, ...] = field(default=(), compare=False)
    surface: tuple[Path, ...] = field(default=(), compare=False)
    token: str = field(default_factory=lambda: uuid.uuid4().hex, repr=False)

    def __post_init__(self) -> None:
        """Workers may have another working folder."""
        object.__setattr__(self, "model", model_choice(self.model))
        object.__setattr__(self, "calibration", calibration_choice(self.calibration))
        for name, words in (("model", (None, CLASSIC_MODEL)), ("calibration", BUILT_IN_CALIBRATIONS)):
            if (value := getattr(self, name)) not in words:
                object.__setattr__(self, name, str(Path(value).absolute()))
        for name in ("background", "surface"):
            object.__setattr__(self, name, tuple(path.absolute() for path in getattr(self, name)))

    @property
    def sets_inversion(self) -> bool:
        return self.model is not None or self.calibration != "auto"

    def attributes(self) -> dict[str, str]:
        return {
            "model_file": name_as_text(Path(self.model or "shipped")),
            "calibration_file": name_as_text(Path(self.calibration)),
        }

    def require_usable(self) -> None:
        """Raise once, before any work, for a fault that would stop every input."""
        from scatwind.dealias import method_named
        from scatwind.io.fitted import load_calibration, load_model
        from scatwind.retrieval.network import torch_device

        torch_device(self.device)
        if self.dealias is not None:
            method_named(self.dealias)
        if self.model is not None and self.model != CLASSIC_MODEL:
            load_model(Path(self.model))
        if self.calibration not in BUILT_IN_CALIBRATIONS:
            load_calibration(Path(self.calibration))
        if self.background:
            from scatwind.io.forecast import open_forecast

            open_forecast(self.background)
        if self.surface:
            from scatwind.io.surface import open_surface

            open_surface(self.surface)
