import gzip

import numpy as np
import pytest
import xarray as xr

from scatwind.errors import InputError, ScatwindWarning, UsageError
from scatwind.io.buoys import BuoyDefaults, read_buoys

AT = "2020-03-01 03:10,12.5,-40.25"
HEAD = "time,lat,lon"


@pytest.fixture
def read(tmp_path):
    def run(text, **defaults):
        (tmp_path / "buoys.csv").write_text(text, encoding="utf-8")
        return read_buoys(tmp_path / "buoys.csv", BuoyDefaults(**defaults))

    return run


@pytest.mark.parametrize(
    ("text", "defaults"),
    [
        (f"{HEAD},wind_speed (m/s),wind_from,height\n{AT},10,270,10", {}),
        (f"{HEAD},Speed_kts,wind_to_direction,Height (ft)\n{AT},19.438,90,32.81", {"units": "m/s"}),
        (f"{HEAD},speed [km/h],Direction (° from)\n{AT},36,270", {"height_m": 10, "directions": "towards"}),
        (f"{HEAD},WSPD,WDIR\n{AT},10,90", {"height_m": 10, "directions": "towards", "units": "m s-1"}),
        (
            "station,longitude,latitude,time,wd,wspd\n,degrees_east,degrees_north,UTC,degrees_true,m s-1\n"
            "41040,-40.25,12.5,2020-03-01T03:10:00Z,270,10",
            {"height_m": 10},
        ),
        (f"{HEAD},depth,WU_422 (m s-1),WV_423 (m s-1),QWS_5401\n{AT},-10,10,0,2", {}),
        (f"{HEAD},u (m/s),v (m/s)\n2020-03-01 03:10,12.5 N,40.25°W,10,0", {"height_m": 10}),
        (f"{HEAD},u (m/s),v (m/s),height\n{AT},10,0,", {"height_m": 10}),
        (
            f"{HEAD},wspd,wind_from\nUTC,degrees_north,degrees_east,m s-1,degrees\n{AT},10,270",
            {"height_m": 10},
        ),
        (
            "\ufeffBojen 2020;;;\r\n\r\n"
            "Date;Time;Latitude;Longitude (°W);Wind speed (m/s);Wind from;Height\r\n"
            "01.03.2020;03:10;12,5;40,25;10,0;270;10\r\n;;;;;;\r\n",
            {},
        ),
    ],
)
def test_every_spelling_gives_the_same_westerly(read, text, defaults):
    buoys = read(text, **defaults)
    assert buoys.time.values == [np.datetime64("2020-03-01T03:10")]
    np.testing.assert_allclose(
        buoys[["lat", "lon", "u", "v"]].to_dataarray()[:, 0], [12.5, -40.25, 10, 0], atol=1e-3
    )


def test_a_low_anemometer_is_adjusted_upwards(read):
    buoys = read(f"{HEAD},speed (m/s),wind_to,height\n{AT},8,0,4\n{AT},0,0,4\n{AT},8,0,20")
    # ln(10 / z0) / ln(z / z0), with the open sea's usual z0 of 0.15 mm
    np.testing.assert_allclose(buoys.v, [8.72, 0, 7.53], atol=0.04)


def test_codes_for_missing_are_not_winds(read):
    rows = [f"{AT},99.0,90", f"{AT},5,999", f"{AT},MM,", f"{AT},5,99"]
    buoys = read("\n".join([f"{HEAD},speed (m/s),wind_from", *rows]), height_m=4)
    assert np.isfinite(buoys.u).values.tolist() == [False, False, False, True]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{HEAD},speed (m/s),wind_dir,height\n{AT},10,270,4", "from or towards.*--buoy-directions"),
        (f"{HEAD},speed,wind_from,height\n{AT},10,270,4", "m/s, knots.*--buoy-units"),
        (f"{HEAD},speed (Bft),wind_from,height\n{AT},10,270,4", "Bft"),
        (f"{HEAD},speed (m/s),wind_from (rad),height\n{AT},10,2,4", "degrees"),
        (f"{HEAD},speed (m/s),wind_from\n{AT},10,270", "line 2 has no anemometer height"),
        (f"{HEAD},speed (m/s),wind_from,height\n{AT},10,2700,4", "line 2.*2700.*impossible"),
        (f"{HEAD},speed (m/s),height\n{AT},10,4", "needs the columns"),
        (f"{HEAD},speed (m/s),wind_from,height\n01/03/2020 03:10,1,2,10,270,4", "day/month or month/day"),
        (f"{HEAD},speed (m/s),wind_from,height\n2020-03-01,1,2,10,270,4", "no time of day"),
        ("lat,lon,speed (m/s),wind_from,height\n1,2,10,270,4", "no column time"),
    ],
)
def test_what_is_ambiguous_is_refused(read, text, cause):
    with pytest.raises(InputError, match=f"buoys.csv.*{cause}"):
        read(text)


@pytest.mark.parametrize("defaults", [{"units": "Bft"}, {"directions": "up"}, {"height_m": 0}])
def test_wrong_defaults(defaults):
    with pytest.raises(UsageError):
        BuoyDefaults(**defaults)


STATIONS = b"station,lat,lon,height\n41040,12.5,-40.25,10\nwpow1,47.66,-122.44,9.8\n"
STANDARD = "#YY  MM DD hh mm WDIR WSPD GST\n#yr  mo dy hr mn degT m/s  m/s\n"
NDBC = {
    "41040h2020.txt": f"{STANDARD}2020 03 01 03 00 270 10.0 12.1\n2020 03 01 04 00 999 99.0 99.0\n",
    "41040.txt": f"{STANDARD}2020 03 01 03 00 270 10.0   MM\n2020 03 01 02 00  MM   MM   MM\n",
    "41040c2020.txt": "YYYY MM DD hh mm DIR SPD GDR GSP GMN\n2020 03 01 03 00 270 10.0 999 99.0 9999\n",
    "4104032020.txt": "YY MM DD hh WD   WSPD GST\n20 03 01 03 270 10.0 12.1\n",
    "41040.drift": "#YY  MM DD hhmm LAT LON WDIR WSPD GST\n2020 03 01 0300 12.5 -40.25 270 10.0 MM\n",
    "latest_obs.txt": "#STN LAT LON YYYY MM DD hh mm WDIR WSPD GST\n"
    "41040 12.5 -40.25 2020 03 01 03 00 270 10 MM",
}


def assert_one_westerly(buoys):
    buoys = buoys.dropna("report")
    assert buoys.time.values == [np.datetime64("2020-03-01T03:00")]
    found = buoys.lat, buoys.lon % 360, buoys.u, buoys.v
    np.testing.assert_allclose(np.ravel(found), [12.5, 319.75, 10, 0], atol=1e-3)


@pytest.mark.parametrize("name", NDBC)
def test_ndbc_layouts(name, saved):
    path = saved(gzip.compress(NDBC[name].encode()), f"{name}.gz")
    assert_one_westerly(read_buoys(path, stations=saved(STATIONS)))


@pytest.mark.parametrize("spelling", ["41040.0", "41 040", "41.040", "4.104E+04", "'41040"])
def test_a_station_that_a_spreadsheet_took_for_a_number(spelling, saved):
    stations = saved(STATIONS.replace(b"41040", spelling.encode()))
    assert_one_westerly(read_buoys(saved(NDBC["41040.txt"].encode(), "41040.txt"), stations=stations))


def test_a_folder_of_files_with_its_stations_table(saved, tmp_path):
    for name, text in NDBC.items():
        saved(text.encode(), name)
    saved((NDBC["4104032020.txt"] + NDBC["41040h2020.txt"]).encode(), "WPOW1.txt")
    buoys = read_buoys(tmp_path, stations=saved(STATIONS)).dropna("report")
    assert sorted(np.unique(buoys.station, return_counts=True)[1]) == [2, len(NDBC)]


def test_stations_of_unknown_height_are_left_out_aloud(saved):
    text = NDBC["latest_obs.txt"] + "\n46001 56.3 -148 2020 03 01 03 00 100 5 MM"
    with pytest.warns(ScatwindWarning, match="1 of its stations, such as 46001"):
        assert_one_westerly(read_buoys(saved(text.encode(), "latest"), stations=saved(STATIONS)))


@pytest.mark.parametrize(
    ("name", "text", "stations", "cause"),
    [
        ("46001.txt", NDBC["41040.txt"], STATIONS, r"station 46001\) has no position.*--buoy-stations"),
        ("buoy.txt", NDBC["41040.txt"], STATIONS, "name starts with no listed station"),
        ("41040.txt", NDBC["41040.txt"], STATIONS + b"41040,13,-40,4", "line 4.*listed twice"),
        ("41040.txt", f"{STANDARD}2020 03 01 03 00 270 1", STATIONS, "line 3 has 7 values"),
        ("41040.spec", "#YY  MM DD hh mm WVHT\n2020 03 01 03 00 1.2", STATIONS, "holds no winds"),
    ],
)
def test_ndbc_refusals(name, text, stations, cause, saved):
    with pytest.raises(InputError, match=cause):
        read_buoys(saved(text.encode(), name), stations=saved(stations))


@pytest.mark.parametrize("layout", ["tao", "cf"])
def test_moorings_in_netcdf(layout, tmp_path):
    def series(height, *values, **attrs):
        return ("time", height, "lat", "lon"), np.reshape(values, (2, 1, 1, 1)), attrs

    coords = {"time": np.array(["2020-03-01T03", "2020-03-01T04"], "M8[ns]"), "lat": [12.5], "lon": [319.75]}
    if layout == "tao":
        coords |= {"depu": [-10.0], "depv": [-10.0]}
        winds = {
            "WU_422": series("depu", 10, 5, units="m s-1"),
            "WV_423": series("depv", 0, 5, units="m s-1"),
        }
        winds["QWS_5401"] = series("deps", 2, 5)
    else:
        coords["height"] = [10.0]
        winds = {"wind_spd": series("height", 10, 99, units="meters/second", standard_name="wind_speed")}
        winds["wind_dir"] = series("height", 270, 999, standard_name="wind_from_direction")
    xr.Dataset(winds, coords).to_netcdf(tmp_path / "mooring.cdf")
    assert_one_westerly(read_buoys(tmp_path / "mooring.cdf"))


def test_real_files(real_data, saved):
    rows = ["46001,56.3,-148.02", "46026,37.75,-122.84", "46076,59.5,-147.99", "ndbc_realtime,32,-75"]
    stations = saved("\n".join(["station,lat,lon", *rows]).encode())
    for path in (real_data / "buoys").iterdir():
        buoys = read_buoys(path, BuoyDefaults(height_m=4), stations=stations)
        assert 3 < np.hypot(buoys.u, buoys.v).mean() < 12
    assert read_buoys(real_data / "buoys" / "met0n140w_dy.cdf").u.mean() < -4  # the trades
