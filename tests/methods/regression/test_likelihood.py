"""The random-effects likelihood, against dense linear algebra and a general optimiser."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg, optimize, stats

from companion import coefficient_interval
from companion.methods.regression.columns import Columns
from companion.methods.regression.least_squares import Regression
from companion.methods.regression.likelihood import Likelihood
from companion.methods.regression.neighbours import decorrelation
from companion.methods.regression.spectrum import Spectrum
from companion.regression import Parameter


def dense(n, p, seed, correlation=0.0):
    pi = np.random.default_rng(seed).normal(0, p**-0.5, p - 1)
    return Parameter(beta=1, pi=pi, gamma=pi, correlation=correlation).sample(n, rng=seed)


def unit(X):
    X = X - X.mean(axis=0)
    return X / np.linalg.norm(X, axis=0)


def contrasts(X, controls):
    """The eigenvalues of the kernel without column 0, and its eigenvectors, given the controls."""
    n, p = X.shape
    outside = linalg.null_space(np.column_stack([np.ones(n), X[:, controls]]).T)
    W = outside.T @ unit(X)[:, 1:]
    values, vectors = np.linalg.eigh(W @ W.T * (n - 1) / p)
    return values, outside @ vectors


@settings(max_examples=20)
@given(st.integers(0, 10**6), st.sampled_from([30, 70, 400]), st.integers(0, 3))
def test_the_scatter_is_that_of_generalised_least_squares_without_the_target(seed, p, k):
    X, y = dense(50, p, seed)
    spectrum, controls = Spectrum(Columns(X)), list(range(1, k + 1))
    data = unit(np.column_stack([X[:, controls], X[:, 0], y]))
    if spectrum.correlated:
        return
    values, vectors = contrasts(X, controls)
    z, y = data[:, -2:].T @ vectors
    ratios = np.array([0, 0.03, 0.7, 5, 100])
    weights = 1 / (1 + ratios[:, None] * values)
    *scatter, volume = spectrum.scatter(data, 0)(ratios)
    np.testing.assert_allclose(scatter, [z * z, z * y, y * y] @ weights.T, rtol=1e-3, atol=1e-5)
    np.testing.assert_allclose(volume - volume[0], -np.log(weights).sum(axis=1), atol=3e-3)


def test_the_target_leaves_a_decorrelated_kernel_too():
    """Were it left in, generalised least squares at a huge ratio would fit it exactly."""
    X, y = dense(240, 120, 0, correlation=0.5)
    spectrum, data = Spectrum(Columns(X)), unit(np.column_stack([X[:, 30], y]))
    assert spectrum.correlated and spectrum.dimension == 239
    left = np.linalg.lstsq(unit(np.delete(X, 30, axis=1)), data[:, 0])[1][0]
    assert spectrum.scatter(data, 30)(np.array([999.0]))[0, 0] == pytest.approx(left, rel=0.25)


@pytest.mark.parametrize(("n", "p", "share"), [(150, 100, 1), (150, 300, 0.4), (600, 900, 0.8)])
def test_the_ends_are_where_the_raw_likelihood_falls_by_the_critical_value(n, p, share):
    X, y = dense(n, p, 1)
    columns, (values, vectors) = Columns(X), contrasts(X, [1, 2])
    response = unit(y[:, None])[:, 0]
    fit = Regression(columns, [1, 2, 0], response).coefficient(0)
    error = np.linalg.norm(fit.weights) * np.linalg.norm(fit.residual) / np.sqrt(n - 4)
    classical = SimpleNamespace(of=lambda *_: (error, n - 4))
    profile = Likelihood.of(fit, classical, Spectrum(columns), 0, n).profile(share, 0.05)
    z, y = np.sqrt(n) * unit(X)[:, 0] @ vectors, np.sqrt(n) * response @ vectors

    def deviance(beta):
        def of(theta):  # noise variances, and a triangular root of the covariance of the effects
            (v, e), (a, b, c), r = np.exp(theta[:2]), theta[2:], y - beta * z
            zz, zr, rr = (
                v + values * a * a * v,
                values * a * b * v**0.5,
                e + values * (b * b + c * c),
            )
            determinant = zz * rr - zr**2
            form = (rr * z * z - 2 * zr * z * r + zz * r * r) / determinant
            return np.sum(np.log(determinant) + form)

        bounds = [(-9, 3)] * 2 + [(0, np.sqrt(share / max(1 - share, 1e-3))), (-9, 9), (0, 9)]
        starts = [[-1, -2, 0.5, b, 0.2] for b in (-0.3, 0.3)]
        return min(optimize.minimize(of, start, bounds=bounds).fun for start in starts)

    low, high = profile.ends(0.05)
    least = optimize.minimize_scalar(deviance, bounds=(low, high), options={"xatol": 1e-3})
    assert profile.best().estimate == pytest.approx(least.x, abs=(high - low) / 25)
    roots = np.sqrt([deviance(end) - least.fun for end in (low, high)])
    assert roots == pytest.approx(stats.t.isf(0.025, n - 4), rel=0.04)


def test_decorrelation_whitens_a_chain_in_any_order():
    X = dense(400, 101, 0, correlation=0.7)[0][:, 1:]
    order = np.random.default_rng(0).permutation(100)
    transform = decorrelation(unit(X[:, order]).astype(np.float32), 399).toarray()
    covariance = transform @ 0.7 ** np.abs(order[:, None] - order) @ transform.T
    assert np.linalg.cond(covariance) < 3  # 32 before


@pytest.mark.parametrize("correlation", [0.15, 0.6, 0.99])
def test_alternating_effects_show_after_decorrelation(correlation):
    """On independent unit columns, the squared covariances with a sum add up to its variance."""
    covariance = linalg.toeplitz(correlation ** np.arange(500))
    X = np.random.default_rng(0).standard_normal((200, 500)) @ np.linalg.cholesky(covariance).T
    effects = (-1.0) ** np.arange(500)
    shown = decorrelation(unit(X).astype(np.float32), 199) @ covariance @ effects
    assert shown @ shown == pytest.approx(effects @ covariance @ effects, rel=0.2)


@pytest.mark.parametrize("correlation", [0, 0.07])
def test_a_chain_is_noticed_though_none_of_its_links_is(correlation):
    for seed in range(5):
        X = dense(200, 500, seed, correlation)[0][:, 1:]
        assert Spectrum(Columns(X)).correlated == (correlation > 0)


def test_leading_factors_are_adjusted_for_exactly():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, 3)) @ rng.standard_normal((3, 300))
    assert Spectrum(Columns(X + rng.standard_normal(X.shape))).dimension == 99 - 3


@pytest.mark.parametrize("rank", [1, 3, 20])
def test_a_table_of_low_rank_gives_least_squares_on_its_span(rank):
    rng = np.random.default_rng(rank)
    factors, noise = rng.standard_normal((80, rank)), rng.standard_normal((2, 80))
    z = factors.sum(axis=1) + noise[0]
    y = z + factors.sum(axis=1) + noise[1]
    result = coefficient_interval(
        np.column_stack([z, factors @ rng.normal(size=(rank, 200))]), y, 0
    )
    exact = coefficient_interval(np.column_stack([z, factors]), y, 0)
    assert result.estimate == pytest.approx(exact.estimate, abs=exact.standard_error / 2)
    assert 0.8 < (result.high - result.low) / (exact.high - exact.low) < 1.3


def test_a_column_that_the_others_nearly_determine_costs_no_more_than_least_squares():
    """In one of these tables, the column's trace in the factors would hide its residual."""
    ratios = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(90, 60)) / np.arange(1, 61)
        X, y = X @ np.linalg.qr(rng.normal(size=(60, 60)))[0], rng.normal(size=90)
        ours, full = coefficient_interval(X, y, 0), coefficient_interval(X, y, 0, sparsity=60)
        assert (ours.method, full.method) == ("random effects", "least squares")
        ratios.append((ours.high - ours.low) / (full.high - full.low))
    assert max(ratios) < 1.5
