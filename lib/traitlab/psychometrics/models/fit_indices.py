"""The scaled-and-shifted test and the fit indices, under lavaan's names."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtrc, chndtr

from traitlab.psychometrics.models.sample import covariance_squared_norm
from traitlab.psychometrics.models.solution import Solution

_INDICES = ("cfi", "tli", "rmsea", "rmsea.ci.lower", "rmsea.ci.upper", "rmsea.pvalue")
NAMES = (
    *("npar", "chisq", "df", "chisq.scaled", "df.scaled", "pvalue.scaled"),
    *("chisq.scaling.factor", "chisq.shift.parameter", "baseline.chisq", "baseline.df"),
    *("baseline.chisq.scaled", "baseline.df.scaled", "baseline.pvalue.scaled"),
    *_INDICES,
    *(f"{name}.scaled" for name in _INDICES),
    "srmr",
)


def fit_indices(solution: Solution, covariance_tangent: np.ndarray) -> dict[str, float]:
    """Test a usable solution, given its tangent multiplied by `sample.covariance_times`."""
    sample, df, n_items = solution.sample, solution.model.df, len(solution.model.items)
    chisq = solution.chisq if df else 0.0
    null_chisq = float((sample.n - 1) * sample.weights @ sample.correlations**2)
    null_df = len(sample.correlations)

    # The statistic is a sum of chi-squares, weighted by the eigenvalues of what is left of the
    # sampling covariances once the model's tangent is projected out. The baseline has no tangent.
    whole, inner = covariance_squared_norm(sample), solution.tangent.T @ covariance_tangent
    null_trace = int(np.count_nonzero(sample.weights))
    squared_trace = whole - 2 * (covariance_tangent**2).sum() + (inner**2).sum()
    scaled, factor, shift = scale_and_shift(chisq, df, null_trace - np.trace(inner), squared_trace)
    null_scaled = scale_and_shift(null_chisq, null_df, null_trace, whole)[0]

    scaled_indices = _indices(scaled, df, null_scaled, null_df, sample.n)
    return {
        "chisq": chisq,
        "chisq.scaled": scaled,
        "df.scaled": df,
        "pvalue.scaled": chdtrc(df, max(scaled, 0)) if df else np.nan,
        "chisq.scaling.factor": factor,
        "chisq.shift.parameter": shift,
        "baseline.chisq": null_chisq,
        "baseline.df": null_df,
        "baseline.chisq.scaled": null_scaled,
        "baseline.df.scaled": null_df,
        "baseline.pvalue.scaled": chdtrc(null_df, max(null_scaled, 0)),
        **_indices(chisq, df, null_chisq, null_df, sample.n),
        **{f"{name}.scaled": value for name, value in scaled_indices.items()},
        "srmr": np.sqrt((solution.residuals**2).sum() / (null_df + n_items)),
    }


def scale_and_shift(
    chisq: float, df: int, trace: float, squared_trace: float
) -> tuple[float, float, float]:
    """Give a statistic the mean and variance of a chi-square; also return the divisor and shift."""
    if df == 0:
        return 0.0, np.nan, np.nan
    factor = np.sqrt(squared_trace / df)
    shift = df - trace / factor
    return chisq / factor + shift, factor, shift


def _indices(chisq: float, df: int, null_chisq: float, null_df: int, n: int) -> dict[str, float]:
    if df == 0:
        return dict(zip(_INDICES, (1, 1, 0, 0, 0, np.nan), strict=True))
    excess, null_excess, size = chisq - df, null_chisq - null_df, (n - 1) * df
    return {
        "cfi": 1 - excess / max(excess, null_excess) if excess > 0 else 1,
        "tli": 1 - (excess / df) / (null_excess / null_df),
        "rmsea": np.sqrt(max(excess, 0) / size),
        "rmsea.ci.lower": np.sqrt(_noncentrality(chisq, df, 0.95) / size),
        "rmsea.ci.upper": np.sqrt(_noncentrality(chisq, df, 0.05) / size),
        "rmsea.pvalue": 1 - chndtr(max(chisq, 0), df, 0.05**2 * size),
    }


def _noncentrality(chisq: float, df: int, below: float) -> float:
    """The noncentrality at which a share `below` of statistics falls under `chisq`."""
    if chisq <= 0 or chndtr(chisq, df, 0) < below:
        return 0.0
    return brentq(lambda shift: chndtr(chisq, df, shift) - below, 0, 2 * chisq + 50, xtol=1e-8)
