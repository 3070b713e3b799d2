"""The scaled difference test of two nested factor models."""

from dataclasses import replace

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.psychometrics.models.cfa import CFA
from traitlab.psychometrics.models.estimator import estimate
from traitlab.psychometrics.models.fit_indices import Test, scale_and_shift, yuan_bentler
from traitlab.psychometrics.models.implied import structure, to_square
from traitlab.psychometrics.models.request import Request, prepare, read_request
from traitlab.psychometrics.models.sample import LeastSquares
from traitlab.psychometrics.models.solution import Solution, solve


def compare_models(
    first: CFA | str,
    second: CFA | str,
    answers: pd.DataFrame | None = None,
    missing: str = "listwise",
    *,
    orthogonal: bool = False,
) -> pd.Series:
    """Test whether the more restricted of two models fits worse, as lavaan's `lavTestLRT` does.

    Scaled statistics cannot simply be subtracted. For WLSMV this is Satorra's (2000) test, scaled
    and shifted, and for MLR Satorra and Bentler's (2001). A small p-value favours the model with
    more parameters.

    Parameters
    ----------
    first, second : results of `cfa`, or lavaan syntax
        Two models of the same items and people, in either order.
    answers, missing, orthogonal
        As for `cfa`, for models that are given as syntax. If only one of them is a bifactor
        model, `orthogonal` applies to that one.

    Returns
    -------
    Series
        `chisq.diff`, `df.diff` and `pvalue`. Its `attrs["notes"]` says who was left out.

    Raises
    ------
    InputError
        If the models are not nested, or either fit is unsound.
    """
    requests = [_request(each, answers, missing) for each in (first, second)]
    bifactor = [_is_bifactor(request) for request in requests]
    for i, given in enumerate((first, second)):
        if orthogonal and isinstance(given, str) and (bifactor[i] or not any(bifactor)):
            requests[i] = replace(requests[i], orthogonal=True)
    requests[1] = _aligned(*requests)
    prepared = prepare(requests[0])
    models = [prepared.model(request) for request in requests]
    if models[0].df == models[1].df:
        raise InputError(
            "The models have the same degrees of freedom, so they are not nested. Make one by "
            "fixing or equating parameters of the other."
        )
    solutions = [solve(model, prepared.samples, prepared.groups) for model in models]
    for name, solution in zip(("first", "second"), solutions, strict=True):
        if problems := prepared.problems + solution.problems:
            raise InputError(f"The {name} model cannot be compared. {problems[0]}")
    full, restricted = sorted(solutions, key=lambda solution: solution.model.df)
    _require_nested(full, restricted)
    test = difference(full, restricted)
    notes = " ".join(note for note in prepared.notes if "left out" in note)
    result = pd.Series({"chisq.diff": test.scaled, "df.diff": test.df, "pvalue": test.pvalue})
    result.attrs["notes"] = prepared.notes
    return result.rename(notes or None)


def difference(full: Solution, restricted: Solution) -> Test:
    """Test two usable, nested solutions of the same samples against each other."""
    model, df = full.model, restricted.model.df - full.model.df
    gain = restricted.chisq - full.chisq
    if df == 0:
        return Test(0, 0)
    if full.by_likelihood:
        tests = yuan_bentler(restricted), yuan_bentler(full)
        wider, narrower = (test.df and test.df * test.factor for test in tests)
        if wider > narrower:
            return Test(gain, df, (wider - narrower) / df)

    # The directions in which both models can move. lavaan finds them without weights.
    both = model.gather(full.slopes.mT @ restricted.slopes, restricted.model)
    shared = full.invert(full.slopes.mT @ full.slopes) @ both * restricted.units
    within = shared.T @ model.gather(full.information) @ shared
    extra = full.leverage - shared @ np.linalg.solve(within, shared.T @ model.gather(full.scatter))
    if full.by_likelihood:  # unlike Satorra and Bentler's divisor, this one is always positive
        return Test(gain, df, np.trace(extra) / df)
    return scale_and_shift(gain, df, np.trace(extra), np.vdot(extra, extra.T))


def _request(model: CFA | str, answers: pd.DataFrame | None, missing: str) -> Request:
    if isinstance(model, CFA):
        return model.request
    if answers is None or not isinstance(model, str):
        raise InputError(
            "Give two results of `cfa`, or two models in lavaan's syntax and then the answers."
        )
    return read_request(model, answers, missing, None, "WLSMV", ())


def _is_bifactor(request: Request) -> bool:
    """Whether all items of one factor also measure another."""
    model = request.model()
    items = [{t.rhs for t in model.terms if (t.lhs, t.op) == (f, "=~")} for f in model.factors]
    return any(one < other for one in items for other in items)


def _aligned(first: Request, second: Request) -> Request:
    """`second` with its items in the order of `first`, if both analyse the same data alike."""
    if unshared := sorted(map(str, set(first.answers.columns) ^ set(second.answers.columns))):
        raise InputError(f"The items {unshared} are in only one model. Give both the same items.")
    second = replace(second, answers=second.answers[first.answers.columns])
    groups = first.group, second.group
    alike = {
        "answers": first.answers.equals(second.answers),
        "estimator": first.estimator == second.estimator,
        "missing": first.missing == second.missing,
        "continuous": set(first.continuous) == set(second.continuous),
        "group": groups[1] is None if groups[0] is None else groups[0].equals(groups[1]),
    }
    if differing := [name for name, same in alike.items() if not same]:
        raise InputError(f"The models differ in `{differing[0]}`. Fit both with the same.")
    return second


def _require_nested(full: Solution, restricted: Solution) -> None:
    """Bentler and Satorra's check: the full model must reproduce the other's statistics."""
    model, target, (first, second) = full.model, restricted.implied.statistics, full.model.cells
    sd = np.sqrt(np.einsum("gii->gi", to_square(model.cells, target)))
    units = np.hstack([sd[:, first] * sd[:, second], sd[:, model.owners]])
    objectives = list(map(LeastSquares, target[:, None], units[:, None] ** -2, strict=True))
    for start in (None, full.values):
        reproduced = structure(model, estimate(model, objectives, target, start)[0]).statistics
        if np.abs((reproduced - target) / units).max() < 1e-4:
            return
    raise InputError(
        "The models are not nested: the one with more parameters cannot reproduce the other. "
        "Compare their fit indices, or make one by fixing or equating parameters of the other."
    )
