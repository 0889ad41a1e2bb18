import gzip
import socket

import numpy as np
import pytest
import xarray as xr
from support.swath_files import netcdf_bytes

import scatwind
from scatwind.errors import InputError
from scatwind.io.files.netcdf import load_netcdf, open_netcdf

WINDS = xr.Dataset(
    {"u": (("time", "x"), np.arange(1, 13, dtype="i2").reshape(4, 3)), "v": ("time", np.ones(4))}
)
KINDS = pytest.mark.parametrize("kind", ["NETCDF4", "NETCDF3_CLASSIC", "NETCDF3_64BIT", "NETCDF3_64BIT_DATA"])


def load_lazily(path):
    with open_netcdf(path) as dataset:
        return dataset.compute()


BOTH_WAYS = pytest.mark.parametrize("load", [load_netcdf, load_lazily])


@KINDS
@BOTH_WAYS
@pytest.mark.parametrize("unlimited", [[], ["time"]])
def test_a_whole_file_is_read_and_a_cut_one_is_noticed(kind, load, unlimited, saved):
    data = netcdf_bytes(WINDS, format=kind, unlimited_dims=unlimited)
    for whole in (data, gzip.compress(data)):
        xr.testing.assert_identical(load(saved(whole)), WINDS)
    for cut in (data[:-3], data[:60], gzip.compress(data)[:-20]):
        with pytest.raises(InputError, match=r"input: .*cut short"):
            load(saved(cut))


@BOTH_WAYS
def test_a_damaged_heap_is_refused_before_the_library_loops_on_it(load, saved):
    data = bytearray(netcdf_bytes(WINDS))
    size_of_first_object = data.index(b"GCOL") + 24
    data[size_of_first_object + 1] = 0x0A
    with pytest.raises(InputError, match="damaged"):
        load(saved(data))


@pytest.mark.parametrize("load", [load_netcdf, load_lazily, scatwind.open_swath])
def test_a_url_is_never_fetched(load):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        with pytest.raises(InputError, match="only local files"):
            load(f"http://127.0.0.1:{server.getsockname()[1]}/winds.nc")
        with pytest.raises(BlockingIOError):
            server.accept()


@BOTH_WAYS
def test_a_single_precision_scale_loses_no_time_or_place(load, saved):
    seconds, micro_deg = np.int32(540_879_301 + 4 * np.arange(3)), np.int32([179_999_999, -1, 100_000_001])
    stored = xr.Dataset(
        {
            "time": ("row", seconds, {"units": "seconds since 2000-01-01", "scale_factor": np.float32(1)}),
            "lon": ("row", micro_deg, {"scale_factor": np.float32(1e-6)}),
        }
    )
    found = load(saved(netcdf_bytes(stored)))
    np.testing.assert_array_equal(found.time, np.datetime64("2000-01-01") + seconds.astype("m8[s]"))
    np.testing.assert_allclose(found.lon, micro_deg / 1e6, rtol=1e-12)


def test_eumetsats_real_row_times_keep_their_seconds(real_data):
    with open_netcdf(real_data / "layouts" / "eumetsat_soil_moisture_53652.nc") as dataset:
        assert set(np.diff(dataset.utc_line_nodes) / np.timedelta64(1, "s")) == {3, 4}


def test_a_file_can_be_opened_undecoded(saved):
    stored = xr.Dataset({"u": ("x", np.int16([150]), {"scale_factor": 0.01})})
    with open_netcdf(saved(netcdf_bytes(stored)), decode_cf=False) as dataset:
        assert dataset.u.values == [150]
