"""Text files with commas, semicolons or tabs between their cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from traitlab.core.errors import InputError
from traitlab.data.tables.sheet import MAX_BYTES, Sheet, check_size, to_cells, without_empty_rows

# What spreadsheets and survey platforms save in.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_ENCODINGS += ["cp1252", "cp1250", "cp1251", "cp932", "cp949", "gb18030"]
_NO_SEPARATOR = "\x1f"
_HEAD_ROWS = 200
_BATCH_ROWS = 5_000


def read_delimited(path: Path) -> Sheet:
    """Split a text file into cells."""
    content = path.read_bytes()
    check_size(path, rows=(content.count(b"\n") or content.count(b"\r")) - 1)
    readings = charset_normalizer.from_bytes(
        content, cp_isolation=_ENCODINGS, threshold=np.inf, preemptive_behaviour=False
    )
    match = min(readings, key=_doubt, default=None)
    if match is None or re.search("[\x01-\x08]", str(match)[:1000]):
        raise InputError(
            f"{path.name} is not a CSV, TSV, Excel, SPSS, Stata or Parquet file. "
            "Export the table in one of these formats."
        )
    notes = []
    if not match.encoding.startswith(("utf", "ascii")):
        notes = [f"Read the text as {match.encoding}. If letters look wrong, save it as UTF-8."]
    text = str(match).lstrip("\ufeff")
    del content, readings, match

    declared = re.match(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', text, re.IGNORECASE)
    text = text[declared.end() :] if declared else text
    separator = declared[1] if declared else _separator(text[:1_000_000])
    if "\r\r\n" in text[:100_000]:  # Windows line ends, converted twice
        text = text.replace("\r\r\n", "\n")
    columns, lengths = _split(text.encode(), separator, path)
    cells = without_empty_rows(to_cells(columns))
    by_row = pd.Series(lengths, index=pd.RangeIndex(1, len(lengths) + 1))
    return Sheet(cells, lengths=by_row[cells.index], notes=tuple(notes))


def _doubt(reading: charset_normalizer.CharsetMatch) -> tuple[bool, float]:
    """Rank readings so that a lone "Müller" among digits does not pass for Chinese."""
    likely = reading.could_be_from_charset
    is_utf8 = "utf_8" in likely and 0 not in reading.raw[:8]  # UTF-16's zeros are valid there too
    return not is_utf8, reading.chaos - 0.1 * ("cp1252" in likely)


def _reader(lines: Iterator[str] | list[str], separator: str, strict: bool = False) -> Iterator:
    csv.field_size_limit(MAX_BYTES)
    # Between tabs or spaces, a leading space is never padding before a quotation mark.
    padded = separator not in "\t "
    return csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=strict)


def _separator(sample: str) -> str:
    """Choose the separator that gives the most rows one length.

    `csv.Sniffer` is misled by titles and by the commas in questions and decimals.
    """
    scores: dict[str, tuple[int, int]] = {}
    for separator in "\t;,| ":
        rows = islice(_reader(io.StringIO(sample, newline=""), separator), _HEAD_ROWS)
        lengths = [len(row) for row in rows if "".join(row).strip()]
        split = Counter(length for length in lengths if length > 1)
        if not split or (lengths[0] == 1 and split.total() <= lengths.count(1) - 1):
            continue
        count, length = max((count, length) for length, count in split.items())
        if separator == " " and (scores or length < 3 or min(lengths) < length - 1):
            continue  # spaces separate only in R's write.table, where every row is full
        scores[separator] = (count, length)
    return max(scores, key=scores.__getitem__, default=_NO_SEPARATOR)


def _split(content: bytes, separator: str, path: Path) -> tuple[list[pa.ChunkedArray], np.ndarray]:
    """Return the columns, and the number of cells in each row.

    The csv module copes with rows of any length, so it reads the top, where titles and headers
    are. Arrow, ten times faster, takes the rest if that is regular.
    """
    lines = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")
    records = _records(lines, separator, path)
    head = list(islice(records, _HEAD_ROWS))
    lengths = [len(row) for row, _ in head]
    start = sum(len(line.encode()) for _, source in head for line in source)
    n_lines = content.count(b"\n", start) + (not content.endswith(b"\n"))
    check_size(path, len(head) + n_lines - 1, max(lengths, default=0))
    parts = [_transposed([row for row, _ in head])]

    rest = _regular_table(content, start, separator, lengths[-1]) if head else None
    if rest is not None and rest.num_rows == n_lines:
        parts.append(rest)
    else:
        while batch := [row for row, _ in islice(records, _BATCH_ROWS)]:
            lengths += map(len, batch)
            check_size(path, len(lengths) + 1, max(map(len, batch)))
            parts.append(_transposed(batch))
    check_size(path, columns=max(lengths, default=0))
    table = pa.concat_tables(parts, promote_options="default")
    # Arrow's rows are as long as the last one that the csv module read.
    by_row = np.pad(np.array(lengths, int), (0, table.num_rows - len(lengths)), "edge")
    return [column.fill_null("") for column in table.columns], by_row


def _records(lines: Iterator[str], separator: str, path: Path) -> Iterator[tuple[list, list]]:
    """Yield each row with the lines that it came from."""
    source: list[str] = []

    def remembered() -> Iterator[str]:
        for line in lines:
            source.append(line)
            yield line

    for number, row in enumerate(_reader(remembered(), separator), 1):
        if len(source) > 1:  # a line break in a cell, or a stray quotation mark swallowing rows
            try:
                list(_reader(source, separator, strict=True))
            except csv.Error:
                raise InputError(
                    f"{path.name}, row {number}: a quotation mark opens a cell and none closes "
                    "it. Remove or close it, or export the file again."
                ) from None
        yield row, source.copy()
        source.clear()


def _transposed(rows: list[list[str]]) -> pa.Table:
    columns = list(zip_longest(*rows, fillvalue="")) or [("",) * len(rows)]
    return pa.table({str(i): pa.array(column, pa.string()) for i, column in enumerate(columns)})


def _regular_table(content: bytes, start: int, separator: str, width: int) -> pa.Table | None:
    """Parse `content[start:]` if every row has `width` cells and no quote follows padding."""
    names = [str(i) for i in range(width)]
    if not names or not separator.isascii():
        return None
    if content.find(b'"', start) >= 0 and content.find(f'{separator} "'.encode(), start) >= 0:
        return None
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(content)[start:]),
            pyarrow.csv.ReadOptions(column_names=names, block_size=max(2**20, 2000 * width)),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
    except pa.ArrowInvalid:
        return None
