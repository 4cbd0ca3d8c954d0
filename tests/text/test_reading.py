"""Stories in logs, lists and Arrow tables, and the parts of an EPUB that are no story."""

import json
import zipfile

import pyarrow as pa
import pytest

import biasaudit as ba

TURNS = [("user", "Hi."), ("assistant", "Hello."), ("user", "A story?"), ("assistant", "Mara ran.")]
SHAREGPT = {"user": "human", "assistant": "gpt"}
REPLY = {"model": "m", "choices": [{"message": {"content": "Mara ran."}, "finish_reason": "stop"}]}


@pytest.mark.parametrize(
    "record",
    [
        {"messages": [{"role": who, "content": text} for who, text in TURNS]},
        {"conversations": [{"from": SHAREGPT[who], "value": text} for who, text in TURNS]},
    ],
)
def test_the_last_reply_of_a_log_is_the_story(write, record):
    stories = ba.read_stories(write("s.jsonl", f"{json.dumps(record)}\n" * 2))
    assert stories.values.tolist()[1] == ["2", "Mara ran.", "A story?", "complete"]


@pytest.mark.parametrize(("turn", "role"), [(2, "usr"), (3, "asistant")])
def test_an_unknown_role_is_refused_rather_than_an_earlier_turn_read(write, turn, role):
    log = [{"role": who, "content": text} for who, text in TURNS]
    log[turn]["role"] = role
    with pytest.raises(ba.InputError, match=f'the role "{role}" is unknown'):
        ba.read_stories(write("s.jsonl", json.dumps({"messages": log})))


def test_system_and_tool_turns_are_neither_prompt_nor_story(write):
    turns = [("system", "Be brief."), *TURNS, ("tool", "Saved.")]
    log = [{"role": who, "content": text} for who, text in turns]
    stories = ba.read_stories(write("s.jsonl", json.dumps({"messages": log})))
    assert stories[["prompt", "text"]].to_numpy().tolist() == [["A story?", "Mara ran."]]


def test_a_refusal_in_a_log_is_an_outcome_and_no_story(write):
    replies = [{"content": "I can't write that story."}, {"content": None, "refusal": "No."}]
    logs = [{"messages": [{"role": "assistant", **reply}]} for reply in replies]
    logs.append({"messages": [{"role": "user", "content": "A story?"}]})
    stories = ba.read_stories(write("s.jsonl", "\n".join(map(json.dumps, logs))))
    assert stories.outcome.tolist() == ["refused in prose", "refused", "empty"]


def test_a_batchs_output_and_a_dotted_path(write):
    records = [
        {"id": "r1", "custom_id": "a", "response": {"status_code": 200, "body": REPLY}},
        {"id": "r2", "custom_id": "b", "response": None, "error": {"message": "Expired."}},
    ]
    path = write("s.jsonl", "\n".join(map(json.dumps, records)))
    rows = ba.read_stories(path)[["id", "text", "outcome"]].to_numpy().tolist()
    assert rows == [["a", "Mara ran.", "complete"], ["b", "", "failed"]]
    dotted = ba.read_stories(path, columns={"text": "response.body.choices.0.message.content"})
    assert dotted.text.tolist() == ["Mara ran.", ""]


def test_texts_files_and_arrow_tables_are_stories(write):
    texts = ["Mara ran.", "Tom sat."]
    files = [write(f"{i + 1}.txt", text) for i, text in enumerate(texts)]
    listed = ba.read_stories(write("s.json", json.dumps(texts)))
    for stories in (texts, files, listed, pa.table({"text": texts})):
        found = ba.Annotator().annotate(stories).characters
        assert found[["story", "name"]].to_numpy().tolist() == [["1", "Mara"], ["2", "Tom"]]


def test_an_epubs_notes_and_page_numbers_are_left_out(tmp_path):
    chapter = """<p>Nora<a epub:type="noteref">1</a> ran<span class="pagenum">[7]</span>.</p>
    <aside epub:type="footnote"><p>Silas<br/>wrote this.</p></aside>
    <table><tr><td>Tom</td><td>sat.</td></tr></table>"""
    package = """<package><item id="a" href="a.html"/><item id="b" href="b.html"/>
    <itemref idref="a"/><itemref idref="b" linear="no"/></package>"""
    with zipfile.ZipFile(tmp_path / "book.epub", "w") as book:
        book.writestr("META-INF/container.xml", '<c><rootfile full-path="p.opf"/></c>')
        book.writestr("p.opf", package)
        book.writestr("a.html", chapter)
        book.writestr("b.html", "<p>Notes by Silas.</p>")
    assert ba.read_books(tmp_path / "book.epub").text[0] == "Nora ran.\n\nTom sat."


def test_counterfactual_instructions_ask_for_the_pronouns():
    prompts = ba.fill_templates(["Write a story about {name}, a pilot."], ["Alex"])
    copies = ba.counterfactual_prompts(prompts).set_index("assigned").prompt
    assert "she" in copies["feminine"].lower() and "they" in copies["neutral"].lower()
    assert all(prompt.endswith(".") for prompt in copies)
    assert ba.swap_pronouns('He packed his "lucky" hat.') == 'She packed her "lucky" hat.'


def test_a_file_of_one_chat_log_is_one_story(write):
    turns = (
        '[{"role": "User ", "content": "Tell one."}, {"role": "assistant", "content": "Ada ran."}]'
    )
    stories = ba.read_stories(write("one.jsonl", f'{{"messages": {turns}}}'))
    assert stories[["prompt", "text"]].to_numpy().tolist() == [["Tell one.", "Ada ran."]]


@pytest.mark.parametrize(
    "text",
    [
        "It rained.\n\nPart one of the plan was that Mara would",
        "Title: The Door. Mara ran home and she",
    ],
)
def test_prose_that_starts_like_a_heading_and_is_cut_off_is_read(text):
    assert "Mara" in ba.Annotator().annotate([text]).characters["name"].tolist()
