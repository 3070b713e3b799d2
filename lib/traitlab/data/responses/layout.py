"""Which rows of an export are headers, which are people, and which are neither."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.data.responses.people import one_row_each, without_trials
from traitlab.data.tables.reading import below_header, find_header, read_sheets, tidy, unique_names
from traitlab.data.tables.sheet import Sheet, listed, rows_of
from traitlab.data.words import Answer, as_code, is_no_opinion, ladders_of, understand

_SAMPLE_ROWS = 60
_MOST_HEADER_ROWS = 4
_NO_WORDING = {"", "Response", "Open-Ended Response"}
_SUMMARY = re.compile(
    r"(grand )?(totals?|sum|summe|gesamt|mean|average|mittelwert|median|sd|std|count):?"
)


@dataclass(frozen=True)
class Layout:
    """One row of `cells` for each person, with each column's question and value labels."""

    cells: pd.DataFrame
    questions: dict[str, str]
    labels: dict[str, dict[float, str]]
    notes: list[str]


def read_layout(
    path: Path,
    declared: set[Answer | None],
    events: Sequence[str] = (),
    encoding: str | None = None,
) -> Layout:
    """Find the people in a file; `declared` are words that the user has named as answers."""
    sheets = read_sheets(path, encoding)
    sheet, notes = sheets[0], list(sheets[0].notes)
    if len(sheets) > 1:  # a workbook, whose sheets come without notes
        sheet = max(sheets, key=lambda each: (_holds_answers(each), each.cells.size))
        notes.append(f"Read the worksheet {sheet.name!r}, one of {len(sheets)}.")
    header = find_header(sheet)
    if header != sheet.cells.index[0]:
        notes.append(f"The header is in row {header}; the rows above it were skipped.")
    by_number, cells = below_header(sheet, header, path)
    names, questions = list(by_number.values()), [sheet.wording.get(n, "") for n in by_number]
    labels = [sheet.labels.get(number, {}) for number in by_number]

    extra = {} if sheet.has_names else _extra_header_rows(cells, names, declared)
    if extra:
        notes.append(f"Rows read as further header rows, not as people: {listed(list(extra))}.")
    cells = cells.iloc[len(extra) :]
    cells = cells if sheet.has_names else _without_footer(cells, notes)
    if cells.empty:
        raise InputError(f"{path.name} has a header but no answers. Export the responses again.")
    if not sheet.has_names:
        _require_header(names, cells, path)
    if n_empty := cells.index[-1] - cells.index[0] + 1 - len(cells):
        notes.append(f"Empty rows skipped: {n_empty:,}.")
    if sheet.lengths is not None:
        width = max(number for number, name in by_number.items() if name)
        notes += _check_lengths(cells, sheet.lengths[cells.index], width, path)

    worded = [row for row in extra.values() if not _is_import_ids(row)]
    second = max(worded, key=lambda row: len(set(row)), default=questions)
    if extra and any(own and not name for name, own in zip(names[1:], second[1:], strict=True)):
        spanned = zip(*_spanned(names, list(map(tidy, second)), cells), strict=True)
        names, parts, labels = map(list, spanned)
        cells, questions = pd.concat(parts, axis=1), [""] * len(names)
    elif extra and len(set(second) - _NO_WORDING) > np.count_nonzero(second) / 2:  # not units
        names, questions = _names_and_questions(names, second)
    names, questions = _split_coded_headers(names, questions)
    unique = unique_names(names)
    if renamed := [new for old, new in zip(names, unique, strict=True) if old and old != new]:
        notes.append(f"Columns that repeat a name were numbered: {listed(renamed)}.")
    try:
        cells = without_trials(cells.set_axis(unique, axis=1), notes)
        cells, wording = one_row_each(cells, list(events), notes)
    except InputError as error:
        raise InputError(f"In {path.name}, {error}") from None
    wording = dict(zip(unique, questions, strict=True)) | wording
    by_name = dict(zip(unique, labels, strict=True)) | _quantised_order(cells)
    return Layout(
        cells,
        {name: tidy(wording.get(name, "")) for name in cells},
        {name: by_name.get(name, {}) for name in cells},
        notes,
    )


def _spanned(first: list[str], second: list[str], cells: pd.DataFrame) -> Iterator[tuple]:
    """Yield the name, cells and options of each item under questions that span several columns.

    SurveyMonkey writes a question once, with its rows beneath it; and, if asked to, a column for
    each option, in which only those who chose it have a cell.
    """
    questions = pd.Series(first).replace("", None).ffill().fillna("")
    rows = []
    for question, own, (_, column) in zip(questions, second, cells.items(), strict=True):
        chosen = [cell for cell in column.unique() if cell]
        row, _, option = own.rpartition(" - ")
        if len(chosen) == 1 and own.endswith(f" - {chosen[0]}"):
            row, option = own.removesuffix(f" - {chosen[0]}"), chosen[0]
        rows.append(((question, row if len(chosen) < 2 else None), own, option, column))
    for (question, row), group in groupby(rows, key=lambda each: each[0]):
        _, owns, options, columns = zip(*group, strict=True)
        texts = np.array([column.to_numpy(object) for column in columns])
        if row is not None and len(owns) > 1 and (texts != "").sum(axis=0).max() == 1:
            joined = pd.Series(texts.sum(axis=0), cells.index, "str")
            owns, columns = (row,), (joined.astype("category"),)
        else:
            options = ()
        for own, column in zip(owns, columns, strict=True):
            name = question if own in _NO_WORDING else f"{question} [{own}]".lstrip()
            yield name, column, {float(code): word for code, word in enumerate(options, 1)}


def _quantised_order(cells: pd.DataFrame) -> dict[str, dict[float, str]]:
    """Take the options' order from the positions that Gorilla saves beside their words."""
    found = {}
    for name in cells:
        twin = re.sub(r"-quantised$", "", re.sub(r" Quantised$", " Value", name))
        if twin != name and twin in cells:
            pairs = set(zip(cells[name], cells[twin], strict=True))
            found[twin] = {(float(n), w) for n, w in pairs if n.isdigit() and w and not w.isdigit()}
    # An option that nobody chose for one item shows in others on its scale.
    return {
        name: dict(sorted(own.union(*(each for each in found.values() if _agree(own, each)))))
        for name, own in found.items()
    }


def _agree(first: set[tuple], second: set[tuple]) -> bool:
    return len(first & second) > 1 and len(dict(first | second)) == len(first | second)


def _holds_answers(sheet: Sheet) -> bool:
    """Tell a worksheet of answers from a codebook or a page of notes."""
    last = [understand(cell) for row in rows_of(sheet.cells.tail(5)).values() for cell in row]
    answers = sum(map(_is_answer, last))
    return answers > sum(cell is not None for cell in last) / 2


@lru_cache(maxsize=4096)
def _is_answer(cell: Answer | None) -> bool:
    return isinstance(as_code(cell), float) or bool(
        cell and (ladders_of(cell) or is_no_opinion(cell))
    )


def _extra_header_rows(
    cells: pd.DataFrame, names: list[str], declared: set[Answer | None]
) -> dict[int, list[str]]:
    """Take rows from the top while they hold other text than the answers beneath them."""
    rows = rows_of(cells.head(_SAMPLE_ROWS))
    meant = [[understand(cell) for cell in row] for row in rows.values()]
    top = list(rows.items())[:_MOST_HEADER_ROWS]
    # Qualtrics ends its header with a row of import ids.
    count = max((n for n, (_, row) in enumerate(top, 1) if _is_import_ids(row)), default=0)
    # A row that has no id and fills every gap in the header belongs to the header.
    if top and "" in names[1:] and not top[0][1][0]:
        count = max(count, int(all(map(any, zip(names, top[0][1], strict=True)))))
    while count < min(len(top), len(meant) - 1):
        unitless = set(top[count][1]) <= {"", "-"}
        if not (unitless or _stands_out(meant[count:], declared)):
            break
        count += 1
    return dict(top[:count])


def _is_import_ids(row: list[str]) -> bool:
    return any(re.match(r"""\{["']ImportId""", cell) for cell in row)


def _stands_out(rows: list[list[Answer | None]], declared: set[Answer | None]) -> bool:
    """Judge the first row by the columns whose later cells are numbers or a few set words."""
    firsts, given = [], set(declared)
    for first, *later in zip(*rows, strict=True):
        answers = [cell for cell in later if cell is not None]
        closed = 2 * sum(map(_is_answer, answers)) >= len(answers) > 0
        if closed or len(answers) >= 2 * len(set(answers)) > 0:
            firsts.append(first)
            given.update(answers)
    unlike = [not _is_answer(cell) and cell not in given for cell in firsts if cell is not None]
    return sum(unlike) > 2 * len(unlike) / 3


def _names_and_questions(first: list[str], second: list[str]) -> tuple[list[str], list[str]]:
    def share_spaced(row: list[str]) -> float:
        return sum(" " in cell for cell in row) / len(row)

    if all(second) and share_spaced(second) == 0 and share_spaced(first) > 0.5:
        first, second = second, first
    if first[0] == "V1" and second[0] == "ResponseID":  # the oldest Qualtrics: V1 to V10
        pairs = zip(first, second, strict=True)
        first = [label if re.fullmatch(r"V\d+", name) else name for name, label in pairs]
    return first, second


def _split_coded_headers(names: list[str], questions: list[str]) -> tuple[list[str], list[str]]:
    """Part LimeSurvey's "G1[SQ001]. How true is this? [I worry]" into code and question."""
    parts = [re.fullmatch(r"([A-Za-z]\w*(?:\[\w+\]){0,2})(?:\. |---)(.*)", name) for name in names]
    if any(questions) or sum(map(bool, parts)) < 0.9 * len(names):
        return names, questions
    codes = [part[1] if part else name for part, name in zip(parts, names, strict=True)]
    return codes, [part[2] if part else "" for part in parts]


def _require_header(names: list[str], cells: pd.DataFrame, path: Path) -> None:
    meant = [understand(name) for name in names if name]
    numbers = [cell for cell in meant if isinstance(cell, float)]
    if len(numbers) > 2 and numbers == sorted(set(numbers)):
        return  # items named 1, 2, 3
    below = zip(*rows_of(cells.head(20)).values(), strict=True)
    recurring = sum(name in column for name, column in zip(names, below, strict=True) if name)
    if max(len(numbers), recurring) > len(meant) / 2:
        raise InputError(
            f"{path.name} seems to have no header: its first row holds answers. "
            "Add a row that names each column."
        )


def _without_footer(cells: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Drop totals, and remarks such as "Exported on ...", from below the people."""
    footer = []
    for number, row in reversed(rows_of(cells.tail(5)).items()):
        filled = [cell for cell in row if cell]
        remark = len(row) > 2 and filled == row[:1] and re.search(r"[^\W\d] |^[#`]", row[0])
        if not (remark or (filled and _SUMMARY.fullmatch(filled[0].casefold()))):
            break
        footer.append(number)
    if footer:
        notes.append(f"Rows left out as totals or remarks: {listed(footer[::-1])}.")
    return cells.iloc[: len(cells) - len(footer)]


def _check_lengths(cells: pd.DataFrame, lengths: pd.Series, width: int, path: Path) -> list[str]:
    """Refuse a row that has lost a cell, since the answers after the gap would shift."""
    short = lengths.index[lengths < width]
    if short.empty:
        return []
    spells_out_blanks = (cells.loc[lengths >= width, width] == "").any()
    if len(short) == 1 or spells_out_blanks:
        raise InputError(
            f"{path.name}, row {short[0]}: {lengths[short[0]]} cells under a header of {width}. "
            "The file may be cut off or a cell lost: repair or delete the row, or export it again."
        )
    return [f"{len(short):,} rows end early (rows {listed(short)}); the rest of each is missing."]
