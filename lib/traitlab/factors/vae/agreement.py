"""How closely reconstructed answers follow the real ones."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from traitlab.factors.vae.splits import zero_filled


@dataclass(frozen=True)
class Agreement:
    """A model's reconstruction of each run's test part.

    Attributes
    ----------
    items : DataFrame of shape (n_items, runs)
        Each item's correlation with its reconstruction.
    runs : DataFrame of shape (runs, 4)
        The mean (`item_r`) and SD (`item_sd`) of those, the mean correlation within a person
        (`person_r`), and the share of all variance that is reconstructed (`r2`).
    """

    items: pd.DataFrame
    runs: pd.DataFrame


def column_correlations(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Correlate each column of `a` with the same column of `b`, over rows where both are known.

    A column of `a` that does not vary gives NaN; otherwise a constant column of `b` gives 0.
    """
    known = ~np.isnan(a + b)
    count = known.sum(axis=0, dtype=a.dtype).clip(min=1)
    a, b = (np.where(known, x, 0) for x in (a, b))
    a, b = ((x - x.sum(axis=0) / count) * known for x in (a, b))
    aa, bb, ab = (np.einsum("ij,ij->j", x, y).astype(float) for x, y in [(a, a), (b, b), (a, b)])
    tiny = 1e-9 * count
    r = ab / np.sqrt(np.where(aa > tiny, aa, np.nan) * np.where(bb > tiny, bb, np.inf))
    return r.clip(-1, 1)


def judge(pairs: Iterable[tuple[np.ndarray, np.ndarray]], items: pd.Index) -> Agreement:
    """Compare each run's z-scores with their reconstruction, both of shape (n_people, n_items)."""
    by_item, by_run = [], []
    for observed, rebuilt in pairs:
        item_r = pd.Series(column_correlations(observed, rebuilt), index=items)
        unexplained = np.square(zero_filled(observed - rebuilt)).sum()
        by_item.append(item_r)
        by_run.append(
            {
                "item_r": item_r.mean(),
                "item_sd": item_r.std(),
                "person_r": pd.Series(column_correlations(observed.T, rebuilt.T)).mean(),
                "r2": 1 - float(unexplained / np.square(zero_filled(observed)).sum()),
            }
        )
    return Agreement(
        pd.concat(by_item, axis=1).rename_axis(columns="run"),
        pd.DataFrame(by_run).rename_axis("run"),
    )
