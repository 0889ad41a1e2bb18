"""From passes to a table of fixes."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from scatwind.conventions import level2
from scatwind.conventions.legs import SLOT_S, Leg, legs_of
from scatwind.conventions.nautical import QUADRANTS, THRESHOLDS_KT
from scatwind.conventions.sphere import bearing_deg, distance_km
from scatwind.errors import InputError
from scatwind.storms.cells import ALIASES, NEEDED, Cells, Place
from scatwind.storms.radii import measured
from scatwind.storms.seeds import seeds
from scatwind.storms.tracks import Tracked, Tracks
from scatwind.storms.vortex import Vortex, fit_vortex

NAMES = (*NEEDED, *ALIASES)
MARGIN_S = 300  # a slot borrows this much of its neighbours, which is 2,000 km of a pass
SAME_STORM_KM = 300.0
UNSEEN_DOUBT = 2.0  # off the swath, the lows of GFS lie this many times further out than the fit expects
LEAST_PEAK_KT = 25.0  # of a storm with no track

#: Each column, and its type.
COLUMNS: dict[str, Any] = {
    "time": "datetime64[s]",
    **dict.fromkeys(("lat", "lon"), float),
    **dict.fromkeys(("platform", "storm_id", "name", "centre"), str),
    **dict.fromkeys(("centre_error_km", "nearest_wind_km", "track_offset_km", "track_offset_deg"), float),
    **dict.fromkeys(("max_wind_kt", "max_wind_lat", "max_wind_lon", "max_wind_radius_nmi"), float),
    **{f"r{knots}_{quadrant}_nmi": float for knots in THRESHOLDS_KT for quadrant in QUADRANTS},
    **{f"r{knots}_{quadrant}_cut": str for knots in THRESHOLDS_KT for quadrant in QUADRANTS},
}


def _apart_km(a: Place, b: Place) -> float:
    return float(distance_km(*np.array([*a, *b])))


def _cyclones(cells: Cells, starts: Iterable[Place]) -> list[Vortex]:
    found: list[Vortex] = []

    def is_new(place: Place) -> bool:
        return all(_apart_km(place, each.centre) > SAME_STORM_KM for each in found)

    for start in starts:
        if (
            is_new(start)
            and (vortex := fit_vortex(cells, start))
            and vortex.is_cyclone
            and is_new(vortex.centre)
        ):
            found.append(vortex)
    return found


def _matched(
    cyclones: list[Vortex], tracked: list[Tracked]
) -> Iterator[tuple[Vortex | None, Tracked | None]]:
    """The nearest pairs first, and then what is left of either."""
    pairs = sorted(
        ((_apart_km(c.centre, t.place), c, t) for c in cyclones for t in tracked), key=lambda p: p[0]
    )
    taken: list[Vortex | Tracked] = []
    for km, cyclone, storm in pairs:
        if km <= SAME_STORM_KM and cyclone not in taken and storm not in taken:
            taken += [cyclone, storm]
            yield cyclone, storm
    yield from ((cyclone, None) for cyclone in cyclones if cyclone not in taken)
    yield from ((None, storm) for storm in tracked if storm not in taken)


def _identity(cyclone: Vortex | None, storm: Tracked | None) -> dict[str, Any]:
    fix: dict[str, Any] = {"storm_id": "", "name": ""}
    if storm:
        fix |= {"storm_id": storm.storm_id, "name": storm.name, "place": storm.place, "centre": "track"}
    if cyclone:
        fix |= {"place": cyclone.centre, "centre": "seen" if cyclone.is_seen else "estimated"}
        fix["centre_error_km"] = round(cyclone.error_km * (1 if cyclone.is_seen else UNSEEN_DOUBT), 1)
    if cyclone and storm:
        fix["track_offset_km"] = round(_apart_km(storm.place, cyclone.centre), 1)
        fix["track_offset_deg"] = round(float(bearing_deg(*np.array([*storm.place, *cyclone.centre]))))
    return fix


def _fixes(cells: Cells, tracks: Tracks) -> Iterator[dict[str, Any]]:
    tracked = list(tracks.passed_by(cells))
    cyclones = _cyclones(cells, [*seeds(cells), *(storm.place for storm in tracked)])
    fixes = [_identity(*pair) for pair in _matched(cyclones, tracked)]
    for fix in fixes:
        winds = measured(cells, fix["place"], [other["place"] for other in fixes if other is not fix])
        if winds and (fix["storm_id"] or winds["max_wind_kt"] >= LEAST_PEAK_KT):
            yield fix | winds | {"lat": round(fix["place"][0], 3), "lon": round(fix["place"][1], 3)}


def _satellite_fixes(legs: Iterable[Leg], tracks: Tracks) -> Iterator[dict[str, Any]]:
    """A slot at a time, with margins from its neighbours, so that granules and slots cut no storm in two."""
    slots = {slot: list(own) for slot, own in groupby(legs, key=lambda leg: leg.start // SLOT_S)}

    @lru_cache(maxsize=3)
    def cells_of(slot: int) -> Cells:
        return Cells.joined([Cells.of(leg.load(NAMES)) for leg in slots[slot]])

    for slot in slots:
        first, last = slot * SLOT_S - MARGIN_S, (slot + 1) * SLOT_S + MARGIN_S
        near = (cells_of(each) for each in (slot - 1, slot, slot + 1) if each in slots)
        cells = Cells.joined([each.where((each.seconds >= first) & (each.seconds < last)) for each in near])
        if cells.good.any():
            yield from (fix for fix in _fixes(cells, tracks) if fix["time"].astype(int) // SLOT_S == slot)


def fixes_of(legs: Iterable[Leg], track: pd.DataFrame | None = None) -> pd.DataFrame:
    """`find_storms`, for passes that are read as they are needed."""
    tracks, rows = Tracks(track), []
    for platform, own in groupby(sorted(legs, key=lambda leg: leg.order), key=lambda leg: leg.platform):
        rows += [fix | {"platform": platform} for fix in _satellite_fixes(own, tracks)]
    table = pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)
    return table.sort_values(["time", "platform", "lat"], ignore_index=True)


def find_storms(l2: xr.Dataset | Iterable[xr.Dataset], track: pd.DataFrame | None = None) -> pd.DataFrame:
    """Find the cyclones in Level 2 winds, and fix each one's centre, peak and wind radii.

    Parameters
    ----------
    l2
        Level 2 of any maker: one Dataset or several. A satellite's consecutive granules are joined.
    track
        From `scatwind.read_tracks`. Fixes then take their storms' names, and a pass that sees only a storm's
        outskirts is listed too. None is needed.

    Returns
    -------
    pandas.DataFrame
        A row for each storm and pass, in order of `time` (UTC):

        - `lat`, `lon`, and `centre_error_km`, their root-mean-square error. `centre` is "seen", "estimated"
          (off the swath, or on land), or "track" where the winds give none. `nearest_wind_km` is from it to
          the nearest trusted wind.
        - `max_wind_kt`, the strongest trusted wind, with `max_wind_lat`, `max_wind_lon` and
          `max_wind_radius_nmi`. It is a lower bound on the storm's peak.
        - `r34_ne_nmi` to `r64_nw_nmi`: how far winds of 34, 50 and 64 knots reach in each quadrant, in
          nautical miles. They are 0 where there are none, and NaN where the quadrant is unseen. Beside each,
          `r34_ne_cut` and so on is empty unless the radius is a lower bound, cut by "land", the "edge" of the
          trusted winds, or "both".
        - `platform`; and, from a track, `storm_id`, `name`, and the centre's distance and bearing from it as
          `track_offset_km` and `track_offset_deg`.

    Examples
    --------
    >>> fixes = scatwind.storms.find_storms(scatwind.retrieve(scatwind.simulate()))
    >>> fixes[["time", "lat", "lon", "max_wind_kt", "r34_ne_nmi"]]
    """
    passes = [l2] if isinstance(l2, xr.Dataset) else list(l2)
    for each in passes:
        if not isinstance(each, xr.Dataset) or not all(
            name in each.variables and set(each.variables[name].dims) == set(level2.GRID) for name in NEEDED
        ):
            raise InputError("storms are found in Level 2; give what `retrieve` or `open_level2` returns")
    return fixes_of((leg for each in passes for leg in legs_of(each)), track)
