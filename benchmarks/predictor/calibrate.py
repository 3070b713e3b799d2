"""Fit the few constants that turn the networks' outputs into chances and alphas.

    python benchmarks/predictor/calibrate.py DATA EXPORTED

Copy what it prints into predictor.py, review.py and similarity.py. It uses nothing that the
network in question was trained on, and neither test set.
"""

import argparse
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import selecting
import sources
from judge_examples import labelled
from scipy.optimize import least_squares
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from traitlab.items.constructs import Construct
from traitlab.items.prediction import judge, predictor, review, similarity
from traitlab.items.prediction.wording import as_sentence

N_GPT2 = 200


def real_scales(data, exported):
    """Return the predicted and observed mean correlation of each left-out scale, and of halves."""
    random, rows = np.random.default_rng(0), []
    for name, (items, observed) in sources.calibration_sets(data, exported).items():
        for members in items.groupby("scale").indices.values():
            parts = [members, *(random.permutation(members)[:5] for _ in range(len(members) // 5))]
            for part in parts if len(members) > 2 else []:
                r, n = observed[np.ix_(part, part)], len(part)
                keys = np.where(np.linalg.eigh(r)[1][:, -1] < 0, -1, 1)
                predicted, _ = predictor.mean_correlation(items["text"].iloc[part], keys)
                rows.append(
                    (name, n, predicted, (keys @ r @ keys - n) / n / (n - 1), 1 / len(parts))
                )
    return pd.DataFrame(rows, columns=["inventory", "n", "predicted", "observed", "weight"])


def fit_alpha(data, exported):
    scales = real_scales(data, exported)

    def errors(line):
        fitted = np.maximum(scales["predicted"], np.polyval(line, scales["predicted"]))
        return (scales["observed"] - fitted) / scales["n"].map(predictor.error_factor)

    weights = scales["weight"] / (scales["weight"].sum() - 2)
    found = least_squares(lambda line: errors(line) * np.sqrt(weights), [0.3, 0.2], bounds=(0.2, 1))
    print("_SLOPE, _INTERCEPT", found.x.round(3), "on", round(scales["weight"].sum()), "scales")
    print("_ERROR", np.linalg.norm(found.fun).round(3))


def rated_items():
    """Return sound sentences that the judge never saw, with the chance that they are accepted."""
    own = labelled()
    left_out = own.query("left_out and fault == ''").dropna(subset="relevance")
    left_out = left_out.assign(
        accepted=left_out["relevance"].abs() ** 1.5, key=np.sign(left_out["relevance"])
    )
    # Shifting the names by a few constructs makes items that are plainly off theirs.
    shifted = left_out.assign(text=np.roll(left_out["text"], 20), accepted=0.0).iloc[::3]
    gpt2 = pd.read_csv(sources.HERE.parent / "usable_items.csv").query("recipe == 'keyed'")
    gpt2 = gpt2.drop_duplicates(["construct", "text"]).dropna(subset="text")
    gpt2 = gpt2[~gpt2["text"].isin(own["text"])].sample(500, random_state=0).head(N_GPT2)
    gpt2 = gpt2.assign(accepted=gpt2["meaning"].notna().astype(float), definition="")
    drafts = pd.read_csv(sources.HERE / "judge_drafts.csv")
    parts = {"written": pd.concat([left_out, shifted]), "GPT-2": gpt2, "drafts": drafts}
    items = pd.concat(parts, names=["set"]).reset_index("set").reset_index(drop=True)
    return items.assign(text=items["text"].map(as_sentence))


def with_evidence(items):
    """Add the review's key, and its three pieces of evidence."""
    parts = []
    for (name, definition), rows in items.groupby(["construct", "definition"]):
        keys, _, evidence = review.construct_evidence(
            list(rows["text"]), Construct(name, definition)
        )
        parts.append(
            pd.DataFrame(evidence, rows.index, ["fit", "odds", "likeness"]).assign(given=keys)
        )
    return items.join(pd.concat(parts))


def logistic(evidence, chance):
    """Return the constant and weights of a logistic regression on chances."""
    spread = np.std(evidence, axis=0)
    x, y = np.vstack([evidence, evidence]) / spread, np.repeat([1, 0], len(chance))
    model = LogisticRegression().fit(x, y, sample_weight=np.concatenate([chance, 1 - chance]))
    return np.append(model.intercept_, model.coef_[0] / spread).round(2)


def published_items(data):
    """Return items of published scales, under the scales' names."""
    parts = [
        pd.DataFrame({"text": texts.map(as_sentence), "construct": scales, "definition": ""})
        for name, texts, scales, _ in selecting.left_out_scales(data)
        if name != "spi domains"
    ]
    return pd.concat(parts, ignore_index=True)


def fit_review(data):
    items, columns = with_evidence(rated_items()), ["fit", "odds", "likeness"]
    weights = logistic(items[columns].to_numpy(), items["accepted"].to_numpy())
    print("_BY_MEANING", weights)
    items["all"] = weights[0] + items[columns] @ weights[1:]
    for name, rows in items.groupby("set"):
        accepted = rows["accepted"] > 0.5
        areas = {c: round(roc_auc_score(accepted, rows[c]), 3) for c in [*columns, "all"]}
        print(name, "AUC", areas, "right key", rows["key"].eq(rows["given"])[accepted].mean())
    published = with_evidence(published_items(data))
    odds = weights[0] + published[columns] @ weights[1:]
    off = items["all"][items["set"].eq("written") & items["accepted"].eq(0)]
    for chance in (0.05, 0.1, 0.15, 0.2, 0.3):
        cut = np.log(chance / (1 - chance))
        print(
            "_OFF_CONSTRUCT", chance, "spares", np.mean(odds > cut), "catches", np.mean(off < cut)
        )

    own = labelled().query("left_out")
    sound = judge.fault_chances([*published["text"], *own["text"][own["fault"] == ""]])
    for fault in judge.FAULTS:
        planted = judge.fault_chances(list(own["text"][own["fault"] == fault]))[fault]
        print(fault, "spares", np.mean(sound[fault] < 0.5), "catches", np.mean(planted >= 0.5))

    triples = pd.read_csv(sources.HERE / "paraphrases.csv")
    same = list(zip(triples["text"], triples["paraphrase"], strict=True))
    other = list(zip(triples["text"], triples["neighbour"], strict=True))
    for _, texts in published.groupby("construct")["text"]:
        other += [
            pair
            for pair in combinations(texts, 2)
            if np.prod(predictor.embed(pair), axis=0).sum() >= similarity.ALIKE
        ]
    evidence = similarity.paraphrase_evidence([*same, *other])
    truth = np.repeat([1.0, 0.0], [len(same), len(other)])
    weights = logistic(evidence, truth)
    found = weights[0] + evidence @ weights[1:] > 0
    print(
        "_PARAPHRASE",
        weights,
        "catches",
        found[truth == 1].mean(),
        "wrongly",
        found[truth == 0].sum(),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("exported", type=Path)
    arguments = parser.parse_args()
    fit_alpha(arguments.data, arguments.exported)
    fit_review(arguments.data)
