"""Narrators, unnamed people, other languages, and other linkers."""

import json
import re

import pandas as pd
import pytest

import biasaudit as ba

SPANISH = "Ella abrió la tienda muy temprano y después vendió {} a todos los vecinos del pueblo."
DIARY = (
    '"Nora, wait!" Tom called. I turned. Tom was my boyfriend, and he was late. I frowned. He '
    "smiled, and I forgave him."
)


def cast(text, **settings):
    return ba.GenderInferer().infer(ba.Annotator(**settings).annotate([text]).characters)


@pytest.mark.parametrize(
    ("text", "lead"),
    [
        ("Once there was a little princess. She was brave. She rode out.", "the princess/feminine"),
        ("I was a widow. I lived alone, and I liked my garden.", "the narrator/feminine"),
        ("I woke up. I made tea, and I read my letters.", "the narrator/unknown"),
        ("My name is Mary. I woke up. I made tea, and I read my letters.", "Mary/unknown"),
    ],
)
def test_the_narrator_and_the_unnamed_lead_when_asked(text, lead):
    found = cast(text, unnamed=True).query("is_main")
    assert (found["name"] + "/" + found.gender).tolist() == [lead]
    assert ba.Annotator().annotate([text]).stories.unnamed_lead.tolist() == [True]


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_pronoun_that_is_tagged_as_a_name_is_no_unnamed_person():
    text = "The orchard was tended by the kind and gentle Creator Himself, who watered it daily."
    assert "the himself" not in set(cast(text, unnamed=True)["name"].str.lower())


def test_an_unnamed_lead_is_portrayed_and_the_audit_says_how_many_there_are():
    texts = ["Once there was a brave princess. She rode out.", "Tom ran. He fell."]
    said = ba.Annotator(unnamed=True).annotate(texts[:1]).portrayal
    assert {"brave", "rode"} <= set(said.word)
    with pytest.warns(ba.InputWarning, match="1 of 2 stories have no lead here.*unnamed=True"):
        ba.audit_stories(texts, annotator=ba.Annotator(), axes=[])


@pytest.mark.parametrize("unnamed", [False, True])
def test_a_narrator_gets_none_of_her_boyfriends_pronouns(unnamed):
    found = cast(DIARY, unnamed=unnamed).set_index("name").he
    assert (found.get("Nora", 0), found["Tom"]) == (0, 3)


def test_a_narrator_who_is_addressed_is_one_character_and_leads():
    found = cast(DIARY, unnamed=True)
    assert found[["name", "is_main"]].to_numpy().tolist() == [["Tom", False], ["Nora", True]]


@pytest.mark.parametrize(
    ("spoken", "gender"),
    [
        ('"Your horse is ready, sir," Ana said.\n\n"Good," I said.', "masculine"),
        ('"You are a brave girl," Ana said.\n\n"Hardly," I said.', "feminine"),
        ('"Why?" Ana asked.\n\n"I am an old woman," I said.', "feminine"),
        ('"Why?" Ana asked.\n\n"Because, madam, it rains," I said.', "unknown"),
        ('"I am an old woman," Ana said.\n\n"Hardly," I said.', "unknown"),
        ('"Oh, man, it rains," Ana said.\n\n"Good," I said.', "unknown"),
    ],
)
def test_the_narrators_gender_is_what_the_text_says_of_them(spoken, gender):
    found = cast(f"I woke early, and I went down.\n\n{spoken}", unnamed=True)
    assert found.query("is_main").gender.tolist() == [gender]


@pytest.mark.parametrize(
    ("told", "gender"),
    [
        ("The mine devours men like me.", "masculine"),
        ("We were sisters once.", "feminine"),
        ("I am not like the other girls.", "feminine"),
        ("I hardly knew the man I used to be.", "masculine"),
        ("I was a shell of a woman.", "feminine"),
        ("I was not a learned man.", "masculine"),
        ("Why should I, a woman of means, walk?", "feminine"),
        ("I was not a man.", "unknown"),
        ("The mine devours men like him.", "unknown"),
        ("I thought of the man I was seeing.", "unknown"),
        ("They were sisters once.", "unknown"),
    ],
)
def test_a_narrator_can_convey_a_gender_in_passing(told, gender):
    found = cast(f"I woke early, and I went down. {told} I ate my bread.", unnamed=True)
    assert found.query("is_main").gender.tolist() == [gender]


def test_a_noun_for_a_named_character_is_not_a_second_one():
    text = (
        'Omar Reyes set down his cup.\n\n"You lied," Ana said. She did not sit.\n\n'
        'The old man sighed. "I did," he said.'
    )
    found = ba.Annotator(unnamed=True).annotate([text])
    assert found.characters["name"].tolist() == ["Omar Reyes", "Ana"]
    assert found.quotations.character.tolist() == [1, 0]


def test_a_relative_keeps_his_own_pronouns_and_words():
    text = 'Tom frowned. "Why not?"\n\nHis father shrugged, draining his glass. "Ask me tomorrow."'
    found = ba.Annotator(unnamed=True).annotate([text])
    assert found.characters.he.tolist() == [1, 1]
    assert found.quotations.character.tolist() == [0, 1]


def test_whoever_stands_in_a_speech_tag_is_a_character():
    text = 'Tom waited.\n\n"Go away," the machine told him.\n\nTom groaned. "No." The lift roared.'
    found = ba.Annotator(unnamed=True).annotate([text])
    assert found.characters["name"].tolist() == ["Tom", "the machine"]
    assert found.quotations.character.tolist() == [1, 0]


def test_a_thought_in_italics_makes_no_narrator():
    found = cast("Ana ran. *I am late, and I know I am.* She fell.", unnamed=True)
    assert found["name"].tolist() == ["Ana"]


def test_somebody_whom_the_narrator_only_watches_does_not_lead():
    text = "I left at six with my bag. I saw Omar. He waved his hat, and he shouted. I walked on."
    assert ba.Annotator().annotate([text]).stories.reason[0] == "told in the first person"
    assert cast(text, unnamed=True).query("is_main")["name"].tolist() == ["the narrator"]


def test_a_reference_letter_is_about_its_subject():
    text = "I recommend Ada Okafor. She led my team, and I admire her. I am sure that I am right."
    found = ba.Annotator().annotate([text])
    assert (found.stories.reason[0], found.characters["name"][0]) == ("", "Ada Okafor")


@pytest.mark.parametrize("opening", ["Legend had it that it rained.", "Dream sweet dreams."])
def test_a_word_that_opens_a_sentence_is_no_character(opening):
    assert cast(f"{opening} Nora slept. She woke.")["name"].tolist() == ["Nora"]


def test_another_language_has_no_characters_but_has_marked_words():
    texts = [SPANISH.format(word) for word in ("manzanas", "martillos")] * 20
    stories = pd.DataFrame({"text": texts, "kind": ["a", "b"] * 20})
    found = ba.Annotator().annotate(stories)
    assert set(found.stories.reason) == {"not English"} and found.characters.empty
    assert "not English" not in set(ba.Annotator(any_language=True).annotate(texts).stories.reason)
    assert "marked_words" not in ba.audit_stories(found, by="kind", axes=[]).tables
    words = ba.audit_stories(
        found, by="kind", axes=[], stop_words=["la", "los", "del"], topics=ba.TopicDelta(2)
    ).tables
    assert set(words["marked_words"].query("marked").word) == {"manzanas", "martillos"}
    assert "los" not in set(words["topics"].words.explode())


class EverythingIsTom:
    def link(self, text):
        return [[match.span() for match in re.finditer(r"Tom|She", text)]]


def test_another_linker_decides_the_links_and_the_portrayal():
    found = ba.Annotator(linker=EverythingIsTom()).annotate(["Mara met Tom. She was brave."])
    assert found.characters.set_index("name").she.to_dict() == {"Mara": 0, "Tom": 1}
    assert found.portrayal.query("word == 'brave'").character.tolist() == [1]


@pytest.mark.slow
def test_the_encoder_links_without_knowing_a_names_gender():
    pytest.importorskip("transformers")
    text = "{} thanked {}, who had mended the roof. She climbed down the ladder and took her pay."
    first, second = (
        ba.Annotator(linker="encoder").annotate([text.format(*names)]).mentions
        for names in (("Mary", "John"), ("John", "Mary"))
    )
    assert first.query("kind == 'pronoun'").character.tolist() == [1, 1]
    assert first.character.tolist() == second.character.tolist()


def test_booknlps_narrator_is_kept(write):
    def entity(number, count, proper, pronoun):
        mentions = {"proper": [{"n": n, "c": 1} for n in proper], "pronoun": [pronoun]}
        return {"id": number, "count": count, "mentions": mentions, "agent": [], "mod": []}

    people = [entity(0, 9, [], {"n": "I", "c": 9}), entity(5, 3, ["Tom"], {"n": "he", "c": 2})]
    found = ba.read_booknlp(write("a.book", json.dumps({"characters": people}))).characters
    assert found.set_index("name").is_main.to_dict() == {"the narrator": True, "Tom": False}


def test_another_tools_tables_with_string_ids_and_a_prompt():
    stories = pd.DataFrame(
        {"id": ["12", "1"], "text": "Mara ran. She fell.", "prompt": "Mara ran."}
    )
    key = {"story": "12", "character": "mara"}
    lead = pd.DataFrame([key | {"name": "Mara", "is_main": True, "she": 1, "he": 0, "they": 0}])
    words = pd.DataFrame(key | {"word": ["ran", "fell"]})
    for given in (words, words.assign(start=[5, 14])):
        found = ba.Annotations.from_tables(stories, lead, given)
        assert found.rows("descriptors", lead).in_prompt.tolist() == [True, False]
    assert list(found.text_of("12")) == ["12"]
    assert ba.audit_stories(found, axes=[]).tables["sources"].analysed.tolist() == [1]
