import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from traitlab.display.traits.factors import plot_item_maps
from traitlab.display.traits.sliders import muting_slider, threshold_slider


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


def test_the_muting_slider_follows_its_threshold_and_escapes_text():
    drops = pd.DataFrame({"F1": [0.5, 0.15]})
    _, slider, page = muting_slider(drops, pd.Series(["<script>", "Weak"]), 0.1).children
    assert page.value == "0.50 &lt;script&gt;<br>0.15 Weak"
    slider.value = 0.3
    assert "Weak" not in page.value


def test_the_threshold_slider_reads_the_table():
    table = pd.DataFrame({"stable": [4, 5], "mixed": [1, 0]}, index=[0.5, 0.6])
    slider, page = threshold_slider(table, 0.6).children
    assert "every run: 5" in page.value
    slider.value = 0.5
    assert "every run: 4" in page.value
