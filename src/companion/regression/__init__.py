"""One regression coefficient among many dense ones.

After Bradic, Fan and Zhu, "Testability of high-dimensional linear models with non-sparse
structures". `coefficient_interval` is the method for real data; the rest follows the paper.
"""

from companion._common.exports import lazy
from companion.regression.constants import (
    PrintedTuning,
    printed_rho,
    printed_tau,
    printed_tuning,
    smallest_sizes,
)
from companion.regression.estimators import (
    Interval,
    debiased_lasso,
    known_precision_estimate,
    least_squares_length,
)
from companion.regression.lower_bounds import (
    divergence,
    length_bound,
    null_point,
    oracle_length,
    oracle_power,
    power_bound,
    undetectable_shift,
)
from companion.regression.model import Parameter, Space
from companion.regression.noise import noise_exceedance, noise_threshold
from companion.regression.sample_splitting import FourFold, four_fold

__all__ = [
    "FourFold",
    "Interval",
    "Parameter",
    "PrintedTuning",
    "Space",
    "debiased_lasso",
    "divergence",
    "four_fold",
    "known_precision_estimate",
    "least_squares_length",
    "length_bound",
    "noise_exceedance",
    "noise_threshold",
    "null_point",
    "oracle_length",
    "oracle_power",
    "power_bound",
    "printed_rho",
    "printed_tau",
    "printed_tuning",
    "smallest_sizes",
    "undetectable_shift",
]
# The chapter's method goes by the chapter's name too.
__getattr__ = lazy(
    __name__, dict.fromkeys(["CoefficientInterval", "coefficient_interval"], "methods")
)
