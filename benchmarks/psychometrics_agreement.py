"""Random models and samples, fitted by traitlab and by lavaan."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri

import traitlab as tl
from traitlab.psychometrics.models.esem import ROTATIONS
from traitlab.psychometrics.models.fit_indices import NAMES

R_SCRIPT = Path(__file__).with_name("psychometrics.R")
TOLERANCE = 0.001
INDICES = [name for name in NAMES if name != "chisq.shift.parameter"]
KINDS = (
    "one factor",
    "correlated factors",
    "cross-loadings",
    "correlated residuals",
    "fixed loadings",
    "shared labels",
    "constrained covariances",
    "marker variables",
    "orthogonal",
    "bifactor",
    "second order",
    "two indicators",
    "regressions",
    "covariates",
)
# Their number shares no divisor with that of the kinds. lavaan takes longest for the last ones.
ANALYSES = (
    *("ordinal", "ordinal and continuous", "MLR", "FIML") * 4,
    *("ordinal and continuous", "ESEM", "groups", "ESEM", "groups", "ESEM"),
    *("invariance", "partial invariance", "MLR invariance"),
)


def draw_case(seed: int) -> tuple[dict, pd.DataFrame]:
    """A model of the kind that `seed` selects, and answers that it fits only roughly."""
    rng = np.random.default_rng(seed)
    kind, analysis = KINDS[seed % len(KINDS)], ANALYSES[seed % len(ANALYSES)]
    stepwise, rotation = "invariance" in analysis, str(rng.choice(ROTATIONS))
    if stepwise:
        kind = str(rng.choice(["one factor", "correlated factors"], p=[0.75, 0.25]))
    if analysis == "ESEM":
        kind = "bifactor" if rotation == "bifactor" else "correlated factors"
    hierarchical = kind in ("bifactor", "second order", "regressions")
    n_factors = 1 if kind == "one factor" else rng.integers(2 + hierarchical, 4 - stepwise)
    sizes = rng.integers(
        3 + (stepwise or analysis == "ESEM"), 7 if n_factors == 1 else 5, n_factors
    )
    if kind == "two indicators":
        sizes[0] = 2
    factor_of = np.repeat(np.arange(n_factors), sizes)
    n_items, starts = len(factor_of), sizes.cumsum() - sizes
    loadings = rng.uniform(0.45, 0.85, n_items)
    if kind not in ("fixed loadings", "shared labels", "marker variables"):
        loadings *= rng.choice([1, -1], n_items, p=[0.75, 0.25])

    n_groups = 2 if stepwise or analysis == "groups" else 1
    n_groups += stepwise and n_factors == 1 and rng.random() < 0.3
    n = n_groups * int(np.exp(rng.uniform(np.log(150), np.log(800))))
    group = np.sort(rng.choice(n_groups, n, p=rng.dirichlet(np.full(n_groups, 20))))
    general, shared = rng.normal(size=(n, 1)), rng.uniform(0.55, 0.8, n_factors)[factor_of]
    if kind == "bifactor":
        shared = rng.uniform(0.5, 0.85, n_items)
    specific = rng.normal(size=(n, n_factors))[:, factor_of]
    latent = loadings * (shared * general + np.sqrt(1 - shared**2) * specific)
    latent += np.sqrt(1 - loadings**2) * rng.normal(size=(n, n_items))
    latent += rng.normal(size=(n, 3)) @ rng.normal(0, 0.1, (3, n_items))  # minor factors
    latent += (loadings * rng.normal(0, 0.2, (3, 1)) + rng.normal(0, 0.08, (3, n_items)))[group]

    categories = rng.integers(2 + stepwise, 7, n_items if rng.random() < 0.4 else 1)
    answers = pd.DataFrame()
    for item, count in enumerate(np.broadcast_to(categories, n_items)):
        cuts = ndtri(rng.dirichlet(np.full(count, 8)).cumsum()[:-1])
        answers[f"x{item + 1}"] = np.searchsorted(cuts, latent[:, item]) + 1
    names, by_likelihood = list(answers.columns), "ML" in analysis
    by_likelihood |= analysis in ("groups", "ESEM") and rng.random() < 0.4
    mixed = analysis == "ordinal and continuous" or (by_likelihood and rng.random() < 0.5)
    continuous = [name for name in names[1:] if mixed and rng.random() < 0.4]
    for name in continuous:  # a little skewed, in units of their own
        scores = latent[:, names.index(name)]
        answers[name] = ((scores + 0.08 * scores**2 + 3) * rng.uniform(0.7, 3)).round(3)
    if kind == "covariates":
        extra = general * [0.5, 0.3, 0.4] + rng.normal(size=(n, 3)) + [0, 1, 2]
        answers[["z1", "z2", "y"]] = extra.round(3)
        continuous += ["z1", "z2", "y"]
    missing = "fiml" if by_likelihood else "pairwise"
    if analysis == "MLR" or (analysis != "FIML" and rng.random() < 0.6):
        missing = "listwise"
    rate = 0.01 if missing == "listwise" else rng.uniform(0.02, 0.2)
    # lavaan takes minutes once there are hundreds of patterns of gaps.
    skippable = rng.permutation(answers.shape[1]) < (3 if missing == "fiml" else answers.shape[1])
    answers = answers.mask((rng.random(answers.shape) < rate) & skippable)

    plain = [names[start : start + size] for start, size in zip(starts, sizes, strict=True)]
    options = {"missing": missing, "estimator": "MLR" if by_likelihood else "WLSMV"}
    options["continuous"] = continuous
    case = {"kind": kind, "analysis": analysis, "options": options, "indices": INDICES}
    if analysis == "ESEM":
        case |= {"rotation": rotation, "n_factors": int(n_factors) + (rotation == "bifactor")}
        if rotation == "target":
            case["target"] = {f"F{number + 1}": items for number, items in enumerate(plain)}
        return case, answers
    case["model"] = _syntax(kind, [list(items) for items in plain], rng)
    if n_groups > 1:
        answers["g"], options["group"] = group + 1, "g"
    if stepwise:
        options["equal"] = "intercepts"
        case["indices"] = [name for name in INDICES if not name.endswith("robust")]
        options["partial"] = ["F1 =~ x2", "x2 ~ 1", "x3 ~ 1"] if "partial" in analysis else []
        return case, answers
    if kind in ("cross-loadings", "correlated residuals"):
        case["restricted"] = _syntax("correlated factors", plain, rng)
    elif kind == "correlated factors":
        case["restricted"] = _syntax("orthogonal", plain, rng)
    return case, answers


def _syntax(kind: str, items: list[list[str]], rng: np.random.Generator) -> str:
    factors = [f"F{number + 1}" for number in range(len(items))]
    apart = [f"{a} ~~ 0*{b}" for i, a in enumerate(factors) for b in factors[i + 1 :]]
    extra = []
    match kind:
        case "cross-loadings":
            items[0].append(items[1][-1])
            extra = [f"{factors[-1]} =~ {items[0][1]}"]
        case "correlated residuals":
            extra = [f"{items[0][0]} ~~ {items[0][1]} + {items[1][0]}"]
        case "fixed loadings":
            items[0][1] = f"{rng.uniform(0.5, 0.8):.2f}*{items[0][1]}"
            items[1][0] = f"NA*{items[1][0]}"
            extra = [f"{items[0][0]} ~~ -0.05*{items[1][-1]}", "F1 ~~ 1*F1"]
        case "shared labels":
            items[0] = [f"a*{item}" for item in items[0][:2]] + items[0][2:]
            items[0][-1], items[1][-1] = f"b*{items[0][-1]}", f"b*{items[1][-1]}"
        case "constrained covariances":
            extra = ["F1 ~~ 0.3*F2"] if len(items) < 3 else ["F1 ~~ r*F2 + r*F3"]
        case "marker variables":
            items = [[f"1*{first}", *rest] for first, *rest in items]
            extra = [f"{factor} ~~ NA*{factor}" for factor in factors]
        case "orthogonal":
            extra = apart
        case "bifactor":
            extra = ["G =~ " + " +\n  ".join(item for group in items for item in group), *apart]
            extra += ["G ~~ " + " + ".join(f"0*{factor}" for factor in factors)]
        case "second order":
            extra = ["G =~ " + " + ".join(factors) + "  # the general factor"]
        case "regressions":
            extra = [str(rng.choice(["F3 ~ F1 + F2", "F2 + F3 ~ F1", "F2 ~ F1; F3 ~ F2"]))]
        case "covariates":
            extra = [f"{' + '.join(factors)} ~ z1 + z2", "y ~ F1 + z1"]
    lines = [f"{f} =~ {' + '.join(group)}" for f, group in zip(factors, items, strict=True)]
    return str(rng.choice(["\n", "; "])).join(lines + extra)


def compare(case: dict, answers: pd.DataFrame, lavaan: dict) -> dict:
    """The largest gap of each kind, with what is known of the reason for any over tolerance."""
    options = case["options"]
    if "rotation" in case:
        ours = tl.esem(
            answers, case["n_factors"], case["rotation"], target=case.get("target"), **options
        )
    else:
        ours = tl.cfa(case["model"], answers, **options)
    row = {"analysis": case["analysis"], "kind": case.get("rotation", case["kind"]), "n": ours.n}
    solved = lavaan["converged"] and lavaan["fit"].get("chisq.scaled") is not None
    if not (solved and ours.converged):
        who = "traitlab only" if ours.converged else "lavaan only" if solved else "neither"
        note = " ".join([lavaan.get("error", ""), *ours.problems])[:90]
        return row | {"outcome": f"solved by {who}", "note": note}

    fit = pd.Series(lavaan["fit"], dtype=float)
    gaps = _fit_gaps(ours.fit, fit)
    gaps |= _rotated_gaps(ours, lavaan) if "rotation" in case else _estimate_gaps(ours, lavaan)
    if not ours.problems:
        gaps |= _further_gaps(case, answers, lavaan)
    improper = any("improper" in problem for problem in ours.problems)
    agrees = np.nanmax(list(gaps.values())) <= TOLERANCE and improper != lavaan["proper"]
    row |= {"outcome": "agree" if agrees else "differ", "improper": improper}
    return row | gaps | {"chisq less lavaan's": ours.fit["chisq"] - fit["chisq"]}


def _fit_gaps(ours: pd.Series, theirs: pd.Series) -> dict:
    """Test statistics are compared relatively. A value that we lack is an infinite gap."""
    theirs = theirs[theirs.index.isin(ours.index)].dropna()
    is_statistic = theirs.index.str.contains("chisq")
    gaps = (ours[theirs.index] - theirs).abs() / np.where(is_statistic, theirs.abs().clip(1), 1)
    gaps = gaps.astype(float).fillna(np.inf)
    return {"tests": gaps[is_statistic].max(), "fit indices": gaps[~is_statistic].max()}


def _estimate_gaps(ours, lavaan: dict) -> dict:
    both = _paired(ours.estimates, lavaan["estimates"])
    assert len(both) == len(ours.estimates)
    signs = np.ones(len(both))
    for _, rows in both.groupby("group" if ours.groups else np.zeros(len(both))):
        turned = _turned(rows)
        signs[rows.index] = np.where(rows.lhs.isin(turned) != rows.rhs.isin(turned), -1, 1)
    gaps = {
        "estimates": ((both.est * signs - both.est_r).abs() / both.est_r.abs().clip(1)).max(),
        # lavaan derives an error for some ordinal items' residual variances, and we do not.
        "standard errors": (both.se - both.se_r)[(both.se > 0) | (both.op != "~~")].abs().max(),
        "standardised": (both["std.all"] * signs - both["std.all_r"]).abs().max(),
    }
    if lavaan.get("modification") and len(ours.modification_indices):
        both = _paired(ours.modification_indices, lavaan["modification"])
        gaps["modification indices"] = ((both.mi - both.mi_r).abs() / both.mi_r.clip(1)).max()
    return gaps


def _rotated_gaps(ours, lavaan: dict) -> dict:
    table = pd.DataFrame(lavaan["standardised"])
    loadings = table[table.op == "=~"].set_index(["rhs", "lhs"])
    theirs, errors = (
        loadings[name].unstack().loc[ours.loadings.index] for name in ("est.std", "se")
    )
    match = tl.match_factors(theirs, ours.loadings)
    order, signs = list(match.partner), match.sign.to_numpy()
    among = table[(table.op == "~~") & table.lhs.isin(theirs.columns)]
    correlations = ours.factor_correlations.loc[order, order] * np.outer(signs, signs)
    correlations = correlations.set_axis(theirs.columns).set_axis(theirs.columns, axis=1).stack()
    return {
        "standardised": max(
            np.abs(ours.loadings[order].to_numpy() * signs - theirs).max(axis=None),
            np.abs(
                correlations[list(zip(among.lhs, among.rhs, strict=True))].to_numpy()
                - among["est.std"]
            ).max(),
        ),
        "standard errors": np.abs(ours.errors[order].to_numpy() - errors).max(axis=None),
    }


def _further_gaps(case: dict, answers: pd.DataFrame, lavaan: dict) -> dict:
    options, gaps = dict(case["options"]), {}
    if lavaan.get("omega") and options["missing"] == "listwise":
        gaps["omega"] = abs(tl.omega(answers, [1] * answers.shape[1]).value - lavaan["omega"])
    if lavaan.get("difference"):
        fits = [tl.cfa(case[name], answers, **options) for name in ("model", "restricted")]
        if not fits[1].problems:
            gap = tl.compare_models(*fits)["chisq.diff"] - lavaan["difference"]
            gaps["difference test"] = abs(gap) / max(lavaan["difference"], 1)
    if options.pop("equal", None):
        table = tl.invariance(case["model"], answers, **options).table
        steps = zip(table.iterrows(), lavaan["steps"], strict=True)
        found = [_fit_gaps(row, pd.Series(theirs, dtype=float)) for (_, row), theirs in steps]
        gaps["invariance table"] = max(gap for step in found for gap in step.values())
    return gaps


def _paired(ours: pd.DataFrame, theirs: list[dict]) -> pd.DataFrame:
    table, names = (
        pd.DataFrame(theirs),
        [name for name in ("lhs", "op", "rhs", "group") if name in ours],
    )
    mirrored = table[table.op == "~~"].rename(columns={"lhs": "rhs", "rhs": "lhs"})
    table = pd.concat([table, mirrored]).drop_duplicates(names)
    return ours.merge(table, on=names, suffixes=("", "_r"))


def _turned(both: pd.DataFrame) -> list[str]:
    """The factors that lavaan left pointing the other way, which is the same solution."""
    turned: list[str] = []
    for factor, rows in both[both.op == "=~"].groupby("lhs", sort=False):
        if (rows.est * np.where(rows.rhs.isin(turned), -1, 1)) @ rows.est_r < 0:
            turned.append(factor)
    return turned


def agreement(seeds: range, rscript: str, work: Path) -> None:
    """Print the largest gaps, and every case that does not agree. lavaan's fits stay in `work`."""
    work.mkdir(parents=True, exist_ok=True)
    cases = {seed: draw_case(seed) for seed in seeds}
    waiting = [seed for seed in seeds if not (work / f"{seed}.lavaan.json").exists()]
    for seed in waiting:
        (work / f"{seed}.json").write_text(json.dumps(cases[seed][0]))
        cases[seed][1].to_csv(work / f"{seed}.csv", index=False, na_rep="NA")
    if waiting:
        subprocess.run([rscript, R_SCRIPT.resolve(), *map(str, waiting)], cwd=work, check=True)

    theirs = {seed: json.loads((work / f"{seed}.lavaan.json").read_text()) for seed in seeds}
    table = pd.DataFrame([compare(*cases[seed], theirs[seed]) for seed in seeds], index=seeds)
    agreed = table[table.outcome == "agree"]
    print(pd.crosstab(table.analysis, table.outcome, margins=True).to_string(), end="\n\n")
    print(f"Of those that agree, {agreed.improper.sum()} are improper in both programs.\n")
    gaps = agreed.drop(columns=["n", "chisq less lavaan's"]).select_dtypes("number")
    print(gaps.agg(["count", "median", "max"]).T.to_string(), end="\n\n")
    print(table[table.outcome != "agree"].to_string(float_format="{:.2g}".format, na_rep=""))
