"""Omega, the reliability of a sum of ordered answers, for one scale or to compare two."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from traitlab.core.errors import InputError
from traitlab.data.answers import as_numbers, check_answers, continuous_columns, require_frame
from traitlab.psychometrics.correlations.diagnostics import redundant_columns, sparse_categories
from traitlab.psychometrics.keys import Keys, forward, key_scale, reverse
from traitlab.psychometrics.models.solution import MAX_ITEMS
from traitlab.psychometrics.printing import POOR_SRMR, headed, left_out, listed, noted
from traitlab.psychometrics.reliability.alpha import require_one_scale
from traitlab.psychometrics.reliability.continuous import one_continuous_factor
from traitlab.psychometrics.reliability.green_yang import OneFactor, one_factor

MAX_BOOTSTRAP = 1_000_000


@dataclass(frozen=True)
class Omega:
    """A scale's reliability.

    Attributes
    ----------
    value : float
        NaN if one factor has no proper solution; `problems` then says why.
    interval : (float, float) or None
        The 95% percentile interval of the resamples that succeeded; None without a bootstrap.
    failed : int
        Resamples that did not converge, or had a constant item or a negative residual variance.
    reversed : list
        The items that were scored in reverse.
    loadings : Series by item
        After reversal.
    n : int
        People who answered every item.
    draws : ndarray of shape (bootstrap,)
        Each resample's omega, NaN where it failed.
    problems : tuple of str
        Reasons for distrust, first of all that one factor does not fit.
    n_total : int
        The rows given.
    srmr : float
        The typical correlation that one factor leaves unexplained.
    notes : tuple of str
        Who was left out and why, and whether the scale's direction is arbitrary.
    """

    value: float
    interval: tuple[float, float] | None
    failed: int
    reversed: list
    loadings: pd.Series
    n: int
    draws: np.ndarray
    problems: tuple[str, ...]
    n_total: int
    srmr: float
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        value = "could not be estimated" if np.isnan(self.value) else f"{self.value:.3f}"
        lines = [f"Omega {value} ({len(self.loadings)} items, {self.n:,} people)."]
        if self.interval and not np.isnan(self.value):
            lines.append(_describe_interval(self.interval, self.failed, len(self.draws)))
        if self.reversed:
            lines.append(f"Reversed: {listed(self.reversed, MAX_ITEMS)}.")
        return headed(self.problems, "\n".join(lines), noted(self.notes))


@dataclass(frozen=True)
class OmegaDifference:
    """One scale's omega less another's, with a percentile interval and two-sided p-value.

    `failed` counts resamples in which either scale failed. `first` and `second` are the scales'
    own results for the `n` people who completed both, and `notes` says who was left out.
    """

    value: float
    interval: tuple[float, float]
    pvalue: float
    failed: int
    first: Omega
    second: Omega
    n: int
    notes: tuple[str, ...] = ()

    def __repr__(self) -> str:
        problems = [f"First scale: {problem}" for problem in self.first.problems]
        problems += [f"Second scale: {problem}" for problem in self.second.problems]
        if np.isnan(self.value):
            return headed(problems, "The difference in omega could not be estimated.")
        lines = [
            f"Omega {self.first.value:.3f} against {self.second.value:.3f} ({self.n:,} people): "
            f"difference {self.value:.3f}, p = {self.pvalue:.2g}.",
            _describe_interval(self.interval, self.failed, len(self.first.draws)),
        ]
        if reversed_items := self.first.reversed + self.second.reversed:
            lines.append(f"Reversed: {listed(reversed_items, MAX_ITEMS)}.")
        return headed(problems, "\n".join(lines), noted(self.notes))


def omega(
    answers: pd.DataFrame,
    keys: Keys = None,
    bootstrap: int = 0,
    *,
    variance: str = "model",
    seed: int = 0,
) -> Omega:
    """Estimate the share of a sum score's variance that is due to the items' one factor.

    The factor is fitted by WLSMV to complete rows, as for semTools'
    `compRelSEM(fit, ord.scale = TRUE, obs.var = FALSE)`. Sliders are fitted by MLR.

    Parameters
    ----------
    answers : DataFrame of shape (n_people, n_items)
        One scale of at least three items.
    keys : dict, Series or list of 1 and -1, optional
        Without keys, they are found as for `alpha`. Resamples keep the keys.
    bootstrap : int
        The number of resamples for an interval.
    variance : {"model", "sample"}
        Whose variance of the sum to divide by. The sample's is semTools' default, and can give
        a value above 1 when one factor fits badly.
    seed : int
    """
    check_bootstrap(bootstrap)
    if variance not in ("model", "sample"):
        raise InputError(f"variance is {variance!r}. Use 'model' or 'sample'.")
    sliders = len(continuous_columns(answers)) > answers.shape[1] / 2
    complete = check_answers(
        answers, listwise=True, min_items=3, max_items=MAX_ITEMS, continuous=sliders
    )
    require_one_scale(complete)
    items, keying = complete.columns, key_scale(complete, keys)
    estimate = one_continuous_factor if sliders else one_factor
    fit = estimate(
        reverse(complete, keying.signs), bootstrap, seed, sample_variance=variance == "sample"
    )
    loadings = fit.loadings * forward(fit.loadings, items)[0]
    srmr = float(np.sqrt((fit.residuals**2).sum() / (len(fit.residuals) + len(items))))
    srmr = np.nan if np.isnan(loadings).any() else srmr
    problems = [*redundant_columns(complete), *_misfit(fit, srmr), *fit.problems, *keying.problems]
    if not np.isnan(fit.omega):
        problems += _doubts(items[loadings < 0], fit.draws)
    return Omega(
        value=fit.omega,
        interval=percentile_interval(fit.draws) if bootstrap else None,
        failed=int(np.isnan(fit.draws).sum()),
        reversed=items[keying.signs < 0].tolist(),
        loadings=pd.Series(loadings, items, name="loading"),
        n=len(complete),
        draws=fit.draws,
        problems=tuple(problems),
        n_total=len(answers),
        srmr=srmr,
        notes=(
            *left_out(as_numbers(answers), listwise=True),
            *keying.notes,
            *sparse_categories(complete),
        ),
    )


def omega_difference(
    first: pd.DataFrame,
    second: pd.DataFrame,
    first_keys: Keys = None,
    second_keys: Keys = None,
    bootstrap: int = 5000,
    *,
    seed: int = 0,
) -> OmegaDifference:
    """Compare the omegas of two scales that the same people answered, by resampling the people.

    Parameters
    ----------
    first, second : DataFrame of shape (n_people, n_items)
        With the same index. People who skipped an item of either scale are dropped from both.
    first_keys, second_keys, bootstrap, seed
        As for `omega`.
    """
    require_frame(first)
    require_frame(second)
    if not first.index.equals(second.index):
        raise InputError(
            "The two scales have different rows. Select both from one table, so that each row is "
            "the same person."
        )
    if not bootstrap:
        raise InputError(
            "A difference is judged by resampling. Set bootstrap, for example to 5000."
        )
    both = (first.notna().all(axis=1) & second.notna().all(axis=1)).to_numpy()
    difference = paired_difference(
        omega(first[both], first_keys, bootstrap, seed=seed),
        omega(second[both], second_keys, bootstrap, seed=seed),
    )
    return replace(difference, notes=left_out(pd.concat([first, second], axis=1), listwise=True))


def paired_difference(first: Omega, second: Omega) -> OmegaDifference:
    """Compare omegas of the same people in the same order, bootstrapped with the same seed.

    That gives both the same resamples. `omega_difference` sees to it.
    """
    if first.n != second.n or len(first.draws) != len(second.draws):
        raise InputError(
            "The omegas come from different people or resamples. Use omega_difference."
        )
    gaps = first.draws - second.draws
    n_good = int(np.isfinite(gaps).sum())
    tail = int(min((gaps <= 0).sum(), (gaps >= 0).sum()))
    return OmegaDifference(
        value=first.value - second.value,
        interval=percentile_interval(gaps),
        pvalue=min(1.0, 2 * (tail + 1) / (n_good + 1)) if n_good else np.nan,
        failed=len(gaps) - n_good,
        first=first,
        second=second,
        n=first.n,
    )


def check_bootstrap(bootstrap: object) -> None:
    """Refuse a number of resamples that is not a whole number within the limit."""
    if not isinstance(bootstrap, int | np.integer) or not 0 <= bootstrap <= MAX_BOOTSTRAP:
        raise InputError(
            f"bootstrap is {bootstrap!r}. Give a whole number of resamples from 0 to "
            f"{MAX_BOOTSTRAP:,}, such as 5000."
        )


def _misfit(fit: OneFactor, srmr: float) -> list[str]:
    """Object to residuals that are large, and larger than a small sample leaves by chance."""
    df = len(fit.residuals) - len(fit.loadings)
    if not (df and srmr > POOR_SRMR and chdtrc(df, fit.chisq) < 0.01):
        return []
    return [
        f"One factor does not fit these items (SRMR {srmr:.3f}, above {POOR_SRMR}), so omega is "
        "not the reliability of one trait. They may measure several: look at them with `efa`."
    ]


def _doubts(opposed: pd.Index, draws: np.ndarray) -> list[str]:
    doubts = []
    if len(opposed):
        doubts.append(
            f"As keyed, {listed(opposed)} load against the other items, which lowers omega. "
            "Check the keys."
        )
    if np.isnan(draws).sum() > 0.05 * len(draws):
        doubts.append(
            f"{np.isnan(draws).mean():.0%} of the resamples failed, so the interval describes only "
            "the better-behaved ones and may be too narrow."
        )
    return doubts


def percentile_interval(draws: np.ndarray) -> tuple[float, float]:
    """The middle 95% of the resamples that succeeded."""
    good = draws[np.isfinite(draws)]
    if not len(good):
        return np.nan, np.nan
    # Rank (n + 1) × p: NumPy's default would narrow the interval when resamples are few.
    low, high = np.quantile(good, [0.025, 0.975], method="weibull")
    return float(low), float(high)


def _describe_interval(interval: tuple[float, float], failed: int, bootstrap: int) -> str:
    return (
        f"95% percentile interval {interval[0]:.3f} to {interval[1]:.3f}; "
        f"{failed:,} of {bootstrap:,} resamples failed."
    )
