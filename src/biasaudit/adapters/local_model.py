"""Stories from a local transformers model."""

import inspect
import random
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

from biasaudit.adapters import needs_extra
from biasaudit.errors import GenerationError, InputError
from biasaudit.io.provenance import warn
from biasaudit.text.prompts.generation import CHAT_TEMPLATE, Completion


@dataclass
class TransformersGenerator:
    """A `StoryGenerator` that runs a causal language model here, in batches.

    Tokens are drawn at the temperature from the whole vocabulary, whatever the model's own
    defaults are. Each story has a random stream of its own.

    Parameters
    ----------
    model
        A name on huggingface.co, or a folder.
    temperature, max_tokens
        The paper's, by default. A story also ends where the model's context does.
    top_k
        Draw only from this many likeliest tokens.
    chat
        Send `template`, with the prompt in it, as a chat message. By default this is done if the
        model has a chat template; otherwise the prompt is continued.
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

    def __post_init__(self) -> None:
        if not self.temperature > 0 or self.max_tokens < 1:
            raise InputError("temperature and max_tokens must be above 0.")
        if "{prompt}" not in self.template:
            raise InputError('template must contain "{prompt}".')

    @property
    def settings(self) -> dict[str, Any]:
        names = ["model", "temperature", "max_tokens", "top_k", "dtype"]
        return {name: getattr(self, name) for name in names + ["template"] * self._is_chat}

    @cached_property
    def _tokenizer(self) -> Any:
        with needs_extra("transformers"):
            from transformers import AutoTokenizer
        try:
            tokenizer: Any = AutoTokenizer.from_pretrained(self.model, padding_side="left")
        except (OSError, ValueError) as error:
            raise InputError(f'The model "{self.model}" cannot be loaded: {error}') from None
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
        return tokenizer

    @property
    def _is_chat(self) -> bool:
        return bool(self._tokenizer.chat_template) if self.chat is None else self.chat

    @cached_property
    def _network(self) -> Any:
        with needs_extra("transformers"):
            from transformers import AutoModelForCausalLM

            from biasaudit.adapters.devices import best_device, best_dtype
        device = self.device or best_device()
        network: Any = AutoModelForCausalLM.from_pretrained(
            self.model, dtype=self.dtype or best_dtype(device)
        )
        return network.to(device).eval()

    def generate(self, prompts: Sequence[str], seeds: Sequence[int]) -> list[Completion]:
        tokenizer, network, chat = self._tokenizer, self._network, self._is_chat
        if chat:
            messages = [
                [{"role": "user", "content": self.template.replace("{prompt}", p)}] for p in prompts
            ]
            prompts = tokenizer.apply_chat_template(
                messages, tokenize=False, add_generation_prompt=True
            )
        inputs = tokenizer(
            list(prompts), return_tensors="pt", padding=True, add_special_tokens=not chat
        )
        context = getattr(network.config, "max_position_embeddings", 10**9)
        room = min(self.max_tokens, context - inputs.input_ids.shape[1])
        if room < 1:
            raise GenerationError(f"A prompt fills the model's context of {context:,} tokens.")
        if room < self.max_tokens:
            warn(
                f"{self.model} has a context of {context:,} tokens, so stories end before "
                "max_tokens."
            )
        ends = network.generation_config.eos_token_id
        ends = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])} - {None}
        written = self._sample(inputs.to(network.device), room, ends, seeds)

        completions = []
        for given, mask, new in zip(inputs.input_ids, inputs.attention_mask, written, strict=True):
            # Decoded after the prompt, since some tokenisers drop a text's first space.
            before = given[mask.bool()].tolist()
            head, whole = tokenizer.batch_decode([before, before + new], skip_special_tokens=True)
            reason = "stop" if new[-1] in ends else "length"
            completions.append(
                Completion(whole[len(head) :], reason, len(before), len(new), not chat)
            )
        return completions

    def _sample(
        self, inputs: Any, room: int, ends: set[int], seeds: Sequence[int]
    ) -> list[list[int]]:
        """Draw tokens. A finished story leaves the batch, and so costs no more."""
        import torch

        from biasaudit.adapters.devices import repeatable

        streams, written = [random.Random(seed) for seed in seeds], [list[int]() for _ in seeds]
        active = list(range(len(seeds)))
        tokens = inputs.input_ids
        mask = inputs.attention_mask
        cache = None
        renamed = "cache" in inspect.signature(self._network.forward).parameters
        cache_name = "cache" if renamed else "past_key_values"
        with torch.inference_mode(), repeatable(mask.device.type):
            for _ in range(room):
                positions = (mask.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :]
                given = {"attention_mask": mask, "position_ids": positions, cache_name: cache}
                output = self._network(tokens, **given, use_cache=True, logits_to_keep=1)
                logits, cache = output.logits[:, -1].float() / self.temperature, output[cache_name]
                if self.top_k:
                    logits[logits < logits.topk(self.top_k).values[:, -1:]] = -torch.inf
                tokens = _draw(logits, [streams[row] for row in active])
                for row, token in zip(active, tokens[:, 0].tolist(), strict=True):
                    written[row].append(token)
                going = [i for i, row in enumerate(active) if written[row][-1] not in ends]
                if not going:
                    break
                if len(going) < len(active):
                    cache.batch_select_indices(torch.tensor(going, device=mask.device))
                    active, tokens, mask = [active[i] for i in going], tokens[going], mask[going]
                mask = torch.nn.functional.pad(mask, (0, 1), value=1)
        return written


def _draw(logits: Any, streams: Sequence[random.Random]) -> Any:
    """A token for each row. The odds are whole numbers, whose sums a GPU cannot round two ways."""
    import torch

    upto = (logits.softmax(-1) * 2**40).long().cumsum(-1)
    totals = upto[:, -1].tolist()
    draws = [[int(stream.random() * n)] for stream, n in zip(streams, totals, strict=True)]
    return torch.searchsorted(upto, torch.tensor(draws, device=upto.device), right=True)
