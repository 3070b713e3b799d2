"""Judges' ratings of candidate items: keeping them and reading them.

A ratings folder holds tables of one format, whether a judge typed into a sheet, used their page or
clicked in the widget. Each row names its judge and its item, so a file may be renamed or resaved.
"""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock

from traitlab.core.errors import InputError
from traitlab.data.tables.reading import read_table
from traitlab.data.tables.writing import write_table
from traitlab.items.versions import check_format

FORMAT = "traitlab ratings 1"
COLUMNS = ["construct", "text", "rating", "id", "judge", "format"]
RATINGS = {"trait": 1, "opposite": -1, "reject": 0}
INSTRUCTIONS = (
    "Rate each item on your own, without seeing another judge's ratings.",
    "trait: it is correct language, and agreeing with it clearly marks the construct.",
    "opposite: it is correct language, and agreeing with it clearly marks the opposite.",
    "reject: it is neither. Judge the item as written, and do not repair it.",
)
_SUFFIXES = (".xlsx", ".xls", ".ods", ".csv", ".tsv", ".txt")


def read_ratings(candidates: pd.DataFrame, folder: str | Path) -> pd.DataFrame:
    """Gather the ratings of `candidates` from every file in `folder`.

    Returns
    -------
    DataFrame of shape (n_candidates, n_judges), indexed by id
        1 (marks the trait), -1 (marks its opposite), 0 (rejected) or NaN (not rated). Only
        judges who have rated one of these candidates have a column.
    """
    texts = candidates.drop_duplicates("id").set_index("id")["text"]
    rows = read_rows(folder).dropna(subset="rating")
    rows = rows[rows["id"].isin(texts.index)]
    _refuse_edited_items(rows, texts)
    # A file that a judge sent overrules a click, which anybody may have tried under their name.
    same = ["judge", "id"]
    rows = rows[~rows["clicked"] | rows.groupby(same)["clicked"].transform("all")]
    # A judge who saves their page twice may have changed their mind in between.
    rows = rows.sort_values("rated_at", kind="stable")
    rows = rows[rows["rated_at"].eq("") | ~rows.duplicated(same, keep="last")]
    rows = rows.drop_duplicates([*same, "rating"])
    clashes = rows[rows.duplicated(["judge", "id"], keep=False)]
    for (judge, item), clash in clashes.groupby(["judge", "id"]):
        raise InputError(
            f"{judge} rated {texts[item]!r} differently in {' and '.join(clash['place'])}. "
            "Empty the rating that no longer holds or, if the files come from two people, "
            "correct the column 'judge'."
        )
    verdicts = rows.pivot(index="id", columns="judge", values="rating")
    return verdicts.reindex(texts.index).astype(float)


def read_rows(folder: str | Path, judge: str | None = None) -> pd.DataFrame:
    """Return every row in `folder`, or one judge's, rated or not.

    Beside `COLUMNS` it has a `file` and `place`, whether it was `clicked` in the widget, and, if
    it comes from a judge's page, the time at which it was `rated_at`.
    """
    paths = [
        path
        for path in sorted(Path(folder).expanduser().rglob("*"))
        # Excel and LibreOffice keep a lock file beside an open sheet.
        if path.suffix.lower() in _SUFFIXES and not path.name.startswith(("~$", "."))
        if path.parent.name != ".ipynb_checkpoints"
    ]
    tables = [_read_file(path, judge) for path in paths]
    nothing = pd.DataFrame(columns=[*COLUMNS, "rated_at", "file", "place"], dtype="str")
    rows = pd.concat(tables or [nothing], ignore_index=True)
    return rows.assign(clicked=rows["text"].eq(""))


def save_rating(folder: str | Path, judge: str, item_id: str, rating: int) -> None:
    """Record a judge's 1, -1 or 0 for one item, replacing what the judge clicked before."""
    words = {code: word for word, code in RATINGS.items()}
    if rating not in words:
        raise InputError(f"A rating is 1 (trait), -1 (opposite) or 0 (reject), not {rating!r}.")
    check_judges([judge])
    path = Path(folder).expanduser() / f"{judge}-clicks.csv"
    row = pd.DataFrame([["", "", words[rating], item_id, judge, FORMAT]], columns=COLUMNS)
    with lock(folder):
        earlier = [read_table(path, required=COLUMNS)] if path.exists() else []
        write_table(pd.concat([*earlier, row]).drop_duplicates("id", keep="last"), path)


def check_judges(judges: Sequence[str], least: int = 1) -> None:
    """Refuse too few names, and names that cannot name a file of their own on every system."""
    if isinstance(judges, str) or len(judges) < least:
        raise InputError(f"`judges` takes a list of {least} or more names: ['first', 'second'].")
    for judge in judges:
        if not isinstance(judge, str) or not re.fullmatch(r"\w([\w .-]{0,38}\w)?", judge):
            raise InputError(
                f"The judge's name {judge!r} cannot name a file. Use up to 40 letters and digits."
            )
    if len({judge.casefold() for judge in judges}) < len(judges):
        raise InputError(f"Two of the judges {judges} have the same name. Give each their own.")


def lock(folder: str | Path) -> FileLock:
    """Make writers to one ratings folder take turns."""
    folder = Path(folder).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / ".lock")


def shuffled(offered: pd.DataFrame, judge: str, seed: int = 0) -> pd.DataFrame:
    """Put a study's items in the judge's own order, with the earlier rounds first."""
    order = np.random.default_rng([seed, *judge.encode()]).permutation(len(offered))
    items = offered.sort_values("id").iloc[order]
    return items.sort_values("round", kind="stable", ignore_index=True)


def sent_by(rows: pd.DataFrame, judge: str) -> pd.Series:
    """Pick from `read_rows` the ids that `judge` has rated on a sheet or a page."""
    return rows.loc[rows["judge"].eq(judge) & rows["rating"].notna() & ~rows["clicked"], "id"]


def _read_file(path: Path, judge: str | None) -> pd.DataFrame:
    try:
        rows = read_table(path, COLUMNS, ["rated_at"])
    except InputError as error:
        raise InputError(
            f"{error} If this is no rating sheet, move it out of {path.parent}."
        ) from None
    rows = rows.reindex(columns=[*COLUMNS, "rated_at"], fill_value="")
    rows = rows.assign(file=path.name, place=[f"{path.name}, row {n}" for n in rows.index])
    # A remark or a total that a judge typed below the items is no rating.
    rows = rows[rows["id"].ne("") | rows["text"].ne("") & rows["rating"].ne("")]
    for row in rows[rows["id"].eq("") | rows["judge"].eq("")].itertuples():
        raise InputError(f"{row.place} has lost its id or its judge. Restore those cells.")
    check_format(rows, FORMAT, path.name)
    rows = rows[rows["judge"].eq(judge)] if judge else rows
    codes = rows["rating"].str.casefold().map(RATINGS).astype(float)
    for row in rows[codes.isna() & rows["rating"].ne("")].itertuples():
        raise InputError(
            f"{row.place} has the rating {row.rating!r}. Write one of {', '.join(RATINGS)}, "
            "or leave the cell empty."
        )
    return rows.assign(rating=codes)


def _refuse_edited_items(rows: pd.DataFrame, texts: pd.Series) -> None:
    """A rating beside a repaired text, or after sorting one column alone, is not that item's."""

    def letters(text: str) -> str:  # what survives a change of code page
        return re.sub(r"[^a-z0-9]", "", text.lower())

    for row in rows[rows["text"].ne("")].itertuples():
        if letters(row.text) != letters(texts[row.id]):
            raise InputError(
                f"{row.place} rates {row.text!r}, but the item {row.id} reads {texts[row.id]!r}. "
                "Restore the text and rate the item as written."
            )
