"""Replies in providers' own shapes, and LangChain models that give them."""

import json

from langchain_core.language_models import BaseChatModel
from langchain_core.outputs import ChatGeneration, ChatResult

from support.runs import column
from tickgraph.runtime.models.scripted import Reply


def choice(message=None, finish="stop", **fields):
    """A chat completion with this message, finish reason and further fields of its choice."""
    body = {"index": 0, "finish_reason": finish, **fields}
    body |= {} if message is None else {"message": {"role": "assistant", "content": None, **message}}
    return Reply(raw=json.dumps({"choices": [body]}).encode())


def native(name, arguments, call_id="1"):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": text}}


def response(*output, **fields):
    """A reply of OpenAI's Responses API."""
    body = {"id": "resp_1", "object": "response", "created_at": 0, "model": "m", "status": "completed"}
    return Reply(raw=json.dumps(body | {"output": output} | fields).encode())


def stored_replies(run="run"):
    return [
        json.loads(reply) for reply in column(run, "select reply from model_calls where reply not null order by id")
    ]


class Canned(BaseChatModel):
    """A model made in Python that gives these messages in order, and then the last one again."""

    replies: list
    seen: list = []

    @property
    def _llm_type(self):
        return "canned"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        self.seen.append(messages)
        reply = self.replies[min(len(self.seen), len(self.replies)) - 1]
        return ChatResult(generations=[ChatGeneration(message=reply.model_copy(deep=True))])
