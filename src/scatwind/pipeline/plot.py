"""From files of any kind to picture files."""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

import xarray as xr
from matplotlib.figure import Figure

from scatwind import plot
from scatwind.conventions import level3
from scatwind.conventions.version import __version__, require_readable
from scatwind.errors import InputError, OutputError, UsageError
from scatwind.io.files.atomic import atomic_path
from scatwind.io.files.content import read_content
from scatwind.io.files.faults import naming
from scatwind.io.files.netcdf import loaded, netcdf_in_memory
from scatwind.io.files.netcdf_structure import is_netcdf
from scatwind.io.products.level2 import SHOWN, NotLevel2, read_level2
from scatwind.plot.choices import Format
from scatwind.plot.fields import objections
from scatwind.plot.sources import require_kind

LONGEST_NAME_BYTES = 200
PACKING_SUFFIXES = (".gz", ".bz2", ".zip")
OTHER_PICTURES = (".jpg", ".jpeg", ".gif", ".tif", ".tiff", ".webp", ".eps", ".ps")  # never meant as a folder
#: Variables with these words in their names appear on no picture, and are half of a Level 3 file.
NEVER_DRAWN = ("stress", "count")


def _format_of(path: Path) -> str | None:
    suffix = path.suffix.lower().removeprefix(".")
    return suffix if suffix in get_args(Format) else None


def save_figure(figure: Figure, path: str | Path, *, dpi: float | None = None, tag: str = "") -> None:
    """Write PNG, PDF or SVG, by the suffix, whole or not at all. A low `dpi` makes a thumbnail.

    `tag` goes into the file's metadata.
    """
    path = Path(path)
    if not (suffix := _format_of(path)):
        raise UsageError(f"{path}: a picture's name must end in .png, .pdf or .svg")
    metadata = {"Software" if suffix == "png" else "Creator": f"scatwind {__version__} {tag}".strip()}
    with atomic_path(path) as partial:
        figure.savefig(partial, format=suffix, dpi=dpi or "figure", metadata=metadata)


def _level3_in(path: Path) -> xr.Dataset | None:
    with naming(path):
        data = read_content(path).data
        if not is_netcdf(data):
            return None
        with netcdf_in_memory(data) as stored:
            if "wind_speed" not in stored or "sigma0" in stored:
                return None
            unused = [name for name in stored.data_vars if any(word in str(name) for word in NEVER_DRAWN)]
            dataset = loaded(stored.drop_vars(unused))
    require_readable(dataset.attrs.get("format_version", 1), level3.FORMAT_VERSION, str(path))
    return dataset


def open_drawable(path: Path, field: str | None = None) -> xr.Dataset:
    """A swath, Level 2 or Level 3, whichever the file holds. Of wind BUFR, `field` settles which."""
    dataset: xr.Dataset | None
    try:
        dataset = read_level2(path, required=SHOWN)
    except NotLevel2:
        dataset = _level3_in(path)
    if dataset is None or (field == "sigma0" and not is_netcdf(read_content(path).data)):
        from scatwind.io.swaths.opening import open_swath  # the readers are slow to import

        dataset = open_swath(path)
    dataset.encoding["source"] = str(path)
    require_kind(dataset)
    return dataset


def _density(datasets: Sequence[xr.Dataset], *, cell: Any = None, at: Any = None, **options: Any) -> Figure:
    [l2] = datasets
    return plot.plot_density(l2, *(cell or plot.nearest_cell(l2, *at)), **options)


def _storm(datasets: Sequence[xr.Dataset], *, storm: tuple[float, float], **options: Any) -> Figure:
    return plot.plot_storm(datasets, *storm, **options)


@dataclass(frozen=True)
class Picture:
    """What to draw: the keywords of `plot_map`, or those of `plot_storm` with `storm=(lat, lon)`, or those of
    `plot_density` with `cell=(row, cell)` or `at=(lat, lon)`.
    """

    options: dict[str, Any] = field(default_factory=dict)

    @property
    def is_density(self) -> bool:
        return "cell" in self.options or "at" in self.options

    def draw(self, datasets: Sequence[xr.Dataset]) -> Figure:
        draw: Callable[..., Figure] = (
            _storm if "storm" in self.options else _density if self.is_density else plot.plot_map
        )
        return draw(datasets, **self.options)

    @property
    def name(self) -> str:
        """Such as "speed_north" or "storm_25.3_-86.2", so that each picture of a file has its own name."""
        words = []
        for key, value in self.options.items():
            if isinstance(value, str):
                words += [] if key == "title" else [value.replace("/", "")]
            else:
                numbers = value if isinstance(value, tuple) else (value,)
                words += [key.removesuffix("_km"), *(f"{number:g}" for number in numbers)]
        return "_".join(words) or "map"


def _target(source: Path, folder: Path, ending: str) -> tuple[Path, str]:
    """Where an input's picture goes, and the tag by which it is known again.

    If a picture of something else has the plain name, the tag becomes part of the name.
    """
    tag = hashlib.sha256(os.fsencode(source.resolve())).hexdigest()[:8]
    stem = (source.with_suffix("") if source.suffix.lower() in PACKING_SUFFIXES else source).stem
    stem = os.fsencode(stem)[: LONGEST_NAME_BYTES - len(ending)].decode(errors="ignore")
    plain = folder / f"{stem}_{ending}"
    try:
        free = not plain.exists() or f"input {tag}".encode() in plain.read_bytes()
    except OSError:
        free = False
    return plain if free else folder / f"{stem}_{tag}_{ending}", f"input {tag}"


def _plot_together(
    inputs: Sequence[Path], out: Path, picture: Picture, dpi: float | None
) -> Iterator[Path | Exception]:
    datasets = []
    for path in inputs:
        try:
            datasets.append(open_drawable(path, picture.options.get("field")))
        except InputError as fault:
            yield fault
    if len(datasets) > 1:
        faults = objections(datasets, "speed" if "storm" in picture.options else picture.options.get("field"))
        yield from filter(None, faults)
        datasets = [dataset for dataset, fault in zip(datasets, faults, strict=True) if not fault]
    if datasets:
        save_figure(picture.draw(datasets), out, dpi=dpi)
        yield out


def plot_files(
    inputs: Sequence[Path],
    out: Path,
    picture: Picture,
    *,
    file_format: Format | None = None,
    dpi: float | None = None,
) -> Iterator[Path | Exception]:
    """Yield each picture's path, or the fault that prevented it. One bad input does not stop the rest.

    If `out` ends in .png, .pdf or .svg, all inputs go on that one picture. Otherwise it is a folder, and each
    input gets its own.
    """
    inputs = list(dict.fromkeys(inputs))
    if _format_of(out) and not out.is_dir():
        if file_format not in (None, _format_of(out)):
            raise UsageError(f"{out} is not a name for a {file_format.upper()} file; leave out the format")
        if picture.is_density and len(inputs) > 1:
            raise UsageError("a density shows one cell of one file; write to a folder to get one for each")
        yield from _plot_together(inputs, out, picture, dpi)
        return
    if out.is_file() or out.suffix.lower() in OTHER_PICTURES:
        raise UsageError(f"{out}: name a folder, or a picture that ends in .png, .pdf or .svg")
    for path in inputs:
        try:
            figure = picture.draw([open_drawable(path, picture.options.get("field"))])
            target, tag = _target(path, out, f"{picture.name}.{file_format or 'png'}")
            save_figure(figure, target, dpi=dpi, tag=tag)
            yield target
        except (InputError, OutputError) as fault:
            yield fault
