"""A model fitted to samples: whether it can be trusted, and how precise its estimates are."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from traitlab.psychometrics.correlations.matrices import standardise
from traitlab.psychometrics.models.estimator import Objective, estimate
from traitlab.psychometrics.models.implied import (
    Structure,
    jacobian,
    structure,
    to_square,
    variances,
)
from traitlab.psychometrics.models.likelihood import NormalSample
from traitlab.psychometrics.models.model import COVARIANCE, PATH, Model
from traitlab.psychometrics.models.sample import Sample
from traitlab.psychometrics.printing import listed

MAX_ITEMS = 300

type Samples = Sequence[Sample | NormalSample]

_FIRST = np.zeros(1, int)
_FLAT = 1e-11


@dataclass(frozen=True)
class Solution:
    """A model fitted to one sample for each group. Arrays over terms lead with the group.

    Attributes
    ----------
    values : ndarray of shape (n_groups, n_terms)
    units : ndarray of shape (n_free,)
        Each parameter's natural size.
    converged : bool
    groups : list
        The samples' names; empty for a single one.
    """

    model: Model
    samples: Samples
    values: np.ndarray
    units: np.ndarray
    converged: bool
    groups: Sequence[object] = ()

    @property
    def n(self) -> int:
        return sum(sample.n for sample in self.samples)

    @property
    def by_likelihood(self) -> bool:
        return isinstance(self.samples[0], NormalSample)

    @property
    def observed(self) -> np.ndarray:
        return np.array([sample.statistics for sample in self.samples])

    @cached_property
    def implied(self) -> Structure:
        return structure(self.model, self.values)

    @property
    def residuals(self) -> np.ndarray:
        """Observed less implied statistics."""
        return self.observed - self.implied.statistics

    @cached_property
    def slopes(self) -> np.ndarray:
        return jacobian(self.model, self.implied)

    @property
    def chisq(self) -> float:
        """The unscaled test statistic."""
        return float(sum(misfit[0] for misfit, _ in self._judged))

    @property
    def pull(self) -> np.ndarray:
        """Minus half the gradient of `chisq` in the statistics."""
        return np.array([pull[0] for _, pull in self._judged])

    @cached_property
    def weights(self) -> list[np.ndarray]:
        """The expected information on each group's statistics: a matrix, or its diagonal."""
        return [
            sample.curvature(implied, expected=True)
            if isinstance(sample, NormalSample)
            else sample.weights
            for sample, implied in zip(self.samples, self.implied.statistics, strict=True)
        ]

    @cached_property
    def expected(self) -> np.ndarray:
        """The expected information on the terms."""
        return np.array([s.T @ weigh(w, s) for w, s in zip(self.weights, self.slopes, strict=True)])

    @cached_property
    def information(self) -> np.ndarray:
        """The information that standard errors rest on; for a likelihood, the observed one."""
        curvatures = [
            slopes.T @ sample.curvature(implied) @ slopes
            for sample, implied, slopes in self._by_group
            if isinstance(sample, NormalSample)
        ]
        return np.array(curvatures) - self._bends() if curvatures else self.expected

    @cached_property
    def scores(self) -> list[np.ndarray]:
        """For each group, a matrix whose cross-product is the covariance of the terms' pull."""
        return [
            sample.scores(implied) @ slopes
            if isinstance(sample, NormalSample)
            else sample.project(np.sqrt(sample.weights)[:, None] * slopes)
            for sample, implied, slopes in self._by_group
        ]

    @cached_property
    def scatter(self) -> np.ndarray:
        """The cross-products of `scores`."""
        return np.array([scores.T @ scores for scores in self.scores])

    @cached_property
    def inverse(self) -> np.ndarray:
        """The inverse of the information on the free parameters."""
        return self.invert(self.information) if self.by_likelihood else self.expected_inverse

    @property
    def expected_inverse(self) -> np.ndarray:
        return self._identification[0]

    @cached_property
    def leverage(self) -> np.ndarray:
        """`inverse` times the parameters' scatter, whose traces scale the tests."""
        return self.inverse @ self.model.gather(self.scatter)

    @property
    def correction(self) -> float:
        """lavaan's small-sample factor for the estimates' covariances."""
        return 1 if self.by_likelihood else self.n / (self.n - len(self.samples))

    @cached_property
    def errors(self) -> np.ndarray:
        """Each term's robust standard error, or 0 where it is fixed."""
        squares = np.vecdot(self.leverage, self.inverse).clip(0) * self.correction
        return np.append(np.sqrt(squares), 0)[self.model.numbers]

    @property
    def usable(self) -> bool:
        """Converged and identified. If not, no number of this solution means anything."""
        return self.converged and self.model.df >= 0 and not self._identification[1].size

    @cached_property
    def problems(self) -> tuple[str, ...]:
        """Everything that would make the numbers misleading."""
        model, found = self.model, []
        if model.df < 0 or (self.converged and not self.usable):
            found.append(_not_identified(model, self._identification[1]))
        elif not self.converged:
            sizes = np.abs(self.values / np.append(self.units, np.inf)[model.numbers])
            group, term = divmod((sizes * (model.ends[0] <= COVARIANCE)).argmax(), len(model.terms))
            found.append(
                f"The fit did not converge; '{model.terms[term]}' had grown to "
                f"{abs(self.values[group, term]):.3g}. The model may not be identified by these "
                "answers: look for a factor whose items barely correlate, or simplify the model."
            )
        for group, sample in enumerate(self.samples):
            where = f" in group {self.groups[group]}" if self.groups else ""
            found += _improper(model, self.implied.of(group), where) if self.usable else []
            found += _extreme_pairs(model, sample.statistics, where)
        return tuple(found)

    def invert(self, blocks: np.ndarray) -> np.ndarray:
        """The inverse, over the free parameters, of the groups' matrices over terms."""
        units = np.outer(self.units, self.units)
        return np.linalg.inv(self.model.gather(blocks) * units) * units

    @property
    def _by_group(self) -> zip:
        return zip(self.samples, self.implied.statistics, self.slopes, strict=True)

    @cached_property
    def _judged(self) -> list[tuple[np.ndarray, np.ndarray]]:
        implied = zip(objectives(self.samples), self.implied.statistics, strict=True)
        return [objective.misfit(statistics[None], _FIRST) for objective, statistics in implied]

    @cached_property
    def _identification(self) -> tuple[np.ndarray, np.ndarray]:
        """The inverse of the expected information, and the directions that it cannot tell apart."""
        units = np.outer(self.units, self.units)
        information = self.model.gather(self.expected) * units
        with suppress(np.linalg.LinAlgError):
            inverse = np.linalg.inv(information)
            # The two traces bound the condition number, which usually saves the eigenvalues.
            if np.abs(np.diag(inverse)).sum() * np.trace(information) < 1 / _FLAT:
                return inverse * units, np.zeros((len(units), 0))
        strengths, directions = np.linalg.eigh(information)
        flat = strengths <= _FLAT * strengths.max(initial=0)
        inverse = directions / np.where(flat, np.inf, strengths) @ directions.T
        return inverse * units, directions[:, flat]

    def _bends(self) -> np.ndarray:
        """The second derivatives of the implied statistics in the terms, weighted by their pull."""
        model, bends = self.model, np.zeros_like(self.expected)
        # The statistics are linear in all but the paths, so the other terms need no turn.
        paths = np.flatnonzero(model.ends[0] == PATH)
        steps = 1e-4 * np.append(self.units, 1)[model.numbers]
        for some in np.array_split(paths, 1 + len(paths) * self.slopes.size // 2_000_000):
            moves = np.eye(len(model.terms))[some, None] * steps
            slopes = jacobian(model, structure(model, self.values + np.array([moves, -moves])))
            change = np.vecmat(self.pull, slopes[0] - slopes[1]).transpose(1, 0, 2)
            bends[:, some] = change / (2 * steps[:, some, None])
        bends[:, :, paths] = bends[:, paths].mT
        return bends


def solve(
    model: Model, samples: Samples, groups: Sequence[object] = (), start: np.ndarray | None = None
) -> Solution:
    """Fit `model` to one sample for each group."""
    observed = np.array([sample.statistics for sample in samples])
    return Solution(model, samples, *estimate(model, objectives(samples), observed, start), groups)


def objectives(samples: Samples) -> list[Objective]:
    return [each if isinstance(each, NormalSample) else each.objective for each in samples]


def weigh(weights: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Multiply by a matrix, or by a diagonal one that is given as a vector."""
    return weights @ directions if weights.ndim == 2 else weights[:, None] * directions


def _not_identified(model: Model, flat_directions: np.ndarray) -> str:
    involved = np.append(np.linalg.norm(flat_directions, axis=1), 0)[model.numbers] > 0.01
    terms = listed(f"'{model.terms[row]}'" for row in np.flatnonzero(involved.any(axis=0)))
    return (
        f"The model is not identified: many values of {terms} fit equally well. Give each factor "
        "at least three items, fix or equate some of these, or give a bifactor model "
        "orthogonal=True."
    )


def _improper(model: Model, implied: Structure, where: str) -> list[str]:
    """Find negative variances and impossible correlations, as lavaan's post-check does."""
    (total, residual), own = variances(model, implied), implied.own.copy()
    names, sd = model.items + model.factors, np.sqrt(np.abs(total)).clip(1e-150)
    if (negative := np.flatnonzero(residual < -1e-8 * sd**2)).size:
        found = listed(f"{names[variable]} ({residual[variable]:.3g})" for variable in negative)
        return [
            f"The solution is improper{where}: a negative residual variance (a Heywood case) for "
            f"{found}. Look for near-duplicate items, or a factor with too few."
        ]
    np.fill_diagonal(own, residual)
    strengths, directions = np.linalg.eigh(own / np.outer(sd, sd))
    if strengths[0] < -1e-8:
        found = listed(names[variable] for variable in np.flatnonzero(abs(directions[:, 0]) > 0.1))
        return [
            f"The solution is improper{where}: the covariance matrix of {found} is not positive "
            "definite, as when a correlation exceeds 1. Merge what the answers cannot tell apart."
        ]
    return []


def _extreme_pairs(model: Model, statistics: np.ndarray, where: str) -> list[str]:
    correlations = standardise(to_square(model.cells, statistics))
    ordinal = ~np.outer(model.continuous, model.continuous)
    extreme = np.argwhere(np.triu(np.abs(correlations) > 0.99, 1) & ordinal)
    if not len(extreme):
        return []
    found = listed(f"{model.items[first]} with {model.items[second]}" for first, second in extreme)
    return [
        f"The polychoric correlation of {found} is nearly perfect{where}, which makes its weight "
        "unreliable. Drop one of each pair, or merge rare categories."
    ]
