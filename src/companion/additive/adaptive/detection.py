"""The adaptive tests on a coefficient matrix, and the uncentred test of Section 5.1."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from companion._common.types import Seed
from companion._common.validation import count, finite_array, real
from companion.additive.adaptive.scan import AdaptiveScan, smoothness_scan, sparsity_scan
from companion.additive.known_sparsity import DetectionResult, minimax_test
from companion.additive.spectra import SpectrumLike
from companion.numerics.logs import log_union

Calibration = Literal["union", "joint"]


@dataclass(frozen=True)
class AdaptiveResult:
    """An adaptive test's result.

    Attributes
    ----------
    pvalue, log_pvalue : float
        The p-value, which allows for the whole scan. The first underflows below 1e-308.
    statistic : float
        The strongest cell's T_r(d), or its sum of energies less the null mean if it is dense.
    d : int
        That cell's truncation.
    r : float or None
        Its threshold; None if it is dense.
    s : int
        The sparsity that it is tuned to, which is p if it is dense. It is not an estimate.
    cells : int
        The number of cells scanned.

    Examples
    --------
    >>> x = np.zeros((4, 100))
    >>> x[0, :2] = 0.6
    >>> result = adaptive_test(x, n=100)
    >>> result.d, result.cells
    (1, 15)
    """

    pvalue: float
    log_pvalue: float
    statistic: float
    d: int
    r: float | None
    s: int
    cells: int


@dataclass(frozen=True)
class UncentredResult:
    """The result of `uncentred_test`.

    Attributes
    ----------
    pvalue, log_pvalue : float
        The p-value of the two tests together.
    mean_pvalue : float
        The two-sided p-value of the mean alone.
    centred : AdaptiveResult or DetectionResult
        The test of the centred components alone.

    Examples
    --------
    >>> result = uncentred_test(np.zeros((4, 100)), mean=0.2, n=100)
    >>> print(f"{result.mean_pvalue:.3f} {result.pvalue:.3f}")
    0.046 0.089
    """

    pvalue: float
    log_pvalue: float
    mean_pvalue: float
    centred: AdaptiveResult | DetectionResult


def _matrix(x: Any) -> Any:
    """`x` as a matrix. A float array is not read here: the scan checks what it reads."""
    ready = type(x) is np.ndarray and x.dtype.kind == "f" and x.ndim == 2 and x.size
    return x if ready else finite_array("x", x, ndim=2)


def _run(
    scan: AdaptiveScan, x: Any, n: float, calibration: str, resamples: int, rng: Seed
) -> AdaptiveResult:
    if calibration not in ("union", "joint"):
        raise ValueError(f"calibration must be 'union' or 'joint', got {calibration!r}")
    resamples = count("resamples", resamples, high=1e5)
    observed = scan.statistics(x, n=n)
    if not np.isfinite(x[scan.truncations[-1] :]).all():  # the rows that the scan did not read
        finite_array("x", x)
    if calibration == "union":
        scores = scan.shortlisted_scores(observed)
        log_pvalue = min(float(scores.min()), 0.0)
    else:
        tables = np.concatenate([observed[None], scan.null_statistics(resamples, rng=rng)])
        every = scan.scores(tables)
        scores, least = every[0], every.min(axis=(1, 2))
        rank = int((least <= least[0]).sum())
        log_pvalue = math.log(rank / len(least))
        if rank == 1:  # past every draw, where only the union bound can say how far
            log_pvalue = min(log_pvalue, float(least[0]))
    row, column = divmod(int(scores.argmin()), scores.shape[1])
    return AdaptiveResult(
        math.exp(log_pvalue),
        log_pvalue,
        float(observed[row, column]),
        *scan.cell(row, column),
        scan.sparsities[column],
        scores.size,
    )


def adaptive_test(
    x: ArrayLike,
    *,
    n: float,
    alpha_min: float | None = None,
    calibration: Calibration = "union",
    resamples: int = 999,
    rng: Seed = None,
) -> AdaptiveResult:
    """Test for no signal in a coefficient matrix, knowing neither sparsity nor smoothness.

    It scans the dense cells of Theorem 4, and thresholded cells for the sparse regime of
    Section 4.2 and everything between.

    Parameters
    ----------
    x : array_like, shape (coefficients, p)
        Observed coefficients, lowest frequency first, with independent normal noise.
    n : float
        The sample size: the noise has variance 1 / n.
    alpha_min : float, optional
        The least Sobolev smoothness to look for, in the unit ball. The rows of `x` past the
        grid (26) are then left out. By default all are used.
    calibration : {"union", "joint"}, optional
        "union" bounds the chance that any cell is this extreme by the sum of their exact
        chances, as the paper does. "joint" simulates that chance, which gains power. Both
        p-values are valid at every size.
    resamples : int, optional
        The null draws of the joint form, at most 1e5. Each costs about one scan.
    rng : int or numpy.random.Generator, optional
        Their source.

    Returns
    -------
    AdaptiveResult

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(0, 0.1, (16, 1000))
    >>> x[:4, :3] += 0.3
    >>> result = adaptive_test(x, n=100)
    >>> result.pvalue < 1e-6, result.d
    (True, 4)
    """
    matrix = _matrix(x)
    rows, p = matrix.shape
    scan = smoothness_scan(p=p, n=n, alpha_min=alpha_min, coefficients=rows)
    return _run(scan, matrix, n, calibration, resamples, rng)


def sparsity_adaptive_test(
    x: ArrayLike,
    spectrum: SpectrumLike,
    *,
    n: float,
    calibration: Calibration = "union",
    resamples: int = 999,
    rng: Seed = None,
) -> AdaptiveResult:
    """The test of Theorem 3, which knows the `spectrum` but not the sparsity.

    `spectrum` is a `Spectrum`, eigenvalues or a kernel. The rest is as in `adaptive_test`.

    Parameters
    ----------
    x : array_like, shape (coefficients, p)
        The observed coefficients, lowest frequency first.
    spectrum : Spectrum, array_like or callable
        The components' space: a spectrum, its eigenvalues, or a kernel on [0, 1].
    n : float
        The sample size: each coefficient is seen with variance 1 / n.
    calibration : {"union", "joint"}, optional
        How the cells are combined, as in `adaptive_test`.
    resamples : int, optional
        The null draws of the joint form.
    rng : int or numpy.random.Generator, optional
        The source of randomness.

    Examples
    --------
    >>> from companion.additive import Sobolev
    >>> x = np.zeros((4, 100))
    >>> x[0, :2] = 0.6
    >>> sparsity_adaptive_test(x, Sobolev(1), n=100).pvalue < 1e-4
    True
    """
    matrix = _matrix(x)
    rows, p = matrix.shape
    scan = sparsity_scan(spectrum, p=p, n=n, coefficients=rows)
    return _run(scan, matrix, n, calibration, resamples, rng)


def smoothness_adaptive_test(
    x: ArrayLike,
    *,
    n: float,
    alpha_min: float | None = None,
    calibration: Calibration = "union",
    resamples: int = 999,
    rng: Seed = None,
) -> AdaptiveResult:
    """The test of Theorem 4, for any smoothness and any sparsity well above sqrt(p).

    It is `adaptive_test` with only the dense cells, and has the same parameters.

    Parameters
    ----------
    x : array_like, shape (coefficients, p)
        The observed coefficients, lowest frequency first.
    n : float
        The sample size: each coefficient is seen with variance 1 / n.
    alpha_min : float, optional
        The least Sobolev smoothness to look for.
    calibration : {"union", "joint"}, optional
        How the cells are combined, as in `adaptive_test`.
    resamples : int, optional
        The null draws of the joint form.
    rng : int or numpy.random.Generator, optional
        The source of randomness.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(0.06, 0.1, (4, 1000))
    >>> smoothness_adaptive_test(x, n=100).pvalue < 1e-6
    True
    """
    matrix = _matrix(x)
    rows, p = matrix.shape
    scan = smoothness_scan(p=p, n=n, alpha_min=alpha_min, coefficients=rows, sparse=False)
    return _run(scan, matrix, n, calibration, resamples, rng)


def uncentred_test(
    x: ArrayLike,
    spectrum: SpectrumLike | None = None,
    *,
    mean: float,
    n: float,
    s: int | None = None,
) -> UncentredResult:
    """The test of Section 5.1, for a function whose mean need not be zero.

    Parameters
    ----------
    x : array_like, shape (coefficients, p)
        The coefficients of the centred components, with noise of variance 1 / n.
    spectrum : Spectrum, array_like or callable, optional
        The components' space. Without it, `x` goes to `adaptive_test`.
    mean : float
        The observed mean of the function, with independent noise of variance 1 / n.
    n : float
        The sample size.
    s : int, optional
        The sparsity. With it `x` goes to `minimax_test`, else to `sparsity_adaptive_test`.

    Returns
    -------
    UncentredResult
        The two tests are independent, so the lesser p-value q becomes 1 - (1 - q)^2.

    Examples
    --------
    >>> uncentred_test(np.zeros((4, 100)), mean=0.5, n=100).pvalue < 1e-5
    True
    """
    z = abs(real("mean", mean)) * math.sqrt(real("n", n, low=0, strict=True))
    centred: AdaptiveResult | DetectionResult
    if spectrum is None:
        if s is not None:
            raise ValueError("s needs a spectrum: give both, or leave s out")
        centred = adaptive_test(x, n=n)
    elif s is None:
        centred = sparsity_adaptive_test(x, spectrum, n=n)
    else:
        centred = minimax_test(x, spectrum, s=s, n=n)
    log_mean = min(math.log(2) + float(special.log_ndtr(-z)), 0.0)
    least = min(log_mean, centred.log_pvalue)
    log_pvalue = float(log_union(least, repeats=2))
    return UncentredResult(math.exp(log_pvalue), log_pvalue, math.exp(log_mean), centred)
