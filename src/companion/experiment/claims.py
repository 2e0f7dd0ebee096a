"""Claims and their three verdicts: holds, fails and inconclusive."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from companion.experiment.evidence import Evidence, Measured
from companion.experiment.records import FAILS, HOLDS, INCONCLUSIVE, REFUTED, WRONG_ROLES
from companion.experiment.statements import Bound, Identity, Limit, Statement, Steady, number

Rivals = Mapping[str, Measured] | None


@dataclass(frozen=True)
class Claim:
    """One row of a notebook's record. Numbers are rounded text, the same on every machine."""

    statement: str
    role: str
    verdict: str = INCONCLUSIVE
    reason: str = ""
    kind: str = ""
    method: str = ""
    cases: int = 0
    left_out: int = 0
    predicted: str = ""
    measured: str = ""
    error: str = ""
    tolerance: str = ""
    catches: str = ""
    rivals: list[str] = field(default_factory=list)


class Checks:
    """The five kinds of check.

    Each takes a statement in words, the measured values and the prediction: numbers, arrays (one
    case per entry, and all must hold) or `Estimate` objects. They share these options.

    Parameters
    ----------
    atol, rtol : float
        The numerical error of an exact computation.
    margin : float or array_like
        For estimates, how far off the nearest wrong statement is. The claim holds only if the
        draws rule that out. By default 0.05 for a frequency, and otherwise the tolerance plus a
        tenth of the prediction.
    rivals : dict
        Wrong predictions by name. The claim holds only if the same check rejects each.
    where : array_like of bool
        The cases that meet the theorem's hypotheses. The others are left out and counted.
    """

    def __init__(self, claims: dict[tuple[str, str], Claim], role: str) -> None:
        self._claims, self._role = claims, role

    def identity(
        self,
        statement: str,
        measured: Measured,
        predicted: Measured,
        *,
        atol: float = 0,
        rtol: float = 0,
        margin: ArrayLike | None = None,
        rivals: Rivals = None,
        where: ArrayLike = True,
    ) -> None:
        """Check that ``measured == predicted``."""
        self._add(statement, Identity(atol, rtol, margin), measured, predicted, rivals, where)

    def upper_bound(
        self,
        statement: str,
        measured: Measured,
        bound: Measured,
        *,
        atol: float = 0,
        rtol: float = 0,
        margin: ArrayLike | None = None,
        rivals: Rivals = None,
        where: ArrayLike = True,
    ) -> None:
        """Check that ``measured <= bound``."""
        self._add(statement, Bound(atol, rtol, margin, True), measured, bound, rivals, where)

    def lower_bound(
        self,
        statement: str,
        measured: Measured,
        bound: Measured,
        *,
        atol: float = 0,
        rtol: float = 0,
        margin: ArrayLike | None = None,
        rivals: Rivals = None,
        where: ArrayLike = True,
    ) -> None:
        """Check that ``measured >= bound``."""
        self._add(statement, Bound(atol, rtol, margin, False), measured, bound, rivals, where)

    def limit(
        self,
        statement: str,
        measured: Measured,
        limit: ArrayLike,
        *,
        atol: float = 0,
        rtol: float = 0,
        margin: ArrayLike | None = None,
        rivals: Rivals = None,
        where: ArrayLike = True,
    ) -> None:
        """Check that sequences along the last axis end near `limit`, and nearer than they began.

        `where` has one entry for each sequence.
        """
        self._add(statement, Limit(atol, rtol, margin), measured, limit, rivals, where)

    def rate(
        self,
        statement: str,
        measured: Measured,
        rate: ArrayLike,
        *,
        band: float,
        rivals: Rivals = None,
        power_only: bool = False,
        where: ArrayLike = True,
    ) -> None:
        """Check that measured / rate is positive and varies by a factor of at most `band`.

        Name as `rivals` the rate with each logarithm dropped, and with a neighbouring exponent.
        By default they are its square root and its power 3/2. Set `power_only` if no feasible
        size separates a logarithm, and the statement then says so.
        """
        if not rivals and self._role not in WRONG_ROLES:
            rivals = {f"the rate to the power {x}": np.power(rate, x) for x in (0.5, 1.5)}
        statement += " (checks the power only)" * power_only
        self._add(statement, Steady(band), measured, rate, rivals, where)

    def _add(
        self,
        statement: str,
        relation: Statement,
        measured: Measured,
        predicted: Measured,
        rivals: Rivals,
        where: ArrayLike,
    ) -> None:
        def against(reference: Measured) -> Evidence:
            return Evidence(measured, reference, where, relation.sequences)

        try:
            others = {name: against(rival) for name, rival in (rivals or {}).items()}
            claim = _judge(Claim(statement, self._role), relation, against(predicted), others)
        except ValueError as error:
            raise ValueError(f"{statement}: {error}") from None
        # Running a cell again replaces its claim.
        self._claims[statement, self._role] = claim


def _judge(
    claim: Claim, relation: Statement, evidence: Evidence, rivals: dict[str, Evidence]
) -> Claim:
    claim = replace(
        claim,
        kind=relation.kind,
        method="Monte Carlo" if evidence.random else "exact",
        cases=len(evidence.value),
        left_out=evidence.left_out,
        tolerance=relation.tolerance(),
        rivals=list(rivals),
    )
    if relation.too_few(evidence):
        return replace(claim, reason="too few cases to decide")
    if not all(side.finite for side in (evidence, *rivals.values())):
        return replace(claim, reason="a value is NaN or infinite")
    rejected = relation.rejected(evidence)
    predicted, measured = relation.texts(evidence)
    error = f"s.e. ≤ {number(evidence.error.max(), 2)}" if evidence.random else ""
    claim = replace(claim, predicted=predicted, measured=measured, error=error)
    if claim.role in WRONG_ROLES:
        if rejected:
            return replace(claim, verdict=REFUTED)
        return replace(claim, reason="these cases cannot tell it from the truth")
    if rejected and relation.asymptotic:
        # No finite range refutes a rate or a limit: its constants may not have settled yet.
        fitting = [name for name, other in rivals.items() if not relation.rejected(other)]
        better = f", and fit a rival: {fitting[0]}" if fitting else ""
        return replace(claim, reason=f"at these sizes the values stray from it{better}")
    if rejected:
        return replace(claim, verdict=FAILS)
    if doubt := relation.doubt(evidence):
        return replace(claim, reason=doubt)
    for name, other in rivals.items():
        if not relation.rejected(other):
            return replace(claim, reason=f"these cases cannot tell it from a rival: {name}")
    return replace(claim, verdict=HOLDS, catches=relation.catches(evidence))
