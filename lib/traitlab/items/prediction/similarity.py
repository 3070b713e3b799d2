"""Which items copy or paraphrase others."""

from collections.abc import Sequence

import Levenshtein
import numpy as np
import pandas as pd
from rapidfuzz import distance, process

from traitlab.items.prediction import predictor

COPY = 0.90  # the paper's threshold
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
            "meaning_similarity": (vectors * known[nearest]).sum(axis=1).astype(float),
        }
    )


def originals(texts: Sequence[str]) -> np.ndarray:
    """Return the position of the earlier text that each one paraphrases, or else its own."""
    vectors = predictor.embed(texts)
    heads: list[int] = []
    head_vectors, family = np.empty_like(vectors), np.arange(len(texts))
    for number, vector in enumerate(vectors):
        likeness = head_vectors[: len(heads)] @ vector
        if heads and likeness.max() >= predictor.PARAPHRASE:
            family[number] = heads[likeness.argmax()]
        else:
            head_vectors[len(heads)] = vector
            heads.append(number)
    return family
