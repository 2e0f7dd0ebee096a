"""Goodness-of-fit testing in the Gaussian sequence model, after Ingster and Suslina.

One observes x_i = v_i + noise_i, with independent standard normal noise, and tests v = 0.
"""

from companion._common.exports import lazy
from companion.numerics.higher_criticism import (
    higher_criticism,
    higher_criticism_logsf,
    higher_criticism_sf,
)
from companion.numerics.weighted_chi2 import weighted_chi2_logsf, weighted_chi2_sf
from companion.sequence.bases import to_sequence
from companion.sequence.extremal import (
    Extremal,
    chi_square_extremal,
    linear_extremal,
    polytope_extremal,
)
from companion.sequence.finite import (
    FiniteTest,
    bayes_test,
    minimax_test,
    neyman_pearson_test,
    risk_from_type_two,
    type_two_from_risk,
)
from companion.sequence.norms import (
    besov_norm,
    inner_radii,
    kolmogorov_diameters,
    power_norm,
    sobolev_norm,
)
from companion.sequence.priors import (
    OrthogonalPrior,
    SphericalPrior,
    ThreePointPrior,
    TwoPointPrior,
)
from companion.sequence.statistics import (
    ChiPlusTest,
    ChiPowerTest,
    ChiSquareTest,
    LinearTest,
    SupremumTest,
)

__all__ = [
    "ChiPlusTest",
    "ChiPowerTest",
    "ChiSquareTest",
    "Extremal",
    "FiniteTest",
    "LinearTest",
    "OrthogonalPrior",
    "SphericalPrior",
    "SupremumTest",
    "ThreePointPrior",
    "TwoPointPrior",
    "bayes_test",
    "besov_norm",
    "chi_square_extremal",
    "higher_criticism",
    "higher_criticism_logsf",
    "higher_criticism_sf",
    "inner_radii",
    "kolmogorov_diameters",
    "linear_extremal",
    "minimax_test",
    "neyman_pearson_test",
    "polytope_extremal",
    "power_norm",
    "risk_from_type_two",
    "sobolev_norm",
    "to_sequence",
    "type_two_from_risk",
    "weighted_chi2_logsf",
    "weighted_chi2_sf",
]
# The chapter's method goes by the chapter's name too.
__getattr__ = lazy(__name__, dict.fromkeys(["SequenceTestResult", "sequence_test"], "methods"))
