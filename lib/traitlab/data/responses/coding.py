"""From the answers of items on one response scale to ordered codes."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from traitlab.core.errors import InputError
from traitlab.data.answers import MAX_CATEGORIES
from traitlab.data.responses.columns import Column, by_family, pooled
from traitlab.data.responses.numeric_scales import numeric_scales
from traitlab.data.tables.sheet import as_text, listed
from traitlab.data.words import (
    Answer,
    best_ladder,
    is_ambiguous,
    is_no_opinion,
    ladders_of,
    number_and_words,
    unchosen_below,
)

# A category that this many answers all avoid was not offered.
_MANY_ANSWERS = 100


@dataclass(frozen=True)
class Coding:
    """Items that share a response scale, the code for each answer, and a word on why."""

    items: list[Column]
    codes: dict[Answer, float]
    remark: str = ""

    def note(self) -> str:
        """Say what became of the answers."""
        names = listed([item.name for item in self.items], 4)
        given = {answer: item for item in self.items for answer in item.answers}
        pairs = sorted(
            (self.codes[answer], item.as_typed(answer)) for answer, item in given.items()
        )
        if all(number_and_words(text) == (code, "") for code, text in pairs):
            done = f"codes {pairs[0][0]:g} to {pairs[-1][0]:g}, kept as they are"
        else:
            done = "recoded " + ", ".join(f"{text!r} as {code:g}" for code, text in pairs)
        return f"{names}: {done}. {self.remark}".strip()


def code_items(items: list[Column], scale: list[Answer], chosen: bool) -> list[Coding]:
    """Group the items by response scale and code each group.

    `scale` is the user's, and holds for all items if the user has `chosen` them. Otherwise a
    family of items that has none of its answers is coded by itself.
    """
    items = [item for item in items if item.answers]
    codings = []
    if scale:
        codes = _declared_codes(items, scale)
        fitting = {i.family or i.name for i in items if codes[i].keys() & i.answers.keys()}
        bound = [i for i in items if chosen or not fitting or (i.family or i.name) in fitting]
        _refuse({item: set(item.answers) - set(codes[item]) for item in bound}, scale)
        alike: dict[tuple, list[Column]] = {}
        for item in bound:
            alike.setdefault(tuple(codes.pop(item).items()), []).append(item)
        codings = [Coding(group, dict(pairs)) for pairs, group in alike.items()]
        items = list(codes)

    numeric = [item for item in items if item.is_numeric]
    if sliders := [item for item in numeric if len(item.numbers) > MAX_CATEGORIES + 3]:
        raise InputError(
            f"item {sliders[0].name!r} has {len(sliders[0].numbers):,} different answers, and a "
            f"rating scale has at most {MAX_CATEGORIES}. Leave it out of items=[...], or list its "
            "answers in scale=[...] to read it as it is."
        )
    scales, strays = numeric_scales(numeric)
    worded = [item for item in items if not item.is_numeric]
    strays |= {item: {*item.numbers, *filter(is_no_opinion, item.words)} for item in worded}
    _refuse(strays, [])
    codings += [_numeric_coding(group, codes) for group, codes in scales]
    return codings + _worded_codings(worded)


def _renumbered(ordered: list[float]) -> list[float]:
    """Keep codes such as 0 to 4 or -3 to 3; number any others from 1."""
    consecutive = all(later - earlier == 1 for earlier, later in pairwise(ordered))
    if consecutive and (ordered[0] <= 1 or ordered[-1] <= 10):
        return ordered
    ordinary = 0 <= ordered[0] == min(ordered) and ordered[-1] <= 10
    return [(ordered[0] if ordinary else 1.0) + step for step in range(len(ordered))]


def _declared_codes(items: list[Column], scale: list[Answer]) -> dict[Column, dict[Answer, float]]:
    """Code items by the user's scale, whether the file holds its words or its numbers."""
    numbers = [answer for answer in scale if isinstance(answer, float)]
    given = pooled(items)
    if len(numbers) == len(scale):
        ordered = _renumbered(numbers)
        codes = dict(zip(scale, ordered, strict=True))
        ranks = best_ladder(answer for answer in given if isinstance(answer, str))[1]
        steps = sorted({*ranks.values(), *(-rank for rank in ranks.values())})
        steps = sorted({*steps, 0}) if len(scale) % 2 else steps
        if min(ranks.values(), default=0) < 0 and len(steps) == len(scale):  # room for just these
            codes |= {word: ordered[steps.index(rank)] for word, rank in ranks.items()}
        return dict.fromkeys(items, codes)
    codes = {answer: float(position) for position, answer in enumerate(scale, 1)}
    positions: dict[Answer, float] = {}
    if not given.keys() & codes.keys():  # an export of the words' positions
        positions = {position: position for position in codes.values()}
    declared = {}
    for item in items:
        labels = {number: word for number, word in item.labels.items() if item.is_numeric}
        typed = map(number_and_words, map(item.as_typed, item.numbers))
        labels |= {number: word for number, word in typed if number is not None and word}
        by_label: dict[Answer, float] = {
            number: codes[word] for number, word in labels.items() if word in codes
        }
        declared[item] = codes | (by_label or positions)
    return declared


def _numeric_coding(items: list[Column], ordered: list[float]) -> Coding:
    codes = dict[Answer, float](zip(ordered, _renumbered(ordered), strict=True))
    users = Counter(code for item in items for code in item.numbers)
    remarks = []
    if any(later - earlier > 1 for earlier, later in pairwise(ordered)):
        remarks.append("Inner codes that no item uses were closed up; scale= would keep them.")
    if ordered[0] == 0 and users[0] and not items[0].labels:
        remarks.append("0 counts as an answer; if it means that none was given, pass missing=[0].")
    if len(items) > 4 and users[ordered[-1]] == 1 and users[ordered[-2]] == len(items):
        lone = next(item.name for item in items if ordered[-1] in item.numbers)
        remarks.append(f"Only {lone} has the code {ordered[-1]:g}: check that it is an answer.")
    if any(item.as_typed(code)[0] in "AaLl" for item in items[:1] for code in item.numbers):
        remarks.append("Answer codes such as A1 were taken to rise with their numbers.")
    if all(ends := [items[0].labels.get(code) for code in (ordered[0], ordered[-1])]):
        remarks.append(f"The scale runs from {ends[0]!r} to {ends[1]!r}.")
    return Coding(items, codes, " ".join(remarks))


def _worded_codings(items: list[Column]) -> list[Coding]:
    """Pool the items whose words are of one kind, unless a family has a scale of its own."""
    codings, pools = [], dict[tuple, list[Column]]()
    for item in [item for item in items if item.labels]:  # an ordered categorical
        pools.setdefault(("ordered", *item.labels.values()), []).append(item)
    for (_, *order), group in pools.items():
        codings.append(Coding(group, {word: float(code) for code, word in enumerate(order, 1)}))

    pools, strongest = {}, dict[str, float]()
    for word in pooled(items):
        for ladder, rank in ladders_of(word).items():
            strongest[ladder] = max(rank, strongest.get(ladder, 0))
    for name, family in by_family(item for item in items if not item.labels).items():
        words = pooled(family)
        whole = name and len(best_ladder(words)[1]) == len(words)
        for block in [family] if whole else [[item] for item in family]:
            ladder, ranks = best_ladder(pooled(block))
            steps = sorted(set(ranks.values()))
            symmetric = len(steps) > 3 and steps == [-step for step in reversed(steps)]
            settled = len(block) > 2 and pooled(block).total() >= _MANY_ANSWERS
            # Without its ends, a family is only lacking the rarest answers of a longer scale.
            own = symmetric and settled and steps[-1] >= strongest.get(ladder, 0)
            pools.setdefault((ladder, *(steps if own else ())), []).extend(block)
    for key in [key for key in pools if len(key) == 1]:
        used = set(best_ladder(pooled(pools[key]))[1].values())
        if homes := [k for k in pools if k[0] == key[0] and k != key and used <= set(k[1:])]:
            pools[min(homes, key=len)] += pools.pop(key)
    return codings + [_ladder_coding(group) for group in pools.values()]


def _ladder_coding(items: list[Column]) -> Coding:
    words = pooled(items)
    ladder, ranks = best_ladder(words)
    used = set(ranks.values())
    tied = any(len({ranks.get(word) for word in item.words}) < len(item.words) for item in items)
    if len(ranks) < len(words) or tied or is_ambiguous(ladder, used):
        odd = next((word for word in words if word not in ranks), next(iter(words)))
        item = next(item for item in items if odd in item.words)
        found = {word: each.as_typed(word) for each in items for word in each.words}
        raise InputError(
            f"the order of the answers to {item.name!r} is not certain (row {item.first_row(odd)} "
            f"has {found[odd]!r}). The answers are {listed([*map(repr, found.values())], 12)}. "
            "List them from lowest to highest in scale=[...], name any that mean no answer in "
            "missing=[...], or choose other columns with items=[...]."
        )
    steps = sorted(used | unchosen_below(ladder, used))
    remarks = []
    two_way = len(steps) == 2 and sum(steps) == 0
    if (
        not two_way
        and steps[0] < 0 < steps[-1]
        and {0, *(-step for step in steps[1:-1])} - set(steps)
    ):
        remarks.append(
            "A neutral midpoint or inner answer that no item uses was closed up; scale= would "
            "keep its place."
        )
    codes: dict[Answer, float] = {word: steps.index(rank) + 1.0 for word, rank in ranks.items()}
    return Coding(items, codes, " ".join(remarks))


def _refuse(strays: dict[Column, set[Answer]], scale: list[Answer]) -> None:
    """Name the answers that lie outside their items' scale, and how to declare them."""
    strays = {item: answers for item, answers in strays.items() if answers}
    if not strays:
        return

    def spelled(pairs: Iterable[tuple[Answer, Column]]) -> str:
        ordered = sorted(pairs, key=lambda pair: (isinstance(pair[0], str), pair[0]))
        return listed(
            [repr(item.as_typed(a)) if isinstance(a, str) else as_text(a) for a, item in ordered],
            12,
        )

    places = [
        f"item {item.name!r} has {spelled((answer, item) for answer in answers)} "
        f"(first in row {min(map(item.first_row, answers))})"
        for item, answers in list(strays.items())[:6]
    ]
    more = f"; {len(strays) - len(places)} more items have such answers" * (len(strays) > 6)
    every = spelled({answer: item for item in strays for answer in strays[item]}.items())
    outside = f"scale=[{listed(scale, 12)}]" if scale else "the response scale"
    raise InputError(
        f"some answers lie outside {outside}: {'; '.join(places)}{more}. If they mean no answer, "
        f"pass missing=[{every}]. If they are answers, list the whole scale from lowest to "
        "highest in scale=[...]. If a column is no item, name the items in items=[...]."
    )
