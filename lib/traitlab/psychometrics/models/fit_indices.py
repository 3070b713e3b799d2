"""The scaled tests and the fit indices, under lavaan's names."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtrc, chndtr

from traitlab.psychometrics.models.implied import to_square
from traitlab.psychometrics.models.likelihood import NormalSample, normal_weights
from traitlab.psychometrics.models.model import independence
from traitlab.psychometrics.models.sample import Sample
from traitlab.psychometrics.models.solution import Solution, solve
from traitlab.psychometrics.models.traces import squared_norms

_INDICES = ("cfi", "tli", "rmsea", "rmsea.ci.lower", "rmsea.ci.upper", "rmsea.pvalue")
NAMES = (
    *("npar", "chisq", "df", "chisq.scaled", "df.scaled", "pvalue.scaled"),
    *("chisq.scaling.factor", "chisq.shift.parameter", "baseline.chisq", "baseline.df"),
    *("baseline.chisq.scaled", "baseline.df.scaled", "baseline.pvalue.scaled"),
    *(f"{name}{kind}" for kind in ("", ".scaled", ".robust") for name in _INDICES),
    "srmr",
)
LIKELIHOOD_NAMES = (*NAMES, "logl", "aic", "bic")


@dataclass(frozen=True)
class Test:
    """A statistic that follows a chi-square once it is divided by `factor` and shifted."""

    chisq: float
    df: float
    factor: float = 1
    shift: float = 0

    @property
    def scaled(self) -> float:
        return self.chisq / self.factor + self.shift if self.df else 0.0

    @property
    def pvalue(self) -> float:
        return chdtrc(self.df, max(self.scaled, 0)) if self.df else np.nan


def scale_and_shift(chisq: float, df: int, trace: float, squared_trace: float) -> Test:
    """Give a statistic the mean and variance of a chi-square."""
    if df == 0:
        return Test(0, 0, np.nan, np.nan)
    factor = np.sqrt(squared_trace / df)
    return Test(chisq, df, factor, df - trace / factor)


def fit_indices(solution: Solution, *, robust: bool = True) -> dict[str, float]:
    """Test a solution. One that is not usable has only `npar` and `df`."""
    model, n_groups, sample = solution.model, len(solution.samples), solution.samples[0]
    fit: dict[str, float] = {"npar": model.n_free, "df": model.df}
    if isinstance(sample, Sample) and not len(model.owners):
        fit["npar"] += np.count_nonzero(sample.counts) - len(model.items)
    if not solution.usable:
        return fit
    if solution.by_likelihood:
        baseline = solve(independence(model), solution.samples)
        test, null, size = yuan_bentler(solution), yuan_bentler(baseline), solution.n / n_groups
        fit |= _information_criteria(solution)
    else:
        baseline, (test, null), size = None, _wlsmv_tests(solution), solution.n / n_groups - 1

    plain = _indices(Test(test.chisq, test.df), Test(null.chisq, null.df), size)
    scaled = _indices(Test(test.scaled, test.df), Test(null.scaled, null.df), size)
    if baseline:  # lavaan scales the degrees of freedom for the interval, not the statistic
        other = _indices(Test(test.chisq, test.df and test.df * test.factor), null, size)
        scaled |= {name: value for name, value in other.items() if name.startswith("rmsea")}
    if robust and (tests := _robust_tests(solution, baseline, test, null)):
        corrected = _indices(*tests, solution.n / n_groups)
        fit |= {f"{name}.robust": value for name, value in corrected.items()}
    return fit | {
        "chisq": test.chisq,
        "chisq.scaled": test.scaled,
        "df.scaled": test.df,
        "pvalue.scaled": test.pvalue,
        "chisq.scaling.factor": test.factor,
        "chisq.shift.parameter": np.nan if baseline else test.shift,
        "baseline.chisq": null.chisq,
        "baseline.df": null.df,
        "baseline.chisq.scaled": null.scaled,
        "baseline.df.scaled": null.df,
        "baseline.pvalue.scaled": null.pvalue,
        **plain,
        **{f"{name}.scaled": value for name, value in scaled.items()},
        "srmr": _srmr(solution),
    }


def yuan_bentler(solution: Solution) -> Test:
    """MLR's test, whose mean is the unrestricted model's trace less that of the model."""
    if not (df := solution.model.df):
        return Test(0, 0, np.nan)
    whole = sum(np.vdot(each.influences, each.weigh(each.influences)) for each in solution.samples)
    trace = whole - np.trace(solution.leverage)
    return Test(solution.chisq, df, trace / df if trace > 0 else np.nan)


def _wlsmv_tests(solution: Solution) -> tuple[Test, Test]:
    """The scaled-and-shifted tests of the model and of its baseline.

    Each statistic is a sum of chi-squares, weighted by the eigenvalues of what is left of the
    sampling covariances once the directions in which the model can move are projected out.
    """
    model, leverage, (first, second) = solution.model, solution.leverage, solution.model.cells
    predicts, null = (
        np.isin(model.items, model.predictors),
        np.zeros(solution.observed.shape[1], bool),
    )
    null[: len(first)] = (first != second) & ~(predicts[first] & predicts[second])
    traces = np.array([-np.trace(leverage), np.vdot(leverage, leverage.T)])
    null_chisq, null_traces = 0.0, np.zeros(2)
    inverses = model.blocks(solution.inverse)
    for group, sample in enumerate(solution.samples):
        assert isinstance(sample, Sample)
        left, whole = squared_norms(sample, solution.scores[group], inverses[group], null)
        inner = inverses[group] @ solution.scatter[group]
        traces += np.count_nonzero(sample.weights), left - np.vdot(inner, inner.T)
        null_traces += np.count_nonzero(sample.weights[null]), whole
        null_chisq += sample.objective.weights[0, null] @ sample.statistics[null] ** 2
    return (
        scale_and_shift(solution.chisq, model.df, *traces),
        scale_and_shift(null_chisq, len(inverses) * int(null.sum()), *null_traces),
    )


def _robust_tests(
    solution: Solution, baseline: Solution | None, test: Test, null: Test
) -> tuple[Test, Test] | None:
    """The tests that maximum likelihood would give for complete, continuous answers.

    They are Savalei's (2021) for ordinal items, and Zhang and Savalei's (2023) under FIML.
    """
    model, samples = solution.model, solution.samples
    if baseline:
        if not any(isinstance(s, NormalSample) and np.isnan(s.answers).any() for s in samples):
            return test, null
        return _as_if_complete(solution), _as_if_complete(baseline)
    matrices = to_square(model.cells, np.array([solution.observed, solution.implied.statistics]))
    n_moving = np.unique(model.numbers[:, solution.slopes[0, : model.n_pairs].any(axis=0)])
    if (
        model.continuous.any()
        or model.df != len(samples) * model.n_pairs - np.count_nonzero(n_moving >= 0)
        or np.linalg.eigvalsh(matrices).min() < 1e-8
    ):
        return None
    sizes = np.array([sample.n for sample in samples])
    # lavaan multiplies each group's variances by the whole sample's size here, not by its own.
    null_trace = solution.n * sum(np.square(s.influences[: model.n_pairs]).sum() for s in samples)
    null_chisq = -sizes @ np.linalg.slogdet(matrices[0]).logabsdet
    return _as_if_complete(solution), Test(null_chisq, null.df, null_trace / null.df)


def _as_if_complete(solution: Solution) -> Test:
    """The normal likelihood ratio at the estimates, and its mean if the model were true."""
    model, n_cells, ordinal = (
        solution.model,
        len(solution.model.cells[0]),
        not solution.by_likelihood,
    )
    if not model.df:
        return Test(0, 0)
    rows = slice(n_cells if ordinal else None)
    chisq, trace, blocks = 0.0, 0.0, []
    for sample, implied, slopes in zip(
        solution.samples, solution.implied.statistics, solution.slopes, strict=True
    ):
        observed, fitted = to_square(model.cells, np.array([sample.statistics, implied]))
        ratio, shift = (
            np.linalg.solve(fitted, observed),
            (sample.statistics - implied)[rows][n_cells:],
        )
        chisq += sample.n * (np.trace(ratio) - np.linalg.slogdet(ratio).logabsdet - len(ratio))
        chisq += sample.n * shift @ np.linalg.solve(fitted, shift) if len(shift) else 0

        noise, weighted, at = (
            sample.influences,
            sample.weigh(slopes),
            fitted if ordinal else observed,
        )
        normal = sample.n * normal_weights(model.cells, at, slopes[rows])
        trace += sample.n * np.vdot(noise[rows], normal_weights(model.cells, at, noise[rows]))
        scores = noise.T @ weighted
        crossed = scores.T @ (noise[rows].T @ normal)
        blocks.append([slopes.T @ weighted, scores.T @ scores, crossed, slopes[rows].T @ normal])
    information, *others = np.swapaxes(blocks, 0, 1)
    scatter, crossed, normal = solution.invert(information) @ model.gather(np.array(others))
    trace += np.vdot(scatter, normal.T) - 2 * np.trace(crossed)
    return Test(chisq, model.df, trace / model.df)


def _information_criteria(solution: Solution) -> dict[str, float]:
    unrestricted = sum(
        each.deviance(each.statistics)[0]
        for each in solution.samples
        if isinstance(each, NormalSample)
    )
    deviance, size = unrestricted + solution.chisq, solution.model.n_free
    return {
        "logl": -deviance / 2,
        "aic": deviance + 2 * size,
        "bic": deviance + size * np.log(solution.n),
    }


def _srmr(solution: Solution) -> float:
    model, (first, second) = solution.model, solution.model.cells
    sd = np.sqrt(np.einsum("gii->gi", to_square(model.cells, solution.observed)))
    means = model.owners if solution.by_likelihood else model.owners[:0]
    # Under WLSMV, lavaan counts the variances but not their residuals.
    cells = slice(None if solution.by_likelihood else model.n_pairs)
    units = np.hstack([sd[:, first[cells]] * sd[:, second[cells]], sd[:, means]])
    squares = np.square(solution.residuals[:, : units.shape[1]] / units).sum(axis=1)
    by_group = np.sqrt(squares / (model.n_pairs + len(model.items) + len(means)))
    return float(np.average(by_group, weights=[sample.n for sample in solution.samples]))


def _indices(test: Test, null: Test, size: float) -> dict[str, float]:
    """The indices of tests that are scaled but not shifted; `size` is a group's mean size."""
    if (df := test.df) == 0:
        return dict(zip(_INDICES, (1, 1, 0, 0, 0, np.nan), strict=True))
    excess, null_excess = test.chisq - df * test.factor, null.chisq - null.df * null.factor
    if np.isnan(excess + null_excess):
        return dict.fromkeys(_INDICES, np.nan)
    unit = test.factor / (size * df)
    return {
        "cfi": 1 - excess / max(excess, null_excess) if excess > 0 else 1,
        "tli": 1 - (excess / df) / (null_excess / null.df),
        "rmsea": np.sqrt(max(test.scaled - df, 0) * unit),
        "rmsea.ci.lower": np.sqrt(_noncentrality(test.scaled, df, 0.95) * unit),
        "rmsea.ci.upper": np.sqrt(_noncentrality(test.scaled, df, 0.05) * unit),
        "rmsea.pvalue": 1 - chndtr(max(test.scaled, 0), df, 0.05**2 / unit),
    }


def _noncentrality(chisq: float, df: float, below: float) -> float:
    """The noncentrality at which a share `below` of statistics falls under `chisq`."""
    if chisq <= 0 or chndtr(chisq, df, 0) < below:
        return 0.0
    return brentq(lambda shift: chndtr(chisq, df, shift) - below, 0, 2 * chisq + 50, xtol=1e-8)
