import numpy as np
import pytest
from support.browser import MapPage, chromium, mercator
from support.passes import make_pass, steady, with_errors
from support.pictures import is_colour, viridis

import scatwind
from scatwind.conventions import level2
from scatwind.conventions.flags import Flag
from scatwind.plot import html_map
from scatwind.plot.page import DOUBT, SEA

WHITE_BARBS, DOUBTFUL_BARBS = ("white", 1.2), (DOUBT, 1.2)
TEN_KNOTS = 5.14  # a staff and one feather


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def show(browser, tmp_path):
    pages = []

    def show(data, device=None, **options):
        (path := tmp_path / "map.html").write_text(html_map(data, **options), encoding="utf-8")
        page = browser.new_page(offline=True, **device or {"viewport": {"width": 800, "height": 600}})
        pages.append(MapPage(page, path))
        return pages[-1]

    yield show
    for each in pages:
        each.page.close()
        assert not each.faults


def place(l2, row, cell, near=-130):
    lat, lon = (l2[name].values[row, cell] for name in ("lat", "lon"))
    return mercator(lat, near + (lon - near + 180) % 360 - 180)


def staffs_and_feathers(lines):
    return np.array(lines[::2]), np.array(lines[1::2])


def test_from_the_globe_to_single_barbs_and_one_cells_card(show):
    l2 = with_errors(make_pass(steady(TEN_KNOTS, 0), node_lon=-130.0), 0.5, 1.2)
    known = np.broadcast_to([1, 1, np.nan, np.nan], (40, 42, 4))
    aliases = {
        "alias_dir": [90, 265, 0, 0],
        "alias_speed": [5.1, 5.6, 0, 0],
        "alias_probability": [0.7, 0.3, 0, 0],
    }
    l2 = l2.assign(level2.variables({name: known * values for name, values in aliases.items()}))
    l2["wvc_quality_flag"][17, 30] = int(Flag.VARIATIONAL_REJECTED | Flag.LAND)
    page, cell = show(l2, view="global"), place(l2, 17, 30)
    assert np.ptp(page.ranges[0]) > 6.2 and not page.lines(*WHITE_BARBS)

    page.page.mouse.move(*page.on_screen(*cell))
    while np.ptp(page.ranges[0]) > np.radians(7):
        width = np.ptp(page.ranges[0])
        page.page.mouse.wheel(0, -240)
        page.rest()
        assert np.ptp(page.ranges[0]) < width
        page.page.mouse.move(*page.on_screen(*cell))
    staffs, feathers = staffs_and_feathers(page.lines(*WHITE_BARBS))
    lat, lon = l2["lat"].values.ravel(), l2["lon"].values.ravel() - 360
    centres = np.column_stack(mercator(lat, lon))
    in_view = ((centres > page.ranges[:, 0]) & (centres < page.ranges[:, 1])).all(axis=1)
    barbless = np.linalg.norm(centres[in_view, None] - staffs[:, 0], axis=-1).min(axis=1) > 1e-4
    assert in_view.sum() > 20 and barbless.sum() == 1
    np.testing.assert_allclose(page.lines(*DOUBTFUL_BARBS)[0][0], cell, atol=1e-4)
    # A west wind's staff points west, and low pressure lies poleward of it.
    assert (staffs[:, 1, 0] < staffs[:, 0, 0]).all() and np.allclose(staffs[:, 1, 1], staffs[:, 0, 1])
    assert (np.sign(feathers[:, 1, 1] - feathers[:, 0, 1]) == np.sign(staffs[:, 0, 1])).all()

    assert page.hover(*cell) == {
        "platform": "MetOp-B ASCAT",
        "Time": "2020-01-15 11:59 UTC",
        "Place": f"{l2['lat'].values[17, 30]:.2f}°N {360 - l2['lon'].values[17, 30]:.2f}°W".replace(
            "0°", "°"
        ),
        "Wind": "10.0 knots from 270°",
        "Quality": "doubtful direction; the speed is good",
        "Confidence": "75%",
        "Error": "±1.0 knots east, ±2.3 knots north",
        "Forecast": "11.9 knots from 270°",
        "Alias 1": "9.9 knots from 270°, 70%",
        "Alias 2": "10.9 knots from 085°, 30%",
        "Flags": "some portion of wvc is over land; variational quality control fails",
    }
    page.switch("units", "m/s")
    assert page.hover(*cell)["Wind"] == "5.1 m/s from 270°" and "(m/s)" in page.page.inner_text("#scale")


def test_passes_and_layers_switch_and_untrusted_winds_are_told_apart(show):
    early = make_pass(steady(5, 0), node_lon=-130.0)
    late = make_pass(steady(15, 0), node_lon=-130.0, node_time="2020-01-15T12:50", platform="metop-c")
    early["wvc_quality_flag"][:10] = int(Flag.REJECTED | Flag.RAIN)
    early["wvc_quality_flag"][10:20] = int(Flag.VARIATIONAL_REJECTED)
    page = show([late, early], units="m/s")
    rainy, doubtful, good = (place(early, row, 30) for row in (5, 15, 32))

    def shares(where, colour):
        return is_colour(page.colours_around(*where), colour).mean()

    page.switch("Barbs", False)
    assert not page.lines(*WHITE_BARBS) and shares(good, viridis(15.1 / 25)) > 0.7
    page.switch("MetOp-C", False)
    assert shares(good, viridis(5.1 / 25)) > 0.7 and not shares(good, DOUBT)
    assert shares(doubtful, viridis(5.1 / 25)) > 0.5 and shares(doubtful, DOUBT) > 0.1
    assert not shares(rainy, viridis(5.1 / 25)) and page.hover(*rainy)["Quality"] == "rejected: rain"
    page.switch("Rejected winds", True)
    assert shares(rainy, viridis(5.1 / 25)) > 0.5
    page.switch("layer", "flags")
    assert shares(good, "#5cc4a5") > 0.7
    page.switch("11:58 to 12:01 UTC, ascending", False)
    assert shares(good, SEA) > 0.7


@pytest.mark.parametrize("gridded", [False, True])
def test_a_pass_across_180_is_in_one_piece_and_can_be_dragged(show, gridded):
    l2 = make_pass(steady(10, 0), node_lon=175.0)
    page = show(scatwind.grid(l2, mean="daily") if gridded else l2, units="m/s")
    assert np.ptp(page.ranges[0]) < np.radians(40)
    before = page.ranges
    page.page.mouse.move(400, 300)
    page.page.mouse.down()
    page.page.mouse.move(300, 300, steps=3)
    page.page.mouse.up()
    page.switch("Barbs", False)
    assert (page.ranges[0] > before[0]).all()
    west, seam, east = (mercator(0.6, lon) for lon in (179.6, 180, 180.4))
    assert page.hover(*west)["Place"].endswith("°E") and page.hover(*east)["Place"].endswith("°W")
    assert not is_colour(page.colours_around(*seam, reach=12), SEA).any()


@pytest.mark.parametrize(("pole", "rows"), [(1, range(380, 430)), (-1, range(1190, 1240))])
def test_near_a_pole_a_wind_from_it_has_staffs_towards_it(show, pole, rows):
    l2 = make_pass(steady(0, -pole * TEN_KNOTS), rows=rows)
    page = show(l2, view="north" if pole > 0 else "south")
    for _ in range(2):
        page.page.click("#zoom-in")
    page.rest()
    staffs, _ = staffs_and_feathers(page.lines(*WHITE_BARBS))
    start, step = staffs[:, 0], staffs[:, 1] - staffs[:, 0]
    cosine = (start * step).sum(1) / np.linalg.norm(start, axis=1) / np.linalg.norm(step, axis=1)
    assert len(staffs) > 20 and cosine.max() < -0.999
    lat, lon = (l2[name].values.flat[abs(l2["lat"].values).argmax()] for name in ("lat", "lon"))
    radius = 2 * np.tan(np.radians(90 - abs(lat)) / 2)
    card = page.hover(radius * np.sin(np.radians(lon)), -pole * radius * np.cos(np.radians(lon)))
    assert abs(lat) > 89 and float(card["Place"].split("°")[0]) == pytest.approx(abs(lat), abs=0.02)


def test_markup_in_a_name_stays_text(show):
    name = '</script><b id="bold">$$x$$ & {{ 1 + 1 }} <!-- 風'
    l2 = make_pass(node_lon=-130.0).assign_attrs(source=name, institution=name)
    page = show(l2, title=name)
    assert page.hover(*place(l2, 20, 30))["platform"] == name == page.page.inner_text("h1")
    assert name in page.page.text_content("#passes") and name in page.page.inner_text("footer")
    assert not page.page.locator("#bold").count()


def test_on_a_phone_a_tap_shows_a_cell_and_a_pinch_zooms(show):
    l2 = make_pass(steady(10, 0), node_lon=-130.0)
    page = show(l2, {"viewport": {"width": 360, "height": 680}, "has_touch": True, "is_mobile": True})
    box, (width, height) = page.page.locator("#map").bounding_box(), np.ptp(page.ranges, axis=1)
    assert page.page.evaluate("document.documentElement.scrollWidth") == box["width"] == 360
    assert box["height"] > 450 and width / height == pytest.approx(box["width"] / box["height"], rel=0.01)
    page.page.touchscreen.tap(*page.on_screen(*place(l2, 20, 30)))
    assert page.card()["Wind"] == "19.4 knots from 270°"

    touch = page.page.context.new_cdp_session(page.page)
    for kind, apart in [("touchStart", 30), *(("touchMove", apart) for apart in (45, 60, 80, 100))]:
        fingers = [{"x": 180 + side * apart, "y": 300, "id": side + 1} for side in (-1, 1)]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.rest()
    assert np.ptp(page.ranges[0]) < 0.7 * width
