"""The designs on which `coefficient_interval` is measured.

In each, Z = W pi + noise and y = Z + W gamma + noise, so the true coefficient is 1. A vector of
effects is a sum of terms such as "4x.5" (four entries of .5, after any earlier such entries),
"flat1" or "normal1" (equal or normal entries, of norm 1) and "decay.5:3" (j^-.5, of norm 3).
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy import signal

# For each real table, the number of leading columns that are responses.
REAL = {"riboflavin": 1, "eyedata": 1, "mice_first1000": 8}


@cache
def _real(folder: Path, name: str) -> np.ndarray:
    import pandas as pd

    return pd.read_csv(folder / f"{name}.csv").iloc[:, REAL[name] :].to_numpy(float)


def _effects(terms: str, p: int, rng: np.random.Generator) -> np.ndarray:
    total, used = np.zeros(p), 0
    for term in terms.split("+"):
        if spikes := re.fullmatch(r"(\d+)x(.+)", term):
            total[used : used + int(spikes[1])] += float(spikes[2])
            used += int(spikes[1])
        elif dense := re.fullmatch(r"(flat|normal|decay)(?:(.+):)?(.+)", term):
            shape = np.arange(1.0, p + 1) ** -float(dense[2] or 0)
            shape = rng.standard_normal(p) if dense[1] == "normal" else shape
            total += float(dense[3]) / np.linalg.norm(shape) * shape
        elif term != "0":
            raise ValueError(f"unknown term {term!r}")
    return total


@dataclass(frozen=True)
class Design:
    """`gamma` may be "=" for pi, "=+flat1" for more, or "=R:N" for correlation R and norm N.

    `columns` is "independent", "ar.6", "factors5", "blocks10" or the name of a real table.
    `options` may hold "±" (alternating signs), "binary" (Z is cut at 0), "t" (t(4) noise),
    "unequal" (the noise grows with Z), "clusters15" (with half the noise of Z and y in common),
    "grouped" (W too), "scattered" (the columns are shuffled), and "shift.1" (see `draw`).
    """

    n: int
    p: int
    columns: str
    pi: str
    gamma: str
    options: str = ""

    def __str__(self) -> str:
        model = f"π {self.pi}, γ {self.gamma} {self.options}".strip()
        return f"{self.n} × {self.p} {self.columns}, {model}"

    def _option(self, name: str) -> float:
        found = re.search(rf"{name}([\d.]+)", self.options)
        return float(found[1]) if found else 0

    def clusters(self) -> np.ndarray | None:
        """Each row's cluster. The largest cluster has about twelve times the smallest's rows."""
        if not (count := int(self._option("clusters"))):
            return None
        edges = np.cumsum(np.geomspace(1, 12, count))
        return np.searchsorted(edges / edges[-1], (np.arange(self.n) + 0.5) / self.n)

    def _clustered(self, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Move half of the variance of independent `values` to the clusters, if there are any."""
        if (clusters := self.clusters()) is None:
            return values
        shared = rng.standard_normal((clusters.max() + 1, *values.shape[1:]))
        return (values + shared[clusters]) / 2**0.5

    def _order(self) -> np.ndarray | slice:
        scattered = "scattered" in self.options
        return np.random.default_rng(0).permutation(self.p) if scattered else slice(None)

    def table(self, rng: np.random.Generator, folder: Path | None = None) -> np.ndarray:
        """Draw W. Its columns have variance 1."""
        return self._in_order(rng, folder)[:, self._order()]

    def _in_order(self, rng: np.random.Generator, folder: Path | None) -> np.ndarray:
        n, p = self.n, self.p
        if self.columns in REAL:
            W = rng.permutation(_real(folder, self.columns))[:n, :p]
            return (W - W.mean(axis=0)) / W.std(axis=0)
        kind, size = re.fullmatch(r"([a-z]+)(.*)", self.columns).groups()
        W = rng.standard_normal((n, p))
        if "grouped" in self.options:
            W = self._clustered(W, rng)
        if kind == "ar":
            W[:, 1:] *= np.sqrt(1 - float(size) ** 2)
            return signal.lfilter([1], [1, -float(size)], W)
        if kind == "blocks":
            shared = rng.standard_normal((n, p // int(size) + 1))
            return (W + shared[:, np.arange(p) // int(size)]) / 2**0.5
        if kind == "factors":
            loadings = rng.standard_normal((int(size), p)) / int(size) ** 0.5
            loadings[0] = np.abs(loadings[0])
            W += rng.standard_normal((n, int(size))) @ loadings
            W /= np.sqrt(1 + np.sum(loadings**2, axis=0))
        return W

    def draw(self, W: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Put the effects on random columns of W, and draw Z and y.

        "shift" is the least favourable case of the paper's Definition 3: pi is scaled so that a
        regression of y on Z alone is off by that much, while Z and y keep their variances.
        """
        options, n, p = self.options.split(), self.n, self.p
        pi, levels = _effects(self.pi, p, rng), np.ones(2)
        if shift := self._option("shift"):
            pi *= np.sqrt(shift) / np.linalg.norm(pi)
            levels = np.sqrt([1 - shift, 1 - shift + shift**2])
        signs = (-1.0 if "±" in options else 1.0) ** np.arange(p)
        pi *= signs
        if tied := re.fullmatch(r"=(.+):(.+)", self.gamma):
            plane = np.linalg.qr(np.column_stack([pi, rng.standard_normal(p) * (pi != 0)]))[0]
            plane[:, 0] = pi / np.linalg.norm(pi)
            gamma = float(tied[2]) * plane @ [float(tied[1]), np.sqrt(1 - float(tied[1]) ** 2)]
        elif self.gamma.startswith("="):
            gamma = pi + _effects(self.gamma[2:] or "0", p, rng)
        else:
            gamma = signs * _effects(self.gamma, p, rng)
        effects = np.column_stack([pi, gamma])
        if self.columns == "independent":
            effects *= rng.choice([-1, 1], (p, 1))
        in_order = self.columns.startswith(("ar", "blocks", "mice"))
        places = np.roll(np.arange(p), rng.integers(p)) if in_order else rng.permutation(p)
        for_z, for_y = (W @ effects[places][self._order()]).T
        z = for_z + levels[0] * self._clustered(rng.standard_normal(n), rng)
        z = (z > 0).astype(float) if "binary" in options else z
        noise = rng.standard_t(4, n) / 2**0.5 if "t" in options else rng.standard_normal(n)
        noise = levels[1] * self._clustered(noise, rng)
        if "unequal" in options:
            noise *= np.exp((z - z.mean()) / z.std() / 2 - 1 / 4)
        return z, z + for_y + noise


def _listed(text: str) -> list[Design]:
    rows = (line.split(maxsplit=5) for line in text.strip().splitlines())
    return [Design(int(n), int(p), *rest) for n, p, *rest in rows]


GROUPS = {
    "dense": _listed("""
        200 500 independent 4x.5 =
        200 500 independent 4x.5 decay.5:3
        200 500 independent 0 decay.5:3
        200 500 independent 4x.2 =
        200 500 independent 4x.5+10x.15 =
        200 500 independent 25x.2 =
        200 500 independent 50x.2 =
        200 500 independent normal1 =0:1
        200 500 independent normal1 =.5:1
        200 500 independent normal1 =
        200 500 independent decay1:1.5 =
        200 500 independent 25x.2 = binary
        200 500 independent 4x.5+normal.5 = unequal
        100 200 ar.5 decay2:1 =
        200 500 ar.6 10x.4 = ±
        200 500 ar.6 flat.4 =
        200 500 ar.6 normal1 = t
        200 500 factors5 4x.5+normal.6 =
        200 500 blocks10 60x.05 =
        100 70 independent 20x.25 =
        400 300 ar.4 decay.7:1 =
        800 1000 independent 3x.4 =+flat.6
        800 1000 independent 3x.4+normal.4 =
        400 2000 independent decay.7:1 =
        200 2000 independent 4x.5 =
        200 2000 independent 4x.5+normal.6 =
        100 1000 independent 10x.3 =
        71 4088 riboflavin 4x.5 =
        120 200 eyedata normal1 =
        120 200 eyedata 4x.5 flat1
        400 1000 mice_first1000 40x.15 =
        200 150 independent 4x.5+146x.08 =
        200 180 independent 4x.5+176x.08 =
        200 500 independent 0 4x.5 binary
    """),
    "sparse": _listed("""
        200 500 independent 4x.5 flat1
        200 500 independent 4x.5 flat3
        200 500 independent 4x.5 = t
        200 500 independent 4x.5 = unequal
        200 500 ar.6 4x.5 = ±
        200 500 independent 4x.5 decay.5:3 t
        200 500 independent 4x.5 decay.5:3 unequal
        200 500 ar.6 4x.5 decay.5:3 ±
        200 500 independent 4x.2 decay.5:3
        200 500 independent 10x.15 =
        200 500 independent 10x.15 decay.5:3
        200 500 independent 20x.1 =
        200 500 independent 20x.1 decay.5:3
        200 20 independent 4x.5 = unequal
        200 95 independent 4x.5 = unequal
        200 140 independent 4x.5 = unequal
        800 1000 independent 3x.4 flat.6
        800 1000 ar.3 3x.4 =+flat.6
        800 1000 ar.6 3x.4 =+flat.6 ±
        800 1000 independent 10x.4 =+flat.6
        800 1000 ar.3 10x.4 =+flat.6 ±
        800 1000 ar.6 10x.4 =+flat.6 ±
        800 1000 independent 20x1 =+flat.6 shift.012
        800 1000 independent 10x1 =+flat.6 shift.1
        800 1000 independent 10x1 =+flat.6 shift.25
        800 1000 independent 20x1 =+flat.6 shift.3
        800 1000 independent 40x1 =+flat.6 shift.2
        71 4088 riboflavin 4x.5 flat1
        71 4088 riboflavin 4x.5 flat3
        71 4088 riboflavin 4x.5 decay.5:3
        120 200 eyedata 4x.5 =
        120 200 eyedata 4x.5 flat3
        120 200 eyedata 4x.5 decay.5:3
    """),
    "clusters": _listed("""
        300 20 independent 4x.5 = clusters15
        300 20 independent 4x.5 = clusters15 grouped binary
        200 300 independent 4x.5+normal.5 = clusters15
        200 300 independent 4x.5+normal.5 = clusters15 grouped
        200 300 independent 4x.5+normal.5 = clusters40 grouped unequal
    """),
    "cancelling": _listed("""
        200 500 ar.15 flat1.3 = ±
        200 500 ar.25 flat1.3 = ±
        200 500 ar.9 flat3 = ±
        200 500 blocks25 flat1.4 = ±
        200 500 ar.15 flat1.3 = ± scattered
    """),
    "stress": _listed("""
        200 500 independent normal3 =
        200 2000 independent normal2.5 =
        200 2000 independent normal4 =
        200 500 ar.2 flat1 =
        300 190 independent 0 normal2 unequal
    """),
}


def random_designs(count: int, seed: int) -> Iterator[Design]:
    """Draw every part of a design independently, over the range that the group "dense" spans.

    Every second design then has many equal effects that cancel along its columns.
    """
    rng = np.random.default_rng(seed)

    def vector(largest: float) -> str:
        k, norm = int(np.exp(rng.uniform(0, np.log(60)))), rng.uniform(0.3, largest)
        spikes, dense = f"{k}x{norm / k**0.5:.2f}", rng.choice(["normal", "flat"])
        decay = f"decay{rng.uniform(0.5, 2):.1f}:{norm:.1f}"
        mixed = f"{rng.integers(1, 6)}x.5+{dense}{norm / 2:.1f}"
        return str(rng.choice([spikes, spikes, f"{dense}{norm:.1f}", decay, mixed]))

    for number in range(count):
        n = int(np.exp(rng.uniform(np.log(70), np.log(400))))
        p = max(int(n * np.exp(rng.uniform(np.log(0.6), np.log(10)))), 64)
        ar, factors = f"ar{rng.uniform(0.03, 0.95):.2f}", f"factors{rng.integers(1, 8)}"
        blocks = f"blocks{rng.integers(3, 50)}"
        kinds = ["independent", "independent", ar, ar, factors, blocks]
        tied = f"={rng.uniform(-1, 1):.1f}:{rng.uniform(0.5, 3):.1f}"
        pi, gamma = vector(1.5), str(rng.choice(["=", "=", tied, vector(3)]))
        gamma = "=" if gamma == tied and re.fullmatch(r"1x[\d.]+", pi) else gamma
        chances = {"±": 0.3, "binary": 0.15, "t": 0.15, "unequal": 0.15, "scattered": 0.25}
        if number % 2:
            k = rng.integers(p // 8, p + 1)
            pi, gamma = f"{k}x{rng.uniform(0.8, 2) / k**0.5:.3f}", str(rng.choice(["=", tied]))
            kinds, chances["±"] = [ar, f"ar{rng.uniform(0.03, 0.3):.2f}", blocks], 1
        options = " ".join(name for name, chance in chances.items() if rng.random() < chance)
        yield Design(n, p, str(rng.choice(kinds)), pi, gamma, options)
