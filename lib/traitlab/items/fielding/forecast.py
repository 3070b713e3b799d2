"""What the items' wording predicted, against what a pilot found."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.data.answers import pairwise_pearson
from traitlab.items.fielding.pilot import Pilot
from traitlab.items.prediction.predictor import standardised_alpha
from traitlab.items.prediction.vocabulary import is_english


@dataclass(frozen=True)
class Forecast:
    """Predicted and observed Pearson correlations, and the reliabilities that follow from them.

    Attributes
    ----------
    pairs : DataFrame with a row for each pair of items
        `predicted`, `observed`, and `machine` (whether both items are machine-written).
    alphas : DataFrame indexed by construct and author
        The predicted and the observed standardised alpha of each keyed scale.
    accuracy : DataFrame
        Pearson's r and the mean absolute error, for pairs and for scales.
    n : int
    """

    pairs: pd.DataFrame
    alphas: pd.DataFrame
    accuracy: pd.DataFrame
    n: int

    def __repr__(self) -> str:
        r, error = self.accuracy.loc["All pairs of items", ["r", "mean absolute error"]]
        return (
            f"Correlations predicted from wording follow the observed ones at r = {r:.2f} over "
            f"{len(self.pairs):,} pairs of items, and miss by {error:.2f} on average."
        )


def texts_to_predict(pilot: Pilot, most: int) -> list[str]:
    """List the different English texts among the pilot's first `most` items."""
    if most < 3:
        raise InputError(f"Predicting {most} items leaves nothing to compare. Allow at least 3.")
    texts = pilot.items["text"].head(most)
    # An item without a text goes by its name.
    english = [text for text in texts[texts != texts.index].unique() if is_english(text)]
    return english if len(english) >= 3 else []


def compare(pilot: Pilot, predicted: pd.DataFrame) -> Forecast:
    """Set `predicted`, a correlation matrix labelled by item text, against the pilot's answers."""
    items = pilot.items[pilot.items["text"].isin(predicted.index)]
    matrices = {
        "predicted": predicted.loc[items["text"], items["text"]].to_numpy(),
        "observed": pairwise_pearson(pilot.answers[items.index].to_numpy())[0],
    }
    first, second = np.triu_indices(len(items), 1)
    is_machine, keys = items["author"].eq("machine").to_numpy(), items["key"].to_numpy()
    pairs = pd.DataFrame({name: matrix[first, second] for name, matrix in matrices.items()})
    pairs = pairs.assign(machine=is_machine[first] & is_machine[second]).dropna()

    rows = {}
    sizes = pilot.items.value_counts(["construct", "author"])
    for scale, own in items.groupby(["construct", "author"], sort=False).indices.items():
        if len(own) == sizes[scale] > 1:
            totals = [keys[own] @ r[np.ix_(own, own)] @ keys[own] for r in matrices.values()]
            rows[scale] = [len(own), *standardised_alpha(np.array(totals), len(own))]
    index = pd.MultiIndex.from_tuples(list(rows), names=["construct", "author"])
    alphas = pd.DataFrame(rows.values(), index, ["items", "predicted alpha", "observed alpha"])
    accuracy = {
        "All pairs of items": _accuracy(pairs.iloc[:, :2]),
        "Pairs of machine-written items": _accuracy(pairs[pairs["machine"]].iloc[:, :2]),
        "Alphas of scales": _accuracy(alphas.iloc[:, 1:].dropna()),
    }
    table = pd.DataFrame(accuracy.values(), pd.Index(accuracy, name="predicted"))
    return Forecast(pairs, alphas, table, len(pilot.answers))


def _accuracy(both: pd.DataFrame) -> dict[str, float]:
    errors = both.iloc[:, 0] - both.iloc[:, 1]
    r = both.astype(float).corr(min_periods=3).iloc[0, 1]
    return {"n": len(both), "r": r, "mean absolute error": errors.abs().mean()}
