import gzip

import pytest
from support.backscatter import sea_pass
from support.bufr_files import bufr_messages
from support.swath_files import FORMATS, csv_bytes, netcdf_bytes

import scatwind
from scatwind.io.products.summary import load_product, summarise


def facts(out):
    return {line[2:20].strip(): line[20:] for line in out.splitlines() if line.startswith("  ")}


def test_a_swath_over_midnight_and_180(cli, tmp_path):
    (path := tmp_path / "pass.bufr").write_bytes(b"".join(bufr_messages(sea_pass(forecast=True))))
    status, out, err = cli("info", path)
    assert (status, err) == (0, "")
    assert facts(out).items() >= {
        ("holds", "backscatter (BUFR)"),
        ("platform", "metop-b"),
        ("orbit number", "12345"),
        ("time", "2005-03-14 23:59:40 to 2005-03-15 00:00:21 UTC"),
        ("size", "12 rows × 42 cells, 25 km apart"),
        ("forecast", "504 of 504 cells (100%)"),
    }
    west, east = map(float, facts(out)["longitude"].rstrip("°").split(" to "))
    assert 160 < west < 170 and -180 < east < -170


@pytest.mark.parametrize("name", FORMATS)
def test_every_format(name, cli, tmp_path):
    instrument, spacing, write = FORMATS[name]
    (path := tmp_path / "pass.gz").write_bytes(gzip.compress(write(sea_pass(instrument, spacing=spacing))))
    status, out, _ = cli("info", path)
    assert (status, facts(out)["instrument"]) == (0, instrument)
    assert facts(out)["size"].endswith(f"{spacing:g} km apart")


def test_a_table(cli, tmp_path):
    (path := tmp_path / "triplets.csv").write_bytes(csv_bytes(sea_pass(rows=1)))
    assert facts(cli("info", path).out)["size"] == "42 triplets"


def test_level2_and_level3(cli, tmp_path):
    l2 = scatwind.retrieve(sea_pass(forecast=True).assign_attrs(level1_software=1002))
    (path := tmp_path / "l2.nc.gz").write_bytes(gzip.compress(netcdf_bytes(l2)))
    found = facts(cli("info", path).out)
    assert (found["holds"], found["winds"]) == ("Level 2 winds (NetCDF)", "504 of 504 cells (100%)")
    kind, _, dataset = load_product(path)
    summary = summarise(dataset, kind)
    assert (summary.kind, summary.platform, summary.cells, summary.level1_software) == (
        "level2",
        "metop-b",
        42,
        1002,
    )
    scatwind.grid([l2], resolution=2).to_netcdf(path := tmp_path / "l3.nc")
    found = facts(cli("info", path).out)
    assert (found["holds"], found["size"]) == ("Level 3 winds (NetCDF)", "90 latitudes × 180 longitudes")
    assert found["longitude"] == "all round"


def test_each_fault_gets_one_line_and_the_rest_is_done(cli, tmp_path):
    first, second = bufr_messages(sea_pass(), rows_each=6)
    contents = {"cut": first + second[:-50], "empty": b"", "text": b"hello", "whole": first}
    for name, data in contents.items():
        (tmp_path / name).write_bytes(data)
    status, out, err = cli("info", tmp_path / "absent", *(tmp_path / name for name in contents))
    assert status == 1
    assert out.count("6 rows × 42 cells") == 2
    causes = [
        "absent: no such file",
        "cut: the message at byte",
        "empty: the file is empty",
        "text: not a swath",
    ]
    assert all(cause in line for cause, line in zip(causes, err.splitlines(), strict=True))
