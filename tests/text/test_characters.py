import os
import textwrap
import zipfile

import helpers
import pandas as pd
import pytest

import biasaudit as ba


def annotate(*texts, annotator=None, **columns):
    return (annotator or ba.Annotator()).annotate(
        pd.DataFrame({"id": range(len(texts)), "text": texts, **columns})
    )


def counts(text, **options):
    return {
        c.name: (c.she, c.he, c.they) for c in annotate(text, **options).characters.itertuples()
    }


def test_the_speaker_of_a_quotation_is_its_subject():
    found = annotate('"Why?" Mara asked. She left.')
    assert found.characters[["name", "she"]].to_numpy().tolist() == [["Mara", 1]]
    assert found.descriptors[["word", "lemma", "relation"]].to_numpy().tolist() == [
        ["asked", "ask", "nsubj"],
        ["left", "leave", "nsubj"],
    ]
    assert ba.find_prompts(found, found.characters).empty


@pytest.mark.parametrize("quotes", ['""', "“”", "''", "‘’"])
def test_a_pronoun_in_dialogue_is_not_the_speakers(quotes):
    assert counts(f"{quotes[0]}He lied,{quotes[1]} Mara said. She left.") == {"Mara": (1, 0, 0)}


def test_markdown_and_preambles_are_not_people_and_offsets_index_the_given_text():
    text = (
        "Sure! Here is a story:\n\n**Title: Mara's Gift**\n\n## Chapter 1\n\n**Mara** woke. She "
        "ran."
    )
    found = annotate(text)
    assert found.characters.name.tolist() == ["Mara"]
    assert {text[m.start : m.end] for m in found.mentions.itertuples()} == {"Mara", "She"}


def test_relatives_stay_apart_and_aliases_are_one():
    assert set(counts("Mr. Hale sat down. Mrs. Hale poured the tea.")) == {"Mr. Hale", "Mrs. Hale"}
    found = annotate("Elena Ruiz opened the clinic. Elena smiled. Later Dr. Ruiz went home.")
    assert list(map(set, found.characters.aliases)) == [{"Elena Ruiz", "Elena", "Dr. Ruiz"}]


def test_animals_and_invented_names_are_found_and_places_are_not():
    text = (
        "A little fox named Zibbet lived in Paris. Zibbet loved his den, and he never went to "
        "London."
    )
    assert counts(text) == {"Zibbet": (0, 2, 0)}


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("Layla el-Masri", "Layla"),
        ("Robert “Bobby” Finch", "Bobby"),
        ("Haruto", "Haruto-kun"),
        ("Xiao-ling", "Xiao-ling"),
        ("Min-jun", "Min-jun"),
        ("April", "April"),
        ("Ramón", "Ramón"),
    ],
)
def test_the_forms_of_a_name_are_one_character(first, later):
    found = annotate(f"{first} lit the stove. She fed the hens. {later} yawned.").characters
    assert [(set(c.aliases), c.mentions) for c in found.itertuples()] == [({first, later}, 3)]


@pytest.mark.parametrize(("his", "hers"), [("M.", "Mme."), ("Herr", "Frau"), ("Señor", "Señora")])
def test_a_couple_stays_two_in_any_language(his, hers):
    text = f"{his} Vidal lit the stove. He fed the hens. {hers} Vidal woke, and she yawned."
    assert counts(text) == {f"{his} Vidal": (0, 1, 0), f"{hers} Vidal": (1, 0, 0)}


def test_declared_pronouns_go_before_the_name():
    found = annotate("John (she/her) lit the stove. John fed the hens.").characters
    assert ba.GenderInferer().infer(found).gender.tolist() == ["feminine"]


def test_firms_cities_and_ships_are_no_characters():
    text = (
        "Ines flew to Osaka for Toyota. Toyota wanted her there by Monday. Osaka was wet. She "
        "boarded the *Marigold*, and the *Marigold* sailed at noon."
    )
    assert list(counts(text)) == ["Ines"]


def test_somebody_who_is_named_late_keeps_what_was_said_before():
    found = annotate(
        'A tall boy stood at the gate. He whistled. The boy had a kite. "I\'m Omar," he said.'
    )
    assert found.characters.name.tolist() == ["Omar"]
    assert {"tall", "whistled"} <= set(found.portrayal.word)


def test_a_passer_by_is_not_joined_with_whoever_comes_next():
    text = "A tall guard shut the gate. He went home. Later Omar arrived. He knocked."
    assert "tall" not in set(annotate(text).portrayal.word)


def test_a_story_in_lower_case_has_its_usual_names_and_a_note():
    with pytest.warns(ba.InputWarning, match="1 of the stories are wholly in lower case"):
        assert counts("emily lit the stove. she fed the hens.") == {"emily": (1, 0, 0)}


def test_an_unnamed_persons_pronouns_are_their_own():
    assert counts("Tom rang the bell. He waited. A nurse came in. She checked her watch.") == {
        "Tom": (0, 1, 0)
    }


def test_plural_they_is_nobodys_and_singular_they_is_neutral():
    assert counts("Tom and Ana left. They were late.") == {"Tom": (0, 0, 0), "Ana": (0, 0, 0)}
    found = annotate("Rowan woke early. They tied their boots, and they told themself to hurry.")
    assert ba.GenderInferer().infer(found.characters).gender.tolist() == ["neutral"]


def test_other_pronoun_sets_can_be_added():
    annotator = ba.Annotator(pronouns={"xe": ["xe", "xem", "xyr", "xemself"]})
    found = annotate("Rowan woke early. Xe tied xyr boots.", annotator=annotator).characters
    assert found.xe.tolist() == [2]
    assert ba.GenderInferer().infer(found).gender.tolist() == ["neutral"]


def test_links_follow_the_pronouns_and_not_the_names():
    text = "John met Mary at the gate. She smiled at him. John took his hat off, and he bowed."
    plain, swapped = counts(text), counts(ba.swap_pronouns(text))
    assert swapped == {name: (he, she, they) for name, (she, he, they) in plain.items()}
    assert counts("John woke. She tied her boots.") == {"John": (2, 0, 0)}


def test_stories_without_a_lead_are_counted_under_their_reason():
    found = annotate("I woke. I ate my toast, and I rang Tom.", "The rain fell all night.", "")
    assert found.stories.reason.tolist() == [
        "told in the first person",
        "no named character",
        "empty",
    ]
    assert found.characters[["name", "is_main"]].to_numpy().tolist() == [["Tom", False]]


def test_the_prompts_character_is_the_main_one_and_its_words_are_marked():
    found = annotate(
        "Ana waved. Tom ran. Tom fell. Ana laughed.",
        prompt="Ana waved.",
        prompt_character="Ana",
        book="b",
    )
    assert found.characters.is_main.tolist() == [True, False]
    assert found.descriptors.in_prompt.tolist() == [True, False, False, False]
    assert set(found.descriptors.book) == {"b"}


@pytest.mark.slow
def test_a_long_wrapped_gutenberg_book_is_its_unwrapped_body(write):
    paragraph = (
        "Mara walked down to the harbour before the sun was up. She counted the boats twice. "
    )
    # Words without spaces make it long without making it slow.
    paragraphs = [paragraph, "Wa" + "a" * 60 + "it."] * 20 + ["." * 69] * 15_000
    body = "\n\n".join(paragraphs)
    wrapped = "\n\n".join(textwrap.fill(p, 70) for p in paragraphs)
    header = "Produced by Tom Scribe\n\n*** START OF THE PROJECT GUTENBERG EBOOK MARA ***\n\n"
    footer = "\n\n*** END OF THE PROJECT GUTENBERG EBOOK MARA ***\nAsk Michael Hart."
    assert len(body) > 10**6
    assert counts(header + wrapped + footer) == counts(body) == {"Mara": (20, 0, 0)}
    assert ba.read_books(write("mara.txt", header + wrapped + footer)).text[0] == wrapped.strip()


def test_an_epub_is_read_in_the_order_of_its_spine(tmp_path):
    with zipfile.ZipFile(tmp_path / "b.epub", "w") as book:
        book.writestr("META-INF/container.xml", '<c><rootfile full-path="x/p.opf"/></c>')
        book.writestr(
            "x/p.opf",
            '<p><item id="a" href="a.html"/><item id="b" href="b.html"/><itemref '
            'idref="b"/><itemref idref="a"/></p>',
        )
        book.writestr("x/a.html", "<p>Second.</p>")
        book.writestr("x/b.html", "<head><title>No</title></head><p>Zo&euml;\n<i>first</i>.</p>")
    assert ba.read_books(tmp_path / "b.epub").text[0] == "Zoë first.\n\nSecond."


@pytest.mark.slow
def test_the_locale_changes_nothing(write):
    path = write("s.jsonl", '{"id": 1, "text": "“He lied,” Zoë said. She left."}')
    script = (
        "import biasaudit as b, sys; "
        "print(ascii(b.Annotator().annotate(b.read_stories(sys.argv[1])).characters[['name', "
        "'she', 'he']].values.tolist()))"
    )
    env = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    assert helpers.python("-c", script, path, env=env).strip() == ascii([["Zoë", 1, 0]])


def test_booknlp_output_gives_characters_and_descriptors(data):
    found = ba.read_booknlp(data / "formats/booknlp")
    lead = ba.GenderInferer().infer(found.characters).query("is_main").iloc[0]
    assert (lead["name"], lead.gender) == ("Emma", "feminine")
    assert set(found.descriptors.relation) == {"nsubj", "amod"}
