"""The table of a fit's parameters, as lavaan's `parameterEstimates` gives it."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from traitlab.psychometrics.correlations.crosstabs import cut_points
from traitlab.psychometrics.models.solution import Solution

_COLUMNS = ["lhs", "op", "rhs", "label", "est", "se", "std.all"]


def estimates_table(solution: Solution, covariance_tangent: np.ndarray) -> pd.DataFrame:
    """Loadings, covariances, thresholds and variances, with robust standard errors.

    As in lavaan, a fixed parameter and an item's residual variance have a standard error of 0.
    """
    model = solution.model
    inner = solution.tangent.T @ covariance_tangent
    variances = (solution.to_parameters @ inner * solution.to_parameters).sum(axis=1)
    errors = model.spread @ np.sqrt(variances.clip(0) / (solution.sample.n - 1))
    numbers = zip(solution.values, errors, _standardised(solution), strict=True)
    rows = [(t.lhs, t.op, t.rhs, t.label, *n) for t, n in zip(model.terms, numbers, strict=True)]
    residual = 1 - np.diag(solution.implied.covariances[0])
    of_items = [(i, "~~", i, "", v, 0.0, v) for i, v in zip(model.items, residual, strict=True)]
    given, added = rows[: model.n_given], rows[model.n_given :]
    table = pd.DataFrame(given + _thresholds(solution) + of_items + added, columns=_COLUMNS)

    z, margin = table.est / table.se.where(table.se > 0), ndtri(0.975) * table.se
    tests = {"z": z, "pvalue": 2 * ndtr(-z.abs())}
    tests |= {"ci.lower": table.est - margin, "ci.upper": table.est + margin}
    table = table.assign(**tests)[[*_COLUMNS[:-1], *tests, "std.all"]]
    if not solution.usable:
        table.loc[:, "est":] = np.nan
    return table


def _thresholds(solution: Solution) -> list[tuple]:
    n, rows = solution.sample.n, []
    for item, counts in zip(solution.model.items, solution.sample.counts.T, strict=True):
        cuts = cut_points(counts[counts > 0])
        variances = ndtr(cuts) * ndtr(-cuts) * 2 * np.pi * np.exp(cuts**2) / counts.sum()
        errors = np.sqrt(variances * n / (n - 1))
        rows += [(item, "|", f"t{t + 1}", "", cut, errors[t], cut) for t, cut in enumerate(cuts)]
    return rows


def _standardised(solution: Solution) -> np.ndarray:
    """Loadings for variances of 1, covariances as correlations, and variances as shares."""
    implied, (is_loading, lhs, rhs) = solution.implied, solution.model.ends
    explained = np.diag(implied.covariances[0])
    total = np.concatenate([np.ones_like(explained), np.diag(implied.factor_covariances[0])])
    own = np.concatenate([1 - explained, np.diag(implied.own[0])[len(explained) :]])
    with np.errstate(invalid="ignore", divide="ignore"):
        of_covariance = np.where(lhs == rhs, 1 / total[lhs], np.abs(own[lhs] * own[rhs]) ** -0.5)
        scale = np.where(is_loading, np.sqrt(total[lhs] / total[rhs]), of_covariance)
        return solution.values * scale
