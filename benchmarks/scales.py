"""Set the graded model, reliabilities and factor scores beside R's, on random cases."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import traitlab as tl
from traitlab.psychometrics.models.syntax import measurement_model


def categorised(latent, rng):
    """Cut each item into 2 to 7 skewed categories, the same number for all in most cases."""
    sizes = rng.integers(2, 8, 1 if rng.random() < 0.7 else latent.shape[1])
    cuts = [
        np.linspace(-1.6, 1.6, size + 1)[1:-1] + rng.normal(0, 0.4)
        for size in np.resize(sizes, latent.shape[1])
    ]
    return np.column_stack(
        [np.searchsorted(*pair) + 1.0 for pair in zip(cuts, latent.T, strict=True)]
    )


def draw(loadings, rng, continuous=False):
    n = int(rng.choice([200, 400, 1000]))
    noise = rng.normal(size=(n, len(loadings))) * np.sqrt(1 - (loadings**2).sum(axis=1))
    latent = rng.normal(size=(n, loadings.shape[1])) @ loadings.T + noise
    values = (
        50 + latent * rng.uniform(10, 20, len(loadings)) if continuous else categorised(latent, rng)
    )
    return pd.DataFrame(values).rename(columns=lambda i: f"x{i + 1}")


def graded_case(rng):
    size = rng.integers(4, 13)
    signs = np.where(np.arange(size) < rng.integers(2), -1, 1)
    answers = draw(np.c_[rng.uniform(0.4, 0.85, size) * signs, rng.uniform(-0.2, 0.2, size)], rng)
    answers = answers.mask(rng.random(answers.shape) < rng.choice([0, 0.05, 0.15]))
    return answers.dropna(how="all"), {"kind": "graded"}


def factor_case(rng):
    kind, size = (
        rng.choice(["correlated", "correlated", "bifactor", "second order"]),
        rng.integers(4, 6),
    )
    own = np.repeat(np.eye(3), size, axis=0) * rng.uniform(0.4, 0.6, (3 * size, 1))
    continuous = bool(rng.random() < 0.3)
    answers = draw(np.c_[rng.uniform(0.35, 0.65, 3 * size), own], rng, continuous)
    factors = {f"F{f}": answers.columns[own[:, f] > 0] for f in range(3)}
    general = {"correlated": {}, "bifactor": {"G": answers.columns}, "second order": {"G": factors}}
    model = measurement_model(factors | general[kind])
    return answers, {"kind": str(kind), "continuous": continuous, "model": model}


def graded_gaps(answers, case, r):
    fit = tl.irt(answers)
    turn = np.sign(fit.parameters["a"] @ np.array(r["parameters"], float)[:, 0])
    theirs = pd.DataFrame(r["parameters"], answers.columns, r["names"], float) * turn
    if "b" in theirs:  # mirt's name for a yes/no item's only threshold
        theirs["b1"] = theirs.get("b1", theirs["b"]).fillna(theirs["b"])
    scores, errors = np.transpose(r["scores"])
    return {
        "Graded model: log-likelihood": fit.log_likelihood - r["log_likelihood"],
        "Graded model: slopes and thresholds": (fit.parameters - theirs).abs().max(axis=None),
        "Graded model: information": fit.information(turn * np.arange(-2, 3)) - r["information"],
        "Graded model: scores": fit.scores(answers[:10]) - turn * scores,
        "Graded model: errors of scores": fit.score_errors(answers[:10]) - errors,
    }


def factor_gaps(answers, case, r):
    estimator = "MLR" if case["continuous"] else "WLSMV"
    fit = tl.cfa(case["model"], answers, estimator=estimator, orthogonal=case["kind"] == "bifactor")
    table = tl.reliability(fit)
    gaps = {f"Omega, {case['kind']} factors": table["omega"] - pd.Series(r["omega"])}
    if "ave" in r:
        gaps["AVE"], gaps["HTMT"] = (
            table["ave"] - pd.Series(r["ave"]),
            tl.htmt(fit) - np.array(r["htmt"]),
        )
        gaps["Factor scores"] = tl.factor_scores(fit, answers[:10]).scores - np.array(r["scores"])
    return gaps


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--graded", type=int, default=200, help="cases for the graded model")
    parser.add_argument("--factors", type=int, default=60, help="cases for the factor models")
    parser.add_argument("--rscript", default="Rscript", help="R with lavaan, semTools and mirt")
    options = parser.parse_args()
    cases = [graded_case(np.random.default_rng(seed)) for seed in range(options.graded)]
    cases += [factor_case(np.random.default_rng(seed)) for seed in range(options.factors)]
    rows = {}
    with tempfile.TemporaryDirectory() as folder:
        for number, (answers, case) in enumerate(cases):
            answers.to_csv(Path(folder, f"{number}.answers.csv"), index=False, na_rep="NA")
            Path(folder, f"{number}.case.json").write_text(json.dumps(case))
        subprocess.run([options.rscript, Path(__file__).with_suffix(".R"), folder], check=True)
        for number, (answers, case) in enumerate(cases):
            r = json.loads(Path(folder, f"{number}.r.json").read_text())
            if "error" in r:
                print(f"Case {number} ({case['kind']}) has no solution in R: {r['error']}")
                continue
            gaps = (graded_gaps if case["kind"] == "graded" else factor_gaps)(answers, case, r)
            rows[number] = {name: np.abs(np.asarray(gap)).max() for name, gap in gaps.items()}
    gaps = pd.DataFrame(rows).T
    summary = {"cases": gaps.count(), "largest gap": gaps.max(), "in case": gaps.idxmax()}
    print(
        pd.DataFrame(
            summary | {"over .001": (gaps > 0.001).sum(), "over .01": (gaps > 0.01).sum()}
        ).to_string()
    )


if __name__ == "__main__":
    main()
