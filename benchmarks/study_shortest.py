"""How short can an interval be that covers whenever the remainder explains at most a given share?

    python benchmarks/study_shortest.py

Pratt's identity: the mean length at a point is the integral over b of the chance of covering b
there. An interval that covers at another point, whose coefficient is b, is a test between the two.
So that chance is at least what Neyman and Pearson's test leaves. Here the first point has no
effects at all. The other has normal random effects, chosen to be nearest to it in divergence.
"""

import numpy as np
from scipy import integrate, optimize

COVERAGE, SHARE, DRAWS = 0.93, 0.8, 4000


def variances(theta: np.ndarray, b: float, spectrum: np.ndarray) -> np.ndarray:
    """The covariance of (Z, y) along each eigenvector of W W' / p."""
    log_v, log_e, root, tied = theta
    mix = np.array([[1, 0], [b, 1]])
    noise, effects = mix * np.exp([log_v, log_e]), mix @ [root * np.exp(log_v), tied]
    return noise @ noise.T + spectrum[:, None, None] * np.outer(effects, effects)


def chance_of_covering(b: float, spectrum: np.ndarray, rng: np.random.Generator) -> float:
    def divergence(theta: np.ndarray) -> float:
        values = np.linalg.eigvalsh(variances(theta, b, spectrum))
        return np.sum(values - np.log(values))

    bounds = [(-4, 1), (-4, 1), (0, (SHARE / (1 - SHARE)) ** 0.5), (-9, 9)]
    nearest = optimize.minimize(divergence, [-0.2, -0.2, 0.5, -0.5], bounds=bounds).x
    values = np.linalg.eigvalsh(variances(nearest, b, spectrum)).ravel()
    squares = rng.standard_normal((DRAWS, len(values))) ** 2
    there, here = squares @ (values - 1), squares @ (1 - 1 / values)
    return np.mean(here >= np.quantile(there, 1 - COVERAGE))


def shortest(n: int, p: int, rng: np.random.Generator) -> float:
    W = rng.standard_normal((n, p))
    spectrum, shifts = np.linalg.eigvalsh(W @ W.T / p), np.linspace(0, 1.6, 25) ** 2
    chances = [COVERAGE, *(chance_of_covering(b, spectrum, rng) for b in shifts[1:])]
    return 2 * integrate.trapezoid(chances, shifts) * n**0.5 / 3.92


if __name__ == "__main__":
    print("| Size | Least mean length |\n|---|---|")
    for n, p in ((200, 500), (400, 2000), (200, 2000), (100, 1000)):
        print(f"| {n} × {p} | {shortest(n, p, np.random.default_rng(0)):.2f} |", flush=True)
