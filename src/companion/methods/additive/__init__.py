"""Kotekal and Gao's test on a regression table."""

from companion.methods.additive.procedure import additive_test
from companion.methods.additive.result import AdditiveTestResult

__all__ = ["AdditiveTestResult", "additive_test"]
