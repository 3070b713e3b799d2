"""How often `discover` and its peers count simulated traits right.

    python benchmarks/discovery/simulated.py ROWS.jsonl [--seeds 13] [--small] [--kinds ...]

Each result is appended to ROWS.jsonl, so a run takes up where it stopped.
"""

import argparse
from pathlib import Path

import pandas as pd
import peers
import real

import traitlab as tl
from traitlab.data.simulate import KINDS, random_design, simulate
from traitlab.factors.stability import stable_factors
from traitlab.psychometrics.correlations.matrices import smooth
from traitlab.psychometrics.exploratory.congruence import match_factors
from traitlab.psychometrics.exploratory.parallel import parallel_analysis

FIRST_SEED = 1000  # the method was developed and trained on other seeds


def cases(kinds, n_seeds, small):
    for seed in range(FIRST_SEED, FIRST_SEED + n_seeds):
        for kind in kinds:
            truth = simulate(**random_design(kind, seed, small=small))
            n_people, n_items = truth.survey.answers.shape
            facts = {"kind": kind, "people": n_people, "items": n_items, "truth": [truth.n_traits]}
            yield f"{kind} {seed}{' small' * small}", facts, truth


def by_discover(truth, **options):
    found = tl.discover(truth.survey.answers, **options)
    named = truth.nonlinear.index.isin(found.nonlinear_items.index)
    row = {
        "method": "discover",
        "count": found.n_factors,
        "certainty": found.certainty,
        "says_nonlinear": found.is_nonlinear,
        "has_vae": found.method == "ordinal VAE",
        "nonlinear_items": int(truth.nonlinear.sum()),
        "named_rightly": int((named & truth.nonlinear).sum()),
        "named_wrongly": int((named & ~truth.nonlinear).sum()),
    }
    return [row | congruence(truth, found.loadings)]


def by_polychoric_peers(truth):
    """Count by parallel analysis, with the loadings of an EFA of that size, and by the graph."""
    answers = truth.survey.answers
    count = parallel_analysis(answers).n_factors
    loadings = tl.efa(answers, count).loadings if count else pd.DataFrame()
    groups = peers.graph_analysis(smooth(tl.polychoric(answers).to_numpy())[0], len(answers))
    return [
        {"method": "Polychoric parallel analysis", "count": count} | congruence(truth, loadings),
        {"method": "Polychoric graph analysis", "count": groups},
    ]


def by_papers_rule(truth):
    fit = tl.fit_vae(truth.survey.answers, 12)
    count = stable_factors(fit, truth.survey.answers).n_stable
    return [
        {"method": "The paper's rule", "count": int(count)},
        {"method": "Used latents", "count": round(fit.n_used.median())},
    ]


METHODS = {
    "discover": by_discover,
    "count": lambda truth: by_discover(truth, vae=False, effort=0.1),  # in place of "discover"
    "peers": lambda truth: real.by_peers(truth.survey.answers),
    "polychoric": by_polychoric_peers,
    "paper": by_papers_rule,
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


def report(rows):
    peers.show_right(rows, "kind")
    if "certainty" in rows:
        peers.show(rows.pivot_table("congruence", "kind", "method", sort=False).round(3))
        ours = rows[rows["method"] == "discover"]
        tallies = ["has_vae", "says_nonlinear", "nonlinear_items", "named_rightly", "named_wrongly"]
        peers.show(ours.groupby("kind", sort=False)[tallies].sum().astype(int))
        peers.show_certainty(rows)
        peers.show(ours[~ours["right"]][["case", "people", "items", "truth", "count", "certainty"]])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("rows", type=Path)
    parser.add_argument("--seeds", type=int, default=13, help="data sets of each kind")
    parser.add_argument("--small", action="store_true", help="under ten people an item")
    parser.add_argument("--kinds", nargs="*", choices=KINDS, default=KINDS)
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=["discover", "peers"])
    arguments = parser.parse_args()
    given = cases(arguments.kinds, arguments.seeds, arguments.small)
    report(
        peers.resumed(arguments.rows, given, {name: METHODS[name] for name in arguments.methods})
    )
