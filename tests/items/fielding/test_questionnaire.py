import csv
import html
import io
import re
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from traitlab import InputError
from traitlab.items.fielding import questionnaire_formats as formats
from traitlab.items.fielding.item_lists import item_list
from traitlab.items.fielding.questionnaire import read_key, write_questionnaire

AWKWARD = [
    "<script>alert(1)</script>",
    "=SUM(A1)",
    "$5 or $10",
    "${x}",
    "{x}",
    "[[x]]",
    '"Quoted" \\ and\ttabbed\n\n[[PageBreak]]',
    "Tom &amp; Zoë",
]
FIVE = dict(enumerate(formats.SCALE, 1))
SHUFFLED = formats.Setting(shuffled=True)
STORED = Path(__file__).parent / "stored"
texts = st.text(st.sampled_from("<>&\"'${}[]\\=-; \t\n#aé1"), min_size=1).filter(str.strip)


def items(texts=AWKWARD):
    ids = [f"m{number}" for number in range(len(texts))]
    return pd.DataFrame({"id": ids, "text": texts, "construct": "Grit", "key": -1})


def one_line(text):
    return " ".join(text.split())


def test_twelve_items_stay_twelve_in_their_order_with_their_own_words(tmp_path):
    asked = [f"Ich schlafe {hours} Stunden." for hours in range(12)]
    options = {0: "Nie", 1: "Selten", 2: "Oft", 3: "Immer"}
    how = {"title": "Schlaf", "instructions": "Letzte Woche:\nwie oft?", "language": "de"}
    folder = write_questionnaire(asked, tmp_path, options=options, **how)
    form = read_key(folder)
    assert (form.items["text"].tolist(), form.options) == (asked, options)
    assert set(form.items["author"]) == {"human"}
    for name in ("qualtrics.txt", "limesurvey.txt", "printable.html"):
        file = (folder / name).read_text(encoding="utf-8")
        assert all(words in file for words in [*asked, "Schlaf", "wie oft?", "Immer"])
        assert "gree" not in file
    assert (folder / "qualtrics.txt").read_text().count("[[Choice:0]]\nNie\n") == 12
    assert "\titems" not in (folder / "limesurvey.txt").read_text(encoding="utf-8")


def test_a_table_is_read_under_the_names_that_people_give_its_columns(tmp_path):
    table = pd.DataFrame(
        {"Item": ["ext_1", "ext_2"], "Wording": ["I talk.", "I hide."], "Scale": ["Ext", "ext"]}
    ).assign(Reversed=["", "yes"])
    table.to_excel(tmp_path / "items.xlsx", index=False)
    from_file = write_questionnaire(tmp_path / "items.xlsx", tmp_path)
    assert write_questionnaire(table.set_index("Item"), tmp_path) == from_file
    assert read_key(from_file).items[["name", "construct", "key"]].T.to_dict("list") == {
        "ext1": ["ext_1", "Ext", 1],
        "ext2": ["ext_2", "Ext", -1],
    }


@given(st.lists(st.text("aA1_ é", min_size=1, max_size=24).map(str.strip), unique=True, max_size=4))
def test_any_names_become_codes_that_limesurvey_keeps(names):
    # Those of LimeSurvey's Question::rules, and columns of its export.
    reserved = ["LANG", "SID", "SAVEDID", "TOKEN", "QID", "GID", "SGQ", "self", "that", "this"]
    names = [*names, *reserved, "id", "seed"]
    table = pd.DataFrame({"id": names, "text": [f"I am {n}." for n in range(len(names))]})
    ids = item_list(table)["id"]
    assert ids.str.fullmatch("[A-Za-z][A-Za-z0-9]{0,19}").all()
    assert ids.str.lower().is_unique
    assert not ids.isin([*reserved, "id", "seed"]).any()


@pytest.mark.parametrize(
    ("options", "coded"),
    [
        (range(3), {0: "0", 1: "1", 2: "2"}),
        (["Never", "", "Always"], {1: "Never", 2: "2", 3: "Always"}),
        (["0 = No", "1 = Yes"], {0: "0 = No", 1: "1 = Yes"}),
        (["0", "1", "2 or more"], {0: "0", 1: "1", 2: "2 or more"}),
    ],
)
def test_a_label_never_shows_another_number_than_its_code(tmp_path, options, coded):
    assert read_key(write_questionnaire(items(), tmp_path, options=options)).options == coded


def test_checks_are_spread_through_a_seeded_order(tmp_path):
    def written(table, seed):
        return read_key(write_questionnaire(table, tmp_path, checks=3, shuffle=True, seed=seed))

    form = written(items(), 1)
    checks = form.items[form.items["author"] == "check"]
    assert checks["number"].tolist() == [3, 6, 9]
    assert checks["expected"].nunique() == 3
    for check in checks.itertuples():
        assert check.text.endswith(f"answer {FIVE[check.expected]}.")
    assert written(items()[::-1], 1).code == form.code
    assert list(written(items(), 2).items["text"]) != list(form.items["text"])


@given(st.lists(texts, max_size=3))
def test_qualtrics_sees_only_documented_tags_and_shows_the_text_as_typed(more):
    asked = items(AWKWARD + more).set_index("id")["text"]
    file = formats.qualtrics(asked, FIVE, formats.Setting())
    assert file.startswith("[[AdvancedFormat]]\n")
    documented = r"AdvancedFormat|Block:\w+|Question:(DB|MC:SingleAnswer:Horizontal)|ID:\w+"
    for line in file.splitlines():
        is_tag = re.fullmatch(rf"\[\[({documented}|AdvancedChoices|Choice:[1-5])\]\]", line)
        assert is_tag or not re.search(r"[][<>${}]", line.replace("<br>", "", 1))
    shown = dict(re.findall(r"\[\[ID:(m\d+)\]\]\n(.*)\n\[\[AdvancedChoices\]\]", file))
    assert {k: html.unescape(text) for k, text in shown.items()} == asked.map(one_line).to_dict()
    assert file.count("[[Choice:4]]\nAgree\n") == len(asked)


@given(st.lists(texts, max_size=3))
def test_limesurvey_gets_its_rows_and_no_expression(more):
    asked = items(AWKWARD + more).set_index("id")["text"]
    file = formats.limesurvey(asked, FIVE, SHUFFLED).removeprefix("\ufeff")
    rows = list(csv.DictReader(io.StringIO(file), delimiter="\t"))
    # The format infers who belongs to whom from the order of the rows.
    assert re.fullmatch("(S,)+(SL,)+G(,Q(,A){5})+", ",".join(row["class"] for row in rows))
    questions = [row for row in rows if row["class"] == "Q"]
    assert [row["name"] for row in questions] == list(asked.index)
    assert {(row["type/scale"], row["random_group"]) for row in questions} == {("L", "items")}
    assert [(row["name"], row["text"]) for row in rows[-2:]] == [
        ("4", "Agree"),
        ("5", "Strongly agree"),
    ]
    for row, text in zip(questions, asked, strict=True):
        shown = html.unescape(row["text"])
        assert not re.search(r'[<>"\\]|^=', row["text"])
        assert not re.search(r"\{\S|\S\}", shown)
        assert re.sub(r"\{ | \}", lambda m: m[0].strip(), shown).replace(" ", "") == "".join(
            text.split()
        )
        assert shown == one_line(text) or re.search("[{}]", text)


def test_the_page_shows_text_as_typed_and_nothing_that_gives_the_scoring_away(tmp_path):
    table = items().assign(id=lambda rows: "grit" + rows["id"])
    folder = write_questionnaire(table, tmp_path, checks=2)
    page, form = (folder / "printable.html").read_text(encoding="utf-8"), read_key(folder)
    rows = re.findall(r'<td>(\d+)\.</td><td class="item">([^<]*)</td>', page)
    assert [[int(n), html.unescape(text)] for n, text in rows] == (
        form.items[["number", "text"]].to_numpy().tolist()
    )
    assert not re.search("grit|check", page, re.IGNORECASE)


def test_the_key_reads_back_sorted_and_resaved_and_holds_no_formula(tmp_path):
    key = write_questionnaire(items(), tmp_path, checks=1) / "scoring_key.csv"
    form, saved = read_key(key), pd.read_csv(key)
    assert form.items["text"].drop(index=form.items.index[4]).tolist() == [*map(one_line, AWKWARD)]
    assert not saved["text"].str.startswith("=").any()
    saved.sort_values("text").to_csv(key, sep=";", index=False)
    pd.testing.assert_frame_equal(read_key(key).items, form.items)


def test_a_rerun_leaves_earlier_questionnaires_and_corrections_alone(tmp_path):
    key = write_questionnaire(items(), tmp_path) / "scoring_key.csv"
    key.write_bytes(key.read_bytes().replace(b"Grit", b"Zeal"))
    rekeyed = write_questionnaire(items().assign(key=1), tmp_path)
    assert read_key(tmp_path).code == rekeyed.name != key.parent.name
    write_questionnaire(items(), tmp_path)
    assert read_key(tmp_path).items.loc["m0", "construct"] == "Zeal"


def test_a_draft_says_so_everywhere_and_never_displaces_a_finished_questionnaire(tmp_path):
    draft = write_questionnaire(items(), tmp_path, draft=True)
    assert (tmp_path / "latest.txt").read_text() == draft.name
    assert draft.name.startswith("draft")
    for name in ("qualtrics.txt", "limesurvey.txt", "printable.html"):
        assert "DRAFT" in (draft / name).read_text(encoding="utf-8")
    finished = write_questionnaire(items(), tmp_path)
    write_questionnaire(items()[1:], tmp_path, draft=True)
    assert read_key(tmp_path).code == finished.name


def test_a_key_of_the_first_version_opens_and_one_of_a_later_is_refused(tmp_path):
    form = read_key(STORED)
    assert form.items["author"].value_counts().to_dict() == {"human": 25, "machine": 3, "check": 3}
    assert (form.options, form.items["number"].tolist()) == (FIVE, list(range(1, 32)))
    key = write_questionnaire(items(), tmp_path) / "scoring_key.csv"
    key.write_bytes(key.read_bytes().replace(b"scoring key 2", b"scoring key 3"))
    with pytest.raises(InputError, match="update traitlab"):
        read_key(key)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"items": []}, "no items"),
        ({"items": ["I sing.", " "]}, "row 2 has no text"),
        ({"items": ["I sing.", "I  sing."]}, "row 2 repeats"),
        ({"items": items().assign(id="a")}, "row 2 has the id"),
        ({"items": items().assign(key=2)}, "which way"),
        ({"items": items().drop(columns="text")}, "column `text`"),
        ({"items": items().assign(expected=6)}, "expected answer"),
        ({"options": 5}, "List the answers"),
        ({"options": ["Yes"]}, "2 to 11"),
        ({"options": ["No", "Yes", "Don't know"]}, "no place on a scale"),
        ({"options": ["No", "no"]}, "twice"),
        ({"options": range(-2, 3)}, "numbered"),
        ({"options": {1: "No", 3: "Yes"}}, "numbered"),
        ({"checks": -1}, "whole number"),
        ({"language": "German"}, "its code"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(tmp_path, given, message):
    with pytest.raises(InputError, match=message):
        write_questionnaire(**{"items": items(), "folder": tmp_path} | given)
    assert list(tmp_path.iterdir()) == []
