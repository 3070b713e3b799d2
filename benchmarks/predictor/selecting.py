"""Tests of `select_items` against real answers."""

from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import percentileofscore
from sources import read_questionnaire

from traitlab.data import public
from traitlab.items.prediction import predictor
from traitlab.items.prediction.selection import select_items
from traitlab.psychometrics.reliability.alpha import alpha
from traitlab.psychometrics.reliability.omega import omega

N_PICKS = 5
SPI_NAMES = {
    "AttentionSeeking": "Attention seeking",
    "EasyGoingness": "Easy-goingness",
    "EmotionalExpressiveness": "Emotional expressiveness",
    "EmotionalStability": "Emotional stability",
    "SelfControl": "Self-control",
    "SensationSeeking": "Sensation seeking",
    "ArtAppreciation": "Art appreciation",
    "WellBeing": "Well-being",
}
HUMOUR = ["Affiliative humor", "Self-enhancing humor", "Aggressive humor", "Self-defeating humor"]
DARK_TRIAD = {"M": "Machiavellianism", "N": "Narcissism", "P": "Psychopathy"}


def left_out_scales(data: Path) -> Iterator[tuple[str, pd.Series, pd.Series, pd.DataFrame]]:
    """Yield a name, texts, scale labels and answers for the inventories of the validation fold."""
    spi = public.read_spi(str(data / "sapa"))
    yield "spi facets", spi.items["text"], spi.items["facet"].replace(SPI_NAMES), spi.answers
    yield "spi domains", spi.items["text"], spi.items["domain"], spi.answers
    texts, answers = read_questionnaire(data, "HSQ")
    yield "HSQ", texts, pd.Series(HUMOUR * 8, texts.index), answers
    texts, answers = read_questionnaire(data, "SD3")
    yield "SD3", texts, texts.index.to_series().str[0].map(DARK_TRIAD), answers


def mixed_pools(
    texts: pd.Series, scales: pd.Series, answers: pd.DataFrame, draws: int = 2
) -> pd.DataFrame:
    """Hide each scale among as many items of other scales, and score the five picks."""
    random, rows = np.random.default_rng(0), []
    for scale, own in scales.dropna().groupby(scales):
        others = scales.dropna().index.difference(own.index)
        for _ in range(draws if len(own) >= N_PICKS else 0):
            pool = random.permutation([*own.index, *random.choice(others, len(own), False)])
            picks = select_items(texts[pool], scale, N_PICKS)
            chosen = list(pool[picks.index])
            rows.append(
                {
                    "scale": scale,
                    "belong": np.isin(chosen, own.index).mean(),
                    "alpha": alpha(answers[chosen], list(picks["key"])).value,
                    "predicted alpha": predictor.predict_reliability(picks["text"], picks["key"]),
                    "minority key": _minority(picks["key"]),
                    "closest pair": _closest_pair(picks["text"]),
                }
            )
    return pd.DataFrame(rows).groupby("scale").mean()


def machine_items(data: Path) -> pd.DataFrame:
    """Rank each Big Five trait's five picks among all five-item subsets, by observed omega."""
    items = pd.read_csv(data / "machine_items" / "items.csv", index_col="item")
    answers = pd.read_csv(data / "machine_items" / "responses.csv")
    answers, rows = answers[answers["author_keeps"].astype(bool)], {}
    for trait in ("agreeableness", "conscientiousness", "extraversion", "neuroticism", "openness"):
        own = items[items["construct"] == trait]
        subsets = [own.loc[list(names)] for names in combinations(own.index, N_PICKS)]
        omegas = np.array([omega(answers[s.index], list(s["key"])).value for s in subsets])
        picks = select_items(own["text"], trait, N_PICKS)
        chosen = answers[own.index[picks.index]]
        observed = omega(chosen, list(picks["key"])).value
        rows[trait] = {
            "percentile": percentileofscore(omegas.round(6), round(observed, 6), "mean", "omit"),
            "omega": observed,
            "median omega of subsets": np.nanmedian(omegas),
            "predicted alpha": predictor.predict_reliability(picks["text"], picks["key"]),
            "observed alpha": alpha(chosen, list(picks["key"])).value,
            "closest pair": _closest_pair(picks["text"]),
            "closest pair of subsets": np.mean([_closest_pair(s["text"]) for s in subsets]),
            "minority key": _minority(picks["key"]),
            "keys as the author's": np.mean(
                picks["key"].to_numpy() == own["key"].iloc[picks.index]
            ),
        }
    return pd.DataFrame(rows).T


def _closest_pair(texts: pd.Series) -> float:
    meanings = predictor.embed(texts)
    return float(np.triu(meanings @ meanings.T, 1).max())


def _minority(keys: pd.Series) -> int:
    return min((keys == 1).sum(), (keys == -1).sum())
