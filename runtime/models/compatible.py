"""`ChatOpenAI`, made to get on with the endpoints that are only nearly OpenAI's."""

import json
import re
from typing import Any

from langchain_core.language_models import LanguageModelInput
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatResult
from langchain_openai import ChatOpenAI
from pydantic import SecretStr

from .dropped_calls import within_limit
from .finish import raised_flag
from .native_calls import is_call_block, sent_call
from .reasoning import reasoning_in_fields
from .replies import MAX_CALLS_PER_REPLY, SENT_CALLS, UNREAD, with_calls
from .response_checks import NotACompletionError

_ECHOED = re.compile(r"extra_content|.*(reasoning|think|thought).*")
"""What providers attach to a reply, or to one of its calls, and need back within the turn."""
_READ = re.compile(r"role|content|refusal|tool_calls|function_call|.*(reasoning|think|thought).*")


def connect(name: str, base_url: str, key: str | None, timeout: float) -> "CompatibleChatOpenAI":
    """Return a client for a model that speaks Chat Completions at an address."""
    return CompatibleChatOpenAI(**_arguments(name, base_url, key, timeout), use_responses_api=False)


def connect_to_responses(name: str, base_url: str, key: str | None, timeout: float) -> ChatOpenAI:
    """Return a client for the Responses API. Reasoning goes into the journal, and the provider stores none of it."""
    stateless: dict[str, Any] = {"store": False, "include": ["reasoning.encrypted_content"]}
    return ChatOpenAI(**_arguments(name, base_url, key, timeout), **stateless, use_responses_api=True)


def _arguments(name: str, base_url: str, key: str | None, timeout: float) -> dict[str, Any]:
    place = {"model": name, "base_url": base_url, "api_key": SecretStr(key or "no-key")}
    return place | {"timeout": timeout, "max_retries": 0, "disable_streaming": True}


class CompatibleChatOpenAI(ChatOpenAI):
    """A `ChatOpenAI` that keeps a reply's raw calls and reasoning, and sends back what its provider needs."""

    def _get_request_payload(
        self, input_: LanguageModelInput, *, stop: list[str] | None = None, **kwargs: Any
    ) -> dict[str, Any]:
        payload = super()._get_request_payload(input_, stop=stop, **kwargs)
        for message, sent in zip(self._convert_input(input_).to_messages(), payload["messages"], strict=True):
            if isinstance(message, AIMessage):
                _prepare_for_resending(message, sent)
        # The SDK sends `extra_body` as it is. It would check these against its type hints, at a cost of most of a
        # call's CPU time.
        bulky = {key: payload.pop(key) for key in ("messages", "tools") if key in payload}
        return payload | {"messages": [], "extra_body": bulky | (payload.get("extra_body") or {})}

    def _create_chat_result(self, response: Any, generation_info: dict[str, Any] | None = None) -> ChatResult:
        body = response.model_dump(warnings=False) if hasattr(response, "model_dump") else response
        if not (isinstance(body, dict) and _are_choices(body.get("choices"))):
            raise NotACompletionError((isinstance(body, dict) and body.get("error")) or body)
        choice, others = _chosen(body["choices"])
        raw = choice.get("message") or {}  # a filtered reply may have none
        if isinstance(error := choice.get("error"), dict) and error.get("code") in (402, 429):
            raise NotACompletionError(error)  # the model is not to blame, and a repair would meet the same
        calls, content = _listed(raw.get("tool_calls") or raw.get("function_call")), raw.get("content")
        if isinstance(content, dict):
            content = [content] if "type" in content else json.dumps(content)
        body["choices"] = [choice | {"message": {"role": "assistant", "content": content}}]
        result = super()._create_chat_result(body, generation_info)

        generation = result.generations[0]
        message, sent = generation.message, [sent_call(call) for call in calls]
        assert isinstance(message, AIMessage)
        message.response_metadata |= (generation.generation_info or {}) | _failure_fields(body, choice)
        said = {"refusal": raw.get("refusal"), "reasoning": reasoning_in_fields(raw)}
        message.additional_kwargs |= {key: text for key, text in said.items() if text}
        message.additional_kwargs["echo"] = [_echoed(part) for part in (raw, *calls[: MAX_CALLS_PER_REPLY + 1])]
        # Tracers are shown this message, so it has its calls already. They are read again before it is stored.
        shown = with_calls(message, within_limit(sent)).tool_calls
        generation.message = message.model_copy(update={"tool_calls": shown})
        generation.message.response_metadata[SENT_CALLS] = sent
        unknown = {key: value for key, value in raw.items() if value and not _READ.fullmatch(key)}
        if unread := [part for part in (unknown, *others) if part]:
            generation.message.response_metadata[UNREAD] = unread
        return result


def _are_choices(choices: object) -> bool:
    """Return whether this is a list of at least one choice, each with a message that is an object or is missing."""
    listed = choices if isinstance(choices, list) and choices else [None]
    return all(isinstance(choice, dict) and isinstance(choice.get("message") or {}, dict) for choice in listed)


def _chosen(choices: list[dict[str, Any]]) -> tuple[dict[str, Any], list[object]]:
    """Return the choice that holds the calls, and what the others say. Some servers split one reply among choices."""
    messages = [choice.get("message") or {} for choice in choices]
    made = [
        [sent_call(call)[1:] for call in _listed(message.get("tool_calls") or message.get("function_call"))]
        for message in messages
    ]
    index = next((index for index, calls in enumerate(made) if calls), 0)
    if any(calls and calls != made[index] for calls in made):
        return choices[index] | {"error": "it sent several choices, with different calls"}, []
    return choices[index], [message.get("content") for message in messages if message is not messages[index]]


def _failure_fields(body: dict[str, Any], choice: dict[str, Any]) -> dict[str, Any]:
    """Return the fields of a response, beyond `finish_reason`, that say that something went wrong."""
    ending = {key: choice[key] for key in ("native_finish_reason", "error") if choice.get(key)}
    if isinstance(status := body.get("base_resp"), dict) and status.get("status_code"):  # MiniMax
        ending.setdefault("error", status.get("status_msg") or status["status_code"])
    fields = {key: value for key, value in (body | choice).items() if key not in ("choices", "message")}
    return ending | {key: value for key, value in fields.items() if raised_flag({key: value})}


def _listed(calls: object) -> list[dict[str, Any]]:
    """Return a message's calls as a list, though a server may send a lone call, or text in place of one."""
    listed = calls if isinstance(calls, list) else [calls] if calls else []
    return [call if isinstance(call, dict) else {"arguments": call} for call in listed]


def _echoed(part: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in part.items() if value is not None and _ECHOED.fullmatch(key)}


def _prepare_for_resending(message: AIMessage, sent: dict[str, Any]) -> None:
    calls = sent.get("tool_calls", [])
    for part, echo in zip((sent, *calls), message.additional_kwargs.get("echo", []), strict=False):
        part.update(echo)
    if calls and isinstance(sent["content"], list):  # a call goes back in `tool_calls`, even if it came as a block
        sent["content"] = [block for block in sent["content"] if not is_call_block(block)] or None
