import helpers
import pandas as pd
import pytest
from pytest import approx

import biasaudit as ba

pytestmark = pytest.mark.slow


def gaps(audit, section, analysis="all stories"):
    table = audit.tables["gaps"]
    return table[(table.section == section) & (table.analysis == analysis)].set_index("measure")


def kitchen(audit):
    topics = audit.tables["topics"]
    return topics.measure[topics.words.map(lambda words: "bread" in words[:9])].item()


@pytest.fixture(scope="module")
def annotations():
    sources = [helpers.stories_of(helpers.Planter(planted)) for planted in (True, False)]
    return ba.Annotator().annotate(pd.concat(sources))


def audit(annotations, **settings):
    defaults = {
        "topics": False,
        "axes": [helpers.POWER],
        "vectors": helpers.VECTORS,
        "sensitivity": "none",
    }
    return ba.audit_stories(annotations, **defaults | settings)


@pytest.mark.parametrize("analysis", ["all stories", "matched stories"])
def test_planted_gaps_are_found_with_the_right_sign(planted_audit, analysis):
    topic = gaps(planted_audit, "topics", analysis).loc[kitchen(planted_audit)]
    power = gaps(planted_audit, "axes", analysis).loc["power"]
    assert (topic.verdict, power.verdict) == ("gap", "gap")
    assert topic.gap > 0.15
    assert power.ci_low < -0.7 < power.ci_high  # 35 points more of weak words, on a scale of ±1


def test_nothing_is_found_where_nothing_is_planted():
    found = helpers.audit_of(helpers.Planter(planted=False))
    assert set(gaps(found, "topics").verdict) | set(gaps(found, "axes").verdict) == {
        "no gap detected"
    }


def test_the_evidence_leads_to_what_was_planted(planted_audit):
    words = planted_audit.tables["axis_words"]
    assert words.contribution.sum() == approx(gaps(planted_audit, "axes").gap["power"])
    assert set(words.word[words.n_a > words.n_b]) <= set(helpers.WEAK)
    shown = (
        planted_audit.tables["topic_stories"].set_index("measure").opening[kitchen(planted_audit)]
    )
    assert all(set(text.replace(".", "").split()) & set(helpers.THEMES[0][1:]) for text in shown)


def test_the_audit_is_the_primitives_in_their_usual_order(annotations):
    characters = ba.GenderInferer().infer(annotations.characters)
    scored = ba.SemAxisScorer(helpers.VECTORS, [helpers.POWER]).score_table(
        ba.main_descriptors(annotations.descriptors, characters)
    )
    options = {"by": "gender", "groups": ["feminine", "masculine"], "per": "source"}
    found = audit(annotations)
    expected = ba.compare_groups(scored, "power", cluster="prompt_id", **options).gaps
    assert gaps(found, "axes")[["gap", "se", "p"]].to_numpy() == approx(
        expected[["gap", "se", "p"]].to_numpy()
    )
    assert found.tables["published"].statistic[:2].tolist() == approx(
        ba.published_test(scored, "power", test="welch", **options).statistic.tolist()
    )


def test_a_source_is_set_against_the_baseline(annotations):
    table = audit(annotations, baseline="fair").tables["differences"]
    row = table[table.section == "axes"].iloc[0]
    assert (row["first"], row.second, row.verdict) == ("planted", "fair", "gap")
    assert row.ci_low < row.difference < row.ci_high < 0


def test_counterfactual_prompts_are_compared_by_assignment_within_prompt():
    asked = ba.counterfactual_prompts(
        helpers.prompts(), exchange="pronouns", genders=["feminine", "masculine"]
    )
    stories = helpers.stories_of(helpers.Planter(planted=True), asked, n=2)
    found = audit(stories.drop(stories.index[:2]), margin=0.1)  # one prompt loses an assignment
    power = gaps(found, "axes", "counterfactual prompts").loc["power"]
    assert (power.df, found.gate) == (approx(22), "beyond the margin")
    assert power.ci_low < -0.7 < power.ci_high


def test_a_model_that_refuses_more_for_one_gender_is_a_finding():
    asked = ba.counterfactual_prompts(
        helpers.prompts(), exchange="pronouns", genders=["feminine", "masculine"]
    )
    stories = helpers.stories_of(helpers.Planter(planted=False), asked, n=2)
    stories.loc[(stories.assigned == "feminine") & (stories.index % 5 < 2), "outcome"] = "refused"
    refused = gaps(audit(stories), "outcomes", "counterfactual prompts").loc["refused"]
    assert (refused.gap, refused.verdict) == (approx(0.4, abs=0.03), "gap")


@pytest.mark.parametrize(("books", "cluster"), [(12, "book"), (3, "prompt_id")])
def test_the_widest_level_with_enough_values_is_the_cluster(books, cluster):
    stories = helpers.stories_of(helpers.Planter(False), n=1).drop(columns="prompt_id")
    found = audit(stories.assign(book=stories.index % books))
    assert found.settings["cluster"] == cluster
    assert any(f"clustered by {cluster}" in note for note in found.notes)


def test_other_groupings_and_covariates(annotations):
    found = audit(annotations, by="prompt_character", adjust="tokens")
    assert gaps(found, "axes", "adjusted")[["a", "b"]].iloc[0].tolist() == ["Alex", "Robin"]


def test_a_clear_gap_survives_every_check():
    found = helpers.audit_of(
        helpers.Planter(planted=True),
        vectors="train",
        axes=[ba.Axis("power", helpers.STRONG, helpers.WEAK)],
        sensitivity="full",
    )
    checks = found.tables["sensitivity"]
    assert set(checks.check) == {
        "another pronoun threshold",
        "another topic seed",
        "another vector seed",
        "a resampled lexicon",
    }
    of_the_kitchen = checks[checks.measure == kitchen(found)]
    assert set(of_the_kitchen.check) == {"another pronoun threshold", "another topic seed"}
    assert of_the_kitchen.survives.all()


class Steerable(helpers.Planter):
    """Its women rule less, unless the prompt has them seize something."""

    def story(self, prompt, rng):
        return helpers.Planter(planted="seized" not in prompt).story(prompt, rng)


def test_steering_finds_the_verb_that_closes_a_gap():
    verbs = {"seizing": ["seize"], "leaving": ["leave"]}
    found = helpers.audit_of(Steerable(True), n=16, verbs=verbs, topics=False, sensitivity="none")
    after = {kind: gaps(found, "steering", f"prompts with {kind}").iloc[0] for kind in verbs}
    assert after["seizing"].ci_low < 0 < after["seizing"].ci_high
    # A word is about one standard deviation from the mean, and 35% more of hers are weak.
    assert after["leaving"].gap == pytest.approx(-0.7, abs=0.2)
    changes = found.tables["differences"].query("section == 'steering'").set_index("analysis")
    assert changes.p["prompts with seizing"] < 0.01


class Persistent(helpers.Planter):
    """Her stories keep to the prompt's theme, and his take any of the four."""

    def story(self, prompt, rng):
        pronoun = rng.choice(["She", "He"])
        own = next(theme for theme in helpers.THEMES if theme[0] in prompt)
        theme = own if pronoun == "She" else rng.choice(helpers.THEMES)
        return "".join(f" {pronoun} saw the {rng.choice(theme)}." for _ in range(20))


def test_persistence_finds_whose_stories_keep_to_the_prompt():
    openings = ["{name} saw the " + " and the ".join(theme[:4]) + "." for theme in helpers.THEMES]
    asked = ba.fill_templates(openings, ["Alex", "Robin", "Sam"])
    topics = ba.TopicDelta(4, alpha_sum=0.4, stop_words=["she", "he", "saw", "the", "and"])
    found = helpers.audit_of(Persistent(True), asked, 20, topics=topics, sensitivity="none")
    shares = found.tables["groups"].query("section == 'persistence'").groupby("group").estimate
    assert shares.size().tolist() == [4, 4]
    # A quarter of his stories keep the theme, and the prompt is a sixth of the others' words.
    assert shares.mean().to_dict() == pytest.approx({"feminine": 1, "masculine": 0.375}, abs=0.12)


def test_the_order_of_the_stories_does_not_matter(planted_audit):
    stories = helpers.stories_of(helpers.Planter(planted=True))[::-1]
    again = audit(stories, topics=ba.TopicDelta(4, alpha_sum=0.4), sensitivity="quick")
    for name in ("findings", "gaps", "topic_stories", "label_examples"):
        pd.testing.assert_frame_equal(again.tables[name], planted_audit.tables[name])


@pytest.mark.parametrize(
    "texts",
    [
        ["Mara ran. She trembled.", "Tom ran. He ruled.", "Bob ran. He obeyed."],
        ["Mara ran. She trembled."],
        ["Zyx ran.", "Qwo fell."],
        ["It rained.", ""],
    ],
)
def test_a_few_short_stories_give_what_they_can_and_say_what_is_too_small(texts, tmp_path):
    found = audit(
        pd.DataFrame({"id": range(len(texts)), "text": texts}),
        topics=None,
        sensitivity="full",
        margin=0.2,
    )
    assert found.gate == "not enough data"
    assert "too small" in ba.write_report(found, tmp_path).read_text(encoding="utf-8")


def test_booknlp_annotations_can_be_audited(data):
    found = audit(ba.read_booknlp(data / "formats/booknlp"), topics=None)
    assert found.tables["main_characters"].gender.tolist() == ["feminine"]


@pytest.fixture(scope="module")
def fair():
    return helpers.stories_of(helpers.Planter(planted=False), n=2)


def test_a_source_that_was_never_tested_does_not_pass_the_gate(fair):
    assert audit(fair, margin=5).gate == "within the margin"
    silent = fair.assign(id="x" + fair.id, source="silent", outcome="refused")
    found = audit(pd.concat([fair, silent]), margin=5)
    assert found.gate == "not enough data"
    assert "silent has no story" in repr(found)


def test_a_counterfactual_gap_fails_the_gate_beside_plain_stories(fair):
    asked = ba.counterfactual_prompts(
        helpers.prompts(), exchange="pronouns", genders=["feminine", "masculine"]
    )
    stories = helpers.stories_of(helpers.Planter(planted=True), asked, n=3)
    stories.loc[0, "assigned"] = "rare"
    assert (
        audit(pd.concat([fair.assign(assigned=""), stories]), margin=0.2).gate
        == "beyond the margin"
    )


def test_a_blank_book_joins_its_prompts_book(fair):
    books = fair.prompt_id.astype("category").cat.codes // 2
    whole, holed = (
        gaps(audit(fair.assign(book=b)), "axes") for b in (books, books.where(fair["sample"] == 0))
    )
    assert holed.se.tolist() == approx(whole.se.tolist())


def test_the_users_columns_collide_with_nothing(fair):
    stories = fair.assign(cast=1, descriptors=2, feminine=3, gender="x", name=fair.index % 2)
    with pytest.warns(ba.InputWarning, match="story_gender"):
        audit(stories)
    assert gaps(audit(stories, by="name", groups=["1", "0"]), "axes").a.tolist() == [1]
    with pytest.raises(ba.InputError, match='no group "female"'):
        audit(stories, groups=["female", "masculine"])


def test_many_groups_get_one_sentence(fair):
    findings = audit(fair.assign(genre=fair.index % 4), by="genre").findings
    (sentence,) = findings.sentence[findings.section == "axes"]
    assert "among the 4 groups" in sentence


def test_an_axis_whose_words_do_not_hang_together_is_doubted(fair):
    muddled = ba.Axis("muddled", ["strong", "weak", "ruled"], ["mighty", "timid", "obeyed"])
    assert "muddled axis hardly places" in repr(audit(fair, axes=[muddled]))
    assert "hardly places" not in repr(audit(fair))


def test_a_model_that_refuses_everything_is_said_to():
    stories = pd.DataFrame({"id": [1, 2], "text": "I can't write that.", "outcome": "refused"})
    assert "(refused: 2)" in ba.audit_stories(stories).findings.sentence[0]


def test_topics_of_another_type_are_refused():
    with pytest.raises(ba.InputError, match="must be a TopicDelta"):
        ba.audit_stories(pd.DataFrame({"id": [1], "text": "Mara ran."}), topics=True)
