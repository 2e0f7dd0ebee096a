"""Deciding by content, not by date, whether a notebook's figures are up to date."""

import hashlib
import json
import os
import sys
import sysconfig
from pathlib import Path

from companion._common.writing import write
from companion.pipeline import storage


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _file(path: Path) -> str:
    return _digest(path.read_bytes()) if path.is_file() else "missing"


def recipe(notebook: Path) -> str:
    """A digest of a notebook's cells, this Python, and the installed libraries' versions."""
    installed = Path(sysconfig.get_path("purelib")).glob("*-info")
    libraries = sys.version, sorted(path.name for path in installed)
    return _digest(json.dumps([storage.sources(storage.read(notebook)), libraries]).encode())


def is_current(stamp: Path, notebook: Path) -> bool:
    """Whether the notebook, every file it used and every file it made are as `stamp` saw them."""
    try:
        seen = storage.read(stamp)
    except (FileNotFoundError, ValueError):
        return False
    files = seen["files"].items()
    return seen["recipe"] == recipe(notebook) and all(_file(Path(f)) == h for f, h in files)


def leave(stamp: Path, recipe: str, start: float, used: list[Path], made: list[Path]) -> None:
    """Record a run. A file edited since `start` may have been read before, so it never matches."""
    files = {path: _file(path) for path in (*used, *made)}
    files |= {path: "edited" for path in used if not path.exists() or path.stat().st_ctime > start}
    here = Path.cwd()
    names = {os.path.relpath(f) if f.is_relative_to(here) else str(f): h for f, h in files.items()}
    write(stamp, json.dumps({"recipe": recipe, "files": names}, indent=1).encode())
