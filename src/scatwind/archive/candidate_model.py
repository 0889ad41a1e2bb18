"""Training a new model, and trying it against the one in use on swaths that it has never seen."""

import hashlib
import json
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import xarray as xr

from scatwind.archive.faults import Fault, as_text, guarded, received
from scatwind.archive.folders import list_files
from scatwind.archive.journal import Journal
from scatwind.archive.settings import FlowSettings
from scatwind.conventions.instruments import INSTRUMENTS
from scatwind.errors import ModelError
from scatwind.io.files.atomic import write_text
from scatwind.io.fitted import load_model, save_model
from scatwind.io.forecast import open_forecast
from scatwind.pipeline.level2.granules import Granule, load, survey
from scatwind.pipeline.level2.retrieve import retrieve
from scatwind.pipeline.training import train
from scatwind.pipeline.validation.compare import validate, validate_pairs
from scatwind.retrieval.model import Model, shipped_model
from scatwind.runtime.executor import Executor

REPORT_VERSION = 1
LEAST_ORBITS = 3  # one to learn from, one to stop by, and one to judge by
KEY_LETTERS = 12


class Collection(NamedTuple):
    """`key` names these swaths with these settings."""

    training: list[Path]
    held_out: list[Path]
    key: str

    def model_path(self, settings: FlowSettings) -> Path:
        return settings.out / f"model_{self.key}.safetensors"

    def report_path(self, settings: FlowSettings) -> Path:
        return settings.out / f"model_{self.key}.json"


def _lot(granule: Granule) -> float:
    """A number from 0 to 1 that an orbit's granules share, so that every run holds out the same orbits."""
    orbit = granule.orbit or granule.start // INSTRUMENTS[granule.instrument].period_s
    return int.from_bytes(hashlib.sha256(f"{granule.platform} {orbit}".encode()).digest()[:4]) / 2**32


def collect(settings: FlowSettings, journal: Journal, pool: Executor) -> Collection:
    """Find the instrument's swaths, and set a share of the orbits aside."""
    folder, skip = settings.input.absolute(), [settings.out, *settings.train.background]
    listing = list_files(
        "input", [folder], {}, root=folder, settled=time.time() - settings.settle_seconds, skip=skip
    )
    for fault in listing.faults:
        journal.fault(fault)
    orbits: dict[float, list[Granule]] = defaultdict(list)
    for _, result in pool.map(partial(guarded, survey), map(listing.path, sorted(listing.new))):
        if isinstance(found := received(result), Fault):
            journal.fault(found)
        elif found.instrument == settings.train.instrument and not found.inverted:
            orbits[_lot(found)].append(found)
    if len(orbits) < LEAST_ORBITS:
        raise ModelError(
            f"{folder}: holds {len(orbits)} orbits of {settings.train.instrument};"
            f" training and judging a model takes {LEAST_ORBITS} or more"
        )
    lots = sorted(orbits)
    held = min(max(sum(lot < settings.training.held_out_share for lot in lots), 1), len(lots) - 2)
    held_out, training = (
        [g.path for lot in part for g in sorted(orbits[lot])] for part in (lots[:held], lots[held:])
    )
    digests = sorted(granule.digest for granules in orbits.values() for granule in granules)
    key = hashlib.sha256(json.dumps([digests, held, settings.train.record()]).encode()).hexdigest()
    return Collection(training, held_out, key[:KEY_LETTERS])


def train_new(settings: FlowSettings, collection: Collection, journal: Journal, pool: Executor) -> None:
    """A run that was cut short goes on from its checkpoint."""
    if not (path := collection.model_path(settings)).exists():
        wanted = settings.train.model_copy(update={"swaths": tuple(collection.training), "out": path})
        train(wanted, pool=pool, skip=lambda error: journal.fault(Fault(as_text(error))))


def _score(model: Model, settings: FlowSettings, paths: list[Path]) -> dict[str, Any]:
    """Rejected winds count too, or a model could gain by rejecting the hard cells."""
    fit = settings.train
    forecast = open_forecast(fit.background) if fit.background else None
    swaths = (load(path)[1] for path in paths)
    first = next(swaths)
    pairs: Iterator[tuple[xr.Dataset, xr.Dataset]] = (
        (retrieve(swath, forecast, model, fit.calibration, device=fit.device), swath)
        for swath in chain([first], swaths)
    )
    if forecast is None and fit.labels != "forecast" and "reference_u" in first:
        statistics = validate_pairs(pairs, include_flagged=True)
    else:
        statistics = validate((l2 for l2, _ in pairs), forecast, include_flagged=True)
    if statistics["direction_log_density"] is None:
        raise ModelError(f"{paths[0]}: the held-out swaths have no labelled wind to judge a model by")
    scores = {
        name: statistics[name] for name in ("count", "direction_log_density", "vector_rms", "wrong_share")
    }
    return {"model_hash": model.hash, "speed_rms": statistics["speed"]["rms"], **scores}


def is_better(new: dict[str, Any], current: dict[str, Any]) -> bool:
    """It must give the labels' directions more probability, and be no farther from their speeds."""
    return bool(
        new["direction_log_density"] > current["direction_log_density"]
        and new["speed_rms"] <= current["speed_rms"]
    )


def judge(settings: FlowSettings, collection: Collection) -> dict[str, Any]:
    """Score both models. Until the file `current` exists, the shipped model is the one in use."""
    new, in_use = load_model(collection.model_path(settings)), settings.training.current
    current = load_model(in_use) if in_use and in_use.exists() else shipped_model(new.instrument)
    scores = {
        name: _score(model, settings, collection.held_out)
        for name, model in (("new", new), ("current", current))
    }
    return {
        "format_version": REPORT_VERSION,
        "model": collection.model_path(settings).name,
        "training_files": len(collection.training),
        "held_out_files": [as_text(path.name) for path in collection.held_out],
        **scores,
        "better": is_better(**scores),
    }


def conclude(settings: FlowSettings, collection: Collection, report: dict[str, Any]) -> list[str]:
    """Put a better model into use if the settings ask for that, write the report, and sum it up."""
    in_use = settings.training.current
    promoted = bool(settings.training.promote and report["better"])
    if promoted and in_use:
        if in_use.exists():
            replaced = load_model(in_use)
            save_model(replaced, settings.out / f"replaced_{replaced.hash}.safetensors")
        save_model(load_model(collection.model_path(settings)), in_use)
    write_text(collection.report_path(settings), json.dumps(report | {"promoted": promoted}, indent=1) + "\n")
    verdict = "scores better" if report["better"] else "does not score better"
    fate = f"is now {in_use}" if promoted else "is not in use"
    return [
        f"{collection.model_path(settings)} {verdict}, and {fate}",
        *(
            f"{name} model: log density {report[name]['direction_log_density']:.3f}, speed RMS"
            f" {report[name]['speed_rms']:.2f} m/s, vector RMS {report[name]['vector_rms']:.2f} m/s"
            for name in ("new", "current")
        ),
    ]


def is_concluded(settings: FlowSettings, collection: Collection) -> bool:
    """Whether these swaths were tried before, and no better model is waiting for `promote`."""
    if not (path := collection.report_path(settings)).exists():
        return False
    report = json.loads(path.read_bytes())
    return not (settings.training.promote and report["better"] and not report["promoted"])


def preview_training(settings: FlowSettings, journal: Journal, *, as_of: float) -> Iterator[str]:
    collection = collect(settings, journal, Executor())
    if not is_concluded(settings, collection):
        yield from (f"train on {path}" for path in collection.training)
        yield from (f"judge by {path}" for path in collection.held_out)
        yield f"write {collection.model_path(settings)}"
        if settings.training.promote:
            yield f"replace {settings.training.current}, if the new model scores better"
