"""What in a set of answers makes their correlations doubtful, as sentences for the user."""

import numpy as np
import pandas as pd

from traitlab.data.answers import as_numbers, continuous_columns
from traitlab.psychometrics.correlations.matrices import smooth, standardise
from traitlab.psychometrics.printing import listed

FEW_ANSWERS = 5

# Leaves room for a mean that was rounded to one decimal.
_UNEXPLAINED = 0.005
_SPARE_ROWS = 10


def redundant_columns(answers: pd.DataFrame) -> list[str]:
    """Name each column that the others determine, as they do a total or a mean."""
    complete = as_numbers(answers).dropna()
    complete = complete.loc[:, complete.max() > complete.min()]
    n_people, n_items = complete.shape
    if n_items < 3 or n_people < n_items + _SPARE_ROWS:
        return []
    matrix, kept, found = standardise(np.cov(complete.to_numpy().T)), np.arange(n_items), []
    while len(kept) > 2:
        inverse = np.linalg.inv(matrix[np.ix_(kept, kept)] + 1e-9 * np.eye(len(kept)))
        # A sum varies more than any of its parts, so the least of it is left unexplained.
        column = np.diag(inverse).argmax()
        if (n_people - 1) / (n_people - len(kept)) / inverse[column, column] > _UNEXPLAINED:
            break
        weights = np.abs(inverse[column] / inverse[column, column])
        parts = kept[(weights > 0.2 * np.sort(weights)[-2]) & (kept != kept[column])]
        found.append(
            f"{complete.columns[kept[column]]} follows from the other columns "
            f"({listed(complete.columns[parts])}), as their sum or mean would. It is redundant "
            "and distorts the factors: leave it out."
        )
        kept = np.delete(kept, column)
    return found


def sparse_categories(answers: pd.DataFrame) -> list[str]:
    """Name the categories inside an item's range that nobody chose, and those that few did."""
    ratings = as_numbers(answers).drop(columns=continuous_columns(answers))
    tallies = [np.unique(item[~np.isnan(item)], return_counts=True) for item in ratings.T.values]
    offered = np.unique(np.concatenate([[], *(codes for codes, _ in tallies)]))
    found = []
    for item, (codes, counts) in zip(ratings.columns, tallies, strict=True):
        # A yes-or-no item may be coded by any two numbers.
        inside = offered[(codes[0] < offered) & (offered < codes[-1])] if len(codes) > 2 else []
        faults = [f"lacks {code:g}" for code in np.setdiff1d(inside, codes)]
        faults += [
            f"has a single {code:g}" if count == 1 else f"has only {count} answers of {code:g}"
            for code, count in zip(codes, counts, strict=True)
            if count < FEW_ANSWERS
        ]
        if faults:
            found.append((np.setdiff1d(inside, codes).size == 0, counts.min(), item, faults))
    if not found:
        return []
    worst_first = sorted(found, key=lambda each: each[:2])
    named = listed(f"{item} {' and '.join(faults)}" for *_, item, faults in worst_first)
    return [
        f"Some categories are sparse: {named}. Thresholds and polychoric correlations that rest "
        "on so few answers are unsteady; consider merging each with its neighbour."
    ]


def smoothing_note(correlations: np.ndarray) -> list[str]:
    """Say what `smooth` does to a matrix that is not positive definite."""
    change = smooth(correlations)[1]
    if not change:
        return []
    return [
        f"The correlations were not positive definite ({smallest_eigenvalue(correlations)}), so "
        f"they were smoothed; none moved by more than {change:.2g}."
    ]


def smallest_eigenvalue(correlations: np.ndarray) -> str:
    """Say how far a matrix is from being positive definite."""
    value = np.linalg.eigvalsh(correlations)[0]
    return f"smallest eigenvalue {value:{'.2f' if value < -0.01 else '.1g'}}"
