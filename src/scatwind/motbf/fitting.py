"""The three ways in: one variable, several together, and one given others."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from scatwind.errors import FitError
from scatwind.motbf.basis import FAMILIES, Family
from scatwind.motbf.density import ConditionalDensity, Density
from scatwind.motbf.fitted_tables import FittedTables
from scatwind.motbf.joint import JointDensity
from scatwind.motbf.mixture import FitReport
from scatwind.motbf.observations import Observations

Method = Literal["penalised", "least_squares", "splitting"]
Interval = tuple[float, float]
Fitted = TypeVar("Fitted", Density, JointDensity, ConditionalDensity)


def fit(
    x: ArrayLike,
    *,
    support: Interval | None = None,
    weights: ArrayLike | None = None,
    method: Method = "penalised",
    basis: Family = "mop",
    pieces: int | None = None,
) -> Density:
    """Fit the density of one variable.

    Parameters
    ----------
    x
        The points, shape (N,).
    support
        The interval outside which the density is zero. By default, the range of the points.
    weights
        How many times each point counts, shape (N,). Fractions are fine, as in EM.
    method
        ``"penalised"`` likelihood, with the smoothing chosen from the data; or ``"least_squares"`` to the
        empirical CDF, with the degree chosen by BIC.
    basis
        Polynomials (``"mop"``) or exponentials (``"mte"``).
    pieces
        The most pieces that the penalised method cuts the support into. It bounds the finest detail and
        the size of the result. By default the fit is repeated with more pieces if it needs them.

    Raises
    ------
    FitError
        For NaN, a constant variable, too few points, or points outside the support.
    """
    return _fit(Density, Observations.checked({"x": x}, [support], weights), method, basis, pieces)


def fit_joint(
    points: Any,
    *,
    support: Sequence[Interval | None] | None = None,
    weights: ArrayLike | None = None,
    method: Method = "penalised",
    basis: Family = "mop",
    pieces: Sequence[int] | None = None,
) -> JointDensity:
    """Fit the density of two or three variables.

    `points` has shape (N, variables), or is a tuple of arrays of shape (N,). `support` and `pieces` have one
    entry for each variable. The rest is as for `fit`.
    """
    named = _named_columns(points, "points", (2, 3))
    if support is not None and len(support) != len(named):
        raise FitError(f"support must hold one (lower, upper) for each of {len(named)} variables")
    data = Observations.checked(named, [None] * len(named) if support is None else support, weights)
    return _fit(JointDensity, data, method, basis, pieces)


def fit_conditional(
    x: ArrayLike,
    given: Any,
    *,
    support: Interval | None = None,
    weights: ArrayLike | None = None,
    method: Method = "penalised",
    basis: Family = "mop",
    pieces: Sequence[int] | None = None,
) -> ConditionalDensity:
    """Fit the density of x given one or two parents.

    `given` has shape (N,) or (N, parents), or is a tuple of arrays of shape (N,). `support` is that of x.
    `pieces` has one entry for x, then one for each parent. ``"least_squares"`` derives the conditional from
    the joint density, and ``"splitting"`` fits x alone in boxes of the parents. The rest is as for `fit`.
    """
    parents = _named_columns(given, "given", (1, 2))
    data = Observations.checked({"x": x, **parents}, [support, *[None] * len(parents)], weights)
    density = _fit(ConditionalDensity, data, method, basis, pieces)
    return replace(density, fitted_on_column=not isinstance(given, tuple) and np.shape(given)[1:] == (1,))


def _named_columns(values: Any, name: str, counts: tuple[int, int]) -> dict[str, Any]:
    if isinstance(values, tuple) and values and np.ndim(values[0]):
        parts = list(values)
    else:
        parts = list(np.asanyarray(values).T) if np.ndim(values) == 2 else [values]
    if len(parts) not in counts:
        raise FitError(
            f"{name} must hold {counts[0]} or {counts[1]} variables, not {len(parts)}; "
            "pass a tuple of arrays, or one array of shape (points, variables)"
        )
    if len(parts) == 1:
        return {name: parts[0]}
    return {f"variable {number} of {name}": part for number, part in enumerate(parts)}


def _fit(kind: type[Fitted], data: Observations, method: Method, family: Family, pieces: Any) -> Fitted:
    conditional: bool = kind is ConditionalDensity
    _check_choice("basis", family, FAMILIES)
    _check_choice("method", method, ("penalised", "least_squares", *["splitting"] * conditional))
    pieces = _checked_pieces(pieces, len(data.variables), method)
    solution = _solve(data, method, family, pieces, conditional=conditional)
    density = kind(solution.bases, solution.coefficients)
    details = solution.parameters, solution.smoothing, solution.degrees, solution.converged
    return replace(density, report=FitReport(method, data.count, _log_likelihood(density, data), *details))


def _solve(
    data: Observations, method: Method, family: Family, pieces: Any, *, conditional: bool
) -> FittedTables:
    # The solvers load SciPy, which using a stored density does not need.
    if method == "penalised":
        from scatwind.motbf.penalised import fit_penalised

        return fit_penalised(data, family, pieces, conditional=conditional)
    if method == "splitting":
        from scatwind.motbf.splitting import fit_by_splitting

        return fit_by_splitting(data, family)
    from scatwind.motbf.least_squares import fit_from_joint, fit_to_cdf

    return (fit_from_joint if conditional else fit_to_cdf)(data, family)


def _log_likelihood(density: Fitted, data: Observations) -> float:
    def logpdf(variables: list[Any]) -> Any:
        if isinstance(density, ConditionalDensity):
            return density.logpdf(variables[0], tuple(variables[1:]))
        return density.logpdf(tuple(variables) if isinstance(density, JointDensity) else variables[0])

    return float(sum(weights @ logpdf(variables) for variables, weights in data.blocks()))


def _check_choice(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise FitError(f"{name} must be one of {', '.join(map(repr, choices))} here, not {value!r}")


def _checked_pieces(pieces: Any, variables: int, method: Method) -> list[int] | None:
    if pieces is None:
        return None
    if method != "penalised":
        raise FitError(f"the {method} method chooses its own size by BIC; leave pieces out")
    counts = np.atleast_1d(pieces)
    if counts.shape != (variables,) or counts.dtype.kind not in "iu" or counts.min() < 1:
        raise FitError(f"pieces must be one positive integer for each of {variables} variables, not {pieces}")
    return counts.tolist()
