"""What an item's words tell, going by how common they are: its language, and how hard it reads.

Frequencies are on wordfreq's Zipf scale, where 6 is once in a thousand words and 3 once in a
million.
"""

import re
from math import log10

from wordfreq import get_frequency_dict, zipf_frequency

_WORD = re.compile(r"[^\W_]+(?:['’][^\W\d_]+)?")
_LATIN_SCRIPT = "ca cs da de es fi fil fr hu id is it lt lv nb nl pl pt ro sh sk sl sv tr vi"
_COMMON, _FAMILIAR, _RARE, _UNKNOWN = 5.5, 4.0, 3.0, 1.2
_LOANWORD = 1.0  # "Sentimental." is commoner in Spanish, but not by a whole step of Zipf
_SYLLABLE_COST = 0.25  # for each beyond the second
_SILENT_END = re.compile(r"(?<=[^aeiouy])(?<![^aeiouyl]l)(?:e|(?<![td])ed|(?<![scxzgh])es)$")
_SYLLABLE = re.compile(r"(?<![tscgl])i(?=[ao])|[aeiouy](?=ing)|[aeiouy]+")


def words(text: str) -> list[str]:
    """Return the words and numbers of `text`, in lower case."""
    return _WORD.findall(text.lower().replace("’", "'"))


def frequency(word: str) -> float:
    """Return how common an English word is, on the Zipf scale; 0 if it is no word."""
    return zipf_frequency(word, "en")


def is_english(text: str) -> bool:
    """Say whether most words are English, and no other language makes them likelier."""
    found = [word for word in words(text) if not word.isdigit()]
    known = [frequency(word) if word.isascii() else 0 for word in found]
    if 2 * sum(zipf >= _UNKNOWN for zipf in known) <= len(found):
        return False
    # This settles most English items, and spares loading the other languages.
    if min(known) >= _RARE and sum(zipf >= _COMMON for zipf in known) >= max(2, len(found) / 2):
        return True
    return all(
        _log_likelihood(found, language) <= _log_likelihood(found, "en") + _LOANWORD
        for language in _LATIN_SCRIPT.split()
    )


def misspelt_words(text: str) -> list[str]:
    """List the words that English does not have, other than names and abbreviations."""
    plain = re.findall(r"(?<![\w'’-])[a-z]{3,}(?![\w'’-])", text)
    return [word for word in plain if frequency(word) < _UNKNOWN]


def hard_words(text: str) -> list[str]:
    """List the words that many adults will stumble over: rare, or long and not familiar."""
    return [word for word in dict.fromkeys(words(text)) if _hardness(word) > _FAMILIAR - _RARE]


def difficulty(text: str) -> float:
    """Add up how far the words fall short of being familiar, in steps of Zipf."""
    return sum(map(_hardness, set(words(text))))


def reading_grade(text: str) -> float:
    """Return the Flesch-Kincaid grade, the years of US schooling that `text` asks for."""
    found = words(text)
    if not found:
        return 0.0
    n_sentences = 1 + len(re.findall(r"[a-z]{2}[.!?] +[A-Z]", text))
    per_word = sum(map(syllables, found)) / len(found)
    return max(0.0, 0.39 * len(found) / n_sentences + 11.8 * per_word - 15.59)


def syllables(word: str) -> int:
    """Count a word's syllables from its spelling."""
    stem = _SILENT_END.sub("", re.sub(r"(?<=[^aeiouy])e(?=ly$|ful|less|ness|ment)", "", word))
    return max(1, len(_SYLLABLE.findall(stem)))


def _hardness(word: str) -> float:
    if len(word) < 5 or frequency(word) < _UNKNOWN:  # a name, or a misspelling
        return 0.0
    return max(0.0, _FAMILIAR - _familiarity(word) + _SYLLABLE_COST * max(0, syllables(word) - 2))


def _familiarity(word: str) -> float:
    stem = re.sub(r"^(?:un|dis|mis|over|under|non|re)(?=.{4})", "", word.removesuffix("'s"))
    stem = re.sub(r"(?<=.{3})(?:s|es|ed|ing|ly|ness|er|est|ful|less|able|ive|ish)$", "", stem)
    forms = [stem, stem + "e", stem + "ed", stem + "ing", re.sub(r"i$", "y", stem)]
    return max(frequency(word), max(map(frequency, forms)) - 0.2)


def _log_likelihood(found: list[str], language: str) -> float:
    common = get_frequency_dict(language, "small")
    return sum(log10(common.get(word, 1e-7)) for word in found)
