"""Modification indices: how much the fit would gain from each parameter that is left out."""

from itertools import combinations_with_replacement

import numpy as np
import pandas as pd

from traitlab.psychometrics.models.model import derivatives, locate
from traitlab.psychometrics.models.solution import Solution
from traitlab.psychometrics.models.syntax import Term

COLUMNS = ["lhs", "op", "rhs", "mi", "epc"]

# With less information than this, lavaan takes a parameter to be unidentified.
_LEAST_INFORMATION = np.finfo(float).eps ** (1 / 3)


def modification_indices(solution: Solution) -> pd.DataFrame:
    """Score tests on the unscaled statistic, with expected parameter changes, largest first."""
    model, n = solution.model, solution.sample.n
    first, second = model.pairs
    roots = np.sqrt(solution.sample.weights)
    errors = roots * solution.residuals

    def test(terms: list[Term], pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Score and information of terms that move only the correlations `pairs`."""
        ends = locate(terms, model.items + model.factors)
        slopes = derivatives(solution.implied, ends, (first[pairs], second[pairs]))[0]
        slopes *= roots[pairs, None]
        absorbed = solution.tangent[pairs].T @ slopes
        return errors[pairs] @ slopes, (slopes**2).sum(axis=0) - (absorbed**2).sum(axis=0)

    free = {term.key for term in model.terms if term.value is None}
    among_factors = [Term(a, "~~", b) for a, b in combinations_with_replacement(model.factors, 2)]
    among_factors += [t for t in model.terms if t.op == "=~" and t.rhs in model.factors]
    terms = [term for term in among_factors if term.key not in free]
    tests = [test(terms, np.arange(len(first)))]
    for number, item in enumerate(model.items):
        loadings = [Term(factor, "=~", item) for factor in model.factors]
        tests.append(test(loadings, np.flatnonzero((first == number) | (second == number))))
        terms += loadings
    # A residual covariance moves one correlation, so all of them are tested at once.
    terms += [
        Term(model.items[a], "~~", model.items[b]) for a, b in zip(first, second, strict=True)
    ]
    tests.append((roots * errors, roots**2 * (1 - (solution.tangent**2).sum(axis=1))))

    score, information = np.concatenate(tests, axis=1)
    score *= (n - 1) / n
    kept = np.flatnonzero((information > _LEAST_INFORMATION) & [t.key not in free for t in terms])
    change = score[kept] / information[kept]
    table = pd.DataFrame(
        [(terms[i].lhs, terms[i].op, terms[i].rhs) for i in kept], None, COLUMNS[:3]
    )
    table = table.assign(mi=n * score[kept] * change, epc=change)
    return table.sort_values("mi", ascending=False, kind="stable", ignore_index=True)
