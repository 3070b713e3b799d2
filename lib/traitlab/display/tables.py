"""Tables as notebooks and the report show them."""

import html
import re

import pandas as pd

SHOWN_ROWS = 60
_PAGE, _LONGEST_WORD, _GAP = 90, 24, 2  # in characters; the page is A4


def table_html(table: pd.DataFrame, title: str, note: str, labelled: bool) -> str:
    """Render a table with three decimals, its title above and what it rests on below."""
    if len(table) > SHOWN_ROWS:
        note = f"The first {SHOWN_ROWS} of {len(table):,} rows; the CSV file has all. {note}"
    shown = table.head(SHOWN_ROWS)
    with pd.option_context("display.max_colwidth", None):
        body = "<br>".join(
            shown.iloc[:, columns].to_html(
                index=labelled, float_format=_number, na_rep="", border=0
            )
            for columns in _page_wide(shown, labelled)
        )
    body = body.replace("<td>&lt;NA&gt;</td>", "<td></td>")  # `na_rep` misses nullable columns
    body = re.sub(rf"((?:&\w+;|[^\s<>&]){{{_LONGEST_WORD}}})(?=[^\s<;])", r"\1<wbr>", body)
    return f"<p><b>{html.escape(title)}</b></p>{body}<p><i>{html.escape(note)}</i></p>"


def _page_wide(table: pd.DataFrame, labelled: bool) -> list[list[int]]:
    """Deal the columns into parts that fit a page, each of which repeats the row labels."""
    levels = range(table.index.nlevels if labelled else 0)
    labels = sum(_width(table.index.get_level_values(level).to_series()) for level in levels)
    parts: list[list[int]] = [[]]
    used = labels
    for position, (_, column) in enumerate(table.items()):
        if parts[-1] and used + _width(column) > _PAGE:
            parts.append([])
            used = labels
        parts[-1].append(position)
        used += _width(column)
    return parts


def _width(column: pd.Series) -> int:
    """Give the characters that a column needs: its longest word, or more for whole sentences."""
    names = column.name if isinstance(column.name, tuple) else (column.name,)
    cells = [_number(cell) if isinstance(cell, float) else str(cell) for cell in (*names, *column)]
    needs = [max([len(cell) // 4, *map(len, cell.split())]) for cell in cells]
    return min(max(needs), _LONGEST_WORD) + _GAP


def _number(value: float) -> str:
    return f"{value:.3f}"
