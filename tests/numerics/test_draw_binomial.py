import numpy as np
import pytest
from scipy import stats

from companion.numerics.binomial import draw_binomial


@pytest.mark.parametrize(("n", "chance"), [(20, 0.3), (80, 0.5), (10**4, 0.99), (10**12, 1e-3)])
def test_draws_have_the_binomial_law(n, chance):
    draws = draw_binomial(np.random.default_rng(0), np.full(200_000, n), chance)
    points = stats.binom.ppf([0.001, 0.1, 0.3, 0.5, 0.8, 0.999], n, chance)
    exact = stats.binom.cdf(points, n, chance)
    gaps = (draws[:, None] <= points).mean(axis=0) - exact
    assert (np.abs(gaps) <= 4.5 * np.sqrt(exact * (1 - exact) / len(draws))).all()
