"""What one run is asked to do, in plain values that a Prefect server can store and an operator can type."""

from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from scatwind.archive.settings import FlowSettings, flow_settings
from scatwind.errors import UsageError


class Request(NamedTuple):
    """`flow`, `input`, `out`, `workers` and `scheduler` take the place of the configuration's keys."""

    config: Path | None = None
    flow: str | None = None
    input: Path | None = None
    out: Path | None = None
    workers: int | None = None
    scheduler: str | None = None
    reprocess: bool = False
    first_day: date | None = None
    last_day: date | None = None

    def settings(self) -> FlowSettings:
        """Read the configuration, and check that the request makes sense with it."""
        if self.config is None and (self.input is None or self.out is None):
            raise UsageError("give a configuration file, or both --input and --out")
        overrides = {key: getattr(self, key) for key in ("flow", "input", "out", "workers", "scheduler")}
        settings = flow_settings(self.config, **overrides)
        if any(self.reprocessing.values()) and settings.flow != "batch":
            raise UsageError("only the batch flow can --reprocess")
        settings.require_folders()
        return settings

    @property
    def reprocessing(self) -> dict[str, Any]:
        return {"reprocess": self.reprocess, "first_day": self.first_day, "last_day": self.last_day}

    @property
    def parameters(self) -> dict[str, Any]:
        """Those of the flow that are given."""
        return {key: value for key, value in self._asdict().items() if value and key != "flow"}
