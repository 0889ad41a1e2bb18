"""Make docs/gallery.md and its pictures, each with the command that the page shows.

    python scripts/make_gallery.py DATA

DATA holds the Metop-A and Metop-B orbits of 2017-02-20 as ascat/M02*.bfr and ascat/M01*.bfr, and OSI SAF's
Level 2 files of 2015-07-02 in osisaf/. The zoomable map's picture needs playwright, and chromium on PATH.
"""

import argparse
import contextlib
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

import scatwind
from scatwind.cli import main as command_line
from scatwind.simulation.swaths import simulate
from scatwind.simulation.weather import Cyclone, combined, prevailing

DOCS = Path(__file__).resolve().parents[1] / "docs"
DPI = 110
WINDOW, POINTER = (1200, 760), (560, 190)  # in pixels
TYPHOON = Cyclone((21.0, 127.0), peak_speed=38.0)
RAIN_MM_H, RAIN_BAND = 15.0, (slice(64, 67), slice(24, 40))

INTRODUCTION = """# Gallery

Each picture was made by the command above it. [Draw maps](how-to/plot.md) explains the options.

| File | What it holds |
|---|---|
| `metop-a.bfr` | Real ASCAT σ0: an orbit of 2017-02-20 (© EUMETSAT) |
| `metop-a.nc`, `metop-b.nc` | Our winds from that orbit and Metop-B's next, with no forecast |
| `osisaf-1.nc`, `osisaf-2.nc` | Real operational winds of 2015-07-02 (© EUMETSAT OSI SAF, made by KNMI) |
| `grid.nc` | Those two files on a 0.25° grid |
| `typhoon.nc` | Our winds from simulated ASCAT σ0 over a cyclone with a band of rain, with a forecast |

`python scripts/make_gallery.py DATA` rebuilds this page.
"""


class Entry(NamedTuple):
    name: str
    heading: str
    arguments: str
    remark: str


ENTRIES = (
    Entry(
        "orbits",
        "Two orbits",
        "metop-a.nc metop-b.nc",
        "Whole orbits get the globe. The later pass lies on top.",
    ),
    Entry(
        "zoom",
        "A map to pan and zoom",
        "metop-a.nc metop-b.nc --region -134 -124 -39 -33 --out winds.html",
        "A low in the South Pacific, with the pointer on one cell. The page holds both orbits whole.",
    ),
    Entry(
        "storm",
        "A storm",
        "typhoon.nc --storm 21 127",
        "Simulated σ0. The fix is found in the winds. A dashed radius is a lower bound, here cut by the "
        "swath's edge. The hue changes at 34, 50 and 64 knots, and a cross marks a rejected wind.",
    ),
    Entry(
        "barbs",
        "A region, with barbs",
        "osisaf-1.nc --region 165 -155 -65 -45 --vectors barbs --units knots",
        "The box crosses 180°. The feathers are on the southern hemisphere's side.",
    ),
    Entry(
        "coast",
        "The coast",
        "metop-a.nc --region 77 84 4.5 11.5 --limits 0 10",
        "Sri Lanka, the Gulf of Mannar and Palk Strait. The land's echo is taken out of each coastal cell.",
    ),
    Entry(
        "error",
        "Total error",
        "metop-b.nc --field error --region -142 -118 -45 -28",
        "The error grows where the wind changes from cell to cell, as along the fronts of this low.",
    ),
    Entry(
        "confidence",
        "Confidence",
        "metop-a.nc --field confidence --region -145 -110 5 40",
        "Dark cells are those whose direction may be reversed. Pink marks those that are flagged for it.",
    ),
    Entry(
        "aliases",
        "Aliases",
        "metop-a.nc --field aliases --region -137 -130.5 30 34.5",
        "Each cell has a stick downwind for each alias. The red one is the chosen wind.",
    ),
    Entry(
        "density",
        "One cell's density",
        "metop-a.nc --at 22.9 -128.65",
        "The radius is the root of the density, so the area of a lobe is its probability.",
    ),
    Entry("ice", "Sea ice", "metop-a.nc metop-b.nc --field ice --view north", "The Arctic in February."),
    Entry(
        "flags",
        "Quality flags",
        "metop-a.nc metop-b.nc --field flags --view south",
        "A cell with several flags takes the first that the legend lists.",
    ),
    Entry(
        "sigma0",
        "Backscatter",
        "metop-a.bfr --region 60 100 -5 30",
        "Over the sea, σ0 falls steeply away from the ground track, as the incidence angle grows.",
    ),
    Entry(
        "difference",
        "Wind minus forecast",
        "osisaf-1.nc osisaf-2.nc --field difference --region -36 -14 -47 -32",
        "Dark lines are fronts that the forecast misplaced or smoothed.",
    ),
    Entry("grid", "A grid", "grid.nc --view pacific", "Rejected cells, ice and land stay out of a grid."),
    Entry(
        "curl",
        "Curl",
        "grid.nc --field curl --region -50 0 -60 -30 --limits -20 20",
        "In the southern hemisphere, lows and fronts have negative curl.",
    ),
)


def write_inputs(data: Path) -> None:
    """Into the current folder, under the names that the page uses."""
    for name, pattern in (("metop-a", "M02*.bfr"), ("metop-b", "M01*.bfr")):
        [orbit] = data.glob(f"ascat/{pattern}")
        shutil.copyfile(orbit, f"{name}.bfr")
        scatwind.retrieve(scatwind.open_swath(orbit)).to_netcdf(f"{name}.nc")
    operational = sorted(data.glob("osisaf/ascat_20150702*"))
    for number, path in enumerate(operational, 1):
        shutil.copyfile(path, f"osisaf-{number}.nc")
    scatwind.grid(operational).to_netcdf("grid.nc")
    rain = np.zeros((160, 42))
    rain[RAIN_BAND] = RAIN_MM_H
    wind = combined(prevailing, TYPHOON)
    swath = simulate(
        "ascat", wind=wind, over=TYPHOON.centre, rows=len(rain), forecast_shift_km=30, rain_mm_h=rain
    )
    scatwind.retrieve(swath).to_netcdf("typhoon.nc")


def photograph(page_file: Path, picture: str) -> None:
    """A page as a browser shows it, with the pointer on the map."""
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WINDOW[0], "height": WINDOW[1]}, offline=True)
        page.goto(page_file.resolve().as_uri())
        page.wait_for_selector('body[aria-busy="false"]')
        page.click("summary")
        page.mouse.move(*POINTER)
        page.wait_for_selector("#card", state="visible")
        page.screenshot(path=picture)


def draw(entry: Entry) -> str:
    """Write the picture, with 255 colours so that it is small, and return its section of the page."""
    arguments = entry.arguments.split()
    still = [] if "--out" in arguments else ["--out", f"{entry.name}.png", "--dpi", str(DPI)]
    try:
        command_line(["plot", *arguments, *still])
    except SystemExit as stop:
        if stop.code:
            raise
    if not still:
        photograph(Path(arguments[-1]), f"{entry.name}.png")
    image = f"images/gallery-{entry.name}.png"
    with Image.open(f"{entry.name}.png") as picture:
        small = picture.convert("RGB").quantize(
            255, Image.Quantize.MAXCOVERAGE, kmeans=2, dither=Image.Dither.NONE
        )
        small.save(DOCS / image, optimize=True)
    command = f"```\nscatwind plot {entry.arguments}\n```"
    return f"## {entry.heading}\n\n{command}\n\n![{entry.heading}]({image})\n\n{entry.remark}\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data.resolve()
    (DOCS / "images").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_inputs(data)
        sections = list(map(draw, ENTRIES))
    (DOCS / "gallery.md").write_text("\n".join([INTRODUCTION, *sections]), encoding="utf-8")


if __name__ == "__main__":
    main()
