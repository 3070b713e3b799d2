import numpy as np
import pytest

from traitlab.papers import verdicts


def judged(held, **options):
    return verdicts.judge("Count", "9", "8", "the count is 9", held, **options)


@pytest.mark.parametrize(
    ("held", "verdict", "answer"),
    [
        (np.True_, "replicated", "That is so."),
        (False, "not replicated", "That is not so."),
        ({"size": {9: True}}, "replicated", "That is so."),
        ({"size": {9: True, 12: True}}, "replicated", "That is so with every size that we tried."),
        (
            {"size": {9: False, 12: False}, "weight": {}},
            "not replicated",
            "That is not so with any size that we tried.",
        ),
        (
            {"size": {9: False, 12: True, 14: False, 2000: False}},
            "depends on a setting",
            "That is so when the size is 12, but not when it is 9, 14 or 2,000.",
        ),
        (
            {"size": {9: False}, "weight": {0.5: True}},
            "depends on a setting",
            "That is not so when the size is 9. That is so when the weight is 0.5.",
        ),
    ],
)
def test_an_outcome_becomes_a_verdict_and_a_reason(held, verdict, answer):
    claim = judged(held)
    assert (claim.verdict, claim.reason) == (
        verdict,
        f"We checked whether the count is 9. {answer}",
    )


def test_other_inputs_give_no_verdict_on_the_paper():
    assert judged({"size": {}}).verdict == "not tested"
    other = judged(False, not_comparable="our model is smaller")
    assert (other.verdict, other.reason) == ("not comparable", "Our model is smaller.")
    assert judged(True, not_tested="no data", not_comparable="smaller").verdict == "not tested"


def test_the_table_ends_with_the_verdict_and_its_reason():
    claims = judged(True), judged(False, beside={"linear model": "7"})
    table = verdicts.table(*claims)
    assert list(table) == ["published", "this run", "linear model", "verdict", "reason"]
    assert table["linear model"].tolist() == ["", "7"]
    assert table["verdict"].tolist() == ["replicated", "not replicated"]
    aside = verdicts.table(*claims, not_tested="the run used other data")
    assert set(aside["verdict"] + aside["reason"]) == {"not testedThe run used other data."}
