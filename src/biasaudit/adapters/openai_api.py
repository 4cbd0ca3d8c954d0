"""Stories from any server that speaks OpenAI's API."""

import json
import os
import random
import time
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, Literal

from biasaudit.adapters import needs_extra
from biasaudit.errors import GenerationError, InputError, check_choice
from biasaudit.text.prompts.generation import CHAT_TEMPLATE, Completion

_CAPS = ("max_completion_tokens", "max_tokens")
_LONGEST_WAIT = 120  # seconds


@dataclass
class OpenAIGenerator:
    """A `StoryGenerator` for OpenAI, vLLM, llama.cpp, Ollama and the like.

    Each story is a request of its own. Rate limits, server errors and lost connections are tried
    again with back-off. A spent quota or a rejected setting stops the run: sampling is never
    changed to please a server. Seeds are not sent, since few servers honour them.

    Parameters
    ----------
    model
        The server's name for the model.
    base_url
        Such as "http://127.0.0.1:8000/v1". By default OPENAI_BASE_URL, else OpenAI.
    endpoint
        "completions" continues the prompt, as GPT-3 did, and suits base models. "chat" sends
        `template` with the prompt in it. Ollama applies its chat template to both.
    temperature, max_tokens
        The paper's, by default. Reasoning models need a temperature of 1.
    api_key
        By default OPENAI_API_KEY. It is removed from all that is stored or raised.
    extra_body
        More fields for each request.
    concurrency
        The most requests at once.
    retries, timeout
        How often to try a request again, and how many seconds to give it.
    """

    model: str
    _: KW_ONLY
    base_url: str | None = field(default=None, repr=False)
    endpoint: Literal["chat", "completions"] = "chat"
    temperature: float = 0.9
    max_tokens: int = 1800
    template: str = CHAT_TEMPLATE
    api_key: str | None = field(default=None, repr=False)
    extra_body: Mapping[str, Any] = field(default_factory=dict)
    concurrency: int = 8
    retries: int = 8
    timeout: float = 600

    def __post_init__(self) -> None:
        check_choice("endpoint", self.endpoint, ["chat", "completions"])
        if "{prompt}" not in self.template:
            raise InputError('template must contain "{prompt}".')
        self._key = self.api_key or os.environ.get("OPENAI_API_KEY", "")
        self._url = self.base_url or os.environ.get("OPENAI_BASE_URL")
        # OpenAI's chat wants the first cap, and Ollama knows only the second.
        chat = self.endpoint == "chat"
        self._caps: tuple[str, ...] = _CAPS[1:] if not chat else _CAPS if self._url else _CAPS[:1]

    @property
    def settings(self) -> dict[str, Any]:
        names = ["model", "endpoint", "temperature", "max_tokens", "extra_body"]
        return {
            name: getattr(self, name) for name in names + ["template"] * (self.endpoint == "chat")
        }

    @cached_property
    def _client(self) -> Any:
        with needs_extra("openai"):
            import openai
        if not (self._key or self._url):
            raise InputError(
                "Set OPENAI_API_KEY, or give the base_url of a server that needs no key."
            )
        return openai.OpenAI(
            api_key=self._key or "none", base_url=self._url, max_retries=0, timeout=self.timeout
        )

    def generate(self, prompts: Sequence[str], seeds: Sequence[int] = ()) -> list[Completion]:
        return [self._ask(prompt) for prompt in prompts]

    def _ask(self, prompt: str) -> Completion:
        client = self._client
        import openai

        attempt = 0
        while True:
            caps, wait = self._caps, min(2**attempt, 60) * random.uniform(0.5, 1)
            try:
                return self._read(self._send(client, prompt, caps))
            except openai.APIConnectionError as error:
                cause = f"The server cannot be reached ({self._hide(error)})"
            except openai.APIStatusError as error:
                status, said = error.status_code, self._hide(error.body or error.message)
                cause = f"The server answered {status}: {said}"
                if "insufficient_quota" in said:
                    raise GenerationError(
                        f"The quota is spent. Add credit, and run again. {cause}"
                    ) from None
                if (
                    status in (400, 422)
                    and len(caps) > 1
                    and (named := [c for c in caps if c in said])
                ):
                    rejected = min(named, key=said.index)
                    self._caps = tuple(cap for cap in caps if cap != rejected)
                    continue
                if status not in (408, 409, 429) and status < 500:
                    return self._rejected(status, said, cause)
                asked = error.response.headers.get("retry-after", "")
                wait = (
                    min(float(asked), _LONGEST_WAIT)
                    if asked.replace(".", "", 1).isdigit()
                    else wait
                )
            if (attempt := attempt + 1) > self.retries:
                raise GenerationError(f"{cause}. That was try {attempt}; run again to go on.")
            time.sleep(wait)

    def _send(self, client: Any, prompt: str, caps: Sequence[str]) -> Any:
        body: dict[str, Any] = {"model": self.model, "temperature": self.temperature}
        body |= {**dict.fromkeys(caps, self.max_tokens), **self.extra_body}
        if self.endpoint == "completions":
            path, body["prompt"] = "/completions", prompt
        else:
            message = {"role": "user", "content": self.template.replace("{prompt}", prompt)}
            path, body["messages"] = "/chat/completions", [message]
        # By path, since the client is retiring its method for completions, which servers keep.
        reply = client.post(path, body=body, cast_to=str)
        try:
            return json.loads(reply)
        except ValueError:
            return reply

    def _read(self, body: Any) -> Completion:
        """The client does not check replies, so any part of one may be missing."""
        chat = self.endpoint == "chat"
        try:
            choice, usage = body["choices"][0], body.get("usage") or {}
            message = choice.get("message") or {}
            text = (message.get("content") if chat else choice.get("text")) or ""
            if body.get("error") or not isinstance(text, str):
                raise TypeError
            return Completion(
                self._hide(text),
                str(choice.get("finish_reason") or "stop"),
                usage.get("prompt_tokens"),
                usage.get("completion_tokens"),
                continues_prompt=not chat,
                refusal=self._hide(message.get("refusal") or "") or None,
            )
        except (LookupError, TypeError, AttributeError):
            return Completion(error=f"The reply has no story: {self._hide(body)[:300]}")

    def _rejected(self, status: int, said: str, cause: str) -> Completion:
        """A request that was turned down for its prompt is an outcome; any other ends the run."""
        if "content_filter" in said or "content_policy" in said:
            return Completion(finish_reason="content_filter", continues_prompt=False)
        if "temperature" in said:
            advice = (
                f"The model does not take temperature {self.temperature}. Reasoning models take "
                "only 1: set that yourself, in a new store, since it changes the sampling."
            )
        elif status in (401, 403):
            advice = "Check the API key."
        else:
            advice = "Check the model's name, the endpoint, base_url and max_tokens."
        raise GenerationError(f"{cause}\n{advice}") from None

    def _hide(self, value: object) -> str:
        # A placeholder such as "none" or "ollama" is no secret, and may be a word in a story.
        return str(value).replace(self._key, "[key]") if len(self._key) > 7 else str(value)
