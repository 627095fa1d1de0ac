"""Hands a prompt to a provider's LangChain class under the names that the class expects. The class does the rest."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage

from .context_window import context_for
from .prompt import Prompt
from .replies import for_history

Options = dict[str, Any]

_COMMON = ("max_tokens", "temperature", "top_p", "stop", "response_format", "tool_choice", "parallel_tool_calls")
_SAMPLING = ("seed", "frequency_penalty", "presence_penalty")
_OPENAIS_OWN = (
    *("max_completion_tokens", "reasoning_effort", "verbosity", "service_tier", "user", "metadata"),
    *("safety_identifier", "prompt_cache_key", "prompt_cache_retention"),
)
_CHAT_ONLY = ("logit_bias", "logprobs", "top_logprobs", "modalities", "prediction", "store")
_NEVER_SENT = ("n", "stream", "stream_options")
_CHAT_COMPLETIONS = {*_COMMON, *_SAMPLING, *_OPENAIS_OWN, *_CHAT_ONLY, *_NEVER_SENT}


def _same(*names: str) -> dict[str, str]:
    return {name: name for name in names}


def package_of(chat: BaseChatModel) -> str | None:
    """Return the name of the provider's package from which a model's class comes, if we know its ways."""
    modules = (cls.__module__.partition(".")[0] for cls in type(chat).__mro__)
    return next((module for module in modules if module in _BY_PACKAGE), None)


def takes_extra_body(chat: BaseChatModel) -> bool:
    """Return whether further fields can be put into the body of a model's requests."""
    return _BY_PACKAGE.get(package_of(chat) or "", Dialect) is not Dialect


def dialect_for(chat: BaseChatModel, extra_body: Mapping[str, Any], *, is_given: bool) -> "Dialect":
    """Return the dialect of a model, which the run made itself or `is_given` as a Python object."""
    return _BY_PACKAGE.get(package_of(chat) or "", Dialect)(chat, extra_body, is_given=is_given)


class Dialect:
    """Asks a model through LangChain's standard interface."""

    names: ClassVar[Mapping[str, str]] = _same(*_COMMON)
    """The class's name for each parameter of Chat Completions that it has. The others are left out."""

    def __init__(self, chat: BaseChatModel, extra_body: Mapping[str, Any], *, is_given: bool) -> None:
        self.chat: Any = chat
        self._extra_body = extra_body
        self._is_given = is_given

    def ask(self, sent: Prompt) -> AIMessage:
        """Make one request, and return the reply as the class reads it."""
        options = {self.names[key]: value for key, value in sent.options.items() if key in self.names}
        unknown = {key: value for key, value in sent.options.items() if key not in _CHAT_COMPLETIONS}
        body = dict(unknown.pop("extra_body", None) or {})
        # As an argument of an SDK, an unknown option could choose another address for the run's key.
        (options if self._is_given else body).update(unknown)
        if isinstance(options.get("stop"), str):
            options["stop"] = [options["stop"]]
        if "tool_choice" in options:
            choice = options["tool_choice"]
            options["tool_choice"] = sent.chosen_tool or ("any" if choice == "required" else choice)
        sent = Prompt(list(map(self.resendable, sent.messages)), sent.tools, sent.options)
        return self.invoke(sent, options, body | dict(self._extra_body))

    def invoke(self, sent: Prompt, options: Options, body: Options) -> AIMessage:
        """Make the request with these arguments, and with these further fields in its body."""
        has_room = self._is_given or takes_extra_body(self.chat)
        return self._call(sent, options | ({"extra_body": body} if body and has_room else {}))

    def resendable(self, message: BaseMessage) -> BaseMessage:
        """Return a message as providers take it back: with a call or some text, and no odd name of a tool."""
        if not isinstance(message, AIMessage):
            return message
        message = for_history(message)
        if message.tool_calls:
            calls = [call | {"name": re.sub(r"[^A-Za-z0-9_-]", "_", call["name"])[:64]} for call in message.tool_calls]
            return message.model_copy(update={"tool_calls": calls})
        if message.text.strip():
            return message
        blocks = [block for block in message.content if isinstance(block, dict) and block.get("type") != "text"]
        content = [*blocks, {"type": "text", "text": "(nothing)"}] if blocks else "(nothing)"
        return message.model_copy(update={"content": content})

    def _call(self, sent: Prompt, options: Options) -> AIMessage:
        chat = self.chat.bind_tools(sent.tools, **options) if sent.tools else self.chat.bind(**options)
        reply: AIMessage = chat.invoke(sent.messages)
        return reply


class _OpenAI(Dialect):
    names = _same(*_COMMON, *_SAMPLING, *_OPENAIS_OWN, *_CHAT_ONLY)

    def invoke(self, sent: Prompt, options: Options, body: Options) -> AIMessage:
        options |= {key: sent.options[key] for key in ["tool_choice"] if key in options}
        options |= {"tools": sent.tools} if sent.tools else {}
        if self.chat._use_responses_api(options):
            options = {key: value for key, value in options.items() if key not in (*_SAMPLING, *_CHAT_ONLY)}
            options |= {key: body.pop(key) for key in ("reasoning_effort", "verbosity") if key in body}
        else:
            # ChatOpenAI would rename `max_tokens`, which Ollama knows by no other name. Given a `response_format`,
            # the SDK would refuse tools that are not strict, and raise at a cut reply.
            body = {key: options.pop(key) for key in ("max_tokens", "response_format") if key in options} | body
        return super().invoke(Prompt(sent.messages), options, (self.chat.extra_body or {}) | body)


class _Anthropic(Dialect):
    def invoke(self, sent: Prompt, options: Options, body: Options) -> AIMessage:
        if options.get("tool_choice") == "none":
            options["tool_choice"] = {"type": "none"}
            options.pop("parallel_tool_calls", None)
        if "response_format" in options and not self._can_enforce(options["response_format"]):
            del options["response_format"]
        return super().invoke(sent, options, body)

    @staticmethod
    def _can_enforce(response_format: Mapping[str, Any]) -> bool:
        """Return whether there is a schema, and a type for each of its values. Anthropic has no plain JSON mode."""
        from anthropic import transform_schema

        try:
            transform_schema(response_format["json_schema"]["schema"])
        except (KeyError, ValueError):
            return False
        return True


class _Google(Dialect):
    names = _same("temperature", "top_p", "stop", "response_format", "tool_choice", *_SAMPLING) | {
        "max_tokens": "max_output_tokens"
    }

    def invoke(self, sent: Prompt, options: Options, body: Options) -> AIMessage:
        return self._call(sent, options | ({"http_options": {"extra_body": body}} if body else {}))


class _Ollama(Dialect):
    names = _same("temperature", "top_p", "stop", "response_format", *_SAMPLING) | {"max_tokens": "num_predict"}
    _context = 0
    """The largest context so far. A smaller one would only make the server load the model again."""

    def invoke(self, sent: Prompt, options: Options, body: Options) -> AIMessage:
        """Its `options` are sent from here. The client has no place for other fields, so `clients` adds those."""
        sampling = {name: options.pop(name) for name in self.names.values() if name in options}
        options |= {key: sampling.pop(key) for key in ["response_format"] if key in sampling}
        sampling = self.chat._chat_params([])["options"] | sampling | (body.get("options") or {})
        self._context = max(self._context, context_for(sent, max(sampling.get("num_predict", 1_024), 0)))
        options |= {"options": {"num_ctx": self._context} | sampling}
        messages, tools = sent.messages, sent.allowed_tools
        chat = self.chat.bind_tools(tools) if tools else self.chat
        reply: AIMessage = chat.invoke(messages, **options, stream=False)
        return reply


class _Groq(Dialect):
    names = _same(*_COMMON, *_SAMPLING, "reasoning_effort")


class _Mistral(Dialect):
    def invoke(self, sent: Prompt, options: Options, body: Options) -> AIMessage:
        return self._call(sent, options | body)  # its class makes the request's body of its arguments


_BY_PACKAGE: dict[str, type[Dialect]] = {
    "langchain_openai": _OpenAI,
    "langchain_anthropic": _Anthropic,
    "langchain_google_genai": _Google,
    "langchain_ollama": _Ollama,
    "langchain_groq": _Groq,
    "langchain_mistralai": _Mistral,
    "langchain_openrouter": Dialect,
}
