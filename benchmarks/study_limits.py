"""How far apart the two detection limits are: over random problems, then by a search for the worst.

Usage: python benchmarks/study_limits.py [draws] [seed]
"""

import sys
import time

import numpy as np

from companion.additive import Exponential, FiniteRank, Sobolev, detection_limits


def problem(u: list[float]) -> dict:
    """The problem at a point of the unit cube."""
    spectra = [
        Sobolev(round(0.5 + 2.5 * u[1], 2)),
        FiniteRank(round(1000 ** u[1])),
        Exponential(round(0.1 * 30 ** u[1], 2), round(0.5 + 1.5 * u[2], 2)),
    ]
    p = round(10 ** (2 + 10 * u[3]))
    return {
        "spectrum": spectra[min(int(3 * u[0]), 2)],
        "p": p,
        "s": round(p ** (u[4] ** 1.5)),  # more often sparse, where the gap is wider
        "n": round(10 ** (3 + 5 * u[5])),
        "risk": round(0.001 * 500 ** u[6], 4),
    }


def measure(u: np.ndarray) -> tuple[float, float]:
    """upper / lower, and the CPU seconds taken."""
    start, limits = time.process_time(), detection_limits(**problem(u.tolist()))
    return limits.upper / limits.lower, time.process_time() - start


if __name__ == "__main__":
    draws, seed = (*map(int, sys.argv[1:]), *(360, 0)[len(sys.argv) - 1 :])
    rng = np.random.default_rng(seed)
    points = rng.random((draws, 7))
    gaps, seconds = np.transpose([measure(u) for u in points])
    print("upper / lower: least, median, most", np.quantile(gaps, [0, 0.5, 1]).round(3))
    print("CPU seconds: median, 99%, most", np.quantile(seconds, [0.5, 0.99, 1]).round(2))
    for index in np.argsort(gaps)[-4:]:
        worst, gap = points[index], gaps[index]
        for _ in range(draws // 12):
            trial = np.clip(worst + rng.normal(0, 0.1, 7) * (rng.random(7) < 0.5), 0, 1)
            if (found := measure(trial)[0]) > gap:
                worst, gap = trial, found
        print(f"climbed to {gap:.3f} at", problem(worst.tolist()))
