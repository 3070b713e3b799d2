"""Which items copy or paraphrase others."""

from collections.abc import Sequence
from itertools import compress

import Levenshtein
import numpy as np
import pandas as pd
from rapidfuzz import distance, process

from traitlab.items.prediction import judge, predictor
from traitlab.items.prediction.wording import as_sentence, fold

COPY = 0.90  # the paper's threshold
ALIKE = 0.6  # the cosine of `embed` below which the judge need not be asked about a paraphrase
# The log odds of a paraphrase: a constant, and the weights of `paraphrase_evidence`.
_PARAPHRASE = np.array([-5.5, 4.05, 0.81])
_BLOCK = 2000  # candidates compared at a time, which bounds the memory


def similarity(first: str, second: str) -> float:
    """Return one less the Levenshtein distance over the longer length: 1 for the same text.

    Examples
    --------
    >>> similarity("I am easily angered.", "I am easily annoyed.")
    0.85
    """
    return 1 - Levenshtein.distance(first, second) / max(len(first), len(second), 1)


def nearest_items(texts: Sequence[str], pool: Sequence[str]) -> pd.DataFrame:
    """Return the `nearest_item` in `pool` and its `similarity`, a row for each text.

    Of equally near items, the first is taken.
    """
    texts, pool = list(texts), list(pool)
    nearest: list[str] = []
    for start in range(0, len(texts), _BLOCK):
        block = texts[start : start + _BLOCK]
        scorer = distance.Levenshtein.normalized_similarity
        scores = process.cdist(block, pool, scorer=scorer, workers=-1)
        nearest += [pool[number] for number in np.argmax(scores, axis=1)]
    # The float32 scores would put .90 on the wrong side.
    exact = list(map(similarity, texts, nearest, strict=True))
    return pd.DataFrame({"nearest_item": nearest, "similarity": exact})


def nearest_meanings(texts: Sequence[str], pool: Sequence[str]) -> pd.DataFrame:
    """Return the `nearest_meaning` in `pool` and its `meaning_similarity`, a row for each text."""
    vectors, known = predictor.embed(texts), predictor.embed(pool)
    blocks = np.array_split(vectors, len(vectors) // _BLOCK + 1)
    nearest = np.concatenate([(block @ known.T).argmax(axis=1) for block in blocks])
    return pd.DataFrame(
        {
            "nearest_meaning": [pool[number] for number in nearest],
            "meaning_similarity": (vectors * known[nearest]).sum(axis=1),
        }
    )


def originals(texts: Sequence[str]) -> np.ndarray:
    """Return the position of the first text that each one paraphrases, or else its own."""
    vectors, family = predictor.embed(texts), np.arange(len(texts))
    links = [
        (later, earlier)
        for later in range(1, len(texts))
        for earlier in np.argsort(-(vectors[:later] @ vectors[later]), kind="stable")[:2][::-1]
    ]
    same = are_paraphrases([(texts[later], texts[earlier]) for later, earlier in links])
    for later, earlier in compress(links, same):  # the nearer comes second, and has the last word
        family[later] = family[earlier]
    return family


def are_paraphrases(pairs: Sequence[tuple[str, str]]) -> np.ndarray:
    """Say for each pair of texts whether they ask the same thing."""
    same = np.array([fold(first) == fold(second) for first, second in pairs], bool)
    unclear = ~same & (_cosines(pairs) >= ALIKE)
    if unclear.any():
        evidence = paraphrase_evidence(list(compress(pairs, unclear)))
        same[unclear] = _PARAPHRASE[0] + evidence @ _PARAPHRASE[1:] > 0
    return same


def paraphrase_evidence(pairs: Sequence[tuple[str, str]]) -> np.ndarray:
    """Return each pair's likeness of meaning, and the judge's log odds that they say the same."""
    sentences = [(as_sentence(first), as_sentence(second)) for first, second in pairs]
    return np.column_stack([_cosines(pairs), judge.same_odds(sentences)])


def _cosines(pairs: Sequence[tuple[str, str]]) -> np.ndarray:
    first, second = (predictor.embed([pair[side] for pair in pairs]) for side in (0, 1))
    return (first * second).sum(axis=1)
