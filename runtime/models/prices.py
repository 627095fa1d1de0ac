"""What a reply cost. Unknown is never shown as zero."""

from langchain_core.messages import AIMessage

from ...checkpoints.journal import Bill
from .settings import ModelSettings


def bill_for(reply: AIMessage, settings: ModelSettings) -> Bill:
    usage = reply.usage_metadata
    if not usage or not 0 < usage["input_tokens"] < 2**40 or not 0 <= usage["output_tokens"] < 2**40:
        return Bill()
    sent, received = usage["input_tokens"], usage["output_tokens"]
    cached = max(0, min(usage.get("input_token_details", {}).get("cache_read", 0), sent))
    # Gemini and xAI bill reasoning as output, but count it only in the total.
    unlisted = max(0, min(usage["total_tokens"], 2**41) - sent - received)
    received += unlisted
    reasoning = max(0, min(usage.get("output_token_details", {}).get("reasoning") or unlisted, received))
    return Bill(sent, cached, received, reasoning, _cost(settings, sent, cached, received))


def _cost(settings: ModelSettings, sent: int, cached: int, received: int) -> float | None:
    if price := settings.price:
        cached_price = price.input if price.cached_input is None else price.cached_input
        return ((sent - cached) * price.input + cached * cached_price + received * price.output) / 1e6

    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=sent, cache_read_tokens=cached, output_tokens=received)
    for address in dict.fromkeys([settings.base_url, None]):  # the provider's own price, else the model maker's
        try:
            return float(calc_price(usage, settings.name or "", provider_api_url=address).total_price)
        except LookupError:
            continue
    return None
