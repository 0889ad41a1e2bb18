"""The three ways in: one variable, several together, and one given others."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from scatwind.errors import FitError
from scatwind.motbf.basis import FAMILIES, Family
from scatwind.motbf.counting import fit_mass, heaped_on_zero, is_discrete
from scatwind.motbf.density import ConditionalDensity, Density
from scatwind.motbf.fitted_tables import FittedTables
from scatwind.motbf.joint import JointDensity
from scatwind.motbf.mixture import FitReport
from scatwind.motbf.observations import Observations
from scatwind.motbf.penalised import fit_penalised
from scatwind.motbf.tensor import Array

Method = Literal["penalised", "least_squares", "splitting"]
Interval = tuple[float, float]


def fit(
    x: ArrayLike,
    *,
    support: Interval | None = None,
    weights: ArrayLike | None = None,
    method: Method = "penalised",
    basis: Family = "mop",
    pieces: int | None = None,
    discrete: bool | None = None,
) -> Any:
    """Fit the density of one variable, or the probability mass of states or counts.

    Parameters
    ----------
    x
        The points, shape (N,). A density is per unit of x.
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
    discrete
        Whether x has a mass. By default strings, booleans, categoricals and integers do, and so do whole
        floats of which many are zero and none negative.

    Returns
    -------
    Density or Mass

    Raises
    ------
    FitError
        For NaN, a constant variable, too few points, or points outside the support.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> round(fit(rng.gamma(4, 2, 5000), support=(0, 50)).mean())
    8
    >>> float(fit(rng.poisson(1.3, 5000)).pmf(0).round(1))
    0.3
    """
    fit_density = partial(_fit, Density, method=method, family=basis, pieces=pieces)
    if is_discrete(x) if discrete is None else discrete:
        return fit_mass(x, support, weights, fit_density)
    return fit_density(Observations.checked({"x": x}, [support], weights))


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

    Parameters
    ----------
    points
        Shape (N, variables), or a tuple of arrays of shape (N,). The density is per unit of each.
    support, pieces
        As for `fit`, with one entry for each variable.
    weights, method, basis
        As for `fit`.

    Returns
    -------
    JointDensity

    Examples
    --------
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 2000))
    >>> fit_joint((x, x + noise), pieces=(10, 10)).cov().round()
    array([[1., 1.],
           [1., 2.]])
    """
    named = _named_columns(points, "points", (2, 3))
    if support is not None and len(support) != len(named):
        raise FitError(f"support must hold one (lower, upper) for each of {len(named)} variables")
    data = Observations.checked(named, [None] * len(named) if support is None else support, weights)
    _refuse_counts(dict(zip(named, data.variables, strict=True)))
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

    For more parents, or for states, counts or angles, see `fit_network`.

    Parameters
    ----------
    x
        The points, shape (N,). The density is per unit of x.
    given
        The parents: shape (N,) or (N, parents), or a tuple of arrays of shape (N,).
    support, weights, basis
        As for `fit`. The support is that of x.
    method
        As for `fit`, where ``"least_squares"`` derives the conditional from the joint density; or
        ``"splitting"``, which fits x alone in boxes of the parents.
    pieces
        As for `fit`, with one entry for x, then one for each parent.

    Returns
    -------
    ConditionalDensity

    Examples
    --------
    >>> z, noise = np.random.default_rng(0).normal(size=(2, 2000))
    >>> fit_conditional(2 * z + noise, z).mean([-1, 1]).round()
    array([-2.,  2.])
    """
    parents = _named_columns(given, "given", (1, 2))
    data = Observations.checked({"x": x, **parents}, [support, *[None] * len(parents)], weights)
    _refuse_counts({"x": data.variables[0]})
    density = _fit(ConditionalDensity, data, method, basis, pieces)
    return replace(density, fitted_on_column=not isinstance(given, tuple) and np.shape(given)[1:] == (1,))


def _refuse_counts(named: dict[str, Array]) -> None:
    for name, values in named.items():
        if heaped_on_zero(values):
            raise FitError(f"{name} holds counts, and a density would give 0 no probability; use fit_network")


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


def _fit[Fitted: (Density, JointDensity, ConditionalDensity)](
    kind: type[Fitted], data: Observations, method: Method, family: Family, pieces: Any
) -> Fitted:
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
    if method == "penalised":
        return fit_penalised(data, family, pieces, conditional=conditional)
    # These solvers load SciPy, which using a stored density does not need.
    if method == "splitting":
        from scatwind.motbf.splitting import fit_by_splitting

        return fit_by_splitting(data, family)
    from scatwind.motbf.least_squares import fit_from_joint, fit_to_cdf

    return (fit_from_joint if conditional else fit_to_cdf)(data, family)


def _log_likelihood[Fitted: (Density, JointDensity, ConditionalDensity)](
    density: Fitted, data: Observations
) -> float:
    def logpdf(variables: list[Any]) -> Any:
        if isinstance(density, ConditionalDensity):
            return density.logpdf(variables[0], tuple(variables[1:]))
        return density.logpdf(tuple(variables) if isinstance(density, JointDensity) else variables[0])

    return float(sum(np.sum(weights * logpdf(variables)) for variables, weights in data.blocks()))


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
