"""Ordered answers seen as cuts of a normal propensity."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr

from traitlab.core.errors import InputError
from traitlab.psychometrics.correlations.crosstabs import cut_points

MISSING = -1


@dataclass(frozen=True)
class Categories:
    """Each item's answer codes and where they lie on the standard normal scale.

    Attributes
    ----------
    codes : ndarray of shape (n_items, most categories)
        Ascending, and filled up with infinity.
    edges : ndarray of shape (n_items, most categories + 1)
        Category `c` lies between `edges[:, c]` and `edges[:, c + 1]`.
    """

    codes: np.ndarray
    edges: np.ndarray

    @property
    def shares(self) -> np.ndarray:
        return np.diff(ndtr(self.edges))

    @property
    def centres(self) -> np.ndarray:
        """The mean propensity within each category."""
        density = np.exp(-(self.edges**2) / 2) / np.sqrt(2 * np.pi)
        return -np.diff(density) / self.shares.clip(min=1e-12)

    @property
    def fidelity(self) -> np.ndarray:
        """Each item's correlation with its propensity, at best: .8 for an even yes/no item."""
        return np.sqrt((self.shares * self.centres**2).sum(axis=1))

    def ranks(self, answers: pd.DataFrame) -> np.ndarray:
        """Number each answer's category from 0, with `MISSING` for no answer.

        A code that nobody had given to this item counts as the nearest one that somebody had.
        """
        known = self.codes[np.isfinite(self.codes)]
        ranks = np.empty(answers.shape, "int8")
        for number, (item, values) in enumerate(zip(answers, answers.to_numpy().T, strict=True)):
            codes = self.codes[number]
            odd = (values < known.min()) | (values > known.max()) | (values > np.floor(values))
            if odd.any():
                raise InputError(
                    f"Item {item!r} has the answer {values[odd][0]:g}, but the traits were found "
                    f"in whole numbers from {known.min():g} to {known.max():g}. Code the new "
                    "answers in the same way, with NaN for no answer."
                )
            nearest = np.searchsorted((codes[:-1] + codes[1:]) / 2, values)
            ranks[:, number] = np.where(np.isnan(values), MISSING, nearest)
        return ranks

    def normal_scores(self, ranks: np.ndarray) -> np.ndarray:
        """Replace each answer by its category's centre, standardised; no answer becomes 0."""
        table = np.pad(self.centres / self.fidelity[:, None], [(0, 0), (0, 1)]).astype("float32")
        return table[np.arange(len(table)), ranks]


def find_categories(answers: pd.DataFrame) -> Categories:
    """Place each item's categories by how often they were chosen."""
    tallies = [
        np.unique(item[~np.isnan(item)], return_counts=True) for item in answers.to_numpy().T
    ]
    most = max(len(codes) for codes, _ in tallies)
    codes, edges = np.full((len(tallies), most), np.inf), np.full((len(tallies), most + 1), np.inf)
    for item, (used, counts) in enumerate(tallies):
        codes[item, : len(used)] = used
        edges[item, : len(used)] = [-np.inf, *cut_points(counts)]
    return Categories(codes, edges)
