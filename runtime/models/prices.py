"""What a reply cost. Unknown is never shown as zero."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import AIMessage

from ...checkpoints.journal import Bill
from .settings import ModelSettings


def bill_for(reply: AIMessage, settings: ModelSettings) -> Bill:
    """Return the reply's tokens, and their price on the service tier that answered."""
    usage = reply.usage_metadata
    if not usage or not 0 < usage["input_tokens"] < 2**40 or not 0 <= usage["output_tokens"] < 2**40:
        return Bill()
    sent, received = usage["input_tokens"], usage["output_tokens"]
    inputs, outputs = usage.get("input_token_details", {}), usage.get("output_token_details", {})
    cached = min(_count(inputs, "cache_read"), sent)
    # Gemini and xAI bill reasoning as output, but count it only in the total.
    unlisted = max(0, min(usage["total_tokens"], 2**41) - sent - received)
    received += unlisted
    reasoning = min(_count(outputs, "reasoning") or unlisted, received)
    if price := settings.price:
        cached_price = price.input if price.cached_input is None else price.cached_input
        cost = ((sent - cached) * price.input + cached * cached_price + received * price.output) / 1e6
        return Bill(sent, cached, received, reasoning, cost)
    tokens = {"input_tokens": sent, "cache_read_tokens": cached, "output_tokens": received}
    tokens |= _cache_writes(inputs, sent - cached) | {"output_reasoning_tokens": reasoning}
    return Bill(sent, cached, received, reasoning, _listed_cost(settings, tokens, _tier(reply, settings)))


def _count(details: Mapping[str, Any], kind: str) -> int:
    """Return a count of tokens. LangChain puts the service tier before its name, as in `priority_cache_read`."""
    counts = (count for name, count in details.items() if name == kind or name.endswith(f"_{kind}"))
    return max([0, *(count for count in counts if isinstance(count, int))])


def _cache_writes(inputs: Mapping[str, Any], uncached: int) -> dict[str, int]:
    """Return the tokens written to the cache. Anthropic counts them by lifetime, and an hour costs more."""
    hour = min(_count(inputs, "ephemeral_1h_input_tokens"), uncached)
    written = max(_count(inputs, "cache_creation"), _count(inputs, "ephemeral_5m_input_tokens") + hour)
    return {"cache_write_tokens": min(written, uncached), "cache_write_1h_tokens": hour}


def _tier(reply: AIMessage, settings: ModelSettings) -> dict[str, str]:
    """Return the tier and speed that the reply reports, or else those that were asked for."""
    notes = reply.response_metadata
    sources = [source for source in (settings.extra_body, notes.get("usage"), notes) if isinstance(source, dict)]
    return {key: str(source[key]) for source in sources for key in ("service_tier", "speed") if source.get(key)}


def _listed_cost(settings: ModelSettings, tokens: Mapping[str, int], tier: dict[str, str]) -> float | None:
    from genai_prices import Usage, calc_price

    name = str(settings.extra_body.get("model") or settings.name or "")  # only a stored run can have the first
    for address in dict.fromkeys([settings.base_url, None]):  # the provider's own price, else the model maker's
        try:
            return float(calc_price(Usage(**tokens), name, provider_api_url=address, price_context=tier).total_price)
        except LookupError:
            continue
    return None
