import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

from companion import additive
from companion.additive import FiniteRank, Sobolev, detection_limits, sample_model
from companion.additive.weighted import _at_most


@settings(max_examples=25)
@given(st.floats(0.5, 3), st.floats(2, 12), st.floats(3, 8), st.floats(0, 1))
@example(3, 12, 3, 0.5)
@example(0.5, 12, 8, 1)
def test_limits_are_within_a_factor_of_one_and_a_half(alpha, log_p, log_n, share):
    p = int(10**log_p)
    limits = detection_limits(Sobolev(alpha), p=p, s=min(p, round(p**share)), n=10**log_n)
    assert limits.lower <= limits.upper <= 1.5 * limits.lower
    assert limits.prior.lies_in(Sobolev(alpha))


def test_one_coordinate_matches_the_closed_form():
    def risk(z):
        cut = np.arccosh(np.exp(z * z / 2)) / z
        return 2 * stats.norm.sf(cut) + stats.norm.cdf(cut - z) - stats.norm.cdf(-cut - z)

    exact = optimize.brentq(lambda z: risk(z) - 0.2, 1, 9) ** 2 / 100
    limits = detection_limits(FiniteRank(1), p=1, s=1, n=100)
    assert 0.998 * exact <= limits.lower <= exact <= limits.upper <= 1.01 * exact


@pytest.mark.parametrize("s", [1, 6, 60])
def test_the_stated_test_keeps_its_risk_on_the_raw_model(s):
    spectrum, p, n, size = Sobolev(1), 60, 300, 6000
    limits = detection_limits(spectrum, p=p, s=s, n=n)
    d, share = int(limits.test.counts.sum()), limits.upper / s
    hidden = spectrum.eigenvalues(d + 1)
    signals = np.zeros((3, d + 9, p))
    draw = additive.tapered_prior(spectrum, p=p, s=s, squared_norm=limits.upper).sample(rng=0)
    signals[0, : len(draw)] = draw
    signals[1:, 0, :s] = np.sqrt((share - hidden) / (1 - hidden))
    signals[2, 0] = np.eye(p)[0] * min(np.sqrt(s) * signals[1, 0, 0], 1)
    noise = sample_model(np.zeros((size, d + 9, p)), n=n, rng=1)
    level = limits.test.rejects(noise, n=n).mean()
    assert level == pytest.approx(limits.test.level, abs=0.016)
    risks = [level + 1 - limits.test.rejects(noise + theta, n=n).mean() for theta in signals]
    assert 0.15 < max(risks) < 0.2 + 0.022


def test_the_trivial_regime_gives_s():
    limits = detection_limits(Sobolev(1), p=1e12, s=3, n=10)
    assert (limits.lower, limits.upper, limits.test) == (pytest.approx(3), 3, None)


@pytest.mark.parametrize("trials", [[3, 5, 40], [900, 2000, 30_000]])
def test_binomial_sums_match_a_full_convolution(trials):
    chances, pmf = np.array([0.9, 0.4, 0.02]), [1.0]
    for size, chance in zip(trials, chances, strict=True):
        pmf = np.convolve(pmf, stats.binom.pmf(np.arange(min(size, 2000) + 1), size, chance))
    most = int(trials @ chances)
    assert _at_most(most, np.array(trials, float), chances) == pytest.approx(pmf[: most + 1].sum())


@pytest.mark.parametrize("change", [{"risk": 1}, {"p": 1e15}, {"s": 11}, {"n": np.nan}])
def test_bad_input_names_the_argument(change):
    with pytest.raises(ValueError, match=f"^{next(iter(change))} must"):
        detection_limits(Sobolev(1), **{"p": 10, "s": 1, "n": 100} | change)
