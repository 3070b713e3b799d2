"""Train the model with which `discover` counts traits, and write it to data/counting.npz.

    python benchmarks/discovery/train.py DATA FOLDER [--examples 5000]

DATA holds the inventories. FOLDER keeps the examples' features, so a second run only fits;
empty it after changing the features. It takes about eight CPU minutes.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from inventories import assemble, development, some_people
from scipy.special import softmax

from traitlab.core.files import bundled
from traitlab.data.answers import pairwise_pearson
from traitlab.data.simulate import random_design, simulate
from traitlab.factors.discovery.categories import find_categories
from traitlab.factors.discovery.counting import MODEL, climb, describe, weigh
from traitlab.factors.discovery.evidence import gather_evidence

FIRST_SEED = 100_000  # the benchmarks' simulations have lower ones
# Each source's share of the examples, in hundredths.
MIX = {
    "realistic": 42,
    "plain": 2,
    "noise": 1,
    "weak": 3,
    "correlated": 3,
    "skewed": 1,
    "missing": 1,
    "HEXACO domains": 6,
    "HEXACO facets": 6,
    "HEXACO siblings": 4,
    "HEXACO long": 1,
    "spi domains": 6,
    "spi facets": 2,
    "spi siblings": 2,
    "bfi domains": 3,
    "DASS scales": 4,
    "SD3 scales": 4,
    "AS_SC_AD_DO scales": 3,
    "RSE scales": 1,
    "whole": 5,
}
SOURCES = np.repeat(list(MIX), list(MIX.values())).tolist()
# The temperature is set on predictions for inventories that the networks have not seen.
FOLDS = [["HEXACO"], ["spi"], ["DASS", "bfi"], ["SD3", "AS_SC_AD_DO", "RSE"]]
SURE, WANTED = 0.8, 0.95
NETWORKS, UNITS, EPOCHS, BATCH, DECAY = 5, 32, 20, 128, 1.0
# Added to the scores, by column of `describe`: the logarithm of the count, and whether it is the
# last before a clear gap. On unseen inventories the networks alone trust both too little.
LEANING = {10: 0.3, 29: 0.75}
BLOCK, MOST_COUNTS = 500, 14


def example(number, inventories):
    """Give the source, the answers and the true count of one example."""
    rng, source = np.random.default_rng([number, 14]), SOURCES[number % len(SOURCES)]
    if " " in source:
        name, level = source.split()
        answers, count = real_example(inventories[name], level, rng)
    elif source == "whole":
        inventory = inventories[rng.choice(list(inventories))]
        answers = some_people(inventory.answers, round(300 * 16 ** rng.random()), rng)
        answers = answers.sample(frac=rng.uniform(0.8, 1), axis=1, random_state=rng)
        source, count = f"{inventory.name} whole", inventory.published[0]
    else:
        design = random_design(source, FIRST_SEED + number, small=rng.random() < 0.3)
        truth = simulate(**design | {"n_people": min(design["n_people"], 6000)})
        answers, count = truth.survey.answers, truth.n_traits
    if rng.random() < 0.2:  # many people reverse their items before they analyse them
        first = np.linalg.eigh(np.nan_to_num(pairwise_pearson(answers.to_numpy())[0]))[1][:, -1]
        answers = answers * np.where(first < 0, -1, 1)
    return source, answers.loc[:, answers.std() > 0], count


def real_example(inventory, level, rng):
    if level == "long":
        domains = inventory.scales["domains"]
        return assemble(inventory.answers, domains, rng, fewest=4, sizes=(20, 40))
    if level == "siblings":  # close subscales: the facets of one or two domains, nearly whole
        domains = [family for family in inventory.scales["facets"] if len(family) > 1]
        chosen = rng.permutation(len(domains))[: rng.integers(1, 3)]
        facets = [[facet] for domain in chosen for facet in domains[domain]]
        return assemble(inventory.answers, facets, rng, fewest=2, sizes=(7, 10))
    return assemble(inventory.answers, inventory.scales[level], rng)


def described(first, inventories):
    """Describe a block of examples, each filled up to the same number of counts."""
    rows = []
    for number in range(first, first + BLOCK):
        source, answers, truth = example(number, inventories)
        categories = find_categories(answers)
        ladder = climb(gather_evidence(categories.ranks(answers), categories))
        spare = (0, MOST_COUNTS - 1 - len(ladder.rungs))
        features = np.pad(describe(ladder), [spare, (0, 0)]).astype("float32")
        rows.append(
            (source, truth, np.pad([0, *ladder.rungs], spare, constant_values=-1), features)
        )
    names = ["source", "truth", "counts", "features"]
    return dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))


def fit(examples, networks=NETWORKS):
    features, present = examples["features"], examples["counts"] >= 0
    centre, spread = features[present].mean(axis=0), features[present].std(axis=0)
    inputs = ((features - centre) / spread).clip(-4, 4)
    # A true count that is not on the ladder is credited to the nearest one that is.
    distance = np.abs(examples["counts"] - examples["truth"][:, None])
    target = np.where(present, distance, np.inf).argmin(axis=1)
    fits = [one_network(inputs, present, target, seed) for seed in range(networks)]
    stacked = {name: np.array([weights[name] for weights in fits]) for name in fits[0]}
    for column, weight in LEANING.items():
        stacked["direct"][:, column] += weight * spread[column]
    return stacked | {"centre": centre, "spread": spread, "temperature": np.array(1.0)}


def one_network(inputs, present, target, seed):
    """Minimise the cross-entropy of the true count, by AdamW."""
    rng, n_features = np.random.default_rng(seed), inputs.shape[-1]
    weights = {
        "kernel": rng.standard_normal((n_features, UNITS), "float32") / n_features**0.5,
        "bias": np.zeros(UNITS, "float32"),
        "output": rng.standard_normal(UNITS, "float32") / 10,
        "direct": np.zeros(n_features, "float32"),
    }
    moments = {name: np.zeros((2, *array.shape), "float32") for name, array in weights.items()}
    order = np.concatenate([rng.permutation(len(inputs)) for _ in range(EPOCHS)])
    batches = np.array_split(order, len(order) // BATCH)
    for step, rows in enumerate(batches, start=1):
        here, scores = present[rows], np.full(present[rows].shape, -np.inf, "float32")
        x = inputs[rows][here]
        hidden = np.maximum(x @ weights["kernel"] + weights["bias"], 0)
        scores[here] = hidden @ weights["output"] + x @ weights["direct"]
        excess = softmax(scores, axis=1)
        excess[np.arange(len(rows)), target[rows]] -= 1
        error = excess[here] / len(rows)
        back = error[:, None] * weights["output"] * (hidden > 0)
        slopes = [x.T @ back, back.sum(axis=0), error @ hidden, error @ x]
        for (name, array), slope in zip(weights.items(), slopes, strict=True):
            mean, square = moments[name]
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope**2 - square)
            move = mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
            array -= 0.01 * (1 - step / len(batches)) * (move + DECAY * array)
    return weights


def judged(examples, models, temperature):
    """Say whether each example's own model counts it right, and how sure it is."""
    rows = []
    for model, (source, truth, counts, features) in zip(
        models, zip(*examples.values(), strict=True), strict=True
    ):
        chances = weigh(features[counts >= 0], model | {"temperature": temperature})
        rows.append((source, counts[chances.argmax()] == truth, chances.max()))
    return pd.DataFrame(rows, columns=["source", "right", "certainty"])


def calibrate(examples):
    """Find the lowest temperature at which sure counts of unseen inventories are 95% right."""
    fold = np.random.default_rng(0).integers(len(FOLDS), size=len(examples["source"]))
    for number, names in enumerate(FOLDS):
        fold[[source.split()[0] in names for source in examples["source"]]] = number
    models = [
        fit({name: array[fold != number] for name, array in examples.items()}, networks=2)
        for number in range(len(FOLDS))
    ]
    for temperature in np.arange(1, 3, 0.2):
        rows = judged(examples, [models[number] for number in fold], temperature)
        sure = rows[rows["source"].str.contains(" ") & (rows["certainty"] >= SURE)]
        if sure["right"].mean() >= WANTED:
            break
    print(rows.groupby("source").mean().round(2), f"Temperature {temperature:.1f}", sep="\n")
    return temperature


def load_examples(data, folder, n_examples):
    inventories = {inventory.name: inventory for inventory in development(data)}
    folder.mkdir(parents=True, exist_ok=True)
    blocks = []
    for first in range(0, n_examples, BLOCK):
        if not (path := folder / f"{first}.npz").exists():
            np.savez(path, **described(first, inventories))
        blocks.append(dict(np.load(path)))
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--examples", type=int, default=5000)
    arguments = parser.parse_args()
    examples = load_examples(arguments.data, arguments.folder, arguments.examples)
    np.savez(bundled(MODEL), **fit(examples) | {"temperature": calibrate(examples)})
