"""What is known about the variables in each case of a query."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from scatwind.motbf.networks.errors import QueryError
from scatwind.motbf.networks.variables import Columns, Continuous, Count, Periodic, States, Variable
from scatwind.motbf.tensor import Array

Rows = np.ndarray | slice


@dataclass(frozen=True)
class Evidence:
    """Arrays with the cases on their first axis, which has length 1 where all cases agree.

    `values` are exact. `intervals` have the two ends of a continuous variable on their second axis, and
    `allowed` has whether each state of a discrete one may hold.
    """

    shape: tuple[int, ...]
    values: Columns
    intervals: Columns
    allowed: Columns

    @classmethod
    def read(cls, variables: dict[str, Variable], given: Mapping[str, Any]) -> Self:
        values, intervals, allowed = {}, {}, {}
        for name in given.keys():  # noqa: SIM118, as a Series iterates over its values
            variable, known = named(variables, name), given[name]
            if not isinstance(known, tuple | set | frozenset):
                values[name] = variable.encode(known)[..., None]
            elif isinstance(variable, States) or (
                isinstance(variable, Count) and not isinstance(known, tuple)
            ):
                allowed[name] = np.isin(variable.nodes(), variable.encode(list(known))).astype(float)
            elif isinstance(variable, Count):
                ends = _ends(variable, known)
                allowed[name] = (
                    1.0 * (variable.nodes() >= ends[..., :1]) * (variable.nodes() <= ends[..., 1:])
                )
            else:
                intervals[name] = _ends(variable, known)
        shapes = {name: x.shape[:-1] for name, x in (values | intervals | allowed).items()}
        try:
            shape = np.broadcast_shapes(*shapes.values())
        except ValueError:
            raise QueryError(f"the evidence has shapes {shapes}, which do not broadcast") from None

        def flat(arrays: Columns) -> Columns:
            return {
                name: np.broadcast_to(x, (*shape, x.shape[-1]) if x.size != x.shape[-1] else x.shape).reshape(
                    -1, x.shape[-1]
                )
                for name, x in arrays.items()
            }

        return cls(shape, {name: x[:, 0] for name, x in flat(values).items()}, flat(intervals), flat(allowed))

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    @property
    def names(self) -> set[str]:
        return {*self.values, *self.intervals, *self.allowed}

    def impossible(self, variables: dict[str, Variable]) -> Iterator[tuple[Any, str]]:
        """The cases that cannot occur, with the reason."""
        for name, x in self.values.items():
            if (bad := ~(variables[name].possible(x) | np.isnan(x))).any():
                yield bad, f"{name} = {x[bad][0]:g} is impossible{_limits(variables[name])}"
        empty = {name: ~(ends[:, 0] < ends[:, 1]) for name, ends in self.intervals.items()}
        for name, bad in (empty | {name: ~x.any(axis=1) for name, x in self.allowed.items()}).items():
            if bad.any():
                yield (
                    bad,
                    f"the evidence on {name} is impossible, as it leaves no value{_limits(variables[name])}",
                )

    def take(self, rows: Rows) -> Evidence:
        parts = (self.values, self.intervals, self.allowed)
        taken = [{name: x if len(x) == 1 else x[rows] for name, x in part.items()} for part in parts]
        return Evidence((len(range(self.size)[rows] if isinstance(rows, slice) else rows),), *taken)

    def patterns(self, skipped: np.ndarray) -> Iterator[tuple[Rows, Evidence]]:
        """The cases that lack the same values, with their evidence on the rest."""
        gaps = {name: gap for name, x in self.values.items() if (gap := np.isnan(x)).any()}
        if not gaps and not skipped.any():
            yield slice(None), self
            return
        keys = np.packbits(np.broadcast_arrays(skipped, *gaps.values()), axis=0)
        order = np.lexsort(keys)
        for rows in np.split(order, np.flatnonzero(np.diff(keys[:, order]).any(axis=0)) + 1):
            if not skipped[rows[0]]:
                part = self.take(rows)
                values = {name: x for name, x in part.values.items() if not np.isnan(x[0])}
                yield rows, Evidence(part.shape, values, part.intervals, part.allowed)


def named(variables: dict[str, Variable], name: str) -> Variable:
    if name not in variables:
        raise QueryError(f"the network has no variable {name!r}; it has {', '.join(variables)}")
    return variables[name]


def _ends(variable: Count | Continuous | Periodic, interval: Any) -> Array:
    if not isinstance(interval, tuple) or len(interval) != 2:
        raise QueryError(
            f"an interval of {variable.name} is a tuple (lower, upper); give cases as a list or array"
        )
    lower, upper = np.broadcast_arrays(*map(variable.encode, interval))
    if isinstance(variable, Periodic):
        if not np.isfinite([lower, upper]).all():
            raise QueryError(f"{variable.name} is periodic, so an interval of it needs both ends")
        arc = np.where(upper - lower >= variable.period, variable.period, (upper - lower) % variable.period)
        return np.stack([lower, lower + arc], axis=-1)
    # An open end stops at the range of the data, unless the other end is already beyond it.
    least, most = variable.support
    first, last = (least, most) if isinstance(variable, Count) else (variable.lower, variable.upper)
    start = np.fmax(lower, np.where(upper <= first, least, first))
    return np.stack([start, np.fmin(upper, np.where(lower >= last, most, last))], axis=-1)


def _limits(variable: Variable) -> str:
    if isinstance(variable, States | Periodic):
        return ""
    kind = "whole numbers" if isinstance(variable, Count) else "values"
    return f"; the network knows {kind} from {variable.support[0]:g} to {variable.support[1]:g}"
