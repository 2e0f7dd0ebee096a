"""Rerun every notebook that draws random numbers under the ten seeds after its own."""

import sys
from concurrent.futures import ThreadPoolExecutor

import rerun

from companion.pipeline import parameters, runner

SEEDS = 10

if __name__ == "__main__":
    options, failed = rerun.options(__doc__), 0
    with ThreadPoolExecutor(options.jobs) as pool:
        runs = {
            notebook: {
                seed: pool.submit(rerun.failure, notebook, f"seed={seed}")
                for seed in range(own + 1, own + 1 + SEEDS)
            }
            for notebook in rerun.NOTEBOOKS
            if options.only in rerun.name(notebook)
            and (own := parameters.defaults(runner.read(notebook)).get("seed")) is not None
        }
        for notebook, by_seed in runs.items():
            faults = [
                f"\n  seed {seed}: {run.result()}" for seed, run in by_seed.items() if run.result()
            ]
            failed += len(faults)
            print(
                f"{rerun.name(notebook)}: {SEEDS - len(faults)} of {SEEDS} pass",
                *faults,
                flush=True,
            )
    print(f"{SEEDS * len(runs) - failed} passed, {failed} failed")
    sys.exit(failed > 0 or not runs)
