"""Rules of thumb for an English item's sentence. They catch plain faults, not nonsense."""

import re

from traitlab.items.prediction.vocabulary import words

_BROKEN = re.compile(
    r"""[^\w\s.,'’"“”!%$–—-] | _              # markup, or a stray piece of the pattern
    | \b(?:a|an|the|and|or|but|because|than|if|unless|when|my|your|their|very|i)\W*$
    | \b(\w+)\ \1\b                           # the the
    | \b(\w+\ \w+\ \w+)\b.*\b\2\b             # going round in circles
    | \bi\ (?:is|are|has|does|doesn't|a|an|the)\b
    | \ba\ (?!one|once|eu)[aeio]\w | \ban\ [bcdfgjklmnpqrstvwyz][a-z]
    | [.!]\s+\w                               # a second sentence
    """,
    re.VERBOSE,
)
_SECOND_CLAIM = re.compile(
    r"""\b(?:and|but|yet)\ (?:i|i'm|am|also|have|feel|like|love|enjoy|hate|do|don't|can|can't
    |cannot|often|rarely|never|always|usually|try|want|believe|think|prefer|tend)\b
    | ,\ (?:but|yet)\b
    | ^i(?:\ am|'m)\ (?:very\ )?\w+\ (?:and|but)\ \w+\W*$   # I am tidy and cheerful
    """,
    re.VERBOSE,
)
_NEGATION = re.compile(
    r"\b(?:not|no|never|nobody|nothing|cannot|rarely|seldom|hardly|without|unless)\b|n['’]t\b"
)


def is_broken(text: str) -> bool:
    """Say whether `text` is not one whole sentence."""
    return len(words(text)) < 3 or text.count('"') % 2 == 1 or bool(_BROKEN.search(text.lower()))


def is_double_barrelled(text: str) -> bool:
    """Say whether `text` makes two claims, of which a person might endorse only one."""
    return bool(_SECOND_CLAIM.search(text.lower()))


def has_double_negation(text: str) -> bool:
    """Say whether one negation in `text` undoes another."""
    return len(_NEGATION.findall(text.lower())) > 1
