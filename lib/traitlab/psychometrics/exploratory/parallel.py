"""Parallel analysis: how many dimensions stand out from chance."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.core.progress import progress
from traitlab.data.answers import as_numbers, continuous_columns, pairwise_pearson
from traitlab.psychometrics.correlations.crosstabs import encode, pair_tables
from traitlab.psychometrics.correlations.diagnostics import redundant_columns
from traitlab.psychometrics.correlations.matrices import correlate
from traitlab.psychometrics.correlations.polychoric import correlations, to_matrix
from traitlab.psychometrics.printing import decimals, headed, left_out, noted


@dataclass(frozen=True)
class ParallelAnalysis:
    """The count, the `observed` and `chance` eigenvalues behind it, and the number of people."""

    n_factors: int
    eigenvalues: pd.DataFrame
    n: int
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        title = f"Factors suggested by parallel analysis of {self.n:,} people: {self.n_factors}"
        leading = decimals(self.eigenvalues.head(self.n_factors + 3))
        return headed(self.problems, title, leading, noted(self.notes))


def parallel_analysis(
    answers: pd.DataFrame,
    correlation: str = "polychoric",
    *,
    draws: int = 100,
    quantile: float = 0.95,
    seed: int = 0,
) -> ParallelAnalysis:
    """Count the leading eigenvalues of the correlation matrix that exceed those of chance.

    Chance is each item's answers shuffled among the people who gave them, which keeps its
    distribution and its gaps. The eigenvalues are those of principal components, as Horn's were.

    Parameters
    ----------
    answers : DataFrame of shape (n_people, n_items)
    correlation : {"polychoric", "pearson"}
        If any item is a slider, all correlations are Pearson's.
    draws : int
        The number of shuffles.
    quantile : float
        Which quantile of the shuffles an eigenvalue must exceed.
    """
    if draws < 1 or not 0 <= quantile <= 1:
        raise InputError(
            f"draws is {draws} and quantile {quantile}. Use at least one draw, and a quantile "
            "from 0 to 1."
        )
    answers = as_numbers(answers)
    notes = left_out(answers, listwise=False)
    if correlation == "polychoric" and continuous_columns(answers):
        correlation = "pearson"
        notes += ("Some items are continuous, so all correlations are Pearson's.",)
    observed = np.linalg.eigvalsh(correlate(answers, correlation))[::-1]
    given = answers.notna().to_numpy().T
    if correlation == "polychoric":
        shuffled, n_categories = encode(answers)
    else:
        shuffled = answers.to_numpy().T.copy()
    rng = np.random.default_rng(seed)
    by_chance = []
    for _ in progress(range(draws), "Parallel analysis"):
        for item, answered in zip(shuffled, given, strict=True):
            item[answered] = rng.permutation(item[answered])
        if correlation == "polychoric":
            matrix = to_matrix(correlations(pair_tables(shuffled, n_categories)))
        else:
            matrix = np.nan_to_num(pairwise_pearson(shuffled.T)[0])
        by_chance.append(np.linalg.eigvalsh(matrix)[::-1])
    # Weibull's positions keep the rate of false factors at 1 - quantile even with few draws.
    chance = np.quantile(by_chance, quantile, axis=0, method="weibull")
    factors = pd.RangeIndex(1, len(observed) + 1, name="factor")
    return ParallelAnalysis(
        n_factors=int(np.cumprod(observed > chance).sum()),
        eigenvalues=pd.DataFrame({"observed": observed, "chance": chance}, factors),
        n=int(given.any(axis=0).sum()),
        problems=tuple(redundant_columns(answers)),
        notes=notes,
    )
