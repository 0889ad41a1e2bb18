import json

import pytest
from support.feeds import save

from scatwind.io.fitted import load_model, save_model
from scatwind.retrieval.model import Model, shipped_model
from scatwind.simulation.swaths import simulate


@pytest.fixture
def run(cli, site, server):
    for day in range(1, 5):
        swath = simulate("ers", rows=60, over=(-40, -120), start=f"2020-03-0{day}", seed=day)
        save(swath, site.feed / f"{day}.nc")

    def run(train, *options, promote):
        training = f"[training]\ncurrent = 'current.safetensors'\npromote = {str(promote).lower()}\n"
        config = site.config(f"{training}[train]\ninstrument = 'ers'\nlabel_error = 0.0\nsteps = 2\n{train}")
        status, printed, complaints = cli("run", config, "--flow", "training", *options)
        assert (status, complaints) == (0, "")
        return printed

    return run


def report_of(site):
    [path] = site.out.glob("*.json")
    return json.loads(path.read_text())


def test_a_worse_model_never_goes_into_use(run, site):
    assert "does not score better" in run("hidden = [8]", promote=True)
    report = report_of(site)
    assert (report["current"]["model_hash"], report["promoted"]) == (shipped_model("ers").hash, False)
    assert not (site.root / "current.safetensors").exists()
    assert "no new swaths" in run("hidden = [8]", promote=True)


def test_a_better_model_goes_into_use_only_if_asked(run, site, server):
    spoilt = Model.from_dict(shipped_model("ers").to_dict())
    next(spoilt.network.parameters()).data *= 0.7
    save_model(spoilt, current := site.root / "current.safetensors")
    tuning = "start = 'shipped'\nlearning_rate = 1e-5"

    planned = run(tuning, "--dry-run", promote=False)
    assert planned.count("train on") + planned.count("judge by") == 4 and not site.out.exists()

    assert "scores better, and is not in use" in run(tuning, promote=False)
    assert load_model(current).hash == spoilt.hash
    assert all(f"judge by {site.feed / name}" in planned for name in report_of(site)["held_out_files"])

    assert f"is now {current}" in run(tuning, promote=True)
    assert load_model(current).hash == report_of(site)["new"]["model_hash"]
    assert load_model(site.out / f"replaced_{spoilt.hash}.safetensors").hash == spoilt.hash
    [artifact] = server("artifacts", sort="CREATED_DESC", limit=1)
    assert "scores better" in artifact["data"]
