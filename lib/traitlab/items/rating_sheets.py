"""Spreadsheets for judges who do not use Jupyter."""

from collections.abc import Sequence
from itertools import count
from pathlib import Path

import pandas as pd
from openpyxl import load_workbook
from openpyxl.styles import Alignment
from openpyxl.worksheet.datavalidation import DataValidation

from traitlab.core.files import replacing
from traitlab.data.tables.writing import write_table
from traitlab.items.fielding import ratings


def write_sheets(
    candidates: pd.DataFrame, folder: str | Path, judges: Sequence[str], *, seed: int = 0
) -> list[Path]:
    """Give each judge a blind, shuffled sheet of the candidates that they have not had yet.

    No file is ever changed: new candidates go on a further sheet, `<judge>-2.xlsx` and so on.

    Returns
    -------
    list of Path
        All workbooks in `folder`, earlier ones included.
    """
    folder = Path(folder).expanduser()
    ratings.check_judges(list(judges))
    with ratings.lock(folder):
        rows = ratings.read_rows(folder)
        for judge in judges:
            had = rows.loc[rows["judge"].eq(judge), "id"]
            new = ratings.shuffled(candidates[~candidates["id"].isin(had)], judge, seed)
            if len(new):
                sheet = new.assign(rating="", judge=judge, format=ratings.FORMAT)
                _write_workbook(sheet[ratings.COLUMNS], _unused_name(folder, judge))
    return sorted(folder.glob("[!~.]*.xlsx"))


def offered(folder: str | Path) -> pd.DataFrame:
    """Return the `id`, `text` and `construct` of every item on a sheet, to rate in any notebook."""
    rows = ratings.read_rows(folder)
    return rows.loc[rows["text"].ne(""), ["id", "text", "construct"]].drop_duplicates("id")


def _unused_name(folder: Path, judge: str) -> Path:
    # A judge may have swapped the workbook for a CSV of the same name.
    taken = {path.stem.casefold() for path in folder.iterdir()}
    stems = (f"{judge}-{number}" for number in count(1))
    return folder / f"{next(stem for stem in stems if stem.casefold() not in taken)}.xlsx"


def _write_workbook(table: pd.DataFrame, path: Path) -> None:
    with replacing(path) as scratch:
        book = load_workbook(write_table(table, scratch))
        sheet = book.active
        sheet.column_dimensions["C"].width = 12
        for cell in sheet["B"]:
            cell.alignment = Alignment(wrap_text=True)
        choices = DataValidation(
            type="list", formula1=f'"{",".join(ratings.RATINGS)}"', showErrorMessage=True
        )
        choices.add(f"C2:C{len(table) + 1}")
        sheet.add_data_validation(choices)
        guide = book.create_sheet("How to rate")
        for line in ratings.INSTRUCTIONS:
            guide.append([line])
        book.save(scratch)
