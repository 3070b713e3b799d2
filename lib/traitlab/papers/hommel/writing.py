"""The constructs that Hommel et al. asked their model for."""

from collections.abc import Sequence

from traitlab.items.constructs import Construct, as_constructs

TRAINED = (
    "Openness to Experience",
    "Conscientiousness",
    "Extraversion",
    "Agreeableness",
    "Neuroticism",
)
UNTRAINED = ("Benevolence", "Egalitarianism", "Egoism", "Joviality", "Pessimism")


def constructs(entries: Sequence[str | Construct]) -> list[Construct]:
    """Read a notebook's `constructs`, where an empty list stands for the paper's ten labels."""
    return as_constructs(entries or [*TRAINED, *UNTRAINED])
