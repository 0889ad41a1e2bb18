from hypothesis import given
from hypothesis import strategies as st

from scatwind.archive.pages.charts import BOTTOM, LEFT, RIGHT, TOP, Line, Point, chart

DAY = 86400


def drawn(values, days=None):
    points = [Point(day * DAY, value, "") for day, value in zip(days or range(99), values, strict=False)]
    return chart("", [Line("blue", points)], span=(0, 10 * DAY), gap_s=DAY)


@given(st.lists(st.integers(-(10**10), 10**10).map(lambda n: n / 1000), min_size=1, max_size=10))
def test_points_lie_in_the_frame_between_a_few_labelled_ticks(values):
    found = drawn(values)
    [(_, _, points)] = found.lines
    assert all(LEFT <= x <= RIGHT and TOP <= y <= BOTTOM for x, y, _ in points)
    labels = [label for _, label in found.value_ticks]
    assert "0" in labels and 2 <= len(set(labels)) == len(labels) <= 6


def test_a_point_lies_at_its_tick_and_a_missing_day_breaks_the_line():
    found = drawn([2, 4, 1], days=[1, 2, 4])
    [(_, path, [_, (x, y, _), _])] = found.lines
    assert (y, "4") in found.value_ticks and (x, "3 Jan") in found.time_ticks
    assert [letter for letter in path if letter.isalpha()] == ["M", "L", "M"]


def test_no_values_give_no_chart():
    assert drawn([]) is None
