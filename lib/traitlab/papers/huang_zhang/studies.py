"""Which answers the trait notebooks analyse: the user's, the paper's, or a stand-in."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from traitlab.core.errors import InputError, nearest
from traitlab.core.files import sha256
from traitlab.data.item_table import read_item_table
from traitlab.data.public import read_bfi, read_big5, read_hexaco
from traitlab.data.responses.reading import read_responses
from traitlab.data.survey import Survey
from traitlab.papers.huang_zhang.stand_ins import simulate_hexaco

# A group's name appears in the report, so a column of ids or free text must not pass for one.
SMALLEST_GROUP = 10


def five_factor_study(
    data_dir: str = "",
    download: bool = False,
    responses: str = "",
    items: Sequence[str] = (),
    scale: Sequence[Any] = (),
    missing: Sequence[Any] = (),
    item_table: str = "",
    group: str = "",
) -> Survey:
    """Return the user's `responses`, else BIG5 if it can be had, else the built-in bfi."""
    if responses:
        return own_study(responses, items, scale, missing, item_table, group)
    if items or scale or missing or item_table or group:
        raise InputError(
            "`items`, `scale`, `missing`, `item_table` and `group` describe a file of your own. "
            "Name that file in `responses`."
        )
    if data_dir or download:
        return read_big5(data_dir, download)
    stand_in = "The SAPA Project's bfi answers (25 items) stand in for BIG5."
    return replace(read_bfi(), stand_in=stand_in)


def hexaco_study(
    data_dir: str = "",
    download: bool = False,
    checks: Sequence[str] = ("V1",),
    n_simulated: int = 4000,
    seed: int = 0,
) -> Survey:
    """Return HEXACO if it can be had, else a simulation of its layout."""
    if data_dir or download:
        return read_hexaco(data_dir, download, checks)
    return simulate_hexaco(n_simulated, seed)


def own_study(
    responses: str,
    items: Sequence[str] = (),
    scale: Sequence[Any] = (),
    missing: Sequence[Any] = (),
    item_table: str = "",
    group: str = "",
) -> Survey:
    """Read a survey export, with an optional table of its items and a grouping column.

    Unless `items` says otherwise, the item table decides which columns are items.
    """
    paths = [Path(name).expanduser() for name in (responses, item_table) if name]
    described = read_item_table(paths[1]) if item_table else pd.DataFrame()
    read = read_responses(paths[0], list(items or described.index), list(scale), list(missing))
    names = read.answers.columns.drop(group, errors="ignore")
    # The reader forgives letter case in item names, so the item table may spell them otherwise.
    wording = described.get("text", pd.Series())
    wording = wording[wording != wording.index]  # a table without a text gives the item's name
    described = described.assign(text=wording).rename(index=lambda name: _spelling(name, names))
    known = described.reindex(index=names, columns=["text", "domain", "facet", "key"])
    known["text"] = read.text[names].mask(known["text"].notna(), known["text"])

    people, notes = pd.DataFrame(index=read.answers.index), tuple(read.notes)
    columns = pd.concat([read.other, read.answers], axis=1)
    for criterion in ("age", "gender", "sex", "education"):
        values = read.other.get(_spelling(criterion, read.other.columns))
        if values is not None and pd.api.types.is_numeric_dtype(values):
            people[criterion] = _without(values, missing)
    if group:
        people["group"], group_notes = _groups(columns, group, missing, paths[0])
        notes += group_notes
    files = {path.name: sha256(path) for path in paths}
    return Survey(paths[0].name, read.answers[names], known, people, notes=notes, files=files)


def _spelling(name: str, names: pd.Index) -> str:
    """Return the one of `names` that differs from `name` in letter case at most, else `name`."""
    return (
        name if name in names else {str(n).casefold(): n for n in names}.get(name.casefold(), name)
    )


def _without(values: pd.Series, missing: Sequence[Any]) -> pd.Series:
    """Blank the codes for no answer, except in a two-valued column such as 0 and 1."""
    return values.mask(values.isin(missing)) if values.nunique() > 2 else values


def _groups(
    columns: pd.DataFrame, group: str, missing: Sequence[Any], path: Path
) -> tuple[pd.Series, tuple[str, ...]]:
    name = _spelling(group, columns.columns)
    if name not in columns:
        raise InputError(
            f"{path.name} has no column {group!r} to group by. "
            f"Did you mean {nearest(group, map(str, columns))!r}?"
        )
    values = _without(columns[name], missing).convert_dtypes()  # so that the code 1.0 is named 1
    labels = values.astype("str").mask(values.isna()).replace("", None)
    is_small = labels.map(labels.value_counts()) < SMALLEST_GROUP
    if labels[~is_small].nunique() < 2:
        raise InputError(
            f"The column {name!r} of {path.name} does not form two groups of at least "
            f"{SMALLEST_GROUP} people. Choose another `group`, or leave it empty."
        )
    note = f"{is_small.sum()} people in groups of fewer than {SMALLEST_GROUP} have no group."
    return labels.mask(is_small), (note,) if is_small.any() else ()
