import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from companion.additive import Exponential, FiniteRank, Kernel, Sobolev, separation_rate

K = np.arange(1, 200_001)
SPECTRA = [
    (Sobolev(0.7), K**-1.4),
    (FiniteRank(5), (K <= 5) * 1.0),
    (Exponential(0.3, 0.8), np.exp(-0.3 * (K**0.8 - 1))),
    ([8, 4, 4, 1, 0], np.pad([1, 0.5, 0.5, 0.125], (0, len(K) - 4))),
]


@given(st.sampled_from(SPECTRA), st.integers(1, 10**4), st.floats(0, 1), st.floats(-1, 5))
def test_rate_matches_enumeration(pair, p, share, log_n):
    (spectrum, mu), s, n = pair, max(1, round(p**share)), 10**log_n
    cost = math.log1p(p / s**2)
    noise = np.sqrt(K * cost) / n
    gamma = np.minimum(mu, noise).max()
    rate = separation_rate(spectrum, p=p, s=s, n=n)
    assert rate.truncation == K[mu <= noise][0]
    assert rate.gamma == pytest.approx(gamma)
    assert rate.squared == pytest.approx(s * min(1, gamma + (s * s < p) * cost / n))


@pytest.mark.parametrize(
    ("s", "n", "regime"),
    [(1, 10, "trivial"), (1, 100, "tail"), (1, 1e6, "bulk"), (1e4, 1e6, "dense")],
)
def test_regimes(s, n, regime):
    assert separation_rate(Sobolev(1), p=1e8, s=s, n=n).regime == regime


def test_huge_sizes_follow_the_sobolev_formula():
    rate = separation_rate(Sobolev(1), p=1e300, s=1e300, n=1e300)
    assert math.log10(rate.squared) == pytest.approx(300 - 0.8 * 450)
    assert math.log10(rate.truncation) == pytest.approx(0.4 * 450)


@pytest.mark.parametrize("kernel", [min, lambda x, y: 5 + 3 * np.minimum(x, y)])
def test_centred_brownian_kernel_is_sobolev(kernel):
    k = np.array([1, 2, 10, 80, 10**6])
    np.testing.assert_allclose(Kernel(kernel, nodes=512).eigenvalues(k), 1.0 / k**2, rtol=5e-3)


def test_polynomial_kernel_has_its_rank_and_refuses_what_it_cannot_know():
    kernel = Kernel(lambda x, y: (1 + x * y) ** 2, nodes=256)
    # The centred x and x^2 have this covariance, and the kernel weights them by 2 and 1.
    exact = np.sort(np.linalg.eigvals(np.diag([2, 1]) @ [[1 / 12, 1 / 12], [1 / 12, 4 / 45]]))
    np.testing.assert_allclose(
        kernel.eigenvalues([1, 2, 3]), [1, exact[0] / exact[1], 0], rtol=1e-7
    )
    with pytest.raises(ValueError, match="spectrum.*known only down to"):
        separation_rate(kernel, p=10, s=1, n=1e30)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"s": 11}, "s must be at most p"),
        ({"s": 1.5}, "s must be a whole"),
        ({"p": np.nan}, "p must be finite"),
        ({"n": -1}, "n must be above 0"),
        ({"spectrum": [1, 0.1, 0.5]}, "eigenvalues must not rise.*position 2"),
        ({"spectrum": [1, np.nan]}, "eigenvalues has NaN"),
        ({"spectrum": [1, -1]}, "eigenvalues.*negative"),
        ({"spectrum": Sobolev}, "spectrum must be an instance"),
        ({"spectrum": lambda x, y: x}, "kernel must be symmetric"),
        ({"spectrum": lambda x, y: 1}, "kernel is constant"),
        ({"spectrum": lambda x, y: abs(x - y)}, "kernel must be positive"),
    ],
)
def test_bad_input_names_the_argument(change, cause):
    with pytest.raises(ValueError, match=cause):
        separation_rate(**{"spectrum": Sobolev(1), "p": 10, "s": 1, "n": 100} | change)
