"""Green and Yang's coefficient from a one-factor fit, for a sample and for its resamples."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from traitlab.core.progress import progress
from traitlab.psychometrics.correlations import bivariate
from traitlab.psychometrics.correlations.crosstabs import (
    FAR,
    cut_points,
    item_counts,
    resampled_tables,
)
from traitlab.psychometrics.correlations.polychoric import LARGEST, in_chunks
from traitlab.psychometrics.models.estimator import minimise
from traitlab.psychometrics.models.model import build_model
from traitlab.psychometrics.models.sample import summarise, weighted_correlations
from traitlab.psychometrics.models.solution import Solution, solve
from traitlab.psychometrics.models.syntax import Term


def omega_if_dropped(keyed: pd.DataFrame) -> list[float]:
    """The omega of checked, complete and keyed answers without each item in turn."""
    if keyed.shape[1] < 4:
        return [np.nan] * keyed.shape[1]
    return [sample_omega(fit_one_factor(keyed.drop(columns=[item]))) for item in keyed.columns]


def sample_omega(solution: Solution) -> float:
    """The omega of a one-factor fit, or NaN if that is not proper."""
    sample, loadings = solution.sample, solution.values[: len(solution.model.items), None]
    if not solution.usable or np.abs(loadings).max() > 1:
        return np.nan
    return float(green_yang(sample.counts[..., None], loadings, sample.correlations)[0])


def fit_one_factor(answers: pd.DataFrame) -> Solution:
    """Fit one factor to checked and complete answers."""
    items = [str(item) for item in answers.columns]
    factor = "factor"
    while factor in items:
        factor += "_"
    model = build_model([Term(factor, "=~", item) for item in items], items)
    return solve(model, summarise(answers))


def resampled_omegas(solution: Solution, bootstrap: int, seed: int) -> np.ndarray:
    """Redo thresholds, correlations, weights and fit for every resample, many at a time."""
    model, sample, n_items = solution.model, solution.sample, len(solution.model.items)
    draws = []
    with progress(None, "Bootstrap", bootstrap) as bar:
        for tables in resampled_tables(sample.codes, len(sample.counts), bootstrap, seed):
            rho, weights, _ = weighted_correlations(tables.reshape(*tables.shape[:2], -1))
            observed, weights = (array.reshape(tables.shape[2:]).T for array in (rho, weights))
            found = minimise(model, observed, weights, solution.values[None, :n_items])
            counts = item_counts(tables, n_items)
            varied = (counts.max(axis=0) < sample.n).all(axis=0)
            proper = found.converged & varied & (np.abs(found.free) <= 1).all(axis=1)
            draws.append(np.where(proper, green_yang(counts, found.free.T, rho), np.nan))
            bar.update(len(proper))
    return np.concatenate(draws)


def green_yang(counts: np.ndarray, loadings: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """The covariance of two parallel forms' sums, over the variance of one sum.

    Parameters
    ----------
    counts : ndarray of shape (n_categories, n_items, batch)
    loadings : ndarray of shape (n_items, batch)
    observed : ndarray of shape (n_pairs × batch,)
    """
    # An answer is the number of thresholds passed, so a category that nobody chose adds none.
    cuts = np.where(counts[:-1] > 0, cut_points(counts), -FAR)
    first, second = np.triu_indices(len(loadings), 1)

    def summed_covariances(a: np.ndarray, b: np.ndarray, rho: np.ndarray) -> np.ndarray:
        h, k = (cuts[:, items].reshape(len(cuts), -1) for items in (a, b))
        covariances = in_chunks(_covariance, h, k, rho.ravel().clip(-LARGEST, LARGEST))
        return covariances.reshape(len(a), -1).sum(axis=0)

    each = np.arange(len(loadings))
    true = summed_covariances(each, each, loadings**2)
    true += 2 * summed_covariances(first, second, loadings[first] * loadings[second])
    below = ndtr(cuts)
    variances = np.minimum(below[:, None], below) - below[:, None] * below
    total = variances.sum(axis=(0, 1, 2)) + 2 * summed_covariances(first, second, observed)
    return true / np.maximum(total, 1e-12)


def _covariance(h: np.ndarray, k: np.ndarray, rho: np.ndarray) -> np.ndarray:
    return bivariate.excess(h, k, rho).sum(axis=(0, 1))
