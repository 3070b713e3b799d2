"""Judging a model on people it has not seen: splits, z-scores, agreement and intervals."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from traitlab.core.errors import check_seed

USED_VARIANCE = 0.1  # a latent is in use if its mean varies more than this over people
_TEST_TO_TRAINING = 0.25


@dataclass(frozen=True)
class Splits:
    """Row numbers, each of shape (runs, n_rows); within a run the three parts share nobody."""

    training: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    def seen(self, run: int) -> np.ndarray:
        """Return the 80% of the rows that are not the run's test part."""
        return np.concatenate([self.training[run], self.validation[run]])


def split_people(n_people: int, runs: int, seed: int) -> Splits:
    """Split 80/20 for the test part, and the rest 80/20 for validation, anew for each run."""
    check_seed(seed)
    orders = [np.random.default_rng([seed, run, 4]).permutation(n_people) for run in range(runs)]
    cuts = [round(0.64 * n_people), round(0.8 * n_people)]
    return Splits(*np.split(np.array(orders, dtype="int32"), cuts, axis=1))


def moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each item's mean and SD over those who answered; an SD of 0 is given as 1."""
    answered = ~np.isnan(values)
    count = answered.sum(axis=0).clip(min=1)
    filled = np.where(answered, values, 0)
    mean = filled.sum(axis=0, dtype=float) / count
    variance = np.square(filled).sum(axis=0, dtype=float) / count - mean**2
    spread = np.sqrt(np.where(variance > 1e-9, variance, 1))
    return mean.astype("float32"), spread.astype("float32")


def z_scores(values: np.ndarray, like: np.ndarray | None = None) -> np.ndarray:
    """Standardise each item by its own mean and SD, or by those in `like`. NaN stays NaN."""
    mean, spread = moments(values if like is None else like)
    return (values - mean) / spread


def zero_filled(values: np.ndarray) -> np.ndarray:
    """Put 0, the mean of a z-score, where there is no answer."""
    return np.where(np.isnan(values), 0, values)


@dataclass(frozen=True)
class Agreement:
    """A model's reconstruction of each run's test part.

    Attributes
    ----------
    items : DataFrame of shape (n_items, runs)
        Each item's correlation with its reconstruction.
    runs : DataFrame of shape (runs, 4)
        The mean (`item_r`) and SD (`item_sd`) of those, the mean correlation within a person
        (`person_r`), and the share of all variance that is reconstructed (`r2`).
    """

    items: pd.DataFrame
    runs: pd.DataFrame


def column_correlations(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Correlate each column of `a` with the same column of `b`, over rows where both are known.

    A column of `a` that does not vary gives NaN; otherwise a constant column of `b` gives 0.
    """
    known = ~np.isnan(a + b)
    count = known.sum(axis=0, dtype=a.dtype).clip(min=1)
    a, b = (np.where(known, x, 0) for x in (a, b))
    a, b = ((x - x.sum(axis=0) / count) * known for x in (a, b))
    aa, bb, ab = (np.einsum("ij,ij->j", x, y).astype(float) for x, y in [(a, a), (b, b), (a, b)])
    tiny = 1e-9 * count
    r = ab / np.sqrt(np.where(aa > tiny, aa, np.nan) * np.where(bb > tiny, bb, np.inf))
    return r.clip(-1, 1)


def judge(pairs: Iterable[tuple[np.ndarray, np.ndarray]], items: pd.Index) -> Agreement:
    """Compare each run's z-scores with their reconstruction, both of shape (n_people, n_items)."""
    by_item, by_run = [], []
    for observed, rebuilt in pairs:
        item_r = pd.Series(column_correlations(observed, rebuilt), index=items)
        unexplained = np.square(zero_filled(observed - rebuilt)).sum()
        by_item.append(item_r)
        by_run.append(
            {
                "item_r": item_r.mean(),
                "item_sd": item_r.std(),
                "person_r": pd.Series(column_correlations(observed.T, rebuilt.T)).mean(),
                "r2": 1 - float(unexplained / np.square(zero_filled(observed)).sum()),
            }
        )
    return Agreement(
        pd.concat(by_item, axis=1).rename_axis(columns="run"),
        pd.DataFrame(by_run).rename_axis("run"),
    )


def correlation_drops(
    observed: np.ndarray, scores: np.ndarray, decode: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Set each column of `scores` to 0 in turn, and give each item's drop in correlation.

    Parameters
    ----------
    observed : ndarray of shape (n_people, n_items)
        Answers, with NaN for none.
    scores : ndarray of shape (n_people, n_factors)
    decode : function
        Turns scores into reconstructed answers.

    Returns
    -------
    ndarray of shape (n_items, n_factors)
    """
    whole = column_correlations(observed, decode(scores))
    drops = np.empty((observed.shape[1], scores.shape[1]))
    for factor, others in enumerate(1 - np.eye(scores.shape[1], dtype=scores.dtype)):
        drops[:, factor] = whole - column_correlations(observed, decode(scores * others))
    return drops


def over_runs(values: pd.Series | np.ndarray) -> pd.Series:
    """Give the mean over runs as `estimate`, with its 95% interval from `low` to `high`.

    The runs' splits overlap, so the plain standard error is too small; this is the corrected one
    of Nadeau and Bengio (2003).
    """
    runs = pd.Series(values, dtype=float).dropna()
    error = runs.std() * np.sqrt(1 / max(len(runs), 1) + _TEST_TO_TRAINING)
    mean, margin = runs.mean(), stdtrit(len(runs) - 1, 0.975) * error
    return pd.Series({"estimate": mean, "low": mean - margin, "high": mean + margin})


def in_words(interval: pd.Series, sign: str = "") -> str:
    """Write an interval as "0.701 [0.695, 0.707]"; `sign="+"` suits a difference."""
    estimate, low, high = (f"{interval[part]:{sign}.3f}" for part in ("estimate", "low", "high"))
    return f"{estimate} [{low}, {high}]"
