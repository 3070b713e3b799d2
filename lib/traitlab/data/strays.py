"""Codes that lie outside an item's scale, such as 9, 99, -1 or -9 beside 1 to 5."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

_NINES = (9, 99, 999, 9999)
_MISSING_CODE = re.compile(r"-[1-9]|-?(55+|66+|77+|88+|9+[6-9])")


def stray_codes(tallies: Sequence[Mapping[float, int]]) -> list[list[float]]:
    """List each item's stray codes, from how often it was given each code.

    Items may have different scales. A code next to the scale, such as 0 beside 1 to 5, cannot
    be told from a rare answer and is not reported.
    """
    used = {code for tally in tallies for code in tally}
    return [_outside_scale(tally, used) if len(tally) > 1 else [] for tally in tallies]


def looks_missing(code: float) -> bool:
    """Tell the codes that people pick for no answer from a platform's numbering of its options."""
    return code <= 0 or code in (6, 7, 8, 9) or bool(_MISSING_CODE.fullmatch(f"{code:g}"))


def stray_measurements(values: Sequence[float]) -> list[float]:
    """List the missing codes, such as -99 or 999, among a measurement's different values."""
    plain = [value for value in values if not _MISSING_CODE.fullmatch(f"{value:g}")]
    if not plain:
        return []
    low, high = min(plain), max(plain)
    floor = 0 if low >= 0 else 2 * low - high
    return sorted(value for value in values if not floor <= value <= 2 * high - min(low, 0))


def _outside_scale(tally: Mapping[float, int], used: set[float]) -> list[float]:
    """Walk outward from the middle of an item's scale until a gap is too wide to be chance.

    `used` holds the codes of all items: a gap that other items fill is only a rare category.
    """
    codes = sorted(tally)
    # Two codes cannot show their scale's step, so 0 and 100 pass while 1 and 99 do not.
    lone_nines = len(codes) == 2 and max(map(abs, codes)) in _NINES
    step = 1.0 if lone_nines else min(later - earlier for earlier, later in pairwise(codes))
    usual = [code for code in codes if 0 <= code <= 20] or codes
    low = high = codes.index(usual[(len(usual) - 1) // 2])

    def is_break(inner: int, outer: int) -> bool:
        code, (left, right) = codes[outer], sorted((codes[inner], codes[outer]))
        skipped = round((right - left) / step) - 1
        unfilled = skipped - sum(left < other < right for other in used)
        if skipped >= 10:
            return True
        if outer < inner:
            return unfilled >= 7 or (code < 0 and unfilled >= 4)
        if code == 9 and unfilled >= 1 and not used & {8, 10}:
            return True
        after_cliff = tally[codes[inner]] >= 20
        return code >= 8 and skipped >= 2 and (after_cliff or (unfilled >= 2 and code != 10))

    while high + 1 < len(codes) and not is_break(high, high + 1):
        high += 1
    while low > 0 and not is_break(low, low - 1):
        low -= 1
    scale = codes[low : high + 1]
    if scale[0] < 0 and not _is_bipolar(scale, step, used):
        scale = [code for code in scale if code >= 0]
    return [code for code in codes if code not in scale]


def _is_bipolar(scale: list[float], step: float, used: set[float]) -> bool:
    """Tell a scale that runs through zero from a positive one with negative missing codes."""
    top = scale[-1]
    if top <= step or -top in used:
        return True
    # Nobody chose the mirror of the top code. Skewed answers should still reach halfway to it.
    return 0 in scale and any(-top < code <= -top / 2 for code in used)
