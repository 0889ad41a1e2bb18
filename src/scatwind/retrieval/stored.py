"""Fitted objects as safetensors bytes: arrays as tensors, and everything else as JSON. Nothing is pickled."""

import hashlib
import json
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from scatwind.conventions.version import require_readable
from scatwind.errors import InputError

#: The newest format of each kind of file.
FORMAT_VERSIONS = {"model": 1, "calibration": 2, "checkpoint": 1, "dealiaser": 1, "climatology": 1}
_DOCUMENT, _REFERENCE = "document.json", "$tensor"


def to_bytes(values: Mapping[str, Any], kind: str) -> bytes:
    """Encode the result of a `to_dict`: JSON's types, with NumPy arrays anywhere among them."""
    tensors: dict[str, np.ndarray] = {}

    def set_aside(array: np.ndarray) -> dict[str, str]:
        name = str(len(tensors))
        tensors[name] = np.array(array, order="C")
        return {_REFERENCE: name}

    document = json.dumps(
        {"kind": kind, "format_version": FORMAT_VERSIONS[kind], "values": values}, default=set_aside
    )
    return safetensors.numpy.save(tensors | {_DOCUMENT: np.frombuffer(document.encode(), np.uint8)})


def from_bytes(data: bytes, kind: str, name: str) -> dict[str, Any]:
    try:
        tensors = safetensors.numpy.load(data)
        document = json.loads(
            tensors[_DOCUMENT].tobytes(),
            object_hook=lambda node: tensors[node[_REFERENCE]] if _REFERENCE in node else node,
        )
        found, version, values = document["kind"], document["format_version"], document["values"]
    except safetensors.SafetensorError, KeyError, TypeError, ValueError:
        raise InputError(f"{name}: not a scatwind {kind} file, or cut short") from None
    if found != kind:
        raise InputError(f"{name}: a {found} file, where a {kind} file is needed")
    require_readable(version, FORMAT_VERSIONS[kind], name)
    if not all(np.isfinite(tensor).all() for tensor in tensors.values()) and kind != "checkpoint":
        raise InputError(f"{name}: damaged: it holds NaN or infinity")
    return values


def digest(values: Mapping[str, Any]) -> str:
    """A short hash of a `to_dict` result."""
    text = json.dumps(
        values, sort_keys=True, default=lambda array: hashlib.sha256(array.tobytes()).hexdigest()
    )
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def shipped(name: str, kind: str) -> dict[str, Any]:
    """A fitted object that is part of the package."""
    resource = files("scatwind") / "data" / f"{name}.safetensors"
    return from_bytes(resource.read_bytes(), kind, resource.name)
