import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from companion.additive import Exponential, FiniteRank, Sobolev
from companion.additive.adaptive import (
    adaptation_cost,
    adaptive_lower_rate,
    adaptive_upper_rate,
    dense_adaptive_rate,
    ingster_lepski_rate,
    least_dense,
    smoothness_grid,
    sparse_adaptive_rate,
    sparsity_grid,
    truncation_grid,
)

K = np.arange(1, 2**17)
SPACES = [
    (Sobolev(0.3), K**-0.6),
    (Sobolev(1), K**-2.0),
    (Sobolev(3), K**-6.0),
    (Exponential(0.3), np.exp(-0.3 * (K - 1))),
    (FiniteRank(37), 1.0 * (K <= 37)),
    ([1, 1, 1, 0.5, 0.5, 0.01], np.pad([1, 1, 1, 0.5, 0.5, 0.01], (0, len(K) - 6))),
]
SPACES = [(spectrum, mu, -mu / np.sqrt(K)) for spectrum, mu in SPACES]
spaces = st.sampled_from(range(len(SPACES))).map(SPACES.__getitem__)


def gaussian_kernel(x, y):
    return np.exp(-((x - y) ** 2))


def every_truncation(rising, p, n, a):
    """Definition 4 for s = 1, ..., p along the last axis."""
    levels = np.sqrt(np.log1p(p * np.asarray(a)[..., None] / np.arange(1, p + 1) ** 2)) / n
    return np.searchsorted(rising, -levels) + 1


@settings(max_examples=300)
@given(spaces, st.integers(1, 400), st.floats(0.01, 300), st.floats(0.2, 9), st.integers(1, 400))
def test_grid_matches_enumeration(space, p, n, a, least):
    for first in (1, min(least, p)):
        truncations = every_truncation(space[2], p, n, a)[first - 1 :]
        expected = np.unique(np.ceil(np.log2(truncations)))
        found = truncation_grid(space[0], p=p, n=n, a=a, least=first)
        np.testing.assert_array_equal(found, expected)


@settings(max_examples=150)
@given(spaces, st.integers(1, 120), st.floats(0.01, 300))
def test_cost_matches_a_fine_search(space, p, n):
    a = np.arange(1, 4, 0.002)
    octaves = np.ceil(np.log2(every_truncation(space[2], p, n, a)))
    sizes = 1 + (np.diff(octaves) > 0).sum(axis=1)
    expected = a[1 + np.log(sizes) >= a].max()
    assert adaptation_cost(space[0], p=p, n=n) == pytest.approx(expected, abs=0.0021)


@pytest.mark.parametrize("digits", [1000, 100_000])
def test_sobolev_cost_at_huge_p_matches_the_closed_form(digits):
    octaves = 0.2 * (digits * math.log2(10) + math.log2(digits * math.log(10)))
    cost = adaptation_cost(Sobolev(1), p=10**digits, n=10**400)
    assert cost == pytest.approx(1 + math.log(octaves), abs=0.005)


@given(st.integers(1, 10**40), st.integers(1, 64))
def test_sparsity_grid_is_the_powers_below_the_edge(p, quarters):
    expected = [k for k in range(80) if 4 * 4**k < p * quarters]
    assert list(sparsity_grid(p=p, a=quarters / 4)) == expected
    s = least_dense(p, quarters / 4)
    assert 4 * (s - 1) ** 2 < p * quarters <= 4 * s**2


@pytest.mark.parametrize(("p", "n", "alpha"), [(1, 1e3, 1), (10**6, 1e5, 0.5), (50, 40, 2)])
def test_smoothness_grid_ends_just_past_the_roughest_truncation(p, n, alpha):
    end = (n * p / math.sqrt(p * math.log(math.log(n * p)))) ** (2 / (4 * alpha + 1))
    grid = smoothness_grid(p=p, n=n, alpha_min=alpha)
    assert grid[0] == 0
    assert end <= 2 ** grid[-1] < 2 * end


@given(spaces, st.integers(1, 400), st.integers(1, 400), st.floats(20, 300))
def test_sparsity_rates_match_their_definitions(space, p, s, n):
    spectrum, mu, rising = space
    s, a = min(s, p), adaptation_cost(spectrum, p=p, n=n)
    cost = math.log1p(p * a / s**2)
    search = cost / n * (s * s < p * a)
    gamma = np.minimum(mu, np.sqrt(K * cost) / n).max()
    tau = math.sqrt(every_truncation(rising, p, n, a)[s - 1] * cost) / n
    sizes = {"p": p, "s": s, "n": n}
    assert adaptive_lower_rate(spectrum, **sizes).squared == pytest.approx(s * max(search, gamma))
    assert adaptive_upper_rate(spectrum, **sizes).squared == pytest.approx(s * max(search, tau))


def test_smoothness_rates_match_their_definitions():
    log, p, s, n, power = math.log, 1e6, 20, 1e9, -6 / 7
    dense = s * (n * s / (p * log(log(n * p))) ** 0.5) ** power
    cost = log(p * log(log(n)))
    sparse = s * cost / n + s * (n / cost**0.5) ** power
    upper = s * log(p) / n + s * (n / log(p * log(n)) ** 0.5) ** power
    rates = dense_adaptive_rate, sparse_adaptive_rate, ingster_lepski_rate
    found = [rate(1.5, p=p, s=s, n=n).squared for rate in rates]
    np.testing.assert_allclose(found, [dense, sparse, upper], rtol=1e-12)
    for rate in rates:
        assert math.isfinite(rate(1, p=1, s=1, n=0.5).log_squared)
        assert -2e3 < rate(1, p=10**400, s=3, n=10**1000).log_squared < -1e3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: adaptation_cost(Sobolev(1), p=0, n=10), "p must"),
        (lambda: adaptation_cost(Sobolev(1), p=5, n=-1), "n must"),
        (lambda: truncation_grid(Sobolev(1), p=5, n=10, a=0), "a must"),
        (lambda: truncation_grid(Sobolev(1), p=5, n=10, a=1, least=6), "least must"),
        (lambda: adaptation_cost(gaussian_kernel, p=5, n=1e30), "known only down to"),
        (lambda: least_dense(5, math.nan), "a must"),
        (lambda: smoothness_grid(p=5, n=10, alpha_min=-1), "alpha_min must"),
        (lambda: dense_adaptive_rate(0, p=5, s=1, n=10), "alpha must"),
        (lambda: adaptive_upper_rate(Sobolev(1), p=5, s=6, n=10), "s must"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
