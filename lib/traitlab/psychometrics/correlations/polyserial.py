"""Correlations in which at least one variable is continuous, by two-step maximum likelihood."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import ndtr

from traitlab.psychometrics.correlations.crosstabs import FAR, LARGEST, cut_points

_FLOOR = np.finfo(float).eps


@dataclass(frozen=True)
class Margin:
    """One variable's own statistics, from everyone who answered it.

    Attributes
    ----------
    given : boolean ndarray of shape (n_people,)
    scores : ndarray of shape (n_people,)
        z-scores, or an ordinal item's categories numbered from 0; 0 where there is no answer.
    locations : ndarray
        The thresholds, or a continuous variable's mean alone.
    sd : float
        1 for an ordinal item.
    """

    given: np.ndarray
    scores: np.ndarray
    locations: np.ndarray
    sd: float
    continuous: bool

    @cached_property
    def influences(self) -> np.ndarray:
        """How far each person moves each threshold, or the z-scores' mean and variance."""
        if self.continuous:
            # As in lavaan, the information is the outer product of the likelihood's scores.
            scores = np.array([self.scores, (self.scores**2 - 1) / 2]) * self.given
            return np.linalg.pinv(scores @ scores.T, 1e-10) @ scores
        cuts = self.locations[:, None]
        passed = self.scores <= np.arange(len(cuts))[:, None]
        return (passed - ndtr(cuts)) * self.given / (self.given.sum() * _density(cuts))


def margin(values: np.ndarray, continuous: bool) -> Margin:
    """Summarise a column of answers, with NaN for no answer."""
    given = ~np.isnan(values)
    if continuous:
        mean, sd = values[given].mean(), values[given].std()
        return Margin(given, np.where(given, (values - mean) / sd, 0), np.array([mean]), sd, True)
    levels, counts = np.unique(values[given], return_counts=True)
    categories = np.where(given, levels.searchsorted(values), 0)
    return Margin(given, categories, cut_points(counts), 1.0, False)


def correlation(first: Margin, second: Margin) -> float:
    """The polyserial correlation, or Pearson's if both are continuous, given the margins."""
    x, y = (first, second) if first.continuous else (second, first)
    both = x.given & y.given
    z, other = x.scores[both], y.scores[both]
    if y.continuous:
        squares, product = (z @ z + other @ other) / len(z), z @ other / len(z)
        if both.all():
            return float(product)

        def misfit(rho: float) -> float:
            return np.log(1 - rho**2) + (squares - 2 * rho * product) / (1 - rho**2)
    else:
        edges = _edges(y, both)

        def misfit(rho: float) -> float:
            return -np.log(_between((edges - rho * z) / np.sqrt(1 - rho**2))).sum()

    return float(minimize_scalar(misfit, bounds=(-LARGEST, LARGEST), options={"xatol": 1e-9}).x)


def influence(first: Margin, second: Margin, rho: float) -> np.ndarray:
    """How far each person moves the covariance, also by way of the margins (Muthén, 1984)."""
    x, y = (first, second) if first.continuous else (second, first)
    both = x.given & y.given
    z, other, rest = x.scores[both], y.scores[both], 1 - rho**2
    if y.continuous:
        of_z, of_other = (z - rho * other) / rest, (other - rho * z) / rest
        score = rho / rest + of_z * of_other
        of_y = np.array([of_other, (other * of_other - 1) / 2]) @ score
    else:
        edges = _edges(y, both)
        shifted = (edges - rho * z) / np.sqrt(rest)
        of_edges = _density(shifted) * [[-1], [1]] / (_between(shifted) * np.sqrt(rest))
        score = (of_edges * (rho * edges - z)).sum(axis=0) / rest
        of_z = z + rho * of_edges.sum(axis=0)
        of_y = np.bincount(np.ravel([other, other + 1]), (of_edges * score).ravel())
        of_y = np.pad(of_y, (0, len(y.locations)))[1 : len(y.locations) + 1]
    of_x = np.array([of_z, (z * of_z - 1) / 2]) @ score
    effect = -of_x @ x.influences - of_y @ y.influences
    effect[both] += score
    of_variances = sum(each.influences[1] for each in (x, y) if each.continuous)
    return x.sd * y.sd * (effect / (score @ score) + rho / 2 * of_variances)


def _edges(item: Margin, people: np.ndarray) -> np.ndarray:
    """The thresholds below and above each person's answer."""
    categories = item.scores[people]
    return np.array([-(FAR**2), *item.locations, FAR**2]).take([categories, categories + 1])


def _between(edges: np.ndarray) -> np.ndarray:
    return np.maximum(ndtr(edges[1]) - ndtr(edges[0]), _FLOOR)


def _density(z: np.ndarray) -> np.ndarray:
    return np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
