"""The steps of notebook 08, over the runs of one study."""

from pathlib import Path

import pandas as pd
import pytest

import traitlab as tl
from traitlab.data.pools import starter_pool
from traitlab.display import screening as plots
from traitlab.items import ledger
from traitlab.items.fielding import choosing, ratings
from traitlab.items.fielding.questionnaire import read_key
from traitlab.papers.hommel import fielding

JUDGES = ["first", "second"]


def samples(construct, hours, recipe="instructed"):
    texts = [f"I feel {construct.lower()} for {n} hours." for n in hours]
    blank = {name: kind() for name, kind in ledger.COLUMNS.items()}
    known = {"text": texts, "id": [ledger.item_id(text, construct) for text in texts], "key": 1}
    known |= {"construct": construct, "kept": True, "reason": ledger.KEPT, "recipe": recipe}
    return pd.DataFrame(blank | known | {"problems": "", "endorsement": 0.9, "predicted_fit": 0.6})


def run(out, drawn, **design):
    wanted = [tl.Construct(name) for name in drawn["construct"].unique()]
    candidates = choosing.shortlist(drawn, wanted, 20)
    tl.ask_judges(candidates, out / "ratings", JUDGES, wanted)
    judged = fielding.judge(candidates, out / "ratings", JUDGES)
    chosen = choosing.choose_scales(judged.endorsed, 20)
    ledgers = {"default": fielding.follow_up(drawn, judged, chosen, out)}
    return judged, chosen, fielding.field(chosen, judged, ledgers, starter_pool(), out, **design)


def rate(out, judge, drawn, rating=-1):
    for item in drawn["id"]:
        ratings.save_rating(out / "ratings", judge, item, rating)


def test_a_study_keeps_its_work_through_other_samples_and_constructs(tmp_path):
    envy = samples("Envy", range(3))
    judged, chosen, files = run(tmp_path, envy)
    assert files[0].parent.name.startswith("draft")
    assert "It is a draft" in fielding.describe_questionnaire(files)
    assert "key" not in fielding.shown(chosen, judged)

    rate(tmp_path, "first", envy)
    rate(tmp_path, "second", envy[:2])
    judged, chosen, files = run(tmp_path, envy)
    assert (judged.stand_in, len(chosen), judged.table.sum().sum()) == ("", 0, 0)
    assert "No questionnaire" in fielding.describe_questionnaire(files)
    assert set(tl.read_ledger(files[-1])["rating"]) == {"not rated by all"}
    alphas = choosing.compare_with_chance(chosen, envy)
    assert "no scales yet" in fielding.describe_scales(alphas, [], 5)
    assert "no scale" in plots.plot_predicted_alpha(alphas).texts[0].get_text()

    rate(tmp_path, "second", envy)
    finished = run(tmp_path, envy)[2][0].parent
    assert finished.name == (tmp_path / "questionnaire/latest.txt").read_text()
    assert (finished / "stand_ins.txt").read_text() == ""

    others = pd.concat([samples("Joy", range(2)), samples("Envy", [7])], ignore_index=True)
    rate(tmp_path, "first", others)
    judged, chosen, files = run(tmp_path, others)
    assert files[0].parent == finished
    saved = tl.read_ledger(files[-1]).set_index("id")
    assert saved.loc[envy["id"], "fielded"].all()
    assert set(saved.loc[others["id"], "rating"]) == {"not rated by all"}
    assert fielding.shown(chosen, judged)["key"].tolist() == [-1] * 3


def test_the_bfi_items_the_checks_and_the_five_points_are_optional(tmp_path):
    drawn = samples("Envy", range(3), "paper")
    key = run(tmp_path, drawn)[2][0].parent
    form = read_key(key)
    assert form.items["author"].value_counts().to_dict() == {"human": 25, "machine": 3, "check": 3}
    assert form.items.loc["bfiN1", ["text", "construct", "key"]].tolist() == [
        "I get angry easily.",
        "Neuroticism",
        1,
    ]
    assert starter_pool().stand_in in (key / "stand_ins.txt").read_text()
    files = run(tmp_path, drawn, add_bfi=False, add_checks=False, options=["No", "Yes"])[2]
    plain = read_key(files[0].parent)
    assert (plain.items["author"].tolist(), len(plain.options)) == (["machine"] * 3, 2)


@pytest.mark.parametrize(("recipe", "counts"), [("paper", True), ("instructed", False)])
def test_only_peoples_ratings_of_the_papers_recipe_test_the_paper(tmp_path, recipe, counts):
    drawn = samples("Envy", range(2), recipe)
    assert fielding.rated_as_in_paper(run(tmp_path, drawn)[0], drawn) is None
    for judge in JUDGES:
        rate(tmp_path, judge, drawn)
    assert (fielding.rated_as_in_paper(run(tmp_path, drawn)[0], drawn) is not None) == counts


def test_a_ledger_of_the_first_version_opens_whole(tmp_path):
    stored = Path(__file__).parents[2] / "items/fielding/stored/ledger.csv"
    written, read = pd.read_csv(stored).drop(columns="format"), tl.read_ledger(stored)
    written = written.dropna(axis=1)
    pd.testing.assert_frame_equal(read[written.columns], written, check_dtype=False)
    ledger.write_ledger(read, tmp_path / "ledger.csv")
    pd.testing.assert_frame_equal(tl.read_ledger(tmp_path / "ledger.csv"), read)
