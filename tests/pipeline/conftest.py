"""A project of two small notebooks, with the real Makefile, tools and package."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

ROOT = Path(__file__).parents[2]
DRAWING = """from matplotlib.figure import Figure
from companion.experiment import Report
from companion.sequence.toy import double
report = Report()
report.admit([size], "size is not 7", lambda k: k != 7)
figure = Figure((1, 1))
figure.subplots().plot([0, 1, size])
report.figure(figure, "line", "A <b>line</b> | *one*")
report.lower_bound("size <b>is</b> positive | " + label, size, 1)
report.identity("doubling adds the number again", double(size), size + size)
report.control.identity("size is three", size, 3)
report.upper_bound("the seed is small", seed, 1)
report.finish()"""
READING = """from companion.experiment import Report
report = Report()
report.identity("the file agrees", int(open("size.txt").read()), size)
report.finish()"""


class Project:
    def __init__(self, root):
        self.root = root

    def write(self, stem="small", body=DRAWING, size=2):
        settings = f"size = {size}\nlabel = ''\nseed = 0"
        cells = [
            nbformat.v4.new_markdown_cell("# Small"),
            nbformat.v4.new_code_cell(settings, metadata={"tags": ["parameters"]}),
            nbformat.v4.new_code_cell(body),
        ]
        kernel = {"kernelspec": {"name": "gone", "display_name": "Gone", "language": "python"}}
        notebook = nbformat.v4.new_notebook(cells=cells, metadata=kernel)
        nbformat.write(notebook, self.root / f"notebooks/chapter/{stem}.ipynb")

    def start(self, *command, **options):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("MAKE")}
        environment["PYTHONPATH"] = str(self.root / "src")
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, cwd=self.root, env=environment, **pipes, **options)

    def call(self, *command):
        process = self.start(*command)
        streams = process.communicate()
        return subprocess.CompletedProcess(command, process.returncode, *streams)

    def make(self, *arguments):
        return self.call("make", "-s", f'PY="{sys.executable}"', "ENV=", *arguments)

    def published(self):
        files = (self.root / "figures").rglob("*")
        return {file.name: file.read_bytes() for file in files if file.is_file()}


@pytest.fixture(scope="session")
def built_project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("template"))
    root, unused = project.root, shutil.ignore_patterns("*.toml")
    for folder in ("src", "tools"):
        shutil.copytree(ROOT / folder, root / folder, ignore=unused)
    shutil.copy(ROOT / "Makefile", root)
    (root / "notebooks/chapter").mkdir(parents=True)
    (root / "src/companion/sequence/toy.py").write_text("def double(x):\n    return 2 * x\n")
    (root / "size.txt").write_text("2")
    project.write()
    project.write("with space", READING)
    result = project.make("notebooks")
    assert result.returncode == 0, result.stderr
    return project


@pytest.fixture
def project(built_project, tmp_path):
    return Project(shutil.copytree(built_project.root, tmp_path / "a {project}"))
