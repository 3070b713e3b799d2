"""Files of known answers, saved in every way, must give those answers back or be refused."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from traitlab.core.errors import InputError
from traitlab.data.responses.reading import read_responses

AGREE = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"]
NAMES = ["E1", "E2", "E3", "E4"]


def codes(n_codes=5, n_people=40, names=NAMES, seed=0):
    """Answers from 1 in which every item has every code."""
    rng = np.random.default_rng(seed)
    column = np.arange(n_people) % n_codes + 1.0
    return pd.DataFrame({name: rng.permutation(column) for name in names})


def spelled(table, words):
    return table.map(lambda code: words[int(code) - 1], na_action="ignore")


@pytest.fixture
def read(tmp_path):
    def save_and_read(content, **options):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False, float_format="%g")
        (tmp_path / "study.csv").write_text(content, encoding="utf-8", newline="")
        return read_responses(tmp_path / "study.csv", **options)

    return save_and_read


def assert_answers(responses, expected):
    pd.testing.assert_frame_equal(responses.answers, expected.astype(float))


TRUTH = codes(n_people=250).mask(np.random.default_rng(1).random((250, 4)) < 0.05)
STUDY = TRUTH.assign(id=range(250), age=np.arange(250) % 40 + 18.5, country="NA")
CSV = STUDY.to_csv(index=False, float_format="%g")
HEADER, BODY = CSV.split("\n", 1)
SAVED = {
    "decimal commas": STUDY.to_csv(index=False, sep=";", decimal=","),
    "sep line": "sep=;\n" + CSV.replace(",", ";"),
    "title": f"Study 1,,,,,,\nExported:,today\n\n{CSV}",
    "group names above": f"Extraversion,,,,About,,\n{CSV}",
    "units below": f"{HEADER}\n1-5,1-5,1-5,1-5,,years,\n{BODY}",
    "one unit below": f"{HEADER}\n,,,,,years,\n{BODY}",
    "dashes below": f"{HEADER}\n-,-,-,-,,,\n{BODY}",
    "empty rows": CSV.replace("\n", "\n\n,,,,,,\n"),
    "padding": CSV.replace(",", " , "),
    "R's write.csv": STUDY.to_csv(na_rep="NA"),
    "R's write.table": STUDY.to_csv(sep=" ", na_rep="NA", index_label=False, quoting=2),
    "totals": f"{CSV}Total,700,710,720,,,\nExported by hand\n",
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, how):
    responses = read(SAVED[how])
    assert_answers(responses, TRUTH)
    assert responses.other["age"].equals(STUDY["age"])
    assert responses.text.tolist() == NAMES


@pytest.mark.parametrize("suffix", [".xlsx", ".sav", ".dta", ".parquet"])
def test_every_format_gives_the_same(tmp_path, suffix):
    path = tmp_path / f"study{suffix}"
    {
        ".xlsx": lambda: STUDY.to_excel(path, index=False, startrow=2, startcol=1),
        ".sav": lambda: pyreadstat.write_sav(STUDY, path),
        ".dta": lambda: STUDY.to_stata(path, write_index=False),
        ".parquet": lambda: STUDY.to_parquet(path),
    }[suffix]()
    responses = read_responses(path)
    assert_answers(responses, TRUTH)
    assert responses.other.to_dict("list") == STUDY.drop(columns=NAMES).to_dict("list")


def test_the_answers_are_found_beside_a_larger_codebook(tmp_path):
    with pd.ExcelWriter(tmp_path / "study.xlsx") as workbook:
        pd.DataFrame("words", range(99), NAMES).to_excel(workbook, sheet_name="key", index=False)
        codes().to_excel(workbook, sheet_name="data", index=False)
    assert_answers(read_responses(tmp_path / "study.xlsx"), codes())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER, "no answers"),
        (BODY, "no header"),
        (spelled(codes(), AGREE).to_csv(header=False, index=False), "no header"),
        (CSV[:-12], "row 251: . cells under a header of 7"),
        (f"{CSV}1,2,3,4,5,6,7,8\n", "row 252: 8 cells"),
        (f'{CSV}1,2,3,4,5,6,"open\n1,2,3,4,5,6,US\n', "row 252: a quotation mark"),
        (CSV + CSV, "several rows per person: id"),
        ("id,comment\n1,fine\n2,too long\n", "no column looks like an item"),
    ],
    ids=lambda value: value[-20:],
)
def test_malformed_files_are_refused(read, content, message):
    with pytest.raises(InputError, match=f"study.csv.*{message}"):
        read(content)


SCALES = [
    AGREE,
    [word.upper() for word in AGREE],
    [f"{code} - {word}" for code, word in enumerate(AGREE, 1)],
    [f"{word} ({code})" for code, word in enumerate(AGREE, 1)],
    [f"<b>{word}</b>&nbsp;" for word in AGREE],
    ["1 = not me", "2", "3", "4", "5 = just like me"],
    ["A1", "A2", "A3", "A4", "A5"],
    ["AO01", "AO02", "AO03", "AO04"],
    [18, 19, 20, 22, 23, 24],
    [11, 12, 13, 16, 17, 18],
    [1, 2, 4, 5],
    [-3, -2, -1, 1, 2, 3],
    *(
        scale.split(", ")
        for scale in [
            "Strongly disagree, Disagree, Slightly disagree, Slightly agree, Agree, Strongly agree",
            "Disagree strongly, Disagree a little, Neutral; no opinion, Agree a little, "
            "Agree strongly",
            "Very Inaccurate, Moderately Inaccurate, Neither Accurate Nor Inaccurate, "
            "Moderately Accurate, Very Accurate",
            "Not at all like me, Somewhat like me, Mostly like me, Very much like me",
            "Not true, Somewhat true, Very true",
            "Never, Rarely, Sometimes, Often, Always",
            "Not at all, A little, Moderately, Quite a bit, Extremely",
            "Not at all, Several days, More than half the days, Nearly every day",
            "trifft überhaupt nicht zu, trifft eher nicht zu, teils/teils, trifft eher zu, "
            "trifft voll und ganz zu",
            "stimme gar nicht zu, stimme nicht zu, weder noch, stimme zu, stimme völlig zu",
            "Starke Ablehnung, Ablehnung, Neutral, Zustimmung, Starke Zustimmung",
            "nie, selten, manchmal, häufig, immer",
            "Pas du tout d’accord, Plutôt pas d’accord, Plutôt d’accord, Tout à fait d’accord",
            "No, Yes",
        ]
    ),
]


@pytest.mark.parametrize("names", [NAMES, ["I talk a lot.", "I worry.", "calm", "kind"]])
@pytest.mark.parametrize("scale", SCALES, ids=str)
def test_answers_become_their_positions_though_an_item_lacks_some(read, scale, names):
    truth = codes(len(scale), names=names)
    if len(scale) > 3:
        truth[names[0]] = truth[names[0]].replace(1, 2)
        truth[names[-1]] = truth[names[-1]].replace(3, 4)
    assert_answers(read(spelled(truth, scale)), truth)


def test_closing_up_is_noted_and_scale_prevents_it(read):
    truth = codes().replace(3, 4)
    for table, scale in [(truth, [1, 2, 3, 4, 5]), (spelled(truth, AGREE), AGREE)]:
        closed = read(table)
        assert_answers(closed, truth.replace({4: 3, 5: 4}))
        assert "closed up" in closed.notes[-1]
        assert_answers(read(table, scale=scale), truth)
    assert_answers(read(truth, scale=AGREE), truth)
    assert_answers(read(spelled(truth, AGREE), scale=range(1, 6)), truth)


def test_an_end_that_nobody_chose_shifts_nothing(read):
    truth = codes().replace(1, 2)
    assert_answers(read(truth), truth)
    assert_answers(read(spelled(truth, AGREE)), truth)


@pytest.mark.parametrize(("n_codes", "lowest"), [(4, 0), (6, 0), (11, 0), (7, -3)])
def test_scales_from_zero_or_around_it_are_kept(read, n_codes, lowest):
    truth = codes(n_codes) + lowest - 1
    assert_answers(read(truth), truth)


def test_grids_on_different_scales_are_coded_apart(read):
    seven = [*AGREE[:2], "Somewhat disagree", AGREE[2], "Somewhat agree", *AGREE[3:]]
    scales = {"A": AGREE, "B": seven, "C": [10, 11, 12, 13], "D": [1, 2, 3, 4, 5, 6]}
    scales["E"] = ["Never", "Sometimes", "Always"]
    truth = [codes(len(s), names=[f"{name}{n}" for n in "123"]) for name, s in scales.items()]
    table = pd.concat(map(spelled, truth, scales.values(), strict=True), axis=1)
    assert_answers(read(table), pd.concat(truth, axis=1))


@pytest.mark.parametrize(
    "scale",
    [
        ["Cold", "Lukewarm", "Warm", "Hot"],
        ["Never", "Occasionally", "Sometimes", "Always"],
        ["Not true", "Not very true", "True", "Very true"],
        ["Not at all important", "Slightly important", "Neutral", "Very important"],
        ["Never", "1-2 times", "3 times a week", "Daily"],
    ],
    ids=str,
)
def test_an_uncertain_order_asks_for_the_scale(read, scale):
    table = spelled(codes(4), scale).assign(id=range(40))
    with pytest.raises(InputError, match=r"not certain.*scale="):
        read(table)
    assert_answers(read(table, scale=[word.lower() for word in scale]), codes(4))


def test_a_scale_with_words_at_its_ends_only(read):
    scale = ["Not at all", 2, 3, 4, "Very much"]
    assert_answers(read(spelled(codes(), scale)), codes())
    scale = ["Cold", 2, 3, 4, "Hot"]
    with pytest.raises(InputError, match="scale="):
        read(spelled(codes(), scale))
    assert_answers(read(spelled(codes(), scale), scale=scale), codes())


@pytest.mark.parametrize("names", [NAMES, ["shy", "calm", "kind", "bold"]])
@pytest.mark.parametrize("stray", [99, 999, -1, -9, -99, 9, 7, 6, 0, 2.5, 44, "x", "Don't know"])
def test_an_undeclared_code_is_named_and_then_declared(read, stray, names):
    truth = codes(n_people=100, names=names)
    table = truth.astype(object)
    table.iloc[7, -1], truth.iloc[7, -1] = stray, np.nan
    with pytest.raises(InputError, match=f"'{names[-1]}' has .?{stray}.*row 9.*missing="):
        read(table)
    assert_answers(read(table, missing=[stray]), truth)


@pytest.mark.parametrize("stray", ["Prefer not to say", "99", "Agre", "6 - Not applicable"])
def test_an_undeclared_answer_among_words(read, stray):
    truth = codes()
    table = spelled(truth, AGREE)
    table.iloc[:3, 1], truth.iloc[:3, 1] = stray, np.nan
    for scale in (None, AGREE):
        with pytest.raises(InputError, match=f"'E2'.*{stray}"):
            read(table, scale=scale)
    assert_answers(read(table, missing=stray), truth)


def test_a_rare_zero_is_an_answer_if_the_scale_says_so(read):
    table = codes(n_people=100)
    table.iloc[:3] = 0
    with pytest.raises(InputError, match=r"missing=\[0\].*scale="):
        read(table)
    assert_answers(read(table, scale=range(6)), table)


def test_minus_one_beside_a_scale_from_zero(read):
    table = codes(4) - 1
    table.iloc[0, 0] = -1
    with pytest.raises(InputError, match="'E1' has -1"):
        read(table)


def test_a_code_that_most_people_gave_is_still_stray(read):
    table = codes()
    table.loc[5:, "E2"], table["E3"] = 99, -99
    with pytest.raises(InputError, match=r"'E2' has 99.*'E3' has -99"):
        read(table)


def test_value_labels_settle_the_scale(tmp_path):
    truth, path = codes().replace(3, 4), tmp_path / "study.sav"

    def read_labelled(table, labels, **options):
        pyreadstat.write_sav(table, path, variable_value_labels=dict.fromkeys(NAMES, labels))
        return read_responses(path, **options)

    assert_answers(read_labelled(truth, dict(enumerate(AGREE, 1))), truth)
    assert_answers(read_labelled(truth, {1: "cold", 5: "hot"}), truth)
    for platform in ([1, 2, 8, 3, 4], [18, 19, 20, 22, 23], [1, 11, 12, 13, 14]):
        labels = dict(zip(platform, AGREE, strict=True))
        assert_answers(read_labelled(spelled(codes(), platform), labels), codes())
        assert_answers(read_labelled(spelled(truth, platform), labels, scale=AGREE), truth)
    labels = dict(enumerate([*AGREE, "Don't know"], 1))
    with pytest.raises(InputError, match=r"missing=\[6\]"):
        read_labelled(codes(6), labels)
    assert_answers(
        read_labelled(codes(6), labels, missing=["don't know"]), codes(6).replace(6, None)
    )


def test_an_ordered_categorical_keeps_its_order(tmp_path):
    words = ["Cold", "Lukewarm", "Warm", "Hot"]
    truth = codes(4).replace(2, 3)
    spelled(truth, words).astype(pd.CategoricalDtype(words, True)).to_parquet(
        tmp_path / "s.parquet"
    )
    assert_answers(read_responses(tmp_path / "s.parquet"), truth)


def test_items_are_told_from_other_columns(read):
    rng = np.random.default_rng(0)
    truth = codes(names=[f"E{number}" for number in range(1, 13)])
    ranks = rng.permuted(np.tile([1, 2, 3], (40, 1)), axis=1)
    others = {
        "participant": range(40),
        "gender": rng.integers(1, 4, 40),
        "Education": rng.integers(1, 6, 40),
        "device": rng.integers(1, 6, 40),
        "pet": rng.choice(["Cat", "Dog", "Cat,Dog"], 40),
        "smokes": rng.choice(["Yes", "No"], 40),
        "comment": [f"my secret {number}" for number in range(40)],
        "zip": "01234",
        "E_mean": truth.mean(axis=1),
        "E13": rng.integers(18, 25, 40),
        **{f"media_{n}": rng.integers(0, 2, 40) for n in (1, 2, 3)},
        **{f"sport_{n}": rng.choice([n, np.nan], 40) for n in (1, 2, 3)},
        **{f"rank_{n}": ranks[:, n] for n in (0, 1, 2)},
        **{f"rt{n}": rng.integers(300, 9000, 40) for n in (1, 2, 3)},
    }
    responses = read(truth.assign(**others))
    assert_answers(responses, truth)
    assert list(responses.other) == list(others)
    assert responses.other["zip"][0] == "01234"
    notes = " ".join(responses.notes)
    assert all(name in notes for name in others)
    assert "secret" not in notes + repr(responses)


def test_a_true_or_false_inventory_outweighs_one_other_question(read):
    truth = codes(2, names=[f"q{number}" for number in range(10)]) - 1
    assert_answers(read(truth.assign(floor=np.arange(40) % 4 + 1)), truth)


def test_sliders_are_items_with_their_values(read):
    truth = codes(101, 202) - 1
    for options in ({}, {"items": NAMES}, {"scale": range(101)}):
        assert_answers(read(truth.assign(age=np.arange(202) % 70 + 18), **options), truth)
    assert_answers(read(truth.head(12)), truth.head(12))
    assert read(truth).columns["scale"].eq("continuous, 0 to 100").all()
    truth.iloc[3, 1] = -99
    with pytest.raises(InputError, match=r"'E2' has -99.*missing=\[-99\]"):
        read(truth)


def test_a_scale_of_words_overrules_the_numbers_before_them(read):
    table = spelled(codes(), [f"{5 - place} - {word}" for place, word in enumerate(AGREE)])
    assert_answers(read(table), 6 - codes())
    assert_answers(read(table, scale=AGREE), codes())


def test_scales_named_like_demographics_are_items(read):
    truth = codes(names=["age1", "age2", "age3", "external_1", "external_2", "external_3"])
    assert_answers(read(truth), truth)


def test_named_items_come_in_the_order_and_spelling_asked_for(read):
    table = codes(names=["G[shy]", "G[calm]", "E1", "E2", "age"])
    responses = read(table, items=["calm", "AGE", "E*"])
    assert list(responses.answers) == ["calm", "AGE", "E1", "E2"]
    assert responses.answers["calm"].equals(table["G[calm]"])
    assert list(responses.other) == ["G[shy]"]
    with pytest.raises(InputError, match=r"study.csv.*no column 'E11'.*'E1'"):
        read(table, items=["E11"])


def test_a_repeated_name_loses_no_column(read):
    table = codes().set_axis(["E1", "E2", "E2", "E3"], axis=1)
    assert list(read(table).answers) == ["E1", "E2", "E2 (2)", "E3"]
    with pytest.raises(InputError, match="'E2' fits 2 columns"):
        read(table, items=["E2"])


@pytest.mark.parametrize("scale", [[1], [1, 1, 2], [1, 2, 9]])
def test_a_senseless_scale_is_refused(read, scale):
    with pytest.raises(InputError, match="each once"):
        read(codes(), scale=scale, missing=[9])


@given(
    st.sampled_from([scale for scale in SCALES if len(scale) > 2]),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.integers(8, 300),
    st.integers(0, 99),
)
def test_any_scale_survives_any_saving(tmp_path_factory, scale, sep, encoding, n_people, seed):
    truth = codes(len(scale), n_people, seed=seed)
    truth.iloc[seed % n_people, seed % 4] = np.nan
    path = tmp_path_factory.mktemp("saved") / "study.csv"
    spelled(truth, scale).to_csv(path, sep=sep, encoding=encoding, index=bool(seed % 2))
    assert_answers(read_responses(path), truth)
