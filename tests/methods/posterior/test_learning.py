"""The learned prior, against the Bayes rule for the true one, and against repeated sampling."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats

from companion.methods.posterior.histogram import histogram
from companion.methods.posterior.learning import _maximise
from companion.posterior import BetaBinomial, sparse_posterior

GRID = np.linspace(-12, 12, 97)
PRIORS = {
    "spiky": 40 * (GRID == 0) + np.exp(-np.abs(GRID)),
    "none zero": stats.t.pdf(GRID, 3),
    "one-sided": 10 * (GRID == 0) + (GRID > 0) * np.exp(-GRID / 2),
    "three modes": 20 * (GRID == 0) + 2 * (GRID == 4) + (GRID == -7),
}


def benjamini_hochberg(z, rate):
    return set(np.flatnonzero(stats.false_discovery_control(2 * stats.norm.sf(np.abs(z))) <= rate))


@pytest.mark.parametrize("spread", [0, 0.7])
@pytest.mark.parametrize("name", PRIORS)
def test_the_means_approach_the_bayes_rule_of_the_true_prior(name, spread):
    rng, n, prior = np.random.default_rng(0), 10_000, PRIORS[name] / PRIORS[name].sum()
    truth, sigma = rng.choice(GRID, n, p=prior), rng.lognormal(0, spread, n)
    x = truth + sigma * rng.normal(size=n)
    mass = prior * np.exp(-(((x[:, None] - GRID) / sigma[:, None]) ** 2) / 2)
    best = mass @ GRID / mass.sum(axis=1)
    regret = np.mean((sparse_posterior(x, sigma=sigma).mean - best) ** 2)
    assert regret < 0.02 * np.mean((best - truth) ** 2)


def test_the_weights_match_a_general_optimiser():
    x = np.random.default_rng(1).standard_t(3, 300)
    densities = stats.norm.pdf(x, scale=np.array([1, 1.5, 2, 4, 8])[:, None])

    def loss(logits):
        weight = special.softmax(logits)
        return -np.log(weight @ densities).sum() - 9 * np.log(weight[0])

    _, value = _maximise(densities, np.ones(300), np.full(5, 0.2), 100)
    assert_allclose(value, -optimize.minimize(loss, np.zeros(5)).fun, atol=1e-3)


def test_the_histogram_keeps_every_normal_log_likelihood():
    x = 30 * np.random.default_rng(2).standard_cauchy(5000)
    data = histogram(x, np.full(5000, 3.0), 3.0)
    binned = data.log_density(np.array([2.0]), np.array([8.0]))[0] @ data.counts
    assert_allclose(binned - 2500 * np.log(2 * np.pi), stats.norm.logpdf(x / 3, 2, 3).sum())


def test_the_prior_in_the_result_is_the_one_used():
    rng = np.random.default_rng(3)
    sigma = rng.lognormal(0, 0.5, 400)
    x = 4.0 * (np.arange(400) < 60) + sigma * rng.normal(size=400)
    fit = sparse_posterior(x, sigma=sigma)
    theta, weight = np.arange(-30, 30, 0.01), fit.dimension_prior.weight
    mass = 0.01 * weight * fit.slab.pdf(theta) * stats.norm.pdf(x[:, None], theta, sigma[:, None])
    total = mass.sum(axis=1) + (1 - weight) * stats.norm.pdf(x, 0, sigma)
    assert_allclose(fit.inclusion, mass.sum(axis=1) / total, atol=1e-6)
    assert_allclose(fit.mean, mass @ theta / total, atol=1e-5)
    assert_allclose(fit.log_evidence, np.log(total).sum(), atol=1e-4)
    again = sparse_posterior(x, sigma=sigma, slab=fit.slab, dimension_prior=fit.dimension_prior)
    assert_allclose(again.median, fit.median, atol=1e-10)
    assert (fit.learned, again.learned, again.resolution) == (("dimension_prior", "slab"), (), 0)


def test_either_part_is_learned_alone():
    rng = np.random.default_rng(4)
    x = rng.normal(size=2000) + 3 * rng.normal(size=2000) * (np.arange(2000) < 400)
    fit = sparse_posterior(x, sigma=1, slab=stats.norm(scale=3))
    null, slab = stats.norm.pdf(x), stats.norm.pdf(x, scale=np.sqrt(10))
    weight = optimize.brentq(
        lambda w: ((slab - null) / (null + w * (slab - null))).sum() - 9 / (1 - w), 0.01, 0.9
    )
    assert fit.learned == ("dimension_prior",)
    assert_allclose(fit.dimension_prior.weight, weight)
    fit = sparse_posterior(x, sigma=1, dimension_prior=stats.randint(400, 401))
    assert fit.learned == ("slab",)
    assert_allclose(fit.inclusion.sum(), 400)


def test_signals_among_the_noisier_rows_are_found():
    sigma = np.repeat([0.3, 0.01], [300, 700])
    x = sigma * (np.random.default_rng(5).normal(size=1000) + 8 * (np.arange(1000) < 30))
    assert set(np.flatnonzero(sparse_posterior(x, sigma=sigma).inclusion > 0.9)) == set(range(30))


@pytest.mark.parametrize("far", [12, 1e3, -1e6, 1e40])
def test_an_outlier_is_not_shrunk_and_disturbs_nothing(far):
    x = np.random.default_rng(6).normal(size=1000) + 4 * (np.arange(1000) < 100)
    before, after = (sparse_posterior(data, sigma=1) for data in (x, np.append(x, far)))
    assert abs(after.mean[-1] - far) < 1
    assert_allclose(after.sd[-1], 1, atol=0.1)
    assert np.abs(after.mean[:-1] - before.mean).mean() < 0.01


def test_the_slab_keeps_a_tail_that_the_data_do_not_ask_for():
    x = np.random.default_rng(7).normal(size=1000) + 3
    assert sparse_posterior(x, sigma=1).slab.cdf(-20) > 1e-6


@pytest.mark.parametrize("scale", [0.1, 0.3, 1])
def test_intervals_cover_when_no_effect_is_zero(scale):
    rng, covered = np.random.default_rng(8), []
    for _ in range(30):
        truth, sigma = scale * rng.standard_t(3, 500), rng.lognormal(0, 0.5, 500)
        low, high = sparse_posterior(rng.normal(truth, sigma), sigma=sigma).interval(0.95)
        covered.append(np.mean((low <= truth) & (truth <= high)))
        assert np.mean(high - low) < 0.8 * 3.92 * sigma.mean()
    assert np.mean(covered) > 0.93


@pytest.mark.parametrize("signals", [0, 5, 50, 400])
def test_discoveries_hold_benjamini_and_hochbergs_and_little_more(signals):
    z = np.random.default_rng(signals).normal(size=1000) + 3.5 * (np.arange(1000) < signals)
    fit = sparse_posterior(z, sigma=1)
    found = fit.discoveries(0.05)
    assert benjamini_hochberg(z, 0.05) <= set(found) <= benjamini_hochberg(z, 0.075)
    assert (np.diff(fit.log_odds[found]) <= 0).all()
    assert signals < 400 or found.size > len(benjamini_hochberg(z, 0.05))


def test_a_shared_factor_is_not_taken_for_signal():
    z = 0.6 * np.random.default_rng(9).normal(size=1000) + 1.1
    fit = sparse_posterior(z, sigma=1)
    assert fit.inclusion.mean() > 0.9
    assert fit.discoveries(0.05).size == 0


@pytest.mark.parametrize("noise", ["3 v 3", "mad"])
def test_an_estimated_noise_level_keeps_the_rate_under_the_null(noise):
    rng, false, repeats = np.random.default_rng(10), 0, 400
    for _ in range(repeats):
        if noise == "mad":
            fit = sparse_posterior(rng.normal(size=30), sigma="mad")
        else:
            groups = rng.normal(size=(2, 3, 200)) * rng.lognormal(0, 0.5, 200)
            error = np.sqrt(groups.var(axis=1, ddof=1).sum(axis=0) / 3)
            fit = sparse_posterior(np.subtract(*groups.mean(axis=1)), sigma=error, df=4)
        false += fit.discoveries(0.05).size > 0
    assert stats.binom.sf(false - 1, repeats, 0.05) > 1e-3


def test_huge_effects_with_estimated_errors_get_ordinary_t_intervals():
    x = 1e4 + 100 * np.random.default_rng(11).normal(size=300)
    ends = sparse_posterior(x, sigma=1, df=8).interval(0.95)
    assert_allclose(ends, stats.t.interval(0.95, 8, loc=x), atol=0.1, rtol=0)


@pytest.mark.parametrize("effects", ["equal", "half small"])
def test_one_very_precise_row_does_not_narrow_the_other_intervals(effects):
    rng, sigma, covered = np.random.default_rng(12), np.append(1e-9, np.ones(599)), []
    for _ in range(15):
        small = rng.normal(0, 0.3, 600) * (np.arange(600) % 2)
        truth = np.full(600, 3.3) if effects == "equal" else small
        low, high = sparse_posterior(rng.normal(truth, sigma), sigma=sigma).interval(0.95)
        covered.append(np.mean((low <= truth) & (truth <= high)))
    assert np.mean(covered) > 0.93


def test_t_statistics_keep_their_pvalues():
    t = np.array([0.5, -2, 9, 12])
    fit = sparse_posterior(t, sigma=1, df=4, dimension_prior=BetaBinomial(4), slab=stats.cauchy())
    assert_array_equal(fit.x, t)
    assert_allclose(stats.norm.sf(t / fit.sigma), stats.t.sf(t, 4))


@given(
    st.lists(
        st.tuples(
            st.floats(-9, 9) | st.floats(-1e12, 1e12),
            st.floats(0.1, 10) | st.sampled_from([0, 1e-9, 1, 1e9, np.inf]),
        ),
        min_size=1,
        max_size=12,
    ),
    st.sampled_from([1, 50]),
)
def test_any_data_give_a_coherent_table(rows, copies):
    x, sigma = np.tile(np.transpose(rows), copies)
    fit = sparse_posterior(x, sigma=sigma)
    table = fit.to_frame()
    assert np.isfinite(table.drop(columns=["sigma", "log_odds"])).all(axis=None)
    assert (table["low"] <= table["median"]).all()
    assert (table["median"] <= table["high"]).all()
    assert_allclose(fit.dimension_pmf @ np.arange(x.size + 1), fit.inclusion.sum(), atol=1e-7)
