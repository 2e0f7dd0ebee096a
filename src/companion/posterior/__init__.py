"""Castillo and van der Vaart: the exact spike-and-slab posterior of sparse normal means."""

from companion._common.exports import lazy
from companion.posterior.priors import BetaBinomial, Binomial, ComplexityPrior, EmpiricalBayes

__all__ = [
    "BetaBinomial",
    "Binomial",
    "ComplexityPrior",
    "EmpiricalBayes",
]
# The chapter's method goes by the chapter's name too.
__getattr__ = lazy(
    __name__, dict.fromkeys(["CredibleInterval", "SparsePosterior", "sparse_posterior"], "methods")
)
