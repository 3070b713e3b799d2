"""Several groups: who is in which, and which parameters they share."""

import re
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError, nearest
from traitlab.psychometrics.models.model import Model, Setting, setting
from traitlab.psychometrics.models.syntax import Term
from traitlab.psychometrics.printing import listed

STEPS = ("configural", "thresholds", "loadings", "intercepts")

type Group = pd.Series | np.ndarray | list | str
type Key = tuple[str, ...]


def read_group(group: Group, answers: pd.DataFrame) -> pd.Series:
    """Each row's group as a categorical in sorted order, from a column's name or its values."""
    if isinstance(group, str):
        if group not in answers.columns:
            raise InputError(
                f"The answers have no column {group!r} to group by. Pass the column itself, such "
                "as `responses.other['gender']`."
            )
        group = answers[group]
    if np.ndim(group) != 1:
        raise InputError("group must be one column, such as `responses.other['gender']`.")
    if not isinstance(group, pd.Series):
        if len(group) != len(answers):
            raise InputError(
                f"group has {len(group):,} entries for {len(answers):,} people. Give one for each."
            )
        group = pd.Series(group, answers.index)
    if not group.index.equals(answers.index):
        if group.index.has_duplicates or not answers.index.isin(group.index).all():
            raise InputError(
                "group and the answers have different rows. Take both from one table, so that "
                "each label of the index is the same person."
            )
        group = group.reindex(answers.index)
    codes, values = pd.factorize(group, sort=True)
    # A column of whole numbers turns to floats as soon as one is missing.
    names = [int(v) if isinstance(v, float) and v.is_integer() else v for v in values.tolist()]
    groups = pd.Categorical.from_codes(codes, pd.Index(names, dtype=object))
    blank = [name for name in names if isinstance(name, str) and not name.strip()]
    return pd.Series(groups.remove_categories(blank), answers.index)


def share_categories(answers: pd.DataFrame, group: pd.Series) -> tuple[pd.DataFrame, list[str]]:
    """Merge each category that some group never uses with its rarer neighbour, in all groups."""
    answers, names, changes = answers.copy(), group.cat.categories, []
    for item in answers.columns:
        codes, levels = pd.factorize(answers[item], sort=True)
        counts = np.zeros((len(levels) + 1, len(names)), int)
        np.add.at(counts, (codes, group.cat.codes.to_numpy()), 1)
        if not len(lacking := np.flatnonzero((counts[:-1] == 0).any(axis=0))):
            continue
        runs = [[level] for level in range(len(levels))]
        while empty := [i for i, run in enumerate(runs) if not counts[run].sum(axis=0).all()]:
            neighbours = [i for i in (empty[0] - 1, empty[0] + 1) if 0 <= i < len(runs)]
            if len(runs) <= 2:
                raise InputError(
                    f"Item {item!r} varies too little in group {listed(names[lacking])}: no two "
                    "categories are used by all groups. Leave out the item or the group."
                )
            first = min(empty[0], min(neighbours, key=lambda i: counts[runs[i]].sum()))
            runs[first : first + 2] = [runs[first] + runs[first + 1]]
        merged = [levels[run[0]] for run in runs for _ in run]
        answers[item] = np.append(merged, np.nan)[codes]
        joined = " and ".join("+".join(f"{v:g}" for v in levels[run]) for run in runs if run[1:])
        changes.append(f"{item} ({joined}, for {listed(names[lacking], 3)})")
    note = f"Categories that a group never used were merged in all groups: {listed(changes, 12)}."
    return answers, [note] if changes else []


def read_partial(partial: Iterable[str] | str, model: Model) -> set[Key]:
    """The terms that may differ. An item's name stands for its loadings and intercept."""
    equatable = [term for term in model.terms if term.op in ("=~", "|", "~1")]
    written = {re.sub(r"\s", "", str(term)): term for term in equatable}
    keys: set[Key] = set()
    for name in map(str, [partial] if isinstance(partial, str) else partial):
        if name in model.items:
            keys |= {term.key for term in item_terms(model, name) if term.op != "|"}
        elif term := written.get(re.sub(r"\s", "", name)):
            keys.add(term.key)
        else:
            raise InputError(
                f"partial names {name!r}, which is no item, loading, intercept or threshold of the "
                f"model. Did you mean {nearest(name, [*model.items, *map(str, equatable)])!r}?"
            )
    return keys


def item_terms(model: Model, item: str) -> list[Term]:
    """An item's loadings, thresholds and intercept."""
    return [
        term
        for term in model.terms
        if (term.op, term.rhs) == ("=~", item) or (term.op in ("|", "~1") and term.lhs == item)
    ]


def indicators(model: Model) -> list[str]:
    """The items that measure a factor."""
    measured = {term.rhs for term in model.terms if term.op == "=~"}
    return [item for item in model.items if item in measured]


def in_groups(
    model: Model,
    n_groups: int,
    step: str = "configural",
    partial: Collection[Key] = (),
    *,
    shared_labels: bool = False,
    same_variance: Collection[str] = (),
) -> Model:
    """Repeat one group's model with the equalities of `step`, as Wu and Estabrook identify it.

    Whatever the equalities identify is freed in all groups but the first: an ordinal item's
    intercept and scale factor, and a factor's mean and, unless it is in `same_variance`, variance.
    """
    level, equal, freed = STEPS.index(step), set[Key](), set[Key]()
    for item in indicators(model) if level else ():
        terms = item_terms(model, item)
        loadings = [term for term in terms if term.op == "=~" and term.value != 0]
        cuts = [term.key for term in terms if term.op == "|"]
        same_cuts, intercept = set(cuts) - set(partial), ("~1", item, "")
        # One threshold cannot set both an origin and a unit. The loading then sets the unit, and
        # becomes testable only together with the intercept.
        has_unit = not cuts or len(same_cuts) > 1
        same = {term.key for term in loadings} - set(partial)
        same_intercept = level == 3 and intercept not in partial and bool(same_cuts or not cuts)
        same_loadings = same if level >= (2 if has_unit else 3) else set()
        equal |= same_cuts | same_loadings | ({intercept} if same_intercept else set())
        if same_cuts and not same_intercept:
            freed.add(intercept)
        if cuts and (has_unit or same_loadings or same_intercept):
            freed.add(("~*~", item, item))
        for term in loadings:
            if term.key in same_loadings and (has_unit or same_intercept):
                freed.add(("~~", term.lhs, term.lhs))
            if same_intercept and (has_unit or term.key in same_loadings):
                freed.add(("~1", term.lhs, ""))
    freed -= {term.key for term in model.terms[: model.n_given]}
    freed -= {("~~", factor, factor) for factor in same_variance}
    if level >= 2:  # once other loadings are equal, a marker's too can differ
        freed |= {t.key for t in model.terms if t.op == "=~" and t.value and t.key in partial}

    def of(group: int, term: Term) -> Setting:
        own = term.key if group and term.key in freed else setting(term)
        shared = isinstance(own, float) or term.key in equal or (shared_labels and term.label)
        return own if shared else (group, own)

    return replace(model, settings=[[of(g, term) for term in model.terms] for g in range(n_groups)])
