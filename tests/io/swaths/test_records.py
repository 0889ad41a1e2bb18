"""EPS native and ASPS, and the independent readers that confirm our test files."""

import numpy as np
import pytest
from support.backscatter import assert_same_pass, sea_pass
from support.swath_files import asps_bytes, eps_bytes, eps_dummy, eps_rows, level1b_netcdf_bytes

import scatwind
from scatwind.errors import DamagedInputWarning, SwathError

pytestmark = pytest.mark.filterwarnings("error::scatwind.errors.DamagedInputWarning")
#: Instrument, writer and record size.
BINARIES = {"eps": ("ascat", eps_bytes, 3437), "asps": ("ers", asps_bytes, 1799)}


@pytest.mark.parametrize(("version", "size"), [(12, 4193), (13, 3437)])
def test_eps_records_have_the_published_size(version, size):
    assert len(eps_rows(sea_pass(), version)[0]) == size


@pytest.mark.parametrize("version", [12, 13])
def test_dummy_records_leave_a_gap(version, saved):
    swath = sea_pass()
    rows = eps_rows(swath, version)
    records = [eps_dummy(), *rows[:3], eps_dummy(), eps_dummy(), *rows[7:], eps_dummy()]
    found = scatwind.open_swath(saved(eps_bytes(swath, version=version, records=records)))
    assert_same_pass(found, swath.drop_isel(row=range(3, 7)))


def test_eps_granules_end_to_end(saved):
    swath = sea_pass()
    first, second = swath.isel(row=slice(6)), swath.isel(row=slice(6, None))
    assert_same_pass(scatwind.open_swath(saved(eps_bytes(first) + eps_bytes(second))), swath)
    with pytest.raises(SwathError, match="different products"):
        scatwind.open_swath(saved(eps_bytes(first) + eps_bytes(second.assign_attrs(platform="metop-a"))))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"PRODUCT_TYPE": "SZF"}, "only ASCAT Level 1B SZO and SZR"),
        ({"FORMAT_MAJOR_VERSION": 11}, "format '11', not 12 or 13"),
        ({"FORMAT_MAJOR_VERSION": 12}, "no measurements"),
        ({"SPACECRAFT_ID": "N19"}, "spacecraft is 'N19'"),
        ({"records": [eps_dummy()]}, "headers or dummies"),
    ],
)
def test_other_eps_products_are_named(changes, cause, saved):
    with pytest.raises(SwathError, match=cause):
        scatwind.open_swath(saved(eps_bytes(sea_pass(), **changes)))


@pytest.mark.parametrize("name", BINARIES)
@pytest.mark.parametrize(
    ("harm", "lost"),
    [
        (lambda data, at: data[:at] + bytes(12) + data[at + 12 :], [5]),
        (lambda data, at: data[: at + 600] + data[at + 700 :], [5]),
        (lambda data, at: data[: at + 600] + b"noise" + data[at + 600 :], [5]),
        (lambda data, at: data[: at + 600], range(5, 12)),
        (lambda data, at: data[:at], range(5, 12)),
    ],
    ids=["header", "bytes lost", "bytes added", "cut within", "cut between"],
)
def test_records_around_a_damaged_one_are_kept(name, harm, lost, saved):
    instrument, write, size = BINARIES[name]
    data = write(swath := sea_pass(instrument))
    at = len(data) - 7 * size
    with pytest.warns(DamagedInputWarning, match=f"record at byte {at} is damaged"):
        found = scatwind.open_swath(saved(harm(data, at)))
    assert_same_pass(found, swath.drop_isel(row=lost))


@pytest.mark.parametrize(
    ("name", "offset", "wrong"),
    [("eps", 0, b"\3"), ("eps", 24, b"\xff"), ("asps", 7, b"XYZ")],
    ids=["class", "time of day", "month"],
)
def test_a_record_with_an_impossible_header_is_lost(name, offset, wrong, saved):
    instrument, write, size = BINARIES[name]
    data = write(swath := sea_pass(instrument))
    at = len(data) - 7 * size + offset
    with pytest.warns(DamagedInputWarning, match=f"record at byte {at - offset} is damaged"):
        found = scatwind.open_swath(saved(data[:at] + wrong + data[at + len(wrong) :]))
    assert_same_pass(found, swath.drop_isel(row=5))


def test_a_yaw_error_rejects_all_beams(saved):
    yawing = np.arange(12)[:, None] < 4
    found = scatwind.open_swath(saved(asps_bytes(sea_pass("ers"), confidence=yawing << 14)))
    assert not found.usable[:4].any()
    assert found.usable[4:].all()


@pytest.mark.parametrize("counted", [0, 3])
def test_the_zero_records_that_end_an_asps_file_are_no_damage(counted, saved):
    data = bytearray(asps_bytes(swath := sea_pass("ers")) + bytes(3 * BINARIES["asps"][2]))
    data[74:78] = (swath.sizes["row"] + counted).to_bytes(4)
    assert_same_pass(scatwind.open_swath(saved(data)), swath)


def test_asps_kp_in_percent(saved):
    assert_same_pass(scatwind.open_swath(saved(asps_bytes(sea_pass("ers"), kp_scale=1e-5))), sea_pass("ers"))


@pytest.mark.parametrize("spacing", [25.0, 12.5])
@pytest.mark.parametrize("version", [12, 13])
def test_the_ascat_package_confirms_our_eps_files(version, spacing, saved):
    eps_native = pytest.importorskip("ascat.read_native.eps_native")
    swath = sea_pass(spacing=spacing, at=(60, 10))
    swath.land_fraction[:] = np.linspace(0, 1, swath.sizes["cell"]).round(3)
    swath.usable[1, 2, 0] = False
    rows = eps_native.EPSProduct(str(saved(eps_bytes(swath, version=version)))).read()[-1]
    expected = {"SIGMA0_TRIP": swath.sigma0, "INC_ANGLE_TRIP": swath.incidence, "KP": swath.kp}
    expected |= {
        "AZI_ANGLE_TRIP": swath.look_azimuth - 180,
        "LATITUDE": swath.lat,
        "LONGITUDE": swath.lon % 360,
    }
    expected |= {"F_USABLE": 2 * ~swath.usable}
    expected["F_LAND" if version == 12 else "LAND_FRAC"] = swath.land_fraction + 0 * swath.kp
    for name, values in expected.items():
        np.testing.assert_allclose(rows[name].ravel(), values.values.ravel(), atol=1e-4, err_msg=name)
    assert rows["UTC_LINE_NODES"].ravel()[0].tolist() == (1899, 86_380_000)


def test_the_ascat_package_confirms_our_netcdf_files(saved):
    nc = pytest.importorskip("ascat.read_native.nc")
    swath = sea_pass()
    cells, header = nc.AscatL1bNcFile(str(saved(level1b_netcdf_bytes(swath), "l1b.nc"))).read(generic=True)
    assert (header["orbit_start"], header["platform_id"]) == (12345, "1")
    np.testing.assert_array_equal(cells["time"][::42], swath.time)
    np.testing.assert_allclose(cells["sig"], swath.sigma0.values.reshape(-1, 3), atol=1e-4)
    np.testing.assert_allclose(
        cells["azi"], (swath.look_azimuth.values.reshape(-1, 3) + 180) % 360, atol=1e-4
    )


@pytest.mark.parametrize("spacing", [25.0, 12.5])
def test_erspy_confirms_our_asps_files(spacing, saved):
    asps = pytest.importorskip("erspy.asps")
    swath = sea_pass("ers", spacing=spacing)
    swath.usable[1, 2, 0], swath.land_fraction[3, 4] = False, 1
    file = asps.read_ers_asps_level2(saved(asps_bytes(swath)))
    assert (file["mph"]["spacecraft"], file["sph"]["abs_orbit_nr"], file["sph"]["wsp_version"]) == (
        2,
        12345,
        1002,
    )
    lines = file["dsr"]["line"][0]
    assert lines["dsr_hdr"]["utc_time"][0] == b"14-MAR-2005 23:59:40.000"
    expected = {"sigma_aft": 1e7 * swath.sigma0[..., 2], "inc_mid": 10 * swath.incidence[..., 1]}
    expected |= {"kp_fore": 1000 * swath.kp[..., 0], "lat": 1000 * swath.lat, "lon": 1000 * (swath.lon % 360)}
    expected |= {"look_angle_mid": 10 * ((swath.look_azimuth[..., 1] + 180) % 360)}
    expected |= {"ncd1": 4 * ~swath.usable[..., 0], "geophysical_pcd": swath.land_fraction}
    for name, values in expected.items():
        np.testing.assert_allclose(lines["node"][name], values, rtol=1e-5, err_msg=name)
