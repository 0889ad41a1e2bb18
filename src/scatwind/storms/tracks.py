"""Where a warning centre's tracks put their storms at the time of a pass."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from scatwind.conventions.arrays import FloatArray, IntArray
from scatwind.conventions.sphere import EARTH_RADIUS_KM, position_deg, unit_vectors
from scatwind.errors import InputError
from scatwind.storms.cells import Cells, Place

COLUMNS = ("storm_id", "time", "lat", "lon")
BEYOND_S = 12 * 3600  # a track is carried on for this long at either end, since today's lags the pass
OUTSKIRTS_KM = 500.0


class Tracked(NamedTuple):
    storm_id: str
    name: str
    place: Place


class _Track(NamedTuple):
    storm_id: str
    name: str
    seconds: IntArray
    unit: FloatArray

    def at(self, second: float) -> FloatArray:
        """Along the great circle through the two nearest points."""
        later = int(np.clip(np.searchsorted(self.seconds, second), 1, len(self.seconds) - 1))
        share = (second - self.seconds[later - 1]) / max(self.seconds[later] - self.seconds[later - 1], 1)
        point = self.unit[later - 1] + share * (self.unit[later] - self.unit[later - 1])
        return point / np.linalg.norm(point)


class Tracks:
    def __init__(self, table: pd.DataFrame | None) -> None:
        if table is None:
            table = pd.DataFrame(columns=COLUMNS)
        if not isinstance(table, pd.DataFrame) or not set(COLUMNS) <= set(table):
            raise InputError(
                f"a track is a table with {', '.join(COLUMNS)}; scatwind.read_tracks makes one from files"
            )
        table = table.dropna(subset=COLUMNS)
        seconds = pd.to_datetime(table["time"], utc=True).dt.tz_localize(None).to_numpy("datetime64[s]")
        self._table = table.assign(time=seconds.astype(np.int64)).sort_values("time", kind="stable")
        self._spans = self._table.groupby("storm_id")["time"].agg(["min", "max"])

    def _alive(self, first: int, last: int) -> Iterator[_Track]:
        alive = self._spans.index[
            (self._spans["min"] - BEYOND_S <= last) & (self._spans["max"] + BEYOND_S >= first)
        ]
        for storm_id in alive:
            rows = self._table[self._table["storm_id"] == storm_id].drop_duplicates("time", keep="last")
            name = str(rows["name"].iloc[-1]) if "name" in rows else ""
            unit = unit_vectors(rows["lat"].to_numpy(float), rows["lon"].to_numpy(float))
            yield _Track(str(storm_id), name, rows["time"].to_numpy(), unit)

    def passed_by(self, cells: Cells) -> Iterator[Tracked]:
        """The storms that have a trusted wind within `OUTSKIRTS_KM`, as placed when the pass is nearest."""
        for track in self._alive(int(cells.seconds.min()), int(cells.seconds.max())):
            second = cells.seconds[(cells.unit @ track.at(cells.seconds.mean())).argmax()]
            point = track.at(second)
            if (cells.unit @ point)[cells.good].max(initial=-1) > np.cos(OUTSKIRTS_KM / EARTH_RADIUS_KM):
                lat, lon = position_deg(point)
                yield Tracked(track.storm_id, track.name, (float(lat), float(lon)))
