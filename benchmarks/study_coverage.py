"""Coverage and length of `coefficient_interval` under its defaults, as a Markdown table.

    python benchmarks/study_coverage.py [GROUP ...] [--runs 1000] [--share 20] [--real FOLDER]
    python benchmarks/study_coverage.py --random 60 --runs 300 --share 1

The groups are in interval_designs.py. Designs on real columns need a folder that holds their
tables. Length is in units of 3.92 / sqrt(n), that of least squares told every other effect.

With `--share k`, k data sets in a row have the same W and one decomposition of it; the effects
move to new columns, and Z and y are new. A real call decomposes [Z, W] and then takes Z out, which
is the same up to Z's part in finding factors and neighbours. `--share 1` makes real calls.
The group "cancelling" needs it: moving its effects along W leaves their sum the same, up to sign.
"""

import argparse
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from interval_designs import GROUPS, REAL, Design, random_designs

from companion import coefficient_interval
from companion.methods.regression.columns import Columns
from companion.methods.regression.design import read_design
from companion.methods.regression.problem import Problem
from companion.methods.regression.spectrum import Spectrum


def intervals(
    design: Design, runs: int, share: int, real: Path | None, seed: int
) -> Iterator[tuple[float, float]]:
    rng = np.random.default_rng([zlib.crc32(str(design).encode()), seed])
    clusters, X = design.clusters(), np.empty((design.n, design.p + 1))
    shared = share > 1 and 2 * (design.p + 1) > design.n
    for run in range(runs):
        if run % share == 0 or not shared:
            X[:, 1:] = design.table(rng, real)
            spectrum = Spectrum(Columns(X[:, 1:])) if shared else None
        X[:, 0], y = design.draw(X[:, 1:], rng)
        if spectrum:
            problem = Problem(read_design(X, 0, None), y, clusters)
            fields = problem.random_effects(0, None, spectrum, None).summary(0.05)
        else:
            fields = vars(coefficient_interval(X, y, 0, clusters=clusters))
        yield fields["low"], fields["high"]


def row(design: Design, *options: object) -> str:
    low, high = np.array(list(intervals(design, *options))).T
    length = np.mean(high - low) * design.n**0.5 / 3.92
    return f"| {design} | {np.mean((low <= 1) & (high >= 1)):.3f} | {length:.2f} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Coverage of coefficient_interval.")
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; all by default")
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--share", type=int, default=20)
    parser.add_argument("--random", type=int, default=0, help="draw this many designs instead")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--match", default="", help="run only designs whose name has this text")
    parser.add_argument("--real", type=Path)
    given = parser.parse_args()
    listed = [design for group in given.groups or GROUPS for design in GROUPS[group]]
    print("| Design | Coverage | Length |\n|---|---|---|")
    for design in random_designs(given.random, given.seed) if given.random else listed:
        if given.match in str(design) and (given.real or design.columns not in REAL):
            print(row(design, given.runs, given.share, given.real, given.seed), flush=True)
