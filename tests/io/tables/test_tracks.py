import gzip

import numpy as np
import pytest

from scatwind import read_tracks
from scatwind.errors import InputError

TAIL = ", 35, 1006, TS, 34, NEQ, 90, 0, 0, 90, 1012, 180, 50, 45, 0, L, 0, , 0, 0,"
B_DECK = f"""\
SH, 05, 2020123118,   , BEST,   0, 194S, 1795E{TAIL} INVEST, M,
SH, 05, 2020123118,   , BEST,   0, 194S, 1795E{TAIL} INVEST, M,
SH, 05, 2021010100, 30, BEST,   0, 200S, 1795W{TAIL}    ANA, M,
"""
A_DECK = f"""\
SH, 05, 2020123118, 01, CARQ,   0, 194S, 1795E{TAIL}    ANA, M,
SH, 05, 2020123112, 03, JTWC,  24, 300S, 1700W{TAIL}
SH, 05, 2020123118, 03, JTWC,   0, 190S, 1790E{TAIL}
SH, 05, 2020123118, 03, JTWC,   6, 200S, 1795W{TAIL}
SH, 05, 2020123118, 03, AVNO,  12, 500S,  900W{TAIL}
"""
HURDAT = """\
SH052021,                ANA,      2,
20201231, 1800,  , TD, 19.4S, 179.5E,  30, 1006, -999
20210101, 0030, L, TS, 20.0S, 179.5W,  35, 1005, -999
"""
IBTRACS = """\
SID,SEASON,BASIN,NAME,ISO_TIME,LAT,LON,USA_ATCF_ID,USA_LAT
 ,Year, , , ,degrees_north,degrees_east, ,degrees_north
2020366S19180,2021,NA,ANA,2020-12-31 18:00:00,-19.4,179.5, ,
2020366S19180,2021,NA,ANA,2021-01-01 00:30:00,-20.0,180.5,SH052021,-20.1
"""
SAVED = {
    "plain": str.encode,
    "windows": lambda text: f"{text}\n".replace("\n", "\r\n").encode("utf-8-sig"),
    "gzipped": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("text", [B_DECK, A_DECK, HURDAT, IBTRACS], ids=["b", "a", "hurdat", "ibtracs"])
def test_every_format_gives_the_same_track(text, saved, tmp_path):
    (tmp_path / "track").write_bytes(SAVED[saved](text))
    track = read_tracks(tmp_path)
    assert track[["storm_id", "name"]].to_numpy().tolist() == [["SH052021", "ANA"]] * 2
    assert list(track.time.astype(str)) == [
        "2020-12-31 18:00:00",
        f"2021-01-01 00:{0 if text is A_DECK else 30:02d}:00",
    ]
    np.testing.assert_allclose([track.lat, track.lon % 360], [[-19.4, -20], [179.5, 180.5]])


def test_a_number_of_another_year_is_another_storm(tmp_path):
    (path := tmp_path / "decks").write_text(B_DECK + B_DECK.replace("2021", "2023").replace("2020", "2022"))
    assert list(read_tracks(str(path)).storm_id.unique()) == ["SH052021", "SH052023"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (B_DECK.replace("200S", "200"), "line 3 .* does not end in N or S"),
        (B_DECK + "SH, 05, 2021010106,", "line 4 .* cut short"),
        (HURDAT.replace("19.4S", "94.0S"), "not on the Earth"),
        (A_DECK.splitlines()[-1], "no position from"),
        ("hello", "not a CSV table"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(text, cause, tmp_path):
    (path := tmp_path / "bad.dat").write_text(text)
    with pytest.raises(InputError, match=f"bad.dat: .*{cause}"):
        read_tracks([path])


def test_real_tracks(real_data):
    track = read_tracks(real_data / "tracks")
    assert track.groupby("storm_id").name.first().to_dict() == {
        "AL052021": "ELSA",
        "AL092008": "IKE",
        "WP022021": "SURIGAE",
    }
    assert (track.storm_id == "AL092008").sum() == 62
