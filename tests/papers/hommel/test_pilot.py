import numpy as np
import pandas as pd
import pytest

from traitlab import InputError
from traitlab.data.pools import starter_pool
from traitlab.items.fielding.choosing import UNRATED
from traitlab.items.fielding.pilot_simulation import simulate_answers
from traitlab.items.fielding.questionnaire import read_key, write_questionnaire
from traitlab.papers.hommel.pilot import load_pilot, why_untested

ITEMS = pd.DataFrame(
    {"id": ["ga", "gb", "gc"], "text": ["I persist.", "I give up.", "I go on."], "key": [1, -1, 1]}
).assign(construct="Grit", author="machine")


def test_a_simulated_pilot_answers_the_runs_questionnaire_and_says_so(tmp_path):
    write_questionnaire(ITEMS, tmp_path / "questionnaire", checks=3, options=range(7))
    pilot = load_pilot("", "", tmp_path, n_simulated=2000)
    assert why_untested(pilot) == "the answers are simulated"
    assert "Simulated" in pilot.stand_in
    assert set(np.ravel(pilot.answers)) == set(range(7))
    shares = pilot.exclusions["removed"][1:] / 2000
    assert shares.tolist() == pytest.approx([0.12, 0.04], abs=0.02)
    assert pilot.answers["ga"].corr(pilot.answers["gb"]) < -0.1


def test_without_a_questionnaire_the_papers_design_is_simulated(tmp_path):
    pilot = load_pilot("", "", tmp_path)
    assert pilot.items.value_counts("domain").tolist() == [5] * 15
    with pytest.raises(InputError, match="no scoring key"):
        load_pilot("", str(tmp_path / "misspelt"), tmp_path)


@pytest.mark.parametrize(
    ("author", "stand_in", "reason"),
    [
        ("machine", "", ""),
        ("machine", UNRATED, "automatic screening stood in for the judges"),
        ("machine", starter_pool().stand_in, "the items' writer was tuned on a stand-in pool"),
        ("human", "", "the pilot has no machine-written items"),
    ],
)
def test_the_reason_for_no_verdict_is_the_true_one(tmp_path, author, stand_in, reason):
    items, keys = ITEMS.assign(author=author), tmp_path / "questionnaire"
    form = read_key(write_questionnaire(items, keys, stand_in=stand_in))
    simulate_answers(form, 50).to_csv(tmp_path / "export.csv", index=False)
    pilot = load_pilot(tmp_path / "export.csv", "", tmp_path)
    assert (pilot.source, pilot.stand_in, why_untested(pilot)) == ("own", stand_in, reason)


def test_a_folder_may_follow_the_llama_studys_conventions_and_still_be_the_users(tmp_path):
    items = ITEMS.assign(construct=["kern_need_for_closure", "kern_need_for_closure", "PTSD"])
    items.to_csv(tmp_path / "items.csv", index=False)
    answers = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (30, 3)), columns=ITEMS["id"])
    answers.assign(author_keeps=[0, 0] + [1] * 28).to_csv(tmp_path / "responses.csv", index=False)
    pilot = load_pilot(tmp_path, "", tmp_path)
    assert set(pilot.items["construct"]) == {"Need for closure", "PTSD"}
    assert pilot.exclusions["remaining"].tolist() == [30, 28]
    np.testing.assert_array_equal(pilot.answers, answers.loc[2:, pilot.items.index])
    assert (pilot.stand_in, why_untested(pilot)) == ("", "")


def test_the_llama_study_reads_as_its_author_analysed_it(shared, tmp_path):
    pilot = load_pilot(shared("data/machine_items"), "", tmp_path)
    assert pilot.answers.shape == (147, 102)
    assert pilot.exclusions["remaining"].tolist() == [149, 147]
    assert pilot.items.value_counts(["construct", "author"])["Need for closure", "human"] == 15
    assert "Gilles" in pilot.stand_in
    assert "another study" in why_untested(pilot)
