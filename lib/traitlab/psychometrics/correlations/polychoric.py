"""Thresholds and polychoric correlations by two-step maximum likelihood, all pairs at once."""

from collections.abc import Callable
from itertools import product

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

from traitlab.data.answers import check_answers, pairwise_pearson
from traitlab.psychometrics.correlations import bivariate, polyserial
from traitlab.psychometrics.correlations.crosstabs import (
    LARGEST,
    checked_tables,
    cut_points,
    encode,
    is_continuous,
    require_shared,
)

# lavaan's floor under a cell's probability.
_FLOOR = np.finfo(float).eps ** (2 / 3)
_CELLS_IN_CACHE = 50_000


def polychoric(answers: pd.DataFrame) -> pd.DataFrame:
    """Correlate the normal variables that are taken to underlie ordered answers.

    Thresholds come from all of an item's answers, and each correlation from the people who
    answered both items. Categories that nobody chose are ignored. A 2×2 table with one empty
    cell has half a person moved into it, with its margins kept. The matrix is not smoothed.

    Continuous columns, such as sliders, get polyserial correlations with the ordered items and
    Pearson's with each other.

    Parameters
    ----------
    answers : DataFrame of shape (n_people, n_items)
        Ordered codes, with NaN for no answer. Items may differ in their number of categories.

    Returns
    -------
    DataFrame of shape (n_items, n_items)
    """
    answers = check_answers(answers, continuous=True)
    continuous = is_continuous(answers)
    ordinal, ratings = np.flatnonzero(~continuous), answers.loc[:, ~continuous]
    matrix = pearson(answers) if continuous.any() else np.eye(len(ordinal))
    if len(ordinal) > 1:
        tables = checked_tables(*encode(ratings), ratings.columns)
        matrix[np.ix_(ordinal, ordinal)] = to_matrix(correlations(tables))
    if continuous.any():
        margins = list(map(polyserial.margin, answers.to_numpy().T, continuous, strict=True))
        for a, b in product(np.flatnonzero(continuous), ordinal):
            matrix[a, b] = matrix[b, a] = polyserial.correlation(margins[a], margins[b])
    return pd.DataFrame(matrix, answers.columns, answers.columns)


def pearson(answers: pd.DataFrame) -> np.ndarray:
    """Pearson's correlations of checked answers, refusing pairs that cannot have one."""
    matrix, n_both = pairwise_pearson(answers.to_numpy())
    pairs = np.triu_indices(len(matrix), 1)
    require_shared(n_both[pairs], np.isnan(matrix[pairs]), answers.columns)
    return matrix


def thresholds(answers: pd.DataFrame) -> pd.DataFrame:
    """Find where each item's normal variable is cut into its used categories.

    Returns
    -------
    DataFrame of shape (n_items, n_categories - 1)
        Columns `t1`, `t2` and so on, with NaN where an item has fewer categories.
    """
    answers = check_answers(answers, min_items=1)
    cuts = [cut_points(item.value_counts().sort_index().to_numpy()) for _, item in answers.items()]
    table = pd.DataFrame(map(pd.Series, cuts), index=answers.columns)
    return table.rename(columns=lambda position: f"t{position + 1}")


def to_matrix(pairs: np.ndarray) -> np.ndarray:
    """Arrange one correlation for each pair as a square matrix."""
    matrix = squareform(pairs, checks=False)
    np.fill_diagonal(matrix, 1)
    return matrix


def correlations(tables: np.ndarray) -> np.ndarray:
    """The polychoric correlation of each of `tables`, laid out as in `crosstabs`."""
    return in_chunks(_maximise, tables)


def influence(tables: np.ndarray, rho: np.ndarray) -> np.ndarray:
    """How far one person in each cell of `tables` moves the table's correlation `rho`.

    This counts the person's effect by way of the thresholds too (Muthén's 1984 sandwich). Summed
    over people, products of influences give the sampling covariances of the correlations.
    """
    return in_chunks(_influence, tables, rho)


def in_chunks(compute: Callable[..., np.ndarray], *arrays: np.ndarray) -> np.ndarray:
    """Apply `compute` along the last axis, in pieces that fit the processor's cache."""
    step = _CELLS_IN_CACHE // len(arrays[0]) ** 2
    pieces = [
        compute(*(np.ascontiguousarray(array[..., start : start + step]) for array in arrays))
        for start in range(0, arrays[0].shape[-1], step)
    ]
    return np.concatenate(pieces, axis=-1)


def _margins(tables: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return tables[:-1].sum(axis=1), tables[:, :-1].sum(axis=0)


def _independent(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return (rows / rows.sum(axis=0))[:, None] * (columns / columns.sum(axis=0))[None]


def _probabilities(
    h: np.ndarray, k: np.ndarray, rho: np.ndarray, independent: np.ndarray
) -> np.ndarray:
    return np.maximum(independent + bivariate.to_cells(bivariate.excess(h, k, rho)), _FLOOR)


def _maximise(tables: np.ndarray) -> np.ndarray:
    """Newton's method on every table, with bisection for steps that leave the known bracket."""
    rows, columns = _margins(tables)
    h, k, independent = cut_points(rows), cut_points(columns), _independent(rows, columns)
    counts = _fill_empty_corner(tables[:-1, :-1], rows > 0, columns > 0)
    rho = _first_guess(counts, h, k, independent)
    low, high = np.full_like(rho, -1), np.full_like(rho, 1)
    active = np.arange(len(rho))
    for _ in range(100):
        now = rho[active]
        probability = _probabilities(h, k, now, independent)
        slope, bend = (
            bivariate.to_cells(part) / probability for part in bivariate.density(h, k, now)
        )
        gradient = np.einsum("abp,abp->p", counts, slope)
        curvature = np.einsum("abp,abp->p", counts, slope**2 - bend)
        low, high = np.where(gradient > 0, now, low), np.where(gradient < 0, now, high)
        newton = now + gradient / np.where(curvature > 0, curvature, np.nan)
        inside = (low <= newton) & (newton <= high)
        rho[active] = np.where(inside, newton, (low + high) / 2).clip(-LARGEST, LARGEST)
        step = np.abs(rho[active] - now)
        # Some sparse tables fit ever so slightly better all the way to the bound.
        gains = np.abs(gradient) * step > 1e-10 * counts.sum(axis=(0, 1))
        going = np.flatnonzero(gains & (step > np.where(inside, 1e-4 * (1 - now**2), 1e-9)))
        if not len(going):
            break
        active, low, high, h, k, independent, counts = (
            array.take(going, axis=-1) for array in (active, low, high, h, k, independent, counts)
        )
    return rho


def _first_guess(
    counts: np.ndarray, h: np.ndarray, k: np.ndarray, independent: np.ndarray
) -> np.ndarray:
    """One step of Fisher scoring from zero, where no integral is needed."""
    slope = bivariate.to_cells(np.exp(-(h**2) / 2)[:, None] * np.exp(-(k**2) / 2) / (2 * np.pi))
    score = slope / np.maximum(independent, _FLOOR)
    information = counts.sum(axis=(0, 1)) * np.einsum("abp,abp->p", slope, score)
    guess = np.einsum("abp,abp->p", counts, score) / np.maximum(information, _FLOOR)
    return guess.clip(-0.8, 0.8)


def _fill_empty_corner(counts: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Move half a person into the one empty cell of a 2×2 table; `rows` marks used categories."""
    binary = (rows.sum(axis=0) == 2) & (columns.sum(axis=0) == 2)
    if not binary.any():
        return counts
    used = rows[:, None] & columns[None]
    empty = used & (counts == 0)
    on_its_diagonal = empty.any(axis=1, keepdims=True) == empty.any(axis=0, keepdims=True)
    needs_it = binary & (empty.sum(axis=(0, 1)) == 1)
    return counts + (used & needs_it) * (on_its_diagonal - 0.5)


def _influence(tables: np.ndarray, rho: np.ndarray) -> np.ndarray:
    rows, columns = _margins(tables)
    h, k, counts = cut_points(rows), cut_points(columns), tables[:-1, :-1]
    probability = _probabilities(h, k, rho, _independent(rows, columns))
    score = bivariate.to_cells(bivariate.density(h, k, rho)[0]) / probability
    pull = counts * score / probability
    effect = np.zeros_like(tables)
    effect[:-1, :-1] = score
    effect[:-1] -= _through_thresholds(pull, rows, h, k, rho)[:, None]
    effect[:, :-1] -= _through_thresholds(pull.swapaxes(0, 1), columns, k, h, rho)[None]
    return effect / np.maximum(np.einsum("abp,abp->p", counts, score**2), 1e-100)


def _through_thresholds(
    pull: np.ndarray, margin: np.ndarray, h: np.ndarray, k: np.ndarray, rho: np.ndarray
) -> np.ndarray:
    """What an answer in each row takes from the score of `rho` by moving the row thresholds."""
    # The normal density at a threshold would multiply this and divide the next, so it is left out.
    cross = np.einsum("tbp,tbp->tp", pull[:-1] - pull[1:], bivariate.conditional_shares(h, k, rho))
    n = margin.sum(axis=0)
    at_or_below = np.triu(np.ones((len(margin), len(h))))
    return (at_or_below @ cross - (cross * margin.cumsum(axis=0)[:-1]).sum(axis=0) / n) / n
