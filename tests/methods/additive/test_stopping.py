"""Stopping early, and the list of discoveries from the resamples drawn."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from companion import additive_test
from companion.methods.additive.sweep import stages


@settings(max_examples=25, deadline=None)
@given(st.integers(1, 1500))
def test_the_stopped_pvalue_is_valid_by_polya_urn(n_resamples):
    # Under the null, whether each resample beats the response is a draw from Polya's urn.
    chances, drawn, pvalues, masses = np.ones(1), 0, [], []
    for count, bound in stages(n_resamples):
        for total in range(drawn, count - 1):
            rising = chances * np.arange(1, total + 2) / (total + 2)
            chances = np.append(chances - rising, 0) + np.append(0, rising)
        drawn, found = count - 1, np.arange(1, count + 1) / count
        pvalues.append(found[found > bound])
        masses.append(chances[found > bound])
        chances = chances * (found <= bound)
    pvalues, masses = np.concatenate(pvalues), np.concatenate(masses)
    order = np.argsort(pvalues)
    assert drawn == n_resamples and masses.sum() == pytest.approx(1)
    assert (masses[order].cumsum() <= pvalues[order] + 1e-9).all()


def test_noise_stops_early_with_a_uniform_pvalue_and_small_pvalues_use_every_resample():
    rng = np.random.default_rng(0)
    found = [
        additive_test(rng.normal(size=(30, 2)), rng.normal(size=30), null="independence", rng=rng)
        for _ in range(300)
    ]
    pvalues, drawn = np.array([(one.pvalue, one.n_resamples) for one in found]).T
    assert stats.kstest(pvalues, "uniform").pvalue > 1e-3
    assert set(drawn) == {99, 299, 999} and drawn.mean() < 250
    assert (drawn[pvalues <= 1 / 15] == 999).all()


def test_discoveries_against_benjamini_hochberg_on_a_binary_table():
    rng = np.random.default_rng(0)
    y = rng.normal(size=400)
    X = np.linspace(-0.6, 0.3, 300).clip(0) * y[:, None] + rng.normal(size=(400, 300)) > 0
    result = additive_test(X, y, null="independence", rng=0)
    exact = stats.pearsonr(X * 1.0, y[:, None]).pvalue
    expected = np.flatnonzero(stats.false_discovery_control(exact) <= 0.1)
    found = result.discoveries(0.1)
    assert len(set(found.index) ^ set(expected)) <= 3 < 30 < len(expected)
    assert len(found) > 1.5 * (result.column_pvalues <= 0.1).sum()
    assert found.qvalue.is_monotonic_increasing
    tied = found[found.pvalue == 0.001]
    assert len(tied) > 3 and np.all(np.diff(exact[tied.index]) > 0)


def test_false_discovery_rate_with_correlated_columns_and_unequal_variance():
    rng, shares, true = np.random.default_rng(0), [], []
    for _ in range(60):
        common = rng.normal(size=150)
        X = np.column_stack(
            [rng.normal(size=(150, 3)), common[:, None] + rng.normal(size=(150, 30))]
        )
        y = X[:, :3].sum(axis=1) + np.exp(common) * rng.normal(size=150) / 2
        found = additive_test(X, y, n_resamples=99, rng=rng).discoveries(0.2).index
        shares.append((found >= 3).sum() / max(len(found), 1))
        true.append((found < 3).sum())
    assert np.mean(true) > 2
    assert np.mean(shares) < 0.2 + 3 * stats.sem(shares)


@pytest.mark.parametrize("fdr", [0, 1, np.nan, "5%"])
def test_a_bad_rate_is_refused(fdr):
    result = additive_test(np.arange(20), np.arange(20) % 3, n_resamples=9)
    with pytest.raises(ValueError, match="fdr"):
        result.discoveries(fdr)
