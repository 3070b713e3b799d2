"""Which items of a scale are reverse-worded: as given, or found by one rule."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import eigh

from traitlab.core.errors import InputError, nearest
from traitlab.data.answers import require_frame

type Keys = Mapping[Hashable, float] | Sequence[float] | pd.Series | np.ndarray | None

_FOLDS = 10
_FLATTERY = 0.03  # in alpha


@dataclass(frozen=True)
class Keying:
    """1 or -1 for each item, reasons to distrust them, and what else a reader should know.

    `fair_alpha` is alpha when each person is scored with keys found in other people's answers.
    """

    signs: np.ndarray
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    fair_alpha: float = np.nan


def key_scale(complete: pd.DataFrame, keys: Keys) -> Keying:
    """Read or find the keys of checked and complete answers, and test whether they flatter."""
    centred = complete.to_numpy() - complete.to_numpy().mean(axis=0)
    signs, notes = key_signs(centred.T @ centred, complete.columns, keys)
    problems, fair = [], np.nan
    if keys is None and (signs < 0).any():
        own, fair = (
            cronbach(np.cov(keyed, rowvar=False))
            for keyed in (centred * signs, _keyed_by_others(centred, signs))
        )
        if own - fair > _FLATTERY:
            problems.append(
                "The keys were found in these same answers, which flatters the scale: alpha is "
                f"{own:.2f} with them, but {fair:.2f} when each person is scored with keys found "
                "in other people's answers. Give the keys that the items were written with."
            )
    return Keying(signs, tuple(problems), notes, fair)


def key_signs(
    covariances: np.ndarray, items: pd.Index, keys: Keys
) -> tuple[np.ndarray, tuple[str, ...]]:
    """Read `keys`, or else find them; also give a note if the direction is arbitrary.

    Items are keyed by their sign on the first principal component of the Pearson correlations,
    and the larger side is forward. In a tie, so is the side of the item whose name sorts first.
    """
    if keys is not None:
        return read_keys(keys, items), ()
    signs = _first_component_signs(covariances)
    turn, notes = forward(signs, items)
    return signs * turn, notes


def forward(loadings: np.ndarray, items: pd.Index) -> tuple[int, tuple[str, ...]]:
    """1 or -1, whichever makes most `loadings` positive; and a note if that is a tie."""
    signs = np.where(loadings < 0, -1, 1)
    if signs.sum():
        return int(np.sign(signs.sum())), ()
    anchor = np.argmin(items.map(str))
    return int(signs[anchor]), (
        "As many items point one way as the other, so the scale's direction is arbitrary: "
        f"{items[anchor]} was taken as forward. Give keys to choose it.",
    )


def reverse(
    answers: pd.DataFrame, keys: np.ndarray | pd.Series, ends: tuple[float, float] | None = None
) -> pd.DataFrame:
    """Mirror the items keyed -1 between the response scale's `ends`, by default those in use."""
    low, high = ends or (answers.min(axis=None), answers.max(axis=None))
    return answers * keys + (low + high) * (keys < 0)


def cronbach(covariances: np.ndarray) -> float:
    """Cronbach's alpha of keyed items; NaN for a single item, or a sum that does not vary."""
    n_items, total = len(covariances), covariances.sum()
    if n_items < 2 or total <= 1e-12 * np.trace(covariances):
        return np.nan
    return float(n_items / (n_items - 1) * (1 - np.trace(covariances) / total))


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
            raise InputError(f"The key of {item!r} is {key}. Use 1, or -1 for a reversed item.")
    return given.astype(int)


def keyed_items(items: pd.DataFrame, answers: pd.DataFrame) -> pd.DataFrame:
    """Check a table of items, and keep those in a scale; a key that is not known stays NaN."""
    require_frame(answers)
    if not isinstance(items, pd.DataFrame) or not {"domain", "key"} <= set(items.columns):
        raise InputError(
            "`items` must be a DataFrame indexed by item, with the columns `domain` (the item's "
            "scale) and `key` (1, or -1 if reversed). `read_item_table` reads one from a file."
        )
    if "item" in items and not items.index.isin(answers.columns).any():
        items = items.set_index("item")
    items = items[items["domain"].notna() & (items["domain"] != "")]
    if items.empty:
        raise InputError("No item has a `domain`. Fill in the name of each item's scale.")
    for item in items.index[items.index.duplicated()][:1]:
        raise InputError(f"Item {item!r} is listed twice. Give each item one row and one scale.")
    for item in items.index[~items.index.isin(answers.columns)][:1]:
        raise InputError(
            f"Item {item!r} is not a column of the answers; the closest is "
            f"{nearest(str(item), map(str, answers.columns))!r}. Index `items` by column name."
        )
    known = items["key"].dropna()
    keys = pd.Series(read_keys(known, known.index), known.index, float)
    return items.assign(domain=items["domain"].astype(object), key=keys)


def leading_direction(correlations: np.ndarray) -> np.ndarray:
    """Loadings on the first principal component, with the first item's not negative."""
    values, vectors = eigh(correlations, subset_by_index=[len(correlations) - 1] * 2)
    return vectors[:, 0] * np.sqrt(abs(values[0])) * (-1 if vectors[0, 0] < 0 else 1)


def _first_component_signs(products: np.ndarray) -> np.ndarray:
    spread = np.sqrt(np.diag(products).clip(1e-12))
    return np.where(leading_direction(products / np.outer(spread, spread)) < 0, -1, 1)


def _keyed_by_others(centred: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """Key each tenth of the people by the other nine, with the scale pointing as `signs` do."""
    products, keyed = centred.T @ centred, centred.copy()
    for fold in range(_FOLDS):
        held = centred[fold::_FOLDS]
        found = _first_component_signs(products - held.T @ held)
        keyed[fold::_FOLDS] *= found * (np.sign(found @ signs) or 1)
    return keyed
