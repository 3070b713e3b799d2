"""A fitted model as standardised arrays, for the reliabilities and scores that follow from it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.psychometrics.correlations.crosstabs import FAR
from traitlab.psychometrics.correlations.matrices import standardise
from traitlab.psychometrics.models.cfa import CFA


@dataclass(frozen=True)
class Measurement:
    """How the items that load on some factor measure the factors, all with variance 1.

    Attributes
    ----------
    loadings, reach : ndarray of shape (n_items, n_factors)
        `reach` adds what a higher-order factor does to an item by way of other factors.
    correlations : ndarray of shape (n_items, n_items)
        As the model implies them.
    thresholds : ndarray of shape (n_thresholds, n_items)
        `FAR` where an item has fewer.
    ordinal, spread : ndarray of shape (n_items,)
        Whether an item is ordered, and if not its standard deviation.
    """

    items: pd.Index
    loadings: np.ndarray
    reach: np.ndarray
    factor_correlations: np.ndarray
    correlations: np.ndarray
    thresholds: np.ndarray
    ordinal: np.ndarray
    spread: np.ndarray


def measurement(fit: CFA) -> Measurement:
    """Read a converged fit of one group."""
    if not isinstance(fit, CFA):
        raise InputError(
            f"This needs a fitted model, not a {type(fit).__name__}. Pass the result of `cfa`; for "
            "the answers to one scale, use `omega`."
        )
    if fit.groups:
        raise InputError("This is not offered for a fit with groups. Fit each group by itself.")
    if not fit.converged:
        raise InputError(f"The model has no solution to work from. {fit.problems[0]}")
    factors, table = fit.loadings.columns, fit.estimates
    loadings = fit.loadings[(fit.loadings != 0).any(axis=1)]
    items, names = loadings.index, loadings.index.map(str)

    def by_sides(op: str, value: str) -> pd.DataFrame:
        return table[table.op == op].pivot(index="rhs", columns="lhs", values=value)

    higher = by_sides("=~", "std.all").reindex(index=factors, columns=factors).fillna(0)
    implied = fit.implied.loc[items, items].to_numpy()
    ordinal = ~items.isin(fit.continuous)
    spread = np.sqrt(np.diag(implied))
    thresholds = by_sides("|", "est").reindex(columns=names).to_numpy(float) / spread
    return Measurement(
        items=items,
        loadings=loadings.to_numpy(),
        reach=loadings.to_numpy() @ _paths(higher.to_numpy()),
        factor_correlations=fit.factor_correlations.to_numpy(),
        correlations=standardise(implied),
        thresholds=np.nan_to_num(np.sort(thresholds, axis=0), nan=FAR),
        ordinal=ordinal,
        spread=spread,
    )


def _paths(higher: np.ndarray) -> np.ndarray:
    """Sum the products along all paths; unlike an inverse, this leaves zeros exact."""
    total = step = np.eye(len(higher))
    for _ in higher:
        total = total + (step := step @ higher)
    return total
