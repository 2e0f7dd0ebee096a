"""Bringing figures/ up to date with the notebooks, at their stored parameters."""

import sys
import time
from collections import deque
from pathlib import Path

from companion._common.writing import write
from companion.pipeline import publish, runner, stamps, storage


def _built(path: Path, suffix: str = ".ipynb") -> Path:
    return Path("build/notebooks", path.parent.name, path.stem + suffix)


def notebooks() -> list[Path]:
    """Every notebook of the project in the current folder."""
    return sorted(Path("notebooks").glob("*/[!.]*.ipynb"))


def build(paths: list[Path], workers: int) -> None:
    """Run the notebooks that are out of date. Anything short of holding is an error."""
    start = time.time()
    recipes = {p: stamps.recipe(p) for p in paths if not stamps.is_current(_built(p, ".json"), p)}
    jobs = deque(
        runner.Job(path, environment={"COMPANION_TABLES": str(_built(path).parent)})
        for path in recipes
    )
    stopped = 0
    for job, run in runner.run_all(jobs, workers):
        path, failed = job.path, _built(job.path, ".failed.ipynb")
        name = f"{path.parent.name}/{path.stem}"
        if run.faults:
            stopped += 1
            write(failed, storage.serialise(run.notebook))
            print(f"{name}:", *run.faults, f"See {failed}", sep="\n  ", file=sys.stderr, flush=True)
            continue
        failed.unlink(missing_ok=True)
        made = publish.export(run.notebook, path.stem, Path("figures", path.parent.name))
        write(_built(path), storage.serialise(run.notebook))
        stamps.leave(_built(path, ".json"), recipes[path], start, run.inputs, [*made, _built(path)])
        print(f"{run.seconds:5.1f} s  {name}: {publish.tally(run.record)}", flush=True)
    if stopped:
        raise ValueError(f"{stopped} of {len(recipes)} notebooks did not pass")


def store(paths: list[Path]) -> None:
    """Replace notebooks by their built copies, unless edited since."""
    for path in paths:
        if storage.sources(storage.read(path)) != storage.sources(storage.read(_built(path))):
            raise ValueError(f"{path} was edited after it ran; run make notebooks again")
        write(path, _built(path).read_bytes())


def remove_orphans() -> None:
    """Delete the record and figures of each notebook that no longer exists."""
    for record in Path("figures").glob("*/*.json"):
        if not Path("notebooks", record.parent.name, f"{record.stem}.ipynb").exists():
            for panel in storage.read(record)["figures"]:
                record.with_name(f"{record.stem}-{panel}.png").unlink(missing_ok=True)
            record.unlink()
