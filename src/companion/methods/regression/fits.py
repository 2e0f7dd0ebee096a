"""One column's answer as a function of what is assumed: a sparsity, or a share of its variance."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from companion.methods.regression.allowance import Allowance, absorbed_bias, two_sided_tail
from companion.methods.regression.errors import Slope
from companion.methods.regression.likelihood import Likelihood


class Answer(NamedTuple):
    """The numbers that are reported, with y and the column both standardised."""

    estimate: float
    low: float
    high: float
    standard_error: float
    bias_allowance: float
    pvalue: float


@dataclass(frozen=True)
class SlopeFit:
    """A least-squares slope, and the bias that columns left out may cause."""

    slope: Slope
    allowance: Allowance

    def answer(self, sparsity: float, alpha: float) -> Answer:
        """Return the interval if at most `sparsity` columns predict the target."""
        slope, bias = self.slope, self.allowance.bias(int(sparsity))
        centre, half = slope.estimate, self.allowance.half_width(slope, int(sparsity), alpha)
        pvalue = two_sided_tail(abs(centre) / slope.error, bias, slope.df)
        return Answer(centre, centre - half, centre + half, slope.error, bias * slope.error, pvalue)


@dataclass(frozen=True)
class RandomEffectsFit:
    """The likelihoods for a loose and a strict set of controls.

    A control that barely passed was chosen partly for its noise, and adjusting for it hides the
    remainder. Leaving it out makes the remainder less like a random one. So both sets count.
    """

    likelihoods: tuple[Likelihood, ...]

    @cached_property
    def default_share(self) -> float:
        """The share to assume if the user gives none."""
        return max(likelihood.default_share() for likelihood in self.likelihoods)

    def answer(self, share: float, alpha: float) -> Answer:
        """Return the hull of the intervals if unselected columns explain at most `share`."""
        profiles = [likelihood.profile(share, alpha) for likelihood in self.likelihoods]
        lows, highs = zip(*(profile.ends(alpha) for profile in profiles), strict=True)
        low, high, slopes = min(lows), max(highs), [profile.best() for profile in profiles]
        estimate = min(max(sum(slope.estimate for slope in slopes) / len(slopes), low), high)
        error, df = min(slope.error for slope in slopes), max(slope.df for slope in slopes)
        pvalue = np.max([profile.tails() for profile in profiles], axis=0).min()
        bias = absorbed_bias(alpha, (high - low) / (2 * error), df)
        return Answer(estimate, low, high, error, bias * error, float(pvalue))
