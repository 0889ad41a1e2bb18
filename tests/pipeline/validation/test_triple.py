import numpy as np
import pytest
from pytest import approx
from support.forecasts import START, forecast_dataset, true_wind
from support.validation import CELLS, ROWS, noisy, product

from scatwind.io.forecast import open_forecast
from scatwind.pipeline.validation import collocate, validate
from scatwind.pipeline.validation.triple import SYSTEMS, Triples


def errors(found, key="error_sd"):
    return np.array([[found[component][system][key] for system in SYSTEMS] for component in "uv"])


def solved(winds):
    triples = Triples()
    for part in np.array_split(winds, 3, axis=-1):
        triples.add(part, np.full(part.shape[1:], np.nan))
    return triples.statistics()


def drawn(rng, count, sd, scale=(1, 1, 1), offset=(0, 0, 0)):
    sd, scale, offset = (np.array(each)[:, None, None] for each in (sd, scale, offset))
    return scale * (rng.normal(2, 6, (2, count)) + sd * rng.normal(size=(3, 2, count))) + offset


@pytest.mark.parametrize("sd", [(1.1, 0.6, 1.5), (0.5, 0.5, 2.0), (0.4, 1.2, 0.8)])
def test_known_errors_are_recovered_despite_scales_offsets_and_reversals(sd):
    winds = drawn(np.random.default_rng(0), 20_000, sd, (1, 1.05, 0.9), (0, 0.2, -0.3))
    winds[1, :, :200] *= -1
    found = solved(winds)
    assert errors(found) == approx(np.array([sd] * 2), rel=0.1)
    assert errors(found, "scale") == approx(np.array([[1, 1.05, 0.9]] * 2), abs=0.01)
    assert errors(found, "offset") == approx(np.array([[0, 0.2, -0.3]] * 2), abs=0.06)
    assert 150 < found["gross"] < 220


def test_the_standard_error_is_the_scatter_of_the_estimates():
    rng = np.random.default_rng(1)
    runs = [solved(drawn(rng, 600, (1.1, 0.8, 1.5))) for _ in range(20)]
    scatter = np.concatenate([errors(run) for run in runs]).std(0)
    assert scatter == approx(errors(runs[0], "standard_error").mean(0), rel=0.35)  # 40 estimates give 11%


def test_two_satellites_and_the_forecast_in_the_product():
    forecast = noisy(1.5, 1.3, seed=3)
    l2 = noisy(0.6, 0.8, model_speed=forecast.wind_speed.values, model_dir=forecast.wind_dir.values)
    found = validate(l2, noisy(1.0, 0.7, seed=2, minutes=50))["triple_collocation"]
    assert errors(found) == approx(np.array([[1.0, 0.6, 1.5], [0.7, 0.8, 1.3]]), rel=0.1)
    assert (found["u"]["product"]["stated_sd"], found["forecast"]) == (approx(0.6), "own_forecast")


def test_a_named_forecast_is_the_third_wind():
    call = product(), product(minutes=50)
    forecast = open_forecast(forecast_dataset())
    pairs = collocate(*call, forecast=forecast)
    hours = (pairs.time.to_numpy() - START) / np.timedelta64(1, "h")
    expected = true_wind(pairs.lat.to_numpy(), pairs.lon.to_numpy() % 360, hours)
    assert approx(np.array(expected), abs=0.03) == pairs[["forecast_u", "forecast_v"]].to_numpy().T
    assert validate(*call, forecast=forecast)["triple_collocation"]["forecast"] == "forecast"


def test_too_few_triples_or_no_third_wind_give_no_errors():
    few = validate(noisy(1, 1).isel(NUMROWS=slice(5)), noisy(1, 1, seed=2))["triple_collocation"]
    assert (few["count"] + few["gross"], few["u"]) == (5 * CELLS, None)
    assert validate(product())["triple_collocation"] is None
    without = product(model_speed=np.full((ROWS, CELLS), np.nan))
    assert validate(without, product(minutes=50))["triple_collocation"] is None
