"""Asking a model for items of given constructs."""

import json
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.items.constructs import Construct, as_constructs
from traitlab.items.prediction.predictor import MAX_TEXTS
from traitlab.items.writing import pattern
from traitlab.items.writing.tuning import Writer, open_writer

if TYPE_CHECKING:
    from traitlab.items.writing.language import LanguageModel

TRAINED = (
    "Openness to Experience",
    "Conscientiousness",
    "Extraversion",
    "Agreeableness",
    "Neuroticism",
)
UNTRAINED = ("Benevolence", "Egalitarianism", "Egoism", "Joviality", "Pessimism")
TEMPERATURES = (0.7, 0.9, 1.1)  # the paper's
_EXAMPLE_SETS, _EXAMPLES_SHOWN = 8, 2

Constructs = str | Construct | Sequence[str | Construct]


def parse_constructs(constructs: Constructs) -> list[Construct]:
    """Read names, or "name: definition". An empty list stands for the paper's ten labels."""
    entries = [constructs] if isinstance(constructs, str | Construct) else list(constructs)
    return as_constructs(
        [_parse(entry) if isinstance(entry, str) else entry for entry in entries]
        or [*TRAINED, *UNTRAINED]
    )


def generate_items(
    writer: Writer | str | Path | None,
    constructs: Constructs,
    n: int = 100,
    *,
    key: int = 0,
    temperatures: Sequence[float] = TEMPERATURES,
    respondents: str = "",
    time_frame: str = "",
    reading_level: str = "",
    seed: int = 0,
) -> pd.DataFrame:
    """Draw `n` candidate items for each construct. Nothing is screened or left out.

    A model tuned by the paper's recipe is sampled as in the paper: from the label alone, with no
    top-k or top-p. Any other is asked for a key, shown the construct's definition and examples
    (its markers, or items that the pool had for it), and guided towards it.

    Parameters
    ----------
    writer : Writer, or the name or folder of any causal language model
        One with a chat template that traitlab has not tuned is given an instruction.
    constructs : str, Construct, or a sequence of them
    key : {0, 1, -1}
        Ask for positively or negatively keyed items; 0 asks for two positive to one negative.
    temperatures : sequence of float
        Each gets an equal share of the samples.

    Returns
    -------
    DataFrame with a row for each sample
        `text`, `construct`, `asked_key` (0 if it knows none), `ended` (False if cut off),
        `recipe`, `model`, `temperature`, `settings` (JSON) and `seed`.
    """
    wanted = parse_constructs(constructs)
    writer = open_writer(writer)
    _check(writer, n * len(wanted), key, temperatures)
    keys = [key] if key or not writer.knows_keys else [1, -1, 1]
    cells = list(product(keys, temperatures))
    rows = [(c.name, *cells[number % len(cells)]) for c in wanted for number in range(n)]
    plan = pd.DataFrame(rows, columns=["construct", "asked_key", "temperature"])

    from traitlab.items.writing import language

    draw = _as_in_the_paper if writer.recipe == "paper" else _guided
    drawn, how = draw(language.load(writer.folder), writer, wanted, plan, seed)
    samples = pd.concat([drawn["text"].map(_tidy), plan, drawn["ended"]], axis=1)
    described = {c.name: {"definition": c.definition, "markers": c.markers} for c in wanted}
    settings = plan["construct"].map(
        {name: json.dumps(writer.settings | how | given) for name, given in described.items()}
    )
    return samples.assign(recipe=writer.recipe, model=writer.name, settings=settings, seed=seed)


def _parse(entry: str) -> Construct:
    name, _, definition = " ".join(entry.split()).partition(":")
    if len(name) > 80:
        raise InputError(f"{name!r} is too long for a construct's name. Write 'Name: definition'.")
    return Construct(name.strip(), definition.strip())


def _check(writer: Writer, total: int, key: int, temperatures: Sequence[float]) -> None:
    if not isinstance(total, int | np.integer) or not 0 < total <= MAX_TEXTS:
        raise InputError(f"Ask for a whole number of samples, from 1 to {MAX_TEXTS:,} in all.")
    if key not in (0, 1, -1):
        raise InputError(f"The key is 1, -1, or 0 for both, not {key!r}.")
    if key and not writer.knows_keys:
        raise InputError("This model knows no keys. Tune with recipe='keyed' on a pool with keys.")
    if not len(temperatures) or not all(0.01 <= value <= 10 for value in temperatures):
        raise InputError("Give temperatures from 0.01 to 10, such as [0.7, 0.9, 1.1].")


def _tidy(text: str) -> str:
    """Make a sample safe to store; a control character stays visible as a fault."""
    return "".join(c if c.isprintable() else "\ufffd" for c in " ".join(text.split()))


def _as_in_the_paper(
    model: LanguageModel, writer: Writer, _: list[Construct], plan: pd.DataFrame, seed: int
) -> tuple[pd.DataFrame, dict[str, str]]:
    from traitlab.items.writing.sampling import sample

    labels = [
        writer.trained_label(name) or name[0].upper() + name[1:] for name in plan["construct"]
    ]
    prompts = [pattern.paper_prompt([label]) for label in labels]
    return sample(model, prompts, plan["temperature"].tolist(), seed=seed), {"decoding": "plain"}


def _guided(
    model: LanguageModel, writer: Writer, wanted: list[Construct], plan: pd.DataFrame, seed: int
) -> tuple[pd.DataFrame, dict[str, str]]:
    from traitlab.items.writing.guidance import Guidance
    from traitlab.items.writing.sampling import sample

    is_chat = writer.recipe == "untuned" and bool(model.tokenizer.chat_template)
    # Left to itself, a small untuned model starts by talking about the task.
    opening = "I" if writer.recipe == "untuned" else ""

    def prompt(label: str, key: int, examples: list[tuple[str, int]], definition: str) -> str:
        if is_chat:
            turns = pattern.chat_turns(label, key, examples, definition)
            options = {"tokenize": False, "add_generation_prompt": True}
            return model.tokenizer.apply_chat_template(turns, **options) + opening
        line = pattern.keyed_prompt(label, key, examples, definition)
        return f"{pattern.primer()}{line} {opening}" if opening else line

    rng, asked = np.random.default_rng(seed), {}
    named = {construct.name: construct for construct in wanted}
    for (name, key), rows in plan.groupby(["construct", "asked_key"], sort=False):
        construct = named[name]
        label = "" if construct.markers else name  # a factor's name, such as "F2", says nothing
        sets = _example_sets(construct, key, writer, rng)
        for number, row in enumerate(rows.index):
            examples = sets[number * len(sets) // len(rows)]
            asked[row] = (label, key, examples, construct.definition)
    requests = [asked[row] for row in plan.index]
    prompts = [prompt(*request) for request in requests]
    guidance = Guidance(
        neutral=[prompt("", key, [], "") for key in plan["asked_key"]],
        opposite=[prompt(label, -key, shown, meaning) for label, key, shown, meaning in requests],
        constructs=plan["construct"].tolist(),
    )
    heat = plan["temperature"].tolist()
    drawn = sample(model, prompts, heat, guidance=guidance, stops=".!?\n", seed=seed)
    how = {"decoding": "guided", "prompt": "instruction" if is_chat else "list"}
    return drawn.assign(text=opening + drawn["text"]), how


def _example_sets(
    construct: Construct, key: int, writer: Writer, rng: np.random.Generator
) -> list[list[tuple[str, int]]]:
    """Deal out a construct's markers, or else its items in the pool, a few at a time.

    With several sets the new items do not all echo the same ones, and cover a broad trait's facets.
    """
    signs = [1 if key > 0 else -1 for key in construct.keys or [1] * len(construct.markers)]
    known = writer.examples[writer.examples["label"] == writer.trained_label(construct.name)]
    shown = list(zip(construct.markers, signs, strict=True))
    shown = shown or list(zip(known["text"], known["key"], strict=True))
    # A small model follows the examples' direction sooner than the key that it is asked for.
    shown = [example for example in shown if example[1] == key] or shown
    orders = [rng.permutation(len(shown)) for _ in range(_EXAMPLE_SETS if shown else 1)]
    return [[shown[number] for number in order[:_EXAMPLES_SHOWN]] for order in orders]
