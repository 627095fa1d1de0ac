"""Reads the status, the words and the wait out of an error, whichever provider's SDK raised it."""

import contextlib
import json
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

from .response_checks import NotACompletionError

_SEARCHED_CHARS = 5_000
_WAIT_IN_A_BODY = re.compile(r'"retry[-_]?(?:delay|after)(?:_seconds)?": "?(\d{1,9}(?:\.\d+)?)s?["},]')
_RESET_IN_A_BODY = re.compile(r'"x-ratelimit-reset": "?(\d{13})\b')


class ErrorDetails(NamedTuple):
    """What a server said of a request that it did not answer."""

    status: int | None
    """The HTTP status of failure, or the one that an error within an HTTP 200 gives as its code."""
    message: str
    whole: str
    """The message with the error's other fields, such as its type and code, in lower case."""
    retry_after: float | None


def causes_of(error: BaseException | None) -> list[BaseException]:
    """Return an error and those behind it, including any that an SDK hid with `from None`."""
    found: list[BaseException] = []
    while error is not None and error not in found:
        found.append(error)
        error = error.__cause__ or error.__context__
    return found


def status_of(error: BaseException) -> int | None:
    """Return the HTTP status of failure that this very error carries, if any."""
    codes = (getattr(error, "status_code", None), getattr(getattr(error, "response", None), "status_code", None))
    return next((code for code in codes if isinstance(code, int) and code >= 400), None)


def details_of(error: BaseException) -> ErrorDetails:
    """Return what the server said, from whichever of an error's causes is nearest to its response."""
    links = causes_of(error)
    carriers = [link for link in links if status_of(link) or isinstance(link, NotACompletionError)]
    link = carriers[-1] if carriers else error
    body, status = _body_of(link), status_of(link)
    body = body[0] if isinstance(body, list) and body else body  # as Gemini's OpenAI-compatible address sends it
    body = (body.get("error") or body) if isinstance(body, dict) and "message" not in body else body
    fields = body if isinstance(body, dict) else {}
    if not status and re.fullmatch(r"[45][0-9][0-9]", str(fields.get("code"))):
        status = int(fields["code"])
    message = " ".join(str(fields.get("message") or body or error).split())
    whole = f"{message[:_SEARCHED_CHARS]} {json.dumps(fields, default=str)[:_SEARCHED_CHARS]}".lower()
    headers = getattr(getattr(link, "response", link), "headers", None) or {}
    return ErrorDetails(status, message, whole, _retry_after(headers, whole))


def _body_of(error: Any) -> object:
    if isinstance(error, NotACompletionError):
        return error.args[0]
    if status_of(error):
        with contextlib.suppress(AttributeError, RuntimeError):  # it has no response, or none that was read
            text = error.response.text
            with contextlib.suppress(ValueError, RecursionError):
                return json.loads(text)
            return text
    return getattr(error, "body", None)


def _retry_after(headers: Mapping[str, str], body: str) -> float | None:
    for name, scale in (("retry-after-ms", 1e-3), ("retry-after", 1.0)):
        with contextlib.suppress(KeyError, ValueError):
            return max(0.0, float(headers[name]) * scale)
    with contextlib.suppress(KeyError, ValueError):
        return max(0.0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    if wait := _WAIT_IN_A_BODY.search(body):
        return float(wait[1])
    reset = _RESET_IN_A_BODY.search(body)
    return max(0.0, int(reset[1]) / 1e3 - time.time()) if reset else None
