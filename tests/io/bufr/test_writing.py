import shutil
import subprocess

import numpy as np
import pytest
from pybufrkit.decoder import Decoder, generate_bufr_message
from support.backscatter import sea_pass

import scatwind
from scatwind.conventions.angles import turn_deg
from scatwind.errors import InputError, UsageError
from scatwind.io.products.level2 import read_level2

BACKSCATTER, FLAGS, COUNT, SELECTED, SPEED, DIRECTION, LIKELIHOOD = (
    21062,
    21155,
    21101,
    21102,
    11012,
    11011,
    21104,
)


def decoded(path):
    """By pybufrkit, which is not built on ecCodes: the messages, and (subset, repeat) by descriptor."""
    messages = list(generate_bufr_message(Decoder(), path.read_bytes()))
    data = [message.template_data.value for message in messages]
    codes = np.array([descriptor.id for descriptor in data[0].decoded_descriptors_all_subsets[0]])
    values = np.concatenate([np.array(each.decoded_values_all_subsets, float) for each in data])
    return messages, {code: values[:, codes == code] for code in set(codes)}


@pytest.fixture(scope="module", params=["ascat", "ers"])
def written(request, tmp_path_factory):
    swath = sea_pass(request.param, rows=7, forecast=True)
    swath.land_fraction[2, 3], swath.usable[3, 4, 1], swath.sigma0[4, 5, 0] = 1, False, -70
    l2, path = scatwind.retrieve(swath), tmp_path_factory.mktemp("bufr") / "winds.bufr"
    l2.wind_dir_confidence[0] = 0.8
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("scatwind.io.bufr.writing.MESSAGE_CELLS", 100)
        scatwind.write_bufr(swath, l2, path, centre=74)
    return swath, l2, path


def test_a_second_decoder_finds_the_backscatter_and_the_winds(written):
    swath, l2, path = written
    messages, values = decoded(path)
    assert len(messages) > 1 and {m.n_subsets.value % swath.sizes["cell"] for m in messages} == {0}
    assert (messages[0].originating_centre.value, messages[0].unexpanded_descriptors.value) == (74, [312061])
    sigma0 = swath.sigma0.where(swath.sigma0 > -50).values  # what the field cannot hold is missing
    np.testing.assert_allclose(values[BACKSCATTER][:, :3], sigma0.reshape(-1, 3), atol=0.005)
    np.testing.assert_array_equal(values[FLAGS][:, 0], l2.wvc_quality_flag.values.ravel())
    np.testing.assert_allclose(turn_deg(values[11081][:, 0], l2.model_dir.values.ravel() + 180), 0, atol=0.02)
    assert abs(turn_deg(values[1012], 348)).max() < 5  # the heading

    has_wind = np.isfinite(l2.wind_speed.values.ravel())
    assert 0 < (~has_wind).sum() < 20 and not values[COUNT][~has_wind].any()
    assert np.isnan(values[SELECTED][~has_wind]).all() and np.isnan(values[SPEED][~has_wind]).all()
    chosen = np.flatnonzero(has_wind), values[SELECTED][has_wind, 0].astype(int) - 1
    np.testing.assert_allclose(values[SPEED][chosen], l2.wind_speed.values.ravel()[has_wind], atol=0.006)
    assert abs(turn_deg(values[DIRECTION][chosen] + 180, l2.wind_dir.values.ravel()[has_wind])).max() < 0.06
    np.testing.assert_array_equal(np.isfinite(values[LIKELIHOOD]).sum(1), values[COUNT][:, 0])


def test_the_probabilities_are_those_after_dealiasing(written):
    swath, l2, path = written
    _, values = decoded(path)
    first_row = slice(swath.sizes["cell"])
    probability = 10 ** values[LIKELIHOOD][first_row]
    agrees = abs(turn_deg(values[DIRECTION][first_row] + 180, l2.wind_dir.values[0, :, None])) < 90
    np.testing.assert_allclose(np.nansum(probability, 1), 1, atol=0.005)
    ambiguous = (np.isfinite(probability) & ~agrees).any(1)
    assert ambiguous.sum() > 10
    np.testing.assert_allclose(np.nansum(probability * agrees, 1)[ambiguous], 0.8, atol=0.005)


def test_we_read_back_the_backscatter_and_the_winds(written):
    swath, l2, path = written
    again, winds = scatwind.open_swath(path), read_level2(path)
    assert (again.instrument, again.platform, winds.platform) == (swath.instrument, *[swath.platform] * 2)
    np.testing.assert_allclose(again.sigma0, swath.sigma0.where(swath.sigma0 > -50), atol=0.005)
    for name in ("incidence", "look_azimuth", "kp", "land_fraction", "background_u", "lat"):
        np.testing.assert_allclose(again[name], swath[name], atol=0.01)
    np.testing.assert_array_equal(again.time, swath.time)
    np.testing.assert_array_equal(winds.wvc_quality_flag, l2.wvc_quality_flag)
    np.testing.assert_allclose(winds.wind_speed, l2.wind_speed, atol=0.006)
    assert np.nanmax(abs(turn_deg(winds.wind_dir.values, l2.wind_dir.values))) < 0.06


@pytest.mark.parametrize("instrument", ["ascat", "ers"])
def test_a_simulation_is_not_passed_off_as_a_satellite(instrument, tmp_path):
    swath = scatwind.simulate(instrument, spacing_km=12.5, rows=3)
    scatwind.write_bufr(swath, scatwind.retrieve(swath), tmp_path / "winds.bufr")
    again = scatwind.open_swath(tmp_path / "winds.bufr")
    assert (again.instrument, again.platform, again.lat.shape) == (instrument, "unknown", swath.lat.shape)


@pytest.mark.skipif(not shutil.which("bufr_dump"), reason="needs ecCodes' tools")
def test_bufr_dump_reads_it(written):
    assert "indexOfSelectedWindVector" in subprocess.check_output(["bufr_dump", "-p", written[2]], text=True)


def test_what_cannot_be_written_is_refused(written, tmp_path):
    swath, l2, _ = written
    with pytest.raises(InputError, match="same cells"):
        scatwind.write_bufr(swath.isel(row=slice(3)), l2, tmp_path / "x")
    with pytest.raises(InputError, match="chosen wind"):
        scatwind.write_bufr(swath, scatwind.invert(swath), tmp_path / "x")
    with pytest.raises(UsageError, match="C-11"):
        scatwind.write_bufr(swath, l2, tmp_path / "x", centre=-1)
    assert not list(tmp_path.iterdir())
