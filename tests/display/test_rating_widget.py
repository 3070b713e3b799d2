import os
from pathlib import Path

import pandas as pd
import pytest

from traitlab.display import rating_widget as module
from traitlab.items.fielding import ratings
from traitlab.items.fielding.offers import offer

TEXTS = ["<script>x</script>", "I sing.", "I hum.", "I dance."]
ITEMS = pd.DataFrame({"id": ["m0", "m1", "m2", "m3"], "text": TEXTS, "construct": "Joy"})


@pytest.fixture
def click(monkeypatch):
    """Click a button, so many seconds after the last click."""
    clock = [0.0]
    monkeypatch.setattr(module, "monotonic", lambda: clock[0])

    def click(button, after=2.0):
        clock[0] += after
        button.click()

    return click


def open_widget(folder, judge="judge1"):
    widget = module.rating_widget(ITEMS, folder, ["judge1", "judge2"])
    widget.judge.value = judge
    return widget


def saved(folder):
    return ratings.read_ratings(ITEMS, folder)["judge1"].dropna().to_dict()


def test_the_widget_saves_each_click_resumes_and_corrects(tmp_path, click):
    order = ratings.shuffled(offer(ITEMS, tmp_path, "Joy: high spirits"), "judge1")["id"]
    widget = open_widget(tmp_path)
    assert "high spirits" in widget.card.value
    click(widget.buttons[1])
    click(widget.buttons[0])
    assert saved(tmp_path) == {order[0]: 1, order[1]: 0}

    resumed = open_widget(tmp_path)
    assert resumed.card.value == widget.card.value
    click(resumed.back)
    click(resumed.buttons[-1])
    assert saved(tmp_path) == {order[0]: 1, order[1]: -1}
    assert open_widget(tmp_path, "judge2").status.value.startswith("0 of 4")


def test_whoever_picks_anothers_name_learns_nothing_of_their_ratings(tmp_path, click):
    def seen_after_rating(code):
        click(open_widget(tmp_path / str(code)).buttons[code])
        widget = open_widget(tmp_path / str(code))
        click(widget.back)
        looks = [(button.button_style, button.disabled) for button in widget.buttons.values()]
        return widget.card.value, widget.status.value, looks

    assert seen_after_rating(1) == seen_after_rating(0)


def test_a_double_click_rates_one_item(tmp_path, click):
    widget = open_widget(tmp_path)
    click(widget.buttons[1])
    click(widget.buttons[1], after=0.3)
    assert len(saved(tmp_path)) == 1


def test_a_widget_left_alone_asks_for_the_name_again(tmp_path, click):
    widget = open_widget(tmp_path)
    click(widget.buttons[1])
    click(widget.buttons[1], after=3600)
    assert (len(saved(tmp_path)), widget.judge.value) == (1, None)
    assert widget.card.value == "Pick your name."


def test_the_widget_leaves_out_what_a_sheet_has_rated(tmp_path, click):
    sheet = ITEMS[1:].assign(rating="trait", judge="judge1", format=ratings.FORMAT)
    sheet.to_csv(tmp_path / "sheet.csv", index=False)
    widget = open_widget(tmp_path)
    assert "&lt;script&gt;x" in widget.card.value
    click(widget.buttons[0])
    click(widget.buttons[1])
    assert saved(tmp_path) == {"m0": 0, "m1": 1, "m2": 1, "m3": 1}


def test_the_widget_stays_on_an_item_that_it_could_not_save(tmp_path, click, monkeypatch):
    def full_disk(*_):
        raise OSError(28, os.strerror(28))

    widget = open_widget(tmp_path)
    card = widget.card.value
    monkeypatch.setattr(Path, "replace", full_disk)
    click(widget.buttons[1])
    assert "not saved" in widget.status.value
    assert widget.card.value == card
