"""Rerun every notebook that draws random numbers under the seeds after its own.

Anything short of holding is a failure.
"""

import argparse
import os
import sys
import tempfile
from collections import Counter, deque

from companion.pipeline import build, parameters, runner, storage

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a part of the notebooks' paths")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options, passed, failed = parser.parse_args(), Counter[int](), 0
    own = {
        path: seed
        for path in build.notebooks()
        if options.only in path.as_posix()
        and (seed := parameters.defaults(storage.read(path)).get("seed")) is not None
    }
    with tempfile.TemporaryDirectory() as scratch:
        jobs = deque(
            runner.Job(path, {"seed": seed + step}, {"COMPANION_TABLES": scratch})
            for step in range(1, options.seeds + 1)
            for path, seed in own.items()
        )
        for job, run in runner.run_all(jobs, options.jobs):
            step = job.parameters["seed"] - own[job.path]
            passed[step] += not run.faults
            if run.faults:
                failed += 1
                print(
                    f"{job.path} seed={job.parameters['seed']}", *run.faults, sep="\n  ", flush=True
                )
            elif passed[step] == len(own):
                print(f"Other seed {step}: all {len(own)} notebooks pass", flush=True)
    print(f"{passed.total()} passed, {failed} failed")
    sys.exit(failed > 0 or not own)
