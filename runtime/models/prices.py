"""What a reply cost. Unknown is never shown as zero."""

import re
from collections.abc import Mapping
from typing import Any

from langchain_core.messages import AIMessage

from ...checkpoints.journal import Bill
from .providers import OLLAMA, split_name
from .settings import ModelSettings

_READS = r"cached_tokens|cache_read(_input)?_tokens|cache_hit_tokens|cached_content_token_count"
_WRITES = r"cache_(creation|write)(_input)?_tokens"


def bill_for(reply: AIMessage, settings: ModelSettings) -> Bill:
    """Return the reply's tokens, and their price on the service tier that answered."""
    usage = reply.usage_metadata
    if not usage or not 0 < usage["input_tokens"] < 2**40 or not 0 <= usage["output_tokens"] < 2**40:
        return Bill()
    sent, received = usage["input_tokens"], usage["output_tokens"]
    inputs, outputs = usage.get("input_token_details", {}), usage.get("output_token_details", {})
    reported = reply.response_metadata.get("token_usage")  # LangChain reads only OpenAI's own names from it
    cached = max(_count(inputs, "cache_read"), _reported(reported, _READS))
    written, for_an_hour = _cache_writes(inputs, reported)
    unlisted = max(0, min(usage["total_tokens"], 2**41) - sent - received)
    if _count(inputs, "cache_read") > sent + unlisted:  # this count is part of the input, so one of them is wrong
        return Bill()
    if cached + written > sent or cached + written == unlisted:  # Anthropic's way is to count the cache apart
        sent, unlisted = sent + cached + written, max(0, unlisted - cached - written)
    received += unlisted  # Gemini and xAI bill reasoning as output, but count it only in the total
    if sent >= 2**40 or (not received and _has_uncounted_output(reply, reported)):
        return Bill()
    reasoning = min(_count(outputs, "reasoning") or unlisted, received)
    if price := settings.price:
        cached_price = price.input if price.cached_input is None else price.cached_input
        cost = ((sent - cached) * price.input + cached * cached_price + received * price.output) / 1e6
        return Bill(sent, cached, received, reasoning, cost)
    tokens = {"input_tokens": sent, "cache_read_tokens": cached, "output_tokens": received}
    tokens |= {
        "cache_write_tokens": written,
        "cache_write_1h_tokens": for_an_hour,
        "output_reasoning_tokens": reasoning,
    }
    return Bill(sent, cached, received, reasoning, _listed_cost(settings, tokens, _tier(reply, settings)))


def _count(details: Mapping[str, Any], kind: str) -> int:
    """Return a count of tokens. LangChain puts the service tier before its name, as in `priority_cache_read`."""
    counts = (count for name, count in details.items() if name == kind or name.endswith(f"_{kind}"))
    return max([0, *(count for count in counts if isinstance(count, int))])


def _reported(usage: object, names: str) -> int:
    """Return the count that a provider's own usage holds under any of these names, at any depth."""
    counts = [0]
    for name, value in usage.items() if isinstance(usage, dict) else ():
        counts.append(value if isinstance(value, int) and re.search(f"({names})$", name) else _reported(value, names))
    return max(counts)


def _cache_writes(inputs: Mapping[str, Any], reported: object) -> tuple[int, int]:
    """Return the tokens written to the cache, and those of them that are kept for an hour, which costs more."""
    minutes, hour = (
        max(_count(inputs, name), _reported(reported, name))
        for name in ("ephemeral_5m_input_tokens", "ephemeral_1h_input_tokens")
    )
    return max(_count(inputs, "cache_creation"), _reported(reported, _WRITES), minutes + hour), hour


def _has_uncounted_output(reply: AIMessage, reported: object) -> bool:
    """Return whether a count of no output is wrong or missing. LangChain puts zero for a count that was not sent."""
    said = reply.content or reply.tool_calls or any(map(reply.additional_kwargs.get, ("reasoning", "refusal")))
    return bool(said) or (isinstance(reported, dict) and reported.get("completion_tokens") is None)


def _tier(reply: AIMessage, settings: ModelSettings) -> dict[str, str]:
    """Return the tier and speed that the reply reports, or else those that were asked for."""
    notes = reply.response_metadata
    sources = [source for source in (settings.extra_body, notes.get("usage"), notes) if isinstance(source, dict)]
    return {key: str(source[key]) for source in sources for key in ("service_tier", "speed") if source.get(key)}


def _listed_cost(settings: ModelSettings, tokens: Mapping[str, int], tier: dict[str, str]) -> float | None:
    from genai_prices import Usage, calc_price

    provider, name = split_name(settings.name)
    if provider is OLLAMA:  # a listed price is for someone else's hosting of the model
        return None
    name = str(settings.extra_body.get("model") or name.removeprefix("models/"))  # only a stored run has the first
    addresses = [settings.base_url, None if name == settings.name else provider.address]
    for address in (*filter(None, addresses), None):  # the host's own price, else the model maker's
        try:
            return float(calc_price(Usage(**tokens), name, provider_api_url=address, price_context=tier).total_price)
        except LookupError:
            continue
    return None
