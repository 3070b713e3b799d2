"""Tune the judge, in about 10 minutes on one core with BF16.

    python benchmarks/predictor/train_judge.py DATA WORK

Each pass writes WORK/judge.safetensors; copy the last to data/, then run calibrate.py.
"""

import argparse
import random
from itertools import batched
from pathlib import Path

import numpy as np
import torch
from judge_examples import examples
from safetensors import safe_open
from torch.nn import functional
from tuning import add_changes, changes

from traitlab.core.progress import progress
from traitlab.items.prediction.adapter import Reader, save_adapter
from traitlab.items.prediction.judge import FAULTS, MODEL, POLES
from traitlab.items.pretrained import locate

HEADS = {"faults": len(FAULTS), "poles": len(POLES), "same": 1}
TUNED = range(4, 11)  # the twelfth layer knows little but entailment, and is dropped
# The encoder tells distances apart up to 512 tokens. Items need 32, which is far cheaper.
SPAN = 32
SETTINGS = {"num_hidden_layers": TUNED.stop, "position_buckets": -1, "max_relative_positions": SPAN}
PASSES, BATCH, RANK, RATE, HEAD_RATE = 2, 20, 16, 6e-4, 3e-3


def batches(data, seed):
    """Return one pass's batches in random order, each for one head and of like length."""
    rng, found = random.Random(seed), examples(data, seed)
    found.sort(key=lambda example: len("".join(example[1])) + rng.uniform(0, 12))
    parts = [
        batch
        for head in HEADS
        for batch in batched((e for e in found if e[0] == head), BATCH, strict=False)
    ]
    return rng.sample(parts, len(parts))


def loss_of(head, logits, targets):
    if head == "poles":
        return functional.cross_entropy(logits, targets)
    known = ~targets.isnan()
    total = functional.binary_cross_entropy_with_logits(
        logits[known], targets[known], reduction="sum"
    )
    return total / len(targets)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    with safe_open(locate(MODEL) / "model.safetensors", "pt") as file:
        distances = file.get_tensor("deberta.encoder.rel_embeddings.weight")
    kept = {"weights.encoder.rel_embeddings.weight": distances[256 - SPAN : 256 + SPAN].clone()}
    reader = Reader(MODEL, SETTINGS, "cpu", kept)
    passes = [batches(arguments.data, seed) for seed in range(PASSES)]

    # Each head reads standardised states, and starts from a ridge regression on the untuned ones.
    heads, scales = {}, {}
    for head, width in HEADS.items():
        first = [example for batch in passes[0] for example in batch if example[0] == head][:300]
        states = torch.tensor(reader.states([example[1] for example in first])).float()
        scales[head] = centre, spread = states.mean(0), 8 * states.std(0)
        x, y = (
            (states - centre) / spread,
            torch.tensor(np.nan_to_num([e[2] for e in first])).float(),
        )
        weight = torch.linalg.solve(x.T @ x + 30 * torch.eye(x.shape[1]), x.T @ (y - y.mean(0)))
        heads[head] = torch.nn.Linear(x.shape[1], width)
        heads[head].weight.data, heads[head].bias.data = 5 * weight.T, y.mean(0).logit()

    low_rank = add_changes(reader, TUNED, RANK)
    head_parameters = [p for head in heads.values() for p in head.parameters()]
    groups = [{"params": low_rank, "lr": RATE}, {"params": head_parameters, "lr": HEAD_RATE}]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98))
    steps = 1.5 * sum(map(len, passes))  # the rate ends at a third of its peak
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda i: min((i + 1) / 30, 1 - i / steps)
    )
    for number, parts in enumerate(passes, 1):
        losses = {head: [] for head in HEADS}
        for batch in progress(parts, f"Pass {number}"):
            (head, *_), texts, targets = zip(*batch, strict=True)
            centre, spread = scales[head]
            with torch.autocast("cpu", enabled=reader.network.dtype == torch.bfloat16):
                states = reader.encode(texts)
            logits = heads[head](functional.dropout((states - centre) / spread, 0.1))
            loss = loss_of(head, logits, torch.tensor(np.array(targets)).float())
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_([*low_rank, *head_parameters], 1)
            optimiser.step()
            schedule.step()
            losses[head].append(loss.item())
        print({head: np.mean(values).round(3) for head, values in losses.items()}, flush=True)
        tensors = kept | changes(reader)
        for head, (centre, spread) in scales.items():
            weight = tensors[f"{head}.weight"] = (heads[head].weight.data / spread).contiguous()
            tensors[f"{head}.bias"] = heads[head].bias.data - weight @ centre
        save_adapter(arguments.work / "judge.safetensors", {MODEL: SETTINGS}, {MODEL: tensors})


if __name__ == "__main__":
    main()
