"""The one way in for a user's table, in any format and however it was saved."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from traitlab.core.errors import InputError
from traitlab.data.tables import binary
from traitlab.data.tables.delimited import read_delimited
from traitlab.data.tables.sheet import (
    Sheet,
    check_size,
    is_filled,
    listed,
    rows_of,
    without_empty_rows,
)
from traitlab.data.tables.writing import unguard
from traitlab.data.words import NUMBER

# How far down a header may be.
_TOP_ROWS = 50


def read_table(
    path: str | Path,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    aliases: Mapping[str, Iterable[str]] | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a small table with named columns, such as a list of items.

    Parameters
    ----------
    path : str or Path
        A CSV, TSV, Excel, SPSS, Stata or Parquet file.
    required, optional : sequence of str
        Column names, matched whatever their letter case, spaces, hyphens and underscores, and
        returned as spelled here. The header is the first row, in any worksheet, that holds the
        required ones.
    aliases : dict, optional
        Other names for a column, the preferred first.
    encoding : str, optional
        A text file's encoding, if it is neither Unicode nor Windows' Western European.

    Returns
    -------
    DataFrame of str
        Stripped text, "" where empty, indexed by the row numbers that a spreadsheet shows.
    """
    path = Path(path).expanduser()
    spellings = {name: [name, *(aliases or {}).get(name, ())] for name in [*required, *optional]}
    sheet, header = _locate(read_sheets(path, encoding), required, spellings, path)
    names, body = below_header(sheet, header, path)
    found = _find(names, spellings)
    for name, number in found.items():
        if sum(fold(other) == fold(names[number]) for other in names.values()) > 1:
            raise InputError(f"{path.name} has two columns named {name!r}. Remove or rename one.")
    names |= {number: name for name, number in found.items()}
    table = (
        without_empty_rows(body).astype("str").map(lambda cell: unicodedata.normalize("NFC", cell))
    )
    table.columns = unique_names(names.values())
    table = table[table.iloc[:, 0] != "```"]  # the end of a table pasted from a chat
    if sheet.lengths is not None:
        table = table.map(unguard).rename(columns=unguard)
    return table.astype("str").rename_axis("row")


def read_sheets(path: Path, encoding: str | None = None) -> list[Sheet]:
    """Read the worksheets that hold anything; other formats give one."""
    if not path.is_file():
        problem = "is a folder" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {problem}. Give the path of a table file.")
    check_size(path, size=path.stat().st_size)
    try:
        with path.open("rb") as file:
            start = file.read(4)
        if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            sheets = binary.read_workbook(path)
        elif start == b"PAR1":
            sheets = binary.read_parquet(path)
        elif start in (b"$FL2", b"$FL3") or path.suffix.lower() == ".dta":
            sheets = binary.read_labelled(path, spss=start.startswith(b"$"))
        else:
            sheets = [read_delimited(path, encoding)]
    except InputError, ImportError, MemoryError:
        raise
    except Exception as error:  # each format's library has errors of its own
        raise InputError(
            f"{path.name} cannot be read ({error}). If it is damaged, locked or protected by a "
            "password, export it again."
        ) from error
    sheets = [sheet for sheet in sheets if not sheet.cells.empty]
    if not sheets:
        raise InputError(f"{path.name} is empty. Export the table again.")
    return sheets


def find_header(sheet: Sheet) -> int:
    """Number the first row with about as many different cells as any: titles have few."""
    if sheet.has_names:
        return 1
    rows = rows_of(sheet.cells.head(_TOP_ROWS))
    # R and pandas leave the cell above their row names empty.
    variety = {number: len(set(row[1:]) - {""}) + 1 for number, row in rows.items()}
    header = next(number for number in rows if 3 * variety[number] > 2 * max(variety.values()))
    # Under a header whose questions span several columns, the second row starts with blanks.
    above = rows.get(header - 1, [""])
    return header - 1 if all(above[:2]) and not any(rows[header][:2]) else header


def below_header(sheet: Sheet, header: int, path: Path) -> tuple[dict[int, str], pd.DataFrame]:
    """Return the names by column number and the cells under them, less the blank columns."""
    row = [tidy(cell) for cell in rows_of(sheet.cells.loc[[header]])[header]]
    body = sheet.cells.loc[header + 1 :]
    if sheet.lengths is not None and len(body):
        written, lengths = sheet.lengths[header], sheet.lengths.loc[header + 1 :]
        # R's write.table names no column for its row names.
        one_longer = (lengths == written + 1).all() and body[1].is_unique
        if one_longer and (body[written + 1] != "").any() and _are_row_names(body[1]):
            row, written = ["", *row[:-1]], written + 1
        overflowing = (body.loc[:, written + 1 :] != "").any(axis=1)
        if overflowing.any():
            number = overflowing.idxmax()
            raise InputError(
                f"{path.name}, row {number}: {lengths[number]} cells under a header of {written}. "
                "Put quotation marks around text that contains the separator, or remove the "
                "extra cells."
            )
    names = {n: name for n, name in enumerate(row, 1) if name or is_filled(body[n]).any()}
    return names, body if len(names) == len(row) else body[list(names)]


def _are_row_names(column: pd.Series) -> bool:
    """Tell row names from the first halves of sentences that a comma has split."""
    return not column.head(_TOP_ROWS).astype("str").str.contains(" ").any()


def _locate(
    sheets: list[Sheet], required: Sequence[str], spellings: dict[str, list[str]], path: Path
) -> tuple[Sheet, int]:
    """Find the row that holds the required names and the most optional ones."""
    likeliest = find_header(sheets[0])
    candidates = [
        (sheet, number, _find(dict(enumerate(row, 1)), spellings))
        for sheet in sheets
        for number, row in rows_of(sheet.cells.head(_TOP_ROWS)).items()
    ]
    fitting = [each for each in candidates if each[2] and set(required) <= set(each[2])]
    if fitting:
        return max(fitting, key=lambda each: len(each[2]))[:2]
    if not required:
        return sheets[0], likeliest
    sheet, number, found = max(candidates, key=lambda each: len(each[2]))
    row = sheet.cells.loc[number if found else likeliest]
    absent = " or ".join(repr(name) for name in required if name not in found)
    raise InputError(
        f"{path.name} has no column named {absent}; its header holds "
        f"{listed([cell for cell in row if cell])}. Name the columns {', '.join(required)}."
    )


def _find(names: dict[int, str], spellings: dict[str, list[str]]) -> dict[str, int]:
    """Give each wanted name the column that bears it, or else its first free alias."""
    free = {fold(name): number for number, name in names.items()}
    found = {name: free.pop(fold(name)) for name in spellings if fold(name) in free}
    for name, others in spellings.items():
        for other in map(fold, others):
            if name not in found and other in free:
                found[name] = free.pop(other)
    return found


def tidy(text: str) -> str:
    """Put text on one line, with its accents composed."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def fold(name: str) -> str:
    """Reduce a name to what matters when matching it."""
    return re.sub(r"[ _-]", "", tidy(name).casefold())


def unique_names(names: Iterable[str]) -> list[str]:
    """Name the unnamed columns, and number those that repeat a name."""
    unique: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        candidate, copy = name or f"column {position}", 1
        while candidate in unique:
            copy += 1
            candidate = f"{name} ({copy})"
        unique[candidate] = None
    return list(unique)


def to_numbers(texts: pd.Series) -> pd.Series:
    """Read text as floats, with a decimal point or comma; whatever else is NaN."""
    return pd.Series(as_floats(pa.array(texts.astype("str"))), texts.index, name=texts.name)


def as_floats(texts: pa.Array) -> np.ndarray:
    """Do as `to_numbers` does, without the cost of a Series."""
    if not pc.all(pc.ascii_is_decimal(texts)).as_py():
        texts = pc.replace_substring(pc.replace_substring(texts, ",", "."), "−", "-")
        texts = pc.if_else(pc.match_substring_regex(texts, f"^{NUMBER}$"), texts, None)
    return texts.cast(pa.float64()).to_numpy(zero_copy_only=False).copy()
