"""Coverage in simulation. Each design needs one of the method's corrections to keep its level."""

import numpy as np
import pytest
from scipy import special, stats

from companion import coefficient_interval
from companion.regression import Parameter, null_point


def assert_covers(draw, runs, truth=1, **options):
    """Fail if a true coverage of .95 is rejected at level 1e-3."""
    rng = np.random.default_rng(0)
    results = [coefficient_interval(*draw(rng), 0, **options) for _ in range(runs)]
    assert sum(r.low <= truth <= r.high for r in results) >= stats.binom.ppf(1e-3, runs, 0.95)
    return results


def aligned(n, p, k, norm, correlation=0.0):
    """k equal entries in both pi and gamma. On correlated columns their signs alternate."""
    pi = norm / k**0.5 * (np.arange(p - 1) < k) * (-1.0 if correlation else 1) ** np.arange(p - 1)
    theta = Parameter(beta=1, pi=pi, gamma=pi, correlation=correlation)
    return lambda rng: theta.sample(n, rng=rng)


@pytest.mark.parametrize(
    "design",
    [
        pytest.param((100, 90, 89, 1), id="nearly square"),
        pytest.param((100, 200, 199, 1), id="all effects faint"),
        pytest.param((100, 150, 149, 6), id="a share above the usual bound"),
        pytest.param((100, 150, 149, 2, 0.7), id="effects that cancel"),
    ],
)
def test_the_default_covers_dense_confounding(design):
    assert_covers(aligned(*design), 80)


def test_effects_that_cancel_along_a_faint_chain():
    assert_covers(aligned(200, 400, 399, 1.3, 0.13), 80)


def test_the_interval_holds_the_one_that_leaves_out_borderline_controls():
    """Effects on the border of selection are those that a single set of controls gets wrong."""
    assert_covers(aligned(100, 120, 25, 3), 200)


@pytest.mark.parametrize("p", [10, 120])
def test_unequal_variances(p):
    def draw(rng):
        X = rng.standard_normal((150, p))
        return X, X[:, 0] + X[:, 0] ** 2 * rng.standard_normal(150)

    assert_covers(draw, 100)


def test_unequal_variances_behind_a_factor():
    def draw(rng):
        X = rng.standard_normal((150, 80))
        X[:, 1:] += (factor := rng.standard_normal(150))[:, None]
        return X, X[:, 0] + 10 * factor + X[:, 0] ** 2 * rng.standard_normal(150)

    assert_covers(draw, 80)


@pytest.mark.parametrize("p", [10, 120])
def test_fifteen_clusters_of_unequal_sizes(p):
    clusters = np.repeat(np.arange(15), np.arange(3, 18))

    def draw(rng):
        X = rng.standard_normal((150, p))
        X[:, 0] += 2 * rng.standard_normal(15)[clusters]
        return X, X[:, 0] + 2 * rng.standard_normal(15)[clusters] + rng.standard_normal(150)

    assert_covers(draw, 80, clusters=clusters)


@pytest.mark.parametrize("binary", ["column", "response"])
@pytest.mark.parametrize("p", [2, 90])
def test_logistic_means(binary, p):
    def draw(rng):
        X = rng.standard_normal((600, p))
        chance = special.expit(3 * X[:, 1] - 3)
        cases, curved = rng.random(600) < chance, 4 * chance + rng.standard_normal(600)
        X[:, 0], y = (cases, curved) if binary == "column" else (curved, cases)
        return X, y

    assert_covers(draw, 40, truth=0)


def test_a_binary_effect_is_a_difference_in_means():
    def draw(rng):
        X = rng.standard_normal((4000, 3))
        X[:, 0] = rng.random(4000) < special.expit(2 * X[:, 1])
        return X, rng.random(4000) < 0.2 * X[:, 0] + 0.8 * special.expit(2 * X[:, 1])

    assert max(r.high - r.low for r in assert_covers(draw, 20, truth=0.2)) < 0.1


@pytest.mark.parametrize("cases", [0, 1, 5])
@pytest.mark.parametrize("assumed", [{}, {"sparsity": 0}])
def test_rare_columns_are_neither_fitted_by_chance_nor_refused(cases, assumed):
    def draw(rng):
        X = rng.random((100, 300)) < 0.03
        X[0, 0] = True
        return X, rng.permutation(100) < cases if cases else rng.standard_normal(100)

    results = assert_covers(draw, 40, truth=0, **assumed)
    assert min(result.high - result.low for result in results) > 0.1


def test_the_default_is_short_when_nothing_predicts_the_column():
    """Least squares on the column alone has length 3.92 / sqrt(n).

    Telling a remainder from noise costs up to a factor sqrt(1 + p / n), which is 1.58 here.
    """
    results = assert_covers(aligned(200, 300, 1, 0), 40)
    assert np.mean([r.high - r.low for r in results]) < 1.1 * 1.58 * 3.92 / 200**0.5


def least_favourable(p, shift, m):
    zero = np.zeros(p - 1)
    return null_point(Parameter(beta=1, pi=zero, gamma=zero), shift, np.arange(m))


def test_a_given_sparsity_covers_under_the_least_favourable_construction():
    theta = least_favourable(400, 0.3, 30)
    assert_covers(lambda rng: theta.sample(200, rng=rng), 60, theta.beta, sparsity=30)
    with pytest.raises(AssertionError):
        assert_covers(lambda rng: theta.sample(200, rng=rng), 30, theta.beta, sparsity=0)


def test_known_precision_covers_when_the_row_is_dense():
    theta = least_favourable(300, 0.4, 299)
    row = theta.precision_row()
    assert_covers(lambda rng: theta.sample(100, rng=rng), 200, theta.beta, precision=row)
