"""The errors that a user's mistake raises. Each message names the file, the cause and the way out."""

from importlib import import_module
from types import ModuleType


class ScatwindError(Exception):
    """Base of every error that scatwind raises on purpose."""


class UsageError(ScatwindError, ValueError):
    """An argument is wrong whatever the files hold. The command line exits with 2."""


class ConfigError(UsageError):
    """A TOML configuration cannot be used."""


class InputError(ScatwindError):
    """A file or Dataset is missing, broken or of the wrong kind."""


class SwathError(InputError):
    """Backscatter cannot be read into the swath schema."""


class ForecastError(InputError):
    """A forecast or another gridded field cannot be read, or does not cover the swath's time."""


class ModelError(ScatwindError):
    """A model cannot be loaded, trained or applied."""


class CalibrationError(ScatwindError):
    """A calibration cannot be loaded, fitted or applied."""


class FitError(ScatwindError, ValueError):
    """A density cannot be fitted to the data given."""


class OutputError(ScatwindError):
    """A product cannot be written."""


class ScatwindWarning(UserWarning):
    """Base of every warning that scatwind gives on purpose."""


class DamagedInputWarning(ScatwindWarning):
    """Part of a file was lost. Everything whole in it was kept."""


def required(module: str, *, extra: str) -> ModuleType:
    """Import a library that only one output needs, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise UsageError(
            f"this needs {error.name}, which is missing; run pip install '.[{extra}]' in scatwind's folder"
        ) from None
