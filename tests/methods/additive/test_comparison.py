"""The batched tests of the power study, against `additive_test` and classical tests."""

import numpy as np
import pytest
from scipy import stats

from companion import additive_test
from companion.methods.additive.comparison import SHAPES, Design, Signal


@pytest.mark.parametrize("shape", SHAPES)
def test_a_planted_signal_explains_its_share(shape):
    rng = np.random.default_rng(0)
    x = rng.random(20_000)
    y = Design(x[:, None]).response(Signal(1, shape, 0.4), rng)
    means = stats.binned_statistic(x, y, bins=100).statistic
    assert means.var() / y.var() == pytest.approx(0.4, abs=0.03)


def test_shared_permutations_give_the_pvalues_of_additive_test():
    rng = np.random.default_rng(0)
    design = Design(rng.lognormal(size=(60, 70)))
    responses = np.array([design.response(Signal(2, "abs", 0.2), rng) for _ in range(6)])
    options = {"n_resamples": 4999, "rng": rng}
    expected = [
        additive_test(design.X, y, null="independence", **options).pvalue for y in responses
    ]
    np.testing.assert_allclose(design.scan_pvalues(responses, **options), expected, atol=0.04)


def test_rivals_against_pearson_and_f_tests():
    rng = np.random.default_rng(0)
    x = rng.normal(size=101)
    y = 0.15 * x + rng.normal(size=101)
    found = Design(np.column_stack([x, x])).rival_pvalues(y[None], n_resamples=4999, rng=rng)[0]
    np.testing.assert_allclose(found[:3], stats.pearsonr(x, y).pvalue, atol=0.025)
    cubics = np.column_stack([np.vander(x, 4), np.maximum(x - np.median(x), 0) ** 3])
    left = np.linalg.lstsq(cubics, y)[1][0]
    f = (101 * y.var() - left) / 4 / (left / 96)
    assert found[5] == pytest.approx(stats.f.sf(f, 4, 96), abs=0.025)
