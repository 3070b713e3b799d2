"""One column of an export: its own wording, the grid that it belongs to, and its answers."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from traitlab.data.responses.grids import families_and_wording
from traitlab.data.responses.layout import Layout
from traitlab.data.strays import stray_codes
from traitlab.data.words import Answer, as_code, understand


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
    def numbers(self) -> Counter[float]:
        """The answers that are numbers."""
        return Counter({a: n for a, n in self.answers.items() if isinstance(a, float)})

    @cached_property
    def words(self) -> Counter[str]:
        """The answers that are not."""
        return Counter({a: n for a, n in self.answers.items() if isinstance(a, str)})

    @property
    def is_numeric(self) -> bool:
        """Whether most of the answers are numbers."""
        return self.numbers.total() > self.words.total()

    def is_missing(self, answer: Answer | None) -> bool:
        """Whether an answer, or the label that the file gives it, is declared missing."""
        label = self.labels.get(answer) if isinstance(answer, float) else None
        return answer in self.missing or (label is not None and label in self.missing)

    def as_typed(self, answer: Answer) -> str:
        """Return the text of a cell that gives `answer`."""
        cells = zip(self.texts, self.meanings, self.frequencies, strict=True)
        return next(text for text, meaning, count in cells if count and meaning == answer)

    def first_row(self, answer: Answer) -> int:
        """Number the first row that gives `answer`."""
        gives = np.array([meaning == answer for meaning in self.meanings])
        return self.cells.index[gives[self.cells.array.codes].argmax()]


def make_columns(layout: Layout, platform: str, missing: set[Answer | None]) -> list[Column]:
    """Describe each column of a layout."""
    found = families_and_wording(layout.questions, platform)
    return [
        Column(
            name,
            own or name,
            family,
            layout.cells[name],
            {code: understand(word) for code, word in layout.labels[name].items()},
            missing,
        )
        for name, (family, own) in zip(layout.questions, found, strict=True)
    ]


def find_strays(tallies: list[Mapping[float, int]]) -> list[set[float]]:
    """Apply the analyses' rule for stray codes, except to a platform's own numbering."""
    return [
        set() if _are_running_numbers(sorted(tally)) else set(strays)
        for tally, strays in zip(tallies, stray_codes(tallies), strict=True)
    ]


def _are_running_numbers(codes: list[float]) -> bool:
    """Spot a platform's own numbering, which has gaps where answers were deleted."""
    return bool(codes) and codes[0] >= 8 and all(b - a <= 10 for a, b in pairwise(codes))


def core_ranges(columns: list[Column]) -> dict[Column, tuple[float, float]]:
    """Give each numeric column its lowest and highest code, stray ones aside."""
    strays = find_strays([column.numbers for column in columns])
    cores = [set(c.numbers) - stray for c, stray in zip(columns, strays, strict=True)]
    return {column: (min(core), max(core)) for column, core in zip(columns, cores, strict=True)}


def pooled(columns: Iterable[Column]) -> Counter:
    """Count the answers of several columns together."""
    tally: Counter[Answer] = Counter()
    for column in columns:
        tally.update(column.answers)
    return tally


def by_family(columns: Iterable[Column]) -> dict[str, list[Column]]:
    """Group columns by family; those that stand alone come under ""."""
    families: dict[str, list[Column]] = {}
    for column in columns:
        families.setdefault(column.family, []).append(column)
    return families
