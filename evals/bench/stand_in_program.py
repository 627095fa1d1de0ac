"""The program that the bench seats in its drills: a tool loop over MCP and Chat Completions, which starts quickly."""

import json
import os
import sys
from typing import Any
from urllib.request import Request, urlopen


def _post(url: str, **body: object) -> Any:
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    with urlopen(Request(url, json.dumps(body).encode(), headers)) as response:
        return json.load(response)


def _mcp(method: str, **params: object) -> Any:
    return _post(os.environ["TICKGRAPH_MCP_URL"], jsonrpc="2.0", id=1, method=method, params=params)["result"]


def _take_turn() -> None:
    functions = ({"name": tool["name"], "parameters": tool["inputSchema"]} for tool in _mcp("tools/list")["tools"])
    tools = [{"type": "function", "function": function} for function in functions]
    messages, url = [{"role": "user", "content": sys.stdin.read()}], f"{os.environ['OPENAI_BASE_URL']}/chat/completions"
    while (reply := _post(url, model="any", messages=messages, tools=tools)["choices"][0]["message"]).get("tool_calls"):
        messages.append(reply)
        for call in reply["tool_calls"]:
            result = _mcp(
                "tools/call", name=call["function"]["name"], arguments=json.loads(call["function"]["arguments"])
            )
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result["content"][0]["text"]})


if __name__ == "__main__":
    _take_turn()
