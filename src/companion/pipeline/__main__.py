"""The command line under make: ``python -m companion.pipeline --help``."""

import argparse
import os
import sys
from pathlib import Path

from companion._common.writing import write
from companion.pipeline import build


def _run(options: argparse.Namespace) -> None:
    from companion.pipeline import trial

    trial.run(options.path, " ".join(options.settings), options.into)


def _build(options: argparse.Namespace) -> None:
    paths = options.paths or build.notebooks()
    build.build(paths, max(options.jobs, 1))
    if options.store:
        build.store(paths)
    if options.paths:
        return
    # Loaded only now, so that no notebook counts as depending on them.
    from companion.pipeline import gallery, index

    build.remove_orphans()
    for path, text in gallery.pages(Path()).items():
        write(path, text.encode())
    if options.store and index.PATH.exists():
        write(index.PATH, index.updated(Path()))


def main(arguments: list[str] | None = None) -> None:
    """Run one command, or exit with a message that names the cause."""
    parser = argparse.ArgumentParser(prog="python -m companion.pipeline")
    commands = parser.add_subparsers(required=True)
    running = commands.add_parser("run", help="Run a notebook with other parameters.")
    running.add_argument("path", type=Path)
    running.add_argument("settings", nargs="*", help="name=value")
    running.add_argument("--into", type=Path, default=Path("build/run"), help="default: build/run")
    running.set_defaults(command=_run)
    building = commands.add_parser("build", help="Bring figures/ up to date.")
    building.add_argument("paths", type=Path, nargs="*", help="default: all, and the gallery")
    building.add_argument("--jobs", type=int, default=os.cpu_count() or 1)
    building.add_argument("--store", action="store_true", help="also refresh the stored outputs")
    building.set_defaults(command=_build)
    options = parser.parse_args(arguments)
    try:
        options.command(options)
    except KeyboardInterrupt:
        print("Interrupted. Every file is whole.", file=sys.stderr)
        sys.exit(130)
    except ModuleNotFoundError as error:
        sys.exit(f"{error}. The runner needs the package's 'notebooks' extra.")
    except (OSError, ValueError) as error:
        sys.exit(f"{options.path}: {error}" if "path" in options else str(error))


if __name__ == "__main__":
    main()
