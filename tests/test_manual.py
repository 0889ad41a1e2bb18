"""The manual's examples run as they are printed."""

import glob
import inspect
import re
import shlex
from pathlib import Path
from pkgutil import resolve_name

import pytest

import scatwind
from scatwind.conventions import level2

ROOT = Path(__file__).parents[1]
BLOCKS = re.compile(r"^```(console|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run_examples(page, cli):
    """Run each Python block and each `$ scatwind` line, in order. Return the names that the blocks set."""
    names = {}
    for language, text in BLOCKS.findall((ROOT / page).read_text(encoding="utf-8")):
        if language == "python":
            exec(text, names)
        for line in re.findall(r"^\$ scatwind (.*)", text, re.MULTILINE):
            words = [sorted(glob.glob(word)) or [word] for word in shlex.split(line, comments=True)]  # noqa: PTH207
            done = cli(*(word for matches in words for word in matches))
            assert done.status == 0, f"scatwind {line}: {done.err}"
    return names


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_readme(cli, real_data):
    Path("orbit.bfr").symlink_to(real_data / "ascat/granules/h101_20170220_103300_METOPA_53656_EUM.buf")
    run_examples("README.md", cli)
    assert sorted(path.suffix for path in Path("l2").iterdir()) == [".bufr", ".nc"]
    assert all(
        Path(name).stat().st_size for name in ("map.html", "storms/fixes.csv", "winds.csv", "winds.nc")
    )


def test_the_tutorial(cli):
    names = run_examples("docs/tutorial.md", cli)
    assert names["found"]["wrong_share"] < 0.02
    assert list(Path("l3").glob("*.nc"))


def test_the_command_reference_is_current(script):
    reference = script("build_command_reference")
    assert reference.PAGE.read_text(encoding="utf-8").split() == reference.page().split()


def test_every_level2_variable_is_documented():
    page = (ROOT / "docs/reference/level2.md").read_text(encoding="utf-8")
    assert [name for name in level2.FIELDS if f"`{name}`" not in page] == []


def test_the_page_for_weather_centres(cli):
    names = run_examples("docs/how-to/assimilate.md", cli)
    assert names["table"]["count"].max() > 10
    assert all(Path(name).stat().st_size for name in ("winds.bufr", "winds.parquet", "thinned.csv"))


def test_the_page_for_ocean_scientists(cli):
    names = run_examples("docs/how-to/analyse.md", cli)
    assert names["table"].wind_speed.count() >= 1 and names["by_satellite"].item() > 5
    assert names["stored"].sizes["pass_direction"] == names["stored"].sizes["time"] == 2


def test_the_page_for_forecasters(cli):
    [fix] = run_examples("docs/how-to/storms.md", cli)["fixes"].itertuples()
    assert (fix.lat, fix.lon) == pytest.approx((20, 170), abs=0.1)
    assert len(list(Path("storms").glob("*.png"))) == 1 and Path("passes.html").stat().st_size


def test_the_page_on_networks(cli, real_data):
    Path("orbit.bfr").symlink_to(real_data / "ascat/granules/h101_20170220_103300_METOPA_53656_EUM.buf")
    assert run_examples("docs/how-to/network.md", cli)["network"].edges


def test_each_function_on_the_api_page_has_its_parameters_and_an_example():
    names = re.findall(
        r"^::: (.*)", (ROOT / "docs/reference/api.md").read_text(encoding="utf-8"), re.MULTILINE
    )
    functions = {name: found for name in names if not isinstance(found := resolve_name(name), type)}
    assert {
        f"scatwind.{name}" for name in scatwind.__all__ if inspect.isfunction(getattr(scatwind, name))
    } <= {*names}
    assert [
        name
        for name, each in functions.items()
        if not re.search("Parameters.*Examples", each.__doc__, re.DOTALL)
    ] == []
