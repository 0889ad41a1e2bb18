import bz2
import gzip
import pickle
import zipfile
from concurrent.futures import ThreadPoolExecutor

import eccodes
import numpy as np
import pytest
import xarray as xr
from support.forecasts import (
    GLOBAL_LAT,
    GLOBAL_LON,
    HOUR,
    START,
    forecast_dataset,
    grib_message,
    grib_messages,
    grid_keys,
    repacked,
    true_wind,
    write_grib,
)
from support.swath_files import netcdf_bytes

from scatwind.errors import DamagedInputWarning, ForecastError
from scatwind.io.forecast import open_forecast

RNG = np.random.default_rng(0)
LAT, LON = RNG.uniform(-90, 90, (20, 50)), RNG.uniform(-180, 360, (20, 50))
HOURS = np.linspace(1, 5, 20)
BILINEAR_ERROR = 0.01  # of the true wind, on a 3° grid


def times(hours):
    return START + np.round(np.asarray(hours) * 3600).astype("timedelta64[s]")


def winds(source, hours=HOURS):
    return np.array(open_forecast(source).winds_at(LAT, LON, times(np.broadcast_to(hours, 20))))


def assert_true(found, hours=HOURS, where=..., tolerance=BILINEAR_ERROR):
    expected = np.array(true_wind(LAT, LON, np.reshape(hours, (-1, 1))))
    np.testing.assert_allclose(found[:, where], expected[:, where], atol=tolerance)


def written(kind, folder, lat, lon):
    if kind == "netcdf":
        forecast_dataset(lat=lat, lon=lon).to_netcdf(folder / "forecast")
        return folder / "forecast"
    return write_grib(folder / "forecast", lat=lat, lon=lon, edition=int(kind[-1]))


@pytest.mark.parametrize("kind", ["netcdf", "grib1", "grib2"])
class TestGrids:
    @pytest.mark.parametrize(
        ("lat", "lon"),
        [
            (GLOBAL_LAT, GLOBAL_LON),
            (GLOBAL_LAT[::-1], GLOBAL_LON - 180),
            (GLOBAL_LAT, np.arange(0, 361, 3.0)),
            (GLOBAL_LAT, GLOBAL_LON[::-1]),
        ],
    )
    def test_global(self, kind, lat, lon, tmp_path):
        found = winds(written(kind, tmp_path, lat, lon))
        assert found.dtype == np.float32
        assert_true(found)
        assert [path.name for path in tmp_path.iterdir()] == ["forecast"]

    @pytest.mark.parametrize("west", [-45, 135])
    @pytest.mark.parametrize("lowest", [-180, 0])
    def test_regional_across_either_seam(self, kind, west, lowest, tmp_path):
        lon = (west + np.arange(0, 91, 3.0) - lowest) % 360 + lowest
        found = winds(written(kind, tmp_path, np.arange(-30, 61, 3.0), lon))
        inside = (LAT > -30) & (LAT < 60) & ((LON - west) % 360 < 90)
        assert_true(found, where=inside)
        assert np.isnan(found[:, ~inside]).all()


def test_a_regional_grid_sorted_into_two_pieces_has_no_wind_between_them():
    lon = np.r_[0:31:3.0, 330:360:3.0]
    assert (np.isfinite(winds(forecast_dataset(lon=lon))[0]) == ((LON + 30) % 360 < 60)).all()


def test_nothing_is_interpolated_between_separate_boxes():
    lat, lon = np.r_[-60:-29:3.0, 0:61:3.0], np.r_[0:61:3.0, 180:241:3.0]
    inside = (LON % 180 < 60) & (abs(LAT) < 60) & ~((LAT > -30) & (LAT < 0))
    found = winds(forecast_dataset(lat=lat, lon=lon))
    assert (np.isfinite(found[0]) == inside).all()
    assert_true(found, where=inside)


def test_a_global_grid_of_cell_centres_reaches_the_poles():
    assert_true(winds(forecast_dataset(lat=np.arange(-88.5, 90, 3), lon=GLOBAL_LON + 1.5)), tolerance=0.25)


@pytest.mark.parametrize("sample", ["reduced_gg_pl_32_grib2", "regular_gg_sfc_grib2"])
def test_gaussian_grids(sample, tmp_path):
    level = {"typeOfLevel": "surface"}
    messages = [
        grib_message(lambda y, x, i=i: true_wind(y, x, 0)[i], sample=sample, **level, shortName=name)
        for i, name in enumerate(["10u", "10v"])
    ]
    (tmp_path / "gaussian").write_bytes(b"".join(messages))
    assert_true(winds(tmp_path / "gaussian", 0), 0, abs(LAT) < 87, tolerance=0.03)


def as_steps(dataset):
    steps = dataset.time.values - START
    return dataset.rename(time="step").assign_coords(step=steps, time=START)


def as_era5_versions(dataset):
    early = dataset.time < times(4)
    return xr.concat([dataset.where(early), dataset.where(~early)], xr.DataArray([1, 5], dims="expver"))


def as_thredds(dataset):
    heights = xr.DataArray([80, 10], dims="height_above_ground1")
    names = {f"{c}10": f"{c}-component_of_wind_height_above_ground" for c in "uv"}
    return (
        xr.concat([dataset + 5, dataset], heights)
        .rename(names | {"time": "time1"})
        .assign_coords(reftime=START)
    )


def with_units(dataset, units):
    return dataset.assign({name: wind.assign_attrs(units=units) for name, wind in dataset.items()})


def in_knots(dataset):
    return with_units(dataset * 3600 / 1852, "knots")


def packed(dataset):
    for wind in dataset.values():
        wind.encoding = {"dtype": "int16", "scale_factor": 0.001, "add_offset": 1.0, "_FillValue": -32767}
    return dataset


LAYOUTS = {
    "valid_time": lambda d: d.rename(time="valid_time").assign_coords(
        number=0, expver=("valid_time", ["1"] * 3)
    ),
    "time + step": as_steps,
    "time + step in hours": lambda d: as_steps(d).assign_coords(step=("step", [0, 3, 6], {"units": "hours"})),
    "cfgrib": lambda d: (
        as_steps(d).expand_dims("time").pipe(lambda s: s.assign_coords(valid_time=s.time + s.step))
    ),
    "expver": as_era5_versions,
    "thredds": as_thredds,
    "wgrib2": lambda d: d.rename(u10="UGRD_10maboveground", v10="VGRD_10maboveground"),
    "transposed": lambda d: d.rename(latitude="lat", longitude="lon").transpose("lon", "time", "lat"),
    "times reversed": lambda d: d.isel(time=[2, 1, 0]),
    "ensemble": lambda d: xr.concat([d, d + 1], "number"),
    "other fields": lambda d: d.assign(u100=d.u10 + 3, v100=d.v10, u=d.u10.expand_dims(level=[850, 500])),
    "thredds beside a 2 m field": lambda d: xr.Dataset(coords={"height_above_ground": 2.0}).merge(
        as_thredds(d)
    ),
    "arco": lambda d: d.rename({f"{c}10": f"10m_{c}_component_of_wind" for c in "uv"}),
    "cfsr": lambda d: d.rename(u10="U_GRD_L103", v10="V_GRD_L103"),
    "meters s-1": lambda d: with_units(d, "meters s-1"),
    "members reversed": lambda d: xr.concat([d + 1, d], xr.DataArray([2, 1], dims="number")),
    "knots": in_knots,
    "packed": packed,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_netcdf_layouts(layout, tmp_path):
    dataset = LAYOUTS[layout](forecast_dataset())
    dataset.to_netcdf(tmp_path / "forecast.nc")
    assert_true(winds(dataset))
    assert_true(winds(tmp_path / "forecast.nc"))


def test_files_split_by_time_and_component_in_a_folder_with_other_things(tmp_path):
    for number, message in enumerate(grib_messages()):
        (tmp_path / f"{number}.grib").write_bytes(b"HUXX01 KWBC 010000\r\r\n" + message)
    (tmp_path / "README").write_text("GRIB files")
    (tmp_path / ".rsync").write_bytes(message[:50])
    assert_true(winds(tmp_path))
    assert_true(winds(list(tmp_path.glob("*.grib"))))


@pytest.mark.parametrize("kind", ["netcdf", "grib2"])
@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress])
def test_compressed_files(kind, compress, saved, tmp_path):
    assert_true(winds(saved(compress(written(kind, tmp_path, GLOBAL_LAT, GLOBAL_LON).read_bytes()))))


def test_a_zip_of_several_files(tmp_path):
    dataset = forecast_dataset()
    with zipfile.ZipFile(path := tmp_path / "download.zip", "w") as archive:
        archive.writestr("accum.nc", netcdf_bytes(dataset.rename(u10="tp", v10="sf")))
        archive.writestr("early.nc", netcdf_bytes(dataset.isel(time=[0])))
        archive.writestr("late.grib", b"".join(grib_messages([3, 6])))
    assert_true(winds(path))
    assert open_forecast(path).files_for(times(1), times(5)) == [path]


def test_one_component_split_over_two_files():
    u, v = forecast_dataset(range(0, 24, 3)).values()
    parts = [u.to_dataset(), v[:3].to_dataset(), v[3:].to_dataset()]
    assert_true(winds(parts, 4 * HOURS), 4 * HOURS)


@pytest.mark.parametrize(("units", "gain"), [("m/s", 1), ("knots", 3600 / 1852)])
def test_an_undeclared_fill_is_not_wind(units, gain):
    dataset = forecast_dataset()
    found = winds(with_units((gain * dataset).where(dataset.latitude < 40, -99), units))
    assert np.isnan(found[:, LAT > 42]).all()
    assert_true(found, where=LAT < 39)


def ensemble_messages(bias, **keys):
    keys = grid_keys(GLOBAL_LAT, GLOBAL_LON) | keys
    pair = true_wind(GLOBAL_LAT[:, None], GLOBAL_LON, 0)
    return [grib_message(wind + bias, **keys, shortName=f"10{c}") for c, wind in zip("uv", pair, strict=True)]


def test_u_and_v_come_from_the_lowest_whole_member_in_any_order(saved):
    (_, v1), (u2, v2), (u3, v3) = (
        ensemble_messages(number - 2, productDefinitionTemplateNumber=1, number=number)
        for number in (1, 2, 3)
    )
    assert_true(winds(saved(u3 + v1 + v2 + u2 + v3), 0), 0)


@pytest.mark.parametrize(
    ("spread", "mean"),
    [
        [{"productDefinitionTemplateNumber": 2, "derivedForecast": code} for code in (2, 0)],
        [{"sample": "regular_ll_sfc_grib1", "marsType": code} for code in ("es", "em")],
    ],
)
def test_an_ensembles_spread_is_not_wind(spread, mean, saved):
    assert_true(winds(saved(b"".join(ensemble_messages(3, **spread) + ensemble_messages(0, **mean))), 0), 0)


def test_a_wave_models_surface_wind(saved):
    keys = grid_keys(GLOBAL_LAT, GLOBAL_LON) | {"parameterCategory": 2, "typeOfFirstFixedSurface": 1}
    pair = enumerate(true_wind(GLOBAL_LAT[:, None], GLOBAL_LON, 0), start=2)
    assert_true(winds(saved(b"".join(grib_message(w, **keys, parameterNumber=n) for n, w in pair)), 0), 0)


@pytest.mark.parametrize("sizes", [{"time": 100_001}, {"time": 2000, "step": 2000}])
def test_too_many_time_steps_are_refused(sizes):
    coords = {"time": START + np.arange(sizes["time"]) * HOUR, "latitude": [0, 1], "longitude": [0, 1]}
    coords |= {"step": np.arange(sizes["step"]) * HOUR} if "step" in sizes else {}
    wind = (*sizes, "latitude", "longitude"), np.broadcast_to(1.0, (*sizes.values(), 2, 2))
    with pytest.raises(ForecastError, match="time steps, over the limit of 100,000"):
        open_forecast(xr.Dataset({"u10": wind, "v10": wind}, coords))


def test_other_grib_fields_are_passed_over(tmp_path):
    keys, ones = grid_keys(GLOBAL_LAT, GLOBAL_LON), np.ones((GLOBAL_LAT.size, GLOBAL_LON.size))
    others = [grib_message(ones, shortName=name, **keys) for name in ("2t", "100u", "100v")]
    others += [grib_message(ones, typeOfLevel="isobaricInhPa", level=10, shortName=c, **keys) for c in "uv"]
    (tmp_path / "all").write_bytes(b"".join(others + grib_messages()))
    assert_true(winds(tmp_path / "all"))


def test_two_fields_in_one_grib_message(tmp_path):
    u, v = grib_messages([3])
    at = 16
    while v[at + 4] != 4:
        at += int.from_bytes(v[at : at + 4])
    both = u[:-4] + v[at:]
    (tmp_path / "ncep").write_bytes(both[:8] + len(both).to_bytes(8) + both[16:])
    assert_true(winds(tmp_path / "ncep"), 3)


def test_grib1_messages_of_over_8_mb(tmp_path):
    lat, lon = np.linspace(90, -90, 1501), np.arange(3000) * 0.12
    assert_true(winds(write_grib(tmp_path / "large", [3], lat, lon, edition=1)), 3)


def test_neutral_winds_are_preferred(tmp_path):
    real = write_grib(tmp_path / "real", edition=1, bias=1)
    neutral = write_grib(tmp_path / "neutral", edition=1, names=("u10n", "v10n"))
    assert not open_forecast(real).neutral
    assert open_forecast([real, neutral]).neutral
    assert_true(winds([real, neutral]))
    with pytest.raises(ForecastError, match="one kind throughout"):
        open_forecast([forecast_dataset([0]), forecast_dataset([3], names=("u10n", "v10n"))])


@pytest.mark.parametrize("edition", [1, 2])
def test_the_latest_run_serves_even_between_its_steps(edition, tmp_path):
    old = write_grib(tmp_path / "z_old", range(13), edition=edition, bias=5)
    new = write_grib(tmp_path / "a_new", [0, 6], edition=edition, run=3)
    forecast = open_forecast(tmp_path)
    assert_true(winds(forecast, HOURS + 3), HOURS + 3)
    assert_true(winds(forecast, 1) - 5, 1)
    assert forecast.files_for(times(4), times(8)) == [new]
    assert forecast.files_for(times(2), times(4)) == [new, old]
    assert forecast.files_for(times(17), times(19)) == []


def test_a_global_grid_fills_in_around_a_finer_regional_one():
    regional = forecast_dataset(lat=np.arange(0, 40.0), lon=np.arange(0, 90.0)) + 1
    inside = (LAT > 0) & (LAT < 39) & (LON % 360 < 89)
    assert_true(winds([forecast_dataset(), regional]) - inside)


def test_one_field_serves_for_six_hours_and_the_wrong_day_is_refused(tmp_path):
    path = write_grib(tmp_path / "one.grib", [0])
    assert_true(winds(path, np.linspace(-6, 6, 20)), 0)
    with pytest.raises(
        ForecastError, match=r"one.grib.*2020-03-01 00:00.*2020-03-02 01:00 to 2020-03-02 05:00"
    ):
        winds(path, HOURS + 24)


def test_a_hole_of_days_is_not_bridged():
    forecast = open_forecast(forecast_dataset([0, 72]))
    assert_true(winds(forecast), 0)
    assert_true(winds(forecast, 70), 72)
    with pytest.raises(ForecastError, match="within 6 hours"):
        winds(forecast, 36)


def test_files_for_sees_a_hole_inside_the_span(tmp_path):
    assert open_forecast(write_grib(tmp_path / "f", [0, 18])).files_for(times(5), times(13)) == []


def test_unknown_positions_and_times_have_no_wind():
    lat, lon = np.array([[0, np.nan, 0]] * 2), np.array([[0, 0, np.nan]] * 2)
    u, _ = open_forecast(forecast_dataset()).winds_at(lat, lon, np.array([START, "NaT"], "datetime64[ns]"))
    assert np.isfinite(u).tolist() == [[True, False, False], [False] * 3]


def test_masked_land_does_not_leak_into_the_sea(tmp_path):
    values = np.where(GLOBAL_LAT[:, None] + 0 * GLOBAL_LON > 0, 9999, 4.0)
    keys = grid_keys(GLOBAL_LAT, GLOBAL_LON) | {"bitmapPresent": 1}
    (tmp_path / "f").write_bytes(b"".join(grib_message(values, shortName=n, **keys) for n in ("10u", "10v")))
    np.testing.assert_allclose(winds(tmp_path / "f")[0], np.where(LAT < 1.5, 4, np.nan), rtol=1e-6)


def test_only_the_times_and_region_needed_are_read():
    read = []

    def note(block):
        read.append(block.size)
        return block

    dataset = forecast_dataset(range(0, 48, 3)).chunk(time=1, latitude=10, longitude=10)
    dataset = dataset.map(lambda wind: wind.copy(data=wind.data.map_blocks(note, meta=np.empty((0, 0, 0)))))
    forecast = open_forecast(dataset)
    assert not read
    forecast.winds_at(np.array([[50.0]]), np.array([[10.0]]), times([4]))
    assert read == [100] * 4


def test_snapshot_ignores_the_date():
    forecast = open_forecast(forecast_dataset())
    for wanted, hours in ((None, 0), ("2020-03-01T04:00", 3), ("2031-01-01", 6)):
        time, sample = forecast.snapshot(wanted)
        assert time == START + hours * HOUR
        assert_true(np.array(pickle.loads(pickle.dumps(sample))(LAT, LON)), hours)


@pytest.mark.parametrize("kind", ["netcdf", "grib2"])
def test_the_index_is_small_and_serves_many_threads(kind, tmp_path):
    path = written(kind, tmp_path, GLOBAL_LAT, GLOBAL_LON)
    stored = pickle.dumps(open_forecast(path))
    assert len(stored) < path.stat().st_size / 10
    with ThreadPoolExecutor(6) as pool:
        for found in pool.map(winds, [pickle.loads(stored), path] * 6):
            assert_true(found)


def test_a_replaced_file_is_indexed_again(tmp_path):
    stale = open_forecast(write_grib(tmp_path / "latest"))
    assert_true(winds(write_grib(tmp_path / "latest", [3])), 3)
    with pytest.raises(ForecastError, match="changed while"):
        winds(stale)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda d: d.drop_vars("v10"), "no 10 m wind .only 10 m eastward"),
        (lambda d: d.rename(u10="u", v10="v").expand_dims(level=[850]), "no 10 m wind"),
        (lambda d: d.isel(time=0, drop=True), "no dates"),
        (lambda d: d.expand_dims(model=2), "2 values of model"),
        (lambda d: d.rename(latitude="y", longitude="x"), "not on a grid of latitude"),
        (lambda d: with_units(d, "Bft"), "units 'Bft'"),
    ],
)
def test_unusable_netcdf_is_refused_by_name(change, cause, tmp_path):
    change(forecast_dataset()).to_netcdf(tmp_path / "bad.nc")
    with pytest.raises(ForecastError, match=f"bad.nc.*{cause}"):
        winds(tmp_path / "bad.nc")


def test_unusable_files_are_refused_by_name(tmp_path):
    regional = grib_message(np.ones(496), gridType="space_view", shortName="10u")
    cases = {
        b"": "neither",
        gzip.compress(regional)[:-20]: "cut short",
        b"\x89HDF\r\n\x1a\n": "cannot be read",
        regional: "space_view grid",
    }
    for content, cause in (cases | {b"".join(grib_messages())[:-100]: "cut short"}).items():
        (tmp_path / "bad").write_bytes(content)
        with pytest.raises(ForecastError, match=f"bad.*{cause}"):
            open_forecast(tmp_path / "bad")
    with pytest.raises(ForecastError, match="absent: No such file"):
        open_forecast(tmp_path / "absent")


COMPLEX = "grid_complex_spatial_differencing"


@pytest.mark.parametrize("packing", ["grid_complex", COMPLEX, "grid_jpeg", "grid_ccsds"])
def test_every_packing_is_read_also_with_gaps_or_a_constant_field(tmp_path, packing):
    def packed(messages):
        (path := tmp_path / str(len(list(tmp_path.iterdir())))).write_bytes(
            b"".join(repacked(message, packing) for message in messages)
        )
        return path

    assert_true(winds(packed(grib_messages())))
    keys = grid_keys(GLOBAL_LAT, GLOBAL_LON)
    gappy = np.where(GLOBAL_LAT[:, None] > 60, 9999, GLOBAL_LON / 30)
    path = packed(
        [
            grib_message(gappy, shortName="u10n", bitmapPresent=1, **keys),
            grib_message(np.full_like(gappy, 3), shortName="v10n", **keys),
        ]
    )
    _, wind = open_forecast(path).snapshot()
    np.testing.assert_allclose(wind(np.zeros(1), np.full(1, 120.0)), [[4], [3]], atol=0.01)


@pytest.mark.parametrize(
    ("packing", "section", "octets"),
    [
        ("grid_simple", 3, (31, 35)),
        ("grid_simple", 5, (6,)),
        (COMPLEX, 5, (20, 32, 33, 36, 37, 47)),
        ("grid_jpeg", 5, (9,)),
        ("grid_jpeg", 7, (15, 17, 19, 21)),
    ],
)
def test_a_damaged_count_is_refused_before_it_can_crash_eccodes(tmp_path, packing, section, octets):
    u, v = (repacked(message, packing) for message in grib_messages((0,)))
    start = 16
    while u[start + 4] != section:
        start += int.from_bytes(u[start : start + 4])
    for octet in octets:
        damaged = bytearray(u + v)
        damaged[start + octet - 1] ^= 0x24
        (path := tmp_path / f"octet{octet}").write_bytes(damaged)
        with pytest.raises(ForecastError, match=f"octet{octet}.*damaged"):
            open_forecast(path).snapshot()[1](np.zeros(1), np.zeros(1))


def test_a_netcdf3_file_cut_short_is_refused(tmp_path):
    dataset = forecast_dataset()
    xr.Dataset(coords=dataset.coords).merge(dataset).to_netcdf(
        path := tmp_path / "cut.nc", format="NETCDF3_64BIT"
    )
    path.write_bytes(path.read_bytes()[:-40000])
    with pytest.raises(ForecastError, match=r"cut.nc.*cut short"):
        winds(path)


def test_a_broken_file_in_a_folder_is_reported_and_left_out(tmp_path):
    (tmp_path / "arriving").write_bytes(write_grib(tmp_path / "whole").read_bytes()[:5000])
    with pytest.warns(DamagedInputWarning, match="arriving"):
        assert_true(winds(tmp_path))


def test_real_files_agree_with_the_positions_that_eccodes_gives(real_data):
    for name in ("ecmwf_regional_2013120500_f006.grib1", "gfs_1p00_2018101000_f003.grib2"):
        with (real_data / "nwp" / name).open("rb") as stream:
            handle = eccodes.codes_grib_new_from_file(stream)
        lat, lon, u = (eccodes.codes_get_array(handle, key) for key in ("latitudes", "longitudes", "values"))
        eccodes.codes_release(handle)
        # GRIB 1 rounds a step of 1/12° to 0.083, and ecCodes lets that error add up.
        distinct, row = np.unique(lat, return_inverse=True)
        lat = np.linspace(distinct[0], distinct[-1], distinct.size)[row]
        _, sample = open_forecast(real_data / "nwp" / name).snapshot()
        np.testing.assert_allclose(sample(lat, lon)[0], u, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "lat", "lon"), [("gfs_thredds_subset.nc", 54.5, 13.5), ("gfs_wave.grib2", 25, -70)]
)
def test_real_layouts_have_winds(name, lat, lon, real_data):
    _, sample = open_forecast(real_data / "layouts" / name).snapshot()
    assert 0 < np.hypot(*sample(np.array([lat]), np.array([lon]))) < 30
