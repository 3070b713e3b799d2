"""The search for the best parameter values, whatever the objective, for one fit or a batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from traitlab.psychometrics.correlations.matrices import standardise
from traitlab.psychometrics.keys import leading_direction
from traitlab.psychometrics.models.implied import jacobian, sparse_jacobian, structure, to_square
from traitlab.psychometrics.models.model import (
    COVARIANCE,
    INTERCEPT,
    PATH,
    SCALE,
    Model,
    lowest_first,
)
from traitlab.psychometrics.models.sample import LeastSquares

_MAX_ITERATIONS = 500
_TOLERANCE = 1e-7
# In standard deviations, a loading or covariance this large is on its way to infinity.
_RUNAWAY = 100
_MAX_RESTARTS = 12
_SLOPES_FOR_RESTARTS = 2_000_000
# Past these sizes, sparse matrices are faster.
_MOST_DENSE = 1000
_MOST_SLOPES = 200_000


class Objective(Protocol):
    """How badly implied statistics, for some `rows` of a batch, fit one group's answers."""

    def misfit(self, implied: np.ndarray, rows: np.ndarray, /) -> tuple[np.ndarray, np.ndarray]:
        """The misfit, (batch,), and minus half its gradient, (batch, n_statistics)."""

    def information(
        self, implied: np.ndarray, slopes: np.ndarray, rows: np.ndarray, /
    ) -> np.ndarray:
        """A stand-in for half the misfit's Hessian in the terms: (batch, n_terms, n_terms)."""


@dataclass(frozen=True)
class Solutions:
    """Free parameters (batch, n_free), and each one's misfit and convergence."""

    free: np.ndarray
    misfit: np.ndarray
    converged: np.ndarray


def minimise(
    model: Model, objectives: Sequence[Objective], start: np.ndarray, units: np.ndarray | float = 1
) -> Solutions:
    """Fit a batch by Levenberg and Marquardt's method.

    Parameters
    ----------
    objectives : one for each group
    start : ndarray of shape (batch, n_free)
    units : ndarray of shape (n_free,)
        Each parameter's natural size, so that the search does not depend on the answers' units.
    """
    (batch, n_free), free = start.shape, start.copy()
    units = np.broadcast_to(units, n_free)
    bounded = model.total(np.broadcast_to(model.ends[0] <= COVARIANCE, model.fixed.shape)[None]) > 0

    def judge(rows: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        implied = structure(model, model.values(free)).statistics
        found = [each.misfit(implied[:, g], rows) for g, each in enumerate(objectives)]
        misfits, pulls = zip(*found, strict=True)
        return np.sum(misfits, axis=0), np.stack(pulls, axis=1)

    active, converged, damping = np.arange(batch), np.zeros(batch, bool), np.full(batch, 1e-3)
    misfit, pull = judge(active, free)
    for _ in range(_MAX_ITERATIONS):
        active = active[~converged[active] & np.isfinite(misfit[active])]
        active = active[(np.abs(free[active] / units) * bounded < _RUNAWAY).all(axis=1)]
        if not len(active):
            break
        blocks, by_term = _linearise(model, objectives, free[active], pull[active], active)
        information = model.gather(blocks) * np.outer(units, units)
        gradient = model.total(by_term) * units
        diagonal = np.einsum("bii->bi", information)
        ridge = (damping[active] * (diagonal.sum(axis=1) / max(n_free, 1) + 1e-30))[:, None]
        diagonal += ridge
        if n_free > _MOST_DENSE and len(objectives) > 2:  # most parameters belong to one group
            step = np.array(
                [*map(spsolve, map(sparse.csc_array, information), gradient, strict=True)]
            )
        else:
            step = np.linalg.solve(information, gradient[..., None])[..., 0]

        trial, trial_pull = judge(active, free[active] + step * units)
        gain = misfit[active] - trial
        promised = np.vecdot(step, gradient + ridge * step) + 1e-300
        better = gain > 0
        free[active[better]] += step[better] * units
        misfit[active[better]], pull[active[better]] = trial[better], trial_pull[better]
        # Nielsen's rule: trust the linear approximation as far as it kept its promise.
        kept = np.clip(gain, 0, promised) / promised
        change = np.where(better, np.maximum(0.1, 1 - (2 * kept - 1) ** 3), 10)
        damping[active] = np.maximum(damping[active] * change, 1e-12)
        converged[active] = np.abs(step).max(axis=1, initial=0) < _TOLERANCE
    return Solutions(free, misfit, converged)


def _linearise(
    model: Model,
    objectives: Sequence[Objective],
    free: np.ndarray,
    pull: np.ndarray,
    rows: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The information on the terms and their pull, for each of a batch and each group."""
    implied, first = structure(model, model.values(free)), objectives[0]
    large = len(free) == 1 and not len(model.owners) and pull.size * len(model.terms) > _MOST_SLOPES
    if large and isinstance(first, LeastSquares):
        thin = sparse_jacobian(model, implied.of(0).of(0))
        if thin.nnz < np.prod(thin.shape) / 20:
            information = thin.T @ (thin * first.weights.take(rows, axis=0, mode="clip").T)
            return information.toarray()[None, None], (pull[0] @ thin)[None]
    slopes = jacobian(model, implied)
    blocks = [
        each.information(implied.statistics[:, group], slopes[:, group], rows)
        for group, each in enumerate(objectives)
    ]
    return np.stack(blocks, axis=1), np.vecmat(pull, slopes)


def estimate(
    model: Model,
    objectives: Sequence[Objective],
    observed: np.ndarray,
    start: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Fit the groups' statistics, `observed`, of shape (n_groups, n_statistics).

    A given `start` is trusted to lie near the best solution.

    Returns
    -------
    values : ndarray of shape (n_groups, n_terms)
    units : ndarray of shape (n_free,)
    converged : bool
    """
    guess, sizes = _starting_values(model, observed)
    units = model.closest(np.broadcast_to(sizes, guess.shape)[None])[0]

    def search(starts: np.ndarray) -> list[tuple[np.ndarray, float, bool]]:
        found = minimise(model, objectives, model.closest(starts), units)
        oriented = [_oriented(model, values) for values in model.values(found.free)]
        return list(zip(oriented, found.misfit, found.converged.tolist(), strict=True))

    [(values, misfit, converged)] = search((guess if start is None else start)[None])
    n_restarts = min(_MAX_RESTARTS, _SLOPES_FOR_RESTARTS // (observed.size * len(model.terms)))
    if n_restarts == 0 or (converged and (start is not None or not _has_local_minima(model))):
        return values, units, converged

    # The restarts are always the same ones: they only make the minimum more certain.
    rng, (kind, source, _) = np.random.default_rng(0), model.ends
    noise = rng.normal(0, 0.3, (n_restarts, 1, len(sizes))) * sizes
    # Only paths may move where covariances must stay possible, as a likelihood needs.
    starts = guess + noise * (kind <= (PATH if model.continuous.all() else COVARIANCE))
    signs = rng.choice([1, -1], (n_restarts, 1, source.max() + 1), p=[0.7, 0.3])
    starts *= np.where(model.is_loading, signs[..., source], 1)
    for other, other_misfit, other_converged in sorted(search(starts), key=lambda found: found[1]):
        # A fixed or shared covariance means something else once one of its factors has turned.
        turned = (_backward(model, other) & ~_backward(model, values)).any()
        if other_converged and (not converged or (other_misfit < misfit - 1e-6 and not turned)):
            values, misfit, converged = other, other_misfit, True
    return values, units, converged


def _has_local_minima(model: Model) -> bool:
    """Whether items share factors, as in a bifactor model, where one start is not enough."""
    return bool(np.bincount(model.ends[2, model.is_loading]).max(initial=0) > 1)


def _starting_values(model: Model, observed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Load each factor on its indicators' first component; also give each term's natural size."""
    (kind, source, target), fixed = model.ends, model.fixed[0]
    variables, n_items = model.items + model.factors, len(model.items)
    covariances = to_square(model.cells, observed.mean(axis=0))
    correlations, sd = standardise(covariances), np.ones(len(variables))
    sd[:n_items] = np.sqrt(np.diag(covariances))
    is_variance = (kind == COVARIANCE) & (source == target)
    shares = np.bincount(target[model.is_loading], minlength=len(variables))[target]
    values = np.where(is_variance & (target < n_items) & (shares > 0), 0.5, is_variance)
    composite = np.eye(n_items, len(variables))  # each variable as a weighted sum of items
    possible = model.is_loading & ((fixed != 0) | (model.numbers[0] >= 0))
    for factor in map(variables.index, lowest_first(model.terms)):
        if not len(rows := np.flatnonzero(possible & (source == factor))):
            continue
        indicators = composite[:, target[rows]]
        loadings = 0.8 * leading_direction(indicators.T @ correlations @ indicators)
        if loadings @ fixed[rows] < 0:
            loadings = -loadings
        composite[:, factor] = indicators @ loadings / (loadings @ loadings)
        # An item's variance is shared out among the factors that it loads on.
        values[rows] = loadings.clip(-0.9, 0.9) / np.sqrt(shares[rows])
        if (variance := fixed[is_variance & (source == factor)][0]) > 0:
            sd[factor] = np.sqrt(variance)
        elif len(marked := rows[fixed[rows] != 0]):
            sizes = np.abs(values[marked]).clip(0.2) * sd[target[marked]] / np.abs(fixed[marked])
            sd[factor] = sizes.mean()
    sizes = sd[target] * np.select(
        [kind == PATH, kind == COVARIANCE], [1 / sd[source], sd[source]], 1
    )
    guess = np.tile(np.where(kind == SCALE, 1, values * sizes), (len(observed), 1))
    guess[:, model.location_terms] = observed[:, len(model.cells[0]) :]
    return guess, sizes


def _backward(model: Model, values: np.ndarray) -> np.ndarray:
    """Whether each variable is a factor whose first non-zero loading is negative."""
    rows = np.flatnonzero(model.is_loading & (values[0] != 0))
    factors, firsts = np.unique(model.ends[1, rows], return_index=True)
    backward = np.zeros(len(model.items) + len(model.factors), bool)
    backward[factors] = values[0, rows[firsts]] < 0
    return backward


def _oriented(model: Model, values: np.ndarray) -> np.ndarray:
    """Make each factor's first loading positive, unless fixed values or labels set its sign."""
    if not _backward(model, values).any():
        return values
    (kind, source, target), variables = model.ends, model.items + model.factors
    for factor in map(variables.index, lowest_first(model.terms)):
        if factor < len(model.items) or not (backward := _backward(model, values))[factor]:
            continue
        # Factors that share labels can only turn together.
        for turning in (np.arange(len(variables)) == factor, backward):
            flips = turning[target] != (turning[source] & (kind != INTERCEPT))
            turned = np.where(flips, -values, values)
            if np.allclose(model.values(model.closest(turned[None]))[0], turned, atol=1e-12):
                values = turned
                break
    return values
