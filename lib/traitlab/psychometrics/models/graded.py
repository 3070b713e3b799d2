"""Samejima's graded response model, fitted by marginal maximum likelihood.

An item's parameters are a slope and falling intercepts: the chance of an answer above category k
is `expit(slope * theta + intercepts[k])`. Arrays pad items with fewer categories by -inf.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag
from scipy.optimize import minimize
from scipy.special import expit, ndtri

# mirt's quadrature: a standard normal trait at 61 even steps.
NODES = np.linspace(-6, 6, 61)
PRIOR = np.exp(-(NODES**2) / 2) / np.exp(-(NODES**2) / 2).sum()

_LOGIT = 1.702
_TINY = 1e-300


@dataclass(frozen=True)
class GradedFit:
    """The best parameters, of shape (n_items, n_categories): a slope, then the intercepts.

    `covariances` has shape (n_items, n_categories, n_categories), and is NaN without a maximum.
    """

    parameters: np.ndarray
    covariances: np.ndarray
    log_likelihood: float
    converged: bool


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
    chances = np.where(logits[:, 1:] < 0, -np.diff(above, axis=1), np.diff(below, axis=1))
    return chances.clip(_TINY), above * below


def indicators(ranks: np.ndarray, n_categories: int) -> sparse.csr_array:
    """Mark each person's answers among all items' categories; a rank of -1 is no answer."""
    given = ranks >= 0
    columns = (ranks + n_categories * np.arange(ranks.shape[1]))[given]
    starts = np.r_[0, given.sum(axis=1).cumsum()]
    shape = (len(ranks), ranks.shape[1] * n_categories)
    return sparse.csr_array((np.ones(len(columns)), columns, starts), shape)


def posteriors(chosen: sparse.csr_array, chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each person's distribution over `NODES`, and the log-likelihood of their answers."""
    joint = chosen @ np.log(chances).reshape(-1, len(NODES))
    joint += np.log(PRIOR)
    peak = joint.max(axis=1, keepdims=True)
    joint -= peak
    np.exp(joint.clip(-100, out=joint), out=joint)
    total = joint.sum(axis=1, keepdims=True)
    joint /= total
    return joint, (np.log(total) + peak)[:, 0]


def fit_graded(ranks: np.ndarray, loadings: np.ndarray) -> GradedFit:
    """Fit answers of shape (n_people, n_items), ranked from 0, starting at rough `loadings`."""
    rows = np.ascontiguousarray(ranks, np.int8).view(f"V{ranks.shape[1]}")[:, 0]
    _, first, people = np.unique(rows, return_index=True, return_counts=True)
    ranks, n_categories = ranks[first], ranks.max() + 1
    chosen = indicators(ranks, n_categories)
    tally = sparse.csr_array(chosen.T * people)
    counts = tally.sum(axis=1).reshape(-1, n_categories)
    free = counts > 0

    loadings = loadings.clip(-0.9, 0.9)
    above = 1 - counts.cumsum(axis=1)[:, :-1] / counts.sum(axis=1, keepdims=True)
    start = np.c_[loadings, ndtri(above)] * (_LOGIT / np.sqrt(1 - loadings**2))[:, None]

    # The search runs over the logs of the gaps between intercepts, which keeps them in order. It
    # is whitened by the information that known traits would give, so few steps remain to be taken.
    gaps = np.where(free[:, 2:], np.nan_to_num(start[:, 1:-1]) - start[:, 2:], 1)
    origin = np.c_[start[:, :2], np.log(gaps)]
    chances, slopes = curves(start, NODES)
    scores = _scores(chances, slopes).swapaxes(1, 2) @ _unfold(origin, free)[1][:, None]
    weights = (chances * PRIOR * counts.sum(axis=1)[:, None, None]).swapaxes(1, 2)
    information = np.einsum("iqk,iqka,iqkb->iab", weights, scores, scores, optimize=True)
    whiten = np.linalg.inv(np.linalg.cholesky(information + np.eye(n_categories) * 1e-2)).mT

    def at(step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return _unfold(origin + np.matvec(whiten, step.reshape(free.shape)), free)

    def misfit(step: np.ndarray) -> tuple[float, np.ndarray]:
        parameters, jacobian = at(step)
        chances, slopes = curves(parameters, NODES)
        posterior, log_likelihoods = posteriors(chosen, chances)
        expected = (tally @ posterior).reshape(chances.shape)
        gradient = np.einsum("ikq,ikqa->ia", expected, _scores(chances, slopes))
        return -people @ log_likelihoods, -np.vecmat(gradient, jacobian @ whiten).ravel()

    options = {"ftol": 1e-15, "gtol": 1e-4, "maxiter": 500, "maxcor": 30}
    found = minimize(misfit, np.zeros(free.size), jac=True, method="L-BFGS-B", options=options)
    parameters = at(found.x)[0]
    return GradedFit(
        parameters=parameters,
        covariances=_covariances(parameters, ranks, people, chosen),
        log_likelihood=-float(found.fun),
        converged=bool(np.abs(found.jac).max() < 1e-2),
    )


def _logits(parameters: np.ndarray, theta: np.ndarray) -> np.ndarray:
    ends = np.full(len(parameters), np.inf)
    intercepts = np.c_[ends, parameters[:, 1:], -ends]
    return parameters[:, :1, None] * theta + intercepts[..., None]


def _unfold(searched: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turn a slope, a first intercept and log gaps into parameters; also give the Jacobian."""
    gaps, side = np.exp(searched[:, 2:].clip(-30, 30)), free.shape[1]
    parameters = np.c_[searched[:, :2], searched[:, 1:2] - gaps.cumsum(axis=1)]
    later = np.tri(side)
    later[1:, 0] = 0
    jacobian = later * np.c_[np.ones((len(gaps), 2)), -gaps][:, None] * free[..., None]
    return np.where(free, parameters, -np.inf), jacobian


def _spread(lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """From derivatives in a category's two logits to those in its item's parameters."""
    side = lower.shape[1]
    result, each = np.zeros((*lower.shape, side)), np.arange(1, side)
    result[..., 0] = (lower + upper) * NODES
    result[:, each, :, each] = lower[:, 1:].swapaxes(0, 1)
    result[:, each - 1, :, each] = upper[:, :-1].swapaxes(0, 1)
    return result


def _scores(chances: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    """Derivatives of the log chances, of shape (n_items, n_categories, n_nodes, n_parameters)."""
    return _spread(slopes[:, :-1] / chances, -slopes[:, 1:] / chances)


def _covariances(
    parameters: np.ndarray, ranks: np.ndarray, people: np.ndarray, chosen: sparse.csr_array
) -> np.ndarray:
    """Invert the observed information (Louis's identity), and keep each item's own block."""
    (n_items, side), (chances, slopes) = parameters.shape, curves(parameters, NODES)
    posterior, scores = posteriors(chosen, chances)[0], _scores(chances, slopes)
    expected = (chosen.T @ (posterior * people[:, None])).reshape(chances.shape)

    bends = slopes * (1 - 2 * expit(_logits(parameters, NODES)))
    bends = bends[:, 1:-1] * np.diff(expected / chances, axis=1)
    design = np.concatenate(
        [
            np.broadcast_to(NODES[:, None], (side - 1, len(NODES), 1)),
            np.broadcast_to(np.eye(side - 1)[:, None], (side - 1, len(NODES), side - 1)),
        ],
        axis=2,
    )
    known = np.einsum("ikq,ikqa,ikqb->iab", expected, scores, scores, optimize=True)
    known -= np.einsum("ikq,kqa,kqb->iab", bends, design, design, optimize=True)

    information, means = block_diag(*known), np.zeros((len(ranks), n_items * side))
    by_node = np.pad(scores, [(0, 0), (0, 1), (0, 0), (0, 0)]).transpose(2, 0, 1, 3)
    cells = ranks % (side + 1) + (side + 1) * np.arange(n_items)
    for table, weights in zip(by_node, posterior.T, strict=True):
        rows = np.flatnonzero(weights > 1e-6)
        own = table.reshape(-1, side).take(cells[rows], axis=0).reshape(len(rows), n_items * side)
        means[rows] += own * weights[rows, None]
        own *= np.sqrt(weights[rows] * people[rows])[:, None]
        information -= own.T @ own
    means *= np.sqrt(people)[:, None]
    information += means.T @ means + np.diag(np.isinf(parameters).ravel())
    try:
        root = np.linalg.inv(np.linalg.cholesky(information)).reshape(-1, n_items, side)
    except np.linalg.LinAlgError:
        return np.full((n_items, side, side), np.nan)
    return np.einsum("nia,nib->iab", root, root)
