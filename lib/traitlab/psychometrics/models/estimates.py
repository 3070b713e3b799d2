"""The table of a fit's parameters, as lavaan's `parameterEstimates` gives it."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from traitlab.psychometrics.correlations.crosstabs import cut_points
from traitlab.psychometrics.models.implied import standardised, variances
from traitlab.psychometrics.models.sample import Sample
from traitlab.psychometrics.models.solution import Solution


def estimates_table(solution: Solution, errors: np.ndarray | None) -> pd.DataFrame:
    """Every term in lavaan's order. Without standard `errors`, as for a failed fit, all is NaN.

    As in lavaan, a fixed parameter and an ordinal item's residual variance have an error of 0.
    """
    model, (total, own) = solution.model, variances(solution.model, solution.implied)
    usable, errors = errors is not None, solution.values if errors is None else errors
    numbers = np.stack([solution.values, errors, standardised(model, solution.values)], axis=-1)
    place = {name: position for position, name in enumerate(model.factors + model.items)}
    given, rows = {term.key for term in model.terms[: model.n_given]}, []

    def order(row: tuple) -> tuple[int, int]:
        lhs, op, rhs = row[:3]
        if (op, lhs, rhs) in given or (op, rhs, lhs) in given:
            return 0, 0
        if op == "~~" and lhs == rhs and place[lhs] >= len(model.factors):
            return 2, place[lhs]
        return {"|": 1, "~~": 3}.get(op, 4), 0

    # lavaan writes a factor before an item, whichever the user put first.
    names = [
        (t.rhs, t.op, t.lhs, t.label)
        if t.op == "~~" and t.rhs in model.factors and t.lhs not in model.factors
        else (t.lhs, t.op, t.rhs, t.label)
        for t in model.terms
    ]
    for group, sample in enumerate(solution.samples):
        found = [
            (*name, *three) for name, three in zip(names, numbers[group].tolist(), strict=True)
        ]
        found += [
            (item, "~~", item, "", own[group, i], 0.0, own[group, i] / total[group, i])
            for i, item in enumerate(model.items)
            if not model.continuous[i]
        ]
        if isinstance(sample, Sample) and not len(model.owners):
            found += _thresholds(model.items, sample)
        rows += sorted(found, key=order)
    table = pd.DataFrame(rows, columns=["lhs", "op", "rhs", "label", "est", "se", "std.all"])
    table = table.drop(columns="std.all").assign(**wald(table), **{"std.all": table["std.all"]})
    if solution.groups:
        table.insert(3, "group", pd.Index(solution.groups).repeat(len(found)))
    if not usable:
        table.loc[:, "est":] = np.nan
    return table


def wald(table: pd.DataFrame) -> dict[str, np.ndarray]:
    """The z test and 95% interval of each `est` with its `se`."""
    est, se = table["est"].to_numpy(float), table["se"].to_numpy(float)
    z, margin = est / np.where(se > 0, se, np.nan), ndtri(0.975) * se
    return {"z": z, "pvalue": 2 * ndtr(-abs(z)), "ci.lower": est - margin, "ci.upper": est + margin}


def _thresholds(items: list[str], sample: Sample) -> list[tuple]:
    """Thresholds that took no part in the fit are the sample's own."""
    rows = []
    for item, counts in zip(items, sample.counts.T, strict=True):
        cuts = cut_points(counts[counts > 0])
        squares = ndtr(cuts) * ndtr(-cuts) * 2 * np.pi * np.exp(cuts**2) / counts.sum()
        errors = np.sqrt(squares * sample.n / (sample.n - 1))
        rows += [(item, "|", f"t{t + 1}", "", cut, errors[t], cut) for t, cut in enumerate(cuts)]
    return rows
