"""Refitting a model's quality and ice tables to a user's swaths."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from scatwind.errors import ScatwindError
from scatwind.io.files.listing import Skip
from scatwind.io.swaths.orbits import Piece, open_piece
from scatwind.pipeline.level2.choices import CalibrationChoice, Processor, processor_for
from scatwind.pipeline.training.tables import SURE_WATER, Pass, ice_labels, pass_of, refine, simulated_water
from scatwind.retrieval.model import Model
from scatwind.retrieval.tables import tables_of

FEWEST_WATER_CELLS = 20_000  # half an orbit, which puts 160 cells in the tail that is rejected
MOST_CELLS = 400_000  # about nine orbits; more would change little


def _sample(
    model: Model,
    pieces: Sequence[Piece],
    calibration: CalibrationChoice,
    skip: Skip,
) -> tuple[list[Pass], Processor | None]:
    """Read pieces until there are enough cells. The first one's processor gives the tables to start from."""
    passes: list[Pass] = []
    first, count = None, 0
    for piece in pieces:
        try:
            swath = open_piece(piece)
        except ScatwindError as fault:
            skip(fault)
            continue
        try:
            processor = processor_for(swath, model, calibration)
            sample = pass_of(swath, processor, tables_of((first or processor).inverter).water.scale)
        except ScatwindError as fault:
            skip(type(fault)(f"{piece}: {fault}"))
            continue
        first, count = first or processor, count + sample.sea.sum()
        passes.append(sample)
        if count >= MOST_CELLS:
            break
    return passes, first


def refit_tables(
    model: Model,
    pieces: Sequence[Piece],
    *,
    calibration: CalibrationChoice,
    seed: int,
    skip: Skip,
) -> Model:
    """The model with tables fitted to a random choice of `pieces`; unchanged if there is too little open sea.

    The ice densities stay as they were if there is too little ice. `settings["tables"]` counts the cells.
    """
    rng = np.random.default_rng(seed)
    shuffled = [pieces[index] for index in rng.permutation(len(pieces))]
    passes, processor = _sample(model, shuffled, calibration, skip)
    if processor is None:
        return model
    start = tables_of(processor.inverter)
    labels = np.concatenate([ice_labels(start, sample) for sample in passes])
    water = int((labels < SURE_WATER).sum())
    if water < FEWEST_WATER_CELLS:
        return model
    tables = refine(start, passes, simulated_water(processor.inverter, start.water.scale, rng), rng=rng)
    record = {"water_cells": water, "ice_cells": 0 if tables.ice is start.ice else round(float(labels.sum()))}
    return replace(model, tables=tables.to_dict(), settings={**model.settings, "tables": record})
