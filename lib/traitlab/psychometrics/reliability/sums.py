"""The variance of a sum of ordered answers, from their thresholds and polychoric correlations."""

import numpy as np
from scipy.special import ndtr

from traitlab.psychometrics.correlations import bivariate
from traitlab.psychometrics.correlations.polychoric import LARGEST, in_chunks


def answer_covariances(
    cuts: np.ndarray, first: np.ndarray, second: np.ndarray, rho: np.ndarray
) -> np.ndarray:
    """The covariances of pairs of answers, where an answer is the number of thresholds passed.

    Parameters
    ----------
    cuts : ndarray of shape (n_thresholds, n_items, ...)
        A threshold that an item lacks is far out in a tail.
    first, second : ndarray of shape (n_pairs,)
        The positions of each pair's items.
    rho : ndarray of shape (n_pairs, ...)
        The correlations of the normal variables beneath them.
    """
    h, k = (cuts[:, items].reshape(len(cuts), -1) for items in (first, second))
    covariances = in_chunks(_covariance, h, k, rho.ravel().clip(-LARGEST, LARGEST))
    return covariances.reshape(len(first), *cuts.shape[2:])


def answer_variances(cuts: np.ndarray) -> np.ndarray:
    """Each item's variance, of shape (n_items, ...)."""
    below = ndtr(cuts)
    return (np.minimum(below[:, None], below) - below[:, None] * below).sum(axis=(0, 1))


def _covariance(h: np.ndarray, k: np.ndarray, rho: np.ndarray) -> np.ndarray:
    return bivariate.excess(h, k, rho).sum(axis=(0, 1))
