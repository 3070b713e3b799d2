"""Screening for careless answers: failed checks, speed and long strings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError, nearest
from traitlab.data.answers import as_numbers

# Leiner's cap on a page's speed factor, so that one skipped page does not condemn a person.
_FASTEST_PAGE = 3.0


@dataclass(frozen=True)
class Screening:
    """Who stayed, who went and why.

    Attributes
    ----------
    answers : DataFrame
        The people kept, without the check items.
    removed : DataFrame
        A row for each person removed: `failed_checks`, `speed_index`, `longest_run` and `reason`.
        It describes individuals, so it does not belong in a report.
    counts : DataFrame
        By rule: the people `flagged`, those `removed` by it and by no earlier rule, and those
        `remaining`. It is safe to publish.
    """

    answers: pd.DataFrame
    removed: pd.DataFrame
    counts: pd.DataFrame

    def __repr__(self) -> str:
        return self.counts.to_string()


def screen_careless(
    answers: pd.DataFrame,
    checks: Mapping[str, float | Sequence[float]] | None = None,
    seconds: pd.Series | pd.DataFrame | None = None,
    max_speed: float = 2.0,
    max_run: int | None = None,
) -> Screening:
    """Remove people who fail an instructed-response check, rush, or repeat one answer.

    Parameters
    ----------
    answers : DataFrame of shape (n_people, n_items)
        Codes before any reversal, with the items in the order in which they were shown.
    checks : dict, optional
        The right code, or a list of them, for each check item. No answer counts as a failure.
    seconds : Series or DataFrame, optional
        Each person's total time, or time on each page, indexed like `answers`. People without a
        time are not judged by speed.
    max_speed : float
        Remove people whose relative speed index (Leiner, 2019) is this or more. The index is the
        median time over the person's time, capped at 3 and averaged over the pages.
    max_run : int, optional
        Remove people who give one answer to more than this many items in a row.
    """
    answers, checks = as_numbers(answers), dict(checks or {})
    if not checks and seconds is None and max_run is None:
        raise InputError("There is nothing to screen by. Give `checks`, `seconds` or `max_run`.")
    if not 1 < max_speed <= _FASTEST_PAGE:
        raise InputError(f"max_speed must be above 1 (the median) and at most 3, not {max_speed}.")
    if max_run is not None and max_run < 2:
        raise InputError(f"max_run must be at least 2, not {max_run}.")
    failed = _failed_checks(answers, checks)
    items = answers.drop(columns=list(checks))
    speed = np.nan if seconds is None else _speed_index(seconds, answers.index)
    people = pd.DataFrame(
        {"failed_checks": failed, "speed_index": speed, "longest_run": _longest_run(items)},
        index=answers.index,
    )

    rules: dict[str, np.ndarray | pd.Series] = {}
    if checks:
        rules["failed or skipped a check"] = failed > 0
    if seconds is not None:
        rules[f"relative speed index of {max_speed:g} or more"] = people["speed_index"] >= max_speed
    if max_run is not None:
        rules[f"more than {max_run} identical answers in a row"] = people["longest_run"] > max_run
    flags = np.column_stack(list(rules.values()))  # (people, rules)
    gone = flags.any(axis=1)
    reasons = ["; ".join(compress(rules, row)) for row in flags[gone]]
    first = np.bincount(flags[gone].argmax(axis=1), minlength=len(rules))
    counts = pd.DataFrame(
        {"flagged": [0, *flags.sum(axis=0)], "removed": [0, *first]},
        index=pd.Index(["before screening", *rules], name="rule"),
    )
    counts["remaining"] = len(answers) - counts["removed"].cumsum()
    return Screening(items[~gone], people[gone].assign(reason=reasons), counts)


def _failed_checks(answers: pd.DataFrame, checks: dict[str, float | Sequence[float]]) -> np.ndarray:
    failed = np.zeros(len(answers), int)
    for name, right in checks.items():
        if name not in answers:
            raise InputError(
                f"The check {name!r} is not among the answers. Did you mean "
                f"{nearest(str(name), map(str, answers.columns))!r}? If `read_responses` set it "
                "aside, name it in `items`."
            )
        passed = answers[name].isin(np.atleast_1d(right)).to_numpy()
        if not passed.any():
            raise InputError(
                f"Nobody gave {right!r} to the check {name!r}. Give its right answer as the code "
                "that it has in `answers`."
            )
        failed += ~passed
    return failed


def _speed_index(seconds: pd.Series | pd.DataFrame, people: pd.Index) -> np.ndarray:
    pages = pd.DataFrame(seconds)
    if not pages.index.equals(people):
        if not (pages.index.is_unique and people.isin(pages.index).all()):
            raise InputError("`seconds` must have a row for each row of `answers`, by its index.")
        pages = pages.loc[people]
    if any(kind.kind not in "fiu" for kind in pages.dtypes) or (pages < 0).any(axis=None):
        raise InputError("`seconds` must hold numbers of at least 0, with NaN where unknown.")
    pages = pages.astype(float)
    return (pages.median() / pages).clip(upper=_FASTEST_PAGE).mean(axis=1).to_numpy()


def _longest_run(items: pd.DataFrame) -> np.ndarray:
    """Count each person's longest string of one answer; a skipped item ends a string."""
    longest, run = np.zeros((2, len(items)), int)
    previous = np.full(len(items), np.nan)
    for column in items.to_numpy().T:
        run = np.where(column == previous, run + 1, ~np.isnan(column))
        longest, previous = np.maximum(longest, run), column
    return longest
