"""Pools of labelled items for a language model to learn from."""

import io
import re
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from traitlab.core.errors import InputError
from traitlab.core.files import bundled, sha256
from traitlab.data.downloads import Download, fetch
from traitlab.data.item_table import read_keys
from traitlab.data.tables.reading import read_table

MIN_STEMS, MAX_ROWS, MAX_CHARACTERS = 20, 50_000, 300

_COLUMN_NAMES = {
    "text": ["item text", "wording", "stem", "item"],
    "label": ["labels", "construct", "scale", "domain", "trait"],
    "key": ["keying", "direction"],
    "reversed": ["reverse"],
}


@dataclass(frozen=True)
class ItemPool:
    """Items with the constructs that they measure.

    Attributes
    ----------
    name : str
        "IPIP", "starter pool", or the name of a user's file.
    items : DataFrame
        A row for each stem and label: `text`, `label` and `key` (1, -1, or 0 if unknown).
        The IPIP table adds `instrument` and `alpha`, and repeats a row for each instrument.
    source : {"paper", "other"}
        Only the paper's own pool can give a verdict on the paper.
    stand_in : str
        What tables and figures must say if the pool stands in for another; else empty.
    files : dict
        The sha256 of each file read, by name.
    """

    name: str
    items: pd.DataFrame
    source: str = "other"
    stand_in: str = ""
    files: dict[str, str] = field(default_factory=dict)

    @property
    def stems(self) -> list[str]:
        """The distinct texts."""
        return self.items["text"].unique().tolist()

    @property
    def labels(self) -> pd.DataFrame:
        """The number of stems by label (rows, commonest first) and key (columns)."""
        pairs = self.items.drop_duplicates(["text", "label"])
        keys = pairs["key"].map({1: "positive", -1: "negative", 0: "unknown"})
        counts = pd.crosstab(pairs["label"], keys)
        return counts.loc[counts.sum(axis=1).sort_values(ascending=False, kind="stable").index]

    @property
    def size(self) -> str:
        """The numbers of stems and labels, in words."""
        n_stems, pairs = len(self.stems), self.labels.to_numpy().sum()
        return f"{n_stems:,} stems, {len(self.labels)} labels, {pairs / n_stems:.2f} labels a stem"

    def __repr__(self) -> str:
        return f"{self.name}: {self.size}. {self.stand_in}".strip()


def item_pool(data_dir: str = "", download: bool = False, pool: str = "") -> ItemPool:
    """Return the user's pool, else the IPIP table if it can be had, else the starter pool."""
    if pool:
        return read_pool(pool)
    table = fetch("IPIP", data_dir, download)
    return read_ipip(table) if table else starter_pool()


def as_pool(pool: ItemPool | str | Path | None) -> ItemPool:
    """Take a pool as it is, read it from a path or, for None, return the starter pool."""
    if isinstance(pool, ItemPool):
        return pool
    if not isinstance(pool, str | Path | None):
        raise InputError("A pool is a table with the columns text and label. Give its file's path.")
    return item_pool(pool=str(pool or ""))


def starter_pool() -> ItemPool:
    """Return traitlab's own items, which a language model wrote and nobody has answered."""
    path = bundled("data/starter_pool.csv")
    note = "The model-written starter pool stands in for the IPIP."
    return ItemPool("starter pool", pd.read_csv(path), "other", note, {path.name: sha256(path)})


def read_ipip(table: Download) -> ItemPool:
    """Read the International Personality Item Pool, completing each stem to a sentence."""
    rows = pd.read_excel(io.BytesIO(table.data), engine="openpyxl")
    rows["text"] = list(map(_ipip_sentence, rows["text"], rows["instrument"], strict=True))
    items = rows[["text", "label", "key", "instrument", "alpha"]]
    return ItemPool("IPIP", _one_spelling(items), "paper", "", table.files)


def read_pool(path: str | Path, encoding: str | None = None) -> ItemPool:
    """Read a table of one's own items, with the columns `text`, `label` and optionally `key`.

    An item with several labels takes several rows, or lists them with semicolons between.
    """
    path = Path(path).expanduser()
    rows = read_table(path, ["text", "label"], ["key", "reversed"], _COLUMN_NAMES, encoding)
    if len(rows) > MAX_ROWS:
        raise InputError(f"{path.name} has more than {MAX_ROWS:,} rows. Use a sample of them.")
    text = rows["text"].str.split().str.join(" ")
    faults = {
        "has no text. Fill it in, or delete the row": text == "",
        "has no label. Fill it in, or delete the row": rows["label"].str.strip("; ") == "",
        f"is over {MAX_CHARACTERS} characters long. Shorten it": text.str.len() > MAX_CHARACTERS,
    }
    for fault, found in faults.items():
        if found.any():
            raise InputError(f"Row {found.idxmax()} of {path.name} {fault}.")
    keys = read_keys(rows, path).fillna(0).astype(int)
    items = pd.DataFrame({"text": text, "label": rows["label"].str.split(";"), "key": keys})
    items = items.explode("label", ignore_index=True)
    items["label"] = items["label"].map(lambda label: " ".join(label.split()))
    items = _one_spelling(items[items["label"] != ""]).drop_duplicates(ignore_index=True)
    if items["text"].nunique() < MIN_STEMS:
        raise InputError(
            f"{path.name} has {items['text'].nunique()} distinct items, too few to learn from. "
            f"Give at least {MIN_STEMS} (hundreds are better), or leave `pool` empty."
        )
    return ItemPool(path.name, items, files={path.name: sha256(path)})


def _ipip_sentence(stem: str, instrument: str) -> str:
    stem = " ".join(stem.replace("’", "'").split())
    stem += "" if stem.endswith((".", '."')) else "."
    if stem.startswith("I "):
        return stem
    if stem.startswith("When "):
        return stem.replace(", am ", ", I am ")
    opening = "I am " if re.match("(Quick|Willing|Interested) ", stem) else "I "
    if instrument == "ORVIS":  # occupations and activities, rated for how much one would like them
        opening = "I would like to "
    return opening + stem[0].lower() + stem[1:]


def _one_spelling(items: pd.DataFrame) -> pd.DataFrame:
    """Merge stems that differ only in case, or one could sit on both sides of a split."""
    for column in ("text", "label"):
        folded = items[column].str.casefold().str.rstrip(".")
        items = items.assign(**{column: items.groupby(folded)[column].transform("first")})
    return items
