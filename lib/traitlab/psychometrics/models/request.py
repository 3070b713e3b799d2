"""From what a user asks for to a model and its samples."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError, nearest
from traitlab.data.answers import MIN_ROWS, check_answers, continuous_columns, require_frame
from traitlab.psychometrics.correlations.diagnostics import redundant_columns, sparse_categories
from traitlab.psychometrics.correlations.polychoric import pearson
from traitlab.psychometrics.models.groups import (
    STEPS,
    Group,
    in_groups,
    read_group,
    read_partial,
    share_categories,
)
from traitlab.psychometrics.models.likelihood import NormalSample
from traitlab.psychometrics.models.model import Model, build_model, with_locations
from traitlab.psychometrics.models.sample import summarise
from traitlab.psychometrics.models.solution import MAX_ITEMS, Samples
from traitlab.psychometrics.models.syntax import parse
from traitlab.psychometrics.printing import left_out, listed

MAX_CONTINUOUS = 100
MAX_PARAMETERS = 2000
MAX_IN_ALL_GROUPS = 6000
SMALL_GROUP = 100

_MISSING = {"WLSMV": ("listwise", "pairwise"), "MLR": ("listwise", "fiml")}


@dataclass(frozen=True)
class Request:
    """The arguments of a fit, with only the columns that its model names."""

    syntax: str
    answers: pd.DataFrame = field(repr=False)
    missing: str
    group: pd.Series | None = field(repr=False)
    estimator: str
    continuous: tuple[str, ...]
    orthogonal: bool = False
    equal: str | None = None
    partial: tuple[str, ...] = ()

    def model(self) -> Model:
        """One group's model, with its items in the order of the columns."""
        names = [str(column) for column in self.answers.columns]
        model = build_model(parse(self.syntax, names), names, self.orthogonal, self.continuous)
        return replace(model, items=names, continuous=np.isin(names, self.continuous))


@dataclass(frozen=True)
class Prepared:
    """The samples of a request, the names of their groups, and what to tell the user of them.

    `n_locations` counts each item's thresholds or its mean. It is empty where locations cannot
    affect the fit, and are left out of it.
    """

    samples: Samples
    groups: list
    n_locations: list[int]
    means: np.ndarray
    categories: dict
    notes: tuple[str, ...]
    problems: tuple[str, ...]

    def one_group(self, request: Request) -> Model:
        model = request.model()
        return with_locations(model, self.n_locations) if self.n_locations else model

    def model(self, request: Request) -> Model:
        """The requested model in all groups."""
        model = self.one_group(request)
        if not self.groups:
            return model
        partial, step = read_partial(request.partial, model), request.equal or STEPS[0]
        return in_groups(model, len(self.groups), step, partial, shared_labels=not request.equal)


def read_request(
    syntax: str,
    answers: pd.DataFrame,
    missing: str,
    group: Group | None,
    estimator: str,
    continuous: Iterable[str] | str,
    orthogonal: bool = False,
    equal: str | None = None,
    partial: Iterable[str] | str = (),
) -> Request:
    """Check a user's arguments, as `cfa` describes them, against each other."""
    estimator, missing = str(estimator).upper(), "fiml" if missing in ("ml", "FIML") else missing
    if estimator not in _MISSING:
        raise InputError(
            f"estimator={estimator!r} is not supported. Use 'WLSMV' for ordered answers, or 'MLR' "
            "for continuous ones; MLR's estimates and unscaled test are those of ML."
        )
    if missing not in _MISSING[estimator]:
        raise InputError(
            f"missing={missing!r} is not supported with {estimator}. WLSMV takes 'listwise' or "
            "'pairwise', and estimator='MLR' takes 'listwise' or 'fiml'."
        )
    if equal is not None and not (isinstance(equal, str) and equal in STEPS):
        raise InputError(
            f"equal={equal!r} is not supported. Name one of {', '.join(STEPS)}; each includes "
            "those before it. Equal residual variances (strict invariance) are not offered."
        )
    partial = tuple(map(str, [partial] if isinstance(partial, str) else partial))
    if (equal and group is None) or (partial and not equal):
        raise InputError("equal needs a group, and partial needs equal. Add it, or drop both.")
    require_frame(answers)
    names = [str(column) for column in answers.columns]
    named = [str(name) for name in ([continuous] if isinstance(continuous, str) else continuous)]
    for name in set(named) - set(names):
        raise InputError(
            f"continuous names {name!r}, which is not a column. Did you mean "
            f"{nearest(name, names)!r}?"
        )
    terms = parse(syntax, names)
    model = build_model(terms, names, orthogonal, names if estimator == "MLR" else named)
    if model.n_free > MAX_PARAMETERS:
        raise InputError(
            f"The model has {model.n_free:,} free loadings and covariances, and the limit is "
            f"{MAX_PARAMETERS:,}. Fit it in parts."
        )
    chosen = [i for item in model.items for i, name in enumerate(names) if name == item]
    return Request(
        syntax=syntax,
        answers=answers.iloc[:, chosen],
        missing=missing,
        group=None if group is None else read_group(group, answers),
        estimator=estimator,
        continuous=tuple(np.compress(model.continuous, model.items).tolist()),
        orthogonal=orthogonal,
        equal=equal,
        partial=partial,
    )


def prepare(request: Request) -> Prepared:
    """Select and check the people of a fit, and compute each group's statistics."""
    answers, group, listwise, notes = (
        request.answers,
        request.group,
        request.missing == "listwise",
        [],
    )
    if group is not None and group.hasnans:
        notes.append(
            f"{group.isna().sum():,} of {len(group):,} people were left out: they have no group."
        )
        answers, group = answers[group.notna().to_numpy()], group.dropna()
    continuous = np.isin([str(column) for column in answers.columns], request.continuous)
    _require_ratings(answers.loc[:, ~continuous], len(request.continuous))
    notes += left_out(answers, listwise)
    least = max(MIN_ROWS, answers.shape[1] + 1)
    used = check_answers(
        answers.reset_index(drop=True),
        listwise=listwise,
        min_rows=least,
        max_items=MAX_ITEMS,
        continuous=list(answers.columns[continuous]),
    ).dropna(how="all")
    problems, by_likelihood = redundant_columns(used), request.estimator == "MLR"
    if problems and by_likelihood:
        raise InputError(problems[0])

    notes += sparse_categories(used.loc[:, ~continuous])

    parts: dict[object, pd.DataFrame] = {None: used}
    if group is not None:
        group = group.iloc[used.index].cat.remove_unused_categories()
        notes += _judge_sizes(group.value_counts(sort=False), least)
        ratings, merges = share_categories(used.loc[:, ~continuous], group)
        used[ratings.columns], codes = ratings, group.cat.codes.to_numpy()
        parts = {name: used[codes == code] for code, name in enumerate(group.cat.categories)}
        notes += merges
    locations = group is not None or (not listwise if by_likelihood else bool(request.continuous))
    categories = {item: np.unique(used[item].dropna()) for item in used.columns[~continuous]}
    n_locations = [
        len(categories[item]) - 1 if item in categories else 1 for item in used.columns if locations
    ]
    if (size := len(parts) * (request.model().n_free + sum(n_locations))) > MAX_IN_ALL_GROUPS:
        raise InputError(
            f"The model has {size:,} parameters in its {len(parts)} groups, and the limit is "
            f"{MAX_IN_ALL_GROUPS:,}. Test one scale at a time, or fewer groups."
        )

    samples: list = []
    for name, part in parts.items():
        try:
            if by_likelihood:
                pearson(part)  # refuses pairs that too few people answered
                samples.append(NormalSample(part.to_numpy(), locations))
            else:
                samples.append(summarise(part, continuous, locations))
        except InputError as error:
            raise error if group is None else InputError(f"In group {name}: {error}") from None
    groups = [] if group is None else list(parts)
    return Prepared(
        samples,
        groups,
        n_locations,
        used.mean().to_numpy(),
        categories,
        tuple(notes),
        tuple(problems),
    )


def _require_ratings(ordinal: pd.DataFrame, n_continuous: int) -> None:
    if n_continuous > MAX_CONTINUOUS:
        raise InputError(
            f"The model has {n_continuous} continuous variables, and the limit is "
            f"{MAX_CONTINUOUS}. Fit it in parts."
        )
    if measured := continuous_columns(ordinal):
        raise InputError(
            f"Item {measured[0]!r} looks continuous: it has fractions, or more values than a "
            f"rating scale. Pass continuous={measured[:8]!r} to keep the other items ordinal, or "
            "estimator='MLR' to take every variable as continuous."
        )


def _judge_sizes(sizes: pd.Series, least: int) -> list[str]:
    def named(some: pd.Series) -> str:
        return listed(f"{name} ({size})" for name, size in some.items())

    if len(sizes) < 2:
        raise InputError(f"Everyone is in one group, {named(sizes)}. Give at least two groups.")
    if (sizes < least).any():
        raise InputError(
            f"Too few people in group {named(sizes[sizes < least])}: each group needs at least "
            f"{least} with usable answers. Merge such groups, or leave them out by making their "
            "group missing."
        )
    if (sizes >= SMALL_GROUP).all():
        return []
    return [
        f"Fewer than {SMALL_GROUP} people are in group {named(sizes[sizes < SMALL_GROUP])}. "
        "Estimates there are unsteady, and a test that finds no difference says little."
    ]
