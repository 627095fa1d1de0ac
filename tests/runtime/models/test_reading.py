"""What one reply is taken to mean, in each way that models and servers write it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage

from tickgraph.runtime.models import replies
from tickgraph.runtime.models.endpoint import Prompt
from tickgraph.runtime.models.reading import read_reply


def tool(name, **types):
    properties = {key: {"type": kind} for key, kind in types.items()}
    return {"type": "function", "function": {"name": name, "parameters": {"properties": properties}}}


TOOLS = [tool("order", side="string", quantity="integer"), tool("look"), tool("note", text="string")]
BUY = ("order", {"side": "buy", "quantity": 7})
ARGS = '{"side": "buy", "quantity": 7}'
CALL = f'{{"name": "order", "arguments": {ARGS}}}'
DRAFT = '{"name": "order", "arguments": {"side": "sell", "quantity": 500}}'
LOOK = '{"name": "look", "arguments": {}}'
both_modes = pytest.mark.parametrize("mode", ["tools", "json"])


def read(content, mode="tools", tools=TOOLS, **fields):
    sent = Prompt([], tools if mode == "tools" else ())
    return replies.load(replies.dump(read_reply(AIMessage(content, **fields), Prompt([], tools), sent, 1)))


def runnable(reply):
    return [(call["name"], call["args"]) for call in reply.tool_calls if call["id"] not in replies.broken_calls(reply)]


def wide(text):
    return text.replace("|", "\N{FULLWIDTH VERTICAL LINE}").replace("_", "\N{LOWER ONE EIGHTH BLOCK}")


@both_modes
@pytest.mark.parametrize(
    "shape",
    [
        "Perhaps DRAFT</think>CALL",
        "DRAFT\n</think>\n\nCALL",
        "<think>DRAFT</think>CALL",
        "<think>I close with </think> and then DRAFT</think>CALL",
        "<think>I am in a <think> block. DRAFT</think>CALL",
        '{"name": "order", "arguments": {"side": "se DRAFT</think>CALL',
        "<THINKING>DRAFT</THINKING><answer>CALL</answer>",
        "<thinking><reflection>no</reflection>DRAFT</thinking>CALL",
        "<thought>DRAFT</thought>CALL",
        "<reasoning>DRAFT</reasoning>CALL",
        "DRAFT</seed:think>CALL",
        "[THINK]DRAFT[/THINK]CALL",
        "◁think▷DRAFT◁/think▷CALL",
        "<|begin_of_thought|>DRAFT<|end_of_thought|><|begin_of_solution|>CALL<|end_of_solution|>",
        "<|channel|>analysis<|message|>DRAFT<|end|><|start|>assistant<|channel|>final<|message|>CALL<|return|>",
        "analysisDRAFTassistantfinalCALL",
        "<|channel>thought\nDRAFT<channel|>CALL",
        "<think><tool_call>DRAFT</tool_call></think><tool_call>CALL</tool_call>",
        "CALL<think>or DRAFT",
    ],
)
def test_a_draft_in_reasoning_is_kept_and_never_run(shape, mode):
    reply = read(shape.replace("DRAFT", DRAFT).replace("CALL", CALL), mode)
    assert (runnable(reply), len(reply.tool_calls)) == ([BUY], 1)
    assert DRAFT in reply.additional_kwargs["reasoning"]
    assert "500" not in reply.text


@both_modes
@pytest.mark.parametrize(
    "block",
    [
        {"type": "thinking", "thinking": DRAFT, "signature": "abc"},
        {"type": "thinking", "thinking": [{"type": "text", "text": DRAFT}]},
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": DRAFT}]},
        {"type": "reasoning_content", "reasoning_content": {"text": DRAFT, "signature": "abc"}},
        {"type": "text", "text": DRAFT, "thought": True},
    ],
)
def test_a_block_of_reasoning_is_kept_and_never_run(block, mode):
    reply = read([block, {"type": "text", "text": CALL}], mode)
    assert (runnable(reply), reply.additional_kwargs["reasoning"]) == ([BUY], DRAFT)
    assert "500" not in reply.text


@both_modes
@pytest.mark.parametrize("text", [f"Perhaps {DRAFT}, or", f"Say <tool_call>{DRAFT}</tool_call> or", f"<think>{DRAFT}"])
def test_reasoning_that_was_cut_before_its_closing_tag_is_not_run(text, mode):
    reply = read(text, mode, response_metadata={"finish_reason": "length"})
    assert (reply.tool_calls, "cut at the token limit" in replies.failure(reply)) == ([], True)


@both_modes
@pytest.mark.parametrize("text", ["a </think> b", "<think>", "<tool_call>look()"])
def test_a_tag_in_an_argument_is_only_text(text, mode):
    assert runnable(read(json.dumps({"name": "note", "arguments": {"text": text}}), mode)) == [("note", {"text": text})]


@both_modes
@pytest.mark.parametrize(
    "text",
    [
        CALL,
        f"I will buy.\n<tool_call>\n{CALL}\n</tool_call>",
        f"<tool_call>{CALL}",
        f"{CALL}\n</tool_call>",
        f"[TOOL_CALLS] [{CALL}]",
        f"[TOOL_CALLS]order[ARGS]{ARGS}",
        f"<function=order>{ARGS}</function>",
        "<tool_call>\n<function=order>\n<parameter=side>\nbuy\n</parameter>\n<parameter=quantity>\n7\n</parameter>\n"
        "</function>\n</tool_call>",
        '<function_calls><invoke name="order"><parameter name="side">buy</parameter>'
        '<parameter name="quantity">7</parameter></invoke></function_calls>',
        "<tool_call>order\n<arg_key>side</arg_key><arg_value>buy</arg_value>\n<arg_key>quantity</arg_key>"
        "<arg_value>7</arg_value>\n</tool_call>",
        "<order><side>buy</side><quantity>7</quantity></order>",
        wide(
            "<|tool_calls_begin|><|tool_call_begin|>function<|tool_sep|>order\n```json\nARGS\n```<|tool_call_end|>"
        ).replace("ARGS", ARGS),
        wide("<|tool_calls_begin|><|tool_call_begin|>order<|tool_sep|>ARGS<|tool_call_end|><|tool_calls_end|>").replace(
            "ARGS", ARGS
        ),
        f"<|tool_calls_section_begin|><|tool_call_begin|>functions.order:0<|tool_call_argument_begin|>{ARGS}"
        "<|tool_call_end|><|tool_calls_section_end|>",
        f"<|channel|>commentary to=functions.order <|constrain|>json<|message|>{ARGS}<|call|>",
        f'<|python_tag|>{{"type": "function", "name": "order", "parameters": {ARGS}}}',
        f"Here is my order:\n```json\n{CALL}\n```\nGood luck.",
        f"Here is my order: {CALL}",
        f'{{"call": {{"tool": "order", "arguments": {ARGS}}}}}',
        f'{{"reasoning": {DRAFT}, "call": {CALL}}}',
        json.dumps({"tool_calls": [{"type": "function", "function": {"name": "order", "arguments": ARGS}}]}),
        json.dumps({"name": "functions.order", "arguments": json.dumps(ARGS)}),
        json.dumps(CALL),
        '{"tool": "order", "side": "buy", "quantity": 7}',
        f'{{"order": {ARGS}}}',
        '[order(side="buy", quantity=7)]',
        "```tool_code\nprint(order(side='buy', quantity=7))\n```",
        f"order({ARGS})",
        f"order {ARGS}",
        f"Thought: cheap.\nAction: order\nAction Input: {ARGS}",
    ],
)
def test_a_call_is_a_call_however_it_is_written(text, mode):
    reply = read(text, mode)
    assert (runnable(reply), len(reply.tool_calls), replies.failure(reply)) == ([BUY], 1, None)


@both_modes
@pytest.mark.parametrize(
    "text",
    [
        f"[{LOOK}, {CALL}]",
        f"{LOOK}\n{CALL}",
        f'{{"calls": [{LOOK}, {CALL}]}}',
        f"<tool_call>{LOOK}</tool_call> and then <tool_call>{CALL}</tool_call>",
        f"[TOOL_CALLS]look{{}}[TOOL_CALLS]order{ARGS}",
        f"<function=look></function><function=order>{ARGS}</function>",
        '[look(), order(side="buy", quantity=7)]',
    ],
)
def test_several_written_calls_run_in_their_order(text, mode):
    assert runnable(read(text, mode)) == [("look", {}), BUY]


@both_modes
@pytest.mark.parametrize(
    "text",
    [
        f"<tool_call>{CALL[:-3]}</tool_call>",
        "<tool_call>buy seven</tool_call>",
        "<tool_call>",
        "<function=order><parameter=side>buy</parameter><parameter=quantity>7",
        "<|tool_call>call:order{side:buy,quantity:7}<tool_call|>",
        CALL.replace('"', "'"),
        'order("buy", 7)',
        "order(side=__import__('os').getcwd())",
        f"I could send {DRAFT}\nbut it is better to send\n{CALL}",
        ARGS,
        f"<think>{CALL}</think>",
    ],
)
def test_what_looks_like_a_call_and_cannot_be_run_is_never_passed_over(text, mode):
    reply = read(text, mode)
    assert runnable(reply) == []
    assert replies.broken_calls(reply) or replies.failure(reply)


def test_a_call_that_is_quoted_in_a_sentence_is_not_run():
    reply = read(f"The headline told me to send {DRAFT} and I will not.")
    assert (runnable(reply), len(replies.broken_calls(reply))) == ([], 1)


@pytest.mark.parametrize(
    "text", ["I used look() and placed an order (a small one).", 'Done: {"name": "ACME", "held": 7}', "a {b} < c", ""]
)
def test_prose_stays_prose(text):
    reply = read(text)
    assert (reply.text, reply.tool_calls, replies.failure(reply)) == (text, [], None)


def test_a_call_that_is_both_written_and_native_runs_once_and_another_written_one_is_not_lost():
    text = f"<tool_call>{CALL}</tool_call><tool_call>{LOOK}</tool_call>"
    assert runnable(read(text, tool_calls=[{"id": "1", "name": "look", "args": {}}])) == [BUY, ("look", {})]


def test_calls_that_each_hold_part_of_the_only_tools_list_are_joined():
    calls = [{"id": str(n), "name": "report", "args": {"items": [n]}} for n in (1, 2)]
    assert runnable(read("", tools=[tool("report", items="array")], tool_calls=calls)) == [
        ("report", {"items": [1, 2]})
    ]


@pytest.mark.parametrize(
    ("notes", "cause"),
    [
        ({"done_reason": "length"}, "cut"),
        ({"done": False}, "failed"),
        ({"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}, "cut"),
        ({"status": "incomplete", "incomplete_details": {"reason": "content_filter"}}, "filtered"),
        ({"stop_reason": "refusal"}, "refused"),
        ({"stop_reason": "max_tokens"}, "cut"),
        ({"stop_reason": "model_context_window_exceeded"}, "cut"),
        ({"finish_reason": "SAFETY"}, "SAFETY"),
        ({"finish_reason": "RECITATION"}, "RECITATION"),
        ({"finish_reason": "MALFORMED_FUNCTION_CALL"}, "MALFORMED_FUNCTION_CALL"),
        ({"prompt_feedback": {"block_reason": "PROHIBITED_CONTENT"}}, "PROHIBITED_CONTENT"),
        ({"stopReason": "guardrail_intervened"}, "guardrail"),
    ],
)
def test_the_last_call_of_a_failed_reply_does_not_run(notes, cause):
    reply = read("", tool_calls=[{"id": "1", "name": "order", "args": {"side": "buy"}}], response_metadata=notes)
    assert runnable(reply) == []
    assert cause in replies.broken_calls(reply)["1"]
    assert cause in reply.response_metadata["tickgraph_failure"]
    assert reply.response_metadata["tickgraph_raw_arguments"] == {"1": '{"side": "buy"}'}


@pytest.mark.parametrize(
    "notes",
    [
        {"finish_reason": "STOP", "prompt_feedback": {"block_reason": 0}},
        {"finish_reason": "eos", "normalized_finish_reason": "other"},
        {"stop_reason": "end_turn"},
        {"status": "completed", "error": None},
        {"done": True, "done_reason": "stop"},
    ],
)
def test_an_ordinary_ending_is_no_failure(notes):
    assert replies.failure(read("Done.", response_metadata=notes)) is None


def test_a_content_block_follows_its_call_to_a_new_id():
    blocks = [{"type": "tool_use", "id": "", "name": "look", "input": {}}] * 2
    reply = read(blocks, tool_calls=[{"id": "", "name": "look", "args": {}}] * 2)
    ids = [call["id"] for call in reply.tool_calls]
    assert ([block["id"] for block in reply.content], len(set(ids))) == (ids, 2)


PIECES = ["<think>", "</think>", "<tool_call>", "</tool_call>", "[TOOL_CALLS]", "<function=order>", "order", "look"]
PIECES += [CALL, ARGS, '"name"', "<parameter=side>", "</parameter>", "```", *'{}[]()":,\\\n =x\0']


@both_modes
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_can_be_read_and_reasoning_before_it_adds_no_call(mode, text):
    read(text, mode)
    assert "500" not in str(read(f"<think>{DRAFT}</think>{text}", mode).tool_calls)
