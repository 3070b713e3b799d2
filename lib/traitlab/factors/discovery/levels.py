"""The levels at which the traits can be read, and how the factors split from one to the next."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from traitlab.factors.discovery.categories import Categories
from traitlab.factors.discovery.counting import CLEAR_GAP, MARKERS, Ladder, n_markers
from traitlab.psychometrics.exploratory.rotation import Rotation, rotate

PLAUSIBLE = 0.1  # the probability from which a count is shown beside the headline
_COVERED = 0.75  # the share of the items that mark a factor of a clear level


def find_levels(
    ladder: Ladder,
    chances: pd.Series,
    loadings: pd.DataFrame,
    correlations: pd.DataFrame,
    categories: Categories,
    is_curved: bool,
) -> dict[str, Any]:
    """Give `Discovery`'s `levels`, `level_loadings` and `splits` around the fitted factors.

    A level is supported if its count is plausible, or if each of its factors has its markers and
    it stands before a clear gap or is the finest such level. Curved traits have no linear levels.
    """
    headline, rungs = loadings.shape[1], {} if is_curved else dict(ladder.rungs)
    finest = 0 if is_curved or not headline else _finest(ladder, rungs)
    solutions = {count: (rung.loadings, rung.factor_correlations) for count, rung in rungs.items()}
    fidelity, values = categories.fidelity[:, None], ladder.eigenvalues
    if headline:
        solutions[headline] = (loadings.to_numpy() * fidelity, correlations.to_numpy())

    rows = {
        count: [
            chances.get(count, 0.0),
            values[count - 1] / values[count],
            n_markers(pattern).min(),
            np.abs(between - np.eye(count)).max() if count > 1 else np.nan,
        ]
        for count, (pattern, between) in sorted(solutions.items())
    }
    table = pd.DataFrame.from_dict(
        rows, "index", columns=["probability", "gap", "markers", "closest"]
    )
    counts = table.rename_axis("n_factors").index
    covered = [n_markers(solutions[count][0]).sum() / len(loadings) for count in counts]
    is_clear = (table["gap"] >= CLEAR_GAP) & (np.array(covered) >= _COVERED)
    stands_out = (table["markers"] >= MARKERS) & (is_clear | (counts == finest))
    likely = (stands_out | (table["probability"] >= PLAUSIBLE)) & (counts <= ladder.n_real)
    table = table.assign(supported=(likely & (headline > 0)) | (counts == headline)).set_axis(
        counts
    )

    shown, directions = {}, {}
    for count in table.index[table["supported"]].tolist():
        pattern, between = solutions[count]
        names = [f"{count}.{number + 1}" for number in range(count)]
        shown[count] = pd.DataFrame(pattern / fidelity, loadings.index, names)
        # Each factor is a direction among the principal axes, so cosines are correlations.
        axes = ladder.axes[:, : max(ladder.n_real, *solutions)]
        direction = axes.T @ pattern @ between / (axes**2).sum(axis=0)[:, None].clip(min=0.2)
        directions[count] = direction / np.linalg.norm(direction, axis=0)
    shown |= {headline: loadings} if headline else {}
    splits = [
        (fine, child, parent, cosine)
        for broad, fine in pairwise(shown)
        for child, cosines in zip(shown[fine], directions[fine].T @ directions[broad], strict=True)
        for parent, cosine in zip(shown[broad], cosines, strict=True)
    ]
    return {
        "levels": table,
        "level_loadings": shown,
        "splits": pd.DataFrame(splits, columns=["level", "factor", "parent", "correlation"]),
    }


def _finest(ladder: Ladder, rungs: dict[int, Rotation]) -> int:
    """Find the most factors that all have their markers, and add that solution to `rungs`."""
    count = min(ladder.n_real, len(ladder.matrix) // MARKERS)
    while count:
        rung = rungs.get(count) or rotate(ladder.axes[:, :count], starts=1)
        if not (n_unmarked := int((n_markers(rung.loadings) < MARKERS).sum())):
            rungs[count] = rung
            break
        count -= max(n_unmarked // 2, 1)
    return count
