import json

import pandas as pd
from support.storms import known_winds

from scatwind.io.tables.fixes import write_fixes
from scatwind.simulation.weather import Cyclone
from scatwind.storms import find_storms


def test_each_format_holds_the_fix(tmp_path):
    fixes = find_storms(known_winds(Cyclone((-20, -138.5), 27, 90, 1100), over=(-20, -140)))
    fixes.loc[0, ["storm_id", "name", "r50_se_nmi"]] = "SH052021", "=ANA", float("nan")
    csv, geojson, atcf = write_fixes(pd.concat([fixes, fixes.assign(storm_id="")]), tmp_path / "fixes")
    fix = fixes.iloc[0]
    assert pd.read_csv(csv).iloc[0][["name", "r34_ne_nmi"]].tolist() == ["'=ANA", fix.r34_ne_nmi]
    feature = json.loads(geojson.read_text())["features"][0]
    assert (feature["geometry"]["coordinates"], feature["properties"]["r50_se_nmi"]) == (
        [fix.lon, fix.lat],
        None,
    )

    lines = [[field.strip() for field in line.split(",")] for line in atcf.read_text().splitlines()]
    assert [(line[0], line[1], line[16]) for line in lines] == [
        ("SH", n, kt) for n in ("05", "00") for kt in ("34", "50")
    ]
    gale, storm = lines[:2]
    assert gale[2:7] == [f"{fix.time:%Y%m%d%H%M}", "31", "ASCT", "CIR", ""]
    assert gale[7:10] == [f"{-100 * fix.lat:.0f}S", f"{-100 * fix.lon:.0f}W", "10"]
    assert (gale[11], gale[17], gale[18]) == (str(int(fix.max_wind_kt)), "NEQ", f"{fix.r34_ne_nmi:.0f}")
    assert (gale[22], storm[19], gale[40], len(gale)) == ("E", "", "METOPB", 61)


def test_no_fix_gives_empty_tables(tmp_path):
    csv, geojson, atcf = write_fixes(find_storms([]), tmp_path / "fixes")
    assert (len(pd.read_csv(csv)), json.loads(geojson.read_text())["features"], atcf.read_text()) == (
        0,
        [],
        "",
    )
