"""Names for factors, from the domains and facets that the items were written for."""

import numpy as np
import pandas as pd

from traitlab.psychometrics.exploratory.congruence import tucker

LEVELS = ("domain", "facet")
_LEAST_RESEMBLANCE = 0.5


def scale_keys(items: pd.DataFrame, level: str) -> pd.Series:
    """Give each item's key in its domain or in its facet, which may run against the domain."""
    return items.get(f"{level}_key", items["key"]).astype(float)


def scale_congruence(loadings: pd.DataFrame, items: pd.DataFrame) -> pd.DataFrame:
    """Give each factor's Tucker congruence with the scoring key of each domain and facet.

    The rows are indexed by level ("domain" or "facet") and scale, in the questionnaire's order.
    An item without a key counts in whichever direction it loads.
    """
    items = items.reindex(index=loadings.index, columns=list({*items, *LEVELS, "key"}))
    tables = {}
    for level in LEVELS:
        members = pd.get_dummies(items[level], dtype=float)[items[level].dropna().unique()]
        directed = loadings.mul(scale_keys(items, level), axis=0).fillna(loadings.abs())
        tables[level] = pd.DataFrame(tucker(members, directed), members.columns, loadings.columns)
    return pd.concat(tables, names=["level", "scale"])


def closest_scales(loadings: pd.DataFrame, items: pd.DataFrame) -> pd.DataFrame:
    """Give each factor's closest scale, its level and their signed congruence."""
    congruence = scale_congruence(loadings, items)
    rows = {}
    for factor, column in congruence.items():
        level, scale = column.abs().idxmax() if len(column) else ("", "")
        value = column.get((level, scale), 0.0)
        near = abs(value) >= _LEAST_RESEMBLANCE
        rows[factor] = (level, str(scale), value) if near else ("", "", value)
    return pd.DataFrame(rows.values(), list(rows), columns=["level", "scale", "congruence"])


def names_and_signs(loadings: pd.DataFrame, items: pd.DataFrame | None) -> pd.Series:
    """Give the sign that points each factor along its scale, indexed by names like "F1 Openness".

    A factor that resembles no scale keeps its direction and is only numbered.
    """
    closest = closest_scales(loadings, pd.DataFrame() if items is None else items)
    names = [f"F{n} {scale}".strip() for n, scale in enumerate(closest["scale"], start=1)]
    against = (closest["scale"] != "") & (closest["congruence"] < 0)
    return pd.Series(np.where(against, -1.0, 1.0), index=pd.Index(names, name="factor"))
