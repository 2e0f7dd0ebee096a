"""Mistakes to make in the package: planted ones, and ones drawn with cosmic-ray's operators."""

import random
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

PACKAGE = Path("src/companion")
CHAPTERS = ("additive", "posterior", "regression", "sequence")

# Left out: operators that need arguments, and those that can only raise a TypeError on floats.
_UNUSABLE = re.compile(r"Variable|Exception|Decorator|_(Bit|[LR]Shift|Is|Invert)|Sub_Not")


@dataclass(frozen=True)
class Mutant:
    """One file of the package with one mistake. `line` is where it starts."""

    name: str
    file: str
    line: int
    source: str
    notebook: Path | None = None


def planted() -> Iterator[Mutant]:
    """The mistakes in tools/planted/, each with the notebook that should catch it."""
    for listing in sorted(Path("tools/planted").glob("*.toml")):
        for entry in tomllib.loads(listing.read_text("utf-8"))["mutant"]:
            text = (PACKAGE / entry["file"]).read_text("utf-8")
            # One that no longer applies changes nothing, and so is reported as not caught.
            source = text.replace(entry["old"], entry["new"], 1)
            line = text.partition(entry["old"])[0].count("\n") + 1
            notebook = Path("notebooks", f"{entry['notebook']}.ipynb")
            yield Mutant(entry["name"], entry["file"], line, source, notebook)


def drawn(executed: dict[str, set[int]], count: int, seed: int) -> Iterator[Mutant]:
    """Draw places on executed lines inside functions, and one of the mutations of each place."""
    from cosmic_ray.ast import ast_nodes, get_ast
    from cosmic_ray.mutating import mutate_code
    from cosmic_ray.plugins import get_operator, operator_names

    operators = [get_operator(n)() for n in sorted(operator_names()) if not _UNUSABLE.search(n)]
    places = defaultdict(list)
    for file in sorted(executed):
        nodes = list(ast_nodes(get_ast((PACKAGE / file).read_text("utf-8"))))
        for operator in operators:
            found = ((node, at) for node in nodes for at, _ in operator.mutation_positions(node))
            for occurrence, (node, at) in enumerate(found):
                body = node.search_ancestor("suite")
                if at[0] in executed[file] and body and body.search_ancestor("funcdef"):
                    places[file, at].append((operator, occurrence))
    rng = random.Random(seed)
    for file, at in rng.sample(sorted(places), min(count, len(places))):
        text = (PACKAGE / file).read_text("utf-8")
        source = mutate_code(text, *rng.choice(places[file, at]))
        old, new = (" ".join(t.splitlines()[at[0] - 1].split()) for t in (text, source))
        yield Mutant(f"{file}:{at[0]}\n  - {old}\n  + {new}", file, at[0], source)
