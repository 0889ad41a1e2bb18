"""The models and settings that an output tree keeps, whatever becomes of the configuration or the package."""

import hashlib
import json
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple, Self

from scatwind.archive.ledger import Ledger
from scatwind.archive.settings import FlowSettings, Gridding
from scatwind.archive.tree import Tree
from scatwind.conventions.instruments import CARRIED_BY, INSTRUMENTS
from scatwind.conventions.layout import TIME_GAP_S
from scatwind.errors import OutputError, ScatwindError, UsageError
from scatwind.io.products.claims import file_digest
from scatwind.pipeline.level2.neighbours import GROUND_SPEED_KM_S
from scatwind.pipeline.level2.provenance import installed
from scatwind.pipeline.level2.recipe import Recipe
from scatwind.pipeline.level2.words import AUTO, CLASSIC_MODEL, NO_CALIBRATION, SHIPPED
from scatwind.pipeline.level3.mesh import make_mesh

ANY = "any"
PROCESSING_LETTERS = 8


class Reprocessing(NamedTuple):
    """A request to make the products of some UTC days again."""

    first_day: date
    last_day: date

    @classmethod
    def asked(cls, reprocess: bool, first_day: date | None, last_day: date | None) -> Self | None:
        if not reprocess and (first_day or last_day):
            raise UsageError("a first or last day is for reprocessing; add --reprocess, or leave it out")
        if first_day and last_day and first_day > last_day:
            raise UsageError(f"the first day, {first_day}, is after the last, {last_day}")
        return cls(first_day or date.min, last_day or date.max) if reprocess else None

    @property
    def days(self) -> tuple[str, str]:
        return self.first_day.isoformat(), self.last_day.isoformat()


class Pinned(NamedTuple):
    """Each reprocessing starts a new `generation`, with its own copies of the model and calibration files.

    `models` names those by instrument and `calibrations` by platform, or under "any".
    """

    generation: int
    chosen: dict[str, Any]
    models: dict[str, str]
    calibrations: dict[str, str]
    halo_km: float

    @property
    def grid(self) -> Gridding:
        return Gridding(**{key: self.chosen[f"grid.{key}"] for key in Gridding.model_fields})

    @property
    def processing(self) -> str:
        """Names all that is fitted or chosen for Level 2: the tree's own copies, and what is installed.

        The networks and tables that belong to the code cannot be pinned, so an upgrade may change this.
        """
        shaping = [self.models, self.calibrations, self.chosen["retrieval.dealias"], installed()]
        return hashlib.sha256(json.dumps(shaping, sort_keys=True).encode()).hexdigest()[:PROCESSING_LETTERS]

    def store(self, tree: Tree, ledger: Ledger) -> None:
        """In a file and in the ledger, so that either may be lost."""
        text = json.dumps(self._asdict())
        tree.publish_text(text, tree.pinned.relative_to(tree.root).as_posix())
        if ledger.note("pinned") != text:
            ledger.set_note("pinned", text)

    @property
    def reach_s(self) -> float:
        """How far apart in time two granules can be, and still matter to each other."""
        return self.halo_km / GROUND_SPEED_KM_S + TIME_GAP_S

    def recipe(self, instrument: str, platform: str, *, folder: Path, **options: Any) -> Recipe:
        model = self.models.get(instrument) or self.models.get(ANY)
        calibration = self.calibrations.get(platform) or self.calibrations.get(ANY)
        return Recipe(
            str(folder / model) if model else CLASSIC_MODEL,
            str(folder / calibration) if calibration else NO_CALIBRATION,
            self.chosen["retrieval.dealias"],
            **options,
        )


def stored_pinned(tree: Tree, ledger: Ledger) -> Pinned | None:
    try:
        text = tree.pinned.read_bytes() if tree.pinned.exists() else ledger.note("pinned")
        return None if text is None else Pinned(**json.loads(text))
    except (OSError, ValueError, TypeError) as error:
        raise OutputError(
            f"{tree.pinned}: cannot be read ({error}); delete it, as the ledger has a copy"
        ) from error


def _described(value: Any) -> Any:
    """A file is known by its content, so that a new model under the old name counts as a change."""
    try:
        return f"SHA-256 {file_digest(value)[:12]}" if isinstance(value, Path) else value
    except ScatwindError:
        return "a file that cannot be read"


def chosen(settings: FlowSettings) -> dict[str, Any]:
    """The settings that shape the products."""
    sections = {"retrieval": settings.retrieval, "grid": settings.grid}
    values = {f"{name}.{key}": _described(value) for name, part in sections.items() for key, value in part}
    return json.loads(json.dumps(values))


def differences(pinned: Pinned, settings: FlowSettings) -> list[str]:
    wanted = chosen(settings)
    return [
        f"{key} ({kept}, not {wanted[key]})" for key, kept in pinned.chosen.items() if wanted[key] != kept
    ]


def pin(settings: FlowSettings, *, generation: int, folder: Path) -> Pinned:
    """Check the settings, and copy into `folder` the model and calibration files that they stand for."""
    from scatwind.dealias import HALO_KM
    from scatwind.io.fitted import load_calibration, load_model, save_calibration, save_model
    from scatwind.pipeline.level2.choices import chosen_calibration, chosen_model
    from scatwind.retrieval.model import shipped_model

    make_mesh(settings.grid.resolution, settings.grid.region)
    Recipe(dealias=settings.retrieval.dealias, device=settings.device).require_usable()
    model, calibration = settings.retrieval.model, settings.retrieval.calibration
    models = {name: shipped_model(name) for name in INSTRUMENTS} if model == SHIPPED else {}
    if isinstance(model, Path):
        models[ANY] = load_model(model)
    calibrations = {ANY: load_calibration(calibration)} if isinstance(calibration, Path) else {}
    for platform in CARRIED_BY if calibration == AUTO else ():
        instrument = CARRIED_BY[platform].name
        inverter = models.get(instrument) or models.get(ANY) or chosen_model(CLASSIC_MODEL, instrument)
        if shipped := chosen_calibration(AUTO, platform, inverter):
            calibrations[platform] = shipped

    def copied(fitted: dict[str, Any], kind: str, save: Any) -> dict[str, str]:
        names = {key: f"{kind}_{value.hash}.safetensors" for key, value in fitted.items()}
        for key, name in names.items():
            save(fitted[key], folder / name)
        return names

    return Pinned(
        generation,
        chosen(settings),
        copied(models, "model", save_model),
        copied(calibrations, "calibration", save_calibration),
        HALO_KM,
    )
