import gzip

import netCDF4
import numpy as np
import pytest
import xarray as xr
from support.backscatter import sea_pass
from support.bufr_files import bufr_bytes, bufr_messages

import scatwind
from scatwind.conventions import level2
from scatwind.conventions.angles import components
from scatwind.conventions.flags import Flag, flagged, trusted
from scatwind.errors import DamagedInputWarning, InputError
from scatwind.io.products.level2 import SHOWN, NotLevel2, as_level2, read_level2
from scatwind.io.products.passes import open_level2
from scatwind.io.products.winds import open_winds

SWATH = sea_pass(rows=4)
LAT, LON = SWATH.lat.values, SWATH.lon.values
TIME = np.datetime64("2022-06-27T07:47:52") + np.arange(4) * np.timedelta64(4, "s")
SPEED, WIND_TO = 7.5, 260.0


def marked(*firsts):
    """Flags that are clear except in the first cells."""
    flags = np.zeros(LAT.shape, np.int32)
    flags[0, : len(firsts)] = firsts
    return flags


def osisaf(time=TIME):
    arrays = {"lat": LAT, "lon": LON % 360, "time": time[:, None].repeat(42, 1)}
    arrays |= {
        "wind_speed": 0 * LAT + SPEED,
        "wind_dir": 0 * LAT + WIND_TO,
        "wvc_quality_flag": marked(512, 1024),
    }
    l2 = level2.dataset(arrays, {"source": "HY-2B HSCAT", "institution": "EUMETSAT/OSI SAF/KNMI"})
    attrs = l2.wvc_quality_flag.attrs
    attrs["flag_meanings"] = attrs["flag_meanings"].replace(
        "rain_flag_not_usable", "not_usable_for_visualisation"
    )
    return l2


def write_osisaf(path):
    osisaf().to_netcdf(path)


def write_cfosat(path):
    grid = ("numrows", "numcells")
    arrays = {"wvc_lat": LAT, "wvc_lon": LON, "wvc_quality": marked(512, 64) + 16}
    arrays |= {"wind_speed_selection": 0 * LAT + SPEED, "wind_dir_selection": 0 * LAT + WIND_TO}
    stored = xr.Dataset(
        {name: (grid, values) for name, values in arrays.items()}, attrs={"platform": "CFOSAT"}
    )
    stored["row_time"] = "numrows", np.array([f"{time}Z" for time in TIME], "S20")
    stored["wind_speed"] = (*grid, "numambigs"), np.ones((*LAT.shape, 4))
    stored.to_netcdf(path)


def write_windrad(path):
    """Its dual band has no winds, and its Ku band has other ones."""
    with netCDF4.Dataset(path, "w") as file:
        file.setncatts({"Satellite Name": "FY-3E", "Sensor Name": "WindRAD"})
        for band, speed in {"Dual_band": 32767, "C_band": 100 * SPEED, "Ku_band": 100}.items():
            group = file.createGroup(band)
            dims = [
                group.createDimension(name, size).name for name, size in zip("yx", LAT.shape, strict=True)
            ]
            for name, dtype, values, slope, fill in [
                ("wvc_lat", "f4", LAT, 0, 65535),
                ("wvc_lon", "f4", LON, 1, 65535),
                ("wind_speed_selected", "i2", 0 * LAT + speed, 0.01, 32767),
                ("wind_dir_selected", "i2", 0 * LAT + 10 * WIND_TO, 0.1, 32767),
                ("day_count", "u2", np.full(4, 8212), 1, 65535),
                ("millisecond_count", "u4", 712_720_000 + 40_000 * np.arange(4), 0.1, 2**32 - 1),
                ("wvc_quality_flag", "i4", marked(1 << 9, 1 << 16), 1, 2**31 - 1),
            ]:
                variable = group.createVariable(name, dtype, dims[: values.ndim])
                variable[:] = values
                variable.setncatts({"Slope": np.float32(slope), "Intercept": 0.0, "Fill_Value": fill})
            variable.Description = "Bit9:rain_detected Bit16:not_enough_good_sigma0_for_wind_retrieval."


WINDS = {
    (1, "centre"): 99,
    (1, "windVectorCellQuality"): marked(512 + 131072, 131072),
    (1, "indexOfSelectedWindVector"): 2,
    (1, "windSpeedAt10M"): 9,
    (1, "windDirectionAt10M"): WIND_TO,
    (2, "windSpeedAt10M"): SPEED,
    (2, "windDirectionAt10M"): WIND_TO - 180,
    (2, "likelihoodComputedForSolution"): -1,
}
DATED = SWATH.assign_coords(time=("row", TIME))


def write_bufr(path):
    path.write_bytes(b"".join(reversed(bufr_messages(DATED, rows_each=2, changes=WINDS))))


MAKERS = {
    write_osisaf: ("HY-2B", "hscat", "EUMETSAT/OSI SAF/KNMI"),
    write_cfosat: ("CFOSAT", "scat", "NSOAS"),
    write_windrad: ("FY-3E", "windrad", "CMA/NSMC"),
    write_bufr: ("metop-b", "ascat", "EUMETSAT/OSI SAF/KNMI"),
}


@pytest.mark.parametrize("write", MAKERS)
@pytest.mark.parametrize("read", [read_level2, open_winds])
def test_every_maker_comes_out_in_our_layout(write, read, tmp_path):
    write(path := tmp_path / "winds")
    path.write_bytes(gzip.compress(path.read_bytes()))
    l2 = read(path)
    assert (l2.platform, l2.instrument, l2.institution) == MAKERS[write]
    np.testing.assert_array_equal(level2.row_times(l2), TIME)
    for name, expected in {"lat": LAT, "lon": LON % 360, "wind_speed": SPEED, "wind_dir": WIND_TO}.items():
        np.testing.assert_allclose(l2[name], expected, atol=1e-3)
    flags = l2.wvc_quality_flag.values
    assert flags[0, 0] == Flag.RAIN | Flag.REJECTED
    assert not trusted(flags[0, 1], speed_only=True)
    assert np.count_nonzero(flags) == 2
    xr.testing.assert_identical(as_level2(l2), l2)


def test_a_dataset_that_xarray_opened(tmp_path):
    write_cfosat(path := tmp_path / "winds.nc")
    xr.testing.assert_identical(as_level2(xr.load_dataset(path)), read_level2(path))


@pytest.mark.parametrize("write", MAKERS)
def test_info_credits_every_maker(write, cli, tmp_path):
    write(path := tmp_path / "winds")
    status, out, err = cli("info", path)
    assert (status, err) == (0, "")
    assert all(text in out for text in (*MAKERS[write], "Level 2 winds", "166 of 168 cells"))


def test_wind_bufr_keeps_its_aliases_and_its_whole_messages(saved):
    first, second = bufr_messages(DATED, rows_each=2, changes=WINDS)
    with pytest.warns(DamagedInputWarning, match="input: the message at byte"):
        l2 = read_level2(saved(first + second[:-9]))
    cell = l2.isel(NUMROWS=-1, NUMCELLS=0)
    assert (l2.sizes["NUMROWS"], cell.selected_alias) == (2, 1)
    np.testing.assert_allclose(cell.alias_dir, [80, 260, np.nan, np.nan])
    np.testing.assert_allclose(cell.alias_probability[1], 0.1)


def test_backscatter_is_not_level2(saved):
    for data in (bufr_bytes(SWATH), bufr_bytes(sea_pass("ers")), b"lat,lon"):
        with pytest.raises(NotLevel2, match="input: not Level 2"):
            read_level2(saved(data))


def test_merged_orbits_lie_end_to_end_in_order_of_time(tmp_path):
    later = TIME + np.timedelta64(100, "m")
    later[-1] = np.datetime64("NaT", "s")  # padding
    xr.concat([osisaf(later), osisaf()], "subset_index", coords="all").to_netcdf(
        path := tmp_path / "merged.nc"
    )
    np.testing.assert_array_equal(level2.row_times(read_level2(path)), [*TIME, *later[:-1]])
    np.testing.assert_array_equal(open_level2(path).wind_speed, read_level2(path).wind_speed)


def test_a_subset_with_no_flags_is_described_but_never_trusted(cli, tmp_path):
    osisaf().drop_vars("wvc_quality_flag").to_netcdf(path := tmp_path / "subset.nc")
    assert "lacks             wvc_quality_flag" in cli("info", path).out
    assert read_level2(path, required=SHOWN).wind_speed.notnull().all()
    with pytest.raises(
        InputError, match=r"subset.nc: .*no wvc_quality_flag, which tells good winds from bad"
    ):
        scatwind.grid([path])


@pytest.mark.parametrize("pattern", ["CFO*", "FY3E*", "oscat*", "*merged*"])
def test_the_real_trades_blow_west(pattern, real_data):
    [path] = (real_data / "level2").glob(pattern)
    l2 = read_level2(path)
    flags = l2.wvc_quality_flag.values
    u, _ = components(l2.wind_speed.values, l2.wind_dir.values)
    trades = (abs(abs(l2.lat.values) - 15) < 7) & trusted(flags) & ~flagged(flags, Flag.LAND)
    assert np.nanmedian(u[trades]) < -2
