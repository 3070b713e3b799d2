"""Confirmatory factor analysis of ordered answers by WLSMV."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

from traitlab.psychometrics.correlations.matrices import standardise
from traitlab.psychometrics.models import fit_indices, modification
from traitlab.psychometrics.models.estimates import estimates_table
from traitlab.psychometrics.models.sample import covariance_times, summarise
from traitlab.psychometrics.models.solution import model_answers, read_model, solve
from traitlab.psychometrics.models.summary import describe_estimates, describe_fit
from traitlab.psychometrics.printing import UNSOUND, headed, marked


@dataclass(frozen=True)
class CFA:
    """A confirmatory fit. Print it for a summary in lavaan's order.

    Attributes
    ----------
    converged : bool
        Whether one best solution was found. If the search failed or the model is not identified
        this is False, and estimates and fit are NaN.
    problems : tuple of str
        Reasons for distrust, such as a negative residual variance; empty for a sound fit.
    n, n_total : int
        The rows used, and those given.
    missing : {"listwise", "pairwise"}
    fit : Series
        Under lavaan's names. Report those that end in `.scaled`, and `srmr`.
    estimates : DataFrame
        `lhs`, `op`, `rhs`, `label`, `est`, `se`, `z`, `pvalue`, `ci.lower`, `ci.upper`, `std.all`.
    loadings : DataFrame of shape (n_items, n_factors)
        Standardised, with 0 where an item does not load.
    factor_correlations : DataFrame of shape (n_factors, n_factors)
    residuals : DataFrame of shape (n_items, n_items)
        Polychoric less implied correlations.
    modification_indices : DataFrame
        `lhs`, `op`, `rhs`, `mi` and `epc` (the expected parameter change), largest first.
    """

    converged: bool
    problems: tuple[str, ...]
    n: int
    n_total: int
    missing: str
    fit: pd.Series
    estimates: pd.DataFrame
    loadings: pd.DataFrame
    factor_correlations: pd.DataFrame
    residuals: pd.DataFrame
    modification_indices: pd.DataFrame

    def __repr__(self) -> str:
        opening = (
            f"Ordinal CFA: {'converged' if self.converged else 'no solution'}\n"
            "  Estimator: WLSMV (DWLS, robust standard errors, scaled-and-shifted test)\n"
            f"  Model parameters: {self.fit['npar']:.0f}\n"
            f"  Observations: {self.n:,} used of {self.n_total:,} ({self.missing})"
        )
        if not self.converged:
            return headed(self.problems, opening)
        fit = describe_fit(self.fit, sound=not self.problems)
        return headed(self.problems, opening, *fit, *describe_estimates(self.estimates))


def cfa(
    model: str, answers: pd.DataFrame, missing: str = "listwise", *, orthogonal: bool = False
) -> CFA:
    """Fit a factor model as lavaan's `cfa(model, answers, ordered = TRUE, std.lv = TRUE)` does.

    Parameters
    ----------
    model : str
        lavaan syntax with `=~` and `~~`. A term may be fixed (`0.5*x`), freed (`NA*x`) or
        labelled (`a*x`); terms with one label are equal. Factors have variance 1 and a positive
        first loading, unless the model says otherwise.
    answers : DataFrame of shape (n_people, n_columns)
        Only the columns that the model names are read.
    missing : {"listwise", "pairwise"}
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
    specified = read_model(model, answers, orthogonal)
    used = model_answers(specified, answers, missing)
    sample = summarise(used)
    solution = solve(specified, sample)

    n_thresholds = np.count_nonzero(sample.counts) - len(specified.items)
    fit = {"npar": specified.spread.shape[1] + n_thresholds, "df": specified.df}
    if solution.usable:
        covariance_tangent = covariance_times(sample, solution.tangent)
        fit |= fit_indices.fit_indices(solution, covariance_tangent)
        suggestions = modification.modification_indices(solution)
    else:
        covariance_tangent = solution.tangent
        suggestions = pd.DataFrame(columns=modification.COLUMNS)
    estimates = estimates_table(solution, covariance_tangent)

    items, factors, unsound = used.columns, specified.factors, bool(solution.problems)
    blank = 0 if solution.usable else np.nan
    loadings = estimates[estimates.op == "=~"].set_index(["rhs", "lhs"])["std.all"]
    loadings = loadings.unstack(fill_value=blank).reindex(specified.items, fill_value=blank)
    with np.errstate(invalid="ignore", divide="ignore"):
        factor_correlations = standardise(solution.implied.factor_covariances[0]) + blank
    return CFA(
        converged=solution.usable,
        problems=solution.problems,
        n=sample.n,
        n_total=len(answers),
        missing=missing,
        fit=pd.Series(fit, fit_indices.NAMES, float, name=UNSOUND if unsound else None),
        estimates=marked(estimates, unsound),
        loadings=marked(pd.DataFrame(loadings[factors].to_numpy(), items, factors), unsound),
        factor_correlations=marked(pd.DataFrame(factor_correlations, factors, factors), unsound),
        residuals=marked(
            pd.DataFrame(squareform(solution.residuals) + blank, items, items), unsound
        ),
        modification_indices=marked(suggestions, unsound),
    )
