"""Claims: statements that a notebook checks, and controls that must fail the same check."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from companion.experiment.simulation import Estimate
from companion.numerics.validation import FloatArray

FALSE_ALARM = 1e-4
Measured = ArrayLike | Estimate


class ClaimError(AssertionError):
    """A claim failed, or a control passed."""


@dataclass(frozen=True)
class Claim:
    """One row of a notebook's record. Numbers are rounded text, the same on every machine."""

    statement: str
    kind: str
    method: str
    cases: int
    predicted: str
    measured: str
    error: str
    tolerance: str
    control: bool
    verdict: str


def _number(value: float, digits: int = 3) -> str:
    # Rounding twice sends a value within rounding error of a tie the same way everywhere.
    return f"{float(f'{value:.9g}') + 0.0:.{digits}g}".replace("e+", "e").replace("e0", "e")


def _span(values: FloatArray, noise: float = 0) -> str:
    """The range of the values, with those that are only rounding noise shown as 0."""
    values = np.where(np.abs(values) <= noise, 0, values)
    low, high = _number(values.min()), _number(values.max())
    return low if low == high else f"{low} to {high}"


class _Comparison:
    """Measured values, their reference, and the slack that Monte Carlo error allows."""

    def __init__(self, statement: str, measured: Measured, reference: Measured) -> None:
        sides = [x if isinstance(x, Estimate) else Estimate(x, 0) for x in (measured, reference)]
        self.random = isinstance(measured, Estimate) or isinstance(reference, Estimate)
        arrays = [np.asarray(x, float) for side in sides for x in (side.value, side.error)]
        self.value, own, self.reference, other = np.broadcast_arrays(*map(np.atleast_1d, arrays))
        if self.value.size != arrays[0].size and self.value.size != arrays[2].size:
            shapes = f"{arrays[0].shape} and {arrays[2].shape}"
            raise ClaimError(f"{statement}: shapes {shapes} do not match")
        if not self.value.size or not all(np.isfinite(x).all() for x in arrays):
            raise ClaimError(f"{statement}: the values are empty, NaN or infinite")
        self.error = np.hypot(own, other)
        size = min((side.size for side in sides if side.size), default=10**9)
        self.z = -special.stdtrit(size - 1, FALSE_ALARM / (2 * self.value.size))
        self.slack = self.z * self.error
        # A frequency of 0 has no estimated error, yet a probability below `unseen` can give it.
        self.unseen = math.log(2 * self.value.size / FALSE_ALARM) / size

    def allowance(self, atol: float, rtol: float) -> FloatArray:
        pinned = sum((side == 0) | (side == 1) for side in (self.value, self.reference))
        unseen = self.unseen * (self.random & (self.error == 0) & (pinned > 0))
        return self.slack + unseen + atol + rtol * np.abs(self.reference)


class Checks:
    """The five kinds of check.

    Values are numbers, arrays (one case per entry, and all must hold) or `Estimate` objects.
    An estimate adds as many standard errors to the tolerance as keep the false alarms of the
    whole claim to 1e-4. `atol` and `rtol` state the numerical error of an exact computation.
    """

    def __init__(self, claims: list[Claim], *, control: bool) -> None:
        self._claims, self._control = claims, control

    def identity(
        self,
        statement: str,
        measured: Measured,
        predicted: Measured,
        *,
        atol: float = 0,
        rtol: float = 0,
    ) -> None:
        """Check that ``measured == predicted``."""
        pair = _Comparison(statement, measured, predicted)
        holds = np.abs(pair.value - pair.reference) <= pair.allowance(atol, rtol)
        texts = _span(pair.reference, atol), _span(pair.value, atol)
        self._add(statement, "identity", pair, holds.all(), *texts, atol=atol, rtol=rtol)

    def upper_bound(
        self,
        statement: str,
        measured: Measured,
        bound: Measured,
        *,
        atol: float = 0,
        rtol: float = 0,
    ) -> None:
        """Check that ``measured <= bound``."""
        self._bound(statement, 1, _Comparison(statement, measured, bound), atol, rtol)

    def lower_bound(
        self,
        statement: str,
        measured: Measured,
        bound: Measured,
        *,
        atol: float = 0,
        rtol: float = 0,
    ) -> None:
        """Check that ``measured >= bound``."""
        self._bound(statement, -1, _Comparison(statement, measured, bound), atol, rtol)

    def rate(self, statement: str, measured: Measured, rate: ArrayLike, *, band: float) -> None:
        """Check that measured / rate is positive and varies by a factor of at most `band`."""
        pair = _Comparison(statement, measured, rate)
        if pair.value.size < 2 or (pair.reference <= 0).any():
            raise ClaimError(f"{statement}: a rate needs two or more positive values")
        ratio, slack = pair.value / pair.reference, pair.slack / pair.reference
        holds = ratio.min() > 0 and (ratio - slack).max() <= band * (ratio + slack).min()
        spread = f" (factor {_number(ratio.max() / ratio.min())})" if ratio.min() > 0 else ""
        texts = "a steady ratio", f"ratio {_span(ratio)}{spread}"
        self._add(statement, "rate", pair, holds, *texts, band=band)

    def limit(
        self,
        statement: str,
        measured: Measured,
        limit: ArrayLike,
        *,
        atol: float = 0,
        rtol: float = 0,
    ) -> None:
        """Check that sequences along the last axis end near `limit`, and nearer than they began."""
        pair = _Comparison(statement, measured, limit)
        if pair.value.shape[-1] < 2:
            raise ClaimError(f"{statement}: a limit needs a sequence of two or more values")
        gap = np.abs(pair.value - pair.reference)
        noise = 1e-12 * (1 + np.abs(pair.reference[..., -1]))
        near = gap[..., -1] <= pair.allowance(atol, rtol)[..., -1]
        nearer = gap[..., -1] <= gap[..., 0] + pair.slack[..., 0] + pair.slack[..., -1] + noise
        ends = (_span(pair.value[..., end], min(atol, 1e-9)) for end in (0, -1))
        texts = f"→ {_span(pair.reference[..., -1])}", " → ".join(ends)
        self._add(statement, "limit", pair, (near & nearer).all(), *texts, atol=atol, rtol=rtol)

    def _bound(
        self, statement: str, sign: int, pair: _Comparison, atol: float, rtol: float
    ) -> None:
        holds = (sign * (pair.value - pair.reference) <= pair.allowance(atol, rtol)).all()
        kind, symbol, extreme = ("upper", "≤", "most") if sign > 0 else ("lower", "≥", "least")
        measured = _span(pair.value, atol)
        if np.ptp(pair.reference) > 0 and pair.reference.min() > atol:
            ratio = np.where(np.abs(pair.value) <= atol, 0, pair.value) / pair.reference
            measured += f" (at {extreme} {_number(sign * (sign * ratio).max())} of the bound)"
        predicted = f"{symbol} {_span(pair.reference, atol)}"
        self._add(
            statement, f"{kind} bound", pair, holds, predicted, measured, atol=atol, rtol=rtol
        )

    def _add(
        self,
        statement: str,
        kind: str,
        pair: _Comparison,
        holds: Any,
        predicted: str,
        measured: str,
        **limits: float,
    ) -> None:
        words = {"atol": "{}", "rtol": "{} relative", "band": "factor {}"}
        parts = [words[name].format(_number(x)) for name, x in limits.items() if x]
        parts += [f"{pair.z:.1f} s.e."] if pair.random else []
        claim = Claim(
            statement=statement,
            kind=kind,
            method="Monte Carlo" if pair.random else "exact",
            cases=pair.value.size,
            predicted=predicted,
            measured=measured,
            error=f"s.e. ≤ {_number(pair.error.max(), 2)}" if pair.random else "numerical only",
            tolerance=" + ".join(parts) or "none",
            control=self._control,
            verdict="fails, as it must" if self._control else "holds",
        )
        if bool(holds) == self._control:
            raise ClaimError(
                f"{'The control passed' if holds else 'The claim failed'}: {statement}. "
                f"Predicted {predicted}; measured {measured}; tolerance {claim.tolerance}; "
                f"largest difference {np.abs(pair.value - pair.reference).max():.3g}."
            )
        # Running a cell again replaces its claim.
        key = (statement, self._control)
        self._claims[:] = [c for c in self._claims if (c.statement, c.control) != key] + [claim]
