"""factor_analyzer's rotations, from several starts, with one order and sign for the factors."""

from dataclasses import dataclass

import numpy as np

from traitlab.core.errors import InputError

ORTHOGONAL = ("varimax", "quartimax", "equamax", "geomin_ort")
OBLIQUE = ("oblimin", "quartimin", "promax", "geomin_obl")

_GEOMIN_DELTA = 0.01


@dataclass(frozen=True)
class Rotation:
    """Rotated loadings.

    Attributes
    ----------
    loadings : ndarray of shape (n_items, n_factors)
        The pattern, which is the unrotated loadings times `matrix`.
    factor_correlations, matrix : ndarray of shape (n_factors, n_factors)
        Scores on the unrotated factors become `scores @ inv(matrix).T`.
    converged : bool
    """

    loadings: np.ndarray
    factor_correlations: np.ndarray
    matrix: np.ndarray
    converged: bool


def rotate(
    loadings: np.ndarray, method: str | None = "oblimin", *, starts: int = 10, seed: int = 0
) -> Rotation:
    """Rotate the loadings of uncorrelated factors toward simple structure.

    Factors are ordered by the variance that they explain, most first. Each is signed so that its
    loadings sum to a positive number.

    Parameters
    ----------
    loadings : ndarray of shape (n_items, n_factors)
    method : str or None
        One of `ORTHOGONAL` or `OBLIQUE`, or None to order and sign only. Varimax and promax use
        Kaiser's normalisation and the others do not, as in R's psych.
    starts : int
        Criteria have local minima, so the best is kept of the given loadings and `starts - 1`
        random turns of them.
    """
    if method not in (*ORTHOGONAL, *OBLIQUE, None):
        known = ", ".join(ORTHOGONAL + OBLIQUE)
        raise InputError(f"The rotation {method!r} is unknown. Use one of {known}, or None.")
    loadings = np.asarray(loadings, dtype=float)
    matrix, converged = np.eye(loadings.shape[1]), True
    # A factor without loadings has nothing to rotate, and would make oblique rotations singular.
    live = np.flatnonzero(np.abs(loadings).max(axis=0) > 1e-6 * np.abs(loadings).max())
    if method and len(live) > 1:
        matrix[np.ix_(live, live)], converged = _best_turn(loadings[:, live], method, starts, seed)
    rotated = loadings @ matrix
    order = np.argsort(-explained_variance(rotated, _correlations(matrix)), kind="stable")
    matrix = (matrix * np.where(rotated.sum(axis=0) < 0, -1, 1))[:, order]
    correlations = _correlations(matrix) if method in OBLIQUE else np.eye(len(matrix))
    return Rotation(loadings @ matrix, correlations, matrix, converged)


def explained_variance(loadings: np.ndarray, factor_correlations: np.ndarray) -> np.ndarray:
    """Each factor's part of the summed communalities, in units of one item's variance."""
    return (loadings @ factor_correlations * loadings).sum(axis=0)


def _correlations(matrix: np.ndarray) -> np.ndarray:
    return np.linalg.inv(matrix.T @ matrix)


def _best_turn(
    loadings: np.ndarray, method: str, starts: int, seed: int
) -> tuple[np.ndarray, bool]:
    from factor_analyzer import Rotator  # brings scikit-learn, which takes a second to import

    n_items, n_factors = loadings.shape
    if method in ("varimax", "promax"):
        lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
        loadings = loadings / np.where(lengths > 0, lengths, 1)
    if method == "promax":
        turn, converged = _best_turn(loadings, "varimax", starts, seed)
        return turn @ Rotator("promax", normalize=False).fit(loadings @ turn).rotation_, converged

    # Left at its default of 0, kappa would make factor_analyzer's equamax a quartimax.
    kappa = {"varimax": 1 / n_items, "equamax": n_factors / (2 * n_items)}.get(method, 0.0)
    tolerance = 1e-12 if method == "varimax" else 1e-5
    rotator = Rotator(
        method, normalize=False, kappa=kappa, delta=_GEOMIN_DELTA, max_iter=3000, tol=tolerance
    )
    rng = np.random.default_rng(seed)
    random = np.linalg.qr(rng.normal(size=(starts - 1, n_factors, n_factors))).Q
    turns = []
    for start in [np.eye(n_factors), *random]:
        found = rotator.fit(loadings @ start).rotation_
        turns.append(start @ np.linalg.inv(found).T)
    best = min(turns, key=lambda turn: _complexity(loadings @ turn, method, kappa)[0])

    rotated = loadings @ best
    pull = rotated.T @ _complexity(rotated, method, kappa)[1] @ best.T @ best
    remaining = pull - (np.diag(np.diag(pull)) if method in OBLIQUE else pull.T)
    return best, bool(np.abs(remaining).max() < 1e-3 * max(1, np.abs(pull).max()))


def _complexity(loadings: np.ndarray, method: str, kappa: float) -> tuple[float, np.ndarray]:
    """The criterion (geomin, or Crawford and Ferguson's) and its gradient; Rotator hides both."""
    squares = loadings**2
    if method.startswith("geomin"):
        padded = squares + _GEOMIN_DELTA
        means = np.exp(np.log(padded).mean(axis=1, keepdims=True))
        return means.sum(), 2 * loadings / padded * means / loadings.shape[1]
    rivals = (1 - kappa) * squares.sum(axis=1)[:, None] + kappa * squares.sum(axis=0) - squares
    return (squares * rivals).sum() / 4, loadings * rivals
