"""What an answer's text means, and the order of the words on common response scales."""

import html
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

Answer = float | str

NUMBER = r"[+−-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-]?[0-9]{1,2})?"
# What programs write for an empty cell.
BLANKS = {"", "na", "n/a", "nan", "<na>", "null", ".", "-", "–", "#n/a", "#nv", "#null!"}

_FORMATTING = re.compile(r"</?(b|i|u|p|br|em|strong|span|div|font)\b[^>]*>")
_NO_OPINION = re.compile(
    r"(i )?(don'?t|do not) know.*|(i )?(prefer|would rather|rather) not.*|not applicable.*|n/?a"
    r"|does(n't| not) apply|no (answer|opinion|response|basis).*|(can't|cannot) (say|judge|tell)"
    r"|\[na\] .*|refus(ed|al)|skipped|missing|not (answered|asked|seen|shown)"
    r"|(ich )?weiss (es )?nicht.*"
    r"|keine (angabe|antwort|meinung)|k\.? ?a|nicht beantwortet|kann ich nicht .*|verweigert"
    r"|dk|inap(plicable)?|not ascertained|decline.* to (answer|say)|(can't|cannot) choose"
    r"|(je )?ne (sais|sait) pas.*|sans (opinion|réponse)|nsp|no (sé|sabe|contesta|aplica)\b.*|ns/nc"
    r"|weet (ik )?niet.*|geen mening|n\.?v\.?t|non (lo )?so|não (sei|se aplica)|nie (wiem|dotyczy)"
    r"|vet (ej|ikke|inte)|ved ikke|en osaa sanoa|nevím|не знаю|затрудняюсь ответить"
)


def _ranks(steps: str) -> dict[str, float]:
    """Rank "a, b < c" from 1: words between two `<` are of the same degree."""
    return {
        word.strip(): rank
        for rank, step in enumerate(steps.split("<"), 1)
        for word in step.split(",")
    }


# On these scales an answer is a pole, perhaps negated, and a degree: "somewhat" + "disagree".
_POLES = {
    "agreement": (
        "agree agreement zu zustimmung zustimmen zutreffend accord acuerdo eens",
        "disagree disagreement ab ablehnung ablehnen unzutreffend désaccord desacuerdo oneens",
    ),
    "accuracy": ("accurate", "inaccurate"),
    "truth": ("true richtig wahr stimmt", "untrue false falsch"),
    "likeness": ("like characteristic typical typisch", "unlike uncharacteristic untypisch"),
    "liking": ("like", "dislike"),
    "satisfaction": ("satisfied zufrieden", "dissatisfied unsatisfied unzufrieden"),
    "likelihood": ("likely wahrscheinlich", "unlikely unwahrscheinlich"),
    "importance": ("important wichtig", "unimportant unwichtig"),
    "goodness": ("good gut", "bad poor schlecht"),
}
_DEGREES = _ranks(
    """slightly, a little, little, a bit, mildly, etwas, ein wenig, leicht, schwache, un peu
    < somewhat, tend, rather, partly, partially, eher, teilweise, plutôt, algo, enigszins
    < moderately, mostly, fairly, mainly, largely, überwiegend, weitgehend, ziemlich, grösstenteils
    <
    < strongly, very, very much, stark, starke, sehr, fortement, muy, zeer
    < completely, totally, entirely, fully, absolutely, definitely, extremely, exactly,
      very strongly, at all, voll, völlig, ganz, voll und ganz, vollkommen, vollständig, genau,
      absolut, gar, überhaupt, ganz und gar, äusserst, tout à fait, du tout, totalement,
      totalmente, completamente, helemaal"""
)
_FILLERS = {"i", "me", "of", "to", "ich", "stimme", "trifft", "lehne", "auf", "mich", "d", "de"}
_FILLERS |= {"en", "mee"}
_NEGATIONS = {"not", "nicht", "pas"}
# "Not at all true" is the far end, while "not very true" and "nicht ganz" are anyone's guess.
_AFTER_NEGATION = {"", "at all", "du tout"}
_MIDPOINT = re.compile(
    r"(neither|weder|ni|noch) .+|neutral[e ]?.*|neutre|neutraal|undecided|unsure|not sure|uncertain"
    r"|teils[ /,-]*teils|teils|weder[/-]noch|unentschieden|unentschlossen"
)

_LADDERS = {
    "frequency": _ranks(
        """never, none of the time, nie, niemals
        < almost never, hardly ever, very rarely, fast nie, sehr selten
        < rarely, seldom, a little of the time, once in a while, selten
        < sometimes, occasionally, some of the time, manchmal, gelegentlich, ab und zu
        < about half the time < often, frequently, fairly often, quite often, oft, häufig
        < very often, very frequently, usually, most of the time, sehr oft, sehr häufig, meistens
        < almost always, nearly always, fast immer < always, all of the time, all the time, immer"""
    ),
    "extent": _ranks(
        """not at all, none at all, none, very slightly or not at all, gar nicht, überhaupt nicht
        < very slightly, very little, hardly, not very, not too, not so, kaum
        < a little, a little bit, slightly, mild, wenig, ein wenig, ein bisschen < somewhat, etwas
        < moderately, moderate, a moderate amount, fairly, mittelmässig, mässig, einigermassen
        < quite, quite a bit, quite a lot, considerably, ziemlich, erheblich
        < much, a lot, severe, stark
        < very, very much, very much so, a great deal, very severe, sehr, sehr stark
        < extremely, completely, äusserst, ausserordentlich, völlig"""
    ),
    "days": _ranks("not at all < several days < more than half the days < nearly every day"),
    "level": _ranks(
        """very low, sehr niedrig, sehr gering < low, niedrig, gering
        < medium, moderate, average, mittel < high, hoch < very high, sehr hoch"""
    ),
    "quality": _ranks("terrible, very poor < poor < fair, average < good < very good < excellent"),
    "description": _ranks(
        """does not describe me < describes me slightly well < describes me moderately well
        < describes me very well < describes me extremely well"""
    ),
    "yes or no": _ranks(
        """no, n, false, nein, falsch, non, nee, nej, nei, não, nie, ne, нет, hayır
        < yes, y, true, ja, wahr, richtig, oui, sí, sì, si, sim, tak, ano, да, evet"""
    ),
}


@lru_cache(maxsize=4096)
def understand(text: str) -> Answer | None:
    """Reduce a cell to its number, or to its words in lower case; None if it is blank.

    "4 - Agree", "Agree (4)" and "4,0" are all 4.
    """
    number, words = number_and_words(text)
    return words or None if number is None or is_no_opinion(words) else number


def number_and_words(text: str) -> tuple[float | None, str]:
    """Split an answer such as "4 - Agree", either part of which may be absent."""
    if text.isascii() and text.isdigit():
        return float(text), ""
    text = html.unescape(_FORMATTING.sub(" ", text))
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'").replace("−", "-")
    text = " ".join(text.split())
    if text in BLANKS:
        return None, ""
    if re.fullmatch(NUMBER, text):
        return float(text.replace(",", ".")), ""
    before = re.fullmatch(r"[(\[]?([+-]?\d{1,3})( ?[-–—=:.)\](] ?| )([^\W\d].*?)\)?", text)
    # "3 times a week" is no code, unlike "3 Neutral".
    if before and (before[2] != " " or ladders_of(before[3])):
        return float(before[1]), before[3]
    if after := re.fullmatch(r"([^\W\d].*?) ?(?:[(\[]|[-–=] )([+-]?\d{1,3})[)\]]?", text):
        return float(after[2]), after[1]
    return None, text.rstrip(".!") or text


def as_code(answer: Answer | None) -> Answer | None:
    """Read LimeSurvey's answer codes A2, AO02 and L002 as 2; leave other answers as they are."""
    code = re.fullmatch(r"(?:a|ao|l)(\d{1,3})", answer) if isinstance(answer, str) else None
    return float(code[1]) if code else answer


def is_no_opinion(answer: Answer | None) -> bool:
    """Tell whether an answer, such as "don't know", has no place on any scale."""
    return isinstance(answer, str) and bool(_NO_OPINION.fullmatch(answer))


def is_quotable(text: str, count: int) -> bool:
    """Tell an answer option, which messages may quote, from what a person may have typed."""
    answer = understand(text)
    if not isinstance(answer, str):
        return len(text) <= 6 or bool(re.search(r"[^\W\d]{2}", text) and count >= 3)
    known = is_no_opinion(answer) or ladders_of(answer)
    return len(text) <= 80 and "@" not in text and bool(count >= 3 or (known and len(text) <= 35))


@lru_cache(maxsize=4096)
def ladders_of(word: str) -> dict[str, float]:
    """Rank a word on each kind of scale that has it."""
    ranks = {name: ladder[word] for name, ladder in _LADDERS.items() if word in ladder}
    if _MIDPOINT.fullmatch(word):
        return dict.fromkeys(_POLES, 0)
    tokens = [token for token in re.findall(r"\w+", word.replace("n't", " not")) if token != "do"]
    for name, (positive, negative) in _POLES.items():
        signs = dict.fromkeys(positive.split(), 1) | dict.fromkeys(negative.split(), -1)
        if rank := _bipolar_rank([token for token in tokens if token not in _FILLERS], signs):
            ranks[name] = rank
    return ranks


def _bipolar_rank(tokens: list[str], signs: dict[str, int]) -> float | None:
    poles = [signs[token] for token in tokens if token in signs]
    if len(poles) != 1:
        return None
    rest = [token for token in tokens if token not in signs]
    negated = [place for place, token in enumerate(rest) if token in _NEGATIONS]
    if negated and (poles[0] < 0 or " ".join(rest[negated[0] + 1 :]) not in _AFTER_NEGATION):
        return None
    degree = " ".join(token for token in rest if token not in _NEGATIONS)
    if degree in ("wenig", "weniger", "kaum") and poles[0] > 0 and not negated:
        return -_DEGREES["eher"]  # "trifft kaum zu" denies
    if degree not in _DEGREES:
        return None
    return _DEGREES[degree] * (-1 if negated else poles[0])


def best_ladder(words: Iterable[str], context: Iterable[str] = ()) -> tuple[str, dict[str, float]]:
    """Find the kind of scale that has the most of `words`, and their ranks on it.

    Of equally good ones, it is the one that has the most of the words in `context`.
    """
    found, beside = _on_ladders(frozenset(words)), _on_ladders(frozenset(context))
    return max(found.items(), key=lambda pair: (len(pair[1]), len(beside[pair[0]])))


@lru_cache(maxsize=256)
def _on_ladders(words: frozenset[str]) -> dict[str, dict[str, float]]:
    found: dict[str, dict[str, float]] = {name: {} for name in [*_POLES, *_LADDERS]}
    for word in words:
        for name, rank in ladders_of(word).items():
            found[name][word] = rank
    # Any adjective makes a scale of extent: "not at all tidy", "slightly", "tidy", "very tidy".
    extent, splits = _LADDERS["extent"], [word.rpartition(" ") for word in sorted(words)]
    nouns = [
        noun for degree, _, noun in splits if degree in extent and f"{degree} {noun}" not in extent
    ]
    if nouns:
        noun = max(nouns, key=nouns.count)
        degrees = {f"{degree} {noun}": rank for degree, rank in extent.items()}
        degrees[noun] = extent["much"]
        found["extent"] |= {word: degrees[word] for word in words if word in degrees}
    return found


def is_ambiguous(ladder: str, ranks: set[float]) -> bool:
    """Spot "not important, slightly important, neutral": the midpoint may lie on either side."""
    weak = {rank for rank in ranks if 0 < abs(rank) < _DEGREES[""]}
    one_sided = bool(weak) and min(weak) > 0 and min(ranks) == -max(_DEGREES.values())
    return ladder in _POLES and ladder != "agreement" and 0 in ranks and one_sided


def unchosen_below(ladder: str, ranks: set[float]) -> set[float]:
    """Infer the low answers that nobody gave: "strongly agree" implies "strongly disagree"."""
    lowest = min(ranks)
    symmetric = ladder in ("agreement", "accuracy") and (lowest >= 0 or -lowest in ranks)
    return {-rank for rank in ranks if -rank < lowest} if symmetric else set()
