"""Rotations, from several starts, with one order and sign for the factors."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from traitlab.core.errors import InputError

ORTHOGONAL = ("varimax", "quartimax", "equamax", "geomin_ort")
OBLIQUE = ("oblimin", "quartimin", "promax", "geomin_obl")

GEOMIN_EPSILON = 0.01

_MOST_STEPS, _PATIENCE = 5000, 30
# A longer step could leap into the basin of another minimum.
_LONGEST_STEP = 0.3

type Criterion = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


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
        matrix[np.ix_(live, live)], converged = _turn(loadings[:, live], method, starts, seed)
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


def criterion(
    method: str, target: np.ndarray | None = None, epsilon: float = GEOMIN_EPSILON
) -> Criterion:
    """What `method` minimises, for a batch of loadings: its values and their gradients."""

    def distance(loadings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gaps = np.nan_to_num(loadings - target)
        return (gaps**2).sum(axis=(-2, -1)), 2 * gaps

    def geomin(loadings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # Jennrich and Bentler's bifactor criterion ignores the first, general factor.
        counted = np.arange(loadings.shape[-1]) >= (method == "bifactor")
        padded = loadings**2 + epsilon
        means = np.exp(np.log(padded) @ (counted / counted.sum()))[..., None]
        return means.sum(axis=(-2, -1)), loadings / padded * means * (2 * counted / counted.sum())

    def crawford_ferguson(loadings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (n_items, n_factors), squares = loadings.shape[-2:], loadings**2
        kappa = {"varimax": 1 / n_items, "equamax": n_factors / (2 * n_items)}.get(method, 0.0)
        rivals = (1 - kappa) * squares.sum(axis=-1, keepdims=True) - squares
        rivals += kappa * squares.sum(axis=-2, keepdims=True)
        return (squares * rivals).sum(axis=(-2, -1)) / 4, loadings * rivals

    if target is not None:
        return distance
    return geomin if method.startswith(("geomin", "bifactor")) else crawford_ferguson


def best_turn(
    loadings: np.ndarray, judge: Criterion, oblique: bool, starts: int, seed: int
) -> tuple[np.ndarray, bool]:
    """Find the `Rotation.matrix` that `judge` likes best, by Jennrich's gradient projection.

    All starts advance together, with step lengths from the last change of the gradient.
    """

    def assess(axes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        turns = np.linalg.inv(axes).mT if oblique else axes
        rotated = loadings @ turns
        values, slopes = judge(rotated)
        if oblique:
            gradient = -turns @ slopes.mT @ rotated
            return values, gradient - axes * (axes * gradient).sum(axis=1, keepdims=True)
        pull = rotated.mT @ slopes
        return values, axes @ (pull - pull.mT) / 2

    def inner(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.einsum("sij,sij->s", a, b)

    size = loadings.shape[1]
    random = np.linalg.qr(np.random.default_rng(seed).normal(size=(starts - 1, size, size))).Q
    axes = np.concatenate([np.eye(size)[None], random])
    values, gradients = assess(axes)
    unit = values.max() + 1e-300
    lengths = np.full(starts, 0.1 / unit)
    for step in range(_MOST_STEPS):
        steepness = np.sqrt(inner(gradients, gradients))
        live = np.flatnonzero((steepness > 1e-7 * unit) & (lengths * steepness > 1e-12))
        # L-BFGS takes the starts one by one, so the more are left, the later it pays.
        if not len(live) or (oblique and step > _PATIENCE + 8 * len(live)):
            break
        steps = np.minimum(lengths[live], _LONGEST_STEP / steepness[live])
        trial = axes[live] - steps[:, None, None] * gradients[live]
        if oblique:
            trial /= np.linalg.norm(trial, axis=1, keepdims=True)
        else:
            left, _, right = np.linalg.svd(trial)
            trial = left @ right
        new_values, new_gradients = assess(trial)
        moved, bent, better = (
            trial - axes[live],
            new_gradients - gradients[live],
            new_values < values[live],
        )
        secant = np.sqrt(inner(moved, moved) / (inner(bent, bent) + 1e-300))
        lengths[live], kept = np.where(better, secant, steps / 4), live[better]
        axes[kept], values[kept], gradients[kept] = (
            trial[better],
            new_values[better],
            new_gradients[better],
        )
    if oblique and len(live):
        axes[live] = [_quasi_newton(start, assess, unit) for start in axes[live]]
        values, gradients = assess(axes)
    best = values.argmin()
    turn = np.linalg.inv(axes[best]).T if oblique else axes[best]
    return turn, bool(np.linalg.norm(gradients[best]) <= 1e-4 * unit)


def _quasi_newton(start: np.ndarray, assess: Criterion, unit: float) -> np.ndarray:
    """Finish oblique axes by L-BFGS: with weak factors, plain gradients need thousands of steps."""

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        lengths = np.linalg.norm(flat.reshape(start.shape), axis=0)
        values, gradients = assess((flat.reshape(start.shape) / lengths)[None])
        return values[0] / unit, (gradients[0] / lengths / unit).ravel()

    found = minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", tol=1e-12).x
    return found.reshape(start.shape) / np.linalg.norm(found.reshape(start.shape), axis=0)


def _turn(loadings: np.ndarray, method: str, starts: int, seed: int) -> tuple[np.ndarray, bool]:
    if method not in ("varimax", "promax"):
        return best_turn(loadings, criterion(method), method in OBLIQUE, starts, seed)
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    loadings = loadings / np.where(lengths > 0, lengths, 1)
    turn, converged = best_turn(loadings, criterion("varimax"), False, starts, seed)
    if method == "promax":
        simple = loadings @ turn
        turn = turn @ np.linalg.lstsq(simple, simple * np.abs(simple) ** 3)[0]
        turn *= np.sqrt(np.diag(_correlations(turn)))
    return turn, converged
