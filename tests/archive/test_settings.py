from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

import pytest

from scatwind.archive.settings import Schedule, flow_settings
from scatwind.flows.schedule import ticks

CONFIGS = Path(__file__).parents[2] / "configs"


@pytest.mark.parametrize("name", ["batch.toml", "batch-archive.toml", "training-flow.toml"])
def test_the_examples_are_valid(name):
    assert flow_settings(CONFIGS / name).flow == ("training" if "training" in name else "batch")


def test_a_file_saved_on_windows_with_paths_relative_to_it(tmp_path):
    text = "input = 'données'\r\nout = 'tree'\r\nbackground = 'nwp'\r\n[retrieval]\r\nmodel = 'm.st'\r\n"
    (path := tmp_path / "batch.toml").write_bytes(text.encode("utf-8-sig"))
    settings = flow_settings(path)
    assert (settings.input, settings.background) == (tmp_path / "données", (tmp_path / "nwp",))
    assert (settings.retrieval.model, settings.retrieval.calibration) == (tmp_path / "m.st", "auto")


def test_keywords_match_in_any_case_and_paths_keep_theirs(site):
    text = "flow = 'Batch'\nbackground = 'None'\n[retrieval]\nmodel = 'MLE'\ndealias = '2DVAR'"
    text += "\ncalibration = 'Shipped'"
    settings = flow_settings(site.config(text))
    assert (settings.flow, settings.background) == ("batch", (site.root / "None",))
    assert (settings.retrieval.model, settings.retrieval.dealias) == ("mle", "2dvar")
    assert settings.retrieval.calibration == "auto"


def test_options_take_the_place_of_keys(site):
    settings = flow_settings(site.config(workers=4), out=Path("elsewhere"), scheduler="tcp://127.0.0.1:1")
    assert (settings.out, settings.workers) == (Path.cwd() / "elsewhere", None)


@pytest.mark.parametrize(
    "command, text, words",
    [
        ("run", "setle_seconds = 3", "unknown key 'setle_seconds'; did you mean 'settle_seconds'?"),
        ("run", "[retrieval]\ndealais = 'auto'", "retrieval: unknown key 'dealais'; did you mean 'dealias'?"),
        ("run", "scheduler = 'tcp://127.0.0.1:1'", "not both"),
        ("run", "[training]\npromote = true", "promote needs current"),
        ("run", "background = ''", "background: is empty"),
        ("run", "[train]\ninstrument = 'ers'", "add flow = 'training'"),
        ("serve", "", "has no [schedule]"),
        ("serve", "[schedule]\ncron = 'hourly'", "cron 'hourly' names no time"),
        ("serve", "[schedule]\ncron = '0 * * * *'\ninterval_minutes = 5", "either cron or interval_minutes"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(cli, site, command, text, words):
    status, _, complaint = cli(command, config := site.config(text))
    assert (status, complaint.count("\n")) == (2, 1)
    assert str(config) in complaint and words in complaint


def test_a_wrong_call_makes_no_tree(cli, site):
    assert cli("run", "--input", site.feed).status == 2
    assert cli("run", "--input", site.root / "fed", "--out", site.out).status == 2
    assert cli("run", "--input", site.feed, "--out", site.feed).status == 2
    assert cli("run", site.config(), "--dry-run")[:2] == (0, "nothing to do\n")
    assert not site.out.exists()


@pytest.mark.parametrize(
    "schedule, run_minutes, starts",
    [
        ({"cron": "*/15 * * * *"}, 1, [15, 30, 45]),
        ({"cron": "*/15 * * * *"}, 40, [15, 55, 95]),
        ({"interval_minutes": 10}, 1, [7, 17, 27]),
    ],
)
def test_runs_start_on_schedule_and_never_overlap(schedule, run_minutes, starts):
    midnight = datetime(2020, 3, 1, tzinfo=UTC)
    clock = [midnight + timedelta(minutes=7)]

    def sleep(seconds):
        clock[0] += timedelta(seconds=seconds)

    found = []
    for start in islice(ticks(Schedule(**schedule), lambda due: None, now=lambda: clock[0], sleep=sleep), 3):
        found.append((start - midnight) / timedelta(minutes=1))
        sleep(60 * run_minutes)
    assert found == starts
