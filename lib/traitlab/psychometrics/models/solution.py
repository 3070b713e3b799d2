"""From syntax and answers to a fitted model, with a verdict on whether it can be trusted."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.data.answers import MIN_ROWS, check_answers, require_frame
from traitlab.psychometrics.models.estimator import estimate
from traitlab.psychometrics.models.model import Model, Structure, build_model, jacobian, structure
from traitlab.psychometrics.models.sample import Sample
from traitlab.psychometrics.models.syntax import parse
from traitlab.psychometrics.printing import listed

MAX_ITEMS = 300
MAX_PARAMETERS = 2000


@dataclass(frozen=True)
class Solution:
    """A model fitted to a sample.

    Attributes
    ----------
    values : ndarray of shape (n_terms,)
    implied : Structure
        With a batch of one.
    residuals : ndarray of shape (n_pairs,)
        Observed less implied correlations.
    tangent : ndarray of shape (n_pairs, n_free)
        An orthonormal basis of the directions in which the weighted correlations can move.
    to_parameters : ndarray of shape (n_free, n_free)
        Turns a move along `tangent` into a change of the free parameters.
    usable : bool
        Converged and identified. If not, the arrays above mean nothing.
    problems : tuple of str
    """

    model: Model
    sample: Sample
    values: np.ndarray
    implied: Structure
    residuals: np.ndarray
    tangent: np.ndarray
    to_parameters: np.ndarray
    usable: bool
    problems: tuple[str, ...]

    @property
    def chisq(self) -> float:
        """The unscaled test statistic."""
        return float((self.sample.n - 1) * self.sample.weights @ self.residuals**2)


def read_model(syntax: str, answers: pd.DataFrame, orthogonal: bool = False) -> Model:
    """Read lavaan syntax against the columns of `answers`."""
    require_frame(answers)
    columns = [str(column) for column in answers.columns]
    model = build_model(parse(syntax, columns), columns, orthogonal)
    if model.spread.shape[1] > MAX_PARAMETERS:
        raise InputError(
            f"The model has {model.spread.shape[1]:,} free loadings and covariances, and the limit "
            f"is {MAX_PARAMETERS:,}. Fit it in parts."
        )
    return model


def model_answers(model: Model, answers: pd.DataFrame, missing: str) -> pd.DataFrame:
    """Select and check the columns and rows that a fit uses."""
    if missing not in ("listwise", "pairwise"):
        raise InputError(f"missing={missing!r} is not supported. Use 'listwise' or 'pairwise'.")
    names = [str(column) for column in answers.columns]
    chosen = [i for item in model.items for i, name in enumerate(names) if name == item]
    checked = check_answers(
        answers.iloc[:, chosen],
        listwise=missing == "listwise",
        min_rows=max(MIN_ROWS, len(chosen) + 1),
        max_items=MAX_ITEMS,
    )
    answered = checked.notna().any(axis=1).to_numpy()
    return checked if answered.all() else checked[answered]


def solve(model: Model, sample: Sample) -> Solution:
    """Fit `model`, and look for everything that would make its numbers misleading."""
    values, converged = estimate(model, sample.correlations, sample.weights)
    implied = structure(model, values[None])
    slopes = jacobian(model, implied)[0] * np.sqrt(sample.weights)[:, None]
    strengths, directions = np.linalg.eigh(slopes.T @ slopes)
    flat = strengths <= 1e-11 * strengths.max(initial=0)
    to_parameters = directions / np.sqrt(np.where(flat, np.inf, strengths))

    if model.df < 0 or (converged and flat.any()):
        problems = [_not_identified(model, directions[:, flat])]
    elif not converged:
        problems = [
            f"The fit did not converge; '{model.terms[np.abs(values).argmax()]}' had grown to "
            f"{np.abs(values).max():.3g}. The model may not be identified by these answers: look "
            "for a factor whose items barely correlate, or simplify the model."
        ]
    else:
        problems = _improper(model, implied)
    return Solution(
        model=model,
        sample=sample,
        values=values,
        implied=implied,
        residuals=sample.correlations - implied.covariances[0][model.pairs],
        tangent=slopes @ to_parameters,
        to_parameters=to_parameters,
        usable=converged and not flat.any(),
        problems=(*problems, *_extreme_pairs(model, sample)),
    )


def _not_identified(model: Model, flat_directions: np.ndarray) -> str:
    involved = model.spread @ np.linalg.norm(flat_directions, axis=1) > 0.01
    terms = listed(f"'{model.terms[row]}'" for row in np.flatnonzero(involved))
    return (
        f"The model is not identified: many values of {terms} fit equally well. Give each factor "
        "at least three items, fix or equate some of these, or make a bifactor model orthogonal."
    )


def _improper(model: Model, implied: Structure) -> list[str]:
    """Find negative variances and impossible correlations, as lavaan's post-check does."""
    own, n_items = implied.own[0].copy(), len(model.items)
    own[np.diag_indices(n_items)] = 1 - np.diag(implied.covariances[0])
    variances, names = np.diag(own), model.items + model.factors
    if (negative := np.flatnonzero(variances < -1e-8)).size:
        found = listed(f"{names[variable]} ({variances[variable]:.3g})" for variable in negative)
        return [
            f"The solution is improper: a negative residual variance (a Heywood case) for {found}. "
            "Look for near-duplicate items, or a factor with too few."
        ]
    strengths, directions = np.linalg.eigh(own)
    if strengths[0] < -1e-8:
        found = listed(names[variable] for variable in np.flatnonzero(abs(directions[:, 0]) > 0.1))
        return [
            f"The solution is improper: the covariance matrix of {found} is not positive definite, "
            "as when a correlation exceeds 1. Merge what the answers cannot tell apart."
        ]
    return []


def _extreme_pairs(model: Model, sample: Sample) -> list[str]:
    extreme = np.transpose(model.pairs)[np.abs(sample.correlations) > 0.99]
    if not len(extreme):
        return []
    found = listed(f"{model.items[first]} with {model.items[second]}" for first, second in extreme)
    return [
        f"The polychoric correlation of {found} is nearly perfect, which makes its weight "
        "unreliable. Drop one of each pair, or merge rare categories."
    ]
