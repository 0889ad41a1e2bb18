"""What a product was made from, besides its input: as the ledger keeps it, and as its file says it."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from scatwind.archive.fields import KINDS, Used
from scatwind.archive.folders import Listing
from scatwind.io.files.listing import name_as_text

#: With `background_files` and `surface_files`, this attribute lets a lost ledger be rebuilt.
ATTRIBUTE = "batch_sources"
DIGEST_LETTERS = 12


class Sources(NamedTuple):
    """The forecasts and ice analyses by their kind, and the start of each neighbour's digest."""

    fields: dict[str, Used]
    halo: list[str]

    def to_json(self) -> str:
        return json.dumps({**self.fields, "halo": self.halo})

    @classmethod
    def from_json(cls, text: str) -> Self:
        values = json.loads(text)
        return cls({kind: Used(*values[kind]) for kind in KINDS}, values["halo"])

    def to_attributes(self) -> dict[str, str]:
        """They hold no path and no file's date, so that two trees of the same inputs have the same bytes."""
        runs = {f"{kind}_run": used.run for kind, used in self.fields.items()}
        return {ATTRIBUTE: json.dumps(runs | {"halo": self.halo})}

    @classmethod
    def from_attributes(
        cls, attrs: Mapping[str, Any], at_hand: FilesByName, *, made_ns: int, stop: int
    ) -> Self:
        """Release 0.1.0 did not name the model run, so none that is left counts as a match for it."""
        values, fields = json.loads(attrs.get(ATTRIBUTE, "{}")), {}
        for kind in KINDS:
            names = [name for name in str(attrs.get(f"{kind}_files", "none")).splitlines() if name != "none"]
            stamps = [at_hand.stamp(kind, name, made_ns) for name in names]
            fields[kind] = Used(stamps, values.get(f"{kind}_run", stop) if names else 0)
        return cls(fields, values.get("halo", []))


class FilesByName:
    """The forecasts and analyses that are in their folders now."""

    def __init__(self, listings: Mapping[str, Listing]) -> None:
        self._stamps: dict[tuple[str, str], list[Any]] = {}
        for kind, listing in listings.items():
            for name, seen in (listing.known | listing.new).items():
                path: Path = listing.path(name)
                self._stamps[kind, name_as_text(path)] = [str(path), *seen.stamp]

    def stamp(self, kind: str, name: str, made_ns: int) -> list[Any]:
        """The file of this name, unless it is newer than the product. A bare name is one that is gone."""
        stamp = self._stamps.get((kind, name))
        return stamp if stamp and stamp[-1] <= made_ns else [name]
