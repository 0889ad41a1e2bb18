import pytest
import xarray as xr
from support.backscatter import sea_pass

import scatwind


def test_chunks_give_the_attributes_of_the_whole_even_for_part_of_a_swath():
    part = scatwind.simulate(spacing_km=12.5, rows=20).isel(cell=slice(45, 75))
    eager, lazy = scatwind.retrieve(part), scatwind.retrieve(part.chunk(row=8))
    assert lazy.attrs == eager.attrs
    assert (lazy.pixel_size_on_horizontal, "stop_time" in lazy.attrs) == ("12.5 km", True)


def test_dimensions_may_come_in_any_order():
    cells = scatwind.invert(sea_pass())
    turned = cells.transpose(*reversed(list(cells.dims)))
    xr.testing.assert_identical(scatwind.remove_ambiguity(turned), scatwind.remove_ambiguity(cells))


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ({"model": "shipped"}, {}),
        ({"model": "MLE"}, {"model": "mle"}),
        ({"calibration": None}, {"calibration": "none"}),
        ({"calibration": "Shipped"}, {}),
    ],
)
def test_each_spelling_of_a_model_or_calibration(given, meant):
    xr.testing.assert_identical(scatwind.invert(sea_pass(), **given), scatwind.invert(sea_pass(), **meant))


@pytest.mark.parametrize(("rows", "blocks"), [(3, (9, 9, 12)), (8, (8, 8, 14)), (15, (15, 15))])
def test_small_chunks_are_joined(rows, blocks, monkeypatch):
    monkeypatch.setattr("scatwind.pipeline.level2.lazy.BLOCK_KM", 200)
    assert scatwind.retrieve(sea_pass(rows=30).chunk(row=rows)).chunksizes["NUMROWS"] == blocks
