"""WLSMV: one group's statistics, their weights and their sampling covariances.

The covariances of 240 items' correlations would take 7 GB. They equal ZZ', where Z has a column of
influences for each person, and any block of Z can be looked up in small tables. So a large sample
forms neither matrix, and memory does not grow with people times pairs.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from traitlab.core.progress import progress
from traitlab.psychometrics.correlations import polyserial
from traitlab.psychometrics.correlations.crosstabs import checked_tables, encode, item_counts
from traitlab.psychometrics.correlations.polychoric import correlations, influence, pearson
from traitlab.psychometrics.models.likelihood import square_root
from traitlab.psychometrics.models.model import cells

_LARGEST_ROOT = 30_000_000
# Blocks this small reuse their memory, which is faster than asking the system for more.
_BLOCK = 7_500_000
# Past this many influences, single precision doubles the speed and still leaves six digits.
_LARGE = 5_000_000
_PROBES = 64


@dataclass(frozen=True)
class LeastSquares:
    """The objective of a batch of samples; both arrays are (batch, n_statistics).

    A batch of one serves any number of starts.
    """

    observed: np.ndarray
    weights: np.ndarray

    def misfit(self, implied: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weighted sum of squares of the batch's `rows`, and the weighted residuals."""
        residuals = self.observed.take(rows, axis=0, mode="clip") - implied
        pull = self.weights.take(rows, axis=0, mode="clip") * residuals
        return np.vecdot(pull, residuals), pull

    def information(self, _implied: object, slopes: np.ndarray, rows: np.ndarray) -> np.ndarray:
        weighted = slopes * np.sqrt(self.weights.take(rows, axis=0, mode="clip"))[..., None]
        return weighted.mT @ weighted


@dataclass(frozen=True)
class Sample:
    """The statistics of one group's answers, laid out as `model` describes.

    Attributes
    ----------
    statistics, weights : ndarray of shape (n_statistics,)
        A weight is 1 over the statistic's sampling variance. The rows of Z have length 1.
    codes : ndarray of shape (n_ordinal, n_people)
    counts : ndarray of shape (n_categories, n_ordinal)
    tabled : boolean ndarray of shape (n_statistics,)
        Marks the polychoric correlations.
    tables : ndarray of shape (n_tabled, n_categories + 1, n_categories + 1)
        Their entries of Z, by the two answers.
    others : ndarray of shape (n_statistics - n_tabled, n_people)
        The other rows of Z.
    """

    statistics: np.ndarray
    weights: np.ndarray
    codes: np.ndarray
    counts: np.ndarray
    tabled: np.ndarray
    tables: np.ndarray
    others: np.ndarray

    @property
    def n(self) -> int:
        return self.others.shape[1]

    @property
    def objective(self) -> LeastSquares:
        return LeastSquares(self.statistics[None], self.weights[None] * (1 - 1 / self.n))

    def weigh(self, directions: np.ndarray) -> np.ndarray:
        return self.weights[:, None] * directions

    def block(self, people: np.ndarray) -> np.ndarray:
        """Some people's columns of Z."""
        (first, second), codes = np.triu_indices(len(self.codes), 1), self.codes[:, people]
        side, block = self.tables.shape[1], np.empty((len(first), len(people)), self.tables.dtype)
        step = max(1, 50_000 // len(people))  # keeps the positions in the processor's cache
        offsets = np.arange(step)[:, None] * side**2
        for start in range(0, len(first), step):
            some = slice(start, start + step)
            places = codes[first[some]] * side + codes[second[some]]
            self.tables[some].take(places + offsets[: len(places)], out=block[some], mode="clip")
        if not len(self.others):
            return block
        whole = np.empty((len(self.tabled), len(people)), block.dtype)
        whole[self.tabled], whole[~self.tabled] = block, self.others[:, people]
        return whole

    @cached_property
    def root(self) -> np.ndarray | None:
        """A matrix no wider than long that may stand for Z, unless it would be too large."""
        size = len(self.weights)
        if size * min(size, self.n) > _LARGEST_ROOT:
            return None
        if self.n <= size:
            return self.block(np.arange(self.n)).astype(float)
        products = np.zeros((size, size))
        for block in self._blocks("Sampling covariances"):
            products += block @ block.T
        return square_root(products)

    def project(self, directions: np.ndarray) -> np.ndarray:
        """The transpose of `root`, or else of Z, times `directions`."""
        if self.root is not None:
            return self.root.T @ directions
        thin = directions.T.astype(self.tables.dtype)
        # In a large model of simple structure, a correlation depends on three parameters.
        thin = sparse.csr_array(thin) if np.count_nonzero(thin) < thin.size / 20 else thin
        return np.hstack([thin @ block for block in self._blocks("Standard errors")], dtype=float).T

    @cached_property
    def influences(self) -> np.ndarray:
        """A matrix whose product with its transpose is the statistics' sampling covariance.

        For a sample without a `root` this holds on average: the columns are seeded random sums.
        """
        root = self.root
        if root is None:
            rng, root = np.random.default_rng(0), np.zeros((len(self.weights), _PROBES))
            for block in self._blocks("Robust indices"):
                signs = rng.choice([-1, 1], (block.shape[1], _PROBES)) / _PROBES**0.5
                root += block @ signs.astype(block.dtype)
        return root / np.sqrt(np.where(self.weights > 0, self.weights, np.inf))[:, None]

    def _blocks(self, task: str) -> Iterator[np.ndarray]:
        n_blocks = -(-self.n * len(self.weights) // _BLOCK)
        for people in progress(np.array_split(np.arange(self.n), n_blocks), task):
            yield self.block(people)


def summarise(
    answers: pd.DataFrame, continuous: np.ndarray | None = None, locations: bool = False
) -> Sample:
    """Compute the statistics of checked answers, in which every row has at least one answer."""
    n_people, n_items = answers.shape
    continuous = np.zeros(n_items, bool) if continuous is None else continuous
    codes, counts, tables = np.zeros((0, n_people), np.uint8), np.zeros((0, 0)), np.zeros((0, 1, 1))
    rho = weights = np.zeros(0)
    if n_items - continuous.sum() > 1:
        ratings = answers.loc[:, ~continuous] if continuous.any() else answers
        codes, n_categories = encode(ratings)
        crossed = checked_tables(codes, n_categories, ratings.columns)
        rho, weights, influences = weighted_correlations(crossed)
        weights, counts = weights * n_people, item_counts(crossed, len(codes))
        tables = np.where(crossed > 0, influences * np.sqrt(weights), 0).transpose(2, 0, 1)

    values, others = np.zeros(0), np.zeros((0, n_people))
    if locations or continuous.any():
        values, others = _other_statistics(answers, continuous)
    other_weights = _inverse(np.vecdot(others, others))
    first, second = cells(continuous)
    tabled = np.zeros(len(rho) + len(values), bool)
    tabled[: len(first)] = ~continuous[first] & ~continuous[second]
    merged = np.empty((2, len(tabled)))
    merged[:, tabled], merged[:, ~tabled] = (rho, weights), (values, other_weights)
    precision = np.float32 if n_people * len(tabled) > _LARGE else np.float64
    tables = np.ascontiguousarray(tables, dtype=precision)
    others *= np.sqrt(other_weights)[:, None]
    return Sample(merged[0], merged[1], codes, counts, tabled, tables, others)


def weighted_correlations(tables: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each table's polychoric correlation, its weight for one person, and its cells' influences."""
    rho = correlations(tables)
    influences = influence(tables, rho)
    variance = np.einsum("abp,abp,abp->p", tables, influences, influences)
    # A table that says nothing of its correlation gets no weight.
    weights = _inverse(np.where(variance > 1e-20, variance, 0)) / tables.sum(axis=(0, 1))
    return rho, weights, influences


def _inverse(variances: np.ndarray) -> np.ndarray:
    return 1 / np.where(variances > 0, variances, np.inf)


def _other_statistics(
    answers: pd.DataFrame, continuous: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The covariances with continuous items and all locations, with each person's influences."""
    if continuous.any():
        pearson(answers)  # refuses pairs that too few people answered
    margins = list(map(polyserial.margin, answers.to_numpy().T, continuous, strict=True))
    values, rows = [], []
    for a, b in zip(*cells(continuous), strict=True):
        x, y = margins[a], margins[b]
        if a == b:
            values.append(x.sd**2)
            rows.append(x.influences[1] * x.sd**2)
        elif x.continuous or y.continuous:
            rho = polyserial.correlation(x, y)
            values.append(rho * x.sd * y.sd)
            rows.append(polyserial.influence(x, y, rho))
    for each in margins:
        values += list(each.locations)
        rows += list(each.influences[: len(each.locations)] * each.sd)
    return np.array(values), np.array(rows)
