"""A seat's tools as an MCP server. Arguments are left unchecked, so that the gateway records their mistakes."""

from collections.abc import Awaitable, Callable, Iterable
from importlib.metadata import version
from typing import Any

from mcp.server import Server
from mcp.types import CallToolRequestParams, CallToolResult, ListToolsResult, TextContent, Tool

from ..models.json_mode import ToolSpec, compact_json
from ..models.loop import result_text
from ..tool import Outcome
from ..trace import Step

_VERSION = version("tickgraph")


def mcp_server(
    offered: Iterable[ToolSpec], call: Callable[[str, object], Awaitable[CallToolResult]], instructions: str = ""
) -> Server[Any]:
    """Return a server that lists the `offered` tools, and hands a call of any name to `call`."""
    functions = [tool["function"] for tool in offered]
    tools = [
        Tool(name=each["name"], description=each["description"], input_schema=each["parameters"]) for each in functions
    ]

    async def list_tools(context: object, parameters: object) -> ListToolsResult:
        return ListToolsResult(tools=tools)

    async def call_tool(context: object, parameters: CallToolRequestParams) -> CallToolResult:
        return await call(parameters.name, parameters.arguments or {})

    return Server(
        "tickgraph",
        version=_VERSION,
        instructions=instructions or None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def result_of(step: Step) -> CallToolResult:
    """Return a call's result or refusal as JSON text, just as a model in the seat is shown it."""
    return _result(result_text(step), is_error=step.outcome is not Outcome.OK)


def plain_result(value: object) -> CallToolResult:
    """Return a result that is this value, as JSON text."""
    return _result(compact_json(value), is_error=False)


def refusal(reason: str) -> CallToolResult:
    """Return the result of a call that did not reach the gateway."""
    return _result(compact_json({"status": "refused", "error": reason}), is_error=True)


def _result(text: str, *, is_error: bool) -> CallToolResult:
    whole = text.encode(errors="replace").decode()  # a model can send half a surrogate pair, which JSON-RPC cannot
    return CallToolResult(content=[TextContent(text=whole)], is_error=is_error)
