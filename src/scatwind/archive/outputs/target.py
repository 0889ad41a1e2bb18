"""What every further output is: some files, which a function writes from other files of the tree."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from scatwind.archive.contents import Contents
from scatwind.archive.faults import Fault, guarded
from scatwind.archive.grid_files import StoredGrids
from scatwind.archive.journal import Journal
from scatwind.archive.ledger import Entry, Ledger
from scatwind.archive.settings import Gridding, Outputs
from scatwind.io.files.times import SECONDS_PER_DAY
from scatwind.pipeline.level2.granules import seconds_of

if TYPE_CHECKING:
    import pandas as pd


class Target(NamedTuple):
    """`write(paths, out)` is called on a worker with the paths of the `sources`.

    It writes the file `out`, which goes into the tree as `name`, with any others that it writes beside that.
    It may write nothing. All that shapes the files, besides the sources, is in `options`. If `write` is None,
    they cannot be made now, and any that there are stay.
    """

    name: str
    sources: list[str]
    write: Callable[[list[Path], Path], None] | None
    options: object = None


@dataclass(frozen=True)
class Holdings:
    """What a tree holds, to choose targets from. `inputs` are those in the folder, by their digest."""

    ledger: Ledger
    contents: Contents
    inputs: Mapping[str, Path]
    grid: Gridding
    settings: Outputs
    journal: Journal

    @cached_property
    def tracks(self) -> pd.DataFrame | None:
        """Those of the track files that can be read. The others are named."""
        from scatwind.io.tables.tracks import read_tracks

        sound = []
        for path in self.settings.track_files():
            if isinstance(outcome := guarded(read_tracks, path), Fault):
                self.journal.fault(outcome._replace(passing=False))
            else:
                sound.append(path)
        return read_tracks(sound) if sound else None

    @cached_property
    def grids(self) -> StoredGrids:
        return StoredGrids(self.ledger, self.contents)

    def reaching_into(self, day: str) -> list[Entry]:
        """The products with rows on a day, in order of their names. Their files may be gone."""
        start = seconds_of(np.datetime64(day))
        stop = start + SECONDS_PER_DAY - 1
        made = (entry for entry in self.ledger.during(start, stop) if entry.made)
        own = (entry for entry in made if entry.published.start <= stop and entry.published.stop >= start)
        return sorted(own, key=lambda entry: str(entry.product))

    def starting_on(self, day: str) -> list[Entry]:
        return [
            entry
            for entry in self.reaching_into(day)
            if entry.published.start >= seconds_of(np.datetime64(day))
        ]


class Kind(NamedTuple):
    """`targets` lists all that there should be for a day, or for a month if the kind is `monthly`.

    A kind that is written `in_place` has stores that many days share. Its writer is given the store in the
    tree, and must itself change that whole or not at all.
    """

    name: str
    targets: Callable[[Holdings, str], Iterable[Target]]
    monthly: bool = False
    in_place: bool = False
