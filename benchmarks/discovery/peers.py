"""Other ways to count factors, and the bookkeeping that the two benchmarks share."""

import json
import warnings
from itertools import pairwise

import igraph
import numpy as np
import pandas as pd
from sklearn.covariance import graphical_lasso

from traitlab.psychometrics.correlations.matrices import standardise
from traitlab.psychometrics.exploratory.adequacy import average_partials, kmo


def minimum_average_partial(matrix):
    return int(average_partials(matrix, len(matrix) // 2).argmin())


def last_clear_gap(matrix, n_people):
    """Of the eigenvalues above the edge of noise, the last that is 1.3 times the next."""
    values, edge = np.linalg.eigvalsh(matrix)[::-1], (1 + np.sqrt(len(matrix) / n_people)) ** 2
    clear = np.flatnonzero((values[:-1] > edge) & (values[:-1] >= 1.3 * values[1:]))
    return int(clear.max(initial=0)) + 1


def hull(matrix, most):
    """Lorenzo-Seva, Timmerman and Kiers' Hull method, with the common part accounted for."""
    n_items, points = len(matrix), []
    for count in range(min(max(most, 2) + 1, n_items - 1) + 1):
        loadings = principal_axes(matrix, count)
        left = matrix - loadings @ loadings.T
        np.fill_diagonal(left, 1)
        fit = 1 - kmo(left)[0]
        if not points or fit > points[-1][2]:
            points.append((count, n_items * count - count * (count - 1) / 2, fit))
    while True:
        slopes = np.array([(b[2] - a[2]) / (b[1] - a[1]) for a, b in pairwise(points)])
        if not len(below := np.flatnonzero(slopes[:-1] <= slopes[1:])):
            break
        del points[below[0] + 1]
    return points[(slopes[:-1] / slopes[1:]).argmax() + 1 if len(points) > 2 else -1][0]


def principal_axes(matrix, count):
    reduced = matrix - np.diag(1 / np.diag(np.linalg.pinv(matrix, hermitian=True)))
    for _ in range(10):
        values, vectors = np.linalg.eigh(reduced)
        loadings = (vectors * np.sqrt(values.clip(min=0)))[:, ::-1][:, :count]
        np.fill_diagonal(reduced, (loadings**2).sum(axis=1).clip(max=1))
    return loadings


def graph_analysis(matrix, n_people):
    """Exploratory graph analysis: walktrap on the graphical lasso with the best EBIC."""
    n_items = len(matrix)
    sizes = np.abs(matrix - np.eye(n_items))
    if len(as_graph(sizes).community_leading_eigenvector(weights="weight")) == 1:
        return 1  # a sparse network would split a single trait
    networks = {}
    for penalty in sizes.max() * np.geomspace(1, 0.1, 10):
        try:
            with warnings.catch_warnings(action="ignore"):
                precision = graphical_lasso(matrix, penalty, tol=1e-3, max_iter=20)[1]
        except FloatingPointError:
            break
        edges = np.count_nonzero(np.triu(precision, 1))
        misfit = n_people * ((matrix * precision).sum() - np.linalg.slogdet(precision)[1])
        networks[misfit + edges * (np.log(n_people) + 2 * np.log(n_items))] = precision
    graph = as_graph(np.abs(standardise(networks[min(networks)])))
    graph = graph.subgraph(graph.vs.select(_degree_gt=0))
    groups = graph.community_walktrap("weight").as_clustering() if graph.ecount() else []
    return len(groups)


def as_graph(weights):
    return igraph.Graph.Weighted_Adjacency(np.triu(weights, 1), mode="upper")


def resumed(path, cases, methods):
    """Apply each method to each case that the file `path` lacks; give all its rows.

    `cases` yields (name, facts, input), and a method turns an input into a list of rows.
    """
    path.touch()
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    done = {(row["case"], row["family"]) for row in rows}
    for case, facts, given in cases:
        for family, method in methods.items():
            if (case, family) not in done:
                new = [{"case": case, "family": family} | facts | row for row in method(given)]
                with path.open("a") as file:
                    print(*map(json.dumps, new), sep="\n", file=file)
                rows += new
    rows = pd.DataFrame(rows)
    right = [count in truth for count, truth in zip(rows["count"], rows["truth"], strict=True)]
    return rows.assign(right=right)


def show_right(rows, by):
    both = pd.concat([rows, rows.assign(**{by: "All"})]).groupby([by, "method"], sort=False)
    show(both["right"].agg(lambda right: f"{right.sum()} of {len(right)}").unstack(sort=False))


def show_certainty(rows):
    ours = rows[rows["method"] == "discover"]
    bands = pd.cut(ours["certainty"], [0, 0.6, 0.8, 0.95, 1.01], right=False)
    figures = {"right": ("right", "sum"), "of": ("right", "size"), "mean": ("certainty", "mean")}
    show(ours.groupby(bands).agg(**figures).round(2))


def show(table):
    table = table.reset_index().astype(object).fillna("")
    lines = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    print(*("| " + " | ".join(map(str, line)) + " |" for line in lines), "", sep="\n")
