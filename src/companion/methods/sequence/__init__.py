"""Whether all of many means are zero: `sequence_test`."""

from companion.methods.sequence.procedure import SequenceTestResult, sequence_test

__all__ = ["SequenceTestResult", "sequence_test"]
