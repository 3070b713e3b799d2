"""How many linear traits there are: each count is described, and a learned model weighs them.

Questionnaires have a long tail of minor factors, of which more pass any test the more people
answer, and no single rule separates them from traits. `benchmarks/discovery/train.py` makes the
model from simulated and real questionnaires whose counts are known.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import softmax

from traitlab.core.files import bundled
from traitlab.factors.discovery.artefacts import acquiescence, find_pairs
from traitlab.factors.discovery.evidence import Evidence, Solution
from traitlab.psychometrics.exploratory.adequacy import average_partials
from traitlab.psychometrics.exploratory.rotation import Rotation, explained_variance, rotate

MODEL = "data/counting.npz"
MARKERS, MARKER_LOADING = 3, 0.3  # a trait is the main loading, this large, of so many items
CLEAR_GAP = 1.3  # the ratio of an eigenvalue to the next from which a level stands out

_EVERY_COUNT, _FURTHER_COUNTS = 10, 3  # beyond ten, only the counts before the widest gaps
_TINY = 0.02


@dataclass(frozen=True)
class Ladder:
    """The solutions with one factor, two and so on, once the artefacts are taken out.

    Attributes
    ----------
    solution : Solution
        With every dimension that beats chance.
    matrix, cleaned : ndarray of shape (n_items, n_items)
        The correlations with and without the `pairs` and the acquiescence, `style`.
    n_people : float
        What the answers are worth, given their gaps.
    axes : ndarray of shape (n_items, n_items)
        The principal axes of `cleaned`, largest first.
    rungs : dict of Rotation, by number of factors
    """

    solution: Solution
    matrix: np.ndarray
    cleaned: np.ndarray
    n_people: float
    pairs: np.ndarray
    style: float
    axes: np.ndarray
    rungs: dict[int, Rotation]

    @property
    def n_real(self) -> int:
        """The number of dimensions that beat chance."""
        return self.solution.loadings.shape[1]

    @property
    def eigenvalues(self) -> np.ndarray:
        return _descending(self.cleaned)

    @property
    def is_mostly_pairs(self) -> bool:
        return 4 * len(self.pairs) > len(self.matrix)


def climb(evidence: Evidence) -> Ladder:
    """Rotate each number of factors, up to one more than beat chance."""
    solution = evidence.beyond_chance()
    matrix, n_people = evidence.straightened(solution)
    pairs, unpaired = find_pairs(matrix, n_people)
    style = acquiescence(matrix, solution.loadings * evidence.hermite[0][:, None])
    cleaned = (unpaired - style**2) / (1 - style**2)

    values, vectors = np.linalg.eigh(cleaned)
    communality = 1 - 1 / (vectors**2 / values.clip(min=0.05)).sum(axis=1)
    common, axes = np.linalg.eigh(cleaned - np.diag(1 - communality.clip(_TINY, 0.95)))
    axes = (axes * np.sqrt(common.clip(min=1e-3)))[:, ::-1]
    most = min(solution.loadings.shape[1] + 1, len(matrix) // 2)
    gaps = -np.diff(np.log(values[::-1].clip(min=_TINY)))[_EVERY_COUNT:most]
    further = np.argsort(-gaps)[:_FURTHER_COUNTS] + _EVERY_COUNT + 1
    counts = sorted([*range(1, min(most, _EVERY_COUNT) + 1), *further.tolist()])
    rungs = {count: rotate(axes[:, :count], starts=1) for count in counts}
    return Ladder(solution, matrix, cleaned, n_people, pairs, style, axes, rungs)


def count_probabilities(ladder: Ladder) -> pd.Series:
    """Give the probability of no trait, and of each count on the ladder."""
    chances = pd.Series(weigh(describe(ladder), _model()), [0, *ladder.rungs])
    if ladder.is_mostly_pairs and ladder.n_real:
        # Two items cannot show whether they share a trait or only their wording. Where little
        # else holds the items together, the pairs are taken for traits.
        first, second = ladder.pairs.T
        alone = np.median(ladder.cleaned[first, second] / ladder.matrix[first, second]) < 0.6
        n_groups = max(len(first), int((_descending(ladder.matrix) > 1).sum()))
        weight = 0.6 if alone else 0.3
        chances = (chances * (1 - weight)).add(pd.Series({n_groups: weight}), fill_value=0)
    return chances.rename_axis("n_factors").rename("probability")


def weigh(features: np.ndarray, model: Mapping[str, np.ndarray]) -> np.ndarray:
    """Turn the descriptions of the counts into probabilities, averaged over a few networks."""
    inputs = ((features - model["centre"]) / model["spread"]).clip(-4, 4)
    hidden = np.maximum(inputs @ model["kernel"] + model["bias"][:, None], 0)
    scores = np.matvec(hidden, model["output"]) + np.matvec(inputs, model["direct"])
    return softmax(scores.astype(float) / model["temperature"], axis=-1).mean(axis=0)


def describe(ladder: Ladder) -> np.ndarray:
    """Say what speaks for each count, from 0, as an array of shape (n_counts, n_features).

    Changing a feature means training the model again.
    """
    counts, n_items = np.array([0, *ladder.rungs]), len(ladder.matrix)
    sizes = [
        *np.log([n_items, ladder.n_people, ladder.eigenvalues[0] / n_items]),
        len(ladder.pairs) / n_items,
        np.log((ladder.n_real + 1) / n_items),
    ]
    places = [
        *(counts == count for count in (0, 1, 2, ladder.n_real, ladder.n_real + 1)),
        np.log(counts + 1),
        np.log(n_items / counts.clip(min=1)),
        np.log((ladder.n_real + 1) / (counts + 1)),
    ]
    shapes = {count: _pattern_features(rung) for count, rung in ladder.rungs.items()}
    blank = np.zeros_like(shapes[1])
    around = [
        np.r_[*(shapes.get(count + step, blank) for step in (0, 1)), count + 1 in shapes]
        for count in counts
    ]
    everywhere = np.tile(sizes, (len(counts), 1))
    return np.column_stack([everywhere, *places, *_scree_features(ladder, counts), around])


def n_markers(pattern: np.ndarray) -> np.ndarray:
    """Count the items that load clearly on each factor, and more than on any other."""
    size = np.abs(pattern)
    return ((size == size.max(axis=1, keepdims=True)) & (size >= MARKER_LOADING)).sum(axis=0)


def _scree_features(ladder: Ladder, counts: np.ndarray) -> list[np.ndarray]:
    """Describe the last dimension that each count keeps, the first that it leaves, and the rest."""
    n_items, n_people = len(ladder.matrix), ladder.n_people

    def both(by_dimension: np.ndarray) -> list[np.ndarray]:
        return [by_dimension[(counts - 1).clip(min=0)], by_dimension[counts]]

    def later(by_dimension: np.ndarray) -> np.ndarray:
        return np.array([by_dimension[count : counts[-1]].max(initial=0) for count in counts])

    values, raw = ladder.eigenvalues, _descending(ladder.matrix)
    common = (ladder.axes**2).sum(axis=0).clip(min=_TINY)
    features = []
    for spectrum in (values, raw, common):
        gaps = np.sqrt(-np.diff(np.log(spectrum), append=np.log(spectrum[-1])).clip(max=0))
        features += [*both(gaps), later(gaps), *both(np.log(spectrum))]

    left = n_items - np.arange(n_items)
    edges, rest = (1 + np.sqrt(left / n_people)) ** 2, values[::-1].cumsum()[::-1] / left
    clear = np.flatnonzero((values[:-1] > edges[0]) & (values[:-1] >= CLEAR_GAP * values[1:]))
    last_clear = clear.max(initial=-1) + 1
    by_chance = (left * (1 - common[: ladder.n_real].sum() / n_items)) ** 2 / n_people / 2
    tail = ((common**2)[::-1].cumsum()[::-1] - by_chance).clip(min=0)
    shares = common**2 / (np.maximum(tail, common**2) + 0.01)
    partials = np.log(average_partials(ladder.cleaned, counts[-1] + 1).clip(1e-5, 1))
    directions = ladder.axes / np.linalg.norm(ladder.axes, axis=0)
    earlier = [np.log(values[1:-1] / values[2:])[: max(k - 2, 0)].max(initial=0) for k in counts]
    return [
        *features,
        np.sqrt(np.abs(earlier)),
        counts == last_clear,
        counts > last_clear,
        *both(np.tanh(2 * np.log(values / edges[0]))),
        *both(np.tanh(2 * np.log(values / rest / edges))),
        *both(np.log(common / common[0])),
        *both(shares),
        later(shares),
        np.sqrt(tail[counts]) / n_items,
        np.sqrt(partials - partials.min())[counts],
        *both(np.tanh(3 * np.diff(partials))),
        *both(np.log(n_items * (directions**4).sum(axis=0))),  # few items carry the dimension
        *both(directions.sum(axis=0) ** 2 / n_items),  # all items load alike on it
    ]


def _pattern_features(rung: Rotation) -> np.ndarray:
    """Describe a rotated solution: its weakest factor, its closest factors, its simplicity."""
    pattern, size = rung.loadings, np.abs(rung.loadings)
    (n_items, n_factors), main = size.shape, size.max(axis=1, keepdims=True)
    own = np.where(size == main, size, 0)
    best, markers = np.sort(own, axis=0)[::-1].min(axis=1), n_markers(pattern).min()
    variance = explained_variance(pattern, rung.factor_correlations)
    between = rung.factor_correlations - np.eye(n_factors)
    # Two factors of one direction each that correlate negatively are often one, split by wording.
    direction = (pattern**3).sum(axis=0) / (size**3).sum(axis=0)
    keyed = between * np.outer(direction, direction)
    true, error = own.sum(axis=0) ** 2, ((own > 0) * (1 - own**2).clip(min=0.1)).sum(axis=0)
    weakest = [
        *best[[0, 2, min(3, n_items - 1)]],
        np.log1p(markers),
        markers * n_factors / n_items,
        np.log(max(variance.min(), 0.05)),
        variance.min() / variance.mean(),
        (true / (true + error + 1e-9)).min(),
        ((own**2).sum(axis=0) / (size**2).sum(axis=0)).min(),
    ]
    closest = [np.abs(between).max(), np.abs(between).mean(), keyed.min(), keyed.max()]
    simplicity = [
        (main**2).sum() / (size**2).sum(),
        (size - own).max(axis=1).mean(),
        (main < MARKER_LOADING).mean(),
        main.mean(),
        np.abs(direction).min(),
    ]
    return np.array([*weakest, *closest, *simplicity])


def _descending(matrix: np.ndarray) -> np.ndarray:
    return np.linalg.eigvalsh(matrix)[::-1].clip(min=_TINY)


@cache
def _model() -> dict[str, np.ndarray]:
    with np.load(bundled(MODEL), allow_pickle=False) as arrays:
        return dict(arrays)
