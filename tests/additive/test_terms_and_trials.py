import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from companion.additive import Sobolev, in_parameter_space, sample_model
from companion.additive.terms import term_moments
from companion.additive.trials import hiding_signal, paired_statistics


@pytest.mark.parametrize(("d", "r", "energy"), [(1, 2, 0), (1, 2, 3), (12, 0, 5), (40, 5, 60)])
def test_moments_match_quadrature(d, r, energy):
    law = stats.ncx2(d, energy) if energy else stats.chi2(d)
    centre = stats.chi2(d).expect(lb=d + r**2, conditional=True)
    first = law.expect(lambda x: x - centre, lb=d + r**2)
    second = law.expect(lambda x: (x - centre) ** 2, lb=d + r**2)
    np.testing.assert_allclose(term_moments(d, r, energy), [first, second - first**2], atol=1e-5)


def test_a_rare_null_term_keeps_its_variance():
    assert term_moments(2, 30, 0) == (0, pytest.approx(4 * np.exp(-451), rel=1e-8, abs=0))


@pytest.mark.parametrize("energy", [-1, np.nan, 1e13])
def test_a_bad_energy_is_named(energy):
    with pytest.raises(ValueError, match="energy"):
        term_moments(2, 1, energy)


@given(st.floats(0.3, 3), st.integers(1, 9), st.floats(1e-6, 1))
def test_no_allowed_signal_leaves_less_in_view(alpha, d, share):
    theta = hiding_signal(Sobolev(alpha), p=5, s=3, d=d, squared_norm=3 * share)
    assert in_parameter_space(theta, Sobolev(alpha), s=3)
    assert np.sum(theta**2) == pytest.approx(3 * share)
    k = np.arange(1.0, d + 4)
    least = optimize.linprog(k <= d, [k ** (2 * alpha)], [1], [k**0], [share]).fun
    assert np.sum(theta[:d, 0] ** 2) == pytest.approx(least, abs=1e-6)


def test_a_signal_too_large_for_the_space_is_refused():
    with pytest.raises(ValueError, match="squared_norm"):
        hiding_signal(Sobolev(1), p=5, s=2, d=3, squared_norm=2.1)


@pytest.mark.parametrize("r", [None, 2])
def test_paired_statistics_share_their_noise(r):
    theta = np.arange(12.0).reshape(3, 4) / 10
    found = paired_statistics(theta, n=9, d=2, r=r)(np.random.default_rng(0), 50)
    noise = sample_model(np.zeros((50, 3, 4)), n=9, rng=0)
    energy = 9 * np.stack([noise, noise + theta], axis=1)[:, :, :2] ** 2
    energy = energy.sum(axis=2)
    terms = energy if r is None else (energy - 8) * (energy >= 6)
    np.testing.assert_allclose(found, terms.sum(axis=2), atol=1e-9)
