"""Quotations, and who speaks them."""

import json
from pathlib import Path

import pandas as pd
import pytest

import biasaudit as ba

TALK = """Mara found Tom under a sign that said "Keep out" in red.

"Where were you?" Mara asked.

Tom shrugged. "Fishing."

"All night?"

"They didn't bite," he said. "I did try."
"""
TOLD = 'I opened the door.\n\n"You are late," Tom said.\n\n"I know," I said. I sat down.'


def speakers(text, **settings):
    found = ba.Annotator(**settings).annotate([text])
    name_of = dict(zip(found.characters.character, found.characters["name"], strict=True))
    return [name_of.get(character) for character in found.quotations.character]


def test_a_speaker_is_told_by_a_tag_an_act_or_the_turn_and_a_sign_has_none():
    assert speakers(TALK) == [None, "Mara", "Tom", "Mara", "Tom", "Tom"]


def test_exchanging_she_and_he_changes_no_speaker():
    assert speakers(ba.swap_pronouns(TALK)) == speakers(TALK)


def test_offsets_index_the_text_and_words_are_counted():
    stories = pd.DataFrame({"id": ["s"], "text": TALK, "prompt": TALK.splitlines()[0]})
    found = ba.Annotator().annotate(stories).quotations
    assert TALK[found.start[1] : found.end[1]] == '"Where were you?"'
    assert found.words.tolist() == [2, 3, 1, 2, 3, 3]
    assert found.in_prompt.tolist() == [True] + [False] * 5


def test_the_narrator_speaks_only_where_they_are_a_character():
    assert speakers(TOLD) == ["Tom", None]
    assert speakers(TOLD, unnamed=True) == ["Tom", "the narrator"]
    assert speakers(f"My name is Nora. {TOLD}") == ["Tom", "Nora"]


def test_a_long_talk_is_read_in_windows_without_a_seam():
    text = '"Yes," Mara said.\n\n"No," Tom said.\n\n' * 90
    assert speakers(text) == ["Mara", "Tom"] * 90


def test_a_story_without_people_or_quotations_has_no_speaker():
    found = ba.Annotator().annotate(['"Hello?" The rain fell.', "Mara slept.", ""])
    assert found.quotations.character.isna().tolist() == [True]


@pytest.mark.slow
def test_the_encoder_gives_speakers_too():
    pytest.importorskip("transformers")
    assert speakers(TALK, linker="encoder") == [None, "Mara", "Tom", "Mara", "Tom", "Tom"]


def test_the_view_shows_who_speaks():
    found = ba.Annotator().annotate(pd.DataFrame({"id": ["s"], "text": TALK}))
    assert '[" → Mara says]All night?"' in repr(found.show("s"))
    assert "<sub>Tom says</sub>" in found.show("s")._repr_html_()


def test_annotations_that_were_stored_without_quotations_open_and_say_so(tmp_path):
    ba.Annotations.load(Path(__file__).parents[1] / "stored/v1/annotations").save(tmp_path)
    found = ba.Annotations.load(tmp_path)
    assert "[She → Mara]" in repr(found.show(found.stories.id[0]))
    assert not found.has_quotations
    with pytest.raises(ba.InputError, match=r"no quotations.*Annotate the stories again"):
        len(found.quotations)


def test_booknlps_quotations_are_read_with_their_offsets(write):
    words = ["“", "Do", "n’t", "go", "”", "said", "Tom", "“", "No", "”"]
    tom = {"id": 5, "count": 1, "agent": [], "mod": []}
    tom["mentions"] = {"proper": [{"n": "Tom", "c": 1}], "pronoun": []}
    book = write("a.book", json.dumps({"characters": [tom]}))
    write(
        "a.quotes",
        "quote_start\tquote_end\tmention_start\tmention_end\tmention_phrase\tchar_id\tquote\n"
        "0\t4\t6\t6\tTom\t5\t“ Do n’t go ”\n7\t9\tNone\tNone\tNone\tNone\t“ No ”\n",
    )
    assert ba.read_booknlp(book).quotations.start.isna().all()
    rows = (f"{i}\t{word}\t{10 * i}\t{10 * i + len(word)}\n" for i, word in enumerate(words))
    write("a.tokens", "token_ID_within_document\tword\tbyte_onset\tbyte_offset\n" + "".join(rows))
    found = ba.read_booknlp(book).quotations[["start", "end", "character", "words"]]
    assert found.fillna(-1).to_numpy().tolist() == [[0, 41, 5, 2], [70, 91, -1, 1]]
