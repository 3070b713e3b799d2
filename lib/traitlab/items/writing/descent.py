"""The training loop: batches of like length, so that next to no work goes into padding."""

from collections.abc import Callable, Collection, Sequence

import numpy as np
import pandas as pd
import torch

from traitlab.core import devices
from traitlab.core.errors import InputError
from traitlab.core.progress import progress
from traitlab.items.writing.language import LanguageModel, token_losses

BATCH_TOKENS = 400

Rows = Sequence[Sequence[int]]


def like_lengths(rows: Rows, rng: np.random.Generator, size: int = BATCH_TOKENS) -> list[list[int]]:
    """Group the rows' numbers into batches of at most `size` tokens, in random order."""
    batches: list[list[int]] = [[]]
    for number in np.argsort([len(row) for row in rows] + rng.random(len(rows))):
        if batches[-1] and (len(batches[-1]) + 1) * len(rows[number]) > size:
            batches.append([])
        batches[-1].append(int(number))
    return [batches[number] for number in rng.permutation(len(batches))]


def train(
    model: LanguageModel,
    batches: Sequence[Rows],
    held_out: Rows,
    learning_rate: float,
    checks: Collection[int],
) -> pd.DataFrame:
    """Take one step of Adam on each batch, with a short warm-up and a linear decay.

    Returns the `training` loss per token by step and, after the steps in `checks`, the `held_out`
    loss. Dropout is off: it would slow every step, and has little to prevent in so few passes.
    """
    steps, settings = len(batches), {"lr": learning_rate}
    weights = [weight for weight in model.network.parameters() if weight.requires_grad]
    hooks = [w.register_post_accumulate_grad_hook(_updater(w, settings)) for w in weights]
    history = {0: (np.nan, mean_loss(model, held_out) if 0 in checks else np.nan)}
    for step, batch in enumerate(progress(batches, "Fine-tuning"), 1):
        share = min(step / (0.1 * steps), (steps + 1 - step) / (0.9 * steps), 1)
        settings["lr"] = learning_rate * share
        loss = token_losses(model, batch).sum() / _n_predicted(batch)
        if not loss.isfinite():
            raise InputError(f"Training diverged at step {step}. Lower the learning rate.")
        with devices.reproducible():
            loss.backward()
        history[step] = (loss.item(), mean_loss(model, held_out) if step in checks else np.nan)
    for hook in hooks:
        hook.remove()
    losses = pd.DataFrame.from_dict(history, orient="index", columns=["training", "held_out"])
    return losses.rename_axis("step")


def _updater(weight: torch.Tensor, settings: dict[str, float]) -> Callable[[torch.Tensor], None]:
    """Return a hook that updates `weight` as soon as its gradient is known.

    The gradient is then still in the processor's cache, and a whole model's gradients never exist
    at once. Small updates would vanish in bfloat16, so they add up in a float32 copy.
    """
    exact = weight.detach().float()
    optimiser = torch.optim.Adam([exact], betas=(0.9, 0.98), fused=True)

    def update(weight: torch.Tensor) -> None:
        exact.grad, weight.grad = weight.grad.float(), None
        optimiser.param_groups[0].update(settings)
        optimiser.step()
        exact.grad = None
        weight.data.copy_(exact)

    return update


def mean_loss(model: LanguageModel, rows: Rows) -> float:
    """Return the cross-entropy per token."""
    return float(row_losses(model, rows, [1] * len(rows)).sum() / _n_predicted(rows))


@torch.no_grad()
def row_losses(model: LanguageModel, rows: Rows, given: Sequence[int]) -> np.ndarray:
    """Return minus the log-probability of each row after its first `given` tokens."""
    totals = np.zeros(len(rows))
    for batch in like_lengths(rows, np.random.default_rng(0)):
        losses = token_losses(model, [rows[number] for number in batch]).cpu()
        totals[batch] = [row[given[n] - 1 :].sum() for n, row in zip(batch, losses, strict=True)]
    return totals


def _n_predicted(rows: Rows) -> int:
    return sum(len(row) - 1 for row in rows)
