"""One column of an export: its own wording, the grid that it belongs to, and its answers."""

import fnmatch
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from traitlab.core.errors import InputError, nearest
from traitlab.data.responses.grids import bracketed
from traitlab.data.strays import stray_codes, stray_measurements
from traitlab.data.tables.reading import as_floats, fold, tidy
from traitlab.data.words import BLANKS, Answer, as_code, understand


@dataclass(eq=False)
class Column:
    """A column's cells and what the header says of them.

    Attributes
    ----------
    name, text : str
        The column's name, and its wording without a grid's lead-in (else its name).
    family : str
        What it shares with others of its grid or numbered series; "" if it stands alone.
    cells : Series
        Categorical text, indexed by row number.
    labels : dict
        The file's value labels, as `understand` reads them, by code.
    missing : set
        The answers that mean none was given.
    """

    name: str
    text: str
    family: str
    cells: pd.Series
    labels: dict[float, Answer | None]
    missing: set[Answer | None]

    @cached_property
    def texts(self) -> list[str]:
        """The cells' categories."""
        return self.cells.array.categories.tolist()

    @cached_property
    def frequencies(self) -> np.ndarray:
        """How often each of the cells' categories occurs."""
        return np.bincount(self.cells.array.codes, minlength=len(self.cells.array.categories))

    @cached_property
    def meanings(self) -> list[Answer | None]:
        """What each of the cells' categories means."""
        read = map(understand, self.texts)
        return [answer if answer in self.missing else as_code(answer) for answer in read]

    @cached_property
    def answers(self) -> Counter[Answer]:
        """How often each answer was given."""
        tally: Counter[Answer] = Counter()
        for answer, count in zip(self.meanings, self.frequencies.tolist(), strict=True):
            if count and answer is not None and not self.is_missing(answer):
                tally[answer] += count
        return tally

    @cached_property
    def written(self) -> pa.Array:
        """The cells' categories, however many, with null for the blank and the unused."""
        texts = pa.array(self.cells.array.categories.array)
        return pc.if_else(pc.and_(self.frequencies > 0, pc.not_equal(texts, "")), texts, None)

    @cached_property
    def floats(self) -> np.ndarray:
        """The cells' categories as numbers, or NaN."""
        return as_floats(self.written)

    @cached_property
    def holds_lists(self) -> bool:
        """Whether its commas part several ticked options, as in "2,5", and are not decimal."""
        lists = [text.split(",") for text in self.texts if re.fullmatch(r"\d\d?(, ?\d\d?)+", text)]
        ticks = [[int(part) for part in parts] for parts in lists]
        rising = [each == sorted(set(each)) and each[0] > 0 for each in ticks]
        return bool(ticks) and (all(rising) or max(map(len, ticks)) > 2)

    def is_missing(self, answer: Answer | None) -> bool:
        """Whether an answer, or the label that the file gives it, is declared missing."""
        label = self.labels.get(answer) if isinstance(answer, float) else None
        return answer in self.missing or (label is not None and label in self.missing)

    def as_typed(self, answer: Answer) -> str:
        """Return the text of a cell that gives `answer`."""
        cells = zip(self.texts, self.meanings, self.frequencies, strict=True)
        return next(text for text, meaning, count in cells if count and meaning == answer)

    def recoded(self, codes: dict[Answer, float], every: int = 1) -> np.ndarray:
        """Give each person's answer as its code, or as NaN if it has none."""
        lookup = [codes[a] if a in codes and a in self.answers else np.nan for a in self.meanings]
        return np.take(lookup, self.cells.array.codes[::every], mode="clip")

    def first_row(self, answer: Answer) -> int:
        """Number the first row that gives `answer`."""
        return self.cells.index[np.nanargmax(self.recoded({answer: 1}))]

    def as_other(self) -> np.ndarray | pd.api.extensions.ExtensionArray:
        """Give a column that is no item as numbers if nothing is lost by it, else as text."""
        codes, texts, numbers = self.cells.array.codes, self.written, self.floats
        words = pc.utf8_lower(texts.filter(np.isnan(numbers)).drop_null())
        has_words = len(words) and (np.isnan(numbers).all() or not {*words.to_pylist()} <= BLANKS)
        # Leading zeros and long ids would be lost, and the comma in 1,234 could mean two things.
        commas = texts.filter(pc.match_substring(texts, ","))
        if (
            has_words
            or pc.any(pc.match_substring_regex(texts, r"^(0\d+|\d{16,})$")).as_py()
            or (len(commas) and (_group_thousands(commas, ",") or self.holds_lists))
        ):
            return pd.array(texts.take(codes), "str")
        if declared := [c for c in self.missing if isinstance(c, float) and c in numbers]:
            # 0 may be a real group and 99 a real id, unless they lie far from the other values.
            tally = dict.fromkeys(numbers[~np.isnan(numbers)].tolist(), 1)
            far = stray_codes([tally])[0] if len(tally) < 16 else stray_measurements(list(tally))
            gone = [
                code for code in tally if code in declared and (code < 0 or (code and code in far))
            ]
            numbers = np.where(np.isin(numbers, gone), np.nan, numbers)
        values = numbers[codes]
        is_whole = (np.abs(values) < 2**53).all() and (values == np.round(values)).all()
        return values.astype(int) if is_whole else values

    def as_seconds(self) -> np.ndarray:
        """Read a duration, in which a spreadsheet may have grouped the thousands."""
        texts = pc.replace_substring_regex(self.written, "[ '’\xa0\u202f]", "").drop_null()
        for mark in ",.":
            marked = texts.filter(pc.match_substring(texts, mark))
            # Three decimals in every cell are decimals.
            if _group_thousands(marked, mark) and (mark == "," or len(marked) < len(texts)):
                texts = pc.replace_substring(texts, mark, "")
        seconds = np.full(len(self.written), np.nan)
        seconds[np.array(self.written.is_valid())] = as_floats(texts)
        return np.where(seconds >= 0, seconds, np.nan)[self.cells.array.codes]


def _group_thousands(texts: pa.Array, mark: str) -> bool:
    pattern = rf"^[1-9]\d{{0,2}}([{mark}]\d{{3}})+([^{mark}]\d+)?$"
    return bool(pc.all(pc.match_substring_regex(texts, pattern)).as_py())


def find_columns(columns: list[Column], names: Sequence[str]) -> dict[Column, str]:
    """Find columns by name, wording or pattern, each with the name that it was asked by."""
    spellings: list[dict[str, list[Column]]] = [{}, {}, {}, {}]
    for column in columns if names else []:
        name = re.sub(r" \(\d\)$", "", column.name)  # a repeated name is ambiguous
        keys = [name, fold(name), fold(bracketed(name)), fold(column.text)]
        for index, key in zip(spellings, keys, strict=True):
            index.setdefault(key, []).append(column)
        if name != column.name:
            spellings[0][column.name] = [column]
    chosen: dict[Column, str] = {}
    for asked in map(str, names):
        keys = [tidy(asked), *[fold(asked)] * 3]
        found = next((i[key] for i, key in zip(spellings, keys, strict=True) if key in i), [])
        if len(found) > 1 and asked:
            raise InputError(
                f"{asked!r} fits {len(found)} columns, such as {found[0].name!r} and "
                f"{found[1].name!r}. Give them different names in the file."
            )
        if len(found) == 1:
            chosen.setdefault(found[0], asked)
            continue
        pattern = asked.replace("[", "[[]")  # brackets are part of many names
        matching = [column for column in columns if fnmatch.fnmatchcase(column.name, pattern)]
        if not matching:
            closest = nearest(asked, [column.name for column in columns])
            raise InputError(f"there is no column {asked!r}. Did you mean {closest!r}?")
        chosen |= {column: column.name for column in matching if column not in chosen}
    return chosen
