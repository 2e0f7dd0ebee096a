"""A papermill engine that runs the cells in this process, with no kernel to start.

nbval runs every notebook in a real kernel, and so checks that the two give the same outputs.
"""

import base64
import io
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import Any

import nbformat
import papermill
from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.interactiveshell import InteractiveShell
from papermill.engines import Engine, papermill_engines
from traitlets.config import Config

from companion.experiment.records import Notebook


class _Shell(InteractiveShell):
    outputs: list[Any]
    kernel = None  # pandas and others look for this name to tell a notebook from a terminal

    def emit(self, kind: str, data: dict[str, Any], metadata: Any, **fields: Any) -> None:
        data = {
            mime: base64.b64encode(value).decode() if isinstance(value, bytes) else value
            for mime, value in data.items()
        }
        output = {"output_type": kind, "data": data, "metadata": metadata or {}, **fields}
        self.outputs.append(nbformat.from_dict(output))

    def enable_gui(self, gui: Any = None) -> None:
        pass

    def _showtraceback(self, etype: Any, evalue: Any, stb: list[str]) -> None:
        fields = {"ename": etype.__name__, "evalue": str(evalue), "traceback": stb}
        self.outputs.append(nbformat.v4.new_output("error", **fields))


class _Displays(DisplayPublisher):
    shell: _Shell

    def publish(self, data: Any, metadata: Any = None, *_: Any, **__: Any) -> None:
        self.shell.emit("display_data", data, metadata)


class _Results(DisplayHook):
    shell: _Shell

    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: Any, md_dict: Any = None) -> None:
        self.shell.emit("execute_result", format_dict, md_dict, execution_count=self.prompt_count)


class _Stream(io.TextIOBase):
    def __init__(self, shell: _Shell, name: str) -> None:
        self._shell, self._name = shell, name

    def write(self, text: str) -> int:
        outputs = self._shell.outputs
        if outputs and outputs[-1].get("name") == self._name:
            outputs[-1]["text"] += text
        elif text:
            outputs.append(nbformat.v4.new_output("stream", name=self._name, text=text))
        return len(text)


class _InProcess(Engine):
    @classmethod
    def execute_managed_notebook(cls, nb_man: Any, kernel_name: str, **options: Any) -> None:
        config = Config(HistoryManager={"enabled": False}, InteractiveShell={"separate_out2": ""})
        shell = _Shell.instance(
            config=config, display_pub_class=_Displays, displayhook_class=_Results
        )
        if "pandas" in sys.modules:  # loaded before the shell was, so it expects a terminal
            sys.modules["pandas"].set_option("display.max_columns", 20)
        options["executed"].append(nb_man.nb)
        code = [
            cell for cell in nb_man.nb.cells if cell.cell_type == "code" and cell.source.strip()
        ]
        streams: Any = _Stream(shell, "stdout"), _Stream(shell, "stderr")
        for number, cell in enumerate(code, start=1):
            shell.outputs, cell.execution_count = cell.outputs, number
            with redirect_stdout(streams[0]), redirect_stderr(streams[1]):
                result = shell.run_cell(cell.source, store_history=True)
            if error := result.error_before_exec or result.error_in_exec:
                raise CellError(number, error)


class CellError(Exception):
    """The cell with this number raised this error."""


def execute(notebook: Notebook, parameters: dict[str, Any]) -> tuple[Notebook, CellError | None]:
    """Run a notebook up to its first error. A process can run only one."""
    papermill_engines.register("companion", _InProcess)
    executed: list[Notebook] = []
    try:
        papermill.execute_notebook(
            nbformat.v4.to_notebook(notebook),
            None,
            parameters,
            engine_name="companion",
            kernel_name="python3",
            language="python",
            progress_bar=False,
            request_save_on_cell_execute=False,
            executed=executed,
        )
    except CellError as error:
        return executed[0], error
    return executed[0], None
