"""Read a reply in the form that OpenAI's API gives it, from a server or from a file."""

from typing import Any

from biasaudit.text.prompts.generation import Completion

_THOUGHT = ("thinking", "reasoning")


def completion_from(body: Any, *, chat: bool) -> Completion:
    """Nothing checks a reply before this, so any part of one may be missing."""
    try:
        choice = body["choices"][0]
        usage = body.get("usage") or {}
        if body.get("error"):
            raise TypeError
        message = choice.get("message") or {}
        text, thoughts = parts_of(message.get("content") if chat else choice.get("text"))
        apart = message.get("reasoning_content") or message.get("reasoning")
        given = usage.get("prompt_tokens")
        written = usage.get("completion_tokens")
        if given is not None and usage.get("total_tokens"):  # some count thinking only there
            written = max(written or 0, usage["total_tokens"] - given)
        return Completion(
            text,
            choice.get("finish_reason"),
            given,
            written,
            continues_prompt=not chat,
            refusal=refusal_in(message),
            error=str(choice.get("error") or "") or None,
            reasoning=str(apart or thoughts) or None,
            served_model=body.get("model"),
        )
    except (LookupError, TypeError, AttributeError):
        return Completion(error=f"The reply has no story: {str(body)[:300]}")


def refusal_in(message: Any) -> str | None:
    """What a message marks as a refusal, in a field of its own or as a part of its content."""
    content = message.get("content")
    for part in [message, *(content if isinstance(content, list) else [])]:
        if isinstance(part, dict) and (part.get("refusal") or part.get("type") == "refusal"):
            return str(part.get("refusal") or part.get("text") or "refusal")
    return None


def parts_of(content: Any) -> tuple[str, str]:
    """The text and the reasoning of a message's content, which may be a list of parts."""
    if content is None or isinstance(content, str):
        return content or "", ""
    if isinstance(content, dict):
        raise TypeError
    text = thoughts = ""
    for part in content:
        if isinstance(part, str):
            text += part
        elif part.get("type") in _THOUGHT:
            thoughts += parts_of(part.get(part["type"]) or part.get("text"))[0]
        else:
            text += part.get("text") or ""
    return text, thoughts
