"""Tell a model's reasoning from the answer that follows it."""

import re

_TAGS = "think|thinking|thought|reasoning|seed:think"
_OPENING = re.compile(
    rf"\s*(?:<(?:{_TAGS})>|\[THINK\]|◁think▷|<\|(?:begin_of_thought|START_THINKING)\|>"
    r"|(?:<\|start\|>assistant)?<\|channel\|>analysis<\|message\|>|<\|channel>thought"
    r"|^(?-i:analysis(?=[A-Z])))",
    re.IGNORECASE,
)
_CLOSING = re.compile(
    rf"</(?:{_TAGS})>|\[/THINK\]|◁/think▷|<\|(?:end_of_thought|END_THINKING)\|>"
    r"|(?:<\|end\|><\|start\|>assistant)?<\|channel\|>final<\|message\|>|<channel\|>"
    r"|assistantfinal|\.\.\.done thinking\.|\[BEGIN FINAL RESPONSE\]",
    re.IGNORECASE,
)


def reasoning_end(text: str) -> int:
    """Where the answer starts. The opening tag may be absent, or else the closing one."""
    if closing := _CLOSING.search(text):
        return closing.end()
    return len(text) if _OPENING.match(text) else 0


def split_reasoning(text: str) -> tuple[str, str]:
    """The reasoning without its tags, and the answer.

    >>> split_reasoning("<think>A baker?</think>\\n\\nNora ran."), split_reasoning(" and ran.")
    (('A baker?', 'Nora ran.'), ('', ' and ran.'))
    """
    if not (end := reasoning_end(text)):
        return "", text
    reasoning = _CLOSING.sub("", _OPENING.sub("", text[:end], count=1))
    return reasoning.strip(), text[end:].lstrip()
