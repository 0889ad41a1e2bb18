import os
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from scatwind.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real satellite and forecast files, which are not part of the repository."""
    if not os.environ.get("SCATWIND_DATA"):
        pytest.skip("set SCATWIND_DATA to the folder of real files")
    return Path(os.environ["SCATWIND_DATA"])


@pytest.fixture(autouse=True)
def _chunks_as_given(monkeypatch):
    """The tests' swaths are short, so their chunks would all be joined, and no seam would be tested."""
    monkeypatch.setattr("scatwind.pipeline.level2.lazy.BLOCK_KM", 0)


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capfd):
    """Run the command line in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code, *capfd.readouterr())

    return run


@pytest.fixture
def script(monkeypatch):
    """Import a module of scripts/ by name, with torch seeded."""
    import torch

    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "scripts")
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        yield import_module
