"""Faults of an English sentence that rules can be sure of. The judge finds the subtler ones."""

import re

from traitlab.items.prediction.vocabulary import frequency, misspelt_words

_SLIPS = {
    "a stray sign": r"[#@*<>{}|\\^~=_�]|^[^\w\"“'‘(.…]",
    "an open quotation or bracket": r'^[^"]*"[^"]*$|\([^)]*$',
    "it breaks off": r"\b(?:an?|the|and|or|but|because|than|if|unless|my|your|their|very)\W*$",
    "a repeated word": r"\b(?!had|that|very|so)([a-z]+) \1\b(?![-'])",
    "the verb does not agree": r"\bi (?:is|are|has|does|doesn't)\b",
    "'a' or 'an' is wrong": r"\ba (?!on[ec]|eu|and|is\b|or\b)[aeio]\w|\ban [bcdfgjkptvw][aeiourl]",
}
_NEGATION = r"(?:\b(?:not|never|cannot|hardly|rarely|seldom)|n't)"
_BETWEEN = r"(?: (?:at all|ever|very|usually|often|really|feel|find it|be|an?))*"
_SECOND_NEGATION = re.compile(
    rf"{_NEGATION}{_BETWEEN} (?:not|never|no|nothing|nobody|hardly|without|lack|fail to)\b"
)
_NEGATED_OPPOSITE = re.compile(rf"{_NEGATION}{_BETWEEN} ((?:un|in|im|ir|dis)(\w{{4,}}))")
# Words that only look like an opposite, or whose negation is everyday speech.
_NO_OPPOSITE = re.compile(
    r"under|until|unless|uni[^mn]|inter|inform|insist|inten|invest|invit|invol|includ|incline|inquir"
    r"|inspir|inside|indeed|inher|instruct|impress|import|impos[ei]|improv|impuls|impact|disc[lo]"
    r"|discu|disp[lou]|dismiss|distract|distress|disappoint|unwind|indulg|intimid"
)


def slips(sentence: str) -> list[str]:
    """List the plain slips of form and spelling."""
    found = [name for name, pattern in _SLIPS.items() if re.search(pattern, sentence.lower())]
    return found + [f"{word!r} is misspelt" for word in misspelt_words(sentence)]


def has_negation(sentence: str) -> bool:
    """Say whether a respondent has to disagree with a "not" to say yes."""
    return bool(re.search(r"\b(?:not|cannot)\b|n't\b", sentence.lower()))


def double_negation(sentence: str) -> str:
    """Return the words in which one negation undoes the next, as "not uninterested", or ""."""
    text = sentence.lower()
    if found := _SECOND_NEGATION.search(text):
        return _whole_words(text, found)
    for found in _NEGATED_OPPOSITE.finditer(text):
        word, stem = found.groups()
        if frequency(stem) >= max(3, frequency(word)) and not _NO_OPPOSITE.match(word):
            return _whole_words(text, found)
    return ""


def _whole_words(text: str, found: re.Match) -> str:
    return text[text.rfind(" ", 0, found.start()) + 1 : found.end()]
