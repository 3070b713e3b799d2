"""People's scores: keyed means, linear factor scores, and T-scores and percentiles."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.data.answers import as_numbers, check_answers
from traitlab.psychometrics.keys import keyed_items, reverse
from traitlab.psychometrics.people import beside
from traitlab.psychometrics.printing import decimals, listed, noted

MIN_ANSWERED = 0.8
_FEWEST_FOR_NORMS = 20
_ROWS_AT_ONCE = 5000


def score_weights(
    loadings: np.ndarray, uniqueness: np.ndarray, *, bartlett: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """The weights that turn z-scores into regression or Bartlett scores of uncorrelated factors.

    Parameters
    ----------
    loadings : ndarray of shape (..., n_items, n_factors)
    uniqueness : ndarray of shape (..., n_items)

    Returns
    -------
    weights : ndarray of shape (..., n_items, n_factors)
    errors : ndarray of shape (..., n_factors, n_factors)
        The covariances of the scores' errors.
    """
    weighted = loadings / uniqueness[..., None]
    prior = np.eye(loadings.shape[-1], dtype=weighted.dtype) * (not bartlett)
    errors = np.linalg.inv(prior + loadings.mT @ weighted)
    return weighted @ errors, errors


def regression_scores(z: np.ndarray, loadings: np.ndarray, uniqueness: np.ndarray) -> np.ndarray:
    """Score uncorrelated factors from each person's own answers; `z` has NaN for the others."""
    given, n_factors = ~np.isnan(z), loadings.shape[1]
    z, weighted = np.where(given, z, 0), loadings / uniqueness[:, None]
    scores = z @ score_weights(loadings, uniqueness)[0]
    information = (weighted[:, :, None] * loadings[:, None]).reshape(len(loadings), -1)
    gappy = np.flatnonzero(~given.all(axis=1))
    for rows in np.array_split(gappy, len(gappy) // _ROWS_AT_ONCE + 1):
        precision = (given[rows] @ information).reshape(len(rows), n_factors, n_factors)
        pull = (z[rows] @ weighted)[..., None]
        scores[rows] = np.linalg.solve(np.eye(n_factors) + precision, pull)[..., 0]
    return scores


@dataclass(frozen=True)
class ScaleScores:
    """Keyed means.

    Attributes
    ----------
    means : DataFrame of shape (n_people, n_scales)
        NaN where a person answered too few of the scale's items.
    answered : DataFrame of shape (n_people, n_scales)
        How many answers each mean rests on.
    notes : tuple of str
        How items were reversed, and who got no score.
    """

    means: pd.DataFrame
    answered: pd.DataFrame
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        summary = decimals(_describe(self.means))
        return f"Keyed means of {len(self.means):,} people\n\n{summary}\n\n{noted(self.notes)}"


def score_scales(
    answers: pd.DataFrame,
    items: pd.DataFrame,
    *,
    min_answered: float = MIN_ANSWERED,
    scale: tuple[float, float] | None = None,
) -> ScaleScores:
    """Give each person the mean of each scale's items, after reversing those keyed -1.

    Parameters
    ----------
    answers : DataFrame of shape (n_people, n_columns)
    items : DataFrame indexed by item
        With the columns `domain` (the item's scale) and `key`.
    min_answered : float
        The share of a scale's items that a person must answer. The mean is of those answered.
    scale : (lowest, highest), optional
        The ends of the response scale; a reversed answer is their sum less the answer. By default
        they are the extremes of each scale's answers, so give them to score a few people.
    """
    if not 0 < min_answered <= 1:
        raise InputError(f"min_answered is {min_answered!r}. Give a share above 0, up to 1.")
    items = keyed_items(items, answers)
    if (unkeyed := items.index[items["key"].isna()]).size:
        raise InputError(f"{listed(unkeyed)} have no key. Give each 1, or -1 if it is reversed.")
    answers = as_numbers(answers[items.index])
    _check_codes(answers, scale)
    ends: dict[float, list] = {}
    means, answered, unscored = {}, {}, []
    for name, keys in items.groupby("domain", sort=False)["key"]:
        own = answers[keys.index]
        low, high = scale or (own.min(axis=None), own.max(axis=None))
        if (keys < 0).any():
            ends.setdefault(low + high, []).append(name)
        answered[name] = own.count(axis=1)
        enough = answered[name] >= min_answered * len(keys) - 1e-9
        means[name] = reverse(own, keys, (low, high)).mean(axis=1).where(enough)
        if not enough.all():
            unscored.append(f"{(~enough).sum():,} for {name}")
    notes = [f"Reversed items of {listed(of)} count as {x:g} - answer." for x, of in ends.items()]
    if unscored:
        notes.append(
            f"People who answered under {min_answered:.0%} of a scale's items have no score: "
            f"{listed(unscored)}."
        )
    return ScaleScores(pd.DataFrame(means), pd.DataFrame(answered), tuple(notes))


def _check_codes(answers: pd.DataFrame, scale: tuple[float, float] | None) -> None:
    if scale is None:
        if len(answers) < _FEWEST_FOR_NORMS:
            raise InputError(
                f"{len(answers)} people are too few to show the ends of the response scale. "
                "Give them, such as scale=(1, 5)."
            )
        varied = answers.loc[:, answers.nunique() > 1]
        check_answers(varied, min_items=1, continuous=True)
        return
    outside = (answers < scale[0]) | (answers > scale[1])
    for item in answers.columns[outside.any()][:1]:
        raise InputError(
            f"Item {item!r} has the answer {answers[item][outside[item]].iloc[0]:g}, outside the "
            f"scale from {scale[0]:g} to {scale[1]:g}. If it means no answer, make it NaN."
        )


@dataclass(frozen=True)
class Norms:
    """Scores set beside those of a reference sample.

    Attributes
    ----------
    t : DataFrame of shape (n_people, n_scales)
        Linear T-scores: the reference has mean 50 and standard deviation 10.
    percentiles : DataFrame of shape (n_people, n_scales)
        The percentage of the reference that scores lower, with ties counted as half.
    table : DataFrame
        The reference's `n`, `mean`, `sd` and five percentiles, by group if any and by scale.
    notes : tuple of str
    """

    t: pd.DataFrame
    percentiles: pd.DataFrame
    table: pd.DataFrame
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return f"Norms\n\n{decimals(self.table)}\n\n{noted(self.notes)}".rstrip()


def norms(
    scores: pd.DataFrame | pd.Series,
    group: pd.Series | None = None,
    *,
    reference: pd.DataFrame | pd.Series | None = None,
    reference_group: pd.Series | None = None,
) -> Norms:
    """Turn scores into T-scores and percentiles, within each person's group if one is given.

    Parameters
    ----------
    scores : DataFrame of shape (n_people, n_scales), or Series
    group : Series beside `scores`, optional
    reference, reference_group : optional
        The scores and groups of the norm sample; by default the people themselves.
    """
    scores = as_numbers(scores.to_frame() if isinstance(scores, pd.Series) else scores)
    if reference is None:
        reference, reference_group = scores, group
    reference = pd.DataFrame(reference)
    if (absent := scores.columns.difference(reference.columns)).size:
        raise InputError(f"The reference has no scores of {listed(absent)}. Add those columns.")
    if (group is None) != (reference_group is None):
        raise InputError("Norms by group need both `group` and `reference_group`. Give both.")
    reference = as_numbers(reference[scores.columns])
    ours, theirs = (
        pd.Series("all", table.index) if labels is None else beside(labels, table, "group")
        for labels, table in ((group, scores), (reference_group, reference))
    )
    t, percentiles = np.full((2, *scores.shape), np.nan)
    tables = {}
    for label, norm in reference.groupby(pd.Index(theirs), observed=True):
        tables[label], rows = _describe(norm), ours.isin([label]).to_numpy()
        for column, name in enumerate(scores):
            ordered, own = np.sort(norm[name].dropna()), scores[name].to_numpy()[rows]
            if len(ordered) < _FEWEST_FOR_NORMS or ordered[0] == ordered[-1]:
                continue
            t[rows, column] = 50 + 10 * (own - ordered.mean()) / ordered.std(ddof=1)
            # Means of the same answers in another order can differ in their last digit.
            ranks = ordered.searchsorted(own - 1e-9) + ordered.searchsorted(own + 1e-9)
            percentiles[rows, column] = np.where(np.isnan(own), np.nan, 50 * ranks / len(ordered))
    reason = f"a norm needs {_FEWEST_FOR_NORMS} people whose scores vary"
    if np.isnan(t).all():
        raise InputError(f"Nobody can be normed: {reason}. Give a larger `reference`.")
    unnormed = (np.isnan(t) & scores.notna().to_numpy()).any(axis=1).sum()
    lost = f"{unnormed:,} people lack a T-score, as they have no group or a small one: {reason}."
    return Norms(
        t=pd.DataFrame(t, scores.index, scores.columns),
        percentiles=pd.DataFrame(percentiles, scores.index, scores.columns),
        table=tables["all"] if group is None else pd.concat(tables, names=["group", "scale"]),
        notes=(lost,) if unnormed else (),
    )


def _describe(scores: pd.DataFrame) -> pd.DataFrame:
    quantiles = scores.quantile([0.05, 0.25, 0.5, 0.75, 0.95]).T.rename(columns="{:.0%}".format)
    moments = pd.DataFrame({"n": scores.count(), "mean": scores.mean(), "sd": scores.std()})
    return moments.join(quantiles).rename_axis("scale")
