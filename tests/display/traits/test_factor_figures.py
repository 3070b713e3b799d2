import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from traitlab.display.traits.factors import plot_item_maps
from traitlab.display.traits.sliders import muting_slider, threshold_slider
from traitlab.factors.muting import Muting
from traitlab.factors.stability import cluster_factors


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def row_labels(figure):
    return [label.get_text() for label in figure.axes[0].get_yticklabels()]


def test_items_without_scales_are_sorted_by_factor_and_keep_their_text():
    loadings = pd.DataFrame({"F1": [0.1, 0.8, -0.9], "F2": [0.7, 0.0, 0.2]}, index=[*"abc"])
    items = pd.DataFrame({"text": ["$5 or $10", "Second", "Third"]}, index=[*"abc"])
    figure = plot_item_maps({"VAE": loadings}, items, "Title")
    assert row_labels(figure) == ["Third", "Second", "$5 or $10"]
    assert figure.axes[0].images[0].get_array()[:, 0].tolist() == [-0.9, 0.8, 0.1]


def test_many_items_are_labelled_by_scale_even_beside_an_empty_solution():
    items = pd.DataFrame({"text": "An item", "domain": ["A", "B"] * 40})
    maps = {"None": pd.DataFrame(index=items.index), "One": pd.DataFrame(np.ones((80, 1)))}
    assert row_labels(plot_item_maps(maps, items, "Title")) == ["A", "B"]


def test_the_muting_slider_redraws_for_a_threshold_and_for_a_factor():
    drops = pd.DataFrame({"F1": [0.5, 0.15], "F2": [0.0, 0.3]})
    muted = Muting(drops, drops, drops, pd.DataFrame(), None)
    menu, slider, picture = muting_slider(muted, pd.Series(["$5 or $10", "Weak"]), 0.1).children
    drawn = [bytes(picture.value)]
    for control, value in (slider, 0.3), (slider, 0.1), (menu, "F2"):
        control.value = value
        drawn.append(bytes(picture.value))
    assert drawn[0].startswith(b"\x89PNG")
    assert drawn[0] == drawn[2] and len(set(drawn)) == 3
    assert plt.get_fignums() == []


def test_the_threshold_slider_redraws():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=(30, 2))
    found = cluster_factors([pd.DataFrame(truth + rng.normal(0, 0.3, (30, 2))) for _ in range(3)])
    slider, picture = threshold_slider(found).children
    before = bytes(picture.value)
    slider.value = 0.98
    assert bytes(picture.value) != before
