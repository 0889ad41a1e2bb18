"""The forecasts and ice analyses that have arrived, and which of them serve a pass."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from scatwind.archive.faults import Fault, as_text, guarded
from scatwind.archive.folders import Listing
from scatwind.archive.ledger import Entry, Ledger, Seen
from scatwind.errors import ForecastError
from scatwind.io import forecast, surface
from scatwind.io.forecast.fields import Quantity
from scatwind.io.forecast.index import index_file
from scatwind.pipeline.level2.granules import Granule, as_time, seconds_of


class _Kind(NamedTuple):
    opener: Any
    reach: np.timedelta64
    quantities: frozenset[Quantity]

    @property
    def reach_s(self) -> int:
        """A field can matter up to twice its reach away, by interpolation."""
        return 2 * int(self.reach / np.timedelta64(1, "s"))


_OF_THE_SURFACE = frozenset({Quantity.ICE, Quantity.SST})
KINDS = {
    "background": _Kind(forecast.open_forecast, forecast.REACH, frozenset(Quantity) - _OF_THE_SURFACE),
    "surface": _Kind(surface.open_surface, surface.REACH, _OF_THE_SURFACE),
}


def _indexed(path: Path, *, seen: Seen) -> Seen:
    fields = [field for field in index_file(path) if field.quantity in KINDS[seen.kind].quantities]
    if not fields:
        return seen
    times = [seconds_of(field.time) for field in fields]
    return seen._replace(
        first=min(times), last=max(times), run=max(seconds_of(field.run) for field in fields)
    )


def admit_fields(ledger: Ledger, listing: Listing, halo_s: float) -> Iterator[Fault]:
    """Index the new files, and have the granules near their times checked."""
    for seen in list(listing.new.values()):
        outcome = guarded(partial(_indexed, seen=seen), listing.path(seen.name))
        if isinstance(outcome, Fault):
            yield outcome
            if outcome.passing:
                continue
            outcome = seen._replace(fault=outcome.message)
        elif outcome.first is not None and outcome.last is not None:
            reach_s = KINDS[seen.kind].reach_s + halo_s
            ledger.mark_due(outcome.first - reach_s, outcome.last + reach_s)
        ledger.put(outcome)
        listing.accept(outcome)


class Used(NamedTuple):
    """The files that serve a product, each with its size and date, and their latest model run."""

    stamps: list[list[Any]]
    run: int

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(Path(path) for path, *_ in self.stamps)


class Fields:
    """The files of one kind that are near a span of time. Only those are opened."""

    def __init__(self, kind: str, listing: Listing, start: float, stop: float) -> None:
        reach_s = KINDS[kind].reach_s
        self._near = {
            listing.path(name): seen
            for name, seen in listing.known.items()
            if seen.first is not None and seen.first <= stop + reach_s and (seen.last or 0) >= start - reach_s
        }
        self.fault, self._opened = None, None
        try:
            self._opened = KINDS[kind].opener(self._near) if self._near else None
        except ForecastError as error:
            self.fault = Fault(as_text(error))

    def _stamp(self, path: Path) -> list[Any]:
        seen = self._near.get(path)
        return [str(path), *seen.stamp] if seen else []

    def serving(self, entry: Granule, start: int, stop: int) -> Used:
        """The files for a granule, and for its halo from `start` to `stop` if they reach that far."""
        paths: list[Path] = []
        if self._opened:
            spans = [(start, stop), (start, entry.stop), (entry.start, stop), (entry.start, entry.stop)]
            paths = next(filter(None, (self._opened.files_for(*map(as_time, span)) for span in spans)), [])
        return Used([*map(self._stamp, paths)], max((self._near[path].run or 0 for path in paths), default=0))

    def is_worse(self, new: Used, old: Used, entry: Entry) -> bool:
        """Whether files that a product was made with are gone, and those that are left are no match for them.

        A run that began after the pass only stands in for a forecast of it.
        """
        if all(self._stamp(Path(stamp[0])) == stamp for stamp in old.stamps):
            return False
        return not new.stamps or not old.run <= new.run <= max(old.run, entry.stop)
