import csv
import html
import io
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from traitlab import InputError
from traitlab.items.fielding import questionnaire
from traitlab.items.fielding import questionnaire_formats as formats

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
texts = st.text(st.sampled_from("<>&\"'${}[]\\=-; \t\n#aé1"), min_size=1).filter(str.strip)


def items(texts=AWKWARD):
    ids = [f"m{number}" for number in range(len(texts))]
    return pd.DataFrame({"id": ids, "text": texts, "construct": "Grit", "key": -1})


def one_line(text):
    return " ".join(text.split())


def test_the_form_has_the_items_the_bfi_and_checks_in_a_seeded_order():
    form = questionnaire.assemble(items(), seed=1)
    assert form.items["author"].value_counts().to_dict() == {"human": 25, "machine": 8, "check": 3}
    assert form.items.loc["bfiN1", ["text", "construct", "key"]].tolist() == [
        "I get angry easily.",
        "Neuroticism",
        1,
    ]
    for check in form.items[form.items["author"] == "check"].itertuples():
        assert check.text.endswith(f"answer {formats.SCALE[int(check.expected) - 1]}.")
    assert form.items["expected"].nunique() == 3
    assert questionnaire.assemble(items()[::-1], seed=1).items.equals(form.items)
    assert list(questionnaire.assemble(items(), seed=2).items["text"]) != list(form.items["text"])


@given(st.lists(texts, max_size=3))
def test_qualtrics_sees_only_documented_tags_and_shows_the_text_as_typed(more):
    asked = items(AWKWARD + more).set_index("id")["text"]
    file = formats.qualtrics(asked)
    assert file.startswith("[[AdvancedFormat]]\n")
    documented = r"AdvancedFormat|Block:\w+|Question:(DB|MC:SingleAnswer:Horizontal)|ID:\w+"
    for line in file.splitlines():
        is_tag = re.fullmatch(rf"\[\[({documented}|AdvancedChoices|Choice:[1-5])\]\]", line)
        assert is_tag or not re.search(r"[][<>${}]", line)
    shown = dict(re.findall(r"\[\[ID:(m\d+)\]\]\n(.*)\n\[\[AdvancedChoices\]\]", file))
    assert {k: html.unescape(text) for k, text in shown.items()} == asked.map(one_line).to_dict()
    assert file.count("[[Choice:4]]\nAgree\n") == len(asked)


@given(st.lists(texts, max_size=3))
def test_limesurvey_gets_its_rows_and_no_expression(more):
    asked = items(AWKWARD + more).set_index("id")["text"]
    file = formats.limesurvey(asked).removeprefix("\ufeff")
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


def test_the_page_shows_text_as_typed_and_no_key():
    page = formats.printable(items().set_index("id")["text"])
    cells = re.findall(r'class="item">([^<]*)</td>', page)
    assert [*map(html.unescape, cells)] == [*map(one_line, AWKWARD)]
    assert "Grit" not in page


def test_the_key_reads_back_and_holds_no_formula(tmp_path):
    form = questionnaire.assemble(items())
    folder = questionnaire.export(form, tmp_path)
    again = questionnaire.read_key(folder)
    assert again.code == form.code
    columns = ["construct", "key", "author", "expected"]
    pd.testing.assert_frame_equal(again.items[columns], form.items[columns], check_dtype=False)
    assert again.items.loc["m1", "text"] == "=SUM(A1)"
    assert not pd.read_csv(folder / "scoring_key.csv")["text"].str.startswith("=").any()


def test_a_rerun_leaves_earlier_questionnaires_and_corrections_alone(tmp_path):
    first = questionnaire.assemble(items())
    key = questionnaire.export(first, tmp_path) / "scoring_key.csv"
    key.write_bytes(key.read_bytes().replace(b"Grit", b"Zeal"))
    rekeyed = questionnaire.assemble(items().assign(key=1))
    questionnaire.export(rekeyed, tmp_path)
    assert questionnaire.read_key(tmp_path).code == rekeyed.code != first.code
    questionnaire.export(first, tmp_path)
    assert questionnaire.read_key(tmp_path).items.loc["m0", "construct"] == "Zeal"


def test_a_key_of_another_version_is_refused(tmp_path):
    key = questionnaire.export(questionnaire.assemble(items()), tmp_path) / "scoring_key.csv"
    key.write_bytes(key.read_bytes().replace(b"scoring key 1", b"scoring key 2"))
    with pytest.raises(InputError, match="update traitlab"):
        questionnaire.read_key(key)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [("id", "2back", "not a letter"), ("id", "M1", "another item"), ("key", 0, "key other")],
)
def test_items_that_a_platform_would_change_are_refused(column, value, message):
    faulty = items()
    faulty.loc[0, column] = value
    with pytest.raises(InputError, match=message):
        questionnaire.assemble(faulty)
