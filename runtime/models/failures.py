"""What a failed attempt means, and so what to do about it."""

import contextlib
import json
import re
import time
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Literal

from langchain_core.exceptions import ContextOverflowError, ModelAuthenticationError, ModelError, ModelNotFoundError

from .replies import start_of

MAX_QUOTED_CHARS = 300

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
    "temperature": r"temperature",
    "max_completion_tokens": r"max_completion_tokens",
    "max_tokens": r"max_tokens",
    "response_format": r"response_format|json.schema|grammar|structured output",
    "tool_choice": r"tool_choice",
    "tools": r"\btools\b|tool.choice|tool.call(ing|s)? .*(support|enable)|support.* (tool|function)|function.calling",
}
_UNSUPPORTED = r"support|unknown|unrecogni[sz]ed|requires?\b|not (allowed|permitted|enabled)|--jinja"
_MISCALLED = r"tool_use_failed|(error parsing|failed to parse) (the )?tool.call"
"""What Groq, Ollama and llama.cpp say of a reply that their model got wrong. The request was fine."""
_FILTERED = r"content.(filter|policy|management policy)|invalid_prompt|moderation|was flagged"
_NO_ROUTE = ("ConnectError", "ConnectionRefusedError", "gaierror", "UnsupportedProtocol", "ProxyError")


class NotACompletionError(ValueError):
    """The endpoint said 200, and sent something else: a web page, say."""


@dataclass(frozen=True)
class Diagnosis:
    """The kind of a failed attempt, its cause in words, and the seconds that the server asks us to wait."""

    kind: Kind
    cause: str
    retry_after: float | None = None
    parameter: str | None = None
    """A parameter that was sent, that the endpoint objects to, and that a request can do without."""


def diagnose(error: Exception, sent: set[str]) -> Diagnosis:
    """Return what an error from a model's client means. `sent` names the optional parameters of the request."""
    status = getattr(error, "status_code", None)
    body = getattr(error, "body", None)
    said = " ".join(str(body.get("message", body) if isinstance(body, dict) else body or error).split())
    whole, said = said, said[:MAX_QUOTED_CHARS]
    cause = f"HTTP {status}: {said}" if status else f"{type(error).__name__}: {said}"
    words = f"{said} {getattr(error, 'param', '')} {getattr(error, 'code', '')}".lower()

    if isinstance(error, NotImplementedError) and "tools" in sent:  # a LangChain model with no `bind_tools`
        return Diagnosis("rejected", "it has no tool calling", parameter="tools")
    if isinstance(error, json.JSONDecodeError | UnicodeDecodeError):
        return Diagnosis("garbled", f"not a chat completion: {said}. Received: {_undecoded(error) or 'nothing'}")
    if isinstance(error, NotACompletionError):
        return Diagnosis("garbled", f"not a chat completion: {start_of(whole, MAX_QUOTED_CHARS)}")
    if re.search(_MISCALLED, words):
        return Diagnosis("miscalled", cause)
    if status in (400, 403) and re.search(_FILTERED, words):
        return Diagnosis("filtered", cause)
    if status in (401, 403) or isinstance(error, ModelAuthenticationError):
        return Diagnosis("key", cause)
    if status == 402 or re.search(r"insufficient_quota|credit balance", words):
        return Diagnosis("quota", cause)
    if status == 429:
        return Diagnosis("throttled", cause, _retry_after(error))
    if isinstance(error, ContextOverflowError) or (status == 400 and re.search(r"context.(size|length|window)", words)):
        return Diagnosis("too_long", cause)
    if status in (400, 422) or (status and re.search(_UNSUPPORTED, words)):
        for parameter, pattern in _OPTIONAL.items():
            if parameter in sent and re.search(pattern, words):
                return Diagnosis("rejected", cause, parameter=parameter)
    if status in (404, 405) or isinstance(error, ModelNotFoundError):
        return Diagnosis("not_found", cause)
    if root := next((link for link in _chain(error) if type(link).__name__ in _NO_ROUTE), None):
        return Diagnosis("unreachable", f"no connection: {root}")
    refused = (
        400 <= status < 500 and status not in (408, 409)
        if status
        else isinstance(error, ModelError) and not error.is_retryable
    )
    return Diagnosis("rejected", cause) if refused else Diagnosis("transient", cause, _retry_after(error))


def is_outage(error: BaseException) -> bool:
    """Return whether an error that some HTTP client raised says that its server, and not its caller, is at fault."""
    for link in _chain(error):
        status = getattr(link, "status_code", None) or getattr(getattr(link, "response", None), "status_code", None)
        if isinstance(link, Exception) and isinstance(status, int):
            is_down = status in (401, 402, 403, 429) or status >= 500 or diagnose(link, set()).kind == "quota"
            return is_down and diagnose(link, set()).kind not in ("miscalled", "filtered")
        if type(link).__name__ in (*_NO_ROUTE, "ConnectionError", "APIConnectionError", "APITimeoutError"):
            return True
    return False


def _undecoded(error: json.JSONDecodeError | UnicodeDecodeError) -> str:
    """Return the start of the body that could not be decoded, as one printable line."""
    body = error.doc if isinstance(error, json.JSONDecodeError) else error.object.decode(errors="replace")
    start = start_of(" ".join(body.split()), MAX_QUOTED_CHARS)
    return "".join(char if char.isprintable() else "\N{REPLACEMENT CHARACTER}" for char in start)


def _retry_after(error: Exception) -> float | None:
    headers = getattr(getattr(error, "response", None), "headers", {})
    for name, scale in (("retry-after-ms", 1e-3), ("retry-after", 1.0)):
        with contextlib.suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) * scale)
    with contextlib.suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


def _chain(error: BaseException | None) -> list[BaseException]:
    return [] if error is None else [error, *_chain(error.__cause__)]
