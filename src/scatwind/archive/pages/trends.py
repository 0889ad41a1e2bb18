"""Each satellite's daily figures over time, in which a drifting instrument or a thinning feed shows."""

from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, time
from itertools import cycle
from typing import Any

from scatwind.archive.ledger import Entry, Totals
from scatwind.archive.pages.charts import Line, Point, chart
from scatwind.archive.reports import rates
from scatwind.conventions.instruments import PLATFORM_LABELS
from scatwind.io.files.times import SECONDS_PER_DAY

#: Okabe and Ito's, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000")
#: The title of each plot, the figure that it shows, that figure's factor, and its format.
PLOTS = (
    ("Winds a day", "winds", 1, ",.0f"),
    ("Rejected, %", "rejection_rate", 100, ".2f"),
    ("Mean residual", "mean_residual", 1, ".2f"),
    ("Speed minus the forecast's, m/s", "forecast_speed_bias", 1, "+.2f"),
    ("Vector RMS from the forecast, m/s", "forecast_vector_rms", 1, ".2f"),
)


def midnight(day: date) -> float:
    return datetime.combine(day, time(), UTC).timestamp()


def trends(
    daily: Mapping[tuple[str, str], Totals], first: date, last: date, events: Iterable[Entry]
) -> dict[str, Any]:
    """The plots of the days from `first` to `last`, and their legend. Days with `events` are marked."""
    shown = {key: rates(daily[key]) for key in sorted(daily) if str(first) <= key[0] <= str(last)}
    # A satellite keeps its colour on every page.
    colours = dict(zip(sorted({platform for _, platform in daily}), cycle(COLOURS), strict=False))
    labels = {
        platform: PLATFORM_LABELS.get(platform, platform) for platform in sorted({key[1] for key in shown})
    }

    def line(platform: str, figure: str, factor: float, spec: str) -> Line:
        values = {
            day: row[figure] * factor
            for (day, of), row in shown.items()
            if of == platform and row[figure] is not None
        }
        points = [
            Point(midnight(date.fromisoformat(day)), value, f"{labels[platform]}, {day}: {value:{spec}}")
            for day, value in values.items()
        ]
        return Line(colours[platform], points)

    span = midnight(first) - SECONDS_PER_DAY / 2, midnight(last) + SECONDS_PER_DAY / 2
    marks = {entry.start - entry.start % SECONDS_PER_DAY for entry in events}
    charts = (
        chart(
            title,
            [line(platform, figure, factor, spec) for platform in labels],
            span=span,
            gap_s=SECONDS_PER_DAY,
            marks=marks,
        )
        for title, figure, factor, spec in PLOTS
    )
    return {"charts": list(filter(None, charts)), "legend": {labels[name]: colours[name] for name in labels}}
