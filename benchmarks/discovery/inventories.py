"""Real questionnaires with a known number of traits: whole, and assembled from their scales.

The inventories were divided into `development` and `left_out` before any method was tried.
"""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

import traitlab as tl
from traitlab.data.public import read_big5, read_hexaco, read_spi


@dataclass(frozen=True)
class Inventory:
    """Answers, with the scales that can be drawn and the counts published for the whole.

    `scales` has, for each level (domains, facets), families of scales that overlap in content.
    """

    name: str
    answers: pd.DataFrame
    published: tuple[int, ...]
    scales: dict[str, list[list[list[str]]]] = field(default_factory=dict)


def development(data):
    def more(name, separator):
        return _open_psychometrics(data, name, separator)

    dass, triad = more("DASS5000", ","), more("SD3", "\t").iloc[:, :27]
    disc = more("AS_SC_AD_DO", ",").iloc[:, :40]
    # Assertiveness and social confidence share an item, so they are one family.
    forceful = [_like(disc, "^AS"), _like(disc, "^SC")]
    return [
        _keyed(read_hexaco(str(data / "public")), 6),
        _keyed(read_spi(str(data / "sapa")), 5),
        _keyed(tl.read_bfi(), 5),
        Inventory("DASS", dass, (3,), {"scales": [[_like(dass, f"_{x}")] for x in "DAS"]}),
        Inventory("SD3", triad, (3,), {"scales": [[_like(triad, f"^{x}")] for x in "MNP"]}),
        Inventory(
            "AS_SC_AD_DO",
            disc,
            (4,),
            {"scales": [forceful, [_like(disc, "^AD")], [_like(disc, "^DO")]]},
        ),
        Inventory("RSE", rse := more("RSE", "\t").iloc[:, :10], (1,), {"scales": [[[*rse]]]}),
    ]


# Bainbridge et al.'s short scales, in families by content. A name is an instrument's scale or,
# where its subscales are scored apart, a subscale.
_FAMILIES = [
    ["Self-Esteem", "Satisfaction with Life", "Optimism", "Self-Mastery", "Hope"],
    ["Worry", "behavioral inhibition", "Personal Distress"],
    ["Self-Control", "Non-planning", "Motor Impulsivity", "Consistency of Interest"],
    ["Need for Cognition"],
    ["Mindful Attention Awareness"],
    ["Pain Catastrophizing"],
    ["Family", "Friends", "Significant Other"],
    ["Reappraisal"],
    ["Suppression"],
    ["Drive", "Fun Seeking", "Reward Responsiveness"],
    ["Empathic Concern", "Perspective-Taking"],
    ["Fantasy"],
]
# The numbers of scales that their authors score: a total, subscales, or either.
_PUBLISHED = {
    "Impulsiveness": (3,),
    "behavioral activation": (3,),
    "behavioral inhibition": (1,),
    "Aggression": (4,),
    "Emotion Regulation": (2,),
    "Hope": (1, 2),
    "Empathy": (4,),
    "Optimism": (1,),
    "Self-Mastery": (1,),
    "Mindful Attention Awareness": (1,),
    "Perceived Social Support": (3,),
    "Need for Cognition": (1,),
    "Pain Catastrophizing": (1, 3),
    "Worry": (1,),
    "Self-Esteem": (1,),
    "Satisfaction with Life": (1,),
    "Self-Control": (1,),
    "Grit": (2,),
}


def left_out(data):
    """These are for evaluation only: nothing is trained or chosen on them."""
    humour = _open_psychometrics(data, "HSQ", ",").iloc[:, :32]
    styles = [[list(humour.columns[style::4])] for style in range(4)]
    items = pd.read_csv(data / "bainbridge/items.csv", index_col="item")
    answers = pd.read_csv(data / "bainbridge/responses.csv")[items.index].astype(float)

    def five_domains(name, instrument):
        theirs = items[items["instrument"] == instrument].rename(columns={"scale": "domain"})
        return Inventory(name, answers[theirs.index], (5,), _levels(theirs))

    def named(name):
        return list(items.index[(items["scale"] == name) | (items["facet"] == name)])

    families = [[named(name) for name in family] for family in _FAMILIES]
    return [
        _keyed(read_big5(str(data / "public")), 5),
        Inventory("HSQ", humour, (4,), {"scales": styles}),
        five_domains("BFI-2", "Big Five Inventory 2"),
        five_domains("IPIP-NEO-120", "International Personality Item Pool 120"),
        Inventory("Short scales", answers, (), {"scales": families}),
        *(Inventory(name, answers[named(name)], counts) for name, counts in _PUBLISHED.items()),
    ]


def assemble(answers, families, rng, *, fewest=1, sizes=(4, 20)):
    """Draw up to eight scales of different families, some items of each, and 200 to 5,000 people.

    Gives their answers and the number of scales. Half the time the scales are of like length.
    """
    count = int(rng.integers(fewest, min(len(families), 8) + 1))
    lengths = rng.integers(sizes[0], sizes[1] + 1, count)
    if rng.random() < 0.5:
        lengths[:] = lengths[0]
    items = []
    for family, length in zip(rng.permutation(len(families)), lengths, strict=False):
        scale = families[family][rng.integers(len(families[family]))]
        items += rng.permutation(scale)[:length].tolist()
    n_people = round(np.exp(rng.uniform(np.log(200), np.log(min(5000, len(answers))))))
    return some_people(answers, n_people, rng)[items].dropna(how="all"), count


def some_people(answers, n_people, rng):
    return answers.iloc[rng.permutation(len(answers))[:n_people]].dropna(how="all")


def _keyed(survey, published):
    return Inventory(survey.name, survey.answers, (published,), _levels(survey.items))


def _levels(items):
    def grouped(table, column):
        return [list(group.index) for _, group in table.groupby(column)]

    levels = {"domains": [[scale] for scale in grouped(items, "domain")]}
    if items["facet"].notna().any():
        # A facet belongs to the domain of most of its items, or else stands alone.
        home = items.groupby("facet")["domain"].transform(lambda d: [*d.mode(), d.name][0])
        levels["facets"] = [grouped(theirs, "facet") for _, theirs in items.groupby(home)]
    return levels


def _like(answers, pattern):
    return list(answers.filter(regex=pattern))


def _open_psychometrics(data: Path, name, separator):
    table = pd.read_csv(data / "more" / name / "data.csv", sep=separator).select_dtypes("number")
    return table.where(table > 0).astype(float)
