"""Checking ``name=value`` settings against a notebook's parameters cell."""

import ast
import math
import re
from typing import Any

from companion.experiment.records import Notebook

_SETTING = re.compile(r"""\s*(\w+)\s*=\s*("[^"]*"|'[^']*'|.*?)(?=\s+\w+\s*=|\s*$)""")


def _source(notebook: Notebook) -> str:
    cells = [c for c in notebook["cells"] if "parameters" in c["metadata"].get("tags", ())]
    if len(cells) != 1:
        raise ValueError("the notebook needs exactly one cell tagged 'parameters'")
    return "".join(cells[0]["source"])


def comments(notebook: Notebook) -> dict[str, str]:
    """What the comment at the end of each parameter's line says, by name."""
    return dict(re.findall(r"(?m)^(\w+) = .*?(?:  # (.*))?$", _source(notebook)))


def defaults(notebook: Notebook) -> dict[str, Any]:
    """The values in the cell tagged ``parameters``, which holds only ``name = literal`` lines."""
    values = {}
    for node in ast.parse(_source(notebook)).body:
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=value):
                values[name] = ast.literal_eval(value)
            case _:
                raise ValueError(f"the parameters cell must assign literals: {ast.unparse(node)}")
    return values


def _like(default: Any, value: Any) -> Any:
    """`value` converted to the type of `default`. Raises TypeError where it has another."""
    if isinstance(default, list | tuple) and isinstance(value, list | tuple):
        if not default:
            return list(value)
        if isinstance(default, tuple) and len(value) == len(default):
            return [_like(*pair) for pair in zip(default, value, strict=True)]
        if isinstance(default, list) and value:
            model = next((x for x in default if isinstance(x, float)), default[0])
            return [_like(model, x) for x in value]
    elif type(default) in (int, float) and type(value) in (int, float):
        if type(default) is int and (type(value) is int or value.is_integer()):
            return int(value)
        if type(default) is float and math.isfinite(value):
            return float(value)
    elif type(default) is type(value):
        return value
    raise TypeError


def _read(default: Any, text: str) -> Any:
    if isinstance(default, str):
        return text[1:-1] if re.fullmatch(r"""(["']).*\1""", text) else text
    names = isinstance(default, list) and all(isinstance(x, str) for x in default)
    if names and not text.startswith(("['", '["')):
        # Brackets around the whole are a list's; any others, and the commas in them, are a name's.
        text = re.sub(r"^\[((?:[^][]|\[[^][]*\])*)\]$", r"\1", _read("", text))
        found = re.findall(r"(?:\[[^][]*\]|\([^()]*\)|[^,])+", text)
        return [name.strip() for name in found if name.strip()]
    if isinstance(default, list) and not text.startswith("["):
        text = f"[{text}]"
    if isinstance(default, bool):
        text = text.capitalize()
    return _like(default, ast.literal_eval(text))


def written(name: str, value: Any) -> str:
    """A setting as a user would type it."""
    names = isinstance(value, list) and all(isinstance(x, str) for x in value)
    if names and _read([], ",".join(value)) == value:
        value = ",".join(value)
    return f"{name}={value}"


def _pairs(settings: str | list[str]) -> list[str]:
    """Each ``name=value`` alone. A shell's word with no name continues the value before it."""
    pairs: list[str] = []
    if isinstance(settings, str):
        rest = settings.strip()
        while match := _SETTING.match(rest):
            pairs.append("=".join(match.groups()))
            rest = rest[match.end() :]
        return pairs + [rest] * bool(rest)
    for word in settings:
        joined = pairs and "=" not in word and not word.startswith("--")
        pairs.append(f"{pairs.pop()} {word}" if joined else word)
    return pairs


def parse(settings: str | list[str], valid: dict[str, Any]) -> dict[str, Any]:
    """Turn ``"p=1e6 s=[1, 10]"`` into values of the defaults' types, or raise a ValueError."""
    listing = "Valid parameters, with their defaults:" + "".join(
        f"\n  {name} = {value!r}" for name, value in valid.items()
    )
    values: dict[str, Any] = {}
    for pair in _pairs(settings):
        name, equals, text = pair.partition("=")
        if not equals:
            raise ValueError(f"expected name=value, got {pair!r}. {listing}")
        if name not in valid:
            raise ValueError(f"unknown parameter {name!r}. {listing}")
        if name in values:
            raise ValueError(f"parameter {name!r} is given twice")
        try:
            values[name] = _read(valid[name], text)
        except (TypeError, ValueError, SyntaxError, OverflowError):
            raise ValueError(
                f"{name} needs a value like {valid[name]!r}, got {text!r}. {listing}"
            ) from None
    return values
