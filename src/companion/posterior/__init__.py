"""Castillo and van der Vaart: the exact spike-and-slab posterior of sparse normal means."""

from companion.posterior.fit import sparse_posterior
from companion.posterior.priors import BetaBinomial, Binomial, ComplexityPrior, EmpiricalBayes
from companion.posterior.result import CredibleInterval, SparsePosterior

__all__ = [
    "BetaBinomial",
    "Binomial",
    "ComplexityPrior",
    "CredibleInterval",
    "EmpiricalBayes",
    "SparsePosterior",
    "sparse_posterior",
]
