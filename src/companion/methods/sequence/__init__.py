"""Whether all of many means are zero: `sequence_test`."""

from companion.methods.sequence.procedure import sequence_test
from companion.methods.sequence.result import SequenceTestResult

__all__ = ["SequenceTestResult", "sequence_test"]
