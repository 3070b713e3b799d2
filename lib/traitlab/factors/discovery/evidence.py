"""A quick ordinal factor analysis, in units in which chance has one size for every pair of items.

Pearson correlations invent factors for items of like difficulty. Polychorics do so where items
are skewed, since a table with an empty corner says little about its correlation. So the factor
model is fitted on the polychoric scale, but its misfit is measured on Pearson's.
"""

from dataclasses import dataclass

import numpy as np

from traitlab.data.answers import pairwise_pearson
from traitlab.factors.discovery.categories import MISSING, Categories

_LEAST_UNIQUENESS, _LARGEST_LOADING = 0.1, 0.97
_ROUNDS, _TERMS = 8, 24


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

    def factor(self, n_factors: int, start: Solution | None = None) -> Solution:
        """Approach the maximum-likelihood solution in a few steps."""
        attenuation = (self.hermite[0] * self.answered)[:, None]
        loadings = start.loadings if start else np.zeros((len(attenuation), 0))
        for _ in range(_ROUNDS if n_factors else 1):
            observed, residuals = loadings * attenuation, self._residuals(loadings)
            working = observed @ observed.T + residuals
            np.fill_diagonal(working, 1)
            root = np.sqrt(uniqueness(observed))[:, None]
            values, vectors = np.linalg.eigh(working / root / root.T)
            values, vectors = values[::-1], vectors[:, ::-1][:, :n_factors]
            loadings = root * vectors * np.sqrt((values[:n_factors] - 1).clip(1e-6)) / attenuation
            lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
            loadings /= np.maximum(lengths / _LARGEST_LOADING, 1)
        return Solution(loadings, loadings * attenuation, values, (residuals**2).sum())

    def _residuals(self, loadings: np.ndarray) -> np.ndarray:
        """Subtract the Pearson correlations that the loadings imply, by Mehler's series."""
        polychorics = loadings @ loadings.T
        implied, slope, power = np.zeros_like(polychorics), np.zeros_like(polychorics), 1.0
        for order, coefficients in enumerate(self.hermite, start=1):
            term = np.outer(coefficients, coefficients) * power
            implied, slope = implied + term * polychorics, slope + order * term
            power = power * polychorics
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


def uniqueness(loadings: np.ndarray) -> np.ndarray:
    """Give the share of each item's variance that uncorrelated factors leave."""
    return np.clip(1 - (loadings**2).sum(axis=1), _LEAST_UNIQUENESS, 1)


def encoder_inputs(ranks: np.ndarray, categories: Categories, loadings: np.ndarray) -> np.ndarray:
    """Give normal scores, with the linear model's guess in each gap, and last the share of gaps."""
    scores, skipped = categories.normal_scores(ranks), ranks == MISSING
    observed = loadings * categories.fidelity[:, None]
    weights, n_factors = observed / uniqueness(observed)[:, None], loadings.shape[1]
    information = (weights[:, :, None] * observed[:, None]).reshape(len(observed), -1)
    gappy = np.flatnonzero(skipped.any(axis=1))
    for rows in np.array_split(gappy, len(gappy) // 5000 + 1):
        precision = np.eye(n_factors) + (~skipped[rows] @ information).reshape(-1, *[n_factors] * 2)
        traits = np.linalg.solve(precision, (scores[rows] @ weights)[..., None])[..., 0]
        scores[rows] += skipped[rows] * (traits @ observed.T)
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
