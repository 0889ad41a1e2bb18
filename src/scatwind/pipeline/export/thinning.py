"""Fewer winds for assimilation: thinned to a distance, or averaged into superobservations.

Both take one satellite's tables in order of time, and give the same however the passes are cut into tables.
"""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from scatwind.conventions.angles import speed_and_direction
from scatwind.conventions.arrays import FloatArray, IntArray
from scatwind.conventions.sphere import EARTH_RADIUS_KM, position_deg, unit_vectors
from scatwind.retrieval.correlation import error_correlation

#: Winds closer in time than this are thinned against each other, so an orbit's two ends are too.
THINNING_WINDOW = np.timedelta64(2, "h")
#: Winds in one box belong to different passes if this long goes by between them.
PASS_GAP = np.timedelta64(20, "m")


def _positions_km(table: pd.DataFrame) -> FloatArray:
    return EARTH_RADIUS_KM * unit_vectors(table["lat"].to_numpy(float), table["lon"].to_numpy(float))


def thinned(tables: Iterable[pd.DataFrame], distance_km: float) -> Iterator[pd.DataFrame]:
    """Keep each wind that lies `distance_km` or more from all that were kept before it.

    Order decides, and not the error: choosing the surest winds would favour light and steady ones.
    """
    chord = 2 * EARTH_RADIUS_KM * np.sin(min(distance_km / EARTH_RADIUS_KM, np.pi) / 2)
    recent = None
    for table in tables:
        both = pd.concat([recent, table], ignore_index=True)
        place, time = _positions_km(both), both["time"].to_numpy("datetime64[s]")
        tree, free, kept = KDTree(place, balanced_tree=False), np.ones(len(both), bool), []
        for index in range(len(both)):
            if free[index]:
                near = np.array(tree.query_ball_point(place[index], chord))
                free[near[abs(time[near] - time[index]) < THINNING_WINDOW]] = False
                kept.append(index)
        chosen = both.iloc[kept]
        yield chosen[chosen.index >= len(both) - len(table)]
        recent = chosen[chosen["time"] > chosen["time"].max() - THINNING_WINDOW]


def _boxes(table: pd.DataFrame, size_km: float) -> IntArray:
    """The number of each wind's box, in bands of latitude that are cut into near squares."""
    bands = max(round(np.pi * EARTH_RADIUS_KM / size_km), 1)
    band = np.minimum((table["lat"].to_numpy(float) + 90) / 180 * bands, bands - 1).astype(np.int64)
    in_band = np.maximum(np.rint(2 * bands * np.sin(np.pi * (band + 0.5) / bands)), 1)
    return 2 * bands * band + (table["lon"].to_numpy(float) % 360 / 360 * in_band).astype(np.int64)


def _visits(table: pd.DataFrame, size_km: float) -> IntArray:
    """A number, from 0, that the winds of one pass over one box share."""
    box, time = _boxes(table, size_km), table["time"].to_numpy("datetime64[s]")
    order, visit = np.lexsort((time, box)), np.zeros(len(table), np.int64)
    visit[order[1:]] = np.cumsum((np.diff(box[order]) != 0) | (np.diff(time[order]) > PASS_GAP))
    return visit


def _averaged(table: pd.DataFrame, visit: IntArray) -> pd.DataFrame:
    _, first, group, count = np.unique(visit, return_index=True, return_inverse=True, return_counts=True)

    def mean(values: FloatArray | pd.Series) -> FloatArray:
        return np.bincount(group, values, len(count)) / count

    centre = np.array([mean(axis) for axis in _positions_km(table).T])
    square_km2 = 2 * (EARTH_RADIUS_KM**2 - (centre**2).sum(0)).clip(0) * count / np.maximum(count - 1, 1)
    correlation = error_correlation(np.sqrt(square_km2))

    def of_mean(product: FloatArray | pd.Series, product_of_means: FloatArray) -> FloatArray:
        """A covariance of the mean wind, from each wind's own part and the part that all share."""
        return (1 - correlation) * mean(product) / count + correlation * product_of_means

    u_sd, v_sd = table["wind_u_error"], table["wind_v_error"]
    u_error, v_error = (np.sqrt(of_mean(sd**2, mean(sd) ** 2)) for sd in (u_sd, v_sd))
    uv = table["wind_error_correlation"]
    covariance = of_mean(uv * u_sd * v_sd, mean(uv) * mean(u_sd) * mean(v_sd))
    lat, lon = position_deg(centre.T)
    u, v = mean(table["wind_u"]), mean(table["wind_v"])
    speed, to_deg = speed_and_direction(u, v)
    start = table["time"].iloc[first].reset_index(drop=True)
    seconds = table["time"].to_numpy("datetime64[s]").astype(np.int64)
    return pd.DataFrame(
        {
            "time": start + np.rint(mean(seconds) - seconds[first]).astype("timedelta64[s]"),
            "lat": lat,
            "lon": lon,
            "platform": table["platform"].array[first],
            "wind_speed": speed,
            "wind_to_deg": to_deg,
            "wind_u": u,
            "wind_v": v,
            "wind_u_error": u_error,
            "wind_v_error": v_error,
            "wind_error_correlation": covariance / (u_error * v_error),
            "count": count.astype(np.int32),
        }
    ).sort_values("time", kind="stable")


def superobservations(tables: Iterable[pd.DataFrame], size_km: float) -> Iterator[pd.DataFrame]:
    """The mean wind vector of each pass over each box. A box waits until no later table can add to it."""
    waiting = None
    for table in tables:
        both = pd.concat([waiting, table], ignore_index=True)
        visit = _visits(both, size_km)
        is_open = np.isin(visit, visit[both["time"] >= table["time"].min() - PASS_GAP]) | table.empty
        yield _averaged(both[~is_open], visit[~is_open])
        waiting = both[is_open]
    if waiting is not None:
        yield _averaged(waiting, _visits(waiting, size_km))
