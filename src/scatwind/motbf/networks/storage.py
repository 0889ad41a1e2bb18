"""A network's parts as JSON values. Only the classes named here can be rebuilt.

Their names and fields are the stored format, so changing one needs a new version and a migration.
"""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from scatwind.motbf.networks.effects import Effects
from scatwind.motbf.networks.laws import (
    Circle,
    ContinuousLaw,
    DiscreteLaw,
    Line,
    Node,
    Shape,
    SplitLaw,
    Weights,
)
from scatwind.motbf.networks.variables import Continuous, Count, Periodic, States
from scatwind.motbf.networks.warp import Warp
from scatwind.motbf.tensor import frozen

_VARIABLES = (States, Count, Continuous, Periodic, Warp)
_LAWS = (Node, DiscreteLaw, ContinuousLaw, SplitLaw, Line, Circle, Shape, Weights, Effects)
_PARTS = {part.__name__: part for part in (*_VARIABLES, *_LAWS)}


def to_json(part: Any) -> Any:
    if is_dataclass(part):
        return {"part": type(part).__name__, **{f.name: to_json(getattr(part, f.name)) for f in fields(part)}}
    if isinstance(part, np.ndarray):
        return {"shape": list(part.shape), "values": part.ravel().tolist()}
    return [to_json(item) for item in part] if isinstance(part, tuple) else part


def from_json(stored: Any) -> Any:
    """The inverse of `to_json`, with every array read-only."""
    if isinstance(stored, list):
        return tuple(map(from_json, stored))
    if not isinstance(stored, dict):
        return stored
    if "part" in stored:
        return _PARTS[stored["part"]](
            **{key: from_json(item) for key, item in stored.items() if key != "part"}
        )
    return frozen(np.reshape(np.asarray_chkfinite(stored["values"], dtype=float), stored["shape"]))
