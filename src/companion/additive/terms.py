"""One column's term in T_r(d): Y = (E - alpha_r(d)) 1{E >= d + r^2}, as in Appendix A."""

import numpy as np
from numpy.typing import ArrayLike

from companion._common.types import FloatArray
from companion._common.validation import finite_array
from companion.additive.statistics import conditional_mean
from companion.numerics import chi2


def term_moments(d: ArrayLike, r: ArrayLike, energy: ArrayLike) -> tuple[FloatArray, FloatArray]:
    """The mean and the variance of one column's term in T_r(d). Arguments broadcast.

    Parameters
    ----------
    d, r : array_like
        The truncation and the threshold.
    energy : array_like
        The noncentrality n |theta_j|^2 within the first `d` coefficients, from 0 to 1e12.

    Returns
    -------
    mean, variance : ndarray
        The variance has absolute error near 1e-15 (d + energy)^2.

    Examples
    --------
    >>> np.round(term_moments(4, 3, [0, 100]), 2).tolist()
    [[0.0, 88.73], [0.06, 408.0]]
    """
    from scipy.stats import ncx2

    centre, energy = conditional_mean(d, r), finite_array("energy", energy)
    if energy.min() < 0 or energy.max() > 1e12:
        raise ValueError("energy must lie between 0 and 1e12")
    d = np.asarray(d, float)
    threshold = d + np.square(r)
    # Each power of the energy adds degrees of freedom, as in Lemma 18.
    q0, q2, q4, q6, q8 = (ncx2.sf(threshold, d + extra, energy) for extra in range(0, 10, 2))
    first = d * q2 + energy * q4
    second = d * (d + 2) * q4 + 2 * (d + 2) * energy * q6 + energy**2 * q8
    mean = first - centre * q0
    variance = second - 2 * centre * first + centre**2 * q0 - mean**2
    # Null columns are counted p times, so theirs must be free of cancellation.
    null = np.exp(chi2.log_sf(threshold, d)) * chi2.tail_variance(threshold, d)
    return np.where(energy == 0, 0, mean)[()], np.where(energy == 0, null, variance)[()]
