"""Each person's most likely standing on a fitted model's factors, and how uncertain it is."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import log_ndtr

from traitlab.core.errors import InputError
from traitlab.psychometrics.correlations.crosstabs import FAR
from traitlab.psychometrics.models.cfa import CFA
from traitlab.psychometrics.models.measurement import Measurement, measurement
from traitlab.psychometrics.people import category_ranks, fitted_columns
from traitlab.psychometrics.printing import decimals, headed, left_out, noted

_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class FactorScores:
    """Scores and their standard errors, by person and factor, in the factor's deviations."""

    scores: pd.DataFrame
    errors: pd.DataFrame
    problems: tuple[str, ...]
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        summary = {"mean": self.scores.mean(), "sd": self.scores.std()}
        summary["typical error"] = self.errors.median()
        title = f"Factor scores of {self.scores.count().max():,} people"
        return headed(self.problems, title, decimals(pd.DataFrame(summary)), noted(self.notes))


def factor_scores(fit: CFA, answers: pd.DataFrame) -> FactorScores:
    """Score the people who were fitted, or new ones, from whichever items each answered.

    A score is the mode of the factor given the answers, as in lavaan's `lavPredict`; for
    continuous items that is the regression score.
    """
    model = measurement(fit)
    values = fitted_columns(answers, model.items)
    residuals = model.correlations - model.loadings @ model.factor_correlations @ model.loadings.T
    strengths, directions = np.linalg.eigh(model.factor_correlations)
    if strengths[0] < -1e-8 or np.linalg.eigvalsh(residuals)[0] < 1e-8:
        raise InputError(
            "The solution is improper, or leaves an item no residual variance, so it gives no "
            "scores. Resolve the fit's problems first."
        )
    root = directions * np.sqrt(strengths.clip(0))  # from uncorrelated factors to the model's
    ordinal, measured = model.items[model.ordinal], model.items[~model.ordinal]
    ranks = category_ranks(values, {item: fit.categories[item] for item in ordinal})
    z = (values[measured] - fit.means.reindex(measured)).to_numpy() / model.spread[~model.ordinal]

    scores, errors = np.full((2, len(values), len(root)), np.nan)
    answered = np.flatnonzero(values.notna().any(axis=1))
    cells = len(answered) * (len(model.items) + len(root) ** 2)
    for rows in np.array_split(answered, cells // _CELLS_AT_ONCE + 1):
        modes, covariances = _modes(model, model.loadings @ root, residuals, ranks[rows], z[rows])
        scores[rows] = modes @ root.T
        errors[rows] = np.sqrt((root @ covariances * root).sum(axis=-1))
    notes = list(left_out(values, listwise=False))
    if (np.abs(np.triu(residuals, 1) + np.tril(residuals, -1))[model.ordinal] > 1e-8).any():
        notes.append("The scores ignore the residual correlations of ordered items.")
    factors = list(fit.loadings.columns)
    return FactorScores(
        scores=pd.DataFrame(scores, values.index, factors),
        errors=pd.DataFrame(errors, values.index, factors),
        problems=fit.problems,
        notes=tuple(notes),
    )


def _modes(
    model: Measurement,
    loadings: np.ndarray,
    residuals: np.ndarray,
    ranks: np.ndarray,
    z: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Newton's method for everyone at once, on uncorrelated factors."""
    n_factors, measured = loadings.shape[1], np.flatnonzero(~model.ordinal)
    precision = np.tile(np.eye(n_factors), (len(z), 1, 1))
    pull = np.zeros((len(z), n_factors))
    if len(measured):
        patterns, pattern_of = np.unique(~np.isnan(z), axis=0, return_inverse=True)
        for number, given in enumerate(patterns):
            rows, items = pattern_of == number, measured[given]
            weighted = np.linalg.solve(residuals[np.ix_(items, items)], loadings[items])
            precision[rows] += loadings[items].T @ weighted
            pull[rows] = z[np.ix_(rows, given)] @ weighted

    spread = np.sqrt(np.diag(residuals))[model.ordinal]
    slopes, items = loadings[model.ordinal] / spread[:, None], np.arange(len(spread))
    products = (slopes[:, :, None] * slopes[:, None]).reshape(len(slopes), n_factors**2)
    edges = np.pad(model.thresholds[:, model.ordinal], [(1, 1), (0, 0)])
    edges[0], edges[-1] = -FAR, FAR
    # No answer is the interval of all answers.
    low, high = (
        edges[ends, items] / spread for ends in (ranks.clip(0), np.where(ranks < 0, -1, ranks + 1))
    )
    modes = np.zeros_like(pull)
    for _ in range(100):
        expected = modes @ slopes.T
        first, second = _interval_derivatives(low - expected, high - expected)
        curvature = precision + (second @ products).reshape(precision.shape)
        gradient = first @ slopes + pull - np.matvec(precision, modes)
        step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
        modes += step / np.abs(step).max(axis=1, keepdims=True).clip(1)
        if np.abs(step).max(initial=0) < 1e-7:
            break
    return modes, np.linalg.inv(curvature)


def _interval_derivatives(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The slope and negative curvature, in the mean, of a normal interval's log chance."""
    # Mirrored into the lower tail, where small chances keep their digits.
    mirrored = low + high > 0
    upper, lower = (
        log_ndtr(np.where(mirrored, -low, high)),
        log_ndtr(np.where(mirrored, -high, low)),
    )
    log_chance = upper + np.log1p(-np.exp(lower - upper)) + np.log(2 * np.pi) / 2
    at_low, at_high = (np.exp(-(edge**2) / 2 - log_chance) for edge in (low, high))
    slope = at_low - at_high
    return slope, slope**2 - low * at_low + high * at_high
