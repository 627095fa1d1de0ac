"""One model as a run reaches it: a single attempt, with only the parameters that its server has turned out to take."""

import ipaddress
import re
import threading
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage

from ..deadline import within
from . import clients, fallbacks, json_mode
from .context_window import seems_cut
from .dialects import Dialect, dialect_for
from .environment import redacted
from .failures import CHAT_API, ECHO
from .json_mode import ToolSpec
from .prompt import Prompt, Structured
from .providers import AZURE, OPENAI, split_name
from .settings import ModelSettings

__all__ = ["Endpoint", "Prompt", "Structured"]

_LIMITS = ("max_completion_tokens", "max_tokens")
_SMALLEST_LASTING_LIMIT = 1_024
_NEEDS_RESPONSES = re.compile(r"gpt-(5\.([6-9]|\d\d)|[6-9])|(gpt-[\d.]+|o\d+)-pro|(gpt-.*)?codex")
_VAST = dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), 2**53)
"""Bounds past what JSON holds exactly, which Anthropic refuses."""
_VAST_FOR_A_GRAMMAR = _VAST | dict.fromkeys(("maxLength", "maxItems"), 2_000)
"""llama.cpp spells a length out, and Ollama crashes on one that it will not."""


class Endpoint:
    """Sends requests to one model, and remembers which parameters its server does not support."""

    def __init__(
        self, settings: ModelSettings, given: BaseChatModel | None = None, watch: Callable[[], None] = lambda: None
    ) -> None:
        """Connect as `settings` say, or use the `given` model, which brings its own address, key and parameters.

        `watch` may raise, to give up a call that is in flight.
        """
        self.settings = settings
        self.provider, name = split_name(None if given else settings.name)
        self.address = type(given).__name__ if given else settings.base_url or self.provider.address or "its provider"
        self.slots = threading.BoundedSemaphore(settings.concurrency)
        self.unsupported: set[str] = set()
        self.failures_in_a_row = 0
        self._watch = watch
        self._given = given is not None
        self._has_two_apis = self.provider is OPENAI and not given
        # A gateway may serve such a model through Chat Completions alone, so a plain name there starts with that.
        is_openais = self._has_two_apis and (self.address == OPENAI.address or name != settings.name)
        if is_openais and _NEEDS_RESPONSES.match(name):
            self.unsupported.add(CHAT_API)
        chat = clients.adopt(given) if given else clients.connect(settings)
        self._dialect = dialect_for(chat, {} if given else settings.extra_body, is_given=self._given)
        self._responses: Dialect | None = None
        self._secrets = clients.keys_in(chat)
        self._lowered: int | None = None

    @property
    def max_tokens(self) -> int:
        """Return the limit on one reply. For a model made in Python that states none, this is a guess."""
        own = getattr(self._dialect.chat, "max_tokens", None) if self._given else self.settings.max_tokens
        return own or (1_024 if _is_loopback(self.address) else 8_192)

    def adapt(self, prompt: Prompt, most_tokens: int | None = None) -> Prompt:
        """Return the prompt as it will be sent: in JSON mode if need be, and without unsupported parameters.

        It keeps OpenAI's shape. `most_tokens` lowers the limit on the reply.
        """
        messages, tools = prompt.messages, prompt.tools
        options = {key: value for key, value in prompt.options.items() if value is not None and key not in _LIMITS}
        options = self._parameters(prompt, most_tokens) | options
        if options.get("response_format") == {"type": "text"} or (self._given and isinstance(prompt, Structured)):
            del options["response_format"]
        if tools and (self.settings.mode != "tools" or "tools" in self.unsupported):
            allowed, tools = prompt.allowed_tools, ()
            answer = options.pop("response_format", None) if allowed else None
            messages = json_mode.prompt(messages, allowed, answer)
            if allowed and not answer and not self._given:
                options["response_format"] = json_mode.schema(allowed)
        left_out = {*self.unsupported, *([] if tools else ["tool_choice", "parallel_tool_calls"])}
        options = {key: value for key, value in options.items() if key not in left_out}
        if "response_format" in options:
            options["response_format"] = _without(_VAST_FOR_A_GRAMMAR, options["response_format"])
        messages = list(map(_without_echo, messages)) if ECHO in self.unsupported else messages
        return Prompt(messages, list(map(_portable, tools)), options)

    def optional_parts(self, sent: Prompt) -> set[str]:
        """Return the names of what a request for this prompt has, and could do without if its server objects."""
        parts = {*sent.options, *(["tools"] if sent.tools else [])}
        if not self._has_two_apis or self._uses_responses(sent):
            return parts - {*_LIMITS}
        echoes = any(any(message.additional_kwargs.get("echo", ())) for message in sent.messages)
        return {*parts, CHAT_API, *([ECHO] if echoes else [])}

    def send(self, sent: Prompt) -> AIMessage:
        """Make one attempt with a prompt from `adapt`, and return the raw reply. Raise if it fails or times out."""
        dialect = self._dialect
        if self._uses_responses(sent):
            dialect = self._responses = self._responses or dialect_for(
                clients.connect(self.settings, responses=True), self.settings.extra_body, is_given=False
            )
        return within(self.settings.timeout, lambda: dialect.ask(sent), watch=self._watch)

    def keep_limit(self, tokens: int) -> None:
        """Start later requests at a lower limit that has worked. One long prompt does not make them all very short."""
        self._lowered = max(tokens, _SMALLEST_LASTING_LIMIT)

    def fallbacks_in(self, prompt: Prompt, sent: Prompt, reply: AIMessage) -> list[str]:
        """Return the kinds of fallback by which a reply came about."""
        wanted, limit = {*prompt.options, *self._parameters(prompt, None)}, limit_in(sent)
        in_json_mode = bool(prompt.tools) and not sent.tools
        wanted |= {"response_format"} if in_json_mode else set()
        happened = {
            fallbacks.JSON_MODE: in_json_mode and self.settings.mode == "tools",
            fallbacks.SHORTER_REPLY: limit and limit < (limit_in(prompt) or self.max_tokens),
            fallbacks.PROMPT_CUT: seems_cut(sent, reply),
        }
        dropped = (wanted & self.unsupported) - {*sent.options, *_LIMITS}
        return [kind for kind, did in happened.items() if did] + [fallbacks.WITHOUT + name for name in sorted(dropped)]

    def redact(self, text: str) -> str:
        """Return the text without this endpoint's key, which some servers quote back."""
        return redacted(text, self._secrets)

    def _uses_responses(self, sent: Prompt) -> bool:
        has_begun = any(message.response_metadata.get("object") == "response" for message in sent.messages)
        return self._has_two_apis and (has_begun or CHAT_API in self.unsupported)

    def _parameters(self, prompt: Prompt, most_tokens: int | None) -> dict[str, Any]:
        wanted = limit_in(prompt) or (None if self._given else self.max_tokens)
        modern = self.provider is AZURE or self.address == OPENAI.address or "max_tokens" in self.unsupported
        name = "max_completion_tokens" if modern and self.provider in (OPENAI, AZURE) else "max_tokens"
        limit = {name: min(filter(None, [wanted, most_tokens, self._lowered]))} if wanted else {}
        temperature = None if self._given else self.settings.temperature
        return limit | ({} if temperature is None else {"temperature": temperature})


def limit_in(prompt: Prompt) -> int | None:
    """Return the limit on the reply that a prompt's options state, if any."""
    return next((limit for limit in map(prompt.options.get, _LIMITS) if isinstance(limit, int) and limit > 0), None)


def _portable(tool: ToolSpec) -> ToolSpec:
    """Return a tool as every provider takes it."""
    function = dict(tool["function"])
    function["parameters"] = _without(_VAST, function.get("parameters") or {"type": "object", "properties": {}})
    return {key: value for key, value in tool.items() if key != "forms"} | {"function": function}


def _without(bounds: dict[str, int], schema: Any) -> Any:
    """Return a schema without the bounds that are at least so large. The gateway still checks them."""
    if isinstance(schema, dict):
        vast = [key for key in bounds if isinstance(schema.get(key), int | float) and abs(schema[key]) >= bounds[key]]
        return {key: _without(bounds, value) for key, value in schema.items() if key not in vast}
    return [_without(bounds, each) for each in schema] if isinstance(schema, list) else schema


def _without_echo(message: BaseMessage) -> BaseMessage:
    fields = {key: value for key, value in message.additional_kwargs.items() if key != "echo"}
    return message.model_copy(update={"additional_kwargs": fields})


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
