import subprocess
import sys

import matplotlib
import numpy as np
import pytest
import xarray as xr
from matplotlib.collections import QuadMesh
from support.passes import make_pass, steady, swirl, swirl_curl_and_divergence, with_errors
from support.pictures import colours_at, drawn, is_colour, on_earth, on_map, pixels, values_at, viridis, words

import scatwind
from scatwind.conventions import level2
from scatwind.conventions.angles import speed_and_direction, turn_deg
from scatwind.conventions.flags import Flag
from scatwind.conventions.sphere import bearing_deg, distance_km
from scatwind.conventions.swath import swath_dataset
from scatwind.errors import InputError, UsageError
from scatwind.plot import plot_map
from scatwind.retrieval.kinematics import stress_per_wind

SEA, LAND, REJECTED, ICE = "#f3f6f9", "#dad5cb", "#989da4", "#b9e2f2"
PACIFIC = -130.0  # a northbound pass from here sees no land
COLOUR_STEP = 0.2  # m/s: two of the colour map's 256 steps
ARCTIC_ROWS = range(340, 470)


def pacific(wind=swirl, **options):
    return make_pass(wind, **{"node_lon": PACIFIC} | options)


def at(l2, *cells):
    rows, columns = np.transpose(cells)
    return l2["lat"].values[rows, columns], l2["lon"].values[rows, columns]


def arrow_errors_deg(figure):
    """Follow each arrow a little way across the map, and compare its bearing on the Earth with the wind."""
    [arrows] = drawn(figure, "wind")
    start = arrows.get_offsets()
    lat, lon = on_earth(figure, start)
    bearing = bearing_deg(lat, lon, *on_earth(figure, start + 200 * np.column_stack([arrows.U, arrows.V])))
    return lat, abs(turn_deg(bearing, speed_and_direction(*swirl(lat, lon))[1]))


def with_aliases(l2):
    direction = np.stack([l2["wind_dir"].values + turn for turn in (180, 0, np.nan, np.nan)], axis=-1) % 360
    known = np.where(np.isnan(direction), np.nan, 1)
    arrays = {"alias_dir": direction, "alias_speed": 9 * known, "alias_probability": known * [0.8, 0.2, 0, 0]}
    return l2.assign(level2.variables(arrays))


def as_swath(l2, units="dB"):
    sigma0 = np.broadcast_to([-25.0, -15.0, -5.0], (*l2["lat"].shape, 3))
    swath = swath_dataset(
        **dict.fromkeys(("incidence", "look_azimuth"), np.full(sigma0.shape, 40.0)),
        **{name: l2[name].values for name in ("lat", "lon")},
        sigma0=sigma0 if units == "dB" else 10 ** (sigma0 / 10),
        time=l2["time"].values[:, 0],
        instrument="ascat",
        platform="metop-c",
    )
    swath["sigma0"].attrs["units"] = units
    return swath


def test_each_cell_has_the_colour_of_its_speed_and_the_nadir_gap_has_none():
    l2 = pacific()
    l2["wind_speed"][:] = np.arange(42) / 2 + np.arange(40)[:, None] % 2 * 3
    figure, cells = plot_map(l2, vectors="none"), [(0, 0), (7, 20), (8, 21), (39, 41)]
    np.testing.assert_allclose(values_at(figure, *at(l2, *cells)), [0, 13, 10.5, 23.5], atol=COLOUR_STEP)
    assert is_colour(colours_at(figure, 0.7, PACIFIC), SEA)


def test_a_map_states_its_units_time_and_source():
    text = words(plot_map(pacific().assign_attrs(institution="An agency")))
    for part in ("Wind speed (m/s)", "MetOp-B ASCAT", "2020-01-15 11:58 to 12:01 UTC", "Data: An agency"):
        assert part in text


def test_winds_with_no_flags_are_called_unchecked():
    passes = [pacific().drop_vars("wvc_quality_flag"), pacific(platform="metop-c")]
    assert "MetOp-B ASCAT (unchecked: no flags), MetOp-C ASCAT  " in words(plot_map(passes))


def test_a_coastal_wind_is_drawn_like_any_other():
    l2 = pacific(steady(10, 0))
    l2["wvc_quality_flag"][:] = int(Flag.LAND)
    assert values_at(plot_map(l2, vectors="none"), *at(l2, (18, 30))) == pytest.approx(10, abs=COLOUR_STEP)


def test_a_grid_credits_the_makers_of_its_winds():
    passes = [pacific(), pacific().assign_attrs(institution="An agency")]
    assert "Data: An agency" in words(plot_map(scatwind.grid(passes, 2)))
    assert "Data:" not in words(plot_map(scatwind.grid(passes[0], 2)))


@pytest.mark.parametrize("frame", [{}, {"view": "north"}, {"view": "global"}, {"region": (-60, 60, 70, 88)}])
def test_arrows_point_downwind_at_80_north(frame):
    lat, error_deg = arrow_errors_deg(plot_map(make_pass(rows=ARCTIC_ROWS), **frame))
    assert (abs(lat - 80) < 6).sum() >= 3
    assert error_deg[lat < 88].max() < 1


def test_a_north_wind_runs_outward_from_the_pole():
    [arrows] = drawn(plot_map(make_pass(steady(0, -10), rows=ARCTIC_ROWS), view="north"), "wind")
    x, y = arrows.get_offsets().T
    np.testing.assert_allclose((arrows.U * x + arrows.V * y) / np.hypot(x, y), 1, atol=1e-3)


@pytest.mark.parametrize(("view", "node_lon"), [("global", 175.0), ("pacific", -5.0)])
def test_a_pass_across_the_seam_leaves_no_streak(view, node_lon):
    l2 = make_pass(steady(10, 0), rows=range(-100, 100), node_lon=node_lon)
    image = pixels(plot_map(l2, view=view, vectors="none"))
    coloured = is_colour(image[len(image) // 4 :], viridis(10 / 25)).any(axis=0)  # above the colour bar
    left, middle, right = np.array_split(coloured, 3)
    assert left.any() and right.any() and not middle.any()


@pytest.mark.parametrize("off_deg", [-1e-5, 0, 1e-5])
def test_corners_on_the_seam_itself_leave_no_streak(off_deg):
    l2 = pacific(steady(10, 0)).isel(NUMCELLS=slice(0, 20))
    l2["lon"].values[:] = 0.22 * (np.arange(20) - 9.5) + off_deg
    image = pixels(plot_map(l2, view="pacific", vectors="none"))
    coloured = is_colour(image[len(image) // 4 :], viridis(10 / 25)).any(axis=0)
    assert coloured.any() and not np.array_split(coloured, 3)[1].any()


def test_cells_fill_a_close_view_to_its_corners():
    figure = plot_map(pacific(steady(10, 0)), region=(-124.7, -124.2, 0.6, 1.0), vectors="none")
    lat, lon = np.meshgrid([0.61, 0.99], [-124.69, -124.21])
    np.testing.assert_allclose(values_at(figure, lat, lon), 10, atol=COLOUR_STEP)


def test_a_pass_across_180_is_framed_in_one_piece():
    l2 = make_pass(steady(10, 0), node_lon=175.0)
    figure = plot_map(l2, vectors="none")
    assert np.ptp(figure.axes[0].get_xlim()) < 2500e3
    np.testing.assert_allclose(values_at(figure, 0.4, [179.8, -179.8]), 10, atol=COLOUR_STEP)


@pytest.mark.parametrize(
    "rows", [range(1), range(40), range(300), ARCTIC_ROWS, range(1100, 1330), range(1622)]
)
def test_the_default_view_holds_every_cell(rows):
    l2 = make_pass(rows=rows)
    figure = plot_map(l2)
    x, y = on_map(figure, l2["lat"], l2["lon"]).T
    (left, right), (bottom, top) = figure.axes[0].get_xlim(), figure.axes[0].get_ylim()
    assert left <= x.min() and x.max() <= right and bottom <= y.min() and y.max() <= top
    assert max(np.ptp(x) / (right - left), np.ptp(y) / (top - bottom)) > 0.8


@pytest.mark.parametrize("spacing_km", [25.0, 12.5])
def test_arrows_never_crowd(spacing_km):
    figure = plot_map(pacific(rows=range(-60, 60), spacing_km=spacing_km))
    [arrows] = drawn(figure, "wind")
    inches = figure.axes[0].transData.transform(arrows.get_offsets()) / figure.dpi
    apart = np.linalg.norm(inches[:, None] - inches, axis=-1) + np.eye(len(inches))
    assert len(inches) > 100 and apart.min() > 0.12


def test_barbs_count_knots_and_put_their_feathers_towards_low_pressure():
    figure = plot_map(pacific(steady(13, 0)), vectors="barbs")
    [barbs] = drawn(figure, "wind")
    np.testing.assert_allclose(np.hypot(barbs.u, barbs.v), 25.27, atol=0.01)
    lat, _ = on_earth(figure, barbs.get_offsets())
    assert lat.min() < -1 and lat.max() > 1
    for path, hemisphere in zip(barbs.get_paths(), np.sign(lat), strict=True):
        east, north = path.vertices.T
        # A west wind's staff points west, and low pressure lies poleward of it.
        assert east.max() < 0.1 and (hemisphere * north).max() > 1 and (hemisphere * north).min() > -0.1


def test_rejected_and_icy_cells_get_no_colour_and_no_arrow():
    l2 = pacific(steady(10, 0))
    l2["wvc_quality_flag"][:, :21], l2["wvc_quality_flag"][:5, 21:] = int(Flag.REJECTED), int(Flag.ICE)
    figure = plot_map(l2, region=(-142, -118, -8, 8))
    rejected, ice = colours_at(figure, *at(l2, (22, 10), (2, 30)))
    assert is_colour(rejected, REJECTED) and is_colour(ice, ICE)
    assert on_earth(figure, drawn(figure, "wind")[0].get_offsets())[1].min() > PACIFIC


def test_rain_and_a_faulty_stretch_are_told_from_other_rejections():
    l2 = pacific(steady(10, 0))
    for first, bits in enumerate([Flag.REJECTED, Flag.REJECTED | Flag.RAIN, Flag.MONITORING_EVENT]):
        l2["wvc_quality_flag"][10 * first : 10 * first + 10] = int(bits)
    figure = plot_map(l2, region=(-142, -118, -8, 8))
    keys = {key.get_label(): key for key in figure.legends[0].legend_handles}
    labels = ("rejected", "rejected: rain", "rejected: faulty stretch of the pass")
    for label, colour in zip(labels, colours_at(figure, *at(l2, (5, 10), (15, 10), (25, 10))), strict=True):
        assert is_colour(colour, keys[label].get_facecolor())


def test_no_field_gives_a_rejected_wind_a_vector():
    l2 = pacific(steady(10, 0))
    l2["wvc_quality_flag"][:, :21] = int(Flag.MONITORING_EVENT)
    figure = plot_map(l2, field="flags", vectors="barbs")
    assert on_earth(figure, drawn(figure, "wind")[0].get_offsets())[1].min() > PACIFIC


def half_doubtful():
    l2 = pacific(steady(10, 0))
    l2["wvc_quality_flag"][:, :21] = int(Flag.VARIATIONAL_REJECTED)
    return l2


@pytest.mark.parametrize("vectors", ["arrows", "barbs"])
def test_a_doubtful_direction_keeps_its_speed_and_is_marked(vectors):
    figure = plot_map(half_doubtful(), vectors=vectors)
    [wind], [dots] = drawn(figure, "wind"), drawn(figure, "doubtful")
    west = on_earth(figure, wind.get_offsets())[1] < PACIFIC
    assert west.any() and (is_colour(wind.get_facecolor()[:, :3], dots.get_color()) == west).all()
    assert len(dots.get_xdata()) == 40 * 21 and on_earth(figure, dots.get_xydata())[1].max() < PACIFIC
    assert sum(mesh.get_array().count() for mesh in figure.axes[0].findobj(QuadMesh)) == 40 * 42
    assert "doubtful direction" in words(figure)


@pytest.mark.parametrize("field", ["difference", "curl", "stress", "stress-curl"])
def test_what_needs_the_direction_leaves_a_doubtful_one_out(field):
    l2 = half_doubtful()
    figure = plot_map(l2, field=field, vectors="none", region=(-142, -118, -8, 8))
    left, right = values_at(figure, *at(l2, (20, 10), (20, 30)))
    assert np.isnan(left) and np.isfinite(right)


def test_a_mean_with_a_speed_and_no_direction_is_marked_and_has_no_arrow():
    figure = plot_map(scatwind.grid(half_doubtful(), mean="daily", region=(-145, -115, -10, 10)))
    [wind], [dots] = drawn(figure, "wind"), drawn(figure, "doubtful")
    assert on_earth(figure, wind.get_offsets()[np.broadcast_to(~wind.Umask, wind.N)])[1].min() > PACIFIC
    assert on_earth(figure, dots.get_xydata())[1].max() < PACIFIC


def test_a_grids_stress_and_errors_are_drawn():
    l2 = with_errors(pacific(steady(10, 0)), 0.5, 1.2)
    l3 = scatwind.grid(l2, region=(-145, -115, -10, 10))
    for field, expected in (("stress", 10 * stress_per_wind(10.0)), ("error", 1.3)):
        found = values_at(plot_map(l3, field=field, vectors="none"), *at(l2, (18, 30)))
        assert found == pytest.approx(expected, rel=0.05)


def test_what_open_level2_and_open_level3_return_is_drawn_pass_by_pass(cli, tmp_path):
    passes = [
        pacific(steady(5, 0)),
        pacific(steady(15, 0), node_lon=-110.0, platform="metop-c", spacing_km=12.5),
    ]
    for number, l2 in enumerate(passes):
        l2.to_netcdf(tmp_path / f"{number}.nc")
    region = (-145, -95, -10, 10)
    assert cli("grid", tmp_path, "--out", tmp_path / "l3", "--region", *region).status == 0
    where = np.hstack([at(l2, (18, 10)) for l2 in passes])
    cube = scatwind.open_level3(tmp_path / "l3")
    for data in (scatwind.open_level2(tmp_path / "*.nc"), cube):
        figure = plot_map(data, vectors="none")
        np.testing.assert_allclose(values_at(figure, *where), [5, 15], atol=COLOUR_STEP)
        assert "MetOp-B" in words(figure) and "MetOp-C" in words(figure)
    one = words(plot_map(cube.sel(platform="metop-c", pass_direction="ascending")))
    assert "MetOp-C" in one and "ascending passes" in one and "MetOp-B" not in one


@pytest.mark.parametrize("order", [1, -1])
def test_the_later_pass_lies_on_top_whatever_the_order(order):
    passes = [
        pacific(steady(5, 0)),
        pacific(steady(-15, 0), node_time="2020-01-15T12:50", platform="metop-c"),
    ]
    figure = plot_map(passes[::order], vectors="none")
    assert values_at(figure, *at(passes[0], (10, 10))) == pytest.approx(15, abs=COLOUR_STEP)
    assert drawn(plot_map(passes[::order]), "wind")[0].U.max() < 0


def test_granules_of_one_pass_keep_the_arrows_where_they_meet():
    whole, region = pacific(), (-127, -123, -1, 3)
    granules = [whole.isel(NUMROWS=slice(0, 20)), whole.isel(NUMROWS=slice(20, None))]
    counts = [drawn(plot_map(data, region=region), "wind")[0].N for data in (whole, granules)]
    assert counts[0] == counts[1] > 200


@pytest.mark.parametrize(
    ("options", "expected", "label"),
    [
        ({"units": "knots"}, 19.44, "(knots)"),
        ({"limits": (8, 12)}, 10, "(m/s)"),
        ({"field": "confidence"}, 0.75, "Probability"),
        ({"field": "error"}, 1.3, "vector error (m/s)"),
        ({"field": "u-error"}, 0.5, "eastward"),
        ({"field": "v-error", "units": "knots"}, 2.33, "northward"),
        ({"field": "rain"}, 0.3, "rain"),
        ({"field": "stress"}, 10 * stress_per_wind(10.0), "N/m²"),
        ({"field": "ice"}, 0.3, "Probability of ice"),
        ({"field": "difference"}, np.sqrt(221 - 220 * np.cos(np.radians(30))), "(m/s)"),
        ({"field": "speed-difference"}, -1, "(m/s)"),
    ],
)
def test_a_field_reads_back_from_the_colour_bar(options, expected, label):
    l2 = with_errors(pacific(steady(10, 0)), 0.5, 1.2)
    l2["model_dir"] = l2["model_dir"] + 30
    l2["ice_prob"] = l2["rain_probability"] = xr.full_like(l2["wind_speed"], 0.3)
    figure = plot_map(l2, vectors="none", **options)
    assert values_at(figure, *at(l2, (18, 30))) == pytest.approx(expected, rel=0.05)
    assert label in words(figure)


@pytest.mark.parametrize(("field", "index"), [("curl", 0), ("divergence", 1)])
def test_curl_and_divergence_match_an_analytic_field(field, index):
    l2 = pacific()
    figure, where = plot_map(l2, field=field, limits=(-0.6, 0.6)), at(l2, (10, 10), (30, 30))
    np.testing.assert_allclose(
        values_at(figure, *where), 1e5 * swirl_curl_and_divergence(*where)[index], atol=0.02
    )


def test_the_scale_widens_for_a_storm_and_not_for_one_cell():
    l2 = pacific(steady(10, 0))
    l2["wind_speed"][0, 0] = 45
    assert plot_map(l2).axes[1].get_xlim() == (0, 25)
    l2["wind_speed"][10:20, :10] = 33
    assert plot_map(l2).axes[1].get_xlim() == (0, 40)


def test_flags_are_named_with_their_shares():
    l2 = pacific()
    l2["wvc_quality_flag"][:10] = int(Flag.REJECTED | Flag.SMALL_WIND)
    l2["wvc_quality_flag"][10:16] = int(Flag.LAND)
    l2["wind_speed"][10:14] = np.nan
    l2["wvc_quality_flag"][16:17] = int(Flag.MONITORING_EVENT)
    l2["wvc_quality_flag"][17:18] = int(Flag.RAIN | Flag.REJECTED)
    l2["wvc_quality_flag"][18:20] = int(Flag.VARIATIONAL_REJECTED)
    labels = [text.get_text() for text in plot_map(l2, field="flags").legends[0].get_texts()]
    assert labels == [
        "land (10.0%)",
        "rejected: faulty stretch of the pass (2.5%)",
        "rain (2.5%)",
        "rejected (25.0%)",
        "doubtful direction (5.0%)",
        "good, near land (5.0%)",
        "good (50.0%)",
    ]


@pytest.mark.parametrize(("beam", "units", "expected"), [("mid", "dB", -15), ("fore", "1", -25)])
def test_a_swath_shows_its_backscatter_in_db(beam, units, expected):
    l2 = pacific()
    figure = plot_map(as_swath(l2, units), beam=beam)
    assert values_at(figure, *at(l2, (10, 10))) == pytest.approx(expected, abs=0.3)
    assert "MetOp-C ASCAT" in words(figure)


def test_aliases_are_longer_the_likelier_and_the_chosen_one_is_marked():
    figure = plot_map(with_aliases(pacific(steady(10, 0))), field="aliases")
    first, second, *absent, chosen = (
        np.array([end - start for start, end in lines.get_segments()])
        for lines in drawn(figure, "alias") + drawn(figure, "chosen")
    )
    assert (first[:, 0] < -second[:, 0]).all() and (second[:, 0] > 0).all() and (chosen[:, 0] > 0).all()
    assert not any(sticks.size for sticks in absent)


def test_aliases_are_the_default_before_a_wind_is_chosen():
    cells = with_aliases(pacific())
    cells["wind_speed"][:] = cells["wind_dir"][:] = np.nan
    figure = plot_map(cells)
    assert "Wind aliases" in words(figure) and "chosen" not in words(figure)


@pytest.mark.parametrize("region", [None, (160, -165, -8, 8)])
def test_a_grid_is_drawn_where_its_swath_was(region):
    l2 = make_pass(node_lon=175.0)
    l3, where = scatwind.grid(l2, region=region), at(l2, (10, 10), (20, 25), (30, 35))
    expected = np.hypot(*swirl(*where))
    turned = l3.assign_coords(lon=turn_deg(l3["lon"].values, 0)).sortby("lon").isel(lat=slice(None, None, -1))
    for grid in (l3, turned.transpose("lon", "lat", ...).isel(time=0)):
        np.testing.assert_allclose(values_at(plot_map(grid, vectors="none"), *where), expected, atol=0.3)
    assert arrow_errors_deg(plot_map(l3))[1].max() < 2  # an arrow may stand anywhere in its 0.25° cell


def test_a_grid_has_no_seam_at_0_or_at_the_pole():
    lat, lon = np.arange(-89.5, 90), np.arange(0.5, 360)
    l3 = xr.Dataset({"wind_speed": (("lat", "lon"), np.full((180, 360), 10.0))}, {"lat": lat, "lon": lon})
    figure = plot_map(l3, view="north")
    image, (x, y) = pixels(figure), figure.axes[0].transData.transform((0, 0)).astype(int)
    assert not is_colour(image[y - 300 : y + 300, x - 300 : x + 300], SEA).any()


def test_the_last_step_of_a_grid_lies_on_top():
    days = [pacific(steady(5, 0)), pacific(steady(15, 0), node_time="2020-01-16T12:00")]
    figure = plot_map(scatwind.grid(days, region=(-145, -115, -10, 10)), vectors="none")
    assert values_at(figure, *at(days[0], (20, 10))) == pytest.approx(15, abs=COLOUR_STEP)
    assert "2020-01-15 11:58 to 2020-01-16 12:01 UTC" in words(figure)


def test_a_mean_says_so():
    assert "daily mean, 2020-01-15" in words(plot_map(scatwind.grid(pacific(), 1.0, mean="daily")))


def test_a_lazy_dataset_is_computed_once():
    import dask

    calls = []

    def counting(graph, keys, **options):
        calls.append(keys)
        return dask.get(graph, keys, **options)

    with dask.config.set(scheduler=counting):
        plot_map(pacific().chunk({"NUMROWS": 10}), field="difference")
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("frame", "land", "sea"),
    [
        ({"view": "global"}, (22, 10), (-20, -20)),
        ({"view": "pacific"}, (-25, 133), (20, -140)),
        ({"view": "north"}, (67.5, 178), (85, 170)),
        ({"view": "south"}, (-87, 179), (-56, 100)),
        ({"region": (165, -170, -48, -33)}, (-39, 175.5), (-38, -178)),  # opposite Spain
    ],
)
def test_land_is_where_it_belongs(frame, land, sea):
    found = colours_at(plot_map(pacific(), **frame), *np.transpose([land, sea]))
    assert is_colour(found[0], LAND) and is_colour(found[1], SEA)


def test_an_all_land_pass_is_framed_and_explained():
    l2 = make_pass(rows=range(70, 110), node_lon=15.0)
    l2["wind_speed"][:], l2["wvc_quality_flag"][:] = np.nan, int(Flag.LAND)
    figure = plot_map(l2)
    assert "Every cell in this view is over land" in words(figure)
    assert not is_colour(colours_at(figure, *at(l2, (20, 10))), LAND)


def test_a_view_that_no_pass_crosses_says_so():
    text = words(plot_map(pacific(), view="north"))
    assert "No values in this view" in text and "2020-01-15" in text


@pytest.mark.parametrize("piece", [{"NUMROWS": [5]}, {"NUMCELLS": [5]}, {"NUMROWS": [5], "NUMCELLS": [5]}])
def test_a_lone_row_column_or_cell_shows(piece):
    l2 = pacific(steady(10, 0)).isel(piece)
    assert values_at(plot_map(l2, vectors="none"), *at(l2, (0, 0))) == pytest.approx(10, abs=COLOUR_STEP)


def test_holes_in_position_and_time_harm_no_other_cell():
    l2 = pacific(steady(10, 0))
    hole = at(l2, (20, 10))
    l2["lat"].values[20, 10] = l2["lon"].values[20, 10] = l2["lat"].values[30] = np.nan
    l2["time"].values[:] = np.datetime64("NaT", "s")
    figure = plot_map(l2, vectors="none")
    np.testing.assert_allclose(values_at(figure, *at(l2, (20, 11), (19, 10), (29, 5), (31, 5))), 10, atol=0.2)
    assert np.isnan(values_at(figure, *hole)) and "time unknown" in words(figure)


def test_nothing_is_drawn_across_lost_rows():
    whole = pacific(steady(10, 0))
    figure = plot_map(whole.isel(NUMROWS=np.r_[0:15, 25:40]), vectors="none")
    assert is_colour(colours_at(figure, *at(whole, (15, 10), (20, 10), (24, 10))), SEA).all()


def test_a_users_words_stay_text():
    l2 = pacific().assign_attrs(source="$\\frac{$ costs $5\n\x1b[0m", institution="x" * 5000)
    figure = plot_map(l2, title="$a^$")
    pixels(figure)  # mathtext would raise here
    assert "$a^$" in words(figure) and "$\\frac{$ costs $5  [0m" in words(figure)
    assert all(text.get_window_extent().x1 < figure.bbox.x1 for text in figure.texts)


def test_a_field_that_the_data_lack_is_refused_with_those_they_have():
    with pytest.raises(InputError, match=r"only speed, confidence, flags, curl"):
        plot_map(pacific(), field="sigma0")
    with pytest.raises(InputError, match=r"only sigma0.*scatwind retrieve"):
        plot_map(as_swath(pacific()), field="speed")
    with pytest.raises(InputError, match="not a swath, Level 2 or Level 3"):
        plot_map(xr.Dataset())
    with pytest.raises(InputError, match="table of unrelated triplets"):
        plot_map(as_swath(pacific()).assign_attrs(layout="table"))


@pytest.mark.parametrize(
    "options",
    [
        {"field": "sped"},
        {"view": "polar"},
        {"vectors": "barb"},
        {"units": "mph"},
        {"limits": (5, 5)},
        {"limits": (0, np.nan)},
        {"region": (0, 10, 50, 40)},
        {"region": (10, 10, 40, 50)},
        {"region": (40, 50, 120, 130)},
        {"region": (0, 10, 40, 50), "view": "north"},
        {"data": []},
        {"data": "winds.nc"},
    ],
)
def test_a_wrong_call_is_refused(options):
    with pytest.raises(UsageError):
        plot_map(**{"data": pacific()} | options)


def test_a_map_needs_no_pyplot_torch_or_download(tmp_path):
    pacific().to_netcdf(tmp_path / "l2.nc")
    script = (
        "import sys, pathlib; from scatwind.pipeline.plot import Picture, plot_files;"
        "[path] = plot_files([pathlib.Path('l2.nc')], pathlib.Path('.'), Picture()); assert path.exists();"
        "print({'matplotlib.pyplot', 'torch', 'numba', 'eccodes', 'dask.array'} & sys.modules.keys())"
    )
    home = {"HOME": str(tmp_path), "MPLCONFIGDIR": matplotlib.get_cachedir()}
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=home, capture_output=True, text=True
    )
    assert (done.stdout, done.stderr) == ("set()\n", "")
    assert not list(tmp_path.rglob("cartopy"))


def test_an_osi_saf_file_as_xarray_opens_it_has_arrows_only_on_its_winds(real_data):
    l2 = xr.load_dataset(next(real_data.glob("osisaf/*subsetted*")))
    figure = plot_map(l2)
    lat, lon = on_earth(figure, drawn(figure, "wind")[0].get_offsets())
    nearest = distance_km(l2["lat"].values.ravel(), l2["lon"].values.ravel(), lat[:, None], lon[:, None])
    assert lat.size > 50 and np.isfinite(l2["wind_speed"].values.ravel()[nearest.argmin(1)]).all()
    assert "MetOp-A ASCAT" in words(figure) and "OSI SAF" in words(figure)
