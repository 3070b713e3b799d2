"""Judges' ratings of candidate items: keeping them and reading them.

A ratings folder holds tables of one format, whether a judge typed into a sheet or clicked in
the widget. Each row names its judge and its item, so a file may be renamed or resaved.
"""

import re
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
    rows = rows.drop_duplicates(["judge", "id", "rating"])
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
    """Return every row in `folder`, or one judge's, rated or not, with its `file` and `place`."""
    paths = [
        path
        for path in sorted(Path(folder).expanduser().rglob("*"))
        # Excel and LibreOffice keep a lock file beside an open sheet.
        if path.suffix.lower() in _SUFFIXES and not path.name.startswith(("~$", "."))
        if path.parent.name != ".ipynb_checkpoints"
    ]
    tables = [_read_file(path, judge) for path in paths]
    return pd.concat(
        tables or [pd.DataFrame(columns=[*COLUMNS, "file", "place"])], ignore_index=True
    )


def save_rating(folder: str | Path, judge: str, item_id: str, rating: int) -> None:
    """Record a judge's 1, -1 or 0 for one item, replacing what the judge clicked before."""
    words = {code: word for word, code in RATINGS.items()}
    if rating not in words:
        raise InputError(f"A rating is 1 (trait), -1 (opposite) or 0 (reject), not {rating!r}.")
    path = clicks_file(folder, judge)
    row = pd.DataFrame([["", "", words[rating], item_id, judge, FORMAT]], columns=COLUMNS)
    with lock(folder):
        earlier = [read_table(path, required=COLUMNS)] if path.exists() else []
        write_table(pd.concat([*earlier, row]).drop_duplicates("id", keep="last"), path)


def clicks_file(folder: str | Path, judge: str) -> Path:
    """Name the file that holds what `judge` clicked in the widget."""
    check_judges([judge])
    return Path(folder).expanduser() / f"{judge}-clicks.csv"


def check_judges(judges: list[str]) -> None:
    """Refuse names that cannot be file names on every system, or would share a file."""
    for judge in judges:
        if not re.fullmatch(r"\w([\w .-]{0,38}\w)?", judge):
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


def shuffled(candidates: pd.DataFrame, judge: str, seed: int = 0) -> pd.DataFrame:
    """Return only what a judge may see (`construct`, `text`, `id`), in that judge's own order."""
    blind = candidates.drop_duplicates("id").sort_values("id")[["construct", "text", "id"]]
    order = np.random.default_rng([seed, *judge.encode()]).permutation(len(blind))
    return blind.iloc[order].reset_index(drop=True)


def _read_file(path: Path, judge: str | None) -> pd.DataFrame:
    try:
        rows = read_table(path, required=COLUMNS)[COLUMNS]
    except InputError as error:
        raise InputError(
            f"{error} If this is no rating sheet, move it out of {path.parent}."
        ) from None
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
