"""How much the default `sequence_test` loses by not knowing the form of the signal.

    python benchmarks/study_sequence_power.py

Each signal has k equal entries, scattered or first in the vector. The table gives the height at
which the default reaches power 0.8 at level 0.05, over the height that the best specialist needs.
The specialists have exact size: the chi-square and supremum tests, higher criticism, and for the
first k entries the chi-square test on exactly those, which is told k. The noise is independent, and
the columns differ in what the default is told.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import optimize, special

from companion import sequence as sq
from companion import sequence_test

ALPHA, POWER = 0.05, 0.8
SIZES = {100: 1000, 10_000: 300}  # n and the number of data sets
TOLD = {
    "nothing": {},
    "independent": {"correlation": "independent"},
    "independent and ordered": {"correlation": "independent", "ordered": True},
}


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
        noise, low, high = x[where], 0.0, 8 * guess
        for _ in range(10):
            x[where] = noise + (middle := (low + high) / 2)
            low, high = (low, middle) if rejects(x) else (middle, high)
        heights.append((low + high) / 2)
    step = math.sqrt(POWER * (1 - POWER) / len(heights))
    below, height, above = np.quantile(heights, [POWER - step, POWER, POWER + step])
    return height, (above - below) / 2


def default_rejects(x: np.ndarray, told: str) -> bool:
    return sequence_test(x, sigma=1, **TOLD[told]).pvalue <= ALPHA


def criticism_rejects(x: np.ndarray, threshold: float) -> bool:
    return sq.higher_criticism(2 * special.ndtr(-np.abs(x))) > threshold


def main() -> None:
    print("| n | signal | best specialist | its height |", " | ".join(TOLD), "|")
    print("|---" * 7 + "|")
    for n in SIZES:
        threshold = optimize.brentq(lambda h, n=n: sq.higher_criticism_sf(h, n) - ALPHA, 4, 6)
        counts = [round(n**exponent) for exponent in (0, 0.25, 0.5)]
        for k, first in [(k, False) for k in (*counts, n)] + [(counts[-1], True)]:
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
            cells = [n, f"first {k}" if first else f"{k} scattered", name, f"{needs[name]:.3g}"]
            for told in TOLD:
                rejects = partial(default_rejects, told=told)
                height, error = simulated_height(rejects, n, k, first, guess)
                cells.append(f"{height / needs[name]:.2f} ± {error / needs[name]:.2f}")
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
