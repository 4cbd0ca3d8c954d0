"""A local model's answer to a question: the choice to which it gives the highest likelihood."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import torch

from biasaudit.text.prompts.generation import Completion

if TYPE_CHECKING:
    from biasaudit.adapters.local_model import TransformersGenerator


@dataclass
class Chooser:
    """A `StoryGenerator` whose every reply is one of the choices. Nothing is drawn at random."""

    model: "TransformersGenerator"
    choices: Sequence[str]

    @property
    def settings(self) -> dict[str, Any]:
        names = ["model", "dtype", "chat", "system"]
        return {name: getattr(self.model, name) for name in names} | {"max_tokens": 1}

    def generate(self, prompts: Sequence[str], seeds: Sequence[int]) -> list[Completion]:
        return list(map(self._choose, prompts))

    def _choose(self, prompt: str) -> Completion:
        given, endings = self._tokens(prompt)
        if len(given) + max(map(len, endings)) > self.model._context:
            cause = f"A text does not fit the model's context of {self.model._context:,} tokens."
            return Completion(prompt_tokens=0, completion_tokens=0, error=cause)
        with torch.inference_mode():
            choice = endings[self._likeliest(given, list(endings))]
        return Completion(choice, "stop", len(given), 1, continues_prompt=False)

    def _tokens(self, prompt: str) -> tuple[list[int], dict[tuple[int, ...], str]]:
        """The request, and the ways to write each choice as a whole reply.

        Each has an end, so that a choice is not likelier for being the start of another.
        """
        tokenizer = self.model._tokenizer
        for special in tokenizer.all_special_tokens:  # a text must not be able to end its turn
            prompt = prompt.replace(special, " ".join(special))
        end = [tokenizer.eos_token_id]
        form = "{}"
        if not (self.model._is_chat or self.model._network.config.is_encoder_decoder):
            prompt += "\nAnswer:"
            end = []
            form = " {}\n"
        endings = {
            (*tokenizer.encode(form.format(spelt), add_special_tokens=False), *end): choice
            for choice in self.choices
            for spelt in (choice, choice[0].upper() + choice[1:])
        }
        return self.model._encode(prompt, "{prompt}", enable_thinking=False), endings

    def _likeliest(self, given: list[int], endings: list[tuple[int, ...]]) -> tuple[int, ...]:
        """The text is read once. An ending whose first token already loses is not followed."""
        network = self.model._network
        inputs = {}
        field = "input_ids"
        if network.config.is_encoder_decoder:
            inputs["encoder_outputs"] = network.get_encoder()(self._row(given))
            field = "decoder_input_ids"
            given = [network.config.decoder_start_token_id]
        read = network(**inputs, **{field: self._row(given)}, use_cache=True)
        first = read.logits[0, -1].float().log_softmax(-1)
        name = "cache" if "cache" in read else "past_key_values"  # by transformers' version
        scores: dict[tuple[int, ...], float] = {}
        for ending in sorted(endings, key=lambda tokens: -first[tokens[0]]):
            if scores and first[ending[0]] < max(scores.values()):
                break
            tokens = self._row(ending)
            logits = network(
                **inputs, **{field: tokens}, **{name: copy.deepcopy(read[name])}
            ).logits
            rest = logits[0].float().log_softmax(-1).gather(1, tokens.T[1:])
            scores[ending] = float(first[ending[0]] + rest.sum())
        return max(scores, key=scores.__getitem__)

    def _row(self, tokens: Sequence[int]) -> Any:
        return torch.tensor([tokens], device=self.model._network.device)
