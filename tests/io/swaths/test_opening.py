"""The contract that every swath reader keeps."""

import bz2
import gzip
import io
import subprocess
import sys
import warnings
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from support.backscatter import assert_same_pass, sea_pass
from support.bufr_files import bufr_bytes
from support.swath_files import FORMATS, csv_bytes, eps_bytes, netcdf_bytes

import scatwind
from scatwind.conventions.layout import find_layout
from scatwind.errors import DamagedInputWarning, SwathError, UsageError
from scatwind.io.products.summary import load_product, summarise

EVERY_FORMAT = pytest.mark.parametrize("name", FORMATS)


@cache
def sample(name):
    """A pass with a rejected beam, a missing one and a land cell, and its file."""
    if name == "csv":
        return None, csv_bytes(sea_pass(rows=1))
    instrument, spacing, write = FORMATS[name]
    swath = sea_pass(instrument, spacing=spacing)
    swath.usable[2, 3, 0] = swath.usable[4, 5, 2] = False
    swath.sigma0[4, 5, 2] = np.nan
    swath.land_fraction[6, 7] = 1
    return swath, write(swath)


def zipped(data, name="product.nat", others=("manifest.xml", "EOPMetadata.xml", "__MACOSX/._product.nat")):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for other in others:
            archive.writestr(other, "<xml/>")
        archive.writestr(name, data)
    return buffer.getvalue()


@EVERY_FORMAT
def test_every_format_gives_the_same_pass_whatever_its_name(name, saved):
    swath, data = sample(name)
    found = scatwind.open_swath(saved(data, "misleading.txt"))
    assert_same_pass(found, swath)
    assert found.source_files == "misleading.txt"
    assert "background_u" not in found
    for variable in ("sigma0", "incidence", "look_azimuth", "kp"):
        assert found[variable].dims == ("row", "cell", "beam")
        assert found[variable].dtype == np.float32
        assert found[variable].data.flags.c_contiguous


@EVERY_FORMAT
def test_a_swath_survives_being_saved(name, saved):
    swath = scatwind.open_swath(saved(sample(name)[1]))
    assert swath.attrs.get("level1_software") == (None if name.startswith("swath") else 1002)
    xr.testing.assert_identical(scatwind.open_swath(saved(netcdf_bytes(swath))), swath)


@EVERY_FORMAT
def test_one_pass_gives_the_same_winds_in_every_format(name, saved):
    swath, data = sample(name)
    found, expected = scatwind.retrieve(scatwind.open_swath(saved(data))), scatwind.retrieve(swath)
    assert expected.wind_speed.notnull().mean() > 0.9
    np.testing.assert_allclose(found.wind_speed, expected.wind_speed, atol=0.01)  # the packing's step
    np.testing.assert_allclose(found.wind_dir, expected.wind_dir, atol=0.1)
    np.testing.assert_array_equal(found.wvc_quality_flag, expected.wvc_quality_flag)


@pytest.mark.parametrize(
    "name", ["ascat-bufr", "eps-szo-13", "level1b-netcdf", "swath-netcdf3", "asps", "csv"]
)
@pytest.mark.parametrize(
    "pack", [gzip.compress, bz2.compress, zipped, lambda data: zipped(gzip.compress(data))]
)
def test_compression_changes_nothing(name, pack, saved):
    data = sample(name)[1]
    plain = scatwind.open_swath(saved(data))
    xr.testing.assert_identical(scatwind.open_swath(saved(pack(data))), plain)


def test_a_gzip_that_is_cut_short_keeps_its_whole_records(saved):
    swath = sea_pass(rows=40)
    packed = gzip.compress(eps_bytes(swath))
    with pytest.warns(DamagedInputWarning, match="gzip stream is cut short"):
        found = scatwind.open_swath(saved(packed[: len(packed) // 2]))
    assert 10 < found.sizes["row"] < 30
    assert_same_pass(found, swath.isel(row=slice(found.sizes["row"])))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (gzip.compress(b""), "empty once unpacked"),
        (b"Notes on BUFR files\n", "not a swath"),
        (gzip.compress(b"BUFR" * 99)[:-8] + bytes(8), "gzip file is damaged"),
        (zipped(b"1", others=["second.nat"]), "2 data files"),
        (zipped(b"1")[:-30], "zip file is damaged or cut short"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_named_with_its_cause(data, cause, saved):
    with pytest.raises(SwathError, match=rf"bad\.bin: .*{cause}"):
        scatwind.open_swath(saved(data, "bad.bin"))


def test_only_files_that_exist_are_read(tmp_path):
    with pytest.raises(SwathError, match="absent: no such file"):
        scatwind.open_swath(tmp_path / "absent")
    with pytest.raises(SwathError, match="is a folder"):
        scatwind.open_swath(tmp_path)
    for wrong in ([], None, sea_pass()):
        with pytest.raises(UsageError):
            scatwind.open_swath(wrong)


def test_granules_are_joined_in_time_order_with_each_row_once(saved):
    swath = sea_pass(rows=30, forecast=True)
    late = saved(bufr_bytes(swath.isel(row=slice(12, None))), "late")
    early = saved(eps_bytes(swath.isel(row=slice(15))), "early")
    found = scatwind.open_swath([late, early, late])
    assert_same_pass(found, swath)
    assert found.source_files == "early\nlate"
    assert found.background_u.notnull().all("cell").values.tolist()[15:] == [True] * 15
    assert found.background_u[:12].isnull().all()


def test_a_gap_in_time_parts_the_rows(saved):
    swath = sea_pass(rows=30).drop_isel(row=range(10, 20))
    found = scatwind.open_swath(saved(bufr_bytes(swath)))
    assert find_layout(found.lat.values, found.lon.values, found.time.values).runs == [
        slice(0, 10),
        slice(10, 20),
    ]


@pytest.mark.parametrize(
    "other", [sea_pass(spacing=12.5), sea_pass().assign_attrs(platform="metop-c")], ids=range(2)
)
def test_different_products_are_not_joined(other, saved):
    with pytest.raises(SwathError, match=r"b: it is .* but a is .* separately"):
        scatwind.open_swath([saved(eps_bytes(sea_pass()), "a"), saved(eps_bytes(other), "b")])


@pytest.mark.parametrize("name", ["ascat-bufr", "eps-szo-13", "level1b-netcdf", "swath-netcdf"])
def test_azimuths_of_the_wrong_sense_are_refused(name, saved):
    swath = sea_pass()
    swath["look_azimuth"] = (swath.look_azimuth + 180) % 360
    with pytest.raises(SwathError, match="wrong sense"):
        scatwind.open_swath(saved(FORMATS[name][2](swath)))


@pytest.mark.parametrize("name", ["ers-bufr", "asps"])
def test_the_sense_of_ers_azimuths_is_measured(name, saved):
    swath = sea_pass("ers")
    other_sense = swath.assign(look_azimuth=(swath.look_azimuth + 180) % 360)
    assert_same_pass(scatwind.open_swath(saved(FORMATS[name][2](other_sense))), swath)


@pytest.mark.parametrize("name", ["ers-bufr", "asps"])
def test_ers_kp_from_before_2003_gives_way_to_the_usual_value(name, saved):
    found = scatwind.open_swath(saved(FORMATS[name][2](sea_pass("ers", start="1996-05-01"))))
    np.testing.assert_allclose(found.kp, 0.05)


def test_chunks_give_a_lazy_swath(saved):
    swath, data = sample("eps-szo-13")
    found = scatwind.open_swath(saved(data), chunks=5)
    assert found.sigma0.chunks == ((5, 5, 2), (42,), (3,))
    assert_same_pass(found.compute(), swath)


@pytest.mark.parametrize("name", [*FORMATS, "csv"])
def test_xarray_opens_every_format(name, saved):
    path = saved(sample(name)[1])
    with xr.open_dataset(path, engine="scatwind", drop_variables="kp") as found:
        xr.testing.assert_equal(
            found.drop_vars("row", errors="ignore"), scatwind.open_swath(path).drop_vars("kp")
        )


@pytest.mark.parametrize("options", [{}, {"combine": "nested", "concat_dim": "row", "parallel": True}])
def test_xarray_opens_many_granules(options, saved):
    swath = sea_pass()
    paths = [
        saved(bufr_bytes(swath.isel(row=slice(start, start + 4))), f"{start}.bufr") for start in (0, 4, 8)
    ]
    with xr.open_mfdataset(paths, engine="scatwind", **options) as found:
        assert_same_pass(found.compute(), swath)


def test_threads_read_the_same_values(saved):
    paths = {name: saved(sample(name)[1], name) for name in FORMATS}
    with ThreadPoolExecutor(8) as pool:
        names = [*FORMATS] * 6
        for name, found in zip(names, pool.map(scatwind.open_swath, map(paths.get, names)), strict=True):
            assert_same_pass(found, sample(name)[0])


def test_reading_bufr_loads_no_heavy_library(saved):
    script = "import sys, scatwind; scatwind.open_swath(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output(
        [sys.executable, "-c", script, saved(sample("ascat-bufr")[1])], text=True
    )
    assert not {"torch", "dask", "numba", "scipy", "netCDF4"} & set(modules.split())


def test_summary(saved):
    swath, data = sample("eps-szr-12")
    kind, _, dataset = load_product(saved(data))
    summary = summarise(dataset, kind)
    assert (summary.kind, summary.platform, summary.cells, summary.level1_software) == (
        "swath",
        "metop-b",
        82,
        1002,
    )
    assert (summary.first_time, summary.last_time) == (swath.time.values[0], swath.time.values[-1])


def outcome(path):
    """The swath, or None if the file was refused. Any warning but that of damage is a fault."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        warnings.simplefilter("ignore", DamagedInputWarning)
        try:
            return scatwind.open_swath(path)
        except SwathError as error:
            assert path.name in str(error)
            return None


@EVERY_FORMAT
@settings(max_examples=12)
@given(share=st.floats(0, 1, exclude_max=True))
def test_a_cut_is_always_noticed(name, share, tmp_path_factory):
    swath, data = sample(name)
    (path := tmp_path_factory.getbasetemp() / "cut").write_bytes(data[: int(share * (len(data) - 4))])
    if (found := outcome(path)) is not None:
        assert "cut short" in found.damage
        assert_same_pass(found, swath.isel(row=slice(found.sizes["row"])))


@pytest.mark.parametrize("name", [*FORMATS, "csv"])
@settings(max_examples=15)
@given(seed=st.integers(0, 2**32), count=st.sampled_from([1, 4, 50]), reach=st.sampled_from([0.02, 0.2, 1]))
def test_corruption_gives_possible_values_or_a_refusal(name, seed, count, reach, tmp_path_factory):
    data, rng = np.frombuffer(sample(name)[1], np.uint8).copy(), np.random.default_rng(seed)
    data[rng.integers(0, reach * data.size, count)] = rng.integers(0, 256, count)
    data.tofile(path := tmp_path_factory.getbasetemp() / "corrupt")
    if (found := outcome(path)) is not None:
        usable = found.usable.values
        assert (abs(found.sigma0.values[usable]) <= 100).all()
        assert (abs(found.incidence.values[usable] - 45) <= 35).all()
        assert not (abs(found.lat) > 90).any()


def test_real_files(real_data):
    for path in [*(real_data / "ascat").rglob("*.*"), *(real_data / "twins").iterdir()]:
        swath = scatwind.open_swath(path)
        assert "damage" not in swath.attrs
        assert (np.diff(swath.time) > np.timedelta64(0, "s")).all()
    granules = scatwind.open_swath(sorted((real_data / "ascat/granules").glob("h101*"), reverse=True))
    assert (granules.platform, granules.orbit_number, granules.sizes["row"]) == ("metop-a", 53655, 8 * 48)
