"""Executing one notebook with papermill, and writing its results safely."""

import glob
import json
import logging
import os
import tempfile
from pathlib import Path
from typing import Any

from companion.pipeline import records
from companion.pipeline.records import Notebook

KERNEL_ENVIRONMENT = {
    "COMPANION_BATCH": "1",
    # One thread: sums run in the same order everywhere, and make supplies the parallelism.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "PYTHONWARNINGS": "error::RuntimeWarning",
    "PYTHONHASHSEED": "0",
}
_METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}


class NotebookError(RuntimeError):
    """A cell raised. `notebook` holds the outputs up to that cell."""

    def __init__(self, message: str, notebook: Notebook) -> None:
        super().__init__(message)
        self.notebook = notebook


def read(path: Path) -> Notebook:
    """A notebook as plain JSON."""
    return json.loads(path.read_bytes())


def write(path: Path, content: bytes) -> None:
    """Replace a file in one step, so that an interruption leaves the old one whole."""
    if path.exists() and path.read_bytes() == content:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def serialise(notebook: Notebook) -> bytes:
    """The notebook without what changes between identical runs."""
    import nbformat

    notebook = nbformat.from_dict({**notebook, "metadata": _METADATA})
    for number, cell in enumerate(notebook["cells"]):
        tags = cell["metadata"].get("tags")
        cell["metadata"], cell["id"] = {"tags": tags} if tags else {}, f"cell-{number}"
    return (nbformat.writes(notebook) + "\n").encode()


def execute(path: Path, parameters: dict[str, Any], tables: Path = Path("build")) -> Notebook:
    """Run a notebook from the current folder, in a kernel of this Python.

    Any result table that it writes goes into `tables`.
    """
    import nbformat
    import papermill
    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import AsyncKernelManager

    logging.getLogger("papermill").setLevel(logging.ERROR)
    environment = os.environ | KERNEL_ENVIRONMENT | {"COMPANION_TABLES": str(tables.resolve())}
    with tempfile.TemporaryDirectory() as scratch:

        class Kernel(AsyncKernelManager):
            """Ignores installed kernels, and uses socket files so that none races for a port."""

            def __init__(self, **options: Any) -> None:
                if os.name == "posix":
                    options.update(transport="ipc", ip=f"{scratch}/kernel")
                super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)

            async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
                await super().start_kernel(env=environment, **options)

        try:
            return papermill.execute_notebook(
                # papermill reads braces in a path as placeholders.
                str(path.resolve()).replace("{", "{{").replace("}", "}}"),
                f"{scratch}/output.ipynb",
                parameters,
                kernel_name="python3",
                progress_bar=False,
                request_save_on_cell_execute=False,
                kernel_manager_class=Kernel,
                coalesce_streams=True,
                # The kernel would log the interrupt that shuts it down as an error.
                extra_arguments=["--log-level=CRITICAL"],
                shutdown_kernel="immediate",
            )
        except papermill.PapermillExecutionError as error:
            message = f"cell {error.exec_count}: {error.ename}: {error.evalue}"
            raise NotebookError(message, nbformat.read(f"{scratch}/output.ipynb", 4)) from error


def export(notebook: Notebook, stem: str, folder: Path) -> None:
    """Write a notebook's figures and record into `folder`, and drop figures it no longer makes."""
    made = records.files(notebook, stem)
    for name, content in made.items():
        write(folder / name, content)
    for old in folder.glob(f"{glob.escape(stem)}-*.png"):
        if old.name not in made:
            old.unlink()
