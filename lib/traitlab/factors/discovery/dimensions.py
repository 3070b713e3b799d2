"""How many linear dimensions the correlations hold, and how many of them are major traits."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from traitlab.factors.discovery.evidence import Evidence, Solution, uniqueness

MAX_DIMENSIONS = 40
# Questionnaires have a long tail of minor factors, of which more pass any test the more people
# answer. A dimension's share of all the squared correlation that is left does not grow so.
BREAK = 0.28
MARKERS, MARKER_LOADING = 3, 0.25  # a trait is the main loading, this large, of so many items

_TRACY_WIDOM_99 = 2.02


@dataclass(frozen=True)
class Spectrum:
    """The dimensions that beat chance, largest first, and the count of linear traits."""

    sizes: np.ndarray  # variance on the scale of the propensities
    shares: np.ndarray  # of the squared correlation that the larger dimensions leave
    n_traits: int

    @property
    def breaks(self) -> np.ndarray:
        """The counts after which the rest is small beside the last one counted."""
        return np.flatnonzero(self.shares >= BREAK) + 1


def find_spectrum(evidence: Evidence) -> Spectrum:
    """Count linear traits: the last break at which every rotated factor has its marker items."""
    solution = _beat_chance(evidence)
    n_items, n_real = solution.loadings.shape
    # Chance is taken out of the misfit, or small samples would seem to have a longer tail.
    freedom = (n_items - n_real) ** 2 - n_items - n_real
    by_chance = uniqueness(solution.observed).mean() ** 2 * freedom / evidence.n_people
    squares = np.linalg.svd(solution.observed, compute_uv=False) ** 4
    shares = squares / (squares[::-1].cumsum()[::-1] + max(solution.misfit - by_chance, 0))
    sizes = np.linalg.svd(solution.loadings, compute_uv=False) ** 2

    breaks = np.flatnonzero(shares >= BREAK)[::-1] + 1
    # Where no break will do, the counts that come nearest to one get their turn.
    for count in [*breaks, *np.argsort(-shares)[len(breaks) :][:5] + 1]:
        if _has_markers(simple_structure(evidence.factor(count).loadings)[0]).all():
            return Spectrum(sizes, shares, int(count))
    return Spectrum(sizes, shares, 0)


def simple_structure(loadings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the oblimin pattern and its axes among the unrotated factors, largest factor first.

    `rotation.rotate` finds the same pattern, but takes up to six times as long on overfitted
    solutions, and counting rotates about a hundred of those.
    """
    n_factors = loadings.shape[1]
    if n_factors < 2:
        return loadings, np.eye(n_factors)

    def complexity(flat: np.ndarray) -> tuple[float, np.ndarray]:
        lengths = np.linalg.norm(flat.reshape(n_factors, -1), axis=0)
        axes = flat.reshape(n_factors, -1) / lengths
        inverse = np.linalg.inv(axes)
        pattern = loadings @ inverse.T
        pull = pattern * ((pattern**2).sum(axis=1, keepdims=True) - pattern**2)
        slope = -(pattern.T @ pull @ inverse).T
        slope = (slope - axes * (axes * slope).sum(axis=0)) / lengths
        return (pattern * pull).sum() / 4, slope.ravel()

    starts = np.linalg.qr(np.random.default_rng(0).normal(size=(3, n_factors, n_factors))).Q
    tries = [minimize(complexity, start.ravel(), jac=True, method="L-BFGS-B") for start in starts]
    axes = min(tries, key=lambda found: found.fun).x.reshape(n_factors, -1)
    axes /= np.linalg.norm(axes, axis=0)
    pattern = loadings @ np.linalg.inv(axes).T
    order = np.argsort(-(pattern**2).sum(axis=0))
    return pattern[:, order], axes[:, order]


def _has_markers(loadings: np.ndarray) -> np.ndarray:
    """Say of each factor whether enough items load on it clearly, and more than on any other."""
    size = np.abs(loadings)
    marks = (size == size.max(axis=1, keepdims=True)) & (size >= MARKER_LOADING)
    return marks.sum(axis=0) >= MARKERS


def _beat_chance(evidence: Evidence) -> Solution:
    """Add factors until the next eigenvalue is no larger than noise gives 1 time in 100.

    Unlike parallel analysis, this measures noise by what the factors so far leave unexplained,
    so a strong general factor does not hide the weak ones behind it.
    """
    n_items, n_people = len(evidence.answered), evidence.n_people
    most, count, solution = most_dimensions(n_items, n_people), 0, evidence.factor(0)
    while count < most:
        left, edge = solution.eigenvalues[count:], noise_edge(n_items - count, n_people - count)
        if left[0] <= edge:
            break
        # The small ones wait, since they may be difficulty factors that go with their parents.
        count = min(count + int((left > max(edge, (1 + left[0]) / 2)).sum()), most)
        solution = evidence.factor(count, solution)
    return solution


def most_dimensions(n_items: int, n_people: int) -> int:
    """Give the number of linear dimensions at which the search ends."""
    return min(n_items // 2, n_people // 5, MAX_DIMENSIONS)


def noise_edge(n_columns: int, n_rows: int) -> float:
    """Give the 99th percentile of the largest eigenvalue of a covariance matrix of white noise."""
    a, b = np.sqrt(n_rows - 1), np.sqrt(n_columns)
    return ((a + b) ** 2 + _TRACY_WIDOM_99 * (a + b) * (1 / a + 1 / b) ** (1 / 3)) / n_rows
