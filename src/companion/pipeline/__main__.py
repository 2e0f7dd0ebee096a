"""The command line under make: ``python -m companion.pipeline --help``."""

import argparse
import sys
import time
from pathlib import Path

from companion.pipeline import gallery, parameters, records, runner


def _run(path: Path, settings: str, folder: Path, figures: Path | None) -> None:
    start = time.perf_counter()
    source = runner.read(path)
    values = parameters.parse(settings, parameters.defaults(source))
    notebook = runner.execute(path, values)
    claims = records.record(notebook)["claims"]
    runner.export(notebook, path.stem, figures or folder)
    # Last, because make takes this file as proof that the rest was written.
    runner.write(folder / path.name, runner.serialise(notebook))
    (folder / path.name).touch()
    controls = sum(claim["control"] for claim in claims)
    print(
        f"{time.perf_counter() - start:5.1f} s  {path.parent.name}/{path.stem}: "
        f"claims held {len(claims) - controls}, controls failed {controls}"
    )


def main(arguments: list[str] | None = None) -> None:
    """Run one command, or exit with a message that names the cause."""
    parser = argparse.ArgumentParser(prog="python -m companion.pipeline")
    commands = parser.add_subparsers(dest="command", required=True)
    run = commands.add_parser("run", help="run a notebook with other parameters")
    run.add_argument("path", type=Path)
    run.add_argument("settings", nargs="*", help="name=value")
    run.add_argument("--into", type=Path, default=Path("build/run"), help="default: build/run")
    build = commands.add_parser("build", help="run a notebook as it is and publish its figures")
    build.add_argument("path", type=Path)
    scoreboard = commands.add_parser("gallery", help="write README.md from a folder of records")
    scoreboard.add_argument("path", type=Path)
    options = parser.parse_args(arguments)
    path = options.path
    chapter = path.resolve().parent.name
    try:
        if options.command == "gallery":
            runner.write(path / "README.md", gallery.page(path).encode())
        elif options.command == "build":
            _run(path, "", Path("build/notebooks", chapter), Path("figures", chapter))
        else:
            folder = options.into / chapter
            if (folder / path.name).resolve() == path.resolve():
                raise ValueError("--into would overwrite the notebook itself")
            _run(path, " ".join(options.settings), folder, None)
            print(f"The executed notebook, its figures and its record are in {folder}")
    except (OSError, ValueError, runner.NotebookError) as error:
        sys.exit(f"{path}: {error}")


if __name__ == "__main__":
    main()
