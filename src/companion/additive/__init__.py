"""Kotekal and Gao, "Minimax signal detection in sparse additive models"."""

from companion.additive.adaptive import (
    adaptive_test,
    smoothness_adaptive_test,
    sparsity_adaptive_test,
    uncentred_test,
)
from companion.additive.known_sparsity import (
    DetectionResult,
    bulk_test,
    dense_test,
    detection_radius,
    minimax_test,
    tail_test,
    tune,
)
from companion.additive.law import ThresholdedLaw, thresholded_law
from companion.additive.limits import DetectionLimits, SampleSize, detection_limits, sample_size
from companion.additive.model import in_parameter_space, sample_model
from companion.additive.priors import SparsePrior, flat_prior, tapered_prior
from companion.additive.rates import SeparationRate, separation_rate
from companion.additive.spectra import (
    Eigenvalues,
    Exponential,
    FiniteRank,
    Kernel,
    Sobolev,
    Spectrum,
)
from companion.additive.statistics import (
    conditional_mean,
    dense_statistic,
    energies,
    thresholded_statistic,
)

__all__ = [
    "DetectionLimits",
    "DetectionResult",
    "Eigenvalues",
    "Exponential",
    "FiniteRank",
    "Kernel",
    "SampleSize",
    "SeparationRate",
    "Sobolev",
    "SparsePrior",
    "Spectrum",
    "ThresholdedLaw",
    "adaptive_test",
    "bulk_test",
    "conditional_mean",
    "dense_statistic",
    "dense_test",
    "detection_limits",
    "detection_radius",
    "energies",
    "flat_prior",
    "in_parameter_space",
    "minimax_test",
    "sample_model",
    "sample_size",
    "separation_rate",
    "smoothness_adaptive_test",
    "sparsity_adaptive_test",
    "tail_test",
    "tapered_prior",
    "thresholded_law",
    "thresholded_statistic",
    "tune",
    "uncentred_test",
]
