import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import QuadMesh
from matplotlib.colors import rgb_to_hsv
from support.passes import make_pass, steady
from support.pictures import colours_at, drawn, on_earth, on_map, pixels, words

import scatwind
from scatwind.conventions.flags import Flag
from scatwind.conventions.sphere import bearing_deg, distance_km
from scatwind.errors import UsageError
from scatwind.plot import plot_storm

M_S_PER_KNOT = 1852 / 3600
CENTRE = (0.9, -124.4)  # in the right-hand swath, at row 20


def storm_pass(knots=20.0, **options):
    return make_pass(steady(knots * M_S_PER_KNOT, 0), **{"node_lon": -130.0} | options)


def notes(figure):
    return [text.get_text() for text in drawn(figure, "pass")]


def test_the_hue_jumps_at_34_50_and_64_knots_and_nowhere_else():
    l2 = storm_pass()
    pairs = [(threshold - 0.1, threshold + 0.1) for threshold in (34, 50, 64, 10, 30, 40, 55, 75)]
    l2["wind_speed"].values[12:28] = np.ravel(pairs)[:, None] * M_S_PER_KNOT
    figure = plot_storm(l2, *CENTRE, vectors="none")
    colours = colours_at(figure, l2["lat"].values[12:28, 26], l2["lon"].values[12:28, 26])
    below, above = 360 * rgb_to_hsv(colours)[:, 0].reshape(-1, 2).T
    jump_deg = abs((above - below + 180) % 360 - 180)
    assert jump_deg[:3].min() > 20 > jump_deg[3:].max()


def test_rejected_cells_keep_their_colour_and_barb_and_get_a_cross():
    l2 = storm_pass(40.5)
    plain = plot_storm(l2, *CENTRE)
    l2["wvc_quality_flag"][18:21, 25:28] = int(Flag.REJECTED)
    l2["wind_speed"][19, 26] = 70.5 * M_S_PER_KNOT
    figure = plot_storm(l2, *CENTRE)
    [crosses] = drawn(figure, "rejected")
    lat, lon = on_earth(figure, crosses.get_xydata())
    wanted = (l2[name].values[18:21, 25:28].ravel() for name in ("lat", "lon"))
    assert distance_km(lat, lon, *wanted).max() < 0.1
    assert len(drawn(figure, "wind")[0].u) == len(drawn(plain, "wind")[0].u)
    assert max(mesh.get_array().max() for mesh in figure.axes[0].findobj(QuadMesh)) == pytest.approx(70.5)
    assert notes(figure) == ["MetOp-B ASCAT  15 Jan 12:00 UTC\nstrongest 40 knots; 70 rejected"]


def test_each_pass_is_labelled_once_however_many_files_it_came_in():
    first = storm_pass(20.5, node_time="2020-01-15T12:00:30")
    granules = [first.isel(NUMROWS=slice(0, 17)), first.isel(NUMROWS=slice(17, None))]
    second = storm_pass(55.5, node_time="2020-01-16T00:10:30", platform="metop-c")
    figure = plot_storm([second, *granules], *CENTRE)
    assert notes(figure) == [
        "MetOp-C ASCAT  16 Jan 00:10 UTC\nstrongest 55 knots",
        "MetOp-B ASCAT  15 Jan 12:00 UTC\nstrongest 20 knots",
    ]
    one, other = (text.get_window_extent() for text in drawn(figure, "pass"))
    assert not one.overlaps(other)


FIX = {
    "time": np.datetime64("2020-01-15T12:00"),
    "lat": CENTRE[0],
    "lon": CENTRE[1],
    "name": "$\\frac{$",
    "centre_error_km": 12.0,
    "r34_ne_nmi": 400.0,
    "r34_se_nmi": 120.0,
    "r34_sw_nmi": np.nan,
    "r34_nw_nmi": 0.0,
    "r34_ne_cut": "",
    "r34_se_cut": "edge",
    "r34_sw_cut": "",
    "r34_nw_cut": np.nan,
}


def test_a_fix_has_an_arc_in_each_quadrant_with_gales_and_a_lower_bound_is_dashed():
    figure = plot_storm(storm_pass(), 1.5, -125, fix=pd.Series(FIX))
    for name, km, bearings, dashed in (
        ("r34_ne", 740.8, (0, 90), False),
        ("r34_se", 222.24, (90, 180), True),
        ("centre error", 12, None, False),
    ):
        [arc] = drawn(figure, name)
        places = on_earth(figure, arc.get_xydata())
        np.testing.assert_allclose(distance_km(*np.array(CENTRE), *places), km, rtol=1e-3)
        assert arc.is_dashed() == dashed and abs(arc.get_xydata()).max() < figure.axes[0].get_xlim()[1]
        if bearings:
            np.testing.assert_allclose(bearing_deg(*np.array(CENTRE), *places)[[1, -2]], bearings, atol=3)
    assert not drawn(figure, "r34_sw") and not drawn(figure, "r34_nw")
    assert [text.get_text() for text in drawn(figure, "radii")][5:10] == [
        "34 kt",
        "400",
        "≥120",
        "unseen",
        "0",
    ]
    assert "0.9°N 124.4°W ± 12 km" in words(figure) and FIX["name"] in words(figure)


def test_no_words_cover_the_map_or_leave_the_page():
    figure = plot_storm(storm_pass().assign_attrs(source="W" * 300), *CENTRE, fix=FIX)
    pixels(figure)
    axes = figure.axes[0]
    assert len(axes.texts) > 20
    for box in (text.get_window_extent() for text in axes.texts):
        assert not box.overlaps(axes.bbox) and box.x0 < figure.bbox.x1


@pytest.mark.parametrize("fix", [pd.DataFrame([FIX]), (0.9, -124.4), {}])
def test_what_is_not_one_fix_is_refused(fix):
    with pytest.raises(UsageError, match="one row"):
        plot_storm(storm_pass(), *CENTRE, fix=fix)


@pytest.mark.parametrize(("spacing_km", "radius_km"), [(25.0, 600), (12.5, 350)])
def test_every_cell_has_its_barb(spacing_km, radius_km):
    l2 = storm_pass(rows=range(-60, 60), spacing_km=spacing_km)
    figure = plot_storm(l2, *CENTRE, radius_km=radius_km)
    in_view = (abs(on_map(figure, l2["lat"], l2["lon"])) <= figure.axes[0].get_xlim()[1]).all(axis=1)
    assert len(drawn(figure, "wind")[0].u) == in_view.sum()


def test_a_doubtful_wind_is_marked_and_its_speed_is_told_apart():
    l2 = storm_pass(40.5)
    l2["wvc_quality_flag"][19, 26], l2["wind_speed"][19, 26] = (
        int(Flag.VARIATIONAL_REJECTED),
        50.5 * M_S_PER_KNOT,
    )
    figure = plot_storm(l2, *CENTRE)
    assert len(drawn(figure, "doubtful")[0].get_xdata()) == 1 and not drawn(figure, "rejected")
    assert notes(figure)[0].endswith("strongest 40 knots; 50 doubtful")


def test_another_field_keeps_the_barbs_and_the_strongest_wind():
    l2 = storm_pass(40.5)
    figure = plot_storm(l2, *CENTRE, field="speed-difference")
    assert "Speed difference (knots)" in words(figure) and notes(figure)[0].endswith("strongest 40 knots")
    assert drawn(figure, "wind")


def test_a_grid_tells_its_passes_apart():
    passes = [
        storm_pass(node_time="2020-01-15T12:00:30"),
        storm_pass(node_lon=-134.0, node_time="2020-01-15T13:40:30"),
    ]
    figure = plot_storm(scatwind.grid(passes, region=(-135, -115, -8, 8)), *CENTRE)
    assert [note[15:27] for note in notes(figure)] == ["15 Jan 13:40", "15 Jan 12:00"]


def test_the_radius_reaches_the_edge_of_the_map():
    figure = plot_storm(storm_pass(), *CENTRE, radius_km=300)
    edge = on_earth(figure, [(figure.axes[0].get_xlim()[1], 0)])
    assert distance_km(*edge, *np.array(CENTRE)) == pytest.approx(300, rel=1e-3)
    assert "0.9°N 124.4°W" in words(figure) and "knots" in words(figure)


@pytest.mark.parametrize("centre", [(40, 20), (90, 0), (-70, 180)])
def test_a_storm_that_no_pass_saw_says_so(centre):
    assert "No values in this view" in words(plot_storm(storm_pass(), *centre))


@pytest.mark.parametrize(("centre", "radius_km"), [((135, 20), 600), ((np.nan, 0), 600), ((20, 135), 0)])
def test_a_wrong_centre_or_radius_is_refused(centre, radius_km):
    with pytest.raises(UsageError):
        plot_storm(storm_pass(), *centre, radius_km=radius_km)
