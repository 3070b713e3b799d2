"""Which items measure differently between groups, and by how much."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from traitlab.psychometrics.models.groups import Key, indicators, item_terms
from traitlab.psychometrics.models.implied import variances
from traitlab.psychometrics.models.modification import release
from traitlab.psychometrics.models.solution import Solution
from traitlab.psychometrics.models.syntax import Term

# In an item's standard deviations, the least difference that matters.
SMALL_EFFECT = 0.2
# Stricter than .05, because a verdict rests on several tests.
SIGNIFICANCE = 0.01

_COLUMNS = ["factor", "differs", "effect", "group", "loading.diff", "intercept.diff"]
_COLUMNS += ["threshold.diff", "pvalue", "freed"]


def free_differing_items(
    solution: Solution, given: set[Key], refit: Callable[[set[Key], np.ndarray], Solution]
) -> tuple[pd.DataFrame, Solution, list[str]]:
    """Free each factor's most different item and fit again, until none differs.

    One biased item shifts the estimated means, which makes the others look biased too, so they
    are judged anew after each round. More than half of a factor's items, and two, stay equal.

    Returns
    -------
    items : DataFrame, as `Invariance` describes it, and with `freed`
    solution : Solution
        The last one.
    unresolved : list of str
        The factors that still have a differing item, and no more to spare.
    """
    model, items = solution.model, indicators(solution.model)
    terms = {item: item_terms(model, item) for item in items}
    factors = {
        item: [t.lhs for t in terms[item] if t.op == "=~" and t.value != 0] for item in items
    }
    members = {f: {item for item in items if f in factors[item]} for f in model.factors}
    freed = {item for item in items if any(t.key in given for t in terms[item] if t.op != "|")}
    free, pvalues, where = set(given), dict[str, float](), dict[str, object]()
    while solution.usable:
        found = {item: _examine(solution, item, where.get(item)) for item in items}
        suspects = [item for item in items if item not in freed and found[item]["keys"]]
        chosen: dict[str, str] = {}
        for item in sorted(suspects, key=lambda item: -found[item]["evidence"]):
            spare = [
                len(members[f] - freed) - 1 > max(len(members[f]) / 2, 1) for f in factors[item]
            ]
            if all(spare) and not chosen.keys() & set(factors[item]):
                chosen |= dict.fromkeys(factors[item], item)
        wider = free.union(*(found[item]["keys"] for item in chosen.values()))
        if wider == free or not (loosened := refit(wider, solution.values)).usable:
            rows = [
                {
                    **found[item],
                    "factor": ", ".join(factors[item]),
                    "differs": item in pvalues
                    or bool(found[item]["keys"])
                    or (item in freed and found[item]["effect"] >= SMALL_EFFECT),
                    "pvalue": pvalues.get(item, found[item]["pvalue"]),
                    "freed": item in freed,
                }
                for item in items
            ]
            unresolved = [factor for factor in model.factors if members[factor] & set(suspects)]
            return pd.DataFrame(rows, columns=_COLUMNS), solution, unresolved
        pvalues |= {item: found[item]["pvalue"] for item in chosen.values()}
        where |= {item: found[item]["group"] for item in chosen.values()}
        solution, free, freed = loosened, wider, freed | pvalues.keys()
    rows = [{"factor": ", ".join(factors[i]), "differs": False, "freed": False} for i in items]
    return pd.DataFrame(rows, columns=_COLUMNS), solution, []


def _examine(solution: Solution, item: str, group: object) -> dict:
    """Test an item's loadings with its intercept, and its inner thresholds, in each group.

    The result describes `group`, or without one the group where the item differs most.

    The size is Nye and Drasgow's dMACS for the normal variable behind the item: the root mean
    square, over a group's trait, of the gap between its regression line and the first group's.
    """
    model, implied, terms = solution.model, solution.implied, item_terms(solution.model, item)
    loadings = [term for term in terms if term.op == "=~" and term.value != 0]
    cuts, intercept = [term for term in terms if term.op == "|"], terms[-1]
    # A two-category item's scale factor already takes up any difference in its loading.
    line = [intercept] if len(cuts) == 1 else [*loadings, intercept]
    sd = np.sqrt(variances(model, implied)[0][0, model.items.index(item)])

    none = np.zeros(len(solution.samples) - 1)
    n_tests = len(indicators(model)) * len(none) * (2 if len(cuts) > 2 else 1)

    def released(tested: list[Term], beside: list[Term]) -> tuple[dict, np.ndarray, np.ndarray]:
        """Each term's gaps from the first group, and each group's statistic and p-value."""
        places = np.array([model.terms.index(term) for term in tested + beside])
        (changes, covariances), own = release(solution, places), slice(len(tested))
        sizes, directions = np.linalg.eigh(covariances[:, own, own])
        counted = sizes > 1e-12 * sizes.max()
        chisq = np.sum(
            np.vecmat(changes[:, own], directions) ** 2 / np.where(counted, sizes, np.inf), axis=1
        )
        df = np.where(counted.any(axis=1), counted.sum(axis=1), np.nan)
        gaps = (changes + solution.values[1:, places] - solution.values[0, places]) / sd
        pvalues = np.minimum(chdtrc(df, chisq) * n_tests, 1)
        return dict(zip(tested + beside, gaps.T, strict=True)), chisq, pvalues

    gaps, chisq, pvalues = released(line, [])
    slopes = np.transpose([gaps.get(term, none) for term in loadings]).reshape(len(none), -1)
    traits = [len(model.items) + model.factors.index(term.lhs) for term in loadings]
    shift = gaps[intercept] + np.vecdot(slopes, implied.means[1:, traits])
    spread = np.vecdot(slopes, np.matvec(implied.covariances[1:, traits][..., traits], slopes))
    effects, uneven = np.sqrt(shift**2 + spread.clip(0)), none + np.nan
    failed = (pvalues < SIGNIFICANCE) & (effects >= SMALL_EFFECT)
    to_free, evidence = list(line) if failed.any() else [], (chisq * failed).max()
    if inner := cuts[1:-1]:
        moved, further, of_cuts = released(inner, line)
        # A common shift or stretch of the thresholds is no difference in their spacing.
        moves = np.array([moved.get(term, none) for term in cuts])
        trend = np.vander(solution.values[0, [model.terms.index(term) for term in cuts]], 2)
        uneven = np.abs(moves - trend @ np.linalg.lstsq(trend, moves)[0]).max(axis=0)
        if (spaced := (of_cuts < SIGNIFICANCE) & (uneven >= SMALL_EFFECT)).any():
            to_free, evidence = line + inner, max(evidence, (further * spaced).max())
        failed, pvalues = failed | spaced, np.fmin(pvalues, of_cuts)

    # A small group's gap may be the largest by chance, so one that is certain comes first.
    worst = np.lexsort([effects, failed])[-1] if group is None else solution.groups.index(group) - 1
    return {
        "effect": effects[worst],
        "group": solution.groups[worst + 1],
        "loading.diff": max(slopes[worst], key=abs, default=0) if len(line) > 1 else np.nan,
        "intercept.diff": gaps[intercept][worst],
        "threshold.diff": uneven[worst],
        "pvalue": pvalues[worst],
        "evidence": evidence,
        "keys": {term.key for term in to_free},
    }
