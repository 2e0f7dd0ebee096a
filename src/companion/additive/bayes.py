"""The exact Bayes risk of a prior with one active column in each block of columns.

A column's likelihood ratio is L = prod_k exp(-z_k^2 / 2) cosh(z_k x_k), a block's is the mean
S of its columns' L, and the prior's is the product of the blocks' S. Products are easy in the
Mellin transform and means in the Laplace transform, so the computation passes from one to the
other and back, and ends with

    risk = E_0 min(1, LR) = (1 / 2 pi) * integral of E_0[LR^(1/2 + it)] / (1/4 + t^2) dt.

Each change of transform is one FFT in log v. The Laplace variable v runs along a ray just off
the imaginary axis, where the way back is well conditioned. Every transform is held as its
difference from that of the constant 1, because it is raised to powers as large as p.
"""

import math
from functools import cache

import numpy as np
from scipy import fft, special

from companion._common.types import FloatArray
from companion.numerics.fourier import ComplexArray, transform_less_one
from companion.numerics.logs import log_cosh

_POINTS, _PERIOD = 8192, 160.0  # the grid in log |v|
_STEP = 2 * np.pi / _PERIOD  # the matching step in t
_ANGLE = np.pi / 2 - 0.3  # of the ray
_LARGE = 700  # Past it an exponential, or a sphere's series, is near overflow.
_IN, _OUT = 3072, 1024  # frequencies used on the way there, and on the way back


def log_sphere_mean(m: float, x: FloatArray) -> FloatArray:
    """log E exp(x u_1) for u uniform on the unit sphere in `m` dimensions: log cosh(x) if m = 1.

    Parameters
    ----------
    m : float
        The dimension.
    x : ndarray
        Values of at least 0.

    Examples
    --------
    >>> np.exp(log_sphere_mean(3, np.array([1.0]))).round(3)  # sinh(x) / x
    array([1.175])
    """
    if m == 1:
        return log_cosh(x)
    logs = np.array(np.log(special.hyp0f1(m / 2, np.minimum(x, _LARGE) ** 2 / 4)))
    large = np.greater(x, _LARGE)
    x, order = np.asarray(x)[large], m / 2 - 1
    logs[large] = special.gammaln(m / 2) - order * np.log(x / 2) + x + np.log(special.ive(order, x))
    return logs


def _log_sphere(m: float, z: float, size: int) -> ComplexArray:
    """log E_0 L^(1/2 + it) for `m` coefficients on a sphere, of mean square z^2 in noise units."""
    if z * z * _IN * _STEP < 3e-3:
        w = 0.5 + 1j * _STEP * np.arange(size)
        return m * w * (w - 1) * z**4 * (1 / 4 + z * z * (w - 2) / 6)
    radius = z * math.sqrt(m)
    reach = math.sqrt(m - 1) + radius / 2 + 9
    slope = radius * min(1, radius * reach / m)
    spacing = 2 * np.pi / (size * _STEP * slope * 1.1 + 12 + 25 * radius)
    # The nodes crowd towards 0, where an even grid would converge slowly for even m.
    y = np.arange(-80 / m, (reach + radius / 2) / spacing) / 2
    x = 2 * spacing * special.softplus(y)
    null = special.softmax((m - 1) * np.log(x) - x**2 / 2 + special.log_expit(y))
    logs = np.minimum(log_sphere_mean(m, radius * x) - radius**2 / 2, _LARGE)
    logs -= np.log1p(null @ np.expm1(logs))  # E_0 L = 1 must survive the quadrature.
    tilted = null * np.exp(logs / 2)
    near_one = tilted.sum() > 0.9
    affinity = np.log1p(-null @ np.expm1(logs / 2) ** 2 / 2) if near_one else np.log(tilted.sum())
    tilted /= tilted.sum()
    kept = tilted > 1e-19
    return affinity + _log1p(transform_less_one(_STEP * logs[kept], tilted[kept], size))


def _log1p(z: ComplexArray) -> ComplexArray:
    return special.log1p(np.where(z == -1, -1 + 1e-16, z))


def _exp(z: ComplexArray) -> ComplexArray:
    """exp(z), without the slow sines of huge angles where it underflows anyway."""
    return np.exp(z, out=np.zeros_like(z), where=z.real > -745)


def _log_column(counts: FloatArray, amplitudes: FloatArray, spheres: bool) -> ComplexArray:
    """log E_0 L^(1/2 + it) for a column."""
    logs, size = np.zeros(_IN, complex), _IN
    for m, z in zip(counts, amplitudes, strict=True):
        logs[:size] += _log_sphere(m, z, size) if spheres else m * _log_sphere(1, z, size)
        # No band's factor exceeds 1, so the frequencies that have died need no more work.
        size = int(np.flatnonzero(logs.real > -36).max(initial=0)) + 1
    return logs


@cache
def _grids() -> tuple[FloatArray, ComplexArray, np.ndarray, ComplexArray]:
    """log |v|, v, the signed frequency indexes, and the kernel Gamma(-w) exp(i angle w)."""
    log_modulus = fft.fftfreq(_POINTS, 1 / _PERIOD)
    k = np.arange(1 - _IN, _IN)
    w = 0.5 + 1j * _STEP * k
    kernel = np.exp(special.loggamma(-w) + 1j * _ANGLE * w)
    return log_modulus, np.exp(log_modulus + 1j * _ANGLE), k, kernel


def _laplace_change(log_column: ComplexArray) -> ComplexArray:
    """E_0 exp(-v L) - exp(-v) on the ray."""
    log_modulus, _, k, kernel = _grids()
    change = special.expm1(log_column)
    spectrum = np.zeros(_POINTS, complex)
    spectrum[k] = kernel * np.concatenate([change[:0:-1].conj(), change])
    return fft.ifft(spectrum) * (_POINTS / _PERIOD) * np.exp(log_modulus / 2)


def _log_block(laplace_change: ComplexArray, width: float) -> ComplexArray:
    """log E_0 S^(1/2 + it) for the mean S of `width` columns' ratios."""
    log_modulus, v, _, kernel = _grids()
    small = log_modulus < 0
    u = width * v
    # Both are log E_0 exp(-u S); the first is held less its value for S = 1, which is -u.
    relative = width * _log1p(laplace_change[small] * np.exp(v[small]))
    absolute = np.empty_like(v)
    absolute[small] = relative - u[small]
    absolute[~small] = width * _log1p(_exp(-v[~small]) + laplace_change[~small] - 1)
    absolute = np.minimum(absolute.real, 0) + 1j * absolute.imag  # rounding at huge v
    close, plain = small.copy(), _exp(-u)
    close[small] = np.abs(relative) < 1
    change = np.empty_like(v)
    change[close] = plain[close] * special.expm1(relative[close[small]])
    change[~close] = _exp(absolute[~close]) - plain[~close]
    k = np.arange(_OUT)
    # Negative frequencies are the well-conditioned ones; the positive are their conjugates.
    mellin = fft.fft(change * np.exp(-log_modulus / 2))[-k] * (_PERIOD / _POINTS)
    mellin *= np.exp(-(0.5 - 1j * _STEP * k) * math.log(width)) / kernel[_IN - 1 - k]
    return _log1p(mellin.conj())


def block_bayes_risk(
    p: int, s: int, counts: FloatArray, amplitudes: FloatArray, spheres: bool
) -> tuple[float, float]:
    """The least total error against one active column in each of `s` blocks, and its own error.

    An active column has `counts` coefficients of each of the `amplitudes`, in noise units,
    with independent random signs, or with each band turned at random if `spheres`. The error is
    that of cutting the last integral short, with the transform taken to stay below its largest
    size on the last quarter of the range.

    Parameters
    ----------
    p, s : int
        The numbers of columns and of blocks.
    counts, amplitudes : ndarray
        Each band's number of coefficients, and their root mean square.
    spheres : bool
        Whether a band is uniform on its sphere.

    Examples
    --------
    >>> risk, _ = block_bayes_risk(1, 1, np.array([1e12]), np.array([8e-12**0.25]), False)
    >>> round(risk, 3)  # the log ratio is normal, with standard deviation 2
    0.317
    """
    if amplitudes.max() > 20 or (spheres and (counts * amplitudes**2).max() > 1000):
        return 0.0, 1e-9  # One coefficient or band stands out of any p below 1e14.
    log_column = _log_column(counts, amplitudes, spheres)
    laplace_change = _laplace_change(log_column)
    width, wider = divmod(p, s)
    logs = np.zeros(_OUT, complex)
    for size, number in ((width, s - wider), (width + 1, wider)):
        if number:
            block = log_column[:_OUT] if size == 1 else _log_block(laplace_change, size)
            logs += number * block
    # No transform exceeds its value at t = 0; rounding can say otherwise where it is tiny.
    sizes = np.exp(np.minimum(logs.real, logs[0].real))
    k = np.arange(_OUT)
    rule = np.where(k, 1, 0.5) * _STEP / np.pi / (0.25 + (_STEP * k) ** 2)
    window = np.exp(-36 * (k / _OUT) ** 16)
    risk = (rule * window) @ (sizes * np.cos(logs.imag))
    error = (rule * (1 - window)) @ sizes + sizes[-_OUT // 4 :].max() / (np.pi * _STEP * _OUT)
    return float(np.clip(risk, 0, 1)), float(error)
