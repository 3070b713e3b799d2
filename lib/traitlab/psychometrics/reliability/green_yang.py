"""Green and Yang's coefficient from a one-factor fit, for a sample and for its resamples."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from traitlab.core.progress import progress
from traitlab.psychometrics.correlations.crosstabs import (
    FAR,
    cut_points,
    item_counts,
    resampled_tables,
)
from traitlab.psychometrics.models.estimator import minimise
from traitlab.psychometrics.models.model import Model, build_model
from traitlab.psychometrics.models.sample import (
    LeastSquares,
    Sample,
    summarise,
    weighted_correlations,
)
from traitlab.psychometrics.models.solution import solve
from traitlab.psychometrics.models.syntax import Term
from traitlab.psychometrics.reliability.sums import answer_covariances, answer_variances


@dataclass(frozen=True)
class OneFactor:
    """What omega needs of a one-factor fit, which is far less than a `cfa` computes.

    Attributes
    ----------
    omega : float
        NaN if the solution is not proper.
    loadings : ndarray of shape (n_items,)
        NaN if there is no solution.
    residuals : ndarray of shape (n_pairs,)
        Polychoric less implied correlations.
    chisq : float
        The unscaled test statistic.
    problems : tuple of str
    draws : ndarray of shape (bootstrap,)
        Each resample's omega, NaN where it failed.
    """

    omega: float
    loadings: np.ndarray
    residuals: np.ndarray
    chisq: float
    problems: tuple[str, ...]
    draws: np.ndarray


def one_factor(
    keyed: pd.DataFrame, bootstrap: int = 0, seed: int = 0, *, sample_variance: bool = False
) -> OneFactor:
    """Fit one factor to checked, complete and keyed answers, and to resamples of them."""
    items = [str(item) for item in keyed.columns]
    factor = "factor"
    while factor in items:
        factor += "_"
    model = build_model([Term(factor, "=~", item) for item in items], items)
    solution = solve(model, [sample := summarise(keyed)])
    loadings = solution.values[0, : len(items)] + (0 if solution.usable else np.nan)

    omega, draws = np.nan, np.full(bootstrap, np.nan)
    if np.abs(loadings).max() <= 1:
        observed = sample.statistics if sample_variance else None
        omega = float(green_yang(sample.counts[..., None], loadings[:, None], observed)[0])
        if bootstrap:
            draws = _resampled_omegas(model, sample, loadings, bootstrap, seed, sample_variance)
    return OneFactor(
        omega, loadings, solution.residuals[0], solution.chisq, solution.problems, draws
    )


def _resampled_omegas(
    model: Model,
    sample: Sample,
    loadings: np.ndarray,
    bootstrap: int,
    seed: int,
    sample_variance: bool,
) -> np.ndarray:
    """Redo thresholds, correlations, weights and fit for every resample, many at a time."""
    n_items, draws = len(loadings), []
    with progress(None, "Bootstrap", bootstrap) as bar:
        for tables in resampled_tables(sample.codes, len(sample.counts), bootstrap, seed):
            rho, weights, _ = weighted_correlations(tables.reshape(*tables.shape[:2], -1))
            observed, weights = (array.reshape(tables.shape[2:]).T for array in (rho, weights))
            found = minimise(
                model, [LeastSquares(observed, weights)], np.tile(loadings, (len(observed), 1))
            )
            counts = item_counts(tables, n_items)
            varied = (counts.max(axis=0) < sample.n).all(axis=0)
            proper = found.converged & varied & (np.abs(found.free) <= 1).all(axis=1)
            omegas = green_yang(counts, found.free.T, rho if sample_variance else None)
            draws.append(np.where(proper, omegas, np.nan))
            bar.update(len(proper))
    return np.concatenate(draws)


def green_yang(
    counts: np.ndarray, loadings: np.ndarray, observed: np.ndarray | None = None
) -> np.ndarray:
    """The covariance of two parallel forms' sums, over the variance of one sum.

    Parameters
    ----------
    counts : ndarray of shape (n_categories, n_items, batch)
    loadings : ndarray of shape (n_items, batch)
    observed : ndarray of shape (n_pairs × batch,), optional
        The correlations that give the sum's variance; by default those that the loadings imply.
    """
    # An answer is the number of thresholds passed, so a category that nobody chose adds none.
    cuts = np.where(counts[:-1] > 0, cut_points(counts), -FAR)
    each, (first, second) = np.arange(len(loadings)), np.triu_indices(len(loadings), 1)
    between = answer_covariances(cuts, first, second, loadings[first] * loadings[second])
    true = answer_covariances(cuts, each, each, loadings**2).sum(axis=0) + 2 * between.sum(axis=0)
    if observed is not None:
        between = answer_covariances(cuts, first, second, observed)
    total = answer_variances(cuts).sum(axis=0) + 2 * between.sum(axis=0)
    return true / np.maximum(total, 1e-12)
