"""CSV as spreadsheets save it, and the table of triplets."""

import numpy as np
import pytest
import xarray as xr
from support.backscatter import sea_pass
from support.swath_files import netcdf_bytes, triplet_table

import scatwind
from scatwind.errors import InputError, SwathError
from scatwind.io.tables.spreadsheet import read_table

COLUMNS = {"required": {"time": ["date time"], "lat": ["latitude"]}, "optional": {"id": ["station"]}}


@pytest.mark.parametrize(
    "text",
    [
        "time,lat\n2017-02-20T10:24:00Z,-1.5\n",
        "\ufeffTIME;Lat\r\n20.02.2017 10:24;-1,5\r\n;\r\n",
        'sep=,\n"Date/Time","Latitude (°N)"\n"2/20/2017 10:24 AM","-1,5"',
        "Buoy times, by latitude\n\n\nlat\tnote\ttime\n\n−1.5\t\t20-Feb-2017 10:24\n",
        "# made by hand\n# time | lat\n#UTC | deg\n 2017/02/20 11:24+01:00 | -1.5 |\n",
        "time      lat\n201702201024  -1.5\n",
        ",time,lat,,\r,42786.4333333,-15e-1,,\r",
        "time,lat\nUTC,degrees_north\n2017-02-20 10:24,-1.5\n",
        "time,lat\n1487586240,-1.5\ntime,lat\n",
    ],
)
def test_spellings_of_one_row(text, saved):
    table = read_table(saved(text.encode()), **COLUMNS)
    np.testing.assert_array_equal(table.times("time"), [np.datetime64("2017-02-20T10:24")])
    assert table.numbers("lat").tolist() == [-1.5]
    assert "id" not in table


def test_one_day_above_twelve_settles_the_column(saved):
    table = read_table(saved(b"time,lat\n01/02/17,NA\n13/02/17,\n,3"), **COLUMNS)
    np.testing.assert_array_equal(table.times("time"), np.array(["2017-02-01", "2017-02-13", "NaT"], "M8[D]"))
    np.testing.assert_array_equal(table.numbers("lat"), [np.nan, np.nan, 3])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"time,lat\n\n01/02/2017,1", "line 3: time '01/02/2017' could be day/month or month/day"),
        (b"time,lat\n13/02/2017,1\n02/13/2017,1", "line 3: .* is not a date"),
        (b"time,lat\n10:24,1", "line 2: time '10:24' is not a date"),
        (b"time,lat\n2017-02-20 10:24 EST,1", "not a date and time in UTC"),
        (b"time (local),lat\n2017-02-20,1", "is local time"),
        (b"time,lat\n2017-02-20,north", "line 2: lat 'north' is not a number"),
        (b"time,lat\n2017-02-20,1,5", "line 2 has 3 values, but the header has 2"),
        (b"time,lat\n2017-02-20,1\n2017-02-2", "line 3 has 1 values"),
        (b'time,lat\n2017-02-20,"1', "not valid CSV"),
        (b"time,lat,Latitude\n2017-02-20,1,2", "'lat' and 'Latitude' both mean lat"),
        (b"time,lon\n2017-02-20,1", "line 1 has no column lat"),
        (b"time,lat\n", "no rows"),
        (b"time,lat,id\n2017-02-20,1,Bou\xe9e", "not UTF-8"),
    ],
)
def test_faults_name_the_file_and_the_place(text, cause, saved):
    with pytest.raises(InputError, match=f"input: .*{cause}"):
        table = read_table(saved(text), **COLUMNS)
        table.times("time"), table.numbers("lat"), table.text("id")


def opened(table, saved, **options):
    return scatwind.open_swath(saved(table.to_csv(index=False, **options).encode()))


def test_triplets_give_the_aliases_of_their_swath(saved):
    swath = sea_pass(rows=2)
    found = opened(triplet_table(swath), saved)
    assert (dict(found.sizes), found.layout, found.instrument) == (
        {"row": 84, "cell": 1, "beam": 3},
        "table",
        "ascat",
    )
    aliases, expected = (scatwind.invert(cells, calibration="none") for cells in (found, swath))
    for name in ("alias_dir", "alias_speed"):
        assert expected[name][..., 0].notnull().all()
        np.testing.assert_allclose(aliases[name].values.ravel(), expected[name].values.ravel(), atol=0.01)


def test_triplets_from_a_spreadsheet(saved):
    table = triplet_table(sea_pass(rows=1))
    clean = opened(table, saved)
    for beam in ("fore", "mid", "aft"):
        table[f"{beam} σ0 (linear)"] = 10 ** (table.pop(f"sigma0_{beam}") / 10)
        table[f"Kp {beam} [%]"] = 100 * table.pop(f"kp_{beam}")
    found = opened(
        table.iloc[:, ::-1].rename(columns=str.title), saved, sep=";", decimal=",", date_format="%d/%m/%Y %X"
    )
    xr.testing.assert_allclose(found, clean)


def test_the_least_table_has_no_time_or_place(saved):
    table = (
        triplet_table(sea_pass("ers", rows=1))
        .filter(regex="sigma0|incidence|azimuth")
        .assign(instrument="ERS")
    )
    found = opened(table, saved)
    assert found.lat.isnull().all() and found.time.isnull().all() and found.usable.all()
    xr.testing.assert_identical(scatwind.open_swath(saved(netcdf_bytes(found))), found)
    assert scatwind.invert(found).alias_speed[..., 0].notnull().all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            lambda table: table.rename(columns=lambda name: name.removeprefix("look_")),
            "could point either way",
        ),
        (lambda table: table.drop(columns="platform"), "needs a column 'instrument'"),
        (lambda table: table.drop(columns="look_azimuth_aft"), "no column look_azimuth_aft"),
        (lambda table: table.assign(platform=["metop-a", "metop-b"] * 21), "mixes 'metop-a' and 'metop-b'"),
        (lambda table: table.assign(**10 ** (table.filter(like="sigma0") / 10)), "sigma0 has no units"),
        (lambda table: table.assign(**100 * table.filter(like="kp")), "kp looks like percent"),
    ],
)
def test_doubtful_triplets_are_refused(change, cause, saved):
    with pytest.raises(SwathError, match=cause):
        opened(change(triplet_table(sea_pass(rows=1))), saved)
