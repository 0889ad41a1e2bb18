import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.text import Text
from support.storms import storm_pass

from scatwind.pipeline.storms import Passes

DECK = """\
WP, 05, 2021070212,   , BEST,   0, 200N, 1701E
WP, 05, 2021070218,   , BEST,   0, 200N, 1690E
"""


def test_granules_give_one_named_fix_and_its_picture(cli, tmp_path):
    l2, out = storm_pass(), tmp_path / "storms"
    (tmp_path / "l2").mkdir()
    for name, rows in {"b": slice(60), "a": slice(60, None)}.items():
        l2.isel(NUMROWS=rows).to_netcdf(tmp_path / "l2" / f"{name}.nc")
    (tmp_path / "l2" / "c.nc").write_text("cut short")
    (tmp_path / "deck").write_text(DECK)
    done = cli("storms", tmp_path / "l2", "--out", out, "--track", tmp_path / "deck")
    assert (done.status, "c.nc" in done.err) == (1, True)
    names = ["fixes.csv", "fixes.geojson", "fixes.atcf", "20210702_1223_metopb_wp052021.png"]
    assert done.out.splitlines() == [str(out / name) for name in names]
    [fix] = pd.read_csv(out / "fixes.csv").itertuples()
    assert (fix.storm_id, fix.centre) == ("WP052021", "seen") and fix.track_offset_km < 10

    assert cli("storms", tmp_path / "l2" / "c.nc", "--out", out).status == 1
    assert len(pd.read_csv(out / "fixes.csv")) == 1  # a call with no good input costs no fix


def test_a_picture_shows_only_the_pass_that_was_fixed(tmp_path):
    l2 = storm_pass()
    xr.concat([l2, l2.assign(time=l2.time + np.timedelta64(101, "m"))], "NUMROWS").to_netcdf(
        tmp_path / "two.nc"
    )
    passes = Passes([tmp_path])
    words = [text.get_text() for text in passes.picture(passes.fixes().iloc[0]).findobj(Text)]
    assert any("12:23" in each for each in words) and not any("14:0" in each for each in words)
