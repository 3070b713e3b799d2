"""A validation's Method and Results paragraphs."""

from collections.abc import Callable, Mapping
from functools import partial
from importlib.metadata import version

import numpy as np
import pandas as pd

from traitlab.display.scales.tables import P, R, coefficient, number, pvalue, with_interval
from traitlab.display.scales.word import italic
from traitlab.psychometrics import printing
from traitlab.psychometrics.models.invariance import CFI_DROP, CLOSE_FIT, RMSEA_RISE
from traitlab.psychometrics.models.item_differences import SIGNIFICANCE, SMALL_EFFECT
from traitlab.psychometrics.printing import POOR_SRMR, bare
from traitlab.psychometrics.scores import MIN_ANSWERED
from traitlab.psychometrics.validation import verdicts as rules
from traitlab.psychometrics.validation.evidence import Evidence
from traitlab.psychometrics.validation.fitting import MOST_INCOMPLETE

type Sections = dict[str, list[str]]
_SMALL_NUMBERS = ["no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
in_words = partial(printing.in_words, most=60)  # a paper lists more than a summary does


def method(evidence: Evidence) -> Sections:
    """Describe what was done, and only that."""
    people = f"The analyses rest on the answers of {italic('N')} = {evidence.n:,} people."
    if len(sizes := evidence.group_sizes):
        groups = [f"{name} ({italic('n')} = {n:,})" for name, n in sizes.items()]
        people += f" The groups compared were {in_words(groups)}."
        if (others := evidence.n - sizes.sum()) > 0:
            people += f" The other {others:,} were left out of the invariance tests alone."
    lengths = evidence.items.groupby("domain", sort=False).size()
    scales = in_words(f"{name} ({_count(n, 'item')})" for name, n in lengths.items())
    n_reversed, (low, high) = int((evidence.items["key"] < 0).sum()), evidence.extremes
    measures = (
        f"We examined {_count(len(lengths), 'scale')}: {scales}. Answers ranged from {low:g} to "
        f"{high:g}, and {_count(n_reversed, 'item')} {'was' if n_reversed == 1 else 'were'} "
        "reverse-keyed. A person's score was the mean of the keyed answers, given that they "
        f"answered at least {MIN_ANSWERED:.0%} of the scale's items."
    )
    if found := evidence.found_keys:
        measures += f" The keys of {in_words(found)} were found in the answers, not set in advance."
    analyses = [_models(evidence), _coefficients(evidence), _groups(evidence), _rules()]
    return {
        "Participants": [people],
        "Measures": [measures],
        "Analyses": list(filter(None, analyses)),
    }


def results(evidence: Evidence, labels: Mapping[str, str]) -> Sections:
    """Report the figures. `labels` gives "Table 1" and so on for the tables and figures shown."""
    writers: dict[str, tuple[str, Callable[[Evidence, Mapping[str, str]], list[str]]]] = {
        "Items": ("items", _items),
        "Factor Structure": ("loadings", _structure),
        "Reliability": ("items", _reliability),
        "Relations Between the Scales": ("correlations", _relations),
        "Measurement Invariance": ("invariance", _invariance),
        "Outside Criteria": ("criteria", _criteria),
    }
    return {
        title: write(evidence, labels)
        for title, (needs, write) in writers.items()
        if needs in labels
    }


def _models(evidence: Evidence) -> str:
    fits = [fit for fit in (*(s.fit for s in evidence.scales.values()), evidence.model) if fit]
    if not fits:
        return ""
    text = "We fitted a one-factor model to each scale of three or more items"
    text += (
        ", and a model with correlated factors to the scales together." if evidence.model else "."
    )
    if any(fit.estimator == "WLSMV" for fit in fits):
        text += (
            " Ratings were treated as ordered categories, and the models were estimated from "
            "polychoric correlations by diagonally weighted least squares (WLSMV; Muthén, 1984), "
            "with robust standard errors and a scaled and shifted test statistic (Asparouhov & "
            "Muthén, 2010). Beside the scaled CFI and RMSEA we report the robust ones, which are "
            "comparable to those for continuous answers (Savalei, 2021)."
        )
    if any(fit.estimator == "MLR" for fit in fits):
        text += (
            " Models of continuous answers were estimated by maximum likelihood with robust "
            "standard errors and a scaled test statistic (MLR; Yuan & Bentler, 2000)."
        )
    text += " Each model used the people who answered all of its items"
    ways = {"pairwise": "pairwise correlations", "fiml": "full-information maximum likelihood"}
    if used := [way for name, way in ways.items() if any(fit.missing == name for fit in fits)]:
        text += f", or {in_words(used, 'or')} where that would have lost over {MOST_INCOMPLETE:.0%}"
    text += "."
    if any(scale.clusters for scale in evidence.scales.values()):
        text += (
            " Where one factor fitted imperfectly, we counted factors by parallel analysis (Horn, "
            "1965), with at least two if no single pair of items accounted for the misfit, and "
            "explored them by minimum-residual factoring with oblimin rotation."
        )
    if evidence.esem:
        text += (
            " Since the model of all scales fitted poorly, we also fitted an exploratory "
            "structural equation model (ESEM; Asparouhov & Muthén, 2009), rotated toward the "
            "scales."
        )
    if any(scale.irt for scale in evidence.scales.values()):
        text += (
            " Item parameters and information come from the graded response model (Samejima, "
            "1969), estimated by marginal maximum likelihood from all answers given."
        )
    unsound = evidence.verdicts["status"].isin([rules.FAILS, rules.UNJUDGED])
    if unsound.any() and not unsound.all():
        text += " A scale that failed by itself entered no further model."
    return text


def _coefficients(evidence: Evidence) -> str:
    text = "We estimated reliability by α (Cronbach, 1951) with its interval (Feldt, 1965)"
    fits = [scale.fit for scale in evidence.scales.values() if scale.fit and scale.omega >= 0]
    if fits:
        text += ", and by ω (McDonald, 1999) over the model-implied variance of the sum"
    if any(not fit.continuous for fit in fits):
        text += ", in its form for ordered answers (Green & Yang, 2009)"
    if evidence.reliability["omega.lower"].notna().any():
        text += f" and with a percentile interval from {evidence.bootstrap:,} bootstrap samples"
    text += (
        "."
        + " We also report the average variance extracted (Fornell & Larcker, 1981)." * bool(fits)
    )
    if not evidence.htmt.empty:
        text += (
            " Discriminant validity was judged by the heterotrait–monotrait ratio (Henseler et "
            "al., 2015), with geometric means (HTMT2; Roemer et al., 2021)."
        )
    return text


def _groups(evidence: Evidence) -> str:
    if evidence.invariance.empty:
        return ""
    steps = "loadings and then intercepts (Meredith, 1993)"
    if "thresholds" in evidence.invariance.index.get_level_values("step"):
        steps = "thresholds, loadings and intercepts, in that order (Wu & Estabrook, 2016)"
    return (
        "Measurement invariance was tested for each scale by fitting one factor in every group "
        f"and then equating {steps}. A step failed if its scaled difference test was significant "
        f"({P} < {bare(SIGNIFICANCE)}) and CFI fell by over {bare(CFI_DROP, 3)} or RMSEA rose by "
        f"over {bare(RMSEA_RISE, 3)} to above {bare(CLOSE_FIT)} (cf. Chen, 2007). Whether or not a "
        "step failed, items that differed significantly after Bonferroni correction, and by at "
        f"least {SMALL_EFFECT} standard deviations among people of equal trait, were then set free "
        "one by one, for a partially invariant model."
    )


def _rules() -> str:
    low, good = bare(rules.LEAST_RELIABILITY), bare(rules.GOOD_RELIABILITY)
    poor, close = bare(rules.POOR_CFI), bare(rules.GOOD_CFI)
    return (
        f"We called an item weak if its loading was under {bare(rules.WEAK_LOADING)}, and "
        f"reliability low under {good} and insufficient under {low}. Where the test of exact fit "
        f"rejected a model ({P} < .01), we called its fit poor if CFI was under {poor} or SRMR "
        f"over {bare(POOR_SRMR)}. We called it rough if CFI was under {close} (cf. Hu & Bentler, "
        f"1999), the robust CFI under {poor}, or SRMR over {bare(rules.GOOD_SRMR)} with the whole "
        f"interval of RMSEA over {bare(rules.POOR_RMSEA)}, and otherwise acceptable. All analyses "
        f"were run with traitlab {version('traitlab')}."
    )


def _items(evidence: Evidence, labels: Mapping[str, str]) -> list[str]:
    items = evidence.items
    return [
        f"{labels['items']} describes the items. Skew was {_span(items['skew'], number)}, and "
        f"excess kurtosis {_span(items['kurtosis'], number)}. Item–rest correlations were "
        f"{_span(items['item_rest'])}. "
        + (
            f"No item was skipped by more than {items['missing'].max():.1%} of the people."
            if items["missing"].max()
            else "Nobody skipped an item."
        )
    ]


def _structure(evidence: Evidence, labels: Mapping[str, str]) -> list[str]:
    loadings, bar = evidence.items["loading"], bare(rules.WEAK_LOADING)
    weak = loadings.index[loadings.round(2) < rules.WEAK_LOADING]
    shown = in_words(
        labels[name] for name in ("loadings", "loadings figure", "path diagram") if name in labels
    )
    text = f"Standardised loadings were {_span(loadings)} ({shown}), and "
    text += f"under {bar} for {in_words(weak)}." if len(weak) else f"none was under {bar}."
    return list(filter(None, [_alone(evidence, labels), _together(evidence, labels), text]))


def _alone(evidence: Evidence, labels: Mapping[str, str]) -> str:
    fit = evidence.fit[
        evidence.fit["pvalue.scaled"].notna() & evidence.fit.index.isin(evidence.scales)
    ]
    if fit.empty:
        return ""
    scales = {name: evidence.scales[name] for name in fit.index}
    grades = pd.Series([rules.fit_grade(scale.fit) for scale in scales.values()], fit.index)
    clauses = [
        f"{grade} for {in_words(own.index)}" for grade, own in grades.groupby(grades, sort=False)
    ]
    text = f"The fit of one factor was {'; '.join(clauses)} ({labels['fit']})"
    if len(fit) == 1:
        text += f", {_fit_figures(fit.iloc[0])}."
    else:
        text += (
            f". CFI was {_span(fit['cfi.scaled'])}, RMSEA {_span(fit['rmsea.scaled'])} and SRMR "
            f"{_span(fit['srmr'])}."
        )
    if empty := [name for name, scale in scales.items() if rules.unrelated(scale)]:
        text += (
            f" The items of {in_words(empty)} barely correlated, so fit says nothing in their "
            "favour."
        )
    for name, scale in scales.items():
        if scale.clusters and grades[name] in rules.MISFITS:
            groups, r = (
                _count(len(scale.clusters.groups), "group"),
                bare(scale.clusters.correlation),
            )
            text += f" The items of {name} fell into {groups} (disattenuated {R} = {r})."
    return text


def _together(evidence: Evidence, labels: Mapping[str, str]) -> str:
    if (model := evidence.model) is None:
        return ""
    omitted = [name for name in evidence.scales if name not in evidence.modelled]
    subject = f"model of all scales{f' but {in_words(omitted)}' if omitted else ''}"
    if not model.converged:
        return f"The {subject} had no solution."
    text = (
        f"The fit of the {subject} was {rules.fit_grade(model)} ({labels['fit']}), "
        f"{_fit_figures(model.fit)}."
    )
    if model.problems:
        text += " Its solution was not sound, so these figures should not be relied on."
    if esem := evidence.esem:
        homes = np.array(evidence.modelled, object)[esem.loadings.abs().to_numpy().argmax(axis=1)]
        strays = esem.loadings.index[homes != evidence.items["domain"][esem.loadings.index]]
        text += (
            f" With cross-loadings allowed (ESEM), it was {rules.fit_grade(esem)}, "
            f"{_fit_figures(esem.fit)}."
        )
        text += (
            f" Every item{f' but {in_words(strays)}' if len(strays) else ''} then loaded most on "
            "its own scale's factor."
        )
    return text


def _reliability(evidence: Evidence, labels: Mapping[str, str]) -> list[str]:
    table = evidence.reliability
    text = f"Coefficient α was {_span(table['alpha'])}"
    text += f", and ω was {_span(table['omega'])}" if table["omega"].notna().any() else ""
    text += f" ({labels['reliability']})."
    best = pd.Series({name: scale.reliability for name, scale in evidence.scales.items()}).dropna()
    low, bar = best[best.round(2) < rules.GOOD_RELIABILITY], bare(rules.GOOD_RELIABILITY)
    if len(low):
        text += (
            f" Reliability was under {bar} for "
            f"{in_words(f'{name} ({bare(value)})' for name, value in low.items())}."
        )
    elif len(best) > 1:
        text += (
            f" Every scale with an estimate reached {bar}."
            if len(best) < len(table)
            else f" Every scale reached {bar}."
        )
    if table["ave"].notna().any():
        text += f" The average variance extracted was {_span(table['ave'])}."
    if "information" in labels:
        text += f" {labels['information']} shows at which trait levels the scores are precise."
    return [text]


def _relations(evidence: Evidence, labels: Mapping[str, str]) -> list[str]:
    text = (
        f"Correlations between the scores were {_span(_pairs(evidence.correlations))} "
        f"({labels['correlations']})."
    )
    if len(ratios := _pairs(evidence.htmt)):
        high, bar = ratios[ratios >= rules.HIGH_HTMT], bare(rules.HIGH_HTMT)
        if len(high):
            pairs = in_words(
                f"{first} with {second} ({bare(value)})" for (first, second), value in high.items()
            )
            text += (
                f" The heterotrait–monotrait ratio reached {bar} for {pairs}, so these are hard to "
                "tell apart."
            )
        else:
            text += (
                f" The highest heterotrait–monotrait ratio was {bare(ratios.max())}, for "
                f"{in_words(ratios.idxmax())}, and so under the limit of {bar}."
            )
    return [text]


def _invariance(evidence: Evidence, labels: Mapping[str, str]) -> list[str]:
    tests = {name: scale.invariance for name, scale in evidence.scales.items() if scale.invariance}
    full = [name for name, test in tests.items() if test.comparable and not test.freed]
    text = f"{labels['invariance']} shows the invariance tests."
    text += f" All constraints held for {in_words(full)}." if full else ""
    for name, test in tests.items():
        differing = in_words(test.items.index[test.items["differs"]])
        passed = ", although every step met the cut-offs" if test.level == "intercepts" else ""
        if test.comparable and test.freed:
            text += (
                f" {name} was partially invariant, with {in_words(test.freed)} set free{passed}."
            )
        elif test.problems or test.level is None:
            text += (
                f" For {name}, no sound and fitting model was found, so we did not compare means."
            )
        elif not test.comparable:
            cause = f": {differing} differed between groups{passed}" if differing else ""
            text += (
                f" {name} was not even partially invariant{cause}. We did not compare its means."
            )
    if untested := [name for name in evidence.scales if name not in tests]:
        text += f" Invariance was not tested for {in_words(untested)}."
    if "means" in labels:
        means = pd.concat(
            {name: test.partial_means for name, test in tests.items() if test.comparable}
        )
        place = means["est"].abs().argmax()
        row, name = means.iloc[place], means.index[place][0]
        figure = with_interval(row["est"], row["ci.lower"], row["ci.upper"], number).replace(
            " [", ", 95% CI ["
        )
        text += (
            f" The {'largest ' * (len(means) > 1)}latent mean difference ({labels['means']}) was "
            f"on {name}, between the group “{row['group']}” and the group "
            f"“{tests[name].sizes.index[0]}”, {italic('d')} = {figure}."
        )
    return [text]


def _criteria(evidence: Evidence, labels: Mapping[str, str]) -> list[str]:
    table, clauses = evidence.criteria.dropna(), []
    for name, own in table.groupby(level="scale", sort=False):
        row = own.iloc[own["r"].abs().argmax()]
        figure = with_interval(row["r"], row["ci.lower"], row["ci.upper"]).replace(
            " [", ", 95% CI ["
        )
        clauses.append((abs(row["r"]), f"{name} with {row.name[1]} ({R} = {figure})"))
    strongest = [clause for _, clause in sorted(clauses, reverse=True)[:5]]
    text = (
        f"{labels['criteria']} gives the correlations with the criteria, which were "
        f"{_span(table['r'])}."
    )
    if len(table) > 1:
        text += (
            " Taking each scale's closest criterion, the strongest "
            f"{'was that' if len(strongest) == 1 else 'were those'} of {in_words(strongest)}."
        )
    return [text]


def _fit_figures(fit: pd.Series) -> str:
    p = pvalue(fit["pvalue.scaled"])
    value, low, high = fit[[f"rmsea{end}.scaled" for end in ("", ".ci.lower", ".ci.upper")]]
    rmsea = with_interval(value, low, high, partial(bare, digits=3))
    text = (
        f"χ²({fit['df']:.0f}) = {number(fit['chisq.scaled'], 1)}, {P} {'= ' * (p[0] != '<')}{p}, "
        f"CFI = {bare(fit['cfi.scaled'], 3)}, TLI = {bare(fit['tli.scaled'], 3)}, RMSEA = "
        f"{rmsea.replace(' [', ', 90% CI [')}, SRMR = {bare(fit['srmr'], 3)}"
    )
    if pd.isna(fit["cfi.robust"]):
        return text
    return (
        f"{text} (robust CFI = {bare(fit['cfi.robust'], 3)}, robust RMSEA = "
        f"{bare(fit['rmsea.robust'], 3)})"
    )


def _pairs(matrix: pd.DataFrame) -> pd.Series:
    return pd.Series(
        {(a, b): matrix.loc[a, b] for i, a in enumerate(matrix) for b in matrix.columns[i + 1 :]},
        dtype=float,
    ).dropna()


def _span(values: pd.Series, write: Callable[[float], str] = coefficient) -> str:
    low, high = write(values.min()), write(values.max())
    return low if low == high else f"between {low} and {high}"


def _count(n: int, thing: str) -> str:
    return f"{_SMALL_NUMBERS[n] if n < 10 else n} {thing}{'s' * (n != 1)}"
