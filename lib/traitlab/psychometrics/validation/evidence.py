"""The evidence on a set of keyed scales: each alone, all together, and beside outside criteria."""

import textwrap
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr

from traitlab.core.errors import InputError, check_seed
from traitlab.core.progress import progress
from traitlab.data.answers import MIN_ROWS, as_numbers, check_answers
from traitlab.psychometrics.correlations.diagnostics import redundant_columns
from traitlab.psychometrics.keys import key_scale, keyed_items, reverse
from traitlab.psychometrics.models.cfa import CFA
from traitlab.psychometrics.people import beside
from traitlab.psychometrics.printing import decimals, left_out, listed, noted
from traitlab.psychometrics.reliability.composites import htmt
from traitlab.psychometrics.reliability.omega import check_bootstrap
from traitlab.psychometrics.scores import Norms, norms, score_scales
from traitlab.psychometrics.validation import verdicts
from traitlab.psychometrics.validation.fitting import fit_scales
from traitlab.psychometrics.validation.scale import ScaleEvidence, assess_scale
from traitlab.psychometrics.validation.verdicts import Finding

SMALLEST_GROUP = 50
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
    scores : DataFrame of shape (n_people, n_scales)
        Keyed means, which `norms` turns into T-scores and percentiles.
    correlations, htmt : DataFrame of shape (n_scales, n_scales)
    criteria : DataFrame by scale and criterion
    invariance : DataFrame by scale and step
    scales : dict of ScaleEvidence
        Each scale's own `fit`, `irt` and `invariance` results.
    group_sizes : Series
        Of the groups that were compared.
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
    modelled: list[Hashable]
    scores: pd.DataFrame
    norms: Norms | None
    correlations: pd.DataFrame
    htmt: pd.DataFrame
    criteria: pd.DataFrame
    invariance: pd.DataFrame
    scales: dict[Hashable, ScaleEvidence]
    group_sizes: pd.Series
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

    scales, findings = {}, {}
    keys = items["key"].copy()
    for name, own in progress(list(items.groupby("domain", sort=False)), "Scales"):
        findings[name] = verdicts.unusable(own.index[~varied[own.index]])
        usable = own.index[varied[own.index]]
        scales[name] = ScaleEvidence(pd.DataFrame(index=usable))
        if len(usable) < 2:
            findings[name].append(verdicts.single(len(usable)))
            continue
        checked = answers[usable]
        try:
            if keys[usable].hasnans:
                keys[usable] = _found_keys(name, checked, keys[usable], findings[name], notes)
            scales[name] = assess_scale(name, checked, keys[usable], group, bootstrap, seed)
        except InputError as refusal:
            findings[name].append(verdicts.refused(refusal))
            continue
        findings[name] += verdicts.redundant(redundant_columns(checked))
        findings[name] += verdicts.alone(scales[name])
        notes += [f"{name}: {note}" for note in scales[name].notes]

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
    for name in sound:
        others = means.means[[other for other in sound if other != name]]
        findings[name] += verdicts.among_others(name, scales[name], keyed, others, ratios)
        if group is not None:
            findings[name] += verdicts.across_groups(scales[name])

    fits = {name: scale.fit for name, scale in scales.items()} | {ALL_SCALES: model}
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
        fit=pd.DataFrame(
            {name: [fit.n, *fit.fit.reindex(FIT_INDICES)] for name, fit in fits.items() if fit},
            ["n", *FIT_INDICES],
        )
        .T.astype({"n": int})
        .rename_axis("scale"),
        model=model,
        modelled=modelled,
        scores=means.means,
        norms=norms(means.means) if means.means.count().max() >= MIN_ROWS else None,
        correlations=means.means.corr(),
        htmt=ratios,
        criteria=_criterion_correlations(means.means, criteria),
        invariance=pd.concat(tested, names=["scale", "step"]) if tested else pd.DataFrame(),
        scales=scales,
        group_sizes=pd.Series(dtype=int) if group is None else group.value_counts().sort_index(),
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


def _found_keys(
    name: Hashable,
    answers: pd.DataFrame,
    known: pd.Series,
    findings: list[Finding],
    notes: list[str],
) -> pd.Series:
    """Fill in the keys that are not known, so that they agree with those that are."""
    keying = key_scale(check_answers(answers, listwise=True, continuous=True), None)
    signs = pd.Series(keying.signs, known.index, float)
    notes.append(f"{name}: the keys of {listed(known.index[known.isna()])} come from the answers.")
    if known.isna().all():
        notes += [f"{name}: {note}" for note in keying.notes]
        findings += verdicts.flattered(keying)
    return known.fillna(signs * (np.sign((signs * known).sum()) or 1))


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
