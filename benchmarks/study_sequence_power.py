"""How much the default `sequence_test` loses by not knowing the form of the signal.

    python benchmarks/study_sequence_power.py

Each signal has k equal entries, scattered or first in the vector. The table gives the height at
which the default reaches power 0.8 at level 0.05, over the height that the best specialist needs.
The specialists have exact size: the chi-square and supremum tests, higher criticism, and for the
first k entries the chi-square test on exactly those, which is told k. The last column compares
the default with method="smooth" instead, which is not.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import optimize, special

from companion import sequence as sq

ALPHA, POWER = 0.05, 0.8
SIZES = {100: 4000, 10_000: 1000, 1_000_000: 100}  # n and the number of data sets
NULL_FACTOR = 10


def simulated_height(
    rejects: Callable[[np.ndarray], bool], n: int, k: int, first: bool, guess: float
) -> tuple[float, float]:
    """Return the height needed and its standard error.

    Bisection finds the height from which each data set is rejected; power is their law.
    """
    rng, heights = np.random.default_rng([n, k]), []
    for _ in range(SIZES[n]):
        x = rng.standard_normal(n)
        where = np.arange(k) if first else rng.choice(n, k, replace=False)
        noise, low, high = x[where], 0.0, 2 * guess
        for _ in range(8):
            x[where] = noise + (middle := (low + high) / 2)
            low, high = (low, middle) if rejects(x) else (middle, high)
        heights.append((low + high) / 2)
    step = math.sqrt(POWER * (1 - POWER) / len(heights))
    below, height, above = np.quantile(heights, [POWER - step, POWER, POWER + step])
    return height, (above - below) / 2


def default_rejects(x: np.ndarray, method: str = "adaptive") -> bool:
    return sq.sequence_test(x, sigma=1, method=method).pvalue <= ALPHA


def criticism_rejects(x: np.ndarray, threshold: float) -> bool:
    return sq.higher_criticism(2 * special.ndtr(-np.abs(x))) > threshold


def main() -> None:
    print("| n | signal | best specialist | its height | default / best | default / smooth |")
    print("|---|---|---|---|---|---|")
    for n in SIZES:
        threshold = optimize.brentq(lambda h, n=n: sq.higher_criticism_sf(h, n) - ALPHA, 4, 6)
        counts = [round(n**exponent) for exponent in (0, 0.25, 0.5, 0.75)]
        for k, first in [(k, False) for k in (*counts, n)] + [(k, True) for k in counts]:
            repeats, shape = ([k, n - k], [1, 0]) if k < n else ([n], [1])
            tests = {"chi-square": sq.ChiSquareTest(repeats=repeats)}
            tests["supremum"] = sq.SupremumTest(repeats=repeats)
            if first:
                tests["chi-square on k"] = sq.ChiSquareTest(shape, repeats=repeats)
            needs = {name: test.detectable_multiple(shape) for name, test in tests.items()}
            guess = min(needs.values())
            if 1 < k < n and not first:
                rejects = partial(criticism_rejects, threshold=threshold)
                needs["higher criticism"] = simulated_height(rejects, n, k, first, guess)[0]
            name = min(needs, key=needs.get)
            height, error = simulated_height(default_rejects, n, k, first, guess)
            cells = [n, f"first {k}" if first else f"{k} scattered", name, f"{needs[name]:.3g}"]
            cells += [f"{height / needs[name]:.2f} ± {error / needs[name]:.3f}", ""]
            if first:
                smooth = partial(default_rejects, method="smooth")
                cells[-1] = f"{height / simulated_height(smooth, n, k, first, guess)[0]:.2f}"
            print("|", " | ".join(map(str, cells)), "|")
    print("\n| n | null data sets | size of the default |\n|---|---|---|")
    for n, sets in SIZES.items():
        rng, draws = np.random.default_rng(n), NULL_FACTOR * sets
        size = np.mean([default_rejects(rng.standard_normal(n)) for _ in range(draws)])
        print(f"| {n} | {draws} | {size:.3f} ± {math.sqrt(size * (1 - size) / draws):.3f} |")


if __name__ == "__main__":
    main()
