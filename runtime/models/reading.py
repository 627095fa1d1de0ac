"""Reads a reply as its model meant it. This happens once, before the journal stores it, for whoever asked."""

import contextlib
import json
import re
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage

from .decision import Decision
from .dropped_calls import all_native_calls, all_text_calls, within_limit
from .endpoint import Prompt
from .finish import Failure, failure_of, promises_a_call, refusal_of
from .intent import UNCLEAR, are_meant
from .json_mode import ToolSpec
from .lost_calls import calls_made, repeats, unread_tool
from .native_calls import unread_parts, with_call_blocks
from .question import Question
from .reasoning import is_reasoning_block, reasoning_in_blocks, reasoning_in_fields, split_reasoning, without_copy
from .replies import (
    ANSWER,
    CUT,
    FAILURE,
    MAX_REPLY_BYTES,
    RAW_TEXT,
    REASONING_ITEM,
    SENT_CALLS,
    TOO_LARGE,
    UNREAD,
    SentCall,
    dump,
    read_arguments,
    with_calls,
)
from .shortening import MAX_READ_CHARS, TOO_LONG, shortened, without_long_parts
from .text_calls import TextCall, before_calls, find_calls, prose_in


def read_reply(reply: AIMessage, asked: Prompt, sent: Prompt, step: int) -> AIMessage:
    """Return the reply with its reasoning set apart, all its calls in `tool_calls`, and any failure named.

    `asked` is the prompt as its asker made it, `sent` is the same as the endpoint got it, and `step` is the number of
    the request in its turn.
    """
    if _size(reply) > MAX_REPLY_BYTES:
        return AIMessage("", response_metadata={FAILURE: TOO_LARGE}, usage_metadata=reply.usage_metadata)
    failure = failure_of(reply)
    native = [call._replace(name=_tool_name(call.name, asked.tools)) for call in all_native_calls(reply)]
    unread = unread_parts(reply)
    if len(whole := _text_of(reply)) > MAX_READ_CHARS:
        if not native or any(tool["function"]["name"] in whole for tool in asked.tools):
            failure = failure or Failure(TOO_LONG)
        reply = _with_text(reply, shortened(whole))
    reply, answer = _with_reasoning_apart(reply, keep_tags=bool(native))
    in_json_mode = bool(asked.tools) and not sent.tools
    may_call = asked.tools and sent.options.get("tool_choice") != "none"
    text = _decoded(answer)
    found = all_text_calls(text, asked.tools, expected=in_json_mode) if may_call else []
    written = [_named(each, asked.tools) for each in found if each.call.name]
    if failure and prose_in(_outside(text, written)):
        written = []  # it may have stopped within reasoning that had no opening tag

    meant = are_meant(text, written, expected=in_json_mode)
    if not meant and _only_repeats_past_calls(written, asked):
        written, found, text = [], [], _outside(text, written)
    if native:
        lifted = _written_only(native, written, asked.tools, meant)
    else:
        lifted = [each.call if meant else each.call._replace(problem=each.call.problem or UNCLEAR) for each in written]
    calls = [*lifted, *native]
    calls = _calls_of_failed_reply(calls, failure, native) if failure else _merge_list_calls(calls, asked.tools)
    if isinstance(asked, Question):
        calls = asked.without_contradictions(calls)
    calls = within_limit(calls)
    if may_call and not calls and not failure:
        failure = _lost_call(reply, f"{text}\n{unread}", found, asked)
    if isinstance(asked, Decision) and not failure:
        lists, problem = ({}, "the reply called a tool, and none was offered") if calls else asked.read(text)
        failure = Failure(problem) if problem else None
        reply = reply.model_copy(update={"response_metadata": reply.response_metadata | {ANSWER: lists}})
    if lifted and not in_json_mode:
        reply = _with_calls_out_of_the_text(reply, answer, written[0].start, min(len(lifted), len(calls)))
    if calls or failure:
        reply = _with_text(reply, shortened(_text_of(reply)))

    # The failure of a prompt for prose may be printed in a report, where no unchecked text goes.
    quoted = answer if asked.tools or isinstance(asked, Decision) else ""
    notes = reply.response_metadata | ({FAILURE: failure.describe(quoted)} if failure else {})
    notes = {key: value for key, value in notes.items() if key not in (SENT_CALLS, UNREAD)}
    earlier = [call["id"] for message in asked.messages for call in getattr(message, "tool_calls", ())]
    reply = with_calls(reply.model_copy(update={"response_metadata": notes}), calls, earlier, step)
    return without_long_parts(with_call_blocks(reply, calls))


def _size(reply: AIMessage) -> int:
    """Return the size of what the model said. A client made in Python has read all of it by now."""
    if SENT_CALLS in reply.response_metadata:  # ours has applied the limit as it read
        return 0
    return len(dump(reply).encode())


def _with_reasoning_apart(reply: AIMessage, *, keep_tags: bool) -> tuple[AIMessage, str]:
    """Return the reply with only its answer for text, and that answer. Reasoning blocks stay, to be sent back."""
    fields = {
        key: value for key, value in reply.additional_kwargs.items() if key not in ("function_call", "tool_calls")
    }
    notes = dict(reply.response_metadata)
    if isinstance(fields.get("reasoning"), dict):
        notes[REASONING_ITEM] = fields["reasoning"]
    text, given = _text_of(reply), [reasoning_in_fields(fields), reasoning_in_blocks(reply)]
    tagged, answer = split_reasoning(text)
    answer = answer if tagged else without_copy(answer, given)
    parts = dict.fromkeys([*given, tagged])
    said = {"reasoning": "\n".join(filter(None, parts)), "refusal": refusal_of(reply)}
    fields = {key: value for key, value in (fields | said).items() if value or key not in said}
    if tagged and keep_tags and fields.get("echo"):  # models that think between calls need it back as they wrote it
        fields["echo"] = [fields["echo"][0] | {"content": text}, *fields["echo"][1:]]
    reply = reply.model_copy(update={"additional_kwargs": fields, "response_metadata": notes})
    return _with_text(reply, answer), answer


def _text_of(reply: AIMessage) -> str:
    return "".join(map(_answer_in, [reply.content] if isinstance(reply.content, str) else reply.content))


def _answer_in(block: str | dict[str, Any]) -> str:
    if isinstance(block, str):
        return block
    return str(block.get("text") or "") if block.get("type") == "text" and not is_reasoning_block(block) else ""


def _with_text(reply: AIMessage, text: str) -> AIMessage:
    if reply.text == text:
        return reply
    if isinstance(reply.content, str):
        return reply.model_copy(update={"content": text})
    blocks: list[str | dict[str, Any]] = []
    for block in reply.content:
        if isinstance(block, dict) and block.get("type") != "text":
            blocks.append(block)
        elif text and not is_reasoning_block(block):
            blocks.append(block | {"text": text} if isinstance(block, dict) else text)
            text = ""
    return reply.model_copy(update={"content": blocks or ""})


def _decoded(answer: str) -> str:
    """Return the text within an answer that is one JSON string, as a call is when it has been encoded twice."""
    with contextlib.suppress(ValueError):
        return str(json.loads(answer)) if answer.startswith('"') else answer
    return answer


def _outside(answer: str, written: Sequence[TextCall]) -> str:
    """Return the answer without the calls that are written in it."""
    edges = [0, *(edge for each in written for edge in (each.start, each.end)), len(answer)]
    return "\n".join(answer[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _only_repeats_past_calls(written: Sequence[TextCall], asked: Prompt) -> bool:
    """Return whether all these are calls already made, in a summary's shorthand such as `tool(ACME, 7)`."""
    made = calls_made(asked.messages)
    return all(
        not wrapped and isinstance(call.arguments, str) and repeats(call.name, call.arguments, made)
        for call, _, _, wrapped in written
    )


def _written_only(
    native: Sequence[SentCall], written: Sequence[TextCall], tools: Sequence[ToolSpec], meant: bool
) -> list[SentCall]:
    """Return the written calls that the server did not also send as native ones."""
    made = [(call.name, read_arguments(call.arguments)) for call in native]
    offered, calls = [tool["function"]["name"] for tool in tools], []
    for each in written:
        name = each.call.name
        if (name, read_arguments(each.call.arguments)) in made or name not in offered:
            continue
        clear = meant and each.wrapped and all(name != call.name for call in native)
        calls.append(each.call if clear else each.call._replace(problem=UNCLEAR))
    return calls


def _merge_list_calls(calls: list[SentCall], tools: Sequence[ToolSpec]) -> list[SentCall]:
    """Return the calls as one if the only tool takes only a list, since models often send a call for each item."""
    properties = (tools[0]["function"].get("parameters") or {}).get("properties", {}) if len(tools) == 1 else {}
    if len(calls) < 2 or len(properties) != 1 or any(call.problem or call.name != calls[0].name for call in calls):
        return calls
    (key,) = properties
    lists = [read_arguments(call.arguments)[0].get(key) for call in calls]
    if not all(isinstance(items, list) for items in lists):
        return calls
    distinct = {json.dumps(item, sort_keys=True): item for items in lists for item in items or ()}
    return [calls[0]._replace(arguments={key: list(distinct.values())})]


def _calls_of_failed_reply(calls: list[SentCall], failure: Failure, native: Sequence[SentCall]) -> list[SentCall]:
    """Return the calls of a failed reply. Only those that were whole before a cut may run."""
    if not failure.is_cut:
        return [call._replace(problem=failure.describe("")) for call in calls]

    def is_whole(call: SentCall) -> bool:
        # Providers and LangChain close the JSON of a call that was cut, so only text can show that the last is whole.
        ended = not native or call is not native[-1] or (isinstance(call.arguments, str) and call.arguments.strip())
        return bool(ended) and not call.problem and not read_arguments(call.arguments)[1]

    return [call if is_whole(call) else call._replace(problem=CUT) for call in calls]


def _lost_call(reply: AIMessage, answer: str, found: Sequence[TextCall], asked: Prompt) -> Failure | None:
    """Return why a whole reply with no call is not the model's last word, if it shows that it meant to make one."""
    if promises_a_call(reply):
        return Failure("the provider reported a tool call, and sent none")
    if found and "response_format" not in asked.options:
        return Failure("the reply held a tool's arguments without its name")
    made = calls_made(asked.messages)
    if "response_format" not in asked.options and (name := unread_tool(answer, asked.tools, made)):
        return Failure(f"the reply seems to call {name}, in a form that cannot be read")
    reasoning = "" if answer.strip() else reply.additional_kwargs.get("reasoning", "")[-MAX_READ_CHARS:]
    if find_calls(reasoning, asked.tools, expected=False) or unread_tool(reasoning, asked.tools, made):
        return Failure("the reply was empty but for its reasoning, and a call in reasoning is never run")
    return None


def _with_calls_out_of_the_text(reply: AIMessage, answer: str, start: int, count: int) -> AIMessage:
    """Return the reply without its written calls, which a chat template would otherwise show the model twice."""
    fields = dict(reply.additional_kwargs)
    if echo := fields.get("echo"):
        own = {key: value for key, value in echo[0].items() if key != "content"}
        fields["echo"] = [own, *[{}] * count, *echo[1:]]
    changes = {"additional_kwargs": fields, "response_metadata": reply.response_metadata | {RAW_TEXT: answer}}
    return _with_text(reply.model_copy(update=changes), before_calls(_decoded(answer)[:start]))


def _named(written: TextCall, tools: Sequence[ToolSpec]) -> TextCall:
    return written._replace(call=written.call._replace(name=_tool_name(written.call.name, tools)))


def _tool_name(name: object, tools: Sequence[ToolSpec]) -> object:
    """Return a tool's name without the namespace or the template's tokens that some servers leave on it."""
    bare = re.sub(r"^(functions|tools|default_api)\.|(<\||:\d).*", "", str(name).strip())
    offered = [tool["function"]["name"] for tool in tools]
    return bare if bare in offered and name not in offered else name
