"""Lining people up: their groups with their answers, and their answers with a fitted model."""

from collections.abc import Collection, Hashable, Mapping

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.data.answers import as_numbers, require_frame
from traitlab.psychometrics.printing import listed


def beside[T: (pd.Series, pd.DataFrame)](values: T, answers: pd.DataFrame, name: str) -> T:
    """Give `values` the rows of `answers`: by index if they have one, else by position."""
    if not isinstance(values, pd.Series | pd.DataFrame):
        if np.ndim(values) != 1 or len(values) != len(answers):
            raise InputError(
                f"`{name}` must have a value for each of the {len(answers):,} people. Give a "
                "Series with the index of the answers."
            )
        return pd.Series(values, answers.index)
    if values.index.equals(answers.index):
        return values
    # Rows that one table lacks are fine, but rows missing both ways mean another numbering.
    nested = answers.index.isin(values.index).all() or values.index.isin(answers.index).all()
    if values.index.has_duplicates or answers.index.has_duplicates or not nested:
        raise InputError(
            f"The index of `{name}` does not match that of the answers, so it is unclear which "
            "row is whose. Take both from one table, or give them the same index."
        )
    return values.reindex(answers.index)


def fitted_columns(answers: pd.DataFrame, items: Collection[Hashable]) -> pd.DataFrame:
    """Select a model's items, as numbers, from the answers of people who are to be scored."""
    require_frame(answers)
    if absent := [item for item in items if item not in answers.columns]:
        raise InputError(
            f"The answers lack {listed(absent)}. Add each as a column, of NaN if it was not asked."
        )
    return as_numbers(answers[list(items)])


def category_ranks(answers: pd.DataFrame, categories: Mapping[Hashable, np.ndarray]) -> np.ndarray:
    """Number the answers from 0 by a fitted model's `categories`, with -1 for no answer."""
    values = fitted_columns(answers, categories).to_numpy()
    ranks = np.full(values.shape, -1)
    for column, rank, (item, codes) in zip(values.T, ranks.T, categories.items(), strict=True):
        for position, code in enumerate(codes):
            rank[column == code] = position
        for code in column[(rank < 0) & ~np.isnan(column)][:1]:
            raise InputError(
                f"Item {item!r} has the answer {code:g}, but the model was fitted to the answers "
                f"{listed(map('{:g}'.format, sorted(codes)), 15)}. Make it NaN if it means no "
                "answer, and otherwise recode it as the nearest of those."
            )
    return ranks
