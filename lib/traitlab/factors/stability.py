"""Which factors are stable: those that every run finds (Huang and Zhang, 2022)."""

from collections.abc import Sequence
from dataclasses import dataclass

import igraph
import leidenalg
import numpy as np
import pandas as pd

from traitlab.core.errors import InputError
from traitlab.factors.loadings import Fit, latent_loadings, rotate_runs
from traitlab.factors.naming import name_factors
from traitlab.psychometrics.exploratory.congruence import tucker

THRESHOLDS = np.append(np.arange(50, 100, 2) / 100, [0.99, 0.999, np.inf])


@dataclass(frozen=True)
class Stability:
    """Factors of several runs, clustered by their congruence.

    Attributes
    ----------
    threshold : float
        The lowest at which no cluster holds two factors of one run.
    loadings : DataFrame of shape (n_items, n_stable)
        The stable factors, each averaged over the runs.
    clusters : DataFrame with a row for each stable factor
        The mean Pearson `congruence` among its runs, and the mean `tucker` congruence.
    congruence : DataFrame
        Absolute Pearson congruence of all runs' factors, in the order of their clusters.
    by_threshold : DataFrame indexed by threshold
        The number of `stable` clusters, and of `mixed` ones that hold two factors of one run.
    """

    threshold: float
    loadings: pd.DataFrame
    clusters: pd.DataFrame
    congruence: pd.DataFrame
    by_threshold: pd.DataFrame

    @property
    def n_stable(self) -> int:
        """The number of factors that every run has."""
        return len(self.clusters)

    def __repr__(self) -> str:
        heading = f"Stable factors at a threshold of {self.threshold:.2f}: {self.n_stable}."
        return f"{heading}\n{self.clusters.round(3).to_string()}" if self.n_stable else heading


def stable_factors(fit: Fit, answers: pd.DataFrame, used_only: bool = False) -> Stability:
    """Cluster the factors of a model's runs, given the answers that it was fitted to.

    Correlations ignore scale, so the rule also counts latents that the VAE has shut down.
    `used_only=True` drops those first.
    """
    rotated = rotate_runs(latent_loadings(fit, answers), used_only=used_only)
    return cluster_factors([run.loadings for run in rotated])


def cluster_factors(
    runs: Sequence[pd.DataFrame], marks: pd.DataFrame | None = None, seed: int = 0
) -> Stability:
    """Cluster the runs' factors with Leiden, raising the threshold until no cluster mixes.

    Parameters
    ----------
    runs : sequence of DataFrames of shape (n_items, n_factors)
        Rotated loadings; the number of factors may differ between runs.
    marks : DataFrame, optional
        The survey's `landmarks`, by which the stable factors are named.
    """
    if len(runs) < 2:
        raise InputError("Stability compares runs with each other. Ask for at least 2 runs.")
    factors = np.hstack([_largest_first(run.loc[runs[0].index].to_numpy()) for run in runs])
    owner = np.repeat(np.arange(len(runs)), [run.shape[1] for run in runs])
    centred = factors - factors.mean(axis=0)
    pearson = tucker(centred, centred)
    strength = np.abs(pearson)  # a factor's direction is arbitrary

    n_edges = [int((strength >= threshold).sum()) for threshold in THRESHOLDS]
    distinct = dict(zip(n_edges, THRESHOLDS, strict=True))  # as many edges are the same edges
    by_edges = {n: _leiden(strength, threshold, seed) for n, threshold in distinct.items()}
    partitions = [by_edges[n] for n in n_edges]
    is_mixed = [[len(set(owner[c])) < len(c) for c in clusters] for clusters in partitions]
    stable = [[c for c in p if sorted(owner[c]) == [*range(len(runs))]] for p in partitions]
    chosen = next(n for n, mixed in enumerate(is_mixed) if not any(mixed))

    aligned = [factors[:, c] * np.sign(pearson[c[0], c]) for c in stable[chosen]]
    order = np.argsort([-np.square(cluster.mean(axis=1)).sum() for cluster in aligned])
    means = pd.DataFrame({n: aligned[n].mean(axis=1) for n in order}, index=runs[0].index)
    naming = name_factors(means, marks)
    order = order[np.nonzero(naming.to_numpy().T)[1]]
    aligned = [aligned[n] for n in order]
    pairs = np.triu_indices(len(runs), k=1)
    clusters = {
        "congruence": [np.corrcoef(a.T)[pairs].mean() for a in aligned],
        "tucker": [tucker(a, a)[pairs].mean() for a in aligned],
    }

    # Stable clusters first, in the order of their names; then the others, largest first.
    blocks = [stable[chosen][n] for n in order]
    blocks += [cluster for cluster in partitions[chosen] if cluster not in blocks]
    names = [*naming.columns, *[""] * (len(blocks) - len(order))]
    places = [place for block in blocks for place in block]
    labels = pd.Index([name for name, block in zip(names, blocks, strict=True) for _ in block])
    counts = {"stable": [*map(len, stable)], "mixed": [*map(sum, is_mixed)]}
    return Stability(
        threshold=float(min(THRESHOLDS[chosen], 1)),
        loadings=(means @ naming.to_numpy()).set_axis(naming.columns, axis=1),
        clusters=pd.DataFrame(clusters, index=naming.columns),
        congruence=pd.DataFrame(strength[np.ix_(places, places)], index=labels),
        by_threshold=pd.DataFrame(counts, index=pd.Index(THRESHOLDS, name="threshold")).iloc[:-1],
    )


def _largest_first(loadings: np.ndarray) -> np.ndarray:
    """Order factors by their variance, so that their names cannot sway Leiden's search."""
    return loadings[:, np.argsort(-np.square(loadings).sum(axis=0), kind="stable")]


def _leiden(strength: np.ndarray, threshold: float, seed: int) -> list[list[int]]:
    # An edge list, because igraph refuses a matrix that is asymmetric by rounding.
    rows, columns = np.nonzero(np.triu(strength >= threshold, k=1))
    graph = igraph.Graph(len(strength), np.column_stack([rows, columns]).tolist())
    weights = strength[rows, columns].tolist()
    kind = leidenalg.ModularityVertexPartition
    return list(leidenalg.find_partition(graph, kind, weights=weights, seed=seed))


def top_items(weights: pd.DataFrame, text: pd.Series, n: int = 3) -> pd.DataFrame:
    """List the `n` items with the largest absolute weight on each factor."""
    rows = [
        (factor, text[item], column[item])
        for factor, column in weights.items()
        for item in column.abs().nlargest(n).index
    ]
    return pd.DataFrame(rows, columns=["factor", "item", "loading"]).set_index(["factor", "item"])
