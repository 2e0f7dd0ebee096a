import re
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MUTANTS = tomllib.loads((ROOT / "tools/mutants.toml").read_text())["mutant"]
PAGES = [
    p for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in p.read_text()
]


@pytest.mark.parametrize("mutant", MUTANTS, ids=lambda mutant: mutant["name"])
def test_each_mutant_still_applies(mutant):
    source = (ROOT / "src/companion" / mutant["file"]).read_text()
    assert source.count(mutant["old"]) == 1
    compile(source.replace(mutant["old"], mutant["new"]), mutant["file"], "exec")
    assert (ROOT / "notebooks" / f"{mutant['notebook']}.ipynb").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for block in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
        exec(block, names)
    assert any("companion" in getattr(x, "__module__", name) for name, x in names.items())
