"""From files of any kind to picture files."""

import hashlib
import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from scatwind import plot
from scatwind.conventions import level2, level3
from scatwind.conventions.sphere import distance_km
from scatwind.conventions.swath import TABLE
from scatwind.conventions.version import __version__, require_readable
from scatwind.errors import InputError, OutputError, UsageError
from scatwind.io.files.atomic import atomic_path, write_text
from scatwind.io.files.content import read_content
from scatwind.io.files.faults import naming
from scatwind.io.files.netcdf import loaded, netcdf_in_memory
from scatwind.io.files.netcdf_structure import is_netcdf
from scatwind.io.products.level2 import SHOWN, NotLevel2, read_level2
from scatwind.plot.choices import Format
from scatwind.plot.fields import catalogue, objections, read_field
from scatwind.plot.sources import NEVER_DRAWN, as_sources, require_kind

log = logging.getLogger(__name__)

LONGEST_NAME_BYTES = 200
PACKING_SUFFIXES = (".gz", ".bz2", ".zip")
OTHER_PICTURES = (".jpg", ".jpeg", ".gif", ".tif", ".tiff", ".webp", ".eps", ".ps")  # never meant as a folder
PAGE_SUFFIXES = (".html", ".htm")
PAGE_OPTIONS = ("field", "view", "region", "units", "limits", "title")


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
            dataset = loaded(stored.drop_vars(NEVER_DRAWN, errors="ignore"))
    require_readable(dataset.attrs.get("format_version", 1), level3.FORMAT_VERSION, str(path))
    return dataset


def open_drawable(path: Path, field: str | None = None) -> xr.Dataset:
    """A swath, Level 2 or Level 3, whichever the file holds. Of wind BUFR, `field` settles which."""
    dataset: xr.Dataset | None
    log.info("reading %s", path)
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


def _fix_near(datasets: Sequence[xr.Dataset], lat: float, lon: float) -> Any:
    """The latest fix near a point, since the latest pass lies on top. None if there is none."""
    from scatwind.storms.fixes import NEEDED, SAME_STORM_KM, find_storms

    passes = [each for each in datasets if level2.ROWS in each.dims and set(NEEDED) <= each.variables.keys()]
    fixes = find_storms([each for each in passes if each.attrs.get("layout") != TABLE])
    fixes["km"] = distance_km(fixes["lat"].to_numpy(), fixes["lon"].to_numpy(), np.array(lat), np.array(lon))
    near = fixes[fixes["km"] <= SAME_STORM_KM].sort_values(["time", "km"], ascending=[False, True])
    return near.iloc[0] if len(near) else None


def _storm(datasets: Sequence[xr.Dataset], *, storm: tuple[float, float], **options: Any) -> Figure:
    return plot.plot_storm(datasets, *storm, fix=_fix_near(datasets, *storm), **options)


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
        faults = objections(datasets, picture.options.get("field"))
        yield from filter(None, faults)
        datasets = [dataset for dataset, fault in zip(datasets, faults, strict=True) if not fault]
    if datasets:
        save_figure(picture.draw(datasets), out, dpi=dpi)
        yield out


def _on_day(dataset: xr.Dataset, day: str) -> xr.Dataset:
    """Level 2's rows of a UTC day. A grid is of one day as it is."""
    if level2.ROWS not in dataset.dims:
        return dataset
    return dataset.isel(
        {level2.ROWS: level2.row_times(dataset).astype("datetime64[D]") == np.datetime64(day)}
    )


def write_html_map(paths: Iterable[Path], out: Path, *, day: str | None = None, **options: Any) -> None:
    """Write files of winds as one zoomable map, reading one at a time. `options` are those of `html_map`."""
    datasets = (_on_day(dataset, day) if day else dataset for dataset in map(open_drawable, paths))
    write_text(out, plot.html_map((each for each in datasets if each["wind_speed"].size), **options))


def _plot_page(inputs: Sequence[Path], out: Path, options: dict[str, Any]) -> Iterator[Path | Exception]:
    if stray := [key.removesuffix("_km") for key in options if key not in PAGE_OPTIONS]:
        raise UsageError(f"a zoomable map does not go with --{stray[0]}; write .png, .pdf or .svg for that")
    faults: list[InputError] = []

    def usable() -> Iterator[xr.Dataset]:
        for path in inputs:
            try:
                dataset = open_drawable(path)
                read_field(catalogue()[options.get("field", "speed")], as_sources(dataset)[0])
                yield dataset
            except InputError as fault:
                faults.append(fault)

    try:
        write_text(out, plot.html_map(usable(), **options))
    except UsageError:  # there was nothing to draw, unless the call is wrong
        if len(faults) < len(inputs):
            raise
    yield from faults
    if len(faults) < len(inputs):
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

    If `out` ends in .png, .pdf, .svg or .html, all inputs go on that one picture. Otherwise it is a folder,
    and each input gets its own.
    """
    inputs = list(dict.fromkeys(inputs))
    if out.suffix.lower() in PAGE_SUFFIXES and not out.is_dir():
        others = {key: value for key, value in (("format", file_format), ("dpi", dpi)) if value}
        yield from _plot_page(inputs, out, picture.options | others)
        return
    if _format_of(out) and not out.is_dir():
        if file_format not in (None, _format_of(out)):
            raise UsageError(f"{out} is not a name for a {file_format.upper()} file; leave out the format")
        if picture.is_density and len(inputs) > 1:
            raise UsageError("a density shows one cell of one file; write to a folder to get one for each")
        yield from _plot_together(inputs, out, picture, dpi)
        return
    if out.is_file() or out.suffix.lower() in OTHER_PICTURES:
        raise UsageError(f"{out}: name a folder, or a picture that ends in .png, .pdf, .svg or .html")
    for path in inputs:
        try:
            figure = picture.draw([open_drawable(path, picture.options.get("field"))])
            target, tag = _target(path, out, f"{picture.name}.{file_format or 'png'}")
            save_figure(figure, target, dpi=dpi, tag=tag)
            yield target
        except (InputError, OutputError) as fault:
            yield fault
