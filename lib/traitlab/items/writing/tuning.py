"""Teaching a language model which items go with which construct."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from traitlab.core.cache import cached_folder
from traitlab.core.errors import InputError
from traitlab.core.files import sha256
from traitlab.data.pools import ItemPool, as_pool
from traitlab.items.pretrained import locate
from traitlab.items.writing import pattern, server

if TYPE_CHECKING:
    from traitlab.items.writing.language import LanguageModel

GPT2 = "openai-community/gpt2"
DEFAULT_WRITER = "HuggingFaceTB/SmolLM3-3B"
LEARNING_RATES = {"paper": 5e-4, "keyed": 2e-4}
_PASSES, _MOST_STEPS = {"paper": 1.25, "keyed": 2.0}, 100  # when the steps are not given
_LARGEST_BATCH = 16_384
_COLUMNS = ["text", "label", "key"]
_RECORD, _FORMAT = "traitlab.json", 1
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.1, 100


@dataclass(frozen=True)
class Writer:
    """A model that writes items.

    Attributes
    ----------
    name : str
        The pretrained model and its revision.
    folder : str
        Empty for a model on a server.
    recipe : {"instructed", "paper", "keyed", "untuned"}
        A chat model is instructed; any other that traitlab has not tuned continues a list.
    settings : dict
        How it was tuned, with the `epochs` that this came to and the `sha256` of the weights.
    examples : DataFrame
        Up to 16 of its training items for each label: `text`, `label` and `key`.
    losses : DataFrame indexed by step
        Cross-entropy per token on the `training` batch and, at some steps, on `held_out` stems.
    label_test : DataFrame indexed by held-out stem
        The stem's log-probability after its `own` label and after an `other`, drawn at random.
    stems : tuple of str
        The whole pool's texts, which new items must not copy.
    """

    name: str
    folder: str
    recipe: str = "untuned"
    settings: dict[str, Any] = field(default_factory=dict)
    examples: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=_COLUMNS))
    losses: pd.DataFrame = field(default_factory=pd.DataFrame)
    label_test: pd.DataFrame = field(default_factory=pd.DataFrame)
    stems: tuple[str, ...] = ()

    @property
    def knows_keys(self) -> bool:
        """Whether it can be asked for a key: not by the paper's recipe, nor from a keyless pool."""
        return self.recipe != "paper" and (self.recipe != "keyed" or self.examples["key"].any())

    @property
    def label_accuracy(self) -> float:
        """The share of held-out stems that are likelier after their own label; chance is 0.5."""
        return float((np.sign(self.label_test["own"] - self.label_test["other"]).mean() + 1) / 2)

    def trained_label(self, name: str) -> str:
        """Return the label that `name` is, as the pool spells it, or "" if it is a new one."""
        labels = self.examples["label"]
        return next((label for label in labels if label.casefold() == name.casefold()), "")

    def __repr__(self) -> str:
        if self.recipe not in LEARNING_RATES:
            return f"{self.name}, not tuned."
        before, after = self.losses["held_out"].iloc[[0, -1]]
        return (
            f"{self.name}, tuned by the {self.recipe} recipe for {self.settings['steps']} steps "
            f"({self.settings['epochs']:.1f} epochs): held-out loss {before:.2f} before, "
            f"{after:.2f} after."
        )


def fine_tune(
    folder: str | Path | None,
    pool: ItemPool | str | Path | None = None,
    model: str | Path = GPT2,
    *,
    recipe: str = "keyed",
    steps: int = 0,
    learning_rate: float | None = None,
    label_tokens: bool = False,
    batch_tokens: int = 400,
    seed: int = 0,
) -> Writer:
    """Tune a causal language model on a pool of items, and save it.

    Parameters
    ----------
    folder : str, Path or None
        A new or empty folder for the tuned model, whose name then serves as a writer. With None
        it goes into the cache.
    pool : ItemPool or a table's path, default the starter pool
        A tenth of its stems, at most 100, is held out with all of their labels.
    model : str or Path
        A name on the Hugging Face hub, or a folder.
    recipe : {"keyed", "paper"}
        "paper" is Hommel et al.'s: their pattern, and all weights trained. "keyed" learns keys
        and examples too, and leaves the word vectors alone so that new labels keep their meaning.
    steps : int
        0 suits the pool: one or two passes, at most 100 steps.
    learning_rate : float, default 5e-4 for the paper's recipe and 2e-4 for the keyed one
    label_tokens : bool
        Add each label to the vocabulary as one token (the paper's recipe only).
    batch_tokens : int
        The tokens that one step learns from. An item with its labels has about 20.
    """
    check_recipe(recipe)
    rate = LEARNING_RATES[recipe] if learning_rate is None else learning_rate
    if steps < 0 or not 0 < rate < 1:
        raise InputError("Give 0 or more steps, and a learning rate between 0 and 1.")
    if not 0 < batch_tokens <= _LARGEST_BATCH:
        raise InputError(f"Give `batch_tokens` from 1 to {_LARGEST_BATCH:,}, such as 400.")
    if label_tokens and recipe != "paper":
        raise InputError("Only the paper's recipe can learn label tokens. Use recipe='paper'.")
    settings = {
        "recipe": recipe,
        "steps": int(steps),
        "learning_rate": rate,
        "label_tokens": label_tokens,
        "batch_tokens": int(batch_tokens),
        "seed": int(seed),
    }
    items, base = as_pool(pool).items[_COLUMNS].drop_duplicates(["text", "label"]), locate(model)
    plan = (items, base, _name(model, base), settings)
    if folder is None:
        return open_writer(cached_folder(_tune, *plan))
    folder = Path(folder).expanduser()
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder. Name a new one for the tuned model.")
    folder.mkdir(parents=True, exist_ok=True)
    _tune(folder, *plan)
    return open_writer(folder)


def open_writer(model: Writer | str | Path | None = None) -> Writer:
    """Find a writer's files, downloading them if need be. A server is sent nothing yet.

    Parameters
    ----------
    model : str or Path, optional
        A folder that `fine_tune` filled, any causal model's name or folder, or "model@address"
        for an OpenAI-compatible server. None is the default writer, a download of 6.2 GB.
    """
    if isinstance(model, Writer):
        return model
    model = DEFAULT_WRITER if model is None else model
    if server.is_address(model):
        return Writer("@".join(server.split_address(str(model))), "", "instructed")
    folder = locate(model)
    if not (folder / _RECORD).exists():
        recipe = "instructed" if _has_chat_template(folder) else "untuned"
        return Writer(_name(model, folder), str(folder), recipe)
    try:
        record = json.loads((folder / _RECORD).read_bytes())
        if record["format"] != _FORMAT:
            raise ValueError(f"it has format {record['format']}")
        tables = [pd.DataFrame.from_dict(table, "tight") for table in record["tables"]]
        name, settings, stems = record["name"], record["settings"], tuple(record["stems"])
        examples, losses, test = tables
        return Writer(
            name, str(folder), settings["recipe"], settings, examples, losses, test, stems
        )
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{folder / _RECORD} cannot be read ({error}). Update traitlab, or tune the model anew."
        ) from error


def check_recipe(recipe: str) -> None:
    """Refuse anything but "keyed" and "paper"."""
    if recipe not in LEARNING_RATES:
        raise InputError(f"The recipe {recipe!r} is unknown. Use 'keyed' or 'paper'.")


def split_by_stem(items: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the training and the held-out rows of a pool, with no stem in both."""
    stems = items["text"].drop_duplicates()
    size = min(round(_HELD_OUT_SHARE * len(stems)), _MOST_HELD_OUT)
    held_out = items["text"].isin(stems.sample(size, random_state=seed))
    return items[~held_out], items[held_out]


def _has_chat_template(folder: Path) -> bool:
    settings = folder / "tokenizer_config.json"
    return (folder / "chat_template.jinja").exists() or (
        settings.exists() and bool(re.search(rb'"chat_template"\s*:\s*["[]', settings.read_bytes()))
    )


def _name(model: str | Path, folder: Path) -> str:
    """Name a model without giving away where it lies on this machine."""
    revision = f"@{folder.name[:7]}" if folder.parent.name == "snapshots" else ""
    is_folder = Path(model).expanduser().is_dir()
    return (folder.resolve().name if is_folder else str(model)) + revision


def _tune(
    folder: Path, items: pd.DataFrame, base: Path, name: str, settings: dict[str, Any]
) -> None:
    from traitlab.items.writing import descent, language

    model, rng = language.load(base), np.random.default_rng(settings["seed"])
    recipe, steps = settings["recipe"], settings["steps"]
    if settings["label_tokens"]:
        _add_label_tokens(model, items["label"].unique().tolist())
    model.network.get_input_embeddings().requires_grad_(recipe == "paper")
    learnt, held_out = split_by_stem(items, settings["seed"])
    checked = encode_pool(model, held_out, recipe, rng)
    batches: list[descent.Rows] = []
    passes = 0
    while not batches or len(batches) < steps:
        rows = encode_pool(model, learnt, recipe, rng)
        dealt = descent.like_lengths(rows, rng, settings["batch_tokens"])
        batches += [[rows[n] for n in batch] for batch in dealt]
        passes += 1
        steps = steps or min(round(_PASSES[recipe] * len(batches)), _MOST_STEPS)
    checks = {round(steps * quarter / 4) for quarter in range(5)}
    losses = descent.train(model, batches[:steps], checked, settings["learning_rate"], checks)
    test = _label_test(model, items, held_out, recipe, rng)
    with language.opening(base):  # for its silence
        model.network.save_pretrained(folder)
    model.tokenizer.save_pretrained(folder)
    digest = "".join(sha256(path) for path in sorted(folder.glob("*.safetensors")))
    epochs = round(passes * steps / len(batches), 2)
    examples = learnt.sample(frac=1, random_state=rng).groupby("label").head(16)
    record = {
        "format": _FORMAT,
        "name": name,
        "settings": settings | {"steps": steps, "epochs": epochs, "sha256": digest},
        "stems": items["text"].unique().tolist(),
        "tables": [table.to_dict("tight") for table in (examples, losses, test)],
    }
    (folder / _RECORD).write_text(json.dumps(record), encoding="utf-8")


def encode_pool(
    model: LanguageModel, items: pd.DataFrame, recipe: str, rng: np.random.Generator
) -> list[list[int]]:
    """Return the tokens of one pass over a pool's rows."""
    if recipe == "keyed":
        return model.encode(pattern.keyed_examples(items, rng))
    end = model.tokenizer.eos_token_id
    return [[*row, end] for row in model.encode(pattern.paper_examples(items))]


def _add_label_tokens(model: LanguageModel, labels: list[str]) -> None:
    """Make each `#Label` one token, which starts as the mean of the pieces that it replaces."""
    marked = [pattern.paper_prompt([label]).removesuffix("@") for label in labels]
    pieces = model.tokenizer(marked, add_special_tokens=False)["input_ids"]
    model.tokenizer.add_tokens(marked)
    network = model.network
    network.resize_token_embeddings(len(model.tokenizer), mean_resizing=False)
    for layer in (network.get_input_embeddings(), network.get_output_embeddings()):
        for token, old in zip(model.tokenizer.convert_tokens_to_ids(marked), pieces, strict=True):
            layer.weight.data[token] = layer.weight.data[old].mean(dim=0)


def _label_test(
    model: LanguageModel,
    items: pd.DataFrame,
    held_out: pd.DataFrame,
    recipe: str,
    rng: np.random.Generator,
) -> pd.DataFrame:
    from traitlab.items.writing.descent import row_losses

    rows = held_out.sample(frac=1, random_state=rng).drop_duplicates("text")
    prompts, texts = [], []
    for text, own, key in rows.itertuples(index=False):
        foreign = items["label"][~items["label"].isin(items["label"][items["text"] == text])]
        for label in (own, rng.choice(foreign) if len(foreign) else own):
            keyed = recipe == "keyed"
            prompts += [
                pattern.keyed_prompt(label, key) if keyed else pattern.paper_prompt([label])
            ]
            texts += [prompts[-1] + " " * keyed + text]
    losses = row_losses(model, model.encode(texts), [len(row) for row in model.encode(prompts)])
    return pd.DataFrame(-losses.reshape(-1, 2), index=rows["text"], columns=["own", "other"])
