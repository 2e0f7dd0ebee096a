"""Summaries, draws, special noise levels and refusals."""

from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from companion.posterior import BetaBinomial, Binomial, sparse_posterior

X = np.array([0.3, -2.6, 3.1, 1.9, -5.0, 0.0])
LAPLACE = stats.laplace(scale=2)


def exact(x, **options):
    """The posterior with nothing learned."""
    model = {"sigma": 1, "dimension_prior": BetaBinomial(len(x)), "slab": LAPLACE}
    return sparse_posterior(x, **(model | options))


def test_summaries_match_a_grid():
    posterior = exact(X, dimension_prior=Binomial(6, 0.3))
    theta = (np.arange(-120_000, 120_000) + 0.5) * 1e-4
    slab = 0.3e-4 * stats.laplace.pdf(theta, scale=2) * stats.norm.pdf(X[:, None] - theta)
    mass = np.insert(slab, 120_000, 0.7 * stats.norm.pdf(X), axis=1)
    mass /= mass.sum(axis=1, keepdims=True)
    theta = np.insert(theta, 120_000, 0)
    assert_allclose(posterior.mean, mass @ theta, atol=1e-8)
    assert_allclose(posterior.sd**2, mass @ theta**2 - (mass @ theta) ** 2, atol=1e-8)
    assert_allclose(posterior.lfsr, np.minimum(mass @ (theta <= 0), mass @ (theta >= 0)), 1e-6)
    ours = [*posterior.interval(0.8), posterior.median]
    for level, found in zip([0.1, 0.9, 0.5], ours, strict=True):
        expected = theta[(mass.cumsum(axis=1) < level).sum(axis=1)]
        assert_allclose(found, expected, atol=1e-4)
        assert_array_equal(found == 0, expected == 0)


@pytest.mark.parametrize("table", [[0.0] * 7, [-np.inf, 0, -np.inf, -np.inf, 1, -np.inf, 2]])
def test_drawn_supports_follow_the_enumerated_law(oracle, table):
    size = 40_000
    draws = exact(X, dimension_prior=oracle.prior(table)).sample(size, rng=0)
    seen = np.bincount((draws != 0) @ 2 ** np.arange(5, -1, -1), minlength=64)
    law = np.array(list(oracle.enumeration(X, table).supports.values()))
    tails = np.minimum(stats.binom.cdf(seen, size, law), stats.binom.sf(seen - 1, size, law))
    assert tails.min() > 1e-6


@pytest.mark.parametrize("slab", [None, LAPLACE, stats.cauchy()])
def test_draws_have_the_posterior_moments(slab):
    x = 2.5 * np.random.default_rng(1).normal(size=701)
    posterior = exact(x, slab=slab) if slab else sparse_posterior(x, sigma=1)
    draws = posterior.sample(1000, rng=1)
    scores = (draws.mean(axis=0) - posterior.mean) / posterior.sd * np.sqrt(1000)
    assert np.abs(scores).max() < 5
    assert_allclose((draws.var(axis=0) / posterior.sd**2).mean(), 1, atol=0.02)
    seen = np.bincount((draws != 0).sum(axis=1), minlength=702) / 1000
    assert np.abs(np.cumsum(seen - posterior.dimension_pmf)).max() < 0.07
    assert_array_equal(posterior.sample(2, rng=5), posterior.sample(2, rng=5))


def test_discoveries_are_the_longest_list_within_the_rate():
    x = np.random.default_rng(2).normal(size=400) + 3.5 * (np.arange(400) < 60)
    posterior = exact(x)
    found, order = posterior.discoveries(0.1), np.argsort(-np.abs(x))
    assert_array_equal(found, order[: found.size])
    null = 1 - posterior.inclusion[order]
    assert null[: found.size].mean() <= 0.1 < null[: found.size + 1].mean()
    assert exact(np.zeros(9)).discoveries(0.1).size == 0


def test_ties_are_discovered_together():
    posterior = exact([9, 2, 2, 2, 2], dimension_prior=Binomial(5, 0.3))
    assert_array_equal(posterior.discoveries(0.35), [0])
    assert_array_equal(posterior.discoveries(0.6), range(5))


@given(st.floats(-200, 200), st.permutations(range(40)), st.sampled_from(["mad", "each", "df"]))
def test_units_order_and_sign_do_not_matter(log_unit, order, noise):
    x = np.append(X, np.random.default_rng(0).normal(size=34))
    unit, sigma, df = 10**log_unit, np.linspace(0.5, 2, 40), 9 if noise == "df" else None
    one = sparse_posterior(x, sigma="mad" if noise == "mad" else sigma, df=df)
    moved = "mad" if noise == "mad" else unit * sigma[order]
    other = sparse_posterior(-unit * x[order], sigma=moved, df=df)
    assert_allclose(other.inclusion, one.inclusion[order], atol=1e-7)
    assert_allclose(other.mean / unit, -one.mean[order], atol=1e-7)
    assert_allclose(other.sd / unit, one.sd[order], atol=1e-7)
    assert_allclose(other.interval().low / unit, -one.interval().high[order], atol=1e-6)
    assert_array_equal(np.take(order, other.discoveries(0.2)), one.discoveries(0.2))


def test_mad_matches_scipy():
    x = np.random.default_rng(0).normal(size=30)
    expected = stats.median_abs_deviation(x, scale="normal")
    assert_allclose(sparse_posterior(x, sigma="mad").sigma, expected)


@pytest.mark.parametrize("fit", [exact, sparse_posterior])
def test_no_noise_returns_the_observation(fit):
    posterior = fit(X, sigma=0)
    for summary in (posterior.mean, posterior.median, *posterior.interval(), *posterior.sample(2)):
        assert_array_equal(summary, X)
    assert_array_equal(posterior.sd, 0)
    assert_array_equal(posterior.lfsr, X == 0)
    assert_array_equal(posterior.dimension_pmf, np.arange(7) == 5)
    assert_array_equal(posterior.discoveries(), range(5))


def test_evidence_without_noise():
    posterior = exact(X, sigma=0)
    expected = stats.laplace.logpdf(X[:5], scale=2).sum() + stats.betabinom.logpmf(5, 6, 1, 7)
    assert_allclose(posterior.log_evidence, expected - np.log(6))


def test_infinite_noise_returns_the_prior():
    prior, slab = stats.binom(6, 0.6), stats.norm(1, 2)
    posterior = sparse_posterior(X, sigma=np.inf, dimension_prior=prior, slab=slab)
    assert_allclose(posterior.dimension_pmf, prior.pmf(range(7)))
    assert_allclose(posterior.mean, 0.6)
    assert_allclose(posterior.sd**2, 0.6 * 5 - 0.36)
    assert_allclose(posterior.interval(0.88).high, slab.ppf(0.9))
    assert_allclose(posterior.log_evidence, 0, atol=1e-12)


@pytest.mark.parametrize("slab", [stats.laplace(), stats.t(4)])
def test_zero_and_infinite_noise_are_limits(slab):
    limit = exact(X, sigma=[0, 1, np.inf, 2, 1, 0], slab=slab)
    near = exact(X, sigma=[1e-12, 1, 1e10, 2, 1, 1e-12], slab=slab)
    for name in ("inclusion", "sd", "lfsr", "median", "dimension_pmf"):
        assert_allclose(getattr(limit, name), getattr(near, name), atol=1e-5)
    assert_array_equal(limit.sample(3, rng=0)[:, [0, 5]], [[0.3, 0]] * 3)


def test_a_missing_prior_mean_is_refused_and_the_median_is_not():
    posterior = sparse_posterior([1, 9], sigma=[np.inf, 1], slab=stats.cauchy())
    assert posterior.median[0] == 0
    with pytest.raises(ValueError, match="no mean.*position 0"):
        _ = posterior.mean


def test_labels_reach_the_table_and_the_plot():
    series = pd.Series(X, index=["a", "b", "c", "d", r"$\bad{$", "f"])
    posterior = sparse_posterior(series, sigma=1)
    frame = posterior.to_frame(level=0.5)
    assert frame.index.equals(series.index)
    assert_array_equal(frame["high"], posterior.interval(0.5).high)
    ax = posterior.plot()
    ax.figure.canvas.draw()
    assert ax.texts[0].get_text() == r"$\bad{$"
    plt.close(ax.figure)


@pytest.mark.parametrize(
    "wrap",
    [
        pl.Series,
        pa.array,
        lambda v: pa.chunked_array([v]),
        lambda v: pl.DataFrame({"v": v}),
        lambda v: pa.table({"v": v}),
        pd.DataFrame,
        lambda v: v[:, None],
        lambda v: v[:, None].tolist(),
    ],
)
def test_columns_of_any_library_are_vectors(wrap):
    sigma, df = np.linspace(0.5, 2, 6), np.arange(3.0, 9)
    expected = sparse_posterior(X, sigma=sigma, df=df).mean
    assert_array_equal(sparse_posterior(wrap(X), sigma=wrap(sigma), df=wrap(df)).mean, expected)
    named = sparse_posterior(pd.DataFrame(X, index=list("abcdef")), sigma=pl.Series(sigma))
    assert named.to_frame().index.tolist() == list("abcdef")


def test_the_text_and_the_plot_show_what_was_learned():
    posterior = sparse_posterior(X, sigma=1)
    low, high = posterior.slab.icdf([0.05, 0.95])
    assert f"from {low:.3g} to {high:.3g}" in repr(posterior)
    assert f"probability {posterior.dimension_prior.weight:.3g}" in repr(posterior)
    assert "learned" not in repr(exact(X))
    figure, (left, right) = plt.subplots(1, 2)
    assert posterior.plot(left) is left
    assert "learned slab" in left.child_axes[0].get_xlabel()
    assert not exact(X).plot(ax=right).child_axes
    plt.close(figure)


def test_plot_skips_labels_that_would_overlap():
    series = pd.Series(0.0, index=[f"gene {i}" for i in range(1000)])
    series.iloc[[500, 501, 502, 900]] = 9.0, 9.02, 9.01, -8
    ax = sparse_posterior(series, sigma=1).plot()
    assert [text.get_text() for text in ax.texts] == ["gene 501", "gene 900"]
    plt.close(ax.figure)


def test_later_edits_cannot_change_the_result():
    x, sigma = X.copy(), np.ones(6)
    posterior = sparse_posterior(x, sigma=sigma)
    x[:], sigma[:] = 0, 5
    assert_array_equal(posterior.median, sparse_posterior(X, sigma=1).median)
    with pytest.raises(ValueError, match="read-only"):
        posterior.inclusion[0] = 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": [1, np.nan]}, "NaN at position 1"),
        ({"x": [np.inf, 1]}, "infinity at position 0"),
        ({"x": []}, "empty"),
        ({"x": [[1, 2]]}, "1-D"),
        ({"x": [1, 1e200]}, "above 1e\\+50 at position 1"),
        ({"sigma": -1}, "negative"),
        ({"sigma": [1, np.nan]}, "NaN at position 1"),
        ({"sigma": [1, 1, 1]}, "shape"),
        ({"sigma": "sd"}, "mad"),
        ({"sigma": None}, "mad"),
        ({"x": np.ones(30), "sigma": "mad"}, "is zero"),
        ({"x": np.arange(29), "sigma": "mad"}, "at least 30 values, and x has 29"),
        ({"sigma": "mad", "df": 4}, "df is for standard errors that you give"),
        ({"sigma": [1e-30, 1e30]}, "differ by more"),
        ({"df": 0}, "df must be a positive number"),
        ({"df": 4, "sigma": [0, 1]}, "estimate of 0 at position 0"),
        ({"x": pd.Series([1, 2]), "df": pd.Series([4, 4], index=[1, 0])}, "index"),
        ({"slab": stats.Normal}, "frozen continuous"),
        ({"slab": stats.Normal(sigma=[1, 2])}, "one distribution"),
        ({"slab": stats.Normal(sigma=-1)}, "invalid parameters"),
        ({"x": pd.Series([1, 2]), "sigma": pd.Series([1, 2], index=[1, 0])}, "index"),
        ({"dimension_prior": stats.randint(5, 9)}, "no mass on 0, ..., 2"),
        ({"dimension_prior": stats.randint(0, 2), "sigma": 0}, "no mass on 2"),
        ({"dimension_prior": stats.binom(2, 7)}, "NaN at k = 0"),
        ({"dimension_prior": stats.binom}, "failed"),
        ({"dimension_prior": BetaBinomial(3)}, "for n = 3"),
        ({"dimension_prior": 0.1}, "logpmf"),
        ({"dimension_prior": SimpleNamespace(logpmf=lambda k: 0.0)}, "one value for each"),
        ({"slab": "laplace"}, "frozen continuous"),
        ({"slab": stats.poisson(1)}, "frozen continuous"),
        ({"slab": stats.norm(scale=-1)}, "invalid parameters"),
        ({"slab": stats.t(-1)}, "invalid parameters"),
        ({"slab": stats.norm(scale=[1, 2])}, "one distribution"),
        ({"slab": stats.norm(scale=1e80)}, "differ by more"),
        ({"slab": stats.uniform(), "sigma": 0}, "outside the slab at position 1"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises(ValueError, match=message):
        sparse_posterior(**({"x": [1.0, 2.0], "sigma": 1} | change))


@pytest.mark.parametrize(
    ("method", "value"), [("interval", 1), ("discoveries", 0), ("sample", -1), ("sample", 1e12)]
)
def test_bad_options(method, value):
    with pytest.raises(ValueError, match="must be"):
        getattr(sparse_posterior(X, sigma=1), method)(value)
