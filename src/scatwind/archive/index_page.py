"""The small pictures that the pages show."""

from pathlib import Path

from scatwind.io.files.atomic import atomic_path

THUMBNAIL_ENDING = "_small.png"
THUMBNAIL_PIXELS = 640


def write_thumbnail(picture: Path, path: Path) -> None:
    from PIL import Image

    with Image.open(picture) as image, atomic_path(path) as partial:
        small = image.convert("RGB")
        small.thumbnail((THUMBNAIL_PIXELS, THUMBNAIL_PIXELS))
        small.save(partial, "png")
