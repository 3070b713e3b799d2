"""A study file: a run's settings in YAML, or a grid of runs."""

import itertools
import math
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from traitlab.core.archive import fingerprint
from traitlab.core.errors import InputError, nearest
from traitlab.data.tables.writing import write_table
from traitlab.workflow import parameters
from traitlab.workflow.outputs import folder

MAX_CELLS = 10_000
_SECTIONS = {"profile": str, "only": list, "parameters": dict, "grid": dict}


@dataclass(frozen=True)
class Study:
    """The values that all runs share, and each grid cell's own."""

    profile: str = "quick"
    only: list[str] = field(default_factory=list)
    parameters: dict[str, Any] = field(default_factory=dict)
    cells: list[dict[str, Any]] = field(default_factory=list)


def read_study(path: Path) -> Study:
    """Read and check a study file. Paths in it are relative to the file."""
    try:
        return _study(parameters.read_yaml(path.read_bytes()), path.parent)
    except (yaml.YAMLError, InputError) as error:
        raise InputError(f"{path}: {error}") from error


def cell_folder(out: Path, number: int) -> Path:
    """Return the folder of a grid's cell; cells count from 1."""
    return out / f"cell_{number:03}"


def compare(cells: list[dict[str, Any]], shared: dict[str, Any], profile: str, out: Path) -> Path:
    """Write one row for each cell: its values, its state and its findings' numbers."""
    contents = cache(lambda path: fingerprint(Path(path)) if Path(path).exists() else None)

    def is_current(run: dict[str, Any], values: dict[str, Any]) -> bool:
        # The study or its files may have been edited since this cell ran.
        used = run["parameters"]
        return (
            (run["status"], run["profile"]) == ("finished", profile)
            and all(used.get(name, value) == value for name, value in values.items())
            and all(contents(used[n]) == digest for n, digest in run["inputs"].items() if used[n])
        )

    rows = {}
    for number, cell in enumerate(cells, start=1):
        place = cell_folder(out, number)
        records = folder.records(place) if place.is_dir() else {}
        done = {
            n: r for n, r in records.items() if "run" in r and is_current(r["run"], shared | cell)
        }
        findings = [(n, o) for n, r in done.items() for o in r["outputs"] if o["kind"] == "finding"]
        rows[number] = {
            **{name: str(value) for name, value in cell.items()},
            "finished": " ".join(name[:2] for name in done),
            "rests on": " ".join(dict.fromkeys(o["note"] for _, o in findings if o["note"])),
            **{
                f"{name[:2]} {o['name']}": o["text"] if o["value"] is None else o["value"]
                for name, o in findings
            },
        }
    table = pd.DataFrame(rows.values(), index=pd.Index(list(rows), name="cell"))
    with folder.writing(out, "comparison.csv") as scratch:
        write_table(table, scratch, index=True)
    return out / "comparison.csv"


def _study(content: Any, base: Path) -> Study:
    if not isinstance(content, dict):
        raise InputError(f"A study file holds the sections {', '.join(_SECTIONS)}.")
    content = {name: section for name, section in content.items() if section != ""}
    if isinstance(content.get("only"), str):
        content["only"] = content["only"].replace(",", " ").split()
    for name, section in content.items():
        if name not in _SECTIONS:
            raise InputError(
                f"There is no section {name!r}. Did you mean {nearest(name, _SECTIONS)!r}? "
                "A notebook's parameters go under `parameters`."
            )
        if not isinstance(section, _SECTIONS[name]):
            form = (
                "one name"
                if name == "profile"
                else "a list"
                if name == "only"
                else "`name: value` lines"
            )
            raise InputError(f"The section {name!r} takes {form}.")
    return Study(
        content.get("profile", Study.profile),
        content.get("only", []),
        parameters.checked(content.get("parameters", {}), base),
        _cells(content["grid"], base) if content.get("grid") else [],
    )


def _cells(grid: dict[str, Any], base: Path) -> list[dict[str, Any]]:
    axes = []
    for name, levels in grid.items():
        if not isinstance(levels, list) or not levels:
            raise InputError(f"The grid's {name!r} takes a list of values, such as [1, 2].")
        # A level may set several parameters that go together, such as a file and its items.
        levels = [level if isinstance(level, dict) else {name: level} for level in levels]
        axes.append([parameters.checked(level, base) for level in levels])
    if (size := math.prod(map(len, axes))) > MAX_CELLS:
        raise InputError(f"The grid has {size:,} cells; the limit is {MAX_CELLS:,}.")
    return [{k: v for level in cell for k, v in level.items()} for cell in itertools.product(*axes)]
