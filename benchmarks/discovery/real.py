"""How often `discover` and its peers count the traits of real questionnaires right.

    python benchmarks/discovery/real.py DATA ROWS.jsonl [--development] [--methods discover peers]

DATA holds the inventories. Each result is appended to ROWS.jsonl, so a run takes up where it
stopped. Without `--development`, the inventories are those that the method never saw.
"""

import argparse
from pathlib import Path

import numpy as np
import peers
from inventories import assemble, development, left_out, some_people

import traitlab as tl
from traitlab.data.answers import pairwise_pearson
from traitlab.psychometrics.exploratory.parallel import parallel_analysis

DRAWS, SIZES = 48, (450, 3000)


def cases(inventories):
    for number, inventory in enumerate(inventories):
        name, answers, rng = (
            inventory.name,
            inventory.answers,
            np.random.default_rng([2027, number]),
        )
        # A sample of about 450 is used whole, and once.
        for size in SIZES[len(answers) < 500 :] if inventory.published else ():
            sample = some_people(answers, size, rng)
            facts = {"inventory": name, "level": "whole", "truth": inventory.published}
            yield f"{name} {len(sample)}", facts, sample
        levels = list(inventory.scales)
        for draw in range(DRAWS if levels else 0):
            level = levels[draw % len(levels)]
            sample, count = assemble(answers, inventory.scales[level], rng)
            facts = {"inventory": name, "level": level, "truth": [count]}
            yield f"{name} draw {draw}", facts, sample


def by_discover(answers):
    found = tl.discover(answers, effort=0.1)
    facts = {"certainty": found.certainty, "levels": [*found.level_loadings], "fit": found.method}
    return [{"method": "discover", "count": found.n_factors} | facts]


def by_peers(answers):
    matrix, n_people = pairwise_pearson(answers.to_numpy())[0], len(answers)
    parallel = parallel_analysis(answers, "pearson", draws=20).n_factors
    counts = {
        "Parallel analysis": parallel,
        "MAP": peers.minimum_average_partial(matrix),
        "Hull": peers.hull(matrix, parallel),
        "Graph analysis": peers.graph_analysis(matrix, n_people),
        "Last clear gap": peers.last_clear_gap(matrix, n_people),
    }
    return [{"method": method, "count": count} for method, count in counts.items()]


METHODS = {"discover": by_discover, "peers": by_peers}


def report(rows):
    whole, assembled = rows[rows["level"] == "whole"], rows[rows["level"] != "whole"]
    peers.show_right(assembled.assign(source=rows["inventory"] + ", " + rows["level"]), "source")
    peers.show_right(whole, "level")
    peers.show(whole.pivot_table("count", "case", "method", sort=False).astype(int))
    if "certainty" in rows:
        peers.show_certainty(rows)
        wrong = rows[(rows["method"] == "discover") & ~rows["right"]]
        pairs = zip(wrong["truth"], wrong["levels"], strict=True)
        shown = sum(bool({*truth} & {*levels}) for truth, levels in pairs)
        print(f"The true count is another supported level for {shown} of {len(wrong)} misses.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("rows", type=Path)
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=list(METHODS))
    arguments = parser.parse_args()
    inventories = (development if arguments.development else left_out)(arguments.data)
    methods = {name: METHODS[name] for name in arguments.methods}
    report(peers.resumed(arguments.rows, cases(inventories), methods))
