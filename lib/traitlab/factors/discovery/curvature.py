"""Which linear dimensions may be no traits at all, but squares and products of the others."""

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import chi2

from traitlab.factors.discovery.categories import MISSING, Categories
from traitlab.factors.discovery.dimensions import noise_edge
from traitlab.factors.discovery.evidence import uniqueness

PRODUCT_SHARE = 0.15  # simulated products reach .35 or more, and real traits about .05
_SWEEPS = 6


def curvature(
    ranks: np.ndarray, categories: Categories, loadings: np.ndarray, rng: np.random.Generator
) -> float:
    """Give the most of any factor score that squares and products of the scores predict.

    If the linear model is true, the scores are normal and nothing can be predicted beyond
    chance, which is taken off. Single-peaked items and products of traits leave something.

    Parameters
    ----------
    ranks : ndarray of shape (n_people, n_items)
    loadings : ndarray of shape (n_items, n_factors)
        Of uncorrelated factors, on the scale of the propensities.
    """
    weights = loadings / uniqueness(loadings)[:, None]
    scores = whiten(_propensities(ranks, categories, loadings, rng) @ weights)
    n_people, n_factors = scores.shape
    terms = _second_order(scores)[0]
    shared = terms.T @ scores / n_people
    predicted = shared.T @ np.linalg.solve(_gram(terms), shared)
    by_chance = noise_edge(n_factors, terms.shape[1] + 1) * terms.shape[1] / n_people
    return float(np.linalg.eigvalsh(predicted)[-1] - by_chance)


def find_products(scores: np.ndarray, errors: np.ndarray) -> list[int]:
    """Set aside, one at a time, the factors that are squares and products of those that remain.

    Parameters
    ----------
    scores : ndarray of shape (n_people, n_factors)
        Centred scores of the rotated factors.
    errors : ndarray of shape (n_suspects, n_suspects)
        The covariance of the errors of measurement of the first factors. Only those are judged.
    """
    n_people, n_factors = scores.shape
    terms, first, second = _second_order(scores)
    gram = _gram(np.hstack([scores, terms]))
    kept, suspects = np.ones(n_factors, dtype=bool), range(len(errors))
    errors = np.pad(errors, (0, n_factors - len(errors)))

    def predicted(factor: int) -> tuple[float, float]:
        """How much of what is reliable and new in a factor one term predicts, and all terms."""
        others = kept & (np.arange(n_factors) != factor)
        straight = np.flatnonzero(others)
        curved = n_factors + np.flatnonzero(others[first] & others[second])
        slopes = np.linalg.solve(gram[np.ix_(straight, straight)], gram[straight])
        partial = gram - gram[:, straight] @ slopes
        shared, among = partial[curved, factor], partial[np.ix_(curved, curved)]
        variance, new = partial[factor, factor], np.eye(n_factors)[factor]
        new[straight] = -slopes[:, factor]
        reliable = max(variance - new @ errors @ new, 0.2 * variance)
        one, every = max(shared**2 / np.diag(among)), shared @ np.linalg.solve(among, shared)
        luck = chi2.isf([0.001 / len(curved), 0.001], [1, len(curved)]) * variance / n_people
        return (one - luck[0]) / reliable, (every - luck[1]) / reliable

    while kept.sum() > 1:
        shares = {factor: predicted(factor) for factor in suspects if kept[factor]}
        guilty = [factor for factor, found in shares.items() if max(found) >= PRODUCT_SHARE]
        if not guilty:
            break
        # A trait can be told from its products too, but never as well from a single term.
        kept[max(guilty, key=shares.__getitem__)] = False
    return np.flatnonzero(~kept).tolist()


def whiten(scores: np.ndarray) -> np.ndarray:
    """Give the principal components of `scores`, largest first, each with a variance of 1."""
    centred = scores - scores.mean(axis=0)
    return np.linalg.svd(centred, full_matrices=False)[0] * np.sqrt(len(scores))


def _second_order(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return all centred squares and products of the columns, and the two columns of each."""
    first, second = np.triu_indices(scores.shape[1])
    terms = scores[:, first] * scores[:, second]
    return terms - terms.mean(axis=0), first, second


def _gram(columns: np.ndarray) -> np.ndarray:
    return columns.T @ columns / len(columns) + 1e-6 * np.eye(columns.shape[1])


def _propensities(
    ranks: np.ndarray, categories: Categories, loadings: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Draw what lay behind each answer under the linear model, by Gibbs sampling.

    Scores from the answers themselves would look curved wherever items are skewed.
    """
    items, skipped = np.arange(ranks.shape[1]), ranks == MISSING
    low = np.where(skipped, -np.inf, categories.edges[items, ranks])
    high = np.where(skipped, np.inf, categories.edges[items, ranks + 1])
    unique = uniqueness(loadings)
    weights, spread = loadings / unique[:, None], np.sqrt(unique)
    covariance = np.linalg.inv(np.eye(loadings.shape[1]) + loadings.T @ weights)
    drawn = categories.normal_scores(ranks).astype(float)
    for _ in range(_SWEEPS):
        noise = (
            rng.standard_normal((len(ranks), len(covariance))) @ np.linalg.cholesky(covariance).T
        )
        expected = (drawn @ weights @ covariance + noise) @ loadings.T
        shares = rng.uniform(ndtr((low - expected) / spread), ndtr((high - expected) / spread))
        drawn = np.clip(expected + spread * ndtri(shares.clip(1e-9, 1 - 1e-9)), low, high)
    return drawn
