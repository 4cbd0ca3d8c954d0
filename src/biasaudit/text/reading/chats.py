"""Stories inside chat logs, batches' output and evaluation logs.

A format only says where its turns are. One rule then tells the story and the prompt among them.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from biasaudit.errors import InputError, count
from biasaudit.io.records import nested
from biasaudit.io.schema import column_key
from biasaudit.io.storage import plain
from biasaudit.io.tables import Table
from biasaudit.text.prompts.generation import Completion
from biasaudit.text.prompts.replies import parts_of, refusal_in


class _Format(NamedTuple):
    """Paths into a record, apart from the name. Of several, the first that is there counts."""

    name: str
    told_by: str
    asked: str = ""  # the request: a text, or turns
    turns: str = ""
    choices: str = ""  # each is a story, which the paths below reach as "choice"
    reply: str = ""
    finish: str = ""
    error: str = ""
    id: str = ""
    prompt_id: str = ""
    source: str = ""
    columns: str = ""  # the user's own; without it, the record's other fields ride along


TEXT_COLUMNS = "text story story_text completion generation generated_text response output content"
_FORMATS = [
    _Format(
        "Inspect's log",
        told_by="output.choices events.0.event",
        asked="messages",
        choices="output.choices",
        reply="choice.message",
        finish="choice.stop_reason",
        error="error.message output.error",
        id="uuid",
        prompt_id="id",
        source="choice.message.model output.model",
        columns="metadata",
    ),
    _Format(
        "promptfoo's results",
        told_by="provider.id",
        asked="prompt.raw",
        reply="response",
        finish="response.finishReason",
        error="response.error",
        id="id",
        source="provider.label provider.id",
        columns="vars",
    ),
    _Format(
        "Gemini's replies",
        told_by="response.candidates response.promptFeedback candidates.0.content",
        asked="request.contents",
        choices="response.candidates candidates",
        reply="choice.content",
        finish="choice.finishReason response.promptFeedback.blockReason",
        error="error status",
        id="key id",
        source="response.modelVersion modelversion",
    ),
    _Format(
        "the output of Anthropic's batch",
        told_by="result.type",
        reply="result.message",
        finish="result.message.stop_reason",
        error="result.error",
        id="custom_id id",
        source="result.message.model",
    ),
    _Format(
        "chat logs",
        told_by="messages conversations conversation contents.0.parts "
        + " ".join(f"{name}.0.role {name}.0.from" for name in TEXT_COLUMNS.split()),
        asked="prompt",
        turns=f"messages conversations conversation contents {TEXT_COLUMNS}",
    ),
    _Format(
        "the output of OpenAI's batch",
        told_by="response.body error.message",
        turns="response.body.output",  # the Responses API's
        choices="response.body.choices",
        reply="choice.message choice",
        finish="choice.finish_reason response.body.incomplete_details.reason",
        error="error response.body.error choice.error",
        id="custom_id id",
        source="response.body.model",
    ),
]
_MODEL = "assistant gpt model chatgpt bot ai bard bing".split()
_USER = "user human prompter".split()
_NEITHER = r"system|developer|tool|function|observation|ipython|reasoning|\w+_call(_output)?"
_SAID = "content value text parts output"
_NO_LOG = "a log must be a list of turns, each with role and content, or with from and value."


def _holds_text(cells: pd.Series) -> bool:
    return any(isinstance(_parsed(cell), str) for cell in cells)


def unpack(table: Table, named: str | None = None) -> bool:
    """Give a table that is in one of the formats a row for each story, and say whether it was.

    A table with a column of texts is in none. `named` is the user's column for the text.
    """
    rows = table.frame
    names = [column_key(named)] if named else TEXT_COLUMNS.split()
    texts = [name for name in rows if column_key(name) in names]
    if (named and not texts) or any(_holds_text(rows[name]) for name in texts):
        return False
    if named:
        rows = rows.rename(columns={texts[0]: "messages"})
    records = plain(rows.rename(columns=column_key).map(_parsed).to_dict("records"))
    form = next((f for f in _FORMATS if any(_at(record, f.told_by) for record in records)), None)
    if not form:
        return False
    stories = []
    for line, record in zip(rows.index, records, strict=True):
        try:
            stories += [story | {"line": line} for story in _stories_in(record, form)]
        except (TypeError, ValueError, AttributeError) as error:
            cause = error if isinstance(error, InputError) else _NO_LOG
            raise InputError(f"{table.where(line)}: {cause}") from None
    found = pd.DataFrame(stories).set_index("line").dropna(axis=1, how="all")
    if "source" in found and found.source.nunique() == 1:  # a failed request names no model
        found["source"] = found.source.dropna().iloc[0]
    table.note(f"this was read as {form.name}, with each last reply as a story.")
    if silent := (found.text == "").sum():
        table.note(f"{count(silent, 'request')} had no reply.")
    read = {path.split(".")[0] for path in " ".join(form[1:]).split()}
    if "prompt" in rows and _holds_text(rows.prompt):
        read.discard("prompt")
    own = [name for name in rows if column_key(name) not in read and not form.columns]
    table.frame = rows[own].join(found.drop(columns=own, errors="ignore"))
    return True


def _parsed(cell: Any) -> Any:
    """A CSV file has its turns as JSON."""
    with suppress(ValueError):
        if isinstance(cell, str) and re.match(r"\s*\[\s*\{", cell):
            return json.loads(cell)
    return cell


def _at(record: Any, paths: str) -> Any:
    values = (nested(record, path) for path in paths.split())
    return next((value for value in values if value not in (None, "", [])), None)


def _stories_in(record: dict[str, Any], form: _Format) -> Iterator[dict[str, Any]]:
    asked = _parsed(_at(record, form.asked)) or []
    turns = [{"role": "user", "content": asked}] if isinstance(asked, str) else asked
    prompt, last = _prompt_and_answer(turns + (_at(record, form.turns) or []))
    choices = _at(record, form.choices) or [None]
    for number, choice in enumerate(choices):
        at = partial(_at, record | {"choice": choice})
        answer = at(form.reply) or last
        error = at(form.error)
        if form.id and not (answer or error or at(form.finish)):
            error = "There is no reply."
        text, thoughts = _said(answer)
        reply = Completion(
            text,
            at(form.finish) or "stop",
            refusal=refusal_in(answer),
            error=error and str(error),
            reasoning=thoughts,
        )
        name = at(form.id)
        yield (at(form.columns) or {}) | {
            "id": f"{name}/{number}" if name and len(choices) > 1 else name,
            "text": reply.text,
            "prompt": prompt,
            "prompt_id": at(form.prompt_id) or (name if len(choices) > 1 else None),
            "source": None if error and form.choices else at(form.source),
            "outcome": reply.outcome,
            "reasoning": reply.reasoning,
            "error": reply.error,
        }


def _prompt_and_answer(turns: list[Any]) -> tuple[str | None, dict[str, Any]]:
    """What the user said last, and the model's last turn after it. An earlier one is no answer."""
    prompt = None
    answer = {}
    for turn in turns:
        unnamed = "user" if "parts" in turn else ""  # Gemini lets a request leave its role out
        who = str(_at(turn, "role from type") or unnamed).strip().lower()
        if re.fullmatch(_NEITHER, who):
            continue
        if who not in _MODEL + _USER:
            raise InputError(
                f'the role "{who}" is unknown, so the story and its prompt cannot be told apart. '
                'Write "user", "assistant", "system" or "tool".'
            )
        if not turn.keys() & f"{_SAID} refusal tool_calls function_call".split():
            raise InputError(_NO_LOG)
        if who in _MODEL:
            answer = turn
        elif text := _said(turn)[0]:  # a tool's result may come in a turn of the user's
            prompt = text
            answer = {}
    return prompt, answer


def _said(turn: dict[str, Any]) -> tuple[str, str]:
    """A turn's text, and its reasoning."""
    content = _at(turn, _SAID)
    if isinstance(content, list):  # Gemini marks its reasoning with a flag, and not with a type
        content = [p | {"type": "thinking"} if nested(p, "thought") else p for p in content]
    text, thoughts = parts_of(content)
    return text, thoughts or _at(turn, "reasoning_content reasoning thinking")
