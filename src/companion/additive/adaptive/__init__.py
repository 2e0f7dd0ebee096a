"""Adaptation to unknown sparsity and smoothness: Sections 3 to 5 of Kotekal and Gao."""

from companion.additive.adaptive.detection import (
    AdaptiveResult,
    UncentredResult,
    adaptive_test,
    smoothness_adaptive_test,
    sparsity_adaptive_test,
    uncentred_test,
)
from companion.additive.adaptive.grids import (
    adaptation_cost,
    least_dense,
    smoothness_grid,
    sparsity_grid,
    truncation_grid,
)
from companion.additive.adaptive.mixtures import (
    Component,
    MixturePrior,
    dense_mixture,
    sparse_mixture,
    sparsity_mixture,
)
from companion.additive.adaptive.rates import (
    Rate,
    adaptive_lower_rate,
    adaptive_upper_rate,
    dense_adaptive_rate,
    ingster_lepski_rate,
    sparse_adaptive_rate,
)
from companion.additive.adaptive.scan import AdaptiveScan, smoothness_scan, sparsity_scan

__all__ = [
    "AdaptiveResult",
    "AdaptiveScan",
    "Component",
    "MixturePrior",
    "Rate",
    "UncentredResult",
    "adaptation_cost",
    "adaptive_lower_rate",
    "adaptive_test",
    "adaptive_upper_rate",
    "dense_adaptive_rate",
    "dense_mixture",
    "ingster_lepski_rate",
    "least_dense",
    "smoothness_adaptive_test",
    "smoothness_grid",
    "smoothness_scan",
    "sparse_adaptive_rate",
    "sparse_mixture",
    "sparsity_adaptive_test",
    "sparsity_grid",
    "sparsity_mixture",
    "sparsity_scan",
    "truncation_grid",
    "uncentred_test",
]
