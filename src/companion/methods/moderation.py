"""Estimated standard errors: pooled across rows, and turned into normal scores."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, chdtri, digamma, ndtri_exp, polygamma, softplus, stdtr

from companion._common.types import FloatArray

# The share of the prior's degrees of freedom that is used. At full weight, the heavy tails of real
# gene expression double the rate of false discoveries in groups of three.
_TRUST = 2 / 3


class Moderated(NamedTuple):
    """Standard errors and their degrees of freedom, and the prior that was added to each."""

    sigma: FloatArray
    df: FloatArray
    prior_sigma: float
    prior_df: float


def degrees_of_freedom(df: ArrayLike, n: int) -> FloatArray:
    """Return a user's `df` as a positive array of shape () or (n,). Infinity means known."""
    usage = "df must be a positive number, or one for each entry of x"
    if isinstance(df, str | bool) or np.iscomplexobj(df):
        raise ValueError(f"{usage}, got {df!r}")
    try:
        values: FloatArray = np.ma.filled(np.ma.asarray(df, dtype=float), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{usage}: {error}") from None
    if values.shape == (n, 1):
        values = values[:, 0]
    if values.shape not in ((), (n,)):
        raise ValueError(f"{usage}; x has {n} entries and df has shape {values.shape}")
    if not (values > 0).all():
        position = int(np.argmin(values > 0))
        where = f" at position {position}" if values.ndim else ""
        raise ValueError(f"{usage}, got {values.flat[position]:g}{where}")
    return values


def moderate(sigma: ArrayLike, df: ArrayLike) -> Moderated:
    """Shrink independent variance estimates towards each other, by empirical Bayes.

    The true variances are taken to be scaled inverse chi-squares, whose law is fitted to the mean
    and variance of the log estimates, as in the R package limma. The prior's weight is set by
    the variance's 95% upper limit, so that a few rows which agree by chance are not pooled as one.

    Equal values of `sigma` are one estimate, not many, and are returned as they are. So are rows
    with an infinite `sigma` or `df`. An estimate of zero is moderated, but not used in the fit.
    """
    sigma, df = np.broadcast_arrays(np.asarray(sigma, float), np.asarray(df, float))
    estimated = np.isfinite(sigma) & np.isfinite(df)
    used = estimated & (sigma > 0)
    if not used.any() or np.ptp(sigma[used]) <= 1e-12 * sigma[used].max():
        return Moderated(sigma, df, 0.0, 0.0)
    halves, label, counts = np.unique(df[used] / 2, return_inverse=True, return_counts=True)
    logs = 2 * np.log(sigma[used]) - (digamma(halves) - np.log(halves))[label]
    n, noise = logs.size, counts @ polygamma(1, halves) / logs.size
    spread = max(float(logs.var(ddof=1)), noise * (1 + 1e-6))
    half = _inverse_trigamma(spread - noise)
    prior_sigma = float(np.exp((logs.mean() + digamma(half) - np.log(half)) / 2))
    prior_df = 2 * _TRUST * _inverse_trigamma(spread * (n - 1) / chdtri(n - 1, 0.95) - noise)
    share = np.where(estimated, prior_df / (prior_df + df), 0)
    moderated = np.hypot(np.sqrt(1 - share) * sigma, np.sqrt(share) * prior_sigma)
    return Moderated(moderated, df + prior_df * estimated, prior_sigma, prior_df)


def _inverse_trigamma(value: float) -> float:
    """Solve trigamma(y) = value. The reciprocal is convex and nearly linear, which suits Newton."""
    y = 0.5 + 1 / value
    for _ in range(50):
        trigamma = float(polygamma(1, y))
        step = trigamma * (1 - trigamma / value) / float(polygamma(2, y))
        y += step
        if abs(step) < 1e-12 * y:
            break
    return y


def t_to_z(t: ArrayLike, df: ArrayLike) -> FloatArray:
    """Return the normal scores with the same tail probabilities as `t`, however small these are."""
    t, df = np.broadcast_arrays(np.asarray(t, float), np.asarray(df, float))
    z = np.array(t)
    rows = np.isfinite(df) & np.isfinite(t)
    size, nu = np.abs(t[rows]), df[rows]
    tail = stdtr(nu, -size)
    far = (tail < 1e-290) | (size > 1e100)
    log_tail = np.log(np.where(far, 1, tail))
    if far.any():  # The incomplete beta function's series, whose terms fall as t^-2 < 1 / 1300.
        ratio, a = nu[far] / size[far] / size[far], nu[far] / 2
        series = np.ones(a.size)
        for k in range(6, 0, -1):
            series = 1 - (k - 0.5) / (a + k) * ratio * series
        log_x = -softplus(2 * np.log(size[far]) - np.log(nu[far]))
        log_tail[far] = a * log_x + np.log1p(ratio) / 2 + np.log(series / (2 * a)) - betaln(a, 0.5)
    z[rows] = np.copysign(ndtri_exp(log_tail), t[rows])
    return z
