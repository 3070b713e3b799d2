"""The paper's measure of copying: one less the Levenshtein distance over the longer length."""

from collections.abc import Sequence

import Levenshtein
import numpy as np
import pandas as pd
from rapidfuzz import distance, process

COPY = 0.90  # the paper's threshold
_BLOCK = 2000  # candidates compared at a time, which bounds the memory


def similarity(first: str, second: str) -> float:
    """Return 1 for the same text and 0 for nothing in common.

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
