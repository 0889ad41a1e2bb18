import json
import shutil
import subprocess

import eccodes
import numpy as np
import pytest
from support.backscatter import assert_same_pass, sea_pass
from support.bufr_files import bufr_bytes, bufr_messages, land_station_message

import scatwind
from scatwind.errors import DamagedInputWarning, SwathError

BOTH = pytest.mark.parametrize("instrument", ["ascat", "ers"])
pytestmark = pytest.mark.filterwarnings("error::scatwind.errors.DamagedInputWarning")


@BOTH
@pytest.mark.parametrize("edition", [3, 4])
@pytest.mark.parametrize("compressed", [True, False])
def test_editions_and_compression(instrument, edition, compressed, saved):
    swath = sea_pass(instrument, rows=3)
    swath.sigma0[1, 2, 0], swath.usable[1, 2, 0] = np.nan, False
    data = bufr_bytes(swath, rows_each=2, edition=edition, compressed=compressed)
    assert_same_pass(scatwind.open_swath(saved(data)), swath)


def test_the_older_soil_moisture_sequence(saved):
    assert_same_pass(
        scatwind.open_swath(saved(bufr_bytes(sea_pass(), sequence=[312058, 312060]))), sea_pass()
    )


@pytest.mark.parametrize("compressed", [True, False])
def test_the_forecast_is_turned_from_from_to_towards(compressed, saved):
    swath = sea_pass(rows=2, forecast=True)
    found = scatwind.open_swath(saved(bufr_bytes(swath, compressed=compressed)))
    for name in ("background_u", "background_v"):
        np.testing.assert_allclose(found[name], swath[name], atol=1e-3)


@BOTH
def test_bulletins_strays_other_kinds_repeats_and_disorder(instrument, saved):
    swath = sea_pass(instrument)
    a, b, c = bufr_messages(swath, rows_each=4)
    overlap = bufr_bytes(swath.isel(row=slice(3, 6)))
    heading = b"\r\r\n\x030001777700\x01\r\r\n001\r\r\nISXX01 EUMP 142359 BUFR DATA\r\r\n"
    data = heading + heading.join([c, land_station_message(), a, overlap, c + bytes(99), b]) + b"\r\r\n\x03"
    assert_same_pass(scatwind.open_swath(saved(data)), swath)


def test_constant_and_wholly_missing_fields(saved):
    changes = {(rank, "radiometricResolutionNoiseValue"): np.nan for rank in (1, 2)}
    changes |= {(3, "radiometricResolutionNoiseValue"): 3.0, (1, "pixelSizeOnHorizontal1"): np.nan}
    changes |= {
        (rank, name): np.nan for rank in (1, 2, 3) for name in ("landFraction", "ascatSigma0Usability")
    }
    found = scatwind.open_swath(saved(bufr_bytes(sea_pass(at=(23, 10)), changes=changes)))  # in the Sahara
    np.testing.assert_allclose(found.kp[5, 5], [0.022, 0.022, 0.03])
    assert found.usable.all()
    assert (found.land_fraction == 1).all()


@BOTH
def test_absent_cells_become_nan(instrument, saved):
    swath = sea_pass(instrument)
    present = np.ones(swath.lat.shape, bool)
    present[0, :3] = present[5, 4:9] = present[6, -11:] = present[11, 1::2] = False
    found = scatwind.open_swath(saved(bufr_bytes(swath, rows_each=7, present=present)))
    np.testing.assert_allclose(found.sigma0, np.where(present[..., None], swath.sigma0, np.nan), atol=1e-4)
    np.testing.assert_array_equal(found.usable.all("beam"), present)
    np.testing.assert_array_equal(found.lat.notnull(), present)


def test_rows_that_are_split_between_messages(saved):
    swath, left = sea_pass(), np.arange(42) < 21
    data = bufr_bytes(swath, present=~left) + bufr_bytes(swath, present=left)
    assert_same_pass(scatwind.open_swath(saved(data)), swath)


@pytest.mark.parametrize(
    ("bit", "usable"),
    [(1, "011"), (3, "110"), (5, "101"), (7, "000"), (9, "111"), (10, "111"), (11, "111"), (12, "000")],
)
def test_ers_flags(bit, usable, saved):
    data = bufr_bytes(sea_pass("ers", rows=2), changes={(1, "windProductConfidenceData"): 1 << (13 - bit)})
    assert (scatwind.open_swath(saved(data)).usable == [digit == "1" for digit in usable]).all()


@pytest.mark.parametrize("spacing", [25.0, 12.5])
@pytest.mark.parametrize("towards_radar", [True, False])
def test_ers_in_the_ascat_sequence(spacing, towards_radar, saved):
    swath = sea_pass("ers", spacing=spacing)
    stored = swath if towards_radar else swath.assign(look_azimuth=swath.look_azimuth + 180)
    assert_same_pass(scatwind.open_swath(saved(bufr_bytes(stored, sequence=[312061]))), swath)


@pytest.mark.parametrize(("instrument", "code"), [("ascat", 190), ("ers", 142)])
def test_messages_that_name_an_instrument_but_no_satellite(instrument, code, saved):
    changes = {(1, "satelliteIdentifier"): np.nan, (1, "satelliteInstruments"): code}
    found = scatwind.open_swath(saved(bufr_bytes(sea_pass(instrument), sequence=[312061], changes=changes)))
    assert (found.platform, found.instrument) == ("unknown", instrument)


@pytest.mark.parametrize("padding", [b"\x9c", bytes(4), bytes(700)])
def test_a_length_that_counts_padding(padding, saved):
    swath = sea_pass()
    padded = [
        overwritten(message, 4, len(message + padding).to_bytes(3)) + padding
        for message in bufr_messages(swath, rows_each=4)
    ]
    assert_same_pass(scatwind.open_swath(saved(b"".join(padded))), swath)


def overwritten(message, at, new):
    return message[:at] + new + message[at + len(new) :]


SECTION_3, SECTION_4 = 30, 39
HARM = {
    "cut": lambda message: message[:500],
    "start": lambda message: overwritten(message, 0, b"XX"),
    "end": lambda message: message[:-4] + b"0000",
    "length": lambda message: overwritten(message, 4, b"\x70"),
    "edition": lambda message: overwritten(message, 7, b"\x63"),
    "section length": lambda message: overwritten(message, SECTION_3 + 1, b"\x01"),
    "too many subsets": lambda message: overwritten(message, SECTION_3 + 4, b"\xff"),
    "too few subsets": lambda message: overwritten(message, SECTION_3 + 5, b"\x02"),
    "descriptor": lambda message: overwritten(message, SECTION_3 + 8, b"\x07"),
    "ones": lambda message: overwritten(message, SECTION_4 + 4, b"\xff" * 400),
    "zeros": lambda message: overwritten(message, SECTION_4 + 200, bytes(400)),
}


@BOTH
@pytest.mark.parametrize("harm", HARM)
def test_messages_around_a_damaged_one_are_kept(instrument, harm, saved, capfd):
    swath = sea_pass(instrument)
    a, b, c = bufr_messages(swath, rows_each=4)
    with pytest.warns(DamagedInputWarning, match=f"input: the message at byte {len(a)} is damaged"):
        found = scatwind.open_swath(saved(a + HARM[harm](b) + c))
    assert_same_pass(found, swath.drop_isel(row=range(4, 8)))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("length", [1, 4, 7, 40])
def test_a_cut_in_the_first_bytes_of_a_message_is_noticed(length, saved):
    a, b = bufr_messages(sea_pass(rows=2), rows_each=1)
    with pytest.warns(DamagedInputWarning):
        assert scatwind.open_swath(saved(a + b[:length])).sizes["row"] == 1


def test_cells_with_an_impossible_time_are_reported(saved):
    month = np.where(np.arange(12) == 1, 14, 3)[:, None]
    with pytest.warns(DamagedInputWarning, match=r"left out \(42\)"):
        found = scatwind.open_swath(saved(bufr_bytes(sea_pass(), changes={(1, "month"): month})))
    assert_same_pass(found, sea_pass().drop_isel(row=1))


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (land_station_message, "neither ASCAT"),
        (lambda: bufr_bytes(sea_pass())[:-9], "cut short, and no whole"),
        (lambda: bufr_bytes(sea_pass()) + bufr_bytes(sea_pass("ers")), "mixes ers-2 and metop-b"),
        (lambda: bufr_bytes(sea_pass()) + bufr_bytes(sea_pass(spacing=12.5)), "mixes 25 and 12.5 km"),
    ],
)
def test_files_that_give_no_single_swath(make, cause, saved):
    with pytest.raises(SwathError, match=cause):
        scatwind.open_swath(saved(make()))


@pytest.mark.skipif(not shutil.which("bufr_dump"), reason="needs ecCodes' command-line tools")
@BOTH
def test_bufr_dump_confirms_our_test_files(instrument, saved):
    swath = sea_pass(instrument, rows=2)
    dump = json.loads(subprocess.check_output(["bufr_dump", "-jf", saved(bufr_bytes(swath))]))
    sigma0 = [item["value"] for item in dump["messages"] if item["key"] == "backscatter"][:3]
    np.testing.assert_allclose(np.transpose(sigma0), swath.sigma0.values.reshape(-1, 3), atol=1e-4)


def test_real_messages_match_what_eccodes_reads_unaided(real_data):
    for path in (real_data / "ascat/messages").iterdir():
        swath = scatwind.open_swath(path)
        with path.open("rb") as stream:
            handle = eccodes.codes_bufr_new_from_file(stream)
        eccodes.codes_set(handle, "unpack", 1)
        for key, found in {"#3#backscatter": swath.sigma0[..., 2], "#1#longitude": swath.lon}.items():
            values = eccodes.codes_get_double_array(handle, key)
            expected = np.where(values == eccodes.CODES_MISSING_DOUBLE, np.nan, values)
            np.testing.assert_allclose(found.values.ravel(), np.broadcast_to(expected, found.size), atol=1e-4)
        eccodes.codes_release(handle)
