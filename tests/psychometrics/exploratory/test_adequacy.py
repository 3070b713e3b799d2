import numpy as np
import pytest

import traitlab as tl
from traitlab.psychometrics.exploratory.adequacy import average_partials, kmo, sphericity

# R's psych on the 2,436 complete rows of bfi: KMO, cortest.bartlett and vss.
KMO, FIRST_AND_LAST, CHI_SQUARE = 0.84864523, [0.75407160, 0.76159382], 18146.06558
PARTIALS = [0.024920802, 0.018937280, 0.017518928, 0.015694953, 0.014644882, 0.015980143]


def test_the_three_agree_with_psych():
    matrix = tl.read_bfi().answers.dropna().corr().to_numpy()
    overall, by_item = kmo(matrix)
    assert [overall, *by_item[[0, -1]]] == pytest.approx([KMO, *FIRST_AND_LAST])
    assert sphericity(matrix, 2436) == pytest.approx((CHI_SQUARE, 300, 0))
    assert average_partials(matrix, 6)[1:] == pytest.approx(PARTIALS)


def test_bartletts_test_rejects_noise_one_time_in_twenty():
    noise = np.random.default_rng(0).normal(size=(1000, 6, 100))
    rejected = [sphericity(np.corrcoef(sample), 100)[2] < 0.05 for sample in noise]
    assert 0.03 < np.mean(rejected) < 0.07
