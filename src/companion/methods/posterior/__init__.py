"""Which of many means are not zero: `sparse_posterior`."""

from companion.methods.posterior.fit import sparse_posterior
from companion.methods.posterior.result import CredibleInterval, SparsePosterior

__all__ = ["CredibleInterval", "SparsePosterior", "sparse_posterior"]
