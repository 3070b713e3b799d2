"""Anybody's items, from a list, a DataFrame or a file, in the one form that fielding uses."""

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from traitlab.core.errors import InputError
from traitlab.data.item_table import parse_keys
from traitlab.data.tables.reading import fold, read_table, tidy, to_numbers
from traitlab.items.ledger import item_id

type Items = pd.DataFrame | str | Path | Iterable[str]

AUTHORS = ("machine", "human", "check")
_NAMES = {
    "text": ["item text", "wording", "statement", "question", "stem", "item"],
    "id": ["item", "item id", "item name", "variable", "name", "code"],
    "construct": ["domain", "scale", "trait", "factor", "dimension", "label"],
    "key": ["keying", "keyed", "direction"],
    "reversed": ["reverse", "reverse scored", "reverse keyed", "reverse coded"],
    "author": ["written by"],
    "expected": [],
}
# LimeSurvey refuses the first line as question codes, and reads the second as operators. The rest
# are columns of its own or Qualtrics' export, or the name of the instructions.
_RESERVED = re.compile(
    r"lang|sid|savedid|token|qid|gid|sgq|self|that|this"
    r"|and|or|eq|ne|lt|le|gt|ge|true|false"
    r"|id|submitdate|lastpage|startlanguage|seed|startdate|datestamp|ipaddr|refurl|interviewtime"
    r"|enddate|status|progress|finished|recordeddate|responseid|instructions",
    re.IGNORECASE,
)
_LONGEST_ID = 20


def item_list(items: Items) -> pd.DataFrame:
    """Return the columns `id`, `name`, `text`, `construct`, `key`, `author` and `expected`.

    `name` is what the user calls an item, and `id` the nearest thing to it that every platform
    accepts. What is not given is empty or NaN.
    """
    is_file = isinstance(items, str | Path)
    source = Path(str(items)).name if is_file else "The table of items"
    if isinstance(items, str | Path):
        table = read_table(items, ["text"], list(_NAMES)[1:], _NAMES)
    else:
        table = _as_text(items)
    if table.empty:
        raise InputError("There are no items. Give at least one.")
    keyed = next((name for name in ("key", "reversed") if name in table), "key")
    table = table.reindex(columns=list(_NAMES), fill_value="")
    listed = table[["text", "construct"]].map(tidy)
    listed = listed.assign(
        name=table["id"],
        key=parse_keys(table[keyed], source),
        author=table["author"].str.casefold().mask(table["expected"].ne(""), "check"),
        expected=to_numbers(table["expected"]),
    )
    # "Grit" and "grit" are one scale, spelt as it first was.
    spellings = listed["construct"].groupby(listed["construct"].str.casefold())
    listed["construct"] = spellings.transform("first")
    listed.insert(0, "id", _ids(listed))
    faults = {
        "has no text": listed["text"].eq(""),
        "has the id of an earlier item": listed["name"].ne("") & listed["name"].duplicated(),
        "repeats an earlier item": listed["id"].duplicated(),
        "has an author other than human or machine": ~listed["author"].isin([*AUTHORS, ""]),
    }
    for fault, is_faulty in faults.items():
        if is_faulty.any():
            raise InputError(f"{source}: row {is_faulty.idxmax()} {fault}. Correct or delete it.")
    return listed.reset_index(drop=True)


def _as_text(items: pd.DataFrame | Iterable[str]) -> pd.DataFrame:
    """Make a table in memory look like one from `read_table`, with rows counted from 1."""
    if isinstance(items, pd.Series | dict):
        items = pd.Series(items).to_frame("text")
    elif not isinstance(items, pd.DataFrame):
        texts = list(items) if isinstance(items, Iterable) else [items]
        if not all(isinstance(text, str) for text in texts):
            raise InputError("Give the items as a list of texts, a DataFrame or a table's path.")
        items = pd.DataFrame({"text": texts})
    free, columns = {fold(str(name)): column for name, column in items.items()}, {}
    for name, others in _NAMES.items():
        if found := next((key for key in map(fold, [name, *others]) if key in free), None):
            columns[name] = free.pop(found).astype(object).tolist()
    if "text" not in columns:
        raise InputError(f"The items need a column `text`, and have only {list(items.columns)}.")
    if "id" not in columns and (items.index.name or items.index.inferred_type == "string"):
        columns["id"] = items.index.tolist()
    table = pd.DataFrame(columns, pd.RangeIndex(1, len(items) + 1), dtype=object)
    return table.map(lambda cell: "" if pd.isna(cell) else str(cell).strip()).astype("str")


def _ids(items: pd.DataFrame) -> pd.Series:
    """Keep what LimeSurvey allows of each name: a letter, then letters and digits."""
    ids = items["name"].str.replace(r"[^A-Za-z0-9]", "", regex=True)
    is_named = ids.ne("")
    ids = ids.map(lambda id: f"q{id}" if id[:1].isdigit() or _RESERVED.fullmatch(id) else id)
    is_usable = is_named & ids.str.len().le(_LONGEST_ID) & ~ids.str.lower().duplicated(keep=False)
    return ids.where(is_usable, [*map(item_id, items["text"], items["construct"], strict=True)])
