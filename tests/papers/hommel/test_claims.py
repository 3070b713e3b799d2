from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from traitlab.data.pools import starter_pool
from traitlab.items.fielding.judging import Agreement
from traitlab.items.writing.generation import TEMPERATURES
from traitlab.items.writing.tuning import Writer
from traitlab.papers.hommel import claims
from traitlab.papers.hommel.writing import TRAINED, UNTRAINED

ITEMS = pd.DataFrame({"text": [f"I say {n}." for n in range(1715)], "label": "Any", "key": 1})
POOL = replace(starter_pool(), items=ITEMS, source="paper")
WRITER = Writer(
    "gpt2-medium",
    "",
    "paper",
    {"steps": 400, "learning_rate": 5e-4, "epochs": 4},
    losses=pd.DataFrame({"training": [3.0] * 380 + [0.7, 0.9] * 10}),
)
SAMPLES = pd.DataFrame(
    {
        "construct": np.resize([*TRAINED, *UNTRAINED], 1360),
        "temperature": np.resize(TEMPERATURES, 1360),
    }
)


@pytest.mark.parametrize(("copies", "verdict"), [(170, "replicated"), (230, "not replicated")])
def test_a_share_is_judged_with_both_studies_sampling_error(copies, verdict):
    scores = pd.Series([1.0] * copies + [0.6] * (1360 - copies))
    assert claims.on_copying(POOL, WRITER, SAMPLES, scores).loc["Copies", "verdict"] == verdict


def test_the_papers_own_funnel_replicates_and_stand_ins_give_no_verdict():
    ledger = SAMPLES.assign(kept=np.arange(1360) < 283)
    outcome = pd.Series(["endorsed"] * 151 + ["rejected"] * 132 + ["not rated by all"] * 200)
    judged = Agreement(pd.DataFrame(), outcome, 283, 0.6, (0.5, 0.7), pd.DataFrame())
    table = claims.on_screening(POOL, WRITER, ledger, judged)
    assert set(table["verdict"]) == {"replicated"}
    # R: prop.test(151, 283, correct = FALSE)
    assert table.loc["Endorsed by both judges", "this run"] == "151 of 283, 53.4% [47.5%, 59.1%]"
    unrated = claims.on_screening(POOL, WRITER, ledger, None)["verdict"]
    assert unrated.str.startswith("not tested").tolist() == [False, True, True]
    other_labels = claims.on_screening(POOL, WRITER, ledger[:5], judged)["reason"]
    assert other_labels.str.contains("other labels").all()


def test_the_loss_is_judged_at_the_end_of_the_papers_tuning_only():
    assert claims.on_training(POOL, WRITER)["verdict"].iloc[-1] == "replicated"
    brief = replace(WRITER, settings=WRITER.settings | {"steps": 100})
    assert "other settings" in claims.on_training(POOL, brief)["reason"].iloc[-1]
    assert claims.on_training(starter_pool(), WRITER)["reason"].str.contains("other data").all()


def test_another_model_or_table_makes_a_figure_not_comparable():
    for pool, writer, cause in [
        (POOL, replace(WRITER, name="gpt2"), "355M"),
        (replace(POOL, items=ITEMS[1:]), WRITER, "IPIP table"),
    ]:
        loss = claims.on_training(pool, writer).iloc[-1]
        assert loss["verdict"] == "not comparable"
        assert cause in loss["reason"]
