"""The notebooks' parameters: their defaults, the profiles, and users' values checked."""

import ast
import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

import yaml

from traitlab.core.archive import fingerprint
from traitlab.core.errors import InputError, nearest
from traitlab.core.files import bundled

# Parameters that name a file or folder; a model may also be named, or be on a server.
PATHS = (
    "data_dir",
    "responses",
    "item_table",
    "spi_dir",
    "pool",
    "ratings",
    "pilot",
    "scoring_key",
)
_MODELS = ("model", "writer")
_LEAST = {
    "runs": 2,
    "max_speed": 1.1,
    "pilot_size": 50,
    "known_people": 100,
    "hexaco_people": 300,
    "paper_steps": 0,
}
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def notebooks(only: Iterable[str] = ()) -> list[Path]:
    """List the notebooks in order, or those that `only` names by number or name."""
    every = sorted(bundled("notebooks").glob("[0-9][0-9]_*.ipynb"))
    by_name = {name: path for path in every for name in (path.stem[:2], path.stem, path.name)}
    wanted = [str(name).zfill(2) for name in only]
    for name in wanted:
        if name not in by_name:
            raise InputError(
                f"There is no notebook {name!r}. Choose from {', '.join(p.stem for p in every)}."
            )
    return sorted({by_name[name] for name in wanted}) or every


def defaults(notebook: Path) -> dict[str, Any]:
    """Read the names and values in a notebook's `parameters` cell."""
    tagged = (c for c in _cells(notebook) if "parameters" in c["metadata"].get("tags", []))
    source = "".join(next(tagged)["source"])
    return {name: ast.literal_eval(value) for name, value in assignments(source).items()}


def sources(notebook: Path, kind: str) -> list[str]:
    """Return the text of a notebook's "code" or "markdown" cells."""
    return ["".join(cell["source"]) for cell in _cells(notebook) if cell["cell_type"] == kind]


def code_digest(notebook: Path) -> str:
    """Hash a notebook's code, whatever its prose and outputs."""
    return fingerprint(sources(notebook, "code"))


def without_folders(values: Mapping[str, Any]) -> dict[str, Any]:
    """Return values fit to show to others, who need not know how this machine is laid out."""
    local = [n for n in (*PATHS, *_MODELS) if Path(values.get(n, "")).is_absolute()]
    return {n: Path(v).name if n in local else v for n, v in values.items() if n != "out"}


def with_values(source: str, values: Mapping[str, Any]) -> str:
    """Rewrite the source of a `parameters` cell to hold `values`, keeping its comments."""
    lines = source.encode().split(b"\n")  # the parser's columns count bytes
    for name, node in reversed(assignments(source).items()):
        first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
        if name in values:
            before, after = lines[first][: node.col_offset], lines[last][node.end_col_offset :]
            lines[first : last + 1] = [before + repr(values[name]).encode() + after]
    return b"\n".join(lines).decode()


def profile(name: str) -> dict[str, Any]:
    """Return the values that a profile sets."""
    profiles = yaml.safe_load(bundled("notebooks/profiles.yml").read_bytes())
    if name not in profiles:
        raise InputError(f"There is no profile {name!r}. Did you mean {nearest(name, profiles)!r}?")
    return profiles[name]


def checked(given: Mapping[str, Any], base: Path) -> dict[str, Any]:
    """Give each value its parameter's type, and anchor relative paths at `base`.

    Values may be text as typed, since YAML too reads `5e-4` as text.
    """
    known = {name: value for path in notebooks() for name, value in defaults(path).items()}
    del known["out"]
    values = {}
    for name, value in given.items():
        if name not in known:
            hint = "Use --out." if name == "out" else f"Did you mean {nearest(name, known)!r}?"
            raise InputError(f"There is no parameter {name!r}. {hint}")
        values[name] = value = _converted(name, value, known[name])
        if value and (name in PATHS or name in _MODELS):
            path = (base / Path(value).expanduser()).resolve()
            values[name] = str(path) if name in PATHS or path.is_dir() else value
    return values


def refuse_unread(given: Iterable[str], only: Iterable[str]) -> None:
    """Refuse a user's file that none of the chosen notebooks would read."""
    read = {name for path in notebooks(only) for name in defaults(path)}
    for name in given:
        if name in PATHS and name != "data_dir" and name not in read:
            readers = [path.stem[:2] for path in notebooks() if name in defaults(path)]
            raise InputError(f"No chosen notebook reads `{name}`. Use --only {' '.join(readers)}.")


def _cells(notebook: Path) -> list[dict[str, Any]]:
    return json.loads(notebook.read_bytes())["cells"]


def assignments(source: str) -> dict[str, ast.expr]:
    """Return what a cell's source assigns to each name."""
    lines = [node for node in ast.parse(source).body if isinstance(node, ast.Assign)]
    return {ast.unparse(node.targets[0]): node.value for node in lines}


def _converted(name: str, value: Any, default: Any) -> Any:
    if isinstance(default, list):
        members = _as_list(name, value)
        if default and isinstance(default[0], int | float):
            kind = float if any(isinstance(member, float) for member in default) else int
            return [_converted(name, member, kind(default[0])) for member in members]
        # Codes are numbers or words; all other lists hold names, even such as 1 or "no".
        return [_code(m) for m in members] if name in ("scale", "missing") else members
    text = str(value).strip()
    if isinstance(default, bool):
        if text.lower() in ("true", "yes", "false", "no"):
            return text.lower() in ("true", "yes")
    elif isinstance(default, str):
        if isinstance(value, str | int | float | Path):
            return value if isinstance(value, str) else text
    elif isinstance(number := _code(text), int | float) and number == type(default)(number):
        least, takes_least = _LEAST.get(name, 0), name in _LEAST or not default
        if number < least or (number == least and not takes_least):
            bound = f"at least {least}" if takes_least else "above 0"
            raise InputError(f"The parameter {name!r} must be {bound}, not {value}.")
        return type(default)(number)
    # A table typed in place of its file's name must not show its rows.
    given = f"a {type(value).__name__}" if hasattr(value, "shape") else repr(value)
    raise InputError(
        f"The parameter {name!r} takes {_KINDS[type(default)]}, such as {default!r}, not {given}."
    )


def _as_list(name: str, value: Any) -> list[Any]:
    """Read a list, a dict of definitions, `[a, b]` or `a, b` as a list of texts."""
    members: Any
    if isinstance(value, Mapping):
        members = [{k: v} for k, v in value.items()] if name == "constructs" else None
    elif is_dataclass(value):
        members = [value]
    elif isinstance(value, Iterable) and not isinstance(value, str):
        members = list(value)
    else:
        text = str(value).strip()
        # The commas of "Patience: waiting calmly, without annoyance" belong to its definition.
        parts = [text] if ":" in text else text.split(",") if text else []
        try:
            members = read_yaml(text) if text.startswith("[") else parts
        except yaml.YAMLError:
            members = None
    if isinstance(members, list):
        # An unquoted `Grit: passion for long-term goals` is a mapping to YAML.
        members = [
            "{}: {}".format(*next(iter(m.items()))) if isinstance(m, dict) and len(m) == 1 else m
            for m in members
        ]
    if not isinstance(members, list) or any(isinstance(m, list | dict) for m in members):
        raise InputError(f"The parameter {name!r} takes a list such as [a, b], not {value!r}.")
    return [m if is_dataclass(m) else str(m).strip() for m in members]  # a Construct stays one


def read_yaml(text: str | bytes) -> Any:
    """Read YAML with every value as text, so that `no` and `01` stay what was typed."""
    return yaml.load(text, yaml.BaseLoader)


def _code(text: str) -> int | float | str:
    try:
        number = float(text)
    except ValueError:
        return text
    return text if not math.isfinite(number) else int(number) if number.is_integer() else number
