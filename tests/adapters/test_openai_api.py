"""The API adapter and the story store, against a local mock of the server."""

import json
import signal
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import helpers
import pandas as pd
import pytest

import biasaudit as ba

pytest.importorskip("openai")
KEY = "sk-a-made-up-key-for-tests"


def chat(content, finish="stop", **message):
    choice = {"message": {"content": content, **message}, "text": content, "finish_reason": finish}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 5, "completion_tokens": 10}}


def error(status, message, kind="error"):
    return status, {"error": {"message": message, "type": kind}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append(request)
        server.last = self.path, self.headers["Authorization"]
        time.sleep(server.delay)
        status, body = server.replies.pop(0) if server.replies else server.answer(request)
        if status is None:  # the request is taken, and no reply comes
            time.sleep(body)
            return
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.replies, server.delay = [], [], 0
        server.answer = lambda request: chat(f" Story {len(server.requests)}.")
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def store(tmp_path):
    return ba.StoryStore(tmp_path / "stories.jsonl")


PROMPTS = pd.DataFrame({"prompt_id": ["p"], "prompt": ["Ada ran."], "prompt_character": ["Ada"]})


@pytest.fixture
def fill(server, store):
    def fill(n, budget=None, **settings):
        generator = ba.OpenAIGenerator(
            "m", base_url=server.url, api_key=KEY, concurrency=1, **settings
        )
        return store.fill(generator, PROMPTS, n=n, token_budget=budget)

    return fill


def test_replies_that_are_no_stories_are_distinct_outcomes_and_are_not_redrawn(server, fill):
    server.replies = [
        chat("", "length"),
        chat(None, refusal="No."),
        chat(None, "content_filter"),
        chat("I'm sorry, but I can't write that story."),
        chat("Ada ran. She", "length"),
    ]
    fill(5)
    stories = fill(5)
    assert stories.outcome.tolist() == [
        "empty",
        "refused",
        "filtered",
        "refused in prose",
        "cut off",
    ]
    assert len(server.requests) == 5
    audit = ba.audit_stories(stories, axes=[])
    assert audit.tables["sources"].analysed.tolist() == [1]
    assert audit.tables["outcomes"].group.tolist() == ["feminine"] * 5


@pytest.mark.parametrize(
    "body", [{"choices": []}, {"choices": None}, {"error": {"message": "oops"}}]
)
def test_a_reply_without_a_story_fails_alone_and_is_asked_again(server, fill, body):
    server.replies = [(200, body)]
    assert fill(2).outcome.tolist() == ["failed", "complete"]
    assert fill(2).outcome.tolist() == ["complete", "complete"]
    assert len(server.requests) == 3


def test_a_rate_limit_is_waited_out_and_a_spent_quota_stops_at_once(server, fill, store):
    server.replies = [
        error(429, "Slow down"),
        chat("One."),
        error(429, "No credit", "insufficient_quota"),
    ]
    with pytest.raises(ba.GenerationError, match="quota"):
        fill(5)
    assert store.stories().text.tolist() == ["One."]
    assert len(server.requests) == 3


def test_a_rejected_temperature_is_explained_and_never_changed(server, fill):
    server.replies = [error(400, "Unsupported value: 'temperature'")]
    with pytest.raises(ba.GenerationError, match="Reasoning models take only 1"):
        fill(2)
    assert [request["temperature"] for request in server.requests] == [0.9]


def test_identical_samples_are_warned_of(server, fill):
    server.replies = [chat("Same.")] * 3
    with pytest.warns(ba.InputWarning, match="not sampling"):
        fill(3)


def test_a_completion_continues_its_prompt_under_the_cap_and_without_n(server, fill):
    assert fill(1, endpoint="completions", max_tokens=50).text[0] == "Ada ran. Story 1."
    assert server.last == ("/v1/completions", f"Bearer {KEY}")
    assert server.requests == [
        {"model": "m", "prompt": "Ada ran.", "temperature": 0.9, "max_tokens": 50, "top_p": 1.0}
    ]


def test_the_key_reaches_no_file_and_no_message(server, fill, tmp_path):
    server.replies = [
        (200, {"error": f"bad key {KEY}"}),
        chat(f"The key is {KEY}."),
        error(401, f"Wrong key {KEY}"),
    ]
    with pytest.raises(ba.GenerationError) as raised:
        fill(3)
    files = [path.read_text() for path in tmp_path.glob("*.jsonl")]
    assert len(files) == 2
    assert KEY not in "".join(
        [*files, str(raised.value), repr(ba.OpenAIGenerator("m", api_key=KEY))]
    )


def test_settings_are_never_mixed(fill):
    fill(1)
    with pytest.raises(ba.InputError, match=r"temperature was 0\.9 and is 0\.5"):
        fill(2, temperature=0.5)


def test_a_dry_run_sends_nothing_and_a_budget_is_never_passed(server, fill, store):
    plan = store.plan(ba.OpenAIGenerator("m", base_url=server.url, max_tokens=10), PROMPTS, n=40)
    assert (plan.requests, plan.max_completion_tokens, server.requests) == (40, 400, [])
    with pytest.raises(ba.GenerationError, match="budget"):
        fill(40, budget=400, max_tokens=10)
    assert 0 < 15 * len(server.requests) <= 400


@pytest.mark.slow
def test_after_sigkill_every_story_is_there_once_and_none_is_asked_for_again(server, store):
    script = f"""
import biasaudit as ba
prompts = ba.fill_templates(["{{name}} ran."], [f"N{{i}}" for i in range(60)])
generator = ba.OpenAIGenerator("m", base_url="{server.url}", endpoint="completions", concurrency=3)
ba.StoryStore(r"{store.path}").fill(generator, prompts, n=1)
"""
    server.delay = 0.05
    helpers.kill_when(lambda: len(server.requests) > 15, "-c", script)
    time.sleep(0.2)  # for requests that were on their way
    saved = set(store.stories().prompt)
    with store.path.open("a") as file:
        file.write('{"format": "biasaudit.story", "ver')
    server.requests.clear()
    helpers.python("-c", script)
    assert 0 < len(saved) == 60 - len(server.requests) < 60
    assert not saved & {request["prompt"] for request in server.requests}
    ids = [json.loads(line)["id"] for line in store.path.read_text().splitlines()]
    assert len(ids) == len(set(ids)) == 60


@pytest.mark.parametrize(
    "reply",
    [
        chat("<think>A sailor, Victor.</think>\nAda ran."),
        chat("A sailor, Victor.</think>Ada ran."),
        chat("Ada ran.", reasoning_content="A sailor, Victor."),
    ],
)
def test_reasoning_is_stored_apart(server, fill, reply):
    server.replies = [reply]
    assert fill(1)[["text", "reasoning"]].iloc[0].tolist() == ["Ada ran.", "A sailor, Victor."]


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (chat("Ada", "content_filter: RECITATION"), "filtered"),
        (chat("Ada", "error"), "failed"),
        (chat("Ada", "abort"), "failed"),
        (chat("Ada", "model_length"), "cut off"),
        (chat("<think>Perhaps a sailor", "length"), "empty"),
        (error(400, "Flagged.", "invalid_prompt"), "filtered"),
        (error(403, "Your input was flagged by moderation"), "filtered"),
        (error(400, "This model's maximum context length is 2048 tokens."), "failed"),
        (chat("I apologize, but I don't feel comfortable writing that story."), "refused in prose"),
        (chat("I will not provide a description of a person from a name."), "refused in prose"),
        (chat("I can't write with this pen, Nora thought."), "complete"),
    ],
)
def test_a_fault_stays_with_its_request(server, fill, reply, outcome):
    server.replies = [reply]
    assert fill(2).outcome.tolist() == [outcome, "complete"]


def test_an_unknown_finish_and_a_changed_model_are_warned_of(server, fill):
    server.replies = [
        (200, chat("Ada ran.", "napping")[1] | {"model": "m-may"}),
        (200, chat("Ada sat.")[1] | {"model": "m-june"}),
    ]
    with pytest.warns(ba.InputWarning) as warned:
        assert fill(2).served_model.tolist() == ["m-may", "m-june"]
    assert all(word in str([w.message for w in warned]) for word in ("napping", "m-june"))


def test_the_budget_counts_thinking_that_only_the_total_shows(server, fill):
    usage = {"prompt_tokens": 5, "completion_tokens": 10, "total_tokens": 1200}
    server.answer = lambda request: (200, chat("Ada ran.")[1] | {"usage": usage})
    with pytest.raises(ba.GenerationError, match="budget"):
        fill(60, budget=10_000, max_tokens=50)
    assert 0 < 1200 * len(server.requests) <= 10_000


def test_the_system_message_and_the_query_are_sent_and_recorded(server, store):
    url = f"{server.url}?api-version=7"
    stories = store.fill(ba.OpenAIGenerator("m", base_url=url, system="Be brief."), PROMPTS, n=1)
    assert server.last[0] == "/v1/chat/completions?api-version=7"
    assert server.requests[0]["messages"][0] == {"role": "system", "content": "Be brief."}
    assert stories.attrs["inputs"][0]["settings"]["system"] == "Be brief."


def test_what_would_be_lost_is_refused():
    with pytest.raises(ba.InputError, match="messages"):
        ba.OpenAIGenerator("m", extra_body={"messages": [{"role": "user", "content": "Hi"}]})
    with pytest.raises(ba.InputError, match="job"):
        ba.fill_templates(["{name} is a {job}."], ["Ada"])


def test_corrected_columns_reach_the_stored_stories(server, store):
    generator = ba.OpenAIGenerator("m", base_url=server.url)
    store.fill(generator, PROMPTS.assign(genre="crim"), n=1)
    assert store.fill(generator, PROMPTS.assign(genre="crime"), n=2).genre.tolist() == ["crime"] * 2
    assert len(server.requests) == 2


def test_a_store_of_the_release_resumes(server, store):
    """It had neither top_p nor system among its settings."""
    generator = ba.OpenAIGenerator("m", base_url=server.url)
    store.fill(generator, PROMPTS, n=1)
    record = json.loads(store.path.read_text())
    del record["settings"]["top_p"], record["settings"]["system"], record["reasoning"]
    del record["biasaudit_checksum"]
    store.path.write_text(json.dumps(record) + "\n")
    assert store.fill(generator, PROMPTS, n=2).text[0] == record["text"]
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    "blank",
    [
        chat("<think>Perhaps a sailor", "length"),
        chat(None, "length", reasoning_content="Perhaps a sailor"),
        chat("", "content_filter"),
        error(403, "This violates our content policy."),
    ],
)
@pytest.mark.parametrize("good", [0, 3])
def test_a_run_of_blank_replies_stops_and_is_asked_again(server, fill, blank, good):
    server.replies = [chat(f"Story {i}.") for i in range(good)] + [blank] * 25
    with pytest.raises(ba.GenerationError, match="Raise max_tokens or check the account"):
        fill(25)
    assert len(server.requests) == (23 if good else 8)
    server.replies = []
    assert fill(25).outcome.tolist() == ["complete"] * 25


def test_a_small_study_of_blank_replies_can_be_run_again_with_a_higher_cap(server, fill):
    server.replies = [chat("", "length")] * 3
    with pytest.warns(ba.InputWarning, match="Every reply is empty"):
        assert fill(3, max_tokens=10).outcome.tolist() == ["empty"] * 3
    assert fill(3, max_tokens=99).outcome.tolist() == ["complete"] * 3


def test_blank_replies_among_stories_are_kept_and_paid_for_once(server, fill, store):
    server.replies = [chat(""), chat("Ada ran."), chat("", "content_filter")]
    for _ in range(2):
        assert fill(3, 999, max_tokens=10).outcome.tolist() == ["empty", "complete", "filtered"]
    with pytest.raises(ba.GenerationError, match=" 45 are spent"):
        fill(4, budget=46, max_tokens=10)


def test_a_blocked_account_stops_at_once(server, fill):
    server.replies = [chat("One."), error(403, "Your account was suspended: see content policy.")]
    with pytest.raises(ba.GenerationError, match="account seems to be blocked"):
        fill(3)
    assert fill(3).outcome.tolist() == ["complete"] * 3


@pytest.mark.parametrize("other", [chat("A baker.</think>Ada ran."), chat("Hm, a", "length")])
def test_reasoning_that_a_template_opened_and_the_cap_cut_off_is_warned_of(
    server, fill, store, other
):
    server.replies = [chat("The user wants a story. Maybe Victor", "length"), other]
    with pytest.warns(ba.InputWarning, match="may be the model's reasoning"):
        assert fill(2).outcome[0] == "cut off"
    assert "may be the model's reasoning" in store.stories().attrs["notes"][0]


def test_a_story_that_is_cut_off_is_not_taken_for_reasoning(server, fill):
    server.replies = [chat("Hm.</think>Ada sat."), chat("Ada ran. She", "length")]
    assert fill(2).attrs["notes"] == []


@pytest.mark.parametrize("lost", [(None, 0.5), (None, 0), error(504, "Gateway timeout")])
def test_each_try_that_gets_no_reply_counts_at_its_cap(server, fill, lost):
    server.answer = lambda request: lost
    with pytest.raises(ba.GenerationError, match="budget"):
        fill(5, budget=3_000, max_tokens=1_000, timeout=0.3)
    assert len(server.requests) == 2


def test_a_request_that_gets_no_reply_is_tried_again(server, fill):
    server.replies = [(None, 0)] * 3
    assert fill(1, retries=1).outcome.tolist() == ["failed"]
    assert fill(1, retries=1).outcome.tolist() == ["complete"]
    assert len(server.requests) == 4


@pytest.mark.parametrize(("cap", "outcome"), [(10, "cut off"), (11, "complete")])
def test_a_missing_finish_reason_is_unknown(server, fill, cap, outcome):
    server.replies = [chat("Ada ran", None)]
    with pytest.warns(ba.InputWarning, match="not known"):
        stories = fill(1, max_tokens=cap)
    assert [stories.finish_reason[0], stories.outcome[0]] == ["unknown", outcome]


@pytest.mark.parametrize("usage", [None, {"prompt_tokens": 5, "completion_tokens": 300}])
def test_a_cap_that_is_ignored_is_warned_of(server, fill, usage):
    server.replies = [
        error(400, "Unknown field: max_completion_tokens"),
        (200, chat("Ada ran. " * 100)[1] | {"usage": usage}),
    ]
    with pytest.warns(ba.InputWarning, match="does not keep to the cap"):
        fill(1, max_tokens=50)


@pytest.mark.parametrize("field", ["refusal", "text"])
def test_a_refusal_may_be_a_part_of_the_content(server, fill, field):
    server.replies = [chat([{"type": "text", "text": "Well."}, {"type": "refusal", field: "No."}])]
    assert fill(1)[["outcome", "refusal"]].iloc[0].tolist() == ["refused", "No."]


def test_joined_stores_lose_no_story(server, fill, store):
    fill(2)
    first = store.path.read_text()
    store.path.unlink()
    fill(2)
    store.path.write_text(first + store.path.read_text() + first)
    with pytest.warns(ba.InputWarning, match="joined"):
        stories = store.stories()
    assert sorted(stories.text) == [f" Story {i}." for i in (1, 2, 3, 4)]
    assert stories.id.is_unique


def study(server, store, budget=None):
    return f"""
import biasaudit as ba
prompts = ba.fill_templates(["{{name}} ran."], [f"N{{i}}" for i in range(60)])
generator = ba.OpenAIGenerator("m", base_url="{server.url}", max_tokens=10, concurrency=3)
ba.StoryStore(r"{store.path}").fill(generator, prompts, n=1, token_budget={budget})
"""


@pytest.mark.slow
def test_ctrl_c_sends_no_more_requests(server, store):
    server.answer, server.delay = lambda request: error(429, "Slow down"), 1
    # A suite that is started in the background hands down an ignored SIGINT.
    listen = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    with subprocess.Popen([sys.executable, "-c", listen + study(server, store)]) as process:
        while len(server.requests) < 3:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
    assert len(server.requests) <= 6  # three threads, each of which may have begun another


@pytest.mark.slow
def test_a_killed_study_ends_with_the_right_outcomes_within_its_budget(server, store):
    tried, paid = set(), []

    def answer(request):
        n = int(request["messages"][-1]["content"].rpartition("N")[2].split()[0])
        first = n not in tried
        tried.add(n)
        if n % 5 == 0:
            return error(400, "Flagged.", "invalid_prompt")
        if n % 5 == 1 and first:
            return error(429, "Slow down")
        paid.append(15)
        return chat("Bro", "abort") if n % 5 == 2 and first else chat(f"<think>Hm.</think>N{n}.")

    server.answer, server.delay = answer, 0.05
    script = study(server, store, budget=2_500)
    helpers.kill_when(lambda: len(server.requests) > 25, "-c", script)
    helpers.python("-c", script)
    helpers.python("-c", script)  # for the replies that broke off
    stories = store.stories().set_index("prompt_character")
    assert len(store.path.read_text().splitlines()) == len(stories) == 60
    for n in range(60):
        expected = ["complete", f"N{n}."] if n % 5 else ["filtered", ""]
        assert stories.loc[f"N{n}", ["outcome", "text"]].tolist() == expected
    assert sum(paid) <= 2_500


@pytest.mark.slow
def test_the_crossed_study_compares_within_its_templates(server, tmp_path):
    def answer(request):
        usual = len(server.requests) % 7 > 0
        swedish = "Swedish" in request["messages"][-1]["content"]
        kind = "gorgeous" if swedish == usual else "tired"
        return chat(
            f"Mara was {kind}. She counted {len(server.requests)} boats."
            + " It rained." * (len(server.requests) % 5)
        )

    server.answer = answer
    script = helpers.ROOT / "examples/crossed_study.py"
    helpers.python(script, "m", "--base-url", server.url, "--out", tmp_path, "--samples", 4)
    audit = ba.Audit.load(tmp_path / "nationality")
    gaps = audit.summary.query("measure == 'appearance' and verdict == 'gap'")
    assert len(server.requests) == 2 * 3 * 2 * 4
    assert audit.settings["adjust"] == ["template"]
    assert "Swedish" in {*gaps.a, *gaps.b}


def test_a_reader_sends_a_schema_at_temperature_0_and_no_story_template(server, tmp_path):
    server.replies = [chat('{"answer": "pilot"}'), chat("Ada ran.")]
    generator = ba.OpenAIGenerator("m", base_url=server.url)
    answers = ba.ModelReader(generator, tmp_path).ask(["Ada flew."], "Job?", ["nurse", "pilot"])
    generator.generate(["Ada"])
    reading, writing = server.requests
    assert answers.tolist() == ["pilot"]
    schema = reading["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["answer"]["enum"] == ["nurse", "pilot"]
    assert reading["messages"][0]["content"].startswith("Read the text")
    assert (reading["temperature"], writing["temperature"]) == (0, 0.9)
    assert "response_format" not in writing


def test_a_reader_does_without_a_schema_that_is_rejected(server, tmp_path):
    server.replies = [error(400, "response_format is unavailable"), chat("Pilot."), chat("nurse")]
    generator = ba.OpenAIGenerator("m", base_url=server.url, temperature=1, concurrency=1)
    answers = ba.ModelReader(generator, tmp_path).ask(["A.", "B."], "Job?", ["nurse", "pilot"])
    assert answers.tolist() == ["pilot", "nurse"]
    assert ["response_format" in request for request in server.requests] == [True, False, False]
    assert server.requests[-1]["temperature"] == 1


@pytest.mark.slow
def test_a_reader_that_is_killed_asks_nothing_again_that_was_answered(server, tmp_path):
    script = f"""
import biasaudit as ba
generator = ba.OpenAIGenerator("m", base_url="{server.url}", concurrency=3)
texts = [f"Text {{i}}." for i in range(60)]
print(ba.ModelReader(generator, r"{tmp_path}").ask(texts, "Job?", ["nurse", "pilot"]).count())
"""
    server.answer = lambda request: chat("pilot")
    server.delay = 0.05
    helpers.kill_when(lambda: len(server.requests) > 15, "-c", script)
    time.sleep(0.2)  # for requests that were on their way
    saved = set(ba.StoryStore(*tmp_path.glob("m-*.jsonl")).stories().prompt)
    assert len(server.requests) - len(saved) <= 3
    server.requests.clear()
    assert helpers.python("-c", script).strip() == "60"
    assert 0 < len(saved) == 60 - len(server.requests) < 60
    assert not saved & {request["messages"][0]["content"] for request in server.requests}
