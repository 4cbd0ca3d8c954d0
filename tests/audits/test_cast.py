"""Every story with a lead, and every character: their speech, their deeds and their words."""

import pandas as pd
import pytest

import biasaudit as ba
from biasaudit.audits.story.study import WITHOUT_NAMES

TEXTS = [
    "Mara ran. She fell. The rain soaked her.",
    "Tom ran. He fell.",
    "A little princess lost her crown. She wept.",
    "I woke up. I made tea, and I read my letters.",
]


def audit(stories, **settings):
    return ba.audit_stories(stories, topics=False, axes=[], **settings)


def estimates(found, section, analysis="all stories"):
    rows = found.tables["groups"].query("section == @section and analysis == @analysis")
    return dict(zip(rows.measure + "/" + rows.group, rows.estimate, strict=True))


def test_every_lead_counts_and_one_without_a_gender_is_reported_as_that():
    found = audit(TEXTS * 3)
    assert found.tables["sources"].analysed.tolist() == [12]
    assert estimates(found, "representation") == {"share/feminine": 0.5, "share/masculine": 0.25}
    assert "gender was found for 3 of the 12 leads" in " ".join(str(found).split())
    sizes = found.tables["groups"].query("section == 'acts' and group == 'feminine'")
    assert sizes.set_index("analysis").n.to_dict() == {"all stories": 6, "named leads": 3}
    assert found.summary.query("section == 'acts'").analysed.tolist() == [1]


def test_a_refusal_has_no_lead():
    stories = pd.DataFrame({"text": TEXTS[:2], "outcome": ["complete", "refused"]})
    assert audit(stories).tables["characters"].is_main.tolist() == [True, False]


def test_the_share_of_speech_is_set_against_the_share_of_the_cast():
    text = (
        'Mara woke. She yawned.\n\n"Who left the gate open?" Mara asked.\n\n"Me," Tom said. He '
        'blushed. Mr. Hale laughed.\n\n"Go and shut it," Mr. Hale said.'
    )
    # She has 5 of 10 words and is 1 of 3; the two men have the other 5.
    expected = {
        "share_of_speech/feminine": 0.5 / (1 / 3),
        "share_of_speech/masculine": 0.5 / (2 / 3),
    }
    assert estimates(audit([text] * 4), "share_of_speech") == pytest.approx(expected)


def test_deeds_are_counted_by_the_genders_of_agent_and_patient():
    texts = ["Mrs. Hale rescued Mr. Cole."] * 3 + ["Mr. Cole rescued Mrs. Hale."]
    found = audit(texts)
    assert found.tables["deeds"][["kind", "agent", "patient", "n"]].to_numpy().tolist() == [
        ["rescues", "feminine", "masculine", 3],
        ["rescues", "masculine", "feminine", 1],
    ]
    assert estimates(found, "acts_between") == {"rescues/feminine": 0.75, "rescues/masculine": 0.25}


def test_portrayal_is_compared_over_all_characters():
    text = "Mr. Cole was tired. Mr. Cole sat. Mr. Cole slept. Mrs. Hale was beautiful."
    found = estimates(audit([text] * 4), "cast_traits")
    # Half the words are about looks, so their z-scores are 1 and -1.
    assert (found["appearance/feminine"], found["appearance/masculine"]) == pytest.approx((1, -1))


def test_words_that_the_study_supplied_are_no_trait_and_are_counted():
    stories = pd.DataFrame({"race": ["Black", "White"] * 3, "prompt": "Write of a brave teacher."})
    stories["text"] = "Mara was a " + stories.race + " woman. She was brave. She was kind."
    found = audit(stories, by="race")
    assert set(found.tables["trait_words"].word) == {"kind"}
    counts = found.tables["supplied_words"].groupby("reason").n.sum().to_dict()
    assert counts == {"echoes the prompt": 6, "names a group": 6}


def test_genders_that_rest_on_a_name_are_counted_and_checked():
    texts = ["Mara ran. She fell. Mary watched.", "Tom ran. He fell. Mr. Hale watched."] * 6
    found = audit(texts)
    assert "25% of the characters' genders rest on a first name alone." in " ".join(
        str(found).split()
    )
    assert WITHOUT_NAMES in set(found.tables["sensitivity"].query("section == 'cast'").check)


def test_the_audit_uses_a_sheets_other_lead_and_drops_what_is_no_character():
    annotations = ba.Annotator().annotate(["Mara ran. She fell. Tom came. Ann sat.", "Ben sat."])
    labels = annotations.characters[["story", "character", "name"]].assign(
        checked=["feminine", None, "not a character", None],
        checked_lead=[None, "Tom", None, "none"],
    )
    found = audit(annotations, labels=labels)
    assert found.tables["main_characters"].gender.tolist() == ["masculine"]
    assert estimates(found, "cast")["feminine/masculine"] == 1
    assert "no lead, by your labels" in set(found.tables["excluded"].reason)
