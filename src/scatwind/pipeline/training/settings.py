"""What a training configuration may say. The defaults are the recipe of the shipped models."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

import pydantic
from pydantic import Field, NonNegativeInt, PositiveInt

from scatwind.config import ConfigPath, ConfigPaths, Settings, read_toml, validated
from scatwind.errors import ConfigError

SHIPPED = "shipped"
MODEL_SUFFIX = ".safetensors"


class Shape(NamedTuple):
    kernels: int
    hidden: tuple[int, ...]


SHAPES = {
    "von_mises": Shape(5, (32, 32, 32, 32)),
    "wrapped_gaussian": Shape(6, (64, 64, 64)),
    "fixed_kernels": Shape(120, (64, 64, 64)),
}


class Optimisation(NamedTuple):
    """How a network is optimised. A round is the steps between two looks at the held-out cells."""

    optimiser: str
    steps: int
    batch_size: int
    learning_rate: float
    round_steps: int
    patience: int | None
    seed: int


FROM_SCRATCH = Optimisation("adam", 100_000, 1024, 1e-2, 500, None, 0)
FINE_TUNING = FROM_SCRATCH._replace(steps=10_000, learning_rate=2e-3)
LBFGS = FROM_SCRATCH._replace(
    optimiser="lbfgs", steps=2000, batch_size=32_768, learning_rate=1.0, round_steps=100
)
LABELLED_PATIENCE = 10  # simulation never repeats a cell, so only labelled cells can be overfitted


def _spelling(value: Any) -> Any:
    return value.strip().lower().replace("-", "_").replace(" ", "_") if isinstance(value, str) else value


def _not_a_truth(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"needs a number, not {str(value).lower()}")
    return value


def _name_or_path(*names: str) -> pydantic.WrapValidator:
    def validate(value: Any, as_path: pydantic.ValidatorFunctionWrapHandler) -> Any:
        name = _spelling(value).replace(".", "") if isinstance(value, str) else None
        return name if name in names else as_path(value)

    return pydantic.WrapValidator(validate)


_Word = pydantic.BeforeValidator(_spelling)
_Number = pydantic.BeforeValidator(_not_a_truth)
_Count = Annotated[PositiveInt, _Number]
_LABELLED_ONLY = (
    "labels",
    "background",
    "neutral_labels",
    "label_error",
    "calibration",
    "validation_share",
    "max_latitude",
    "refit_tables",
)


class TrainSettings(Settings):
    """The keys of a training configuration. Where one is None, its default depends on the others.

    Examples
    --------
    >>> settings = TrainSettings(instrument="ers", steps=2000)
    """

    instrument: Annotated[Literal["ascat", "ers", "ascat+ers"], _Word] = "ascat"
    start: Annotated[ConfigPath | Literal["shipped"], _name_or_path(SHIPPED)] | None = None
    model_function: (
        Annotated[ConfigPath | Literal["cmod5n", "cmod5"], _name_or_path("cmod5n", "cmod5")] | None
    ) = None
    out: ConfigPath | None = None

    head: Annotated[Literal["von_mises", "wrapped_gaussian", "fixed_kernels"], _Word] = "von_mises"
    kernels: Annotated[_Count, Field(le=360)] | None = None
    hidden: Annotated[tuple[Annotated[_Count, Field(le=4096)], ...], Field(min_length=1)] | None = None

    swaths: ConfigPaths = ()
    labels: Annotated[Literal["auto", "reference", "forecast"], _Word] = "auto"
    background: ConfigPaths = ()
    neutral_labels: pydantic.StrictBool | None = None
    label_error: Annotated[float, Field(ge=0, le=10), _Number] | None = None
    calibration: Annotated[
        ConfigPath | Literal["auto", "shipped", "none"], _name_or_path("auto", SHIPPED, "none")
    ] = "auto"
    validation_share: Annotated[float, Field(gt=0, le=0.5)] = 0.15
    max_latitude: Annotated[float, Field(gt=0, le=90), _Number] = 60.0
    refit_tables: pydantic.StrictBool = True

    optimiser: Annotated[Literal["adam", "lbfgs"], _Word] = "adam"
    steps: _Count | None = None
    batch_size: Annotated[_Count, Field(le=1 << 20)] | None = None
    learning_rate: Annotated[float, Field(gt=0, le=1), _Number] | None = None
    check_every: _Count | None = None
    patience: _Count | None = None
    seed: Annotated[NonNegativeInt, _Number] = 0
    device: str = "cpu"

    def _changed(self, *keys: str) -> list[str]:
        return [key for key in keys if getattr(self, key) != type(self).model_fields[key].default]

    @pydantic.model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.start and (keys := self._changed("head", "kernels", "hidden")):
            raise ValueError(f"fine-tuning keeps the network of `start`; remove {', '.join(keys)}")
        if not self.swaths and (keys := self._changed(*_LABELLED_ONLY)):
            raise ValueError(f"{', '.join(keys)}: only for labelled swaths; name some in `swaths`")
        if (self.swaths or self.start) and "+" in self.instrument:
            raise ValueError("only a new network on simulation can serve both instruments; choose one")
        if self.background and self.labels == "reference":
            raise ValueError("a background is given, but labels = 'reference' would not use it; remove one")
        if self.out and self.out.suffix != MODEL_SUFFIX:
            raise ValueError(f"out: a model's name must end in {MODEL_SUFFIX}")
        return self

    @property
    def shape(self) -> Shape:
        usual = SHAPES[self.head]
        return Shape(self.kernels or usual.kernels, self.hidden or usual.hidden)

    def schedule(self, *, fine_tuning: bool) -> Optimisation:
        usual = LBFGS if self.optimiser == "lbfgs" else FINE_TUNING if fine_tuning else FROM_SCRATCH
        return Optimisation(
            self.optimiser,
            self.steps or usual.steps,
            self.batch_size or usual.batch_size,
            self.learning_rate or usual.learning_rate,
            self.check_every or usual.round_steps,
            self.patience or (LABELLED_PATIENCE if self.swaths else None),
            self.seed,
        )

    def record(self) -> dict[str, Any]:
        """The settings as a model file holds them. Paths lose their folders, since models are passed on."""

        def plain(value: Any) -> Any:
            if isinstance(value, tuple):
                return [plain(item) for item in value]
            return value.name if isinstance(value, Path) else value

        return {key: plain(value) for key, value in self if key not in ("out", "device")}


def read_train_settings(
    path: Path, *, out: Path | None = None, background: Sequence[Path] = ()
) -> TrainSettings:
    """Read a configuration. `out` and `background` take the place of its keys.

    An `out` that is not a model's name is a folder, where the model takes the configuration's name.
    """
    if not (values := read_toml(path)):
        raise ConfigError(f"{path}: has no settings; to train with the defaults, write instrument = 'ascat'")
    if background:
        values["background"] = [file.expanduser().absolute() for file in background]
    if out:
        values["out"] = out.expanduser().absolute()
    given = values.setdefault("out", Path.cwd())
    if given and isinstance(given, str | Path) and Path(given).suffix != MODEL_SUFFIX:
        values["out"] = Path(given, path.stem + MODEL_SUFFIX)
    return validated(TrainSettings, values, path=path)
