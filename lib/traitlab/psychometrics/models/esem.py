"""Exploratory structural equation modelling: rotated factors with standard errors and fit."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import linalg

from traitlab.core.errors import InputError
from traitlab.data.answers import require_frame
from traitlab.psychometrics.correlations.matrices import smooth, standardise
from traitlab.psychometrics.exploratory.rotation import Criterion, best_turn, criterion
from traitlab.psychometrics.models.cfa import shared_fields
from traitlab.psychometrics.models.estimates import estimates_table
from traitlab.psychometrics.models.implied import standardised, structure, to_square, variances
from traitlab.psychometrics.models.model import COVARIANCE, Model
from traitlab.psychometrics.models.request import prepare, read_request
from traitlab.psychometrics.models.solution import Samples, Solution, solve
from traitlab.psychometrics.models.summary import describe_fit, describe_opening
from traitlab.psychometrics.models.syntax import measurement_model
from traitlab.psychometrics.printing import decimals, headed, marked, noted

ROTATIONS = ("geomin", "oblimin", "target", "bifactor")

# lavaan's settings.
_EPSILON = 0.001
_STARTS = 30

type Target = Mapping[str, Iterable[Hashable]] | pd.DataFrame


@dataclass(frozen=True)
class ESEM:
    """An exploratory fit with what a confirmatory one reports. `CFA` describes the shared fields.

    Attributes
    ----------
    loadings, errors : DataFrame of shape (n_items, n_factors)
        Standardised loadings, and their robust standard errors, which allow for the rotation.
    rotation : str
    """

    converged: bool
    problems: tuple[str, ...]
    notes: tuple[str, ...]
    n: int
    n_total: int
    missing: str
    estimator: str
    continuous: list
    rotation: str
    fit: pd.Series
    estimates: pd.DataFrame
    loadings: pd.DataFrame
    errors: pd.DataFrame
    factor_correlations: pd.DataFrame
    correlations: pd.DataFrame
    implied: pd.DataFrame
    residuals: pd.DataFrame

    def __repr__(self) -> str:
        paragraphs = [describe_opening("ESEM", self), noted(self.notes)]
        if self.converged:
            cells = self.loadings.map("{:.3f}".format) + self.errors.map(" ({:.3f})".format)
            paragraphs += [
                *describe_fit(self.fit, sound=not self.problems),
                f"Standardised loadings ({self.rotation}) and standard errors:\n{decimals(cells)}",
                f"Factor correlations:\n{decimals(self.factor_correlations)}",
            ]
        return headed(self.problems, *paragraphs)


def esem(
    answers: pd.DataFrame,
    n_factors: int,
    rotation: str = "geomin",
    *,
    target: Target | None = None,
    orthogonal: bool = False,
    missing: str = "listwise",
    estimator: str = "WLSMV",
    continuous: Iterable[str] = (),
    seed: int = 0,
) -> ESEM:
    """Let every item load on every factor, as lavaan's `efa(answers, n, ordered = TRUE)` does.

    Parameters
    ----------
    answers : DataFrame of shape (n_people, n_items)
    n_factors : int
        For a bifactor rotation this counts the general factor, which comes first.
    rotation : {"geomin", "oblimin", "target", "bifactor"}
        "bifactor" is the orthogonal bi-geomin rotation.
    target : dict or DataFrame
        For `rotation="target"`: each factor's name and its items, whose other loadings are drawn
        toward 0. Or a table of items by factors, with NaN for the loadings that are left alone.
    orthogonal : bool
        Keep the factors uncorrelated.
    missing, estimator, continuous
        As for `cfa`.
    seed : int
        For the rotation's 30 starts.

    Raises
    ------
    InputError
        For more factors than the items can identify, a target that does not fit them, and
        whatever `cfa` refuses.
    """
    require_frame(answers)
    _check(answers.shape[1], n_factors, rotation, target)
    goal = None if target is None else _read_target(target, answers.columns, n_factors)
    names = [f"F{k + 1}" for k in range(n_factors)] if goal is None else list(goal.columns)
    while set(names) & set(map(str, answers.columns)):
        names = [f"{name}_" for name in names]
    syntax = measurement_model(dict.fromkeys(names, answers.columns))
    request = read_request(syntax, answers, missing, None, estimator, continuous, orthogonal=True)
    prepared = prepare(request)
    unrotated = _unrotated(prepared.model(request), prepared.samples)

    solution, errors = unrotated, np.full((2, *unrotated.values.shape), np.nan)
    if unrotated.usable:
        oblique = not orthogonal and rotation != "bifactor"
        judge = criterion(rotation, None if goal is None else goal.to_numpy(), _EPSILON)
        loadings = _matrix(unrotated.model, unrotated.values[0])
        turn, converged = best_turn(loadings, judge, oblique, _STARTS, seed)
        solution = _turned(unrotated, _arranged(turn, loadings, rotation, goal))
        errors = _errors(solution, judge, oblique)
        if not converged:
            problem = "The rotation did not converge. Try another, or fewer factors."
            prepared = replace(prepared, problems=(*prepared.problems, problem))
    fields = shared_fields(request, prepared, unrotated, solution)
    unsound, loadings = bool(fields["problems"]), errors[1, 0, solution.model.is_loading]
    table = pd.DataFrame(loadings.reshape(n_factors, -1).T, answers.columns, names)
    estimates = estimates_table(solution, errors[0] if unrotated.usable else None)
    return ESEM(
        **fields,
        rotation=rotation,
        estimates=marked(estimates, unsound),
        errors=marked(table, unsound),
    )


def _check(n_items: int, n_factors: int, rotation: str, target: Target | None) -> None:
    if rotation not in ROTATIONS:
        raise InputError(f"The rotation {rotation!r} is not offered. Use {', '.join(ROTATIONS)}.")
    if (rotation == "target") != (target is not None):
        raise InputError(
            "rotation='target' and target= go together, as in `esem(answers, 2, 'target', "
            "target={'calm': ['c1', 'c2', 'c3'], 'tidy': ['t1', 't2', 't3']})`."
        )
    most = max((k for k in range(n_items) if (n_items - k) ** 2 >= n_items + k), default=0)
    if not isinstance(n_factors, int | np.integer) or not 1 <= n_factors <= most:
        raise InputError(
            f"n_factors is {n_factors!r}, and {n_items} items can identify at most {most}. Ask "
            "for a whole number of factors up to that, or add items."
        )
    if rotation == "bifactor" and n_factors < 3:
        raise InputError("A bifactor rotation needs at least 3 factors, the general one included.")


def _read_target(target: Target, items: pd.Index, n_factors: int) -> pd.DataFrame:
    if isinstance(target, Mapping):
        members = {factor: list(own) for factor, own in target.items()}
        named = pd.Index([item for own in members.values() for item in own])
        target = pd.DataFrame(
            {f: np.where(items.isin(own), np.nan, 0) for f, own in members.items()}, items
        )
        target.loc[~items.isin(named)] = np.nan
    elif isinstance(target, pd.DataFrame):
        named = target.index
    else:
        raise InputError("target must be a dict of each factor's items, or a DataFrame by item.")
    if len(unknown := named.difference(items, sort=False)):
        raise InputError(f"The target names {unknown[0]!r}, which is not a column. Remove it.")
    goal = target.reindex(items).astype(float).rename(columns=str)
    if goal.shape[1] != n_factors or goal.count().sum() < n_factors * (n_factors - 1) / 2:
        raise InputError(
            f"The target has {goal.shape[1]} factors and {goal.count().sum()} targeted loadings. "
            f"It needs {n_factors} factors, with about {n_factors - 1} such loadings for each."
        )
    return goal


def _unrotated(model: Model, samples: Samples) -> Solution:
    """Fit uncorrelated factors, made unique by a triangle of zeros on well-separated items."""
    covariances, n_factors = to_square(model.cells, samples[0].statistics), len(model.factors)
    reduced, sd = smooth(standardise(covariances))[0].copy(), np.sqrt(np.diag(covariances))
    shared = (1 - 1 / np.diag(np.linalg.inv(reduced))).clip(0.05, 0.9)
    for _ in range(10):  # principal axes
        np.fill_diagonal(reduced, shared)
        sizes, axes = np.linalg.eigh(reduced)
        guess = axes[:, -n_factors:] * np.sqrt(sizes[-n_factors:].clip(0.01))
        shared = (guess**2).sum(axis=1).clip(0.05, 0.9)
    turn, _, anchors = linalg.qr(guess.T, pivoting=True)

    (kind, source, target), settings = model.ends, list(model.settings[0])
    for factor in range(1, n_factors):
        for item in anchors[:factor]:
            settings[factor * len(sd) + item] = 0.0
    start = model.fixed.copy()
    start[0, model.is_loading] = (guess @ turn * sd[:, None]).T.ravel()
    residual = (kind == COVARIANCE) & (source < len(sd))
    start[0, residual] = ((1 - shared) * sd**2)[target[residual]]
    start[0, model.location_terms] = samples[0].statistics[len(model.cells[0]) :]
    return solve(replace(model, settings=[settings]), samples, start=start)


def _matrix(model: Model, values: np.ndarray) -> np.ndarray:
    """Standardised loadings, (..., n_items, n_factors)."""
    loadings = standardised(model, values)[..., model.is_loading]
    return loadings.reshape(*values.shape[:-1], len(model.factors), -1).mT


def _arranged(
    turn: np.ndarray, loadings: np.ndarray, rotation: str, goal: pd.DataFrame | None
) -> np.ndarray:
    """Sign and order the factors as lavaan does: by where their largest loadings stand."""
    rotated = loadings @ turn
    signs = np.where(rotated.sum(axis=0) < 0, -1, 1)
    if goal is not None:
        return turn * np.where(goal.abs().sum() > 0, 1, signs)
    large = np.abs(rotated) >= 0.8 * np.abs(rotated).max(axis=0)
    places = np.arange(len(large)) @ large / large.sum(axis=0)
    places[0] = -1 if rotation == "bifactor" else places[0]
    return (turn * signs)[:, np.argsort(places, kind="stable")]


def _turned(solution: Solution, turn: np.ndarray) -> Solution:
    model, values, (_, source, target) = solution.model, solution.values.copy(), solution.model.ends
    values[0, model.is_loading] = (
        turn.T @ values[0, model.is_loading].reshape(len(turn), -1)
    ).ravel()
    among, first = _among_factors(model), len(model.items)
    values[0, among] = np.linalg.inv(turn.T @ turn)[source[among] - first, target[among] - first]
    return replace(solution, values=values)


def _among_factors(model: Model) -> np.ndarray:
    kind, source, target = model.ends
    return (kind == COVARIANCE) & (source != target)


def _errors(solution: Solution, judge: Criterion, oblique: bool) -> np.ndarray:
    """The standard errors of the terms and of their standardised values (Jennrich, 1974).

    The estimates can move only in the directions along which the rotation stays the best one.
    """
    model, values, n_items = solution.model, solution.values[0], len(solution.model.items)
    free = (model.numbers[0] >= 0) | model.is_loading | (_among_factors(model) & oblique)
    sd = np.sqrt(variances(model, solution.implied)[0][0])
    units = (sd[model.ends[2]] * np.where(model.ends[0] == COVARIANCE, sd[model.ends[1]], 1))[free]
    moves = 1e-6 * np.eye(len(values))[free] * units[:, None]
    first, second = np.triu_indices(len(model.factors), 1)

    def conditions(values: np.ndarray) -> np.ndarray:
        loadings = _matrix(model, values)
        pull = loadings.mT @ judge(loadings)[1]
        if not oblique:
            return (pull - pull.mT)[:, first, second]
        pull = pull @ np.linalg.inv(structure(model, values).own[:, n_items:, n_items:])
        return np.hstack([pull[:, first, second], pull[:, second, first]])

    allowed = linalg.null_space((conditions(values + moves) - conditions(values - moves)).T)
    directions = np.zeros((len(values), allowed.shape[1]))
    directions[free] = allowed * units[:, None]
    information = directions.T @ solution.information[0] @ directions
    spread = np.linalg.solve(information, (solution.scores[0] @ directions).T)
    spread *= np.sqrt(solution.correction)
    change = (standardised(model, values + moves) - standardised(model, values - moves)) / 2e-6
    return np.linalg.norm([directions @ spread, change.T @ allowed @ spread], axis=-1)[:, None]
