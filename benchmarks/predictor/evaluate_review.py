"""Score the review and predicted alpha on their test sets, which must steer nothing.

python benchmarks/predictor/evaluate_review.py [DATA]

Without DATA, only the planted faults are scored.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import sources
from evaluate import show
from sklearn.metrics import roc_auc_score

from traitlab.items.constructs import Construct
from traitlab.items.prediction import predictor
from traitlab.items.prediction.review import review_items
from traitlab.items.prediction.wording import fold


def bainbridge(data):
    items = pd.read_csv(data / "bainbridge" / "items.csv", index_col="item")
    return items, pd.read_csv(data / "bainbridge" / "responses.csv")[items.index].corr()


def observed_keys(r):
    return np.where(np.linalg.eigh(r)[1][:, -1] < 0, -1, 1)


def published(data):
    """Review each of Bainbridge et al.'s scales under its name alone."""
    (items, r), reviews = bainbridge(data), []
    for (_, scale), own in items.groupby(["instrument", "scale"]):
        review, keys = review_items(own["text"], scale), observed_keys(r.loc[own.index, own.index])
        # Answers tell which items go together, but not which pole has the name.
        reviews.append(review.assign(truth=keys if keys @ review["key"] >= 0 else -keys))
    review = pd.concat(reviews, ignore_index=True)
    review["right key"] = review["key"] == review["truth"]
    review["both"] = review["passed"] & review["right key"]
    new = ~review["text"].map(fold).isin(set(sources.ipip_rows(data)["text"].map(fold)))
    parts = {
        "all": review,
        "not in the IPIP": review[new],
        "of these, positively keyed": review[new & (review["truth"] == 1)],
        "of these, reversed": review[new & (review["truth"] == -1)],
    }
    rows = {
        name: {"items": len(part), **part[["passed", "right key", "both"]].mean()}
        for name, part in parts.items()
    }
    show("Published items", pd.DataFrame(rows).T)
    print(review["problems"].str.extract(r"^([a-zE -]+)")[0].value_counts().to_dict())


def alphas(data):
    """Set predicted against observed standardised alpha."""
    (items, r), rows = bainbridge(data), {}
    for name, column in {"scales": "scale", "facets": "facet"}.items():
        found = []
        for _, own in items.groupby(["instrument", column]):
            if len(own) >= 4:
                keys = observed_keys(among := r.loc[own.index, own.index].to_numpy())
                observed = predictor.standardised_alpha(keys @ among @ keys, len(own))
                low, high = predictor.reliability_interval(own["text"], keys)
                error = predictor.predict_reliability(own["text"], keys) - observed
                found.append((abs(error), error, low <= observed <= high))
        means = pd.DataFrame(found, columns=["mean error", "bias", "in the 90% interval"]).mean()
        rows[name] = {"count": len(found), **means}
    show("Predicted alpha", pd.DataFrame(rows).T)


def planted():
    """Review model-written items, sound and faulty, a construct's at a time."""
    items = pd.read_csv(sources.HERE / "planted_faults.csv").fillna({"fault": "none"})
    items = items.join(
        pd.concat(
            review_items(own["text"], Construct(*construct)).set_axis(own.index).add_prefix("our ")
            for construct, own in items.groupby(["construct", "definition"])
        )
    )
    sound = items["fault"].isin(["none", "sound"])
    groups = {**dict(list(items.groupby("fault"))), "any fault": items[~sound]}
    rows = {name: [len(part), 1 - part["our passed"].mean()] for name, part in groups.items()}
    show("Planted fault", pd.DataFrame(rows, ["items", "failed"]).T)
    print("Sound items with the right key:", items["key"].eq(items["our key"])[sound].mean())
    print("AUC of endorsement:", roc_auc_score(sound, items["our endorsement"].fillna(0)))


if __name__ == "__main__":
    planted()
    for folder in sys.argv[1:]:
        published(Path(folder))
        alphas(Path(folder))
