"""The storm fixes of each Level 2 file, with a picture of each. The pages link them into storms."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from scatwind.archive.contents import beside
from scatwind.archive.ledger import Entry
from scatwind.archive.outputs.target import Holdings, Kind, Target
from scatwind.archive.tree import STORMS
from scatwind.io.files.times import SECONDS_PER_DAY
from scatwind.pipeline.level2.granules import as_time

if TYPE_CHECKING:
    import pandas as pd

#: Far more than lies between two points of a track. Later points leave a pass's fixes as they are.
TRACK_REACH_S = SECONDS_PER_DAY


def _write(paths: list[Path], out: Path, *, start: int, stop: int, track: pd.DataFrame | None) -> None:
    """A fix has the time of a cell, and belongs to the product that holds that."""
    from scatwind.io.tables.fixes import write_fixes
    from scatwind.pipeline.plot import save_figure
    from scatwind.pipeline.storms import Passes

    passes = Passes(paths)
    fixes = passes.fixes(track)
    fixes = fixes[fixes["time"].between(as_time(start), as_time(stop))]
    if len(fixes):
        write_fixes(fixes, out.with_suffix(""))
    for number, (_, fix) in enumerate(fixes.iterrows()):
        save_figure(passes.picture(fix), out.with_name(f"{out.stem}_{number}.png"))


def _around(holdings: Holdings, own: Entry) -> list[str]:
    """A product and its neighbours, as a storm may lie across granules."""
    from scatwind.storms.fixes import MARGIN_S

    near = holdings.ledger.during(own.start - MARGIN_S, own.stop + MARGIN_S)
    joining = (e for e in near if e.made and e.series == own.series and holdings.contents.has(e.product))
    return sorted({str(entry.product) for entry in (own, *joining)})


def _targets(holdings: Holdings, day: str) -> Iterator[Target]:
    for own in (entry.published for entry in holdings.starting_on(day)):
        track = holdings.tracks
        if track is not None:
            track = track[
                track["time"].between(as_time(own.start - TRACK_REACH_S), as_time(own.stop + TRACK_REACH_S))
            ]
            track = track if len(track) else None
        write = partial(_write, start=own.start, stop=own.stop, track=track)
        points = None if track is None else track.to_csv(index=False)
        yield Target(beside(str(own.product), STORMS, ".csv"), _around(holdings, own), write, points)


STORM_FIXES = Kind("storms", _targets)
