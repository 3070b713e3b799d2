"""Exploratory factor analysis."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import eigh
from scipy.optimize import minimize

from traitlab.core.errors import InputError
from traitlab.data.answers import as_numbers
from traitlab.psychometrics.correlations.diagnostics import (
    redundant_columns,
    smoothing_note,
    sparse_categories,
)
from traitlab.psychometrics.correlations.matrices import correlate, smooth
from traitlab.psychometrics.exploratory.rotation import explained_variance, rotate
from traitlab.psychometrics.printing import decimals, headed, left_out, listed, marked, noted

METHODS = ("minres", "ml", "principal", "principal_axis", "pca")

# factor_analyzer's and psych's bound. An item that reaches it is a Heywood case.
_LEAST_UNIQUENESS = 0.005


@dataclass(frozen=True)
class EFA:
    """An exploratory solution. Factors are `F1`, `F2` and so on, by variance explained.

    Attributes
    ----------
    loadings : DataFrame of shape (n_items, n_factors)
        The pattern. Each factor's loadings sum to a positive number.
    communality : Series by item
        The share of the item's variance that the factors explain; rotation does not change it.
    factor_correlations : DataFrame of shape (n_factors, n_factors)
    variance : Series by factor
        The share of all items' variance that the factor explains.
    n : int
        People who answered at least one item.
    smoothing : float
        The most that a correlation was moved to make the matrix positive definite.
    problems : tuple of str
        Reasons for distrust; empty for a sound solution.
    n_total : int
        The rows given.
    notes : tuple of str
        Who was left out, and which categories are sparse.
    """

    loadings: pd.DataFrame
    communality: pd.Series
    factor_correlations: pd.DataFrame
    variance: pd.Series
    n: int
    smoothing: float
    problems: tuple[str, ...]
    n_total: int
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return headed(
            self.problems,
            f"Exploratory factor analysis of {len(self.loadings)} items and {self.n:,} people",
            decimals(self.loadings.assign(communality=self.communality)),
            "Factor correlations, and share of variance explained:",
            decimals(self.factor_correlations.assign(variance=self.variance)),
            noted(self.notes),
        )


def efa(
    answers: pd.DataFrame,
    n_factors: int,
    method: str = "minres",
    rotation: str | None = "oblimin",
    correlation: str = "polychoric",
    *,
    seed: int = 0,
) -> EFA:
    """Extract and rotate `n_factors` factors.

    Parameters
    ----------
    answers : DataFrame of shape (n_people, n_items)
        Each correlation uses the people who answered both items; nothing is imputed.
    n_factors : int
    method : {"minres", "ml", "principal", "pca"}
        "principal" (or "principal_axis") is principal axis factoring iterated to the end, which
        is the minres solution. What factor_analyzer calls "principal" is "pca" here.
    rotation : str or None
        Oblique: "oblimin", "quartimin", "promax", "geomin_obl". Orthogonal: "varimax",
        "quartimax", "equamax", "geomin_ort".
    correlation : {"polychoric", "pearson"}
        With "polychoric", sliders get Pearson correlations, and polyserial ones with ratings.
    seed : int
        For the rotation's random starts.
    """
    correlations = correlate(answers, correlation)
    items, n = correlations.index, int(answers.notna().any(axis=1).sum())
    _check_request(len(items), n_factors, n, method)
    matrix, smoothing = smooth(correlations.to_numpy())
    unrotated, converged = _extract(matrix, n_factors, method)
    rotated = rotate(unrotated, rotation, seed=seed)
    communality = pd.Series((unrotated**2).sum(axis=1), items, name="communality")

    problems = redundant_columns(answers)
    if not (converged and rotated.converged):
        step = "rotation" if converged else "extraction"
        problems.append(f"The {step} did not converge. Try fewer factors.")
    heywood = items[communality > 1 - _LEAST_UNIQUENESS - 1e-4]
    if method != "pca" and len(heywood):
        problems.append(
            f"The residual variance of {listed(heywood)} is zero or negative (a Heywood case). "
            "Try fewer factors."
        )
    doubtful = bool(problems)
    problems += smoothing_note(correlations.to_numpy()) if smoothing else []
    sparse = sparse_categories(answers) if correlation == "polychoric" else []

    factors = pd.Index([f"F{number + 1}" for number in range(n_factors)])
    variance = explained_variance(rotated.loadings, rotated.factor_correlations) / len(items)
    return EFA(
        loadings=marked(pd.DataFrame(rotated.loadings, items, factors), doubtful),
        communality=communality,
        factor_correlations=pd.DataFrame(rotated.factor_correlations, factors, factors),
        variance=pd.Series(variance, factors, name="variance"),
        n=n,
        smoothing=smoothing,
        problems=tuple(problems),
        n_total=len(answers),
        notes=(*left_out(as_numbers(answers), listwise=False), *sparse),
    )


def most_factors(n_items: int) -> int:
    """Ledermann's bound, beyond which a model has more parameters than there are correlations."""
    return int((2 * n_items + 1 - np.sqrt(8 * n_items + 1)) / 2)


def _check_request(n_items: int, n_factors: int, n: int, method: str) -> None:
    if method not in METHODS:
        raise InputError(f"The method {method!r} is unknown. Use one of {', '.join(METHODS)}.")
    most = n_items if method == "pca" else most_factors(n_items)
    if not isinstance(n_factors, int | np.integer) or not 1 <= n_factors <= most:
        raise InputError(
            f"n_factors is {n_factors!r}, but it must be a whole number from 1, and {n_items} "
            f"items identify at most {most}. Ask for fewer factors, or add items."
        )
    if n <= n_items:
        raise InputError(
            f"Too few rows: {n} people for {n_items} items. Factor analysis needs more people "
            "than items, so collect more answers or choose fewer items."
        )


class _Misfit(NamedTuple):
    value: float
    gradient: np.ndarray  # by uniqueness
    loadings: np.ndarray


def _extract(matrix: np.ndarray, n_factors: int, method: str) -> tuple[np.ndarray, bool]:
    """Return unrotated loadings, and whether the search converged."""
    if method == "pca":
        return _components(matrix, n_factors), True
    misfit = _likelihood if method == "ml" else _least_squares
    found = minimize(
        lambda uniqueness: misfit(matrix, uniqueness, n_factors)[:2],
        1 / np.diag(np.linalg.inv(matrix)),
        jac=True,
        method="L-BFGS-B",
        bounds=[(_LEAST_UNIQUENESS, 1)] * len(matrix),
        options={"ftol": 1e-14, "gtol": 1e-7, "maxiter": 2000},
    )
    free = (found.x > _LEAST_UNIQUENESS) & (found.x < 1)
    converged = bool(np.all(np.abs(found.jac[free]) < 1e-4))
    return misfit(matrix, found.x, n_factors).loadings, converged


def _components(matrix: np.ndarray, n_factors: int) -> np.ndarray:
    values, vectors = eigh(matrix, subset_by_index=(len(matrix) - n_factors, len(matrix) - 1))
    return (vectors * np.sqrt(values.clip(0)))[:, ::-1]


def _least_squares(matrix: np.ndarray, uniqueness: np.ndarray, n_factors: int) -> _Misfit:
    loadings = _components(matrix - np.diag(uniqueness), n_factors)
    residuals = matrix - np.diag(uniqueness) - loadings @ loadings.T
    return _Misfit((residuals**2).sum(), -2 * np.diag(residuals), loadings)


def _likelihood(matrix: np.ndarray, uniqueness: np.ndarray, n_factors: int) -> _Misfit:
    """Jöreskog's (1967) discrepancy, with the loadings at their best for these uniquenesses."""
    root = np.sqrt(uniqueness)
    scaled = matrix / np.outer(root, root)
    standard = _components(scaled - np.eye(len(matrix)), n_factors)
    excess = (standard**2).sum(axis=0)  # of each eigenvalue over 1
    value = np.trace(scaled) + np.log(uniqueness).sum() - (excess - np.log1p(excess)).sum()
    gradient = ((standard**2).sum(axis=1) + 1 - np.diag(scaled)) / uniqueness
    return _Misfit(value, gradient, root[:, None] * standard)
