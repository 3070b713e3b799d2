"""Blocks of columns that share a response scale, and which of them are items.

A grid or a numbered series is a block, and so is a run of single questions with the same answers.
Any other column is an item only if it is on the scale of such a block.
"""

import difflib
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter

import numpy as np

from traitlab.data.answers import MAX_CATEGORIES
from traitlab.data.responses import platforms
from traitlab.data.responses.columns import Column
from traitlab.data.responses.scales import LABELS, NUMBERS, WORDS, Placed, declare, far_codes, place
from traitlab.data.tables.sheet import is_filled
from traitlab.data.words import Answer, best_ladder, is_no_opinion

Block = list[Placed]

BOOKKEEPING = "ids, times or the platform's records"
BACKGROUND = "demographics, design or scores"
EMPTY = "empty"
OPEN = "free text or measurements"
SEVERAL = "holding several answers in a cell"
UNORDERED = "categories, or words whose order needs scale="
CHOICE = "tick boxes, yes or no, or ranks"
OFF_SCALE = "single questions that share no scale with the items"

_BACKGROUND_NAME = re.compile(
    r"(.*_)?(age|agegroup|gender|sex|race|ethnicity|edu|educ|education|income|country|region"
    r"|nationality|language|religion|marital|married|employment|occupation|alter|geschlecht"
    r"|bildung|schulabschluss|beruf|einkommen|familienstand|land|muttersprache|semester|consent"
    r"|condition|cond|group|gruppe|bedingung|wave|cohort|sample|source|year|total|sum|score|mean"
    r"|id)(_[a-z]+)?"
)
_BACKGROUND_QUESTION = re.compile(
    r"how old|wie alt|(what is|what's|indicate|select|enter|state|describes) your "
    r"(\w+ )?(age|gender|sex|race|ethnic|income|nationality|religio|marital|employment)"
    r"|(what|which) (gender|country|year)|level of (education|school)|highest (degree|level)"
    r"|(ihr|dein|welche[sm]) (geschlecht|alter)|(bildungs|schul)abschluss|informed consent"
)
_COUNT = re.compile(r"(?i)how many|wie viele")
# With fewer answers than this, a column may miss much of its scale by chance.
_FEW_ANSWERS = 20
# Two sets of columns are on different scales if one lacks this many answers that it should have.
_CLEAR_LACK = 6


def find_blocks(
    columns: list[Column], scales: list[list[Answer]], chosen: bool
) -> tuple[list[Block], dict[Column, str]]:
    """Return the blocks of items, and the reason for each other column.

    If the user has `chosen` the columns, only those that cannot be coded get a reason.
    """
    sizes = Counter(column.family for column in columns)
    reasons = {} if chosen else {c: why for c in columns if (why := _by_itself(c, sizes))}
    rest = [column for column in columns if column not in reasons and column.answers]
    given = pooled(column.answers for column in rest) if scales else Counter()
    groups: list[Block] = []
    for name, family in _grouped(rest, lambda column: column.family).items():
        placed = _placed(family, scales, given, chosen)
        reasons |= _obstacles(placed)
        placed = [each for each in placed if each.column not in reasons]
        groups += _in_family(placed, chosen) if name or chosen else _in_runs(placed, rest)
    verdicts = [_verdict(group, chosen) for group in groups]
    if not chosen:
        verdicts = _among_others(groups, verdicts)
    reasons |= {p.column: why for g, why in zip(groups, verdicts, strict=True) if why for p in g}
    blocks = [group for group, why in zip(groups, verdicts, strict=True) if group and not why]
    return [part for block in blocks for part in _split(block)], reasons


def pooled[T](tallies: Iterable[Counter[T]]) -> Counter[T]:
    """Add up tallies."""
    total: Counter[T] = Counter()
    for tally in tallies:
        total.update(tally)
    return total


def differ(first: Counter[float], second: Counter[float]) -> bool:
    """Tell whether either tally lacks more of the other's places than chance explains."""

    def lack(own: Counter[float], other: Counter[float], place: float) -> float:
        beside = min(own, key=lambda each: abs(each - place))
        return other[place] * min(own.total() / other.total(), own[beside] / max(other[beside], 1))

    return any(
        sum(lack(own, other, place) for place in other if place not in own) >= _CLEAR_LACK
        for own, other in [(first, second), (second, first)]
    )


def is_continuous(block: Block) -> bool:
    """Tell sliders and measurements from a few codes, which may be far apart."""
    tally = pooled(each.tally for each in block)
    codes = sorted(tally.keys() - far_codes(tally))
    few = len(codes) <= min(MAX_CATEGORIES, tally.total() / 3) and not any(c % 1 for c in codes)
    # A platform numbers its options from 1, so uneven steps from 0 are a count's.
    is_count = codes[:1] == [0] and len(set(np.diff(codes))) > 1
    return 2 * sum(each.is_wide for each in block) > len(block) and (is_count or not few)


def _grouped[T, K: Hashable](things: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for thing in things:
        groups.setdefault(key(thing), []).append(thing)
    return groups


def _by_itself(column: Column, sizes: Counter[str]) -> str:
    """Judge a column by its name and by how many different cells it has."""
    if platforms.is_bookkeeping(column.name, column.text):
        return BOOKKEEPING
    # "Age" is a demographic, but age1 to age9 are a scale and "I feel my age" is an item.
    text = "" if re.match(r"(?i)(i|ich)\b", column.text) else column.text.casefold()
    names = [re.sub(r"[\W_]+", "_", each).strip("_") for each in (column.name.casefold(), text)]
    by_name = any(_BACKGROUND_NAME.fullmatch(name) for name in names if name.count("_") < 2)
    in_grid = column.family and sizes[column.family] > 2 and not column.family.endswith("#")
    by_name = (by_name or bool(_BACKGROUND_QUESTION.search(text))) and not in_grid
    if np.count_nonzero(column.frequencies) > 4 * MAX_CATEGORIES:
        slides = column.frequencies @ (np.abs(column.floats) <= 101)
        if by_name or slides < 0.7 * is_filled(column.cells).sum():
            return BACKGROUND if by_name else OPEN
    if not column.answers:
        return EMPTY
    words = [word for word in (*column.answers, *column.labels.values()) if isinstance(word, str)]
    return BACKGROUND if by_name and len(best_ladder(words)[1]) < 3 else ""


def _placed(
    family: list[Column], scales: list[list[Answer]], given: Counter[Answer], chosen: bool
) -> Block:
    """Place each column on the user's scale that has the most of its answers, or else its own."""
    context, placed = pooled(column.answers for column in family), []
    for column in family:
        on_scales = [declare(column, scale, given) for scale in scales]
        best = max(on_scales, key=lambda each: each.tally.total(), default=None)
        around = context if column.family else column.answers
        share = sum(around[answer] for answer in best.places) / around.total() if best else 0
        placed.append(best if best and (chosen or share >= 0.5) else place(column, family, context))
    return placed


def _obstacles(family: Block) -> dict[Column, str]:
    """Find the columns that cannot be coded. A slip or a "don't know" is refused later, by name."""
    context = pooled(each.column.answers for each in family)
    known = [word for each in family for word in each.places if isinstance(word, str)]

    def is_slip(answer: Answer, each: Placed) -> bool:
        if isinstance(answer, float) or is_no_opinion(answer):
            return True
        is_rare = context[answer] < 3 and each.tally.total() > 5 * context[answer]
        if re.search(r"\d", answer) or not each.tally:
            return False
        return is_rare or bool(difflib.get_close_matches(answer, set(known), 1, 0.85))

    reasons = {}
    for each in family:
        answers = each.column.answers
        unplaced = [answer for answer in answers if answer not in each.places]
        parts = [re.split(r" ?[,;] ?", answer) for answer in unplaced if isinstance(answer, str)]
        if each.column.holds_lists or any(p[1:] and set(p) <= context.keys() for p in parts):
            reasons[each.column] = SEVERAL
        elif not each.tally or not all(is_slip(answer, each) for answer in unplaced):
            is_open = len(answers) > MAX_CATEGORIES or all(context[a] == 1 for a in answers)
            reasons[each.column] = OPEN if is_open else UNORDERED
    # A column that merely lacks its neighbours' odd answer is on their scale.
    unordered = {column for column, why in reasons.items() if why == UNORDERED}
    for column in (each.column for each in family if unordered and each.column not in reasons):
        homes = [p.column for p in family if column.answers.keys() <= p.column.answers.keys()]
        if 2 * len(unordered.intersection(homes)) > len(homes):
            reasons[column] = UNORDERED
    return reasons


def _in_family(family: Block, chosen: bool) -> Iterator[Block]:
    """Part a family by its kinds of answers, and take out the numbers that fit no others."""
    kinds = Counter(each.kind for each in family)

    def kind(each: Placed) -> tuple:  # each item of a series may have labels of its own
        return (
            (LABELS, *each.offered)
            if each.kind[0] == LABELS and kinds[each.kind] == 1
            else each.kind
        )

    for (name, *_), group in _grouped(family, kind).items():
        is_wide = 2 * sum(each.is_wide for each in group) > len(group)
        ends = np.array([(each.core[0], each.core[-1]) for each in group]).T
        apart = [
            each
            for each, low, high in zip(group, *ends, strict=True)
            if name == NUMBERS and not is_wide and len(each.core) > 1
            if each.is_wide or np.sum((ends[0] - 3 <= high) & (low <= ends[1] + 3)) == 1
        ]
        if name == LABELS and len(group) < 5 and kinds[group[0].kind] == 1 and not chosen:
            apart = group
        yield from filter(None, [[p for p in group if p not in apart], *([p] for p in apart)])


def _in_runs(singles: Block, columns: list[Column]) -> Iterator[Block]:
    """Join the single questions that follow each other with the same answers."""
    grids_before = dict(zip(columns, np.cumsum([bool(c.family) for c in columns]), strict=True))
    least = 2 + 2 * any(column.family for column in columns)
    for _, run in groupby(singles, lambda p: (p.kind, p.is_wide, grids_before[p.column])):
        yield from _on_one_range(list(run), least)


def _on_one_range(run: Block, least: int) -> Iterator[Block]:
    """Keep a run's commonest range of numbers, which at least `least` columns must have."""
    if len(run) < 3 or run[0].kind != (NUMBERS,) or run[0].is_wide:
        yield from [run] if len(run) > 2 else ([each] for each in run)
        return
    spans = Counter((each.core[0], each.core[-1]) for each in run)
    (low, high), count = max(spans.items(), key=lambda pair: (pair[1], pair[0][1] - pair[0][0]))
    few = max(each.tally.total() for each in run) < _FEW_ANSWERS
    slack = 3 if few else 1
    within = [each for each in run if low - slack <= each.core[0] and each.core[-1] <= high + slack]
    # At the edge of a run, two answers are a yes and a no; inside it, they are a rare symptom's.
    graded = [n for n, each in enumerate(within) if few or len(each.core) > min(2, high - low)]
    block = within[graded[0] : graded[-1] + 1] if graded else []
    if len(block) < 3 or (count < min(least, len(block)) and not few):
        yield from ([each] for each in run)
    else:
        yield block
        yield from _on_one_range([each for each in run if each not in block], least)


def _verdict(group: Block, chosen: bool) -> str:
    """Say why a group's answers are no ratings, or return ""."""
    tally = pooled(each.tally for each in group)
    if chosen:
        return ""
    if _are_ranks(group, tally):
        return CHOICE
    if is_continuous(group):
        low, *_, high = sorted(tally.keys() - far_codes(tally)) * 2
        is_grid = "#" not in group[0].column.family and group[0].column.family
        spans_a_slider = (low <= 10 and 90 <= high <= 101) or (low == -high and high in (50, 100))
        is_slider = spans_a_slider or (is_grid and low >= 0 and (high <= 10 or 70 <= high <= 101))
        return "" if is_slider and len(group) > 2 else OPEN
    if group[0].kind[0] == NUMBERS and (
        min(group[0].core) > 100 or (group[0].is_wide and not group[1:])
    ):
        return OPEN
    ticked = all(len(p.core) == 1 and p.tally.total() < len(p.column.cells) for p in group)
    return CHOICE if ticked and tally.total() > 2 * len(group) else ""


def _are_ranks(group: Block, tally: Counter[float]) -> bool:
    """Tell whether everyone gave each of as many answers as there are columns once."""
    if len(group) < 3 or len(tally) != len(group) or len(set(tally.values())) > 1:
        return False
    rows = np.array([each.column.cells.head(50).to_numpy(object) for each in group]).T
    ranked = [len(set(row)) == len(row) for row in rows if all(row)]
    return all(ranked) and len(ranked) >= 10


def _is_two_way(group: Block) -> bool:
    places = {place for each in group for place in each.offered or each.core}
    if group[0].kind[0] == WORDS:
        return group[0].kind[1] == "yes or no"
    if group[0].kind[0] != NUMBERS:
        return len(places) == 2 and group[0].kind[0] == LABELS
    n_answers = sum(each.tally.total() for each in group)
    return (places <= {0, 1} and n_answers > 1) or (len(places) < 3 and n_answers >= _FEW_ANSWERS)


def _among_others(groups: list[Block], verdicts: list[str]) -> list[str]:
    """Judge the two-way groups and the single questions by the rest, moving those that join."""
    rated = [group for group, why in zip(groups, verdicts, strict=True) if not why]
    two_way = [group for group in rated if _is_two_way(group)]
    graded = [group for group in rated if group not in two_way]
    # A true-or-false inventory has a graded question or two at most.
    if all(len(g) == 1 for g in graded) and sum(map(len, two_way)) >= 5 * len(graded):
        graded, two_way = rated, []
    n_columns = sum(map(len, graded))
    in_families = sum(bool(each.column.family) for group in graded for each in group)
    is_strict = 3 * in_families > 2 * n_columns

    def is_nameless(column: Column) -> bool:  # beside E1 to E10, `health` is something else
        return is_strict and column.text == column.name and not re.search(r"[\d ]", column.name)

    blocks = [g for g in graded if g[1:] and (g[0].column.family or not is_nameless(g[0].column))]
    found = []
    for group, why in zip(groups, verdicts, strict=True):
        if not why and group in two_way:
            why = CHOICE
        elif not why and blocks and group not in blocks:
            single, column = group[0], group[0].column
            home = next((block for block in blocks if _is_on_scale(single, block)), None)
            stands = single.kind[0] not in (NUMBERS, LABELS) and (column.family or not is_strict)
            if (
                group[1:]
                or is_nameless(column)
                or _COUNT.search(column.text)
                or not (home or stands)
            ):
                why = OFF_SCALE
            elif home:
                home.append(group.pop())
        found.append(why)
    return found


def _is_on_scale(single: Placed, block: Block) -> bool:
    if single.kind != block[0].kind:
        return False
    places = sorted({place for each in block for place in each.core})
    if single.kind == (NUMBERS,) and single.tally.total() >= _FEW_ANSWERS:
        return (single.core[0], single.core[-1]) == (places[0], places[-1])
    return single.kind[0] not in (NUMBERS, WORDS) or set(single.core) <= set(places)


def _split(block: Block) -> list[Block]:
    """Cut a block of words where three columns in a row lack an inner answer of the others."""
    whole = pooled(each.tally for each in block)
    for lacked, _ in whole.most_common() if block[0].kind[0] == WORDS and block[5:] else ():
        for has_it, members in groupby([(lacked in p.tally, p) for p in block], itemgetter(0)):
            if has_it or len(run := [each for _, each in members]) < 3:
                continue
            rest, tally = [p for p in block if p not in run], pooled(p.tally for p in run)
            common = sum(lacked in each.tally for each in rest) >= max(3, len(rest) / 2)
            if common and min(tally) < lacked < max(tally) and differ(tally, whole - tally):
                return [*_split(run), *_split(rest)]
    return [block]
