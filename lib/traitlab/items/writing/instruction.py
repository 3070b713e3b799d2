"""What an instruction-tuned model is asked, and how its answers become samples.

It first names the construct's facets. For each facet it then writes items in turns of High and
Low. An item for the low end stays on the construct far more often beside one for the high end than
in a list of its own, and the facets keep the items from saying one thing. The worked examples are
model-written, and their wording was chosen on other constructs than those the manual reports on.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.items.constructs import Construct

type Turns = list[dict[str, str]]

_LINES = 4  # items in one answer; later ones drift from the construct
_MOST_FACETS, _MOST_EXAMPLES, _LONGEST_PHRASE = 12, 12, 300
_AT_ONCE = 24
_PLAN_TEMPERATURE = 0.1
_ITEM = re.compile(r"[\W\d_]*(High|Low)[*_ ]*:[*_ ]*(.*)", re.IGNORECASE)
_RULES = (
    "You are an expert in psychological measurement who writes self-report questionnaire items. "
    "Every item is one short, plain, natural sentence that makes a single claim and makes sense on "
    "its own. People high in the construct agree with a High item. A Low item is reverse-keyed: "
    "it says directly that the person lacks the construct."
)


@dataclass(frozen=True)
class Request:
    """The `lines` lines that are wanted after `opening`, the start of the answer to `turns`."""

    turns: Turns
    opening: str
    lines: int
    temperature: float
    seed: int


# It answers each request from the start of the opening's last line.
type Answerer = Callable[[Sequence[Request]], list[str]]


@dataclass(frozen=True)
class Steering:
    """What the user wants of the items. `generate_items` describes the fields."""

    respondents: str = ""
    time_frame: str = ""
    reading_level: str = ""
    facets: Sequence[str] = ()
    examples: Sequence[str | tuple[str, int]] = ()

    def __post_init__(self) -> None:
        for name in ("respondents", "time_frame", "reading_level"):
            object.__setattr__(self, name, _phrase(getattr(self, name), name))
        facets = tuple(_phrase(f, "facets") for f in _listed(self.facets, "facets", _MOST_FACETS))
        examples = tuple(map(_example, _listed(self.examples, "examples", _MOST_EXAMPLES)))
        object.__setattr__(self, "facets", tuple(filter(None, facets)))
        object.__setattr__(self, "examples", examples)

    @property
    def shown(self) -> list[tuple[str, int]]:
        """The examples, each with its key."""
        return list(map(_example, self.examples))

    @property
    def given(self) -> dict[str, object]:
        """The fields that are not empty."""
        return {name: value for name, value in vars(self).items() if value}


def _phrase(text: object, name: str) -> str:
    if not isinstance(text, str) or len(text) > _LONGEST_PHRASE:
        raise InputError(f"Give `{name}` in words, at most {_LONGEST_PHRASE} characters each.")
    return " ".join(text.split())


def _listed(given: object, name: str, most: int) -> list:
    entries = list(given) if np.iterable(given) and not isinstance(given, str) else [given]
    if len(entries) > most:
        raise InputError(f"There are {len(entries)} `{name}`. Give at most {most}.")
    return entries


def _example(entry: object) -> tuple[str, int]:
    match entry:
        case str(text) if text.strip():
            return _phrase(text, "examples"), 1
        case (str(text), 1 | -1 as key) if text.strip():
            return _phrase(text, "examples"), int(key)
    raise InputError("An example is an item's text, or a pair of its text and its key, 1 or -1.")


@dataclass(frozen=True)
class _Brief:
    """A construct and the wishes for its items, in the words of the conversation."""

    construct: Construct
    steering: Steering

    @property
    def name(self) -> str:
        name = self.construct.name
        if self.construct.markers and not self.construct.definition:
            return "what the examples measure"  # a factor's name, such as "F2", says nothing
        return name[0].lower() + name[1:] if name[1:2].islower() else name

    @property
    def question(self) -> str:
        wishes, keys = self.steering, self.construct.keys or [1] * len(self.construct.markers)
        shown = [*zip(self.construct.markers, keys, strict=True), *wishes.shown]
        fields = [
            ("Construct", self.name),
            ("Definition", self.construct.definition),
            ("Respondents", wishes.respondents),
            ("Time frame", wishes.time_frame),
            ("Reading level", wishes.reading_level),
            *((f"Example, {'Low' if k < 0 else 'High'}", t) for t, k in shown[:_MOST_EXAMPLES]),
        ]
        return "\n".join(f"{field}: {value}" for field, value in fields if value)

    @property
    def lead_in(self) -> str:
        """The time frame as an item's first words. Merely told of it, a small model forgets it."""
        when = self.steering.time_frame.rstrip(",.")
        when = re.sub(r"^(the )?past ", "in the past ", when, flags=re.IGNORECASE)
        when = re.sub(r"^the ", "in the ", when, flags=re.IGNORECASE)
        return when and f"{when[0].upper()}{when[1:]},"

    def plan(self, facets: Sequence[str] = ()) -> str:
        return f"Signs of {self.name}: {'; '.join(facets)}".rstrip()

    def heading(self, facet: str) -> str:
        """Say it all again: a small model heeds most what it has just read."""
        wishes = self.steering
        parts = {
            " ({})": self.construct.definition.rstrip("."),
            ", for {}": wishes.respondents,
            ", in words that suit {}": wishes.reading_level,
            ', each beginning with "{}"': self.lead_in,
            ", such as {}": facet,
        }
        said = "".join(form.format(value) for form, value in parts.items() if value)
        return f"\n\nItems for {self.name}{said}:\n"


def _worked(
    name: str, definition: str, facets: str, facet: int, items: str, **wishes: str
) -> Turns:
    brief, listed = _Brief(Construct(name, definition), Steering(**wishes)), facets.split("; ")  # type: ignore[arg-type]
    answer = brief.plan(listed) + brief.heading(listed[facet]) + items
    return [{"role": "user", "content": brief.question}, {"role": "assistant", "content": answer}]


def _conversation(brief: _Brief) -> Turns:
    wishes = brief.steering
    turns = [{"role": "system", "content": _RULES}]
    turns += _worked(
        "thrift",
        "spending money carefully and avoiding waste",
        "resisting purchases; saving money; seeking low prices; hating to waste money; keeping "
        "track of spending",
        0,
        "High: I think twice before I buy anything.\n"
        "Low: I spend money on a whim.\n"
        "High: I do without luxuries to save money.\n"
        "Low: I rarely think about what things cost.",
    )
    turns += _worked(
        "support for the arts",
        "believing that the arts deserve public backing",
        "valuing the arts; wanting arts in schools; favouring arts funding; opposing cuts to the "
        "arts; speaking up for the arts",
        2,
        "High: I am glad that my taxes support the arts.\n"
        "Low: Funding the arts is a waste of money.\n"
        "High: Theatres deserve more public money.\n"
        "Low: I care little about the future of the arts.",
    )
    turns += _worked(
        "stage fright",
        "fear of performing in front of an audience",
        "dreading performances; trembling on stage; avoiding audiences; freezing "
        "up on stage; fearing the audience's judgement",
        1,
        "High: My hands shake when I have to perform.\n"
        "Low: I feel relaxed on stage.\n"
        "High: Facing an audience makes my heart pound.\n"
        "Low: Performing in public hardly bothers me.",
    )
    if wishes.respondents or wishes.time_frame or wishes.reading_level:
        when = "In the past month, " if wishes.time_frame else ""
        felt = "felt" if when else "feel"
        turns += _worked(
            "school belonging",
            "feeling accepted and included at school",
            "fitting in at school; feeling liked in class; feeling welcome; being included",
            3,
            f"High: {when}I {felt} like part of my class.\n"
            f"Low: {when}I {felt} left out at school.\n"
            f"High: {when}I {felt} free to join in at break time.\n"
            f"Low: {when}I {felt} lonely at school.",
            respondents="pupils" * bool(wishes.respondents),
            time_frame="the past month" * bool(when),
            reading_level="age 9" * bool(wishes.reading_level),
        )
    return [*turns, {"role": "user", "content": brief.question}]


def write(
    answer: Answerer,
    constructs: Sequence[Construct],
    steering: Steering,
    n: int,
    key: int,
    temperatures: Sequence[float],
    seed: int,
) -> pd.DataFrame:
    """Have `n` samples written for each construct.

    Returns `text`, `construct`, `asked_key`, `temperature`, `facet` and `ended`. A line that the
    model owes, or that is no item, gives an empty sample that has not ended.
    """
    briefs = [_Brief(construct, steering) for construct in constructs]
    plans = [list(steering.facets)] * len(briefs)
    if not steering.facets:
        asked = [Request(_conversation(b), b.plan(), 1, _PLAN_TEMPERATURE, seed) for b in briefs]
        plans = list(map(_read_facets, _in_batches(answer, asked)))
    each = _LINES // 2 if key else _LINES
    seeds = np.random.default_rng(seed).integers(2**31, size=-(-n // each)).tolist()
    asked, subjects = [], []
    for brief, facets in zip(briefs, plans, strict=True):
        topics = facets if steering.facets else [*facets, ""]  # "" is the construct as a whole
        turns = _conversation(brief)
        for number, own_seed in enumerate(seeds):
            lap, place = divmod(number, len(topics))
            opening = brief.plan(facets) + brief.heading(topics[place]) + "High:"
            opening = f"{opening} {brief.lead_in}".rstrip()
            heat = temperatures[(lap + place) % len(temperatures)]
            asked.append(Request(turns, opening, _LINES, heat, own_seed))
            subjects.append((brief.construct.name, heat, topics[place]))
    rows = []
    for subject, reply in zip(subjects, _in_batches(answer, asked), strict=True):
        items = [item for item in _read_items(reply) if key in (0, item[1])]
        rows += [(*item, *subject) for item in (items + [("", key or 1)] * each)[:each]]
    samples = pd.DataFrame(rows, columns=["text", "asked_key", "construct", "temperature", "facet"])
    samples = samples.groupby("construct").head(n).reset_index(drop=True)
    return samples.assign(ended=samples["text"].ne(""))


def _in_batches(answer: Answerer, requests: list[Request]) -> list[str]:
    size = -(-len(requests) // -(-len(requests) // _AT_ONCE))
    return [reply for batch in batched(requests, size, strict=False) for reply in answer(batch)]


def _read_facets(reply: str) -> list[str]:
    line = next((line for line in reply.splitlines() if ";" in line), "")
    named = [" ".join(part.strip(" .*_").split()) for part in line.rpartition(":")[2].split(";")]
    return [facet for facet in dict.fromkeys(named) if 0 < len(facet) <= 80][:5]


def _read_items(reply: str) -> list[tuple[str, int]]:
    """Take the whole lines only: a last one without its line end was cut off."""
    found = filter(None, map(_ITEM.fullmatch, reply.split("\n")[:-1]))
    items = [(line[2].strip(' \r*_"“”'), 1 if line[1].lower() == "high" else -1) for line in found]
    return [item for item in items if 0 < len(item[0]) <= _LONGEST_PHRASE]


def without_system(turns: Turns) -> Turns:
    """Move the rules into the first question, since some models take no system message."""
    rules, first, *rest = turns
    return [first | {"content": f"{rules['content']}\n\n{first['content']}"}, *rest]
