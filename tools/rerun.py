"""Running a notebook apart from the checkout's figures, for `seeds.py` and `mutants.py`."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*/*.ipynb"))


def options(description: str) -> argparse.Namespace:
    """The command line: `jobs`, and `only`, a part of a name to narrow the run to."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("only", nargs="?", default="")
    return parser.parse_args()


def name(notebook: Path) -> str:
    """The chapter and stem."""
    return f"{notebook.parent.name}/{notebook.stem}"


def failure(notebook: Path, settings: str = "", source: Path = ROOT / "src") -> str:
    """Why the notebook fails with the package in `source`, or nothing if it passes."""
    with tempfile.TemporaryDirectory() as folder:
        run = [sys.executable, "-m", "companion.pipeline", "run", "--into", folder]
        result = subprocess.run(
            [*run, str(notebook), settings],
            env=os.environ | {"PYTHONPATH": str(source)},
            capture_output=True,
            text=True,
        )
    if result.returncode == 0:
        return ""
    return result.stderr.rpartition(f"{notebook}: ")[2].partition("\n")[0] or "no message"
