"""What the notebooks share: claims, Monte Carlo and figures."""

from typing import TYPE_CHECKING

from companion._common.exports import lazy

if TYPE_CHECKING:
    from companion.experiment.explorers import Explorer
    from companion.experiment.figures import subplots, use_theme
    from companion.experiment.report import ClaimError, Report
    from companion.experiment.simulation import Estimate, monte_carlo, simulate

__all__ = [
    "ClaimError",
    "Estimate",
    "Explorer",
    "Report",
    "monte_carlo",
    "simulate",
    "subplots",
    "use_theme",
]
# On first use, so that the build can read records without loading numpy.
__getattr__ = lazy(
    __name__,
    {"Explorer": "experiment.explorers"}
    | dict.fromkeys(["subplots", "use_theme"], "experiment.figures")
    | dict.fromkeys(["ClaimError", "Report"], "experiment.report")
    | dict.fromkeys(["Estimate", "monte_carlo", "simulate"], "experiment.simulation"),
)
