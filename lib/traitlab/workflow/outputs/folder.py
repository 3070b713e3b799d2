"""A run folder's bookkeeping: what traitlab wrote there, and what each notebook recorded."""

import json
from pathlib import Path
from typing import Any

from traitlab.core.errors import InputError
from traitlab.core.files import replacing

FORMAT = 1


def books(out: Path) -> Path:
    """Return the hidden folder that holds the bookkeeping."""
    folder = out / ".traitlab"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def claim(out: Path, name: str) -> Path:
    """Return the path of an output, unless that would replace a file that is not ours."""
    path, mark = out / name, books(out) / "written" / name
    if not mark.exists():
        if path.exists():
            raise InputError(
                f"{path} exists and was not written by traitlab. "
                "Move it, or choose another output folder."
            )
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()
    path.parent.mkdir(exist_ok=True)
    return path


def write_text(out: Path, name: str, text: str) -> Path:
    """Write one output whole, or not at all."""
    path = claim(out, name)
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
    return path


def read_record(out: Path, notebook: str) -> dict[str, Any]:
    """Return what is known of a notebook's latest execution; empty if nothing readable is."""
    try:
        record = json.loads((books(out) / f"{notebook}.json").read_bytes())
    except FileNotFoundError, ValueError:
        return {}
    return record if record.get("format") == FORMAT else {}


def write_record(out: Path, notebook: str, record: dict[str, Any]) -> None:
    """Replace a notebook's record."""
    with replacing(books(out) / f"{notebook}.json") as scratch:
        scratch.write_text(json.dumps({**record, "format": FORMAT}), encoding="utf-8")


def clear(out: Path, notebook: str) -> None:
    """Remove a notebook's figures and tables, so that none outlives the run that made it."""
    for mark in (books(out) / "written").glob(f"*/{notebook[:2]}_*"):
        (out / mark.parent.name / mark.name).unlink(missing_ok=True)
        mark.unlink()
    (books(out) / f"{notebook}.json").unlink(missing_ok=True)


def records(out: Path) -> dict[str, dict[str, Any]]:
    """Return every notebook's record, in order."""
    found = {
        path.stem: read_record(out, path.stem) for path in sorted(books(out).glob("[0-9]*.json"))
    }
    return {notebook: record for notebook, record in found.items() if record}
