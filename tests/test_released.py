"""Programs written against a release keep working, and get the same tables."""

import json
import re
from dataclasses import asdict
from pathlib import Path

import helpers
import interface
import pandas as pd
import pytest

import biasaudit as ba
from biasaudit.adapters.speechbrain.settings import Settings
from biasaudit.audits.story.study import WITHOUT_NAMES

STORED = Path(__file__).parent / "stored"
RELEASES = {
    version: json.loads((STORED / version / "interface.json").read_text(encoding="utf-8"))
    for version in ("v1", "v2")
}
# Whisper was made to hear English, whatever the corpus's language.
CORRECTED_DEFAULTS = [("language", "'en'")]
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD", "VAR_POSITIONAL")


def broken_calls(before, now):
    """The released parameters that are gone, moved or changed, and new ones that are required."""
    place = {p["name"]: i for i, p in enumerate(now)}

    def is_kept(i, p):
        if p["kind"] == "VAR_KEYWORD":  # the names that these took have a test of their own
            return True
        if p["name"] not in place or (p["kind"] in POSITIONAL and place[p["name"]] != i):
            return False
        if (p["name"], p.get("default")) in CORRECTED_DEFAULTS:
            return True
        return p.items() <= now[place[p["name"]]].items()  # it may have gained a default

    changed = [p["name"] for i, p in enumerate(before) if not is_kept(i, p)]
    added = [p for p in now if p not in before and not p["kind"].startswith("VAR_")]
    return changed + [p["name"] for p in added if "default" not in p]


def test_a_moved_or_newly_required_parameter_would_be_noticed():
    before = interface.parameters(lambda a, b=1, *, c=2: None)
    assert not broken_calls(before, interface.parameters(lambda a, b=1, d=3, *, c=2: None))
    assert broken_calls(before, interface.parameters(lambda a, d, b=1, *, c=2: None)) == ["b", "d"]


def each(part):
    return [(version, name) for version, release in RELEASES.items() for name in release[part]]


@pytest.mark.parametrize(("version", "name"), each("names"))
def test_a_released_name_keeps_its_members_and_parameters(version, name):
    before, now = RELEASES[version]["names"][name], interface.describe(getattr(ba, name))
    assert set(before.get("bases", [])) <= set(now.get("bases", []))
    assert not broken_calls(before.get("parameters", []), now.get("parameters", []))
    for member, parameters in before.get("members", {}).items():
        assert (now["members"][member] is None) == (parameters is None), member
        assert not broken_calls(parameters or [], now["members"][member] or []), member


def test_what_the_release_took_as_any_keyword_is_still_taken():
    def released(name):
        return {p["name"] for p in RELEASES["v1"]["names"][name]["parameters"]}

    def taken(function):
        return {p["name"] for p in interface.parameters(function)}

    options = released("compare_groups") - {"table", "value", "by", "groups"}
    assert options <= taken(ba.compare_representation) & taken(ba.TopicDelta.compare)
    assert released("WERComparator") <= taken(ba.audit_asr)
    assert set(asdict(Settings())) <= taken(ba.SpeechBrainTrainer)
    assert "settings" in taken(ba.train_vectors)


@pytest.mark.parametrize(("version", "command"), each("flags"))
def test_a_released_command_keeps_its_flags(version, command):
    before, now = RELEASES[version]["flags"][command], interface.flags()[command]
    for flag, given in before.items():
        if flag == "--language":  # see CORRECTED_DEFAULTS
            continue
        assert now[flag] | {"choices": given["choices"]} == given, flag
        assert set(given["choices"]) <= set(now[flag]["choices"]), flag
    assert not [flag for flag in now.keys() - before.keys() if now[flag]["required"]]


@pytest.fixture(scope="module", params=list(RELEASES))
def demo(request):
    """The demo's audits as a release stored them, and as they come out now."""
    folder = STORED / request.param / "demo"
    now = helpers.demo_audits(folder)
    return {kind: (ba.Audit.load(folder / kind), audit) for kind, audit in now.items()}


# An interval or a p-value that was too bold may be corrected.
UNCERTAINTY = re.compile(r"se|df2?|f|p|p_\w+|\w+_(low|high)|detectable|clusters\w*|survives|reason")
# The prose is free to change. The summary now plans as the table "plan" always did.
REWRITTEN = ["sentence", "headline", "title", "detail", "fragile", "clusters_needed"]


def uncorrected(table):
    """Without the traits and the confusions, which were corrected, and two of the checks.

    Release 0.1 drew its lexicons without replacement, and no release had the check without names.
    """
    given = table.reindex(columns=["section", "check"])
    changed = given.section.isin(["traits", "confusions"])
    changed |= given.check.isin(["a resampled lexicon", WITHOUT_NAMES])
    return table[~changed].reset_index(drop=True)


@pytest.mark.parametrize("kind", ["stories", "asr"])
@pytest.mark.slow
def test_the_demos_tables_start_with_the_released_rows_and_columns(demo, kind):
    released, audit = demo[kind]
    for name, before in released.tables.items():
        if name == "trait_words":
            continue
        if name == "confusions":  # its p-values were too bold, and they decide the order
            assert sorted(audit.tables[name].gap) == pytest.approx(sorted(before.gap))
            continue
        before, now = uncorrected(before), uncorrected(audit.tables[name])
        now = now.iloc[: len(before), : before.shape[1]]
        if kind == "stories":  # a lead whom the text gives no gender is no longer a loss
            lost = {"summary": ["analysed", "loss"], "analysed": ["items"]}.get(name, [])
            before, now = before.drop(columns=lost), now.drop(columns=lost)
        if name in ("findings", "summary"):
            before, now = (
                table.drop(columns=REWRITTEN, errors="ignore") for table in (before, now)
            )
        assert list(now) == list(before), name
        uncertain = [column for column in before if UNCERTAINTY.fullmatch(column)]
        pd.testing.assert_frame_equal(
            now.drop(columns=uncertain), before.drop(columns=uncertain), obj=name, check_dtype=False
        )
        if {"ci_low", "ci_high", "se"} <= set(before):
            widths = (now.ci_high - now.ci_low) / (before.ci_high - before.ci_low)
            # The stories' names are now clusters too, which widens their intervals a little.
            assert 0.99 < widths.median() < (1.1 if kind == "stories" else 1.01), name
