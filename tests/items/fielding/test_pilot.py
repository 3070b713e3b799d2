import json

import numpy as np
import pandas as pd
import pytest

from traitlab import InputError
from traitlab.items.fielding import questionnaire
from traitlab.items.fielding.pilot import load_pilot, read_pilot
from traitlab.items.fielding.pilot_simulation import DURATION, simulate_answers
from traitlab.items.fielding.questionnaire_formats import SCALE

TEXTS = ["I owe $5 or $10.", "=SUM(A1)", "I like {x} & [[y]]", "I don’t, café or not.", "I sing."]
ITEMS = pd.DataFrame(
    {"id": list("abcde"), "text": TEXTS, "construct": "Grit", "key": [1, -1, 1, 1, -1]}
).assign(id=lambda items: "item" + items["id"])


@pytest.fixture(scope="module")
def form():
    return questionnaire.assemble(ITEMS)


@pytest.fixture
def keys(form, tmp_path):
    return questionnaire.export(form, tmp_path / "questionnaire").parent


@pytest.fixture
def table(form):
    """Thirty careful people, but the first fails a check and the second takes half the time."""
    codes = np.random.default_rng(0).integers(1, 6, (30, len(form.items))).astype(float)
    table = pd.DataFrame(codes, columns=list(form.items.index)).assign(seconds=200.0)
    checks = form.items["expected"].dropna()
    table[checks.index] = checks.to_numpy()
    table.loc[0, checks.index[1]] = 3
    table.loc[1, "seconds"] = 100
    table.loc[2, "itema"] = np.nan
    return table


def cells(table, words):
    answers = table.drop(columns="seconds").astype("Int64").astype(object)
    return answers.replace(dict(enumerate(SCALE, 1))) if words else answers


def qualtrics(path, form, table, words=False):
    status = "IP Address" if words else 0
    about = {"StartDate": "2026-01-05 10:00:00", "Status": status, "Progress": 100}
    about |= {DURATION: table["seconds"].astype(int), "ResponseId": [f"R_{n}" for n in table.index]}
    body = pd.DataFrame(about).join(cells(table, words))
    wording = [form.items["text"].get(name, name) for name in body]
    ids = [json.dumps({"ImportId": f"QID{n}"}) for n in range(body.shape[1])]
    pd.concat([pd.DataFrame([wording, ids], columns=body.columns), body]).to_csv(path, index=False)
    return path


def limesurvey(path, form, table, words=False, heading="{id}"):
    columns = {"id": "Response ID", "submitdate": "Date submitted", "seed": "Seed"}
    columns |= {**form.items["text"], "interviewtime": "Total time"}
    columns |= {f"{item}Time": f"Question time: {item}" for item in form.items.index}
    about = pd.DataFrame(
        {"id": table.index + 1, "submitdate": "2026-01-05 10:00:00", "seed": 77123}
    )
    body = about.join(cells(table, words)).assign(interviewtime=table["seconds"] + 0.25)
    body.loc[1, "interviewtime"] = 100
    header = [heading.format(id=name, text=text) for name, text in columns.items()]
    body.reindex(columns=list(columns)).to_csv(
        path, index=False, header=header, encoding="utf-8-sig"
    )
    return path


@pytest.mark.parametrize(
    ("write", "options"),
    [
        (qualtrics, {}),
        (qualtrics, {"words": True}),
        (limesurvey, {}),
        (limesurvey, {"words": True, "heading": "{text}"}),
        (limesurvey, {"heading": "{id}. {text}"}),
    ],
)
def test_an_export_is_matched_to_its_key_and_screened(form, keys, table, write, options):
    pilot = read_pilot(write(keys.parent / "export.csv", form, table, **options), keys)
    assert set(pilot.items.index) == set(form.items.index[form.items["author"] != "check"])
    np.testing.assert_array_equal(pilot.answers, table.loc[2:, pilot.items.index])
    assert pilot.exclusions["removed"].tolist() == [0, 1, 1]
    assert pilot.items.loc["itemb", ["text", "key"]].tolist() == ["=SUM(A1)", -1]
    assert (pilot.source, pilot.stand_in) == ("own", "")


def test_the_fielded_key_is_used_after_a_rerun_made_another(form, keys, table, tmp_path):
    questionnaire.export(questionnaire.assemble(ITEMS.assign(key=1)), keys)
    pilot = read_pilot(qualtrics(tmp_path / "export.csv", form, table), keys)
    assert pilot.items.loc["itemb", "key"] == -1
    # Texts alone cannot tell the two apart.
    with pytest.raises(InputError, match="score it differently"):
        read_pilot(limesurvey(tmp_path / "export.csv", form, table, heading="{text}"), keys)


@pytest.mark.parametrize("heading", ["{id}", "{text}"])
def test_another_questionnaires_key_is_refused(form, table, tmp_path, heading):
    other = ITEMS.assign(id=ITEMS["id"] + "x", text="Never " + ITEMS["text"])
    key = questionnaire.export(questionnaire.assemble(other), tmp_path)
    with pytest.raises(InputError, match="`scoring_key`"):
        read_pilot(limesurvey(tmp_path / "export.csv", form, table, heading=heading), key)


def test_one_text_asked_twice_needs_ids(form, table, tmp_path):
    twice = questionnaire.assemble(ITEMS.replace("I sing.", "I get angry easily."))
    key = questionnaire.export(twice, tmp_path)
    table = table.rename(columns=lambda name: name.replace(form.code, twice.code))
    table = table[[*twice.items.index, "seconds"]]
    pilot = read_pilot(qualtrics(tmp_path / "export.csv", twice, table), key)
    np.testing.assert_array_equal(pilot.answers, table.loc[2:, pilot.items.index])
    with pytest.raises(InputError, match="same text"):
        read_pilot(limesurvey(tmp_path / "export.csv", twice, table, heading="{text}"), key)


def test_a_deleted_item_is_named_and_an_unused_category_keeps_its_place(form, keys, table):
    table = table.drop(columns="itemc").replace(3, 4)
    pilot = read_pilot(qualtrics(keys.parent / "export.csv", form, table, words=True), keys)
    assert "no column for itemc" in str(pilot)
    np.testing.assert_array_equal(pilot.answers, table.loc[2:, pilot.items.index])


def test_a_code_outside_the_scale_is_never_scored(form, keys, table):
    table.loc[5, "itemd"] = -99
    path = qualtrics(keys.parent / "export.csv", form, table)
    assert np.isnan(read_pilot(path, keys).answers.loc[5, "itemd"])
    table.loc[5, "itemd"] = 6
    with pytest.raises(InputError, match="'itemd' has 6"):
        read_pilot(qualtrics(path, form, table), keys)


def test_those_who_broke_off_do_not_set_the_pace(form, keys, table):
    left = pd.DataFrame({"seconds": [5.0] * 40, "bfiA1": 2})
    path = qualtrics(keys.parent / "export.csv", form, pd.concat([table, left], ignore_index=True))
    assert read_pilot(path, keys).exclusions["removed"].tolist() == [0, 41, 1]


def test_a_handful_of_people_is_refused(form, keys, table):
    with pytest.raises(InputError, match="19 usable respondents of 21"):
        read_pilot(qualtrics(keys.parent / "export.csv", form, table.head(21)), keys)


def test_a_simulated_pilot_answers_the_runs_questionnaire_and_says_so(form, keys):
    pilot = load_pilot("", "", keys.parent, n_simulated=2000)
    assert "itema" in pilot.answers
    assert pilot.source == "simulated"
    assert "Simulated" in pilot.stand_in
    assert (pilot.exclusions["removed"][1:] / 2000).tolist() == pytest.approx(
        [0.12, 0.04], abs=0.02
    )
    assert pilot.answers["itema"].corr(pilot.answers["itemb"]) < -0.1
    assert simulate_answers(form, 30, seed=1).equals(simulate_answers(form, 30, seed=1))


def test_without_a_questionnaire_the_papers_design_is_simulated(tmp_path):
    pilot = load_pilot("", "", tmp_path)
    assert pilot.items.value_counts(["construct", "author"]).tolist() == [5] * 15
    with pytest.raises(InputError, match="no scoring key"):
        load_pilot("", str(tmp_path / "misspelt"), tmp_path)


def test_a_folder_needs_each_items_author(tmp_path, table):
    table.to_csv(tmp_path / "responses.csv", index=False)
    items = ITEMS.rename(columns={"id": "item"}).assign(author="Machine")
    items.to_csv(tmp_path / "items.csv", index=False)
    assert "another study" in read_pilot(tmp_path).stand_in
    items.drop(columns="author").to_csv(tmp_path / "items.csv", index=False)
    with pytest.raises(InputError, match="'itema' needs"):
        read_pilot(tmp_path)


def test_the_llama_study_reads_as_its_author_analysed_it(shared):
    pilot = read_pilot(shared("data/machine_items"))
    assert pilot.answers.shape == (147, 102)
    assert pilot.exclusions["remaining"].tolist() == [149, 147]
    assert pilot.items.value_counts(["construct", "author"])["Need for closure", "human"] == 15
    assert "Gilles" in pilot.stand_in
