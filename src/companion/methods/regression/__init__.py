"""One regression coefficient among many: `coefficient_interval`."""

from companion.methods.regression.interval import coefficient_interval
from companion.methods.regression.result import CoefficientInterval

__all__ = ["CoefficientInterval", "coefficient_interval"]
