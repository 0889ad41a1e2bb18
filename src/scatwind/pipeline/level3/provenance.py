"""How a product records what it was made from, and which winds may share one."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from scatwind.conventions.level3 import LIST_SEPARATOR
from scatwind.errors import InputError
from scatwind.pipeline.level3.inputs import LABELS, Input, Record


@dataclass(frozen=True)
class Provenance:
    """What a product was made from."""

    records: frozenset[Record]
    labels: Mapping[str, frozenset[str]]

    @classmethod
    def of(cls, inputs: list[Input]) -> Provenance:
        labels = {key: frozenset(item.labels[key] for item in inputs) - {""} for key in LABELS}
        return cls(frozenset(item.record for item in inputs), labels)

    @classmethod
    def from_attributes(cls, attrs: Mapping[str, Any]) -> Provenance:
        labels = {key: frozenset(attrs.get(key, "").split(LIST_SEPARATOR)) - {""} for key in LABELS}
        return cls(frozenset(Record(*entry) for entry in json.loads(attrs["inputs"])), labels)

    def to_attributes(self) -> dict[str, str]:
        listed = {key: LIST_SEPARATOR.join(sorted(values)) for key, values in self.labels.items() if values}
        return listed | {"inputs": json.dumps(sorted(self.records))}

    def __or__(self, other: Provenance) -> Provenance:
        labels = {key: self.labels[key] | other.labels[key] for key in LABELS}
        return Provenance(self.records | other.records, labels)

    def clash(self) -> tuple[str, list[str]] | None:
        """The label that shows winds of different processing, if one does, and its values at odds.

        Each satellite may have a calibration of its own, but only one.
        """
        if len(models := sorted(self.labels["model_version"])) > 1:
            return "model_version", models
        by_platform: dict[str, list[str]] = {}
        for calibration in sorted(self.labels["calibration"]):
            by_platform.setdefault(calibration.partition(":")[0], []).append(calibration)
        return next((("calibration", own) for own in by_platform.values() if len(own) > 1), None)


def plural(label: str) -> str:
    return f"{label.replace('_', ' ')}s"


def processing_clash(inputs: Iterable[Input]) -> str | None:
    """Name an input of each processing, if there are several."""
    inputs = list(inputs)
    if not (clash := Provenance.of(inputs).clash()):
        return None
    label, values = clash
    examples = {item.labels[label]: item.name for item in inputs}
    named = "; ".join(f"{examples[value]} is from {value}" for value in values)
    return f"the inputs come from different {plural(label)} ({named})"


def require_one_processing(inputs: Iterable[Input]) -> None:
    if clash := processing_clash(inputs):
        raise InputError(f"{clash}; grid them apart, or allow it with --mix-models (mix_models=True)")
