"""Confirmatory factor analysis and regressions among factors, in one group or several."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from traitlab.psychometrics.correlations.diagnostics import smallest_eigenvalue
from traitlab.psychometrics.correlations.matrices import standardise
from traitlab.psychometrics.models.estimates import estimates_table
from traitlab.psychometrics.models.fit_indices import LIKELIHOOD_NAMES, NAMES, fit_indices
from traitlab.psychometrics.models.groups import Group
from traitlab.psychometrics.models.implied import standardised, to_square
from traitlab.psychometrics.models.modification import modification_indices
from traitlab.psychometrics.models.request import Prepared, Request, prepare, read_request
from traitlab.psychometrics.models.solution import Solution, solve
from traitlab.psychometrics.models.summary import describe_estimates, describe_fit, describe_opening
from traitlab.psychometrics.printing import UNSOUND, headed, marked, noted


@dataclass(frozen=True)
class CFA:
    """A confirmatory fit. Print it for a summary in lavaan's order.

    With groups, `estimates` and `modification_indices` have a `group` column, and the matrices
    have the group as the outer level of their index, so `fit.loadings.loc[name]` is one group's.

    Attributes
    ----------
    converged : bool
        Whether one best solution was found. If the search failed or the model is not identified
        this is False, and estimates and fit are NaN.
    problems : tuple of str
        Reasons for distrust, such as a negative residual variance; empty for a sound fit.
    notes : tuple of str
        Who was left out and why, and which categories are sparse or were merged.
    n, n_total : int
        The rows used, and those given.
    missing : {"listwise", "pairwise", "fiml"}
    estimator : {"WLSMV", "MLR"}
    continuous, groups : list
        The columns that were taken as continuous, and the groups in order; either may be empty.
    fit : Series
        Under lavaan's names. Report those that end in `.scaled` and `.robust`, and `srmr`.
    estimates : DataFrame
        `lhs`, `op`, `rhs`, `label`, `est`, `se`, `z`, `pvalue`, `ci.lower`, `ci.upper`, `std.all`.
    loadings : DataFrame of shape (n_items, n_factors)
        Standardised, with 0 where an item does not load.
    factor_correlations : DataFrame of shape (n_factors, n_factors)
    correlations : DataFrame of shape (n_items, n_items)
        The sample's: polychoric, polyserial or Pearson's.
    implied : DataFrame of shape (n_items, n_items)
        The model's covariances, in which an ordinal item has a variance of 1.
    residuals : DataFrame of shape (n_items, n_items)
        The sample's covariances less `implied`; among ordinal items, these are correlations.
    means : Series
        The model's mean of each continuous column.
    categories : dict
        Each ordinal column's codes in use, ascending; its thresholds lie between them.
    modification_indices : DataFrame
        `lhs`, `op`, `rhs`, `mi` and `epc` (the expected parameter change), largest first.
    request : Request
        The model, the options and the answers, which `compare_models` needs.
    """

    converged: bool
    problems: tuple[str, ...]
    notes: tuple[str, ...]
    n: int
    n_total: int
    missing: str
    estimator: str
    continuous: list
    groups: list
    fit: pd.Series
    estimates: pd.DataFrame
    loadings: pd.DataFrame
    factor_correlations: pd.DataFrame
    correlations: pd.DataFrame
    implied: pd.DataFrame
    residuals: pd.DataFrame
    means: pd.Series
    categories: dict
    modification_indices: pd.DataFrame
    request: Request = field(repr=False)

    def __repr__(self) -> str:
        paragraphs = [describe_opening("CFA", self), noted(self.notes)]
        if self.converged:
            paragraphs += describe_fit(self.fit, sound=not self.problems)
            paragraphs += describe_estimates(self.estimates)
        return headed(self.problems, *paragraphs)


def cfa(
    model: str,
    answers: pd.DataFrame,
    missing: str = "listwise",
    *,
    group: Group | None = None,
    equal: str | None = None,
    partial: Iterable[str] = (),
    estimator: str = "WLSMV",
    continuous: Iterable[str] = (),
    orthogonal: bool = False,
) -> CFA:
    """Fit a factor model as lavaan's `sem(model, answers, ordered = TRUE, std.lv = TRUE)` does.

    Parameters
    ----------
    model : str
        lavaan syntax with `=~`, `~~` and `~`. A term may be fixed (`0.5*x`), freed (`NA*x`) or
        labelled (`a*x`); terms with one label are equal. A factor has variance 1 and a positive
        first loading, unless a fixed loading sets its unit.
    answers : DataFrame of shape (n_people, n_columns)
        Only the columns that the model names are read.
    missing : {"listwise", "pairwise", "fiml"}
        "pairwise" goes with WLSMV, and "fiml" with MLR.
    group : Series beside `answers`, or the name of a column
        Fit the model in each group. People without a group are left out.
    equal : {"configural", "thresholds", "loadings", "intercepts"}, optional
        Fit this step of `invariance`.
    partial : list of str
        What `equal` leaves free, as for `invariance`.
    estimator : {"WLSMV", "MLR"}
        MLR takes every variable as continuous.
    continuous : list of str
        With WLSMV, the columns that are continuous; the others are ordinal.
    orthogonal : bool
        Fix at 0 the factor covariances that the model does not mention, as bifactor models need.

    Returns
    -------
    CFA
        Also when the fit fails; see its `problems`.

    Raises
    ------
    InputError
        For syntax that is not supported, or answers that cannot be analysed.
    """
    request = read_request(
        model, answers, missing, group, estimator, continuous, orthogonal, equal, partial
    )
    prepared = prepare(request)
    solution = solve(prepared.model(request), prepared.samples, prepared.groups)
    unsound = bool(prepared.problems + solution.problems)
    columns, own = request.answers.columns, solution.model.continuous
    means = solution.implied.means[:, : len(own)] if prepared.n_locations else prepared.means[None]
    by_group = pd.DataFrame(means[:, own], prepared.groups or None, columns[own])
    errors = solution.errors if solution.usable else None
    return CFA(
        **shared_fields(request, prepared, solution, solution),
        groups=prepared.groups,
        estimates=marked(estimates_table(solution, errors), unsound),
        means=(by_group.stack() if prepared.groups else by_group.iloc[0]).rename("mean"),
        categories=prepared.categories,
        modification_indices=marked(modification_indices(solution), unsound),
        request=request,
    )


def shared_fields(request: Request, prepared: Prepared, tested: Solution, shown: Solution) -> dict:
    """What confirmatory and exploratory fits both report; `shown` may be `tested`, rotated."""
    model, items, n_items = shown.model, request.answers.columns, len(shown.model.items)
    problems, blank = prepared.problems + tested.problems, 0 if tested.usable else np.nan

    def table(matrices: np.ndarray, rows: Sequence, columns: Sequence) -> pd.DataFrame:
        index = pd.Index(rows)
        if prepared.groups:
            index = pd.MultiIndex.from_product([prepared.groups, rows], names=["group", None])
        return marked(
            pd.DataFrame(matrices.reshape(len(index), -1), index, columns), bool(problems)
        )

    loadings = np.zeros((len(shown.values), *[n_items + len(model.factors)] * 2))
    _, source, target = model.ends[:, model.is_loading]
    loadings[:, target, source] = standardised(model, shown.values)[:, model.is_loading]
    observed = standardise(to_square(model.cells, shown.observed))
    implied = to_square(model.cells, shown.implied.statistics) + blank
    with np.errstate(invalid="ignore", divide="ignore"):
        among = standardise(shown.implied.covariances[:, n_items:, n_items:]) + blank
    impossible = [matrix for matrix in observed if np.linalg.eigvalsh(matrix)[0] < 1e-8]
    notes = [
        f"The correlations are not positive definite ({smallest_eigenvalue(matrix)}). They were "
        "fitted as they are, but the robust indices cannot be computed."
        for matrix in impossible[:1]
    ]
    names = LIKELIHOOD_NAMES if tested.by_likelihood else NAMES
    return {
        "converged": tested.usable,
        "problems": problems,
        "notes": (*prepared.notes, *notes),
        "n": tested.n,
        "n_total": len(request.answers),
        "missing": request.missing,
        "estimator": request.estimator,
        "continuous": items[model.continuous].tolist(),
        "fit": pd.Series(fit_indices(tested), names, float, name=UNSOUND if problems else None),
        "loadings": table(loadings[:, :n_items, n_items:] + blank, items, model.factors),
        "factor_correlations": table(among, model.factors, model.factors),
        "correlations": table(observed, items, items),
        "implied": table(implied, items, items),
        "residuals": table(to_square(model.cells, shown.observed) - implied, items, items),
    }
