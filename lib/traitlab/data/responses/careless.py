"""Screening for careless answers: failed checks, speed, long strings and unlikely patterns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from traitlab.core.errors import InputError, nearest
from traitlab.data.answers import as_numbers, pairwise_pearson
from traitlab.data.non_answers import longest_runs

# Leiner's cap on a page's speed factor, so that one skipped page does not condemn a person.
_FASTEST_PAGE = 3.0
# A correlation within a person needs this many pairs of items, each correlating this much.
_FEWEST_PAIRS, _WEAKEST_PAIR = 8, 0.3


@dataclass(frozen=True)
class Screening:
    """Who stayed, who went and why.

    Attributes
    ----------
    answers : DataFrame
        The people kept, without the check items.
    removed : DataFrame
        A row for each person removed: `failed_checks`, `speed_index`, `longest_run`, `distance_p`
        and `consistency` if asked for, and `reason`. It describes individuals, so it does not
        belong in a report.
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
    *,
    mahalanobis: float | None = None,
    min_consistency: float | None = None,
) -> Screening:
    """Remove people who fail a check, rush, repeat one answer, or answer as if at random.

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
    mahalanobis : float, optional
        Remove people whose Mahalanobis distance from the mean answers has a chi-squared p below
        this, such as 0.001. Each is judged on the items that they answered.
    min_consistency : float, optional
        Remove people whose answers to pairs of closely related items correlate below this, such
        as 0. The pairs are found from the answers, so no keys are needed.
    """
    answers, checks = as_numbers(answers), dict(checks or {})
    if not checks and all(
        rule is None for rule in (seconds, max_run, mahalanobis, min_consistency)
    ):
        raise InputError(
            "There is nothing to screen by. Give `checks`, `seconds`, `max_run`, `mahalanobis` or "
            "`min_consistency`."
        )
    if mahalanobis is not None and not 0 < mahalanobis < 1:
        raise InputError(f"mahalanobis is a p value such as 0.001, not {mahalanobis}.")
    if min_consistency is not None and not -1 < min_consistency < 1:
        raise InputError(f"min_consistency is a correlation such as 0, not {min_consistency}.")
    if not 1 < max_speed <= _FASTEST_PAGE:
        raise InputError(f"max_speed must be above 1 (the median) and at most 3, not {max_speed}.")
    if max_run is not None and max_run < 2:
        raise InputError(f"max_run must be at least 2, not {max_run}.")
    failed = _failed_checks(answers, checks)
    items = answers.drop(columns=list(checks))
    speed = np.nan if seconds is None else _speed_index(seconds, answers.index)
    people = pd.DataFrame(
        {
            "failed_checks": failed,
            "speed_index": speed,
            "longest_run": longest_runs(items.to_numpy()),
        },
        index=answers.index,
    )

    rules: dict[str, np.ndarray | pd.Series] = {}
    if checks:
        rules["failed or skipped a check"] = failed > 0
    if seconds is not None:
        rules[f"relative speed index of {max_speed:g} or more"] = people["speed_index"] >= max_speed
    if max_run is not None:
        rules[f"more than {max_run} identical answers in a row"] = people["longest_run"] > max_run
    if mahalanobis is not None:
        people["distance_p"] = _distance_p(items)
        rules[f"Mahalanobis distance with p < {mahalanobis:g}"] = people["distance_p"] < mahalanobis
    if min_consistency is not None:
        people["consistency"] = _consistency(items)
        rules[f"consistency below {min_consistency:g}"] = people["consistency"] < min_consistency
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


def _distance_p(items: pd.DataFrame) -> np.ndarray:
    """Refer each person's squared distance, over the items that they answered, to chi-squared."""
    scores = ((items - items.mean()) / items.std()).dropna(axis=1, how="all").to_numpy()
    skipped = np.isnan(scores)
    if (n_people := np.count_nonzero(~skipped.all(axis=1))) < 2 * scores.shape[1]:
        raise InputError(
            f"Mahalanobis distances need twice as many people as items, and there are {n_people} "
            f"people and {scores.shape[1]} items. Screen on fewer items, or by another rule."
        )
    sizes, axes = np.linalg.eigh(np.nan_to_num(pairwise_pearson(scores)[0]))
    precision = axes / sizes.clip(0.01) @ axes.T  # pairwise correlations may be indefinite
    scores = np.nan_to_num(scores)
    pulls = scores @ precision
    squared = (scores * pulls).sum(axis=1)
    # The inverse for the answered items alone follows from the whole one (Schur's complement).
    for person in np.flatnonzero(skipped.any(axis=1)):
        gaps, pull = skipped[person], pulls[person, skipped[person]]
        squared[person] -= pull @ np.linalg.solve(precision[np.ix_(gaps, gaps)], pull)
    n_answered = (~skipped).sum(axis=1)
    return np.where(n_answered > 0, chdtrc(n_answered, squared), np.nan)


def _consistency(items: pd.DataFrame) -> np.ndarray:
    """Correlate, within each person, the answers to psychometric synonyms and antonyms."""
    values = items.to_numpy()
    r = np.triu(np.nan_to_num(pairwise_pearson(values)[0]), 1)
    mirrored = np.fmin.reduce(values, axis=0) + np.fmax.reduce(values, axis=0) - values
    firsts, seconds = [], []
    while r.size and np.abs(r).max() >= _WEAKEST_PAIR:  # the closest first, and each item once
        first, second = np.unravel_index(np.abs(r).argmax(), r.shape)
        firsts.append(values[:, first])
        seconds.append((values if r[first, second] > 0 else mirrored)[:, second])
        r[[first, second], :] = r[:, [first, second]] = 0
    if len(firsts) < _FEWEST_PAIRS:
        raise InputError(
            f"Consistency needs {_FEWEST_PAIRS} pairs of items that correlate at least "
            f"{_WEAKEST_PAIR}, and there are {len(firsts)}. Screen on more items, or otherwise."
        )
    pairs = np.array([firsts, seconds])  # (2, pairs, people)
    both = ~np.isnan(pairs).any(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        pairs = np.where(both, pairs - np.nansum(pairs * both, 1, keepdims=True) / both.sum(0), 0)
        within = pairs.prod(axis=0).sum(axis=0) / np.sqrt((pairs**2).sum(axis=1).prod(axis=0))
    return np.where(both.sum(axis=0) >= _FEWEST_PAIRS, within, np.nan)
