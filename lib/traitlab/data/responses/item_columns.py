"""Telling the items from the other columns."""

import re
from collections import Counter

import numpy as np

from traitlab.data.answers import MAX_CATEGORIES
from traitlab.data.responses import platforms
from traitlab.data.responses.columns import Column, by_family, core_ranges, pooled
from traitlab.data.words import Answer, best_ladder

BOOKKEEPING = "ids, times or the platform's records"
BACKGROUND = "demographics, design or scores"
EMPTY = "empty"
OPEN = "free text or measurements"
CHOICE = "multiple choice, yes or no, ranks, or words whose order needs scale="
OFF_SCALE = "single questions that share no scale with the items"

_BACKGROUND_NAME = re.compile(
    r"(.*_)?(age|agegroup|gender|sex|race|ethnicity|edu|educ|education|income|country|region"
    r"|nationality|language|religion|marital|married|employment|occupation|alter|geschlecht"
    r"|bildung|schulabschluss|beruf|einkommen|familienstand|land|muttersprache|semester|consent"
    r"|condition|cond|group|gruppe|bedingung|wave|cohort|sample|source|year|total|sum|score|mean"
    r"|id)(_[a-z]+)?"
)
_BACKGROUND_QUESTION = re.compile(
    r"how (old|many)|wie (alt|viele)|(what is|what's|indicate|select|enter|state|describes) your "
    r"(\w+ )?(age|gender|sex|race|ethnic|income|nationality|religio|marital|employment)"
    r"|(what|which) (gender|country|year)|level of (education|school)|highest (degree|level)"
    r"|(ihr|dein|welche[sm]) (geschlecht|alter)|(bildungs|schul)abschluss|informed consent"
)
_TICKS = {"selected", "not selected", "checked", "unchecked", "quoted", "not quoted", "on", "off"}
_TICKS |= {"ausgewählt", "nicht gewählt", "nicht ausgewählt"}
_PEOPLE = {"male", "female", "man", "woman", "männlich", "weiblich"}
# With fewer answers than this, a column may miss the ends of its scale by chance.
_FEW_ANSWERS = 20
_WIDEST_SCALE = 10

Ranges = dict[Column, tuple[float, float]]


def set_aside(columns: list[Column], scale: list[Answer]) -> dict[Column, str]:
    """Give the reason for each column that is not an item."""
    sizes = Counter(column.family for column in columns)
    reasons = {}
    for column in columns:
        if reason := _by_itself(column, bool(column.family) and sizes[column.family] > 2):
            reasons[column] = reason
    rest = [column for column in columns if column not in reasons]
    reasons |= _unrated_words([column for column in rest if not column.is_numeric], scale)
    reasons |= _unrated_numbers([column for column in rest if column.is_numeric], scale)

    rest = [column for column in columns if column not in reasons]
    two_way = _two_way(rest, scale)
    graded = set(rest) - set(two_way)
    # Otherwise this is a true-or-false inventory, with a background question or two at most.
    if any(column.family for column in graded) or len(two_way) < 5 * len(graded):
        reasons |= dict.fromkeys(two_way, CHOICE)
    rest = [column for column in columns if column not in reasons]
    return reasons | dict.fromkeys(_off_scale(rest, scale), OFF_SCALE)


def _by_itself(column: Column, in_series: bool) -> str:
    """Judge a column by its name and by how many different cells it has."""
    if platforms.is_bookkeeping(column.name, column.text) or re.match(r"column \d", column.name):
        return BOOKKEEPING
    # "Age" is a demographic, but age1 to age9 are a scale and "I feel my age" is an item.
    text = "" if re.match(r"(?i)(i|ich)\b", column.text) else column.text.casefold()
    names = [re.sub(r"[\W_]+", "_", each).strip("_") for each in (column.name.casefold(), text)]
    by_name = any(_BACKGROUND_NAME.fullmatch(name) for name in names if name.count("_") < 2)
    by_name |= bool(_BACKGROUND_QUESTION.search(text))
    by_name &= not in_series or column.family.endswith("#")  # a grid may rate "Education"
    if np.count_nonzero(column.frequencies) > 4 * MAX_CATEGORIES:
        return BACKGROUND if by_name else OPEN
    if not column.answers:
        return EMPTY
    words = _words(column)
    if _PEOPLE & words or (by_name and len(best_ladder(words)[1]) < 3):
        return BACKGROUND
    return ""


def _words(column: Column) -> set[str]:
    return {*column.words, *(word for word in column.labels.values() if isinstance(word, str))}


def _unrated_words(columns: list[Column], scale: list[Answer]) -> dict[Column, str]:
    """Keep the columns of rating words, and those that share their words with two others."""
    users = Counter(word for column in columns for word in column.words)
    reasons = {}
    for column in columns:
        words = column.words
        fitting = {*best_ladder(words)[1], *scale, *column.labels.values()}
        if 2 * sum(words[word] for word in words if word in fitting) > words.total():
            continue
        if len(words) > MAX_CATEGORIES or len(words) > 0.8 * words.total():
            reasons[column] = OPEN
        elif sum(users[word] >= 3 for word in words) < max(2, len(words) / 2):
            reasons[column] = CHOICE
    for family in by_family(columns).values():
        shared = Counter(word for column in family for word in column.words)
        alike = [c for c in family if c.family and all(shared[word] > 1 for word in c.words)]
        if _TICKS.issuperset(shared) or _are_ranks(alike):
            reasons |= dict.fromkeys(family, CHOICE)
        elif len(alike) > 2 and 1 < len(pooled(alike)) <= MAX_CATEGORIES:
            for column in alike:
                reasons.pop(column, None)
    return reasons


def _unrated_numbers(columns: list[Column], scale: list[Answer]) -> dict[Column, str]:
    """Keep the columns of a few whole numbers, and those that go astray in a series of such."""
    ranges = core_ranges(columns)
    reasons: dict[Column, str] = {}
    for name, family in by_family(columns).items():
        if name and _are_ranks(family):
            reasons |= dict.fromkeys(family, CHOICE)
            continue
        # A platform's codes may be high or far apart, but then a series repeats a few of them.
        given = pooled(family)
        repeated = {code for code, count in given.items() if name and count > 2}
        coded = {*scale, *(repeated if len(given) <= _WIDEST_SCALE else ())}
        rated = [column for column in family if _looks_rated(column, *ranges[column], coded)]
        all_different = len(given) > 0.9 * given.total()
        if name and all_different and min(ranges[column][0] for column in family) > 10:
            rated = []
        usual = pooled(rated) if name and len(rated) > len(family) / 2 else {}
        for column in set(family) - set(rated):
            n_usual = sum(n for answer, n in column.answers.items() if answer in usual)
            if 2 * n_usual <= column.answers.total():
                reasons[column] = OPEN
    return reasons


def _looks_rated(column: Column, low: float, high: float, coded: set[Answer]) -> bool:
    codes, known = column.numbers, {*coded, *column.labels}
    narrow = high - low <= _WIDEST_SCALE and high < 100
    fitting = sum(
        n for code, n in codes.items() if code in known or (narrow and low <= code <= high)
    )
    whole = sum(n for code, n in codes.items() if code.is_integer() or code in known)
    few = len(codes) <= MAX_CATEGORIES + 3
    return few and fitting >= codes.total() / 2 and whole >= 0.8 * codes.total()


def _are_ranks(family: list[Column]) -> bool:
    """Tell whether everyone gave each of as many answers as there are columns once."""
    given = pooled(family)
    if len(family) < 3 or len(given) != len(family) or len(set(given.values())) > 1:
        return False
    rows = np.array([column.cells.head(50).to_numpy(object) for column in family]).T
    ranked = [len(set(row)) == len(row) for row in rows if all(row)]
    rated = family[0].is_numeric or len(best_ladder(given)[1]) == len(given)
    return all(ranked) and (len(ranked) >= 10 or not rated)


def _two_way(columns: list[Column], scale: list[Answer]) -> list[Column]:
    """Find the tick boxes and the yes-or-no questions."""
    found = []
    lowest = -3 if {-2, -1, 0, 1, 2} <= set(pooled(columns)) else 0  # else -1 is a missing code
    # Among symptoms rated from 0, a rare one may have only 0 and 1.
    graded = [n for n, c in enumerate(columns) if not c.family and {0, 2} <= set(c.numbers)]
    among_graded = set(columns[graded[0] : graded[-1]]) if len(graded) > 2 else set()
    for name, family in by_family(columns).items():
        for group in (
            [family] if name else [[c] for c in family if c.words or c not in among_graded]
        ):
            given = pooled(group)
            words = [answer for answer in given if isinstance(answer, str)]
            codes = {
                answer for answer in given if isinstance(answer, float) and lowest <= answer < 77
            }
            ticked = all(len(c.answers) == 1 and c.answers.total() < len(c.cells) for c in group)
            two_way = (
                best_ladder(words)[0] == "yes or no"
                or (ticked and given.total() > 2 * len(group))
                or (not words and codes in ({0}, {1}, {0, 1}) and given.total() > 1)
                or (not words and codes == {1, 2} and name and given.total() >= _FEW_ANSWERS)
            )
            if two_way and not (len(scale) == 2 and set(given) <= set(scale)):
                found += group
    return found


def _off_scale(columns: list[Column], scale: list[Answer]) -> list[Column]:
    """Find the columns whose answers set them apart from the other items."""
    ranges = core_ranges([column for column in columns if column.is_numeric])
    apart = _isolated(ranges)
    series = by_family(column for column in columns if column not in apart)
    alone = series.pop("", [])
    # Beside E1 to E10, a column named `health` is something else, whatever its range.
    strict = len(columns) > 3 * len(alone)
    kinds = {column: _kind([column], ranges) for column in alone}
    counts = Counter(kinds.values())
    enough = max(2 + bool(series) + strict, len(alone) / 5)
    own = {kind for kind, count in counts.items() if count >= enough}
    if numbers := [code for code in scale if isinstance(code, float)]:
        own.add((min(numbers), max(numbers)))
    scales = own | {_kind(family, ranges) for family in series.values()}

    def fits(column: Column) -> bool:
        kind, few = kinds[column], column.answers.total() < _FEW_ANSWERS
        if strict and column.text == column.name and not re.search(r"[\d ]", column.name):
            return False
        if kind in scales or _words(column).intersection(scale):
            return True
        if isinstance(kind, str):
            return not strict and bool(kind or column.words)
        if kind == (1, 2) and not few and column in (columns[0], columns[-1]):
            return False
        # It may lack a code of a scale that other single questions have.
        spans = [span for span in (scales if few else own) if isinstance(span, tuple)]
        on_scale = [
            sum(n for code, n in column.numbers.items() if low - few <= code <= high + few)
            for low, high in spans
        ]
        return max(on_scale, default=0) >= 0.7 * column.numbers.total()

    return [*apart, *(column for column in alone if scales and not fits(column))]


def _kind(columns: list[Column], ranges: Ranges) -> str | tuple[float, float]:
    """Name a scale by its kind of words ("" if unknown), or else by its ends."""
    words = set().union(*map(_words, columns))
    ladder, ranks = best_ladder(words)
    ends = [ranges[column] for column in columns if column in ranges]
    if 2 * len(ranks) > len(words):
        return ladder
    if not ends or (len(columns) == 1 and len(words) > 2 and columns[0].labels):
        return ""
    return min(low for low, _ in ends), max(high for _, high in ends)


def _isolated(ranges: Ranges) -> set[Column]:
    """Find the one column of a series, such as an age, whose numbers are near no other's."""
    lows, highs = np.array(list(ranges.values())).reshape(-1, 2).T
    sizes = Counter(column.family for column in ranges)
    return {
        column
        for column, (low, high) in ranges.items()
        if column.family
        and sizes[column.family] > 2
        and len(column.numbers) > 1
        and ((lows - 3 <= high) & (low <= highs + 3)).sum() == 1
    }
