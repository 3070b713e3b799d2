"""A survey platform's export, read as ordered codes."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.data.responses import platforms
from traitlab.data.responses.coding import Coding, code_items
from traitlab.data.responses.columns import Column, make_columns
from traitlab.data.responses.item_columns import set_aside
from traitlab.data.responses.layout import read_layout
from traitlab.data.responses.named_items import named_items
from traitlab.data.tables.reading import to_numbers
from traitlab.data.tables.sheet import as_text, listed
from traitlab.data.words import BLANKS, Answer, as_code, understand


@dataclass(frozen=True)
class Responses:
    """What `read_responses` found in a file.

    Attributes
    ----------
    answers : DataFrame of shape (n_people, n_items)
        Ordered codes as floats, with NaN for no answer.
    text : Series indexed by item
        Each item's own wording, or its name where the file has none.
    other : DataFrame indexed like the rows of `answers`
        The remaining columns, which may identify people.
    notes : tuple of str
        What was recoded or set aside. They hold no respondent's id or free text.
    seconds : Series or None
        Each person's total time, where the platform recorded it.
    """

    answers: pd.DataFrame
    text: pd.Series
    other: pd.DataFrame
    notes: tuple[str, ...]
    seconds: pd.Series | None = None

    def __repr__(self) -> str:
        n_people, n_items = self.answers.shape
        size = f"People: {n_people:,}. Items: {n_items:,}. Other columns: {self.other.shape[1]:,}."
        return "\n".join([size, *self.notes])


def read_responses(
    path: str | Path,
    items: Iterable[str] | None = None,
    scale: Iterable[float | str] | None = None,
    missing: Iterable[float | str] | None = None,
) -> Responses:
    """Read questionnaire answers as Qualtrics, LimeSurvey, SoSci Survey or Google Forms saves them.

    Parameters
    ----------
    path : str or Path
        A CSV, TSV, Excel, SPSS, Stata or Parquet file with a row for each person.
    items : list of str, optional
        The items' column names, wordings, or patterns such as "Q4_*". By default they are told
        from the other columns by their names and answers.
    scale : list, optional
        Every answer that was offered, from lowest to highest, as words or codes. By default items
        on one scale are coded together, and an inner code that none of them uses is closed up.
    missing : list, optional
        Codes or words that mean no answer, besides those that the file declares.

    Returns
    -------
    Responses
        Read its `notes` before you analyse its `answers`.

    Raises
    ------
    InputError
        If an answer lies outside its scale, the order of words is not certain, or the file is
        malformed or past the limits of 2,000,000 rows, 10,000 columns, 250 million cells and 1 GB.
    """
    path = Path(path).expanduser()
    wanted = _as_list(items)
    absent = {understand(as_text(answer)) for answer in _as_list(missing)}
    offered = _offered(_as_list(scale), absent)
    layout = read_layout(path, {*absent, *offered})
    platform = platforms.recognise(layout.cells.columns)
    cells, trials = platforms.without_trials(layout.cells, platform)
    notes = layout.notes + trials
    if platform == platforms.SOSCI:
        absent |= {understand(str(answer)) for answer in platforms.SOSCI_UNANSWERED} - {*offered}
    columns = make_columns(replace(layout, cells=cells), platform, absent)

    try:
        chosen, taken, aside = _choose(columns, wanted, offered)
        codings = code_items(chosen, offered, chosen=bool(wanted))
    except InputError as error:
        raise InputError(f"In {path.name}, {error}") from None

    answers = _answers(chosen, codings)
    notes += [*aside, *_missing_notes(chosen, answers), *(coding.note() for coding in codings)]
    others = {column.name: _values(column) for column in columns if column.name not in taken}
    other = pd.DataFrame(others, index=answers.index, copy=False)
    duration = platforms.duration_column(others)
    return Responses(
        answers,
        pd.Series([item.text for item in chosen], answers.columns, name="text"),
        other,
        tuple(notes),
        to_numbers(other[duration]) if duration else None,
    )


def _as_list(given: Iterable | float | None) -> list:
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _offered(scale: list, absent: set[Answer | None]) -> list[Answer]:
    offered = [as_code(understand(as_text(answer))) for answer in scale]
    if len(scale) == 1 or len(set(offered) - absent - {None}) < len(scale):
        raise InputError(
            f"scale={scale!r} must list at least two answers from lowest to highest, each once, "
            "and none that is blank or also in `missing`."
        )
    return [answer for answer in offered if answer is not None]


def _choose(
    columns: list[Column], wanted: list[str], scale: list[Answer]
) -> tuple[list[Column], set[str], list[str]]:
    """Return the items, their names in the file, and notes on the columns set aside."""
    if wanted:
        chosen, taken = named_items(columns, wanted)
        rest = [column.name for column in columns if column.name not in taken]
        return chosen, taken, [f"Set aside as not among `items`: {listed(rest)}."] * bool(rest)
    reasons = set_aside(columns, scale)
    names: dict[str, list[str]] = {}
    for column in columns:
        names.setdefault(reasons.get(column, ""), []).append(column.name)
    notes = [f"Set aside as {why}: {listed(each, 20)}." for why, each in names.items() if why]
    if "" not in names:
        raise InputError(
            f"no column looks like an item. {' '.join(notes)} Name the items in items=[...], and "
            "list their answers from lowest to highest in scale=[...] if those are words."
        )
    items = [column for column in columns if column not in reasons]
    alone = [item.name for item in items if not item.family]
    if 0 < len(alone) < len(items) / 2:
        notes.append(f"Taken as items by their answers, though in no grid: {listed(alone, 20)}.")
    return items, set(names[""]), notes


def _answers(items: list[Column], codings: list[Coding]) -> pd.DataFrame:
    codes = {item: coding.codes for coding in codings for item in coding.items}
    values = np.empty((len(items), len(items[0].cells)))
    for row, item in zip(values, items, strict=True):
        lookup = [
            codes[item][a] if a is not None and a in item.answers else np.nan for a in item.meanings
        ]
        np.take(lookup, item.cells.array.codes, out=row, mode="clip")
    return pd.DataFrame(values.T, columns=[item.name for item in items], copy=False)


def _missing_notes(items: list[Column], answers: pd.DataFrame) -> list[str]:
    emptied: dict[str, int] = {}
    for item in items:
        for text, answer, count in zip(item.texts, item.meanings, item.frequencies, strict=True):
            if count and text and answer not in item.answers:
                emptied[text] = emptied.get(text, 0) + count
    notes = []
    if emptied:
        counts = [f"{text} ({count:,} times)" for text, count in sorted(emptied.items())]
        notes.append(f"Read as no answer: {listed(counts)}.")
    if unanswered := [item.name for item in items if not item.answers]:
        notes.append(f"Items without any answer: {listed(unanswered)}.")
    silent = np.arange(len(answers))
    for values in answers.to_numpy().T:
        silent = silent[np.isnan(values[silent])]
    if len(silent):
        notes.append(f"People who answered no item, kept as empty rows: {len(silent):,}.")
    return notes


def _values(column: Column) -> np.ndarray | pd.api.extensions.ExtensionArray:
    """Give a column that is no item as numbers if nothing is lost by it, else as text."""
    codes = column.cells.array.codes
    texts = pd.Series(column.cells.array.categories).where(column.frequencies > 0, "")
    numbers = to_numbers(texts)
    words = texts[numbers.isna() & (texts != "")]
    is_text = len(words) and (numbers.isna().all() or not words.str.lower().isin(BLANKS).all())
    if is_text or _would_lose_digits(texts):
        return texts.mask(texts == "").array.take(codes)
    # 0 and 99 may be real in other columns, but a negative missing code is not.
    negative = [code for code in column.missing if isinstance(code, float) and code < 0]
    values = numbers.mask(numbers.isin(negative)).to_numpy()[codes]
    is_whole = (np.abs(values) < 2**53).all() and (values == np.round(values)).all()
    return values.astype(int) if is_whole else values


def _would_lose_digits(texts: pd.Series) -> bool:
    """Spot leading zeros, long ids, and 1,234, whose comma may mark decimals or thousands."""
    with_comma = texts[texts.str.contains(",", regex=False)]
    unclear_comma = len(with_comma) and with_comma.str.fullmatch(r"[1-9]\d{0,2},\d{3}").all()
    return bool(unclear_comma or texts.str.fullmatch(r"0\d+|\d{16,}").any())
