"""One fitted network, read as rotated traits: from answers to scores, and back."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import expit, ndtri
from scipy.stats import qmc

from traitlab.factors.discovery.categories import MISSING, Categories
from traitlab.factors.discovery.evidence import encoder_inputs
from traitlab.factors.vae.ordinal import LOGIT, cuts, decode, encode
from traitlab.factors.vae.stacked_runs import Arrays
from traitlab.psychometrics.exploratory.rotation import rotate

_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class TraitModel:
    """All that is needed to score new people; it holds nobody's answers.

    Attributes
    ----------
    linear_loadings : ndarray of shape (n_items, n_linear)
        The linear factors, which fill the gaps in what the encoder reads.
    turn : ndarray of shape (n_latent, n_traits)
        The traits are `latents @ turn`.
    """

    categories: Categories
    linear_loadings: np.ndarray
    weights: Arrays
    turn: np.ndarray

    @property
    def correlations(self) -> np.ndarray:
        return self.turn.T @ self.turn

    def scores(self, ranks: np.ndarray) -> np.ndarray:
        """Give each person's expected traits, or NaN for a person without answers."""
        parts = [
            encode(self.weights, encoder_inputs(part, self.categories, self.linear_loadings))[0]
            for part in np.array_split(ranks, len(ranks) // _ROWS_AT_ONCE + 1)
        ]
        blank = (ranks == MISSING).all(axis=1, keepdims=True)
        return np.where(blank, np.nan, np.vstack(parts) @ self.turn)

    def logits(self, traits: np.ndarray) -> np.ndarray:
        """Turn traits, (..., n_traits), into each item's logit, (..., n_items)."""
        return decode(self.weights, traits @ np.linalg.pinv(self.turn))

    def expected_answers(self, logits: np.ndarray) -> np.ndarray:
        """Turn logits into mean answers, in the items' own codes."""
        codes = self.categories.codes.T
        steps = np.nan_to_num(np.diff(np.where(np.isfinite(codes), codes, np.nan), axis=0))
        passed = zip(steps, cuts(self.weights), strict=True)
        return codes[0] + sum(step * expit(logits - cut) for step, cut in passed)

    def population(self) -> np.ndarray:
        """Return the traits of evenly spread imaginary people, to take averages over."""
        return _normal_points(len(self.turn)) @ self.turn


def rotated(model: TraitModel, starts: int, seed: int) -> TraitModel:
    """Turn the traits obliquely until each item's slope, anywhere, is along few of them.

    In a linear model the slopes are the same everywhere, and this is oblimin.
    """
    n_traits = model.turn.shape[1]
    points = model.population()[: 32 if model.weights["bends"].any() else 1, None]
    nudge = 0.25 * np.eye(n_traits)
    slopes = (model.logits(points + nudge) - model.logits(points - nudge)) / 0.5
    slopes /= np.sqrt(model.logits(model.population()).var(axis=0) + LOGIT**2)
    root = np.linalg.cholesky(model.correlations)
    stacked = slopes.mT.reshape(-1, n_traits) @ root / len(points) ** 0.25
    matrix = root @ rotate(stacked, starts=starts, seed=seed).matrix
    return replace(model, turn=model.turn @ np.linalg.inv(matrix).T)


@cache
def _normal_points(n_latent: int) -> np.ndarray:
    """Return quasi-random normal points whose covariance is exactly the identity."""
    points = ndtri(qmc.Sobol(n_latent, seed=0).random(2048))
    points -= points.mean(axis=0)
    return points @ np.linalg.inv(np.linalg.cholesky(points.T @ points / len(points))).T
