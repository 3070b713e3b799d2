"""A quick ordinal factor analysis, in units in which chance has one size for every pair of items.

Pearson correlations invent factors for items of like difficulty. Polychorics do so where items
are skewed, since a table with an empty corner says little about its correlation. So the factor
model is fitted on the polychoric scale, but its misfit is measured on Pearson's.
"""

from dataclasses import dataclass

import numpy as np

from traitlab.data.answers import pairwise_pearson
from traitlab.factors.discovery.categories import MISSING, Categories
from traitlab.psychometrics.scores import regression_scores

_LEAST_UNIQUENESS, _LARGEST_LOADING = 0.1, 0.97
_ROUNDS, _TERMS = 8, 24
_MAX_DIMENSIONS, _TRACY_WIDOM_99 = 40, 2.02


@dataclass(frozen=True)
class Solution:
    """Uncorrelated factors, and what they leave.

    Attributes
    ----------
    loadings, observed : ndarray of shape (n_items, n_factors)
        On the scale of the propensities, and as coarse and missing answers weaken them.
    eigenvalues : ndarray of shape (n_items,)
        Of the correlations in units of unique variance, largest first.
    misfit : float
        The sum of the squared residual correlations.
    """

    loadings: np.ndarray
    observed: np.ndarray
    eigenvalues: np.ndarray
    misfit: float

    @property
    def sizes(self) -> np.ndarray:
        """The variance of each principal dimension, on the scale of the propensities."""
        return np.linalg.svd(self.loadings, compute_uv=False) ** 2


@dataclass(frozen=True)
class Evidence:
    """The correlations of the items' normal scores.

    Attributes
    ----------
    correlations, trust : ndarray of shape (n_items, n_items)
        `trust` falls below 1 where a pair has fewer people in common than random gaps leave.
    hermite : ndarray of shape (n_terms, n_items)
        The Hermite coefficients of each normal score, as a function of its propensity.
    answered : ndarray of shape (n_items,)
        The root of the share of people who answered.
    """

    correlations: np.ndarray
    trust: np.ndarray
    hermite: np.ndarray
    answered: np.ndarray
    n_people: int

    def factor(
        self, n_factors: int, start: np.ndarray | None = None, rounds: int = _ROUNDS
    ) -> Solution:
        """Approach the maximum-likelihood solution in a few steps, from the loadings `start`."""
        attenuation = (self.hermite[0] * self.answered)[:, None]
        loadings = np.zeros((len(attenuation), 0)) if start is None else start
        for _ in range(rounds if n_factors else 1):
            observed, residuals = loadings * attenuation, self.residuals(loadings)
            working = observed @ observed.T + residuals
            np.fill_diagonal(working, 1)
            root = np.sqrt(uniqueness(observed))[:, None]
            values, vectors = np.linalg.eigh(working / root / root.T)
            values, vectors = values[::-1], vectors[:, ::-1][:, :n_factors]
            loadings = root * vectors * np.sqrt((values[:n_factors] - 1).clip(1e-6)) / attenuation
            lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
            loadings /= np.maximum(lengths / _LARGEST_LOADING, 1)
        return Solution(loadings, loadings * attenuation, values, (residuals**2).sum())

    def beyond_chance(self) -> Solution:
        """Add factors until the next eigenvalue is no larger than noise gives 1 time in 100.

        Unlike parallel analysis, this measures noise by what the factors so far leave unexplained,
        so a strong general factor does not hide the weak ones behind it.
        """
        n_items, count, solution = len(self.answered), 0, self.factor(0)
        while count < self.most_dimensions:
            left = solution.eigenvalues[count:]
            edge = noise_edge(n_items - count, self.n_people - count)
            if left[0] <= edge:
                break
            # The small ones wait, since they may be difficulty factors that go with their parents.
            count += int((left > max(edge, (1 + left[0]) / 2)).sum())
            count = min(count, self.most_dimensions)
            solution = self.factor(count, solution.loadings)
        return solution

    @property
    def most_dimensions(self) -> int:
        """The number of linear dimensions at which the search ends."""
        return min(len(self.answered) // 2, self.n_people // 5, _MAX_DIMENSIONS)

    def shares(self, solution: Solution) -> np.ndarray:
        """Give each dimension's share of the squared correlation that the larger ones leave."""
        n_items, n_real = solution.loadings.shape
        # Chance is taken out of the misfit, or small samples would seem to have a longer tail.
        freedom = (n_items - n_real) ** 2 - n_items - n_real
        by_chance = uniqueness(solution.observed).mean() ** 2 * freedom / self.n_people
        squares = np.linalg.svd(solution.observed, compute_uv=False) ** 4
        return squares / (squares[::-1].cumsum()[::-1] + max(solution.misfit - by_chance, 0))

    def straightened(self, solution: Solution) -> tuple[np.ndarray, float]:
        """Give the correlations without the effects of skew and gaps, and their worth in people."""
        observed, share = solution.loadings * self.hermite[0][:, None], np.mean(self.answered**2)
        matrix = observed @ observed.T + self.residuals(solution.loadings) / share
        np.fill_diagonal(matrix, 1)
        return matrix.clip(-1, 1), float(self.n_people * share**2)

    def residuals(self, loadings: np.ndarray) -> np.ndarray:
        """Subtract the Pearson correlations that the loadings imply, by Mehler's series."""
        polychorics = loadings @ loadings.T
        implied, slope = np.zeros((2, *polychorics.shape))
        for coefficients in self.hermite[::-1] if loadings.size else self.hermite[:1]:  # Horner
            implied += coefficients[:, None] * coefficients
            slope *= polychorics
            slope += implied
            implied *= polychorics
        # Where Pearson's correlation moves faster than it does at zero, a full step overshoots.
        damping = np.maximum(slope / np.outer(self.hermite[0], self.hermite[0]), 1)
        weights = self.trust * np.outer(self.answered, self.answered) / damping
        return (self.correlations - implied) * weights


def gather_evidence(ranks: np.ndarray, categories: Categories) -> Evidence:
    """Correlate the items, each pair over the people who answered both."""
    scores = np.where(ranks == MISSING, np.nan, categories.normal_scores(ranks))
    correlations, n_both = pairwise_pearson(scores)
    shares = np.diag(n_both).clip(min=1) / len(ranks)
    trust = np.sqrt(np.minimum(n_both / len(ranks) / np.outer(shares, shares), 1))
    trust[~np.isfinite(correlations) | np.eye(len(trust), dtype=bool)] = 0
    correlations = np.where(trust > 0, correlations, 0)
    return Evidence(correlations, trust, _hermite(categories), np.sqrt(shares), len(ranks))


def noise_edge(n_columns: int, n_rows: int) -> float:
    """Give the 99th percentile of the largest eigenvalue of a covariance matrix of white noise."""
    a, b = np.sqrt(n_rows - 1), np.sqrt(n_columns)
    return ((a + b) ** 2 + _TRACY_WIDOM_99 * (a + b) * (1 / a + 1 / b) ** (1 / 3)) / n_rows


def uniqueness(loadings: np.ndarray) -> np.ndarray:
    """Give the share of each item's variance that uncorrelated factors leave."""
    return np.clip(1 - (loadings**2).sum(axis=1), _LEAST_UNIQUENESS, 1)


def encoder_inputs(ranks: np.ndarray, categories: Categories, loadings: np.ndarray) -> np.ndarray:
    """Give normal scores, with the linear model's guess in each gap, and last the share of gaps."""
    scores, skipped = categories.normal_scores(ranks), ranks == MISSING
    observed, gappy = loadings * categories.fidelity[:, None], skipped.any(axis=1)
    known = np.where(skipped[gappy], np.nan, scores[gappy])
    guesses = regression_scores(known, observed, uniqueness(observed)) @ observed.T
    scores[gappy] += skipped[gappy] * guesses
    return np.hstack([scores, skipped.mean(axis=1, keepdims=True, dtype="float32")])


def _hermite(categories: Categories) -> np.ndarray:
    cuts = categories.edges[:, 1:-1]
    jumps = np.diff(categories.centres) / categories.fidelity[:, None] * np.isfinite(cuts)
    cuts = np.where(np.isfinite(cuts), cuts, 0)
    before, now, rows = 0.0, np.exp(-(cuts**2) / 2) / np.sqrt(2 * np.pi), []
    for order in range(1, _TERMS + 1):
        rows.append((jumps * now).sum(axis=1) / np.sqrt(order))
        before, now = now, (cuts * now - np.sqrt(order - 1) * before) / np.sqrt(order)
    return np.array(rows)
