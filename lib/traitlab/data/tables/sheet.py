"""A table file's cells as text, whichever format they came in, and the limits on their number."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from traitlab.core.errors import InputError

MAX_ROWS = 2_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 250_000_000
MAX_BYTES = 1_000_000_000

_PADDING = " \t\r\n\0\xa0\u2009\u200b\u202f\u3000\ufeff"


@dataclass(frozen=True)
class Sheet:
    """The cells of a file or of one worksheet, titles and header included.

    Attributes
    ----------
    cells : DataFrame
        Categorical columns of stripped text, "" where empty, without empty lines. Both axes
        count from 1, as a spreadsheet does. Categories make later work depend on the number of
        different answers, not on the number of people.
    name : str
        The worksheet's name, if it is one.
    lengths : Series or None
        For delimited text, the number of cells written in each row.
    has_names : bool
        Whether the format stores column names, so that row 1 is certainly the header.
    wording, labels : dict
        By column number: the variable label, and the value labels as {code: word}.
    notes : tuple of str
    """

    cells: pd.DataFrame
    name: str = ""
    lengths: pd.Series | None = None
    has_names: bool = False
    wording: dict[int, str] = field(default_factory=dict)
    labels: dict[int, dict[float, str]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def check_size(path: Path, rows: int = 0, columns: int = 0, size: int = 0) -> None:
    """Refuse a table past the limits."""
    for amount, limit, unit in [
        (size, MAX_BYTES, "bytes"),
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ]:
        if amount > limit:
            raise InputError(
                f"{path.name} has {amount:,} {unit}, and the limit is {limit:,}. "
                "Save only the people and columns that you need to a new file."
            )


def to_cells(columns: Iterable[pa.ChunkedArray]) -> pd.DataFrame:
    """Make `Sheet.cells` from columns of text."""
    columns = list(columns)
    with ThreadPoolExecutor(pa.cpu_count()) as threads:  # Arrow works without Python's lock
        is_long = columns and len(columns[0]) > 20_000
        encoded = list((threads.map if is_long else map)(_encode, columns))
    stripped = {
        number: pd.Categorical.from_codes(codes, pd.array(texts, "str"), validate=False)
        for number, (codes, texts) in enumerate(encoded, 1)
    }
    cells = pd.DataFrame(stripped, copy=False)
    cells.index += 1
    return cells


def is_filled(column: pd.Series) -> np.ndarray:
    """Mark the cells that are not empty; `!=` would first hash a million ids."""
    return column.array.codes != pc.index(pa.array(column.array.categories.array), "").as_py()


def without_empty_rows(cells: pd.DataFrame) -> pd.DataFrame:
    """Drop the rows in which every cell is empty."""
    filled = np.zeros(len(cells), bool)
    for _, column in cells.items():
        filled |= is_filled(column)
        if filled.all():
            return cells
    return cells[filled]


def _encode(column: pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    """Return each cell's position among the column's different stripped texts, and those texts."""
    encoded = column.dictionary_encode().combine_chunks()
    texts = pc.utf8_trim(encoded.dictionary, _PADDING)
    codes = encoded.indices.to_numpy()
    if not texts.equals(encoded.dictionary):  # stripping may have made some of them equal
        merged = texts.dictionary_encode()
        codes, texts = merged.indices.to_numpy().take(codes), merged.dictionary
    return codes.astype(np.min_scalar_type(-len(texts) - 1)), texts


def rows_of(cells: pd.DataFrame) -> dict[int, list[str]]:
    """List a few rows of cells by their numbers."""
    # `to_numpy` would first convert every category, and an id column has a million.
    arrays = [column.array for _, column in cells.items()]
    columns = [pa.array(each.categories.array).take(each.codes).to_pylist() for each in arrays]
    return dict(zip(cells.index, map(list, zip(*columns, strict=True)), strict=True))


def as_text(value: object) -> str:
    """Write a typed cell as a CSV file would hold it."""
    if isinstance(value, float):
        return f"{value:.15g}" if value == value else ""
    return "" if value is None else str(value)


def listed(names: Sequence[object] | pd.Index, most: int = 8) -> str:
    """Join the first few names for a message, shortening long ones."""
    texts = [as_text(name) for name in names[:most]]
    shown = ", ".join(text if len(text) <= 60 else f"{text[:25]}…{text[-34:]}" for text in texts)
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"
