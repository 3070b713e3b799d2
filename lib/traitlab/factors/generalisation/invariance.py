"""Whether scales measure the same in every group, and how the groups differ where they do."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.data.survey import Survey
from traitlab.factors.generalisation.groups import group_sizes
from traitlab.factors.naming import LEVELS, scale_keys
from traitlab.factors.trials import Origin
from traitlab.psychometrics.models.invariance import invariance
from traitlab.psychometrics.models.syntax import measurement_model
from traitlab.psychometrics.printing import listed

type Scales = Mapping[str, pd.Series]  # by name, the key of each of the scale's items

SMALLEST_GROUP = 50
_FEWEST_ITEMS, _MOST_MARKERS, _SALIENT = 3, 8, 0.4


@dataclass(frozen=True)
class ScaleInvariance:
    """`invariance`, run on one scale at a time.

    Attributes
    ----------
    sizes : Series by group
        The groups compared, the reference first. Empty if there are not two.
    scales : DataFrame by scale
        Its number of `items`, the last step that `holds`, the items that `differ`, whether its
        means are `comparable`, and a `verdict` in words. `holds` is empty if there is no test,
        as when one factor does not fit the scale.
    means : DataFrame by scale and group
        For the comparable scales, the latent mean's difference from the reference group, in that
        group's SDs: `estimate`, `low` and `high` (95%).
    """

    sizes: pd.Series
    scales: pd.DataFrame
    means: pd.DataFrame
    origin: Origin


def keyed_scales(survey: Survey) -> dict[str, pd.Series]:
    """Give the survey's facets, or else its domains; nothing if it has neither."""
    keys = scale_keys(survey)
    for level in reversed(LEVELS):
        if level in keys:
            return {str(name): key[key != 0] for name, key in keys[level].items()}
    return {}


def marker_scales(loadings: pd.DataFrame) -> dict[str, pd.Series]:
    """Make a scale of each factor: up to eight items that load .40 or more, and most on it."""
    strongest = loadings.abs().eq(loadings.abs().max(axis=1), axis=0)
    own = loadings.where(strongest & (loadings.abs() >= _SALIENT))
    return {
        str(name): column[column.abs().dropna().nlargest(_MOST_MARKERS).index].transform(np.sign)
        for name, column in own.items()
    }


def compare_scales(survey: Survey, scales: Scales, home: str = "") -> ScaleInvariance:
    """Test each scale across the groups of 50 or more, against `home` or else the largest."""
    sizes = group_sizes(survey, home, SMALLEST_GROUP)
    rows, means = {}, {}
    for name, keys in scales.items() if len(sizes) else ():
        labels = survey.people["group"].where(survey.people["group"].isin(sizes.index))
        group = labels.astype(pd.CategoricalDtype(sizes.index, ordered=True))
        rows[name] = {"items": len(keys), "holds": "", "differ": "", "comparable": False}
        if len(keys) < _FEWEST_ITEMS:
            rows[name]["verdict"] = f"Not tested, since that takes {_FEWEST_ITEMS} items."
            continue
        items = keys.sort_values(ascending=False, kind="stable").index
        try:
            found = invariance(measurement_model({name: items}), survey.answers, group)
        except InputError as error:
            rows[name]["verdict"] = f"Not tested. {error}"
            continue
        holds = "" if found.problems else found.level or ""
        rows[name] |= {"holds": holds, "differ": listed(found.items.index[found.items["differs"]])}
        rows[name] |= {"comparable": found.comparable, "verdict": found.verdict}
        for row in found.partial_means.to_dict("records") if found.comparable else ():
            # A factor points the way of its first item, which is reversed only if they all are.
            ends = sorted(keys.max() * row[end] for end in ("ci.lower", "ci.upper"))
            means[name, row["group"]] = keys.max() * row["est"], *ends
    columns = ["items", "holds", "differ", "comparable", "verdict"]
    table = pd.DataFrame(rows.values(), pd.Index(list(rows), name="scale"), columns)
    places = pd.MultiIndex.from_tuples(list(means), names=["scale", "group"])
    differences = pd.DataFrame(means.values(), places, ["estimate", "low", "high"], float)
    return ScaleInvariance(
        sizes, table.astype({"comparable": bool}), differences, Origin.of(survey)
    )
