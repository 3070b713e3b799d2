"""What the results of this package share in how they show themselves."""

import re
import textwrap
from collections.abc import Iterable

import pandas as pd

UNSOUND = "UNSOUND FIT"
POOR_SRMR = 0.08


def headed(problems: Iterable[str], *paragraphs: str) -> str:
    """Join the paragraphs of a summary, after any reasons to distrust it."""
    warnings = [textwrap.fill(f"WARNING: {problem}", 88) for problem in problems]
    return "\n\n".join(filter(None, [*warnings, *paragraphs]))


def marked(table: pd.DataFrame, unsound: bool) -> pd.DataFrame:
    """Put a warning in the corner of a table, where it stays when the table is shown alone."""
    return table.rename_axis(columns=UNSOUND) if unsound else table


def decimals(table: pd.DataFrame) -> str:
    """Show a whole table to three decimals."""
    return table.to_string(float_format="{:.3f}".format, na_rep="")


def listed(names: Iterable[object], most: int = 8) -> str:
    """Name the first few of `names`, and count the rest."""
    texts = [str(name) for name in names]
    return ", ".join(texts[:most]) + (f" and {len(texts) - most} more" if len(texts) > most else "")


def noted(notes: Iterable[str]) -> str:
    """The closing paragraph of a summary: what a reader should know, though nothing is wrong."""
    return "\n".join(textwrap.fill(f"Note: {note}", 88) for note in notes)


def left_out(answers: pd.DataFrame, listwise: bool) -> tuple[str, ...]:
    """Say how many people an analysis leaves out, and why; nothing if it uses everyone."""
    skipped = answers.isna().to_numpy()
    blank = skipped.all(axis=1)
    partial, reasons = skipped[skipped.any(axis=1) & ~blank & listwise], []
    if len(partial):
        by_item = partial.sum(axis=0)
        reasons.append(
            f"{len(partial):,} skipped at least one item (most often "
            f"{answers.columns[by_item.argmax()]}, by {by_item.max():,})"
        )
    if blank.any():
        reasons.append(f"{blank.sum():,} answered none of the items")
    total = f"{len(partial) + blank.sum():,} of {len(answers):,} people were left out"
    return (f"{total}: {' and '.join(reasons)}.",) if reasons else ()


def in_words(names: Iterable[object], conjunction: str = "and", most: int = 8) -> str:
    """Name a few things as a sentence would: "a, b and c"."""
    texts = [str(name) for name in names]
    if len(texts) > most or len(texts) < 2:
        return listed(texts, most)
    return f"{', '.join(texts[:-1])} {conjunction} {texts[-1]}"


def bare(value: float, digits: int = 2) -> str:
    """Write a coefficient as journals do, without its leading zero."""
    return re.sub(r"\b0\.", ".", f"{value:z.{digits}f}").replace("-", "−")
