import pytest
from hypothesis import given
from hypothesis import strategies as st

from traitlab.core.errors import InputError
from traitlab.workflow import parameters
from traitlab.workflow.batch.study import read_study


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("rate", "5e-4", 0.0005),
        ("rate", "1", 1.0),
        ("seed", "07", 7),
        ("shuffle", "True", True),
        ("syntax", "G =~ c + d", "G =~ c + d"),
        ("sizes", "[3, 5]", [3, 5]),
        ("sizes", "8", [8]),
        ("constructs", "Patience: waiting, calmly", ["Patience: waiting, calmly"]),
        ("missing", "-9, no opinion", [-9, "no opinion"]),
        ("constructs", "[no, Grit: keeps going]", ["no", "Grit: keeps going"]),
    ],
)
def test_typed_values_get_their_parameters_type(toy_notebooks, tmp_path, name, typed, value):
    assert repr(parameters.checked({name: typed}, tmp_path)[name]) == repr(value)


@pytest.mark.parametrize(
    ("name", "typed", "message"),
    [
        ("sead", "1", "Did you mean 'seed'"),
        ("seed", "1.5", "whole number"),
        ("seed", "-1", "at least 0"),
        ("sizes", "[2, 0]", "above 0"),
        ("rate", "nan", "a number"),
        ("shuffle", "perhaps", "true or false"),
        ("sizes", "[2, many]", "'many'"),
        ("sizes", "[2, 3", "a list"),
    ],
)
def test_bad_values_are_named(toy_notebooks, tmp_path, name, typed, message):
    with pytest.raises(InputError, match=message):
        parameters.checked({name: typed}, tmp_path)


@given(st.text(), st.lists(st.integers()))
def test_any_text_stays_text_in_the_parameters_cell(text, numbers):
    source = 'größe = "a=b"  # stays\nsizes = [\n  1,\n]\nseed = 3'
    rewritten = parameters.with_values(source, {"größe": text, "sizes": numbers})
    names = {}
    exec(rewritten, {}, names)
    assert names == {"größe": text, "sizes": numbers, "seed": 3}
    assert "# stays" in rewritten


def test_a_grid_crosses_its_axes_and_anchors_paths_at_the_file(toy_notebooks, tmp_path):
    study = tmp_path / "mine/study.yml"
    study.parent.mkdir()
    study.write_text(
        "only: [08, 09]\ngrid:\n  seed: [1, 2]\n"
        "  data: [{scoring_key: a.csv, missing: [99]}, {scoring_key: b.csv}]"
    )
    read = read_study(study)
    assert read.only == ["08", "09"]
    assert len(read.cells) == 4
    assert read.cells[2] == {
        "seed": 2,
        "scoring_key": str(tmp_path / "mine/a.csv"),
        "missing": [99],
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [("seed: 1", "under `parameters`"), ("grid: {seed: 1}", "a list"), ("grid: [", "line 1")],
)
def test_a_bad_study_file_is_named(toy_notebooks, tmp_path, content, message):
    (tmp_path / "study.yml").write_text(content)
    with pytest.raises(InputError, match=message):
        read_study(tmp_path / "study.yml")
