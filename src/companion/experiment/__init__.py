"""What the notebooks share: claims, Monte Carlo, figures and the runner."""

from companion.experiment.claims import ClaimError
from companion.experiment.figures import subplots, use_theme
from companion.experiment.report import Report
from companion.experiment.simulation import Estimate, monte_carlo, simulate

__all__ = ["ClaimError", "Estimate", "Report", "monte_carlo", "simulate", "subplots", "use_theme"]
