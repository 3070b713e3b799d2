"""Cronbach's alpha, and what each item does for its scale."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtri

from traitlab.core.errors import InputError
from traitlab.data.answers import as_numbers, check_answers, continuous_columns
from traitlab.psychometrics.correlations.diagnostics import redundant_columns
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
        Ratings or sliders.
    keys : dict, Series or list of 1 and -1, optional
        Without keys, items that oppose the majority on the first component are reversed.
    """
    complete = check_answers(answers, listwise=True, continuous=True)
    require_one_scale(complete)
    keying, (n, n_items) = key_scale(complete, keys), complete.shape
    covariances = np.cov(complete.to_numpy() * keying.signs, rowvar=False)
    value = cronbach(covariances)
    return Alpha(
        value=value,
        interval=feldt(value, n, n_items),
        n=n,
        reversed=complete.columns[keying.signs < 0].tolist(),
        n_total=len(answers),
        problems=(
            *redundant_columns(complete),
            *keying.problems,
            *_opposed(covariances, complete.columns, n),
        ),
        notes=(*left_out(as_numbers(answers), listwise=True), *keying.notes),
    )


def feldt(value: float, n: int, n_items: int) -> tuple[float, float]:
    """The 95% interval of an alpha."""
    low, high = 1 - (1 - value) * fdtri(n - 1, (n - 1) * (n_items - 1), [0.975, 0.025])
    return float(low), float(high)


def item_analysis(answers: pd.DataFrame, keys: Keys = None) -> pd.DataFrame:
    """Describe each item of one scale, and what the scale would be without it.

    Parameters
    ----------
    answers, keys
        As for `alpha`.

    Returns
    -------
    DataFrame indexed by item
        `key`; from all answers as given, `n`, `missing` (a share), `mean`, `sd`, `skew`, excess
        `kurtosis`, `floor` and `ceiling` (shares at the lowest and highest code of the scale);
        from the `n_complete` people who skipped no item, after reversal, `item_rest` (the Pearson
        correlation with the sum of the other items), `alpha_if_dropped` and `omega_if_dropped`;
        and for ratings `share_<code>` for each code. A reliability is NaN where the remaining
        items cannot give one. The `attrs` hold `problems` and `notes`, as `alpha` gives them.
    """
    complete = check_answers(answers, listwise=True, max_items=MAX_ANALYSED, continuous=True)
    answers, summary = as_numbers(answers), alpha(answers, keys)
    signs = np.where(complete.columns.isin(summary.reversed), -1, 1)
    keyed, ratings = complete * signs, not continuous_columns(answers)
    table = describe_items(answers, signs, keyed.cov().to_numpy())
    table.insert(table.columns.to_list().index("item_rest"), "n_complete", len(complete))
    table["omega_if_dropped"] = [
        one_factor(keyed.drop(columns=[item])).omega if ratings and len(signs) > 3 else np.nan
        for item in keyed
    ]
    if ratings:
        shares = answers.apply(pd.Series.value_counts, normalize=True).fillna(0).sort_index().T
        table = table.join(shares.rename(columns="share_{:.0f}".format))
    table.attrs = {"problems": summary.problems, "notes": summary.notes}
    return table.rename_axis(columns="SEE attrs['problems']" if summary.problems else None)


def describe_items(
    answers: pd.DataFrame, signs: np.ndarray, covariances: np.ndarray
) -> pd.DataFrame:
    """Each item's distribution as answered, and its part in the keyed items' `covariances`."""
    rests = [np.delete(np.arange(len(signs)), item) for item in range(len(signs))]
    table = {
        "key": signs,
        "n": answers.count(),
        "missing": answers.isna().mean(),
        "mean": answers.mean(),
        "sd": answers.std(),
        "skew": answers.skew(),
        "kurtosis": answers.kurt(),
        "floor": (answers == answers.min(axis=None)).sum() / answers.count(),
        "ceiling": (answers == answers.max(axis=None)).sum() / answers.count(),
        "item_rest": item_rest(covariances),
        "alpha_if_dropped": [cronbach(covariances[np.ix_(rest, rest)]) for rest in rests],
    }
    return pd.DataFrame(table, answers.columns)


def item_rest(covariances: np.ndarray) -> np.ndarray:
    """Each item's correlation with the sum of the others."""
    variances, with_total = np.diag(covariances), covariances.sum(axis=0)
    rest_variances = covariances.sum() - 2 * with_total + variances
    return (with_total - variances) / np.sqrt(variances * rest_variances.clip(1e-12))


def require_one_scale(answers: pd.DataFrame) -> None:
    """Refuse an age or an id among ratings, which passes as a slider and would decide the sum."""
    widths = answers.max() - answers.min()
    if continuous_columns(answers) and widths.max() > 3 * widths.quantile(0.5, "lower"):
        wide = answers[widths.idxmax()]
        raise InputError(
            f"Item {wide.name!r} looks continuous: it runs from {wide.min():g} to {wide.max():g}, "
            "far "
            "beyond the other items, and would dominate their sum. Leave it out, or put all items "
            "on one scale."
        )


def _opposed(covariances: np.ndarray, items: pd.Index, n: int) -> list[str]:
    if (opposed := items[item_rest(covariances) < -3 / np.sqrt(n)]).empty:
        return []
    return [
        f"As keyed, {listed(opposed)} correlate against the other items, which lowers alpha. "
        "Check the keys."
    ]
