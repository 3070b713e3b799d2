"""How often `discover` counts right, and whether it replicates on real data.

    python benchmarks/discovery.py --truth ROWS.jsonl [--seeds 13] [--small] [--methods ...]
    python benchmarks/discovery.py --real --data-dir DIR --spi-dir DIR

`--truth` appends each result to its file as it goes, and takes up where it stopped.
"""

import argparse
import json
import warnings
from pathlib import Path

import igraph
import numpy as np
import pandas as pd
from sklearn.covariance import graphical_lasso

import traitlab as tl
from traitlab.data.public import read_big5, read_hexaco, read_spi
from traitlab.data.simulate import KINDS, random_design, simulate
from traitlab.factors.stability import stable_factors
from traitlab.psychometrics.correlations.matrices import smooth, standardise
from traitlab.psychometrics.exploratory.congruence import match_factors
from traitlab.psychometrics.exploratory.parallel import parallel_analysis

FIRST_SEED = 1000  # the method was developed on seeds below 100


def by_discover(truth):
    found = tl.discover(truth.survey.answers)
    named = truth.nonlinear.index.isin(found.nonlinear_items.index)
    row = {
        "count": found.n_factors,
        "certainty": found.certainty,
        "says_nonlinear": found.is_nonlinear,
        "has_vae": found.method == "ordinal VAE",
        "nonlinear_items": int(truth.nonlinear.sum()),
        "named_rightly": int((named & truth.nonlinear).sum()),
        "named_wrongly": int((named & ~truth.nonlinear).sum()),
    }
    return row | congruence(truth, found.loadings)


def by_parallel_analysis(truth):
    """Count by polychoric parallel analysis, and take the loadings from an EFA of that size."""
    count = parallel_analysis(truth.survey.answers).n_factors
    loadings = tl.efa(truth.survey.answers, count).loadings if count else pd.DataFrame()
    return {"count": count} | congruence(truth, loadings)


def by_papers_rule(truth):
    fit = tl.fit_vae(truth.survey.answers, 12)
    count = stable_factors(fit, truth.survey.answers).n_stable
    return {"count": int(count), "used_latents": round(fit.n_used.median())}


def by_graph_analysis(truth):
    """Exploratory graph analysis: walktrap on the graphical lasso with the best EBIC."""
    n_people, n_items = truth.survey.answers.shape
    matrix = smooth(tl.polychoric(truth.survey.answers).to_numpy())[0]
    sizes = np.abs(matrix - np.eye(n_items))
    if len(as_graph(sizes).community_leading_eigenvector(weights="weight")) == 1:
        return {"count": 1}  # a sparse network would split a single trait
    networks = {}
    for penalty in sizes.max() * np.geomspace(1, 0.1, 10):
        try:
            with warnings.catch_warnings(action="ignore"):
                precision = graphical_lasso(matrix, penalty, tol=1e-3, max_iter=20)[1]
        except FloatingPointError:
            break
        edges = np.count_nonzero(np.triu(precision, 1))
        misfit = n_people * ((matrix * precision).sum() - np.linalg.slogdet(precision)[1])
        networks[misfit + edges * (np.log(n_people) + 2 * np.log(n_items))] = precision
    graph = as_graph(np.abs(standardise(networks[min(networks)])))
    graph = graph.subgraph(graph.vs.select(_degree_gt=0))
    groups = graph.community_walktrap("weight").as_clustering() if graph.ecount() else []
    return {"count": len(groups)}


def as_graph(weights):
    return igraph.Graph.Weighted_Adjacency(np.triu(weights, 1), mode="upper")


METHODS = {
    "discover": by_discover,
    "parallel": by_parallel_analysis,
    "paper": by_papers_rule,
    "ega": by_graph_analysis,
}


def congruence(truth, loadings):
    """Average Tucker's congruence over the true traits; a trait without a partner counts as 0."""
    if not truth.n_traits:
        return {}
    if loadings.empty:
        return {"congruence": 0.0}
    true = truth.loadings
    if truth.nonlinear.any():  # a curve's loading has no sign
        true, loadings = true.abs(), loadings.abs()
    return {"congruence": float(match_factors(true, loadings).congruence.sum() / truth.n_traits)}


def known_truth(path, n_seeds, small, methods):
    path.touch()
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    done = {(row["kind"], row["seed"], row["small"], row["method"]) for row in rows}
    for seed in range(FIRST_SEED, FIRST_SEED + n_seeds):
        for kind in KINDS:
            truth = simulate(**random_design(kind, seed, small=small))
            n_people, n_items = truth.survey.answers.shape
            for method in methods:
                if (kind, seed, small, method) not in done:
                    row = {"kind": kind, "seed": seed, "small": small, "method": method}
                    row |= {"people": n_people, "items": n_items, "truth": truth.n_traits}
                    rows.append(row | METHODS[method](truth))
                    with path.open("a") as file:
                        print(json.dumps(rows[-1]), file=file)
    report(pd.DataFrame(rows).query("small == @small"))


def report(rows):
    if "used_latents" in rows:
        paper = rows[rows["method"] == "paper"]
        rows = pd.concat([rows, paper.assign(method="used latents", count=paper["used_latents"])])
    rows = rows.assign(right=rows["count"] == rows["truth"])
    both = pd.concat([rows, rows.assign(kind="all")]).groupby(["kind", "method"], sort=False)
    show(both["right"].agg(lambda right: f"{right.sum()} of {len(right)}").unstack(sort=False))
    show(both["congruence"].mean().unstack(sort=False).dropna(axis=1, how="all").round(3))
    ours = rows[rows["method"] == "discover"]
    tallies = ["has_vae", "says_nonlinear", "nonlinear_items", "named_rightly", "named_wrongly"]
    show(ours.groupby("kind", sort=False)[tallies].sum().astype(int))
    show(ours.groupby(ours["certainty"].ge(0.8).rename("certain"))["right"].agg(["sum", "size"]))
    show(ours.loc[~ours["right"], ["kind", "people", "items", "truth", "count", "certainty"]])


def real_data(surveys):
    rows = {}
    for survey in surveys:
        shuffled = survey.answers.sample(frac=1, random_state=FIRST_SEED)
        whole, again = (tl.discover(survey.answers, seed=seed) for seed in (0, 1))
        first, second = (tl.discover(shuffled.iloc[half::2]) for half in (0, 1))
        rows[survey.name] = {
            "count (certainty)": f"{whole.n_factors} ({whole.certainty:.1f})",
            "another seed": again.n_factors,
            "halves": f"{first.n_factors} and {second.n_factors}",
            "lowest congruence": round(
                match_factors(first.loadings, second.loadings).congruence.min(), 3
            ),
            "1,000 people": tl.discover(shuffled.iloc[:1000], effort=0.1).n_factors,
            "non-linear gain": "{estimate:.4f} ({low:.4f} to {high:.4f})".format(**whole.gain),
            "non-linear items": len(whole.nonlinear_items),
        }
        print(survey.name, rows[survey.name], flush=True)
    show(pd.DataFrame(rows).T)


def show(table):
    table = table.reset_index().astype(object).fillna("")
    lines = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    print(*("| " + " | ".join(map(str, line)) + " |" for line in lines), "", sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--truth", type=Path, help="the file of results so far")
    parser.add_argument("--seeds", type=int, default=13, help="data sets of each kind")
    parser.add_argument("--small", action="store_true", help="under ten people an item")
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=list(METHODS))
    parser.add_argument("--real", action="store_true")
    parser.add_argument("--data-dir", default="", help="the folder with BIG5 and HEXACO")
    parser.add_argument("--spi-dir", default="")
    arguments = parser.parse_args()
    if arguments.truth:
        known_truth(arguments.truth, arguments.seeds, arguments.small, arguments.methods)
    if arguments.real:
        public = [read(arguments.data_dir, False) for read in (read_big5, read_hexaco)]
        real_data([*public, read_spi(arguments.spi_dir)])
