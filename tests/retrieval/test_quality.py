from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from support.ice import has, turning_wind

import scatwind
from scatwind.conventions.flags import Flag
from scatwind.pipeline.level2 import rain
from scatwind.retrieval import quality
from scatwind.retrieval.lookup import Axis, Lookup, grid
from scatwind.retrieval.model import shipped_model
from scatwind.retrieval.tables import shipped_tables
from scatwind.simulation.swaths import simulate

PACIFIC = (0.0, 220.0)


def tropical(instrument="ascat", *, speed=8.0, rows=40, **options):
    return simulate(instrument, wind=turning_wind(speed), over=PACIFIC, rows=rows, **options)


def changed(swath, name, where, change):
    values = swath[name].values.copy()
    values[where] += change
    return swath.assign({name: swath[name].copy(data=values)})


def test_a_lookup_is_exact_for_a_bilinear_function_and_holds_its_edges():
    axes = Axis(0, 1, 2), Axis(-2, 2, 5), Axis(10, 20, 7)
    a, b, c = grid(*axes)
    lookup = Lookup(100 * a + b * c, *axes)
    found = lookup(*np.array([[0.2, 0.7, 9], [0.3, -1.4, -50], [11.1, 19.0, np.nan]]))
    np.testing.assert_allclose(found, [0.3 * 11.1, 100 - 1.4 * 19, 100 - 2 * 10], rtol=1e-5)


def test_the_limit_on_bs_distance_is_the_densitys_own_tail():
    density = shipped_tables("metop").water.distance
    incidence, root_speed = np.meshgrid([29.0, 41.0, 51.0], np.sqrt([3.0, 8.0, 14.0, 30.0]))
    parents = incidence.ravel(), root_speed.ravel()
    inside = density.ppf(1 - 0.01, parents)
    misfit = quality.Misfit(*parents, -inside, np.ones(inside.size))
    # The 99th percentile of chi-squared, to the table's interpolation error.
    np.testing.assert_allclose(
        quality.bs_distance(quality.distance_lookup(density), misfit), -6.635, rtol=0.03
    )


@pytest.mark.parametrize(
    ("instrument", "spacing_km"), [("ascat", 25), ("ascat", 12.5), ("ers", 25), ("ers", 12.5)]
)
def test_false_alarms_are_even_across_speed_and_swath(instrument, spacing_km):
    rows = 1000 if (instrument, spacing_km) == ("ers", 25) else 500
    passes = [
        scatwind.invert(tropical(instrument, speed=speed, rows=rows, spacing_km=spacing_km, seed=speed))
        for speed in (3, 8, 16, 35)
    ]
    far, distance, incidence = (
        np.stack([values(cells) for cells in passes])
        for values in (
            lambda cells: has(cells, Flag.FAR_FROM_MODEL),
            lambda cells: cells.bs_distance.values,
            lambda cells: cells.mid_incidence.values,
        )
    )
    sea = np.isfinite(distance)
    thirds = pairwise(np.quantile(incidence, np.linspace(0, 1, 4)))
    rates = [far[i][sea[i]].mean() for i in range(len(passes))]
    rates += [far[sea & (incidence >= low) & (incidence <= high)].mean() for low, high in thirds]
    # 0.8% is the aim. The noise is correlated between cells, so a rate is good to a factor of about two.
    assert min(rates) > 0.003
    assert max(rates) < 0.02
    assert np.nanmean(abs(distance)) == pytest.approx(1, abs=0.15)


def test_rain_is_rejected_but_keeps_its_wind():
    rate = np.zeros((60, 42), np.float32)
    rate[10:50] = 8
    l2 = scatwind.retrieve(tropical(speed=7, rows=60, rain_mm_h=rate), dealias="median")
    rejected = has(l2, Flag.REJECTED)
    # For the other directions, rain moves the triplet along the cone, where no residual can show it.
    assert rejected[rate > 0].mean() > 0.4
    assert rejected[rate == 0].mean() < 0.03
    assert np.isfinite(l2.wind_speed.values[rejected]).all()


def test_a_rejected_cell_has_no_say_in_its_neighbours_winds(monkeypatch):
    monkeypatch.setattr(rain, "RAIN_FROM", 2)  # it does have one in whether they lie under a shower
    cells, patch = scatwind.invert(tropical()), (slice(10, 30), slice(25, 38))
    cells["wvc_quality_flag"].values[patch] |= Flag.REJECTED | Flag.FAR_FROM_MODEL
    turned, kept = cells.copy(deep=True), ~has(cells, Flag.REJECTED)
    for name in ("alias_dir", "kernel_dir"):
        values = turned[name].transpose("NUMROWS", "NUMCELLS", ...).values
        values[patch] = (values[patch] + 90) % 360
    before, after = (scatwind.remove_ambiguity(some)["wind_dir"].values for some in (cells, turned))
    np.testing.assert_array_equal(after[kept], before[kept])
    assert np.isfinite(after[patch]).all() and (after[patch] != before[patch]).all()


def test_light_and_strong_winds_are_flagged_by_their_speed():
    l2 = scatwind.retrieve(simulate(over=(20, 160), rows=120), dealias="median")
    for bit, where in ((Flag.SMALL_WIND, l2.wind_speed <= 3), (Flag.LARGE_WIND, l2.wind_speed > 30)):
        assert where.any() and (has(l2, bit) == where).all()


def test_the_core_of_a_cyclone_is_kept():
    swath = simulate(over=(20, 160), rows=60)
    core = np.hypot(swath.reference_u, swath.reference_v).values > 25
    assert core.sum() > 50
    assert has(scatwind.invert(swath), Flag.REJECTED)[core].mean() < 0.04


@pytest.mark.parametrize(
    ("name", "change", "bit"),
    [
        ("kp", 0.3, Flag.NOISY_BEAM),
        ("look_azimuth", 35, Flag.POOR_AZIMUTH_DIVERSITY),
        ("sigma0", 12, Flag.FAR_FROM_MODEL),
    ],
)
def test_a_bad_beam_rejects_its_cell_and_says_why(name, change, bit):
    swath = tropical()
    before, after = scatwind.invert(swath), scatwind.invert(changed(swath, name, (5, 30, 1), change))
    assert np.argwhere(before.wvc_quality_flag.values != after.wvc_quality_flag.values).tolist() == [[5, 30]]
    assert has(after, bit)[5, 30]
    assert (has(after, Flag.REJECTED) == has(after, quality.REASONS)).all()


def test_a_high_kp_is_expected_of_calm_water():
    cells = scatwind.invert(changed(tropical(speed=0.7, eddy_sd=0), "kp", ..., 0.2))
    assert not has(cells, Flag.NOISY_BEAM).any()


def test_a_models_own_tables_replace_the_shipped_ones():
    tables = shipped_tables("ascat").to_dict()
    tables["water"]["scale"] = [1, 5]
    cells = scatwind.invert(tropical(), replace(shipped_model("ascat"), tables=tables))
    assert np.nanmax(abs(cells.bs_distance)) < 1


@pytest.mark.parametrize(
    ("change", "words"), [({"water": {}}, "damaged"), ({"format_version": 99}, "upgrade")]
)
def test_unreadable_tables_are_refused(change, words):
    model = replace(shipped_model("ascat"), tables=shipped_tables("ascat").to_dict() | change)
    with pytest.raises(scatwind.ScatwindError, match=words):
        scatwind.invert(tropical(), model)
