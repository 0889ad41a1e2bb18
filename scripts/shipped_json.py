"""Writing a fitted object into the package's data."""

import json
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

DIGITS = 7


def save(values: Mapping[str, Any], name: str) -> None:
    rounded = json.loads(json.dumps(values), parse_float=lambda text: float(f"{float(text):.{DIGITS}g}"))
    target = Path(str(files("scatwind") / "data" / f"{name}.json"))
    target.write_text(json.dumps(rounded, separators=(",", ":")) + "\n")
