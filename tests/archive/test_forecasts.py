import numpy as np
import pytest
from support.feeds import Site, granule, inputs_of, save, settle
from support.forecasts import true_wind, write_grib

from scatwind.conventions.angles import components
from scatwind.conventions.flags import Flag, flagged

MORNING = "2020-03-01T07:00:00"


@pytest.fixture
def site(tmp_path):
    (tmp_path / "nwp").mkdir()
    site = Site(tmp_path, background=tmp_path / "nwp")
    site.deliver(0, start=MORNING)
    return site


def forecast(site, name, steps, **options):
    return settle(write_grib(site.root / "nwp" / name, steps, **options))


def forecast_bias(site):
    l2 = site.products()["g0.nc"]
    u, _ = components(l2.model_speed.values, l2.model_dir.values)
    return round(float(np.mean(u - true_wind(l2.lat.values, l2.lon.values, 7)[0])))


def test_winds_go_out_at_once_and_are_redone_with_the_latest_run(site):
    save(granule(0, start="2020-03-05T07:00:00"), site.feed / "days later.nc")
    assert site.run().faults == []
    l2 = site.products()["g0.nc"]
    assert flagged(l2.wvc_quality_flag.values, Flag.NO_BACKGROUND).all()
    assert l2.wind_speed.count() == l2.lat.size
    assert site.status["platforms"]["simulated"]["baseline"]["without_forecast"] == 1

    stamps = site.stamps()
    forecast(site, "run00.grib", (6, 9), bias=1)
    site.run()
    assert inputs_of(site.written_since(stamps)) == ["g0.nc"]
    assert site.products()["g0.nc"].model_speed.notnull().all()
    assert site.status["platforms"]["simulated"]["baseline"]["without_forecast"] == 0
    assert forecast_bias(site) == 1

    forecast(site, "run06.grib", (0, 3), run=6, bias=3)
    site.run()
    assert (forecast_bias(site), site.products()["g0.nc"].background_files) == (3, "run06.grib")

    forecast(site, "run03, late.grib", (3, 6), run=3, bias=2)
    assert site.run().products == 0


def test_pruning_forecasts_never_makes_a_product_worse(site):
    used = forecast(site, "run06.grib", (0, 3), run=6, bias=3)
    site.run()
    used.unlink()
    forecast(site, "run12.grib", (0, 3), run=12, bias=5)
    site.deliver(1, start=MORNING)
    site.run()
    assert forecast_bias(site) == 3


def test_a_rebuilt_ledger_knows_each_products_forecast(site):
    used = forecast(site, "run06.grib", (0, 3), run=6, bias=3)
    site.run()
    site.ledger.unlink()
    assert site.run().products == 0

    for path in (used, site.ledger):
        path.unlink()
    forecast(site, "run00.grib", (6, 9), bias=1)
    assert (site.run().products, forecast_bias(site)) == (0, 3)


def test_a_broken_forecast_is_named_once_and_holds_up_no_winds(site):
    (path := site.root / "nwp" / "cut.grib").write_bytes(b"GRIB and no more")
    settle(path)
    journal = site.run()
    assert (journal.products, [fault.startswith(f"{path}: ") for fault in journal.faults]) == (1, [True])
    assert site.run().faults == []
