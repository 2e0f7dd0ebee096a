"""The default `sparse_posterior` on simulated effects, beside ashr, ebnm and Benjamini-Hochberg.

    python benchmarks/study_posterior.py [tuning | unimodal | needles] [data sets a cell]

The constants of the method were chosen on the `tuning` cells. The others are drawn at random.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from posterior_peers import peer_means
from scipy import stats
from tqdm import tqdm

from companion import sparse_posterior

# Weights, means and sds, in the style of Stephens, "False discovery rates: a new deal".
MIXTURES = {
    "spiky": ([0.4, 0.2, 0.2, 0.2], [0] * 4, [0.25, 0.5, 1, 2]),
    "near-normal": ([2 / 3, 1 / 3], [0, 0], [1, 2]),
    "flat-top": ([1 / 7] * 7, np.linspace(-1.5, 1.5, 7), [0.5] * 7),
    "skew": ([1 / 4, 1 / 4, 1 / 3, 1 / 6], [-2, -1, 0, 1], [2, 1.5, 1, 1]),
    "big-normal": ([1], [0], [4]),
    "bimodal": ([0.5, 0.5], [-2, 2], [1, 1]),
}
SHAPES = {
    "Laplace": stats.laplace(),
    "t(3)": stats.t(3),
    "Cauchy": stats.cauchy(scale=0.5),
    "logistic": stats.logistic(scale=0.7),
    "normal": stats.norm(),
    "uniform": stats.uniform(-2, 4),
    "triangular": stats.triang(0.5, -3, 6),
    "exponential": stats.expon(),
    "two-sided gamma": stats.dgamma(0.5, scale=2),
    "lopsided Laplace": stats.laplace_asymmetric(2, scale=0.7),
}
ERRORS = {
    "equal": lambda rng, n: np.ones(n),
    "lognormal": lambda rng, n: rng.lognormal(0, 0.5, n),
    "two groups": lambda rng, n: rng.choice([0.3, 3], n),
    "log-uniform": lambda rng, n: 10 ** rng.uniform(-1, 1, n),
}


def mixture(name, null, rng, n):
    weights, means, sds = MIXTURES[name]
    part = rng.choice(len(weights), n, p=weights)
    return rng.normal(np.take(means, part), np.take(sds, part)) * (rng.random(n) >= null)


def shaped(name, scale, null, rng, n):
    return scale * SHAPES[name].rvs(n, random_state=rng) * (rng.random(n) >= null)


def needles(count, height, negative, rng, n):
    return height * np.where(rng.random(n) < negative, -1, 1) * (np.arange(n) < count)


def tuning_cells(rng):
    for name in MIXTURES:
        for null, errors in [(0, "lognormal"), (0.5, "equal"), (0.9, "equal"), (0.9, "lognormal")]:
            yield f"{name}, {null:.0%} null", 1000, errors, partial(mixture, name, null)
    for count in (5, 50, 200):
        for height in (3, 5, 7):
            yield f"{count} at {height}", 1000, "equal", partial(needles, count, height, 0)


def unimodal_cells(rng):
    for number, name in enumerate(SHAPES):
        for errors in ("equal", list(ERRORS)[1 + number % 3]):
            scale, null = 2 ** rng.uniform(-1, 2), rng.choice([0, 0, 0.3, 0.6, 0.8, 0.95])
            n = rng.choice([300, 1000, 3000] if errors == "equal" else [300, 1000])
            label = f"{scale:.2f} x {name}, {null:.0%} null"
            yield label, n, errors, partial(shaped, name, scale, null)


def needle_cells(rng):
    for _ in range(8):
        n, negative = rng.choice([500, 1000, 3000]), rng.choice([0, 0.3, 0.5])
        count, height = round(50 * 5 ** rng.random()), 5 * 2.5 ** (rng.random() ** 2)
        label = f"{count} at {height:.1f}, {negative:.0%} negative"
        yield label, n, "equal", partial(needles, count, height, negative)


def benjamini_hochberg(pvalues):
    return np.flatnonzero(stats.false_discovery_control(pvalues) <= 0.05)


def tally(found, truth):
    """The share of false discoveries in a list, and the number of true ones."""
    true = np.count_nonzero(truth[found])
    return (found.size - true) / max(found.size, 1), true


def measure(truth, x, sigma):
    fit = sparse_posterior(x, sigma=sigma)
    low, high = fit.interval(0.95)
    covered = (low <= truth) & (truth <= high)
    rival = benjamini_hochberg(2 * stats.norm.sf(np.abs(x) / sigma))
    error = np.mean((fit.mean - truth) ** 2)
    return error, covered.mean(), *tally(fit.discoveries(0.05), truth), tally(rival, truth)[1]


def study(cells, repeats, peers=("ashr", "ebnm")):
    rows = []
    for number, (label, n, errors, effects) in enumerate(tqdm(list(cells))):
        rng = np.random.default_rng([number, n])
        draws = [
            (effects(rng, n), ERRORS[errors](rng, n), rng.normal(size=n)) for _ in range(repeats)
        ]
        truth, sigma, noise = np.moveaxis(draws, 1, 0)
        x = truth + sigma * noise
        values = np.array([measure(*data) for data in zip(truth, x, sigma, strict=True)])
        _, coverage, fdr, true, rival = values.mean(axis=0)
        row = {"effects": label, "n": n, "errors": errors}
        for peer in peers:
            # ebnm is slow, most of all with unequal errors, so it gets the first data sets only.
            used = slice((20 if errors == "equal" else 4) if peer == "ebnm" else repeats)
            theirs = np.mean((peer_means(peer, x[used], sigma[used])[0] - truth[used]) ** 2, axis=1)
            ours = values[used, 0]
            row[f"error / {peer}"] = ratio = ours.mean() / theirs.mean()
            row[f"s.e. {peer}"] = stats.sem(ours - ratio * theirs) / theirs.mean()
        row |= {"coverage": coverage, "FDR": fdr, "s.e. FDR": stats.sem(values[:, 2])}
        rows.append(row | {"true": true, "BH true": rival, "true / BH": true / max(rival, 1e-9)})
    return pd.DataFrame(rows)


if __name__ == "__main__":
    families = {"tuning": tuning_cells, "unimodal": unimodal_cells, "needles": needle_cells}
    for family in sys.argv[1:2] or ["unimodal", "needles"]:
        repeats = int(sys.argv[2]) if sys.argv[2:] else 100
        table = study(families[family](np.random.default_rng(0)), repeats)
        print(table.round(3).to_string(index=False))
        print(table.describe().loc[["min", "50%", "max"]].round(3).to_string())
