"""The sheet on which every map and density is set: heading above, keys and credit below.

Everything is placed in inches. Matplotlib's layout engines would draw the figure twice.
"""

from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

INK, MUTED, PAPER = "#1d2733", "#5d6875", "white"
SEA, LAND, COAST = "#f3f6f9", "#dad5cb", "#6f6a62"
DOUBT, REJECTED = "#f5008b", "#5c0a1e"  # of the marks on such winds
DPI = 150
TITLE_PT, TEXT_PT, SMALL_PT, CREDIT_PT = 13.0, 9.5, 8.0, 6.5
MARGIN_IN = 0.55
HEADING_IN = 0.85
CREDIT_IN = 0.3
LEGEND_ROW_IN = 0.175
MOST_LETTERS = 250
POINTS_PER_INCH = 72

#: Keywords for any text that holds a user's words, which must never be read as mathematics or TeX.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def one_line(text: str, letters: int) -> str:
    """Printable text, cut to so many letters."""
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    return text if len(text) <= letters else f"{text[: letters - 1]}…"


class Page:
    def __init__(self, width_in: float, height_in: float) -> None:
        self.width_in, self.height_in = width_in, height_in
        self.figure = Figure(figsize=(width_in, height_in), dpi=DPI, facecolor=PAPER)
        self.figure.set_layout_engine("none")

    def box(
        self, left: float, bottom: float, width: float, height: float
    ) -> tuple[float, float, float, float]:
        """Inches from the lower left corner, as fractions of the figure."""
        return left / self.width_in, bottom / self.height_in, width / self.width_in, height / self.height_in

    def _write(self, text: str, bottom_in: float, font: FontProperties, colour: str) -> None:
        """A line that starts at the left margin, cut short if it would leave the page."""
        room_pt, text = (self.width_in - 1.5 * MARGIN_IN) * POINTS_PER_INCH, one_line(text, MOST_LETTERS)
        while (width_pt := text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]) > room_pt:
            text = one_line(text, int(len(text) * room_pt / width_pt))
        x, y = MARGIN_IN / self.width_in, bottom_in / self.height_in
        self.figure.text(x, y, text, fontproperties=font, color=colour, **LITERAL)

    def caption(self, title: str, subtitle: str, credit: str) -> None:
        self._write(title, self.height_in - 0.38, FontProperties(size=TITLE_PT, weight="bold"), INK)
        self._write(subtitle, self.height_in - 0.61, FontProperties(size=TEXT_PT), MUTED)
        self._write(credit, 0.12, FontProperties(size=CREDIT_PT), MUTED)

    def legend(self, handles: Sequence[Artist], top_in: float, columns: int) -> None:
        if handles:
            self.figure.legend(
                handles=handles,
                loc="upper center",
                bbox_to_anchor=(0.5, top_in / self.height_in),
                ncols=columns,
                frameon=False,
                fontsize=SMALL_PT,
                labelcolor=INK,
                borderaxespad=0,
                borderpad=0,
                handlelength=1.6,
                handletextpad=0.6,
            )
