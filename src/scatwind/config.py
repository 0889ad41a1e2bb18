"""Reading a TOML file into validated settings. Each command keeps its own settings class beside its code."""

import difflib
import tomllib
from pathlib import Path
from typing import Annotated, Any

import pydantic

from scatwind.errors import ConfigError


def _from_config_folder(path: Path, info: pydantic.ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", "")) / path.expanduser()


#: A path which, in a TOML file, is relative to that file.
ConfigPath = Annotated[Path, pydantic.AfterValidator(_from_config_folder)]
#: One such path, or a list of them.
ConfigPaths = Annotated[
    tuple[ConfigPath, ...],
    pydantic.BeforeValidator(lambda value: [value] if isinstance(value, str | Path) else value),
]


class Settings(pydantic.BaseModel):
    """Immutable settings that name a misspelt key, with the nearest right one, and refuse empty text."""

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        for key in values if isinstance(values, dict) else ():
            if key not in cls.model_fields:
                [nearest] = difflib.get_close_matches(key.lower(), cls.model_fields, n=1, cutoff=0)
                raise ValueError(f"unknown key {key!r}; did you mean {nearest!r}?")
        return values

    @pydantic.field_validator("*", mode="before")
    @classmethod
    def _not_empty(cls, value: Any) -> Any:
        """An empty path would mean the configuration's own folder."""
        if value == "" or (isinstance(value, list) and "" in value):
            raise ValueError("is empty; give it a value, or remove the key")
        return value


def validated[S: Settings](kind: type[S], values: dict[str, Any], *, path: Path | None = None) -> S:
    """Check `values`, which came from the file `path` if there is one."""
    try:
        return kind.model_validate(values, context={"folder": path.absolute().parent} if path else None)
    except pydantic.ValidationError as error:
        faults = [
            ": ".join(filter(None, [".".join(map(str, e["loc"])), e["msg"].removeprefix("Value error, ")]))
            for e in error.errors()
        ]
        raise ConfigError(f"{path or 'settings'}: {'; '.join(faults)}") from None


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        hint = (
            "; write a Windows path in 'single quotes'" if "\\" in str(error) or "hex" in str(error) else ""
        )
        raise ConfigError(f"{path}: not valid TOML: {error}{hint}") from None
