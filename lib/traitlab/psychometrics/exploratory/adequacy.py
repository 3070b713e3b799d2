"""Whether correlations are worth factoring: KMO, Bartlett's test, and Velicer's MAP."""

import numpy as np
from scipy.special import chdtrc


def kmo(correlations: np.ndarray) -> tuple[float, np.ndarray]:
    """Give Kaiser, Meyer and Olkin's measure of sampling adequacy, overall and for each item."""
    precision = np.linalg.pinv(correlations, hermitian=True)
    apart = 1 - np.eye(len(correlations))
    plain = (correlations**2 * apart).sum(axis=0)
    partial = (precision**2 / np.outer(np.diag(precision), np.diag(precision)) * apart).sum(axis=0)
    both = (plain + partial).clip(min=1e-300)
    return float(plain.sum() / both.sum()), plain / both


def sphericity(correlations: np.ndarray, n_people: float) -> tuple[float, int, float]:
    """Give Bartlett's test that no items correlate: chi-square, degrees of freedom and p.

    Chi-square and p are NaN unless the matrix is positive definite.
    """
    n_items, values = len(correlations), np.linalg.eigvalsh(correlations)
    log_determinant = np.log(values).sum() if values[0] > 0 else np.nan
    chi_square = -(n_people - 1 - (2 * n_items + 5) / 6) * log_determinant
    freedom = n_items * (n_items - 1) // 2
    return float(chi_square), freedom, float(chdtrc(freedom, chi_square))


def average_partials(correlations: np.ndarray, most: int) -> np.ndarray:
    """Give the mean squared partial correlation with 0 to `most` principal components taken out.

    Velicer's count is the place of the minimum.
    """
    values, vectors = np.linalg.eigh(correlations)
    n_items, left, averages = len(values), correlations, []
    for value, vector in zip(values[::-1][: most + 1], vectors.T[::-1], strict=False):
        variances = np.diag(left).clip(min=1e-9)
        squares = left**2 / np.outer(variances, variances)
        averages.append((squares.sum() - np.trace(squares)) / (n_items * (n_items - 1)))
        left = left - value * np.outer(vector, vector)
    return np.array(averages)
