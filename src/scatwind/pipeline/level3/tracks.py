"""One satellite's rows of one day, with consecutive granules joined so that no seam shows between them."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import xarray as xr

from scatwind.conventions.angles import components
from scatwind.conventions.arrays import BoolArray, FloatArray, IntArray, TimeArray
from scatwind.conventions.flags import trusted
from scatwind.conventions.layout import TIME_GAP_S
from scatwind.conventions.sphere import distance_km
from scatwind.pipeline.level3.inputs import row_seconds
from scatwind.pipeline.level3.mesh import Mesh

#: The next granule's first row is this near: a step of 25 km, and room for the Earth's turning.
NEXT_ROW_KM = 40.0
#: Rows of overlapping granules that are this near are the same row.
SAME_ROW_KM = 3.0


@dataclass(frozen=True)
class Track:
    """Rows in time order. `time` is (row,) and the rest (row, cell).

    An untrusted wind is NaN. Where only its direction is in doubt, it keeps its `speed`.
    """

    time: TimeArray
    lat: FloatArray
    lon: FloatArray
    flags: IntArray
    speed: FloatArray
    u: FloatArray
    v: FloatArray
    u_error: FloatArray
    v_error: FloatArray
    confidence: FloatArray
    model_u: FloatArray
    model_v: FloatArray

    def part(self, rows: slice | IntArray, cells: slice = slice(None)) -> Track:
        time, *fields = vars(self).values()
        return Track(time[rows], *(field[rows, cells] for field in fields))

    def ascending(self) -> BoolArray:
        """Whether the satellite is heading north in each row.

        A row with no neighbour tells by its order: cells run from left to right, so eastward going north.
        """
        rise = np.nansum(np.diff(self.lat, axis=0), axis=1)
        rise[np.diff(self.time) > np.timedelta64(int(TIME_GAP_S), "s")] = 0
        rise = np.append(rise, 0) + np.append(0, rise)
        alone = rise == 0
        rise[alone] = np.nansum(np.sin(np.radians(np.diff(self.lon[alone], axis=1))), axis=1)
        return rise > 0


def day_rows(winds: xr.Dataset, day: np.datetime64, mesh: Mesh | None = None) -> IntArray:
    """The rows of one UTC day that can bear on the mesh, in time order."""
    time = row_seconds(winds)
    rows = np.flatnonzero(time.astype("datetime64[D]") == day)
    if mesh:
        rows = rows[mesh.is_reached_by(winds["lat"].values[rows], winds["lon"].values[rows])]
    return rows[np.argsort(time[rows], kind="stable")]


def day_track(winds: xr.Dataset, day: np.datetime64, mesh: Mesh | None = None) -> Track:
    rows = day_rows(winds, day, mesh)
    lat, lon = (winds[name].values[rows].astype(np.float64) for name in ("lat", "lon"))
    placed = (abs(lat) <= 90) & np.isfinite(lon)
    lat[~placed] = lon[~placed] = np.nan

    def field(name: str) -> FloatArray:
        values = winds[name].values[rows] if name in winds.variables else np.full(lat.shape, np.nan)
        return values.astype(np.float32)

    flags = winds["wvc_quality_flag"].values[rows].astype(np.int32)
    speed = np.where(placed & trusted(flags, speed_only=True), field("wind_speed"), np.nan)
    wind = components(np.where(trusted(flags), speed, np.nan), field("wind_dir"))
    rest = field("wind_u_error"), field("wind_v_error"), field("wind_dir_confidence")
    model = components(field("model_speed"), field("model_dir"))
    return Track(row_seconds(winds)[rows], lat, lon, flags, speed, *wind, *rest, *model)


def _apart_km(first: Track, row: int, second: Track, other_row: int) -> float:
    return np.fmin.reduce(
        distance_km(first.lat[row], first.lon[row], second.lat[other_row], second.lon[other_row])
    )


def _continuation(earlier: Track, later: Track) -> Track | None:
    """The rows of `later` that carry on from `earlier`, if it does."""
    repeated = int(np.searchsorted(later.time, earlier.time[-1], side="right"))
    if earlier.lat.shape[1] != later.lat.shape[1] or repeated == later.time.size:
        return None
    pause_s = (later.time[repeated] - earlier.time[-1]) / np.timedelta64(1, "s")
    if pause_s > TIME_GAP_S or not _apart_km(earlier, -1, later, repeated) < NEXT_ROW_KM:
        return None
    if repeated and not _apart_km(earlier, -1, later, repeated - 1) < SAME_ROW_KM:
        return None
    return later.part(slice(repeated, None))


def _order(track: Track) -> tuple[np.datetime64, np.datetime64, int]:
    """By time and then by content, so that the order of the inputs never matters."""
    checksum = 0
    for array in vars(track).values():
        checksum = zlib.crc32(array.tobytes(), checksum)
    return track.time[0], track.time[-1], checksum


def joined(tracks: Iterable[Track]) -> Iterator[Track]:
    chains: list[list[Track]] = []
    for track in sorted((track for track in tracks if track.time.size), key=_order):
        for chain in reversed(chains):
            if rest := _continuation(chain[-1], track):
                chain.append(rest)
                break
        else:
            chains.append([track])
    for chain in chains:
        yield Track(*map(np.concatenate, zip(*(vars(track).values() for track in chain), strict=True)))
