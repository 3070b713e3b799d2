"""Measurement invariance: whether items mean the same in several groups, and which do not."""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.core.progress import progress
from traitlab.psychometrics.models.difference import difference
from traitlab.psychometrics.models.estimates import wald
from traitlab.psychometrics.models.fit_indices import fit_indices
from traitlab.psychometrics.models.groups import (
    STEPS,
    Group,
    Key,
    in_groups,
    indicators,
    read_partial,
)
from traitlab.psychometrics.models.implied import structure
from traitlab.psychometrics.models.item_differences import SIGNIFICANCE, free_differing_items
from traitlab.psychometrics.models.model import COVARIANCE, INTERCEPT, PATH, Model
from traitlab.psychometrics.models.request import prepare, read_request
from traitlab.psychometrics.models.solution import Solution, solve
from traitlab.psychometrics.models.syntax import Term
from traitlab.psychometrics.printing import decimals, headed, listed, marked, noted

# A step fails if its test is significant and either index worsens by more than this. Near 0 the
# RMSEA leaps by chance, so its rise counts only once the fit is no longer close.
CFI_DROP = 0.01
RMSEA_RISE = 0.015
CLOSE_FIT = 0.05
# The configural model fails if all three indices are worse than this.
POOR_FIT = {"cfi.scaled": 0.9, "rmsea.scaled": 0.08, "srmr": 0.08}

_WILD_RATIO = 10
_INDICES = [
    "df",
    "chisq.scaled",
    "pvalue.scaled",
    "cfi.scaled",
    "tli.scaled",
    "rmsea.scaled",
    "srmr",
]
_CHANGES = ["chisq.diff", "df.diff", "pvalue.diff", "cfi.diff", "rmsea.diff"]


@dataclass(frozen=True)
class Invariance:
    """A test of measurement invariance. The first group is the reference.

    Attributes
    ----------
    verdict : str
    comparable : bool
        Whether `partial_means` may be compared.
    level : str or None
        The last step that holds, with all before it.
    table : DataFrame by step
        Each model's fit under lavaan's names, and against the step before it `chisq.diff`,
        `df.diff`, `pvalue.diff`, `cfi.diff` and `rmsea.diff`; `holds` judges these.
    means : DataFrame
        `factor`, `group`, `est`, `se`, `z`, `pvalue`, `ci.lower` and `ci.upper` under the
        `intercepts` model, in standard deviations of the first group.
    items : DataFrame by item
        `factor`; `differs`; `effect`, the size of the difference between people of equal trait, in
        the item's standard deviations, for the `group` where it differs most; that group's
        `loading.diff` and `intercept.diff`; `threshold.diff`, the most that one threshold is out of
        step with the others; and `pvalue`, corrected for the number of tests.
    freed : list
        The items that the partial model leaves free.
    partial_fit : Series or None
        The partial model's row for `table`, against the configural model. None if none was needed.
    partial_means : DataFrame
        As `means`, under the partial model.
    sizes : Series by group
    n, n_total : int
        The rows used, and those given.
    notes, problems : tuple of str
        As for `cfa`.
    """

    verdict: str
    comparable: bool
    level: str | None
    table: pd.DataFrame
    means: pd.DataFrame
    items: pd.DataFrame
    freed: list
    partial_fit: pd.Series | None
    partial_means: pd.DataFrame
    sizes: pd.Series
    n: int
    n_total: int
    notes: tuple[str, ...]
    problems: tuple[str, ...]

    def __repr__(self) -> str:
        sizes = listed((f"{name} ({size:,})" for name, size in self.sizes.items()), 30)
        shown = self.table.drop(columns=["pvalue.scaled", "tli.scaled"])
        paragraphs = [
            textwrap.fill(f"Invariance in {self.n:,} of {self.n_total:,} people: {sizes}.", 88),
            textwrap.fill(self.verdict, 88),
            decimals(shown.astype({"df": "Int64", "df.diff": "Int64"})).replace("<NA>", "    "),
        ]
        if len(differing := self.items[self.items["differs"]].drop(columns="differs")):
            paragraphs.append(f"Items that differ:\n{decimals(differing)}")
        model = "partial" if self.freed else "intercepts"
        caution = "" if self.comparable else "; not to be compared"
        means = decimals(self.partial_means.drop(columns="z").set_index(["factor", "group"]))
        paragraphs.append(
            f"Latent means against {self.sizes.index[0]} ({model} model{caution}):\n{means}"
        )
        return headed(self.problems, *paragraphs, noted(self.notes))


def invariance(
    model: str,
    answers: pd.DataFrame,
    group: Group,
    *,
    partial: Iterable[str] = (),
    missing: str = "listwise",
    estimator: str = "WLSMV",
    continuous: Iterable[str] = (),
    orthogonal: bool = False,
) -> Invariance:
    """Test whether a factor model measures the same in each group, and compare the groups' means.

    Four models hold more and more equal, in Wu and Estabrook's (2016) order: nothing, thresholds,
    loadings, intercepts. Items that differ are then freed one by one, for a partial model.

    Parameters
    ----------
    model, answers, missing, estimator, continuous, orthogonal
        As for `cfa`.
    group : Series beside `answers`, or the name of a column
        The first group in sorted order is the reference; a categorical sorts by its categories.
    partial : list of str
        What may differ at every step: an item's name for its loadings and intercept, or terms
        such as "F =~ x", "x ~ 1" and "x | t2".

    Raises
    ------
    InputError
        For fewer than two groups or too small a group, and whatever `cfa` refuses.
    """
    if group is None:
        raise InputError("invariance needs a group, such as `responses.other['gender']`.")
    request = read_request(
        model, answers, missing, group, estimator, continuous, orthogonal, STEPS[-1], partial
    )
    prepared = prepare(request)
    single, groups = prepared.one_group(request), prepared.groups
    given, same_variance = read_partial(request.partial, single), list[str]()

    def fit(step: str, free: set[Key], start: np.ndarray | None = None) -> Solution:
        grouped = in_groups(single, len(groups), step, free, same_variance=same_variance)
        return solve(grouped, prepared.samples, groups, start)

    steps = [step for step in STEPS if step != "thresholds" or not single.continuous.all()]
    solutions = {step: fit(step, given) for step in progress(steps, "Invariance")}
    if same_variance := _without_unit(solutions["intercepts"]):
        solutions["intercepts"] = fit("intercepts", given)
    table, strictest = _table(solutions), solutions["intercepts"]
    items, loosened, unresolved = free_differing_items(
        strictest, given, lambda free, start: fit("intercepts", free, start)
    )
    items.index = request.answers.columns[np.isin(single.items, indicators(single))]
    freed, partial_fit = items.index[items.pop("freed")].tolist(), None
    if loosened is not strictest:
        partial_fit = _table({"configural": solutions["configural"], "partial": loosened}).iloc[1]
        solutions["partial"] = loosened

    problems = prepared.problems + _problems(solutions)
    holding = table["holds"].cummin()
    level = holding.index[holding][-1] if holding.any() else None
    sound = not problems and level is not None
    comparable = sound and not unresolved
    comparable &= level == "intercepts" or (partial_fit is not None and partial_fit["holds"])
    differing = items.index[items["differs"]].tolist()
    return Invariance(
        verdict=_verdict(level, bool(problems), comparable, differing, freed, unresolved),
        comparable=bool(comparable),
        level=level,
        table=marked(table, bool(problems)),
        means=marked(_means(strictest), bool(problems)),
        items=marked(items, bool(problems)),
        freed=freed,
        partial_fit=partial_fit,
        partial_means=marked(_means(loosened), bool(problems)),
        sizes=pd.Series([sample.n for sample in prepared.samples], groups, name="n"),
        n=strictest.n,
        n_total=len(answers),
        notes=(*prepared.notes, *_assumptions(table, single, same_variance)),
        problems=problems,
    )


def _table(solutions: dict[str, Solution]) -> pd.DataFrame:
    """Each model's fit, and its test against the last usable one before it."""
    rows: dict[str, dict[str, float]] = {}
    before = None
    for step, solution in solutions.items():
        row = rows[step] = fit_indices(solution, robust=False)
        row["holds"] = False
        if not solution.usable:
            continue
        if step == STEPS[0]:
            cfi, rmsea, srmr = (row[name] - bound for name, bound in POOR_FIT.items())
            row["holds"] = cfi >= 0 or rmsea <= 0 or srmr <= 0
        elif before:
            test = difference(solutions[before], solution)
            cfi, rmsea = (row[name] - rows[before][name] for name in ("cfi.scaled", "rmsea.scaled"))
            row |= zip(_CHANGES, (test.scaled, test.df, test.pvalue, cfi, rmsea), strict=True)
            worse = cfi < -CFI_DROP or (rmsea > RMSEA_RISE and row["rmsea.scaled"] > CLOSE_FIT)
            row["holds"] = not (test.pvalue < SIGNIFICANCE and worse)
        before = step
    return pd.DataFrame(list(rows.values()), list(rows), [*_INDICES, *_CHANGES, "holds"])


def _means(solution: Solution) -> pd.DataFrame:
    """Each factor's mean less the first group's, in that group's standard deviations."""
    model = solution.model
    measured = {term.lhs for term in model.terms if term.op == "=~" and term.rhs in model.items}
    factors = [factor for factor in model.factors if factor in measured]
    places = [len(model.items) + model.factors.index(factor) for factor in factors]

    def gaps(values: np.ndarray) -> np.ndarray:
        implied = structure(model, values)
        means, variances = implied.means[..., places], implied.covariances[..., :1, places, places]
        return (means[..., 1:, :] - means[..., :1, :]) / np.sqrt(np.abs(variances))

    table = pd.DataFrame(
        [(factor, name) for name in solution.groups[1:] for factor in factors],
        columns=["factor", "group"],
    ).assign(est=np.nan, se=np.nan)
    if solution.usable:
        # Only terms that lead to a factor, or to what predicts one, can move its moments.
        kind, source, target = model.ends
        upstream = np.isin(target, [*places, *source[kind == PATH]]) & (kind <= INTERCEPT)
        upstream |= np.isin(source, places) & (kind == COVARIANCE)
        moving = np.setdiff1d(model.numbers[:, upstream], -1)
        steps = 1e-5 * solution.units[moving]
        moves = (model.numbers == moving[:, None, None]) * steps[:, None, None]
        slopes = np.array([gaps(solution.values + m) - gaps(solution.values - m) for m in moves])
        slopes = slopes.reshape(len(moving), len(table)) / (2 * steps[:, None])
        covariance = solution.leverage[moving] @ solution.inverse[:, moving] * solution.correction
        errors = np.sqrt(np.vecdot(slopes.T, slopes.T @ covariance))
        # Without an equal intercept, a mean is merely fixed at 0.
        anchored = [
            model.numbers[-1, model.terms.index(Term(f, "~1", "", value=0))] >= 0
            for f in table["factor"]
        ]
        table.loc[anchored, ["est", "se"]] = np.c_[gaps(solution.values).ravel(), errors][anchored]
    return table.assign(**wald(table))


def _problems(solutions: dict[str, Solution]) -> tuple[str, ...]:
    """Each problem once, with the first model that has it."""
    found: dict[str, str] = {}
    for step, solution in solutions.items():
        for problem in solution.problems:
            found.setdefault(problem.partition(":")[0], f"In the {step} model: {problem}")
    return tuple(found.values())


def _without_unit(solution: Solution) -> list[str]:
    """The factors of two-category items whose variances the answers leave open.

    Only differences between the items' difficulties tell a group's spread from its mean.
    """
    model, binary, found = solution.model, _binary_items(solution.model), []
    for number, factor in enumerate(model.factors, len(model.items)):
        variances = solution.implied.covariances[:, number, number]
        wild = not solution.usable or variances.max() > _WILD_RATIO * variances.min()
        if wild and {t.rhs for t in model.terms if (t.lhs, t.op) == (factor, "=~")} <= binary:
            found.append(factor)
    return found


def _binary_items(model: Model) -> set[str]:
    return set(np.compress((np.bincount(model.owners) == 1) & ~model.continuous, model.items))


def _assumptions(table: pd.DataFrame, model: Model, same_variance: list[str]) -> list[str]:
    notes = []
    if idle := table.index[table["df.diff"] == 0].tolist():
        notes.append(
            f"Equal {' and '.join(idle)} cannot be tested here, and are assumed: the model is "
            "equivalent to the one before it. A test of thresholds needs four categories."
        )
    if _binary_items(model):
        notes.append(
            "A two-category item's loading can be tested only together with its intercept, so both "
            "are first held equal in the intercepts model."
        )
    if same_variance:
        notes.append(
            f"The items of {listed(same_variance)} are too alike in difficulty to tell a group's "
            "spread from its mean, so the variance is taken to be the same in all groups."
        )
    return notes


def _verdict(
    level: str | None,
    unsound: bool,
    comparable: bool,
    differing: list,
    freed: list,
    unresolved: list,
) -> str:
    if unsound:
        return "Invariance cannot be judged, because a model has no sound solution."
    if level is None:
        return (
            "The model fits poorly even with nothing held equal, so the groups' means should not "
            "be compared. Improve the model first."
        )
    named = f"{listed(differing)} {'differs' if len(differing) == 1 else 'differ'} between groups"
    usual = ", though every step passes the usual cut-offs" if level == STEPS[-1] else ""
    if comparable and not differing:
        others = f"Apart from {listed(freed)}, the" if freed else "The"
        return f"{others} items measure alike in all groups, so the groups' means can be compared."
    if comparable:
        return (
            f"Partial invariance holds: {named}{usual}. With {listed(freed)} free, the groups' "
            "latent means can be compared; plain sums of the items are somewhat biased."
        )
    cause = (
        f"too many items of {listed(unresolved)} differ to tell the trait from the items{usual}"
        if unresolved
        else f"the steps hold only as far as the {level} model, and no few items account for that"
    )
    start = f"Invariance does not hold: {cause}."
    return f"{start} {named + ', and the' if differing else 'The'} means should not be compared."
