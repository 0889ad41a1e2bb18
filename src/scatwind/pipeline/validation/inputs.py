"""Reading the files of a validation. A bad file spoils only itself."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from pathlib import Path

import xarray as xr

from scatwind.conventions import level3
from scatwind.errors import InputError
from scatwind.io.buoys import holds_buoys
from scatwind.io.files.content import read_content
from scatwind.io.files.faults import naming
from scatwind.io.files.listing import expanded
from scatwind.io.files.netcdf import is_netcdf, open_netcdf
from scatwind.io.products.cube import open_level3
from scatwind.io.products.level2 import NotLevel2, read_level2
from scatwind.io.products.level3 import opened_level3
from scatwind.io.swaths.opening import open_swath
from scatwind.pipeline.validation.products import NEEDED, OF_GRIDS, OF_REFERENCES, Product, parts_of
from scatwind.pipeline.validation.references import Limits, Member

log = logging.getLogger(__name__)

PAIRS_SUFFIX = ".pairs"
ZARR = ".zarr"


def _is_grid(path: Path) -> bool:
    with suppress(InputError), open_netcdf(path) as stored:
        return level3.is_level3(stored)
    return False


def _read_winds(path: Path, variables: Collection[str] | None = None) -> xr.Dataset:
    if path.suffix == ZARR:
        return open_level3(path)
    try:
        return read_level2(path, variables=variables, required=NEEDED)
    except NotLevel2:
        if not _is_grid(path):
            raise
    with opened_level3(path) as stored:
        return stored[list(OF_GRIDS & stored.keys())].compute()


def _read_reference(path: Path, read_reports: Callable[[Path], xr.Dataset]) -> xr.Dataset:
    with suppress(NotLevel2):
        return _read_winds(path, OF_REFERENCES)
    with naming(path):
        content = read_content(path).whole()
        are_buoys = holds_buoys(content)
        if not are_buoys and not is_netcdf(content):
            raise NotLevel2("holds no winds, labels or buoys; if it is a forecast, give it with --background")
    return read_reports(path) if are_buoys else open_swath(path)


def _part(read: Callable[[], xr.Dataset], index: int) -> xr.Dataset:
    return next(islice(parts_of(read(), ""), index, None))[1]


@dataclass
class Inputs:
    """The `files` that some names stand for. Whatever cannot be used is added to `faults`."""

    named: list[Path]
    faults: list[str]
    files: list[Path] = field(default_factory=list)

    @classmethod
    def listed(
        cls, named: Iterable[Path], faults: list[str], *, out: Path, but: Path | None = None
    ) -> Inputs:
        """Each file once. An earlier table of pairs is no input."""
        inputs, found = cls(list(named), faults), dict[Path, Path]()
        for name in inputs.named:
            for entry in [name] if name.suffix == ZARR else expanded([name], out=out):
                if isinstance(entry, InputError):
                    faults.append(str(entry))
                elif entry == name or not (PAIRS_SUFFIX in entry.suffixes or _in_store(entry, name)):
                    found.setdefault(entry.resolve(), entry)
        inputs.files = [found[place] for place in sorted(found.keys() - {but and but.resolve()})]
        return inputs

    @contextmanager
    def using(self, path: Path) -> Iterator[None]:
        """A folder may hold files of another kind altogether, but NetCDF there is expected to serve."""
        try:
            yield
        except InputError as error:
            if isinstance(error, NotLevel2) and path not in self.named and ".nc" not in path.suffixes:
                log.info("passing over %s", error)
            elif str(error) not in self.faults:  # a table of stations fails every file alike
                self.faults.append(str(error))

    def products(self, path: Path) -> Iterator[Product]:
        return (Product.of(part, name) for name, part in parts_of(_read_winds(path), str(path)))

    def members(self, limits: Limits, read_reports: Callable[[Path], xr.Dataset]) -> list[Member]:
        members = []
        for path in self.files:
            with self.using(path):
                log.info("reading %s", path)
                read = partial(_read_reference, path, read_reports)
                for index, (name, part) in enumerate(parts_of(read(), str(path))):
                    members.append(Member.of(name, part, partial(_part, read, index), limits, path))
        return members


def _in_store(path: Path, folder: Path) -> bool:
    return any(parent.suffix == ZARR for parent in path.relative_to(folder).parents)
