"""Kotekal and Gao's test on a regression table."""

from companion.additive.table.procedure import additive_test
from companion.additive.table.result import AdditiveTestResult

__all__ = ["AdditiveTestResult", "additive_test"]
