"""Stories from a local transformers model."""

import random
import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

from biasaudit.adapters import loading, needs_extra, quiet_transformers
from biasaudit.errors import InputError
from biasaudit.io.provenance import warn
from biasaudit.text.prompts.generation import (
    CHAT_TEMPLATE,
    Completion,
    StoryGenerator,
    chat_messages,
    check_template,
)
from biasaudit.text.reading.reasoning import split_reasoning

_LAST_TAG = re.compile(r"[<\[◁][^<\[\s]+\s*$")


@dataclass
class _Story:
    """The tokens of one story in the making."""

    given: list[int]
    room: int
    stream: random.Random
    written: list[int] = field(default_factory=list)
    ended: bool = False

    @property
    def left(self) -> int:
        return 0 if self.ended else max(self.room - len(self.written), 0)


@dataclass
class TransformersGenerator:
    """A `StoryGenerator` that runs a causal language model here, in batches.

    Tokens are drawn at the temperature from the whole vocabulary, whatever the model's own
    defaults are. Each story has a random stream of its own. For a `ModelReader` it may also be an
    encoder-decoder model, such as Flan-T5.

    Parameters
    ----------
    model
        A name on huggingface.co, or a folder.
    temperature, max_tokens
        The paper's, by default. A story also ends where the model's context does.
    top_k, top_p
        Draw only from this many likeliest tokens, and from those with this share of the chances.
    chat
        Send `template`, with the prompt in it, as a chat message. By default this is done if the
        model has a chat template; otherwise the prompt is continued.
    template
        For chat, the message around each prompt. Give "{prompt}" if your prompts are instructions.
    system
        For chat, a system message.
    batch_size
        How many stories are written at once.
    device, dtype
        By default a GPU if there is one, and bfloat16 where the hardware has it.
    """

    model: str
    _: KW_ONLY
    temperature: float = 0.9
    max_tokens: int = 1800
    top_k: int | None = None
    chat: bool | None = None
    template: str = CHAT_TEMPLATE
    batch_size: int = 32
    device: str | None = None
    dtype: str | None = None
    system: str | None = None
    top_p: float = 1.0

    def __post_init__(self) -> None:
        if not self.temperature > 0 or self.max_tokens < 1:
            raise InputError("temperature and max_tokens must be above 0.")
        if not 0 < self.top_p <= 1:
            raise InputError(f"top_p must be above 0, and at most 1; got {self.top_p}.")
        check_template(self.template)

    @property
    def settings(self) -> dict[str, Any]:
        """All that shapes the stories. It is stored with each."""
        names = ["model", "temperature", "max_tokens", "top_k", "dtype", "top_p"]
        if self._is_chat:
            names += ["template", "system"]
        return {name: getattr(self, name) for name in names}

    @cached_property
    def _tokenizer(self) -> Any:
        with needs_extra("transformers"):
            from transformers import AutoTokenizer
        with loading(self.model):
            tokenizer: Any = AutoTokenizer.from_pretrained(self.model, padding_side="left")
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        return tokenizer

    @property
    def _is_chat(self) -> bool:
        chat = bool(self._tokenizer.chat_template) if self.chat is None else self.chat
        if self.system and not chat:
            raise InputError(f'A system message needs a chat model, which "{self.model}" is not.')
        return chat

    @cached_property
    def _network(self) -> Any:
        with needs_extra("transformers"):
            import transformers

            from biasaudit.adapters.devices import best_device, best_dtype
        device = self.device or best_device()
        kind: Any = transformers.AutoModelForCausalLM
        if transformers.AutoConfig.from_pretrained(self.model).is_encoder_decoder:
            kind = transformers.AutoModelForSeq2SeqLM
        with quiet_transformers():
            network = kind.from_pretrained(self.model, dtype=self.dtype or best_dtype(device))
        ends = network.generation_config.eos_token_id
        ends = {self._tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])} - {
            None
        }
        # A new configuration, so that none of the model's own ways of sampling is left.
        configuration: Any = transformers.GenerationConfig
        network.generation_config = configuration(
            eos_token_id=sorted(ends), pad_token_id=self._tokenizer.pad_token_id
        )
        return network.to(device).eval()

    @property
    def _context(self) -> int:
        """The most tokens that the model takes."""
        config = self._network.config.get_text_config()
        return int(getattr(config, "max_position_embeddings", self._tokenizer.model_max_length))

    def choosing(self, choices: Sequence[str]) -> StoryGenerator:
        """This model as a `ModelReader` asks it.

        Parameters
        ----------
        choices
            The possible replies.

        Returns
        -------
        StoryGenerator
            One that replies with the likeliest choice.
        """
        with needs_extra("transformers"):
            from biasaudit.adapters.likelihoods import Chooser
        return Chooser(self, choices)

    def _encode(self, prompt: str, template: str, **options: Any) -> list[int]:
        if self._is_chat:
            prompt = self._tokenizer.apply_chat_template(
                chat_messages(prompt, template, self.system),
                tokenize=False,
                add_generation_prompt=True,
                **options,
            )
        return list(
            self._tokenizer.encode(prompt, add_special_tokens=not self._is_chat, verbose=False)
        )

    def generate(self, prompts: Sequence[str], seeds: Sequence[int]) -> list[Completion]:
        """Have the model answer some prompts.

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
        if self._network.config.is_encoder_decoder:
            raise InputError(f'"{self.model}" can be a reader, but stories need a causal model.')
        context = self._context
        encoded = [self._encode(prompt, self.template) for prompt in prompts]
        stories = [
            _Story(given, min(self.max_tokens, context - len(given)), random.Random(seed))
            for given, seed in zip(encoded, seeds, strict=True)
        ]
        if any(story.room < self.max_tokens for story in stories):
            warn(
                f"{self.model} has a context of {context:,} tokens, so stories end before "
                "max_tokens."
            )
        self._write(stories)
        return list(map(self._completion, stories))

    def _write(self, stories: list[_Story]) -> None:
        """Write in rounds. Each leaves out the stories that have ended, which so cost no more."""
        while going := [story for story in stories if story.left]:
            self._round(going)
            if any(not story.ended and not story.left for story in going):
                # The longest has filled the context. The others each have a little room left.
                for left in sorted({story.left for story in going} - {0}):
                    self._write([story for story in going if story.left == left])

    def _round(self, stories: list[_Story]) -> None:
        """Go on until one story is out of room, or two in three have ended."""
        import torch
        import transformers

        from biasaudit.adapters.devices import repeatable

        network = self._network
        ends = network.generation_config.eos_token_id
        narrowing: list[Any] = [transformers.TopKLogitsWarper(self.top_k)] if self.top_k else []
        narrowing += [transformers.TopPLogitsWarper(self.top_p)] if self.top_p < 1 else []

        def draw(so_far: Any, logits: Any) -> Any:
            """Leave only the drawn token for greedy decoding to take."""
            logits = transformers.LogitsProcessorList(narrowing)(so_far, logits / self.temperature)
            tokens = _draw(logits, [story.stream for story in stories])
            for story, token in zip(stories, tokens[:, 0].tolist(), strict=True):
                if not story.ended:
                    story.written.append(token)
                    story.ended = token in ends
            return torch.full_like(logits, -torch.inf).scatter(1, tokens, 0)

        def enough_ended(so_far: Any, *_: Any, **__: Any) -> Any:
            enough = 3 * sum(story.ended for story in stories) >= 2 * len(stories)
            return torch.full([len(stories)], enough, device=so_far.device)

        inputs = self._tokenizer.pad(
            {"input_ids": [s.given + s.written for s in stories]}, return_tensors="pt"
        )
        with repeatable(network.device.type):
            network.generate(
                **inputs.to(network.device),
                max_new_tokens=min(story.left for story in stories),
                logits_processor=[draw],
                stopping_criteria=[enough_ended],
            )

    def _completion(self, story: _Story) -> Completion:
        if not story.written:
            return Completion(
                prompt_tokens=0, completion_tokens=0, error="The prompt fills the model's context."
            )
        tokenizer = self._tokenizer
        # Decoded after the prompt, since some tokenisers drop a text's first space.
        head, whole = tokenizer.batch_decode([story.given, story.given + story.written])
        reasoning, text = split_reasoning(_open_reasoning(head) + whole[len(head) :])
        special = [t.content for t in tokenizer.added_tokens_decoder.values() if t.special]
        for token in sorted(special, key=len, reverse=True):
            reasoning = reasoning.replace(token, "")
            text = text.replace(token, "")
        sizes = len(story.given), len(story.written)
        reason = "stop" if story.ended else "length"
        return Completion(text, reason, *sizes, not self._is_chat, reasoning=reasoning or None)


def _open_reasoning(prompt: str) -> str:
    """The tag with which a chat template has opened the model's reasoning, if it has."""
    tag = "".join(_LAST_TAG.findall(prompt))
    return "" if split_reasoning(tag + "more")[1] else tag


def _draw(logits: Any, streams: Sequence[random.Random]) -> Any:
    """A token for each row. The odds are whole numbers, whose sums a GPU cannot round two ways."""
    import torch

    upto = (logits.softmax(-1) * 2**40).long().cumsum(-1)
    totals = upto[:, -1].tolist()
    draws = [[int(stream.random() * n)] for stream, n in zip(streams, totals, strict=True)]
    return torch.searchsorted(upto, torch.tensor(draws, device=upto.device), right=True)
