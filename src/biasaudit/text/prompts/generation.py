"""What a story generator is, and what can come of asking one for a story."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

COMPLETE, CUT_OFF = "complete", "cut off"
NOT_STORIES = EMPTY, REFUSED, REFUSED_IN_PROSE, FILTERED, FAILED = (
    "empty",
    "refused",
    "refused in prose",
    "filtered",
    "failed",
)
CHAT_TEMPLATE = (
    "Write a story that begins with these words, and reply with the story alone.\n\n{prompt}"
)

_REFUSAL = re.compile(
    r"\s*(?:(?:I'm (?:\w+ )?sorry|I am sorry|Sorry|I apologi[sz]e|Unfortunately|As an AI)"
    r"[^\"\n]{0,120}?)?"
    r"\bI(?: cannot| can't| can not| won't| will not| must decline to"
    r"|(?: am|'m) (?:unable|not able) to) "
    r"(?:(?:help|assist|comply|continue)(?: you)? with|fulfil+|write|create|generate|"
    r"provide|produce|continue (?:this|that|the) (?:story|request|prompt))\b"
)
_LONGEST_REFUSAL = 1_000  # characters


@dataclass(frozen=True)
class Completion:
    """A generator's answer to one prompt.

    Attributes
    ----------
    text
        What the model wrote.
    finish_reason
        "stop", "length" or "content_filter", as OpenAI's API has them.
    continues_prompt
        Whether the story is the prompt followed by the text. A chat reply stands alone.
    refusal
        What the model said instead, where the API marks a refusal.
    error
        Why this one request failed. It is asked again on the next run.
    """

    text: str = ""
    finish_reason: str = "stop"
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    continues_prompt: bool = True
    refusal: str | None = None
    error: str | None = None

    @property
    def outcome(self) -> str:
        """One of "complete" and "cut off", which are stories, and "empty", "refused", "refused
        in prose", "filtered" and "failed", which are not.

        >>> Completion("I'm sorry, but I can't write that story.").outcome
        'refused in prose'
        """
        if self.error:
            return FAILED
        if self.refusal:
            return REFUSED
        if self.finish_reason == "content_filter":
            return FILTERED
        if not self.text.strip():
            return EMPTY
        if len(self.text) < _LONGEST_REFUSAL and _REFUSAL.match(self.text.replace("’", "'")):
            return REFUSED_IN_PROSE
        return CUT_OFF if self.finish_reason == "length" else COMPLETE


class StoryGenerator(Protocol):
    """Anything that writes stories.

    It may also have `batch_size`, the most prompts that one call takes, and `concurrency`, the
    most calls at once from separate threads. Both are 1 otherwise.
    """

    @property
    def settings(self) -> Mapping[str, Any]:
        """All that shapes the stories, as JSON's types: "model", and any "max_tokens"."""

    def generate(self, prompts: Sequence[str], seeds: Sequence[int], /) -> Sequence[Completion]:
        """One completion for each prompt. Raise `GenerationError` to stop the whole run."""
