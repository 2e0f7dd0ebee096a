"""Each correction that guards the level, on data where the test goes wrong without it."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from companion import additive_test
from companion.methods.additive.adjustment import Adjustment
from companion.methods.additive.columns import Predictors
from companion.methods.additive.resampling import Resampler
from companion.methods.additive.response import residual_of, scores_of
from companion.methods.additive.weighting import WeightedAdjustment, noise_weights
from companion.methods.scaling import normalise, standardised


def around(rng, common, p=3):
    return common[:, None] + rng.normal(size=(len(common), p))


def one_group(n):
    return Adjustment(np.zeros(n, dtype=int))


def draws(resampler, count=2000):
    out = np.empty((count, len(resampler.observed)), dtype=np.float32)
    resampler.fill(out)
    return out


def results(draw, datasets, **options):
    rng = np.random.default_rng(0)
    return [additive_test(**draw(rng), n_resamples=19, rng=rng, **options) for _ in range(datasets)]


def keeps_level(pvalues):
    return (np.array(pvalues) <= 0.1).sum() <= stats.binom.isf(1e-3, len(pvalues), 0.1)


EFFECTS = {
    "a step in 'a' above 0.3": lambda a, b: 8.0 * (a > 0.3),
    "a finer curve in 'a'": lambda a, b: 3 * np.sin(22 * a),
    "the interaction of 'a' and 'b'": lambda a, b: 5 * np.sin(3 * a) * np.cos(3 * b),
    "a curve in their sum": lambda a, b: 9 * np.abs(a + b),
}


def covariates(rng, n=400):
    return pd.DataFrame(rng.uniform(-1, 1, (n, 2)).round(2), columns=["a", "b"])


@pytest.mark.parametrize("name", EFFECTS)
def test_each_kind_of_confounder_is_learned_and_named(name):
    def draw(rng):
        Z = covariates(rng)
        effect = EFFECTS[name](Z.a, Z.b).to_numpy()
        return {"X": around(rng, effect), "y": effect + rng.normal(size=400), "covariates": Z}

    found = results(draw, 8)
    assert keeps_level([result.pvalue for result in found])
    assert sum(name in result.adjusted for result in found) >= 6
    assert "adjusted for   'a', 'b', " in repr(found[0])


def test_a_step_whose_height_is_modified_by_another_covariate_is_removed():
    def draw(rng):
        Z = covariates(rng)
        effect = (12 * (Z.a > 0.3) * (1 + Z.b)).to_numpy()
        return {"X": around(rng, effect), "y": effect + rng.normal(size=400), "covariates": Z}

    assert keeps_level([result.pvalue for result in results(draw, 6)])


def test_covariates_that_do_nothing_get_few_terms():
    def draw(rng):
        y, *columns = rng.normal(size=(4, 400))
        return {"X": np.transpose(columns), "y": y, "covariates": covariates(rng)}

    assert np.mean([len(result.adjusted) - 2 for result in results(draw, 10)]) < 1


def test_a_step_that_only_a_column_shows_is_removed():
    rng = np.random.default_rng(0)
    Z = covariates(rng)
    X = around(rng, 8.0 * (Z.a > 0.3).to_numpy())
    result = additive_test(X, rng.normal(size=400), covariates=Z, n_resamples=19, rng=0)
    assert "a step in 'a' above 0.3" in result.adjusted


def test_a_faint_interaction_that_y_and_a_column_share_is_removed():
    # Each gets a deviance of 4 from the product: too little alone, and 8 in their sum.
    rng = np.random.default_rng(0)
    Z = pd.DataFrame(rng.integers(2, size=(400, 1)), columns=["b"]).assign(a=np.arange(400) / 400)
    product = standardised(((Z.a - 0.5) * (Z.b - Z.b.mean())).to_numpy())
    smooth = np.vstack([product, Z.b, Z.a > 0.3, *(np.cos(np.pi * k * Z.a) for k in range(60))])
    noise = rng.normal(size=(2, 400))
    noise -= np.linalg.lstsq(smooth.T, noise.T)[0].T @ smooth
    x, y = 20 * standardised(noise) + 2 * product
    result = additive_test(x, y + 9 * (Z.a > 0.3), covariates=Z, n_resamples=19, rng=0)
    assert "the interaction of 'a' and 'b'" in result.adjusted


def test_a_step_that_only_the_scores_show_is_removed():
    rng = np.random.default_rng(0)
    Z = covariates(rng, 1500)
    y = 6.0 * (Z.a > 0.3) + rng.normal(size=1500) + 90 * (np.arange(1500) % 100 == 0)
    result = additive_test(rng.normal(size=1500), y, covariates=Z.a, n_resamples=19, rng=0)
    assert "a step in 'a' above 0.3" in result.adjusted


@pytest.mark.parametrize("scale", ["log", "logit"])
def test_covariates_add_on_the_scale_of_the_response(scale):
    def draw(rng):
        Z = rng.integers(2, size=(1500, 8))
        index = (Z - 0.5) @ np.linspace(0.5, 1.5, 8)
        mean = np.exp(index) if scale == "log" else 1 / (1 + np.exp(3 - 2 * index))
        y = rng.poisson(mean) if scale == "log" else rng.random(1500) < mean
        return {"X": around(rng, 5 * standardised(mean) * 1500**0.5), "y": y, "covariates": Z}

    found = results(draw, 6)
    assert keeps_level([result.pvalue for result in found])
    assert all(f"their sum on the {scale} scale" in result.adjusted for result in found)


def test_a_slope_that_differs_between_strata_is_removed():
    def draw(rng):
        age, batch = rng.normal(size=200), np.arange(200) % 2
        effect = 3 * age * batch
        y = effect + rng.normal(size=200)
        return {"X": around(rng, effect), "y": y, "covariates": age, "strata": batch}

    found = results(draw, 8)
    assert keeps_level([result.pvalue for result in found])
    assert all("the interaction of covariate 0 and the strata" in one.adjusted for one in found)


def test_cluster_effects_are_not_taken_for_structure():
    def draw(rng):
        cluster = np.arange(600) // 4
        y = rng.normal(size=150)[cluster] + rng.normal(size=600) / 3
        age = rng.normal(size=150)[cluster]
        return {"X": rng.normal(size=600), "y": y, "covariates": age, "clusters": cluster}

    assert np.mean([len(result.adjusted) - 1 for result in results(draw, 8)]) < 1


@pytest.mark.parametrize(
    ("effect", "named"),
    [
        (lambda a, b: np.sin(300 * a), "'a' in a way"),
        (lambda a, b: np.sin(18 * a) * np.sin(18 * b), "'a' and 'b' together"),
    ],
)
def test_structure_that_cannot_be_removed_is_refused_by_name(effect, named):
    rng = np.random.default_rng(0)
    Z = pd.DataFrame(rng.uniform(-1, 1, (1000, 2)), columns=["a", "b"])
    y = 4 * effect(Z.a, Z.b) + rng.normal(size=1000)
    with pytest.raises(ValueError, match=f"y depends on {named}"):
        additive_test(rng.normal(size=1000), y, covariates=Z)


def test_a_file_sorted_by_y_is_not_refused_for_its_tied_covariate():
    rng = np.random.default_rng(0)
    y, age = np.sort(rng.normal(size=500)), rng.integers(20, 40, 500)
    assert additive_test(y + rng.normal(size=500), y, covariates=age, rng=0).pvalue == 0.001


def test_independence_allows_noise_that_scales_with_a_covariate():
    def draw(rng):
        z = rng.normal(size=100)
        y, *columns = np.exp(z) * rng.normal(size=(6, 100))
        return {"X": np.transpose(columns), "y": y, "covariates": z}

    found = results(draw, 50, null="independence")
    assert keeps_level([result.pvalue for result in found])
    assert not keeps_level([result.scheme_pvalues["permutation"] for result in found])


def test_permutations_guard_the_flips_when_cases_and_carriers_are_rare():
    def draw(rng):
        x, y = rng.permuted(np.tile(np.arange(300) < 20, (2, 1)), axis=1)
        return {"X": x, "y": y, "covariates": np.arange(300) % 2}

    found = results(draw, 100)
    assert keeps_level([result.pvalue for result in found])
    assert not keeps_level([result.scheme_pvalues["sign_flip"] for result in found])


def test_weights_undo_unequal_variance_and_ignore_an_effect_on_the_mean():
    rng = np.random.default_rng(0)
    X, noise = rng.uniform(-1, 1, (2000, 5)), rng.exponential(size=2000) - 1
    table = Predictors("X", X)
    for spread in (np.exp(X[:, 2]), 0.5 + X[:, 3] ** 2):
        evened = spread * noise_weights(table, standardised(spread * noise))
        assert evened.std() < 0.1 * evened.mean()
    for y in (noise, 5 * X[:, 0] + rng.normal(size=2000)):
        assert noise_weights(table, standardised(y)) is None


def test_weighted_residuals_against_least_squares():
    rng = np.random.default_rng(0)
    y, age, weights, batch = *rng.lognormal(size=(3, 40)), np.arange(40) % 3
    design, root = np.column_stack([age, np.eye(3)[batch]]), np.sqrt(weights)
    fit = design @ np.linalg.lstsq(design * root[:, None], y * root)[0]
    adjustment = Adjustment(batch).extended(age[None])
    found = WeightedAdjustment(adjustment, weights).remove(weights * y)
    np.testing.assert_allclose(found, weights * (y - fit), atol=1e-10)


def test_skewed_noise_of_unequal_variance_must_pass_both_weighted_schemes():
    def draw(rng):
        x = rng.normal(size=150)
        return {"X": x, "y": np.exp(x) * (rng.exponential(size=150) - 1)}

    found = results(draw, 100)
    assert keeps_level([result.pvalue for result in found])
    schemes = pd.DataFrame([result.scheme_pvalues for result in found])
    assert (schemes.weighted_permutation > schemes[["permutation", "sign_flip"]].max(axis=1)).any()


def test_flips_of_weighted_residuals_find_an_effect_that_loud_rows_hide():
    def draw(rng):
        x, other = rng.normal(size=(2, 200))
        return {
            "X": np.column_stack([x, other]),
            "y": other / 2 + np.exp(1.5 * x) * rng.normal(size=200),
        }

    assert (
        np.mean([result.scheme_pvalues["sign_flip"] <= 0.1 for result in results(draw, 20)]) > 0.7
    )


def test_flips_restore_the_variance_that_the_fit_took_from_rows_of_high_leverage():
    rng = np.random.default_rng(0)
    adjustment = one_group(200).extended(rng.normal(size=(8, 200)) * (np.arange(200) < 16))
    residuals = normalise(adjustment.remove(rng.normal(size=(300, 200))))
    copies = [draws(Resampler(r, adjustment, None, rng, exchange=False), 10) for r in residuals]
    shares = [(np.square(rows)[..., :16]).mean() for rows in (copies, residuals)]
    assert shares[0] == pytest.approx(shares[1], rel=0.15)


@pytest.mark.parametrize("exchange", [True, False])
def test_resamples_are_adjusted_and_scaled_like_the_response(exchange):
    rng = np.random.default_rng(0)
    age = rng.normal(size=30)
    adjustment = one_group(30).extended(age[None])
    observed = residual_of(rng.normal(size=30), adjustment)
    out = draws(Resampler(observed, adjustment, None, rng, exchange=exchange))
    np.testing.assert_allclose(out @ np.column_stack([age, age**0]), 0, atol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(out, axis=1), 1, atol=1e-5)


def test_a_flip_that_changes_nothing_ties_with_the_response():
    rng = np.random.default_rng(0)
    adjustment = one_group(7).extended(rng.normal(size=(1, 7)))
    observed = residual_of(rng.normal(size=7), adjustment)
    out = draws(Resampler(observed, adjustment, None, rng, exchange=False), 20_000)
    assert np.mean(np.abs(out @ observed) > 1 - 1e-6) == pytest.approx(2 / 2**7, rel=0.2)


def test_a_cluster_with_no_peer_gets_a_random_sign():
    clusters = np.repeat(np.arange(6), np.arange(1, 7))
    observed = standardised(np.random.default_rng(0).normal(size=21))
    out = draws(Resampler(observed, one_group(21), clusters, 0, exchange=True), 20_000)
    assert np.abs(out.mean(axis=0)).max() < 0.03


def test_scores_keep_the_sizes_of_loud_and_quiet_strata():
    rng = np.random.default_rng(0)
    batch = np.arange(400) % 2
    adjustment = Adjustment(batch).extended(rng.normal(size=(1, 400)))
    scores = scores_of(10.0**batch * rng.laplace(size=400), adjustment)
    assert scores[batch == 1].std() / scores[batch == 0].std() == pytest.approx(10, rel=0.3)


def test_a_response_with_many_zeros_is_not_ranked_by_its_covariate():
    rng = np.random.default_rng(0)
    age = rng.normal(size=300)
    y, adjustment = rng.poisson(np.exp(age - 1)) * 1.0, one_group(300).extended(age[None])
    expected = standardised(y - np.polyval(np.polyfit(age, y, 1), age))
    np.testing.assert_allclose(scores_of(y, adjustment), expected, atol=1e-10)
