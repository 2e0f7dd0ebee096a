"""The model, its spaces and the lower bounds, against dense algebra, mpmath and simulation."""

import itertools
from dataclasses import replace

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from companion import regression
from companion.regression import Parameter, Space

SPACE = Space(eigenvalue_bound=2, noise_bound=1, norm_bound=1, sparsity=4, independent=True)


def random_point(seed, p=6, correlation=0.0):
    rng = np.random.default_rng(seed)
    gamma, pi = rng.standard_normal((2, p - 1))
    sigma, sigma_v = rng.uniform(0.7, 1.3, 2)
    return Parameter(
        beta=0.4, gamma=gamma, pi=pi, sigma=sigma, sigma_v=sigma_v, correlation=correlation
    )


def covariance(theta):
    """Of (Z, W), from the definition."""
    k = np.arange(theta.p - 1)
    inner = theta.correlation ** np.abs(k - k[:, None])
    cross = inner @ theta.pi
    return np.block([[cross @ theta.pi + theta.sigma_v**2, cross], [cross[:, None], inner]])


@given(st.integers(0, 10**6), st.integers(2, 9), st.sampled_from([0, 0.6, -0.9]))
def test_eigenvalues_and_precision_row(seed, p, correlation):
    theta = random_point(seed, p, correlation)
    matrix = covariance(theta)
    np.testing.assert_allclose(theta.eigenvalue_range(), np.linalg.eigvalsh(matrix)[[0, -1]])
    np.testing.assert_allclose(theta.precision_row(), np.linalg.inv(matrix)[0], atol=1e-9)


def test_samples_are_white_after_the_factor():
    theta = random_point(0, correlation=0.6)
    X, y = theta.sample(40_000, rng=0)
    white = np.linalg.solve(theta.factor(), np.column_stack([X[:, 1:], X[:, 0], y]).T)
    np.testing.assert_allclose(np.cov(white), np.eye(7), atol=0.03)
    np.testing.assert_allclose(np.cov(X.T), covariance(theta), rtol=0.05, atol=0.05)


@pytest.mark.parametrize(
    ("change", "broken"),
    [
        ({"sigma_v": 1.5}, "eigenvalues"),
        ({"sigma": 1.1}, "noise"),
        ({"gamma": np.full(5, 0.5)}, "norm"),
        ({"pi": [0.1, 0.1, 0.1, 0.1, 0]}, "sparsity"),
        ({"correlation": 0.1}, "independence"),
        ({"beta": 0.2}, "beta"),
    ],
)
def test_membership_checks_each_condition(change, broken):
    theta = Parameter(beta=0, gamma=np.zeros(5), pi=[0.1, 0.1, 0.1, 0, 0])
    assert theta in SPACE.null(0)
    assert SPACE.null(0).violations(replace(theta, **change)) == [broken]


@given(st.integers(0, 10**6), st.floats(0, 0.1))
def test_divergence_matches_gaussian_integrals_over_all_supports(seed, shift):
    theta, n = random_point(seed), 7

    def precision(point):
        return np.linalg.inv(point.factor() @ point.factor().T)

    base = precision(theta)
    nulls = [
        precision(regression.null_point(theta, shift, support))
        for support in itertools.combinations(range(5), 2)
    ]
    det = np.linalg.det
    moments = [(det(a) * det(b) / det(base) / det(a + b - base)) for a in nulls for b in nulls]
    ours = regression.divergence(shift, n=n, p=6, s=4, ratio=theta.sigma_v / theta.sigma)
    assert ours == pytest.approx(np.mean(np.power(moments, n / 2)) - 1, abs=1e-8)


@pytest.mark.parametrize(("n", "p", "s"), [(10**4, 10**8, 120), (10**15, 10**40, 200)])
@pytest.mark.parametrize("d", [1e-9, 0.05, 0.2])
def test_divergence_matches_mpmath_at_huge_sizes(n, p, s, d):
    shift, m, choose = d * s * np.log(float(p)) / n, s // 2, mpmath.binomial
    with mpmath.workdps(120):
        step = mpmath.mpf(shift) * (1 + (1 - mpmath.mpf(shift)) ** 2) / m
        terms = (
            choose(m, k) * choose(p - 1 - m, m - k) * (1 - k * step) ** -n for k in range(m + 1)
        )
        exact = float(mpmath.fsum(terms) / choose(p - 1, m) - 1)
    assert regression.divergence(shift, n=n, p=p, s=s) == pytest.approx(exact, rel=1e-9, abs=0)


@given(st.floats(0.06, 0.99), st.integers(3, 30), st.floats(0.1, 10))
def test_power_bound_is_attained_by_a_two_point_experiment(power, digits, ratio):
    size = {"n": 10**6, "p": 10**digits, "s": 10, "ratio": ratio}
    shift = regression.undetectable_shift(power, **size)
    assert regression.power_bound(shift, **size) == pytest.approx(power, rel=1e-7)
    two_points = 0.05**2 / power + 0.95**2 / (1 - power) - 1
    assert regression.divergence(shift, **size) == pytest.approx(two_points, rel=1e-5)


def test_length_bound_is_the_area_above_the_power_bound():
    size = {"n": 10**4, "p": 10**8, "s": 120}
    shifts = np.linspace(0, 0.1, 1001)
    area = 2 * np.trapezoid([1 - regression.power_bound(h, **size) for h in shifts], shifts)
    assert regression.length_bound(**size) == pytest.approx(area, rel=1e-5)
    assert regression.length_bound(**size, max_shift=1e-4) == pytest.approx(1.9e-4, rel=0.01)


def test_length_bound_sees_a_power_that_rises_like_a_step():
    size = {"n": 22_000, "p": 10**58, "s": 140, "ratio": 0.75}
    start, end = (regression.undetectable_shift(x, **size) for x in (0.05 + 1e-8, 1 - 1e-8))
    shifts = np.append(0, np.linspace(start, end, 401))
    area = 2 * np.trapezoid([1 - regression.power_bound(h, **size) for h in shifts], shifts)
    assert regression.length_bound(**size) == pytest.approx(area, rel=1e-5)


@given(st.floats(0.01, 0.3), st.floats(0.5, 10))
def test_length_bound_is_the_oracles_when_few_columns_can_hide(alpha, ratio):
    z = stats.norm.isf(alpha)
    expected = 2 * (z * (1 - alpha) + stats.norm.pdf(z)) / (1e5 * ratio)
    least = regression.length_bound(n=10**10, p=100, s=2, ratio=ratio, alpha=alpha)
    assert least == pytest.approx(expected, rel=1e-5)


def test_compressed_samples_have_the_moments_of_raw_ones():
    theta = random_point(0, p=3, correlation=0.6)
    moments = []
    for draw in (theta.sample, theta.compressed_sample):
        X, y = draw(5, size=20_000, rng=len(moments))
        data = np.concatenate([X, y[..., None]], axis=-1)
        gram = data.mT @ data / data.shape[1]
        moments.append(np.column_stack([gram.reshape(-1, 16), np.linalg.det(gram)]))
    assert stats.ks_2samp(*moments).pvalue.min() > 1e-4


def test_noise_law_matches_simulation_and_its_normal_limit():
    noise = np.random.default_rng(0).standard_normal((40_000, 4, 7))
    largest = np.abs(np.mean(noise[..., 1:] * noise[..., :1], axis=1)).max(axis=1)
    threshold = regression.noise_threshold(0.3, n=4, columns=6)
    assert np.mean(largest > threshold) == pytest.approx(0.3, abs=0.01)
    with mpmath.workdps(30):
        expected = float(-mpmath.expm1(-(10**270) * mpmath.erfc(35.1 / mpmath.sqrt(2))))
    huge = regression.noise_exceedance(35.1e-10, n=10**20, columns=10**270)
    assert huge == pytest.approx(expected, rel=1e-6)
    assert regression.noise_exceedance(0, n=4, columns=6) == pytest.approx(1)


def test_oracle_power_matches_a_simulated_likelihood_ratio_test():
    z, noise = np.random.default_rng(0).standard_normal((2, 200_000, 3))
    null, alternative = (((m * z + noise) * z - z**2 / 2).sum(axis=1) for m in (0, 1))
    simulated = np.mean(alternative > np.quantile(null, 0.95))
    assert regression.oracle_power(1, n=3) == pytest.approx(simulated, abs=0.008)


@given(st.floats(0, 1e3), st.integers(6, 200))
def test_oracle_power_tends_to_that_of_a_normal_mean(size, digits):
    power = regression.oracle_power(size / 10 ** (digits / 2), n=10**digits)
    assert power == pytest.approx(stats.norm.cdf(size - stats.norm.isf(0.05)), abs=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: regression.null_point(random_point(0), 0.1, [1, 1]), "distinct"),
        (lambda: regression.null_point(random_point(0), 1, [1]), "too large"),
        (lambda: regression.null_point(random_point(0, 6, 0.5), 0.1, [1]), "independent"),
        (lambda: regression.null_point(random_point(0), 0.1, [5]), "from 0 to 4"),
        (lambda: regression.null_point(replace(random_point(0), sigma=0), 0.1, [1]), "positive"),
        (lambda: regression.null_point(replace(random_point(0), sigma=0.1), 0.5, [1]), "too large"),
        (lambda: regression.divergence(0.1, n=10, p=100, s=4, ratio=0), "ratio"),
        (lambda: random_point(0).compressed_sample(6), "n must be at least 7"),
        (lambda: regression.divergence(0.1, n=10, p=1e12, s=1e9), "s must be at most"),
        (lambda: regression.undetectable_shift(0.01, n=10, p=100, s=4), "power"),
        (lambda: Parameter(beta=0, gamma=[0], pi=[0, 0]), "gamma has 1"),
        (lambda: regression.null_point(random_point(0), 0.1, [0.5]), "list of positions"),
        (lambda: regression.null_point(random_point(0), -0.1, [1]), "shift"),
        (lambda: regression.oracle_power(-0.1, n=10), "shift"),
        (lambda: replace(random_point(0), sigma_v=0), "sigma_v"),
        (lambda: replace(random_point(0), correlation=1), "correlation"),
        (lambda: Parameter(beta=0, gamma=[np.nan], pi=[0]), "gamma"),
        (lambda: random_point(0).scaled(0), "factor"),
        (lambda: replace(SPACE, beta_range=(1, 0)), "beta_range"),
        (lambda: regression.printed_tuning(10, 10, replace(SPACE, sparsity=None)), "sparsity"),
        (lambda: SPACE.alternative(0, 0.1, zeta=0.4, kappa=0.1), "zeta"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()
