"""A notebook's figures and claims.

A notebook writes no file. Its figures and record travel in its outputs, where nbval compares
the record and the runner collects both.
"""

import base64
import re
from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from companion.experiment.claims import Checks, Claim, ClaimError
from companion.experiment.figures import render
from companion.pipeline.records import RECORD_TYPE, claims_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _show(data: dict[str, Any], metadata: dict[str, Any]) -> None:
    from IPython.display import display

    display(data, metadata=metadata, raw=True)


class Report(Checks):
    """Collects one notebook's claims, controls and figures.

    Parameters
    ----------
    covers : list of str
        The source's numbered results that the notebook checks, such as "Theorem 2".

    Attributes
    ----------
    control : Checks
        The same checks for wrong statements: each raises `ClaimError` if it passes.
    """

    def __init__(self, *, covers: Iterable[str] = ()) -> None:
        claims: list[Claim] = []
        super().__init__(claims, control=False)
        self.control = Checks(claims, control=True)
        self._covers = list(covers)
        self._captions: dict[str, str] = {}

    def figure(self, figure: "Figure", panel: str, caption: str) -> None:
        """Show a figure. The runner saves it as ``<notebook>-<panel>.png``."""
        if not re.fullmatch(r"[a-z0-9_-]+", panel):
            raise ValueError(f"panel must be lower-case letters, digits, - or _, got {panel!r}")
        self._captions[panel] = caption
        png = base64.b64encode(render(figure)).decode()
        _show({"image/png": png, "text/plain": caption}, {"panel": panel})

    def finish(self) -> None:
        """Show the claims as a table, and emit the record."""
        if {claim.control for claim in self._claims} != {False, True}:
            raise ClaimError("a notebook needs at least one claim and one control")
        claims = [asdict(claim) for claim in sorted(self._claims, key=lambda c: c.control)]
        record = {"covers": self._covers, "figures": self._captions, "claims": claims}
        text = "\n".join(f"{c['statement']}: {c['verdict']}" for c in claims)
        _show({RECORD_TYPE: record, "text/html": claims_table(claims), "text/plain": text}, {})
