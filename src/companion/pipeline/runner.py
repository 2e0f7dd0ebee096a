"""Running notebooks, each in a process of its own.

On Linux each process is forked from this one, so the libraries load once for all notebooks.
"""

import gc
import json
import logging
import multiprocessing
import os
import signal
import sys
import time
import warnings
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

import companion
from companion.experiment import records
from companion.pipeline import inputs, storage

KERNEL_ENVIRONMENT = {
    "COMPANION_BATCH": "1",
    # One thread: sums run in the same order everywhere, and notebooks run side by side instead.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
    "PYTHONWARNINGS": "error::RuntimeWarning",
}
_SHARED = (
    "companion.pipeline.engine",
    "joblib",
    "matplotlib.backends.backend_agg",
    "mpmath",
    "scipy.stats",
    "seaborn",
)


@dataclass(frozen=True)
class Job:
    """A notebook to run from the current folder."""

    path: Path
    parameters: dict[str, Any] = field(default_factory=dict)
    environment: dict[str, str] = field(default_factory=dict)

    @contextmanager
    def surroundings(self) -> Iterator[None]:
        """What the job's own process does before the first cell, and after the last."""
        os.environ.update(self.environment)
        yield


@dataclass(frozen=True)
class Run:
    """What a job gave.

    `error` is empty unless a cell raised, and `notebook` then has the outputs up to that cell.
    A claim that fails or is inconclusive is no error: `record` has its verdict. `inputs` are the
    project's files that the run read, and `seconds` its processor time.
    """

    notebook: records.Notebook
    error: str = ""
    inputs: list[Path] = field(default_factory=list)
    seconds: float = 0

    @property
    def record(self) -> dict[str, Any]:
        """The claims and captions of a run with no error."""
        return records.record(self.notebook)

    @property
    def faults(self) -> list[str]:
        """The error, or else each claim that is short of holding."""
        return (
            [self.error] if self.error else [*map(records.describe, records.unsettled(self.record))]
        )


def _execute(job: Job) -> Run:
    from companion.pipeline import engine

    logging.getLogger("papermill").setLevel(logging.ERROR)
    warnings.simplefilter("error", RuntimeWarning)
    source = storage.read(job.path)
    with job.surroundings():
        read = inputs.watch(Path(companion.__path__[0]))
        notebook, stop = engine.execute(source, job.parameters)
    message = ""
    if stop and type(stop.args[1]).__name__ not in ("ClaimError", "NothingToCheck"):
        message = f"cell {stop.args[0]}: {type(stop.args[1]).__name__}: {stop.args[1]}"
    elif len(list(records.outputs(notebook, records.RECORD_TYPE))) != 1:
        message = "the notebook did not reach report.finish() exactly once"
    return Run(json.loads(json.dumps(notebook, default=str)), message, read(), time.process_time())


def _child(job: Job, pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends its children
    try:
        pipe.send(_execute(job))
    except (OSError, ValueError, ModuleNotFoundError) as error:
        pipe.send(error)


def run_all(jobs: deque[Job], workers: int) -> Iterator[tuple[Job, Run]]:
    """Yield each job with its run as it ends. The caller may add jobs in the meantime."""
    os.environ.update(KERNEL_ENVIRONMENT)
    context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    if jobs and context.get_start_method() == "fork":
        for name in _SHARED:
            import_module(name)
        gc.freeze()
    running: dict[Any, tuple[Job, Any]] = {}
    try:
        while jobs or running:
            while jobs and len(running) < workers:
                job, (ours, theirs) = jobs.popleft(), context.Pipe(duplex=False)
                process = context.Process(target=_child, args=(job, theirs))
                process.start()
                running[ours] = job, process
                theirs.close()
            pipe: Any = wait(list(running))[0]
            job, process = running[pipe]
            try:
                run = pipe.recv()
            except EOFError:
                process.join()
                run = Run(storage.read(job.path), f"the process died with code {process.exitcode}")
            process.join()
            del running[pipe]
            if isinstance(run, Exception):
                raise run
            yield job, run
    finally:
        for _, process in running.values():
            process.kill()


def run_one(job: Job) -> Run:
    """Run one notebook."""
    [(_, run)] = run_all(deque([job]), 1)
    return run
