"""Run each notebook with the ordinary changes of parameters that tools/changes/ lists.

A claim may become inconclusive. An error, or a claim that fails, is a failure.
"""

import argparse
import os
import sys
import tempfile
import tomllib
from collections import Counter, deque
from pathlib import Path

from companion.experiment import records
from companion.pipeline import parameters, runner, storage


def listed() -> dict[Path, list[str]]:
    """The settings to try, by notebook."""
    return {
        Path("notebooks", f"{name}.ipynb"): settings
        for file in sorted(Path("tools/changes").glob("*.toml"))
        for name, settings in tomllib.loads(file.read_text("utf-8")).items()
    }


def outcome(run: runner.Run) -> str:
    """The worst that happened in a run."""
    if run.error or records.failed(run.record):
        return "failed"
    return "inconclusive" if records.unsettled(run.record) else "held"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="a part of the notebooks' paths")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options, counts = parser.parse_args(), Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        jobs = deque(
            runner.Job(
                path,
                parameters.parse(setting, parameters.defaults(storage.read(path))),
                {"COMPANION_TABLES": scratch},
            )
            for path, settings in listed().items()
            if options.only in path.as_posix()
            for setting in settings
        )
        for job, run in runner.run_all(jobs, options.jobs):
            counts[outcome(run)] += 1
            if outcome(run) == "failed":
                print(f"{job.path} {job.parameters}", *run.faults, sep="\n  ", flush=True)
    print(", ".join(f"{counts[word]} {word}" for word in ("held", "inconclusive", "failed")))
    sys.exit(counts["failed"] > 0 or not counts)
