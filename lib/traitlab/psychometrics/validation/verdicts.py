"""The rules by which a scale is judged. Each finding has a gravity, a fault and a remedy."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from traitlab.psychometrics.keys import Keying
from traitlab.psychometrics.models.cfa import CFA
from traitlab.psychometrics.models.esem import ESEM
from traitlab.psychometrics.printing import POOR_SRMR, bare, in_words, listed
from traitlab.psychometrics.validation.scale import Clusters, ScaleEvidence

HOLDS, RESERVED, REVISE = "holds up", "holds up with reservations", "needs revision"
FAILS, UNJUDGED = "fails", "cannot be judged"
MISFITS = ("rough", "poor")
_GRAVITY = [HOLDS, RESERVED, REVISE, FAILS, UNJUDGED]

LEAST_RELIABILITY, GOOD_RELIABILITY = 0.60, 0.70
WEAK_LOADING = 0.40
POOR_CFI, GOOD_CFI, POOR_RMSEA, GOOD_SRMR = 0.90, 0.95, 0.08, 0.05
HIGH_HTMT = 0.85
FEW_PEOPLE = 200
_UNRELATED = 0.10  # a mean correlation of items
_ONE_TOTAL = 0.70  # the general factor's share of a total of correlated groups of items
_FAULTS_IN_A_VERDICT = 3


class Finding(NamedTuple):
    """`fault` is a clause about the scale and `remedy` an imperative; `items` are the weak ones."""

    status: str
    fault: str
    remedy: str
    items: tuple[Hashable, ...] = ()


def verdict(name: Hashable, scale: ScaleEvidence, findings: list[Finding]) -> dict[str, object]:
    """Put a scale's findings into words, the gravest first."""
    findings = sorted(findings, key=lambda finding: -_GRAVITY.index(finding.status))
    status, shown = findings[0].status if findings else HOLDS, findings[:_FAULTS_IN_A_VERDICT]
    weak = list(dict.fromkeys(item for finding in findings for item in finding.items))
    faults = [finding.fault for finding in shown]
    if not findings:
        faults = ["one factor fits, and no item is weak"]
        faults += ["it measures alike in the groups"] if scale.invariance else []
    elif unnamed := [item for item in weak if not any(item in f.items for f in shown)]:
        faults.append(f"{in_words(unnamed)} also {_verb(unnamed, 'needs', 'need')} a look")
    remedies = "; ".join(dict.fromkeys(finding.remedy for finding in shown))
    remedies = remedies or "use it as it is, and confirm it in a new sample"
    step = f"{remedies[0].upper()}{remedies[1:]}."
    symbol = "ω" if scale.reliability == scale.omega else "α"
    figure = "" if np.isnan(scale.reliability) else f" ({symbol} = {bare(scale.reliability)})"
    return {
        "status": status,
        "holds": status in (HOLDS, RESERVED),
        "weak_items": ", ".join(map(str, weak)),
        "next_step": step,
        "verdict": f"{name} {status}{figure}: {'; '.join(faults)}. {step}",
    }


def usable(findings: list[Finding]) -> bool:
    """Whether a scale measures enough to be compared with other scales and across groups."""
    return not any(finding.status in (FAILS, UNJUDGED) for finding in findings)


def alone(scale: ScaleEvidence) -> list[Finding]:
    """Judge a scale by its own answers."""
    reliability, fails = round(scale.reliability, 2), _fails(scale)
    if miskeyed := _miskeyed(scale, FAILS if fails else REVISE):
        return miskeyed  # nothing else can be read until the keys are right
    weak = _weak_items(scale)
    if unrelated(scale):
        fault = f"its items share next to nothing (mean r = {bare(scale.mean_correlation)})"
        if scale.fit and scale.fit.fit["pvalue.scaled"] > 0.05:
            fault += ", so one factor fits only because there is nothing to explain"
        remedy = "do not score it; check the keys, and otherwise write new items"
        return [Finding(FAILS, fault, remedy, tuple(scale.items.index))]

    findings = _structure(scale)
    if scale.clusters and any(finding.status == REVISE for finding in findings):
        # One factor gives low loadings to whole groups of sound items.
        weak = weak.drop([i for group in scale.clusters.groups for i in group], errors="ignore")
    elif fails or reliability < GOOD_RELIABILITY:
        findings.insert(0, _unreliable(scale, FAILS if fails else REVISE))
    if fails:
        findings[0] = findings[0]._replace(status=FAILS)
    if len(weak):
        values = ", ".join(map(bare, weak[:8]))
        kind = "loading" if scale.items["loading"].notna().any() else "item-rest correlation"
        fault = f"{in_words(weak.index)} {_verb(weak, 'is', 'are')} weak"
        fault += f" ({kind}{'s' * (len(weak) > 1)} {values})" if len(weak) <= 8 else ""
        status = REVISE if len(weak) > len(scale.items) / 3 else RESERVED
        remedy = f"rewrite or replace {'the weak items' if len(weak) > 2 else in_words(weak.index)}"
        findings.insert(
            min(1, sum(f.status != RESERVED for f in findings)),
            Finding(status, fault, remedy, tuple(weak.index)),
        )
    if len(scale.items) < 4 and not fails:
        fault = f"with {len(scale.items)} items, it cannot be tested whether they measure one thing"
        findings.append(Finding(RESERVED, fault, "lengthen it to at least four items"))
    if scale.n < FEW_PEOPLE:
        fault = f"with only {scale.n} people, these figures are rough"
        findings.append(
            Finding(RESERVED, fault, f"repeat the test with {FEW_PEOPLE} people or more")
        )
    return findings


def among_others(
    name: Hashable,
    scale: ScaleEvidence,
    keyed: pd.DataFrame,
    others: pd.DataFrame,
    ratios: pd.DataFrame,
) -> list[Finding]:
    """Judge whether a scale, and each of its items, is distinct from the `others`' scores."""
    findings = []
    if name in ratios and (own := ratios[name].drop(name)).max() >= HIGH_HTMT:
        fault = f"it can hardly be told from {own.idxmax()} (HTMT = {bare(own.max())})"
        remedy = (
            "unless the two are meant to be alike, merge them or write items that separate them"
        )
        return [Finding(RESERVED, fault, remedy)]
    both = pd.DataFrame(np.c_[keyed[scale.items.index], others]).corr().abs().to_numpy()
    elsewhere = pd.DataFrame(
        both[: len(scale.items), len(scale.items) :], scale.items.index, others.columns
    )
    margin = elsewhere.max(axis=1) - scale.items["item_rest"].clip(0.2)
    if (strays := margin.index[margin > max(0.05, 2 / np.sqrt(scale.n))]).size:
        homes = in_words(elsewhere.loc[strays].idxmax(axis=1).unique(), "or")
        fault = (
            f"{in_words(strays)} {_verb(strays, 'goes', 'go')} more with {homes} than with this "
            "scale"
        )
        findings.append(
            Finding(RESERVED, fault, f"reword or move {in_words(strays)}", tuple(strays))
        )
    return findings


def across_groups(scale: ScaleEvidence) -> list[Finding]:
    """Judge whether the groups' means may be compared."""
    test = scale.invariance
    if len(scale.items) < 3:
        return []
    if test is None:
        return [
            Finding(
                RESERVED, "its invariance could not be tested", "compare the groups with caution"
            )
        ]
    if test.comparable and not test.freed:
        return []
    if test.comparable:
        fault = (
            f"{in_words(test.freed)} {_verb(test.freed, 'works', 'work')} differently across groups"
        )
        return [Finding(RESERVED, fault, "compare groups by the partial model's latent means")]
    fault = "it does not measure alike in the groups"
    if test.problems or test.level is None:
        fault = "it could not be shown to measure alike in the groups"
    elif (differing := test.items.index[test.items["differs"]]).size:
        fault += f" ({in_words(differing)} {_verb(differing, 'differs', 'differ')})"
    return [Finding(RESERVED, fault, "do not compare the groups' means")]


def fit_grade(model: CFA | ESEM | None) -> str:
    """Put a model's fit into a word; misfit that chance explains is "not rejected"."""
    if model is None or np.isnan((fit := model.fit)["pvalue.scaled"]):
        return "untested"
    poor = fit["srmr"] > POOR_SRMR or fit["cfi.scaled"] < POOR_CFI
    loose = fit["cfi.scaled"] < GOOD_CFI or fit["cfi.robust"] < POOR_CFI
    # Alone, RMSEA condemns almost any short scale.
    loose |= fit["rmsea.ci.lower.scaled"] > POOR_RMSEA and fit["srmr"] > GOOD_SRMR
    if not (poor or loose):
        return "acceptable"
    return "not rejected" if fit["pvalue.scaled"] >= 0.01 else "poor" if poor else "rough"


def unrelated(scale: ScaleEvidence) -> bool:
    """Whether the items are noise, as far as these answers show."""
    mostly_weak = len(_weak_items(scale)) >= len(scale.items) / 2
    return (
        scale.mean_correlation < _UNRELATED
        and mostly_weak
        and _fails(scale)
        and not scale.clusters
        and not _miskeyed(scale, FAILS)
    )


def _fails(scale: ScaleEvidence) -> bool:
    # With few people, unrelated items can reach any reliability; their interval gives them away.
    return not (round(scale.reliability, 2) >= LEAST_RELIABILITY and scale.alpha_interval[0] > 0)


def unusable(items: pd.Index) -> list[Finding]:
    """Name the items whose answers are all alike, or absent."""
    fault = f"{in_words(items)} had no answers that vary and {_verb(items, 'was', 'were')} left out"
    return [Finding(RESERVED, fault, f"replace {in_words(items)}", tuple(items))] * bool(len(items))


def single(n_items: int) -> Finding:
    fault = "one item has no reliability to estimate" if n_items else "it has no usable item"
    return Finding(UNJUDGED, fault, "give it at least three items")


def refused(refusal: Exception) -> Finding:
    cause, _, remedy = str(refusal).rstrip(".").rpartition(". ")
    return Finding(UNJUDGED, _clause(cause or remedy), _clause(remedy) if cause else "correct that")


def flattered(keying: Keying) -> list[Finding]:
    """Object to keys that were found in the answers and do not carry over to other people."""
    if not keying.problems:
        return []
    fault = f"with keys found in other people's answers, α is only {bare(keying.fair_alpha)}"
    status = FAILS if keying.fair_alpha < LEAST_RELIABILITY else RESERVED
    return [Finding(status, fault, "give the keys that the items were written with")]


def _miskeyed(scale: ScaleEvidence, status: str) -> list[Finding]:
    table = scale.items
    if scale.fit is None or table["loading"].hasnans:
        against = table.index[table["item_rest"] < -max(0.2, 3 / np.sqrt(scale.n))]
        against = against[1:] if len(table) == 2 else against
    else:
        against = table.index[table["loading"] < -np.maximum(0.25, 3 * table["se"])]
        # One factor can also set two unrelated groups of items against each other.
        between = scale.fit.correlations.loc[against, table.index.drop(against)]
        against = against[between.mean(axis=1) < -max(0.1, 2 / np.sqrt(scale.n))]
    if against.empty:
        return []
    backward = table["key"] < 0
    opposed = table.index.isin(against)
    if backward.any() and ((opposed == backward).all() or (opposed != backward).all()):
        fault = "its reverse-keyed items run against the others, as if they were reversed twice"
        remedy = "if the answers are already reversed, set every key to 1 and run this again"
        return [Finding(status, fault, remedy, tuple(table.index[backward]))]
    fault = f"as keyed, {in_words(against)} {_verb(against, 'runs', 'run')} against the rest"
    remedy = f"check the key{'s' * (len(against) > 1)} of {in_words(against)} and run this again"
    return [Finding(status, fault, remedy, tuple(against))]


def _weak_items(scale: ScaleEvidence) -> pd.Series:
    """The loadings of the weak items or, without a factor, what they share with the rest."""
    loadings = scale.items["loading"]
    if loadings.notna().all():
        return loadings[loadings.round(2) < WEAK_LOADING]
    return scale.items["item_rest"].loc[lambda r: r < 0.2]


def _unreliable(scale: ScaleEvidence, status: str) -> Finding:
    fault = "its scores are too unreliable to use" if status == FAILS else "its reliability is low"
    now, length = scale.reliability, len(scale.items)
    # Spearman and Brown's prophecy.
    stretch = GOOD_RELIABILITY * (1 - now) / ((1 - GOOD_RELIABILITY) * max(now, 0.01))
    more = math.ceil(length * (stretch - 1))
    if not 0 < more <= 2 * length:
        return Finding(status, fault, "write items that are closer to the trait")
    goal = bare(GOOD_RELIABILITY)
    return Finding(
        status, fault, f"add about {more} similar item{'s' * (more > 1)} to reach {goal}"
    )


def _structure(scale: ScaleEvidence) -> list[Finding]:
    """Judge whether one factor fits, and if not say what stands in its way."""
    if scale.fit is None:
        return []
    if np.isnan(scale.omega):
        fault = "one factor has no proper solution"
        return [Finding(REVISE, fault, "look for near-duplicate or unrelated items")]
    fit, grade = scale.fit.fit, fit_grade(scale.fit)
    if grade not in MISFITS:
        return []
    if scale.clusters:
        return [_clustered(scale.clusters, scale.items["key"])]
    indices = (
        f"CFI = {bare(fit['cfi.scaled'])}, RMSEA = {bare(fit['rmsea.scaled'])}, SRMR = "
        f"{bare(fit['srmr'])}"
    )
    fault = f"one factor fits {'poorly' if grade == 'poor' else 'only roughly'} ({indices})"
    remedy = "model its residual correlations, or look at its items with `efa`"
    suggested = scale.fit.modification_indices.query("op == '~~' and epc > 0")
    if len(suggested):
        pair = " and ".join(suggested.iloc[0][["lhs", "rhs"]])
        fault += f", most of all because {pair} have more in common than the trait"
        remedy = f"check {pair} for overlapping content"
    return [Finding(REVISE if grade == "poor" else RESERVED, fault, remedy)]


def _clustered(clusters: Clusters, keys: pd.Series) -> Finding:
    count, r = len(clusters.groups), clusters.correlation
    general = count * r / (1 + (count - 1) * r) if r > 0 else 0
    directions = [keys[group].mean() for group in clusters.groups]
    if count == 2 and abs(directions[0] - directions[1]) >= 1.6:
        fault = f"its forward and reversed items form two factors (r = {bare(r)})"
        if r >= 0.4:
            return Finding(RESERVED, fault, "allow for a wording factor in latent models")
        return Finding(
            REVISE,
            fault,
            "check for careless answers, and that the reversed items mean the opposite",
        )
    named = " | ".join(listed(group, 5) for group in clusters.groups) if count <= 3 else ""
    detail = f"{named + '; ' if named else ''}r = {bare(r)}"
    if general >= _ONE_TOTAL:
        fault = f"its items form {count} related groups ({detail})"
        return Finding(
            RESERVED, fault, "use the total, but treat the groups as facets in latent models"
        )
    fault = f"it measures {count} different things ({detail})"
    return Finding(REVISE, fault, "score the groups apart, or keep the one that you mean")


def _verb(subjects: Sequence | pd.Index | pd.Series, singular: str, plural: str) -> str:
    return singular if len(subjects) == 1 else plural


def _clause(sentence: str) -> str:
    """Lower a sentence's first letter, unless it begins with a name such as N1."""
    first = sentence.split()[0]
    return sentence[0].lower() + sentence[1:] if first.isalpha() and first.istitle() else sentence
