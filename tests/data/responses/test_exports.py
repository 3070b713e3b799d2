"""Each platform's layout, as small made-up exports and as real third-party files."""

import csv
import zipfile

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from traitlab.core.errors import InputError
from traitlab.data.responses.reading import read_responses

AGREE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
TEXTS = ["I am self-assured.", "I worry - a lot.", "I plan ahead, always."]
CODES = np.random.default_rng(0).permuted(np.tile(np.arange(30) % 5 + 1, (3, 1)), axis=1).T
WORDS = np.array(AGREE)[CODES - 1]


def export(folder, headers, before, answers, encoding="utf-8", delimiter=","):
    """Write header rows, then `before(person)` and the answers of each person."""
    rows = [[*before(person), *row] for person, row in enumerate(answers.tolist())]
    with (folder / "export.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([*headers, *rows])
    return folder / "export.csv"


@pytest.mark.parametrize("import_ids", [True, False])
@pytest.mark.parametrize(
    ("answers", "statuses"),
    [(CODES, [1, 8, 0]), (WORDS, ["Survey Preview", "Spam", "IP Address"])],
)
def test_qualtrics(tmp_path, answers, statuses, import_ids):
    names = ["Status", "Duration (in seconds)", "ResponseId", "Q1", "Q2", "Q3_1", "Q3_2", "Q3_4"]
    questions = ["Response Type", "Duration (in seconds)", "Response ID"]
    questions += ["What is your highest level of education?", "Which device are you using?"]
    questions += [f"About you - please\nbe honest - {text}" for text in TEXTS]
    headers = [names, questions, ['{"ImportId":"QID"}'] * 8][: 2 + import_ids]

    def before(person):
        return [
            statuses[min(person, 2)],
            100 + person,
            f"R_{person}",
            person % 5 + 1,
            person % 2 + 1,
        ]

    responses = read_responses(export(tmp_path, headers, before, answers))
    np.testing.assert_array_equal(responses.answers, CODES[2:])
    assert responses.text.to_dict() == dict(zip(names[5:], TEXTS, strict=True))
    assert responses.seconds.tolist() == list(range(102, 130))
    assert any("spam were left out: 2" in note for note in responses.notes)


def test_the_oldest_qualtrics_joins_lead_in_and_item_with_a_hyphen(tmp_path):
    names = ["V1", "V2", "V3", "Q1_1", "Q1_2", "Q1_3", "LocationAccuracy"]
    questions = ["ResponseID", "ResponseSet", "Status", *(f"Your self-view-{t}" for t in TEXTS), ""]
    answers = np.column_stack([CODES, [-1] * 30])
    path = export(tmp_path, [names, questions], lambda n: [f"R_{n}", "Default", 0], answers)
    responses = read_responses(path)
    np.testing.assert_array_equal(responses.answers, CODES)
    assert responses.text.tolist() == TEXTS
    assert responses.other["ResponseID"][0] == "R_0"


@pytest.mark.parametrize("answers", [np.char.add("AO0", CODES.astype(str)), WORDS])
@pytest.mark.parametrize("headings", ["{code}", "{text}", "{code}. {text}"])
def test_limesurvey(tmp_path, headings, answers):
    columns = {"id": "Response ID", "submitdate": "Date submitted", "lastpage": "Last page"}
    columns |= {"seed": "Seed", "interviewtime": "Total time", "G01Q01": "Where do you live?"}
    columns |= {f"G01Q02[SQ00{n}]": f"How true? [{text}]" for n, text in enumerate(TEXTS)}
    header = [headings.format(code=code, text=text) for code, text in columns.items()]

    def before(person):
        return [person, "2024-05-01 10:00:00", person % 5 + 1, 7, 60.5, f"AO0{person % 3 + 1}"]

    responses = read_responses(export(tmp_path, [header], before, answers, "utf-8-sig"))
    np.testing.assert_array_equal(responses.answers, CODES)
    assert responses.text.tolist() == (header[6:] if headings == "{code}" else TEXTS)
    assert responses.seconds[0] == 60.5


def test_sosci_survey(tmp_path):
    columns = {"CASE": "Interview-Nummer", "QUESTNNR": "Fragebogen", "MODE": "Interview-Modus"}
    columns |= {"SD01": "Geschlecht", "SD02": "Medien: Anzahl ausgewählter Optionen"}
    columns |= {"SD02_01": "Medien: Radio", "SD02_02": "Medien: Zeitung", "TIME001": "Seite 1"}
    columns |= {f"PE01_0{n}": f"Persönlichkeit: {text}" for n, text in enumerate(TEXTS)}
    answers = CODES.copy()
    answers[1:3, 0] = -9, -1

    def before(n):
        mode = "interview" if n else "pretest"
        return [n, "base", mode, n % 3 + 1, n % 2 * 2, n % 2 + 1, n % 2 + 1, n % 5 + 1]

    path = export(tmp_path, [columns, columns.values()], before, answers, "utf-16", "\t")
    with pytest.raises(InputError, match=r"'PE01_00' has -1 .*missing=\[-1\]"):
        read_responses(path)
    responses = read_responses(path, missing=[-1])
    np.testing.assert_array_equal(responses.answers, np.where(answers < 0, np.nan, answers)[1:])
    assert responses.text.tolist() == TEXTS


@pytest.mark.parametrize("answers", [CODES, WORDS])
@pytest.mark.parametrize("heading", ["How true is this? [{}]", " [{}]", "{}"])
def test_google_forms(tmp_path, heading, answers):
    header = ["Timestamp", "How old are you?", "Which do you own?", *map(heading.format, TEXTS)]

    def before(person):
        owned = ["Car", "Car, Bike", "Bike"][person % 3]
        return [f"2024/05/01 9:{person:02}:00 AM GMT+2", 19 + person % 4, owned]

    path = export(tmp_path, [header], before, answers)
    responses = read_responses(path)
    np.testing.assert_array_equal(responses.answers, CODES)
    assert responses.text.tolist() == TEXTS
    assert list(read_responses(path, items=TEXTS[:2]).answers) == TEXTS[:2]


@pytest.mark.parametrize(
    ("name", "missing", "shape", "ends"),
    [
        ("exports/qualtrics_current.csv", [], (1, 1), (2, 2)),
        ("exports/qualtrics_legacy.csv", [], (1, 1), (2, 2)),
        ("exports/qualtrics_2016_codes_10_to_13.csv", [], (5, 15), (1, 4)),
        ("exports/qualtrics_2016_negative_codes.csv", [-2, -1], (15, 9), (1, 3)),
        ("exports/limesurvey_R_export.csv", [], (7, 12), (1, 7)),
        ("exports/spss_missing_ranges.sav", [], (7, 1), (1, 3)),
        ("exports/spss_declared_and_undeclared_missing.sav", [-1, 99, 999], (12, 4), (1, 4)),
        ("data/public/BIG5/data.csv", [0], (19_719, 50), (1, 5)),
        ("data/sapa/bfi.csv", [], (2800, 25), (1, 6)),
        ("data/sapa/spi.csv", [], (4000, 135), (1, 6)),
        ("data/more/AMBI/data.csv", [], (2017, 181), (1, 7)),
        ("data/more/HSQ/data.csv", [-1], (1071, 32), (1, 5)),
        ("data/more/RSE/data.csv", [0], (47_974, 10), (1, 4)),
        ("data/more/SD3/data.csv", [0], (18_192, 27), (1, 5)),
        ("data/machine_items/responses.csv", [], (149, 102), (1, 6)),
    ],
)
def test_real_files(shared, name, missing, shape, ends):
    if missing:
        with pytest.raises(InputError) as refusal:
            read_responses(shared(name))
        assert f"missing={missing}" in str(refusal.value)
    answers = read_responses(shared(name), missing=missing).answers
    assert answers.shape == shape
    assert (answers.min(axis=None), answers.max(axis=None)) == ends


def test_hexaco_agrees_with_pandas(shared, tmp_path):
    with zipfile.ZipFile(shared("data/public/HEXACO.zip")) as archive:
        path = archive.extract(next(n for n in archive.namelist() if n.endswith(".csv")), tmp_path)
    plain = pd.read_csv(path, sep="\t", keep_default_na=False, dtype={"elapse": str})
    responses = read_responses(path, missing=[0])
    np.testing.assert_array_equal(responses.answers.fillna(0), plain.iloc[:, :242])
    assert (responses.other["country"] == "NA").sum() == (plain["country"] == "NA").sum()


def test_utf16_with_tabs(shared):
    responses = read_responses(shared("exports/surveyxact_utf16_tab.csv"))
    assert pd.concat([responses.answers, responses.other], axis=1).shape == (50, 242)


def test_declared_ranges_are_missing_in_other_columns_too(shared):
    other = read_responses(shared("exports/spss_missing_ranges.sav")).other
    assert other["mynum"].dropna().tolist() == [1.1, 1.2, -1000.3, -1.4, 1000.3]


def test_a_declared_range_is_missing_in_items_and_in_other_columns(tmp_path):
    table = pd.DataFrame(CODES * 1.0, columns=["E1", "E2", "E3"]).assign(income=np.arange(30) * 1e3)
    table.loc[0] = -3
    ranges = {name: [{"lo": -9, "hi": -1}] for name in table}
    pyreadstat.write_sav(table, tmp_path / "study.sav", missing_ranges=ranges)
    responses = read_responses(tmp_path / "study.sav")
    read = pd.concat([responses.answers, responses.other], axis=1)
    pd.testing.assert_frame_equal(read, table.replace(-3, np.nan))
