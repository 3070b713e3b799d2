"""Ledgers, ratings and scoring keys name their format in every row, which survives resaving."""

from pathlib import Path

import pandas as pd

from traitlab.core.errors import InputError


def check_format(table: pd.DataFrame, current: str, file: str | Path) -> int:
    """Return the version that a table from `read_table` names in its column `format`.

    `current` is the newest format, such as "traitlab ledger 2"; earlier ones are accepted too.
    """
    kind, _, newest = current.rpartition(" ")
    known = {f"{kind} {version}": version for version in range(1, int(newest) + 1)}
    versions = table["format"].str.casefold().map(known)
    if len(others := table["format"][versions.isna()]):
        raise InputError(
            f"{file}, row {others.index[0]}, has the format {others.iloc[0]!r}, and this traitlab "
            f"reads {current!r}. Restore the cell, or update traitlab."
        )
    return int(min(versions, default=newest))
