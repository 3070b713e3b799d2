"""What the judges' ratings come to: the items that all endorse, and their agreement."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from traitlab.items.fielding.offers import offered
from traitlab.items.fielding.ratings import RATINGS, check_judges, read_ratings
from traitlab.psychometrics.reliability.kappa import kappa


@dataclass(frozen=True)
class Agreement:
    """What the judges endorse, and how well they agree.

    Attributes
    ----------
    endorsed : DataFrame
        The candidates that every judge endorsed in the same direction, which is their `key`.
    outcome : Series indexed by id
        "endorsed", "rejected", "judges disagree" or, while its round is unfinished,
        "not rated by all".
    n_rated : int
        How many candidates belong to rounds that every judge has finished.
    kappa, interval : float, (float, float)
        Cohen's kappa for accepting against rejecting, with its 95% interval; NaN if a judge
        accepted all or none. Of more than two judges, the pair that agrees least.
    table : DataFrame of shape (3, 3)
        That pair's ratings against each other.
    judges : tuple of str
    progress : str
        Who has rated how many items, and whom the study is waiting for.
    stand_in : str
        What tables and figures must say if the judges are not people.
    """

    endorsed: pd.DataFrame
    outcome: pd.Series
    n_rated: int
    kappa: float
    interval: tuple[float, float]
    table: pd.DataFrame
    judges: tuple[str, ...] = ()
    progress: str = ""
    stand_in: str = ""

    @property
    def share(self) -> float:
        """The share of the rated items that every judge endorsed."""
        return len(self.endorsed) / self.n_rated if self.n_rated else np.nan

    def __repr__(self) -> str:
        if not self.n_rated:
            return f"No result is shown until every judge has finished. {self.progress}"
        low, high = self.interval
        strength = (
            "Cohen's kappa is undefined, because a judge accepted every item or none."
            if np.isnan(self.kappa)
            else f"Cohen's kappa is {self.kappa:.2f} (95% CI {low:.2f} to {high:.2f})."
        )
        return (
            f"Of {self.n_rated} items, every judge endorsed {len(self.endorsed)} "
            f"({self.share:.1%}). {strength} {self.progress}"
        ).strip()


def collect_ratings(folder: str | Path, judges: Sequence[str]) -> Agreement:
    """Read the ratings in `folder`, and keep the items that all `judges` endorse.

    Items that were offered together form a round. A round counts once every judge has rated all
    of it, and until then the result holds nothing of its ratings. Ratings under other names are
    mentioned and not counted.
    """
    check_judges(judges, least=2)
    items = offered(folder)
    everybody = read_ratings(items, folder)
    verdicts = everybody.reindex(columns=list(judges))
    is_whole = verdicts.notna().all(axis=1).groupby(items["round"].to_numpy()).transform("all")
    counts = [f"{judge} has rated {n} of {len(items)}" for judge, n in verdicts.count().items()]
    progress = [] if is_whole.all() else [f"{'; '.join(counts)}."]
    if is_whole.any() and not is_whole.all():
        progress.append(f"{(~is_whole).sum()} items wait until every judge has finished them.")
    if len(others := everybody.columns.difference(list(judges))):
        progress.append(f"Not counted, as `judges` does not name them: {', '.join(others)}.")
    return replace(agreement(items, verdicts[is_whole]), progress=" ".join(progress))


def agreement(candidates: pd.DataFrame, verdicts: pd.DataFrame) -> Agreement:
    """Keep what every judge endorses in the same direction, and measure their agreement.

    Parameters
    ----------
    candidates : DataFrame with the column `id`
    verdicts : DataFrame of shape (n_candidates, n_judges)
        As `ratings.read_ratings` returns it, with two judges or more.
    """
    verdicts = verdicts.reindex(candidates["id"].unique())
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
    return Agreement(endorsed, outcome, len(rated), *kappas[pair], table, tuple(rated.columns))


def _kappa(accepts: pd.DataFrame) -> tuple[float, tuple[float, float]]:
    if accepts.nunique().min() < 2:
        return np.nan, (np.nan, np.nan)
    result = kappa(accepts.iloc[:, 0], accepts.iloc[:, 1])
    return result.value, result.interval
