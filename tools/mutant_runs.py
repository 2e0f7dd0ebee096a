"""Running notebooks and unit tests on a mutated copy of the package."""

import os
import pickle
import resource
import shutil
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import coverage
from mutant_sources import CHAPTERS, PACKAGE, Mutant

import companion
from companion._common.writing import write
from companion.experiment import records
from companion.pipeline import runner, stamps

CACHE = Path("build/mutants")


def _limit(seconds: float) -> None:
    """A mistake can loop for ever, or ask for all the memory."""
    resource.setrlimit(resource.RLIMIT_CPU, (int(seconds), int(seconds)))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # macOS has no such limit
        resource.setrlimit(resource.RLIMIT_DATA, (2**32, 2**32))


@dataclass(frozen=True)
class Baseline:
    """A notebook's run with no mistake made, and the lines of each file that it executed."""

    run: runner.Run
    lines: dict[str, set[int]]


def _cached(path: Path, suffix: str) -> Path:
    return CACHE / path.parent.name / (path.stem + suffix)


class _Traced(runner.Job):
    @contextmanager
    def surroundings(self) -> Iterator[None]:
        tracer = coverage.Coverage(_cached(self.path, ".lines"), include=f"{PACKAGE}/*")
        with super().surroundings(), tracer.collect():
            yield
        tracer.save()


def baselines(paths: list[Path], workers: int) -> dict[Path, Baseline]:
    """Run the notebooks as they are, unless that was done since they last changed."""
    start, environment = time.time(), {"COMPANION_TABLES": str(CACHE)}
    stale = [path for path in paths if not stamps.is_current(_cached(path, ".json"), path)]
    jobs: deque[runner.Job] = deque(_Traced(path, {}, environment) for path in stale)
    for job, run in runner.run_all(jobs, workers):
        if run.faults:  # it would seem to catch everything
            sys.exit(f"{job.path} does not pass with no mistake made: {run.faults[0]}")
        data = coverage.CoverageData(_cached(job.path, ".lines"))
        data.read()
        lines = {
            Path(file).relative_to(PACKAGE.resolve()).as_posix(): set(data.lines(file) or ())
            for file in data.measured_files()
        }
        saved = _cached(job.path, ".pickle")
        write(saved, pickle.dumps(Baseline(run, lines)))
        used = [path for path in run.inputs if path.parent.name != "tools"]
        stamps.leave(_cached(job.path, ".json"), stamps.recipe(job.path), start, used, [saved])
    return {path: pickle.loads(_cached(path, ".pickle").read_bytes()) for path in paths}


def copy_with(mutant: Mutant, folder: Path) -> Path:
    """A copy of the package inside `folder`, with the mistake made."""
    package = Path(shutil.copytree(PACKAGE, folder / "companion"))
    (package / mutant.file).write_text(mutant.source, "utf-8")
    return package


@dataclass(frozen=True)
class Mutated(runner.Job):
    """A notebook run on a mutated package."""

    package: Path = PACKAGE
    seconds: float = 0

    @contextmanager
    def surroundings(self) -> Iterator[None]:
        companion.__path__[:] = [str(self.package)]
        _limit(self.seconds)
        with super().surroundings():
            yield


def shown(run: runner.Run) -> list[object]:
    """All that a run shows to a reader: its text, tables and pictures."""
    return [cell.get("outputs") for cell in run.notebook["cells"]]


def failed_claim(run: runner.Run) -> str:
    """The first claim that is short of holding, in a run that reached its table."""
    unsettled = [] if run.error else records.unsettled(run.record)
    return unsettled[0]["statement"] if unsettled else ""


def failed_test(mutant: Mutant, package: Path) -> str:
    """The first unit test of the mutant's chapter, or of its method, that fails."""
    chapter = next(part for part in Path(mutant.file).parts if part in CHAPTERS)
    folders = [Path("tests", chapter), Path("tests/methods", chapter)]
    # The tests named after the file go first, as the likeliest to fail.
    files = sorted(
        (file for folder in folders for file in folder.rglob("test_*.py")),
        key=lambda file: (Path(mutant.file).stem not in file.stem, file),
    )
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", "--tb=no", *files],
        env=os.environ | {"PYTHONPATH": str(package.parent)},
        capture_output=True,
        text=True,
        preexec_fn=lambda: _limit(150),
    )
    named = [x.split()[1] for x in result.stdout.splitlines() if x.startswith(("FAILED", "ERROR"))]
    return named[0] if named else "the tests do not end" if result.returncode < 0 else ""
