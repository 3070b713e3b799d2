"""Choosing a scale from candidate items before anyone has answered them."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.items.constructs import Construct, Constructs, as_constructs, construct_fit
from traitlab.items.prediction import predictor, vocabulary
from traitlab.items.prediction.review import assess, in_words
from traitlab.items.prediction.wording import fold

MAX_PICKS = 200
NEAR_SYNONYM = 0.85  # items this alike are picked together only if nothing else is on the construct
# To be picked for balance, an item needs this share of the best ones' merit, or this endorsement.
_NEAR_BEST, _ENDORSED = 0.8, 0.7

# An item is worth its fit plus its mean correlation with the other picks, amended by these.
_ENDORSEMENT_WORTH, _DIFFICULTY_COST = 0.4, 0.03
_TOPIC_WORTH, _SAME_TOPIC = 1.5, 0.6  # likeness of meaning earns up to this cosine, and no further
_PARAPHRASE_COST, _LOOSE_PARAPHRASE = 0.3, 0.75
_RIVAL_COST = 0.5  # times the fit to the closest other construct
# Each of these outweighs everything after it, and all the above.
_OFF_CONSTRUCT_COST, _FAULT_COST, _NEAR_SYNONYM_COST, _BALANCE_WORTH = 1e10, 1e7, 1e4, 100.0
_STARTS = 8


def select_items(
    texts: Iterable[str],
    construct: str | Construct,
    n: int,
    *,
    definition: str = "",
    others: Constructs = (),
) -> pd.DataFrame:
    """Pick the `n` items predicted to make the best scale.

    In order of priority, the picks are on the construct and closer to it than to `others`, have
    no fault that `review_items` finds, are not near-synonyms, and are as balanced in key as the
    strong candidates allow. Among such sets, the search seeks fit, endorsement, plain words and
    mutual correlation, and avoids looser paraphrases too.

    Parameters
    ----------
    texts : iterable of str
        Up to 5,000 candidates. An item that is repeated can be picked once, and one that is not
        English never.
    construct : str or Construct
        What to measure: "Name" or "Name: definition". The name stands for the high pole.
    n : int
        How many items to return. If too few candidates meet the rules, the next best fill up.
    definition : str
        A phrase that describes the high pole; it helps most with rare or ambiguous names.
    others : iterable of str or Construct
        Constructs from which the scale should be distinct.

    Returns
    -------
    DataFrame of `n` rows, best fit first, indexed by position in `texts`
        `text` as given; `key` (1 or -1); `on_construct`, False for an item that only fills up;
        `predicted_fit`, its correlation with the construct; `predicted_item_rest`, with the sum
        of the other picks; `nearest_similarity`, its likeness to the most similar other pick;
        `endorsement` and `problems`, as from `review_items`.
    """
    texts = predictor.check_texts(texts, predictor.MAX_MATRIX)
    target, *rivals = as_constructs([construct, *as_constructs(others)])
    target = replace(target, definition=definition or target.definition)
    positions = np.flatnonzero(~pd.Index(map(fold, texts)).duplicated())
    _check_count(n, len(positions))
    positions = np.array([i for i in positions if vocabulary.is_english(texts[i])], int)
    if len(positions) < n:
        predictor.check_english(texts)
    distinct = [texts[i] for i in positions]

    judged = assess(distinct, target)
    keys, fit = judged["key"].to_numpy(), judged["predicted_fit"].to_numpy()
    rival_fit = abs(construct_fit(distinct, rivals).to_numpy(float)).max(axis=1, initial=-1)
    off = np.array(["off the construct" in faults for faults in judged["faults"]])
    faulty = judged["faults"].map(len).to_numpy() > off
    on_construct = ~off & (fit >= rival_fit)
    r = predictor.correlations(predictor.loadings(distinct) * keys[:, None])
    meanings = predictor.embed(distinct)
    alike = meanings @ meanings.T
    np.fill_diagonal(alike, 0)

    endorsement = judged["endorsement"].to_numpy()
    merit = fit + _ENDORSEMENT_WORTH * endorsement
    merit -= _DIFFICULTY_COST * np.array([vocabulary.difficulty(text) for text in distinct])
    sound = on_construct & ~faulty
    # Fit is predicted too low for new constructs' reversed items, so endorsement qualifies too.
    best = np.sort(np.where(sound, merit, 0))[-n:].mean()
    strong = sound & ((merit >= _NEAR_BEST * best) | (endorsement >= _ENDORSED))
    single = merit - _RIVAL_COST * rival_fit
    single -= _OFF_CONSTRUCT_COST * ~on_construct + _FAULT_COST * faulty
    paired = (r + _TOPIC_WORTH * alike.clip(max=_SAME_TOPIC)) * 2 / max(n - 1, 1)
    paired -= _PARAPHRASE_COST * (alike >= _LOOSE_PARAPHRASE)
    paired -= _NEAR_SYNONYM_COST * (alike >= NEAR_SYNONYM)
    chosen = _search(single, paired, keys * strong, n)
    chosen = chosen[np.argsort(-fit[chosen], kind="stable")]
    among = np.ix_(chosen, chosen)
    columns = {
        "text": [distinct[i] for i in chosen],
        "key": keys[chosen],
        "on_construct": on_construct[chosen],
        "predicted_fit": keys[chosen] * fit[chosen],
        "predicted_item_rest": _item_rest(r[among]),
        "nearest_similarity": alike[among].max(axis=1),
        "endorsement": endorsement[chosen],
        "problems": [in_words(judged["faults"][i]) for i in chosen],
    }
    return pd.DataFrame(columns, index=positions[chosen])


def _check_count(n: int, available: int) -> None:
    if isinstance(n, bool) or not isinstance(n, Integral) or not 1 <= n <= MAX_PICKS:
        raise InputError(f"n is {n!r}. Ask for a whole number of items from 1 to {MAX_PICKS}.")
    if n > available:
        raise InputError(
            f"{n} items cannot be picked from {available} distinct candidates. "
            "Ask for fewer, or give more."
        )


def _search(single: np.ndarray, paired: np.ndarray, sides: np.ndarray, n: int) -> np.ndarray:
    """Find `n` items with a high sum of `single` and `paired` worth, balanced over `sides`.

    `sides` is 1 or -1 for an item that counts toward that key's half of the scale, else 0.
    From each of the best items, add greedily, then swap items until no swap helps.
    """

    def gains(chosen: list[int]) -> np.ndarray:
        short = {side: (sides[chosen] == side).sum() < n // 2 for side in (1, -1)}
        needed = (sides == 1) & short[1] | (sides == -1) & short[-1]
        gain = single + paired[chosen].sum(axis=0) + _BALANCE_WORTH * needed
        gain[chosen] = -np.inf
        return gain

    def climb(first: int) -> list[int]:
        chosen = [first]
        while len(chosen) < n:
            chosen.append(int(gains(chosen).argmax()))
        unchanged = 0
        while unchanged < n:
            old = chosen.pop(0)
            gain = gains(chosen)
            improves = gain.max() > gain[old] + 1e-4
            chosen.append(int(gain.argmax()) if improves else old)
            unchanged = 0 if improves else unchanged + 1
        return chosen

    def worth(chosen: list[int]) -> float:
        return sum(gains(chosen[:i])[item] for i, item in enumerate(chosen))

    starts = np.argsort(-single, kind="stable")[:_STARTS]
    return np.array(max(map(climb, starts), key=worth))


def _item_rest(r: np.ndarray) -> np.ndarray:
    """Return each item's correlation with the sum of the others; NaN for a lone item."""
    with_rest = r.sum(axis=1) - 1
    rest_variance = r.sum() - 2 * with_rest - 1
    return with_rest / np.sqrt(rest_variance if len(r) > 1 else np.nan)
