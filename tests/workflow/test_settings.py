from pathlib import Path

import pytest

import traitlab as tl
from traitlab.workflow import parameters, settings


def typed(notebook, **values):
    """Start a toy notebook as its second cell would, and return its variables."""
    variables = parameters.defaults(parameters.notebooks([notebook])[0]) | values
    tl.start(notebook, "study", parameters=variables).finish()
    return variables


@pytest.mark.parametrize(
    ("name", "given", "meant"),
    [
        ("missing", 99, [99]),
        ("missing", "-1", [-1]),
        ("missing", (8, 9), [8, 9]),
        ("missing", None, []),
        ("sizes", 8, [8]),
        ("sizes", range(2, 5), [2, 3, 4]),
        ("seed", "10", 10),
        ("constructs", {"Envy": "resenting", "Awe": "wonder"}, ["Envy: resenting", "Awe: wonder"]),
        ("constructs", "Envy", ["Envy"]),
    ],
)
def test_typed_parameters_mean_what_they_would_on_the_command_line(
    toy_notebooks, name, given, meant
):
    assert repr(typed("11_first", **{name: given})[name]) == repr(meant)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"seed": "ten"}, "whole number"),
        ({"scoring_key": Path("absent.csv")}, "does not exist"),
        ({"In": ["seed = 0; out = ''; device = 'auto'; constucts = []"]}, "mean 'constructs'"),
    ],
)
def test_a_bad_parameter_gets_one_line_and_no_traceback(toy_notebooks, values, cause):
    with pytest.raises(tl.InputError, match=cause) as raised:
        typed("11_first", **values)
    assert raised.value._render_traceback_() == [f"InputError: {raised.value}"]


def test_a_construct_with_markers_reaches_the_next_notebook(toy_notebooks):
    calm = tl.Construct("Calm", markers=("I stay calm.", "I panic."), keys=(1, -1))
    typed("11_first", constructs=[calm])
    (taken,) = typed("12_second")["constructs"]
    assert (taken.name, *taken.markers, *taken.keys) == ("Calm", *calm.markers, 1, -1)


@pytest.mark.parametrize(("file", "groups"), [("responses", ["sex", ""]), ("pilot", ["", "sex"])])
def test_a_group_goes_only_to_the_notebooks_that_read_its_file(file, groups):
    values = {file: "a.csv", "group": "sex"}
    notebooks = parameters.notebooks(["01", "09"])
    assert [settings.of_its_own_file(path, values)["group"] for path in notebooks] == groups


def test_later_notebooks_take_over_what_they_were_not_given(toy_notebooks, capsys):
    typed("11_first", constructs=["Envy"], seed=3, missing=[99])
    later = typed("12_second", seed=5)
    # The missing codes belong to a file of responses that the later notebook does not read.
    assert (later["constructs"], later["seed"], later["missing"]) == (["Envy"], 5, [])
    assert "takes over" in capsys.readouterr().out
    assert typed("11_first")["seed"] == 0
    assert typed("12_second")["constructs"] == []
