"""What part of the Earth a map shows, and in which projection.

Regions are conformal (Mercator, or stereographic near a pole), so the angle of an arrow can be read off them.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import cartopy.crs as ccrs
import numpy as np

from scatwind.conventions.angles import turn_deg
from scatwind.conventions.arrays import BoolArray, FloatArray
from scatwind.conventions.sphere import EARTH_RADIUS_KM, destination
from scatwind.errors import UsageError
from scatwind.plot.choices import Region, ViewName, require_choice

RADIUS_M = 1000 * EARTH_RADIUS_KM
SEAM_DEG = 179.9999  # just inside the map's edge, so that rounding cannot throw a point to the other one
POLAR_EDGE_DEG = 50.0
MERCATOR_LIMIT_DEG = 66.0
REGIONAL_SPAN_DEG = (150.0, 115.0)  # data that span more longitude or latitude get the whole globe
CAP_EDGE_DEG = 25.0  # data wholly poleward of this fit a stereographic map, whatever their longitudes
FRAME_MARGIN, LEAST_FRAME_M, FRAME_ASPECTS = 0.06, 300e3, (0.9, 1.9)
SAMPLES = 61


def _sphere() -> ccrs.Globe:
    return ccrs.Globe(ellipse=None, semimajor_axis=RADIUS_M, semiminor_axis=RADIUS_M)


@dataclass(frozen=True)
class View:
    projection: ccrs.Projection
    central_lon: float
    x: tuple[float, float]
    y: tuple[float, float]
    outline: Literal["box", "disc", "globe"] = "box"

    @property
    def width(self) -> float:
        return self.x[1] - self.x[0]

    @property
    def height(self) -> float:
        return self.y[1] - self.y[0]

    @property
    def cylindrical(self) -> bool:
        """Whether parallels are straight lines, with a seam opposite the central meridian."""
        return not isinstance(self.projection, ccrs.Stereographic)

    @cached_property
    def _geodetic(self) -> ccrs.CRS:
        return self.projection.as_geodetic()

    def project(self, lat: FloatArray, lon: FloatArray) -> tuple[FloatArray, FloatArray]:
        lat, lon = np.broadcast_arrays(np.asarray(lat, float), np.asarray(lon, float))
        # Copies, as cartopy overwrites a missing position with 0°N 0°E.
        points = self.projection.transform_points(self._geodetic, lon.flatten(), lat.flatten())
        points[~np.isfinite(points)] = np.nan
        return points[:, 0].reshape(lat.shape), points[:, 1].reshape(lat.shape)

    def _unproject(self, x: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
        points = self._geodetic.transform_points(self.projection, *np.broadcast_arrays(x, y))
        return points[..., 1], turn_deg(points[..., 0], self.central_lon)

    def raster(self, columns: int, rows: int, *, to_edges: bool = False) -> tuple[FloatArray, FloatArray]:
        """Latitude, and longitude from the central one, at each pixel; rows run upward. NaN off the Earth."""
        x = self.x[0] + self.width * (np.arange(columns) + 0.5) / columns
        y = self.y[0] + self.height * (np.arange(rows) + 0.5) / rows
        if to_edges:
            x, y = np.linspace(*self.x, columns), np.linspace(*self.y, rows)
        if not self.cylindrical:
            return self._unproject(x[None], y[:, None])
        probe = self.width / 1000  # longitude is proportional to x, so one point gives a whole row
        lat, east = self._unproject(np.array(probe), y)
        east = east[:, None] * (x / probe)
        return np.broadcast_to(lat[:, None], east.shape), np.where(abs(east) <= 180, east, np.nan)

    def shows(self, x: FloatArray, y: FloatArray, margin: float = 0.0) -> BoolArray:
        if self.outline == "disc":
            return np.hypot(x, y) <= self.x[1] + margin
        inside_x = (x >= self.x[0] - margin) & (x <= self.x[1] + margin)
        return inside_x & (y >= self.y[0] - margin) & (y <= self.y[1] + margin)

    @cached_property
    def bounds(self) -> Region:
        """A box of longitudes (from the central one) and latitudes that holds the view with room to spare."""
        if self.outline == "globe":
            return -180, 180, -90, 90
        lat, east = self.raster(SAMPLES, SAMPLES)
        room_lat, room_lon = float(np.ptp(lat)) / 20, float(np.ptp(east)) / 20
        south, north = max(float(lat.min()) - room_lat, -90), min(float(lat.max()) + room_lat, 90)
        if not self.cylindrical and (north == 90 or south == -90):
            return -180, 180, south, north
        return max(float(east.min()) - room_lon, -180), min(float(east.max()) + room_lon, 180), south, north

    def heading(self, lat: FloatArray, lon: FloatArray, to_deg: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The unit vector on the map along which something moving towards `to_deg` would be seen to go."""
        lat, lon, to_deg = (np.asarray(values, float) for values in (lat, lon, to_deg))
        here = np.array(self.project(lat, lon))
        ahead = np.array(self.project(*destination(lat, lon, to_deg, np.array(1.0)))) - here
        behind = here - np.array(self.project(*destination(lat, lon, to_deg, np.array(-1.0))))
        step = np.where(np.hypot(*ahead) < np.hypot(*behind), ahead, behind)  # the other may cross the seam
        return step[0] / np.hypot(*step), step[1] / np.hypot(*step)


def global_view(central_lon: float = 0.0) -> View:
    projection = ccrs.Robinson(central_lon, globe=_sphere())
    return View(projection, central_lon, projection.x_limits, projection.y_limits, "globe")


def _stereographic(lat: float, lon: float) -> ccrs.Projection:
    return ccrs.Stereographic(central_latitude=lat, central_longitude=lon, globe=_sphere())


def stereographic_m(range_km: float) -> float:
    """How far from the centre of a stereographic map a point at this range lies."""
    return float(2 * RADIUS_M * np.tan(range_km / EARTH_RADIUS_KM / 2))


def polar_view(pole_lat: float, edge_lat: float) -> View:
    reach = stereographic_m(EARTH_RADIUS_KM * np.radians(abs(pole_lat - edge_lat)))
    return View(_stereographic(pole_lat, 0.0), 0.0, (-reach, reach), (-reach, reach), "disc")


def view_around(lat: float, lon: float, radius_km: float) -> View:
    """A square about a point, with north up at that point."""
    if not (abs(lat) <= 90 and -180 <= lon <= 360):
        raise UsageError(f"{lat:g} {lon:g} is not a position; give the latitude, then the longitude")
    if not 0 < radius_km <= EARTH_RADIUS_KM:
        raise UsageError(f"the radius is {radius_km:g} km; give one above 0, up to {EARTH_RADIUS_KM:g}")
    reach = stereographic_m(radius_km)
    return View(_stereographic(lat, lon), lon, (-reach, reach), (-reach, reach))


def _enclosing(lat: FloatArray, lon: FloatArray, region: Region) -> View:
    """The tightest view of some points that lie in a region."""
    west, east, south, north = region
    middle = float(turn_deg(np.array((west + east) / 2), 0))
    if max(-south, north) <= MERCATOR_LIMIT_DEG:
        projection = ccrs.Mercator(middle, globe=_sphere())
    elif east - west <= REGIONAL_SPAN_DEG[0] and north - south <= REGIONAL_SPAN_DEG[1]:
        projection = _stereographic((south + north) / 2, middle)
    elif max(south, -north) >= CAP_EDGE_DEG:
        projection = _stereographic(90 * np.sign(south), middle)
    else:
        projection = ccrs.PlateCarree(middle, globe=_sphere())
    lon = middle + np.clip(turn_deg(lon, middle), -SEAM_DEG, SEAM_DEG)
    x, y = View(projection, middle, (0, 0), (0, 0)).project(lat, lon)
    return View(projection, middle, (float(x.min()), float(x.max())), (float(y.min()), float(y.max())))


def region_view(region: Region) -> View:
    """West to east is eastward, so 170 to -170 crosses the date line."""
    west, east, south, north = region
    if not (-90 <= south < north <= 90 and west != east and abs(west) <= 360 and abs(east) <= 360):
        text = " ".join(f"{edge:g}" for edge in region)
        raise UsageError(f"region {text} is not west, east, south and north in degrees")
    east = west + ((east - west) % 360 or 360)
    if east - west == 360 and north - south == 180:
        return global_view(west + 180)
    if east - west == 360 and max(-south, north) == 90 and south * north >= 0:
        return polar_view(*((north, south) if north == 90 else (south, north)))
    inset = 180 - SEAM_DEG
    lon, lat = np.meshgrid(np.linspace(west + inset, east - inset, SAMPLES), [south, north])
    return _enclosing(lat, lon, (west, east, south, north))


def _longitude_span(lon: FloatArray) -> tuple[float, float]:
    """The shortest eastward run of whole degrees that holds every longitude."""
    used = np.flatnonzero(np.bincount(np.floor(lon).astype(int) % 360))
    gaps = np.diff(used, append=used[0] + 360)
    west = used[(gaps.argmax() + 1) % used.size]
    return float(west), float(west + 361 - gaps.max())


def framing_view(lat: FloatArray, lon: FloatArray) -> View:
    """The view that suits these points: a region if they fit one, or else a polar cap or the globe."""
    if not lat.size:
        return global_view()
    (west, east), south, north = _longitude_span(lon), float(lat.min()), float(lat.max())
    in_cap = max(south, -north) >= CAP_EDGE_DEG
    if in_cap and east - west > 270 and max(north, -south) - max(south, -north) > 15:
        return polar_view(90 * np.sign(south), (south - 1) if south > 0 else (north + 1))
    if not in_cap and (east - west > REGIONAL_SPAN_DEG[0] or north - south > REGIONAL_SPAN_DEG[1]):
        return global_view(180.0 if west < 180 < east < 360 else 0.0)
    tight = _enclosing(lat, lon, (west, east, south, north))
    width, height = (
        max(side * (1 + 2 * FRAME_MARGIN), LEAST_FRAME_M) for side in (tight.width, tight.height)
    )
    width, height = max(width, height * FRAME_ASPECTS[0]), max(height, width / FRAME_ASPECTS[1])
    x, y = sum(tight.x) / 2, sum(tight.y) / 2
    if tight.cylindrical and abs(x) + width / 2 > tight.projection.x_limits[1]:
        return global_view()
    return View(
        tight.projection, tight.central_lon, (x - width / 2, x + width / 2), (y - height / 2, y + height / 2)
    )


def chosen_view(name: ViewName, region: Region | None) -> View | None:
    """The view that a user asks for, or None if the data are to settle it."""
    require_choice("view", name, ViewName)
    if region is not None and name != "auto":
        raise UsageError("give a view or a region, not both")
    if name == "auto":
        return None if region is None else region_view(region)
    if name in ("north", "south"):
        sign = 1 if name == "north" else -1
        return polar_view(sign * 90.0, sign * POLAR_EDGE_DEG)
    return global_view(180.0 if name == "pacific" else 0.0)
