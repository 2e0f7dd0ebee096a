"""Coverage and length of `coefficient_interval`, as a Markdown table.

    python benchmarks/study_coverage.py [--runs 1000] [--match TEXT] [--real FILE.csv ...]

Each real file has a header row, a response in its first column, which is ignored, and numeric
columns after it. Those are standardised, and a Z and a y are planted on them.
"""

import argparse
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import stats

from companion.regression import Parameter, coefficient_interval, null_point


@dataclass(frozen=True)
class Design:
    name: str
    n: int
    theta: Parameter
    noise: str = "normal"
    columns: np.ndarray | None = None

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        theta, n = self.theta, self.n
        if self.columns is None:
            X = theta.sample(n, rng=rng)[0]
        else:
            W = rng.permutation(self.columns, axis=1)
            X = np.column_stack([W @ theta.pi + rng.standard_normal(n), W])
        noise = rng.standard_t(4, n) / 2**0.5 if self.noise == "t" else rng.standard_normal(n)
        if self.noise == "unequal":
            noise *= np.exp(X[:, 0] / X[:, 0].std() / 2 - 1 / 4)
        return X, X @ np.append(theta.beta, theta.gamma) + theta.sigma * noise


def first(p: int, k: int, value: float) -> np.ndarray:
    return value * (np.arange(p) < k)


def flat(p: int, norm: float) -> np.ndarray:
    return np.full(p, norm / p**0.5)


def decaying(p: int, norm: float) -> np.ndarray:
    shape = np.arange(1, p + 1) ** -0.5
    return norm * shape / np.linalg.norm(shape)


def point(pi: np.ndarray, gamma: np.ndarray, correlation: float = 0, sign: int = 1) -> Parameter:
    signs = float(sign) ** np.arange(len(pi))
    return Parameter(beta=1, pi=signs * pi, gamma=signs * gamma, correlation=correlation)


def gammas(p: int) -> dict[str, np.ndarray]:
    return {
        "γ aligned": first(p, 4, 0.5),
        "γ flat, norm 1": flat(p, 1),
        "γ flat, norm 3": flat(p, 3),
        "γ decaying": decaying(p, 3),
    }


def designs(real: list[Path]) -> Iterator[Design]:
    n, p = 200, 500
    strong = first(p, 4, 0.5)
    for name, gamma in gammas(p).items():
        yield Design(f"π 4 × .5, {name}", n, point(strong, gamma))
    for name in ("γ aligned", "γ decaying"):
        theta = point(strong, gammas(p)[name])
        yield Design(f"π 4 × .5, {name}, t(4) noise", n, theta, "t")
        yield Design(f"π 4 × .5, {name}, unequal variance", n, theta, "unequal")
        yield Design(f"π 4 × .5, {name}, AR(.6) ±", n, point(strong, gammas(p)[name], 0.6, -1))
    ten = first(p, 10, 0.4)
    yield Design("π = γ = 10 × .4, AR(.6) ±", n, point(ten, ten, 0.6, -1))
    yield Design("π = 0, γ decaying", n, point(0 * strong, decaying(p, 3)))
    for k, value in ((4, 0.2), (10, 0.15), (20, 0.1)):
        weak, name = first(p, k, value), f"{k} × {value:g}".replace("0.", ".")
        yield Design(f"π = γ = {name}", n, point(weak, weak))
        yield Design(f"π {name}, γ decaying", n, point(weak, decaying(p, 3)))
    mixed = first(p, 14, 0.15) + first(p, 4, 0.35)
    yield Design("π = γ = 4 × .5 and 10 × .15", n, point(mixed, mixed))
    yield Design("π = γ = 25 × .2", n, point(first(p, 25, 0.2), first(p, 25, 0.2)))
    for p in (20, 95, 140):
        theta = point(first(p, 4, 0.5), first(p, 4, 0.5))
        yield Design("π = γ = 4 × .5, unequal variance", n, theta, "unequal")

    n, p = 800, 1000
    dense, three, ten = flat(p, 0.6), first(p, 3, 0.4), first(p, 10, 0.4)
    yield Design("π 3 × .4, γ flat", n, point(three, dense))
    for name, pi, correlation, sign in (
        ("3 × .4", three, 0, 1),
        ("3 × .4, AR(.3)", three, 0.3, 1),
        ("3 × .4, AR(.6) ±", three, 0.6, -1),
        ("10 × .4", ten, 0, 1),
        ("10 × .4, AR(.3) ±", ten, 0.3, -1),
        ("10 × .4, AR(.6) ±", ten, 0.6, -1),
    ):
        theta = point(pi, pi, correlation, sign)
        yield Design(f"γ = π + flat, π {name}", n, replace(theta, gamma=theta.gamma + dense))
    for m, shift in ((20, 0.012), (10, 0.1), (10, 0.25), (20, 0.3), (40, 0.2)):
        theta = null_point(point(0 * dense, dense), shift, np.arange(m))
        yield Design(f"least favourable, m = {m}, h = {shift}", n, theta)

    for path in real:
        W = np.loadtxt(path, delimiter=",", skiprows=1)[:, 1:]
        W = (W - W.mean(axis=0)) / W.std(axis=0)
        n, p = W.shape
        for name, gamma in gammas(p).items():
            theta = point(first(p, 4, 0.5), gamma)
            yield Design(f"{path.stem}, π 4 × .5, {name}", n, theta, columns=W)


def oracle_length(design: Design, X: np.ndarray, y: np.ndarray) -> float:
    """Least squares told the support of pi, with a sandwich error if the variances differ."""
    known = np.column_stack([X[:, 0], np.ones(len(y)), X[:, 1:][:, design.theta.pi != 0]])
    inverse = np.linalg.pinv(known)
    residual, df = y - known @ (inverse @ y), len(y) - known.shape[1]
    squares = residual**2 if design.noise == "unequal" else np.mean(residual**2)
    variance = np.sum(inverse[0] ** 2 * squares) * len(y) / df
    return 2 * stats.t.isf(0.025, df) * variance**0.5


def row(design: Design, runs: int) -> str:
    theta, records = design.theta, []
    size = f"{design.n} × {theta.p - 1}"
    rng = np.random.default_rng(zlib.crc32(f"{design.name}, {size}".encode()))
    for _ in range(runs):
        X, y = design.draw(rng)
        default = coefficient_interval(X, y, 0)
        told = coefficient_interval(X, y, 0, sparsity=theta.sparsity - 1)
        covered = [result.low <= theta.beta <= result.high for result in (default, told)]
        lengths = [default.high - default.low, oracle_length(design, X, y)]
        records.append([*covered, *lengths, default.sparsity])
    default, told, length, oracle, sparsity = np.mean(records, axis=0)
    cells = f"{default:.3f} | {length / oracle:.2f} | {sparsity:.0f} | {told:.3f}"
    return f"| {design.name} | {size} | {cells} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Coverage of coefficient_interval.")
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--match", default="", help="run only designs whose name has this text")
    parser.add_argument("--real", type=Path, nargs="*", default=[])
    options = parser.parse_args()
    print("| Design | W | Coverage | Length | Sparsity assumed | Coverage, told the sparsity |")
    print("|---" * 6 + "|")
    for design in designs(options.real):
        if options.match in design.name:
            print(row(design, options.runs), flush=True)
