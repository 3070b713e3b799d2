"""Which items go to the judges, and which of their picks make the scales."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.items.constructs import Construct
from traitlab.items.prediction import predictor
from traitlab.items.prediction.selection import select_items

SHOWN = ["id", "text", "construct", "key", "predicted_fit", "flags"]
PREDICTED = "Fit, keys and reliability are predicted from wording."
UNRATED = "Automatic screening stands in for the judges."
_DRAWS = 40


def rank_items(ledger: pd.DataFrame) -> pd.DataFrame:
    """Order each construct's kept items by predicted fit, with flagged items after the rest."""
    kept = ledger[ledger["kept"]]
    constructs = pd.factorize(kept["construct"])[0]
    order = np.lexsort((-kept["predicted_fit"], kept["flags"].ne(""), constructs))
    return kept.iloc[order][SHOWN].reset_index(drop=True)


def shortlist(ledger: pd.DataFrame, n: int, *, ranked: bool = True) -> pd.DataFrame:
    """Take up to `n` kept items a construct for judges to rate.

    Ranked, the best of each key take turns. Unranked, as in the paper, they come as drawn.
    """
    if not ledger["kept"].any():
        raise InputError(
            "No item passed the screen; the funnel shows why. Draw more samples, give the "
            "constructs definitions, or tune a larger model."
        )
    items = rank_items(ledger) if ranked else ledger[ledger["kept"]][SHOWN]
    turn = items.groupby(["construct", "key"] if ranked else "construct").cumcount()
    taken = items.loc[turn.sort_values(kind="stable").index].groupby("construct").head(n)
    return taken.sort_index().reset_index(drop=True)


def automatic_verdicts(candidates: pd.DataFrame) -> pd.DataFrame:
    """Stand in for two judges with two checks, each of which rejects a construct's worst fifth.

    One goes by the predicted fit to the construct, the other by the predicted correlation with
    the construct's other candidates. Neither can tell sense from nonsense.
    """
    items = candidates.set_index("id")
    company = pd.Series(0.0, items.index)
    for _, rows in items.groupby("construct"):
        signs = rows["key"].to_numpy()
        predicted = predictor.predict_correlations(rows["text"].tolist()).to_numpy()
        company[rows.index] = signs * (predicted @ signs)
    scores = pd.DataFrame({"automatic fit": items["predicted_fit"], "automatic company": company})
    passed = scores.groupby(items["construct"]).rank(pct=True) > 0.2
    return passed.mul(items["key"], axis=0).astype(float)


def choose_scales(
    items: pd.DataFrame,
    constructs: Sequence[Construct],
    n: int,
    *,
    at_random: bool = False,
    seed: int = 0,
) -> pd.DataFrame:
    """Take `n` of each construct's items, or all if it has no more.

    `select_items` chooses, unless they are drawn `at_random` as in the paper. Keys stay as given,
    since judges may have set them.
    """
    _check_size(n)
    rng = np.random.default_rng(seed)
    scales = []
    for construct in constructs:
        rows = items[items["construct"] == construct.name]
        if len(rows) > n and at_random:
            rows = rows.sample(n, random_state=rng)
        elif len(rows) > n:
            others = [other for other in constructs if other is not construct]
            rows = rows.iloc[select_items(rows["text"].tolist(), construct, n, others=others).index]
        scales.append(rows)
    return pd.concat(scales, ignore_index=True)


def compare_with_chance(
    chosen: pd.DataFrame, constructs: Sequence[Construct], baseline: pd.DataFrame, *, seed: int = 0
) -> pd.DataFrame:
    """Set each scale's predicted alpha beside that of scales drawn at random from a ledger.

    Returns
    -------
    DataFrame indexed by construct
        `items` and `chosen` (the scale's size and predicted alpha), and the median (`random`),
        10th (`low`) and 90th percentile (`high`) for as many of `baseline`'s kept items;
        these are NaN if it has too few.
    """
    rng, rows = np.random.default_rng(seed), {}
    for name in (construct.name for construct in constructs):
        scale = chosen[chosen["construct"] == name]
        kept = baseline[baseline["kept"] & baseline["construct"].eq(name)]
        size = len(scale) if len(kept) >= len(scale) else 0  # a shorter scale is no fair rival
        alphas = [_predicted_alpha(kept.sample(size, random_state=rng)) for _ in range(_DRAWS)]
        rows[name] = [len(scale), _predicted_alpha(scale), *np.quantile(alphas, [0.5, 0.1, 0.9])]
    columns = ["items", "chosen", "random", "low", "high"]
    return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("construct")


def summary(alphas: pd.DataFrame, n: int) -> str:
    """Put the result of `compare_with_chance` into words, naming scales of fewer than `n` items."""
    compared = alphas.dropna()
    short = ", ".join(f"{name} ({size})" for name, size in alphas["items"].items() if size < n)
    means = (
        f"The scales' mean predicted alpha is {compared['chosen'].mean():.2f}, against "
        f"{compared['random'].mean():.2f} for random, unrated items of the paper's recipe."
    )
    lack = f" Too few items were endorsed for {short}."
    return (means * (len(compared) > 0) + lack * bool(short)).strip()


def _predicted_alpha(scale: pd.DataFrame) -> float:
    if len(scale) < 2:
        return np.nan
    return predictor.predict_reliability(scale["text"].tolist(), scale["key"].tolist())


def _check_size(n: int) -> None:
    if n < 1:
        raise InputError(f"A scale cannot have {n} items. Ask for one or more.")
