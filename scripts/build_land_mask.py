"""Rebuild src/scatwind/data/land_mask.npz from Natural Earth's 1:10m shapefiles (public domain).

    python scripts/build_land_mask.py FOLDER

FOLDER holds ne_10m_land.shp and its companions, at any depth. conda-forge's cartopy_offlinedata has them.
"""

import sys
from pathlib import Path

import numpy as np
import shapely
from cartopy.io.shapereader import Reader
from PIL import Image, ImageDraw
from scipy import ndimage

from scatwind.io.swaths.land import COAST, INLAND, KM_PER_DEGREE, OPEN_SEA, PIXELS_PER_DEGREE

TARGET = Path(__file__).parents[1] / "src/scatwind/data/land_mask.npz"
SHAPE = (180 * PIXELS_PER_DEGREE, 360 * PIXELS_PER_DEGREE)
#: A smaller lake cannot hold a footprint, so it may as well be land.
SMALLEST_LAKE_KM2 = 2000


def polygons(folder: Path, name: str) -> np.ndarray:
    """Salt lakes are left out, as many are dry."""
    records = Reader(next(folder.rglob(f"ne_10m_{name}.shp"))).records()
    return shapely.get_parts(
        [item.geometry for item in records if item.attributes["featurecla"] != "Alkaline Lake"]
    )


def raster(shapes: np.ndarray) -> np.ndarray:
    """Pixels that a shape touches, from 90°S and 0°E. Large shapes go first, so islands survive in holes."""
    image = Image.new("1", SHAPE[::-1])
    pen = ImageDraw.Draw(image)
    for shape in sorted(shapes, key=lambda shape: -shape.area):
        for ring, ink in [(shape.exterior, 1), *((hole, 0) for hole in shape.interiors)]:
            corners = (
                ((shapely.get_coordinates(ring) + np.array([180, 90])) * PIXELS_PER_DEGREE).ravel().tolist()
            )
            pen.polygon(corners, fill=ink)
            pen.line(corners, fill=1)
    return np.roll(np.array(image), SHAPE[1] // 2, axis=1)


def area_km2(shape: shapely.Polygon) -> float:
    return shape.area * KM_PER_DEGREE**2 * np.cos(np.radians(shape.centroid.y))


def within_reach(present: np.ndarray) -> np.ndarray:
    """One-degree squares from which a footprint can touch a pixel that is `present`."""
    squares = present.reshape(180, PIXELS_PER_DEGREE, 360, PIXELS_PER_DEGREE).any(axis=(1, 3))
    squares = ndimage.maximum_filter1d(squares, 3, axis=0)
    reach = np.ceil(0.5 / np.cos(np.radians(abs(np.arange(-89.5, 90)) + 0.49))).clip(1, 180).astype(int)
    return np.array(
        [ndimage.maximum_filter1d(row, 2 * n + 1, mode="wrap") for row, n in zip(squares, reach, strict=True)]
    )


def main(folder: Path) -> None:
    land = raster(polygons(folder, "land"))
    lakes = [lake for lake in polygons(folder, "lakes") if area_km2(lake) > SMALLEST_LAKE_KM2]
    land &= ~raster(np.array(lakes))
    near_land, near_water = within_reach(land), within_reach(~land)
    surface = np.select([near_land & near_water, near_land], [COAST, INLAND], OPEN_SEA).astype(np.uint8)
    np.savez_compressed(TARGET, land_bits=np.packbits(land, axis=1, bitorder="little"), surface=surface)
    print(f"{TARGET}: {TARGET.stat().st_size:,} bytes")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
