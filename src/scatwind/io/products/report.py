"""A validation's two files: its statistics as JSON, and one HTML page that needs nothing beside it."""

import base64
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2

from scatwind.io.files.atomic import write_text

NO_VALUE = "–"


def _figure(value: float | None, spec: str) -> str:
    return NO_VALUE if value is None else format(value, spec).replace("-", "−")


def _file_name(path: str) -> str:
    return Path(path).name or path


def _data_address(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()


def write_report(
    statistics: Mapping[str, Any], pictures: Mapping[str, bytes], stem: Path
) -> tuple[Path, Path]:
    """Write `stem`.json and `stem`.html. `pictures` are PNG files' contents, by the page's names for them."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("scatwind.io.products", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"figure": _figure, "data_address": _data_address, "file_name": _file_name}
    page = environment.get_template("validation.html").render(s=statistics, pictures=pictures)
    json_path, html_path = stem.with_suffix(".json"), stem.with_suffix(".html")
    write_text(json_path, json.dumps(statistics, indent=1, allow_nan=False) + "\n")
    write_text(html_path, page.encode(errors="backslashreplace").decode())  # a file's name may not be UTF-8
    return json_path, html_path
