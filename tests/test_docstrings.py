"""Every public name describes all its parameters and its result, as numpydoc checks them."""

import dataclasses
import inspect
import pydoc

import pytest
from numpydoc.docscrape import NumpyDocString
from numpydoc.validate import validate

import biasaudit as ba

# No docstring or summary; a parameter that is missing, unknown or undescribed; no result.
CHECKS = {"GL08", "SS01", "PR01", "PR02", "PR07", "RT01", "RT03"}
MAIN = """audit_stories audit_asr audit_table Measure compare_groups Annotator GenderInferer
    TopicDelta SemAxisScorer TraitScorer marked_words WERComparator BalancedSubsetSampler""".split()


def documented_names():
    for name in ba.__all__:
        yield name
        if inspect.isclass(value := getattr(ba, name)):
            for member, method in vars(value).items():
                if not member.startswith("_") and inspect.isroutine(method):
                    yield f"{name}.{member}"


def is_result(value):
    """A record that users read and do not build. It lists its fields as attributes."""
    return dataclasses.is_dataclass(value) and not NumpyDocString(value.__doc__)["Parameters"]


def attributes(cls):
    docs = [inspect.getdoc(base) for base in cls.__mro__ if base.__name__ in ba.__all__]
    entries = [entry for doc in docs for entry in NumpyDocString(doc)["Attributes"]]
    return {name for entry in entries for name in entry.name.split(", ")}


@pytest.mark.parametrize("name", list(documented_names()))
def test_a_public_name_is_fully_described(name):
    value, checks = getattr(ba, name, None), CHECKS
    if is_result(value):
        fields = {f.name for f in dataclasses.fields(value) if not f.name.startswith("_")}
        assert fields <= attributes(value)
    if is_result(value) or getattr(value, "_is_protocol", False):
        checks = CHECKS - {"PR01"}
    assert not [error for error in validate(f"biasaudit.{name}")["errors"] if error[0] in checks]


@pytest.mark.parametrize("name", MAIN)
def test_a_main_name_has_a_running_example(name):
    assert ">>>" in getattr(ba, name).__doc__


def test_help_names_the_first_calls():
    assert all(name in pydoc.getdoc(ba) for name in ("audit_stories", "audit_asr", "write_report"))
