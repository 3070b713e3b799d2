import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import traitlab as tl
from traitlab.psychometrics.models.syntax import Term, measurement_model, parse


@pytest.mark.parametrize(
    "model",
    [
        "F=~a+b+c;a~~b",
        "# a scale ~ of three\nF =~ a + b + c  ! it's short\n\n a ~~ b;",
        "F =~ a +\n  b  # between\n  + c\r\na ~~\n b",
        "F =~ a\nF =~ `b` + 'c'\na ~~ b\nb ~~ a",
        "F = ~ a + b + c\na ~ ~ b",
    ],
)
def test_layout_does_not_matter(model):
    assert list(map(str, parse(model, "abc"))) == ["F =~ a", "F =~ b", "F =~ c", "a ~~ b"]


def test_modifiers():
    assert parse("F =~ NA*a + l.1*a + -.5*b + (-2)*c + 1e-1 * k*d\na + b ~~ 0*d", "abcd") == [
        Term("F", "=~", "a", label="l.1", freed=True),
        Term("F", "=~", "b", value=-0.5),
        Term("F", "=~", "c", value=-2),
        Term("F", "=~", "d", label="k", value=0.1),
        Term("a", "~~", "d", value=0),
        Term("b", "~~", "d", value=0),
    ]


def test_column_names_need_no_quotes():
    names = [
        "Q 1",
        "2back",
        "Q2_-1",
        "Q3.1",
        "C++",
        "Q#4",
        "mood (am)",
        "I'm fine!",
        "a:b",
        "größe",
    ]
    terms = parse("F =~ 0.5*" + " + ".join(names) + "\nQ#4 ~~ C++", names)
    assert [term.rhs for term in terms] == [*names, "C++"]


def test_a_column_named_like_a_sum_does_not_capture_it():
    terms = parse("F =~ a+b + `a+b`\n#", ["a", "b", "a+b", "#"])
    assert [term.rhs for term in terms] == ["a", "b", "a+b"]


@given(st.lists(st.text("ab1 +*~=#!;`'\"()\n|.-", max_size=6), min_size=1, max_size=4, unique=True))
def test_any_name_survives_writing_and_reading(names):
    assert [term.rhs for term in parse(measurement_model({"F": names}), names)] == names


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("F ~ x4", "ordinal predictor"),
        ("x1 ~ F", "repeats the loading"),
        ("G =~ x4; G ~ F; F ~ G", "Feedback"),
        ("x1 ~ 1", "intercept"),
        ("x1 | t1", "threshold"),
        ("x1 ~*~ x1", "scale factor"),
        ("C <~ x1 + x2", "composite"),
        ("d := a*b", ":="),
        ("a == b", "=="),
        ("a > 0", "inequality"),
        ("group: 1", "group"),
        ("G = x1 + x2", "=~"),
        ("F =~ start(0.5)*x4", "start(0.5)"),
        ("F =~ c(a, b)*x4", "c(a, b)"),
        ('F =~ equal("F=~x1")*x4', "equal("),
        ('efa("block")*G =~ x1 + x2', "efa("),
        ("F =~ 0.5?x4", "starting value"),
        ("x1 ~~ x1", "residual variance"),
        ("F =~ 1*x4 + 2*x4", "conflicting"),
        ("F =~ 1*a*x4; x1 ~~ 0*a*x2", "two values"),
        ("G =~ H; H =~ G", "measured by itself"),
        ("x4 =~ x1 + x2; G =~ x4 + F", "a factor and a column"),
        ("x4", "cannot be read"),
        ("G =~ x4 +", "cannot be read"),
        ("G =~ X4", "Did you mean 'x4'"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(line, named, simulate):
    with pytest.raises(tl.InputError, match=re.escape(named)):
        tl.cfa(f"F =~ x1 + x2 + x3\n{line}", simulate([0.7] * 4))
