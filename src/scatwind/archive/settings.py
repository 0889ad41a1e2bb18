"""The configuration of the flows. Loading it imports nothing heavy."""

import hashlib
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

import pydantic
from pydantic import Field

from scatwind.archive.tree import Tree
from scatwind.config import ConfigPath, ConfigPaths, Settings, read_toml, validated
from scatwind.errors import UsageError
from scatwind.io.files.listing import named_files
from scatwind.pipeline.level2.words import SHIPPED, calibration_choice, model_choice
from scatwind.pipeline.training.settings import TrainSettings

_WordOrPath = Field(union_mode="left_to_right")


class _Table(Settings):
    @pydantic.field_validator("*", mode="before")
    @classmethod
    def _spelt(cls, value: Any, info: pydantic.ValidationInfo) -> Any:
        """Keywords match in any letter case."""
        kind = cls.model_fields[str(info.field_name)].annotation
        words = [word for part in (kind, *get_args(kind)) for word in get_args(part)]
        return value.lower() if isinstance(value, str) and value.lower() in words else value


class Retrieval(_Table):
    model: Annotated[Literal["shipped", "mle"] | ConfigPath, _WordOrPath] = "shipped"
    calibration: Annotated[Literal["auto", "none"] | ConfigPath, _WordOrPath] = "auto"
    dealias: Literal["auto", "2dvar", "median"] = "auto"

    @pydantic.field_validator("model", "calibration", mode="before")
    @classmethod
    def _as_in_retrieve(cls, value: Any, info: pydantic.ValidationInfo) -> Any:
        choice = model_choice(value) if info.field_name == "model" else calibration_choice(value)
        return SHIPPED if choice is None else choice


class Gridding(Settings):
    enabled: bool = True
    resolution: float = Field(default=0.25, gt=0, le=180)
    region: tuple[float, float, float, float] | None = None
    maps: bool = True


class Outputs(_Table):
    bufr: bool = False
    bufr_centre: int | None = Field(default=None, ge=0, le=65534)
    table: Literal["none", "csv", "parquet", "geojson"] = "none"
    thin_km: float | None = Field(default=None, gt=0)
    superob_km: float | None = Field(default=None, gt=0)
    means: Literal["none", "daily", "monthly"] = "none"
    zarr: bool = False
    html: bool = False
    storms: bool = False
    tracks: ConfigPaths = ()

    @pydantic.model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.thin_km and self.superob_km:
            raise ValueError("give thin_km or superob_km, not both")
        if (self.thin_km or self.superob_km) and self.table == "none":
            raise ValueError("thin_km and superob_km are for tables; add table = 'csv', or remove them")
        if self.bufr_centre is not None and "bufr" not in self.model_fields_set:
            raise ValueError("bufr_centre is for BUFR; add bufr = true")
        if self.tracks and "storms" not in self.model_fields_set:
            raise ValueError("tracks are for storm fixes; add storms = true")
        return self

    def track_files(self) -> list[Path]:
        """One that is missing is kept, so that its reader reports it."""
        return named_files(self.tracks, skip=lambda fault: None) if self.storms else []

    def signature(self) -> str:
        """Every day's outputs are checked when this changes."""
        tracks = [
            (path, path.stat().st_size, path.stat().st_mtime_ns)
            for path in self.track_files()
            if path.is_file()
        ]
        return hashlib.sha256(repr((self, tracks)).encode()).hexdigest()


class Pruning(Settings):
    level2_days: int | None = Field(default=None, ge=1)
    level3_days: int | None = Field(default=None, ge=1)


class Schedule(Settings):
    cron: str | None = None
    interval_minutes: float | None = Field(default=None, gt=0)

    @pydantic.model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.cron is None) == (self.interval_minutes is None):
            raise ValueError("give either cron or interval_minutes")
        self.next_after(datetime.now(UTC))
        return self

    def next_after(self, last: datetime) -> datetime:
        """When the run after the one that started at `last` is due. Cron times are in UTC."""
        if self.cron is None:
            return datetime.fromtimestamp(last.timestamp() + 60 * (self.interval_minutes or 0), UTC)
        from cronsim import CronSim, CronSimError

        try:
            return next(CronSim(self.cron, last.astimezone(UTC)))
        except (CronSimError, StopIteration) as error:
            raise ValueError(
                f"cron {self.cron!r} names no time ({error}); write it like '*/10 * * * *'"
            ) from None


class Training(_Table):
    current: ConfigPath | None = None
    promote: bool = False
    held_out_share: float = Field(default=0.2, gt=0, le=0.5)

    @pydantic.model_validator(mode="after")
    def _promotes_somewhere(self) -> Self:
        if self.promote and self.current is None:
            raise ValueError("promote needs current, the model file that is in use")
        return self


class FlowSettings(_Table):
    flow: Literal["batch", "training"] = "batch"
    input: ConfigPath
    out: ConfigPath
    background: ConfigPaths = ()
    surface: ConfigPaths = ()
    settle_seconds: float = Field(default=10, ge=0)
    retries: int = Field(default=2, ge=0)
    retry_seconds: float = Field(default=10, ge=0)
    workers: int | None = Field(default=None, ge=1)
    scheduler: str | None = None
    device: str = "cpu"
    retrieval: Retrieval = Retrieval()
    grid: Gridding = Gridding()
    outputs: Outputs = Outputs()
    prune: Pruning = Pruning()
    schedule: Schedule | None = None
    training: Training = Training()
    train: TrainSettings = Field(default_factory=dict, validate_default=True)

    @pydantic.field_validator("train", mode="before")
    @classmethod
    def _trains_on_the_input(cls, train: Any, info: pydantic.ValidationInfo) -> Any:
        if not isinstance(train, dict):
            return train
        if train.keys() & {"swaths", "out"}:
            raise ValueError("the flow trains on `input` and writes to `out`; remove swaths and out here")
        shared = {key: info.data[key] for key in ("background", "device") if key in info.data}
        return shared | train | {"swaths": [info.data.get("input", Path())]}

    @pydantic.model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.workers is not None and self.scheduler is not None:
            raise ValueError("give workers or a scheduler, not both")
        if "flow" not in self.model_fields_set and self.model_fields_set & {"training", "train"}:
            raise ValueError("[training] and [train] are for the training flow; add flow = 'training'")
        if self.outputs.zarr and not self.grid.enabled:
            raise ValueError("outputs.zarr holds the grids, and grid.enabled is false; change one of them")
        if self.input.resolve() == self.out.resolve():
            raise ValueError("input and out are the same folder; give the products one of their own")
        return self

    def require_folders(self) -> None:
        """Only a tree in use records a missing input folder as a failed run. Otherwise it is a mistake."""
        if not self.input.is_dir() and not Tree(self.out).ledger.exists():
            raise UsageError(f"{self.input}: no such folder; name the one that holds the inputs")


def flow_settings(config: Path | None, **overrides: Any) -> FlowSettings:
    """Read a TOML file, if there is one. Overrides that are not None take the place of its keys."""
    values = read_toml(config) if config else {}
    given = {key: value.absolute() if isinstance(value, Path) else value for key, value in overrides.items()}
    given = {key: value for key, value in given.items() if value is not None}
    if given.keys() & (spreading := {"workers", "scheduler"}):
        values = {key: value for key, value in values.items() if key not in spreading}
    return validated(FlowSettings, values | given, path=config)
