"""Model and calibration files."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from scatwind.errors import CalibrationError, InputError, ModelError, ScatwindError
from scatwind.io.files.atomic import atomic_path
from scatwind.retrieval import stored
from scatwind.retrieval.calibration import Calibration
from scatwind.retrieval.model import Model

T = TypeVar("T")


def save_fitted(values: Mapping[str, Any], kind: str, path: Path) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(stored.to_bytes(values, kind))


def load_fitted(path: Path, kind: str, build: Callable[[dict[str, Any]], T], fault: type[ScatwindError]) -> T:
    try:
        return build(stored.from_bytes(path.read_bytes(), kind, str(path)))
    except OSError as error:
        raise fault(f"{path}: cannot read the {kind}: {error.strerror}") from None
    except InputError as error:
        raise fault(str(error)) from None
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise fault(f"{path}: damaged {kind} file ({type(error).__name__}); make it again") from error


def save_model(model: Model, path: Path) -> None:
    save_fitted(model.to_dict(), "model", path)


def load_model(path: Path) -> Model:
    return load_fitted(path, "model", Model.from_dict, ModelError)


def save_calibration(calibration: Calibration, path: Path) -> None:
    save_fitted(calibration.to_dict(), "calibration", path)


def load_calibration(path: Path) -> Calibration:
    return load_fitted(path, "calibration", Calibration.from_dict, CalibrationError)
