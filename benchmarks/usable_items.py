"""Count each recipe's usable items for the five labels that no pool has.

    python benchmarks/usable_items.py                              # the manual's table
    python benchmarks/usable_items.py --draw new.csv [--data-dir DIR]    # samples to judge
    python benchmarks/usable_items.py new.csv                      # once they are judged

A judge, who should see only the distinct texts of each construct in random order, fills in:

meaning   empty unless the text is correct, sensible English that clearly marks the construct or its
          opposite; otherwise any name, the same for texts that paraphrase each other
key       1 for the construct, -1 for its opposite
in_pool   1 if it copies or paraphrases an item of the pool

The judgements in usable_items.csv are model-labelled.
"""

import argparse
from pathlib import Path

import pandas as pd

from traitlab.data.pools import item_pool
from traitlab.data.tables.reading import read_table
from traitlab.data.tables.writing import write_table
from traitlab.items.prediction.screening import screen_items
from traitlab.items.writing.generation import generate_items
from traitlab.items.writing.tuning import fine_tune
from traitlab.items.yields import remaining_items
from traitlab.papers.hommel.writing import UNTRAINED


def draw(data_dir):
    pool = item_pool(data_dir)
    writers = [fine_tune(None, pool, recipe=recipe) for recipe in ("paper", "keyed")]
    samples = pd.concat(generate_items(writer, UNTRAINED, 200) for writer in writers)
    columns = ["pool", "recipe", "construct", "temperature", "asked_key", "text"]
    return samples.assign(pool=pool.name)[columns].assign(meaning="", key="", in_pool="")


def score(judged):
    usable = judged[judged["meaning"].ne("") & judged["in_pool"].ne("1")]
    arms = ["pool", "recipe"]
    table = usable.groupby([*arms, "construct"])["meaning"].nunique().unstack(fill_value=0)
    table["Per 1,000"] = (
        (1000 * table.sum(axis=1) / judged.groupby(arms).size()).round().astype(int)
    )
    print(
        "| Pool | Recipe |",
        " | ".join(table.columns),
        "|\n" + "| --- " * (2 + table.shape[1]) + "|",
    )
    for arm, counts in table.iterrows():
        print("|", " | ".join(map(str, [*arm, *counts])), "|")
    keyed = usable[usable["recipe"] == "keyed"]
    obeyed = keyed["key"].eq(keyed["asked_key"]).groupby(keyed["asked_key"]).mean()
    print("\nUsable samples with the key asked for:", obeyed.round(2).to_dict())
    for pool, rows in judged[judged["recipe"] == "keyed"].groupby("pool"):
        rows = rows.assign(family=usable["meaning"].reindex(rows.index, fill_value=""))
        half = remaining_items(rows.groupby("construct").head(100))
        added = remaining_items(rows)["usable"].sum() - half["usable"].sum()
        print(f"{pool}: the second 100s added {added}; {half['next_100'].sum():.0f} were forecast.")


def check_screen(judged, data_dir):
    pool = item_pool(data_dir)
    rows = judged[judged["pool"].eq(pool.name) & judged["recipe"].eq("keyed")]
    ledger = screen_items(rows[["text", "construct"]], pool).set_axis(rows.index)
    good, kept = rows["meaning"].ne("") & rows["in_pool"].ne("1"), ledger["kept"]
    found = rows["meaning"][good & kept].nunique() / rows["meaning"][good].nunique()
    same_key = ledger["key"].astype(str).eq(rows["key"])[good & kept].mean()
    print(
        f"{pool.name}: the screen keeps {kept.sum()}, of which {good[kept].mean():.0%} are usable"
    )
    print(f"(of all samples, {good.mean():.0%}); they hold {found:.0%} of the usable meanings,")
    print(f"and {same_key:.0%} of them get the judge's key.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("judged", nargs="?", default=Path(__file__).with_suffix(".csv"))
    parser.add_argument("--draw", metavar="FILE", type=Path)
    parser.add_argument("--data-dir", default="", help="tune on the IPIP table in this folder")
    parser.add_argument("--screen", action="store_true", help="set the screen against the judge")
    options = parser.parse_args()
    if not options.draw:
        judged = read_table(options.judged, required=["text", "meaning", "key", "in_pool"])
        if options.screen:
            check_screen(judged, options.data_dir)
        else:
            score(judged)
    elif options.draw.exists():
        parser.error(f"{options.draw} exists, and may hold judgements. Name a new file.")
    else:
        write_table(draw(options.data_dir), options.draw)
