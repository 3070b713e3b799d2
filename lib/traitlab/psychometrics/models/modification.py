"""Score tests: how much the fit would gain from parameters that are fixed, or held equal."""

from itertools import combinations_with_replacement

import numpy as np
import pandas as pd

from traitlab.psychometrics.models.implied import derivatives, variances
from traitlab.psychometrics.models.model import PATH, locate
from traitlab.psychometrics.models.solution import Solution, weigh
from traitlab.psychometrics.models.syntax import Term

# With less information than this for each person, lavaan takes a parameter to be unidentified.
_LEAST_INFORMATION = np.finfo(float).eps ** (1 / 3)


def modification_indices(solution: Solution) -> pd.DataFrame:
    """Score tests on the unscaled statistic, with expected parameter changes, largest first."""
    rows = []
    if solution.usable:
        for group, inverse in enumerate(solution.model.blocks(solution.expected_inverse)):
            name = [solution.groups[group]] if solution.groups else []
            found = _in_group(solution, group, inverse)
            rows += [(term.lhs, term.op, term.rhs, *name, mi, epc) for term, mi, epc in found]
    columns = ["lhs", "op", "rhs", *(["group"] if solution.groups else []), "mi", "epc"]
    table = pd.DataFrame(rows, columns=columns)
    return table.sort_values("mi", ascending=False, kind="stable", ignore_index=True)


def release(solution: Solution, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give `terms` values of their own in all groups but the first, by one step of the search.

    Returns
    -------
    changes : ndarray of shape (n_groups - 1, n_terms)
        0 for a term that has its own value already.
    covariances : ndarray of shape (n_groups - 1, n_terms, n_terms)
        The robust sampling covariances of each group's changes.
    """
    model, shape = solution.model, (len(solution.samples) - 1, len(terms))
    group, term = np.repeat(np.arange(shape[0]) + 1, shape[1]), np.tile(terms, shape[0])

    def parts(blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A matrix's entries among the released terms, and between them and the parameters."""
        rows = np.zeros((len(term), *model.fixed.shape))
        rows[np.arange(len(term)), group] = blocks[group, term]
        return rows[:, group, term], model.total(rows)

    (own, crossed), (own_scatter, crossed_scatter) = (
        parts(solution.expected),
        parts(solution.scatter),
    )
    absorbed = crossed @ solution.expected_inverse
    through = model.values(absorbed) - model.fixed
    shared = absorbed @ crossed_scatter.T
    scatter = own_scatter - shared - shared.T
    scatter += (through.transpose(1, 0, 2) @ solution.scatter @ through.transpose(1, 2, 0)).sum(
        axis=0
    )
    sizes = np.sqrt(np.diag(own))
    strengths, directions = np.linalg.eigh((own - absorbed @ crossed.T) / np.outer(sizes, sizes))
    directions /= sizes[:, None]
    inverse = directions / np.where(strengths > 1e-8, strengths, np.inf) @ directions.T
    changes = inverse @ np.vecdot(solution.pull[group], solution.slopes[group, :, term])
    covariances = (inverse @ scatter @ inverse).reshape(*shape, *shape)
    return changes.reshape(shape), np.einsum("gagb->gab", covariances)


def _in_group(
    solution: Solution, group: int, inverse: np.ndarray
) -> list[tuple[Term, float, float]]:
    model, implied = solution.model, solution.implied.of(group)
    weights, pull, (first, second) = solution.weights[group], solution.pull[group], model.cells
    weighted, variables = weigh(weights, solution.slopes[group]), model.items + model.factors
    locations = np.arange(len(first), len(pull))

    def test(terms: list[Term], cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Score and information of terms that move only some `cells`, and the locations."""
        slopes, rows = (
            derivatives(model, implied, locate(terms, variables), cells),
            np.r_[cells, locations],
        )
        own = np.vecdot(slopes.T, weigh(weights[np.ix_(*[rows] * weights.ndim)], slopes).T)
        absorbed = weighted[rows].T @ slopes
        return pull[rows] @ slopes, own - np.vecdot(absorbed.T, absorbed.T @ inverse)

    free = {term.key for term, n in zip(model.terms, model.numbers[group], strict=True) if n >= 0}
    among_factors = [Term(a, "~~", b) for a, b in combinations_with_replacement(model.factors, 2)]
    among_factors += [
        t for t in model.terms if t.op == "~" or (t.op == "=~" and t.rhs in model.factors)
    ]
    terms = [term for term in among_factors if term.key not in free]
    tests = [test(terms, np.arange(len(first)))]
    kind, source, target = model.ends
    final = ~np.isin(np.arange(len(model.items)), source[kind == PATH])
    for item in np.flatnonzero(final & np.isin(np.arange(len(final)), target[model.is_loading])):
        loadings = [Term(factor, "=~", model.items[item]) for factor in model.factors]
        tests.append(test(loadings, np.flatnonzero((first == item) | (second == item))))
        terms += loadings
    # A residual covariance moves one statistic, so all of them are tested at once.
    pairs = np.flatnonzero(final[first] & final[second] & (first != second))
    terms += [Term(model.items[first[pair]], "~~", model.items[second[pair]]) for pair in pairs]
    slope, own = (
        implied.scales[first[pairs]] * implied.scales[second[pairs]],
        weights[*[pairs] * weights.ndim],
    )
    absorbed = np.vecdot(weighted @ inverse, weighted)[pairs]
    tests.append((slope * pull[pairs], slope**2 * (own - absorbed)))

    score, information = np.concatenate(tests, axis=1)
    (kind, source, target), total = (
        locate(terms, variables),
        np.abs(variances(model, implied)[0]) + 1e-30,
    )
    per_person = (
        information * total[target] * total[source] ** np.where(kind == PATH, -1, 1) / solution.n
    )
    kept = np.flatnonzero((per_person > _LEAST_INFORMATION) & [t.key not in free for t in terms])
    change = score[kept] / information[kept]
    return list(zip([terms[i] for i in kept], score[kept] * change, change, strict=True))
