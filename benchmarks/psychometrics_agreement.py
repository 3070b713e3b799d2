"""Random models and samples, fitted by traitlab and by lavaan."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtri

import traitlab as tl
from traitlab.psychometrics.models.difference import compare_models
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
)


def draw_case(seed: int) -> tuple[dict, pd.DataFrame]:
    """A model of the kind that `seed` selects, and answers that it fits only roughly."""
    rng = np.random.default_rng(seed)
    kind = KINDS[seed % len(KINDS)]
    hierarchical = kind in ("bifactor", "second order")
    n_factors = 1 if kind == "one factor" else rng.integers(2 + hierarchical, 5)
    sizes = rng.integers(3, 9 if n_factors == 1 else 6, n_factors)
    if kind == "two indicators":
        sizes[0] = 2
    factor_of = np.repeat(np.arange(n_factors), sizes)
    n_items, starts = len(factor_of), sizes.cumsum() - sizes
    loadings = rng.uniform(0.45, 0.85, n_items)
    if kind not in ("fixed loadings", "shared labels", "marker variables"):
        loadings *= rng.choice([1, -1], n_items, p=[0.75, 0.25])

    n = int(np.exp(rng.uniform(np.log(100), np.log(5000))))
    general, shared = rng.normal(size=(n, 1)), rng.uniform(0.55, 0.8, n_factors)[factor_of]
    if kind == "bifactor":
        shared = rng.uniform(0.5, 0.85, n_items)
    specific = rng.normal(size=(n, n_factors))[:, factor_of]
    latent = loadings * (shared * general + np.sqrt(1 - shared**2) * specific)
    latent += np.sqrt(1 - loadings**2) * rng.normal(size=(n, n_items))
    latent += rng.normal(size=(n, 3)) @ rng.normal(0, 0.1, (3, n_items))  # minor factors

    categories = rng.integers(2, 8, n_items if rng.random() < 0.4 else 1)
    answers = pd.DataFrame()
    for item, count in enumerate(np.broadcast_to(categories, n_items)):
        cuts = ndtri(rng.dirichlet(np.full(count, 5)).cumsum()[:-1])
        answers[f"x{item + 1}"] = np.searchsorted(cuts, latent[:, item]) + 1
    missing = str(rng.choice(["none", "listwise", "pairwise"]))
    if missing != "none":
        rate = rng.uniform(0.02, 0.2) if missing == "pairwise" else 0.01
        answers = answers.mask(rng.random(answers.shape) < rate)

    names = list(answers.columns)
    plain = [names[start : start + size] for start, size in zip(starts, sizes, strict=True)]
    case = {"kind": kind, "missing": missing.replace("none", "listwise"), "indices": INDICES}
    case["model"] = _syntax(kind, [list(items) for items in plain], rng)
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
            extra = [f"{items[0][0]} ~~ -0.05*{items[1][-1]}"]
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
    lines = [f"{f} =~ {' + '.join(group)}" for f, group in zip(factors, items, strict=True)]
    return str(rng.choice(["\n", "; "])).join(lines + extra)


def compare(case: dict, answers: pd.DataFrame, lavaan: dict) -> dict:
    """The largest gap of each kind, with what is known of the reason for any over tolerance."""
    ours = tl.cfa(case["model"], answers, case["missing"])
    row = {"kind": case["kind"], "n": ours.n}
    solved = lavaan["converged"] and (lavaan.get("fit") or {}).get("chisq.scaled") is not None
    if not (solved and ours.converged):
        who = "traitlab only" if ours.converged else "lavaan only" if solved else "neither"
        return row | {"outcome": f"solved by {who}", "note": " ".join(ours.problems)[:90]}

    fit = pd.Series(lavaan["fit"], dtype=float)
    is_statistic = fit.index.str.contains("chisq")
    fit_gaps = (ours.fit[fit.index] - fit).abs() / np.where(is_statistic, fit.abs().clip(1), 1)
    both = _paired(ours.estimates, lavaan["estimates"])
    assert len(both) == len(ours.estimates)
    turned = _turned(both)
    signs = np.where(both.lhs.isin(turned) != both.rhs.isin(turned), -1, 1)
    used = answers.dropna() if case["missing"] == "listwise" else answers
    polychorics = tl.polychoric(used[lavaan["items"]]).to_numpy()
    gaps = {
        "polychorics": np.abs(polychorics - lavaan["polychorics"]).max(),
        "estimates": (both.est * signs - both.est_r).abs().max(),
        "standard errors": (both.se - both.se_r).abs().max(),
        "standardised": (both["std.all"] * signs - both["std.all_r"]).abs().max(),
        "tests": fit_gaps[is_statistic].max(),
        "fit indices": fit_gaps[~is_statistic].max(),
    }
    if lavaan.get("modification"):
        both = _paired(ours.modification_indices, lavaan["modification"])
        gaps["modification indices"] = ((both.mi - both.mi_r).abs() / both.mi_r.clip(1)).max()
    if lavaan.get("omega") and not ours.problems:
        gaps["omega"] = abs(tl.omega(used, [1] * used.shape[1]).value - lavaan["omega"])
        if case["missing"] == "pairwise":
            del gaps["omega"]  # ours uses complete rows
    if lavaan.get("difference") and not ours.problems:
        try:
            test = compare_models(case["model"], case["restricted"], answers, case["missing"])
            gaps["difference test"] = abs(test["chisq.diff"] - lavaan["difference"]) / max(
                lavaan["difference"], 1
            )
        except tl.InputError as error:
            row["note"] = str(error)[:90]

    improper = any("improper" in problem for problem in ours.problems)
    agrees = np.nanmax(list(gaps.values())) <= TOLERANCE and improper != lavaan["proper"]
    return (
        row
        | gaps
        | {
            "outcome": "agree" if agrees else "differ",
            "improper": improper,
            "turned": len(turned),
            "chisq less lavaan's": ours.fit["chisq"] - fit["chisq"],
        }
    )


def _paired(ours: pd.DataFrame, theirs: list[dict]) -> pd.DataFrame:
    table = pd.DataFrame(theirs)
    mirrored = table[table.op == "~~"].rename(columns={"lhs": "rhs", "rhs": "lhs"})
    table = pd.concat([table, mirrored]).drop_duplicates(["lhs", "op", "rhs"])
    return ours.merge(table, on=["lhs", "op", "rhs"], suffixes=("", "_r"))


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
    print(table.outcome.value_counts().to_string(), end="\n\n")
    print(f"Of those that agree, {agreed.improper.sum()} are improper in both programs, and in")
    print(f"{(agreed.turned > 0).sum()} lavaan leaves a factor pointing the other way.\n")
    gaps = agreed.drop(columns=["n", "turned", "chisq less lavaan's"]).select_dtypes("number")
    print(gaps.agg(["count", "median", "max"]).T.to_string(), end="\n\n")
    print(table[table.outcome != "agree"].to_string(float_format="{:.2g}".format, na_rep=""))
