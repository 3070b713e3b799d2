"""A survey platform's export, read as ordered codes."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.data.responses import platforms
from traitlab.data.responses.blocks import UNORDERED, find_blocks
from traitlab.data.responses.coding import Coding, code_blocks, refuse_unordered
from traitlab.data.responses.columns import Column, find_columns
from traitlab.data.responses.grids import families_and_wording
from traitlab.data.responses.layout import read_layout
from traitlab.data.tables.sheet import as_text, listed
from traitlab.data.words import Answer, as_code, understand


@dataclass(frozen=True)
class Responses:
    """What `read_responses` found in a file.

    Attributes
    ----------
    answers : DataFrame of shape (n_people, n_items)
        Ordered codes, or a slider's values, as floats with NaN for no answer.
    text : Series indexed by item
        Each item's own wording, or its name where the file has none.
    other : DataFrame indexed like the rows of `answers`
        The remaining columns, which may identify people.
    notes : tuple of str
        What was recoded or set aside. They hold no respondent's id or free text.
    seconds : Series or None
        Each person's total time, where the platform recorded it.
    columns : DataFrame indexed by the file's columns
        Each one's `role` ("item" or "other"), `block`, `scale`, `reason` and `text`.
    """

    answers: pd.DataFrame
    text: pd.Series
    other: pd.DataFrame
    notes: tuple[str, ...]
    seconds: pd.Series | None = None
    columns: pd.DataFrame = field(default_factory=pd.DataFrame)

    def __repr__(self) -> str:
        n_people, n_items = self.answers.shape
        size = f"People: {n_people:,}. Items: {n_items:,}. Other columns: {self.other.shape[1]:,}."
        return "\n".join([size, *self.notes])


def read_responses(
    path: str | Path,
    items: Iterable[str] | None = None,
    scale: Iterable | None = None,
    missing: Iterable[float | str] | float | None = None,
    *,
    exclude: Iterable[str] | None = None,
    event: Iterable[str] | int | None = None,
    encoding: str | None = None,
) -> Responses:
    """Read questionnaire answers as a survey platform or a statistics program saves them.

    Parameters
    ----------
    path : str or Path
        A CSV, TSV, Excel, SPSS, Stata or Parquet file.
    items : list of str, optional
        The items' column names, wordings, or patterns such as "Q4_*". By default they are the
        blocks of columns that share a response scale.
    scale : list, optional
        Every answer that was offered, from lowest to highest, as words or codes; or several such
        lists. By default an inner code that no item of a block uses is closed up.
    missing : list, optional
        Codes or words that mean no answer, besides those that the file declares; or one of them.
    exclude : list of str, optional
        Columns that are no items, whatever they hold; named as in `items`.
    event : str, optional
        Which rows to read if the file has several for each person, as REDCap's events are; or
        "all" to count each row as a person.
    encoding : str, optional
        A text file's encoding, if it is neither Unicode nor Windows' Western European.

    Returns
    -------
    Responses
        Check its `notes` and `columns` before you analyse its `answers`.

    Raises
    ------
    InputError
        If an answer lies outside its scale, no block's order is certain, or the file is malformed
        or past the limits of 2,000,000 rows, 10,000 columns, 250 million cells and 1 GB.
    """
    path = Path(path).expanduser()
    absent = {understand(as_text(answer)) for answer in _as_list(missing)}
    scales = _scales(_as_list(scale), absent)
    offered = {answer for each in scales for answer in each}
    layout = read_layout(path, {*absent, *offered}, [*map(as_text, _as_list(event))], encoding)
    platform = platforms.recognise(layout.cells.columns)
    absent |= set(map(understand, platform.unanswered)) - offered
    wording = families_and_wording(layout.questions, platform)
    columns = [
        Column(name, own or name, family, layout.cells[name], _meant(layout.labels[name]), absent)
        for name, (family, own) in zip(layout.questions, wording, strict=True)
    ]
    try:
        names, codings, reasons = _interpret(columns, _as_list(items), _as_list(exclude), scales)
    except InputError as error:
        raise InputError(f"In {path.name}, {error}") from None

    codes = {column: each for coding in codings for column, each in coding.codes.items()}
    values = np.empty((len(names), len(layout.cells)))
    for row, column in zip(values, names, strict=True):
        row[:] = column.recoded(codes.get(column, {}))
    answers = pd.DataFrame(values.T, columns=list(names.values()), copy=False)
    others = {column.name: column.as_other() for column in columns if column not in names}
    timer = next((c for c in columns if platforms.is_duration(c.name, platform)), None)
    seconds = pd.Series(timer.as_seconds(), name=timer.name) if timer else None
    notes = [*layout.notes, *_aside_notes(reasons), *_missing_notes(list(names), values)]
    return Responses(
        answers,
        pd.Series([column.text for column in names], answers.columns, name="text"),
        pd.DataFrame(others, index=answers.index, copy=False),
        (*notes, *_coding_notes(codings, names)),
        seconds,
        _overview(columns, codings, reasons, chosen=bool(_as_list(items))),
    )


def _as_list(given: Iterable | float | None) -> list:
    if given is None or (isinstance(given, str) and not given):
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _meant(labels: dict[float, str]) -> dict[float, Answer | None]:
    return {code: understand(word) for code, word in labels.items()}


def _scales(given: list, absent: set[Answer | None]) -> list[list[Answer]]:
    if given and isinstance(given[0], list | tuple | range):
        return [scale for each in given for scale in _scales(list(each), absent)]
    offered = [as_code(understand(as_text(answer))) for answer in given]
    if len(given) == 1 or len(set(offered) - absent - {None}) < len(given):
        raise InputError(
            f"scale={given!r} must list at least two answers from lowest to highest, each once, "
            "and none that is blank or also in `missing`."
        )
    return [[answer for answer in offered if answer is not None]] if given else []


def _interpret(
    columns: list[Column], items: list[str], exclude: list[str], scales: list[list[Answer]]
) -> tuple[dict[Column, str], list[Coding], dict[Column, str]]:
    """Return the items with their names, their codings, and the reasons for the other columns."""
    excluded, named = find_columns(columns, exclude), find_columns(columns, items)
    candidates = [column for column in named or columns if column not in excluded]
    blocks, reasons = find_blocks(candidates, scales, chosen=bool(named))
    unordered = [column for column, why in reasons.items() if why == UNORDERED]
    users = Counter(answer for column in unordered for answer in column.answers)
    alike = [c for c in unordered if named or sum(users[a] > 2 for a in c.answers) > 1]
    # Words of unknown order are worth asking about only if there is no block without them.
    if alike and (named or all(len(block) < 3 for block in blocks)):
        refuse_unordered([c for c in alike if c.answers.keys() & alike[0].answers.keys()])
    if named and reasons:
        column, why = next(iter(reasons.items()))
        raise InputError(f"{column.name!r} counts as {why}. Leave it out of items=[...].")
    if not blocks and not named:
        raise InputError(
            f"no column looks like an item. {' '.join(_aside_notes(reasons))} Name the items in "
            "items=[...], and list their answers from lowest to highest in scale=[...] if those "
            "are words."
        )
    names = {c: named.get(c, c.name) for c in candidates if c not in reasons}
    unasked = "not among `items`" if named else ""
    reasons |= dict.fromkeys(excluded, "named in `exclude`")
    return (
        names,
        code_blocks(blocks),
        {c: reasons.get(c, unasked) for c in columns if c not in names},
    )


def _aside_notes(reasons: dict[Column, str]) -> list[str]:
    names = {why: [c.name for c in reasons if reasons[c] == why] for why in set(reasons.values())}
    return [f"Set aside as {why}: {listed(names[why], 20)}." for why in sorted(names)]


def _missing_notes(items: list[Column], values: np.ndarray) -> list[str]:
    emptied: Counter[str] = Counter()
    silent = np.arange(values.shape[1])
    for item, row in zip(items, values, strict=True):
        cells = zip(item.texts, item.meanings, item.frequencies.tolist(), strict=True)
        emptied.update(
            {text: n for text, meant, n in cells if n and text and meant not in item.answers}
        )
        silent = silent[np.isnan(row[silent])]
    found = {
        "Read as no answer": listed(
            [f"{text} ({n:,} times)" for text, n in sorted(emptied.items())]
        ),
        "Items without any answer": listed([item.name for item in items if not item.answers]),
        "People who answered no item, kept as empty rows": f"{len(silent):,}" * bool(len(silent)),
    }
    return [f"{what}: {which}." for what, which in found.items() if which]


def _coding_notes(codings: list[Coding], names: dict[Column, str]) -> list[str]:
    alike: dict[str, list[str]] = {}
    for coding in codings:
        alike.setdefault(f"{coding.scale}. {coding.remark}", []).extend(
            map(names.__getitem__, coding.codes)
        )
    alone = [name for column, name in names.items() if not column.family]
    notes = [f"Taken as items by their answers, though in no grid: {listed(alone, 20)}."]
    notes *= 0 < len(alone) < len(names) / 2
    return notes + [f"{listed(items, 4)}: {how}".strip() for how, items in alike.items()]


def _overview(
    columns: list[Column], codings: list[Coding], reasons: dict[Column, str], chosen: bool
) -> pd.DataFrame:
    rows: dict[Column, tuple] = {
        column: ("other", None, "", why) for column, why in reasons.items()
    }
    order = {column: position for position, column in enumerate(columns)}
    for number, coding in enumerate(sorted(codings, key=lambda c: order[next(iter(c.codes))]), 1):
        shared = (
            f"one of {len(coding.codes)} columns on this scale"
            if len(coding.codes) > 1
            else "a rating"
        )
        why = "named in `items`" if chosen else shared
        rows |= dict.fromkeys(coding.codes, ("item", number, coding.scale, why))
    table = pd.DataFrame(
        [(*rows.get(c, ("item", None, "", "named in `items`")), c.text) for c in columns],
        pd.Index([column.name for column in columns], name="column"),
        ["role", "block", "scale", "reason", "text"],
    )
    return table.astype({"block": "Int64"})
