"""Workbooks, and the formats that store names and labels: SPSS, Stata and Parquet."""

import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from traitlab.core.errors import InputError
from traitlab.data.tables.sheet import (
    Sheet,
    as_text,
    check_size,
    listed,
    to_cells,
    without_empty_rows,
)


def read_workbook(path: Path) -> list[Sheet]:
    """Read the visible worksheets of an .xlsx, .xls or .ods file."""
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    if zipfile.is_zipfile(path):
        _check_archive(path)
    sheets = []
    # From the open file, so that its contents and not its extension decide the format.
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
        for about in workbook.sheets_metadata:
            if about.visible == SheetVisibleEnum.Visible:
                sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
                rows = sheet.to_python(skip_empty_area=False)
                check_size(path, len(rows), len(rows[0]) if rows else 0)
                columns = [_texts(np.array(column, object)) for column in zip(*rows, strict=True)]
                cells = to_cells(pa.chunked_array([column]) for column in columns)
                sheets.append(Sheet(without_empty_rows(cells), about.name))
    return sheets


def _check_archive(path: Path) -> None:
    """Judge a workbook's size before unpacking it."""
    with zipfile.ZipFile(path) as archive:
        if {"metadata.json", "data.bin"} <= set(archive.namelist()) or path.suffix == ".jasp":
            program = "JASP" if path.suffix == ".jasp" else "jamovi"
            raise InputError(
                f"{path.name} is a {program} file. Export it from {program} as CSV or SPSS."
            )
        if not {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            raise InputError(f"{path.name} is a zip archive. Unpack it and name the table inside.")
        check_size(path, size=sum(member.file_size for member in archive.infolist()))
        for name in archive.namelist():
            with archive.open(name) as member:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096))
            if corner:
                width = sum((c - 64) * 26**place for place, c in enumerate(corner[1][::-1]))
                check_size(path, int(corner[2]), width)


def read_labelled(path: Path, spss: bool) -> list[Sheet]:
    """Read an SPSS or Stata file, emptying the cells that it declares missing."""
    import pyreadstat

    read = pyreadstat.read_sav if spss else pyreadstat.read_dta
    _, about = read(path, metadataonly=True)
    check_size(path, about.number_rows or 0, about.number_columns or 0)
    # SPSS's ranges are listed only if they are left unapplied, and the labels need them too.
    table, about = read(path, user_missing=spss)
    wording, labels, emptied = {}, {}, []
    for number, name in enumerate(table, 1):
        listing: list[Any] = about.missing_ranges.get(name, [])
        ranges = [(each["lo"], each["hi"]) for each in listing]
        for low, high in ranges:
            declared = table[name].between(low, high)
            table[name] = table[name].mask(declared)
            emptied += [name] * bool(declared.any())
        wording[number] = about.column_names_to_labels.get(name) or ""
        labels[number] = {
            float(code): word
            for code, word in about.variable_value_labels.get(name, {}).items()
            if not isinstance(code, str) and not any(lo <= code <= hi for lo, hi in ranges)
        }
    names = listed(list(dict.fromkeys(emptied)))
    notes = (f"Codes that the file declares missing became missing in {names}.",) if names else ()
    return [Sheet(_cells(table), has_names=True, wording=wording, labels=labels, notes=notes)]


def read_parquet(path: Path) -> list[Sheet]:
    """Read a Parquet file, taking an ordered categorical's order as its value labels."""
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        check_size(path, file.metadata.num_rows, file.metadata.num_columns)
        table = file.read().to_pandas()
    table = table.reset_index(drop=table.index.names == [None])
    labels = {
        number: {float(code): as_text(word) for code, word in enumerate(kind.categories, 1)}
        for number, kind in enumerate(table.dtypes, 1)
        if isinstance(kind, pd.CategoricalDtype) and kind.ordered and kind.categories.dtype == "str"
    }
    return [Sheet(_cells(table), has_names=True, labels=labels)]


def _cells(table: pd.DataFrame) -> pd.DataFrame:
    return to_cells(
        pa.chunked_array([pa.array([str(name)]), _texts(column)]) for name, column in table.items()
    )


def _texts(column: pd.Series | np.ndarray) -> pa.Array:
    if column.dtype == object:  # True equals 1.0, and lists cannot be hashed
        return pa.array([as_text(value) for value in column], pa.string())
    codes, values = pd.factorize(column)
    texts = pa.array(["", *map(as_text, values.tolist())], pa.string())
    return texts.take(codes + 1)
