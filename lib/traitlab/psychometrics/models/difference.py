"""The scaled difference test of two nested factor models."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from traitlab.core.errors import InputError
from traitlab.psychometrics.models.estimator import estimate
from traitlab.psychometrics.models.fit_indices import scale_and_shift
from traitlab.psychometrics.models.model import structure
from traitlab.psychometrics.models.sample import covariance_times, summarise
from traitlab.psychometrics.models.solution import Solution, model_answers, read_model, solve


def compare_models(
    first: str, second: str, answers: pd.DataFrame, missing: str = "listwise"
) -> pd.Series:
    """Test whether the more restricted of two models fits worse, as lavaan's `lavTestLRT` does.

    Scaled statistics cannot simply be subtracted. This is Satorra's (2000) test, scaled and
    shifted. A small p-value favours the model with more parameters.

    Parameters
    ----------
    first, second : str
        lavaan syntax for two models of the same items, in either order.
    answers, missing
        As for `cfa`.

    Returns
    -------
    Series
        `chisq.diff`, `df.diff` and `pvalue`.

    Raises
    ------
    InputError
        If the models are not nested, or either fit is unsound.
    """
    models = [read_model(first, answers), read_model(second, answers)]
    if unshared := sorted(set(models[0].items) ^ set(models[1].items)):
        raise InputError(f"The items {unshared} are in only one model. Give both the same items.")
    if models[0].df == models[1].df:
        raise InputError(
            "The models have the same degrees of freedom, so they are not nested. Make one by "
            "fixing or equating parameters of the other."
        )
    sample = summarise(model_answers(models[0], answers, missing))
    solutions = [solve(model.with_items(models[0].items), sample) for model in models]
    for name, solution in zip(("first", "second"), solutions, strict=True):
        if solution.problems:
            raise InputError(f"The {name} model cannot be compared. {solution.problems[0]}")
    full, restricted = sorted(solutions, key=lambda solution: solution.model.df)
    _require_nested(full, restricted)

    # The directions in which only the full model can move. lavaan finds them without weights.
    roots = np.sqrt(sample.weights)[:, None]
    unweighted = [s.tangent / np.where(roots > 0, roots, np.inf) for s in (full, restricted)]
    shared = np.linalg.lstsq(*unweighted)[0]
    extra = full.tangent @ np.linalg.qr(shared, mode="complete").Q[:, shared.shape[1] :]
    inner = extra.T @ covariance_times(sample, extra)
    df, gain = len(inner), restricted.chisq - full.chisq
    statistic = scale_and_shift(gain, df, np.trace(inner), (inner**2).sum())[0]
    pvalue = chdtrc(df, max(statistic, 0))
    return pd.Series({"chisq.diff": statistic, "df.diff": df, "pvalue": pvalue})


def _require_nested(full: Solution, restricted: Solution) -> None:
    """Bentler and Satorra's check: the full model must reproduce the other's correlations."""
    model, sample = full.model, full.sample
    target = sample.correlations - restricted.residuals
    values, _ = estimate(model, target, sample.weights)
    reproduced = structure(model, values[None]).covariances[0][model.pairs]
    if np.abs(reproduced - target).max() > 1e-4:
        raise InputError(
            "The models are not nested: the one with more parameters cannot reproduce the other. "
            "Compare their fit indices, or make one by fixing or equating parameters of the other."
        )
