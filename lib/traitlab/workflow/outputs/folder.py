"""A run folder's bookkeeping: what traitlab wrote there, and what each notebook recorded."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from traitlab.core.errors import InputError
from traitlab.core.files import replacing, sha256

FORMAT = 1
EDITED = "edited"


def books(out: Path) -> Path:
    """Return the hidden folder that holds the bookkeeping."""
    folder = out / ".traitlab"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def claim(out: Path, name: str) -> Path:
    """Return the path of an output, unless that would replace a file that is not ours."""
    path, mark = out / name, _mark(out, name)
    if not mark.exists():
        if path.exists():
            raise InputError(
                f"{path} exists and was not written by traitlab. "
                "Move it, or choose another output folder."
            )
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()
    return path


@contextmanager
def writing(out: Path, name: str) -> Iterator[Path]:
    """Yield a scratch path that becomes the output `name` once it is whole."""
    with replacing(claim(out, name)) as scratch:
        yield scratch
        _keep_if_edited(out, name)
    _mark(out, name).write_text(sha256(out / name), encoding="ascii")


def write_text(out: Path, name: str, text: str) -> Path:
    """Write one output whole, or not at all."""
    with writing(out, name) as scratch:
        scratch.write_text(text, encoding="utf-8")
    return out / name


def remove(out: Path, names: Iterable[str]) -> None:
    """Remove outputs that traitlab wrote."""
    for name in names:
        if _mark(out, name).exists():
            _keep_if_edited(out, name)
            (out / name).unlink(missing_ok=True)
            _mark(out, name).unlink()


def remove_outdated(out: Path, notebook: str) -> None:
    """Remove a notebook's figures and tables that its latest execution did not make."""
    record = read_record(out, notebook)
    remove(out, set(_results(out, notebook)) - {*output_files(record), *record.get("wrote", [])})


@contextmanager
def all_or_nothing(out: Path, notebook: str) -> Iterator[None]:
    """Put a notebook's figures, tables and record back as they were, unless the block succeeds."""
    kept = books(out) / "kept" / notebook
    _put_back(out, notebook, kept)  # what a killed run could not
    record = books(out) / f"{notebook}.json"
    names = _results(out, notebook)
    copying = kept.with_suffix(".part")
    shutil.rmtree(copying, ignore_errors=True)
    copying.mkdir(parents=True)
    for path in [record, *(out / name for name in names), *(_mark(out, name) for name in names)]:
        if path.exists():
            (copying / path.relative_to(out)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, copying / path.relative_to(out))
    copying.rename(kept)
    try:
        record.unlink(missing_ok=True)
        yield
    except BaseException:
        _put_back(out, notebook, kept)
        raise
    shutil.rmtree(kept.rename(copying))
    remove_outdated(out, notebook)


def output_files(record: dict[str, Any]) -> list[str]:
    """Name the files of a record's figures and tables."""
    return [file for output in record.get("outputs", []) for file in output.get("files", [])]


def read_record(out: Path, notebook: str) -> dict[str, Any]:
    """Return what is known of a notebook's latest execution; empty if nothing readable is."""
    try:
        record = json.loads((out / ".traitlab" / f"{notebook}.json").read_bytes())
    except FileNotFoundError, ValueError:
        return {}
    return record if record.get("format") == FORMAT else {}


def write_record(out: Path, notebook: str, record: dict[str, Any]) -> None:
    """Replace a notebook's record."""
    with replacing(books(out) / f"{notebook}.json") as scratch:
        scratch.write_text(json.dumps({**record, "format": FORMAT}), encoding="utf-8")


def records(out: Path) -> dict[str, dict[str, Any]]:
    """Return every notebook's record, in order."""
    names = sorted(path.stem for path in out.glob(".traitlab/[0-9]*.json"))
    return {name: record for name in names if (record := read_record(out, name))}


def _mark(out: Path, name: str) -> Path:
    """Return the file that says an output is ours, and holds the hash of what we wrote."""
    return books(out) / "written" / name


def _results(out: Path, notebook: str) -> list[str]:
    written = books(out) / "written"
    marks = (mark for mark in written.rglob(f"{notebook[:2]}_*") if mark.suffix != ".ipynb")
    return [mark.relative_to(written).as_posix() for mark in marks]


def _keep_if_edited(out: Path, name: str) -> None:
    path = out / name
    if path.is_file() and (digest := sha256(path)) != _mark(out, name).read_text(encoding="ascii"):
        with replacing(out / EDITED / f"{path.stem}-{digest[:8]}{path.suffix}") as scratch:
            shutil.copy2(path, scratch)


def _put_back(out: Path, notebook: str, kept: Path) -> None:
    if not kept.is_dir():
        return
    remove(out, _results(out, notebook))  # first, which makes room on a full disk
    (books(out) / f"{notebook}.json").unlink(missing_ok=True)
    for path in kept.rglob("*.*"):
        if path.is_file():
            with replacing(out / path.relative_to(kept)) as scratch:
                shutil.copy2(path, scratch)
    shutil.rmtree(kept.rename(kept.with_suffix(".part")))
