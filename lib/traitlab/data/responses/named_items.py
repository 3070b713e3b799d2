"""Finding the columns that a user names as items."""

import fnmatch
import re
from collections.abc import Sequence
from dataclasses import replace

from traitlab.core.errors import InputError, nearest
from traitlab.data.responses.columns import Column
from traitlab.data.responses.grids import bracketed
from traitlab.data.tables.reading import fold, tidy


def named_items(columns: list[Column], items: Sequence[str]) -> tuple[list[Column], set[str]]:
    """Return the columns asked for, under the names asked by, and their names in the file."""
    spellings: list[dict[str, list[Column]]] = [{}, {}, {}, {}]
    for column in columns:
        name = re.sub(r" \(\d\)$", "", column.name)  # a repeated name is ambiguous
        keys = [name, fold(name), fold(bracketed(name)), fold(column.text)]
        for index, key in zip(spellings, keys, strict=True):
            index.setdefault(key, []).append(column)
        if name != column.name:
            spellings[0][column.name] = [column]
    chosen: dict[Column, str] = {}
    for asked in map(str, items):
        keys = [tidy(asked), *[fold(asked)] * 3]
        found = next((i[key] for i, key in zip(spellings, keys, strict=True) if key in i), [])
        if len(found) > 1 and asked:
            raise InputError(
                f"{asked!r} fits {len(found)} columns, such as {found[0].name!r} and "
                f"{found[1].name!r}. Give them different names in the file."
            )
        if len(found) == 1:
            chosen.setdefault(found[0], asked)
            continue
        pattern = asked.replace("[", "[[]")  # brackets are part of many names
        matching = [column for column in columns if fnmatch.fnmatchcase(column.name, pattern)]
        if not matching:
            closest = nearest(asked, [column.name for column in columns])
            raise InputError(f"there is no column {asked!r}. Did you mean {closest!r}?")
        chosen = chosen | {column: column.name for column in matching if column not in chosen}
    renamed = [replace(column, name=name) for column, name in chosen.items()]
    return renamed, {column.name for column in chosen}
