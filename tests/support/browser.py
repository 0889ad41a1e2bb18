"""Driving the zoomable map in Chromium, as its reader would, and reading back what Bokeh draws."""

import io
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image

QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
MODEL = "Bokeh.documents[0].get_model_by_name"


@contextmanager
def chromium():
    if not (path := shutil.which("chromium")):
        pytest.skip("put chromium on PATH to test pages in a browser")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=QUIET)


def mercator(lat, lon):
    return np.radians(lon), np.arctanh(np.sin(np.radians(lat)))


class MapPage:
    """`faults` gathers the page's errors, and its requests for anything but itself."""

    def __init__(self, page, path):
        self.page, self.faults = page, []
        page.on("pageerror", lambda error: self.faults.append(error))
        page.on(
            "console", lambda message: message.type in ("error", "warning") and self.faults.append(message)
        )
        page.on("request", lambda request: request.url != path.as_uri() and self.faults.append(request))
        page.goto(path.as_uri())
        self.rest()

    def rest(self):
        self.page.wait_for_selector('body[aria-busy="false"]')
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def switch(self, label, value):
        self.page.click("summary")
        if isinstance(value, bool):
            self.page.get_by_label(label).first.set_checked(value)
        else:
            self.page.select_option(f"[name={label}]", value)
        self.page.click("summary")
        self.rest()

    @property
    def ranges(self):
        ranges = f"[{MODEL}('plot').x_range, {MODEL}('plot').y_range]"
        return np.array(self.page.evaluate(f"{ranges}.map(range => [range.start, range.end])"))

    def on_screen(self, x, y):
        box, ((left, right), (bottom, top)) = self.page.locator("#map").bounding_box(), self.ranges
        across, down = (x - left) / (right - left), (top - y) / (top - bottom)
        assert 0 < across < 1 and 0 < down < 1
        return float(box["x"] + box["width"] * across), float(box["y"] + box["height"] * down)

    def card(self):
        self.page.wait_for_selector("#card", state="visible")
        rows = [row.split("\t") for row in self.page.locator("#card tr").all_inner_texts()]
        return dict(rows, platform=self.page.inner_text("#card strong"))

    def hover(self, x, y):
        self.page.evaluate("document.getElementById('card').hidden = true")
        self.page.mouse.move(*self.on_screen(x, y))
        return self.card()

    def colours_around(self, x, y, reach=4):
        left, top = np.subtract(self.on_screen(x, y), reach).tolist()
        shot = self.page.screenshot(clip={"x": left, "y": top, "width": 2 * reach, "height": 2 * reach})
        return np.asarray(Image.open(io.BytesIO(shot)).convert("RGB")).reshape(-1, 3) / 255

    def lines(self, colour, width):
        """The strokes of one style, each as its points."""
        data = self.page.evaluate(f"{MODEL}('strokes').data")
        styles = list(zip(data["colour"], data["width"], strict=True))
        if (colour, width) not in styles:
            return []
        points = np.column_stack([data[axis][styles.index((colour, width))] for axis in ("xs", "ys")])
        return [line[:-1] for line in np.split(points, np.flatnonzero(np.isnan(points[:, 0])) + 1)[:-1]]
