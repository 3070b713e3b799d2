"""Cronbach's alpha, and what each item does for its scale."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtri

from traitlab.data.answers import as_numbers, check_answers
from traitlab.psychometrics.keys import Keys, cronbach, key_scale
from traitlab.psychometrics.printing import headed, left_out, listed, noted
from traitlab.psychometrics.reliability.green_yang import one_factor

MAX_ANALYSED = 100


@dataclass(frozen=True)
class Alpha:
    """Cronbach's alpha, its 95% interval, the people used and the items that were reversed.

    `n_total` counts the rows given. `problems` are reasons for distrust, and `notes` say who was
    left out and whether the scale's direction is arbitrary.
    """

    value: float
    interval: tuple[float, float]
    n: int
    reversed: list
    n_total: int
    problems: tuple[str, ...]
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        low, high = self.interval
        text = f"Alpha {self.value:.3f}, 95% interval {low:.3f} to {high:.3f}, {self.n:,} people."
        text += f" Reversed: {listed(self.reversed, 50)}." if self.reversed else ""
        return headed(self.problems, text, noted(self.notes))


def alpha(answers: pd.DataFrame, keys: Keys = None) -> Alpha:
    """Cronbach's alpha of the sum score, with Feldt's interval, from complete rows.

    Parameters
    ----------
    answers : DataFrame of shape (n_people, n_items)
    keys : dict, Series or list of 1 and -1, optional
        Without keys, items that oppose the majority on the first component are reversed.
    """
    complete = check_answers(answers, listwise=True)
    keying, (n, n_items) = key_scale(complete, keys), complete.shape
    value = cronbach(np.cov(complete.to_numpy() * keying.signs, rowvar=False))
    low, high = 1 - (1 - value) * fdtri(n - 1, (n - 1) * (n_items - 1), [0.975, 0.025])
    return Alpha(
        value=value,
        interval=(float(low), float(high)),
        n=n,
        reversed=complete.columns[keying.signs < 0].tolist(),
        n_total=len(answers),
        problems=keying.problems,
        notes=(*left_out(as_numbers(answers), listwise=True), *keying.notes),
    )


def item_analysis(answers: pd.DataFrame, keys: Keys = None) -> pd.DataFrame:
    """Describe each item of one scale, and what the scale would be without it.

    Parameters
    ----------
    answers, keys
        As for `alpha`.

    Returns
    -------
    DataFrame indexed by item
        `key`; from all answers as given, `n`, `missing` (a share), `mean`, `sd`, `floor` and
        `ceiling` (shares at the lowest and highest code of the scale); from complete rows after
        reversal, `item_rest` (the Pearson correlation with the sum of the other items),
        `alpha_if_dropped` and `omega_if_dropped`; and `share_<code>` for each code. A reliability
        is NaN where the remaining items cannot give one.
    """
    complete = check_answers(answers, listwise=True, max_items=MAX_ANALYSED)
    answers, items = as_numbers(answers), complete.columns
    signs = key_scale(complete, keys).signs
    keyed = complete * signs
    covariances = np.cov(keyed.to_numpy(), rowvar=False)
    variances, with_total = np.diag(covariances), covariances.sum(axis=0)
    rest_variances = covariances.sum() - 2 * with_total + variances
    rests = [np.delete(np.arange(len(items)), item) for item in range(len(items))]
    shares = answers.apply(pd.Series.value_counts, normalize=True).fillna(0).sort_index().T
    table = {
        "key": signs,
        "n": answers.count(),
        "missing": answers.isna().mean(),
        "mean": answers.mean(),
        "sd": answers.std(),
        "floor": shares.iloc[:, 0],
        "ceiling": shares.iloc[:, -1],
        "item_rest": (with_total - variances) / np.sqrt(variances * rest_variances),
        "alpha_if_dropped": [cronbach(covariances[np.ix_(rest, rest)]) for rest in rests],
        "omega_if_dropped": [one_factor(keyed.iloc[:, rest]).omega for rest in rests]
        if len(items) > 3
        else np.nan,
    }
    return pd.DataFrame(table, items).join(shares.rename(columns="share_{:.0f}".format))
