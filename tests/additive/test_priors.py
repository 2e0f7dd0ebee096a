import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from companion.additive import (
    Exponential,
    FiniteRank,
    Sobolev,
    SparsePrior,
    flat_prior,
    in_parameter_space,
    sample_model,
    tapered_prior,
)


@pytest.mark.parametrize("blocks", [False, True])
def test_second_moment_matches_enumeration(blocks):
    supports = (
        itertools.product([0, 1], [2, 3, 4]) if blocks else itertools.combinations(range(5), 2)
    )
    atoms = []
    for support, signs in itertools.product(supports, itertools.product([-1, 1], repeat=4)):
        theta = np.zeros((2, 5))
        theta[:, support] = np.reshape(signs, (2, 2)) * [[0.5], [0.2]]
        atoms.append(theta.ravel())
    atoms, prior = np.array(atoms), SparsePrior(5, 2, [1, 1], [0.25, 0.04], blocks)
    assert prior.log_second_moment(7) == pytest.approx(np.log(np.exp(7 * atoms @ atoms.T).mean()))
    draws = prior.sample(5000, rng=0).reshape(5000, -1)
    assert set(map(tuple, draws.round(9))) == set(map(tuple, atoms))


@pytest.mark.parametrize(
    ("p", "s", "counts", "z"),
    [
        (1, 1, [1], [2]),
        (50, 1, [1], [4]),
        (50, 1, [1], [1.7]),
        (40, 7, [2, 1], [1.5, 1]),
        (9, 6, [25], [0.5]),
    ],
)
def test_bayes_risk_matches_the_simulated_likelihood_ratio(p, s, counts, z):
    prior = SparsePrior(p, s, counts, np.square(z), blocks=True)
    x = sample_model(prior.sample(20_000, rng=1), n=1, rng=2)
    z = np.repeat(z, counts)[:, None]
    columns = np.prod(np.cosh(z * x) * np.exp(-(z**2) / 2), axis=1)
    edges = np.arange(s + 1) * p // s
    ratio = np.prod(np.add.reduceat(columns, edges[:-1], axis=1) / np.diff(edges), axis=1)
    draws = np.minimum(1, 1 / ratio)
    assert prior.bayes_risk(1) == pytest.approx(draws.mean(), abs=4 * stats.sem(draws))


@pytest.mark.parametrize(
    ("p", "s", "m", "energy"), [(30, 2, 2, 12), (8, 1, 9, 20), (200, 20, 4, 4)]
)
def test_spheres_match_the_simulated_likelihood_ratio(p, s, m, energy):
    prior = SparsePrior(p, s, [m], [energy / m], blocks=True, spheres=True)
    theta = prior.sample(8000, rng=1)
    np.testing.assert_allclose((theta**2).sum(axis=(1, 2)), s * energy)
    radii = (sample_model(theta, n=1, rng=2) ** 2).sum(axis=1)
    columns = np.exp(stats.ncx2.logpdf(radii, m, energy) - stats.chi2.logpdf(radii, m))
    draws = np.minimum(1, 1 / columns.reshape(-1, s, p // s).mean(axis=2).prod(axis=1))
    assert prior.bayes_risk(1) == pytest.approx(draws.mean(), abs=4 * stats.sem(draws))
    second = stats.ncx2(m, energy / 4).expect(
        lambda q: np.exp(stats.ncx2.logpdf(q, m, energy / 4) - stats.chi2.logpdf(q, m)), ub=300
    )
    assert prior.log_second_moment(1 / 4) == pytest.approx(s * np.log1p((second - 1) * s / p))


@given(st.floats(7, 14), st.integers(0, 12), st.floats(0.25, 6))
def test_bayes_risk_reaches_the_gaussian_limit(log_s, log_d, u):
    p, s, d = 10**14, int(10**log_s), 10**log_d
    width, wider = divmod(p, s)
    column = np.log1p(u * u / ((s - wider) / width + wider / (width + 1)))
    square = 2 * np.arcsinh(np.sqrt(np.expm1(column / d) / 2))  # solves d log cosh = column
    if s > 10**8 or d > 100:  # otherwise rare columns still skew the ratio
        risk = SparsePrior(p, s, [d], [square], blocks=True).bayes_risk(1)
        assert risk == pytest.approx(2 * stats.norm.sf(u / 2), abs=1e-3)


@given(
    st.sampled_from(
        [Sobolev(0.5), Sobolev(3), Sobolev(20), Exponential(), FiniteRank(40), [1, 0.3]]
    ),
    st.floats(-3, -0.01),
)
def test_tapered_prior_has_its_norm_and_lies_in_the_space(spectrum, log_share):
    prior = tapered_prior(spectrum, p=9, s=3, squared_norm=3 * 10**log_share)
    theta = prior.sample(rng=0)
    assert (theta**2).sum() == pytest.approx(3 * 10**log_share, rel=1e-6)
    assert prior.lies_in(spectrum) and in_parameter_space(theta, spectrum, s=3)
    assert not in_parameter_space(theta, spectrum, s=2)


def test_taper_solves_the_extremal_problem():
    mu, norm = np.arange(1, 15) ** -2.0, 0.04
    constraints = [
        optimize.LinearConstraint(np.ones(14), 1, 1),
        optimize.LinearConstraint(norm / mu, 0, 1),
    ]
    best = optimize.minimize(
        lambda u: u @ u, np.eye(14)[0], bounds=[(0, 1)] * 14, constraints=constraints, tol=1e-14
    )
    squares = tapered_prior(Sobolev(1), p=1, s=1, squared_norm=norm, bands=1000).squares
    np.testing.assert_allclose(np.pad(squares, (0, 14 - len(squares))) / norm, best.x, atol=1e-5)
    banded = tapered_prior(Sobolev(1), p=1, s=1, squared_norm=norm)
    assert best.fun <= banded.counts @ (banded.squares / norm) ** 2 <= 1.02 * best.fun


def test_a_prior_outside_the_ellipsoid_is_told_apart():
    inside, outside = (flat_prior(p=4, s=1, d=3, squared_norm=x * 3 / 14) for x in (1, 1.001))
    assert inside.lies_in(Sobolev(1)) and not outside.lies_in(Sobolev(1))
    assert not in_parameter_space(outside.sample(rng=0), Sobolev(1), s=1)
    assert not inside.lies_in(FiniteRank(2))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: SparsePrior(5, 2, [1, 1], [0.1]), "one non-negative number for each"),
        (lambda: SparsePrior(5, 2, [1], [-0.1]), "one non-negative number for each"),
        (lambda: SparsePrior(5, 2, [501], [0.1], spheres=True), "at most 500 on spheres"),
        (lambda: SparsePrior(10**9, 2, [2], [0.1]).sample(), "over 1e9 values"),
        (lambda: SparsePrior(5, 2, [1], [0.1]).bayes_risk(1), "needs blocks=True"),
        (lambda: SparsePrior(10**15, 1, [1], [0.1]).bayes_risk(1), "p must"),
        (lambda: tapered_prior(Sobolev(1), p=5, s=2, squared_norm=2.1), "at most s"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
