"""Testing that all the means of a reader's vector are zero."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from companion._common.tabular import check_aligned, is_series
from companion._common.types import FloatArray
from companion._common.validation import finite_array
from companion.methods.sequence.combination import combined_test, looks_sorted
from companion.numerics.higher_criticism import higher_criticism, higher_criticism_logsf
from companion.sequence.statistics import (
    ChiPlusTest,
    ChiPowerTest,
    ChiSquareTest,
    LinearTest,
    SupremumTest,
    WeightedTest,
)

_MAX_SCORE = 1e30
_SORTED_BY_CHANCE = 10  # A shorter vector of noise is often monotone.
_COMBINED = {
    "adaptive": ("dense", "sparse", "smooth"),
    "sparse": ("sparse",),
    "smooth": ("smooth",),
}
_WEIGHTED: dict[str, type[WeightedTest]] = {
    "chi2": ChiSquareTest,
    "chi_p": ChiPowerTest,
    "chi_plus": ChiPlusTest,
    "linear": LinearTest,
    "supremum": SupremumTest,
}
_METHODS = (*_COMBINED, *_WEIGHTED, "higher_criticism")


@dataclass(frozen=True)
class SequenceTestResult:
    """The outcome of `sequence_test`.

    Attributes
    ----------
    statistic : float
        Large values are evidence against the null. The sums are scaled to null variance 1.
    pvalue : float
        Exact for a single test, and conservative for a combination.
    log_pvalue : float
        Its natural logarithm, which stays finite where `pvalue` underflows to 0.
    method : str
        The method asked for.
    component : str or None
        For a combination, the test in it that gave the strongest evidence.
    """

    statistic: float
    pvalue: float
    log_pvalue: float
    method: str
    component: str | None = None


def sequence_test(
    x: ArrayLike,
    *,
    sigma: ArrayLike,
    method: str = "adaptive",
    weights: ArrayLike | None = None,
    p: float | None = None,
) -> SequenceTestResult:
    """Test that independent normal observations all have mean zero.

    Parameters
    ----------
    x : array_like
        The observations, 1-D.
    sigma : float or array_like
        Their known standard deviation, or one for each. The tests use z = x / sigma.
    method : str
        - "adaptive": a combination of "chi2", "sparse" and "smooth", for a signal of unknown form.
        - "sparse": the largest |z_i|, at ranks 1, 2, 4, ...; for a few large means.
        - "smooth": the sums of the first 1, 2, 4, ... squares; for means early in the vector.
        - "chi2": the sum of w_i z_i^2; for many small means.
        - "chi_p": the sum of w_i |z_i|^p.
        - "chi_plus": the sum of w_i (z_i^2 + z_i); for positive means.
        - "linear": the sum of w_i z_i, one-sided; for means in the known direction w.
        - "supremum": the largest w_i |z_i|; for one large mean.
        - "higher_criticism": on the smaller half of the two-sided p-values.
    weights : array_like, optional
        The w_i, one per observation and equal by default. Choose them before seeing `x`.
    p : float, optional
        The exponent that "chi_p" needs, from 0.5 to 8.

    Returns
    -------
    SequenceTestResult

    Notes
    -----
    The smooth tests use the order of `x`, which must not come from its values. If `x` looks
    sorted, "adaptive" leaves them out and says so in `component`, and "smooth" refuses it.
    Correlated noise, or a `sigma` that is too small, is also evidence against the null.

    Examples
    --------
    >>> result = sequence_test([0.3, -1.2, 0.8, 0.1, -0.5, 4.9, 0.2, -0.7], sigma=1)
    >>> print(f"{result.pvalue:.1e}", result.component)
    4.8e-05 sparse: entry of rank 1 by size
    """
    if method not in _METHODS:
        raise ValueError(f"method must be one of {', '.join(_METHODS)}; got {method!r}")
    if weights is not None and method not in _WEIGHTED:
        raise ValueError(f"weights apply to the methods {', '.join(_WEIGHTED)}, not {method!r}")
    if (p is None) == (method == "chi_p"):
        raise ValueError("p must be given with method 'chi_p', and with no other")
    values = finite_array("x", x, ndim=1)
    z = _scores(values, sigma)
    _check_labels(x, sigma=sigma, weights=weights)
    component = None
    if method in _COMBINED:
        ordered = _order_is_usable(values, z, method)
        statistic, log_pvalue, component = combined_test(z, _COMBINED[method], ordered=ordered)
    elif method in _WEIGHTED:
        w = np.ones(1) if weights is None else _per_observation("weights", weights, z.size)
        options = {} if p is None else {"p": p}
        test = _WEIGHTED[method](w, repeats=z.size // w.size, **options)
        statistic = float(test.statistic(z))
        log_pvalue = test.log_tail(statistic)
    else:
        statistic, log_pvalue = _higher_criticism(z)
    return SequenceTestResult(statistic, math.exp(log_pvalue), log_pvalue, method, component)


def _order_is_usable(x: FloatArray, z: FloatArray, method: str) -> bool:
    if method == "adaptive":
        return not looks_sorted(x, z)
    if method == "smooth" and z.size >= _SORTED_BY_CHANCE and looks_sorted(x, z):
        raise ValueError(
            "x looks sorted by its values, so method 'smooth' would reject a true null; "
            "restore its original order or use method 'adaptive'"
        )
    return True


def _per_observation(name: str, values: ArrayLike, n: int) -> FloatArray:
    array = finite_array(name, values)
    if array.shape not in ((), (n,)):
        raise ValueError(f"{name} must be one number or {n} of them, got shape {array.shape}")
    return array


def _check_labels(x: object, **others: object) -> None:
    """Refuse pandas Series whose entries would be paired by position against their labels."""
    for name, other in others.items():
        if is_series(x) and is_series(other):
            check_aligned(x=x, **{name: other})


def _scores(values: FloatArray, sigma: ArrayLike) -> FloatArray:
    scale = _per_observation("sigma", sigma, values.size)
    if scale.min() <= 0:
        raise ValueError(f"sigma must be above 0, got {scale.min():g}")
    with np.errstate(over="ignore"):
        z = values / scale
    if max(z.max(), -z.min()) > _MAX_SCORE:
        raise ValueError(f"x / sigma must be at most {_MAX_SCORE:g} in size; check the units")
    return z


def _higher_criticism(z: FloatArray) -> tuple[float, float]:
    largest = float(np.abs(z).max())
    if largest > 30:
        # The smallest p-values may underflow, so work in logs. To every digit, the
        # p-value of a huge statistic h is 1 / h^2.
        logs = math.log(2) + special.log_ndtr(-np.sort(np.abs(z))[::-1][: max(1, z.size // 2)])
        log_square = float((2 * np.log(np.arange(1, logs.size + 1)) - logs).max()) - math.log(
            z.size
        )
        return (math.exp(log_square / 2) if log_square < 1400 else math.inf), -log_square
    statistic = higher_criticism(2 * special.ndtr(-np.abs(z)))
    return statistic, higher_criticism_logsf(statistic, z.size)
