"""Projected and rotated grids. ecCodes or pyproj places the nodes, and the winds are turned by geodesy."""

import pickle

import eccodes
import numpy as np
import pyproj
import pytest
import xarray as xr
from support.forecasts import START, grib_message, true_wind

from scatwind.errors import ForecastError
from scatwind.io.forecast import open_forecast
from scatwind.io.forecast.grib_messages import surface_fields, whole_message
from scatwind.io.surface import open_surface

SIZE = 41
SPHERE = pyproj.Geod(a=1, b=1)


def along_grid(lat, lon, wind, sense=1):
    """East and north winds at nodes (row, column), turned to the direction of the rows and its normal."""
    onward, back, _ = SPHERE.inv(lon[:, :-1], lat[:, :-1], lon[:, 1:], lat[:, 1:])
    onward, back = np.exp(1j * np.radians(onward)), -np.exp(1j * np.radians(back))
    x_axis = sense * np.c_[onward[:, :1], onward[:, 1:] + back[:, :-1], back[:, -1:]]
    east, north = x_axis.imag / abs(x_axis), x_axis.real / abs(x_axis)
    return wind[0] * east + wind[1] * north, wind[1] * east - wind[0] * north


def assert_true_north(source, lat, lon):
    _, sample = pickle.loads(pickle.dumps(open_forecast(source))).snapshot()
    lat, lon = lat[1:-1, 1:-1], lon[1:-1, 1:-1]
    np.testing.assert_allclose(sample(lat, lon), true_wind(lat, lon, 0), atol=0.02)
    assert np.isnan(sample(-lat, lon + 180)).all()


def first_point(lat, lon):
    return {"latitudeOfFirstGridPointInDegrees": lat, "longitudeOfFirstGridPointInDegrees": lon}


METRES = {"Nx": SIZE, "Ny": SIZE, "DxInMetres": 50_000, "DyInMetres": 50_000, "jScansPositively": 1}
GRIB_GRIDS = {
    "lambert": {"gridType": "lambert", **METRES, **first_point(30, 215), "LoVInDegrees": 265}
    | {"LaDInDegrees": 38, "Latin1InDegrees": 38, "Latin2InDegrees": 38},
    "north": {"gridType": "polar_stereographic", **METRES, **first_point(45, 170)}
    | {"orientationOfTheGridInDegrees": 210, "LaDInDegrees": 60},
    "south": {"gridType": "polar_stereographic", **METRES, **first_point(-55, 170)}
    | {"orientationOfTheGridInDegrees": 100, "LaDInDegrees": -60, "projectionCentreFlag": 128},
    "rotated": {"gridType": "rotated_ll", "Ni": SIZE, "Nj": SIZE, **first_point(10, 350)}
    | {"latitudeOfLastGridPointInDegrees": -10, "longitudeOfLastGridPointInDegrees": 10}
    | {"iDirectionIncrementInDegrees": 0.5, "jDirectionIncrementInDegrees": 0.5}
    | {"latitudeOfSouthernPoleInDegrees": -30, "longitudeOfSouthernPoleInDegrees": 15},
}


def nodes_of(handle):
    shape = [eccodes.codes_get(handle, key) for key in ("Nj", "Ni")]
    return [
        eccodes.codes_get_array(handle, key).reshape(shape) for key in ("latitudes", "longitudes", "values")
    ]


@pytest.mark.parametrize("grid", GRIB_GRIDS)
@pytest.mark.parametrize("relative", [True, False])
def test_grib(grid, relative, saved):
    keys = GRIB_GRIDS[grid] | {"resolutionAndComponentFlags": 48 + 8 * relative}
    lat, lon, _ = nodes_of(eccodes.codes_new_from_message(grib_message(np.ones(SIZE**2), **keys)))
    wind = along_grid(lat, lon, true_wind(lat, lon, 0)) if relative else true_wind(lat, lon, 0)
    messages = [
        grib_message(values, **keys, shortName=f"10{c}") for c, values in zip("uv", wind, strict=True)
    ]
    assert_true_north(saved(b"".join(messages)), lat, lon)


MAPPINGS = {
    "lambert_conformal_conic": {
        "standard_parallel": [63.0, 63.0],
        "longitude_of_central_meridian": 15.0,
        "latitude_of_projection_origin": 63.0,
    },
    "polar_stereographic": {
        "straight_vertical_longitude_from_pole": -45.0,
        "latitude_of_projection_origin": 90.0,
        "standard_parallel": 70.0,
    },
    "rotated_latitude_longitude": {"grid_north_pole_latitude": 40.0, "grid_north_pole_longitude": -170.0},
}


def cf_dataset(kind, standard_names=("x_wind", "y_wind")):
    """The projections' axes are in km. The rotated grid's are called lat and lon."""
    mapping = MAPPINGS[kind] | {"grid_mapping_name": kind, "earth_radius": 6371000.0}
    crs, is_rotated = pyproj.CRS.from_cf(mapping), kind.startswith("rotated")
    axis = np.linspace(-20, 0, SIZE) if is_rotated else np.linspace(-2500, -500, SIZE)
    to_earth = pyproj.Transformer.from_crs(crs, crs.source_crs, always_xy=True)
    lon, lat = to_earth.transform(*np.meshgrid(*[axis * (1 if is_rotated else 1000)] * 2))
    wind = true_wind(lat, lon, 0)
    wind = along_grid(lat, lon, wind) if standard_names[0] == "x_wind" else wind
    dims, attrs = (("lat", "lon"), {}) if is_rotated else (("yc", "xc"), {"units": "km"})
    variables = {
        name: (dims, values, {"standard_name": standard_name, "grid_mapping": "crs"})
        for name, values, standard_name in zip(("u10", "v10"), wind, standard_names, strict=True)
    }
    coords = {"time": START} | {dim: (dim, axis, attrs) for dim in dims}
    return xr.Dataset(variables | {"crs": ((), 0, mapping)}, coords), lat, lon


@pytest.mark.parametrize("kind", MAPPINGS)
@pytest.mark.parametrize("names", [("x_wind", "y_wind"), ("eastward_wind", "northward_wind")])
def test_cf_grid_mappings(kind, names, tmp_path):
    dataset, lat, lon = cf_dataset(kind, names)
    dataset.to_netcdf(tmp_path / "forecast.nc")
    assert_true_north(tmp_path / "forecast.nc", lat, lon)


def test_positions_stand_in_for_axes_or_check_them():
    dataset, lat, lon = cf_dataset("polar_stereographic")
    dataset = dataset.assign_coords(lat=(("yc", "xc"), lat), lon=(("yc", "xc"), lon))
    assert_true_north(dataset.drop_vars(["xc", "yc"]), lat, lon)
    dataset.xc.attrs["units"] = "m"
    with pytest.raises(ForecastError, match="contradicts its latitudes"):
        open_forecast(dataset)


def test_a_polar_ice_chart():
    dataset, lat, lon = cf_dataset("polar_stereographic")
    chart = dataset[["crs"]].assign(ice_conc=dataset.u10.copy(data=lat).assign_attrs(units="%"))
    found = open_surface(chart).ice_fraction_at(lat, lon, np.full(SIZE, START))
    np.testing.assert_allclose(found, lat / 100, atol=1e-4)


def test_what_could_be_misread_is_refused():
    with pytest.raises(ForecastError, match="along its projected grid or towards true east"):
        open_forecast(cf_dataset("lambert_conformal_conic", ("", ""))[0])
    rotated = cf_dataset("rotated_latitude_longitude")[0].drop_vars("crs")
    rotated.lat.attrs["long_name"] = "rotated latitude"
    with pytest.raises(ForecastError, match="no CF grid mapping"):
        open_forecast(rotated)


def assert_turned(path, lat, lon, stored):
    _, sample = open_forecast(path).snapshot()
    found = np.array(along_grid(lat, lon, sample(lat, lon)))
    np.testing.assert_allclose(found[:, 1:-1, 1:-1], np.array(stored)[:, 1:-1, 1:-1], atol=0.02)


def test_real_lambert_grib(real_data):
    content = (path := real_data / "layouts" / "nam_lambert.grib2").read_bytes()  # u and v share a message
    messages = (whole_message(content, spans, to_unpack=True) for spans in surface_fields(content))
    (lat, lon, u), (_, _, v) = (nodes_of(eccodes.codes_new_from_message(message)) for message in messages)
    assert_turned(path, lat, lon, (u, v))


def test_real_lambert_netcdf(real_data):
    first = xr.load_dataset(path := real_data / "layouts" / "arome_lambert.nc").isel(time=0)
    assert_turned(path, first.latitude.values, first.longitude.values, (first.x_wind_10m, first.y_wind_10m))
