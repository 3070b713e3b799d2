"""A user's table of items: their names, wording, scales and keys."""

from pathlib import Path

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.data.tables.reading import read_table, tidy, to_numbers

_ALIASES = {
    "item": ["item id", "item name", "variable", "name", "column", "code", "id"],
    "text": ["item text", "wording", "statement", "question", "stem", "itemtext", "wortlaut"],
    "domain": ["scale", "construct", "trait", "factor", "dimension", "skala", "konstrukt"],
    "facet": ["subscale", "facette", "subskala"],
    "key": ["keying", "keyed", "keys", "direction", "sign", "polung"],
    "reversed": ["reverse", "reverse scored", "reverse keyed", "reverse coded", "invertiert"],
    "author": ["written by"],
}
_FORWARD = {"+", "f", "forward", "p", "pos", "positive", "positiv", "normal", "regular"}
_BACKWARD = {"-", "−", "–", "r", "(r)", "rev", "reverse", "reversed", "neg", "negative", "negativ"}
_YES = {"yes", "y", "true", "x", "ja", "wahr"}
_NO = {"no", "n", "false", "nein", "falsch"}
_BLANK = {"", "na", "n/a", "nan"}


def read_item_table(path: str | Path, encoding: str | None = None) -> pd.DataFrame:
    """Read a table with a row for each item.

    Parameters
    ----------
    path : str or Path
        A table with the column `item`, which names the columns of the answers, and any of `text`,
        `scale` (or `domain` or `construct`), `facet`, `author`, and `key` or `reversed`.
    encoding : str, optional
        As for `read_responses`.

    Returns
    -------
    DataFrame indexed by item
        `text` (the item's name where there is none), and `domain`, `facet`, `key` (1 or -1) and
        `author`, which are missing where unknown.
    """
    path = Path(path)
    table = read_table(path, ["item"], list(_ALIASES)[1:], _ALIASES, encoding)
    if "text" not in table and "variable" in table.columns.str.casefold():
        # A codebook: `variable` names the column, and `item` is the wording.
        table = table.rename(columns=str.casefold)
        table = table.rename(columns={"item": "text", "variable": "item"})
    _check_names(table["item"], path)
    items = table.reindex(columns=["text", "domain", "facet", "key", "author"], fill_value="")
    items = items.mask(items == "")
    items["text"] = items["text"].fillna(table["item"]).map(tidy)
    for name in ["domain", "facet", "author"]:  # R writes NA where there is none
        items[name] = one_spelling(items[name].mask(items[name] == "NA"))
    items["key"] = read_keys(table, path)
    return items.set_axis(pd.Index(table["item"], name="item"))


def read_keys(table: pd.DataFrame, path: Path) -> pd.Series:
    """Take each item's key from the column `key` or `reversed`, whichever gives it."""
    stated, implied = (pd.Series(np.nan, table.index) for _ in range(2))
    for name in (name for name in ("key", "reversed") if name in table):
        filled = ~table[name].str.casefold().isin(_BLANK)
        keys = parse_keys(table[name], path) if filled.any() else implied
        if (clash := filled & (keys == -stated)).any():
            raise InputError(
                f"{path.name}, row {clash.idxmax()}: `key` and `reversed` contradict each other. "
                "Correct one, or remove one of the columns."
            )
        stated, implied = stated.fillna(keys[filled]), implied.fillna(keys)
    # A `reversed` column that is blank throughout says that no item is.
    return stated.fillna(implied).fillna(
        1 if "reversed" in table and "key" not in table else np.nan
    )


def parse_keys(texts: pd.Series, path: str | Path) -> pd.Series:
    """Turn a column from `read_table` into keys: 1, -1, or NaN where none is given.

    Keys may be 1 and -1, + and -, or words such as "reversed". Where only the reversed items are
    marked with a letter or word, the blank ones are forward. In a column named `reversed`, yes or
    1 means -1, and no, 0 or a blank means 1.
    """
    words = texts.str.casefold().str.replace(r"[ -](keyed|scored|coded)$", "", regex=True)
    numbers, blank = to_numbers(words), words.isin(_BLANK)
    backward = words.isin(_BACKWARD) | (numbers == -1)
    if texts.name == "reversed" and not (numbers == -1).any():
        backward |= words.isin(_YES) | (numbers == 1)
        forward = words.isin(_NO | _FORWARD) | (numbers == 0) | blank
        remedy = "Write yes or no"
    else:
        forward = words.isin(_FORWARD) | (numbers == 1)
        if backward.any() and not forward.any() and numbers.isna().all():
            forward = blank
        remedy = "Write 1 for a forward item and -1 for a reversed one"
    unclear = ~(forward | backward | blank)
    if unclear.any():
        row = unclear.idxmax()
        raise InputError(
            f"{Path(path).name}, row {row}, column {texts.name}: {texts[row]!r} does not say "
            f"which way the item is keyed. {remedy}."
        )
    return (forward.astype(float) - backward).replace(0, np.nan).rename("key")


def one_spelling(names: pd.Series) -> pd.Series:
    """Keep "Calm", "calm" and "Calm." from becoming three scales: the commonest spelling wins."""
    folded = names.astype("str").str.normalize("NFKC").str.casefold().str.rstrip(".")
    return names.groupby(folded).transform(lambda same: same.value_counts().idxmax())


def _check_names(names: pd.Series, path: Path) -> None:
    if names.empty:
        raise InputError(f"{path.name} has a header but no items. Add a row for each item.")
    if (names == "").any():
        raise InputError(
            f"{path.name}, row {(names == '').idxmax()}: the item has no name. "
            "Fill in the column `item`, or delete the row."
        )
    if names.duplicated().any():
        name = names[names.duplicated()].iloc[0]
        rows = " and ".join(map(str, names.index[names == name][:2]))
        raise InputError(f"{path.name}, rows {rows}: both are item {name!r}. Keep one of them.")
