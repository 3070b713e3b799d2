"""Rebuild the predictor's adapter.

    python benchmarks/predictor/train.py DATA EXPORTED WORK

The first stage leaves the `LEFT_OUT` inventories out, and their items out of every other source,
and writes WORK/validation.safetensors. The second goes on with everything and writes
WORK/predictor.safetensors. Each encoder's stages are kept in WORK, so a stopped run resumes.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import sources
import torch
from safetensors.torch import load_file, save_file
from sklearn.linear_model import RidgeCV
from tuning import Member, Targets, changes, fit_head, gather, tune

from traitlab.items.prediction.adapter import save_adapter
from traitlab.items.prediction.wording import as_sentence, fold

STAGES = ("validation", "predictor")
# The layers that are tuned (those above them are dropped), and the steps of each stage.
ENCODERS = {
    "sentence-transformers/nli-mpnet-base-v2": (range(5, 12), (400, 400)),
    "sentence-transformers/all-roberta-large-v1": (range(10, 20), (800, 450)),
}
RATE = 1.5e-3


def run_stage(
    name: str, stage: str, targets: Targets, ratings: pd.DataFrame, work: Path
) -> dict[str, torch.Tensor]:
    """Train one encoder for one stage, or find that done, and return its part of the adapter."""
    stem = name.split("/")[1]
    result, checkpoint = work / f"{stem}.{stage}.part", work / f"{stem}.checkpoint"
    if not result.exists():
        torch.manual_seed(2 * list(ENCODERS).index(name) + STAGES.index(stage))
        layers, steps = ENCODERS[name]
        member = Member(name, layers)
        if stage == "validation":
            fit_head(member, targets, member.all_features(targets.texts))
        else:
            saved = torch.load(checkpoint, weights_only=True)
            for tensor, value in zip(member.low_rank, saved.pop("low_rank"), strict=True):
                tensor.data = value.data
            vars(member).update(saved)
        tune(member, targets, steps[STAGES.index(stage)], RATE)
        part = export(member, ratings)
        if stage == "validation":
            kept = ("trained", "low_rank", "bank", "centre", "spread")
            torch.save({field: getattr(member, field) for field in kept}, checkpoint)
        save_file(part, result)
    return load_file(result)


@torch.no_grad()
def export(member: Member, ratings: pd.DataFrame) -> dict[str, torch.Tensor]:
    """Fit the desirability head, and fold the features' standardisation into both heads."""
    features = member.all_features([as_sentence(text) for text in ratings["text"]])
    ridge = RidgeCV(np.logspace(-2, 2, 9), scoring="r2")
    ridge.fit(features.numpy(), ratings["desirability"])
    print(f"{member.name}: leave-one-out R² of desirability {ridge.best_score_:.3f}", flush=True)
    heads = {
        "loadings": (member.trained["head"].T, 0.1 * member.trained["offset"]),
        "desirability": (torch.tensor(ridge.coef_)[None], torch.tensor([ridge.intercept_])),
    }
    tensors = changes(member)
    for name, (weight, bias) in heads.items():
        weight = tensors[f"{name}.weight"] = (weight / member.spread).half().contiguous()
        tensors[f"{name}.bias"] = bias.float() - weight.float() @ member.centre
    return tensors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for folder in ("data", "exported", "work"):
        parser.add_argument(folder, type=Path)
    parser.add_argument("--stages", nargs="+", choices=STAGES, default=STAGES)
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)

    everything = sources.everything(arguments.data, arguments.exported)
    ratings = pd.read_csv(arguments.data / "more" / "desirability.csv")
    left_out = [source for source in everything if source.name in sources.LEFT_OUT]
    for stage in arguments.stages:
        banned = {
            fold(text) for source in left_out for text in source.texts if stage == "validation"
        }
        kept = [source.without(banned) for source in everything]
        targets = gather([source for source in kept if source.texts])
        parts = {
            name: run_stage(name, stage, targets, ratings, arguments.work) for name in ENCODERS
        }
        settings = {
            name: {"num_hidden_layers": tuned.stop} for name, (tuned, _) in ENCODERS.items()
        }
        save_adapter(arguments.work / f"{stage}.safetensors", settings, parts)


if __name__ == "__main__":
    main()
