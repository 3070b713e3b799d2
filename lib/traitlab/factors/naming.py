"""One name, sign and place for a factor, whichever model or run finds it.

Factors are held against landmarks that depend on the survey alone: the keys of its scales, and
the clusters of items that no scale accounts for.
"""

import numpy as np
import pandas as pd

from traitlab.data.survey import Survey
from traitlab.factors.linear import components
from traitlab.psychometrics.exploratory.congruence import tucker
from traitlab.psychometrics.exploratory.rotation import rotate
from traitlab.psychometrics.keys import forward

LEVELS = ("domain", "facet")
_CLUSTER = "cluster"
_LIKE_A_SCALE, _LIKE_A_CLUSTER = 0.5, 0.7  # Tucker congruence
_MOST_CLUSTERS = 12


def scale_keys(survey: Survey) -> pd.DataFrame:
    """Give each item's key in each domain and facet, and 0 in the scales that it is not part of.

    The columns are indexed by level and scale, in the questionnaire's order. A key that is not
    known is the item's sign on its scale's first principal component.
    """
    items = survey.items.reindex(columns=list({*survey.items, *LEVELS, "key"}))
    columns = {}
    for level in LEVELS:
        for scale, keys in given_keys(items, level).groupby(items[level], sort=False):
            columns[level, str(scale)] = _completed(keys, survey) if keys.hasnans else keys
    labels = pd.MultiIndex.from_tuples(list(columns), names=["level", "scale"])
    return pd.DataFrame(columns, survey.answers.columns, labels, float).fillna(0)


def given_keys(items: pd.DataFrame, level: str) -> pd.Series:
    """Give each item's key in its domain or in its facet, which may run against the domain."""
    return items.get(f"{level}_key", items["key"]).astype(float)


def scale_congruence(loadings: pd.DataFrame, survey: Survey) -> pd.DataFrame:
    """Give each factor's Tucker congruence with each of `scale_keys`, a row for each scale."""
    keys = scale_keys(survey)
    return pd.DataFrame(tucker(keys, loadings), keys.columns, loadings.columns)


def closest_scales(loadings: pd.DataFrame, survey: Survey) -> pd.DataFrame:
    """Give each factor's closest scale, its level and their signed congruence."""
    rows = {}
    for factor, column in scale_congruence(loadings, survey).items():
        level, scale = column.abs().idxmax() if len(column) else ("", "")
        value = column.get((level, scale), 0.0)
        rows[factor] = (level, scale, value) if abs(value) >= _LIKE_A_SCALE else ("", "", value)
    table = pd.DataFrame(rows.values(), list(rows), columns=["level", "scale", "congruence"])
    return table.rename_axis("factor")


def landmarks(survey: Survey) -> pd.DataFrame:
    """Add to `scale_keys` the varimax components with eigenvalues above 1 that match no scale.

    A survey without scales also gets its general factor, which those components may split.
    """
    keys = scale_keys(survey)
    unrotated = components(survey.answers.to_numpy("float32"), _MOST_CLUSTERS)
    n_strong = max(int(np.sum(np.square(unrotated).sum(axis=0) > 1)), 1)
    rotated = pd.DataFrame(
        rotate(unrotated[:, :n_strong], "varimax", starts=1).loadings, keys.index
    )
    named = rotated @ name_factors(rotated, keys)
    clusters = named.drop(columns=keys.columns.get_level_values("scale"), errors="ignore")
    if keys.columns.empty and n_strong > 1:
        general = pd.Series(unrotated[:, 0], keys.index)
        leading = general.abs().idxmax()
        clusters.insert(0, f"{leading} general factor", general * np.sign(general[leading]))
    return pd.concat(
        [keys, pd.concat({_CLUSTER: clusters}, axis=1, names=keys.columns.names)], axis=1
    )


def name_factors(loadings: pd.DataFrame, marks: pd.DataFrame | None = None) -> pd.DataFrame:
    """Give the matrix that names, signs and orders factors, as in `loadings @ matrix`.

    A factor takes the name, the direction and the place of the landmark that it resembles, unless
    another resembles it more. The rest follow, each named after its strongest item and pointing
    toward agreement with it. Without landmarks, the factors are only numbered.
    """
    if marks is None:
        numbers = pd.Index([f"F{n + 1}" for n in range(loadings.shape[1])], name="factor")
        return pd.DataFrame(np.eye(len(numbers)), loadings.columns, numbers)
    values, titles = loadings.to_numpy(), marks.columns.get_level_values("scale").tolist()
    congruence = tucker(marks.reindex(loadings.index).to_numpy(), values)
    named: dict[str, tuple[int, int, float]] = {}  # the place, the factor and its sign
    unnamed = [*range(values.shape[1])]
    for mark, factor in _resemblances(np.abs(congruence), marks.columns.get_level_values("level")):
        if factor in unnamed and titles[mark] not in named:
            named[titles[mark]] = mark, factor, congruence[mark, factor]
            unnamed.remove(factor)
    for factor in unnamed:
        strongest_first = np.argsort(-np.abs(values[:, factor]), kind="stable")
        options = {
            f"{loadings.index[item]} factor": values[item, factor] for item in strongest_first
        }
        name = next((n for n in options if n not in named and n not in titles), f"F{factor + 1}")
        named[name] = len(titles), factor, options.get(name, 1)
    names = sorted(named, key=named.__getitem__)
    matrix = np.zeros((len(names), len(names)))
    for column, (_, factor, sign) in enumerate(map(named.__getitem__, names)):
        matrix[factor, column] = -1 if sign < 0 else 1
    return pd.DataFrame(matrix, loadings.columns, pd.Index(names, name="factor"))


def _resemblances(likeness: np.ndarray, levels: pd.Index) -> list[tuple[int, int]]:
    """Pair each factor with its closest scale and with any like cluster, the best pair first."""
    is_cluster = np.asarray(levels == _CLUSTER)[:, None]
    closest = np.where(is_cluster, 0, likeness).max(axis=0, initial=_LIKE_A_SCALE)
    marks, factors = np.nonzero(likeness >= np.where(is_cluster, _LIKE_A_CLUSTER, closest))
    best_first = np.argsort(-likeness[marks, factors], kind="stable")
    return list(zip(marks[best_first].tolist(), factors[best_first].tolist(), strict=True))


def _completed(keys: pd.Series, survey: Survey) -> pd.Series:
    first = components(survey.answers[keys.index].to_numpy("float32"), 1)[:, 0]
    signs = pd.Series(np.where(first < 0, -1.0, 1.0), keys.index)
    return keys.fillna(signs * (np.sign((signs * keys).sum()) or forward(first, keys.index)[0]))
