"""The central chi-square law, accurate at any depth in its upper tail and at any df."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from companion._common.types import FloatArray

_UNDERFLOW = 1e-250


def _stirling_remainder(a: FloatArray) -> FloatArray:
    """log Gamma(a) - ((a - 1/2) log a - a + log(2 pi) / 2), with no cancellation."""
    small = np.minimum(a, 30)
    direct = special.gammaln(small) - (small - 0.5) * np.log(small) + small - np.log(2 * np.pi) / 2
    u = 1 / a
    return np.where(
        a < 30, direct, u * (1 / 12 - u**2 * (1 / 360 - u**2 * (1 / 1260 - u**2 / 1680)))
    )


def _log_x_pdf(x: FloatArray, df: FloatArray) -> FloatArray:
    """log(x f(x)) for the density f, written around the mean so that large df lose nothing."""
    a, u = df / 2, (x - df) / df
    v = np.clip(u, -1e-2, 1e-2)
    series = -v * v * np.polyval([(-1) ** k / k for k in range(9, 1, -1)], v)
    with np.errstate(divide="ignore"):
        direct = np.where(u > -0.5, np.log1p(u), np.log(x / df)) - u
    shape = np.where(np.abs(u) < 1e-2, series, direct)
    return a * shape + np.log(a / (2 * np.pi)) / 2 - _stirling_remainder(a)


def _deep_hazard(x: FloatArray, df: FloatArray) -> FloatArray:
    """x f(x) / Q(x) by Legendre's continued fraction, which is quick where Q underflows."""
    a, gap = df / 2, (x - df) / 2
    value = np.zeros_like(x)
    for k in range(16, 0, -1):
        value = k * (k - a) / (gap + 2 * k + 1 - value)
    return gap + 1 - value


def _tail(x: ArrayLike, df: ArrayLike) -> tuple[FloatArray, FloatArray]:
    """log Q(x) and x f(x) / Q(x)."""
    x, df = np.broadcast_arrays(np.maximum(np.asarray(x, float), 0), np.asarray(df, float))
    shape, x, df = x.shape, x.ravel(), df.ravel()
    tail = special.chdtrc(df, x)
    log_density = _log_x_pdf(x, df)
    log_tail = np.log(np.maximum(tail, _UNDERFLOW))
    hazard = np.exp(log_density - log_tail)
    deep = tail < _UNDERFLOW
    if deep.any():
        hazard[deep] = _deep_hazard(x[deep], df[deep])
        log_tail[deep] = log_density[deep] - np.log(hazard[deep])
    return log_tail.reshape(shape)[()], hazard.reshape(shape)[()]


def log_pdf(x: ArrayLike, df: ArrayLike) -> FloatArray:
    """Log density of chi-square at x > 0.

    Parameters
    ----------
    x : array_like
        The points.
    df : array_like
        The degrees of freedom.

    Examples
    --------
    >>> print(f"{log_pdf(4, 2):.4f}")
    -2.6931
    """
    x = np.asarray(x, float)
    return _log_x_pdf(x, np.asarray(df, float)) - np.log(x)


def log_sf(x: ArrayLike, df: ArrayLike) -> FloatArray:
    """log P(chi2_df >= x) for finite x. Unlike scipy's `logsf` it never underflows.

    Parameters
    ----------
    x : array_like
        The points.
    df : array_like
        The degrees of freedom.

    Examples
    --------
    >>> print(f"{log_sf(10_000, 2):.1f}")
    -5000.0
    """
    return _tail(x, df)[0]


def log_tilted_sf(c: ArrayLike, df: ArrayLike, log_scale: ArrayLike) -> FloatArray:
    """log E[exp(tilt X); X >= c] for chi-square X, where 1 - 2 tilt = exp(-log_scale).

    The tilt multiplies X by exp(log_scale), which keeps tilts near 1/2 apart.

    Parameters
    ----------
    c : array_like
        The threshold.
    df : array_like
        The degrees of freedom.
    log_scale : array_like
        The tilt, as -log(1 - 2 tilt).

    Examples
    --------
    >>> print(f"{log_tilted_sf(0, 2, 0.5):.2f}")
    0.50
    """
    log_scale = np.asarray(log_scale, float)
    return log_sf(np.exp(-log_scale) * c, df) + log_scale / 2 * df


def tail_mean(c: ArrayLike, df: ArrayLike) -> FloatArray:
    """E[chi2_df | chi2_df >= c].

    Parameters
    ----------
    c : array_like
        The threshold.
    df : array_like
        The degrees of freedom.

    Examples
    --------
    >>> print(f"{tail_mean(10, 2):.1f}")
    12.0
    """
    return np.asarray(df, float) + 2 * _tail(c, df)[1]


def tail_variance(c: ArrayLike, df: ArrayLike) -> FloatArray:
    """Var(chi2_df | chi2_df >= c), with absolute error near 1e-16 (c - df)^2.

    Parameters
    ----------
    c : array_like
        The threshold.
    df : array_like
        The degrees of freedom.

    Examples
    --------
    >>> print(f"{tail_variance(10, 2):.1f}")
    4.0
    """
    df = np.asarray(df, float)
    excess = 2 * _tail(c, df)[1]
    return 2 * df + excess * (np.asarray(c, float) - df + 2 - excess)
