"""The seeds, changes and mutants tools on a small project, and the lists that they read."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from companion.pipeline import parameters, storage

ROOT = Path(__file__).parents[2]


def entries(folder):
    return [
        tomllib.loads(f.read_text("utf-8")) for f in sorted(ROOT.glob(f"tools/{folder}/*.toml"))
    ]


PLANTED = [mutant for listing in entries("planted") for mutant in listing["mutant"]]
PAGES = [
    p
    for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if b"```python" in p.read_bytes()
]


@pytest.mark.parametrize("mutant", PLANTED, ids=lambda mutant: mutant["name"])
def test_each_planted_mistake_still_applies(mutant):
    source = (ROOT / "src/companion" / mutant["file"]).read_text("utf-8")
    assert source.count(mutant["old"]) == 1
    compile(source.replace(mutant["old"], mutant["new"]), mutant["file"], "exec")
    assert (ROOT / "notebooks" / f"{mutant['notebook']}.ipynb").exists()


def test_every_notebook_has_three_valid_changes():
    listed = {name: tried for listing in entries("changes") for name, tried in listing.items()}
    assert set(listed) == {f"{f.parent.name}/{f.stem}" for f in ROOT.glob("notebooks/*/*.ipynb")}
    for name, tried in listed.items():
        stored = parameters.defaults(storage.read(ROOT / f"notebooks/{name}.ipynb"))
        changed = {repr(stored | parameters.parse(setting, stored)) for setting in tried}
        assert len(changed - {repr(stored)}) >= 3, name


def test_seeds_reports_the_seed_that_fails(project):
    result = project.call(sys.executable, "tools/seeds.py", "small", "--seeds", "2")
    assert result.returncode == 1 and "seed=2" in result.stdout
    assert result.stdout.endswith("1 passed, 1 failed\n")


def test_changes_tells_inconclusive_from_failed(project):
    (project.root / "tools/changes/toy.toml").write_text(
        '"chapter/small" = ["size=5", "size=3", "size=0"]'
    )
    result = project.call(sys.executable, "tools/changes.py")
    assert result.returncode == 1 and "1 held, 1 inconclusive, 1 failed" in result.stdout


def test_mutants_counts_only_a_claim_as_a_catch(project):
    entry = '[[mutant]]\nname = "{0}"\nfile = "sequence/toy.py"\nold = "2 * x"\nnew = "{0}"\n'
    listing = [
        entry.format(new) + 'notebook = "chapter/small"\n' for new in ("3 * x", "x + x", "y")
    ]
    (project.root / "tools/planted/toy.toml").write_text("".join(listing))
    result = project.call(
        sys.executable, "tools/mutants.py", "--no-tests", "--files=toy", "--seed=0"
    )
    for line in ("3 * x\n  claim", "x + x\n  no change", "y\n  crash", "1 of 3 planted"):
        assert line in result.stdout, result.stderr
    assert result.stdout.count("  - return 2 * x") == 2 and result.returncode == 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_examples_run(page, tmp_path):
    """As a script, so that a block under ``if __name__ == "__main__"`` runs too."""
    script = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    (tmp_path / "example.py").write_text(script, "utf-8")
    result = subprocess.run([sys.executable, "example.py"], cwd=tmp_path, capture_output=True)
    assert result.returncode == 0, result.stderr.decode()
