"""The response as each null sees it, once the strata and covariates are removed."""

import numpy as np
from scipy import special

from companion._common.types import FloatArray
from companion.methods.additive.adjustment import Adjustment
from companion.methods.additive.basis import doubled_midranks
from companion.methods.scaling import normalise, standardised

_ATOM = 0.1
_NEARLY_NORMAL = 0.99


def residual_of(y: FloatArray, adjustment: Adjustment) -> FloatArray:
    """Return the residuals, of norm 1."""
    return normalise(adjustment.remove(standardised(y)))


def scores_of(y: FloatArray, adjustment: Adjustment) -> FloatArray:
    """Return the residuals' normal scores, adjusted again and of norm 1.

    The residuals themselves serve if they are nearly normal already, or if y is binary. They also
    do if there are covariates and over a tenth of y is one value: the ranks of those rows would be
    a rough function of the covariates.
    """
    residual = residual_of(y, adjustment)
    values, rounding = (y, 0.0) if adjustment.trivial else (residual, 1e-13)
    counts = np.unique(y, return_counts=True)[1]
    if len(counts) == 2 or (len(adjustment.basis) and counts.max() > max(1, _ATOM * len(y))):
        return residual
    scale: FloatArray | float = 1.0
    if len(adjustment.basis):
        # Scores that stretched one stratum more than another would turn the error of the
        # covariates' fit into an interaction, which the second adjustment cannot remove.
        scale = np.maximum(
            adjustment.strata.means(np.abs(residual)) / np.abs(residual).mean(), 0.01
        )
        values = values / scale
    ranks = doubled_midranks(values[None], tolerance=rounding)[1][0]
    scores = normalise(adjustment.remove(scale * special.ndtri((ranks + 1) / (2 * len(y)))))
    return residual if scores @ residual > _NEARLY_NORMAL else scores
