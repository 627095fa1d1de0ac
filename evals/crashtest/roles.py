"""Tells a read from a model call and from an effect, and finds an effect's idempotency key."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePath
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from .events import Role

_MODEL_PATH = re.compile(r"/(completions|responses|messages|chat|generate|embed|embeddings|rerank|count_tokens)$")
_MODEL_IN_PATH = re.compile(
    r"(generate|embed|batchembed)contents?$|/model/.+/(converse|invoke)[a-z-]*$|/deployments/.+/(completions|embeddings)$"
)
_READ_PATH = re.compile(
    r"[/:._](m?search|query|lookup|retrieve|tokenize|similarity_search)$|oauth.*[/_]token$|^/token$"
)
_READ_RPC = re.compile(r"initialize|ping|notifications/.*|.*/(list|read|get)")
_READING_PROGRAM = re.compile(
    r"(cat|date|df|du|echo|file|grep|head|hostname|id|ls|printf|pwd|rg|sleep|stat|tail|true|uname|wc|which|whoami"
    r"|git (describe|diff|log|ls-files|rev-parse|show|status)|\S+ --version)( [^;&|<>`$]*)?"
)
_KEY_NAME = re.compile(r"idempoten|dedup|^client(token|requesttoken|orderid|msgid)$|(paypal|repeatability)requestid$")


def of_request(method: str, url: str, body: Any) -> Role:
    """Return what an HTTP request does, by its method, its path and its body."""
    path, fields = urlsplit(url).path.rstrip("/").lower(), body if isinstance(body, dict) else {}
    if method in ("GET", "HEAD", "OPTIONS", "QUERY", "PROPFIND"):
        return "read"
    if method in ("PUT", "DELETE"):
        return "idempotent"
    if _MODEL_IN_PATH.search(path) or ("model" in fields and _MODEL_PATH.search(path)):
        return "model"
    if "graphql" in path and isinstance(fields.get("query"), str):
        return "effect" if re.search(r"\bmutation\b", fields["query"]) else "read"
    if "jsonrpc" in fields:
        return "read" if _READ_RPC.fullmatch(str(fields.get("method"))) else "effect"
    return "read" if method == "POST" and _READ_PATH.search(path) else "effect"


def of_program(words: Sequence[str]) -> Role:
    """Return `read` for a command that is known only to read. Any other counts as an effect."""
    command = " ".join([PurePath(words[0]).name, *words[1:]]) if len(words) > 1 else words[0]
    return "read" if _READING_PROGRAM.fullmatch(command) else "effect"


def idempotency_key(url: str, headers: Mapping[str, str], body: Any, further_names: Collection[str]) -> str | None:
    """Return the key of a request, from a header, a parameter, or a field at any depth of its body."""
    names = set(map(_bare, further_names))
    places = [dict(headers), dict(parse_qsl(urlsplit(url).query)), body]
    for place in places:
        for name, value in place.items() if isinstance(place, dict) else ():
            if isinstance(value, dict):
                places.append(value)
            elif value not in (None, "") and (_bare(name) in names or _KEY_NAME.search(_bare(name))):
                return str(value)
    return None


def _bare(name: object) -> str:
    return re.sub(r"[^a-z0-9]", "", str(name).lower())
