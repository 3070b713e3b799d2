import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

from traitlab.display.style import axes, marked, stamp, trait_colours
from traitlab.display.traits.factors import plot_item_maps, plot_muted_items
from traitlab.items.traits import BIG_FIVE

NOTE = "These answers are simulated, and this note is long enough to be wrapped. " * 3


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_a_trait_keeps_its_colour_in_any_company_and_spelling():
    alone = trait_colours(["Openness"])["Openness"]
    colours = trait_colours(["Grit", "openness_to_experience"])
    assert colours["openness_to_experience"] == alone
    assert colours["Grit"] not in trait_colours(BIG_FIVE).values()


def test_ten_constructs_can_be_told_apart_without_colour():
    colours = trait_colours([*BIG_FIVE, *"ABCDE"])
    assert len({marked(colour)["marker"] for colour in colours.values()}) == 10


@pytest.mark.parametrize(("n_items", "n_factors"), [(60, 16), (240, 24)])
@pytest.mark.parametrize("kind", ["map", "muted"])
def test_the_largest_figures_fit_a_page_above_their_note(kind, n_items, n_factors):
    names = [f"F{number} Conscientiousness" for number in range(n_factors)]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(n_items, n_factors)), columns=names)
    items = pd.DataFrame({"text": "A wordy item. " * 9, "facet": table.index // 10})
    maps = {"VAE": table, "Linear": table}
    if kind == "map":
        figure = plot_item_maps(maps, items, "Title")
    else:
        figure = plot_muted_items(maps, items["text"], 0.1).figure
    stamp(figure, NOTE)
    figure.savefig(png := io.BytesIO(), dpi=150, bbox_inches="tight")

    png.seek(0)
    height, width = np.array(plt.imread(png).shape[:2]) / 150
    assert width <= 7 and height <= 9
    assert min(text.get_fontsize() for text in figure.findobj(Text) if text.get_text()) >= 6
    figure.set_dpi(150)
    assert figure.texts[-1].get_window_extent().y1 <= figure.axes[0].get_tightbbox().y0


def test_a_pdf_embeds_its_fonts_as_truetype():
    axes().figure.savefig(pdf := io.BytesIO(), format="pdf")
    assert b"/FontFile2" in pdf.getvalue() and b"/Type3" not in pdf.getvalue()
