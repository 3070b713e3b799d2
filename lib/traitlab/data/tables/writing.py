"""The one way out for tables: written whole or not at all, with text that stays text."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.core.files import replacing

# A spreadsheet runs a CSV cell that starts like this, unless an apostrophe comes first. Text that
# already has apostrophes there gets one more, so that reading can always take one away.
_FORMULA = re.compile(r"['\s]*[=+@-]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_table(table: pd.DataFrame, path: str | Path, index: bool = False) -> Path:
    """Write a .csv or .xlsx file in which no text turns into a formula.

    `read_table` returns the text as it was typed. With `index`, the row labels come first.
    """
    path = Path(path)
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise InputError(f"Cannot write {path.name}: give it a name that ends in .csv or .xlsx.")
    with replacing(path) as scratch:
        if path.suffix.lower() == ".csv":
            # Excel reads UTF-8 only after a byte-order mark.
            scratch.write_text(csv_text(table, index), encoding="utf-8-sig", newline="")
        else:
            _write_workbook(_flat(table, index), scratch)
    return path


def csv_text(table: pd.DataFrame, index: bool = False, sep: str = ",") -> str:
    """Return what `write_table` puts in a .csv file."""
    guarded = _flat(table, index).rename(columns=_guard)
    for position, kind in enumerate(guarded.dtypes):
        if not pd.api.types.is_numeric_dtype(kind):
            cells = [_guard(cell) for cell in guarded.iloc[:, position]]
            guarded.isetitem(position, pd.Series(cells, guarded.index, dtype=object))
    return guarded.to_csv(index=False, sep=sep, lineterminator="\r\n")


def unguard(text: str) -> str:
    """Remove the apostrophe that kept a CSV cell from being a formula."""
    return text[1:].strip() if text.startswith("'") and _FORMULA.match(text) else text


def _guard(cell: object) -> object:
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell


def _flat(table: pd.DataFrame, index: bool) -> pd.DataFrame:
    """Give the table one header row, and its row labels as columns if they are wanted."""
    names = [" ".join(map(str, n)).strip() if isinstance(n, tuple) else str(n) for n in table]
    flat = table.set_axis(names, axis=1)
    if not index:
        return flat
    labels = [name or "" for name in table.index.names]
    return flat.reset_index(names=labels, allow_duplicates=True)


def _write_workbook(table: pd.DataFrame, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.styles import Font

    workbook = Workbook()
    sheet = workbook.active
    sheet.freeze_panes = "A2"
    for column, (name, values) in enumerate(table.items(), 1):
        cells = [_storable(value) for value in [name, *values]]
        for row, value in enumerate(cells, 1):
            cell = sheet.cell(row, column, value)
            if isinstance(value, str):
                # openpyxl takes "=..." for a formula; the prefix holds when the cell is edited.
                cell.data_type, cell.quotePrefix = "s", bool(_FORMULA.match(value))
        header = sheet.cell(1, column)
        header.font = Font(bold=True)
        longest = max(len(str(value)) for value in cells)
        sheet.column_dimensions[header.column_letter].width = min(longest + 2, 80)
    workbook.save(path)


def _storable(value: object) -> object:
    if pd.isna(value) is True or (isinstance(value, str) and not value):
        return None
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, int | float) and abs(value) != np.inf:
        return value
    return _NOT_IN_XML.sub(" ", str(value))
