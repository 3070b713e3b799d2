"""The paper's linear baseline: principal components, on the same splits as the VAE."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.data.answers import check_answers
from traitlab.factors.held_out import Agreement, Splits, judge, split_people, z_scores, zero_filled

_LEAST_UNIQUENESS = 0.005  # Bartlett's weights divide by it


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


def fit_linear(
    answers: pd.DataFrame, n_factors: int, runs: int = 10, *, seed: int = 0
) -> LinearFit:
    """Fit what factor_analyzer calls `principal`, to the z-scores that the VAE reads.

    With the same `seed`, each run has the same test part as that run of `fit_vae`.
    """
    answers = check_answers(answers)
    values = np.ascontiguousarray(answers.to_numpy("float32"))
    splits = split_people(len(values), runs, seed)
    most = min(answers.shape[1], splits.training.shape[1]) - 1
    if not 1 <= n_factors <= most:
        raise InputError(f"These answers allow 1 to {most} factors, not {n_factors}.")

    loadings = np.stack([_components(values[splits.seen(run)], n_factors) for run in range(runs)])
    # For principal components, Thurstone's regression weights are those of plain least squares.
    thurstone = np.linalg.pinv(loadings).mT
    uniqueness = (1 - np.square(loadings).sum(axis=2, keepdims=True)).clip(min=_LEAST_UNIQUENESS)
    bartlett = np.linalg.pinv(loadings / np.sqrt(uniqueness)).mT / np.sqrt(uniqueness)

    def judged(weights: np.ndarray) -> Agreement:
        tests = (z_scores(values[rows]) for rows in splits.test)
        parts = zip(tests, weights, loadings, strict=True)
        return judge(((z, zero_filled(z) @ w @ a.T) for z, w, a in parts), answers.columns)

    return LinearFit(loadings, thurstone, judged(thurstone), judged(bartlett), splits)


def _components(values: np.ndarray, n_factors: int) -> np.ndarray:
    z = z_scores(zero_filled(z_scores(values)))
    variances, directions = np.linalg.eigh((z.T @ z).astype(float) / len(z))
    return (directions * np.sqrt(variances.clip(min=0)))[:, : -n_factors - 1 : -1].astype("float32")
