"""Stories from any server that speaks OpenAI's API."""

import asyncio
import copy
import json
import os
import re
import threading
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, partial
from typing import Any, Literal
from urllib.parse import parse_qsl

from biasaudit.adapters import needs_extra
from biasaudit.errors import GenerationError, InputError, check_choice, some
from biasaudit.text.prompts.generation import (
    CHAT_TEMPLATE,
    UNANSWERED,
    Completion,
    StoryGenerator,
    chat_messages,
    check_template,
)
from biasaudit.text.prompts.replies import completion_from

_CAPS = ("max_completion_tokens", "max_tokens")
_OURS_TO_SET = {"messages", "prompt", "stream"}
_SPENT = "insufficient_quota"
_FLAGGED = re.compile(
    "content.?(filter|policy)|invalid_prompt|moderation|flagged|data_inspection", re.I
)
_BLOCKED = re.compile(
    r"\b(account|organi[sz]ation|access|key)\b[^.]{0,40}"
    r"\b(blocked|suspended|terminated|deactivated|disabled|banned|flagged)|account_|access_termin",
    re.I,
)
_LOST = ("ReadTimeout", "ReadError", "RemoteProtocolError")  # by name: the client's httpx varies
_GATEWAY_TIMEOUTS = (504, 524)
_NO_SCHEMA = re.compile("response.?format|schema|structured output", re.I)
_TOO_LONG = re.compile("context.(length|size|window)|too long|maximum (model|context) length", re.I)


class _Unanswered(BaseException):
    """The server may have charged for this. The client would send it again on an ordinary error."""


@dataclass
class OpenAIGenerator:
    """A `StoryGenerator` for OpenAI, vLLM, llama.cpp, Ollama and the like.

    Each story is a request of its own, which OpenAI's client tries again after a rate limit, a
    server error or a failure to connect. One that times out may have been charged for, so the store
    counts it before it tries again. A fault of one prompt stays with that prompt. A spent quota, a
    blocked account or a rejected setting stops the run: sampling is never changed to please a
    server. Seeds are not sent, since few servers honour them.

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
    top_p
        It is sent because some servers narrow it by default. None sends nothing. A server's other
        defaults, such as top_k and min_p, are set in `extra_body`; the manual lists them.
    template
        For chat, the message around each prompt. Give "{prompt}" if your prompts are instructions.
    system
        For chat, a system message.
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
    system: str | None = None
    top_p: float | None = 1.0

    def __post_init__(self) -> None:
        check_choice("endpoint", self.endpoint, ["chat", "completions"])
        check_template(self.template)
        if taken := sorted(
            _OURS_TO_SET & {name for name, value in self.extra_body.items() if value}
        ):
            raise InputError(f"extra_body cannot set {some(taken)}. See system and template.")
        if self.system and self.endpoint != "chat":
            raise InputError('A system message needs endpoint="chat".')
        if self.top_p is not None and not 0 < self.top_p <= 1:
            raise InputError(f"top_p must be above 0, and at most 1; got {self.top_p}.")
        self.stopped = threading.Event()
        self._key = self.api_key or os.environ.get("OPENAI_API_KEY", "")
        self._url = self.base_url or os.environ.get("OPENAI_BASE_URL")
        # OpenAI's chat wants the first cap, and Ollama knows only the second.
        caps: Sequence[str] = _CAPS if self._url else _CAPS[:1]
        self._fields: dict[str, Any] = dict.fromkeys(
            caps if self.endpoint == "chat" else _CAPS[1:], self.max_tokens
        )
        if self.top_p is not None:
            self._fields["top_p"] = self.top_p

    @property
    def settings(self) -> dict[str, Any]:
        """All that shapes the stories. It is stored with each."""
        names = ["model", "endpoint", "temperature", "max_tokens", "extra_body", "top_p"]
        if self.endpoint == "chat":
            names += ["template", "system"]
        return {name: getattr(self, name) for name in names}

    @cached_property
    def _client(self) -> Any:
        with needs_extra("openai"):
            import openai
        if not (self._key or self._url):
            raise InputError(
                "Set OPENAI_API_KEY, or give the base_url of a server that needs no key."
            )
        url, _, query = (self._url or "").partition("?")
        http: Any = openai.DefaultHttpxClient()
        http.send = partial(self._try_once, http.send)
        return openai.OpenAI(
            api_key=self._key or "none",
            base_url=url or None,
            default_query=dict(parse_qsl(query)),
            max_retries=self.retries,
            timeout=self.timeout,
            http_client=http,
        )

    def _try_once(self, send: Any, request: Any, **options: Any) -> Any:
        """Each of the client's tries passes through here."""
        if self.stopped.is_set():
            raise asyncio.CancelledError  # the client would catch an ordinary error, and try again
        try:
            response = send(request, **options)
        except Exception as error:
            if type(error).__name__ in _LOST:
                raise _Unanswered(type(error).__name__) from None
            raise
        if response.status_code in _GATEWAY_TIMEOUTS:
            response.close()
            raise _Unanswered(response.status_code)
        if response.status_code == 429 and _SPENT.encode() in response.read():
            response.headers["x-should-retry"] = "false"
        return response

    def generate(self, prompts: Sequence[str], seeds: Sequence[int] = ()) -> list[Completion]:
        """Ask the server to answer some prompts.

        Parameters
        ----------
        prompts
            The prompts' texts.
        seeds
            They are not used, since servers do not honour them alike.

        Returns
        -------
        list[Completion]
            One completion for each prompt, in order.
        """
        return [self._ask(prompt) for prompt in prompts]

    def choosing(self, choices: Sequence[str]) -> StoryGenerator:
        """This model as a `ModelReader` asks it.

        Parameters
        ----------
        choices
            The possible replies.

        Returns
        -------
        StoryGenerator
            One that sends each prompt as it is, with a JSON schema unless the server rejects that.
            Its temperature is 0, unless this one's was changed from the default.
        """
        reader = copy.copy(self)
        reader.template = "{prompt}"
        if self.temperature == OpenAIGenerator.temperature:
            reader.temperature = 0
        schema = {
            "type": "object",
            "properties": {"answer": {"type": "string", "enum": choices}},
            "required": ["answer"],
            "additionalProperties": False,
        }
        form = {"name": "answer", "strict": True, "schema": schema}
        reader._fields = self._fields | {
            "response_format": {"type": "json_schema", "json_schema": form}
        }
        return reader

    def _ask(self, prompt: str) -> Completion:
        client = self._client
        fields = self._fields
        import openai

        try:
            return completion_from(self._send(client, prompt, fields), chat=self.endpoint == "chat")
        except _Unanswered as lost:
            cause = f"The server gave no reply in {self.timeout:g} seconds ({lost})."
            return Completion(finish_reason=UNANSWERED, error=cause)
        except openai.APIConnectionError as error:
            cause = f"The server cannot be reached ({self._hide(error)})"
            raise GenerationError(f"{cause}. Run again to go on.") from None
        except openai.APIStatusError as error:
            status = error.status_code
            said = self._hide(error.body or error.message)
        if (
            status in (400, 422)
            and not _TOO_LONG.search(said)
            and (rejected := _needless(fields, said))
        ):
            self._fields = {name: value for name, value in fields.items() if name != rejected}
            return self._ask(prompt)
        return self._turned_down(status, said)

    def _send(self, client: Any, prompt: str, fields: dict[str, Any]) -> Any:
        body = {"model": self.model, "temperature": self.temperature, **fields, **self.extra_body}
        if self.endpoint == "completions":
            path = "/completions"
            body["prompt"] = prompt
        else:
            path = "/chat/completions"
            body["messages"] = chat_messages(prompt, self.template, self.system)
        # By path, since the client is retiring its method for completions, which servers keep.
        reply = self._hide(client.post(path, body=body, cast_to=str))
        try:
            return json.loads(reply)
        except ValueError:
            return reply

    def _turned_down(self, status: int, said: str) -> Completion:
        """A request that was turned down for its prompt is an outcome; any other ends the run."""
        cause = f"The server answered {status}: {said}"
        if _SPENT in said:
            advice = "The quota is spent. Add credit, and run again."
        elif status in (408, 409, 429):
            advice = f"That was try {self.retries + 1}; run again to go on."
        elif status in (401, 403) and _BLOCKED.search(said):
            advice = "The account seems to be blocked. Run again once it is restored."
        elif status in (400, 403, 422, 451) and _FLAGGED.search(said):
            return Completion("", "content_filter", 0, 0, continues_prompt=False)
        elif status == 413 or status >= 500 or _TOO_LONG.search(said):
            return Completion(prompt_tokens=0, completion_tokens=0, error=cause)
        elif "temperature" in said:
            advice = (
                f"The model does not take temperature {self.temperature}. Reasoning models take "
                "only 1: set that yourself, in a new store, since it changes the sampling."
            )
        elif status in (401, 403):
            advice = "Check the API key."
        else:
            advice = "Check the model's name, the endpoint, base_url and max_tokens."
        raise GenerationError(f"{cause}\n{advice}")

    def _hide(self, value: object) -> str:
        # A placeholder such as "none" or "anything" is no secret, and may be a word in a story.
        is_word = len(self._key) < 8 or (self._key.isalpha() and len(self._key) < 16)
        return str(value) if is_word else str(value).replace(self._key, "[key]")


def _needless(fields: dict[str, Any], said: str) -> str | None:
    """The first field that an error names, of those that can go without changing the sampling."""
    spare = list(_CAPS) if set(_CAPS) <= fields.keys() else []
    if "response_format" in fields and _NO_SCHEMA.search(said):
        return "response_format"
    if fields.get("top_p") == 1:
        spare.append("top_p")
    return min((name for name in spare if name in said), key=said.index, default=None)
