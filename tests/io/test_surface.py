import numpy as np
import pytest
from support.forecasts import GLOBAL_LAT, GLOBAL_LON, HOUR, START, forecast_dataset, grib_message, grid_keys

from scatwind.errors import ForecastError
from scatwind.io.forecast import open_forecast
from scatwind.io.surface import open_surface

LAT, LON, TIME = np.array([[80.0, 0, -80]]), np.full((1, 3), 10.0), np.array([START + 30 * HOUR])


def field(name, north, middle, south, units):
    grid = forecast_dataset([0]).u10
    values = np.select([GLOBAL_LAT > 60, GLOBAL_LAT < -60], [north, south], middle)[:, None]
    return grid.copy(data=values + np.zeros(grid.shape)).assign_attrs(units=units).to_dataset(name=name)


def ice(source, time=TIME):
    return open_surface(source).ice_fraction_at(LAT, LON, time)[0]


@pytest.mark.parametrize(
    ("dataset", "expected"),
    [
        (field("siconc", 0.8, 0, np.nan, "(0 - 1)"), [0.8, 0, np.nan]),
        (field("ice_conc", 80, 0, 254, "%"), [0.8, 0, np.nan]),
        (field("icec", 0.8, np.nan, 1, "percent"), [0.8, np.nan, 1]),
        (field("ice", 0.8, 0, -999, "%"), [0.8, 0, np.nan]),
        (field("sst", 271.4, 300, np.nan, "K"), [1, 0, np.nan]),
        (field("analysed_sst", -1.7, 27, -0.5, "degree_Celsius"), [1, 0, 0]),
        (field("ci", 0.3, np.nan, 0, "1").merge(field("sst", 271.4, 300, 271.4, "kelvin")), [0.3, 0, 0]),
    ],
)
def test_ice_comes_from_the_ice_field_or_else_from_sst(dataset, expected):
    np.testing.assert_allclose(ice(dataset), expected, atol=1e-6)


def test_a_trace_of_ice_in_true_percent_stays_a_trace():
    surface = open_surface(field("ice_conc", 0.9, 0, 80, "%"))
    np.testing.assert_allclose(surface.ice_fraction_at(LAT[:, :1], LON[:, :1], TIME), 0.009, rtol=1e-5)


def test_real_oisst(real_data):
    surface = open_surface(real_data / "layouts" / "oisst_ncei_thinned.nc")
    found = surface.ice_fraction_at(np.array([[85.0, 0]]), np.array([[180.0, 180]]), surface.ice.times)
    np.testing.assert_allclose(found[0], [1, 0], atol=0.1)


def test_grib_ice(tmp_path):
    keys = grid_keys(GLOBAL_LAT, GLOBAL_LON)
    (tmp_path / "ice").write_bytes(grib_message(field("ci", 0.8, 0, 1, "1").ci.values, paramId=31, **keys))
    np.testing.assert_allclose(ice(tmp_path / "ice"), [0.8, 0, 1], atol=1e-4)


def test_a_forecast_says_whether_it_has_a_surface():
    assert open_forecast(forecast_dataset()).surface is None
    surface = open_forecast([forecast_dataset(), field("ci", 1, 0, 0, "1")]).surface
    assert surface.ice_fraction_at(LAT, LON, TIME).tolist() == [[1, 0, 0]]


def test_refusals():
    with pytest.raises(ForecastError, match=r"2020-03-01 00:00.*2020-03-06 06:00"):
        ice(field("ci", 1, 0, 0, "1"), TIME + 96 * HOUR)
    with pytest.raises(ForecastError, match="no sea-ice or SST"):
        ice(forecast_dataset())
    with pytest.raises(ForecastError, match="kelvin or celsius"):
        ice(field("sst", 0, 20, 0, ""))
    mislabelled = field("sst", 0, 0, 0, "K")
    mislabelled["sst"] += 0.1 * mislabelled.latitude**2 / 30 + mislabelled.longitude / 100
    with pytest.raises(ForecastError, match="correct its units"):
        ice(mislabelled)


def test_real_ghrsst(real_data):
    lat, lon = np.array([[88.0, -70, 0, 25]]), np.array([[0.0, -40, 200, 10]])
    found = open_surface(real_data / "ancillary").ice_fraction_at(lat, lon, np.array(["2015-11-02"], "M8[s]"))
    np.testing.assert_allclose(found[0], [1, 1, 0, np.nan], atol=0.15)  # pole, Weddell Sea, Pacific, Sahara
