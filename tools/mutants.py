"""Make mistakes in a copy of the package, and report what catches each.

A claim must catch every planted mistake. Others are drawn at random from the chapters' lines that
notebooks execute. Claims must catch 80% of those that change behaviour, and with the unit tests
98%. A crash is no claim's catch, so it counts only towards the second share.
"""

import argparse
import os
import random
import sys
import tempfile
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import mutant_runs as runs
import mutant_sources as sources
from mutant_sources import Mutant

from companion.pipeline import build, runner

CLAIM, CRASH, TEST, MISSED, SAME = "claim", "crash", "unit test", "NOT CAUGHT", "no change seen"


def by_notebooks(
    packages: dict[Mutant, Path], baselines: dict[Path, runs.Baseline], workers: int
) -> Iterator[tuple[Mutant, str, str]]:
    """Run each mutant's notebooks, the quickest first, until a claim catches it or one crashes."""
    mutants = {package: mutant for mutant, package in packages.items()}
    quickest = sorted(baselines, key=lambda path: baselines[path].run.seconds)
    waiting = {
        m: deque(
            [m.notebook]
            if m.notebook
            else [path for path in quickest if m.line in baselines[path].lines.get(m.file, ())]
        )
        for m in packages
    }

    def next_job(mutant: Mutant) -> runner.Job:
        path, package = waiting[mutant].popleft(), packages[mutant]
        seconds = 10 + 3 * baselines[path].run.seconds
        return runs.Mutated(path, {}, {"COMPANION_TABLES": str(package.parent)}, package, seconds)

    jobs, changed = deque(map(next_job, packages)), {}
    for job, run in runner.run_all(jobs, workers):
        mutant = mutants[job.package]
        if runs.shown(run) != runs.shown(baselines[job.path].run):
            changed[mutant] = f"it changes {job.path.stem}"
        if claim := runs.failed_claim(run):
            yield mutant, CLAIM, f"{job.path.stem}: {claim}"
        elif run.error:
            yield mutant, CRASH, f"{job.path.stem}: {run.error.splitlines()[0][:100]}"
        elif waiting[mutant]:
            jobs.appendleft(next_job(mutant))
        else:
            yield mutant, MISSED if mutant in changed else SAME, changed.get(mutant, "")


def trial(
    mutants: list[Mutant], baselines: dict[Path, runs.Baseline], workers: int, tests: bool
) -> Counter[str]:
    """Print what catches each mutant, and count the outcomes."""
    counts, left = Counter[str](), []

    def note(mutant: Mutant, outcome: str, detail: str) -> None:
        counts[outcome] += 1
        print(f"{mutant.name}\n  {outcome}{detail and ': '}{detail}", flush=True)

    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(workers) as pool:
        packages = {m: runs.copy_with(m, Path(scratch, str(i))) for i, m in enumerate(mutants)}
        for found in by_notebooks(packages, baselines, workers):
            if tests and found[1] in (MISSED, SAME):
                left.append(found)
            else:
                note(*found)
        failures = pool.map(lambda found: runs.failed_test(found[0], packages[found[0]]), left)
        for found, test in zip(left, failures, strict=True):
            note(
                *(
                    (found[0], TEST, f"{test}; {found[2] or 'no notebook changes'}")
                    if test
                    else found
                )
            )
    return counts


def main() -> bool:
    """Whether every target is met."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a part of the notebooks' paths")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--draw", type=int, default=100, help="how many to draw")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: fresh")
    parser.add_argument("--files", default="", help="draw from files whose path has this part")
    parser.add_argument("--no-planted", action="store_true")
    parser.add_argument("--no-tests", action="store_true")
    options = parser.parse_args()
    paths = [path for path in build.notebooks() if options.only in path.as_posix()]
    baselines, met = runs.baselines(paths, options.jobs), bool(paths)
    if not options.no_planted:
        planted = [mutant for mutant in sources.planted() if mutant.notebook in baselines]
        caught = trial(planted, baselines, options.jobs, tests=False)[CLAIM]
        print(f"Claims caught {caught} of {len(planted)} planted mistakes")
        met &= caught == len(planted)
    if options.draw:
        executed = defaultdict(set)
        for baseline in baselines.values():
            for file, lines in baseline.lines.items():
                if file.startswith(sources.CHAPTERS) and options.files in file:
                    executed[file] |= lines
        drawn = list(sources.drawn(executed, options.draw, options.seed))
        counts = trial(drawn, baselines, options.jobs, tests=not options.no_tests)
        silent = counts[CLAIM] + counts[TEST] + counts[MISSED]
        print(
            f"Drawn with --seed {options.seed}:", ", ".join(f"{k} {v}" for k, v in counts.items())
        )
        print(f"Claims caught {counts[CLAIM]} of {silent} that change behaviour without a crash")
        changing = silent + counts[CRASH]
        print(f"Notebooks and tests caught {changing - counts[MISSED]} of all {changing} that do")
        met &= counts[CLAIM] >= 0.8 * silent and counts[MISSED] <= 0.02 * changing
    return met


if __name__ == "__main__":
    sys.exit(not main())
