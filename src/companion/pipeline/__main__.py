"""The command line under make: ``python -m companion.pipeline --help``."""

import argparse
import os
import sys
import time
from pathlib import Path

from companion.pipeline import gallery, index, parameters, records, runner
from companion.pipeline.records import Notebook


def _built(path: Path) -> Path:
    return Path("build/notebooks", path.parent.name, path.name)


def _execute(path: Path, settings: str, target: Path, figures: Path) -> Notebook:
    """Run a notebook into `target`, with its figures and record in `figures`."""
    start = time.time()
    values = parameters.parse(settings, parameters.defaults(runner.read(path)))
    failed = target.with_suffix(".failed.ipynb")
    try:
        notebook = runner.execute(path, values, target.parent)
    except runner.NotebookError as error:
        runner.write(failed, runner.serialise(error.notebook))
        raise ValueError(f"{error}\nThe run up to that cell is in {failed}") from error
    failed.unlink(missing_ok=True)
    runner.export(notebook, path.stem, figures)
    # Last, because make takes this file as proof that the rest was written. It is dated from
    # the start, so that an edit made during the run still counts as newer.
    runner.write(target, runner.serialise(notebook))
    os.utime(target, (start, start))
    controls = [claim["control"] for claim in records.record(notebook)["claims"]]
    print(
        f"{time.time() - start:5.1f} s  {path.parent.name}/{path.stem}: "
        f"claims held {controls.count(False)}, controls failed {controls.count(True)}"
    )
    return notebook


def run(path: Path, settings: str, into: Path) -> None:
    """Run a notebook with other parameters, leaving `figures/` alone."""
    target = into / path.resolve().parent.name / path.name
    if target.resolve() == path.resolve():
        raise ValueError("--into would overwrite the notebook itself")
    _execute(path, settings, target, target.parent)
    print(f"The executed notebook and all that it made are in {target.parent}")


def build(path: Path) -> None:
    """Run a notebook as it is, and publish its figures and record."""
    target, figures = _built(path), Path("figures", path.parent.name)
    notebook = _execute(path, "", target, figures)
    # A rule for make: run the notebook again if one of its files goes missing.
    made = " ".join(f"{figures.as_posix()}/{name}" for name in records.files(notebook, path.stem))
    rule = f"{target.as_posix()}: $(filter-out $(wildcard {made}),{made})\n{made}:\n"
    runner.write(target.with_suffix(".mk"), rule.encode())


def store(paths: list[Path]) -> None:
    """Replace notebooks by their built copies, unless edited since, and update the index."""
    for path in paths:
        built = _built(path)
        sources = [["".join(c["source"]) for c in runner.read(f)["cells"]] for f in (path, built)]
        if sources[0] != sources[1]:
            raise ValueError(f"{path} was edited after it ran; run make notebooks again")
        before = path.stat()
        runner.write(path, built.read_bytes())
        # The code is unchanged, so make need not run it again.
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    if (contents := Path("notebooks/index.ipynb")).exists():
        runner.write(contents, index.updated(contents, Path("figures")))


def main(arguments: list[str] | None = None) -> None:
    """Run one command, or exit with a message that names the cause."""
    parser = argparse.ArgumentParser(prog="python -m companion.pipeline")
    commands = parser.add_subparsers(dest="command", required=True)
    running = commands.add_parser("run", help=run.__doc__)
    running.add_argument("path", type=Path)
    running.add_argument("settings", nargs="*", help="name=value")
    running.add_argument("--into", type=Path, default=Path("build/run"), help="default: build/run")
    commands.add_parser("build", help=build.__doc__).add_argument("path", type=Path)
    commands.add_parser("store", help=store.__doc__).add_argument("paths", type=Path, nargs="+")
    commands.add_parser("gallery", help="Write figures/README.md from the records.")
    options = parser.parse_args(arguments)
    try:
        match options.command:
            case "run":
                run(options.path, " ".join(options.settings), options.into)
            case "build":
                build(options.path)
            case "store":
                store(options.paths)
            case "gallery":
                runner.write(Path("figures/README.md"), gallery.page(Path("figures")).encode())
    except ModuleNotFoundError as error:
        sys.exit(f"{error}. The runner needs the package's 'notebooks' extra.")
    except (OSError, ValueError, RuntimeError) as error:  # the last is a kernel that died
        sys.exit(f"{getattr(options, 'path', options.command)}: {error}")


if __name__ == "__main__":
    main()
