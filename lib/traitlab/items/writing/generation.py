"""Asking a model for items of given constructs."""

import json
from collections.abc import Sequence
from functools import partial
from itertools import product
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.items.constructs import Construct, Constructs, as_constructs
from traitlab.items.prediction.predictor import MAX_TEXTS
from traitlab.items.writing import instruction, pattern, server
from traitlab.items.writing.instruction import Steering
from traitlab.items.writing.tuning import Writer, open_writer

if TYPE_CHECKING:
    from traitlab.items.writing.language import LanguageModel

TEMPERATURES = (0.7, 0.9, 1.1)
_EXAMPLE_SETS, _EXAMPLES_SHOWN = 8, 2
_LONGEST_DEFINITION = 1000
_COLUMNS = ["text", "construct", "asked_key", "temperature", "ended", "facet"]


def generate_items(
    writer: Writer | str | Path | None,
    constructs: Constructs,
    n: int = 100,
    *,
    key: int = 0,
    temperatures: Sequence[float] | None = None,
    respondents: str = "",
    time_frame: str = "",
    reading_level: str = "",
    facets: Sequence[str] = (),
    examples: Sequence[str | tuple[str, int]] = (),
    seed: int = 0,
) -> pd.DataFrame:
    """Draw `n` candidate items for each construct. Nothing is screened or left out.

    A chat model, such as the default writer, names the construct's facets and then writes items
    for each. A model tuned by the paper's recipe is sampled from the label alone, with no top-k or
    top-p. Any other is asked for a key, shown the construct's definition and examples (its
    markers, or items that the pool had for it), and guided towards it.

    Parameters
    ----------
    writer : Writer, str, Path or None
        See `open_writer`. None is the default writer.
    constructs : str, Construct, or a sequence of them
    key : {0, 1, -1}
        Ask for positively or negatively keyed items, or with 0 for both.
    temperatures : sequence of float, optional
        They share the samples. By default a chat model has 0.7, and any other also 0.9 and 1.1.
    respondents, time_frame, reading_level : str
        Wishes in plain words, such as "nurses", "the past week" and "age 10". These and the next
        two need a chat model.
    facets : sequence of str
        The sides of the construct to write about, in place of those that the model would name.
    examples : sequence of str or of (str, key)
        Items whose style to follow. A text alone counts as positively keyed.

    Returns
    -------
    DataFrame with a row for each sample
        `text`, `construct`, `asked_key` (0 if it knows none), `temperature`, `ended` (False if
        cut off), `facet`, `recipe`, `model`, `settings` (JSON) and `seed`.
    """
    wanted = as_constructs(constructs)
    steering = Steering(respondents, time_frame, reading_level, facets, examples)
    _check(wanted, n, key, temperatures, seed)
    writer = open_writer(writer)
    if key and not writer.knows_keys:
        raise InputError("This model knows no keys. Tune with recipe='keyed' on a pool with keys.")
    if writer.recipe == "instructed":
        heat = [0.7] if temperatures is None else list(temperatures)
        samples = instruction.write(_answerer(writer), wanted, steering, n, key, heat, int(seed))
        how: dict[str, object] = {"decoding": "facets first", **steering.given}
        if not samples["ended"].any():
            raise InputError(
                f"{writer.name} answered with no items in the form that it was shown. It may have "
                "declined the construct, or be too small. Reword the construct, or change writers."
            )
    elif steering.given:
        raise InputError(
            f"Only a chat model can be given `{next(iter(steering.given))}`, and {writer.name} is "
            "none. Use the default writer, or put your wishes into the construct's definition."
        )
    else:
        heat = list(TEMPERATURES if temperatures is None else temperatures)
        samples, how = _continued(writer, wanted, n, key, heat, seed)
    described = {c.name: {"definition": c.definition, "markers": c.markers} for c in wanted}
    settings = [
        json.dumps(writer.settings | how | described[name] | ({"facet": facet} if facet else {}))
        for name, facet in zip(samples["construct"], samples["facet"], strict=True)
    ]
    samples = samples.assign(text=samples["text"].map(_tidy))[_COLUMNS]
    return samples.assign(recipe=writer.recipe, model=writer.name, settings=settings, seed=seed)


def _check(
    wanted: list[Construct], n: int, key: int, temperatures: Sequence[float] | None, seed: int
) -> None:
    if not wanted:
        raise InputError(
            "No construct was named. Give one, such as 'Envy: resenting others' luck'."
        )
    if any(len(construct.definition) > _LONGEST_DEFINITION for construct in wanted):
        raise InputError(f"A definition is too long. Keep to {_LONGEST_DEFINITION:,} characters.")
    if not isinstance(n, int | np.integer) or not 0 < n * len(wanted) <= MAX_TEXTS:
        raise InputError(f"Ask for a whole number of samples, from 1 to {MAX_TEXTS:,} in all.")
    if key not in (0, 1, -1):
        raise InputError(f"The key is 1, -1, or 0 for both, not {key!r}.")
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed is {seed!r}. Give a whole number, 0 or more.")
    if temperatures is not None and not (
        np.ndim(temperatures) == 1
        and len(temperatures)
        and all(isinstance(value, Real) and 0.01 <= float(value) <= 10 for value in temperatures)
    ):
        raise InputError("Give temperatures from 0.01 to 10, such as [0.7, 0.9, 1.1].")


def _answerer(writer: Writer) -> instruction.Answerer:
    if not writer.folder:
        return partial(server.answer, writer.name)
    from traitlab.items.writing import chat

    return chat.answerer(writer.folder)


def _continued(
    writer: Writer, wanted: list[Construct], n: int, key: int, heat: list[float], seed: int
) -> tuple[pd.DataFrame, dict[str, object]]:
    """Draw from a model that continues a pattern, and say how."""
    from traitlab.items.writing import language

    cells = list(product([key] if key or not writer.knows_keys else [1, -1, 1], heat))
    rows = [(c.name, *cells[number % len(cells)]) for c in wanted for number in range(n)]
    plan = pd.DataFrame(rows, columns=["construct", "asked_key", "temperature"])
    model = language.load(writer.folder)
    if writer.recipe == "paper":
        drawn, how = _as_in_the_paper(model, writer, plan, seed), "plain"
    else:
        drawn, how = _guided(model, writer, wanted, plan, seed), "guided"
    return plan.join(drawn).assign(facet=""), {"decoding": how}


def _tidy(text: str) -> str:
    """Make a sample safe to store; a control character stays visible as a fault."""
    return "".join(c if c.isprintable() else "\ufffd" for c in " ".join(text.split()))


def _as_in_the_paper(
    model: LanguageModel, writer: Writer, plan: pd.DataFrame, seed: int
) -> pd.DataFrame:
    from traitlab.items.writing.sampling import sample

    labels = [
        writer.trained_label(name) or name[0].upper() + name[1:] for name in plan["construct"]
    ]
    prompts = [pattern.paper_prompt([label]) for label in labels]
    return sample(model, prompts, plan["temperature"].tolist(), seed=seed)


def _guided(
    model: LanguageModel, writer: Writer, wanted: list[Construct], plan: pd.DataFrame, seed: int
) -> pd.DataFrame:
    from traitlab.items.writing.guidance import Guidance
    from traitlab.items.writing.sampling import sample

    # Left to itself, a small untuned model starts by talking about the task.
    opening = "I" if writer.recipe == "untuned" else ""

    def prompt(label: str, key: int, examples: list[tuple[str, int]], definition: str) -> str:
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
    return drawn.assign(text=opening + drawn["text"])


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
