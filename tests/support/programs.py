"""Programs for a `kind: command` seat. They use only the standard library, and so start in a few milliseconds."""

import sys
import textwrap
from pathlib import Path

from support.models import BUY
from support.runs import tiny

PRELUDE = f"""\
import json, os, subprocess, sys, threading, time
from urllib.error import HTTPError
from urllib.request import Request, urlopen

BUY = {BUY!r}
PROMPT = sys.stdin.read()

def post(url, body):
    headers = {{"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}}
    try:
        with urlopen(Request(url, json.dumps(body).encode(), headers)) as response:
            return json.load(response)
    except HTTPError as error:
        return {{"status": error.code, "body": error.read().decode()}}

def rpc(method, **params):
    return post(os.environ["TICKGRAPH_MCP_URL"], dict(jsonrpc="2.0", id=1, method=method, params=params))["result"]

def call(name, **arguments):
    return json.loads(rpc("tools/call", name=name, arguments=arguments)["content"][0]["text"])

def chat(**body):
    body = {{"model": "any", "messages": [{{"role": "user", "content": PROMPT}}]}} | body
    return post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)

def buy():
    call("calculate_risk", **BUY)
    call("submit_order_or_hold", **BUY)

def keep(value, name="seen.json"):
    with open(name, "w") as file:
        json.dump(value, file)

def tool_loop(prefix="", **own):
    listed = rpc("tools/list")["tools"]
    functions = [dict(name=prefix + t["name"], parameters=t["inputSchema"]) for t in listed]
    tools = [dict(type="function", function=f) for f in [*functions, *(dict(name=name) for name in own)]]
    messages = [dict(role="user", content=PROMPT)]
    while (reply := chat(messages=messages, tools=tools)["choices"][0]["message"]).get("tool_calls"):
        messages.append(reply)
        for asked in reply["tool_calls"]:
            name, arguments = asked["function"]["name"], json.loads(asked["function"]["arguments"])
            result = own[name](**arguments) if name in own else call(name.removeprefix(prefix), **arguments)
            messages.append(dict(role="tool", tool_call_id=asked["id"], content=json.dumps(result)))
"""


def program(body, name="mine.py"):
    """Writes a program, and returns its command."""
    Path(name).write_text(PRELUDE + textwrap.dedent(body), encoding="utf-8")
    return [sys.executable, "-S", name]


def seated(body, ticks=1, seat=None, **changes):
    """`tiny`, with the program in a seat named `llm`."""
    mine = {"kind": "command", "name": "llm", "run": program(body), **(seat or {})}
    return tiny(ticks=ticks, traders=[*tiny()["traders"], mine], **changes)
