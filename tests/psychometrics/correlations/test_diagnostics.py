import numpy as np
import pandas as pd
import pytest

import traitlab as tl
from traitlab.psychometrics.correlations.diagnostics import (
    redundant_columns,
    smoothing_note,
    sparse_categories,
)


@pytest.mark.parametrize(
    "total",
    [
        lambda a: a.sum(axis=1),
        lambda a: a.mean(axis=1).round(1),
        lambda a: 7 - a.N1 + a.N2 + a.N3 + a.N4 + a.N5,
    ],
)
def test_a_total_is_named_with_its_parts(total, bfi):
    answers = bfi.assign(total=total(bfi.filter(like="N")))
    [found] = redundant_columns(answers[["total", *bfi]])
    assert found.startswith("total follows from the other columns (N1, N2, N3, N4, N5)")


def test_each_of_several_totals_is_named(bfi):
    totals = {f"sum{letter}": bfi.filter(like=letter).sum(axis=1) for letter in "AC"}
    assert {text[:4] for text in redundant_columns(bfi.assign(**totals))} == set(totals)


@pytest.mark.parametrize("n", [30, 45, 2800])
def test_real_items_are_not_redundant(n, bfi):
    assert redundant_columns(bfi[:n]) == []


def test_sparse_categories_are_named(bfi):
    answers = pd.DataFrame(
        {"a": [1, 2, 4, 5] * 10, "b": [1, 2, 3] * 13 + [5], "slider": np.arange(40.0)}
    )
    [note] = sparse_categories(answers)
    assert "a lacks 3" in note and "has a single 5" in note and "slider" not in note
    assert sparse_categories(bfi) == []


def test_smoothing_is_reported_with_the_smallest_eigenvalue():
    impossible = np.where(np.eye(3), 1, -0.6)
    assert "smallest eigenvalue -0.20)" in smoothing_note(impossible)[0]
    assert smoothing_note(np.eye(3)) == []


def test_sliders_get_polyserial_and_pearson_correlations():
    truth = np.array([[1, 0.6, 0.3, -0.5], [0.6, 1, 0.4, -0.2], [0.3, 0.4, 1, 0], [0, 0, 0, 1]])
    truth = np.triu(truth) + np.triu(truth, 1).T
    rng = np.random.default_rng(0)
    answers = pd.DataFrame(rng.multivariate_normal(np.zeros(4), truth, 20_000))
    answers[[0, 2]] = np.searchsorted([0.2, 0.9, 1.5], answers[[0, 2]])
    answers[[1, 3]] = (50 + 12 * answers[[1, 3]]).round().clip(0, 100)
    answers = answers.mask(rng.random(answers.shape) < 0.1)
    found = tl.polychoric(answers)
    np.testing.assert_allclose(found, truth, atol=0.025)
    assert found.loc[1, 3] == pytest.approx(answers[1].corr(answers[3]))
