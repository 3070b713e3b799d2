"""From the places in a block of items to its ordered codes, or to the reason why it has none."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import NoReturn

import numpy as np

from traitlab.core.errors import InputError
from traitlab.data.answers import MAX_CATEGORIES
from traitlab.data.non_answers import MOST_ROWS, find_misfit
from traitlab.data.responses.blocks import Block, differ, is_continuous, pooled
from traitlab.data.responses.columns import Column
from traitlab.data.responses.scales import DECLARED, NUMBERS, WORDS, far_codes, renumbered
from traitlab.data.tables.sheet import as_text, listed
from traitlab.data.words import Answer, is_no_opinion, is_quotable, number_and_words, unchosen_below

# An end of the scale is doubted only beside at least this many of the next answer.
_ENOUGH_ANSWERS = 20


@dataclass(frozen=True)
class Coding:
    """A block's codes, by column and answer; its `scale` in words; and what to check."""

    codes: dict[Column, dict[Answer, float]]
    scale: str
    remark: str


def code_blocks(blocks: list[Block]) -> list[Coding]:
    """Code each block by itself, unless it has too few answers to show its whole scale."""
    steps = [_steps(block) for block in blocks]
    _refuse_strays(blocks, steps)
    pools: list[tuple[tuple, Counter[float]]] = []
    codings = []
    for block, own in zip(blocks, steps, strict=True):
        _refuse_misfit(block)
        tally, kind = pooled(each.tally for each in block), block[0].kind
        if block[0].offered or is_continuous(block):
            codings.append((block, Counter(own)))
            continue
        alike = (t for k, t in pools if k == kind and _may_share(kind, t, tally))
        if (pool := next(alike, None)) is None:
            pools.append((kind, pool := Counter()))
        pool.update(tally)
        codings.append((block, pool))
    return [_coding(block, sorted(places)) for block, places in codings]


def _may_share(kind: tuple, first: Counter[float], second: Counter[float]) -> bool:
    overlap = first.keys() & second.keys() and (min(first) < 0) == (min(second) < 0)
    return bool(overlap or kind[0] == WORDS) and not differ(first, second)


def _steps(block: Block) -> list[float]:
    """List the places that are on a block's scale."""
    tally = pooled(each.tally for each in block)
    if block[0].offered or block[0].kind[0] == WORDS:
        return sorted({place for each in block for place in each.offered} or tally)
    codes = sorted(tally.keys() - far_codes(tally))
    if is_continuous(block):
        return codes
    codes = [code for code in codes if code.is_integer()]

    # The distance from the scale cannot give away a 0 or -1 for skipped items, or one 7 beside
    # 1 to 5. Their rarity can: a real end is seldom chosen much less often than its neighbour.
    def is_rare(end: float, neighbour: float, share: float) -> bool:
        return tally[neighbour] >= _ENOUGH_ANSWERS and tally[end] + 1 < share * tally[neighbour]

    if codes and codes[0] < 0 and codes[-1] + codes[0] >= (1 if tally.total() > 200 else 2):
        codes = [code for code in codes if code >= 0]  # a scale around zero would be symmetric
    while len(codes) > 3:
        *_, third, second, top = codes
        where_given = sum(each.tally[second] for each in block if top in each.tally)
        share = 0.1 if top - second > second - third else 0.03
        if not is_rare(top, second, share) or tally[top] > max(1, 0.15 * where_given):
            break
        codes.pop()
    # Scales from 0 to 3, 4, 6 or 10 are common; those from 0 to 5, 7 or 9 are not.
    if len(codes) > 3 and codes[:2] == [0, 1]:
        share = {3: 0.03, 5: 0.5, 7: 0.5, 9: 0.5, 10: 0.0}.get(int(codes[-1]), 0.08)
        return codes[1:] if is_rare(0, 1, share) else codes
    return codes


def _coding(block: Block, steps: list[float]) -> Coding:
    (kind, *particulars), column, remarks = block[0].kind, block[0].column, []
    if is_continuous(block):
        scale = f"continuous, {steps[0]:g} to {steps[-1]:g}"
        return Coding({each.column: each.places for each in block}, scale, "")
    if kind == WORDS:
        steps = sorted({*steps, *unchosen_below(particulars[0], set(steps))})
        is_bipolar = len(steps) > 2 and steps[0] < 0 < steps[-1]
        has_gaps = is_bipolar and bool({0, *(-step for step in steps[1:-1])} - set(steps))
    else:
        has_gaps = kind == NUMBERS and any(b - a > 1 for a, b in pairwise(steps))
    numbers = [n + 1.0 for n in range(len(steps))] if kind == WORDS else renumbered(steps)
    by_place = dict(zip(steps, numbers, strict=True))
    codes = {p.column: {a: by_place[p.places[a]] for a in p.column.answers} for p in block}
    given = {answer: (code, each) for each in codes for answer, code in codes[each].items()}
    pairs = sorted((code, each.as_typed(answer)) for answer, (code, each) in given.items())
    scale = f"{pairs[0][0]:g} to {pairs[-1][0]:g}"
    if any(number_and_words(text) != (code, "") for code, text in pairs):
        scale += ", from " + ", ".join(f"{text!r} as {code:g}" for code, text in pairs)
    if has_gaps:
        remarks.append("Inner answers that no item uses were closed up; scale= would keep them.")
    if kind == NUMBERS and given.get(0.0) and steps[0] == 0 and not block[0].offered:
        remarks.append("0 counts as an answer; if it means that none was given, pass missing=[0].")
    if kind == NUMBERS and pairs[0][1][0] in "AaLl" and pairs[0][1][-1].isdigit():
        remarks.append("Answer codes such as A1 were taken to rise with their numbers.")
    if kind != WORDS and all(ends := [column.labels.get(steps[end]) for end in (0, -1)]):
        remarks.append(f"The scale runs from {ends[0]!r} to {ends[1]!r}.")
    return Coding(codes, scale, " ".join(remarks))


def refuse_unordered(columns: list[Column]) -> NoReturn:
    """Ask for the order of some columns' answers, quoting only those that recur as options."""
    found = {answer: column for column in columns for answer in column.answers}
    total = pooled(column.answers for column in columns)
    # One person may have typed the same name into several columns.
    counts = {a: total[a] * any(column.answers[a] > 1 for column in columns) for a in found}
    texts = [c.as_typed(a) for a, c in found.items() if is_quotable(c.as_typed(a), counts[a])]
    rarer = f" and {len(found) - len(texts)} rarer ones" * (len(texts) < len(found))
    quoted = f" They are {listed([*map(repr, texts)], MAX_CATEGORIES)}{rarer}." * bool(texts)
    raise InputError(
        f"the order of the answers to {columns[0].name!r} is not certain.{quoted} List them from "
        "lowest to highest in scale=[...], or choose other columns with items=[...]."
    )


def _refuse_strays(blocks: list[Block], steps: list[list[float]]) -> None:
    """Name the answers that lie outside their items' scale, and how to declare them."""
    strays = {
        each.column: odd
        for block, own in zip(blocks, map(set, steps), strict=True)
        for each in block
        if (odd := [a for a in each.column.answers if each.places.get(a) not in own])
    }
    if not strays:
        return

    def spelled(answer: Answer, column: Column) -> str:
        text = as_text(answer) if isinstance(answer, float) else column.as_typed(answer)
        quoted = text if isinstance(answer, float) else repr(text)
        return quoted if len(text) < 3 or is_quotable(text, column.answers[answer]) else "text"

    places = [
        f"item {column.name!r} has {listed(sorted({spelled(a, column) for a in answers}))} "
        f"(first in row {min(map(column.first_row, answers))})"
        for column, answers in list(strays.items())[:6]
    ]
    more = f"; {len(strays) - len(places)} more items have such answers" * (len(strays) > 6)
    # Any other word may be a real answer, misspelt.
    codes = {
        (isinstance(a, str), a): spelled(a, column)
        for column, answers in strays.items()
        for a in answers
        if isinstance(a, float) or is_no_opinion(a) or len(a) < 3
    }
    every = listed([codes[key] for key in sorted(codes) if codes[key] != "text"], 12)
    declare = f" If they mean no answer, pass missing=[{every}]." * bool(every)
    raise InputError(
        f"some answers lie outside the response scale: {'; '.join(places)}{more}.{declare} If "
        "they are answers, correct the cells or list the whole scale from lowest to highest in "
        "scale=[...]. If a column is no item, name the items in items=[...]."
    )


def _refuse_misfit(block: Block) -> None:
    if len(block) < 2 or block[0].kind[0] in (WORDS, DECLARED) or is_continuous(block):
        return
    every = 1 + len(block[0].column.cells) // MOST_ROWS
    if misfit := find_misfit(np.array([p.column.recoded(p.places, every) for p in block]).T):
        names = listed([block[position].column.name for position in misfit.items], 3)
        raise InputError(
            f"the code {listed(misfit.codes)} of {names} is not in its place on the scale: "
            f"{misfit.evidence}. If it means no answer, pass missing=[{listed(misfit.codes)}]. If "
            "it is an answer, such as a midpoint that was added later, list the codes in their "
            "true order in scale=[...]."
        )
