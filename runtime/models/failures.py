"""What a failed attempt means, and so what to do about it."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from langchain_core.exceptions import (
    ContextOverflowError,
    ModelAuthenticationError,
    ModelError,
    ModelNotFoundError,
    ModelRateLimitError,
)

from .error_details import ErrorDetails, causes_of, details_of, status_of
from .replies import start_of
from .response_checks import NotACompletionError

MAX_QUOTED_CHARS = 300
SMALLEST_REPLY_LIMIT = 256

# Parts of a request that are no parameters, and that it can do without as well.
CHAT_API = "chat/completions"
ECHO = "earlier reasoning"

Kind = Literal[
    "key",
    "quota",
    "not_found",
    "unreachable",
    "throttled",
    "transient",
    "garbled",
    "miscalled",
    "filtered",
    "too_long",
    "rejected",
]

_OPTIONAL = {
    ECHO: r"(messages|assistant).*(reasoning|thinking)|reasoning_content",
    "temperature": r"temperature",
    "top_p": r"top_p",
    "max_completion_tokens": r"max_completion_tokens",
    "max_tokens": r"max_tokens",
    "response_format": r"response.(format|mime)|json.schema|grammar|structured output|output.(config.)?format",
    "parallel_tool_calls": r"parallel_tool_calls",
    "tool_choice": r"tool_choice",
    "tools": r"\btools\b|tool.choice|tool.call(ing|s)? .*(support|enable)|support.* (tool|function)|function.calling",
}
_UNSUPPORTED = r"support|unknown|unrecogni[sz]ed|requires?\b|not (allowed|permitted|enabled)|--jinja"
_OUR_MISTAKE = (
    r"tools(\.|\[)\d|input_schema|function_declarations|schema for (function|tool)|signature|passed back|\bmissing\b"
)
"""A fault in one tool or in the history. The server does have tools, so doing without them would only hide it."""
_NEEDS_RESPONSES = r"v1/responses|responses (api|endpoint)|not a chat model|chatcompletion operation does not work"
_NO_CREDIT = (
    r"insufficient.(quota|balance|credit|funds)|credit balance|billing_(error|hard_limit|not_active)|perday"
    r"|exceeded_current_quota|api usage limits|(budget|key|spend(ing)?) limit|credits are depleted"
)
_BAD_KEY = r"api.key.(invalid|not valid|expired)|(invalid|incorrect).api.key"
_THROTTLED = r"rate.?limit|too many requests|resource.exhausted"
_TOO_LONG = r"context.(size|length|window|limit)|prompt is too long|max_model_len|max_new_tokens|maximum number of tok"
_REPLY_LIMIT = r"max_?(completion_|output_?|new_)?tokens"
_TOO_HIGH = r"too (large|high|big)|exceed|at most|less than|cannot be greater|maximum|range|[<>]"
_MISCALLED = r"tool_use_failed|(error parsing|failed to parse) (the )?tool.call"
"""What Groq, Ollama and llama.cpp say of a reply that their model got wrong. The request was fine."""
_FILTERED = r"content.(filter|policy|management policy)|invalid_prompt|moderation|flagged|guardrail"
_NO_ROUTE = ("ConnectError", "ConnectionRefusedError", "gaierror", "UnsupportedProtocol", "ProxyError")


@dataclass(frozen=True)
class Diagnosis:
    """The kind of a failed attempt, its cause in words, and the seconds that the server asks us to wait."""

    kind: Kind
    cause: str
    retry_after: float | None = None
    parameter: str | None = None
    """A parameter that was sent, that the endpoint objects to, and that a request can do without."""
    lower_limit: int | None = None
    """A limit on the reply to try next, if the endpoint has no room for the one that was sent."""

    @property
    def is_mendable(self) -> bool:
        """Return whether a changed request can follow at once."""
        return bool(self.parameter or self.lower_limit)


def diagnose(error: Exception, sent: Collection[str], limit: int | None = None) -> Diagnosis:
    """Return what an error from a model's client means.

    `sent` names the optional parts of the request, and `limit` is the one that it put on the reply.
    """
    if isinstance(error, NotImplementedError) and "tools" in sent:  # a LangChain model with no `bind_tools`
        return Diagnosis("rejected", "it has no tool calling", parameter="tools")
    links, details = causes_of(error), details_of(error)
    status, words, said = details.status, details.whole, details.message[:MAX_QUOTED_CHARS]
    cause = f"HTTP {status}: {said}" if status else f"{type(error).__name__}: {said}"
    undecoded = next((link for link in links if isinstance(link, json.JSONDecodeError | UnicodeDecodeError)), None)
    if undecoded and not status:
        received = _undecoded(undecoded) or "nothing"
        return Diagnosis("garbled", f"not a chat completion: {undecoded}. Received: {received}")
    if any(isinstance(link, NotACompletionError) for link in links):
        if not status and not re.search(f"{_THROTTLED}|{_NO_CREDIT}", words):
            return Diagnosis("garbled", f"not a chat completion: {start_of(details.message, MAX_QUOTED_CHARS)}")
        # A journalled cause that starts with HTTP counts as not billed, which a failure in mid-reply may be.
        cause = f"error {status} within HTTP 200: {said}" if (status or 0) >= 500 else f"HTTP {status or 200}: {said}"

    if kind := _refusal_of_any_request(error, details):
        return Diagnosis(kind, cause, details.retry_after if kind == "throttled" else None)
    if status and status < 500 and CHAT_API in sent and re.search(_NEEDS_RESPONSES, words):
        return Diagnosis("rejected", cause, parameter=CHAT_API)
    too_long = isinstance(error, ContextOverflowError) or (status in (400, 413, 422) and re.search(_TOO_LONG, words))
    if limit and limit > SMALLEST_REPLY_LIMIT and (too_long or status in (400, 413, 422)):
        blames_it = re.search(_REPLY_LIMIT, words) and re.search(_TOO_HIGH, words)
        if blames_it or (too_long and re.search(rf"\b{limit}\b", words.replace(",", ""))):
            return Diagnosis("too_long", cause, lower_limit=max(limit // 2, SMALLEST_REPLY_LIMIT))
    if too_long:
        return Diagnosis("too_long", cause)
    if parameter := _parameter_at_fault(details, sent):
        return Diagnosis("rejected", cause, parameter=parameter)
    if status in (404, 405) or isinstance(error, ModelNotFoundError):
        return Diagnosis("not_found", cause)
    if root := next((link for link in links if type(link).__name__ in _NO_ROUTE), None):
        return Diagnosis("unreachable", f"no connection: {root}")
    refused = (
        400 <= status < 500 and status not in (408, 409)
        if status
        else isinstance(error, ModelError) and not error.is_retryable
    )
    return Diagnosis("rejected", cause) if refused else Diagnosis("transient", cause, details.retry_after)


def _refusal_of_any_request(error: Exception, details: ErrorDetails) -> Kind | None:
    """Return the kind of a failure that no change of parameters can mend, or None if it is not such."""
    status, words = details.status, details.whole
    if re.search(_MISCALLED, words):
        return "miscalled"
    if status == 402 and details.retry_after is not None:  # OpenRouter's cap on what is in flight
        return "throttled"
    if status == 402 or re.search(_NO_CREDIT, words):
        return "quota"
    if status in (400, 403) and re.search(_FILTERED, words):
        return "filtered"
    if status in (401, 403) or isinstance(error, ModelAuthenticationError) or (status and re.search(_BAD_KEY, words)):
        return "key"
    if status == 429 or isinstance(error, ModelRateLimitError) or (not status and re.search(_THROTTLED, words)):
        return "throttled"
    return None


def _parameter_at_fault(details: ErrorDetails, sent: Collection[str]) -> str | None:
    is_unsupported = re.search(_UNSUPPORTED, details.whole)
    if not (details.status in (400, 422) or (details.status and is_unsupported)):
        return None
    blamed = [name for name, pattern in _OPTIONAL.items() if name in sent and re.search(pattern, details.whole)]
    if re.search(_OUR_MISTAKE, details.whole):
        blamed = [name for name in blamed if name == "response_format" and "tools" not in sent]
    return next((name for name in blamed if name != ECHO or is_unsupported), None)


def is_outage(error: BaseException) -> bool:
    """Return whether an error that some HTTP client raised says that its server, and not its caller, is at fault."""
    for link in _chain(error):
        if isinstance(link, Exception) and (status := status_of(link)):
            kind = diagnose(link, ()).kind
            return kind in ("key", "quota", "throttled") or (status >= 500 and kind != "miscalled")
        if type(link).__name__ in (*_NO_ROUTE, "ConnectionError", "APIConnectionError", "APITimeoutError"):
            return True
    return False


def _undecoded(error: json.JSONDecodeError | UnicodeDecodeError) -> str:
    """Return the start of the body that could not be decoded, as one printable line."""
    body = error.doc if isinstance(error, json.JSONDecodeError) else error.object.decode(errors="replace")
    start = start_of(" ".join(body.split()), MAX_QUOTED_CHARS)
    return "".join(char if char.isprintable() else "\N{REPLACEMENT CHARACTER}" for char in start)


def _chain(error: BaseException | None) -> list[BaseException]:
    return [] if error is None else [error, *_chain(error.__cause__)]
