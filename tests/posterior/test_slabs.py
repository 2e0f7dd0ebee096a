"""The law of one nonzero mean against mpmath's quadrature, and closed forms against quadrature."""

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from companion.posterior import Binomial, sparse_posterior

SLABS = {
    "laplace": (stats.laplace(scale=2), lambda t: -abs(t) / 2 - mp.log(4), [0]),
    "shifted laplace": (stats.laplace(-1, 0.5), lambda t: -2 * abs(t + 1), [-1]),
    "narrow laplace": (stats.laplace(0, 1e-5), lambda t: mp.log(5e4) - 1e5 * abs(t), [0]),
    "normal": (stats.norm(1, 3), lambda t: -((t - 1) ** 2) / 18 - mp.log(18 * mp.pi) / 2, []),
    "cauchy": (stats.cauchy(0.5, 1), lambda t: -mp.log(mp.pi * (1 + (t - 0.5) ** 2)), [0.5]),
    "t": (stats.t(3), lambda t: mp.log(6 * mp.sqrt(3) / mp.pi / (3 + t * t) ** 2), [0]),
    "uniform": (stats.uniform(-2, 5), lambda t: -mp.log(5), []),
    "pole": (stats.gamma(0.5), lambda t: -t - mp.log(mp.pi * t) / 2, []),
    "quartic": (stats.gennorm(4), lambda t: mp.log(2 / mp.gamma(0.25)) - t**4, [0]),
    "stretched": (
        stats.gennorm(1.5),
        lambda t: mp.log(0.75 / mp.gamma(mp.mpf(2) / 3)) - abs(t) ** 1.5,
        [0],
    ),
}


def nonzero(x, sigma, slab):
    """The posterior when every mean is known to be nonzero."""
    n = np.size(x)
    return sparse_posterior(x, sigma=sigma, slab=slab, dimension_prior=stats.randint(n, n + 1))


@pytest.mark.parametrize("x", [-0.7, 41.0, 1e6])
@pytest.mark.parametrize("name", SLABS)
def test_conditional_law_matches_mpmath(name, x):
    slab, log_density, kinks = SLABS[name]
    posterior = nonzero([x], 1, slab)
    (low,), (high,) = posterior.interval(0.9)
    # The answer only places the breakpoints: were it misplaced, the moments would disagree.
    centre, sd = posterior.mean[0], posterior.sd[0]
    start, stop = np.clip(centre + sd * np.array([-60, 60]), *slab.support())
    cuts = [*(centre + sd * np.array([-8, 8])), *kinks, 0, low, high]
    cuts = sorted({start, stop, *(cut for cut in cuts if start < cut < stop)})
    with mp.workdps(28):
        peak = log_density(mp.mpf(centre)) - (x - mp.mpf(centre)) ** 2 / 2
        cache = {}

        def integral(power, end=np.inf):
            def f(t):
                if t not in cache:
                    cache[t] = mp.exp(log_density(t) - (x - t) ** 2 / 2 - peak) / sd
                return cache[t] * ((t - centre) / sd) ** power

            points = [cut for cut in cuts if cut <= end]
            return mp.quad(f, points, maxdegree=5) if len(points) > 1 else 0

        total = integral(0)
        evidence = float(mp.log(total * sd) + peak - mp.log(2 * mp.pi) / 2)
        first, second = float(integral(1) / total), float(integral(2) / total)
        below = [float(integral(0, end) / total) for end in (low, high, 0)]
    assert_allclose(posterior.log_evidence, evidence, atol=1e-10, rtol=1e-14)
    assert abs(first * sd) < 2e-9
    assert_allclose(second, 1, rtol=1e-7)
    assert_allclose(below[:2], [0.05, 0.95], atol=2e-9)
    assert_allclose(posterior.lfsr, min(below[2], 1 - below[2]), atol=1e-10)


@given(
    st.sampled_from(["normal", "laplace", "cauchy"]),
    st.floats(-30, 30) | st.floats(-1e6, 1e6),
    st.floats(-3, 2),
    st.floats(-100, 100),
    st.sampled_from([0, 0.3, -2]),
)
def test_quadrature_matches_the_closed_forms(family, z, log_scale, log_unit, loc):
    sigma = 10**log_unit
    loc, scale = loc * sigma, 10**log_scale * sigma
    closed, general = {
        "normal": (stats.norm(loc, scale), stats.gennorm(2, loc, scale * np.sqrt(2))),
        "laplace": (stats.laplace(loc, scale), stats.gennorm(1, loc, scale)),
        "cauchy": (stats.cauchy(loc, scale), stats.t(1, loc, scale)),
    }[family]
    one, other = (sparse_posterior([z * sigma], sigma=sigma, slab=s) for s in (closed, general))
    assert_allclose(one.log_odds, other.log_odds, atol=1e-9, rtol=1e-9)
    assert_allclose(one.lfsr, other.lfsr, atol=1e-9)
    for name in ("mean", "sd", "median"):
        assert_allclose(getattr(one, name) / sigma, getattr(other, name) / sigma, 0, 1e-8)


@pytest.mark.parametrize("spread", [0, 0.5])
def test_interpolation_over_many_coordinates_matches_the_closed_form(spread):
    rng = np.random.default_rng(0)
    n = 20_000
    sigma = np.exp(spread * rng.uniform(-1, 1, n))
    x = sigma * rng.normal(size=n) * np.where(np.arange(n) < 100 / (spread + 0.01), 4, 1)
    x[:2] = 1e6, -300
    one, other = (
        sparse_posterior(x, sigma=sigma, slab=slab, dimension_prior=Binomial(n, 0.1))
        for slab in (stats.norm(0, 3), stats.gennorm(2, 0, 3 * np.sqrt(2)))
    )
    for name in ("inclusion", "mean", "sd", "lfsr", "median"):
        assert_allclose(getattr(one, name), getattr(other, name), atol=1e-9, rtol=1e-14)
    assert_allclose(one.log_evidence, other.log_evidence, rtol=1e-13)


@pytest.mark.parametrize(
    ("new", "old"),
    [
        (stats.Normal(mu=1, sigma=3), stats.norm(1, 3)),
        (3 * stats.Normal() + 1, stats.norm(1, 3)),
        (stats.Uniform(a=-1, b=4), stats.uniform(-1, 5)),
        (2 * stats.make_distribution(stats.laplace)(), stats.laplace(scale=2)),
        (stats.make_distribution(stats.t)(df=4), stats.t(4)),
        (stats.Mixture([stats.Uniform(a=-2, b=0), stats.Uniform(a=0, b=2)]), stats.uniform(-2, 4)),
    ],
)
def test_new_scipy_classes_match_the_frozen_ones(new, old):
    x, sigma = [0.2, -3.0, 7.0, 1.5, 1.0], [1, 0.5, 2, 0, np.inf]
    one, other = (nonzero(x, sigma, slab) for slab in (new, old))
    assert_allclose(one.to_frame(), other.to_frame(), atol=1e-8)
    assert_allclose(one.log_evidence, other.log_evidence, atol=1e-9)


@given(
    st.lists(
        st.tuples(st.floats(-12, 0), st.floats(-20, 20), st.floats(-3, 3)), min_size=1, max_size=5
    ),
    st.floats(-30, 30) | st.sampled_from([1e3, -1e6]),
    st.floats(0.01, 1 - 1e-9),
)
def test_a_mixture_of_normals_matches_mpmath(parts, x, level):
    weights, locs, scales = np.transpose(parts)
    weights, scales = np.exp(weights) / np.exp(weights).sum(), 10**scales
    normals = [stats.Normal(mu=m, sigma=s) for m, s in zip(locs, scales, strict=True)]
    slab = stats.Mixture(normals, weights=weights)
    posterior = sparse_posterior([x], sigma=2, slab=slab, dimension_prior=Binomial(1, 0.5))
    given_nonzero = nonzero([x], 2, slab)
    with mp.workdps(40):
        w, m, v = (np.array([mp.mpf(a) for a in row]) for row in (weights, locs, scales**2))
        w = w * [mp.npdf(x, a, mp.sqrt(b + 4)) for a, b in zip(m, v, strict=True)]
        log_factor, w = mp.log(w.sum() / mp.npdf(x, 0, 2)), w / w.sum()
        m, v = (x * v + 4 * m) / (v + 4), 4 * v / (v + 4)

        def cdf(t):
            return w @ [mp.ncdf(t, a, mp.sqrt(b)) for a, b in zip(m, v, strict=True)]

        assert_allclose(posterior.log_odds, float(log_factor), atol=1e-9, rtol=1e-9)
        assert_allclose(given_nonzero.mean, float(w @ m), atol=1e-8, rtol=0)
        assert_allclose(given_nonzero.sd, float(mp.sqrt(w @ (v + (m - w @ m) ** 2))), atol=1e-8)
        assert_allclose(given_nonzero.lfsr, float(min(cdf(0), 1 - cdf(0))), atol=1e-9)
        tail = (1 - level) / 2
        for (end,), below in zip(given_nonzero.interval(level), (tail, 1 - tail), strict=True):
            assert cdf(end - 1e-8) - 1e-14 <= below <= cdf(end + 1e-8) + 1e-14


def test_a_pole_away_from_zero():
    # The arcsine law is that of cos(angle) for a uniform angle.
    theta = 1 + np.cos(np.pi * (np.arange(200) + 0.5) / 200)
    likelihood = stats.norm.pdf(2.5 - theta)
    posterior = nonzero([2.5], 1, stats.arcsine(0, 2))
    assert_allclose(posterior.mean, likelihood @ theta / likelihood.sum(), atol=1e-9, rtol=0)
    assert_allclose(posterior.log_evidence, np.log(likelihood.mean()), atol=1e-9)


@pytest.mark.parametrize(("shape", "loc"), [(0.02, 0), (0.15, 0), (0.2, 0), (0.25, 0), (0.2, -1)])
def test_a_sharp_pole_keeps_its_mass_whatever_the_rounding(shape, loc):
    x, sigma = np.arange(-20, 41) / 10, 0.7
    prior, slab = Binomial(x.size, 0.5), stats.gamma(shape, loc)
    posterior = sparse_posterior(x, sigma=sigma, slab=slab, dimension_prior=prior)
    # A gamma density times a normal one integrates to a parabolic cylinder function.
    z = (x - loc) / sigma
    cylinder = [float(mp.log(mp.pcfd(-shape, sigma - value))) for value in z]
    exact = cylinder + shape * np.log(sigma) + (sigma - z) ** 2 / 4 + ((x / sigma) ** 2 - z**2) / 2
    assert_allclose(posterior.log_odds, exact, atol=1e-8, rtol=0)


def test_a_density_that_underflows_is_refused():
    with pytest.raises(ValueError, match="cannot be integrated at x = 5000"):
        sparse_posterior([5000.0], sigma=1, slab=stats.hypsecant())
