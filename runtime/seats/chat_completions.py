"""The run's model behind OpenAI's Chat Completions. A reply is journalled whole before it is sent or streamed."""

import json
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from langchain_core.messages import AIMessage
from pydantic import ValidationError
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from ...checkpoints.journal import Usage
from ..gateway import TurnFailedError
from ..models import replies
from ..models.endpoint import Prompt
from .chat_requests import ChatRequest
from .loan import Reply

MAX_REQUEST_BYTES = 32 * 2**20

_ONLY_CHAT = (
    "This address serves only Chat Completions, at /chat/completions. With OpenAI's Agents SDK, call "
    'set_default_openai_api("chat_completions"). With Pydantic AI, use OpenAIChatModel.'
)


def chat_routes(ask: Callable[[Prompt], Awaitable[Reply]], model: str) -> list[BaseRoute]:
    """Return the routes under `/v1`. Whichever model a request names, the run's own `model` answers."""
    earlier: dict[str, AIMessage] = {}

    async def complete(request: Request) -> Response:
        try:
            asked = ChatRequest.model_validate_json(await _body_of(request))
            prompt = asked.prompt(earlier)
        except ValidationError as error:
            first = error.errors()[0]
            return _error(400, f"{'.'.join(map(str, first['loc'])) or 'the request'}: {first['msg']}")
        except ValueError as error:
            return _error(400, str(error))
        try:
            reply = await ask(prompt)
        except Exception as error:  # noqa: BLE001 - the loan has kept it, and the turn ends with it
            return _error(400, str(error) if isinstance(error, TurnFailedError) else "the run is stopping")
        earlier.update({call["id"] or "": reply.message for call in reply.message.tool_calls[:1]})
        # Nothing in it differs from one attempt at the turn to the next, in case the program shows it to the model.
        heading = {"id": f"chatcmpl-{len(prompt.messages)}", "created": 1, "model": model}
        if not asked.stream:
            choice = {"index": 0, "message": _message(reply.message), "finish_reason": _finish_reason(reply.message)}
            return _json(heading | {"object": "chat.completion", "choices": [choice], "usage": _usage(reply.usage)})
        chunks = _chunks(reply, with_usage=bool(asked.stream_options and asked.stream_options.include_usage))
        events = [*(json.dumps(heading | {"object": "chat.completion.chunk"} | chunk) for chunk in chunks), "[DONE]"]
        return Response("".join(f"data: {event}\n\n" for event in events), media_type="text/event-stream")

    async def list_models(request: Request) -> Response:
        return _json(
            {"object": "list", "data": [{"id": model, "object": "model", "created": 1, "owned_by": "tickgraph"}]}
        )

    async def refuse(request: Request) -> Response:
        return _error(404, _ONLY_CHAT)

    return [
        Route("/chat/completions", complete, methods=["POST"]),
        Route("/models", list_models),
        Route("/{rest:path}", refuse, methods=["GET", "POST"]),
    ]


async def _body_of(request: Request) -> bytearray:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_REQUEST_BYTES:
            raise ValueError(f"the request is larger than the limit of {MAX_REQUEST_BYTES // 2**20} MB")
    return body


def _message(reply: AIMessage) -> dict[str, Any]:
    calls = [
        {
            "id": call["id"],
            "type": "function",
            "function": {"name": call["name"], "arguments": json.dumps(call["args"])},
        }
        for call in reply.tool_calls
    ]
    if calls:
        return {"role": "assistant", "content": str(reply.text) or None, "tool_calls": calls}
    return {"role": "assistant", "content": str(reply.text)}


def _finish_reason(reply: AIMessage) -> str:
    return "tool_calls" if reply.tool_calls else "length" if replies.failure(reply) == replies.CUT else "stop"


def _usage(usage: Usage) -> dict[str, Any] | None:
    if usage.input_tokens is None or usage.output_tokens is None:
        return None
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens + usage.output_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens or 0},
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning_tokens or 0},
    }


def _chunks(reply: Reply, *, with_usage: bool) -> Iterator[dict[str, Any]]:
    message = _message(reply.message)
    calls = [{"tool_calls": [{"index": i, **call}]} for i, call in enumerate(message.pop("tool_calls", ()))]
    for delta in (message, *calls):
        yield {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}
    yield {"choices": [{"index": 0, "delta": {}, "finish_reason": _finish_reason(reply.message)}]}
    if with_usage:
        yield {"choices": [], "usage": _usage(reply.usage)}


def _error(status: int, message: str) -> Response:
    """Return an error that no client tries again. What is worth another attempt has had it below the journal."""
    return _json({"error": {"message": message, "type": "invalid_request_error", "param": None, "code": None}}, status)


def _json(body: object, status: int = 200) -> Response:
    return Response(json.dumps(body), status, media_type="application/json")
