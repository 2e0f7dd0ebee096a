import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats

from companion import additive
from companion.additive import (
    Exponential,
    FiniteRank,
    Sobolev,
    SparsePrior,
    detection_limits,
    sample_model,
    sample_size,
)
from companion.additive.certificate import Certificate
from companion.additive.weighted import SumTest
from companion.numerics.fourier import transform_less_one
from companion.numerics.weighted_chi2 import weighted_chi2_sf

SPECTRA = st.one_of(
    st.floats(0.5, 3).map(Sobolev),
    st.integers(1, 200).map(FiniteRank),
    st.builds(Exponential, st.floats(0.1, 3), st.floats(0.5, 2)),
)


def exact_miss(test, energies, numbers):
    """The type II error when numbers[i] columns have n theta^2 = energies[i, b] in band b."""
    mean, law = test.counts @ test.weights, {"weights": test.weights}
    if isinstance(test, SumTest):
        df, energy = test.p * test.counts, numbers @ energies
        return 1 - weighted_chi2_sf(test.p * mean + test.cutoff, **law, df=df, noncentrality=energy)
    period, log_quiet, logs, centre = 8192, 0, 0, 0
    for energy, number in [*zip(energies, numbers, strict=True), (0, test.p - sum(numbers))]:
        tails = weighted_chi2_sf(mean + test.edges, **law, df=test.counts, noncentrality=energy)
        if tails[-1] > 1 - 1e-9:
            return 0.0
        masses = -np.diff(tails, prepend=1) / (1 - tails[-1])
        log_quiet += number * np.log1p(-tails[-1])
        change = transform_less_one(2 * np.pi / period * test.scores, masses, period // 2 + 1)
        logs, centre = logs + number * special.log1p(change), centre + number * masses @ test.scores
    if len(test.edges) == 1:
        return np.exp(log_quiet)
    if centre > test.cutoff + period / 2:
        return 0.0
    # Gil-Pelaez's inversion, with the kernel that is exact for whole numbers.
    t = 2 * np.pi / period * np.arange(1, period // 2 + 1)
    waves = np.exp(logs[1:] - 1j * t * test.cutoff).imag / np.sin(t / 2)
    waves[-1] /= 2
    return np.exp(log_quiet) * (0.5 + (test.cutoff - centre - waves.sum()) / period)


def random_signal(rng, spectrum, test, s, squared_norm):
    """Two kinds of column, each on the ellipsoid's boundary or hidden as far as it can be."""
    starts = np.cumsum(np.append(1, test.counts))
    mu = np.exp([spectrum.log_eigenvalue(int(k)) for k in starts])
    few = round(s ** rng.random())
    numbers = np.array([few, s - few] if few < s else [s], float)
    shares = numbers * np.exp(rng.choice([0, 0.1, 1, 8]) * rng.standard_normal(len(numbers)))
    norms = squared_norm * shares / shares.sum() / numbers
    if norms.max() > 1:
        norms[:] = squared_norm / s
    squares = np.zeros((len(norms), len(mu)))
    for row, norm in zip(squares, norms, strict=True):
        inside, outside = np.flatnonzero(mu >= norm), np.flatnonzero((mu < norm) & (mu > 0))
        i = rng.choice([0, inside[-1], rng.choice(inside)])
        if outside.size:
            k = rng.choice([outside[0], outside[-1], rng.choice(outside)])
            row[k] = (1 - norm / mu[i]) / (1 / mu[k] - 1 / mu[i])
        row[i] = norm - row.sum()
    return squares[:, :-1], numbers


@settings(max_examples=25, deadline=None)
@given(SPECTRA, st.floats(2, 12), st.floats(3, 8), st.floats(0, 1), st.floats(-3, -0.3))
@example(FiniteRank(44), 9.026, 7.083, 0.747, -2.92)
@example(Sobolev(3), 12, 3, 0.7, -0.7)
@example(Sobolev(1), 4, 4, 0, -3)
@example(FiniteRank(3), 12, 4, 0.71, -0.7)
def test_the_limits_are_close_and_no_signal_beats_the_upper(spectrum, log_p, log_n, root, log_risk):
    p, n, risk = int(10**log_p), 10**log_n, 10**log_risk
    s = min(p, round(p ** (root**2)))
    limits = detection_limits(spectrum, p=p, s=s, n=n, risk=risk)
    assert limits.lower <= limits.upper <= 1.2 * limits.lower
    assert limits.prior.lies_in(spectrum)
    test, rng = limits.test, np.random.default_rng(0)
    if test.counts.sum() * (p if isinstance(test, SumTest) else 1) < 1e10:
        idle = exact_miss(test, np.zeros((1, len(test.counts))), np.ones(1))
        assert 1 - idle == pytest.approx(test.level, abs=0.002 * risk)
        for _ in range(6):
            squares, numbers = random_signal(rng, spectrum, test, s, limits.upper)
            assert test.level + exact_miss(test, n * squares, numbers) <= risk


@pytest.mark.parametrize(("m", "risk"), [(1, 0.2), (1, 0.001), (7, 0.5), (7, 0.001), (300, 0.05)])
def test_one_column_of_finite_rank_matches_the_chi_square_test(m, risk):
    def least_risk(energy):
        def total(cut):
            return stats.chi2.sf(cut, m) + stats.ncx2.cdf(cut, m, energy)

        return optimize.minimize_scalar(total, bounds=(m / 2, m + energy)).fun

    exact = optimize.brentq(lambda energy: least_risk(energy) - risk, 1, 300) / 1000
    limits = detection_limits(FiniteRank(m), p=1, s=1, n=1000, risk=risk)
    assert 0.985 * exact <= limits.lower <= exact <= limits.upper <= 1.015 * exact


@pytest.mark.parametrize(("p", "m", "risk"), [(50, 3, 0.001), (300, 20, 0.01), (20, 2, 0.5)])
def test_the_lower_limit_matches_a_lattice_convolution(p, m, risk):
    """With one active column the Bayes risk is 1 - E (1 - mean L)_+ under the null."""
    energy = 1000 * detection_limits(FiniteRank(m), p=p, s=1, n=1000, risk=risk).lower
    edges, size = np.linspace(0, 250, 50_001), 2**16
    masses, q = -np.diff(stats.chi2.sf(edges, m)), edges[1:] - edges[1] / 2
    places = size / p * np.exp(stats.ncx2.logpdf(q, m, energy) - stats.chi2.logpdf(q, m))
    masses, (parts, cells) = masses[places < size], np.modf(places[places < size])
    lattice = sum(
        np.bincount(cells.astype(int) + k, masses * share, 4 * size)
        for k, share in enumerate([1 - parts, parts])
    )
    total = np.fft.irfft(np.fft.rfft(lattice) ** p)[:size]
    assert risk <= 1 - total @ (1 - np.arange(size) / size) <= 1.03 * risk


@pytest.mark.parametrize(("p", "s", "m"), [(1, 1, 30), (100, 2, 30), (100, 2, 3), (10**6, 1, 100)])
def test_a_sphere_whose_ratio_overflows_leaves_no_risk(p, s, m):
    prior = SparsePrior(p, s, [m], [950 / m], blocks=True, spheres=True)
    assert 0 <= prior.bayes_risk(1) < 1e-12


@pytest.mark.parametrize("m", [2, 3, 4])
def test_the_bayes_risk_of_a_small_sphere_is_that_of_the_chi_square_test(m):
    cut = optimize.brentq(lambda q: stats.ncx2.logpdf(q, m, 18) - stats.chi2.logpdf(q, m), 1, 30)
    risk = SparsePrior(1, 1, [m], [18 / m], spheres=True).bayes_risk(1)
    assert risk == pytest.approx(stats.chi2.sf(cut, m) + stats.ncx2.cdf(cut, m, 18), abs=1e-10)


def test_the_bound_on_sharing_matches_a_search_over_two_columns():
    gains = stats.norm.cdf(np.linspace(-6, 6, 400))
    proof = Certificate(0.1, np.ones(1), 0, 1e4, 2, gains - gains[0], budget=0.2)
    x = np.linspace(0.01, 30, 1500)
    psi = proof.psi(x)
    found = (x[:, None] + x)[psi[:, None] + psi < 0.2].max()
    assert found <= proof.total() <= 1.005 * found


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
    assert 0.13 < max(risks) < 0.2 + 0.022


def test_the_trivial_regime_gives_s():
    limits = detection_limits(Sobolev(1), p=1e12, s=3, n=10)
    assert (limits.lower, limits.upper, limits.test) == (pytest.approx(3), 3, None)


def test_sample_size_brackets_the_closed_form():
    def risk(z):
        cut = np.arccosh(np.exp(z * z / 2)) / z
        return 2 * stats.norm.sf(cut) + stats.norm.cdf(cut - z) - stats.norm.cdf(-cut - z)

    exact = optimize.brentq(lambda z: risk(z) - 0.2, 1, 9) ** 2 / 0.001
    size = sample_size(FiniteRank(1), p=1, s=1, squared_norm=0.001)
    assert 0.99 * exact <= size.lower - 1 <= exact <= size.upper <= 1.01 * exact


@pytest.mark.parametrize(("s", "norm"), [(3, 0.1), (3, 3), (400, 0.01)])
def test_sample_size_inverts_the_limits(s, norm):
    size = sample_size(Sobolev(1), p=1000, s=s, squared_norm=norm, risk=0.05)
    few, many = (
        detection_limits(Sobolev(1), p=1000, s=s, n=n, risk=0.05)
        for n in (0.98 * (size.lower - 1), 1.02 * size.upper)
    )
    assert many.upper <= norm <= few.lower * (1 + 1e-9)
    assert size.lower <= size.upper <= 1.3 * size.lower


@pytest.mark.parametrize(
    "change",
    [
        *({"risk": risk} for risk in (0.0009, 0.91, 1)),
        *({"n": n} for n in (np.nan, 0, -0.5, 2e30)),
        {"p": 1e15},
        {"s": 11},
    ],
)
def test_bad_input_names_the_argument(change):
    with pytest.raises(ValueError, match=f"^{next(iter(change))} must"):
        detection_limits(Sobolev(1), **{"p": 10, "s": 1, "n": 100} | change)


@pytest.mark.parametrize(
    ("shape", "n"), [((3,), 1), ((1, 3), 1), ((2, 2), 1), ((2, 4), 1), ((2, 3), 0)]
)
def test_a_test_refuses_data_that_it_was_not_made_for(shape, n):
    test = SumTest(3, np.array([2.0]), np.ones(1), 0.0)
    with pytest.raises(ValueError, match="^x must have shape" if n else "^n must"):
        test.rejects(np.zeros(shape), n=n)


def test_less_than_one_row_is_a_valid_noise_level():
    assert detection_limits(FiniteRank(1), p=1, s=1, n=0.5).test is None
    assert SumTest(1, np.ones(1), np.ones(1), 0.0).rejects([[2.0]], n=0.5)


@pytest.mark.parametrize("norm", [0, 2, 1e-40, np.nan, -0.5])
def test_sample_size_refuses_an_impossible_norm(norm):
    with pytest.raises(ValueError, match="^squared_norm"):
        sample_size(Sobolev(1), p=10, s=1, squared_norm=norm)
