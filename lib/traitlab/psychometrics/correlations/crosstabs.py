"""Answers counted into one table for each pair of items.

Tables have shape (n_categories + 1, n_categories + 1, n_pairs), with pairs in the order of
`np.triu_indices`. The last row and column count people who skipped the item, so a table holds
both items' full margins. Items with fewer categories than others leave rows empty.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri

from traitlab.core.errors import InputError
from traitlab.data.answers import MAX_CATEGORIES, continuous_columns

MIN_SHARED = 10

_CELLS_AT_ONCE = 4_000_000
_MOST_RESAMPLED = 200_000_000
# Stands for the infinite threshold of an empty end category, and keeps arithmetic finite.
FAR = 10.0
# lavaan's bound on a correlation.
LARGEST = 0.999


def is_continuous(answers: pd.DataFrame) -> np.ndarray:
    """Whether each column holds fractions, or more values than a rating scale has."""
    return answers.columns.isin(continuous_columns(answers))


def encode(answers: pd.DataFrame) -> tuple[np.ndarray, int]:
    """Number each item's used categories from 0.

    Returns
    -------
    codes : ndarray of shape (n_items, n_people)
        With `n_categories` for no answer.
    n_categories : int
        The most that any item uses.
    """
    columns = answers.to_numpy().T
    levels = [np.unique(column[~np.isnan(column)]) for column in columns]
    n_categories = max(map(len, levels))
    if n_categories > MAX_CATEGORIES:  # a table's cells are numbered in one byte
        item = answers.columns[np.argmax([len(each) for each in levels])]
        raise InputError(
            f"Item {item!r} has {n_categories} different values, and this needs ratings in at most "
            f"{MAX_CATEGORIES} categories. Analyse it as continuous, or leave it out."
        )
    codes = np.empty(columns.shape, np.uint8)
    for item, column in enumerate(columns):
        codes[item] = np.where(np.isnan(column), n_categories, levels[item].searchsorted(column))
    return codes, n_categories


def pair_tables(codes: np.ndarray, n_categories: int) -> np.ndarray:
    """Count all pairs at once, as the cross-product of indicator columns."""
    n_items, n_people = codes.shape
    side = n_categories + 1
    categories = np.arange(side, dtype=np.uint8)[:, None, None]
    first, second = np.triu_indices(n_items, 1)
    tables = np.zeros((side, side, len(first)))
    step = max(4096, _CELLS_AT_ONCE // (side * n_items))
    for start in range(0, n_people, step):
        chosen = (codes[:, start : start + step] == categories).reshape(side * n_items, -1)
        indicators = chosen.astype(np.float32)  # exact, as a chunk's counts stay below 2**24
        counts = (indicators @ indicators.T).reshape(side, n_items, side, n_items)
        tables += counts.transpose(0, 2, 1, 3)[..., first, second]
    return tables


def resampled_tables(
    codes: np.ndarray, n_categories: int, n_resamples: int, seed: int
) -> Iterator[np.ndarray]:
    """Yield the tables of bootstrap resamples, in batches along a fourth axis.

    The people drawn depend only on `seed` and their number, so two scales can share resamples.
    """
    n_people, side = codes.shape[1], n_categories + 1
    first, second = np.triu_indices(len(codes), 1)
    # People who answered alike fall in the same cells, which matters in large samples.
    patterns, pattern_of = np.unique(codes.T, axis=0, return_inverse=True)
    if len(patterns) * len(first) > _MOST_RESAMPLED:
        raise InputError(
            f"{n_people:,} people by {len(codes)} items is too large to bootstrap: distinct rows "
            f"times pairs of items may reach {_MOST_RESAMPLED:,}. Use a random part of the people."
        )
    cells = (patterns[:, first] * side + patterns[:, second]).astype(np.int32) * len(first)
    cells += np.arange(len(first), dtype=np.int32)
    membership = sparse.csc_array(
        (np.ones(cells.size, np.float32), cells.ravel(), np.arange(0, cells.size + 1, len(first))),
        shape=(side * side * len(first), len(patterns)),
    )
    rng = np.random.default_rng(seed)
    batch = max(1, _CELLS_AT_ONCE // max(n_people, 4 * membership.shape[0]))
    for start in range(0, n_resamples, batch):
        times_drawn = np.empty((min(batch, n_resamples - start), len(patterns)), np.float32)
        for row in times_drawn:
            drawn = rng.integers(n_people, size=n_people)
            row[:] = np.bincount(pattern_of[drawn], minlength=len(patterns))
        yield (membership @ times_drawn.T).astype(float).reshape(side, side, len(first), -1)


def item_counts(tables: np.ndarray, n_items: int) -> np.ndarray:
    """Each item's answers by category, of shape (n_categories, n_items, ...)."""
    # The first pairs join item 0 with each of the others.
    others = tables[:, :-1, : n_items - 1].sum(axis=0)
    return np.concatenate([tables[:-1, :, :1].sum(axis=1), others], axis=1)


def cut_points(counts: np.ndarray) -> np.ndarray:
    """The normal thresholds that reproduce `counts`, whose first axis is the category."""
    below = counts.cumsum(axis=0)
    return ndtri(below[:-1] / below[-1]).clip(-FAR, FAR)


def checked_tables(codes: np.ndarray, n_categories: int, items: pd.Index) -> np.ndarray:
    """`pair_tables`, refusing pairs that cannot have a correlation."""
    tables = pair_tables(codes, n_categories)
    both = tables[:-1, :-1]
    n_both = both.sum(axis=(0, 1))
    fullest = np.maximum(both.sum(axis=0).max(axis=0), both.sum(axis=1).max(axis=0))
    require_shared(n_both, fullest == n_both, items)
    return tables


def require_shared(n_both: np.ndarray, constant: np.ndarray, items: pd.Index) -> None:
    """Refuse pairs that too few people answered, or in which one item is then `constant`."""
    for pair in np.flatnonzero((n_both < MIN_SHARED) | constant)[:1]:
        first, second = items[np.transpose(np.triu_indices(len(items), 1))[pair]].tolist()
        cause = (
            f"Too few rows: {n_both[pair]:.0f} people answered both {first!r} and {second!r}, and "
            f"a correlation needs at least {MIN_SHARED}."
            if n_both[pair] < MIN_SHARED
            else f"Item {first!r} or {second!r} is constant among the people who answered both."
        )
        raise InputError(f"{cause} Leave one of them out.")
