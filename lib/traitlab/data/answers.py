"""The check that every analysis makes of its answers before it computes anything."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.data.non_answers import find_misfit
from traitlab.data.strays import stray_codes, stray_measurements
from traitlab.data.words import best_ladder, is_no_opinion, is_quotable, understand

MIN_ROWS = 20
MAX_ITEMS = 1000
MAX_CATEGORIES = 15

_ROWS_AT_ONCE = 20_000
_ROWS_TO_SUSPECT = 2_000


def check_answers(
    answers: pd.DataFrame,
    *,
    listwise: bool = False,
    min_rows: int = MIN_ROWS,
    min_items: int = 2,
    max_items: int = MAX_ITEMS,
    continuous: bool | Collection[str] = (),
) -> pd.DataFrame:
    """Return `answers` as floats, or refuse answers that would give misleading numbers.

    Parameters
    ----------
    answers : DataFrame of shape (n_people, n_items)
        Whole-number codes or ordered categoricals, with NaN for no answer.
    listwise : bool
        Drop the rows that lack an answer, and judge what is left.
    min_rows, min_items, max_items : int
        The sizes that the caller can work with.
    continuous : bool or collection of str
        The columns that may hold any numbers, such as a slider's; True allows it in every column.
        Those of them that look like ratings are still checked as ratings.

    Raises
    ------
    InputError
        For text, continuous values, a stray code, a scored non-answer, a constant item, a copied
        column, or a size outside the limits.
    """
    require_frame(answers)
    if answers.shape[1] < min_items:
        raise InputError(
            f"This needs at least {min_items} items, but got {answers.shape[1]}: "
            f"{list(answers.columns)}. Add items, one to a column."
        )
    if answers.shape[1] > max_items:
        raise InputError(
            f"There are {answers.shape[1]:,} items, and the limit is {max_items:,}. Select fewer "
            "columns, or transpose the table if its columns are people."
        )
    answers = as_numbers(answers)
    given = ~np.isnan(answers.to_numpy())
    _refuse_too_few(given, answers.columns, listwise, min_rows)
    rated = _ratings(answers, answers.columns if continuous is True else continuous or ())
    if len(rated) > 1 and not answers.attrs.get("trust_codes"):
        _refuse_non_answers(answers if len(rated) == answers.shape[1] else answers[rated])
    n_dropped = int(np.count_nonzero(~given.all(axis=1))) if listwise else 0
    if n_dropped:
        answers = answers[given.all(axis=1)]
    _refuse_constant(answers, n_dropped)
    _refuse_copies(answers)
    return answers


def continuous_columns(answers: pd.DataFrame) -> list[str]:
    """List the columns that hold fractions, or more values than a rating scale has."""
    return [item for item, column in as_numbers(answers).items() if _is_measured(column.unique())]


def as_numbers(answers: pd.DataFrame) -> pd.DataFrame:
    """Return `answers` as floats; the words of an ordered categorical become 1, 2, 3 and so on."""
    require_frame(answers)
    if answers.columns.has_duplicates:
        name = answers.columns[answers.columns.duplicated()][0]
        raise InputError(f"Two columns are named {name!r}. Rename or drop one of them.")
    if all(dtype.kind in "fiub" for dtype in answers.dtypes):
        values = answers.to_numpy(dtype=float, na_value=np.nan)
    else:
        levels = {item: _levels(column) for item, column in answers.items()}
        scales = set(map(tuple, levels.values()))
        values = np.array([_numbers(answers[item], levels[item], scales) for item in answers]).T
    numbers = pd.DataFrame(values, index=answers.index, columns=answers.columns, copy=False)
    numbers.attrs = answers.attrs
    return numbers


def pairwise_pearson(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Correlate the columns of `values`, each pair over the rows that have both.

    Returns
    -------
    correlations, n_both : ndarray of shape (n_items, n_items)
        A correlation is NaN where an item does not vary over the pair's rows.
    """
    n_both, sums, squares, products = np.zeros((4, values.shape[1], values.shape[1]))
    origin = np.fmin.reduce(values, axis=0)
    for start in range(0, len(values), _ROWS_AT_ONCE):
        rows = values[start : start + _ROWS_AT_ONCE] - origin
        given = ~np.isnan(rows)
        if given.all():
            n_both += len(rows)
            sums += rows.sum(axis=0)[:, None]
            squares += (rows**2).sum(axis=0)[:, None]
        else:
            rows, given = np.where(given, rows, 0), given.astype(float)
            n_both += given.T @ given
            sums += rows.T @ given
            squares += (rows**2).T @ given
        products += rows.T @ rows
    spread = n_both * squares - sums**2
    with np.errstate(invalid="ignore", divide="ignore"):
        return (n_both * products - sums * sums.T) / np.sqrt(spread * spread.T), n_both


def require_frame(answers: object) -> None:
    """Refuse anything but a DataFrame."""
    if not isinstance(answers, pd.DataFrame):
        raise InputError(
            "The answers must be a pandas DataFrame with a row for each person and a column for "
            f"each item, not a {type(answers).__name__}. Wrap an array in `pd.DataFrame(...)`; "
            "from `read_responses`, pass the result's `.answers`."
        )


def _levels(column: pd.Series) -> list:
    """List an ordered categorical's answers, or nothing if they are numbers that rise."""
    if not (isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered):
        return []
    levels = column.cat.categories.tolist()
    numbers = pd.to_numeric(column.cat.categories, errors="coerce")
    is_sorted_as_text = levels == sorted(levels, key=str)
    if not numbers.hasnans and (numbers.is_monotonic_increasing or is_sorted_as_text):
        return []
    meanings = {level: understand(str(level)) for level in levels}
    declined = [level for level, word in meanings.items() if word is None or is_no_opinion(word)]
    if column.isin(declined).any():
        raise InputError(
            f"Item {column.name!r} has {declined} among its ordered categories, so a non-answer "
            "would be scored. Make it missing in each such item, with "
            f"`item.cat.remove_categories({declined})`."
        )
    words = {level: word for level, word in meanings.items() if level not in declined}
    ranks = best_ladder(word for word in words.values() if isinstance(word, str))[1]
    steps = [ranks[word] for word in words.values() if word in ranks]
    # Five words of unknown meaning fall into alphabetical order by chance once in 120 times.
    initials = {level[0] for level in words if re.match(r"[^\W\d]{3}", str(level))}
    by_alphabet = is_sorted_as_text and len(words) > max(4, len(steps)) and len(initials) > 2
    if by_alphabet or steps not in (sorted(steps), sorted(steps, reverse=True)):
        raise InputError(
            f"The categories of item {column.name!r} are "
            f"{'in alphabetical order' if is_sorted_as_text else 'out of order'}. List them from "
            "lowest to highest in `item.cat.reorder_categories([...])`, or recode them as numbers."
        )
    return list(words)


def _numbers(column: pd.Series, levels: list, scales: set[tuple]) -> np.ndarray:
    if levels:
        # `pd.read_stata` leaves out the categories that nobody chose; other items may have them.
        fuller = [s for s in scales if [level for level in s if level in levels] == levels]
        scale = max(sorted(fuller, key=str), key=len)
        if len(scale) > len(levels) + 1:
            scale = tuple(levels)
        codes = {level: float(code) for code, level in enumerate(scale, 1)}
        return column.astype(object).map(codes).to_numpy(float)
    numbers = pd.to_numeric(column.astype(object), errors="coerce")
    unread = column[numbers.isna().to_numpy() & column.notna().to_numpy()].astype(str)
    if len(unread):
        text, count = next(unread.value_counts().items())
        found = repr(text) if is_quotable(text, count) and unread.nunique() <= 20 else "text"
        raise InputError(
            f"Item {column.name!r} holds {found}, which is not a number. "
            "Recode its answers as numbers (`read_responses` does so), or leave the column out."
        )
    return numbers.to_numpy(dtype=float, na_value=np.nan)


def _refuse_too_few(given: np.ndarray, items: pd.Index, listwise: bool, min_rows: int) -> None:
    n_people = np.count_nonzero(given.any(axis=1))
    if n_people < min_rows:
        raise InputError(
            f"Too few rows: {n_people} people answered, and this needs at least {min_rows}. "
            "Collect more answers."
        )
    per_item = pd.Series(list(map(np.count_nonzero, given.T)), items)
    if per_item.min() == 0:
        raise InputError(f"Item {per_item.idxmin()!r} has no answers. Leave it out.")
    if listwise and (n_complete := np.count_nonzero(given.all(axis=1))) < min_rows:
        raise InputError(
            f"Too few rows: {n_complete} of {n_people} people answered every item, and this needs "
            f"at least {min_rows}. Leave out the most skipped item, {per_item.idxmin()!r}, "
            'or use missing="pairwise" where it is offered.'
        )


def _is_measured(values: np.ndarray) -> bool:
    values = values[~np.isnan(values)]
    return len(values) > MAX_CATEGORIES or bool((values != np.round(values)).any())


def _ratings(answers: pd.DataFrame, continuous: Collection[str]) -> list[str]:
    """List the items that hold ratings, and refuse what is neither that nor `continuous`."""
    tallies = {}
    for item, column in zip(answers.columns, answers.to_numpy().T, strict=True):
        codes, counts = np.unique(column, return_counts=True)
        codes = codes[~np.isnan(codes)]  # NaN sorts last, so `counts` stays in step
        if np.isinf(codes).any():
            raise InputError(f"Item {item!r} has an infinite value. Make it NaN, or correct it.")
        if not _is_measured(codes):
            tallies[item] = dict(zip(codes.tolist(), counts.tolist(), strict=False))
        elif item not in continuous:
            fractions = codes[codes != np.round(codes)]
            found = (
                f"the value {fractions[0]:g}, which is not a whole number"
                if len(fractions)
                else f"{len(codes)} different values, from {codes[0]:g} to {codes[-1]:g}"
            )
            raise InputError(
                f"Item {item!r} looks continuous: it has {found}. Give the answers as they were "
                f"coded, in at most {MAX_CATEGORIES} whole-number categories and with NaN for no "
                "answer, or leave the column out."
            )
        elif far := stray_measurements(codes.tolist()):
            raise InputError(
                f"Item {item!r} has the stray code {far[0]:g}, far from its other values. If it "
                f"means no answer, remove it with `answers.replace({far[0]:g}, float('nan'))`."
            )
    by_item = zip(tallies, stray_codes(list(tallies.values())), strict=True)
    if strays := [(item, found_codes) for item, found_codes in by_item if found_codes]:
        item, found_codes = strays[0]
        scale = sorted(tallies[item].keys() - found_codes)
        listed = ", ".join(f"{code:.0f}" for code in found_codes)
        others = f" {len(strays)} items have such codes." if len(strays) > 1 else ""
        raise InputError(
            f"Item {item!r} has the stray code {listed} beside answers from {scale[0]:g} to "
            f"{scale[-1]:g}.{others} If it means no answer, make it missing with "
            f"`answers.replace([{listed}], float('nan'))`; if it is an answer, recode the "
            "categories as consecutive numbers."
        )
    return list(tallies)


def _refuse_non_answers(answers: pd.DataFrame) -> None:
    if not (misfit := find_misfit(answers.to_numpy())):
        return
    items = answers.columns[misfit.items]
    codes = ", ".join(f"{code:.0f}" for code in misfit.codes)
    raise InputError(
        f"In {items[0]!r}{f' and {len(items) - 1} more items' * (len(items) > 1)}, the code "
        f"{codes} is not in its place on the scale: {misfit.evidence}. If it means no answer "
        f"(skipped, not applicable, don't know), make it missing with `answers.replace([{codes}], "
        "float('nan'))`. If it is an answer, such as a midpoint that was added later, recode the "
        "categories in their true order. If they are in it, set "
        "`answers.attrs['trust_codes'] = True`."
    )


def _refuse_constant(answers: pd.DataFrame, n_dropped: int) -> None:
    values = answers.to_numpy()
    lowest = np.fmin.reduce(values, axis=0)
    constant = np.flatnonzero(lowest == np.fmax.reduce(values, axis=0))
    if len(constant):
        when = f" once incomplete rows are dropped ({n_dropped:,}, leaving {len(values):,} rows)"
        raise InputError(
            f"Item {answers.columns.tolist()[constant[0]]!r} is constant{when * bool(n_dropped)}: "
            f"every answer is {lowest[constant[0]]:g}, so it cannot correlate with anything. "
            "Leave it out."
        )


def _refuse_copies(answers: pd.DataFrame) -> None:
    # Two items that disagree in a sample of the rows are no copies, which clears nearly all.
    values = answers.to_numpy()
    in_sample = pairwise_pearson(values[:: 1 + len(values) // _ROWS_TO_SUSPECT])[0]
    cleared = (np.abs(in_sample) < 1 - 1e-9) | np.eye(len(in_sample), dtype=bool)
    suspects = np.flatnonzero(~cleared.all(axis=0))
    correlations, n_both = pairwise_pearson(values[:, suspects])
    n_given = np.diag(n_both)
    # Items that share only a few people can agree perfectly by chance.
    overlap = n_both >= np.maximum(10, np.minimum.outer(n_given, n_given) / 2)
    copies = np.argwhere(np.triu(overlap & (np.abs(correlations) > 1 - 1e-12), k=1))
    if len(copies):
        first, second = answers.columns[suspects[copies[0]]].tolist()
        kind = "a reversed copy" if correlations[tuple(copies[0])] < 0 else "a copy"
        raise InputError(
            f"Item {second!r} is {kind} of {first!r}: they correlate perfectly. "
            "Leave one of them out."
        )
