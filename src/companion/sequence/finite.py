"""Optimal tests when the observation takes finitely many values.

A law is a vector of probabilities, and a hypothesis is a matrix with one law in each row. A test
gives the chance of rejecting at each value. Its risk is t * (type I error) + (type II error).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linprog

from companion._common.types import FloatArray
from companion._common.validation import finite_array, real


@dataclass(frozen=True)
class FiniteTest:
    """A test, its errors, and the priors against which it is optimal.

    Attributes
    ----------
    reject : ndarray
        The chance of rejecting at each value of the observation.
    type_one, type_two : float
        The errors: the largest for a minimax test, and averages over the priors otherwise.
    t : float
        The price of a type I error: as given, or the one at which the test has the least risk.
    null_prior, alternative_prior : ndarray
        Weights on the laws of each hypothesis; least favourable, for a minimax test.
    """

    reject: FloatArray
    type_one: float
    type_two: float
    t: float
    null_prior: FloatArray
    alternative_prior: FloatArray

    @property
    def risk(self) -> float:
        """The weighted sum of the errors, t * type_one + type_two."""
        return self.t * self.type_one + self.type_two


def bayes_test(
    null: ArrayLike,
    alternative: ArrayLike,
    *,
    t: float = 1,
    null_prior: ArrayLike | None = None,
    alternative_prior: ArrayLike | None = None,
) -> FiniteTest:
    """Return the test of least average risk: reject where the likelihood ratio exceeds `t`.

    Parameters
    ----------
    null, alternative : array_like
        One law, or a matrix with a law in each row.
    t : float
        The price of a type I error.
    null_prior, alternative_prior : array_like, optional
        Weights on the rows, equal by default.

    Examples
    --------
    >>> bayes_test([0.5, 0.5], [0.25, 0.75]).risk
    0.75
    """
    nulls, alternatives = _hypotheses(null, alternative)
    t = real("t", t, low=0)
    prior0 = _prior("null_prior", null_prior, len(nulls))
    prior1 = _prior("alternative_prior", alternative_prior, len(alternatives))
    f0, f1 = prior0 @ nulls, prior1 @ alternatives
    reject = (f1 > t * f0).astype(float)
    return FiniteTest(reject, float(f0 @ reject), float(f1 @ (1 - reject)), t, prior0, prior1)


def neyman_pearson_test(null: ArrayLike, alternative: ArrayLike, *, alpha: float) -> FiniteTest:
    """Return the most powerful test of level `alpha` between two laws.

    It rejects values in decreasing order of likelihood ratio, and tosses a coin at the last.

    Parameters
    ----------
    null, alternative : array_like
        The chance of each value under the two laws.
    alpha : float
        The level.

    Examples
    --------
    >>> neyman_pearson_test([0.5, 0.5], [0.25, 0.75], alpha=0.25).reject
    array([0. , 0.5])
    """
    nulls, alternatives = _hypotheses(null, alternative)
    if len(nulls) > 1 or len(alternatives) > 1:
        raise ValueError("neyman_pearson_test compares two laws; use minimax_test for several")
    alpha = real("alpha", alpha, low=0, high=1)
    f0, f1 = nulls[0], alternatives[0]
    possible = np.flatnonzero(f0 > 0)
    order = possible[np.argsort(np.arctan2(f0[possible], f1[possible]), kind="stable")]
    spent = np.cumsum(f0[order])
    reject = np.ones(f0.size)
    reject[order] = np.clip(alpha - np.r_[0, spent[:-1]], 0, f0[order]) / f0[order]
    edge = order[min(int(np.searchsorted(spent, alpha)), order.size - 1)]
    t, one = float(f1[edge]) / float(f0[edge]), np.ones(1)
    return FiniteTest(reject, float(f0 @ reject), float(f1 @ (1 - reject)), t, one, one)


def minimax_test(
    null: ArrayLike, alternative: ArrayLike, *, t: float | None = None, alpha: float | None = None
) -> FiniteTest:
    """Return the test that is best in the worst case, by linear programming.

    Parameters
    ----------
    null, alternative : array_like
        One law, or a matrix with a law in each row.
    t : float, optional
        Minimise t * (largest type I error) + (largest type II error). The default is 1.
    alpha : float, optional
        Instead, minimise the largest type II error among tests of this level.

    Returns
    -------
    FiniteTest
        The errors are optimal to about 1e-8. The priors are the program's dual solution.

    Examples
    --------
    >>> round(minimax_test([0.25, 0.5, 0.25], [[1, 0, 0], [0, 0, 1]]).risk, 6)
    0.5
    """
    nulls, alternatives = _hypotheses(null, alternative)
    if t is not None and alpha is not None:
        raise ValueError("give t or alpha, not both")
    price = real("t", 1 if t is None else t, low=0, high=1e9) if alpha is None else 0.0
    level = None if alpha is None else real("alpha", alpha, low=0, high=1)
    # The unknowns are the test, its largest type I error and its largest type II error.
    size, is_null = nulls.shape[1], np.arange(len(nulls) + len(alternatives)) < len(nulls)
    rows = np.c_[np.r_[nulls, -alternatives], -1.0 * is_null, -1.0 * ~is_null]
    solution = linprog(
        np.r_[np.zeros(size), price, 1],
        A_ub=rows * 1e3,  # The solver discards coefficients below 1e-9.
        b_ub=-1e3 * ~is_null,
        bounds=[(0, 1)] * size + [(None, level), (None, None)],
        options={"primal_feasibility_tolerance": 1e-9, "dual_feasibility_tolerance": 1e-9},
    )
    if not solution.success:
        raise ArithmeticError(f"the linear program failed: {solution.message}")
    reject = np.clip(solution.x[:size], 0, 1)
    duals = np.maximum(-1e3 * solution.ineqlin.marginals, 0)
    prior0, prior1 = (
        part / part.sum() if part.any() else np.full(part.size, 1 / part.size)
        for part in (duals[is_null], duals[~is_null])
    )
    errors = float((nulls @ reject).max()), float((alternatives @ (1 - reject)).max())
    price = price if alpha is None else float(duals[is_null].sum())
    return FiniteTest(reject, *errors, price, prior0, prior1)


def risk_from_type_two(t: ArrayLike, alphas: ArrayLike, type_two: ArrayLike) -> FloatArray:
    """Return gamma(t), the least t * alpha + beta(alpha) over the given points of the curve.

    Parameters
    ----------
    t : array_like
        Prices of a type I error.
    alphas, type_two : array_like
        Points of the curve beta(alpha).

    Examples
    --------
    >>> risk_from_type_two([1, 2], [0, 0.5, 1], [1, 0.25, 0])
    array([0.75, 1.  ])
    """
    levels, errors = _curve(alphas=alphas, type_two=type_two)
    return (np.multiply.outer(finite_array("t", t), levels) + errors).min(axis=-1)


def type_two_from_risk(alpha: ArrayLike, prices: ArrayLike, risks: ArrayLike) -> FloatArray:
    """Return beta(alpha), the largest gamma(t) - t * alpha over the given points of the curve.

    Parameters
    ----------
    alpha : array_like
        Levels.
    prices, risks : array_like
        Points of the curve gamma(t).

    Examples
    --------
    >>> type_two_from_risk([0.25], [0, 0.5, 1.5], [0, 0.5, 1])
    array([0.625])
    """
    t, gamma = _curve(prices=prices, risks=risks)
    return (gamma - np.multiply.outer(finite_array("alpha", alpha), t)).max(axis=-1)


def _curve(**axes: ArrayLike) -> tuple[FloatArray, FloatArray]:
    x, y = (finite_array(name, values, ndim=1) for name, values in axes.items())
    if x.size != y.size:
        raise ValueError(f"{' and '.join(axes)} differ in length: {x.size} and {y.size}")
    return x, y


def _laws(name: str, values: ArrayLike) -> FloatArray:
    laws = np.atleast_2d(finite_array(name, values))
    if laws.ndim != 2:
        raise ValueError(f"{name} must be a vector or a matrix, got shape {laws.shape}")
    if laws.min() < 0 or np.abs(laws.sum(axis=1) - 1).max() > 1e-8:
        raise ValueError(f"{name} must hold probabilities that sum to 1")
    return laws


def _hypotheses(null: ArrayLike, alternative: ArrayLike) -> tuple[FloatArray, FloatArray]:
    nulls, alternatives = _laws("null", null), _laws("alternative", alternative)
    if nulls.shape[1] != alternatives.shape[1]:
        raise ValueError("null and alternative must be laws on the same number of values")
    return nulls, alternatives


def _prior(name: str, weights: ArrayLike | None, size: int) -> FloatArray:
    prior = _laws(name, np.full(size, 1 / size) if weights is None else weights)
    if prior.shape != (1, size):
        raise ValueError(f"{name} must have one weight for each of the {size} laws")
    return prior[0]
