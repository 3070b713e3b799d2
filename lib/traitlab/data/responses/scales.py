"""Where each of a column's answers lies on its response scale, be it a word or a number."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from traitlab.data.answers import MAX_CATEGORIES
from traitlab.data.responses.columns import Column
from traitlab.data.strays import looks_missing, stray_codes, stray_measurements
from traitlab.data.words import Answer, best_ladder, is_ambiguous, is_no_opinion, number_and_words

NUMBERS, WORDS, LABELS, DECLARED = "numbers", "words", "labels", "declared"


@dataclass(frozen=True, eq=False)
class Placed:
    """A column's answers as places on a scale.

    Attributes
    ----------
    column : Column
    kind : tuple
        What columns must share to be on one scale: one of the four names above, and particulars.
    places : dict
        A number for each answer that has a place. Only their order matters.
    offered : tuple of float
        Every place of the scale, if the file or the user says.
    """

    column: Column
    kind: tuple
    places: dict[Answer, float]
    offered: tuple[float, ...] = ()

    @cached_property
    def tally(self) -> Counter[float]:
        """How often each place was chosen."""
        tally: Counter[float] = Counter()
        for answer in self.column.answers.keys() & self.places.keys():
            tally[self.places[answer]] += self.column.answers[answer]
        return tally

    @cached_property
    def core(self) -> list[float]:
        """The places in use, in order, without stray codes and a lone slip at either end."""
        core = sorted(
            self.tally.keys() - (far_codes(self.tally) if self.kind[0] == NUMBERS else ())
        )
        slips = core[:1] + core[-1:] if self.tally.total() >= 50 and len(core) > 3 else []
        return [place for place in core if self.tally[place] > 1 or place not in slips]

    @cached_property
    def is_wide(self) -> bool:
        """Whether its numbers are too far apart or too fine for an ordinary rating scale."""
        if self.kind[0] != NUMBERS or self.offered or not self.core:
            return False
        fractions = sum(n for place, n in self.tally.items() if not place.is_integer())
        spread = self.core[-1] - self.core[0] > 10 or self.core[-1] >= 100 > len(self.core) > 1
        return spread or 5 * fractions > self.tally.total()


def far_codes(tally: Counter[float]) -> set[float]:
    """Find the stray codes. A platform's numbering has gaps too, but its codes are in use."""
    if len(tally) > MAX_CATEGORIES + 3:
        return set(stray_measurements(list(tally)))
    codes = sorted(code for code in tally if code.is_integer())
    if codes and codes[0] >= 8 and all(later - code <= 10 for code, later in pairwise(codes)):
        return set()
    far = set(stray_codes([{code: tally[code] for code in codes}])[0])
    plain = {code for code in far if not looks_missing(code)}
    if len(plain) > 2:  # the tail of a count
        return {code for code in far - plain if not 0 <= code < 10}
    return far - {code for code in plain if tally[code] > max(1, tally.total() / 50)}


def renumbered(ordered: list[float]) -> list[float]:
    """Keep codes such as 0 to 4 or -3 to 3; number any others from 1."""
    consecutive = all(later - earlier == 1 for earlier, later in pairwise(ordered))
    if consecutive and (ordered[0] <= 1 or ordered[-1] <= 10):
        return ordered
    ordinary = 0 <= ordered[0] == min(ordered) and ordered[-1] <= 10
    return [(ordered[0] if ordinary else 1.0) + step for step in range(len(ordered))]


def place(column: Column, family: list[Column], context: Counter[Answer]) -> Placed:
    """Place a column's answers, given its family and all of their answers."""
    numbers = {answer: answer for answer in column.answers if isinstance(answer, float)}
    words = [answer for answer in column.answers if isinstance(answer, str)]
    labels = {
        code: word
        for code, word in sorted(column.labels.items())
        if isinstance(word, str) and not (column.is_missing(code) or is_no_opinion(word))
    }
    if numbers and labels and not set(words) & set(labels.values()):
        return _labelled(column, labels)
    rated = [word for word in words if not is_no_opinion(word)]
    anchors = _anchors(family, context) if rated else {}
    anchors = {word: anchors[word] for word in rated if word in anchors}
    if anchors or sum(column.answers[n] for n in numbers) > sum(column.answers[w] for w in rated):
        return Placed(column, (NUMBERS,), anchors | numbers)
    known = [*labels.values(), *rated]
    ladder, ranks = best_ladder(known, (word for word in context if isinstance(word, str)))
    in_order = len(set(ranks.values())) == len(ranks) and not is_ambiguous(
        ladder, {*ranks.values()}
    )
    if labels and not (in_order and len(ranks) == len(set(known))):  # the file gives their order
        order: dict[Answer, float] = {word: code for code, word in labels.items()}
        return Placed(column, (LABELS, *labels.values()), order, tuple(labels))
    offered = tuple(sorted(ranks.values())) if labels else ()
    return Placed(column, (WORDS, ladder), dict(ranks.items() if in_order else ()), offered)


def _anchors(family: list[Column], context: Counter[Answer]) -> dict[Answer, float]:
    """Place the words of a numbered scale: "Very fussy 7", or the ends of "Never, 2, 3, Always"."""
    plain = sorted(answer for answer in context if isinstance(answer, float) and 0 <= answer <= 10)
    if not plain or sum(any(isinstance(a, str) for a in each.answers) for each in family) < 3:
        return {}
    free = {*range(int(plain[0]) - 1, int(plain[-1]) + 2)} - {*plain}
    words = [word for word in context if isinstance(word, str) and not is_no_opinion(word)]
    found = {w: re.fullmatch(r"(-?\d+) \D+|\D+?(-?\d+)", w) for w in words}
    numbered = {word: float(match[1] or match[2]) for word, match in found.items() if match}
    ranks = best_ladder(words)[1]
    if not numbered and plain[0] in (1, 2) and len({*ranks.values()}) == len(words) == len(free):
        numbered = dict(zip(sorted(words, key=ranks.__getitem__), sorted(free), strict=True))
    anchors: dict[Answer, float] = {word: float(n) for word, n in numbered.items() if n in free}
    return anchors if len(set(anchors.values())) > 1 else {}  # "5 or more" ends a count


def _labelled(column: Column, labels: dict[float, str]) -> Placed:
    """Let value labels say which codes were offered, and in what order."""
    used = [
        answer
        for answer in column.answers
        if isinstance(answer, float) and not is_no_opinion(column.labels.get(answer))
    ]
    places: dict[Answer, float] = {code: code for code in used}
    far = far_codes(Counter({code: column.answers[code] for code in [*labels, *used]}))
    ranks = best_ladder(labels.values())[1]
    if len(set(ranks.values())) == len(labels) > 2 and set(used) - far <= set(labels):
        # The words settle it, even where an answer added later got the code 8.
        by_words = sorted(labels, key=lambda code: ranks[labels[code]])
        if by_words[::-1] != list(labels):
            places |= dict(zip(by_words, labels, strict=True))
        return Placed(column, (LABELS, *labels.items()), places, tuple(labels))
    codes = [code for code in labels if code not in far]
    inside = [code for code in used if codes and codes[0] <= code <= codes[-1]]
    if len(codes) < 2 or 2 * len(inside) <= len(used) or codes[-1] - codes[0] > 30:
        return Placed(column, (NUMBERS,), places)
    if set(inside) <= set(codes) and (len(codes) > 2 or codes[1] - codes[0] == 1):
        return Placed(column, (LABELS, *labels.items()), places, tuple(codes))
    between = range(int(codes[0]), int(codes[-1]) + 1)  # only the ends have labels
    return Placed(column, (NUMBERS, *between), places, tuple(map(float, between)))


def declare(column: Column, scale: list[Answer], given: Counter[Answer]) -> Placed:
    """Place a column on the user's scale, whether the file holds its words or its numbers."""
    numbers = [answer for answer in scale if isinstance(answer, float)]
    steps = renumbered(numbers) if numbers == scale else [n + 1.0 for n in range(len(scale))]
    places = dict(zip(scale, steps, strict=True))
    if numbers == scale:
        ranks = best_ladder(answer for answer in given if isinstance(answer, str))[1]
        rungs = {*ranks.values(), *(-rank for rank in ranks.values()), *[0] * (len(scale) % 2)}
        if min(ranks.values(), default=0) < 0 and len(rungs) == len(scale):  # room for just these
            places |= {word: steps[sorted(rungs).index(rank)] for word, rank in ranks.items()}
    else:
        typed = (number_and_words(column.as_typed(answer)) for answer in column.answers)
        labels = column.labels | {
            number: word for number, word in typed if number is not None and word
        }
        by_label = {code: places[word] for code, word in labels.items() if word in places}
        # An export may hold the words' positions.
        by_position = {} if given.keys() & places.keys() else {step: step for step in steps}
        places.update((by_label or by_position).items())
    return Placed(column, (DECLARED, *scale), places, tuple(steps))
