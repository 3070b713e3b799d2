"""Which items go to the judges, and which of their picks make the scales."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.items.constructs import Construct
from traitlab.items.fielding.judging import Agreement, agreement
from traitlab.items.prediction import predictor
from traitlab.items.prediction.selection import select_items
from traitlab.items.prediction.vocabulary import is_english

PREDICTED = "Fit, keys and reliability are predicted from wording."
UNRATED = "Automatic screening stands in for the judges."
_DRAWS = 40


def shortlist(
    ledger: pd.DataFrame, constructs: Sequence[Construct], n: int, *, ranked: bool = True
) -> pd.DataFrame:
    """Take up to `n` of each construct's kept items for judges to rate, with its `definition`.

    Ranked, the likeliest to be endorsed of each key take turns. Unranked, they come as drawn.
    """
    items = ledger[ledger["kept"]]
    if items.empty:
        raise InputError(
            "No item passed the screen; the table of reasons shows why. Draw more samples, give "
            "the constructs definitions, or name a larger model as `writer`."
        )
    if ranked:
        items = items.sort_values("endorsement", ascending=False, kind="stable")
    turn = items.groupby(["construct", "key"] if ranked else "construct").cumcount()
    taken = items.loc[turn.sort_values(kind="stable").index].groupby("construct").head(n)
    definitions = {construct.name: construct.definition for construct in constructs}
    taken = taken.assign(definition=taken["construct"].map(definitions), author="machine")
    return taken.sort_index(ignore_index=True)


def automatic_agreement(candidates: pd.DataFrame) -> Agreement:
    """Stand in for two judges with two checks on a `shortlist`.

    Both reject what the review finds a problem in, or reads against the key that it was written
    for. Of the rest, one rejects the fifth least likely to be endorsed, and the other the fifth
    that fits least, for each construct and key.
    """
    items = candidates.set_index("id")
    sound = items[items["problems"].eq("") & items["key"].ne(-items["asked_key"])]
    ranks = sound.groupby(["construct", "key"])[["endorsement", "predicted_fit"]].rank(pct=True)
    verdicts = ranks.gt(0.2).reindex(items.index, fill_value=False).mul(items["key"], axis=0)
    verdicts.columns = ["automatic review", "automatic fit"]
    return replace(agreement(candidates, verdicts), stand_in=UNRATED)


def choose_scales(
    endorsed: pd.DataFrame, n: int, *, at_random: bool = False, seed: int = 0
) -> pd.DataFrame:
    """Take `n` of each construct's endorsed items, or all if it has no more.

    `select_items` chooses, with half reversed (rounded down) as far as the judges' keys allow,
    unless they are drawn `at_random`.
    """
    if n < 1:
        raise InputError(f"A scale cannot have {n} items. Ask for one or more.")
    # Rounds are screened apart, so one wording may have been endorsed for two constructs.
    items = endorsed.drop_duplicates("text").sort_values(["construct", "id"], ignore_index=True)
    named = items.drop_duplicates("construct")
    constructs = list(map(Construct, named["construct"], named["definition"], strict=True))
    rng, chosen = np.random.default_rng(seed), []
    for construct in constructs:
        rows = items[items["construct"].eq(construct.name)]
        if at_random:
            chosen += list(rows.sample(min(n, len(rows)), random_state=rng).index)
            continue
        others = [other for other in constructs if other is not construct]
        forward, backward = rows[rows["key"].gt(0)], rows[rows["key"].lt(0)]
        n_reversed = min(max(n // 2, n - len(forward)), len(backward))
        for side, size in (forward, n - n_reversed), (backward, n_reversed):
            texts = side["text"].tolist()
            # Judges may endorse what the predictor cannot read, which is then taken as it comes.
            if 0 < size < len(texts) and sum(map(is_english, texts)) >= size:
                side = side.iloc[select_items(texts, construct, size, others=others).index]
            chosen += list(side.index[:size])
    return items.loc[chosen, ["id", "text", "construct", "key", "author"]].reset_index(drop=True)


def compare_with_chance(
    chosen: pd.DataFrame, baseline: pd.DataFrame, *, seed: int = 0
) -> pd.DataFrame:
    """Set each scale's predicted alpha beside that of scales drawn at random from a ledger.

    Returns
    -------
    DataFrame indexed by construct
        The scale's `items`, how many are `reversed`, and its predicted alpha (`chosen`). Then the
        median (`random`), 10th (`low`) and 90th percentile (`high`) for as many of `baseline`'s
        kept English items; these are NaN if it has too few.
    """
    rng, rows = np.random.default_rng(seed), {}
    rivals = baseline[baseline["kept"] & baseline["text"].map(is_english)]
    for name, scale in chosen.groupby("construct", sort=False):
        kept = rivals[rivals["construct"].eq(name)]
        size = len(scale) if len(kept) >= len(scale) else 0  # a shorter scale is no fair rival
        alphas = [_predicted_alpha(kept.sample(size, random_state=rng)) for _ in range(_DRAWS)]
        counts = len(scale), scale["key"].lt(0).sum()
        rows[name] = [*counts, _predicted_alpha(scale), *np.quantile(alphas, [0.5, 0.1, 0.9])]
    columns = ["items", "reversed", "chosen", "random", "low", "high"]
    return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("construct")


def _predicted_alpha(scale: pd.DataFrame) -> float:
    if len(scale) < 2 or not scale["text"].map(is_english).all():
        return np.nan
    return predictor.predict_reliability(scale["text"].tolist(), scale["key"].tolist())
