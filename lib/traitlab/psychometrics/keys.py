"""Which items of a scale are reverse-worded, and their reversal."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError

type Keys = Mapping[Hashable, float] | Sequence[float] | pd.Series | np.ndarray | None


def read_keys(keys: Keys, items: pd.Index) -> np.ndarray:
    """Return 1 or -1 for each of `items`, from a mapping by item or a list in their order."""
    if isinstance(keys, Mapping | pd.Series):
        absent = [item for item in items if item not in keys]
        if absent:
            raise InputError(f"Item {absent[0]!r} has no key. Give every item 1 or -1.")
        keys = [keys[item] for item in items]
    given = np.atleast_1d(np.asarray(keys, dtype=object))
    if len(given) != len(items):
        raise InputError(
            f"There are {len(given)} keys for {len(items)} items. Give every item 1 or -1, in a "
            "list in the columns' order or in a dict by item."
        )
    for item, key in zip(items, given, strict=True):
        if pd.isna(key) or key not in (1, -1):
            raise InputError(f"The key of {item!r} is {key!r}. Use 1, or -1 for a reversed item.")
    return given.astype(int)


def majority_keys(loadings: np.ndarray) -> np.ndarray:
    """Key items by the signs of their loadings: most, or in a tie the first, count forward."""
    signs = np.where(loadings < 0, -1, 1)
    return signs * (np.sign(signs.sum()) or signs[0])


def leading_direction(correlations: np.ndarray) -> np.ndarray:
    """Loadings on the first principal component, with the first item's not negative."""
    values, vectors = np.linalg.eigh(correlations)
    return vectors[:, -1] * np.sqrt(abs(values[-1])) * (-1 if vectors[0, -1] < 0 else 1)
