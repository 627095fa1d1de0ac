"""Finds the keys and cookies in what an app sends and gets, and keeps them out of what is shown or stored."""

import base64
import contextlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit

from ...runtime.seats.program_environment import is_secret
from .events import Reply

HIDDEN = "[key]"

_SHORTEST = 8
_SECRET_NAME = re.compile(
    r"(api|access|private|subscription|functions).?key|secret|passw|credential|authorization|cookie|signature"
    r"|(?<!page.)(?<!page)(?<!client.)(?<!client)token$|session.?(id|key)$|^(key|sig|auth|jwt|pwd)$",
    re.IGNORECASE,
)
_OPAQUE = re.compile(r"(?=.*[a-z])(?=.*[A-Z])[\w:-]{24,}")
"""A part of a path that may be a credential, as in the address of a webhook."""


def is_secret_name(name: object) -> bool:
    """Return whether a header, a parameter or a field of this name holds a secret."""
    return bool(_SECRET_NAME.search(str(name)))


def in_environment(variables: Mapping[str, str]) -> Iterator[str]:
    """Yield the secrets among some variables."""
    for name, value in variables.items():
        if "://" in value:
            yield from in_address(value)
            if "HOOK" in name.upper() and value.rstrip("/").count("/") > 3:
                yield value.rstrip("/").rpartition("/")[2]
        elif is_secret(name) and not value.startswith("/"):
            yield value


def in_address(url: str) -> Iterator[str]:
    """Yield the secrets in a URL."""
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        yield parts.password or parts.username or ""
        yield from (value for name, value in parse_qsl(parts.query) if is_secret_name(name))
        yield from filter(_OPAQUE.fullmatch, parts.path.split("/"))


def in_headers(headers: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Yield the secrets in the headers of a request or a response."""
    for name, value in ((name.lower(), value) for name, value in headers if is_secret_name(name)):
        if "cookie" in name:
            pairs = value.split(";")[: 1 if name == "set-cookie" else None]
            yield from (pair.partition("=")[2].strip('" ') for pair in pairs)
            continue
        scheme, _, credential = value.rpartition(" ")
        yield credential
        with contextlib.suppress(ValueError):
            yield from base64.b64decode(credential).decode().split(":", 1) if scheme == "Basic" else ()


def in_data(data: Any) -> Iterator[str]:
    """Yield the values of the fields that are named like secrets, at any depth."""
    for name, value in data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ():
        if isinstance(value, str) and is_secret_name(name) and name != "key":
            yield value
        yield from in_data(value)


def shown_address(url: str) -> str:
    """Return a URL without its password, and without the secrets in its path and query."""
    parts = urlsplit(url)
    path = "/".join(HIDDEN if _OPAQUE.fullmatch(part) else part for part in parts.path.split("/"))
    pairs = (pair.partition("=") for pair in parts.query.split("&") if pair)
    query = "&".join(f"{name}{sign}{HIDDEN if is_secret_name(name) else value}" for name, sign, value in pairs)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], path=path, query=query, fragment="").geturl()


class Redactor:
    """Replaces known secrets. A short value is taken for a placeholder, and is hidden only where its field names it."""

    def __init__(self, secrets: Iterable[str]) -> None:
        long = {secret for secret in secrets if len(secret) >= _SHORTEST}
        forms = {form for each in long for form in (each, json.dumps(each)[1:-1], quote(each, errors="replace"))}
        self._forms = sorted(forms, key=len, reverse=True)

    def text(self, text: str) -> str:
        """Return a text without the secrets."""
        for form in self._forms:
            text = text.replace(form, HIDDEN)
        return text

    def data(self, data: Any) -> Any:
        """Return plain data without the secrets, and without the values of fields that are named like one."""
        if isinstance(data, dict):
            named = {name for name, value in data.items() if any(in_data({name: value})) and isinstance(value, str)}
            return {self.text(name): HIDDEN if name in named else self.data(value) for name, value in data.items()}
        if isinstance(data, list):
            return list(map(self.data, data))
        return self.text(data) if isinstance(data, str) else data

    def reply(self, reply: Reply) -> Reply:
        """Return a reply as it may be stored."""
        try:
            body = json.dumps(self.data(json.loads(reply.body))).encode()
        except (ValueError, RecursionError):
            body = self.text(reply.body.decode(errors="surrogateescape")).encode(errors="surrogateescape")
        kept = (name for name in reply.headers if not is_secret_name(name) and name.lower() != "content-length")
        return replace(reply, body=body, headers={name: list(map(self.text, reply.headers[name])) for name in kept})
