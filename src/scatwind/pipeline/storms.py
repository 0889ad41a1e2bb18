"""From Level 2 files to storm fixes and their pictures."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from scatwind import plot
from scatwind.conventions import level2
from scatwind.conventions.instruments import platform_slug
from scatwind.io.files.listing import Skip, skip_none
from scatwind.io.products.legs import read_legs
from scatwind.io.products.level2 import read_level2
from scatwind.io.tables.fixes import write_fixes
from scatwind.io.tables.tracks import read_tracks
from scatwind.storms.fixes import MARGIN_S, NAMES, fixes_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Passes:
    """Level 2 files and folders, which are read one or two at a time."""

    def __init__(self, paths: Sequence[Path], skip: Skip = skip_none) -> None:
        self.legs = read_legs(paths, NAMES, skip)

    def fixes(self, track: pd.DataFrame | None = None) -> pd.DataFrame:
        return fixes_of(self.legs, track)

    def picture(self, fix: pd.Series) -> Figure:
        """The storm view of one fix, from the files of its own pass."""
        second = int(fix["time"].timestamp())
        paths = {
            leg.path: None
            for leg in self.legs
            if leg.path
            and leg.platform == fix["platform"]
            and leg.start - MARGIN_S <= second <= leg.stop + MARGIN_S
        }
        own = (  # a file of several orbits may pass the storm again
            l2.isel(
                {
                    level2.ROWS: abs(level2.row_times(l2) - fix["time"].to_datetime64())
                    <= np.timedelta64(MARGIN_S, "s")
                }
            )
            for l2 in map(read_level2, paths)
        )
        return plot.plot_storm([l2 for l2 in own if l2.sizes[level2.ROWS]], fix["lat"], fix["lon"], fix=fix)


def picture_name(fix: pd.Series) -> str:
    """Like "20210702_1354_metopb_al052021.png"; with no storm's number, its place stands there."""
    place = f"{abs(fix['lat']):.0f}{'ns'[fix['lat'] < 0]}{abs(fix['lon']):.0f}{'ew'[fix['lon'] < 0]}"
    storm = platform_slug(fix["storm_id"]) if fix["storm_id"] else place
    return f"{fix['time']:%Y%m%d_%H%M}_{platform_slug(fix['platform'])}_{storm}.png"


def storm_files(inputs: Sequence[Path], out: Path, tracks: Sequence[Path], skip: Skip) -> Iterator[Path]:
    """Write the fixes' tables and a picture of each to the folder `out`, and yield their paths."""
    from scatwind.pipeline.plot import save_figure

    track = read_tracks(tracks) if tracks else None
    passes = Passes(inputs, skip)
    fixes = passes.fixes(track)
    yield from write_fixes(fixes, out / "fixes")
    for _, fix in fixes.iterrows():
        save_figure(passes.picture(fix), path := out / picture_name(fix))
        yield path
