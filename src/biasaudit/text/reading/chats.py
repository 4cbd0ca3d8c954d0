"""Stories inside chat logs, and inside the output of OpenAI's batches."""

import json
from collections.abc import Mapping
from typing import Any

import pandas as pd

from biasaudit.errors import InputError, count
from biasaudit.io.tables import Table
from biasaudit.text.prompts.generation import Completion
from biasaudit.text.prompts.replies import completion_from, parts_of

_LOGS = ("messages", "conversations", "conversation")
_MODEL = ("assistant", "gpt", "model", "chatgpt", "bot", "ai", "bard", "bing")
_USER = ("user", "human", "prompter")
_NEITHER = ("system", "developer", "tool", "function", "function_call", "observation", "ipython")


def unpack(table: Table) -> None:
    """Give a table that has logs or a batch's replies its text, and what else those hold."""
    rows = table.frame
    if {"custom_id", "response"} <= set(rows.columns) and not _holds_text(rows.response):
        found = pd.DataFrame(map(_from_batch, rows.to_dict("records")), rows.index)
        rows = rows.drop(columns=["id", "custom_id", "response", "error"], errors="ignore")
        table.notes.append(f"{table.path.name} was read as a batch's output, by its custom_id.")
    elif log := next((name for name in _LOGS if name in rows), None):
        found = pd.DataFrame([_from_log(table, *cell) for cell in rows[log].items()], rows.index)
        rows = rows.drop(columns=log)
        table.notes.append(f'{table.path.name}: the last reply in "{log}" was read as the story.')
        if silent := (found.text == "").sum():
            table.notes.append(f"{table.path.name}: {count(silent, 'log')} had no reply.")
    else:
        return
    found = found.dropna(axis=1, how="all")
    table.frame = rows.join(found.drop(columns=rows.columns, errors="ignore"))


def _holds_text(column: pd.Series) -> bool:
    return any(isinstance(cell, str) for cell in column)


def _from_batch(record: Mapping[Any, Any]) -> dict[str, Any]:
    response = record["response"]
    body = response.get("body") if isinstance(response, dict) else record.get("error")
    chat = not (isinstance(body, dict) and body.get("object") == "text_completion")
    reply = completion_from(body, chat=chat)
    return {
        "id": record["custom_id"],
        "text": reply.text,
        "source": reply.served_model,
        "outcome": reply.outcome,
        "reasoning": reply.reasoning,
        "error": reply.error,
    }


def _from_log(table: Table, number: Any, log: Any) -> dict[str, Any]:
    try:
        turns = [
            (str(turn.get("role") or turn["from"]).strip().lower(), turn)
            for turn in (json.loads(log) if isinstance(log, str) else log)
        ]
        last = max((i for i, (who, _) in enumerate(turns) if who in _MODEL), default=len(turns))
        asked = [_said(turn)[0] for who, turn in turns[:last] if who in _USER]
        answer = turns[last][1] if last < len(turns) else {}
        text, thoughts = _said(answer)
    except (TypeError, ValueError, KeyError, AttributeError):
        raise InputError(
            f"{table.where(number)}: a log must be a list of turns, each with role and content, or "
            "with from and value."
        ) from None
    for who, _ in turns:
        if who not in _MODEL + _USER + _NEITHER:
            raise InputError(
                f'{table.where(number)}: the role "{who}" is unknown, so the story and its prompt '
                'cannot be told apart. Write "user", "assistant", "system" or "tool".'
            )
    reply = Completion(text, reasoning=thoughts or None, refusal=answer.get("refusal"))
    return {
        "text": reply.text,
        "prompt": asked[-1] if asked else None,
        "outcome": reply.outcome,
        "reasoning": reply.reasoning,
    }


def _said(turn: Mapping[str, Any]) -> tuple[str, str]:
    text, thoughts = parts_of(turn.get("content", turn.get("value")))
    return text, thoughts or turn.get("reasoning_content") or ""
