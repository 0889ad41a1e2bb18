"""The attributes by which Level 2 names everything fitted that shaped it."""

import hashlib
from collections.abc import Mapping
from fnmatch import fnmatch
from functools import cache
from importlib.resources import files
from typing import Any

#: Each attribute, and the shipped files that it hashes. `invert` writes the first, and de-aliasing the rest.
OF_INVERSION = {"tables_hash": ("*_tables.json", "land_mask.*")}
OF_CHOICE = {"quality_hash": ("ice_prior.*", "rain*"), "dealiaser_hash": ("dealiaser*", "climatology*")}
FITTED = ("model_hash", "calibration", *OF_INVERSION, *OF_CHOICE)
UNKNOWN = "unknown"
HASH_DIGITS = 12


@cache
def _hash(patterns: tuple[str, ...]) -> str:
    digest = hashlib.sha256()
    for resource in sorted((files("scatwind") / "data").iterdir(), key=lambda resource: resource.name):
        if any(fnmatch(resource.name, pattern) for pattern in patterns):
            digest.update(resource.read_bytes())
    return digest.hexdigest()[:HASH_DIGITS]


def installed(stage: Mapping[str, tuple[str, ...]] = OF_INVERSION | OF_CHOICE) -> dict[str, str]:
    """The hashes that this installation writes, in one stage or in both. No heavy library is imported."""
    return {name: _hash(patterns) for name, patterns in stage.items()}


def fitted(attrs: Mapping[str, Any]) -> dict[str, str]:
    """What a Level 2 Dataset's attributes name. Files of release 0.1.0 lack some."""
    return {name: str(attrs.get(name, UNKNOWN)) for name in FITTED}
