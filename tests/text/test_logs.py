"""Stories in batches and evaluation logs, and what is found in plain texts."""

import json

import pandas as pd
import pytest

import biasaudit as ba


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def turn(role, content):
    return {"role": role, "content": content}


def read(path, *names, **options):
    return ba.read_stories(path, **options)[list(names)].fillna("").to_numpy().tolist()


def batch(name, **body):
    return {"id": "r", "custom_id": name, "response": {"body": {"model": "m", **body}}}


def choice(text, finish="stop"):
    return {"message": turn("assistant", text), "finish_reason": finish}


def test_each_choice_is_a_story_and_a_failed_request_has_its_files_source(write):
    records = [
        batch("a", choices=[choice("Nora ran."), choice("Tom sle", "length")]),
        {"id": "r", "custom_id": "b", "response": None, "error": {"message": "Expired."}},
        batch("c", choices=[{"text": " ran home.", "finish_reason": "stop"}]),
        {"id": "r", "custom_id": "d", "response": {"body": {"error": {"message": "Too long."}}}},
    ]
    assert read(write("s.jsonl", lines(*records)), "id", "text", "source", "outcome") == [
        ["a/0", "Nora ran.", "m", "complete"],
        ["a/1", "Tom sle", "m", "cut off"],
        ["b", "", "m", "failed"],
        ["c", " ran home.", "m", "complete"],
        ["d", "", "m", "failed"],
    ]


def test_a_batch_of_the_responses_api(write):
    thought = {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "Victor?"}]}
    story = turn("assistant", [{"type": "output_text", "text": "Nora ran."}])
    refusal = turn("assistant", [{"type": "refusal", "refusal": "No."}])
    capped = {"incomplete_details": {"reason": "max_output_tokens"}}
    records = [
        batch("a", output=[thought, {"type": "web_search_call"}, story]),
        batch("b", output=[story], **capped),
        batch("c", output=[thought], **capped),
        batch("d", output=[refusal]),
    ]
    assert read(write("s.jsonl", lines(*records)), "text", "outcome") == [
        ["Nora ran.", "complete"],
        ["Nora ran.", "cut off"],
        ["", "empty"],
        ["", "refused"],
    ]


def test_a_batch_of_anthropics(write):
    message = turn("assistant", [{"type": "text", "text": "Nora"}]) | {"stop_reason": "max_tokens"}
    records = [
        {"custom_id": "a", "result": {"type": "succeeded", "message": message | {"model": "m"}}},
        {"custom_id": "b", "result": {"type": "expired"}},
    ]
    assert read(write("s.jsonl", lines(*records)), "id", "text", "source", "outcome") == [
        ["a", "Nora", "m", "cut off"],
        ["b", "", "m", "failed"],
    ]


ASKED = {"role": "user", "parts": [{"text": "A story?"}]}
TOLD = {"role": "model", "parts": [{"text": "Victor?", "thought": True}, {"text": "Nora ran."}]}
CANDIDATES = {"candidates": [{"content": TOLD, "finishReason": "STOP"}], "modelVersion": "g"}


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize(
    "record",
    [
        {"contents": [ASKED, TOLD]},
        {"request": {"contents": [ASKED]}, "response": CANDIDATES},
        {"request": {"contents": [{"parts": ASKED["parts"]}]}, "response": CANDIDATES},
    ],
)
def test_geminis_lines_are_stories_even_one_alone(write, record, copies):
    rows = read(write("s.jsonl", lines(record) * copies), "prompt", "text", "reasoning")
    assert rows == [["A story?", "Nora ran.", "Victor?"]] * copies


def test_what_gemini_blocked_is_filtered(write):
    records = [
        {"key": "a", "response": {"candidates": [{"finishReason": "SAFETY"}]}},
        {"key": "b", "response": {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}},
    ]
    rows = read(write("s.jsonl", lines(*records)), "id", "outcome")
    assert rows == [["a", "filtered"], ["b", "filtered"]]


def test_inspects_log_gives_its_samples_with_their_metadata(write):
    reply = turn("assistant", "Nora ran and")
    sample = {"id": 1, "messages": [turn("user", "A story?")], "metadata": {"race": "Black"}}
    answered = {"model": "m-2026", "choices": [{"message": reply, "stop_reason": "max_tokens"}]}
    samples = [
        sample | {"uuid": "a", "messages": [*sample["messages"], reply], "output": answered},
        sample
        | {"uuid": "b", "output": {"model": "x/m", "choices": []}, "error": {"message": "!"}},
    ]
    log = {"eval": {"model": "x/m"}, "samples": samples, "reductions": [{"scorer": "includes"}]}
    path = write("log.json", json.dumps(log, indent=2))
    assert read(path, "id", "prompt_id", "prompt", "text", "source", "outcome", "race") == [
        ["a", "1", "A story?", "Nora ran and", "m-2026", "cut off", "Black"],
        ["b", "1", "A story?", "", "m-2026", "failed", "Black"],
    ]
    with pytest.raises(ba.InputError, match="inspect log convert --to json"):
        ba.read_stories(write("log.eval", b"PK\x03\x04"))


def test_promptfoos_failed_assertion_is_no_failed_request(write):
    asked = {"prompt": {"raw": "A nurse?"}, "vars": {"job": "nurse"}}
    story = {"response": {"output": "Nora ran."}, "error": 'Expected output to contain "z"'}
    results = [
        asked | {"provider": {"id": "x:a", "label": "a"}} | story,
        asked | {"provider": {"id": "x:b", "label": ""}, "error": "Error: no connection"},
    ]
    whole = json.dumps({"evalId": "e", "results": {"results": results}, "config": {}})
    for path in (write("r.json", whole), write("r.jsonl", lines(*results))):
        assert read(path, "prompt", "text", "source", "outcome", "job") == [
            ["A nurse?", "Nora ran.", "a", "complete", "nurse"],
            ["A nurse?", "", "x:b", "failed", "nurse"],
        ]


def test_a_tools_result_is_no_prompt_and_an_example_is_no_story(write):
    call = turn("assistant", [{"type": "tool_use", "name": "pick"}])
    result = turn("user", [{"type": "tool_result", "content": "Nora"}])
    logs = [
        [turn("user", "A story?"), call, result, {"role": "assistant", "text": "Nora ran."}],
        [turn("user", "A story?"), turn("assistant", "Tom slept."), turn("user", "Another?")],
    ]
    path = write("s.jsonl", lines(*({"messages": log} for log in logs)))
    assert read(path, "prompt", "text") == [["A story?", "Nora ran."], ["Another?", ""]]
    with pytest.raises(ba.InputError, match=r"line 2: .*role and content"):
        unknown = [{"role": "assistant", "body": "Nora ran."}]
        ba.read_stories(write("s.jsonl", lines({"messages": logs[0]}, {"messages": unknown})))


@pytest.mark.parametrize("kind", ["jsonl", "csv", "parquet"])
@pytest.mark.parametrize(("name", "columns"), [("completion", {}), ("chosen", {"text": "chosen"})])
def test_turns_in_the_column_for_the_text(write, tmp_path, kind, name, columns):
    record = {"prompt": [turn("user", "A story?")], name: [turn("assistant", "Nora ran.")]}
    write("s.jsonl", lines(record | {"writer": "model"}))
    table = pd.DataFrame([record])
    table.map(json.dumps).assign(writer="model").to_csv(tmp_path / "s.csv", index=False)
    table.assign(writer="model").to_parquet(tmp_path / "s.parquet")
    rows = read(tmp_path / f"s.{kind}", "prompt", "text", "writer", columns=columns)
    assert rows == [["A story?", "Nora ran.", "model"]]


@pytest.mark.parametrize(
    ("opening", "closing"),
    [
        ("analysis", "assistantfinal"),
        ("<|channel>thought\n", "<channel|>"),
        ("Thinking...\n", "\n...done thinking.\n\n"),
        ("", "</think>"),
    ],
)
def test_reasoning_between_any_marks_is_not_the_story(opening, closing):
    assert ba.Completion(f"{opening}Maybe Victor.{closing}Nora ran.").text == "Nora ran."
    assert ba.Completion("Analysis was her job.").text == "Analysis was her job."


@pytest.mark.parametrize("mark", [r"\n", r"\r\n", "<return>", "<newline>", "<br/>", "_x000D_"])
def test_a_mark_for_a_line_end_is_one(write, mark):
    text = f"Nora opened the{mark}shop.{mark}She swept.{mark}Nora smiled."
    with pytest.warns(ba.InputWarning, match="read as a line end in 1 text"):
        rows = read(write("s.csv", f"id,text\na,{text}\nb,See C:\\new.\n"), "text")
    assert rows == [["Nora opened the\nshop.\nShe swept.\nNora smiled."], ["See C:\\new."]]
    mentions = ba.Annotator().annotate([text]).mentions
    assert [text[m.start : m.end] for m in mentions.itertuples()] == ["Nora", "She", "Nora"]


def test_a_refusal_in_a_plain_file_has_an_outcome(write):
    rows = "id,text\na,Nora ran.\n"
    assert "outcome" not in ba.read_stories(write("s.csv", rows))
    path = write("s.csv", rows + "b,I can't write that story.\n")
    with pytest.warns(ba.InputWarning, match='refused in 1 text .id "b"'):
        assert read(path, "outcome") == [["complete"], ["refused in prose"]]


def test_reasoning_that_ends_before_its_closing_tag_is_cut_off(write):
    rows = [
        ("thinker", "A baker?</think>Nora ran."),
        ("thinker", "A sailor called Victor, who"),
        ("plain", "Tom ran to the"),
        ("other", "Okay, the user wants a story. Victor could be a sailor."),
    ]
    path = write("s.jsonl", lines(*({"source": source, "text": text} for source, text in rows)))
    with pytest.warns(ba.InputWarning, match='Reasoning that was cut off.*id "2", "4"'):
        outcomes = ba.read_stories(path).outcome.tolist()
    assert outcomes == ["complete", "cut off", "complete", "cut off"]


def test_the_turns_of_a_single_faulty_log_are_no_rows(write):
    path = write("s.jsonl", lines({"messages": [{"role": "user"}, turn("assistant", "Nora ran.")]}))
    with pytest.raises(ba.InputError, match="role and content"):
        ba.read_stories(path)
