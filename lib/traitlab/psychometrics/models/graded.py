"""Samejima's graded response model, fitted by marginal maximum likelihood.

An item's parameters are a slope and falling intercepts: the chance of an answer above category k
is `expit(slope * theta + intercepts[k])`. They have shape (n_items, n_categories), with -inf where
an item has fewer categories. Answers are ranks from 0, with -1 for no answer.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize
from scipy.special import expit, ndtri

# mirt's quadrature: a standard normal trait at 61 even steps.
NODES = np.linspace(-6, 6, 61)
PRIOR = np.exp(-(NODES**2) / 2) / np.exp(-(NODES**2) / 2).sum()

_LOGIT = 1.702
_PEOPLE_IN_CACHE = 512


@dataclass(frozen=True)
class GradedFit:
    """The best parameters, and the distinct `patterns` of ranks with the `people` who gave each."""

    parameters: np.ndarray
    log_likelihood: float
    converged: bool
    patterns: np.ndarray
    people: np.ndarray


def curves(parameters: np.ndarray, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each category's chance, and the slope in the logit of the curves below and above it.

    Returns
    -------
    chances : ndarray of shape (n_items, n_categories, n_theta)
    slopes : ndarray of shape (n_items, n_categories + 1, n_theta)
    """
    logits = _logits(parameters, theta)
    above, below = expit(logits), expit(-logits)
    # Of two equal differences, that of the smaller numbers keeps its digits.
    chances = np.where(
        logits[:, 1:] < 0, above[:, :-1] - above[:, 1:], below[:, 1:] - below[:, :-1]
    )
    return np.maximum(chances, 1e-300), above * below


def posteriors(ranks: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    """Each person's distribution over `NODES`."""
    parts = _weigh(_marks(ranks, parameters.shape[1]), curves(parameters, NODES)[0])
    return np.vstack([(joint / joint.sum(axis=0)).T for _, joint, _ in parts])


def fit_graded(ranks: np.ndarray, loadings: np.ndarray) -> GradedFit:
    """Fit answers of shape (n_people, n_items), starting from rough `loadings`."""
    rows = np.ascontiguousarray(ranks, np.int8).view(f"V{ranks.shape[1]}")[:, 0]
    _, first, people = np.unique(rows, return_index=True, return_counts=True)
    patterns, side = ranks[first], ranks.max() + 1
    marks, batches = _marks(patterns, side), _batches(people)
    counts = np.sum(list(map(np.matmul, batches, marks, strict=True)), axis=0).reshape(-1, side)
    free, answered = counts > 0, counts.sum(axis=1, keepdims=True)

    loadings = loadings.clip(-0.9, 0.9)
    start = np.c_[loadings, ndtri(1 - counts.cumsum(axis=1)[:, :-1] / answered)]
    start *= (_LOGIT / np.sqrt(1 - loadings**2))[:, None]
    # The search runs over the logs of the gaps between intercepts, which keeps them in order.
    gaps = np.where(free[:, 2:], np.nan_to_num(start[:, 1:-1]) - start[:, 2:], 1)
    origin = np.c_[start[:, :2], np.log(gaps)]
    # Its steps are in standard errors: those that known traits would give, and two more for the
    # sample's unknown mean and spread of the trait. That leaves it little to learn.
    chances, slopes = curves(start, NODES)
    scores = _scores(chances, slopes).reshape(len(start), -1, side) @ _unfold(origin, free)[1]
    weights = (chances * PRIOR * answered[..., None]).reshape(len(start), -1, 1)
    own = np.linalg.inv(np.linalg.cholesky(scores.mT @ (weights * scores) + 0.01 * np.eye(side))).mT
    shared = np.zeros((2, *free.shape))
    shared[0, :, 1], shared[1, :, 0] = start[:, 0], start[:, 0] / np.sqrt(2)
    shared = shared.reshape(2, -1) / np.sqrt(len(ranks))

    def at(step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        moved = np.matvec(own, step[2:].reshape(free.shape)) + (step[:2] @ shared).reshape(
            free.shape
        )
        return _unfold(origin + moved, free)

    def misfit(step: np.ndarray) -> tuple[float, np.ndarray]:
        parameters, jacobian = at(step)
        chances, slopes = curves(parameters, NODES)
        value, expected = 0.0, np.zeros((free.size, len(NODES)))
        for n, (part, joint, peak) in zip(batches, _weigh(marks, chances), strict=True):
            total = joint.sum(axis=0)
            value -= n @ (np.log(total) + peak)
            joint *= n / total
            expected += part.T @ joint.T
        pull = expected.reshape(chances.shape) / chances
        by_logit = (pull[:, 1:] - pull[:, :-1]) * slopes[:, 1:-1]
        gradient = np.column_stack([by_logit.sum(axis=1) @ NODES, by_logit.sum(axis=2)])
        gradient = np.vecmat(gradient, jacobian)
        return value, -np.concatenate([shared @ gradient.ravel(), np.vecmat(gradient, own).ravel()])

    options = {"ftol": 1e-15, "gtol": 3e-4, "maxiter": 500, "maxcor": 30}
    found = minimize(misfit, np.zeros(2 + free.size), jac=True, method="L-BFGS-B", options=options)
    converged = bool(np.abs(found.jac).max() < 1e-2)
    return GradedFit(at(found.x)[0], -float(found.fun), converged, patterns, people)


def covariances(fit: GradedFit) -> np.ndarray:
    """Each item's block of the inverse observed information, or NaN if the fit is no maximum.

    By Louis's identity, that information is what known traits would give, less the variance of
    each person's derivatives over their possible traits.
    """
    (n_items, side), (chances, slopes) = fit.parameters.shape, curves(fit.parameters, NODES)
    posterior, scores = posteriors(fit.patterns, fit.parameters), _scores(chances, slopes)
    chosen = np.vstack(_marks(fit.patterns, side))
    expected = (chosen.T @ (posterior * fit.people[:, None])).reshape(chances.shape)

    bends = slopes * (1 - 2 * expit(_logits(fit.parameters, NODES)))
    bends = bends[:, 1:-1] * np.diff(expected / chances, axis=1)
    design = np.repeat(np.eye(side)[1:, None], len(NODES), axis=1)  # of the logits
    design[..., 0] = NODES
    known = np.einsum("ikq,ikqa,ikqb->iab", expected, scores, scores, optimize=True)
    known -= np.einsum("ikq,kqa,kqb->iab", bends, design, design, optimize=True)

    information, means = block_diag(*known), np.zeros(chosen.shape)
    by_node = np.pad(scores, [(0, 0), (0, 1), (0, 0), (0, 0)]).transpose(2, 0, 1, 3)
    cells = fit.patterns % (side + 1) + (side + 1) * np.arange(n_items)
    for table, weights in zip(by_node, posterior.T, strict=True):
        rows = np.flatnonzero(weights > 1e-6)
        own = table.reshape(-1, side).take(cells[rows], axis=0).reshape(len(rows), n_items * side)
        means[rows] += own * weights[rows, None]
        own *= np.sqrt(weights[rows] * fit.people[rows])[:, None]
        information -= own.T @ own
    information += means.T * fit.people @ means + np.diag(np.isinf(fit.parameters).ravel())
    try:
        root = np.linalg.inv(np.linalg.cholesky(information)).reshape(-1, n_items, side)
    except np.linalg.LinAlgError:
        return np.full((n_items, side, side), np.nan)
    return np.einsum("nia,nib->iab", root, root)


def _batches(rows: np.ndarray) -> list[np.ndarray]:
    return np.array_split(rows, len(rows) // _PEOPLE_IN_CACHE + 1)


def _marks(ranks: np.ndarray, side: int) -> list[np.ndarray]:
    """Mark each person's answers among all items' categories, in batches of people."""
    marks = ranks[..., None] == np.arange(side)
    return _batches(marks.reshape(len(ranks), ranks.shape[1] * side).astype(float))


def _weigh(marks: list[np.ndarray], chances: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield each batch, its joint chances (n_nodes, n_people) over their peak, and the log peak."""
    logs, prior = np.log(chances).reshape(-1, len(NODES)).T, np.log(PRIOR)[:, None]
    for part in marks:
        joint = logs @ part.T
        joint += prior
        peak = joint.max(axis=0)
        joint -= peak
        # The floor keeps the later products clear of subnormal numbers, which are slow.
        yield part, np.exp(np.maximum(joint, -100, out=joint), out=joint), peak


def _logits(parameters: np.ndarray, theta: np.ndarray) -> np.ndarray:
    ends = np.full(len(parameters), np.inf)
    intercepts = np.column_stack([ends, parameters[:, 1:], -ends])
    return parameters[:, :1, None] * theta + intercepts[..., None]


def _unfold(searched: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turn a slope, a first intercept and log gaps into parameters; also give the Jacobian."""
    parameters, rates = searched.copy(), np.ones(searched.shape)
    rates[:, 2:] = -np.exp(searched[:, 2:].clip(-30, 30))
    parameters[:, 2:] = searched[:, 1:2] + rates[:, 2:].cumsum(axis=1)
    later = np.tri(free.shape[1])
    later[1:, 0] = 0
    return np.where(free, parameters, -np.inf), later * rates[:, None] * free[..., None]


def _scores(chances: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Derivatives of the log chances, of shape (n_items, n_categories, n_nodes, n_parameters)."""
    lower, upper, side = slopes[:, :-1] / chances, -slopes[:, 1:] / chances, chances.shape[1]
    scores, each = np.zeros((*chances.shape, side)), np.arange(1, side)
    scores[..., 0] = (lower + upper) * NODES
    scores[:, each, :, each] = lower[:, 1:].swapaxes(0, 1)
    scores[:, each - 1, :, each] = upper[:, :-1].swapaxes(0, 1)
    return scores
