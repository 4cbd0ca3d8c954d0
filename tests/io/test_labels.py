"""Labels that look the same are one, and those that nearly do are named."""

import warnings

import pandas as pd
import pytest

import biasaudit as ba
from biasaudit.io import frames
from biasaudit.io.labels import one_spelling


def spelt(*labels):
    return one_spelling(pd.Series(labels, name="origin")).tolist()


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        ("Qu\u00e9bec", "Que\u0301bec"),
        ("New York", "New\u00a0York"),
        ("New York", " New  York\t"),
        ("female", "\u200bfemale"),
        ("female", "ｆｅｍａｌｅ"),
        ("Suffolk", "Su\ufb00olk"),
        (3, "3"),
        (3.0, "3 "),
        ("3", "3.0"),
    ],
)
def test_equal_labels_get_one_spelling_in_any_order(usual, other):
    with pytest.warns(ba.InputWarning, match="looks the same as another label"):
        assert spelt(usual, other, "x") == [usual, usual, "x"]
        assert spelt(other, usual, "x") == [usual, usual, "x"]


@pytest.mark.parametrize(
    "pair",
    [
        ("female", "female."),
        ("female", "Female"),
        ("Québec", "Quebec"),
        ("non-binary", "nonbinary"),
    ],
)
def test_labels_that_nearly_match_stay_apart_and_are_named(pair):
    with pytest.warns(ba.InputWarning, match="differ only in spelling") as caught:
        assert spelt(*pair, "male") == [*pair, "male"]
    assert all(f'"{label}"' in str(caught[0].message) for label in pair)
    assert '"male"' not in str(caught[0].message)


@pytest.mark.parametrize(
    "labels",
    [("A+", "A-", "A"), ("<18", ">18"), ("007", "7"), ("1.1", "1.10", "11"), (-1, 1), ("m²", "km")],
)
def test_different_labels_are_left_alone_in_silence(labels):
    with warnings.catch_warnings(action="error"):
        assert spelt(*labels) == list(labels)


def test_two_spellings_make_one_group():
    table = pd.DataFrame({"origin": ["Qu\u00e9bec", "Que\u0301bec", "Ontario", "Ontario"] * 2})
    groups = ba.compare_groups(table.assign(y=range(8)), "y", by="origin", cluster=None).groups
    assert groups.group.tolist() == ["Ontario", "Qu\u00e9bec"]


@pytest.mark.parametrize("mark", ["CONSENT_REVOKED", "DATA_EXPIRED", "Prefer not to say"])
def test_a_withheld_answer_is_neither_a_group_nor_a_number(write, mark):
    rows = f"speaker,ethnicity,age\na,Asian,20\nb,White,31\nc,{mark},{mark}\n"
    speakers = ba.read_speakers(write("s.csv", rows))
    assert speakers.age.fillna(0).tolist() == [20, 31, 0]
    with pytest.warns(ba.InputWarning, match=f'"{mark}" is unknown, in 1 row'):
        assert frames.group_labels(speakers, ["ethnicity"]).isna().tolist() == [False, False, True]


@pytest.mark.parametrize("cells", [["TRUE", "FALSE"], [" True", "false"], ["Yes", "no"], [True, 0]])
def test_true_is_one_and_false_is_nought(cells):
    table = pd.DataFrame({"hired": [*cells, None]})
    assert frames.require_numbers(table, "hired").tolist()[:2] == [1, 0]


def test_a_typeset_minus_and_wide_digits_are_numbers():
    table = pd.DataFrame({"score": ["−3", "１．５", "2"]})
    assert frames.require_numbers(table, "score").tolist() == [-3, 1.5, 2]
