"""The VAE's linear rival: principal components, on the same splits."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.factors.held_out import Agreement, Splits, judge, z_scores, zero_filled
from traitlab.psychometrics.scores import score_weights

_LEAST_UNIQUENESS = 0.005  # Bartlett's weights divide by it
_LEAST_VARIANCE = 1e-6  # items that repeat each other leave components without any


@dataclass(frozen=True)
class LinearFit:
    """Several runs of the linear model, each judged on its own test part.

    Attributes
    ----------
    loadings, score_weights : ndarray of shape (runs, n_items, n_factors)
        Unrotated, since no rotation changes the reconstruction. The weights are Thurstone's.
    agreement, bartlett : Agreement
        The reconstruction from Thurstone's and from Bartlett's scores.
    """

    loadings: np.ndarray
    score_weights: np.ndarray
    agreement: Agreement
    bartlett: Agreement
    splits: Splits

    def encode(self, z: np.ndarray, run: int) -> np.ndarray:
        """Turn z-scores (n_people, n_items) into factor scores (n_people, n_factors)."""
        return zero_filled(z) @ self.score_weights[run]

    def decode(self, latents: np.ndarray, run: int) -> np.ndarray:
        """Turn factor scores (n_people, n_factors) into z-scores (n_people, n_items)."""
        return latents.astype("float32") @ self.loadings[run].T

    def __repr__(self) -> str:
        runs, n_items, n_factors = self.loadings.shape
        return (
            f"{n_factors} principal components of {n_items} items, {runs} runs. "
            f"On each run's test part:\n{self.agreement.runs.round(3).to_string()}"
        )


def fit_linear(answers: pd.DataFrame, n_factors: int, splits: Splits) -> LinearFit:
    """Fit what factor_analyzer calls `principal`, to the answers and the `splits` of a VAE."""
    values = np.ascontiguousarray(answers.to_numpy("float32", na_value=np.nan))
    most = min(answers.shape[1], splits.training.shape[1]) - 1
    if not 1 <= n_factors <= most:
        raise InputError(f"These answers allow 1 to {most} factors, not {n_factors}.")

    seen = map(splits.seen, range(len(splits.test)))
    loadings = np.stack([components(values[rows], n_factors) for rows in seen])
    uniqueness = (1 - np.square(loadings).sum(axis=2)).clip(min=_LEAST_UNIQUENESS)
    bartlett, _ = score_weights(loadings, uniqueness, bartlett=True)
    # For principal components, Thurstone's regression weights are those of plain least squares.
    thurstone, _ = score_weights(loadings, np.ones_like(uniqueness), bartlett=True)

    def judged(weights: np.ndarray) -> Agreement:
        tests = (z_scores(values[rows]) for rows in splits.test)
        parts = zip(tests, weights, loadings, strict=True)
        return judge(((z, zero_filled(z) @ w @ a.T) for z, w, a in parts), answers.columns)

    return LinearFit(loadings, thurstone, judged(thurstone), judged(bartlett), splits)


def components(values: np.ndarray, n_factors: int) -> np.ndarray:
    """Give the loadings of the largest principal components; a missing answer counts as average."""
    z = z_scores(zero_filled(z_scores(values)))
    variances, directions = np.linalg.eigh((z.T @ z).astype(float) / len(z))
    return (directions * np.sqrt(variances.clip(min=_LEAST_VARIANCE)))[
        :, : -n_factors - 1 : -1
    ].astype("float32")
