"""The evidence on a set of keyed scales: each alone, all together, and beside outside criteria."""

import textwrap
from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr

from traitlab.core.errors import InputError, check_seed
from traitlab.core.progress import progress
from traitlab.data.answers import MIN_ROWS, as_numbers, check_answers
from traitlab.psychometrics.correlations.diagnostics import redundant_columns, sparse_categories
from traitlab.psychometrics.exploratory.efa import most_factors
from traitlab.psychometrics.keys import key_scale, keyed_items, reverse
from traitlab.psychometrics.models.cfa import CFA
from traitlab.psychometrics.models.esem import ESEM
from traitlab.psychometrics.people import beside
from traitlab.psychometrics.printing import decimals, left_out, listed, noted
from traitlab.psychometrics.reliability.composites import htmt
from traitlab.psychometrics.reliability.omega import check_bootstrap
from traitlab.psychometrics.scores import Norms, norms, score_scales
from traitlab.psychometrics.validation import verdicts
from traitlab.psychometrics.validation.fitting import Scales, explore_scales, fit_scales
from traitlab.psychometrics.validation.scale import ScaleEvidence, assess_scale, look_closer
from traitlab.psychometrics.validation.verdicts import Finding

SMALLEST_GROUP = 50
_MOST_EXPLORED = 60  # items
ALL_SCALES = "All scales"
FIT_INDICES = [
    *("chisq.scaled", "df", "pvalue.scaled", "cfi.scaled", "tli.scaled", "rmsea.scaled"),
    *("rmsea.ci.lower.scaled", "rmsea.ci.upper.scaled", "srmr", "cfi.robust", "rmsea.robust"),
]


@dataclass(frozen=True)
class Evidence:
    """What the answers say about each scale. A table that does not apply is empty.

    Attributes
    ----------
    verdicts : DataFrame by scale
        `status`, whether it `holds`, its `weak_items`, the `next_step`, and the whole `verdict`.
    findings : DataFrame
        Every fault behind the verdicts: `scale`, `status`, `fault`, `remedy` and `items`.
    items : DataFrame by item
        Its `domain` and `text`, its distribution, and its `loading` on its own scale's factor.
    reliability, fit : DataFrame by scale
        `fit` has one factor for each scale alone, and last the `model` of all.
    model : CFA or None
        Correlated factors of the `modelled` scales.
    esem : ESEM or None
        The same with cross-loadings, if `model` fits poorly.
    scores : DataFrame of shape (n_people, n_scales)
        Keyed means, which `norms` turns into T-scores and percentiles.
    correlations, htmt : DataFrame of shape (n_scales, n_scales)
    criteria : DataFrame by scale and criterion
    invariance : DataFrame by scale and step
    scales : dict of ScaleEvidence
        Each scale's own `fit`, `irt` and `invariance` results.
    group_sizes : Series
        Of the groups that were compared.
    found_keys : list
        The items whose keys were not given.
    n : int
        People who answered at least one item.
    extremes : (float, float)
        The lowest and the highest answer.
    """

    verdicts: pd.DataFrame
    findings: pd.DataFrame
    items: pd.DataFrame
    reliability: pd.DataFrame
    fit: pd.DataFrame
    model: CFA | None
    esem: ESEM | None
    modelled: list[Hashable]
    scores: pd.DataFrame
    norms: Norms | None
    correlations: pd.DataFrame
    htmt: pd.DataFrame
    criteria: pd.DataFrame
    invariance: pd.DataFrame
    scales: dict[Hashable, ScaleEvidence]
    group_sizes: pd.Series
    found_keys: list[Hashable]
    n: int
    extremes: tuple[float, float]
    bootstrap: int
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        figures = self.reliability[["items", "n", "alpha", "omega", "ave"]]
        paragraphs = [
            f"Validation of {len(self.items)} items, answered by {self.n:,} people",
            *(textwrap.fill(verdict, 88) for verdict in self.verdicts["verdict"]),
            decimals(figures.join(self.fit[["cfi.scaled", "rmsea.scaled", "srmr"]])),
            noted(self.notes),
        ]
        return "\n\n".join(filter(None, paragraphs))


def gather(
    answers: pd.DataFrame,
    items: pd.DataFrame,
    group: pd.Series | None,
    criteria: pd.DataFrame | None,
    bootstrap: int,
    seed: int,
) -> Evidence:
    """Run every analysis that applies, and judge each scale; `validate` describes the arguments."""
    check_bootstrap(bootstrap)
    check_seed(seed)
    given, items = items, keyed_items(items, answers)
    notes = [f"{len(given) - len(items)} items have no scale."] if len(given) > len(items) else []
    group = _groups(group, answers, notes)
    criteria = _criteria(criteria, answers)
    answers = as_numbers(answers[items.index])
    varied = answers.nunique() > 1
    if not varied.any():
        raise InputError(
            "No item has answers that vary. Check that `items` names the right columns."
        )
    # Codes that are not answers are refused outright, since they would spoil every table.
    check_answers(answers.loc[:, varied], min_items=1, continuous=True)
    notes += left_out(answers, listwise=False)

    unkeyed = items.index[items["key"].isna() & varied].tolist()
    scales, findings, keys = {}, {}, items["key"].copy()
    for name, own in progress(list(keys.groupby(items["domain"], sort=False)), "Scales"):
        usable = own.index[varied[own.index]]
        scales[name], findings[name] = _judge_alone(
            name, answers[usable], own[usable], group, bootstrap, seed
        )
        findings[name] += verdicts.unusable(own.index.difference(usable, sort=False))
        keys[usable] = scales[name].items["key"]
        notes += [f"{name}: {note}" for note in scales[name].notes]
    notes += _incomplete(scales, answers) + sparse_categories(answers.loc[:, varied])

    items = items.assign(key=keys)
    scored = items[varied].groupby("domain").filter(lambda own: not own["key"].hasnans)
    if scored.empty:
        raise InputError("No scale could be keyed. Give each item's `key`: 1, or -1 if reversed.")
    means = score_scales(answers, scored)
    notes += means.notes
    by_scale = scored.groupby("domain")["key"]
    keyed = pd.concat([reverse(answers[own.index], own) for _, own in by_scale], axis=1)
    sound = [name for name, found in findings.items() if verdicts.usable(found)]
    model, modelled = _joint_model(scales, sound, keyed, notes)
    ratios = pd.DataFrame()
    if model and model.converged:
        ratios = htmt(model).set_axis(modelled).set_axis(modelled, axis=1)
    explored = _explored(model, {name: scales[name].items.index for name in modelled}, keyed, seed)
    for name in sound:
        others = means.means[[other for other in sound if other != name]]
        findings[name] += verdicts.among_others(name, scales[name], keyed, others, ratios)
        if group is not None:
            findings[name] += verdicts.across_groups(scales[name])

    tested = {name: s.invariance.table for name, s in scales.items() if s.invariance}
    described = items.reindex(columns=["domain", "text", "key"])
    statistics = pd.concat([scale.items for scale in scales.values()])
    return Evidence(
        verdicts=pd.DataFrame.from_dict(
            {name: verdicts.verdict(name, scales[name], findings[name]) for name in scales}, "index"
        ).rename_axis("scale"),
        findings=pd.DataFrame(
            [(name, *finding) for name, found in findings.items() for finding in found],
            columns=["scale", *Finding._fields],
        ),
        items=described.join(statistics.drop(columns="key", errors="ignore")),
        reliability=_reliabilities(scales, means.means),
        fit=_fit_table(scales, model, explored),
        model=model,
        esem=explored,
        modelled=modelled,
        scores=means.means,
        norms=norms(means.means) if means.means.count().max() >= MIN_ROWS else None,
        correlations=means.means.corr(),
        htmt=ratios,
        criteria=_criterion_correlations(means.means, criteria),
        invariance=pd.concat(tested, names=["scale", "step"]) if tested else pd.DataFrame(),
        scales=scales,
        group_sizes=pd.Series(dtype=int) if group is None else group.value_counts().sort_index(),
        found_keys=unkeyed,
        n=int(answers.notna().any(axis=1).sum()),
        extremes=(answers.min(axis=None), answers.max(axis=None)),
        bootstrap=bootstrap,
        notes=tuple(notes),
    )


def _groups(group: pd.Series | None, answers: pd.DataFrame, notes: list[str]) -> pd.Series | None:
    """Line the groups up with the answers, and blank those too small to be fitted."""
    if group is None:
        return None
    if isinstance(group, str) and group in answers:
        group = answers[group]
    group = beside(group, answers, "group")
    if not isinstance(group, pd.Series):
        raise InputError("`group` must be one column. Give a Series, such as people['gender'].")
    group = group.mask(group.astype(str).str.strip() == "")
    small = group.notna() & ~group.isin(
        group.value_counts().loc[lambda n: n >= SMALLEST_GROUP].index
    )
    if group[~small].nunique() < 2:
        notes.append(
            f"Invariance was not tested, since it needs two groups of {SMALLEST_GROUP} people or "
            "more."
        )
        return None
    reasons = {
        "have no group": group.isna().sum(),
        f"are in groups of under {SMALLEST_GROUP}": small.sum(),
    }
    notes += [
        f"{n:,} people {why}, and were left out of the invariance tests alone."
        for why, n in reasons.items()
        if n
    ]
    group = group.mask(small)
    return group.cat.remove_unused_categories() if group.dtype == "category" else group


def _criteria(criteria: pd.DataFrame | None, answers: pd.DataFrame) -> pd.DataFrame:
    if criteria is None:
        return answers[[]]
    criteria = pd.DataFrame(beside(criteria, answers, "criteria"))
    for name in criteria.columns.unique():
        try:
            check_answers(criteria[[name]], min_items=1, continuous=True)
        except InputError as refusal:
            raise InputError(f"The criterion {name!r} cannot be correlated. {refusal}") from None
    return as_numbers(criteria)


def _judge_alone(
    name: Hashable,
    answers: pd.DataFrame,
    keys: pd.Series,
    group: pd.Series | None,
    bootstrap: int,
    seed: int,
) -> tuple[ScaleEvidence, list[Finding]]:
    """Assess one scale. What keeps it from being judged is a finding, and stops no other scale."""
    if len(keys) < 2:
        return ScaleEvidence(keys.fillna(1).to_frame()), [verdicts.single(len(keys))]
    findings, notes = [], []
    try:
        for sentence in redundant_columns(answers):
            raise InputError(sentence)
        if keys.hasnans:
            keying = key_scale(check_answers(answers, listwise=True, continuous=True), None)
            notes.append(f"The keys of {listed(keys.index[keys.isna()])} come from the answers.")
            if keys.isna().all():
                findings, notes = verdicts.flattered(keying), [*notes, *keying.notes]
            found = pd.Series(keying.signs, keys.index)
            keys = keys.fillna(found * (np.sign((found * keys).sum()) or 1))
        scale = assess_scale(name, answers, keys, bootstrap, seed)
    except InputError as refusal:
        return ScaleEvidence(keys.to_frame()), [verdicts.refused(refusal)]
    scale, findings = replace(scale, notes=tuple(notes)), findings + verdicts.alone(scale)
    return look_closer(name, scale, answers, group) if verdicts.usable(
        findings
    ) else scale, findings


def _incomplete(scales: dict[Hashable, ScaleEvidence], answers: pd.DataFrame) -> list[str]:
    n = answers.notna().any(axis=1).sum()
    lost = [f"{n - scale.n:,} for {name}" for name, scale in scales.items() if 0 < scale.n < n]
    return (
        [f"Skipped items leave people out of reliability and fit: {listed(lost)}."] if lost else []
    )


def _explored(model: CFA | None, scales: Scales, keyed: pd.DataFrame, seed: int) -> ESEM | None:
    """See whether cross-loadings account for a poor fit."""
    n_items = sum(map(len, scales.values()))
    if (
        verdicts.fit_grade(model) != "poor"
        or n_items > _MOST_EXPLORED
        or len(scales) >= most_factors(n_items)
    ):
        return None
    fit = explore_scales(scales, keyed, seed)
    return fit if fit.converged and not fit.problems else None


def _fit_table(
    scales: dict[Hashable, ScaleEvidence], model: CFA | None, explored: ESEM | None
) -> pd.DataFrame:
    fits = [
        *((name, scale.fit) for name, scale in scales.items()),
        (ALL_SCALES, model),
        (f"{ALL_SCALES}, ESEM", explored),
    ]
    rows = {name: [fit.n, *fit.fit.reindex(FIT_INDICES)] for name, fit in fits if fit}
    table = pd.DataFrame(list(rows.values()), list(rows), ["n", *FIT_INDICES], float)
    return table.astype({"n": int}).rename_axis("scale")


def _joint_model(
    scales: dict[Hashable, ScaleEvidence],
    sound: list[Hashable],
    keyed: pd.DataFrame,
    notes: list[str],
) -> tuple[CFA | None, list[Hashable]]:
    """Fit the scales together, apart from those that failed alone and would distort the rest."""
    if len(sound) < 2:
        return None, []
    try:
        model = fit_scales({name: scales[name].items.index for name in sound}, keyed)
    except InputError as refusal:
        notes.append(f"The scales were not fitted together. {refusal}")
        return None, []
    if omitted := [name for name in scales if name not in sound]:
        notes.append(f"The model of all scales leaves out {listed(omitted)}, as unsound alone.")
    if verdicts.fit_grade(model) == "poor":
        notes.append(
            f"Together the scales fit poorly (CFI {model.fit['cfi.scaled']:.2f}, SRMR "
            f"{model.fit['srmr']:.2f}), so items also reflect other scales or one another."
        )
    notes += [f"{ALL_SCALES}: {problem}" for problem in model.problems]
    return model, sound


def _reliabilities(scales: dict[Hashable, ScaleEvidence], means: pd.DataFrame) -> pd.DataFrame:
    rows = [
        (
            len(s.items),
            s.n,
            s.mean_correlation,
            s.alpha,
            *s.alpha_interval,
            s.omega,
            *s.omega_interval,
            s.ave,
        )
        for s in scales.values()
    ]
    coefficients = [
        f"{name}{end}" for name in ("alpha", "omega") for end in ("", ".lower", ".upper")
    ]
    columns = ["items", "n", "mean_correlation", *coefficients, "ave"]
    table = pd.DataFrame(rows, pd.Index(list(scales), name="scale"), columns)
    return table.assign(mean=means.mean(), sd=means.std())


def _criterion_correlations(means: pd.DataFrame, criteria: pd.DataFrame) -> pd.DataFrame:
    """Pearson correlations, with Fisher's intervals."""
    index = pd.MultiIndex.from_product(
        [means.columns, criteria.columns], names=["scale", "criterion"]
    )
    pairs = [np.c_[means[scale], criteria[criterion]] for scale, criterion in index]
    r = np.array([pd.DataFrame(pair).corr(min_periods=MIN_ROWS).iloc[0, 1] for pair in pairs])
    r, n = (
        r.clip(-1 + 1e-12, 1 - 1e-12),
        np.array([np.isfinite(p).all(axis=1).sum() for p in pairs]),
    )
    df = (n - 2).clip(2)
    z, margin = np.arctanh(r), ndtri(0.975) / np.sqrt(df - 1)
    table = {"r": r, "ci.lower": np.tanh(z - margin), "ci.upper": np.tanh(z + margin)}
    table["pvalue"] = 2 * stdtr(df, -np.abs(r) * np.sqrt(df / (1 - r**2)))
    return pd.DataFrame(table | {"n": n}, index)
