"""The graph: checking edges, and searching for the best one.

The search moves among orders of the variables (Teyssier and Koller, 2005). In an order, each variable takes
its best parents from those before it, so no graph has a cycle, and one move can turn several edges round.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from graphlib import CycleError, TopologicalSorter
from itertools import combinations
from typing import Any

import numpy as np

from scatwind.errors import FitError

Edge = tuple[str, str]
Parents = dict[str, tuple[str, ...]]
Score = Callable[[str, frozenset[str]], float]

_RESTARTS = 4
_MOST_FOR_PAIRS = 8  # candidates, among which two parents that tell nothing alone are tried together


def checked_edges(edges: Iterable[Any], names: Collection[str]) -> frozenset[Edge]:
    edges = list(edges)
    for edge in edges:
        if isinstance(edge, str) or np.shape(edge) != (2,):
            raise FitError(f"an edge is a pair (parent, child), not {edge!r}")
        if unknown := [name for name in edge if name not in names]:
            raise FitError(f"the edge {edge} names {unknown[0]!r}, but the columns are {', '.join(names)}")
    return frozenset((parent, child) for parent, child in edges)


def parents_in(edges: Collection[Edge], names: Collection[str]) -> Parents:
    """The parents of each variable, with every variable after its parents."""
    parents = {child: tuple(name for name in names if (name, child) in edges) for child in names}
    try:
        return {name: parents[name] for name in TopologicalSorter(parents).static_order()}
    except CycleError as fault:
        raise FitError(f"the edges form a cycle, {' → '.join(fault.args[1])}; remove one of them") from None


@dataclass(frozen=True)
class Search:
    """The graphs that are allowed."""

    names: tuple[str, ...]
    required: frozenset[Edge]
    forbidden: frozenset[Edge]
    max_parents: int

    def best_order(self, score: Score, rng: np.random.Generator) -> list[str]:
        score = cache(score)
        best = cache(lambda child, before: score(child, self._best_parents(child, before, score)))

        def total(order: Sequence[str]) -> float:
            if any(order.index(parent) > order.index(child) for parent, child in self.required):
                return -np.inf
            return sum(best(child, frozenset(order[:place])) for place, child in enumerate(order))

        shuffles = [self.names, *(rng.permutation(self.names).tolist() for _ in range(_RESTARTS - 1))]
        return max((_climb(list(parents_in(self.required, names)), total) for names in shuffles), key=total)

    def edges(self, order: Sequence[str], score: Score) -> frozenset[Edge]:
        """The best edges that keep to an order."""
        score = cache(score)
        return frozenset(
            (parent, child)
            for place, child in enumerate(order)
            for parent in self._best_parents(child, frozenset(order[:place]), score)
        )

    def _best_parents(self, child: str, before: frozenset[str], score: Score) -> frozenset[str]:
        """Add or drop a parent while that pays."""
        kept = parents = frozenset(parent for parent, other in self.required if other == child)
        free = [name for name in self.names if name in before - kept and (name, child) not in self.forbidden]
        while True:
            moves = [{name} for name in free]
            if parents == kept and len(free) <= _MOST_FOR_PAIRS:
                moves += map(set, combinations(free, 2))
            options = [
                parents,
                *(parents ^ move for move in moves if len(parents ^ move) <= self.max_parents),
            ]
            if (best := max(options, key=lambda option: score(child, option))) == parents:
                return parents
            parents = best


def _climb(order: list[str], total: Callable[[Sequence[str]], float]) -> list[str]:
    """Move each variable to its best place, until none moves."""
    while True:
        start = order
        for name in start:
            rest = [other for other in order if other != name]
            order = max([order, *([*rest[:at], name, *rest[at:]] for at in range(len(order)))], key=total)
        if order == start:
            return order
