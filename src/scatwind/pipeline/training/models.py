"""From settings to a trained model."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch

from scatwind.conventions.instruments import INSTRUMENTS
from scatwind.conventions.version import __version__
from scatwind.errors import ConfigError
from scatwind.io.files.listing import Skip, skip_none
from scatwind.io.fitted import load_model
from scatwind.io.tables.cmod7 import open_model_function
from scatwind.pipeline.level2.choices import chosen_model
from scatwind.pipeline.training import outputs
from scatwind.pipeline.training.examples import DRAW_CELLS, ExampleSource, Simulation
from scatwind.pipeline.training.fitting import Report, fit_network
from scatwind.pipeline.training.labelled import LabelledSwaths, labelled_swaths
from scatwind.pipeline.training.settings import SHIPPED, TrainSettings
from scatwind.pipeline.training.tables_refit import refit_tables
from scatwind.retrieval.model import Model, shipped_model
from scatwind.retrieval.model_functions import CMOD5N, ModelFunction
from scatwind.retrieval.network import DensityNetwork, torch_device
from scatwind.runtime.executor import Executor


def _new_network(settings: TrainSettings, source: ExampleSource) -> DensityNetwork:
    inputs = source.draw(DRAW_CELLS, np.random.default_rng(settings.seed)).inputs
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings.seed)
        network = DensityNetwork(head=settings.head, **settings.shape._asdict())
        network.initialise(inputs)
    network.widen_ranges(inputs)
    return network


def _starting_model(settings: TrainSettings) -> Model | None:
    if not isinstance(settings.start, Path):
        return shipped_model(settings.instrument) if settings.start == SHIPPED else None
    if "instrument" in settings.model_fields_set and settings.instrument in INSTRUMENTS:
        return cast(Model, chosen_model(settings.start, settings.instrument))
    model = load_model(settings.start)
    if model.instrument not in INSTRUMENTS and settings.swaths:
        raise ConfigError(
            f"{settings.start}: serves {model.instrument}; set instrument to that of the swaths"
        )
    return model


def _record(settings: TrainSettings, start: Model | None, source: ExampleSource) -> dict[str, Any]:
    """How a model is made, with every default written out."""
    return settings.record() | {
        "start_hash": start and start.hash,
        "schedule": settings.schedule(fine_tuning=start is not None)._asdict(),
        "data": source.record,
        "scatwind_version": __version__,
    }


def _trained(
    settings: TrainSettings,
    start: Model | None,
    function: ModelFunction,
    source: ExampleSource,
    report: Report | None,
    checkpoint: Path | None = None,
) -> Model:
    fit = fit_network(
        start.network if start else _new_network(settings, source),
        source,
        settings.schedule(fine_tuning=start is not None),
        device=torch_device(settings.device),
        checkpoint=checkpoint,
        report=report,
    )
    record = _record(settings, start, source) | {"checks": [list(check) for check in fit.checks]}
    return Model(settings.instrument, fit.best, function, record, start.tables if start else {})


def train(
    settings: TrainSettings,
    *,
    report: Report | None = None,
    skip: Skip = skip_none,
    pool: Executor | None = None,
    overwrite: bool = False,
) -> Model:
    """Train a model, on simulation or on labelled swaths, from scratch or from another model.

    Swaths also refit the model's quality and ice tables, if they hold enough open sea.

    If `settings.out` is set, the model and its loss plot are written there, and a run that was cut short
    goes on from its checkpoint to the result that it would have had. Otherwise no file is left.

    Parameters
    ----------
    settings
        What to train, on what, and for how long.
    report
        Is told the steps done and their total, after each round.
    skip
        Is given the fault of each swath file that cannot be used, and the rest are trained on. By default,
        the first fault is raised.
    pool
        Reads the swaths. By default, this process does.
    overwrite
        Whether `settings.out` may exist.

    Examples
    --------
    >>> model = train(TrainSettings(start="shipped", swaths=["swaths"]))
    >>> l2 = scatwind.retrieve(swath, model=model)
    """
    torch_device(settings.device)
    start = _starting_model(settings)
    function = start.function if start else CMOD5N
    if settings.model_function:
        function = open_model_function(settings.model_function)
    if start:
        settings = settings.model_copy(update={"instrument": start.instrument})
    if out := settings.out:
        outputs.prepare(out, overwrite=overwrite)

    simulation = Simulation(settings.instrument, function)
    opened: AbstractContextManager[ExampleSource] = nullcontext(simulation)
    if settings.swaths:
        guide = replace(start or shipped_model(settings.instrument), function=function)
        opened = labelled_swaths(settings, guide, simulation, pool=pool or Executor(), skip=skip)
    with opened as source:
        checkpoint = out and outputs.checkpoint_path(
            out, _record(settings, start, source) | function.to_dict()
        )
        model = _trained(settings, start, function, source, report, checkpoint)
    if isinstance(source, LabelledSwaths) and settings.refit_tables:
        model = refit_tables(
            model, source.pieces, calibration=settings.calibration, seed=settings.seed, skip=skip
        )
    if out and checkpoint:
        outputs.write(model, out)
        checkpoint.unlink(missing_ok=True)
    return model


def fine_tune(
    model: Model,
    function: ModelFunction,
    settings: TrainSettings | None = None,
    *,
    report: Report | None = None,
) -> Model:
    """Train a copy of `model` on simulations of `function`. No file is read or written.

    Parameters
    ----------
    model
        Where to start. The copy keeps its quality and ice tables.
    function
        The model function, from incidence (degrees), speed (m/s) and relative direction (degrees) to σ0 (dB).
    settings
        Only the optimiser's keys, `seed` and `device` count.
    report
        Is told the steps done and their total, after each round.

    Examples
    --------
    >>> further = fine_tune(model, model.function, TrainSettings(steps=500))
    """
    settings = (settings or TrainSettings()).model_copy(update={"instrument": model.instrument})
    return _trained(settings, model, function, Simulation(model.instrument, function), report)
