"""Diagonally weighted least squares, for one sample or a batch of them."""

from dataclasses import dataclass

import numpy as np

from traitlab.psychometrics.correlations.polychoric import to_matrix
from traitlab.psychometrics.keys import leading_direction
from traitlab.psychometrics.models.model import Model, jacobian, lowest_first, structure

_MAX_ITERATIONS = 500
_TOLERANCE = 1e-7
# On the scale of correlations, an estimate this large is on its way to infinity.
_RUNAWAY = 100
_MAX_RESTARTS = 12
_SLOPES_FOR_RESTARTS = 2_000_000


@dataclass(frozen=True)
class Solutions:
    """Free parameters (batch, n_free), and each one's weighted sum of squares and convergence."""

    free: np.ndarray
    misfit: np.ndarray
    converged: np.ndarray


def minimise(
    model: Model, observed: np.ndarray, weights: np.ndarray, start: np.ndarray
) -> Solutions:
    """Fit a batch by Levenberg and Marquardt's method.

    Parameters
    ----------
    observed, weights : ndarray of shape (batch, n_pairs)
    start : ndarray of shape (batch, n_free)
        Any of the three may have a batch of 1, which then serves all.
    """
    batch, n_free = max(len(observed), len(start)), start.shape[1]
    first, second = model.pairs
    observed, roots = (np.broadcast_to(a, (batch, len(first))) for a in (observed, weights**0.5))

    def residuals(rows: np.ndarray, free: np.ndarray) -> np.ndarray:
        implied = structure(model, model.values(free)).covariances[:, first, second]
        return roots[rows] * (observed[rows] - implied)

    free = np.broadcast_to(start, (batch, n_free)).copy()
    active, converged = np.arange(batch), np.zeros(batch, bool)
    errors, damping = residuals(active, free), np.full(batch, 1e-3)
    for _ in range(_MAX_ITERATIONS):
        slopes = jacobian(model, structure(model, model.values(free[active])))
        slopes *= roots[active, :, None]
        information, gradient = slopes.mT @ slopes, slopes.mT @ errors[active, :, None]
        scale = np.einsum("bii->b", information) / max(n_free, 1) + 1e-30
        ridge = (damping[active] * scale)[:, None]
        step = np.linalg.solve(information + ridge[..., None] * np.eye(n_free), gradient)[..., 0]

        trial = residuals(active, free[active] + step)
        gain = ((errors[active] - trial) * (errors[active] + trial)).sum(axis=1)
        promised = (step * (gradient[..., 0] + ridge * step)).sum(axis=1) + 1e-300
        better = gain > 0
        free[active[better]] += step[better]
        errors[active[better]] = trial[better]
        # Nielsen's rule: trust the linear approximation as far as it kept its promise.
        kept = np.clip(gain, 0, promised) / promised
        change = np.where(better, np.maximum(0.1, 1 - (2 * kept - 1) ** 3), 10)
        damping[active] = np.maximum(damping[active] * change, 1e-12)

        converged[active] = np.abs(step).max(axis=1, initial=0) < _TOLERANCE
        bounded = np.abs(free[active]).max(axis=1, initial=0) < _RUNAWAY
        active = active[~converged[active] & bounded]
        if not len(active):
            break
    return Solutions(free, (errors**2).sum(axis=1), converged)


def estimate(model: Model, observed: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, bool]:
    """Fit one sample's correlations, of shape (n_pairs,). Return all terms' values and success."""
    start = _starting_values(model, to_matrix(observed))

    def search(starts: np.ndarray) -> list[tuple[np.ndarray, float, bool]]:
        found = minimise(model, observed[None], weights[None], model.closest(starts))
        oriented = [_oriented(model, values) for values in model.values(found.free)]
        return list(zip(oriented, found.misfit, found.converged.tolist(), strict=True))

    [(values, misfit, converged)] = search(start[None])
    n_restarts = min(_MAX_RESTARTS, _SLOPES_FOR_RESTARTS // (len(observed) * len(start)))
    if n_restarts == 0 or (converged and not _has_local_minima(model)):
        return values, converged

    # The restarts are always the same ones: they only make the minimum more certain.
    rng, (is_loading, lhs, _) = np.random.default_rng(0), model.ends
    starts = start + rng.normal(0, 0.3, (n_restarts, len(start)))
    signs = rng.choice([1, -1], (n_restarts, lhs.max() + 1), p=[0.7, 0.3])
    starts *= np.where(is_loading, signs[:, lhs], 1)
    for other, other_misfit, other_converged in sorted(search(starts), key=lambda found: found[1]):
        # A fixed or shared covariance means something else once one of its factors has turned.
        turned = (_backward(model, other) & ~_backward(model, values)).any()
        if other_converged and (not converged or (other_misfit < misfit - 1e-9 and not turned)):
            values, misfit, converged = other, other_misfit, True
    return values, converged


def _has_local_minima(model: Model) -> bool:
    """Whether items share factors, as in a bifactor model, where one start is not enough."""
    is_loading, _, rhs = model.ends
    return bool(np.bincount(rhs[is_loading == 1]).max() > 1)


def _starting_values(model: Model, correlations: np.ndarray) -> np.ndarray:
    """Load each factor on its indicators' first component; covariances start at zero."""
    is_loading, lhs, rhs = model.ends
    variables, n_items = model.items + model.factors, len(model.items)
    values = np.where(lhs == rhs, 1.0, model.fixed)
    composite = np.eye(n_items, len(variables))  # each variable as a weighted sum of items
    for factor in map(variables.index, lowest_first(model.terms)):
        ruled_out = (model.fixed == 0) & (model.spread.sum(axis=1) == 0)
        rows = np.flatnonzero((is_loading == 1) & (lhs == factor) & ~ruled_out)
        if not len(rows):
            continue
        indicators = composite[:, rhs[rows]]
        loadings = 0.8 * leading_direction(indicators.T @ correlations @ indicators)
        if loadings @ model.fixed[rows] < 0:
            loadings = -loadings
        composite[:, factor] = indicators @ loadings / (loadings @ loadings)
        values[rows] = loadings.clip(-0.9, 0.9)
    # An item's variance is shared out among the factors that it loads on.
    shares = np.bincount(rhs[is_loading == 1], minlength=len(variables))[rhs]
    return np.where(is_loading == 1, values / np.sqrt(np.maximum(shares, 1)), values)


def _backward(model: Model, values: np.ndarray) -> np.ndarray:
    """Whether each variable is a factor whose first non-zero loading is negative."""
    is_loading, lhs, _ = model.ends
    rows = np.flatnonzero((is_loading == 1) & (values != 0))
    factors, firsts = np.unique(lhs[rows], return_index=True)
    backward = np.zeros(len(model.items) + len(model.factors), bool)
    backward[factors] = values[rows[firsts]] < 0
    return backward


def _oriented(model: Model, values: np.ndarray) -> np.ndarray:
    """Make each factor's first loading positive, unless fixed values or labels set its sign."""
    _, lhs, rhs = model.ends
    variables = model.items + model.factors
    for factor in map(variables.index, lowest_first(model.terms)):
        if factor < len(model.items) or not (backward := _backward(model, values))[factor]:
            continue
        # Factors that share labels can only turn together.
        for turning in (np.arange(len(variables)) == factor, backward):
            turned = np.where(turning[lhs] != turning[rhs], -values, values)
            if np.allclose(model.values(model.closest(turned[None]))[0], turned, atol=1e-12):
                values = turned
                break
    return values
