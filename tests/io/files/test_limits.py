"""Oversized inputs are refused by a process that could not hold them."""

import gzip
import resource
import subprocess
import sys
import zipfile

import netCDF4
import pytest
from support.backscatter import sea_pass
from support.bufr_files import encode
from support.swath_files import eps_bytes, eps_dummy

import scatwind
from scatwind.errors import SwathError

MEMORY_CAP, CPU_CAP_S = 1_500_000_000, 60


def declare(path, dimensions, variables):
    """A small NetCDF file that claims huge arrays."""
    with netCDF4.Dataset(path, "w") as file:
        for name, size in dimensions.items():
            file.createDimension(name, size)
        for name, rank in variables.items():
            file.createVariable(name, "f4", list(dimensions)[:rank], compression="zlib")


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_CAP_S, CPU_CAP_S))


def test_oversized_files_are_refused_under_a_cap(tmp_path):
    with (tmp_path / "sparse").open("wb") as stream:
        stream.truncate(10**10)
    (tmp_path / "gzip").write_bytes(gzip.compress(bytes(10**7)) * 1000)
    with zipfile.ZipFile(tmp_path / "zip", "w") as archive:
        archive.writestr("product", b"BUFR")
        archive.filelist[0].file_size = 2**31 - 1
    constant = encode([312021], {}, subsets=1)  # bytes 34 and 35 count the subsets
    (tmp_path / "cells").write_bytes(
        b"".join(constant[:34] + (65_535 - n).to_bytes(2) + constant[36:] for n in range(99))
    )
    (tmp_path / "messages").write_bytes(b"BUFR\0\0\0\4" * 200_000)
    (tmp_path / "records").write_bytes(eps_bytes(sea_pass(), records=[eps_dummy()] * 200_000))
    (tmp_path / "table").write_bytes(b"sigma0_fore,incidence_fore" + b"\n1,2" * 2_000_000)
    swath = {"sigma0": 3, "incidence": 3, "look_azimuth": 3, "lat": 2, "lon": 2, "time": 1}
    declare(tmp_path / "swath", {"row": 10**7, "cell": 42, "beam": 3}, swath)
    declare(tmp_path / "level1b", {"numRows": 10**7, "numCells": 42}, {"utc_line_nodes": 1, "latitude": 2})
    declare(tmp_path / "level2", {"NUMROWS": 10**7, "NUMCELLS": 420}, {"wind_speed": 2})
    declare(tmp_path / "axis", {"time": 10**10}, {"time": 1})
    paths = sorted(tmp_path.iterdir())
    run = subprocess.run(
        [sys.executable, "-m", "scatwind", "info", *paths],
        capture_output=True,
        text=True,
        preexec_fn=cap,
        env={"OPENBLAS_NUM_THREADS": "1"},  # each thread's buffer counts against the cap
    )
    assert run.returncode == 1
    assert [line.split(": ")[1:3] for line in run.stderr.splitlines()] == [
        [str(path), "too large"] for path in paths
    ]


def test_the_limit_holds_for_joined_granules(saved, monkeypatch):
    monkeypatch.setattr("scatwind.io.swaths.opening.MAX_CELLS", 1000)
    with pytest.raises(SwathError, match="with the files before it: too large"):
        scatwind.open_swath([saved(eps_bytes(sea_pass()))] * 2)
