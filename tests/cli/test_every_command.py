"""What all commands do alike."""

import warnings

import pytest
from support.backscatter import sea_pass

import scatwind
from scatwind.cli import COMMANDS
from scatwind.errors import ScatwindWarning


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "l2").mkdir()
    scatwind.retrieve(sea_pass()).to_netcdf(tmp_path / "l2" / "winds.nc")
    return tmp_path / "l2"


@pytest.mark.parametrize("command", COMMANDS)
def test_it_takes_verbose(cli, command):
    assert "--verbose" in cli(command, "--help").out


def test_verbose_logs_the_steps(cli, tmp_path):
    sea_pass().to_netcdf(path := tmp_path / "pass.nc")
    assert cli("retrieve", path, "--out", tmp_path / "quiet").err == ""
    assert "pass.nc: retrieving" in cli("retrieve", path, "--out", tmp_path / "loud", "--verbose").err


@pytest.mark.parametrize(("command", "endings"), [("grid", [".nc", ".nc"]), ("plot", [".png"])])
def test_a_folder_stands_for_its_files(cli, folder, command, endings):
    for _ in range(2):  # what the first call wrote is no input to the second
        assert cli(command, folder, "--out", folder / "out").status == 0
    assert [path.suffix for path in (folder / "out").glob("[!.]*")] == endings


def test_info_takes_a_folder_and_names_an_empty_one(cli, folder):
    (empty := folder.parent / "empty").mkdir()
    done = cli("info", folder, empty)
    assert (done.status, "winds.nc" in done.out, "holds no data files" in done.err) == (1, True, True)


def test_only_our_own_warnings_reach_the_user(cli, folder, monkeypatch):
    def describe(path):
        warnings.warn("invalid value encountered in divide", RuntimeWarning, stacklevel=1)
        warnings.warn("a word to the user", ScatwindWarning, stacklevel=1)
        return {}, None

    monkeypatch.setattr("scatwind.pipeline.info.describe", describe)
    assert cli("info", folder).err == "scatwind: a word to the user\n"
    assert "RuntimeWarning: invalid value" in cli("info", folder, "--verbose").err


@pytest.mark.parametrize("command", ["retrieve", "invert"])
def test_the_words_for_models_are_those_of_python(cli, tmp_path, command):
    sea_pass().to_netcdf(path := tmp_path / "pass.nc")
    for model in ("MLE", "Shipped"):
        assert (
            cli(command, path, "--out", tmp_path / model, "--model", model, "--calibration", "None").status
            == 0
        )
