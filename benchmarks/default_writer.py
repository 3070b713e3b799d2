"""Judge the default writer's scales blind, beside the IPIP's items for the same labels.

    python benchmarks/default_writer.py draw WORK --data-dir DIR   # writes items.csv and key.csv
    python benchmarks/default_writer.py score WORK                 # once judged.csv is there too
    python benchmarks/default_writer.py score                      # the manual's table

The judge sees items.csv alone (`id`, `construct`, `definition`, `text`), and writes judged.csv:

id        as given
verdict   keep (it can be fielded unedited), edit or drop
key       1 if agreeing means more of the construct, -1 if less

`draw` keeps its samples in WORK, and goes on from them if it is interrupted. `score WORK` stores
the verdicts in default_writer.csv, without the IPIP's texts. Those there are model-labelled.
"""

import argparse
from pathlib import Path

import pandas as pd
from scipy.stats import binomtest

import traitlab as tl
from traitlab.data.pools import item_pool
from traitlab.items.writing.scales import LEAST_SAMPLES, propose

STORED = Path(__file__).with_suffix(".csv")
CONSTRUCTS = STORED.with_stem("default_writer_constructs")
SIZE, MOST_PUBLISHED = 5, 10


def draw(work, data_dir):
    published, parts = item_pool(data_dir).items, []
    for row in pd.read_csv(CONSTRUCTS, keep_default_na=False).itertuples():
        construct, path = tl.Construct(row.construct, row.definition), work / f"{row.Index}.csv"
        if not path.exists():
            tl.generate_items(None, construct, LEAST_SAMPLES).to_csv(path, index=False)
        ledger = tl.screen_items(pd.read_csv(path, keep_default_na=False), None, construct)
        theirs = published[published["label"] == row.ipip_label].drop_duplicates("text")
        sources = {
            "traitlab": propose(ledger, construct, SIZE).scale,
            "IPIP": theirs.sample(min(len(theirs), MOST_PUBLISHED), random_state=0),
        }
        about = {"construct": row.construct, "definition": row.definition, "kind": row.kind}
        parts += [rows[["text", "key"]].assign(source=s, **about) for s, rows in sources.items()]
    items = pd.concat(parts).sample(frac=1, random_state=0).sort_values("construct", kind="stable")
    items["id"] = range(1, len(items) + 1)
    items[["id", "construct", "definition", "text"]].to_csv(work / "items.csv", index=False)
    items[["id", "kind", "construct", "source", "key", "text"]].to_csv(
        work / "key.csv", index=False
    )


def store(work):
    judged = pd.read_csv(work / "judged.csv").rename(columns={"key": "judged_key"})
    items = pd.read_csv(work / "key.csv")
    items = items.merge(judged[["id", "verdict", "judged_key"]], "left", "id", validate="1:1")
    if not items["verdict"].isin(["keep", "edit", "drop"]).all():
        raise SystemExit("Every item needs a verdict: keep, edit or drop.")
    items["text"] = items["text"].where(items["source"] == "traitlab")
    items.to_csv(STORED, index=False)


def score():
    items = pd.read_csv(STORED)
    ours, theirs = (items[items["source"] == source] for source in ("traitlab", "IPIP"))
    groups = {
        "traitlab's, all": ours,
        "traitlab's, reversed": ours[ours["key"] < 0],
        **{f"traitlab's, {kind}": rows for kind, rows in ours.groupby("kind", sort=False)},
        "traitlab's, for the IPIP's labels": ours[ours["construct"].isin(theirs["construct"])],
        "The IPIP's": theirs,
    }
    print("| Items | N | Kept unedited (95% interval) | Dropped | Reversed | Key confirmed |")
    print("| --- " * 6 + "|")
    for name, rows in groups.items():
        kept = binomtest(int(rows["verdict"].eq("keep").sum()), len(rows))
        low, high = kept.proportion_ci(method="wilson")
        shares = rows["verdict"].eq("drop"), rows["key"] < 0, rows["key"] == rows["judged_key"]
        cells = [f"{kept.statistic:.0%} ({low:.0%} to {high:.0%})"]
        cells += [f"{share.mean():.0%}" for share in shares]
        print(f"| {name} | {len(rows)} | {' | '.join(cells)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("step", choices=["draw", "score"])
    parser.add_argument("work", nargs="?", type=Path)
    parser.add_argument("--data-dir", default="", help="the folder that holds the IPIP table")
    options = parser.parse_args()
    if options.step == "score":
        if options.work:
            store(options.work)
        score()
    elif options.work:
        options.work.mkdir(parents=True, exist_ok=True)
        draw(options.work, options.data_dir)
    else:
        parser.error("Name a folder to work in.")
