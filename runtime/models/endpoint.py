"""One model as a run reaches it: a single attempt, in whichever dialect the endpoint has turned out to speak."""

import ipaddress
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage

from ...checkpoints.errors import InputError
from ..deadline import within
from . import json_mode
from .addresses import OPENAI_URL
from .environment import redacted, variable
from .json_mode import ToolSpec
from .reply_size import with_reply_limit
from .settings import ModelSettings


@dataclass(frozen=True)
class Prompt:
    """The messages of one request to a model, and the tools that it may call."""

    messages: Sequence[BaseMessage]
    tools: Sequence[ToolSpec] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    """Further parameters of the request, such as `tool_choice`, as OpenAI's Chat Completions names and shapes them."""


class Structured(Prompt):
    """A prompt with a `response_format` that it can do without, since its messages describe the answer too."""


class Endpoint:
    """Sends requests to one model, and remembers which parameters its server does not support."""

    def __init__(
        self, settings: ModelSettings, given: BaseChatModel | None = None, watch: Callable[[], None] = lambda: None
    ) -> None:
        """Connect as `settings` say, or use the `given` model, which brings its own address, key and parameters.

        `watch` may raise, to give up a call that is in flight.
        """
        self.settings = settings
        self.address = type(given).__name__ if given else settings.base_url or OPENAI_URL
        self.slots = threading.BoundedSemaphore(settings.concurrency)
        self.unsupported: set[str] = set()
        self.failures_in_a_row = 0
        self._watch = watch
        self._given = given is not None
        self._chat = _without_retries(given) if given else self._connect()
        values = [getattr(self._chat, name) for name in type(self._chat).model_fields]
        self._secrets = [value.get_secret_value() for value in values if hasattr(value, "get_secret_value")]

    @property
    def max_tokens(self) -> int:
        """Return the limit on one reply. For a model made in Python that states none, this is a guess."""
        own = getattr(self._chat, "max_tokens", None) if self._given else self.settings.max_tokens
        return own or (1_024 if _is_loopback(self.address) else 8_192)

    def adapt(self, prompt: Prompt) -> Prompt:
        """Return the prompt as it will be sent: in JSON mode if need be, and without unsupported parameters."""
        messages, tools, options = prompt.messages, prompt.tools, {**self._parameters(), **prompt.options}
        if tools and (self.settings.mode != "tools" or "tools" in self.unsupported):
            messages, tools = json_mode.prompt(messages, tools), ()
            options.pop("tool_choice", None)
            options |= {} if self._given else {"response_format": json_mode.schema(prompt.tools)}
        if self._given and isinstance(prompt, Structured):  # each provider's class has its own way of taking a schema
            del options["response_format"]
        tools = [{key: value for key, value in tool.items() if key != "forms"} for tool in tools]
        return Prompt(messages, tools, {key: value for key, value in options.items() if key not in self.unsupported})

    def send(self, sent: Prompt) -> AIMessage:
        """Make one attempt with a prompt from `adapt`, and return the raw reply. Raise if it fails or times out."""
        options = dict(sent.options)
        if self._given:
            chat = self._chat.bind_tools(sent.tools, **options) if sent.tools else self._chat.bind(**options)
            return within(self.settings.timeout, lambda: chat.invoke(sent.messages), watch=self._watch)
        body: dict[str, Any] = {"tools": sent.tools} if sent.tools else {}
        # ChatOpenAI would rename `max_tokens`, and Ollama knows it by no other name.
        body["extra_body"] = {key: options.pop(key) for key in ["max_tokens"] if key in options}
        body["extra_body"] |= self.settings.extra_body
        return within(
            self.settings.timeout, lambda: self._chat.invoke(sent.messages, **options, **body), watch=self._watch
        )

    def redact(self, text: str) -> str:
        """Return the text without this endpoint's key, which some servers quote back."""
        return redacted(text, self._secrets)

    def _parameters(self) -> dict[str, Any]:
        if self._given:
            return {}
        modern = self.address == OPENAI_URL or "max_tokens" in self.unsupported
        parameters = {"max_completion_tokens" if modern else "max_tokens": self.max_tokens}
        return parameters | ({} if self.settings.temperature is None else {"temperature": self.settings.temperature})

    def _connect(self) -> BaseChatModel:
        name, key = self.settings.name, variable(self.settings.api_key_env)
        if name is None:
            raise InputError("No model is named. Pass --model NAME, or set model.name or OPENAI_MODEL.")
        if key is None and self.address == OPENAI_URL:
            raise InputError(
                f"There is no key for {name}. Set {self.settings.api_key_env} in the environment or in .env, "
                "or pass --base-url URL for a local server, such as http://127.0.0.1:11434/v1 for Ollama."
            )
        if key and "${" in key:
            raise InputError(
                f"{self.settings.api_key_env} holds `${{...}}`, which is not expanded. Put the key itself there, or "
                "name its variable with --set model.api_key_env=NAME."
            )
        if key and not (key.isascii() and key.isprintable()):
            raise InputError(f"{self.settings.api_key_env} holds a character that no key has. Copy it again.")

        from .compatible import connect  # it takes a second to import, which runs without a model are spared

        return connect(name, self.address, key, self.settings.timeout)


def _without_retries(chat: BaseChatModel) -> BaseChatModel:
    """Return a `ChatOpenAI` without its own retries, so that each attempt is journalled. Others have no such switch."""
    client: Any = getattr(chat, "root_client", None)
    if not hasattr(client, "with_options"):
        return chat
    client = with_reply_limit(client.with_options(max_retries=0))
    return chat.model_copy(update={"root_client": client, "client": client.chat.completions})


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
