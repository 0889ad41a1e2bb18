import numpy as np
import pytest
import xarray as xr
from pytest import approx
from support.forecasts import START, forecast_dataset, true_wind
from support.validation import CELLS, ROWS, buoy_table, labelled_swath, product, truth

from scatwind.conventions.angles import speed_and_direction
from scatwind.conventions.flags import Flag
from scatwind.errors import InputError, UsageError
from scatwind.io.buoys import read_buoys
from scatwind.io.forecast import open_forecast
from scatwind.pipeline.validation import collocate, validate, validate_pairs

SPEED, DIRECTION = truth()
COUNT = ROWS * CELLS


def noise(seed):
    return np.random.default_rng(seed).normal(size=(ROWS, CELLS))


def test_statistics_are_those_of_the_differences_even_across_north():
    speed_error, turn = 0.3 + 0.5 * noise(0), -4 + 10 * noise(1)
    found = validate(product(SPEED + speed_error, DIRECTION + turn))
    for name, error in (("speed", speed_error), ("direction", turn)):
        expected = {
            "count": COUNT,
            "bias": error.mean(),
            "sd": error.std(ddof=1),
            "rms": np.sqrt((error**2).mean()),
        }
        assert found[name] == approx(expected, abs=1e-4)
    east = (SPEED + speed_error) * np.sin(np.radians(DIRECTION + turn)) - SPEED * np.sin(
        np.radians(DIRECTION)
    )
    assert found["u"]["sd"] == approx(east.std(ddof=1), abs=1e-4)
    assert found["vector_rms"] == approx(np.hypot(found["u"]["rms"], found["v"]["rms"]), abs=1e-4)
    assert found["period"] == ["2020-03-01T03:00:00Z", "2020-03-01T03:13:16Z"]


def test_errors_show_in_their_own_cell_and_speed():
    found = validate(product(SPEED + 0.4 * (SPEED > 12), DIRECTION + 180 * (np.arange(CELLS) == 4)))
    assert [row["cell"] for row in found["by_cell"]["ERS 25.0 km"] if row["wrong_share"]] == [5]
    assert [row["from"] for row in found["by_speed"] if row["speed"]["bias"] == approx(0.4)] == [
        12,
        13,
        14,
        15,
    ]
    assert found["wrong_share"] == approx(1 / CELLS, abs=1e-5)


def test_splitting_into_products_changes_nothing():
    l2 = product(SPEED + noise(0), DIRECTION + 10 * noise(1))
    whole, parts = validate(l2), validate(l2.isel(NUMROWS=slice(row, row + 50)) for row in range(0, ROWS, 50))
    assert parts["speed"] == approx(whole["speed"])
    assert parts["by_speed"][3]["direction"] == approx(whole["by_speed"][3]["direction"])
    assert validate(l2.chunk(NUMROWS=64)) == whole


def test_rejected_winds_are_left_out_and_light_winds_have_no_direction():
    first = np.arange(CELLS) == 0
    flags = np.broadcast_to(first * np.int32(Flag.REJECTED), SPEED.shape)
    l2 = product(SPEED + 9 * first, wvc_quality_flag=flags, model_speed=np.where(np.roll(first, 1), 4, SPEED))
    found = validate(l2)
    assert (found["count"], found["direction"]["count"]) == (COUNT - ROWS, COUNT - 2 * ROWS)
    assert found["products"][0]["flagged"] == ROWS
    assert validate(l2, include_flagged=True)["count"] == COUNT


def test_a_subset_with_no_flags_serves_only_where_untrusted_winds_count():
    subset = product().drop_vars("wvc_quality_flag")
    for call in ((subset, product()), (product(), subset)):
        with pytest.raises(InputError, match="1: has no wvc_quality_flag"):
            validate(*call)
        assert len(collocate(*call, include_flagged=True)) == COUNT


def test_a_product_with_no_wind_has_no_statistics():
    for against in (None, labelled_swath(), product()):
        found = validate(product(SPEED * np.nan), against)
        assert (found["count"], found["speed"]["bias"], found["by_speed"]) == (0, None, [])


def test_honest_probabilities_lie_on_the_diagonal_and_boastful_ones_below():
    rng = np.random.default_rng(2)
    stated = rng.uniform(0.5, 1, SPEED.shape)
    first = DIRECTION + 10 * noise(1) + 180 * (rng.uniform(size=SPEED.shape) > stated)
    none = np.full(SPEED.shape, np.nan)
    l2 = product(
        SPEED + 0.5 * noise(0),
        first,
        wind_dir_confidence=stated,
        wind_speed_uncertainty=np.full(SPEED.shape, 0.25),
        wind_dir_uncertainty=np.full(SPEED.shape, 10.0),
        alias_dir=np.stack([first, first + 180, none, none], -1) % 360,
        alias_probability=np.stack([stated, 1 - stated, none, none], -1),
        selected_alias=np.zeros(SPEED.shape),
    )
    found = validate(l2)
    for name in ("wind_dir_confidence", "alias_probability", "wind_dir_uncertainty"):
        assert len(found["reliability"][name]) > 5
        for row in found["reliability"][name]:
            assert row["observed"] == approx(
                row["stated"], abs=1.5 / np.sqrt(row["count"])
            )  # three SD at most
    [ninety] = [row for row in found["reliability"]["wind_speed_uncertainty"] if row["stated"] == 0.9]
    assert ninety["observed"] == approx(0.589, abs=0.03)  # the mass within 1.645 / 2 SD
    assert [row["right_share"] for row in found["alias_ranks"]] == approx([0.75, 0.25, 0, 0], abs=0.02)
    assert found["selected_alias_right_share"] == approx(1 - found["wrong_share"], abs=1e-4)


def test_labels_meet_their_own_cells_in_any_order_of_dimensions():
    part = product(SPEED + 1).isel(NUMROWS=slice(20, 60))
    for found in (validate(part, labelled_swath().transpose()), validate_pairs([(part, labelled_swath())])):
        assert (found["count"], found["speed"]["bias"], found["speed"]["sd"]) == (40 * CELLS, 1, 0)
    assert validate(product(minutes=1), labelled_swath())["count"] == 0


def test_two_truths_on_one_track_are_told_apart_by_name_or_refused():
    swaths = [labelled_swath(gain).assign_attrs(source_files=f"{gain}.nc") for gain in (1, 2)]
    assert validate(product().assign_attrs(source_files="1.nc"), swaths)["vector_rms"] == 0
    with pytest.raises(InputError, match="label its cells differently"):
        validate(product(), swaths)


def test_another_satellite_counts_within_both_limits():
    other = product(SPEED - 0.5, minutes=50, east_km=10, platform="ers-1")
    far_in_time = product(SPEED + 5, minutes=100)
    found = validate(product(), [far_in_time, other])
    assert (found["count"], found["speed"]["bias"], found["speed"]["sd"]) == (COUNT, 0.5, 0)
    assert validate(product(), other, max_minutes=45)["count"] == 0
    assert validate(product(), other, max_km=9)["count"] == 0


def test_a_buoy_counts_once_in_each_pass(tmp_path):
    (tmp_path / "buoys.csv").write_text(buoy_table([(10, 3), (11, 3), (90, 9), (150, 18)]))
    buoys = read_buoys(tmp_path / "buoys.csv")
    found = validate(product(), [buoys, buoys])
    assert found["count"] == 4
    assert found["vector_rms"] < 0.01
    two_passes = xr.concat([product(), product(minutes=60)], "NUMROWS")
    assert validate(two_passes, buoys)["count"] == 8
    assert validate(product(minutes=600), buoys)["count"] == 0


def test_another_forecast():
    l2 = product()
    hours = (l2.time.values - START) / np.timedelta64(1, "h")
    l2 = product(*speed_and_direction(*true_wind(l2.lat.values, l2.lon.values, hours)))
    assert validate(l2, open_forecast(forecast_dataset()))["vector_rms"] < 0.01


def test_refusals():
    with pytest.raises(InputError, match="holds no forecast"):
        validate(product(model_speed=SPEED * np.nan))
    with pytest.raises(InputError, match="has no winds to compare"):
        validate(product(), labelled_swath().drop_vars("reference_u"))
    with pytest.raises(UsageError, match="one kind"):
        validate(product(), [product(), labelled_swath()])
    with pytest.raises(UsageError, match="above 0"):
        validate(product(), product(), max_km=np.nan)


def test_osi_saf_against_its_forecast(real_data):
    l2 = xr.load_dataset(next((real_data / "osisaf").glob("*20130719*")))
    difference = l2.wind_speed - l2.model_speed
    found = validate(l2, include_flagged=True)
    assert found["count"] == difference.count()
    assert found["speed"]["bias"] == approx(difference.mean().item(), abs=1e-4)
