import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from traitlab import InputError
from traitlab.items.fielding.pilot import read_pilot
from traitlab.items.fielding.pilot_simulation import DURATION, simulate_answers
from traitlab.items.fielding.questionnaire import read_key, write_questionnaire

TEXTS = ["I owe $5 or $10.", "=SUM(A1)", "I like {x} & [[y]]", "I don’t, café or not.", "I sing."]
ITEMS = pd.DataFrame(
    {"id": list("abcde"), "text": TEXTS, "construct": "Grit", "key": [1, -1, 1, 1, -1]}
).assign(id=lambda items: "item" + items["id"], author="machine")
ITEMS.loc[5] = ["calm1", "I get angry easily.", "Calm", -1, "human"]


def written(items, folder, **options):
    return read_key(write_questionnaire(items, folder, **{"checks": 3, "shuffle": True} | options))


@pytest.fixture
def keys(tmp_path):
    return tmp_path / "questionnaire"


@pytest.fixture
def form(keys):
    return written(ITEMS, keys)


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


def cells(form, table, words):
    answers = table.drop(columns="seconds").astype("Int64").astype(object)
    return answers.replace(form.options) if words else answers


def qualtrics(path, form, table, words=False):
    status = "IP Address" if words else 0
    about = {"StartDate": "2026-01-05 10:00:00", "Status": status, "Progress": 100}
    about |= {DURATION: table["seconds"].astype(int), "ResponseId": [f"R_{n}" for n in table.index]}
    body = pd.DataFrame(about).join(cells(form, table, words))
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
    body = about.join(cells(form, table, words)).assign(interviewtime=table["seconds"] + 0.25)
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
    written(ITEMS.assign(key=1), keys)
    pilot = read_pilot(qualtrics(tmp_path / "export.csv", form, table), keys)
    assert pilot.items.loc["itemb", "key"] == -1
    # Texts alone cannot tell the two apart.
    with pytest.raises(InputError, match="score it differently"):
        read_pilot(limesurvey(tmp_path / "export.csv", form, table, heading="{text}"), keys)


@pytest.mark.parametrize("heading", ["{id}", "{text}"])
def test_another_questionnaires_key_is_refused(form, table, tmp_path, heading):
    other = ITEMS.assign(id=ITEMS["id"] + "x", text="Never " + ITEMS["text"])
    key = write_questionnaire(other, tmp_path / "other")
    with pytest.raises(InputError, match="`scoring_key`"):
        read_pilot(limesurvey(tmp_path / "export.csv", form, table, heading=heading), key)


def test_one_text_asked_twice_needs_ids(form, table, tmp_path):
    key = tmp_path / "twice"
    twice = written(ITEMS.replace("I sing.", "I get angry easily."), key)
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
    left = pd.DataFrame({"seconds": [5.0] * 40, "calm1": 2})
    path = qualtrics(keys.parent / "export.csv", form, pd.concat([table, left], ignore_index=True))
    assert read_pilot(path, keys).exclusions["removed"].tolist() == [0, 41, 1]


def test_a_handful_of_people_is_refused(form, keys, table):
    with pytest.raises(InputError, match="19 usable respondents of 21"):
        read_pilot(qualtrics(keys.parent / "export.csv", form, table.head(21)), keys)


def typed(path, form, table, heading="{}"):
    numbers = form.items["number"].astype(int).map(heading.format)
    table[form.items.index].astype("Int64").rename(columns=numbers).to_csv(path)
    return path


@pytest.mark.parametrize("heading", ["{}", "{}.", "Q{}", "Item {:02}"])
def test_answers_on_paper_are_typed_under_the_printed_numbers(form, keys, table, heading):
    pilot = read_pilot(typed(keys.parent / "paper.csv", form, table, heading), keys)
    np.testing.assert_array_equal(pilot.answers, table.loc[1:, pilot.items.index])
    assert "by the printed numbers" in str(pilot)


def test_printed_numbers_are_not_mistaken_for_ids_that_look_alike(keys):
    form = written(ITEMS.assign(id=[f"Q{n}" for n in range(1, 7)]), keys)
    table = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (25, 9)), columns=form.items.index)
    table = table.assign(**form.items["expected"].dropna())
    pilot = read_pilot(typed(keys.parent / "paper.csv", form, table, "Q{}"), keys)
    np.testing.assert_array_equal(pilot.answers, table[pilot.items.index])


def test_numbers_need_their_questionnaire_named_where_there_are_several(form, keys, table):
    path = typed(keys.parent / "paper.csv", form, table)
    shorter = written(ITEMS[1:], keys)
    with pytest.raises(InputError, match=f"do not tell which.*{form.code}"):
        read_pilot(path, keys)
    with pytest.raises(InputError, match=r"up to 9, but .* from 1 to 8"):
        read_pilot(path, keys / shorter.code)
    assert len(read_pilot(path, keys / form.code).answers) == 29
    pd.read_csv(path).drop(columns="1").to_csv(path, index=False)
    with pytest.raises(InputError, match="every printed number"):
        read_pilot(path, keys / form.code)


def test_a_key_of_the_first_version_gives_numbers_unless_it_was_sorted(tmp_path):
    stored = Path(__file__).parent / "stored/scoring_key.csv"
    form = read_key(stored)
    table = simulate_answers(form, 40)
    pilot = read_pilot(typed(tmp_path / "paper.csv", form, table), stored)
    np.testing.assert_array_equal(pilot.answers, table.loc[pilot.answers.index, pilot.items.index])
    pd.read_csv(stored).sort_values("id").to_csv(tmp_path / "scoring_key.csv", index=False)
    with pytest.raises(InputError, match="printed order"):
        read_pilot(tmp_path / "paper.csv", tmp_path)


@pytest.mark.parametrize("words", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {0: "Never", 1: "Sometimes", 2: "Often", 3: "Almost always"},
        ["Agree", "Neutral", "Disagree"],
        ["Not at all", "", "", "", "", "", "Very much"],
        ["0", "1", "2 or more"],
        ["0 = Nein", "1 = Ja"],
        ["That's not me", "Me, <b>a bit</b> & more", "Me"],
        range(11),
    ],
)
def test_any_answer_options_come_back_as_their_codes(keys, options, words):
    form = written(ITEMS, keys, options=options, checks=0)
    codes = np.random.default_rng(0).choice(list(form.options), (40, len(ITEMS)))
    table = pd.DataFrame(codes, columns=list(form.items.index)).assign(seconds=60)
    pilot = read_pilot(qualtrics(keys.parent / "export.csv", form, table, words), keys)
    np.testing.assert_array_equal(pilot.answers, table[pilot.items.index])


def test_without_checks_the_wording_tells_two_versions_apart(keys, table):
    first = written(ITEMS, keys, checks=0)
    written(ITEMS.replace("I sing.", "I never sing.").assign(key=1), keys, checks=0)
    table = table[[*first.items.index, "seconds"]]
    pilot = read_pilot(qualtrics(keys.parent / "export.csv", first, table), keys)
    assert pilot.items.loc["iteme", ["text", "key"]].tolist() == ["I sing.", -1]


def test_human_items_alone_load_with_missing_codes_and_the_other_columns(keys, table):
    form = written(ITEMS.drop(columns="author"), keys, checks=0)
    table = table[form.items.index].fillna(99).assign(site=["Bern", "Graz"] * 15)
    table.to_csv(keys.parent / "export.csv", index=False)
    with pytest.raises(InputError, match=r"missing=\[99\]"):
        read_pilot(keys.parent / "export.csv", keys / form.code)
    pilot = read_pilot(keys.parent / "export.csv", keys / form.code, missing=99)
    assert pilot.answers.isna().sum().sum() == 1
    assert pilot.items["domain"].value_counts().to_dict() == {"Grit": 5, "Calm": 1}
    assert pilot.other["site"].index.equals(pilot.answers.index)
    assert str(pilot).startswith("export.csv: 30 people, 6 human-written items.")


def test_two_authors_items_for_one_construct_are_two_scales(keys, table):
    form = written(ITEMS.assign(construct="Grit"), keys, checks=0)
    pilot = read_pilot(typed(keys.parent / "paper.csv", form, table), keys / form.code)
    assert pilot.items["domain"].tolist() == ["Grit (human)"] + ["Grit (machine)"] * 5


def test_a_key_is_never_guessed_and_a_filler_is_left_out(keys, table):
    items = ITEMS.assign(construct=["Grit"] * 5 + [None], key=[1, 1, 1, 1, None, None])
    form = written(items, keys, checks=0)
    path = typed(keys.parent / "paper.csv", form, table)
    with pytest.raises(InputError, match=r"no key for iteme\. Fill in"):
        read_pilot(path, keys / form.code)
    key = keys / form.code / "scoring_key.csv"
    pd.read_csv(key).fillna({"key": -1}).to_csv(key, index=False)
    assert "no construct: calm1" in str(read_pilot(path, key))


def test_a_users_folder_is_their_own_and_needs_no_authors(tmp_path, table):
    table.fillna(-1).to_csv(tmp_path / "responses.csv", index=False)
    ITEMS.rename(columns={"id": "item"}).to_csv(tmp_path / "items.csv", index=False)
    pilot = read_pilot(tmp_path, missing=[-1])
    assert (pilot.source, pilot.stand_in, pilot.answers.count().min()) == ("own", "", 29)
    ITEMS.drop(columns="author").to_csv(tmp_path / "items.csv", index=False)
    assert set(read_pilot(tmp_path, missing=[-1]).items["author"]) == {"human"}
    ITEMS.replace("human", "").to_csv(tmp_path / "items.csv", index=False)
    with pytest.raises(InputError, match="'calm1' needs the author"):
        read_pilot(tmp_path)
