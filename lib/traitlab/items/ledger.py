"""The record of every generated item: where it came from, and what became of it."""

import hashlib
import shutil
from collections.abc import Collection, Iterable
from pathlib import Path

import pandas as pd

from traitlab.core.errors import InputError
from traitlab.core.files import sha256
from traitlab.data.tables.reading import read_table, to_numbers
from traitlab.data.tables.writing import write_table
from traitlab.items.versions import check_format

FORMAT = "traitlab ledger 2"
COLUMNS = {
    "id": str,
    "text": str,
    "construct": str,
    "key": int,
    "kept": bool,
    "reason": str,
    "problems": str,
    "flags": str,
    "endorsement": float,
    "rating": str,
    "judges": str,
    "fielded": bool,
    "nearest_item": str,
    "similarity": float,
    "nearest_meaning": str,
    "meaning_similarity": float,
    "predicted_fit": float,
    "predicted_construct": str,
    "predicted_desirability": float,
    "family": str,
    "asked_key": int,
    "recipe": str,
    "model": str,
    "temperature": float,
    "settings": str,
    "seed": int,
}
_SINCE_VERSION_2 = ("problems", "endorsement")
KEPT = "passed the screen"
# What the review can find wrong with one item by itself.
FAULTS = (
    "not English",
    "broken sentence",
    "nonsense",
    "double-barrelled",
    "double negation",
    "hard to read",
    "copy of a pool item",
    "paraphrase of a pool item",
    "off the construct",
    "fits another construct better",
)
# In the order in which they are tried; an item is dropped for the first that applies.
REASONS = (
    "unfinished",
    *FAULTS,
    "duplicate",
    "written for several constructs",
    "paraphrase of a kept item",
)


def item_id(text: str, construct: str) -> str:
    """Name an item in 12 letters and digits that survey platforms accept and that never change."""
    digest = hashlib.sha256(f"{construct.casefold()}\n{text}".encode()).hexdigest()
    letters = "".join(filter(str.isalpha, construct.encode("ascii", "ignore").decode().lower()))
    return letters[:3].ljust(3, "x") + digest[:9]


def record_outcome(
    ledger: pd.DataFrame, rating: pd.Series, judges: Iterable[str], fielded: pd.DataFrame
) -> pd.DataFrame:
    """Add the judges' outcome (by id), and mark the `fielded` items, whose keys now hold."""
    keys = ledger["id"].map(fielded.set_index("id")["key"]).where(ledger["kept"])
    outcome = ledger["id"].map(rating).where(ledger["kept"])
    return ledger.assign(
        rating=outcome.fillna("").astype(str),
        judges=outcome.notna().map({True: "; ".join(judges), False: ""}),
        fielded=keys.notna(),
        key=keys.fillna(ledger["key"]).astype(int),
    )


def with_earlier(ledger: pd.DataFrame, ids: Collection[str], path: Path) -> pd.DataFrame:
    """Add the rows that the ledgers saved at `path` have for those `ids` that this one lacks."""
    for file in [path, *sorted(path.parent.glob(f"{path.stem}-earlier-*{path.suffix}"))]:
        lacking = set(ids) - set(ledger.loc[ledger["kept"], "id"])
        if lacking and file.exists():
            earlier = read_ledger(file)
            earlier = earlier[earlier["kept"] & earlier["id"].isin(lacking)].drop_duplicates("id")
            ledger = pd.concat([ledger, earlier], ignore_index=True)
    return ledger


def funnel(ledger: pd.DataFrame) -> pd.DataFrame:
    """Count the items `dropped` at each stage that dropped any, and those `left` after it."""
    dropped = ledger["reason"].value_counts().reindex(REASONS).dropna().to_dict()
    if (n_rated := ledger["rating"].ne("").sum()) > 0:
        n_endorsed = ledger["rating"].eq("endorsed").sum()
        dropped["not shortlisted"] = ledger["kept"].sum() - n_rated
        dropped["not rated by all"] = ledger["rating"].eq("not rated by all").sum()
        dropped["not endorsed"] = n_rated - n_endorsed - dropped["not rated by all"]
        dropped["not chosen"] = n_endorsed - ledger["fielded"].sum()
    counts = pd.Series({"generated": 0} | {k: n for k, n in dropped.items() if n}, dtype=int)
    table = pd.DataFrame({"dropped": counts, "left": len(ledger) - counts.cumsum()})
    return table.rename_axis("stage")


def write_ledger(ledger: pd.DataFrame, path: str | Path) -> None:
    """Save a ledger as .csv or .xlsx. A different ledger already there is kept beside it."""
    path, earlier = Path(path).expanduser(), None
    if path.exists():
        try:
            read_table(path, required=["id", "reason", "format"])
        except InputError:
            raise InputError(f"{path} exists and is no ledger. Move it, or name another.") from None
        earlier = path.with_stem(f"{path.stem}-earlier-{sha256(path)[:8]}")
        shutil.copyfile(path, earlier)
    write_table(ledger[list(COLUMNS)].assign(format=FORMAT), path)
    if earlier and sha256(earlier) == sha256(path):
        earlier.unlink()


def read_ledger(path: str | Path) -> pd.DataFrame:
    """Read what `write_ledger` saved, also after a spreadsheet program has saved it again."""
    always = [name for name in COLUMNS if name not in _SINCE_VERSION_2]
    table = read_table(path, [*always, "format"], _SINCE_VERSION_2)
    check_format(table, FORMAT, path)
    table = table.reindex(columns=list(COLUMNS), fill_value="")
    for name, kind in COLUMNS.items():
        if kind is str:
            continue
        cells = table[name].str.casefold().replace({"true": "1", "false": "0"})
        numbers = to_numbers(cells)
        is_unknown = cells.eq("") & (name == "endorsement")
        if (is_lost := numbers.isna() & ~is_unknown).any():
            row = is_lost.idxmax()
            raise InputError(f"{path}, row {row}, has no readable {name!r}. Restore the cell.")
        table[name] = numbers.astype(kind)
    return table.reset_index(drop=True)
