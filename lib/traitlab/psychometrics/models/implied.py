"""The statistics that parameter values imply, and their derivatives.

Values may have any leading axes, so one call serves all groups, several starts or thousands of
resamples. Ordinal items follow the delta parameterisation: a scale factor is 1 over the standard
deviation of the normal variable behind the item, whose residual variance makes up the rest.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from traitlab.psychometrics.models.model import (
    COVARIANCE,
    INTERCEPT,
    PATH,
    SCALE,
    THRESHOLD,
    Model,
)

_CACHED = 100_000


@dataclass(frozen=True)
class Structure:
    """What parameter values imply. Shapes are given without the leading axes.

    Attributes
    ----------
    own : variables by variables
        The model's `~~` terms as a matrix.
    effects : variables by variables
        The total effect of each column's own variation on each row.
    covariances : variables by variables
        An ordinal item's diagonal entry is only the variance that is explained.
    means : by variable
    scales : by item
    statistics : laid out as `model` describes
    """

    own: np.ndarray
    effects: np.ndarray
    covariances: np.ndarray
    means: np.ndarray
    scales: np.ndarray
    statistics: np.ndarray

    def of(self, group: int) -> Structure:
        """One entry of the first axis."""
        return Structure(*(array[group] for array in vars(self).values()))


def structure(model: Model, values: np.ndarray) -> Structure:
    """Work out what `values`, of shape (..., n_terms), imply."""
    n_items, size = len(model.items), len(model.items) + len(model.factors)
    (kind, source, target), lead = model.ends, values.shape[:-1]
    paths, own = np.zeros((2, *lead, size, size))
    means, scales = np.zeros((*lead, size)), np.ones((*lead, n_items))
    of = kind == PATH
    paths[..., target[of], source[of]] = values[..., of]
    indirect = np.isin(target[of], source[of]).any()
    effects = np.linalg.inv(np.eye(size) - paths) if indirect else np.eye(size) + paths
    of = kind == COVARIANCE
    own[..., source[of], target[of]] = own[..., target[of], source[of]] = values[..., of]
    covariances = effects @ own @ effects.mT

    (first, second), owners = model.cells, model.owners
    statistics = covariances[..., first, second]
    if len(owners):
        means[..., target[kind == INTERCEPT]] = values[..., kind == INTERCEPT]
        scales[..., target[kind == SCALE]] = values[..., kind == SCALE]
        means = np.matvec(effects, means)
        thresholds = (values[..., model.location_terms] - means[..., owners]) * scales[..., owners]
        locations = np.where(model.continuous[owners], means[..., owners], thresholds)
        statistics *= scales[..., first] * scales[..., second]
        statistics = np.concatenate([statistics, locations], axis=-1)
    return Structure(own, effects, covariances, means, scales, statistics)


def variances(model: Model, implied: Structure) -> tuple[np.ndarray, np.ndarray]:
    """Each variable's total variance, and the part of it that is its own."""
    total, own = (np.einsum("...ii->...i", a).copy() for a in (implied.covariances, implied.own))
    ordinal = np.flatnonzero(~model.continuous)
    own[..., ordinal] = implied.scales[..., ordinal] ** -2 - total[..., ordinal]
    total[..., ordinal] = implied.scales[..., ordinal] ** -2
    return total, own


def derivatives(
    model: Model, implied: Structure, ends: np.ndarray, cells: np.ndarray | slice = slice(None)
) -> np.ndarray:
    """The slopes of some `cells` and of all locations in the terms at `ends`, thresholds aside."""
    (kind, source, target), (u, v) = ends, _moves(model, implied, ends)
    first, second = (items[cells] for items in model.cells)
    slopes, step = (
        np.empty((*u.shape[:-2], len(first), len(kind))),
        1 + _CACHED // (u[..., 0, :].size + 1),
    )
    for start in range(0, len(first), step):
        a, b, some = (
            first[start : start + step],
            second[start : start + step],
            slopes[..., start : start + step, :],
        )
        np.multiply(u.take(a, axis=-2), v.take(b, axis=-2), out=some)
        some += v.take(a, axis=-2) * u.take(b, axis=-2)
    if not len(owners := model.owners):
        return slopes
    push = np.where(kind == PATH, implied.means[..., source], kind == INTERCEPT)[..., None, :]
    sign = np.where(model.continuous, 1, -implied.scales)[..., None]
    moved = implied.effects[..., : len(model.items), target] * push * sign
    unscaled = implied.statistics[..., -len(owners) :] / implied.scales[..., owners]
    stretched = ((kind == SCALE) & (target == owners[:, None])) * unscaled[..., None]
    return np.concatenate([slopes, moved.take(owners, axis=-2) + stretched], axis=-2)


def jacobian(model: Model, implied: Structure) -> np.ndarray:
    """The slope of each statistic in each term: (..., n_statistics, n_terms)."""
    slopes, terms = derivatives(model, implied, model.ends), model.location_terms
    cuts = np.flatnonzero(model.ends[0, terms] == THRESHOLD)
    slopes[..., len(model.cells[0]) + cuts, terms[cuts]] = implied.scales[..., model.owners[cuts]]
    return slopes


def sparse_jacobian(model: Model, implied: Structure) -> sparse.csr_array:
    """`jacobian` for one set of values and no locations, in time that grows with what is not 0."""
    (u, v), n_cells = _moves(model, implied, model.ends), len(model.cells[0])
    place = to_square(model.cells, np.arange(n_cells), diagonal=-1).astype(int)
    items, terms = u.nonzero()
    slopes = u[items, terms, None] * v.T[terms] * (1 + np.eye(len(u))[items])
    entry, other = np.nonzero((slopes != 0) & (place[items] >= 0))
    places = place[items[entry], other], terms[entry]
    return sparse.csr_array((slopes[entry, other], places), (n_cells, len(model.terms)))


def _moves(model: Model, implied: Structure, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Any term moves the items' covariance matrix by u v' + v u'. Return the columns u and v."""
    n_items, size = len(model.items), len(model.items) + len(model.factors)
    (kind, source, target), scales = ends, implied.scales[..., None]
    vectors = np.concatenate([implied.effects, implied.covariances], axis=-1)[..., :n_items, :]
    reach = vectors.take(target, axis=-1)
    v = vectors.take(source + size * (kind != COVARIANCE), axis=-1) * scales
    u = np.where(kind == SCALE, reach, reach * scales * (kind <= COVARIANCE))
    u *= np.where((kind == COVARIANCE) & (source == target), 0.5, 1)
    return u, v


def standardised(model: Model, values: np.ndarray) -> np.ndarray:
    """`values` for variances of 1: covariances become correlations, and variances shares."""
    (kind, source, target), (total, own) = model.ends, variances(model, structure(model, values))
    with np.errstate(invalid="ignore", divide="ignore"):
        sd = np.sqrt(total)
        of_covariance = np.abs(own[..., source] * own[..., target]) ** -0.5
        scale = np.select(
            [kind == PATH, (kind == COVARIANCE) & (source != target), kind == COVARIANCE],
            [sd[..., source] / sd[..., target], of_covariance, 1 / total[..., target]],
            1 / sd[..., target],
        )
        return np.where(kind == SCALE, 1, values * scale)


def to_square(
    cells: tuple[np.ndarray, np.ndarray], statistics: np.ndarray, diagonal: float = 1
) -> np.ndarray:
    """Arrange statistics (..., n_statistics) as matrices; ordinal items get `diagonal`."""
    (first, second), size = cells, cells[1].max() + 1
    matrix = np.zeros((*statistics.shape[:-1], size, size)) + diagonal * np.eye(size)
    matrix[..., first, second] = matrix[..., second, first] = statistics[..., : len(first)]
    return matrix
