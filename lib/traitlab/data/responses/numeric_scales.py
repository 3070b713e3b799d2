"""Which numeric items share a response scale, what its codes are, and which codes are stray."""

from collections import Counter

from traitlab.data.responses.columns import Column, by_family, core_ranges, find_strays
from traitlab.data.words import Answer, best_ladder, is_no_opinion

Scale = tuple[list[Column], list[float]]

# An end of the scale is doubted only beside at least this many of the next answer.
_ENOUGH_ANSWERS = 20


def numeric_scales(items: list[Column]) -> tuple[list[Scale], dict[Column, set[Answer]]]:
    """Return each scale's items and its codes from lowest to highest, and each item's strays."""
    blocks = _blocks(items)
    tallies = [_tally(block) for block in blocks]
    strays: dict[Column, set[Answer]] = {}
    scales: list[Scale] = []
    fars = find_strays(list(tallies))
    tops = [max(set(tally) - far, default=0) for tally, far in zip(tallies, fars, strict=True)]
    # A short series has too few answers to show that its 0 is rare; others with its top code help.
    by_top: dict[float, Counter[float]] = {}
    for top, tally in zip(tops, tallies, strict=True):
        by_top.setdefault(top, Counter()).update(tally)
    for block, tally, far, top in zip(blocks, tallies, fars, tops, strict=True):
        codes = _codes(block, set(tally), by_top[top] if tally[1] < _ENOUGH_ANSWERS else tally, far)
        strays |= {item: set(item.answers) - set(codes) for item in block}
        home = next((scale for scale in scales if codes and _alike(scale, (block, codes))), None)
        if home:
            home[0].extend(block)
            home[1][:] = sorted({*home[1], *codes})
        elif codes:
            scales.append((list(block), codes))
    return scales, {item: strays[item] for item in items}


def _blocks(items: list[Column]) -> list[list[Column]]:
    """Split each family by its value labels, and where its codes fall into separate ranges."""
    ranges = core_ranges(items)
    blocks: list[list[Column]] = []
    for family in by_family(items).values():
        runs: list[list[Column]] = []
        top = -float("inf")
        # An item with one answer, which may be 99, cannot show a scale of its own.
        varied = [item for item in family if len(item.numbers) > 1]
        for item in sorted(varied, key=ranges.__getitem__):
            if ranges[item][0] > top + 3:
                runs.append([])
            runs[-1].append(item)
            top = max(top, ranges[item][1])
        runs = runs or [[]]
        for item in (item for item in family if len(item.numbers) == 1):
            max(runs, key=lambda run: _tally(run)[ranges[item][0]]).append(item)
        for run in map(set, runs):
            labelled: dict[tuple, list[Column]] = {}
            for item in (item for item in family if item in run):
                labelled.setdefault(tuple(_ratings(item).items()), []).append(item)
            blocks += labelled.values()
    return blocks


def _tally(items: list[Column]) -> Counter[float]:
    tally: Counter[float] = Counter()
    for item in items:
        tally.update({code: n for code, n in item.numbers.items() if code.is_integer()})
    return tally


def _ratings(item: Column) -> dict[float, Answer | None]:
    """Keep the value labels of real answers; a single one says nothing of the scale."""
    labels = {
        code: word
        for code, word in sorted(item.labels.items())
        if not (item.is_missing(code) or is_no_opinion(word))
    }
    return labels if len(labels) > 1 else {}


def _codes(
    block: list[Column], given: set[float], tally: Counter[float], far: set[float]
) -> list[float]:
    """List a block's codes in order, from those `given` and those of them `far` from the rest."""
    declined = {code for item in block for code, w in item.labels.items() if is_no_opinion(w)}
    used = sorted(given - declined)
    labels = _ratings(block[0])
    ranks = best_ladder(word for word in labels.values() if isinstance(word, str))[1]
    if len(set(ranks.values())) == len(labels) > 2 and set(used) - far <= set(labels):
        # The words settle it, even where an answer added later got the code 8.
        by_words = sorted(labels, key=lambda code: ranks[str(labels[code])])
        return list(labels) if by_words[::-1] == list(labels) else by_words
    used = [code for code in used if code not in far]
    unused_far = find_strays([dict.fromkeys([*used, *labels], 1)])[0] - set(used) if labels else far
    labelled = [code for code in labels if code not in far | unused_far]
    inside = [code for code in used if labelled and labelled[0] <= code <= labelled[-1]]
    if len(labelled) > 1 and 2 * len(inside) > len(used):
        if len(labelled) > 2 and set(inside) <= set(labelled):
            return labelled
        return [float(code) for code in range(int(labelled[0]), int(labelled[-1]) + 1)]
    return _without_rare_ends(used, tally)


def _without_rare_ends(codes: list[float], tally: Counter[float]) -> list[float]:
    """Drop a 0 or -1 that marks skipped items, and a slip such as one 7 beside 1 to 5.

    Their distance from the scale cannot give them away, but their rarity can: the end of a real
    scale is seldom chosen much less often than its neighbour.
    """

    def is_rare(end: float, neighbour: float, share: float) -> bool:
        return tally[neighbour] >= _ENOUGH_ANSWERS and tally[end] + 1 < share * tally[neighbour]

    if codes and codes[0] < 0 and codes[-1] + codes[0] >= (1 if tally.total() > 200 else 2):
        codes = [code for code in codes if code >= 0]  # a scale around zero would be symmetric
    while len(codes) > 3 and is_rare(codes[-1], codes[-2], _top_share(codes)):
        codes = codes[:-1]
    # Scales from 0 to 3, 4, 6 or 10 are common; those from 0 to 5, 7 or 9 are not.
    if len(codes) > 3 and codes[:2] == [0, 1]:
        share = {3: 0.03, 5: 0.5, 7: 0.5, 9: 0.5, 10: 0.0}.get(int(codes[-1]), 0.08)
        return codes[1:] if is_rare(0, 1, share) else codes
    return codes


def _top_share(codes: list[float]) -> float:
    return 0.1 if codes[-1] - codes[-2] > codes[-2] - codes[-3] else 0.03


def _alike(first: Scale, second: Scale) -> bool:
    """Tell whether two blocks could be on one scale, each lacking some of its codes."""
    (items, codes), (other_items, other_codes) = first, second
    if _ratings(items[0]) or _ratings(other_items[0]):
        return codes == other_codes == sorted(codes)
    overlap = codes[0] <= other_codes[-1] and other_codes[0] <= codes[-1]
    return overlap and (codes[0] < 0) == (other_codes[0] < 0)
