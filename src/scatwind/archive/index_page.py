"""The static pages of an output tree, and their thumbnails."""

from importlib.resources import files
from pathlib import Path
from typing import Any

from scatwind.io.files.atomic import atomic_path

THUMBNAIL_ENDING = "_small.png"
THUMBNAIL_PIXELS = 640


def write_thumbnail(picture: Path, path: Path) -> None:
    from PIL import Image

    with Image.open(picture) as image, atomic_path(path) as partial:
        small = image.convert("RGB")
        small.thumbnail((THUMBNAIL_PIXELS, THUMBNAIL_PIXELS))
        small.save(partial, "png")


def render(**values: Any) -> str:
    """The index, or with `month` that month's page. Every value is escaped."""
    import jinja2

    source = (files("scatwind.archive") / "templates" / "index.html").read_text(encoding="utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    return template.render(values)
