"""Agreement between two judges."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from traitlab.core.errors import InputError


@dataclass(frozen=True)
class Kappa:
    """Cohen's kappa, its 95% interval, the share of plain agreement, and the things judged."""

    value: float
    interval: tuple[float, float]
    agreement: float
    n: int

    def __repr__(self) -> str:
        agreed = f"The judges agreed on {self.agreement:.1%} of {self.n:,}."
        if np.isnan(self.value):
            return f"Kappa is undefined, as both judges gave one label to everything. {agreed}"
        low, high = self.interval
        return f"Kappa {self.value:.3f}, 95% interval {low:.3f} to {high:.3f}. {agreed}"


def kappa(first: Collection, second: Collection) -> Kappa:
    """Cohen's unweighted kappa, with the large-sample interval of Fleiss, Cohen and Everitt.

    Parameters
    ----------
    first, second : sequence of shape (n_things,)
        Each judge's labels in the same order; two Series are paired by their index. Things that
        either judge left unlabelled are dropped.
    """
    if len(first) != len(second):
        raise InputError(
            f"One judge has {len(first)} labels and the other {len(second)}. Give both for the "
            "same things, with NaN where a label is missing."
        )
    if isinstance(first, pd.Series) and isinstance(second, pd.Series):
        if set(first.index) != set(second.index):
            raise InputError("The judges' Series have different indexes. Index both by the thing.")
        first, second = first.align(second)
    labels = pd.DataFrame({"first": list(first), "second": list(second)}, dtype=object).dropna()
    n = len(labels)
    if n == 0:
        raise InputError("Nothing was labelled by both judges. Have them judge the same things.")
    codes, kinds = pd.factorize(labels.to_numpy().ravel())
    a, b = codes.reshape(n, 2).T
    if len(kinds) == 1:
        return Kappa(np.nan, (np.nan, np.nan), 1.0, n)
    share_a, share_b = (np.bincount(judge, minlength=len(kinds)) / n for judge in (a, b))
    agreement, chance = np.mean(a == b), share_a @ share_b
    value = (agreement - chance) / (1 - chance)
    influence = ((a == b) - (1 - value) * (share_b[a] + share_a[b])) / (1 - chance)
    margin = ndtri(0.975) * influence.std() / np.sqrt(n)
    interval = (float(max(value - margin, -1)), float(min(value + margin, 1)))
    return Kappa(float(value), interval, float(agreement), n)
