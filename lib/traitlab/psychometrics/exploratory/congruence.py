"""How alike two sets of factors are, and which goes with which."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from traitlab.core.errors import InputError


@dataclass(frozen=True)
class FactorMatch:
    """Each reference factor's partner, the sign that aligns it, and their absolute congruence."""

    partner: pd.Series
    sign: pd.Series
    congruence: pd.Series

    def __repr__(self) -> str:
        return pd.DataFrame(vars(self)).to_string(float_format="{:.3f}".format)


def tucker(first: np.ndarray | pd.DataFrame, second: np.ndarray | pd.DataFrame) -> np.ndarray:
    """Tucker's congruence, the cosine between two factors' loadings.

    Parameters
    ----------
    first, second : array or DataFrame of shape (n_items, n_factors)
        Two DataFrames are aligned by item. The numbers of factors may differ.

    Returns
    -------
    ndarray of shape (n_factors of first, n_factors of second)
        A factor without loadings has congruence 0 with every other.
    """
    if isinstance(first, pd.DataFrame) and isinstance(second, pd.DataFrame):
        unshared = first.index.symmetric_difference(second.index, sort=False)
        if len(unshared):
            raise InputError(
                f"The items {unshared.tolist()} are in only one solution. "
                "Fit both to the same items."
            )
        second = second.reindex(first.index)
    return _directions(first).T @ _directions(second)


def match_factors(reference: pd.DataFrame, other: pd.DataFrame) -> FactorMatch:
    """Pair factors one to one so that their absolute congruences have the largest sum.

    Parameters
    ----------
    reference, other : DataFrame of shape (n_items, n_factors)
        Loadings of the same items, in any order.

    Returns
    -------
    FactorMatch
        Series indexed by the reference factors that found a partner.
    """
    congruence = tucker(reference, other)
    ours, theirs = linear_sum_assignment(np.abs(congruence), maximize=True)
    paired, factors = congruence[ours, theirs], reference.columns[ours]
    return FactorMatch(
        partner=pd.Series(other.columns[theirs], factors),
        sign=pd.Series(np.where(paired < 0, -1, 1), factors),
        congruence=pd.Series(np.abs(paired), factors),
    )


def _directions(loadings: np.ndarray | pd.DataFrame) -> np.ndarray:
    values = np.asarray(loadings, dtype=float)
    if not np.isfinite(values).all():
        raise InputError("Some loadings are missing or infinite. Compare fits that succeeded.")
    lengths = np.linalg.norm(values, axis=0)
    return values / np.where(lengths > 0, lengths, 1)
