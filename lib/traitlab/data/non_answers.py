"""Codes that the answers themselves show to be no answers, or to be out of order.

People who choose the top of a scale stand higher on related items than people who choose the
step below it. People who choose "not applicable", or a midpoint that got the highest code, look
average. And a code for dropping out appears only in runs that reach the end of the form.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

# A larger sample would cost time, and only make harmless departures from order significant.
MOST_ROWS, _MOST_CELLS, _FEWEST_ROWS = 1500, 60_000, 500
_WEAKEST_CORRELATION = 0.15
# A code must stand this far on the wrong side of its neighbour, in the item's standard deviations
_LEAST_FALL = 0.5
# and in standard errors. The codes that often mark a non-answer need less evidence.
_LEAST_Z, _LEAST_Z_IF_USUAL = 4.2, 3.3


@dataclass(frozen=True)
class Misfit:
    """The `codes` that do not belong where their numbers put them, in which `items`, and why."""

    codes: list[float]
    items: list[int]
    evidence: str


def find_misfit(values: np.ndarray) -> Misfit | None:
    """Test each code of `values`, people by items, against the other items."""
    n_rows = min(MOST_ROWS, max(_FEWEST_ROWS, _MOST_CELLS // values.shape[1]))
    values = values[:: 1 + (len(values) - 1) // n_rows].astype(np.float32)
    # Straight-liners look average too, whatever they choose.
    varied = values[longest_runs(values) < max(5, values.shape[1] / 4)]
    found: list[tuple[float, Misfit]] = []
    for extreme in (np.fmin, np.fmax):
        ends = extreme.reduce(values, axis=0)
        for end in np.unique(ends[~np.isnan(ends)]).tolist():
            items = np.flatnonzero(ends == end).tolist()
            codes = [code for code in np.unique(values[:, items]).tolist() if code == code]
            if len(codes) < 3:
                continue
            if len(codes) > 3 and _marks_dropouts(values[:, items], end, codes):
                evidence = f"{end:g} is given almost only in runs that reach the last item"
                return Misfit([end], items, f"{evidence}, as by people who dropped out")
            # If the end is a non-answer it spoils the standings, so they are computed without it.
            doubted = (varied == end) & (ends == end)
            standing, weight, erratic = _standings(np.where(doubted, np.nan, varied))
            block = _Block(varied[:, items], standing[:, items], weight[:, items], erratic)
            found += block.misfits(codes, end, items, is_short=values.shape[1] < 5)
    # Among a few items, honest people agree with themselves too, so both samples must show it.
    is_straight = longest_runs(values) == values.shape[1]
    if (
        found
        and values.shape[1] < 5
        and is_straight.any()
        and not find_misfit(values[~is_straight])
    ):
        return None
    return max(found, key=lambda each: each[0])[1] if found else None


def longest_runs(values: np.ndarray) -> np.ndarray:
    """Count each row's longest string of one answer; a skipped item ends a string."""
    longest, run = np.zeros((2, len(values)), int)
    previous = np.full(len(values), np.nan)
    for column in values.T:
        run = np.where(column == previous, run + 1, ~np.isnan(column))
        longest, previous = np.maximum(longest, run), column
    return longest


def _marks_dropouts(values: np.ndarray, end: float, codes: list[float]) -> bool:
    """Tell whether `end` fills the last items of some people, and nobody else uses it."""
    neighbour = codes[1] if end == codes[0] else codes[-2]
    if (end, neighbour) not in {(0, 1), (6, 5), (8, 7)}:
        return False
    # Dropping out accumulates, so the counts give the form's order whatever that of the columns.
    values = values[:, np.argsort(-(values == end).sum(axis=0), kind="stable")]
    is_end = values == end
    runs = (np.logical_and.accumulate(is_end | np.isnan(values), axis=1) & is_end).sum(axis=1)
    # A whole row of any other code than 0 is a straight-liner's.
    runs_of_several = runs[(runs > 1) & ((runs < values.shape[1]) | (end == 0))]
    beside = min(np.count_nonzero(values[runs == 0] == neighbour), runs_of_several.sum()) - 20
    return len(runs_of_several) >= 5 and 20 * (is_end.sum() - runs.sum()) < beside


def _standings(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Estimate each answer's standard score from the person's other answers, as sum and weight.

    Each half of the people is judged by the correlations in the other half, since chance
    correlations would flatter the codes that they were computed from. The third result
    is how far each person's answers lie from these estimates, or NaN.
    """
    given = ~np.isnan(values)
    count = given.sum(axis=0, dtype=np.float32).clip(1)
    scores = np.where(given, values - np.nansum(values, axis=0) / count, 0)
    scores /= np.sqrt((scores**2).sum(axis=0) / count).clip(1e-6)
    given = given.astype(np.float32)
    standing, weight = np.empty_like(scores), np.empty_like(scores)
    for half in (0, 1):
        learn, judge = slice(half, None, 2), slice(1 - half, None, 2)
        r = scores[learn].T @ scores[learn] / (given[learn].T @ given[learn] + 10)
        np.fill_diagonal(r, 0)
        pull = r * (np.abs(r) - _WEAKEST_CORRELATION).clip(0)
        standing[judge], weight[judge] = scores[judge] @ pull, given[judge] @ (pull * r)
    errors = given * (scores * weight - standing) ** 2 / weight.clip(1e-9)
    with np.errstate(invalid="ignore"):
        return standing, weight, errors.sum(axis=1) / (given * weight > 0).sum(axis=1)


@dataclass(frozen=True)
class _Block:
    """The answers to items with one end code, and the `_standings` behind each answer."""

    values: np.ndarray
    standing: np.ndarray
    weight: np.ndarray
    erratic: np.ndarray

    def misfits(
        self, codes: list[float], end: float, items: list[int], is_short: bool
    ) -> Iterator[tuple[float, Misfit]]:
        """Yield each step of the scale that runs the wrong way, with its z."""
        for place, (low, high) in enumerate(pairwise(codes), 1):
            is_usual = high in (6, 8) or (low == 0 and codes[-1] in (5, 7))
            # A few items cannot show who is a straight-liner. The other end has its own turn.
            if (is_short and not is_usual) or {low, high} & ({codes[0], codes[-1]} - {end}):
                continue
            size, z = self.rise(self.values == low, self.values == high)
            if -size < _LEAST_FALL or -z < (_LEAST_Z_IF_USUAL if is_usual else _LEAST_Z):
                continue
            # Among unrelated items, any order is chance.
            rest = np.where(self.values == end, np.nan, self.values)
            if max(self.rise(rest <= cut, rest > cut)[1] for cut in codes) < _LEAST_Z_IF_USUAL:
                continue
            code, other, way = (low, high, -1) if low == end else (high, low, 1)
            if code != end or not self.is_real_end(code, way):
                side = "higher" if way < 0 else "lower"
                evidence = f"people who gave {code:g} stand {side} on the other items than those"
                at_the_top = way > 0 and place >= min(max(3, len(codes) - 2), len(codes) - 1)
                faulty = codes[place:] if at_the_top else [code]
                yield -z, Misfit(faulty, items, f"{evidence} who gave {other:g}")

    def rise(self, is_low: np.ndarray, is_high: np.ndarray) -> tuple[float, float]:
        """Compare two sets of answers within items; people are the independent units of the z."""
        sums, weights = self.standing * (is_low | is_high), self.weight * (is_low | is_high)
        total = weights.sum(axis=0).clip(1e-9)
        contrast = is_high - (weights * is_high).sum(axis=0) / total
        by_person = (contrast * (sums - weights * (sums.sum(axis=0) / total))).sum(axis=1)
        scales = np.array([(contrast**2 * weights).sum(), np.linalg.norm(by_person)])
        return tuple(by_person.sum() / scales.clip(1e-9))

    def is_real_end(self, code: float, way: int) -> bool:
        """Spot a real end of the scale, which people who click at random have pulled inward."""
        judged = ~np.isnan(self.erratic)
        uses = (self.values[judged] == code).sum(axis=1)
        if uses @ self.erratic[judged] >= 1.5 * uses.sum() * self.erratic[judged].mean():
            return True
        known = (self.weight > 0) & ~np.isnan(self.values)
        places = way * self.standing[known] / self.weight[known]
        is_extreme = places >= np.quantile(places, 0.75)
        return is_extreme[self.values[known] == code].mean() > 1.4 * is_extreme.mean()
