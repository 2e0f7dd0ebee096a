"""A notebook's figures and claims.

A notebook writes no file. Its figures and record travel in its outputs, where nbval compares
the record and the runner collects both.
"""

import base64
import re
from collections.abc import Callable, Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, TypeVar

from companion.experiment import records
from companion.experiment.claims import Checks, Claim
from companion.experiment.figures import PAGE_DPI, render

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from companion.experiment.explorers import Explorer

Case = TypeVar("Case")


class ClaimError(AssertionError):
    """A claim failed. It is raised after the table is shown."""


class NothingToCheck(Exception):
    """No case meets the hypotheses. The notebook ends early, and that is no error."""

    def _render_traceback_(self) -> list[str]:
        return [str(self)]


def _show(data: dict[str, Any], metadata: dict[str, Any]) -> None:
    from IPython.display import display

    display(data, metadata=metadata, raw=True)


class Report(Checks):
    """Collects one notebook's claims, controls and figures.

    Its own checks are those of the theorem.

    Parameters
    ----------
    covers : list of str
        The source's numbered results that the notebook checks, such as "Theorem 2".

    Attributes
    ----------
    guard : Checks
        For checks of our own code, such as an exact law against simulation.
    control : Checks
        For wrong statements that a reader might believe. Each must be refuted.
    misprint : Checks
        For statements as a source misprints them. Each must be refuted.
    self_check : Checks
        For checks on a reader's data, which are reported and never stop the notebook.

    Examples
    --------
    >>> import numpy as np
    >>> n = np.geomspace(10, 1e12, 5)
    >>> report = Report(covers=["Theorem 1"])
    >>> report.rate(
    ...     "The error falls as log(n) / n", np.log(3 * n) / n, np.log(n) / n, band=1.5,
    ...     rivals={"no logarithm": 1 / n, "exponent 0.9": np.log(n) / n**0.9},
    ... )
    >>> report.claims[0].verdict, report.claims[0].catches
    ('holds', 'an exponent off by 5%')
    """

    def __init__(self, *, covers: Iterable[str] = ()) -> None:
        super().__init__({}, "theorem")
        self.guard, self.self_check, self.control, self.misprint = (
            Checks(self._claims, role) for role in ("guard", "self-check", "control", "misprint")
        )
        self._covers = list(covers)
        self._figures: dict[str, dict[str, str]] = {}
        self._left_out: dict[str, int] = {}

    @property
    def claims(self) -> list[Claim]:
        """The claims so far, in the table's order."""
        return sorted(self._claims.values(), key=lambda claim: [*records.ROLES].index(claim.role))

    def admit(
        self, cases: Iterable[Case], hypothesis: str, meets: Callable[[Case], Any]
    ) -> list[Case]:
        """The cases that meet a hypothesis, given in words. The table counts the others.

        If none does, the notebook shows its table as inconclusive and ends.
        """
        given = list(cases)
        kept = [case for case in given if meets(case)]
        self._left_out[hypothesis] = len(given) - len(kept)
        self._claims.pop((hypothesis, "theorem"), None)
        if not kept:
            claim = Claim(hypothesis, "theorem", reason="no case meets this hypothesis")
            self._claims[hypothesis, "theorem"] = claim
            self._table()
            raise NothingToCheck(f"Nothing to check: no case meets the hypothesis {hypothesis}.")
        return kept

    def figure(self, figure: "Figure", panel: str, caption: str, *, alt: str = "") -> None:
        """Show a figure. The runner saves it as ``<notebook>-<panel>.png``.

        `caption` says what it is, and `alt` what it shows, for a reader who cannot see it.
        """
        self._picture(figure, panel, caption, alt, {})

    def explorer(self, explorer: "Explorer", panel: str, caption: str, *, alt: str = "") -> None:
        """Show a figure with a slider, or its still picture where scripts do not run."""
        self._picture(explorer.still(), panel, caption, alt, {records.PLOTLY: explorer.plotly()})

    def _picture(
        self, figure: "Figure", panel: str, caption: str, alt: str, extra: dict[str, Any]
    ) -> None:
        if not re.fullmatch(r"[a-z0-9_-]+", panel):
            raise ValueError(f"panel must be lower-case letters, digits, - or _, got {panel!r}")
        self._figures[panel] = {"caption": caption, "alt": alt}
        # Twice the pixels, for dense screens; but JupyterLab shows an explorer's still unscaled.
        png = base64.b64encode(render(figure, 1 if extra else 2)).decode()
        width = round(figure.get_figwidth() * PAGE_DPI)
        metadata = {"panel": panel, "image/png": {"width": width, "alt": alt or caption}}
        _show({"image/png": png, "text/plain": caption, **extra}, metadata)

    def _table(self) -> dict[str, Any]:
        record = {
            "covers": self._covers,
            "figures": self._figures,
            "claims": [asdict(claim) for claim in self.claims],
            "left_out": {name: count for name, count in self._left_out.items() if count},
        }
        text = "\n".join(f"{claim.statement}: {claim.verdict}" for claim in self.claims)
        table = records.claims_table(record)
        _show({records.RECORD_TYPE: record, "text/html": table, "text/plain": text}, {})
        return record

    def finish(self) -> None:
        """Show the claims as a table and emit the record. Raise `ClaimError` if one fails."""
        if failed := records.failed(self._table()):
            raise ClaimError(records.describe(failed[0]))
