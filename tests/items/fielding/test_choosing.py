import numpy as np
import pandas as pd
import pytest

from traitlab import InputError
from traitlab.items.constructs import Construct
from traitlab.items.fielding import choosing

GRIT = [Construct("Grit", "pluck")]


@pytest.fixture
def ledger():
    """Ten kept items of each key, the later ones better, and a dropped one that is best of all."""
    quality = np.linspace(0.4, 0.9, 21)
    rows = pd.DataFrame({"id": [f"m{n:02}" for n in range(21)], "key": [1] * 10 + [-1] * 11})
    return rows.assign(
        text=[f"I work for {n} hours." for n in range(21)],
        construct="Grit",
        asked_key=rows["key"],
        kept=rows.index < 20,
        problems="",
        endorsement=quality,
        predicted_fit=quality,
    )


def test_the_shortlist_has_the_best_of_each_key_or_the_first_drawn(ledger):
    ranked = choosing.shortlist(ledger, GRIT, 4)
    assert ranked["id"].tolist() == ["m08", "m09", "m18", "m19"]
    assert set(ranked["definition"]) == {"pluck"}
    assert choosing.shortlist(ledger, GRIT, 2, ranked=False)["id"].tolist() == ["m00", "m01"]
    with pytest.raises(InputError, match="No item passed"):
        choosing.shortlist(ledger.assign(kept=False), GRIT, 4)


def test_automatic_judges_endorse_no_unfit_item_and_none_fills_up_a_scale(ledger):
    ledger.loc[9, "problems"] = "nonsense"
    ledger.loc[19, "asked_key"] = 1
    judged = choosing.automatic_agreement(choosing.shortlist(ledger, GRIT, 20))
    assert judged.stand_in == choosing.UNRATED
    unfit = {"m00", "m09", "m10", "m19"}
    assert set(judged.outcome.index[judged.outcome != "endorsed"]) == unfit
    assert set(choosing.choose_scales(judged.endorsed, 20)["id"]) == set(ledger["id"][:20]) - unfit


def test_the_choice_does_not_depend_on_the_order_of_rounds_or_constructs(ledger):
    endorsed = ledger.assign(construct=["Grit", "Zeal", "Zeal"] * 7, definition="", author="")
    chosen = choosing.choose_scales(endorsed, 3, at_random=True)
    assert chosen["construct"].value_counts().tolist() == [3, 3]
    assert chosen.equals(choosing.choose_scales(endorsed[::-1], 3, at_random=True))


def test_a_scale_is_compared_only_with_random_scales_of_its_length(ledger, monkeypatch):
    monkeypatch.setattr(choosing.predictor, "predict_reliability", lambda texts, _: len(texts) / 10)
    table = choosing.compare_with_chance(ledger[8:11], ledger)
    assert table.loc["Grit", ["items", "reversed", "chosen", "random"]].tolist() == [3, 1, 0.3, 0.3]
    assert choosing.compare_with_chance(ledger[8:11], ledger[:2])["random"].isna().all()


@pytest.mark.parametrize(
    ("rows", "keys"), [(slice(20), [3, 2]), (slice(11), [4, 1]), (slice(9, 20), [1, 4])]
)
def test_a_scale_has_both_keys_as_far_as_the_judges_allow(ledger, monkeypatch, rows, keys):
    def last(texts, construct, n, others):
        return pd.DataFrame({"text": texts}).tail(n)

    monkeypatch.setattr(choosing, "select_items", last)
    chosen = choosing.choose_scales(ledger[rows].assign(definition="", author=""), 5)
    assert chosen["key"].value_counts()[[1, -1]].tolist() == keys
    assert {"m09", ledger["id"][rows].iloc[-1]} <= set(chosen["id"])
