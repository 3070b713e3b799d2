"""What the judges' ratings come to: the items that all endorse, and their agreement."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.items.fielding.ratings import RATINGS
from traitlab.psychometrics.reliability.kappa import kappa


@dataclass(frozen=True)
class Agreement:
    """What the judges endorse, and how well they agree.

    Attributes
    ----------
    endorsed : DataFrame
        The candidates that every judge endorsed in the same direction, which is their `key`.
    outcome : Series indexed by id
        "endorsed", "rejected", "judges disagree" or "not rated by all".
    n_rated : int
        How many candidates every judge rated.
    kappa, interval : float, (float, float)
        Cohen's kappa for accepting against rejecting, with its 95% interval; NaN if a judge
        accepted all or none. Of more than two judges, the pair that agrees least.
    table : DataFrame of shape (3, 3)
        That pair's ratings against each other.
    """

    endorsed: pd.DataFrame
    outcome: pd.Series
    n_rated: int
    kappa: float
    interval: tuple[float, float]
    table: pd.DataFrame

    def __repr__(self) -> str:
        low, high = self.interval
        strength = (
            "Cohen's kappa is undefined, because a judge accepted every item or none."
            if np.isnan(self.kappa)
            else f"Cohen's kappa is {self.kappa:.2f} (95% CI {low:.2f} to {high:.2f})."
        )
        return (
            f"Every judge rated {self.n_rated} of {len(self.outcome)} items and endorsed "
            f"{len(self.endorsed)} ({len(self.endorsed) / self.n_rated:.1%}). {strength}"
        )


def ready(verdicts: pd.DataFrame, n_judges: int = 2) -> bool:
    """Say whether `n_judges` (two at least) have begun, and an item has all their ratings."""
    return verdicts.shape[1] >= max(n_judges, 2) and not verdicts.dropna().empty


def progress(verdicts: pd.DataFrame) -> str:
    """Say who has rated how many items."""
    counts = [f"{judge} has rated {n} of {len(verdicts)}" for judge, n in verdicts.count().items()]
    return f"{'; '.join(counts) or 'Nobody has rated these items yet'}."


def agreement(candidates: pd.DataFrame, verdicts: pd.DataFrame) -> Agreement:
    """Keep what every judge endorses in the same direction, and measure their agreement.

    Parameters
    ----------
    candidates : DataFrame with the column `id`
    verdicts : DataFrame of shape (n_candidates, n_judges)
        As `ratings.read_ratings` returns it.
    """
    verdicts = verdicts.reindex(candidates["id"].unique())
    if not ready(verdicts):
        raise InputError(
            f"Agreement needs items that two judges have both rated. {progress(verdicts)}"
        )
    rated = verdicts.dropna().astype(int)
    is_unanimous, direction = rated.nunique(axis=1).eq(1), rated.iloc[:, 0]
    outcome = pd.Series("not rated by all", index=verdicts.index.rename("id"), name="outcome")
    outcome[rated.index] = np.select(
        [~is_unanimous, direction.eq(0)], ["judges disagree", "rejected"], "endorsed"
    )
    endorsed = candidates[candidates["id"].map(outcome).eq("endorsed")]
    endorsed = endorsed.assign(key=endorsed["id"].map(direction).astype(int))

    kappas = {pair: _kappa(rated[list(pair)].ne(0)) for pair in combinations(rated.columns, 2)}
    pair = min(kappas, key=lambda pair: np.nan_to_num(kappas[pair][0], nan=np.inf))
    table = pd.crosstab(*(rated[judge] for judge in pair))
    table = table.reindex(index=RATINGS.values(), columns=RATINGS.values(), fill_value=0)
    table.index, table.columns = ([f"{judge}: {word}" for word in RATINGS] for judge in pair)
    return Agreement(endorsed, outcome, len(rated), *kappas[pair], table)


def _kappa(accepts: pd.DataFrame) -> tuple[float, tuple[float, float]]:
    if accepts.nunique().min() < 2:
        return np.nan, (np.nan, np.nan)
    result = kappa(accepts.iloc[:, 0], accepts.iloc[:, 1])
    return result.value, result.interval
