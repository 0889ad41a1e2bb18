"""Storms on the pages: fixes are linked from pass to pass, and each storm has one page."""

import pytest
from support.feeds import save

import scatwind
from scatwind.archive.pages.storm_fixes import Fix, link


def fix(hour, lat, lon, storm_id=""):
    return Fix(hour * 3600, lat, lon, "", storm_id, "", "seen", None, {}, "", f"{hour} {lat} {lon}")


@pytest.mark.parametrize(
    "storms",
    [
        [[fix(0, 15, 179), fix(12, 16, -179), fix(40, 18, -175)]],
        [[fix(0, 15, -40), fix(12, 15, -42)], [fix(0, 15, -46), fix(12, 15, -48)]],
        [[fix(0, 15, -40)], [fix(48, 15, -40)]],
        [[fix(0, 15, -40)], [fix(12, 15, -48)]],
        [[fix(0, 50, -40), fix(12, 53, -28)]],
        [[fix(0, 3, 90)], [fix(24, -3, 90)]],
        [[fix(0, 15, -40), fix(12, 15, -42, "AL01"), fix(99, 30, -60, "AL01"), fix(110, 32, -58)]],
        [[fix(0, 15, -40, "AL01")], [fix(12, 15, -41, "AL02")]],
    ],
    ids=[
        "across 180°",
        "side by side",
        "too long unseen",
        "too fast for the tropics",
        "fast outside them",
        "either side of the equator",
        "named on the way",
        "two names",
    ],
)
def test_fixes_are_linked_into_storms_whatever_their_order(storms):
    assert link(reversed([fix for storm in storms for fix in storm])) == storms


def test_a_late_pass_joins_its_storm_and_the_index_lists_only_current_ones(site):
    def deliver(name, start, over):
        save(scatwind.simulate("ers", over=over, start=start, rows=40), site.feed / name)
        assert site.run().faults == []
        return [page.name for page in site.files("storms/*.html")], (site.out / "index.html").read_text()

    site.values |= {"retrieval": {}, "outputs": {"storms": True}}
    [september], index = deliver("b.nc", "2020-09-01T01:00:00", (20, -45))
    assert index.index(f"storms/{september}") < index.index("<h2>2020-09-01")

    [august], index = deliver("a.nc", "2020-08-31T13:00:00", (19, -43))
    assert august.startswith("2020-08-31") and f"storms/{august}" in index and "2 passes" in index
    page = (site.out / "storms" / august).read_text()
    assert page.count("<img") == page.count("<svg") == 2
    assert all(path.name in page for path in site.files("storms/**/*.png"))
    months = [august in (site.out / f"months/2020-{month}.html").read_text() for month in ("08", "09")]
    assert months == [True, False]

    pages, index = deliver("c.nc", "2020-09-05T01:00:00", (-15, 170))
    assert [page in index for page in pages] == [False, True] and august in pages
    stamps = site.stamps()
    site.run()
    assert site.stamps() == stamps
