"""Writing an executed notebook's figures and record, and saying how the run went."""

import base64
import glob
from collections import Counter
from pathlib import Path
from typing import Any

from companion._common.writing import write
from companion.experiment import records


def export(notebook: records.Notebook, stem: str, folder: Path) -> list[Path]:
    """Write a notebook's figures and record into `folder`, and drop figures it no longer makes.

    A picture that is already there, within a few shades, stays, and the notebook takes its bytes.
    """
    from companion.experiment.pictures import same_picture

    for name, data in records.pictures(notebook, stem).items():
        new = base64.b64decode("".join(data["image/png"]))
        old = (folder / name).read_bytes() if (folder / name).exists() else new
        if old != new and same_picture(old, new):
            data["image/png"] = base64.b64encode(old).decode()
    made = records.files(notebook, stem)
    for name, content in made.items():
        write(folder / name, content)
    for path in folder.glob(f"{glob.escape(stem)}-*.png"):
        if path.name not in made:
            path.unlink()
    return [folder / name for name in made]


def tally(record: dict[str, Any]) -> str:
    """How many claims got each verdict."""
    counts = Counter(claim["verdict"] for claim in record["claims"])
    counts["cases left out"] = sum(record["left_out"].values())
    counts["cases left out"] += sum(claim["left_out"] for claim in record["claims"])
    return ", ".join(f"{verdict} {count}" for verdict, count in counts.items() if count)
