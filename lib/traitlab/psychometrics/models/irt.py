"""Item response theory for one scale: parameters, information and people's scores."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from traitlab.data.answers import check_answers, pairwise_pearson
from traitlab.psychometrics.keys import Keys, forward, leading_direction, read_keys
from traitlab.psychometrics.models.graded import (
    NODES,
    PRIOR,
    GradedFit,
    covariances,
    curves,
    fit_graded,
    posteriors,
)
from traitlab.psychometrics.people import category_ranks
from traitlab.psychometrics.printing import (
    POOR_SRMR,
    decimals,
    headed,
    left_out,
    listed,
    marked,
    noted,
)

MAX_ITEMS = 300
_STEEPEST = 10


@dataclass(frozen=True)
class IRT:
    """A graded response model of one standard normal trait.

    Attributes
    ----------
    parameters : DataFrame by item
        The slope `a`, and the trait levels `b1`, `b2` and so on at which half the people answer
        above the first, second, … category in use. On the logistic scale.
    log_likelihood : float
    categories : dict
        Each item's codes in the model's order, so from the highest down if it was reversed.
    n, n_total : int
        People who answered at least one item, and the rows given.
    converged : bool
    problems, notes : tuple of str
    """

    parameters: pd.DataFrame
    log_likelihood: float
    categories: Mapping[Hashable, np.ndarray]
    n: int
    n_total: int
    converged: bool
    problems: tuple[str, ...]
    notes: tuple[str, ...]
    _fit: GradedFit

    @cached_property
    def errors(self) -> pd.DataFrame:
        """The standard errors of `parameters`, from the observed information."""
        blocks, slopes = covariances(self._fit), self._fit.parameters[:, :1]
        levels, variances = _levels(self._fit.parameters), np.diagonal(blocks, axis1=1, axis2=2)
        of_levels = variances[:, 1:] + 2 * levels * blocks[:, 0, 1:] + levels**2 * variances[:, :1]
        errors = np.sqrt(np.c_[variances[:, 0], of_levels / slopes**2])
        return pd.DataFrame(errors, self.parameters.index, self.parameters.columns)

    @property
    def reliability(self) -> float:
        """The marginal reliability: information / (information + 1), averaged over the trait."""
        information = self.information(NODES).to_numpy()
        return float(PRIOR @ (information / (information + 1)))

    def item_information(self, theta: ArrayLike) -> pd.DataFrame:
        """Each item's Fisher information, with a row for each trait level in `theta`."""
        levels, parameters = np.ravel(theta).astype(float), self._intercept_form()
        chances, slopes = curves(parameters, levels)
        information = parameters[:, :1] ** 2 * (np.diff(slopes, axis=1) ** 2 / chances).sum(axis=1)
        return pd.DataFrame(information.T, pd.Index(levels, name="theta"), self.parameters.index)

    def information(self, theta: ArrayLike) -> pd.Series:
        """The whole scale's information; a score's standard error is about 1 / its root."""
        return self.item_information(theta).sum(axis=1).rename("information")

    def scores(self, answers: pd.DataFrame) -> pd.Series:
        """Each person's expected trait (EAP), from the items answered; NaN if there are none."""
        return pd.Series(self._posteriors(answers) @ NODES, answers.index, name="theta")

    def score_errors(self, answers: pd.DataFrame) -> pd.Series:
        """The standard deviation of each person's trait around their score."""
        posterior = self._posteriors(answers)
        variances = posterior @ NODES**2 - (posterior @ NODES) ** 2
        return pd.Series(np.sqrt(variances.clip(0)), answers.index, name="se")

    def _intercept_form(self) -> np.ndarray:
        slopes, levels = np.split(self.parameters.to_numpy(), [1], axis=1)
        return np.c_[slopes, np.nan_to_num(-slopes * levels, nan=-np.inf)]

    def _posteriors(self, answers: pd.DataFrame) -> np.ndarray:
        ranks = category_ranks(answers, self.categories)
        posterior = posteriors(ranks, self._intercept_form())
        return np.where((ranks >= 0).any(axis=1, keepdims=True), posterior, np.nan)

    def __repr__(self) -> str:
        return headed(
            self.problems,
            f"Graded response model of {len(self.parameters)} items and {self.n:,} people\n"
            f"Log-likelihood {self.log_likelihood:,.2f}; marginal reliability "
            f"{self.reliability:.3f}.",
            decimals(self.parameters),
            noted(self.notes),
        )


def irt(answers: pd.DataFrame, keys: Keys = None) -> IRT:
    """Fit Samejima's graded response model, as `mirt(answers, 1, "graded")` does.

    Parameters
    ----------
    answers : DataFrame of shape (n_people, n_items)
        One scale of at least three ordered or yes/no items. Everyone's answers count, however
        many items they skipped.
    keys : dict, Series or list of 1 and -1, optional
        Items to reverse first. Without keys, those that oppose the rest have a negative slope.
    """
    answers = check_answers(answers, min_items=3, max_items=MAX_ITEMS)
    items = answers.columns
    signs = np.ones(len(items), int) if keys is None else read_keys(keys, items)
    categories = {
        item: np.unique(column.dropna())[::sign]
        for (item, column), sign in zip(answers.items(), signs, strict=True)
    }
    ranks = category_ranks(answers, categories)
    ranks = ranks[(ranks >= 0).any(axis=1)]
    observed, n_both = pairwise_pearson(np.where(ranks < 0, np.nan, ranks))
    direction = leading_direction(np.nan_to_num(observed))
    fit = fit_graded(ranks, 0.9 * direction)
    slopes, levels = fit.parameters[:, :1], _levels(fit.parameters)
    turn, arbitrary = forward(slopes[:, 0], items)
    columns = ["a", *(f"b{number}" for number in range(1, levels.shape[1] + 1))]

    problems = _misfit(fit.parameters, observed, n_both)
    steep = items[np.abs(slopes[:, 0]) > _STEEPEST]
    if len(steep):
        problems.append(
            f"The slope of {listed(steep)} is beyond {_STEEPEST}, as when two items say the same "
            "or "
            "the items share no trait. Drop one of each such pair, or collect more answers."
        )
    elif not fit.converged:
        problems.append(
            "The fit found no single best solution. Check that the items share a trait."
        )
    notes = [*left_out(answers, listwise=False), *arbitrary]
    if (opposed := items[turn * slopes[:, 0] < 0]).size:
        notes.append(
            f"Higher answers to {listed(opposed)} go with a lower trait (a negative slope)."
        )
    return IRT(
        parameters=marked(
            pd.DataFrame(turn * np.c_[slopes, levels], items, columns),
            len(steep) > 0 or not fit.converged,
        ),
        log_likelihood=fit.log_likelihood,
        categories=categories,
        n=len(ranks),
        n_total=len(answers),
        converged=fit.converged,
        problems=tuple(problems),
        notes=tuple(notes),
        _fit=fit,
    )


def _levels(parameters: np.ndarray) -> np.ndarray:
    return np.where(np.isinf(parameters), np.nan, -parameters / parameters[:, :1])[:, 1:]


def _misfit(parameters: np.ndarray, observed: np.ndarray, n_both: np.ndarray) -> list[str]:
    """Compare the items' correlations with the model's, allowing for sampling error."""
    chances, ranks = curves(parameters, NODES)[0], np.arange(parameters.shape[1])
    means = ranks @ chances
    spread = np.sqrt(ranks**2 @ chances @ PRIOR - (means @ PRIOR) ** 2)
    centred = (means - (means @ PRIOR)[:, None]) / spread[:, None]
    pairs = np.triu(np.isfinite(observed), 1)
    if not pairs.any():
        return []
    squares = ((observed - centred * PRIOR @ centred.T)[pairs] ** 2).mean()
    if squares - 1.5 * (1 / n_both[pairs]).mean() < POOR_SRMR**2:
        return []
    return [
        f"One trait does not explain these items: it misses their correlations by about "
        f"{squares**0.5:.2f}, so the information may be overstated. Look at them with `efa`."
    ]
