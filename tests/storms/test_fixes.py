import numpy as np
import pandas as pd
import pytest
from support.storms import known_winds, storm_pass

import scatwind
from scatwind.conventions.flags import Flag
from scatwind.conventions.nautical import KM_PER_NAUTICAL_MILE, KNOTS_PER_M_S, QUADRANTS
from scatwind.conventions.sphere import bearing_deg, distance_km
from scatwind.errors import InputError
from scatwind.simulation.weather import Cyclone, Front
from scatwind.storms import find_storms

CENTRE = (20.0, 170.0)
SMALL = {"peak_speed": 28, "peak_radius_km": 50, "reach_km": 350}


def miss_km(fix, centre):
    return distance_km(fix.lat, fix.lon, *np.array(centre))


def only(fixes):
    assert len(fixes) == 1
    return fixes.iloc[0]


def km_from(l2, centre):
    return distance_km(l2.lat.values, l2.lon.values, *np.array(centre))


@pytest.mark.parametrize(
    ("centre", "options"),
    [(CENTRE, {}), ((-26, 180), {}), ((-55, -120), {"instrument": "ers"}), ((25, -40), {"spacing_km": 12.5})],
)
def test_the_centre_the_peak_and_each_radius(centre, options):
    l2 = known_winds(Cyclone(centre, **SMALL), over=centre, **options)
    fix, knots, km = only(find_storms(l2)), l2.wind_speed.values * KNOTS_PER_M_S, km_from(l2, centre)
    assert miss_km(fix, centre) < min(8, 2 * fix.centre_error_km) and abs(fix.lon) <= 180
    assert (fix.centre, fix.platform, fix.storm_id) == ("seen", "metop-b", "")
    assert abs(fix.time - l2.time.values.ravel()[km.argmin()]) <= np.timedelta64(4, "s")
    assert fix.max_wind_kt == pytest.approx(np.nanmax(knots), abs=0.1)
    quadrant = bearing_deg(*np.array(centre), l2.lat.values, l2.lon.values) // 90
    for number, name in enumerate(QUADRANTS):
        expected = km[(knots >= 34) & (quadrant == number)].max()
        assert fix[f"r34_{name}_nmi"] * KM_PER_NAUTICAL_MILE == pytest.approx(expected, abs=15)
        assert fix[f"r34_{name}_cut"] == "" and fix[f"r64_{name}_nmi"] < 50
    assert min(fix[f"r64_{name}_nmi"] for name in QUADRANTS) == 0


def test_a_retrieved_storm():
    fix = only(find_storms(scatwind.retrieve(scatwind.simulate(over=CENTRE, rows=100))))
    assert miss_km(fix, CENTRE) < 10 and fix.max_wind_kt > 60


@pytest.mark.parametrize(("east_deg", "within_km"), [(-3.3, 30), (-5.8, 100)])
def test_a_centre_in_the_nadir_gap_is_estimated_and_what_is_unseen_is_empty(east_deg, within_km):
    centre = (20, 170 + east_deg)
    fix = only(find_storms(known_winds(Cyclone(centre, 35, 120, 1100), over=CENTRE)))
    assert fix.centre == "estimated" and miss_km(fix, centre) < min(within_km, 2 * fix.centre_error_km)
    assert np.isnan(fix.r64_sw_nmi)
    assert not (fix.filter(regex="^r34.*nmi") == 0).any()


def test_the_edge_and_land_make_a_radius_a_lower_bound():
    fix = only(find_storms(known_winds(Cyclone((20, 171.5), 33, 80, 900), over=CENTRE)))
    assert (fix.r34_ne_cut, fix.r34_sw_cut) == ("edge", "")
    landfall = (-18.5, 50.2)  # Madagascar lies to the west
    fix = only(find_storms(known_winds(Cyclone(landfall, 26, 70, 450), over=landfall)))
    assert miss_km(fix, landfall) < 20 and (fix.r34_nw_cut, fix.r34_se_cut) == ("land", "")


@pytest.mark.parametrize("bit", [Flag.VARIATIONAL_REJECTED, Flag.REJECTED, Flag.MONITORING_EVENT])
def test_a_wind_that_is_not_trusted_is_no_peak(bit):
    l2 = storm_pass()
    before, cell = (
        only(find_storms(l2)),
        np.unravel_index(abs(km_from(l2, CENTRE) - 90).argmin(), l2.lat.shape),
    )
    l2.wind_speed[cell], l2.wvc_quality_flag[cell] = 49, bit
    assert only(find_storms(l2)).max_wind_kt <= before.max_wind_kt


def test_a_reversed_patch_does_not_move_the_centre():
    l2 = storm_pass()
    patch = km_from(l2, (20.5, 170.5)) < 110
    l2.wind_dir.values[patch] = (l2.wind_dir.values[patch] + 180) % 360
    assert miss_km(only(find_storms(l2)), CENTRE) < 5


def test_two_storms_in_one_pass_keep_their_own_winds():
    first, second = (16, 170.8), (23, 169.4)
    fixes = find_storms(known_winds(Cyclone(first, 38, 60, 450), Cyclone(second, 20, 60, 450), over=CENTRE))
    assert [miss_km(fix, at) < 15 for fix, at in zip(fixes.itertuples(), (first, second), strict=True)] == [
        True
    ] * 2
    assert fixes.max_wind_kt[0] > 64 > fixes.max_wind_kt[1]


def gap_wind(lat, lon):
    return -24 * np.exp(-(((lat - 20) / 0.9) ** 2) - ((lon - 170) / 6) ** 2), 0 * lat


def anticyclone(lat, lon):
    return tuple(-part for part in Cyclone(CENTRE)(lat, lon))


@pytest.mark.parametrize(
    "field", [Front(CENTRE, 50, 34), Front(CENTRE, 160, 30, 40, 3000), gap_wind, anticyclone]
)
def test_what_is_no_cyclone_gives_an_empty_table(field):
    fixes = find_storms(known_winds(field, over=CENTRE))
    assert fixes.empty and fixes.dtypes.equals(find_storms(storm_pass()).dtypes)


def test_granules_slots_and_other_makers_change_nothing():
    l2 = storm_pass(start="2021-07-02T12:41:15")  # the centre passes as a slot ends
    whole = find_storms(l2)
    pd.testing.assert_frame_equal(
        find_storms([l2.isel(NUMROWS=slice(60, None)), l2.isel(NUMROWS=slice(60))]), whole
    )
    plain = l2.drop_dims("alias").assign(wvc_quality_flag=l2.wvc_quality_flag * 1.0).chunk(NUMROWS=50)
    assert miss_km(only(find_storms(plain)), CENTRE) < 5
    later = l2.assign(time=l2.time + np.timedelta64(101, "m"))
    assert len(find_storms([l2, later, l2.assign_attrs(platform="metop-c")])) == 3


def track_through(lat, lon):
    """Westwards at a degree in six hours. It ends before the pass, as today's track does."""
    time = pd.to_datetime(["2021-07-02T00:24", "2021-07-02T06:24"])
    return pd.DataFrame(
        {"storm_id": "WP052021", "name": "ANA", "time": time, "lat": lat, "lon": [lon + 2, lon + 1]}
    )


def test_a_track_names_a_fix_and_lists_a_pass_over_the_outskirts():
    fix = only(find_storms(storm_pass(), track_through(19.5, 170)))
    assert (fix["name"], fix.storm_id, fix.centre) == ("ANA", "WP052021", "seen")
    assert (
        fix.track_offset_km == pytest.approx(56, abs=6)
        and min(fix.track_offset_deg, 360 - fix.track_offset_deg) < 10
    )

    fix = only(find_storms(known_winds(Cyclone((21, 176.5), **SMALL), over=CENTRE), track_through(21, 176.5)))
    assert fix.centre == "track" and miss_km(fix, (21, 176.5)) < 5 and fix.nearest_wind_km > 350
    assert np.isnan([fix.r34_ne_nmi, fix.r34_sw_nmi, fix.track_offset_km]).all()
    assert only(find_storms(storm_pass(), track_through(20, 140))).storm_id == ""


def test_wrong_input():
    with pytest.raises(InputError, match="found in Level 2"):
        find_storms(scatwind.simulate(rows=3))
    with pytest.raises(InputError, match="read_tracks"):
        find_storms(storm_pass(rows=3), "bal052021.dat")
    assert find_storms([]).empty and find_storms(storm_pass(rows=1)).empty
