"""How the loops that NumPy cannot vectorise are compiled, and where the compiled code is kept."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba

from scatwind.caches import can_write, in_home, private_folder

# Reordering sums lets loops over cells use SIMD. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {"fastmath": {"contract", "reassoc", "arcp", "nsz"}, "error_model": "numpy"}

inlined = numba.njit(inline="always", **_OPTIONS)


@cache
def _can_cache() -> bool:
    """Numba refuses to define a function if it can write to none of its usual places, so it gets another."""
    usual = [Path(__file__).with_name("__pycache__"), in_home("XDG_CACHE_HOME", "~/.cache") / "numba"]
    if chosen := numba.config.CACHE_DIR:  # type: ignore[attr-defined]
        usual.append(Path(chosen).absolute())
    if any(map(can_write, usual)):
        return True
    if private := private_folder():
        numba.config.CACHE_DIR = str(private / "numba")  # type: ignore[attr-defined]
    return private is not None


def compiled(function: Callable[..., Any]) -> Any:
    return numba.njit(cache=_can_cache(), nogil=True, **_OPTIONS)(function)
