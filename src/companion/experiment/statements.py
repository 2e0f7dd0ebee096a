"""The five kinds of statement, and how evidence bears on each."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from companion._common.types import FloatArray
from companion.experiment.evidence import Evidence

_FREQUENCY_MARGIN, _RELATIVE_MARGIN = 0.05, 0.1


def number(value: float, digits: int = 3) -> str:
    """A number as short text that is the same on every machine."""
    # Rounding twice sends a value within rounding error of a tie the same way everywhere.
    return f"{float(f'{value:.9g}') + 0.0:.{digits}g}".replace("e+", "e").replace("e0", "e")


def _span(values: FloatArray, noise: float = 0) -> str:
    """The range of the values, with those that are only rounding noise shown as 0."""
    values = np.where(np.abs(values) <= noise, 0, values)
    low, high = number(values.min()), number(values.max())
    return low if low == high else f"{low} to {high}"


class Statement(ABC):
    """A relation between measured values and a prediction."""

    kind: str
    sequences = False
    asymptotic = False
    """Whether finite sizes can stray from it although it is true."""

    @abstractmethod
    def rejected(self, evidence: Evidence) -> bool:
        """Whether the values contradict it, even allowing for noise."""

    @abstractmethod
    def doubt(self, evidence: Evidence) -> str:
        """Why values that do not reject it still do not establish it; empty if they do."""

    @abstractmethod
    def texts(self, evidence: Evidence) -> tuple[str, str]:
        """The prediction and the measurement."""

    @abstractmethod
    def catches(self, evidence: Evidence) -> str:
        """The smallest departure from it that the values would have shown."""

    @abstractmethod
    def tolerance(self) -> str:
        """How far exact values may stray."""

    def too_few(self, evidence: Evidence) -> bool:
        """Whether there are too few values to say anything."""
        return not evidence.value.size


@dataclass(frozen=True)
class Identity(Statement):
    """measured == predicted. `margin` is how far off the nearest wrong statement is."""

    atol: float
    rtol: float
    margin: ArrayLike | None
    kind = "identity"

    def _excess(self, low: FloatArray, high: FloatArray, reference: FloatArray) -> FloatArray:
        """The largest departure of a value from `low` to `high`; the least, with these swapped."""
        return np.maximum(high - reference, reference - low)

    def _allowed(self, evidence: Evidence) -> FloatArray:
        return self.atol + self.rtol * np.abs(evidence.reference)

    def _least(self, evidence: Evidence) -> FloatArray:
        low, high = evidence.plausible()
        return self._excess(high, low, evidence.reference)

    def _most(self, evidence: Evidence) -> FloatArray:
        return self._excess(*evidence.established(), evidence.reference)[:, -1]

    def rejected(self, evidence: Evidence) -> bool:
        return bool((self._least(evidence) > self._allowed(evidence))[:, -1].any())

    def doubt(self, evidence: Evidence) -> str:
        if not evidence.random:
            return ""
        if self.margin is not None:
            margin = evidence.rows(self.margin)
        elif evidence.is_frequency:
            margin = evidence.rows(_FREQUENCY_MARGIN)
        else:
            margin = self._allowed(evidence) + _RELATIVE_MARGIN * np.abs(evidence.reference)
        vague = self._most(evidence) > margin[:, -1]
        if not vague.any():
            return ""
        return f"too few draws to rule out a departure of {number(margin[vague, -1].min(), 2)}"

    def texts(self, evidence: Evidence) -> tuple[str, str]:
        return _span(evidence.reference, self.atol), _span(evidence.value, self.atol)

    def catches(self, evidence: Evidence) -> str:
        if evidence.random:
            return f"a true value off by {number(self._most(evidence).max(), 2)}"
        return f"a difference above {self.tolerance()}" if self.tolerance() else "any difference"

    def tolerance(self) -> str:
        parts = [number(self.atol)] * bool(self.atol)
        return " + ".join(parts + [f"{number(self.rtol)} of the value"] * bool(self.rtol))


@dataclass(frozen=True)
class Bound(Identity):
    """measured <= bound if `upper`, and measured >= bound otherwise."""

    upper: bool

    @property
    def kind(self) -> str:  # type: ignore[override]
        return "upper bound" if self.upper else "lower bound"

    def _excess(self, low: FloatArray, high: FloatArray, reference: FloatArray) -> FloatArray:
        return high - reference if self.upper else reference - low

    def texts(self, evidence: Evidence) -> tuple[str, str]:
        bound, measured = super().texts(evidence)
        return f"{'≤' if self.upper else '≥'} {bound}", measured

    def catches(self, evidence: Evidence) -> str:
        side, change = ("above", "larger") if self.upper else ("below", "smaller")
        most = self._most(evidence)
        if evidence.random and most.max() > 0:
            return f"a true value {number(most.max(), 2)} {side} the bound"
        # Otherwise a departure shows once it uses up the room that the bound leaves.
        room, value = self._allowed(evidence)[:, 0] - most, evidence.value[:, 0]
        edge = evidence.reference[:, 0] + self._allowed(evidence)[:, 0] * (2 * self.upper - 1)
        seen = (value > self.atol) & (edge > 0)
        if room.min() <= 1e-6 * np.abs(edge).max() + 2 * self.atol * (self.atol < 1e-6):
            return f"any value {side} the bound"
        if not seen[room.argmin()]:
            return f"values {change} by {number(room.min(), 2)}"
        with np.errstate(over="ignore"):
            factor = np.exp(np.abs(np.log(edge[seen]) - np.log(value[seen])).min())
        if factor >= 2:
            return f"values {number(factor, 2)} times {change}"
        return f"values {number(100 * (factor - 1 if self.upper else 1 - 1 / factor), 2)}% {change}"


class Limit(Identity):
    """Sequences end near their limit, and nearer than they began."""

    kind, sequences, asymptotic = "limit", True, True

    def rejected(self, evidence: Evidence) -> bool:
        start = self._excess(*evidence.plausible(), evidence.reference)[:, 0]
        rounding = 1e-12 * (1 + np.abs(evidence.reference[:, -1]))
        receding = self._least(evidence)[:, -1] > start + rounding
        return super().rejected(evidence) or bool(receding.any())

    def texts(self, evidence: Evidence) -> tuple[str, str]:
        ends = (_span(evidence.value[:, end], min(self.atol, 1e-9)) for end in (0, -1))
        return f"→ {_span(evidence.reference[:, -1])}", " → ".join(ends)

    def too_few(self, evidence: Evidence) -> bool:
        return not evidence.value.size or evidence.value.shape[1] < 2


@dataclass(frozen=True)
class Steady(Statement):
    """measured / rate is positive and varies by a factor of at most `band`."""

    band: float
    kind, asymptotic = "rate", True

    def _drifts(self, low: FloatArray, high: FloatArray, log_rate: FloatArray) -> bool:
        if high.min() <= 0:
            return True
        with np.errstate(divide="ignore"):
            top = (np.log(np.maximum(low, 0)) - log_rate).max()
        return bool(top - (np.log(high) - log_rate).min() > np.log(self.band) + 1e-12)

    def rejected(self, evidence: Evidence) -> bool:
        if evidence.reference.min() <= 0:
            raise ValueError("a rate must be positive")
        return self._drifts(*evidence.plausible(), np.log(evidence.reference))

    def doubt(self, evidence: Evidence) -> str:
        outside = self._drifts(evidence.value, evidence.value, np.log(evidence.reference))
        return "the ratio leaves the band, by no more than noise could explain" if outside else ""

    def texts(self, evidence: Evidence) -> tuple[str, str]:
        ratio = evidence.value / evidence.reference
        spread = f" (factor {number(ratio.max() / ratio.min())})" if ratio.min() > 0 else ""
        return "a steady ratio", f"ratio {_span(ratio)}{spread}"

    def catches(self, evidence: Evidence) -> str:
        ends, log_rate = evidence.plausible(), np.log(evidence.reference)
        for change in (1, 2, 5, 10, 20, 50):
            if all(self._drifts(*ends, log_rate * (1 + x / 100)) for x in (change, -change)):
                return f"an exponent off by {change}%"
        return f"a drift by a factor above {number(self.band)}"

    def tolerance(self) -> str:
        return f"factor {number(self.band)}"

    def too_few(self, evidence: Evidence) -> bool:
        return evidence.value.size < 2
