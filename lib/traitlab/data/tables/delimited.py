"""Text files with commas, semicolons or tabs between their cells."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from bs4 import UnicodeDammit

from traitlab.core.errors import InputError
from traitlab.data.tables.sheet import Sheet, check_size, to_cells, without_empty_rows

_NO_SEPARATOR = "\x1f"
_HEAD = re.compile(rb"(?:[^\r\n]*+[\r\n]*+){,200}")
_QUOTED = r'"(?:[^"]++|"")*+"'


def read_delimited(path: Path, encoding: str | None = None) -> Sheet:
    """Split a text file into cells."""
    content = path.read_bytes()
    check_size(path, rows=_count_lines(content) - 1)
    content, notes = _as_utf8(content, encoding, path)
    declared = re.match(rb'"?sep=([ -~\t])"?[,;\t]*(?=[\r\n])', content, re.IGNORECASE)
    content = content[declared.end() :] if declared else content
    if b"\r\r\n" in content[:100_000]:  # Windows line ends, converted twice
        content = content.replace(b"\r\r\n", b"\n")
    if not content.endswith((b"\n", b"\r")):
        content += b"\n"
    separator, width = _shape(content, declared[1].decode() if declared else "\t;,| ")
    n_lines = _count_lines(content)
    check_size(path, n_lines - 1, width)
    content = _unpadded(content, separator)
    try:
        table, others = _parse(content, separator, width)
    except pa.ArrowInvalid:
        _refuse_open_quote(content, separator, path)
        raise
    if table.num_rows + len(others) < n_lines:  # a line break in a cell, or a stray quotation mark
        _refuse_open_quote(content, separator, path)
    lengths = np.full(table.num_rows + len(others), width)
    if others:  # titles, and rows that are cut short or run over
        lengths[[row.number - 1 for row in others]] = [row.actual_columns for row in others]
        check_size(path, len(lengths) - 1, lengths.max())
        table = _with_others(table, others, lengths, separator)
    cells = without_empty_rows(to_cells(table.columns))
    return Sheet(cells, lengths=pd.Series(lengths[cells.index - 1], cells.index), notes=notes)


def _count_lines(content: bytes) -> int:
    return content.count(b"\n") or content.count(b"\r")


def _as_utf8(content: bytes, encoding: str | None, path: Path) -> tuple[bytes, tuple[str, ...]]:
    if encoding or not content:
        try:
            text, used = content.decode(encoding or "utf-8"), "utf"
        except LookupError, UnicodeError:
            raise InputError(
                f"{path.name} is not text in the encoding {encoding!r}. Name another one, such "
                "as 'cp1250' for Central European or 'cp1251' for Cyrillic letters."
            ) from None
    else:
        decoded = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"])
        text, used = decoded.unicode_markup or "", str(decoded.original_encoding)
    if re.search("[\x01-\x08]|(\0.){4}", text[:1000]):
        raise InputError(
            f"{path.name} is not a CSV, TSV, Excel, SPSS, Stata or Parquet file. Export the table "
            "in one of these formats or, if it is text, name its encoding in encoding=."
        )
    note = f"Read the text as {used}. If letters look wrong, name the right one in encoding=."
    return text.lstrip("\ufeff").encode(), () if used.startswith("utf") else (note,)


def _parse(
    content: bytes, separator: str, width: int, threads: bool = True
) -> tuple[pa.Table, list[pyarrow.csv.InvalidRow]]:
    """Return the rows of `width` cells and the empty lines, and apart from them the other rows."""
    names, others = [str(number) for number in range(width)], []
    table = pyarrow.csv.read_csv(
        pa.BufferReader(content),
        pyarrow.csv.ReadOptions(
            column_names=names,
            block_size=max(2**21, 2000 * width),
            use_threads=threads and len(content) > 2**21,
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            ignore_empty_lines=False,
            newlines_in_values=b'"' in content,
            invalid_row_handler=lambda row: others.append(row) or "skip",  # type: ignore[func-returns-value]
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), check_utf8=False
        ),
    )
    if others and others[0].number is None:  # threads do not know a row's number
        return _parse(content, separator, width, threads=False)
    return table, others


def _with_others(table: pa.Table, others: list, lengths: np.ndarray, separator: str) -> pa.Table:
    """Parse the rows of each other length, and put all rows back in their order."""
    texts: dict[int, list[str]] = {}
    for row in others:
        texts.setdefault(row.actual_columns, []).append(f"{row.text}\n")
    parts = {n: _parse("".join(rows).encode(), separator, n)[0] for n, rows in texts.items()}
    parts[table.num_columns] = table
    joined = pa.concat_tables([parts[n] for n in sorted(parts)], promote_options="default")
    joined = joined.take(np.argsort(np.argsort(lengths, kind="stable")))
    return pa.table({name: joined[name].fill_null("") for name in joined.column_names})


def _shape(content: bytes, candidates: str) -> tuple[str, int]:
    """Choose the separator that gives the most rows one length, and give that length.

    `csv.Sniffer` is misled by titles and by the commas in questions and decimals.
    """
    sample = _HEAD.match(content, 0, 1_000_000)[0] + b"\n"  # type: ignore[index]
    scores: dict[str, tuple[int, int]] = {}
    for separator in (each for each in candidates if each.encode() in sample):
        if separator == " " and scores:
            break
        unsplit, rows = _parse(_unpadded(sample, separator), separator, 1)
        n_unsplit = sum(bool(cell.strip()) for cell in unsplit[0].to_pylist())
        split = Counter(row.actual_columns for row in rows if row.text.strip(f"{separator} "))
        if not split or (rows[0].number > 1 and split.total() < n_unsplit):
            continue
        count, length = max((count, length) for length, count in split.items())
        # Spaces separate only in R's write.table, where every row is full.
        if separator != " " or (length >= 3 and min(split) >= length - 1 and not n_unsplit):
            scores[separator] = (count, length)
    best = max(scores, key=scores.__getitem__, default=_NO_SEPARATOR)
    return best, scores[best][1] if scores else 1


def _unpadded(content: bytes, separator: str) -> bytes:
    """Remove the spaces before a quoted cell, which would make its quotation marks text."""
    if separator in "\t " or b'"' not in content or f'{separator} "'.encode() not in content:
        return content
    return re.sub(rf"(?<![^{separator}\r\n]) *+({_QUOTED})".encode(), rb"\1", content)


def _refuse_open_quote(content: bytes, separator: str, path: Path) -> None:
    end = rf"{separator}\r\n"
    cell = rf'{_QUOTED} *|"[^"\r\n]*+"[^{end}]*+|(?!")[^{end}]*+'
    sound = re.match(rf"(?:(?:{cell})[{end}])*+".encode(), content)[0]  # type: ignore[index]
    if len(sound) < len(content):
        before, others = _parse(sound + b"?\n", separator, 1)
        raise InputError(
            f"{path.name}, row {before.num_rows + len(others)}: a quotation mark opens a cell and "
            "none closes it. Remove or close it, or export the file again."
        )
