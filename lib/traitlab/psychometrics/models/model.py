"""The parameter table: every loading, covariance, threshold and intercept, in every group.

Variables are numbered items first, then factors; any observed variable counts as an item. The
table is fitted to one vector of statistics for each group: the covariance of each pair of items
(a correlation, if both are ordinal), the variances of continuous items, then the locations, which
are each item's thresholds or its mean.
"""

from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import combinations

import numpy as np
from scipy import sparse

from traitlab.core.errors import InputError, nearest
from traitlab.psychometrics.models.syntax import Term

PATH, COVARIANCE, INTERCEPT, SCALE, THRESHOLD = range(5)
_KINDS = {"=~": PATH, "~": PATH, "~~": COVARIANCE, "~1": INTERCEPT, "~*~": SCALE, "|": THRESHOLD}

# A float fixes a term. Anything else names its free parameter.
type Setting = float | Hashable


@dataclass(frozen=True)
class Model:
    """The terms of a model, which all groups share, and their settings in each group.

    Attributes
    ----------
    items, factors : list of str
    continuous : boolean ndarray of shape (n_items,)
    terms : list of Term
        The user's `n_given`, then those that lavaan would add.
    settings : list by group of list by term
    """

    items: list[str]
    factors: list[str]
    continuous: np.ndarray
    terms: list[Term]
    n_given: int
    settings: list[list[Setting]]

    @cached_property
    def ends(self) -> np.ndarray:
        """See `locate`."""
        return locate(self.terms, self.items + self.factors)

    @cached_property
    def is_loading(self) -> np.ndarray:
        return np.array([term.op == "=~" for term in self.terms])

    @cached_property
    def numbers(self) -> np.ndarray:
        """Each term's free parameter, or -1 if it is fixed: (n_groups, n_terms)."""
        known: dict[Setting, int] = {}
        return np.array(
            [
                [
                    -1 if isinstance(each, float) else known.setdefault(each, len(known))
                    for each in g
                ]
                for g in self.settings
            ]
        )

    @cached_property
    def fixed(self) -> np.ndarray:
        """Fixed values, with 0 for free terms: (n_groups, n_terms)."""
        return np.array([[s if isinstance(s, float) else 0.0 for s in g] for g in self.settings])

    @cached_property
    def n_free(self) -> int:
        return int(self.numbers.max()) + 1

    @cached_property
    def cells(self) -> tuple[np.ndarray, np.ndarray]:
        """The two items of each covariance and variance among the statistics."""
        return cells(self.continuous)

    @cached_property
    def owners(self) -> np.ndarray:
        """The item of each location among the statistics; empty if they are not modelled."""
        return self.ends[2, self.location_terms]

    @cached_property
    def location_terms(self) -> np.ndarray:
        """The threshold or intercept that belongs to each location."""
        kind, _, target = self.ends
        of_mean = (kind == INTERCEPT) & np.isin(target, np.flatnonzero(self.continuous))
        found = np.flatnonzero((kind == THRESHOLD) | of_mean)
        return found[np.argsort(target[found], kind="stable")]

    @property
    def n_pairs(self) -> int:
        return len(self.items) * (len(self.items) - 1) // 2

    @property
    def df(self) -> int:
        """Statistics less free parameters."""
        return len(self.settings) * (len(self.cells[0]) + len(self.owners)) - self.n_free

    @property
    def predictors(self) -> list[str]:
        """The items that predict something, and that nothing predicts."""
        return _predictors(self.terms, self.items)

    @cached_property
    def _spread(self) -> sparse.csr_array:
        numbers = self.numbers.ravel()
        rows = np.flatnonzero(numbers >= 0)
        return sparse.csr_array(
            (np.ones(len(rows)), (numbers[rows], rows)), (self.n_free, len(numbers))
        )

    def values(self, free: np.ndarray) -> np.ndarray:
        """Every term's value, (..., n_groups, n_terms), from free parameters (..., n_free)."""
        padded = np.concatenate([free, np.zeros((*free.shape[:-1], 1))], axis=-1)
        return padded[..., self.numbers] + self.fixed

    def total(self, by_term: np.ndarray) -> np.ndarray:
        """Sum (batch, n_groups, n_terms) over the terms of each free parameter."""
        return (self._spread @ by_term.reshape(len(by_term), -1).T).T

    def closest(self, values: np.ndarray) -> np.ndarray:
        """The free parameters that come closest to `values`, (batch, n_groups, n_terms)."""
        return self.total(values) / np.diff(self._spread.indptr)

    def gather(self, blocks: np.ndarray, other: Model | None = None) -> np.ndarray:
        """Sum matrices over terms, (..., n_groups, n_terms, n_terms), into one over parameters.

        With `other`, the columns are that model's.
        """
        other = other or self
        lead, shape = blocks.shape[:-3], (self.n_free + 1, other.n_free + 1)
        places = (self.numbers[:, :, None] + 1) * shape[1] + other.numbers[:, None] + 1
        size, batch = shape[0] * shape[1], int(np.prod(lead))
        places = places.ravel() + size * np.arange(batch)[:, None]
        sums = np.bincount(places.ravel(), blocks.ravel(), size * batch)
        return sums.reshape(*lead, *shape)[..., 1:, 1:]

    def blocks(self, matrix: np.ndarray) -> np.ndarray:
        """Each group's part of a matrix over parameters, as one over terms; 0 where fixed."""
        return np.pad(matrix, (0, 1))[self.numbers[:, :, None], self.numbers[:, None]]


def cells(continuous: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The two items of each pair's covariance, then of each continuous item's variance."""
    (first, second), own = np.triu_indices(len(continuous), 1), np.flatnonzero(continuous)
    return np.concatenate([first, own]), np.concatenate([second, own])


def locate(terms: list[Term], variables: list[str]) -> np.ndarray:
    """Return three rows: each term's kind, and the variables that it leads from and to."""
    number = {name: position for position, name in enumerate(variables)}

    def ends(term: Term) -> tuple[int, int, int]:
        other = term.rhs if _KINDS[term.op] <= COVARIANCE else term.lhs
        source, target = (other, term.lhs) if term.op == "~" else (term.lhs, other)
        return _KINDS[term.op], number[source], number[target]

    return np.array([ends(term) for term in terms], dtype=int).reshape(-1, 3).T


def build_model(
    terms: list[Term],
    columns: Iterable[str],
    orthogonal: bool = False,
    continuous: Collection[str] = (),
) -> Model:
    """Complete one group's `terms` as lavaan's `sem` does with `std.lv = TRUE`."""
    loadings = [term for term in terms if term.op == "=~"]
    factors = list(dict.fromkeys(term.lhs for term in loadings))
    named = [term.rhs for term in loadings] + [end for t in terms for end in (t.lhs, t.rhs)]
    items = [name for name in dict.fromkeys(named) if name not in factors]
    _check(terms, items, factors, set(columns), continuous)

    given = {term.key for term in terms}
    added = _defaults(terms, items, factors, orthogonal, continuous)
    terms = _share_fixed_values(terms + [term for term in added if term.key not in given])
    # A fixed loading sets a factor's unit, so only the other factors need a variance of 1.
    unitless = set(factors) - {term.lhs for term in terms if term.op == "=~" and term.value}
    terms = _share_fixed_values(
        [
            replace(term, value=1.0)
            if term.lhs == term.rhs
            and term.lhs in unitless
            and term.value is None
            and not term.freed
            else term
            for term in terms
        ]
    )
    is_continuous = np.array([item in continuous for item in items])
    return Model(items, factors, is_continuous, terms, len(given), [list(map(setting, terms))])


def setting(term: Term) -> Setting:
    """A term's fixed value, or the name of its parameter."""
    return (term.label or term.key) if term.value is None else float(term.value)


def with_locations(model: Model, n_locations: Sequence[int]) -> Model:
    """Add thresholds, scale factors and intercepts, as a single group has them."""
    ordinal = [item for item, own in zip(model.items, model.continuous, strict=True) if not own]
    counts, zero = dict(zip(model.items, n_locations, strict=True)), {*ordinal, *model.factors}
    added = [Term(item, "|", f"t{t + 1}") for item in ordinal for t in range(counts[item])]
    added += [Term(item, "~*~", item, value=1.0) for item in ordinal]
    added += [
        Term(name, "~1", "", value=0.0 if name in zero else None)
        for name in model.items + model.factors
    ]
    terms = model.terms + added
    return replace(model, terms=terms, settings=[list(map(setting, terms))])


def independence(model: Model) -> Model:
    """The baseline of a model of continuous items: only its predictors are correlated."""
    terms = [Term(item, "~~", item) for item in model.items]
    terms += [Term(a, "~~", b) for a, b in combinations(model.predictors, 2)]
    terms += [Term(item, "~1", "") for item in model.items if len(model.owners)]
    groups = range(len(model.settings))
    settings: list[list[Setting]] = [[(group, term.key) for term in terms] for group in groups]
    return Model(model.items, [], model.continuous, terms, 0, settings)


def lowest_first(terms: list[Term]) -> list[str]:
    """The variables of the paths, each after everything that it leads to."""
    order: TopologicalSorter[str] = TopologicalSorter()
    for term in terms:
        if _KINDS[term.op] == PATH:
            order.add(*((term.lhs, term.rhs) if term.op == "=~" else (term.rhs, term.lhs)))
    try:
        return list(order.static_order())
    except CycleError as error:
        raise InputError(
            f"{error.args[1][0]!r} is measured by itself, or predicts itself. Give factors names "
            "that no item has, and define a higher-order factor by lower ones only. Feedback "
            "loops (non-recursive models) are not supported."
        ) from None


def _predictors(terms: list[Term], items: list[str]) -> list[str]:
    predicted = {t.lhs for t in terms if t.op == "~"} | {t.rhs for t in terms if t.op == "=~"}
    predicting = {term.rhs for term in terms if term.op == "~"}
    return [item for item in items if item in predicting - predicted]


def _defaults(
    terms: list[Term],
    items: list[str],
    factors: list[str],
    orthogonal: bool,
    continuous: Collection[str],
) -> list[Term]:
    """Variances, and covariances among exogenous factors, among outcomes and among predictors."""
    indicators = {f: [t.rhs for t in terms if t.op == "=~" and t.lhs == f] for f in factors}
    measured = [name for names in indicators.values() for name in names]
    alone = {own[0] for own in indicators.values() if len(own) == 1 == measured.count(own[0])}
    regressions = [term for term in terms if term.op == "~"]
    dependent = {term.lhs for term in regressions}
    last = dependent - {term.rhs for term in regressions} - set(measured)
    exogenous = [factor for factor in factors if factor not in {*measured, *dependent}]
    outcomes = [name for name in factors + items if name in last]
    added = [
        Term(item, "~~", item, value=0.0 if item in alone else None)
        for item in items
        if item in continuous
    ]
    added += [Term(factor, "~~", factor) for factor in factors]
    return added + [
        Term(a, "~~", b, value=0.0 if orthogonal and {a, b} <= set(factors) else None)
        for names in (exogenous, outcomes, _predictors(terms, items))
        for a, b in combinations(names, 2)
    ]


def _check(
    terms: list[Term],
    items: list[str],
    factors: list[str],
    columns: set[str],
    continuous: Collection[str],
) -> None:
    if not factors:
        raise InputError("The model defines no factor. Add a line such as 'F =~ a + b + c'.")
    for item in items:
        if item not in columns:
            raise InputError(
                f"The model names {item!r}, which is neither a column of the answers nor a factor. "
                f"Did you mean {nearest(item, [*columns, *factors])!r}?"
            )
    lowest_first(terms)
    ordinal, keys = set(items) - set(continuous), {term.key for term in terms}
    for term in terms:
        if term.op != "~~" and term.rhs in factors and term.rhs in columns:
            raise InputError(f"In '{term}', {term.rhs!r} is a factor and a column. Rename one.")
        if term.op == "~~" and term.lhs == term.rhs and term.lhs in ordinal:
            raise InputError(
                f"The residual variance '{term}' is not supported: for an ordinal item it is 1 "
                "less what the factors explain. Remove it, or constrain the loading."
            )
        if term.op == "~" and term.rhs in ordinal:
            raise InputError(
                f"In '{term}', an ordinal predictor is not supported. To use its codes as numbers "
                f"(0 and 1 for two groups, say), pass continuous=[{term.rhs!r}]."
            )
        if term.op == "~" and ("=~", term.rhs, term.lhs) in keys:
            raise InputError(f"'{term}' repeats the loading '{term.rhs} =~ {term.lhs}'. Keep one.")


def _share_fixed_values(terms: list[Term]) -> list[Term]:
    """Fix every term that shares its label with a fixed one."""
    fixed: dict[str, float] = {}
    for term in terms:
        if not term.label or term.value is None:
            continue
        if fixed.setdefault(term.label, term.value) != term.value:
            raise InputError(f"The label {term.label!r} is fixed at two values. Keep one.")
    return [replace(t, value=fixed[t.label]) if t.label in fixed else t for t in terms]
