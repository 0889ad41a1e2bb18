"""What every fitted density holds, how it is stored, and the sums that all kinds share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from scatwind.errors import FitError
from scatwind.motbf.basis import Basis
from scatwind.motbf.tensor import Array, Terms, evaluate, floats, frozen

FORMAT_VERSION = 1
_MASS_TOLERANCE = 1e-6  # admits coefficients that were stored in single precision


@dataclass(frozen=True)
class FitReport:
    """How a density was fitted.

    `parameters` counts the free coefficients; for the penalised method it is the effective number.
    `smoothing` has that method's penalty weight for each variable. `degrees` has the degree that least
    squares chose for each variable, or that splitting chose in each box. `log_likelihood` is in nats.

    Examples
    --------
    >>> from scatwind.motbf import fit
    >>> report = fit(np.random.default_rng(0).normal(size=500)).report
    >>> report.method, report.points, report.converged
    ('penalised', 500.0, True)
    """

    method: str
    points: float
    log_likelihood: float
    parameters: float
    smoothing: tuple[float, ...] = ()
    degrees: tuple[int, ...] = ()
    converged: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "smoothing", tuple(self.smoothing))
        object.__setattr__(self, "degrees", tuple(self.degrees))

    @property
    def bic(self) -> float:
        """The Bayesian information criterion; lower is better."""
        return bic(self.log_likelihood, self.parameters, self.points)


def bic(log_likelihood: float, parameters: float, points: float) -> float:
    return float(parameters * np.log(points) - 2 * log_likelihood)


@dataclass(frozen=True, eq=False)
class Mixture:
    """Non-negative `coefficients`, with one axis for each of the `bases`.

    `report` is None for a density that was derived from another, such as a marginal.
    """

    bases: tuple[Basis, ...] = field(repr=False)
    coefficients: Array = field(repr=False)
    report: FitReport | None = None

    kind: ClassVar[str]
    _unit_mass_axis: ClassVar[int | None] = None

    def __post_init__(self) -> None:
        table = np.asarray(self.coefficients, dtype=np.float64)
        if table.shape != tuple(basis.size for basis in self.bases):
            raise ValueError("the coefficients do not match the bases")
        mass = table.sum(axis=self._unit_mass_axis)
        if not (np.all(table >= 0) and np.all(np.abs(mass - 1) < _MASS_TOLERANCE)):
            raise ValueError("the coefficients must be non-negative and sum to one")
        object.__setattr__(self, "coefficients", frozen(table))

    def to_dict(self) -> dict[str, Any]:
        """Everything needed to rebuild the density, ready for `json.dumps`."""
        return {
            "format_version": FORMAT_VERSION,
            "kind": self.kind,
            **vars(self),
            "bases": [basis.to_dict() for basis in self.bases],
            "coefficients": self.coefficients.tolist(),
            "report": self.report and asdict(self.report),
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """The inverse of `to_dict`."""

        def build(fields: dict[str, Any]) -> Any:
            fields["bases"] = tuple(Basis(**basis) for basis in fields["bases"])
            fields["report"] = fields["report"] and FitReport(**fields["report"])
            return cls(**fields)

        return rebuilt(stored, cls.kind, build)

    def _probability(self, x: Sequence[ArrayLike], parents: Sequence[Terms], *, upper: bool = False) -> Array:
        """The mass below (or above) x on each leading axis."""
        table, terms = self.coefficients, []
        for axis, (basis, values) in enumerate(zip(self.bases, x, strict=False)):
            rows, partial = basis.tails(values, upper=upper)
            # Functions wholly inside the tail count in full: one more term reads their running total.
            passed = np.tri(basis.size, k=-1)
            totals = np.moveaxis(np.tensordot(passed.T if upper else passed, table, (1, axis)), 0, axis)
            table = np.concatenate([table, totals], axis=axis)
            rows = np.concatenate([rows, basis.size + (rows[-1:] if upper else rows[:1])])
            terms.append(Terms(rows, np.concatenate([partial, np.ones_like(partial[:1])])))
        return np.minimum(evaluate(table, [*terms, *parents]), 1.0)

    def _shares(self, parents: Sequence[ArrayLike]) -> list[Terms]:
        return [basis.shares(values) for basis, values in zip(self.bases[1:], parents, strict=True)]

    def _quantile(self, q: ArrayLike, parents: Sequence[ArrayLike]) -> Array:
        """Invert the first axis's CDF. As in SciPy, a probability outside [0, 1] gives NaN."""
        from scipy.optimize.elementwise import find_root

        def excess(unit: Array, q: Array, *parents: Array) -> Array:
            below = self._probability([lower + (upper - lower) * unit], self._shares(parents))
            return np.where(unit == 1, np.ceil(below), below) - q  # rounding may leave the mass short of 1

        lower, upper = self.bases[0].support
        q = floats(q)
        unit = find_root(excess, (0.0, 1.0), args=(q, *parents), tolerances={"xatol": 1e-14}).x
        return np.minimum(lower + (upper - lower) * unit, upper)

    def _moment(self, order: int, parents: Sequence[ArrayLike], origin: float = 0.0) -> Array:
        table = np.tensordot(self.bases[0].moments(whole_number(order), origin), self.coefficients, 1)
        return evaluate(table, self._shares(parents)) if parents else table[()]

    def _variance(self, parents: Sequence[ArrayLike]) -> Array:
        # Moments about a point inside the support do not cancel when the support is far from zero.
        origin = float(np.median(self.bases[0].breaks))
        return self._moment(2, parents, origin) - self._moment(1, parents, origin) ** 2


def rebuilt[Built](stored: Mapping[str, Any], kind: str, build: Callable[[dict[str, Any]], Built]) -> Built:
    """Check the version and kind of what was stored, and `build` it from the other fields."""
    fields = dict(stored)
    version, found = fields.pop("format_version", None), fields.pop("kind", None)
    if version != FORMAT_VERSION:
        raise FitError(
            f"the stored density has format version {version}, and this scatwind reads {FORMAT_VERSION}; "
            "upgrade scatwind or fit the density again"
        )
    if found != kind:
        raise FitError(f"the stored density is {found}, not {kind}; load it with motbf.from_dict")
    try:
        return build(fields)
    except (AttributeError, KeyError, TypeError, ValueError) as fault:
        raise FitError(f"the stored density is damaged ({fault!r}); fit it again") from fault


def whole_number(order: int) -> int:
    """Check the order of a moment."""
    if order < 0 or order != int(order):
        raise FitError(f"the order of a moment is 0, 1, 2, …, not {order}")
    return int(order)


def log(density: Array) -> Array:
    """The logarithm, which is −inf without a warning where the density is zero."""
    with np.errstate(divide="ignore"):
        return np.log(density)


def columns(values: Any, count: int, name: str) -> list[Array]:
    """Split a tuple of arrays, or an array with the variables on its last axis, into its variables."""
    parts = values if isinstance(values, tuple) else np.moveaxis(np.atleast_1d(values), -1, 0)
    if len(parts) != count:
        raise FitError(
            f"{name} holds {len(parts)} variables and the density has {count}; "
            f"pass a tuple of {count} arrays, or one array whose last axis has length {count}"
        )
    return [floats(part) for part in parts]
