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
from traitlab.items.fielding.offers import offer, offered

__all__ = ["offered", "write_sheets"]

_WIDTHS = {"construct": 20, "text": 60, "rating": 12, "definition": 60}


def write_sheets(
    candidates: pd.DataFrame, folder: str | Path, judges: Sequence[str], *, seed: int = 0
) -> list[Path]:
    """Give each judge a blind, shuffled sheet of the study's items that they have not had yet.

    Any `candidates` that are new join the study. No sheet is ever changed: new items go on a
    further one, `<judge>-2.xlsx` and so on.

    Returns
    -------
    list of Path
        The judges' workbooks in `folder`, earlier ones included.
    """
    ratings.check_judges(judges)
    folder, items = Path(folder).expanduser(), offer(candidates, folder)
    with ratings.lock(folder):
        rows = ratings.read_rows(folder)
        for judge in judges:
            had = rows.loc[rows["judge"].eq(judge) & ~rows["clicked"], "id"]
            new = ratings.shuffled(items[~items["id"].isin(had)], judge, seed)
            if len(new):
                sheet = new.assign(rating="", judge=judge, format=ratings.FORMAT)
                _write_workbook(
                    sheet[[*ratings.COLUMNS, "definition"]], _unused_name(folder, judge)
                )
    return [path for judge in judges for path in sorted(folder.glob(f"{judge}-[0-9]*.xlsx"))]


def _unused_name(folder: Path, judge: str) -> Path:
    # A judge may have swapped the workbook for a CSV of the same name.
    taken = {path.stem.casefold() for path in folder.iterdir()}
    stems = (f"{judge}-{number}" for number in count(1))
    return folder / f"{next(stem for stem in stems if stem.casefold() not in taken)}.xlsx"


def _write_workbook(table: pd.DataFrame, path: Path) -> None:
    with replacing(path) as scratch:
        book = load_workbook(write_table(table, scratch))
        sheet = book.active
        for name, cells in zip(table, sheet.columns, strict=True):
            # Hiding what only traitlab reads brings the definition next to the rating.
            column = sheet.column_dimensions[cells[0].column_letter]
            column.width, column.hidden = _WIDTHS.get(name, 16), name not in _WIDTHS
            for cell in cells:
                cell.alignment = Alignment(wrap_text=name in _WIDTHS, vertical="top")
        choices = DataValidation(
            type="list", formula1=f'"{",".join(ratings.RATINGS)}"', showErrorMessage=True
        )
        choices.add(f"C2:C{len(table) + 1}")
        sheet.add_data_validation(choices)
        guide = book.create_sheet("How to rate")
        for line in ratings.INSTRUCTIONS:
            guide.append([line])
        book.save(scratch)
