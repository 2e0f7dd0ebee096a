"""Running one notebook with a reader's parameters, apart from the project's figures.

A run writes into a folder of its own, and its files move to their place only when it has ended.
"""

import glob
import itertools
import json
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from companion._common.writing import write
from companion.experiment import records
from companion.pipeline import page, parameters, publish, runner, storage


def _origin(values: dict[str, Any]) -> dict[str, str]:
    """The input file and the other settings, as a shell would take them."""
    if not values.get("data"):
        return {}
    settings = [parameters.written(name, x) for name, x in values.items() if name != "data"]
    path = Path(values["data"]).expanduser().resolve()
    return {"input": str(path), "settings": shlex.join(settings)}


@contextmanager
def staged(path: Path, values: dict[str, Any], near: Path) -> Iterator[tuple[runner.Run, Path]]:
    """Run a notebook, and give the run and a passing folder in `near` with all that it made."""
    near.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".running-", dir=near) as private:
        folder, origin = Path(private, "results").resolve(), _origin(values)
        environment = {"COMPANION_TABLES": str(folder), "COMPANION_ORIGIN": json.dumps(origin)}
        done = runner.run_one(runner.Job(path, values, environment))
        if done.error:
            folder = folder.with_name("failure")  # without the table of a run that did not end
            write(folder / f"{path.stem}.failed.ipynb", storage.serialise(done.notebook))
        else:
            publish.export(done.notebook, path.stem, folder)
            write(folder / path.name, storage.serialise(done.notebook))
            if page.summary(done.notebook):
                report = page.render(done.notebook, origin, values)
                write(folder / f"{path.stem}.html", report.encode(errors="replace"))
        yield done, folder


def keep(folder: Path, wanted: Path) -> Path:
    """Move a folder to `wanted`, or to the first of wanted-2, wanted-3, ... that is free."""
    for number in itertools.count(1):
        target = wanted.with_name(f"{wanted.name}-{number}") if number > 1 else wanted
        try:
            target.mkdir()
        except FileExistsError:
            continue
        break
    _move(folder, target)
    return target


def _move(folder: Path, target: Path) -> None:
    for file in list(folder.iterdir()):
        file.replace(target / file.name)


@contextmanager
def _alone(lock: Path) -> Iterator[bool]:
    """Whether no other run holds the lock. If so, this one holds it."""
    try:
        lock.touch(exist_ok=False)
    except FileExistsError:
        yield False
        return
    try:
        yield True
    finally:
        lock.unlink(missing_ok=True)


def run(path: Path, settings: str, into: Path) -> None:
    """Run a notebook with other parameters. An inconclusive claim is reported and is no error.

    The results replace those of the notebook's last run, unless that one is still going.
    """
    folder = into / path.resolve().parent.name
    if (folder / path.name).resolve() == path.resolve():
        raise ValueError("--into would overwrite the notebook itself")
    values = parameters.parse(settings, parameters.defaults(storage.read(path)))
    folder.mkdir(parents=True, exist_ok=True)
    lock = folder / f"{path.stem}.lock"
    with _alone(lock) as alone, staged(path, values, folder) as (done, made):
        if alone:
            for end in (".ipynb", ".failed.ipynb", ".json", ".csv", ".html", "-*.png"):
                for old in folder.glob(glob.escape(path.stem) + end):
                    old.unlink()
            _move(made, folder)
        else:
            folder = keep(made, folder / path.stem)
            print(f"Another run was using the usual place. If none is, delete {lock}")
    if done.error:
        failed = folder / f"{path.stem}.failed.ipynb"
        raise ValueError(f"{done.error}\nThe run up to that cell is in {failed}")
    tally = "\n  ".join([f"{path.stem}: {publish.tally(done.record)}", *done.faults])
    print(page.summary(done.notebook) or tally)
    print(f"The executed notebook and all that it made are in {folder}")
    if records.failed(done.record):
        raise ValueError("a claim fails")
