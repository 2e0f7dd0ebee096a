"""The ``companion`` command: one of the four methods, from a file to a report."""

import argparse
import re
import sys
import textwrap
from pathlib import Path

import companion
from companion.experiment import records
from companion.pipeline import page, parameters, storage

METHODS = ("additive_test", "coefficient_interval", "sparse_posterior", "sequence_test")


def notebook(method: str) -> Path:
    """The method's notebook: the wheel's copy, or in an editable install the checkout's own."""
    shipped = Path(__file__).with_name("notebooks")
    folder = shipped if shipped.is_dir() else Path(__file__).parents[3] / "notebooks/your_data"
    return folder / f"{method}.ipynb"


def _entry(term: str, text: str) -> str:
    start = f"  {term} ".ljust(24)
    return textwrap.fill(text, 100, initial_indent=start, subsequent_indent=" " * 24)


def _settings(source: records.Notebook) -> str:
    values, about = parameters.defaults(source), parameters.comments(source)
    lines = [_entry(parameters.written(k, v), about[k]) for k, v in values.items() if k != "data"]
    last = "Give several columns as name=age,dose."
    return "\n".join(["settings, with their defaults:", *lines, "", last])


def _parser() -> argparse.ArgumentParser:
    plain = argparse.RawDescriptionHelpFormatter
    sources = {method: storage.read(notebook(method)) for method in METHODS}
    overview = ["settings (companion METHOD --help explains them):"]
    for method, source in sources.items():
        names = ", ".join(name for name in parameters.defaults(source) if name != "data")
        overview.append(_entry(method, names))
    parser = argparse.ArgumentParser(
        prog="companion",
        description="Run a method on a CSV, TSV or xlsx file, and write a report. For example:\n"
        "  companion additive_test my.csv response=y",
        epilog="\n".join(overview),
        formatter_class=plain,
    )
    parser.add_argument("--version", action="version", version=companion.__version__)
    methods = parser.add_subparsers(dest="method", required=True, metavar="METHOD")
    for method, source in sources.items():
        title, settings = records.title(source), _settings(source)
        sub = methods.add_parser(
            method, help=title, description=title, epilog=settings, formatter_class=plain
        )
        sub.add_argument("file", help="a table with a header")
        sub.add_argument("settings", nargs="*", default=[], metavar="name=value")
        about = "where the run's own new folder goes; by default here"
        sub.add_argument("--into", type=Path, default=Path(), metavar="FOLDER", help=about)
    return parser


def _run(method: str, file: str, words: list[str], into: Path) -> None:
    from companion.pipeline import trial

    path = notebook(method)
    valid = parameters.defaults(storage.read(path))
    del valid["data"]
    if not Path(file).expanduser().is_file():
        raise ValueError(f"there is no file {file!r}")
    values = {"data": file} | parameters.parse(words, valid)
    name = Path(file).name.lstrip(".").partition(".")[0][:100]
    with trial.staged(path, values, into) as (done, made):
        if refusal := re.match(r"cell \d+: ValueError: (.*)", done.error, re.DOTALL):
            raise ValueError(f"{file}: {refusal[1]}")
        folder = trial.keep(made, into / f"{name}-{method}")
    if done.error:
        raise ValueError(f"{done.error}\nThe run up to that cell is in {folder}")
    print(page.summary(done.notebook), end="\n\n")
    print(f"Report: {folder / method}.html\nTable:  {folder / method}.csv")


def main(arguments: list[str] | None = None) -> None:
    """Run the command, or exit with a message that names the cause."""
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    options, later = _parser().parse_known_args(arguments)  # settings may follow --into
    try:
        _run(options.method, options.file, options.settings + later, options.into)
    except KeyboardInterrupt:
        print("Interrupted. Nothing was written.", file=sys.stderr)
        sys.exit(130)
    except ModuleNotFoundError as error:
        sys.exit(f"companion: {error}. The command needs the package's 'notebooks' extra.")
    except (OSError, ValueError) as error:
        sys.exit(f"companion: {error}")


if __name__ == "__main__":
    main()
