"""Running one notebook with a reader's parameters, apart from the project's figures."""

from pathlib import Path

from companion._common.writing import write
from companion.experiment import records
from companion.pipeline import parameters, publish, runner, storage


def run(path: Path, settings: str, into: Path) -> None:
    """Run a notebook with other parameters. An inconclusive claim is reported and is no error."""
    folder = into / path.resolve().parent.name
    target, failed = folder / path.name, folder / f"{path.stem}.failed.ipynb"
    if target.resolve() == path.resolve():
        raise ValueError("--into would overwrite the notebook itself")
    values = parameters.parse(settings, parameters.defaults(storage.read(path)))
    done = runner.run_one(runner.Job(path, values, {"COMPANION_TABLES": str(folder.resolve())}))
    if done.error:
        write(failed, storage.serialise(done.notebook))
        raise ValueError(f"{done.error}\nThe run up to that cell is in {failed}")
    failed.unlink(missing_ok=True)
    publish.export(done.notebook, path.stem, folder)
    write(target, storage.serialise(done.notebook))
    print(f"{path.stem}: {publish.tally(done.record)}", *done.faults, sep="\n  ")
    print(f"The executed notebook and all that it made are in {folder}")
    claims = done.record["claims"]
    if any(c["verdict"] == records.FAILS and c["role"] != "self-check" for c in claims):
        raise ValueError("a claim fails")
