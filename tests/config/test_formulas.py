from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dlx.config import yaml12
from dlx.config.formulas import FormulaError, parse, spelt
from dlx.config.loading import load_config
from dlx.config.writing import config_text
from dlx.data.deriving.arithmetic import distance, evaluated
from dlx.errors import InputError

A, B = np.array([1.5, -2.0, 7.0]), np.array([4.0, 0.5, 3.0])


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("a - b - 1", A - B - 1),
        ("a / b / 2 + a * -b", A / B / 2 - A * B),
        ("(a + b) * .5e1 - -(a)", (A + B) * 5 + A),
        ("log(abs(a - `b`))", np.log(np.abs(A - B))),
        ("log(a)", [np.log(1.5), np.nan, np.log(7)]),
        ("a / (b - 4)", [np.nan, -2 / -3.5, -7]),
        ("a + 1 / 0", [np.nan] * 3),
    ],
)
def test_arithmetic(formula, expected):
    np.testing.assert_allclose(evaluated(parse(formula), {"a": A, "b": B}.get), expected)


def test_distance_is_the_great_circle():
    from sklearn.metrics.pairwise import haversine_distances

    places = np.random.default_rng(0).uniform([-90, -180], [90, 180], (2, 200, 2))
    expected = haversine_distances(*np.radians(places)).diagonal() * 6371.0088
    np.testing.assert_allclose(distance(*places[0].T, *places[1].T), expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("formula", "problem", "pointed_at"),
    [
        ("distnace(a, b, c, d)", "Did you mean 'distance'", "distnace"),
        ("floor area / 2", "backticks", "area"),
        ("2nd_floor + a", "backticks", "2nd_floor"),
        ("a ** 2", "a column, a number or a bracket", "*"),
        ("log(a, b)", "Write log(number)", "log(a, b)"),
        ("(a + b", "closing bracket", ""),
        ("__import__('os').getcwd()", "no function", "__import__"),
        ("1 + 2", "names no column", "1 + 2"),
        ("(" * 200 + "a" + ")" * 200, "steps deep", "("),
        ("a" + "+a" * 200, "steps deep", "a"),
        ("a" * 3000, "2,000 characters", "a" * 40),
    ],
)
def test_a_bad_formula_is_pointed_at(formula, problem, pointed_at):
    with pytest.raises(InputError) as error:
        load_config({"data": {"path": "-", "derived": {"new": formula}}})
    message, shown, pointer = str(error.value).split("\n")
    assert problem in message and "'new'" in message
    assert shown[pointer.index("^") : len(pointer)] == pointed_at


@given(st.text("ab1.e+-*/(),` log", max_size=12))
def test_any_text_parses_or_is_refused(text):
    try:
        parse(text)
    except FormulaError as error:
        assert "^" in error.pointing_into("new", text)


@given(st.text(min_size=1, max_size=8))
def test_any_name_survives_a_formula_and_a_config(name):

    assert parse(spelt(name)).text == name
    settings = {"derived": {"new": f"{spelt(name)} / 2"}, "missing": {name: [0, -1.5, name]}}
    written = yaml12.parse(config_text(load_config({"data": {"path": "-", **settings}}), Path()), "").value["data"]
    assert {key: written[key] for key in settings} == settings


def test_overrides_add_and_remove_entries():
    config = load_config({"data": {"path": "-", "derived": {"old": "a + b"}}})
    data = load_config(config, ["data.derived.old=null", "data.derived.new=a/b", "data.missing.HOME.TYPE=0"]).data
    assert (data.derived, data.missing) == ({"new": "a/b"}, {"HOME.TYPE": [0]})
