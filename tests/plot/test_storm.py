import numpy as np
import pytest
from matplotlib.collections import QuadMesh
from matplotlib.colors import rgb_to_hsv
from support.passes import make_pass, steady
from support.pictures import colours_at, drawn, on_earth, words

import scatwind
from scatwind.conventions.flags import Flag
from scatwind.conventions.sphere import distance_km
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


def test_a_grid_tells_its_passes_apart():
    passes = [
        storm_pass(node_time="2020-01-15T12:00:30"),
        storm_pass(node_lon=-134.0, node_time="2020-01-15T13:40:30"),
    ]
    figure = plot_storm(scatwind.grid(passes, region=(-135, -115, -8, 8)), *CENTRE)
    assert [note[15:27] for note in notes(figure)] == ["15 Jan 12:00", "15 Jan 13:40"]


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
