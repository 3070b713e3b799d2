"""The choice between polychoric and Pearson correlations, and repair of an impossible matrix."""

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.data.answers import check_answers
from traitlab.psychometrics.correlations.polychoric import pearson, polychoric

_SMALLEST_EIGENVALUE = 1e-6


def correlate(answers: pd.DataFrame, correlation: str = "polychoric") -> pd.DataFrame:
    """Give the "polychoric" or "pearson" correlations of items, from pairwise-complete rows."""
    if correlation == "polychoric":
        return polychoric(answers)
    if correlation != "pearson":
        raise InputError(f"The correlation {correlation!r} is unknown. Use polychoric or pearson.")
    answers = check_answers(answers, continuous=True)
    return pd.DataFrame(pearson(answers), answers.columns, answers.columns)


def smooth(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """Make correlations positive definite by raising eigenvalues and restoring the diagonal.

    Correlations that were estimated pair by pair need not be possible all together.

    Returns
    -------
    smoothed : ndarray of shape (n_items, n_items)
    largest_change : float
        The most that any correlation moved; 0 if the matrix was left as it was.
    """
    values, vectors = np.linalg.eigh(matrix)
    if values[0] >= _SMALLEST_EIGENVALUE:
        return matrix, 0.0
    raised = vectors * np.maximum(values, _SMALLEST_EIGENVALUE) @ vectors.T
    smoothed = standardise(raised)
    return smoothed, float(np.abs(smoothed - matrix).max())


def standardise(covariances: np.ndarray) -> np.ndarray:
    """Turn covariances into correlations."""
    spread = np.sqrt(np.einsum("...ii->...i", covariances))
    return covariances / (spread[..., None] * spread[..., None, :])
