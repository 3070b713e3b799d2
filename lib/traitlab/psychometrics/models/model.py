"""A factor model's parameters, the correlations that they imply, and the derivatives of those.

Variables are numbered items first, then factors. Arrays of values lead with a batch axis, so one
call serves a single fit, several starts or thousands of resamples.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from itertools import combinations

import numpy as np
from scipy import sparse

from traitlab.core.errors import InputError, nearest
from traitlab.psychometrics.models.syntax import Term


@dataclass(frozen=True)
class Model:
    """The loadings, factor variances and covariances of a model, fixed or free.

    Attributes
    ----------
    items, factors : list of str
    terms : list of Term
        The user's `n_given`, then the variances and covariances that lavaan would add.
    ends : ndarray of shape (3, n_terms)
        See `locate`.
    fixed : ndarray of shape (n_terms,)
        Fixed values, with 0 for free terms.
    spread : sparse array of shape (n_terms, n_free)
        Copies each free parameter to the terms that share it.
    """

    items: list[str]
    factors: list[str]
    terms: list[Term]
    n_given: int
    ends: np.ndarray
    fixed: np.ndarray
    spread: sparse.csr_array

    @property
    def pairs(self) -> tuple[np.ndarray, ...]:
        """The two items of each correlation."""
        return np.triu_indices(len(self.items), 1)

    @property
    def df(self) -> int:
        """Correlations less free parameters."""
        return len(self.pairs[0]) - self.spread.shape[1]

    def with_items(self, items: list[str]) -> Model:
        """The same model with its items numbered in another order."""
        return replace(self, items=items, ends=locate(self.terms, items + self.factors))

    def values(self, free: np.ndarray) -> np.ndarray:
        """Every term's value, from free parameters of shape (batch, n_free)."""
        return self.fixed + (self.spread @ free.T).T

    def closest(self, values: np.ndarray) -> np.ndarray:
        """The free parameters that come closest to `values`, of shape (batch, n_terms)."""
        return (self.spread.T @ values.T).T / self.spread.sum(axis=0)


@dataclass(frozen=True)
class Structure:
    """What a batch of parameter values implies; each array is (batch, rows, columns).

    Attributes
    ----------
    own : variables by variables
        The model's `~~` terms as a matrix.
    effects : items by factors
        The total effect of each factor's own variation on each item.
    links : items by factors
        Covariances of items with factors.
    factor_covariances : factors by factors
    covariances : items by items
        The diagonal is the variance that the factors explain; the residual makes it up to 1.
    """

    own: np.ndarray
    effects: np.ndarray
    links: np.ndarray
    factor_covariances: np.ndarray
    covariances: np.ndarray


def build_model(terms: list[Term], columns: Iterable[str], orthogonal: bool = False) -> Model:
    """Complete `terms` as lavaan's `cfa` does with `std.lv = TRUE`."""
    loadings = [term for term in terms if term.op == "=~"]
    factors = list(dict.fromkeys(term.lhs for term in loadings))
    named = [term.rhs for term in loadings] + [end for t in terms for end in (t.lhs, t.rhs)]
    items = [name for name in dict.fromkeys(named) if name not in factors]
    _check(terms, items, factors, set(columns))

    measured = {term.rhs for term in loadings}
    top = [factor for factor in factors if factor not in measured]
    added = [Term(factor, "~~", factor) for factor in factors]
    added += [Term(a, "~~", b, value=0.0 if orthogonal else None) for a, b in combinations(top, 2)]
    given = {term.key for term in terms}
    terms = [
        replace(term, value=1.0)
        if term.lhs == term.rhs and term.value is None and not term.freed
        else term
        for term in terms + [term for term in added if term.key not in given]
    ]
    terms = _share_fixed_values(terms)

    rows = [row for row, term in enumerate(terms) if term.value is None]
    numbers: dict[str | int, int] = {}
    shared = [numbers.setdefault(terms[row].label or row, len(numbers)) for row in rows]
    spread = sparse.csr_array((np.ones(len(rows)), (rows, shared)), (len(terms), len(numbers)))
    fixed = np.array([term.value or 0.0 for term in terms])
    ends = locate(terms, items + factors)
    return Model(items, factors, terms, len(given), ends, fixed, spread)


def locate(terms: list[Term], variables: list[str]) -> np.ndarray:
    """Return three rows: whether each term is a loading, and the numbers of its lhs and rhs."""
    number = {name: position for position, name in enumerate(variables)}
    ends = [(term.op == "=~", number[term.lhs], number[term.rhs]) for term in terms]
    return np.array(ends, dtype=int).reshape(-1, 3).T


def structure(model: Model, values: np.ndarray) -> Structure:
    """Work out what `values`, of shape (batch, n_terms), imply."""
    n_items, size = len(model.items), len(model.items) + len(model.factors)
    is_loading, lhs, rhs = model.ends
    paths, own = np.zeros((2, len(values), size, size))
    loading, other = is_loading == 1, is_loading == 0
    paths[:, rhs[loading], lhs[loading]] = values[:, loading]
    own[:, lhs[other], rhs[other]] = own[:, rhs[other], lhs[other]] = values[:, other]

    loadings, among = paths[:, :n_items, n_items:], paths[:, n_items:, n_items:]
    effects, factor_covariances = loadings, own[:, n_items:, n_items:]
    if (rhs[loading] >= n_items).any():
        total = np.linalg.inv(np.eye(len(model.factors)) - among)
        effects, factor_covariances = loadings @ total, total @ factor_covariances @ total.mT
    links = loadings @ factor_covariances
    covariances = links @ loadings.mT + own[:, :n_items, :n_items]
    return Structure(own, effects, links, factor_covariances, covariances)


def derivatives(implied: Structure, ends: np.ndarray, pairs: Iterable[np.ndarray]) -> np.ndarray:
    """The slope of each pair's correlation in each term, of shape (batch, n_pairs, n_terms).

    Any term moves the items' covariance matrix by u v' + v u' for two vectors u and v.
    """
    batch, n_items, n_factors = implied.effects.shape
    is_loading, lhs, rhs = ends
    identity = np.broadcast_to(np.eye(n_items), (batch, n_items, n_items))
    vectors = np.concatenate([identity, implied.effects, implied.links], axis=2)
    u = vectors.take(rhs, axis=2) * np.where(lhs == rhs, 0.5, 1)
    v = vectors.take(lhs + is_loading * n_factors, axis=2)
    first, second = pairs
    slopes = u.take(first, axis=1) * v.take(second, axis=1)
    slopes += v.take(first, axis=1) * u.take(second, axis=1)
    return slopes


def jacobian(model: Model, implied: Structure) -> np.ndarray:
    """The slope of each correlation in each free parameter: (batch, n_pairs, n_free)."""
    rows = model.spread.nonzero()[0]
    slopes = derivatives(implied, model.ends[:, rows], model.pairs)
    return slopes if len(rows) == model.spread.shape[1] else slopes @ model.spread[rows].toarray()


def lowest_first(terms: list[Term]) -> list[str]:
    """The variables of the loadings, each factor after everything that measures it."""
    order: TopologicalSorter[str] = TopologicalSorter()
    for term in terms:
        if term.op == "=~":
            order.add(term.lhs, term.rhs)
    try:
        return list(order.static_order())
    except CycleError as error:
        raise InputError(
            f"The factor {error.args[1][0]!r} is measured by itself. Give factors names that no "
            "item has, and define a higher-order factor by lower ones only."
        ) from None


def _check(terms: list[Term], items: list[str], factors: list[str], columns: set[str]) -> None:
    if not factors:
        raise InputError("The model defines no factor. Add a line such as 'F =~ a + b + c'.")
    for item in items:
        if item not in columns:
            raise InputError(
                f"The model names {item!r}, which is neither a column of the answers nor a factor. "
                f"Did you mean {nearest(item, [*columns, *factors])!r}?"
            )
    lowest_first(terms)
    for term in terms:
        if term.op == "=~" and term.rhs in factors and term.rhs in columns:
            raise InputError(f"In '{term}', {term.rhs!r} is a factor and a column. Rename one.")
        if term.op == "~~" and term.lhs == term.rhs and term.lhs not in factors:
            raise InputError(
                f"The residual variance '{term}' is not supported: for an ordinal item it is 1 "
                "less what the factors explain. Remove it, or constrain the loading."
            )
        if term.op == "~~" and (term.lhs in factors) != (term.rhs in factors):
            raise InputError(
                f"'{term}', a covariance of a factor with an item, is not supported. "
                "Let the item load on the factor with =~."
            )


def _share_fixed_values(terms: list[Term]) -> list[Term]:
    """Fix every term that shares its label with a fixed one."""
    fixed: dict[str, float] = {}
    for term in terms:
        if not term.label or term.value is None:
            continue
        if fixed.setdefault(term.label, term.value) != term.value:
            raise InputError(f"The label {term.label!r} is fixed at two values. Keep one.")
    return [replace(term, value=fixed.get(term.label, term.value)) for term in terms]
