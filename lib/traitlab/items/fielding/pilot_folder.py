"""A pilot that comes as a folder with `items.csv` and `responses.csv`, perhaps another study's."""

from pathlib import Path

import pandas as pd

from traitlab.core.errors import InputError
from traitlab.core.files import sha256
from traitlab.data.item_table import read_item_table
from traitlab.data.responses.reading import Responses, read_responses
from traitlab.items.ledger import item_id
from traitlab.items.traits import trait_of

FILES = ("items.csv", "responses.csv")
_OTHER_STUDY = (
    "These items come from another study and model, so they test neither traitlab's generator "
    "nor the paper's."
)
# By the hash of items.csv.
_CREDITS = {
    "2b1f4428851a70d7752f9eb017f37b68e67fb1f687b8eda1d121d8f0f054974e": (
        "Data: Björn Gilles, PsychometricLLaMA."
    )
}


def read_folder(folder: Path) -> tuple[pd.DataFrame, Responses, pd.Series, str]:
    """Return the items, the responses, whom the study's author keeps, and any stand-in's note."""
    if absent := [name for name in FILES if not (folder / name).is_file()]:
        raise InputError(
            f"The folder {folder} lacks {' and '.join(absent)}. Set `pilot` to a folder that has "
            "both, or to the file that the survey platform exported."
        )
    items_file, responses_file = (folder / name for name in FILES)
    items = _read_items(items_file)
    machine = items[items["author"].eq("machine")]
    is_own = list(machine.index) == [
        *map(item_id, machine["text"], machine["construct"], strict=True)
    ]
    stand_in = "" if is_own else f"{_OTHER_STUDY} {_CREDITS.get(sha256(items_file), '')}".strip()
    # The prefix marks a study's core of established scales.
    items["construct"] = items["construct"].str.removeprefix("kern_").map(trait_of)
    responses = read_responses(responses_file, items=list(items.index))
    return items, responses, _author_keeps(responses.other, responses_file), stand_in


def _read_items(path: Path) -> pd.DataFrame:
    items = read_item_table(path).rename(columns={"domain": "construct"})
    items["author"] = items["author"].astype(str).str.casefold()
    is_whole = items[["construct", "key"]].notna().all(axis=1)
    if len(faulty := items.index[~is_whole | ~items["author"].isin(["human", "machine"])]):
        raise InputError(
            f"{path}: the item {faulty[0]!r} needs a construct, a key of 1 or -1, and the author "
            "'human' or 'machine'. Fill these in."
        )
    return items


def _author_keeps(other: pd.DataFrame, path: Path) -> pd.Series:
    marks = other.get("author_keeps", pd.Series(1, other.index))
    words = marks.astype(str).str.casefold().str.removesuffix(".0")
    kept = words.map({"1": True, "true": True, "0": False, "false": False})
    if kept.hasnans:
        raise InputError(f"{path}: the column author_keeps must hold 1 or 0 in every row.")
    return kept.astype(bool)
