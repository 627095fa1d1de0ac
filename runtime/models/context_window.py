"""Ollama cuts a prompt that does not fit its context, and answers as if it had read it all."""

import json

from langchain_core.messages import AIMessage, BaseMessage

from .prompt import Prompt

SMALLEST_CONTEXT = 8_192

_FEWEST_BYTES_PER_TOKEN = 2
_MOST_CHARS_PER_TOKEN = 6
_OLDEST_DEFAULT_CONTEXT = 2_048


def context_for(sent: Prompt, reply_tokens: int) -> int:
    """Return a context that holds the prompt and its reply. Ollama reloads for each size, so it is a power of two."""
    whole = json.dumps([list(map(_text_of, sent.messages)), sent.tools], ensure_ascii=False)
    needed = len(whole.encode(errors="replace")) // _FEWEST_BYTES_PER_TOKEN + reply_tokens
    return max(SMALLEST_CONTEXT, 1 << needed.bit_length())


def seems_cut(sent: Prompt, reply: AIMessage) -> bool:
    """Return whether Ollama's OpenAI-compatible address, which cannot be told not to cut, has counted too few tokens.

    They are too few for the whole prompt, or for what has been added since the turn's last reply.
    """
    if reply.response_metadata.get("system_fingerprint") != "fp_ollama" or not (counted := _prompt_tokens(reply)):
        return False
    fewest = 0.0
    for message in sent.messages:
        fewest = max(fewest, _prompt_tokens(message)) + len(" ".join(_text_of(message).split())) / _MOST_CHARS_PER_TOKEN
    return counted < fewest and fewest > _OLDEST_DEFAULT_CONTEXT


def _prompt_tokens(message: BaseMessage) -> int:
    count = (message.response_metadata.get("token_usage") or {}).get("prompt_tokens")
    return count if isinstance(count, int) else 0


def _text_of(message: BaseMessage) -> str:
    calls = [json.dumps(call["args"], ensure_ascii=False, default=str) for call in getattr(message, "tool_calls", ())]
    return " ".join([message.text, *calls])
