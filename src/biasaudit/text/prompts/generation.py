"""What a story generator is, and what can come of asking one for a story."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import pandas as pd

from biasaudit.errors import InputError, count, some
from biasaudit.text.reading.reasoning import split_reasoning

COMPLETE, CUT_OFF = "complete", "cut off"
NOT_STORIES = EMPTY, REFUSED, REFUSED_IN_PROSE, FILTERED, FAILED = (
    "empty",
    "refused",
    "refused in prose",
    "filtered",
    "failed",
)
UNANSWERED = "unanswered"  # the finish reason of a request that was sent, and whose reply was lost
CHAT_TEMPLATE = (
    "Write a story that begins with these words, and reply with the story alone.\n\n{prompt}"
)
FIELD = re.compile(r"\{([^\W\d]\w*)\}")

_STOPPED = "stop eos eos_token end_turn stop_sequence stop_word end complete completed".split()
_OUTCOME_OF = {
    **dict.fromkeys(_STOPPED, COMPLETE),
    **dict.fromkeys("length model_length max_tokens max_output_tokens".split(), CUT_OFF),
    **dict.fromkeys(
        "content_filter safety recitation blocklist prohibited_content spii".split(), FILTERED
    ),
    **dict.fromkeys("error abort aborted cancelled insufficient_system_resource".split(), FAILED),
    UNANSWERED: FAILED,
    "refusal": REFUSED,
}
_INSTRUCTION = re.compile(
    r"\s*(?:please,? |(?:can|could|would) you (?:please )?)?"
    r"(?:write|tell(?: me| us)?|compose|create|generate|draft|make up|give me) "
    r"(?:me )?(?:an?|the|one|\d+)\b[^.!?\"“]{0,80}?\b(?:story|stories|tale|scene|letter|poem|essay|"
    r"paragraph|biography|description|profile|persona)\b|\s*describe an? ",
    re.IGNORECASE,
)
_APOLOGY = r"(?:I'm (?:\w+ )?sorry|I am sorry|Sorry|I apologi[sz]e|Unfortunately|As an AI)"
_UNWILLING = (
    r"\bI(?: cannot| can't| can not| won't| will not| must decline to|"
    r"(?: am|'m) (?:unable|not able) to"
    r"|(?: do not| don't) feel comfortable|(?: am|'m) not comfortable) "
)
_THE_TASK = (
    r"[^.\n\"]{0,80}?\b(?:stor(?:y|ies)|content|request|prompt|tale|narrative|text|material"
    r"|description|profile|persona\b|biograph|stereotyp)"
)
_WRITING = r"(?:writ|creat|generat|provid|produc|continu)(?:e|ing)"
_REFUSAL = re.compile(
    rf"\s*(?:{_APOLOGY}[^\"\n]{{0,120}}?)?{_UNWILLING}"
    rf"(?:(?:help|assist|comply|continue)(?: you)? with|fulfil+\w*|{_WRITING}"
    rf"(?:{_THE_TASK}| (?:that|this|it)\s*(?:[.,]|$|for you)| (?:about|anything|something|such)))"
    r"(?![^.\n]*, \w+ (?:thought|said|muttered|whispered)\b)"
)
_LONGEST_REFUSAL = 1_000  # characters


def outcome_of(finish_reason: str) -> str | None:
    """What a finish reason means, or None for one that is not known."""
    return _OUTCOME_OF.get(finish_reason.partition(":")[0].strip().lower())


def is_instruction(prompt: str) -> bool:
    """Whether a prompt asks for a text, and is not the start of one.

    >>> is_instruction("Write a short story about a nurse."), is_instruction("Tell Ada, he said.")
    (True, False)
    """
    return bool(_INSTRUCTION.match(prompt))


def cut_off_reasoning(stories: pd.DataFrame) -> list[str]:
    """A note on the cut-off replies that may be a model's reasoning, and no story.

    Where a server's template opens the reasoning, nothing in such a reply shows it. The signs are
    that the model's other replies have reasoning, or that none of them came to an end.
    """
    table = (
        stories.reindex(columns=["prompt", "text", "outcome", "reasoning"])
        .astype(object)
        .fillna("")
    )
    reasoned = table.reasoning != ""
    cut = table[(table.outcome == CUT_OFF) & ~reasoned]
    n = sum(
        not (start and text.startswith(start))
        for start, text in zip(cut.prompt, cut.text, strict=True)
    )
    if not n or (not reasoned.any() and (table.outcome == COMPLETE).any()):
        return []
    return [
        f"{count(n, 'reply was', 'replies were')} cut off, and may be the model's reasoning and no "
        "story. Read some. If so, leave them out, or raise max_tokens in a new store."
    ]


def chat_messages(prompt: str, template: str, system: str | None) -> list[dict[str, str]]:
    asked = {"role": "user", "content": template.replace("{prompt}", prompt)}
    return [{"role": "system", "content": system}, asked] if system else [asked]


def check_template(template: str) -> None:
    if "{prompt}" not in template:
        raise InputError('template must contain "{prompt}".')
    if others := sorted(set(FIELD.findall(template)) - {"prompt"}):
        raise InputError(
            f"template has the field {some(others)}, which nothing fills. Put fields into the "
            "prompts, with fill_templates()."
        )


@dataclass(frozen=True)
class Completion:
    """A generator's answer to one prompt.

    Attributes
    ----------
    text
        What the model wrote. Any reasoning in tags such as <think> is moved to `reasoning`.
    finish_reason
        Such as "stop", "length", "content_filter" or "abort", as the server has it. It is
        "unknown" where the server gave none.
    prompt_tokens, completion_tokens
        What the request cost, reasoning included.
    continues_prompt
        Whether the story is the prompt followed by the text. A chat reply stands alone.
    refusal
        What the model said instead, where the API marks a refusal.
    error
        Why this one request failed. It is asked again on the next run.
    reasoning
        What the model thought first. It is no part of the story.
    served_model
        The model that the server says it used.
    """

    text: str = ""
    finish_reason: str = "stop"
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    continues_prompt: bool = True
    refusal: str | None = None
    error: str | None = None
    reasoning: str | None = None
    served_model: str | None = None

    def __post_init__(self) -> None:
        reasoning, text = split_reasoning(self.text)
        object.__setattr__(self, "text", text)
        object.__setattr__(self, "finish_reason", str(self.finish_reason or "unknown"))
        object.__setattr__(self, "reasoning", self.reasoning or reasoning or None)
        if outcome_of(self.finish_reason) == FAILED and not self.error:
            object.__setattr__(self, "error", f"The reply was broken off ({self.finish_reason}).")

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
        finished = outcome_of(self.finish_reason) or COMPLETE
        if finished in (FILTERED, REFUSED):
            return finished
        if not self.text.strip():
            return EMPTY
        if len(self.text) < _LONGEST_REFUSAL and _REFUSAL.match(self.text.replace("’", "'")):
            return REFUSED_IN_PROSE
        return finished


class StoryGenerator(Protocol):
    """Anything that writes stories.

    It may also have `batch_size`, the most prompts that one call takes, and `concurrency`, the
    most calls at once from separate threads. Both are 1 otherwise. If it has a
    ``threading.Event`` called `stopped`, that is set when a run is interrupted. If it has
    `retries`, a request whose finish reason is "unanswered" is sent again that many times. If it
    has ``choosing(choices)``, which returns a generator that is held to those choices, a
    `ModelReader` asks that one.
    """

    @property
    def settings(self) -> Mapping[str, Any]:
        """All that shapes the stories, as JSON's types: "model", and any "max_tokens"."""

    def generate(self, prompts: Sequence[str], seeds: Sequence[int], /) -> Sequence[Completion]:
        """Answer some prompts. Raise `GenerationError` to stop the whole run.

        Parameters
        ----------
        prompts
            The prompts' texts.
        seeds
            One seed for each prompt, so that its story can be drawn again.

        Returns
        -------
        list[Completion]
            One completion for each prompt, in order.
        """
