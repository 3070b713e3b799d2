"""The standard bivariate normal distribution on many grids of thresholds at once.

`h` and `k` have shape (n_thresholds, n_pairs) and `rho` has shape (n_pairs,). Results have shape
(n_thresholds, n_thresholds, n_pairs). Pairs come last so that NumPy's inner loops are long.
"""

from itertools import pairwise

import numpy as np
from scipy.special import ndtr

# Gauss-Legendre rules that are exact to rounding up to each size of correlation.
_LIMITS = (0.0, 0.3, 0.55, 0.75, 0.925, np.inf)
_RULES = [np.polynomial.legendre.leggauss(n) for n in (6, 9, 12, 20, 64)]


def excess(h: np.ndarray, k: np.ndarray, rho: np.ndarray) -> np.ndarray:
    """P(X < h, Y < k) less its value under independence, for correlations up to 0.999 in size.

    This is the integral of the density from 0 to `rho`, taken over the angle arcsin(rho).
    """
    result = np.zeros((len(h), len(k), len(rho)))
    for (low, high), (nodes, weights) in zip(pairwise(_LIMITS), _RULES, strict=True):
        chosen = np.flatnonzero((low < np.abs(rho)) & (np.abs(rho) <= high))
        if not len(chosen):
            continue
        x, y = h.take(chosen, axis=1)[:, None], k.take(chosen, axis=1)[None]
        product, half_squares = x * y, (x**2 + y**2) / 2
        angle = np.arcsin(rho[chosen])
        total, term = np.zeros_like(product), np.empty_like(product)
        for sine, weight in zip(np.sin(np.outer((nodes + 1) / 2, angle)), weights, strict=True):
            np.multiply(product, sine, out=term)
            term -= half_squares
            term *= 1 / (1 - sine**2)
            np.exp(term, out=term)
            term *= weight
            total += term
        result[..., chosen] = total * (angle / (4 * np.pi))
    return result


def density(h: np.ndarray, k: np.ndarray, rho: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The density and its slope in `rho`, which are the first two derivatives of `excess`."""
    precision = 1 / (1 - rho**2)
    product = h[:, None] * k[None]
    distance = ((h**2)[:, None] + (k**2)[None] - 2 * rho * product) * precision
    value = np.exp(-0.5 * distance) * (np.sqrt(precision) / (2 * np.pi))
    return value, value * (rho + product - rho * distance) * precision


def conditional_shares(h: np.ndarray, k: np.ndarray, rho: np.ndarray) -> np.ndarray:
    """The probability of each category of Y given X = h; the middle axis has one more entry."""
    below = ndtr((k[None] - (rho * h)[:, None]) / np.sqrt(1 - rho**2))
    return np.diff(below, axis=1, prepend=0, append=1)


def to_cells(corners: np.ndarray) -> np.ndarray:
    """Difference a cumulative quantity that vanishes at infinite thresholds into table cells."""
    cells = np.zeros((corners.shape[0] + 1, corners.shape[1] + 1, corners.shape[2]))
    cells[:-1, :-1] = corners
    cells[1:, :-1] -= corners
    cells[:-1, 1:] -= corners
    cells[1:, 1:] += corners
    return cells
