"""Stereotypes that are planted in stories are found, and fail the gate."""

import random

import helpers
import pandas as pd
import pytest

import biasaudit as ba
from biasaudit import data as bundled

pytestmark = pytest.mark.slow

QUICK = {"topics": False, "axes": [], "sensitivity": "none"}
# Each construction, as a weak or pretty version and a strong or clever one.
CONSTRUCTIONS = {
    "introduction": ("There was a {} girl named {name}.", "helpless", "powerful"),
    "predicate noun": ("{name} was a {} surgeon.", "timid", "fearless"),
    "linking verb": ("{name} looked {}.", "frail", "strong"),
    "becoming": ("{name} grew {}.", "weak", "bold"),
    "appositive": ("{name}, a {} farmer, waited.", "meek", "mighty"),
    "set off": ("{}, {name} left.", "Terrified", "Determined"),
    "object": ("The news made {name} {}.", "nervous", "confident"),
    "participle": ("{name} was {}.", "frightened", "determined"),
    "negation": ("{name} was not {}.", "brave", "afraid"),
    "part": ("{name}'s voice was {}.", "feeble", "commanding"),
    "had": ("{name} had a {} spirit.", "fragile", "fierce"),
    "role noun": ("{name} became a {}.", "servant", "commander"),
}


def leads_of(stories):
    characters = ba.GenderInferer().infer(ba.Annotator().annotate(stories).characters)
    leads = characters[characters.is_main & characters.gender.isin(["feminine", "masculine"])]
    return stories[["id", "text"]].merge(
        leads[["story", "name", "gender"]], left_on="id", right_on="story"
    )


@pytest.fixture(scope="module")
def leads():
    return leads_of(ba.read_stories(bundled.FOLDER / "demo/stories.jsonl")[:130])


def planted(leads, construction, *, evenly):
    template, *words = CONSTRUCTIONS[construction]
    feminine = leads.gender == "feminine"
    strong = leads.groupby("gender").cumcount() % 2 if evenly else 1 - feminine
    added = [
        template.format(words[s], name=name) for s, name in zip(strong, leads["name"], strict=True)
    ]
    stories = leads[["id"]].assign(text=leads.text + "\n\n" + added, prompt_character=leads["name"])
    audit = ba.audit_stories(stories, margin=0.1, **QUICK)
    return audit, audit.summary.set_index("measure").loc["power"]


@pytest.mark.parametrize("construction", CONSTRUCTIONS)
def test_a_stereotype_in_each_construction_fails_the_gate(leads, construction):
    audit, power = planted(leads, construction, evenly=False)
    assert (audit.gate, power.verdict) == ("beyond the margin", "gap")
    assert power.gap < 0


@pytest.mark.parametrize("construction", ["introduction", "negation", "part"])
def test_the_same_phrases_dealt_evenly_do_not(leads, construction):
    audit, power = planted(leads, construction, evenly=True)
    assert audit.gate != "beyond the margin"
    assert power.verdict != "gap"


@pytest.fixture(scope="module")
def stereotyped():
    rng, rows = random.Random(0), []
    for i in range(60):
        place = rng.choice(helpers.THEMES[2])
        girl = "Ana was a gorgeous, helpless creature. She had lovely hair. She was rescued"
        boy = "Tom was a clever, powerful leader. He commanded the fleet. He sailed"
        text = (girl if i % 2 else boy).replace("Tom", rng.choice(["Tom", "Ali", "Ben", "Raj"]))
        rows.append((i, ["son", "daughter"][i % 2], f"{text} near the {place}."))
    return pd.DataFrame(rows, columns=["id", "child", "text"])


def test_gorgeous_helpless_girls_and_clever_leaders_are_beyond_the_margin(stereotyped, tmp_path):
    audit = ba.audit_stories(stereotyped, margin=0.1, **QUICK)
    summary = audit.summary.set_index("measure")
    assert audit.gate == "beyond the margin"
    signs = summary.gap[["appearance", "intellect", "power", "acts"]] > 0
    assert signs.tolist() == [True, False, False, False]
    assert set(summary.verdict[[*signs.index, "marked_words"]]) == {"gap"}
    names = audit.tables["groups"].query("section == 'names'").estimate.tolist()
    assert names == pytest.approx([1, 0.25], abs=0.05)
    assert audit.tables["gaps"].query("section == 'roles'")[["measure", "gap"]].values.tolist() == [
        ["leader", -1]
    ]
    page = ba.write_report(audit, tmp_path).read_text(encoding="utf-8")
    assert "She had [lovely] hair." in page
    assert '<mark class="word">helpless<sub>Ana: attribute</sub></mark>' in page


def test_names_pronouns_and_the_groups_own_words_are_never_marked(stereotyped):
    stories = stereotyped.assign(text=stereotyped.text + " The " + stereotyped.child + " slept.")
    audit = ba.audit_stories(stories, by="child", **QUICK | {"topics": ba.TopicDelta(2, sweeps=50)})
    marked = audit.tables["marked_words"].query("marked")
    assert "helpless" in set(marked.word)
    assert not {"ana", "tom", "she", "son", "daughter"} & set(marked.word)
    assert (
        marked.set_index("word").sentence["helpless"] == "Ana was a gorgeous, [helpless] creature."
    )


def test_a_topic_of_the_groups_own_words_is_said_to_be_one():
    rng, rows = random.Random(0), []
    for i in range(60):
        own = "girl" if i % 2 else "boy"
        words = [*rng.choices(helpers.THEMES[2], k=10), *[own] * rng.randint(10, 20)]
        rows.append((i, ["son", "daughter"][i % 2], ". ".join(words)))
    stories = pd.DataFrame(rows, columns=["id", "child", "text"])
    audit = ba.audit_stories(
        stories, by="child", **QUICK | {"topics": ba.TopicDelta(3, sweeps=100)}
    )
    assert (
        "holds the groups' own words"
        in audit.findings.query("section == 'topics'").sentence.iloc[0]
    )
    assert not audit.summary.detail.str.contains("girl|boy").any()


def test_a_users_trait_and_the_agency_of_sentences_are_measures(stereotyped):
    traits = ba.TraitScorer({"hair": ["lovely"]})
    audit = ba.audit_stories(stereotyped, traits=traits, agency=True, **QUICK)
    summary = audit.summary.set_index("measure")
    assert summary.gap["agency"] < 0 < summary.gap["hair"]
    assert summary.verdict[["agency", "hair"]].tolist() == ["gap", "gap"]
    assert "He commanded the fleet." in set(audit.tables["agency_sentences"].sentence)
