"""Reading a user's table: the kind of each column, and its values as floats."""

from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any

import numpy as np

from scatwind.errors import FitError
from scatwind.motbf.networks.variables import Columns, Continuous, Count, Periodic, States, Variable, labelled
from scatwind.motbf.networks.warp import Warp
from scatwind.motbf.observations import POINTS_PER_VARIABLE
from scatwind.motbf.tensor import Array

MOST_STATES = 60
WIDEST_COUNT = 200
_FEW_CODES = 12  # whole numbers with more values than this are never taken for codes
_NO_TAIL = 30  # a greatest value seen this often is a last code, not the tail of a count
_SPARE_COUNTS = 10  # kept above the greatest count, besides half the range
_EDGE_POINTS = 10  # the outermost points, whose spread shows how far new ones may fall outside
_FINEST_STEP = 1e-3  # standard deviations over which a value that repeats is spread, at least
_REPEATS = 0.01  # the share of repeated values from which a variable counts as rounded


def read_table(
    table: Any, states: Collection[str], periods: Mapping[str, float]
) -> tuple[dict[str, Variable], Columns]:
    """The variable that each column holds, and its values."""
    names = list(table.keys()) if hasattr(table, "keys") else []
    if not names or not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        raise FitError("the table must map different names, as strings, to columns; a dict or DataFrame does")
    if unknown := sorted({*states, *periods} - {*names}):
        raise FitError(f"the table has no column {unknown[0]!r}; it has {', '.join(names)}")
    shapes = {name: np.shape(table[name]) for name in names}
    if len(set(shapes.values())) > 1 or len(shapes[names[0]]) != 1:
        raise FitError(f"the columns must be flat and of one length, but their shapes are {shapes}")
    variables = {name: describe(name, table[name], name in states, periods.get(name)) for name in names}
    return variables, {name: variable.encode(table[name]) for name, variable in variables.items()}


def describe(name: str, column: Any, as_states: bool = False, period: float | None = None) -> Variable:
    """The kind of variable that a column holds."""
    labels, present = labelled(column)
    seen = labels[present]
    if len(seen) < POINTS_PER_VARIABLE:
        raise FitError(f"{name} has {len(seen)} values, and needs {POINTS_PER_VARIABLE}; leave it out")
    if seen.dtype.kind in "mMc":
        raise FitError(f"{name} holds {seen.dtype}; turn it into real numbers, or leave it out")
    if as_states or holds_states(column):
        if period is not None:
            raise FitError(f"{name} holds states, so it cannot be periodic; turn it into numbers")
        return states_of(name, column)
    x = seen.astype(np.float64)
    if not np.isfinite(x).all():
        raise FitError(f"{name} is infinite in {np.isinf(x).sum()} rows; make those NaN, which means missing")
    if period is None:
        return _number(name, x)
    if not 0 < period < np.inf:
        raise FitError(f"the period of {name} must be positive, not {period}")
    return Periodic(name, -period / 2 if x.min() < 0 else 0.0, float(period))


def unrounded(variable: Variable, x: Array, rng: np.random.Generator) -> Array:
    """Spread rounded values over their step, since a density would grow a spike on each."""
    if isinstance(variable, States | Count):
        return x
    distinct, seen = np.unique(x[~np.isnan(x)]), np.count_nonzero(~np.isnan(x))
    if len(distinct) > (1 - _REPEATS) * seen:
        return x
    step = np.median(np.diff(distinct)) if len(distinct) > 1 else _FINEST_STEP
    spread = x + max(step, _FINEST_STEP * np.nanstd(x)) * rng.uniform(-0.5, 0.5, len(x))
    return np.abs(spread) if isinstance(variable, Continuous) and variable.lower >= 0 else spread


def warps(x: Array) -> list[Warp]:
    """The warps worth trying: none, a logarithm if x is positive, a logit if it has sharp edges."""
    ordered = np.sort(x)
    least, most = float(ordered[0]), float(ordered[-1])
    below, above = _margins(ordered)
    found = [Warp()]
    if 0 <= least < np.median(x) / 2:
        found.append(Warp(0.0, None, float(ordered[ordered > 0][0])))
    if max(below, above) < np.std(x) * min(0.5, 10 / np.sqrt(len(x))):
        found.append(Warp(least, most, max(below, above, (most - least) / len(x)) / _EDGE_POINTS))
    return found


def holds_states(column: Any) -> bool:
    """Whether a column is categorical, or has strings or booleans."""
    labels, present = labelled(column)
    if _categories(column) is not None or labels.dtype.kind != "O":
        return _categories(column) is not None or labels.dtype.kind in "bUT"
    return not all(isinstance(label, Real) and not isinstance(label, bool) for label in labels[present])


def _categories(column: Any) -> Any:
    return getattr(getattr(column, "dtype", None), "categories", None)


def states_of(name: str, column: Any) -> States:
    """A categorical's states in its own order, or those seen in sorted order."""
    if (categories := _categories(column)) is not None:
        states = categories.tolist()
    else:
        labels, present = labelled(column)
        seen = {
            label.item() if isinstance(label, np.generic) else label for label in labels[present].tolist()
        }
        states = sorted(seen, key=lambda state: (0, state) if isinstance(state, Real) else (1, str(state)))
    if len(states) > MOST_STATES:
        raise FitError(
            f"{name} has {len(states)} states, such as {states[0]!r}, and the limit is {MOST_STATES}; "
            "merge the rare ones or, if they are numbers, convert them"
        )
    if not all(isinstance(state, str | int | float) for state in states):
        raise FitError(f"the states of {name} must be strings, booleans or numbers, unlike {states[-1]!r}")
    return States(name, tuple(states))


def _number(name: str, x: Array) -> Variable:
    distinct, times = np.unique(x, return_counts=True)
    least, most = float(distinct[0]), float(distinct[-1])
    whole = bool(np.all(distinct == np.round(distinct)))
    wide = most - least > WIDEST_COUNT
    codes = (
        times[-1] >= _NO_TAIL
        or len(distinct) == 1
        or (whole and wide and times.mean() >= POINTS_PER_VARIABLE)
    )
    if codes and len(distinct) <= _FEW_CODES:
        return States(name, tuple((distinct.astype(np.int64) if whole else distinct).tolist()))
    if whole and not wide:
        spare = _SPARE_COUNTS + (most - least) // 2
        lower = max(least - spare, 0.0 if least >= 0 else -np.inf)
        warp = Warp(0.0) if least >= 0 else Warp()
        return Count(name, lower, most, *_summary(x, warp), last=int(most + spare))
    below, above = _margins(np.sort(x))
    lower = max(least - 2 * below, 0.0 if least >= 0 else -np.inf)
    warp = min((warp for warp in warps(x) if warp.upper is None), key=lambda warp: _lopsidedness(warp(x)))
    return Continuous(name, lower, most + 2 * above, *_summary(x, warp))


def _summary(x: Array, warp: Warp) -> tuple[float, float, Warp, float, float]:
    warped = warp(x)
    low, centre, high = np.quantile(warped, [0.16, 0.5, 0.84])
    spread = (high - low) / 2 if high > centre > low else warped.std()
    return float(x.mean()), float(x.std()), warp, float(centre), float(spread)


def _margins(ordered: Array) -> tuple[float, float]:
    inner = min(_EDGE_POINTS, len(ordered) // 4)
    return float(ordered[inner] - ordered[0]), float(ordered[-1] - ordered[-1 - inner])


def _lopsidedness(x: Array) -> float:
    return float(abs(np.mean((x - x.mean()) ** 3)) / x.std() ** 3)
