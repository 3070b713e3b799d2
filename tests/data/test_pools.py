import pytest

from traitlab import InputError
from traitlab.data.pools import item_pool, read_pool, starter_pool
from traitlab.items.prediction.similarity import nearest_items
from traitlab.papers.hommel.writing import TRAINED, UNTRAINED

FILLER = [f"I do thing {number}.,Filler,1" for number in range(20)]


def write(tmp_path, *rows, header="text,label,key"):
    path = tmp_path / "pool.csv"
    path.write_text("\n".join([header, *rows]), encoding="utf-8")
    return path


def test_starter_pool_is_large_keyed_and_lacks_the_untrained_labels():
    pool = starter_pool()
    assert len(pool.stems) >= 600 and len(pool.labels) >= 40
    assert (pool.labels[["positive", "negative"]] >= 5).all(axis=None)
    assert set(TRAINED) <= set(pool.labels.index)
    assert not set(UNTRAINED) & set(pool.labels.index)
    assert "model-written" in pool.stand_in


def test_ipip_stems_become_sentences_and_the_starter_pool_copies_none(shared):
    ipip = item_pool(str(shared("data/public")))
    assert (len(ipip.items), len(ipip.labels), ipip.items["key"].eq(0).sum()) == (3805, 246, 39)
    assert {
        "I am the life of the party.",
        "I have no will to live.",
        "I would like to be a chemist.",
        "I am willing to try anything once.",
    } <= set(ipip.stems)
    assert len({stem.casefold() for stem in ipip.stems}) == len(ipip.stems)
    assert ipip.source == "paper" and not ipip.stand_in
    assert nearest_items(starter_pool().stems, ipip.stems)["similarity"].max() < 0.75


def test_own_pool_takes_lists_of_labels_and_merges_spellings(tmp_path):
    rows = ["I  worry.,Anxiety; Neuroticism,+", "i worry,anxiety,1", "I relax.,Anxiety,R"]
    pool = read_pool(write(tmp_path, *rows, "I nap.,NA,", *FILLER, header="Item,Construct,Key"))
    assert pool.items.head(4).to_numpy().tolist() == [
        ["I worry.", "Anxiety", 1],
        ["I worry.", "Neuroticism", 1],
        ["I relax.", "Anxiety", -1],
        ["I nap.", "NA", 0],
    ]
    assert list(pool.files) == ["pool.csv"] and not pool.stand_in


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([",Anxiety,1", *FILLER], "Row 2 of pool.csv has no text"),
        (["I worry.,,1", *FILLER], "Row 2 of pool.csv has no label"),
        ([f"I {'really ' * 50}worry.,Anxiety,1", *FILLER], "Shorten"),
        (FILLER[:3], "3 distinct items"),
    ],
)
def test_bad_pools_are_refused(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read_pool(write(tmp_path, *rows))
