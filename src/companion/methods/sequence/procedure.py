"""Testing that all the means of a reader's vector are zero."""

import math
from typing import Any, Literal

import numpy as np
from scipy import special

from companion._common.tabular import (
    TableLike,
    VectorLike,
    check_aligned,
    labelled,
    numeric_vector,
    row_index,
)
from companion._common.types import FloatArray
from companion._common.validation import finite_array
from companion.methods.moderation import degrees_of_freedom, t_to_z
from companion.methods.sequence.combination import (
    Noise,
    adaptive_families,
    combined_test,
    log_two_sided,
)
from companion.methods.sequence.correlation import (
    correlation_matrix,
    linear_test,
    log_maximum_tail,
    square_sum_test,
)
from companion.methods.sequence.result import SequenceTestResult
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
_COMBINED = ("adaptive", "sparse", "smooth")
_WEIGHTED: dict[str, type[WeightedTest]] = {
    "chi2": ChiSquareTest,
    "chi_p": ChiPowerTest,
    "chi_plus": ChiPlusTest,
    "linear": LinearTest,
    "supremum": SupremumTest,
}
_METHODS = (*_COMBINED, *_WEIGHTED, "higher_criticism")
_TAKE_A_MATRIX = ("adaptive", "smooth", "chi2", "linear", "supremum")


def sequence_test(
    x: VectorLike,
    *,
    sigma: VectorLike,
    df: "VectorLike | None" = None,
    correlation: "Literal['independent'] | TableLike | None" = None,
    ordered: bool = False,
    method: str = "adaptive",
    weights: "VectorLike | None" = None,
    p: float | None = None,
) -> SequenceTestResult:
    """Test that normal estimates all have mean zero.

    Parameters
    ----------
    x : array_like
        The estimates: a vector, or one column of a pandas, polars or pyarrow table.
    sigma : float or array_like
        Their standard error, or one for each. The tests use z = x / sigma.
    df : float or array_like, optional
        The degrees of freedom of estimated standard errors. Each x / sigma is then a t statistic,
        and is replaced by the z score with the same p-value.
    correlation : None, "independent" or array_like
        What is known of the errors. With None the default method allows any correlation, and the
        others assume independence. "independent", or the n by n correlation matrix, gives the
        default far more power against many small means. A matrix may be singular, and suits
        "adaptive", "smooth", "chi2", "linear" and "supremum".
    ordered : bool
        Whether the order was fixed before the data, with early means likely to be larger, as for
        Fourier coefficients. The default method then adds the smooth tests.
    method : str
        - "adaptive": for a signal of unknown form. It is Simes's test if `correlation` is None,
          and otherwise combines a sum of squares with the largest abs(z_i).
        - "sparse": the largest abs(z_i), at ranks 1, 2, 4, ...; for a few large means.
        - "smooth": the sums of the first 1, 2, 4, ... squares; for means early in the vector.
        - "chi2": the sum of w_i z_i^2; for many small means.
        - "chi_p": the sum of w_i abs(z_i)^p.
        - "chi_plus": the sum of w_i (z_i^2 + z_i); for positive means.
        - "linear": the sum of w_i z_i, one-sided; for means in the known direction w.
        - "supremum": the largest w_i abs(z_i); for one large mean.
        - "higher_criticism": on the smaller half of the two-sided p-values.
    weights : array_like, optional
        The w_i, one per observation and equal by default. Choose them before seeing `x`.
    p : float, optional
        The exponent that "chi_p" needs, from 0.5 to 8.

    Returns
    -------
    SequenceTestResult

    Examples
    --------
    >>> x = [0.3, -1.2, 0.8, 0.1, -0.5, 4.9, 0.2, -0.7]
    >>> sequence_test(x, sigma=1)
    Test that all 8 means are zero: p = 7.67e-06 (adaptive; Simes: entry of rank 1 by size).
    It assumes normal errors, and allows any correlation between them.
    Independent errors would give p = 3.19e-05.
    The signal looks like a few large means.
    >>> matrix = 0.9 ** abs(np.subtract.outer(range(8), range(8)))
    >>> print(f"{sequence_test(x, sigma=1, correlation=matrix, method='chi2').pvalue:.3f}")
    0.045
    """
    _check_options(method, ordered, weights, p)
    x, sigma, df, weights, correlation = labelled(x, sigma, df, weights, correlation)
    values = numeric_vector("x", x).copy()
    if not (n := values.size):
        raise ValueError("x is empty")
    scale = _per_observation("sigma", sigma, n)
    degrees = None if df is None else degrees_of_freedom(df, n)
    w = np.ones(1) if weights is None else _per_observation("weights", weights, n)
    labels = _labels(x=x, sigma=sigma, df=df, weights=weights, correlation=correlation)
    noise = _noise(correlation, method, n, labels)
    assumed = "given" if isinstance(noise, np.ndarray) else noise
    estimated = degrees is not None and np.isfinite(degrees).any()
    if estimated and assumed != "any" and n > 1 and scale.min() == scale.max() != 1:
        raise ValueError(
            "with df, a sigma common to all rows is one estimate, whose error makes them "
            "dependent; use the default method and leave out correlation. If each row has its "
            "own estimate, pass the t statistics with sigma=1"
        )
    z = _scores(values, scale, degrees)

    def run(noise: Noise) -> tuple[float, float, str | None]:
        if method == "adaptive":
            return combined_test(z, noise, adaptive_families(noise, ordered=ordered))
        if method in _COMBINED:
            return combined_test(z, noise, [method])
        if method in _WEIGHTED:
            return *_weighted(z, noise, method, w, p), None
        return *_higher_criticism(z), None

    statistic, log_pvalue, component = run(noise)
    log_independent = log_pvalue if assumed == "independent" else run("independent")[1]
    return SequenceTestResult(
        statistic=statistic,
        pvalue=math.exp(log_pvalue),
        log_pvalue=log_pvalue,
        method=method,
        component=component,
        correlation=assumed,
        ordered=bool(ordered) or method == "smooth",
        independent_pvalue=math.exp(log_independent),
        estimates=values,
        sigma=np.broadcast_to(scale.copy(), n),
        scores=z,
        labels=labels,
    )


def _check_options(method: str, ordered: bool, weights: object, p: float | None) -> None:
    if method not in _METHODS:
        raise ValueError(f"method must be one of {', '.join(_METHODS)}; got {method!r}")
    if not isinstance(ordered, bool | np.bool_):
        raise ValueError(f"ordered must be True or False, got {ordered!r}")
    if ordered and method not in ("adaptive", "smooth"):
        raise ValueError(f"ordered applies to the methods adaptive and smooth, not {method!r}")
    if weights is not None and method not in _WEIGHTED:
        raise ValueError(f"weights apply to the methods {', '.join(_WEIGHTED)}, not {method!r}")
    if (p is None) == (method == "chi_p"):
        raise ValueError("p must be given with method 'chi_p', and with no other")


def _per_observation(name: str, values: Any, n: int) -> FloatArray:
    if np.isscalar(values) or getattr(values, "ndim", None) == 0:
        return finite_array(name, values)
    array = numeric_vector(name, values)
    if array.size != n:
        raise ValueError(f"{name} must be one number or {n} of them, got {array.size}")
    return array


def _labels(**data: Any) -> Any:
    """Return the row labels, on which all the arguments that have any must agree."""
    indexed = {name: value for name, value in data.items() if row_index(value) is not None}
    if not indexed:
        return None
    check_aligned(**indexed)
    return row_index(next(iter(indexed.values())))


def _noise(correlation: Any, method: str, n: int, labels: Any) -> Noise:
    if correlation is None:
        return "any" if method == "adaptive" else "independent"
    if isinstance(correlation, str):
        if correlation != "independent":
            raise ValueError(
                f"correlation must be None, 'independent' or a matrix, got {correlation!r}"
            )
        return "independent"
    matrix = correlation_matrix(correlation, n, labels)
    if np.count_nonzero(matrix) == n:
        return "independent"
    if method not in _TAKE_A_MATRIX:
        raise ValueError(
            f"method {method!r} needs independent errors; a correlation matrix suits "
            + ", ".join(_TAKE_A_MATRIX)
        )
    return matrix


def _scores(values: FloatArray, scale: FloatArray, df: FloatArray | None) -> FloatArray:
    if scale.min() <= 0:
        raise ValueError(f"sigma must be above 0, got {scale.min():g}")
    with np.errstate(over="ignore"):
        z = values / scale
    if max(z.max(), -z.min()) > _MAX_SCORE:
        raise ValueError(f"x / sigma must be at most {_MAX_SCORE:g} in size; check the units")
    return z if df is None else t_to_z(z, df)


def _weighted(
    z: FloatArray, noise: Noise, method: str, weights: FloatArray, p: float | None
) -> tuple[float, float]:
    options = {} if p is None else {"p": p}
    test = _WEIGHTED[method](weights, repeats=z.size // weights.size, **options)
    statistic = float(test.statistic(z))
    if isinstance(noise, np.ndarray):
        if method != "supremum":
            correlated = square_sum_test if method == "chi2" else linear_test
            return correlated(z, noise, np.broadcast_to(test.weights, z.size))
        # With unequal weights the law under independence stands, as a bound (Sidak's inequality).
        if test.weights.min() == 1:
            return statistic, log_maximum_tail(statistic, noise)
    return statistic, test.log_tail(statistic)


def _higher_criticism(z: FloatArray) -> tuple[float, float]:
    largest = float(np.abs(z).max())
    if largest > 30:
        # The smallest p-values may underflow, so work in logs. To every digit, the
        # p-value of a huge statistic h is 1 / h^2.
        logs = log_two_sided(np.sort(np.abs(z))[::-1][: max(1, z.size // 2)])
        log_square = float((2 * np.log(np.arange(1, logs.size + 1)) - logs).max()) - math.log(
            z.size
        )
        return (math.exp(log_square / 2) if log_square < 1400 else math.inf), -log_square
    statistic = higher_criticism(2 * special.ndtr(-np.abs(z)))
    return statistic, higher_criticism_logsf(statistic, z.size)
