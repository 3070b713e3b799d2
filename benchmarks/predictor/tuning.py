"""Tuning one encoder so that dot products of its outputs match the sources' correlations.

A bank keeps every text's latest vector, which lets a text in a batch learn from all its pairs and
not only those in the batch.
"""

from dataclasses import dataclass

import peft
import torch
from sources import Source
from torch.nn import functional

from traitlab.core.progress import progress
from traitlab.items.prediction.adapter import Reader
from traitlab.items.prediction.predictor import shrink

N_DIMENSIONS, RANK, BATCH, DROPOUT = 128, 16, 32, 0.1
# Their samples or answer formats make all correlations larger, smaller or more positive than
# usual, so each is compared with the predictions after a scale and a shift of its own.
UNUSUAL = (
    "EPI",
    "MSQ",
    "DASS5000",
    "RSE",
    "SD3",
    "activities",
    "adjectives",
    "conspiracy",
    "gratitude",
)


@dataclass(frozen=True)
class Targets:
    """The sources as tensors over one list of texts, and how often each text is drawn."""

    texts: list[str]
    rates: torch.Tensor
    sources: list[tuple[str, torch.Tensor, torch.Tensor, torch.Tensor, torch.Tensor]]


def gather(sources: list[Source]) -> Targets:
    """Weigh the sources: a text counts the same in each, but less in small and unusual ones."""
    texts = list(dict.fromkeys(text for source in sources for text in source.texts))
    place, mass, tensors = {text: i for i, text in enumerate(texts)}, torch.zeros(len(texts)), []
    for source in sources:
        share = min(1, len(source.texts) / 100) ** 0.5
        share *= 0.5 if source.name in (*UNUSUAL, "IPIP") else 1
        members = torch.tensor([place[text] for text in source.texts])
        rows = torch.full((len(texts),), -1).index_put((members,), torch.arange(len(members)))
        target, weight = torch.tensor(source.target).float(), torch.tensor(source.weight).float()
        weight *= share / weight.sum(1, keepdim=True).clamp(min=1)
        mass[members] += share
        tensors.append((source.name, members, rows, target, weight))
    return Targets(texts, mass.sqrt(), tensors)


def add_changes(reader: Reader, layers: range, rank: int) -> list[torch.Tensor]:
    """Give every matrix in `layers` a low-rank change, and return the parameters to train."""
    matrices = [
        name
        for name, module in reader.network.named_modules()
        if isinstance(module, torch.nn.Linear)
        and name.startswith(tuple(f"encoder.layer.{layer}." for layer in layers))
    ]
    settings = peft.LoraConfig(r=rank, lora_alpha=rank, target_modules=matrices)
    reader.network = peft.get_peft_model(reader.network, settings)
    return [tensor for tensor in reader.network.parameters() if tensor.requires_grad]


def changes(reader: Reader) -> dict[str, torch.Tensor]:
    """Return the low-rank changes, named as in an adapter."""
    found = peft.get_peft_model_state_dict(reader.network, save_embedding_layers=False)
    return {f"lora.{name}": tensor.half() for name, tensor in found.items()}


class Member(Reader):
    """An encoder with `low_rank` changes to `layers`, and a linear head in `trained`."""

    def __init__(self, name: str, layers: range) -> None:
        super().__init__(name, {"num_hidden_layers": layers.stop}, "cpu", {})
        self.name, width = name, self.network.config.hidden_size
        self.low_rank = add_changes(self, layers, RANK)
        self.bank: dict[str, torch.Tensor] = {}
        self.centre, self.spread = torch.zeros(width), torch.ones(width)
        self.trained = {
            "head": torch.randn(width, N_DIMENSIONS) * 0.03,
            "offset": torch.zeros(N_DIMENSIONS),
            "unusual": torch.zeros(len(UNUSUAL), 2),
        }

    def features(self, texts: list[str]) -> torch.Tensor:
        """Return the standardised mean token states, of shape (n_texts, width)."""
        return (self.encode(texts) - self.centre) / self.spread

    @torch.no_grad()
    def all_features(self, texts: list[str]) -> torch.Tensor:
        """Return `features` for any number of texts."""
        return torch.cat([self.features(texts[i : i + 96]) for i in range(0, len(texts), 96)])

    def vectors(self, features: torch.Tensor, training: bool = False) -> torch.Tensor:
        """Apply the head."""
        features = functional.dropout(features, DROPOUT, training)
        return shrink(features @ self.trained["head"] + 0.1 * self.trained["offset"])

    def loss(
        self, vectors: torch.Tensor, batch: torch.Tensor, bank: torch.Tensor, targets: Targets
    ) -> torch.Tensor:
        """Return the weighted squared error of the batch's correlations with the whole bank."""
        errors, products = torch.zeros(len(batch)), vectors @ bank.T
        for name, members, rows, target, weight in targets.sources:
            inside = (rows[batch] >= 0).nonzero()[:, 0]
            predicted, row = products[inside][:, members], rows[batch][inside]
            if name in UNUSUAL:
                scale, shift = self.trained["unusual"][UNUSUAL.index(name)]
                predicted = predicted * scale.exp() + 0.3 * shift
            errors = errors.index_add(
                0, inside, (weight[row] * (predicted - target[row]) ** 2).sum(1)
            )
        return (errors / targets.rates[batch]).mean()

    def head_parameters(self) -> list[torch.Tensor]:
        """Return what is trained besides the low-rank changes."""
        return [tensor.requires_grad_() for tensor in self.trained.values()]


def fit_head(member: Member, targets: Targets, features: torch.Tensor, steps: int = 500) -> None:
    """Fit the head to the untuned `features`, so that tuning starts from a sensible bank."""
    spread = features.std(0) * features.shape[1] ** 0.5
    # Some of an encoder's outputs are all but constant.
    member.centre, member.spread = features.mean(0), spread.clamp(min=0.3 * spread.median())
    features = (features - member.centre) / member.spread
    optimiser = torch.optim.AdamW(member.head_parameters(), 0.015, weight_decay=0.4)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, steps)
    for step in range(steps):
        if step % 5 == 0:
            bank = member.vectors(features).detach()
        batch = torch.multinomial(targets.rates, 4 * BATCH)
        optimiser.zero_grad()
        member.loss(member.vectors(features[batch], True), batch, bank, targets).backward()
        optimiser.step()
        schedule.step()
    member.bank = dict(zip(targets.texts, member.vectors(features).detach(), strict=True))


def tune(member: Member, targets: Targets, steps: int, rate: float) -> None:
    """Train the low-rank changes and the head together."""
    if new := [text for text in targets.texts if text not in member.bank]:
        member.bank |= zip(new, member.vectors(member.all_features(new)).detach(), strict=True)
    bank = torch.stack([member.bank[text] for text in targets.texts])
    groups = [
        {"params": member.low_rank, "lr": rate},
        {"params": member.head_parameters(), "lr": 5e-4},
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda i: min((i + 1) / 20, 1 - i / steps)
    )
    queue = torch.empty(0)
    for _ in progress(range(steps), member.name):
        if len(queue) < BATCH:
            copies = targets.rates / targets.rates.mean() + torch.rand(len(bank))
            queue = torch.arange(len(bank)).repeat_interleave(copies.long())
            queue = queue[torch.randperm(len(queue))]
        batch, queue = queue[:BATCH].unique(), queue[BATCH:]
        vectors = member.vectors(member.features([targets.texts[i] for i in batch]), True)
        optimiser.zero_grad()
        member.loss(vectors, batch, bank, targets).backward()
        torch.nn.utils.clip_grad_norm_([*member.low_rank, *member.trained.values()], 0.05)
        optimiser.step()
        schedule.step()
        bank[batch] = 0.4 * bank[batch] + 0.6 * vectors.detach()
    member.bank = dict(zip(targets.texts, bank, strict=True))
