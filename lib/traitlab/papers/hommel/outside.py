"""The columns of a pilot that notebook 09 sets beside its scales."""

from collections.abc import Sequence

import pandas as pd

from traitlab.core.errors import InputError, nearest
from traitlab.items.fielding.pilot import Pilot


def group_and_criteria(
    pilot: Pilot, group: str, criteria: Sequence[str]
) -> tuple[pd.Series | None, pd.DataFrame | None]:
    """Look up the named columns among those that are no items, as `validate` takes them."""
    for name in filter(None, [group, *criteria]):
        if name not in pilot.other:
            columns = list(map(str, pilot.other.columns))
            hint = f"Did you mean {nearest(name, columns)!r}?" if columns else "It has only items."
            raise InputError(f"{pilot.name} has no column {name!r}. {hint}")
    return pilot.other[group] if group else None, pilot.other[list(criteria)] if criteria else None
