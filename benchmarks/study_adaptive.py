"""What joint calibration gains over the union bound. Prints the table in docs/adaptive_tests.md."""

import math

import numpy as np

from companion.additive import Sobolev
from companion.additive.adaptive import AdaptiveScan, smoothness_scan, sparsity_scan

P, ROWS, LEVEL, POWER = 1000, 16, 0.05, 0.8
SPARSITIES = (1, 30, 1000)


def best_scores(scan: AdaptiveScan, tables: np.ndarray) -> np.ndarray:
    return scan.scores(tables).min(axis=(1, 2))


def needed(scan: AdaptiveScan, noise: np.ndarray, s: int, cutoffs: np.ndarray) -> np.ndarray:
    """The energy, spread over 8 coefficients of `s` columns, that gives POWER at each cutoff."""
    cost = math.log1p(P / s**2)
    energies = (math.sqrt(8 * cost) + cost) * np.geomspace(0.8, 9, 16)
    powers = []
    for energy in energies:
        x = noise.copy()
        x[:, :8, :s] += math.sqrt(energy / 8)
        powers.append(
            np.mean(best_scores(scan, scan.statistics(x, n=1))[:, None] <= cutoffs, axis=0)
        )
        if powers[-1].min() > POWER:
            break
    return np.array([np.interp(POWER, row, energies[: len(row)]) for row in np.transpose(powers)])


def main() -> None:
    rng = np.random.default_rng(0)
    noise = rng.standard_normal((2000, ROWS, P), dtype=np.float32)
    shape = {"p": P, "n": 100, "coefficients": ROWS}
    scans = {
        "sparsity_adaptive_test": sparsity_scan(Sobolev(1), **shape),
        "smoothness_adaptive_test": smoothness_scan(sparse=False, **shape),
        "adaptive_test": smoothness_scan(**shape),
    }
    savings = " | ".join(f"saving, s = {s}" for s in SPARSITIES)
    print(f"| test | cells | size, union | size, joint | {savings} |\n" + "|---" * 7 + "|")
    for name, scan in scans.items():
        reference, fresh = (best_scores(scan, scan.null_statistics(20_000, rng=rng)) for _ in "ab")
        cutoffs = np.array([math.log(LEVEL), np.quantile(reference, LEVEL)])
        entries = [f"{size:.3f}" for size in np.mean(fresh[:, None] <= cutoffs, axis=0)]
        for s in SPARSITIES:
            if s * s < P and len(scan.sparsities) == 1:
                entries.append("")
                continue
            union, joint = needed(scan, noise, s, cutoffs)
            entries.append(f"{1 - joint / union:.0%}")
        print(f"| `{name}` | {scan.r.size} | {' | '.join(entries)} |")


if __name__ == "__main__":
    main()
