"""Constructs, and how well items are predicted to measure them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.items.prediction import predictor
from traitlab.items.prediction.wording import construct_prompt

_LONGEST_NAME = 80


@dataclass(frozen=True)
class Construct:
    """What a scale should measure.

    Attributes
    ----------
    name : str
        Names the high pole: "Emotional stability" and "Neuroticism" give opposite keys.
    definition : str
        A phrase or sentence that describes the high pole; optional.
    markers : sequence of str
        Items known to measure it. If given, they define the construct, and the name is a label.
    keys : sequence of float
        The markers' signs or loadings; all 1 if not given.
    """

    name: str
    definition: str = ""
    markers: Sequence[str] = ()
    keys: Sequence[float] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise InputError(f"The construct is {self.name!r}. Give a name, such as 'Optimism'.")
        if not isinstance(self.definition, str):
            raise InputError(f"The definition of {self.name!r} is no text. Give a phrase, or ''.")
        markers = tuple(predictor.check_texts(self.markers))
        keys = pd.to_numeric(np.ravel(self.keys), errors="coerce")
        if len(keys) and not (len(keys) == len(markers) and np.isfinite(keys).all() and keys.any()):
            raise InputError(
                f"Give one sign or loading for each of the {len(markers)} markers of "
                f"{self.name!r}, not all 0, or no keys at all."
            )
        object.__setattr__(self, "markers", markers)
        object.__setattr__(self, "keys", tuple(map(float, keys)))


type Constructs = str | Construct | Iterable[str | Construct]


def factor_construct(loadings: pd.Series, text: pd.Series, n_markers: int = 6) -> Construct:
    """Describe a factor by its marker items, those that load on it most, so as to write more.

    Parameters
    ----------
    loadings : Series indexed by item
        One column of `discover(answers).loadings`; its name becomes the construct's.
    text : Series indexed by item
        The items' wording.
    n_markers : int
        At most so many are taken, and none with less than half the largest loading.
    """
    markers = loadings[loadings.abs().nlargest(n_markers).index]
    markers = markers[markers.abs() >= markers.abs().max() / 2]
    wordings = text[text != text.index].reindex(markers.index)  # a name is no wording
    if wordings.isna().any():
        raise InputError(f"The item {wordings.isna().idxmax()!r} has no text. Give its wording.")
    keys = tuple(1 if loading > 0 else -1 for loading in markers)
    return Construct(str(loadings.name or "F1"), markers=tuple(wordings), keys=keys)


def construct_fit(texts: Iterable[str], constructs: Constructs) -> pd.DataFrame:
    """Predict each item's correlation with each construct.

    Returns
    -------
    DataFrame of shape (n_items, n_constructs)
        Labelled by text and name. The sign is the item's key. Published items typically have a
        size of .4 to .6, and less if the construct is far from personality.
    """
    texts, listed = predictor.check_texts(texts), as_constructs(constructs)
    items = predictor.loadings(texts)
    fits = {construct.name: items @ direction(construct) for construct in listed}
    return pd.DataFrame(fits, index=texts)


def as_construct(construct: str | Construct) -> Construct:
    """Read "Name" or "Name: definition"; a `Construct` stays as it is."""
    if isinstance(construct, Construct):
        return construct
    if not isinstance(construct, str):
        raise InputError(f"The construct is {construct!r}. Give a name, such as 'Optimism'.")
    name, _, definition = " ".join(construct.split()).partition(":")
    if len(name) > _LONGEST_NAME:
        raise InputError(f"{name!r} is too long for a construct's name. Write 'Name: definition'.")
    return Construct(name.strip(), definition.strip())


def as_constructs(constructs: Constructs) -> list[Construct]:
    """Read one or several constructs, whose names must differ."""
    several = isinstance(constructs, Iterable) and not isinstance(constructs, str)
    given: list = list(constructs) if several else [constructs]  # type: ignore[arg-type]
    listed = [as_construct(each) for each in given]
    names = pd.Index([construct.name.casefold() for construct in listed])
    if names.has_duplicates:
        twice = listed[names.duplicated().argmax()].name
        raise InputError(f"The construct {twice!r} is named twice. Name each once.")
    return listed


def direction(construct: Construct) -> np.ndarray:
    """Return the construct's unit vector in the space of `predictor.loadings`."""
    texts = construct.markers or [construct_prompt(construct.name, construct.definition)]
    vector = np.array(construct.keys or np.ones(len(texts))) @ predictor.loadings(texts)
    if np.allclose(vector, 0):
        raise InputError(f"The markers of {construct.name!r} cancel out. Check their keys.")
    return vector / np.linalg.norm(vector)
