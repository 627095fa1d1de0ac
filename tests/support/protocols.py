"""A server on loopback for five providers' protocols. It refuses what their documents say that they refuse.

Each request is put into the shape of Chat Completions, so that one script serves them all.
"""

import base64
import contextlib
import hashlib
import json
import re
import threading
import uuid
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tickgraph.agents.stand_in import stand_in

TOKENS_IN, TOKENS_OUT = 2_000, 200
THOUGHT = "Let me weigh this."


class RefusedError(Exception):
    def __init__(self, message, status=400):
        self.status = status


def expect(condition, message, status=400):
    if not condition:
        raise RefusedError(message, status)


def only(fields, allowed, where):
    unknown = set(fields) - set(allowed.split())
    expect(not unknown, f"{where}: Extra inputs are not permitted: {sorted(unknown)}")


def nodes(value):
    """Every object within a value."""
    if isinstance(value, dict):
        yield value
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from nodes(part)


def signed(text):
    return base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


def fresh(prefix):
    return f"{prefix}_{uuid.uuid4().hex}"


def plain(messages, tools, schema):
    """What a script is shown. `messages` are pairs of a role and a text."""
    request = {"messages": [{"role": role, "content": text} for role, text in messages]}
    name = "decision" if schema and "orders" in schema.get("properties", {}) else "other"
    form = {"response_format": {"json_schema": {"name": name, "schema": schema}}} if schema else {}
    return request | form | ({"tools": tools} if tools else {})


def text_of(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content or ())


class Chat:
    path, key_headers = r"(/openai)?(/v1|/deployments/.*)/chat/completions.*", ("api-key", "authorization")

    def error(self, status, message):
        return {"error": {"message": message, "type": "invalid_request_error", "param": None, "code": None}}

    def read(self, body):
        fields = "model messages tools tool_choice parallel_tool_calls response_format temperature top_p stop stream n"
        only(body, f"{fields} max_tokens max_completion_tokens seed reasoning_effort service_tier", "request")
        model, tools = body["model"], body.get("tools")
        expect(not re.search("-pro|codex", model), "This model is only supported in v1/responses.", 404)
        reasons = re.match(r"gpt-(5\.6|6)", model) or body.get("reasoning_effort")
        expect(not (tools and reasons), "Function tools are not supported here. To use them, use /v1/responses.")
        expect(tools or not {"tool_choice", "parallel_tool_calls"} & set(body), "only allowed when tools are given")
        expect(not {"max_tokens", "max_completion_tokens"} <= set(body), "Two limits cannot both be set.")
        owed = []
        for message in body["messages"]:
            expect((message["role"] == "tool") == bool(owed), "Each call must be followed by its result.")
            if message["role"] == "tool":
                owed.remove(message["tool_call_id"])
            owed += [call["id"] for call in message.get("tool_calls") or ()]
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        return plain([(each["role"], text_of(each.get("content"))) for each in body["messages"]], tools, schema)

    def write(self, body, calls, text):
        made = [
            {"id": fresh("call"), "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
            for name, arguments in calls
        ]
        message = {"role": "assistant", "content": text} | ({"tool_calls": made} if made else {})
        usage = {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT, "total_tokens": TOKENS_IN + TOKENS_OUT}
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if made else "stop"}
        about = {"id": fresh("chatcmpl"), "object": "chat.completion", "created": 0, "system_fingerprint": None}
        return about | {"model": body["model"], "choices": [choice], "usage": usage}


class Responses(Chat):
    path = "/v1/responses"

    def read(self, body):
        fields = "model input tools tool_choice parallel_tool_calls text max_output_tokens store include stream"
        only(body, f"{fields} reasoning service_tier", "request")
        for tool in body.get("tools", ()):
            only(tool, "type name description parameters strict", "tools[0]")
        messages, owed, items = [], [], body["input"]
        for before, item, after in zip([{}, *items], items, [*items[1:], {}], strict=False):
            if item["type"] == "reasoning":
                expect(body.get("store", True) or item.get("encrypted_content") == signed(item["id"]), "Not found.")
                is_followed = after.get("type") == "function_call" or after.get("role") == "assistant"
                expect(is_followed, "An item of type 'reasoning' was provided without its required following item.")
            elif item["type"] == "function_call":
                is_whole = "id" not in item or before.get("type") in ("reasoning", "function_call")
                expect(is_whole, "A 'function_call' was provided without its required 'reasoning' item.")
                messages += [] if owed else [("assistant", "")]
                owed.append(item["call_id"])
            elif item["type"] == "function_call_output":
                owed.remove(item["call_id"])
                messages.append(("tool", item["output"]))
            else:
                messages.append((item["role"], text_of(item["content"])))
        expect(not owed, "No tool output found for a function call.")
        return plain(messages, body.get("tools"), body.get("text", {}).get("format", {}).get("schema"))

    def write(self, body, calls, text):
        thought = {"type": "reasoning", "id": fresh("rs"), "summary": [{"type": "summary_text", "text": THOUGHT}]}
        if "reasoning.encrypted_content" in body.get("include", ()):
            thought["encrypted_content"] = signed(thought["id"])
        output = [thought] + [
            {"type": "function_call", "id": fresh("fc"), "call_id": fresh("call"), "name": name}
            | {"arguments": json.dumps(arguments)}
            for name, arguments in calls
        ]
        if text:
            content = [{"type": "output_text", "text": text, "annotations": []}]
            output.append({"type": "message", "id": fresh("msg"), "role": "assistant", "content": content})
        usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT, "total_tokens": TOKENS_IN + TOKENS_OUT}
        about = {"id": fresh("resp"), "object": "response", "created_at": 0, "status": "completed", "error": None}
        return about | {"model": body["model"], "output": output, "usage": usage}


class Messages:
    path, key_headers = r"/v1/messages(\?.*)?", ("x-api-key", "authorization")

    def error(self, status, message):
        return {"type": "error", "error": {"type": "invalid_request_error", "message": message}}

    def read(self, body):
        fields = "model max_tokens messages system tools tool_choice temperature top_p top_k stop_sequences"
        only(body, f"{fields} output_config thinking", "request")
        expect("max_tokens" in body, "max_tokens: Field required")
        tools, choice = body.get("tools", []), body.get("tool_choice", {"type": "auto"})
        for number, tool in enumerate(tools):
            only(tool, "name description input_schema strict", f"tools.{number}.custom")
            numbers = [value for node in nodes(tool) for value in node.values() if isinstance(value, int)]
            expect(all(n < 2**63 - 1 for n in numbers), f"tools.{number}.custom.input_schema: int too big to convert")
        expect(choice["type"] != "tool" or choice["name"] in [tool["name"] for tool in tools], "No such tool.")
        schema = body.get("output_config", {}).get("format", {}).get("schema")
        for node in nodes(schema):
            expect(not {"maxItems", "minimum", "exclusiveMinimum"} & set(node), "That constraint is not supported.")
            expect(node.get("type") != "object" or node["additionalProperties"] is False, "An object must be closed.")
        messages, owed = [("system", text_of(body.get("system")))], []
        for message in body["messages"]:
            content = message["content"]
            blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
            kinds = [block["type"] for block in blocks]
            expect(blocks and all(b["text"].strip() for b in blocks if b["type"] == "text"), "Content is empty.")
            expect(kinds[-1] != "thinking", "The final block in an assistant message cannot be `thinking`.")
            results = [block for block in blocks if block["type"] == "tool_result"]
            expect([each["tool_use_id"] for each in results] == owed, "`tool_use` ids without `tool_result` blocks")
            owed = [block["id"] for block in blocks if block["type"] == "tool_use"]
            if any(each.startswith("toolu_") for each in owed):
                expect(blocks[0].get("signature") == signed(THOUGHT), "Expected `thinking`, with its signature.")
                only(blocks[-1], "type id name input", "tool_use")
            messages += [("tool", text_of(each["content"])) for each in results] or [(message["role"], text_of(blocks))]
        return plain(messages, tools, schema)

    def write(self, body, calls, text):
        content = [{"type": "thinking", "thinking": THOUGHT, "signature": signed(THOUGHT)}]
        content += [{"type": "text", "text": text}] if text else []
        content += [{"type": "tool_use", "id": fresh("toolu"), "name": name, "input": given} for name, given in calls]
        about = {"id": fresh("msg"), "type": "message", "role": "assistant", "model": body["model"]}
        usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT, "service_tier": "standard"}
        return about | {"content": content, "stop_reason": "tool_use" if calls else "end_turn", "usage": usage}


class Gemini:
    path, key_headers = r"/v1beta/models/[\w.-]+:generateContent", ("x-goog-api-key",)
    schema_keys = (
        "type format title description nullable enum maxItems minItems properties required minLength maxLength "
        "pattern anyOf propertyOrdering default items minimum maximum max_items min_items min_length max_length any_of"
    )

    def error(self, status, message):
        return {"error": {"code": status, "message": message, "status": "INVALID_ARGUMENT"}}

    def check_schema(self, schema):
        only(schema, self.schema_keys, "tools[0].function_declarations[0].parameters")
        expect(all(isinstance(each, str) for each in schema.get("enum", ())), "function_declarations: enum of text")
        expect(schema.get("type") != "ARRAY" or "items" in schema, "function_declarations: items is missing")
        for inner in [*schema.get("properties", {}).values(), *filter(None, [schema.get("items")])]:
            self.check_schema(inner)

    def read(self, body):
        only(body, "contents systemInstruction tools toolConfig generationConfig safetySettings", "request")
        tools = [each for group in body.get("tools", ()) for each in group["functionDeclarations"]]
        for tool in tools:
            self.check_schema(tool.get("parameters", {}))
        messages, owed = [("system", text_of(body.get("systemInstruction", {}).get("parts")))], []
        for content in body["contents"]:
            parts = content["parts"]
            expect(parts and all(part.get("text") != "" for part in parts), "contents.parts must not be empty.")
            results = [part["functionResponse"] for part in parts if "functionResponse" in part]
            expect([each["name"] for each in results] == owed, "Each function call needs one function response.")
            calls = [part for part in parts if "functionCall" in part]
            owed = [part["functionCall"]["name"] for part in calls]
            if calls:
                signature = base64.urlsafe_b64decode(calls[0].get("thoughtSignature", ""))
                expect(signature == base64.b64decode(signed(owed[0])), "Function call is missing a thought_signature.")
            role = "assistant" if content["role"] == "model" else "user"
            messages += [("tool", json.dumps(each["response"])) for each in results] or [(role, text_of(parts))]
        return plain(messages, tools, body.get("generationConfig", {}).get("responseJsonSchema"))

    def write(self, body, calls, text):
        parts = [{"functionCall": {"name": name, "args": arguments}} for name, arguments in calls]
        if parts:
            parts[0]["thoughtSignature"] = signed(calls[0][0])
        parts = [{"text": THOUGHT, "thought": True}, *([{"text": text}] if text else []), *parts]
        usage = {"promptTokenCount": TOKENS_IN, "candidatesTokenCount": TOKENS_OUT - 50, "thoughtsTokenCount": 50}
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
        return {"candidates": [candidate], "usageMetadata": usage | {"totalTokenCount": TOKENS_IN + TOKENS_OUT}}


class Ollama:
    path, key_headers = "/api/chat", ("authorization",)
    trained_context = 32_768

    def error(self, status, message):
        return {"error": message}

    def read(self, body):
        only(body, "model messages tools format options stream think keep_alive truncate shift", "request")
        expect(not body.get("think") or "qwen" in body["model"], f"{body['model']} does not support thinking")
        messages = [(each["role"], each.get("content", "")) for each in body["messages"]]
        for each in body["messages"]:
            expect(all(isinstance(call["function"]["arguments"], dict) for call in each.get("tool_calls", ())), "json")
        context = min(body["options"].get("num_ctx", 4_096), self.trained_context)
        if sum(len(text) for _, text in messages) // 3 > context:
            expect(body.get("truncate", True), "the input length exceeds the context length")
            messages = [(role, text[-context:]) for role, text in messages]
        return plain(messages, body.get("tools"), body["format"] if isinstance(body.get("format"), dict) else None)

    def write(self, body, calls, text):
        made = [{"function": {"name": name, "arguments": arguments}} for name, arguments in calls]
        message = {"role": "assistant", "content": text or "", "thinking": THOUGHT, "tool_calls": made}
        counts = {"prompt_eval_count": TOKENS_IN, "eval_count": TOKENS_OUT}
        return {"model": body["model"], "message": message, "done": True, "done_reason": "stop"} | counts


@dataclass
class Request:
    protocol: str
    headers: dict
    body: dict
    shown: dict | None = None
    """The request as the script saw it, unless it was refused."""
    refusal: str | None = None


class Providers(ThreadingHTTPServer):
    """Within a `with` block, it answers each protocol at its own path under `url`, with what `script` returns."""

    def __init__(self, script=stand_in, key=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.key, self.requests = script, key, []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def refusals(self):
        return [request.refusal for request in self.requests if request.refusal]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):  # its clients get killed
            super().handle()

    def do_POST(self):
        protocols = (Chat(), Responses(), Messages(), Gemini(), Ollama())
        protocol = next((each for each in protocols if re.fullmatch(each.path, self.path)), None)
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = Request(type(protocol).__name__, {name.lower(): text for name, text in self.headers.items()}, body)
        self.server.requests.append(request)
        try:
            expect(protocol, f"There is nothing at {self.path}.", 404)
            status, headers, answer = self.answer(protocol, request)
        except RefusedError as refusal:
            request.refusal = refusal.args[0]
            status, headers, answer = refusal.status, {}, (protocol or Chat()).error(refusal.status, refusal.args[0])
        data = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(data), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def answer(self, protocol, request):
        key = next(filter(None, map(request.headers.get, protocol.key_headers)), "").removeprefix("Bearer ")
        expect(self.server.key in (None, key), f"Incorrect API key: {key}", 401)
        request.shown = protocol.read(request.body)
        reply = self.server.script(request.shown)
        if reply.raw is not None or reply.status != 200:
            error = protocol.error(reply.status, reply.text or "It failed.")
            return reply.status, reply.headers, error if reply.raw is None else reply.raw
        calls, text = list(reply.calls), reply.text
        if calls and "tools" not in request.shown:
            calls, text = [], json.dumps({"call": {"tool": calls[0][0], "arguments": calls[0][1]}})
        return 200, reply.headers, protocol.write(request.body, calls, text)

    def log_message(self, *_):
        pass


@dataclass(frozen=True)
class Way:
    """One way to name a model, and what it should come to."""

    model: str
    variable: str
    path: str
    protocol: str
    dollars: float | None
    """For one reply, from the provider's price list."""

    def flags(self, server):
        return ["--model", self.model, "--base-url", server.url + self.path]

    def options(self, server):
        return {"model": self.model, "base_url": server.url + self.path}


def _cost(dollars_in, dollars_out):
    return (TOKENS_IN * dollars_in + TOKENS_OUT * dollars_out) / 1e6


WAYS = {
    "anthropic": Way("anthropic:claude-sonnet-4-5", "ANTHROPIC_API_KEY", "", "Messages", _cost(3, 15)),
    "google": Way("google_genai:gemini-3-flash-preview", "GOOGLE_API_KEY", "", "Gemini", _cost(0.5, 3)),
    "ollama": Way("ollama:deepseek-r1:8b", "OLLAMA_API_KEY", "", "Ollama", None),
    "chat": Way("openai:gpt-4o", "OPENAI_API_KEY", "/v1", "Chat", _cost(2.5, 10)),
    "responses": Way("openai:gpt-5-pro", "OPENAI_API_KEY", "/v1", "Responses", _cost(15, 120)),
}
