"""How often `additive_test` rejects a true null at the 5% level."""

import re
from functools import partial

import numpy as np
from scipy import special
from study_additive_tables import PUBLIC, arguments, print_row, real_tables, sizes, stream

N, P = 200, 1000
NOISE = {
    "normal": lambda rng, n: rng.normal(size=n),
    "lognormal": lambda rng, n: rng.lognormal(size=n),
    "t(2)": lambda rng, n: rng.standard_t(2, size=n),
    "binary": lambda rng, n: rng.random(n) < 0.2,
    "skewed": lambda rng, n: rng.exponential(size=n) - 1,
}


def correlated(rng, common, p=200):
    """Columns that share half of their variance with `common`."""
    return (common[:, None] + rng.normal(size=(len(common), p))) / np.sqrt(2)


def independent(noise, rng):
    p = P if noise in ("normal", "lognormal") else 200
    return {"X": rng.random((N, p)), "y": NOISE[noise](rng, N)}


def real(X, rng):
    return {"X": X, "y": rng.normal(size=len(X))}


def sorted_file(noise, rng):
    X = np.digitize(correlated(rng, rng.normal(size=N)), [-0.5, 1])
    return {"X": X, "y": np.sort(NOISE[noise](rng, N))}


def curved_covariate(binary, rng):
    age = rng.normal(size=N)
    mean = age**2 + np.sin(2 * age) - 1
    y = rng.random(N) < special.expit(mean) if binary else mean + rng.normal(size=N)
    return {"X": correlated(rng, age), "y": y, "covariates": age}


def batches(adjusted, rng):
    batch, age = np.arange(N) % 4, rng.normal(size=N)
    X = correlated(rng, batch - 1.5 + adjusted * age) * np.where(batch == 0, 2, 1)[:, None]
    y = batch + adjusted * age**2 + np.where(batch == 0, 3, 1) * rng.normal(size=N)
    return {"X": X, "y": y, "strata": batch, "covariates": age if adjusted else None}


def pairs(rng):
    pair = np.arange(N) // 2
    X = correlated(rng, rng.normal(size=N)) + rng.normal(size=(N // 2, 200))[pair]
    return {"X": X, "y": 2 * rng.normal(size=N // 2)[pair] + rng.normal(size=N), "strata": pair}


def cages(litters, adjusted, rng):
    cage = np.repeat(np.arange(len(litters)), litters)
    age = rng.normal(size=len(litters))
    X = correlated(rng, age)[cage] + rng.normal(size=(len(cage), 200)) / 2
    y = (adjusted * age**2 + rng.normal(size=len(litters)))[cage] + rng.normal(size=len(cage))
    return {"X": X, "y": y, "clusters": cage, "covariates": age[cage] if adjusted else None}


def unequal_variance(noise, X, rng):
    X = correlated(rng, rng.normal(size=N), P) if X is None else X
    x1 = (X[:, 0] - X[:, 0].mean()) / X[:, 0].std()
    return {"X": X, "y": np.exp(x1) * NOISE[noise](rng, len(X))}


def nulls(tables):
    for noise in ("normal", "lognormal", "t(2)", "binary"):
        yield f"independent columns, {noise} y", partial(independent, noise)
    for name, X in tables.items():
        yield f"{name} columns", partial(real, X)
    for noise in ("normal", "binary"):
        yield f"tied columns, file sorted by a {noise} y", partial(sorted_file, noise)
    yield "covariate with a curved effect", partial(curved_covariate, False)
    yield "the same, binary y", partial(curved_covariate, True)
    yield "4 strata, one noisier", partial(batches, False)
    yield "the same, with a covariate", partial(batches, True)
    yield "100 strata of 2", pairs
    yield "50 clusters of 2 to 6", partial(cages, 2 + np.arange(50) % 5, False)
    yield "the same, with a cluster-level covariate", partial(cages, 2 + np.arange(50) % 5, True)
    yield "20 clusters of 1 to 20", partial(cages, np.arange(1, 21), False)
    for noise in ("normal", "skewed"):
        for name, X in (("correlated", None), ("Tecator", tables["Tecator"])):
            yield f"sd exp(x1), {noise} noise, {name} columns", partial(unequal_variance, noise, X)


if __name__ == "__main__":
    options = arguments(__doc__, datasets=1000)
    print_row("null", "default", "independence", "refused")
    print_row(*["---"] * 4)
    for name, draw in nulls(real_tables(list(PUBLIC), options.tables)):
        if re.search(options.only, name):
            print_row(name, *sizes(draw, options.datasets, stream(options.seed, name)))
