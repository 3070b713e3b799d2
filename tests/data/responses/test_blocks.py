"""Files with several scales, with columns that cannot be coded, or with several rows a person."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from traitlab.core.errors import InputError
from traitlab.data.responses.reading import read_responses

AWKWARD = Path(__file__).parent / "awkward"
AGREE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
POLISH = ["nigdy", "rzadko", "czasem", "często", "zawsze"]
N = 60


def block(names, n_codes=5, n_people=N):
    """Related answers from 1, in which every item has every code equally often."""
    rng = np.random.default_rng(sum(map(ord, "".join(names))))
    latent = rng.normal(size=(n_people, 1)) + rng.normal(size=(n_people, len(names)))
    return pd.DataFrame(latent.argsort(0).argsort(0) * n_codes // n_people + 1.0, columns=names)


def series(stem, n_items=5):
    return [f"{stem}{number}" for number in range(1, n_items + 1)]


def sentences(verb, n_items=4):
    return [f"I {verb} my {thing}." for thing in ["maps", "jars", "shoes", "socks"][:n_items]]


def spelled(table, words):
    return table.map(lambda code: words[int(code) - 1])


def cycle(*cells):
    return np.resize(np.array(cells, object), N)


TRUTH = block(series("E"))


@pytest.fixture
def read(tmp_path):
    def save_and_read(*tables, header=True, **options):
        table = pd.concat(tables, axis=1)
        table.to_csv(tmp_path / "study.csv", index=False, header=header, float_format="%g")
        return read_responses(tmp_path / "study.csv", **options)

    return save_and_read


def assert_answers(responses, *tables):
    pd.testing.assert_frame_equal(responses.answers, pd.concat(tables, axis=1).astype(float))


@pytest.mark.parametrize(
    ("name", "shape", "ends", "first_mean"),
    [
        ("two_frequency_grids.csv", (30, 8), (1, 5), 2.8),
        ("duration_with_thousands_comma.csv", (30, 5), (1, 5), 3.0),
        ("surveymonkey_matrix.csv", (30, 8), (1, 5), 3.0),
        ("surveymonkey_column_per_option.csv", (30, 8), (1, 5), 3.0),
        ("redcap_three_events.csv", (13, 6), (1, 5), 2.385),
        ("jspsych.csv", (12, 5), (0, 4), 2.417),
        ("how_many_drinks.csv", (30, 6), (0, 4), 2.233),
        ("multiple_answers_with_commas.csv", (30, 5), (1, 5), 3.3),
        ("spss_nominal_labels.sav", (36, 6), (1, 5), 2.611),
        ("open_ended_count.csv", (30, 6), (1, 5), 3.133),
        ("noun_at_the_ends_only.csv", (30, 5), (1, 5), 2.967),
        ("end_labels_before_number.csv", (34, 5), (1, 7), 3.971),
    ],
)
def test_awkward_files(name, shape, ends, first_mean):
    responses = read_responses(AWKWARD / name, event="baseline_arm_1" * ("redcap" in name))
    answers = responses.answers
    assert (answers.shape, (answers.min(axis=None), answers.max(axis=None))) == (shape, ends)
    assert answers.iloc[:, 0].mean() == pytest.approx(first_mean, abs=1e-3)
    if "surveymonkey" in name:
        assert responses.text.iloc[0] == "I water my plants on time."


def test_a_jamovi_file_is_named():
    with pytest.raises(InputError, match="Export it from jamovi as CSV or SPSS"):
        read_responses(AWKWARD / "jamovi.omv")


@pytest.mark.parametrize(
    "names",
    [
        (series("A", 4), series("B", 4)),
        (sentences("fold"), sentences("wash")),
        (series("Q", 8)[:4], series("Q", 8)[4:]),
    ],
    ids=["grids", "single questions", "one series"],
)
@pytest.mark.parametrize(
    "scales",
    [
        "Never, Rarely, Sometimes, Often, Always | Never, Almost never, Sometimes, Very often",
        "Never, Rarely, Sometimes, Often, Always | Never, Sometimes, Always",
        "Disagree, Neutral, Agree | Disagree, Slightly disagree, Slightly agree, Agree",
        "Not at all, Slightly, Very | Not at all tidy, A little tidy, Tidy, Extremely tidy",
    ],
)
def test_scales_with_overlapping_words_are_coded_apart(read, names, scales):
    scales = [scale.split(", ") for scale in scales.split(" | ")]
    truth = [block(each, len(scale)) for each, scale in zip(names, scales, strict=True)]
    assert_answers(read(*map(spelled, truth, scales, strict=True)), *truth)


def test_a_skewed_or_small_grid_keeps_the_codes_of_its_scale(read):
    words = ["Never", "Rarely", "Sometimes", "Often", "Always"]
    skewed = block(series("B"), 3) + 2
    skewed.iloc[0] = 2
    assert_answers(read(spelled(TRUTH, words), spelled(skewed, words)), TRUTH, skewed)
    few = [TRUTH.head(4), block(series("B", 3)).head(4).replace(3, 4)]
    assert_answers(read(*(spelled(table, words) for table in few)), *few)


UNCODABLE = {
    "several numbers": cycle("2,5", "1", "1,3", "4"),
    "several words": cycle("Agree, Neutral", "Agree", "Disagree"),
    "yes or no": cycle("Tak", "Nie"),
    "unknown yes or no": cycle("Igen", "Nem"),
    "yes, no or maybe": cycle("Yes", "No", "Don't know"),
    "open-ended count": cycle(1, 2, 3, 4, "5 or more"),
    "less than": cycle("<1", 2, 3, 4, "5+"),
    "a wide count": cycle(0, 1, 2, 3, 5, 8, 12, 20, 35),
    "ticks": cycle("Radio", None),
    "categories": cycle("Cat", "Dog", "Prefer not to say", "Fish"),
}


@pytest.mark.parametrize("names", [["E6"], series("other", 3), ["Which ones?"]], ids=str)
@pytest.mark.parametrize("how", UNCODABLE)
@pytest.mark.parametrize("words", [AGREE, [1, 2, 3, 4, 5]], ids=["words", "numbers"])
def test_a_column_that_cannot_be_coded_blocks_no_other(read, words, how, names):
    odd = pd.DataFrame({name: np.roll(UNCODABLE[how], shift) for shift, name in enumerate(names)})
    responses = read(spelled(TRUTH, words), odd)
    assert_answers(responses, TRUTH)
    assert responses.other.astype(object).fillna("").astype(str).equals(odd.fillna("").astype(str))
    assert responses.columns["role"].to_dict() == dict.fromkeys(TRUTH, "item") | dict.fromkeys(
        names, "other"
    )
    assert responses.columns["reason"].all()
    assert "missing=" not in " ".join(responses.notes)


def test_words_of_unknown_order_wait_for_their_scales(read):
    second, colours = block(series("B")), ["blady", "jasny", "ciemny"]
    tables = [TRUTH, spelled(second, POLISH), spelled(block(series("C"), 3), colours)]
    responses = read(*tables)
    assert_answers(responses, TRUTH)
    assert "scale=" in responses.columns.loc["B1", "reason"]
    responses = read(*tables, scale=[POLISH, colours])
    assert_answers(responses, TRUTH, second, block(series("C"), 3))
    assert responses.columns["block"].tolist() == [1] * 5 + [2] * 5 + [3] * 5
    assert responses.columns.loc["C1", "scale"].startswith("1 to 3, from 'blady' as 1")


@pytest.mark.parametrize(
    "scale",
    [
        ["1 Calm", 2, 3, 4, "5 Tense"],
        ["Calm 1", 2, 3, 4, "Tense 5"],
        ["Strongly disagree", 2, "Neutral", 4, "Strongly agree"],
        [1, 11, 12, 13, 14],
    ],
    ids=str,
)
def test_ends_with_words_and_a_platforms_numbers_are_real_answers(read, scale):
    assert_answers(read(spelled(TRUTH, scale)), TRUTH)


def test_a_count_is_an_item_only_among_items(read):
    truth = block(["How many drinks do you have?", *sentences("spill")])
    assert_answers(read(truth), truth)
    assert_answers(read(block(["How many rooms do you have?"]), TRUTH), TRUTH)


def test_labels_tell_categories_from_ratings(tmp_path):
    graded, job = block(series("bdi", 6), 4), block(["E6"])
    labels = {
        name: {code: f"{name} step {'abcd'[code - 1]}" for code in range(1, 5)} for name in graded
    }
    labels |= {name: dict(enumerate(POLISH, 1)) for name in TRUTH}
    labels["E6"] = dict(enumerate(["office", "trade", "study", "retired", "other"], 1))
    table = pd.concat([TRUTH, job, graded], axis=1)
    pyreadstat.write_sav(table, tmp_path / "study.sav", variable_value_labels=labels)
    assert_answers(read_responses(tmp_path / "study.sav"), TRUTH, graded)


def test_a_non_answer_that_looks_like_an_answer_is_found_in_its_own_block(read):
    sound, truth = block(series("A", 8), 6, 600), block(series("B", 6), 5, 600)
    skipped = np.random.default_rng(0).random(truth.shape) < 0.08
    with pytest.raises(InputError, match=r"code 6 of B1.*missing=\[6\]"):
        read(sound, truth.mask(skipped, 6))
    late = truth.replace({3: 6, 4: 3, 5: 4})
    with pytest.raises(InputError, match=r"code 6 of B1.*scale="):
        read(late)
    assert_answers(read(late, scale=[1, 2, 6, 3, 4]), truth)


@pytest.mark.parametrize("missing", [[0, 99], (99,), 99, "99"])
def test_missing_codes_leave_a_group_zero_alone(read, missing):
    people = pd.DataFrame(
        {"id": range(50, 50 + N), "arm": cycle(0, 1, 2), "E6": cycle(0, 1, 2, 99)}
    )
    responses = read(people, TRUTH, missing=missing, exclude="E6")
    assert_answers(responses, TRUTH)
    pd.testing.assert_frame_equal(
        responses.other, people.replace({"E6": {99: np.nan}}).infer_objects()
    )


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["1,243", "987"], [1243, 987]),
        (["1.243", "987"], [1243, 987]),
        (["1 243", "12,345,678"], [1243, 12345678]),
        (["1,243.5", "60.25"], [1243.5, 60.25]),
        (["1.243,5", "60,25"], [1243.5, 60.25]),
        (["312.456", "60.250"], [312.456, 60.25]),
    ],
)
def test_durations_with_grouped_thousands(read, cells, seconds):
    responses = read(TRUTH, pd.DataFrame({"Duration (in seconds)": cycle(*cells)}))
    assert responses.seconds[:2].tolist() == seconds


def test_messages_quote_no_name_address_or_comment(read):
    typed = pd.DataFrame({name: [f"Secret {'x' * n}" for n in range(N)] for name in series("T", 3)})
    slip = TRUTH.astype(object)
    slip.iloc[3, 2] = "Secret person"
    calls = [
        lambda: read(typed),
        lambda: read(typed.head(8)),
        lambda: read(TRUTH, typed, items=["E1", "T1"]),
        lambda: read(TRUTH, typed, items=["E1", "T1"], scale=range(1, 6)),
        lambda: read(TRUTH.head(8), typed.head(8), items=["T*"]),
        lambda: read(slip),
        lambda: read(typed[["T1"]], TRUTH, header=False),
    ]
    for call in calls:
        with pytest.raises(InputError) as refusal:
            call()
        assert "secret" not in str(refusal.value).casefold()
    assert "secret" not in repr(read(TRUTH, typed).columns.to_dict()).casefold()


@pytest.mark.parametrize(
    "marks",
    [
        {
            "Progress": 100,
            "Status": ["Aperçu", "IP", "IP"],
            "DistributionChannel": ["preview", "email", "anonymous"],
        },
        {"lfdn": 1, "dispcode": 31, "tester": [1, 0, 0]},
    ],
    ids=["Qualtrics", "Unipark"],
)
def test_test_responses_are_left_out(read, marks):
    people = pd.DataFrame({name: np.resize(cells, N) for name, cells in marks.items()})
    assert_answers(read(people, TRUTH), TRUTH[np.arange(N) % 3 > 0].reset_index(drop=True))


def test_uniparks_own_codes_and_numbered_questions(read):
    truth = block(series("v_"))
    people = pd.DataFrame(
        {"lfdn": range(N), "tester": 0, "duration": cycle(-1, 300), "v_9": cycle(1, 2)}
    )
    responses = read(people, truth.mask(truth.index.to_series() < 3, -77, axis=0))
    assert_answers(responses, truth.mask(truth.index.to_series() < 3, axis=0))
    np.testing.assert_array_equal(responses.seconds[:2], [np.nan, 300])


@pytest.mark.parametrize(
    ("person", "column", "events"),
    [
        ("record_id", "redcap_event_name", ["start_arm_1", "end_arm_1"]),
        ("Study number", "Event Name", ["Start", "End"]),
        ("participant", "time", [1, 2]),
    ],
)
def test_events_are_asked_for(read, person, column, events):
    rows = pd.DataFrame({person: np.arange(N) // 2, column: cycle(*events)})
    with pytest.raises(
        InputError, match=rf"{person} repeats across {column} \(30 people, 2 events"
    ):
        read(rows, TRUTH)
    assert_answers(read(rows, TRUTH, event=events[1]), TRUTH[1::2].reset_index(drop=True))
    assert_answers(read(rows, TRUTH, event="all"), TRUTH)
    with pytest.raises(InputError, match="no event 'later'"):
        read(rows, TRUTH, event="later")


def test_a_repeating_instrument_leaves_the_main_rows(read):
    rows = pd.DataFrame(
        {"record_id": np.arange(N) // 2, "redcap_repeat_instrument": cycle("", "diary")}
    )
    rows["redcap_repeat_instance"] = cycle("", 1)
    with pytest.raises(InputError, match="'main', 'diary 1'"):
        read(rows, TRUTH)
    assert_answers(read(rows, TRUTH, event="main"), TRUTH[::2].reset_index(drop=True))


def test_a_placeholder_for_an_id_is_only_noted(read):
    responses = read(pd.DataFrame({"participant": np.arange(N).clip(20)}), TRUTH)
    assert "Rows that repeat an earlier participant: 20." in responses.notes


LONG = TRUTH.stack().rename_axis(["person", "item"]).rename("code").astype(int).reset_index()
LONG["word"] = [POLISH[code - 1] for code in LONG["code"]]


def test_a_row_for_each_answer(read):
    long = LONG[["person", "item", "code"]].rename(columns={"code": "rating"})
    responses = read(long.assign(age=20 + long["person"] % 7).drop(index=7))
    assert_answers(responses, TRUTH.mask(np.arange(TRUTH.size).reshape(TRUTH.shape) == 7))
    assert responses.other["age"].tolist() == (20 + np.arange(N) % 7).tolist()
    twice = pd.concat(
        [long.assign(wave="pre", rating=3), long.assign(wave="post")], ignore_index=True
    )
    with pytest.raises(InputError, match="'pre', 'post'"):
        read(twice)
    assert_answers(read(twice, event="post"), TRUTH)


@pytest.mark.parametrize("builder", [1, 2])
def test_gorilla_gives_the_order_of_its_words(read, builder):
    def rows(key, cells):
        names = {"Question Key": LONG["item"] + "-quantised" * (key == "quantised")}
        if builder == 2:
            names = {"Question": "About " + LONG["item"], "Response Type": "response", "Key": key}
            names |= {"Object Name": LONG["item"], "Object ID": "object-" + LONG["item"]}
        return pd.DataFrame(
            {"Event Index": 1, "Participant Private ID": LONG["person"], **names, "Response": cells}
        )

    end = pd.DataFrame({"Event Index": ["END OF FILE"]})
    table = pd.concat([rows("value", LONG["word"]), rows("quantised", LONG["code"])]).sort_index(
        kind="stable"
    )
    assert_answers(read(pd.concat([table.astype("str"), end], ignore_index=True)), TRUTH)


def test_jspsych_runs_joined_without_an_id(read):
    pages = [
        {
            "trial_type": "survey-likert",
            "trial_index": index,
            "responses": json.dumps(row[names].to_dict()),
        }
        for _, row in TRUTH.iterrows()
        for index, names in enumerate([["E1", "E2"], ["E3", "E4", "E5"]])
    ]
    assert_answers(read(pd.DataFrame(pages)), TRUTH)
    with pytest.raises(InputError, match="row 3 has broken JSON"):
        read(pd.DataFrame(pages).replace({pages[1]["responses"]: '{"E3": '}))


def test_surveymonkey_with_single_questions_and_tick_boxes(read):
    columns = {("Respondent ID", ""): range(N), ("Collector ID", ""): 7}
    columns |= {("Pets?", "Cat"): cycle("Cat", ""), ("", "Dog"): cycle("Dog", "Dog", "")}
    columns["Why?", "Open-Ended Response"] = [f"because {number}" for number in range(N)]
    for question, (_, codes) in zip(sentences("fold"), TRUTH.items(), strict=False):
        for code, word in enumerate(POLISH, 1):
            columns[question if code == 1 else f"_{question}", word] = np.where(
                codes == code, word, ""
            )
    table = pd.DataFrame(columns).rename(columns=lambda name: "" if name[:1] == "_" else name)
    responses = read(table)
    assert_answers(responses, TRUTH.iloc[:, :4].set_axis(sentences("fold"), axis=1))
    assert list(responses.other)[2:] == ["Pets? [Cat]", "Pets? [Dog]", "Why?"]
