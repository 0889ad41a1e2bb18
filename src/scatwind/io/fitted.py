"""Model and calibration files."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from scatwind.errors import CalibrationError, InputError, ModelError, ScatwindError
from scatwind.io.files.atomic import atomic_path
from scatwind.retrieval import stored
from scatwind.retrieval.calibration import Calibration
from scatwind.retrieval.model import Model

PathLike = str | os.PathLike[str]


def save_fitted(values: Mapping[str, Any], kind: str, path: PathLike) -> None:
    with atomic_path(Path(path)) as partial:
        partial.write_bytes(stored.to_bytes(values, kind))


def load_fitted[T](
    path: PathLike, kind: str, build: Callable[[dict[str, Any]], T], fault: type[ScatwindError]
) -> T:
    try:
        return build(stored.from_bytes(Path(path).read_bytes(), kind, str(path)))
    except OSError as error:
        raise fault(f"{path}: cannot read the {kind}: {error.strerror}") from None
    except InputError as error:
        raise fault(str(error)) from None
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise fault(f"{path}: damaged {kind} file ({type(error).__name__}); make it again") from error


def save_model(model: Model, path: PathLike) -> None:
    """Write a model, whole or not at all. A file of that name is replaced.

    Parameters
    ----------
    model
        From `train` or `load_model`.
    path
        The file, whose name should end in .safetensors.

    Examples
    --------
    >>> save_model(model, "ascat.safetensors")
    """
    save_fitted(model.to_dict(), "model", path)


def load_model(path: PathLike) -> Model:
    """Read a model. The file holds only arrays and JSON, so no code in it can run.

    Parameters
    ----------
    path
        A file from `scatwind train` or `save_model`.

    Raises
    ------
    ModelError
        If the file is missing, damaged, of another kind or of a later format.

    Examples
    --------
    >>> l2 = scatwind.retrieve(swath, model=load_model("ascat.safetensors"))
    """
    return load_fitted(path, "model", Model.from_dict, ModelError)


def save_calibration(calibration: Calibration, path: PathLike) -> None:
    """Write a calibration, whole or not at all. A file of that name is replaced.

    Parameters
    ----------
    calibration
        From `calibrate` or `load_calibration`.
    path
        The file, whose name should end in .safetensors.

    Examples
    --------
    >>> save_calibration(calibrate("ers2"), "ers2.safetensors")
    """
    save_fitted(calibration.to_dict(), "calibration", path)


def load_calibration(path: PathLike) -> Calibration:
    """Read a calibration. Printing it gives its platforms, its period and its size in dB.

    Parameters
    ----------
    path
        A file from `scatwind calibrate` or `save_calibration`.

    Raises
    ------
    CalibrationError
        If the file is missing, damaged, of another kind or of a later format.

    Examples
    --------
    >>> l2 = scatwind.retrieve(swath, calibration=load_calibration("ers2.safetensors"))
    """
    return load_fitted(path, "calibration", Calibration.from_dict, CalibrationError)
