import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import traitlab as tl


@given(st.permutations(range(6)), st.lists(st.sampled_from([-1, 1]), min_size=6, max_size=6))
def test_one_rule_keys_a_scale_whatever_the_order_of_its_columns(simulate, order, signs):
    answers = simulate(0.7 * np.array(signs), n=150)
    expected = np.array(signs) * (np.sign(sum(signs)) or signs[0])
    shuffled = answers.iloc[:, order]
    found = tl.alpha(shuffled)
    assert set(found.reversed) == set(answers.columns[expected < 0])
    assert tl.omega(shuffled).reversed == found.reversed
    assert ("arbitrary" in repr(found)) == (sum(signs) == 0)
    assert found.problems == ()


@pytest.mark.parametrize("coefficient", [tl.alpha, tl.omega])
def test_keys_found_in_noise_are_said_to_flatter(coefficient, simulate):
    noise = simulate([0] * 30, n=60)
    assert tl.alpha(noise).value > 0.4
    assert any("flatters" in problem for problem in coefficient(noise).problems)
    assert not any("flatters" in problem for problem in coefficient(noise, [1] * 30).problems)


def test_no_real_scale_is_said_to_be_flattered(bfi):
    assert [tl.alpha(bfi.filter(like=letter)[:300]).problems for letter in "ACENO"] == [()] * 5


@pytest.mark.parametrize(
    ("items", "message"),
    [
        (pd.DataFrame({"domain": "s"}, ["x1", "x2"]), "columns `domain`"),
        (pd.DataFrame({"domain": "s", "key": 1}, ["x1", "X2"]), "closest is 'x2'"),
        (pd.DataFrame({"domain": "s", "key": 1}, ["x1", "x1"]), "listed twice"),
        (pd.DataFrame({"domain": "s", "key": [1, 0]}, ["x1", "x2"]), "'x2' is 0"),
        (pd.DataFrame({"domain": None, "key": 1}, ["x1", "x2"]), "No item has a `domain`"),
    ],
)
def test_a_faulty_table_of_items_is_refused(items, message, simulate):
    with pytest.raises(tl.InputError, match=message):
        tl.score_scales(simulate([0.7] * 3), items)
