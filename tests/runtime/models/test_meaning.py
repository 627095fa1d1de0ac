"""A call that is only shown never runs, and a call that is meant never vanishes."""

import html
import json

import pytest
from langchain_core.messages import AIMessage, ToolMessage

from tickgraph.runtime.models import replies
from tickgraph.runtime.models.endpoint import Prompt
from tickgraph.runtime.models.reading import read_reply

SCHEMAS = {
    "order": {"properties": {"side": {"type": "string"}, "quantity": {"type": "integer"}}, "required": ["side"]},
    "look": {"properties": {}},
}
TOOLS = [{"type": "function", "function": {"name": name, "parameters": schema}} for name, schema in SCHEMAS.items()]
BUY = ("order", {"side": "buy", "quantity": 7})
CALL = json.dumps({"name": "order", "arguments": BUY[1]})
DRAFT = json.dumps({"name": "order", "arguments": {"side": "sell", "quantity": 500}})
LOOK = {"id": "1", "name": "look", "args": {}}
both_modes = pytest.mark.parametrize("mode", ["tools", "json"])


def read(content, mode="tools", history=(), tools=TOOLS, **fields):
    sent = Prompt(history, tools if mode == "tools" else ())
    return read_reply(AIMessage(content, **fields), Prompt(history, tools), sent, 1)


def runnable(reply):
    return [(call["name"], call["args"]) for call in reply.tool_calls if call["id"] not in replies.broken_calls(reply)]


def gets_a_repair(reply):
    return not runnable(reply) and bool(replies.broken_calls(reply) or replies.failure(reply))


def after_buying(result='{"status":"queued"}'):
    return [
        AIMessage("", tool_calls=[{"id": "0", "name": BUY[0], "args": BUY[1]}]),
        ToolMessage(result, tool_call_id="0"),
    ]


@pytest.mark.parametrize(
    "shape",
    [
        '<details type="reasoning" done="true"><summary>2 s</summary>\nDRAFT\n</details>\nANSWER',
        "<details>\n<summary>Thought for 2 seconds</summary><details>a</details>DRAFT</details>ANSWER",
        "<div class='model-thoughts'>DRAFT</div>ANSWER",
        "<chain_of_thought>DRAFT</chain_of_thought>ANSWER",
        "```thinking\nDRAFT\n```\nANSWER",
        "```reasoning\n```json\nDRAFT\n```\nNo.\n```\nANSWER",
        "ANSWER\n~~~ thoughts\nDRAFT",
        "**Thinking:**\nDRAFT\n\n**Answer:**\nANSWER",
        "## Reasoning\nDRAFT\n## Final answer\nANSWER",
    ],
)
def test_whatever_is_labelled_as_reasoning_is_neither_a_call_nor_narrative(shape):
    reply = read(shape.replace("DRAFT", DRAFT).replace("ANSWER", CALL))
    assert (runnable(reply), DRAFT in reply.additional_kwargs["reasoning"]) == ([BUY], True)
    assert read(shape.replace("DRAFT", "Hmm.").replace("ANSWER", "Calm."), tools=()).text == "Calm."


@pytest.mark.parametrize(
    "text", ["<details><summary>Trades</summary>Two.</details>", "```text\nI think so\n```", "Thinking traders sold."]
)
def test_markup_that_is_not_labelled_as_reasoning_stays_in_the_answer(text):
    assert read(text, tools=()).text == text


@both_modes
def test_text_that_copies_the_reasoning_is_no_answer(mode):
    thought = f"Let me see.\n<tool_call>{DRAFT}</tool_call>"
    fields = {"additional_kwargs": {"reasoning_content": thought}}
    assert gets_a_repair(read(f"{thought}\n", mode, **fields))
    assert runnable(read(f"{thought}\n{CALL}", mode, **fields)) == [BUY]
    assert read(thought, tools=(), **fields).text == ""


@both_modes
@pytest.mark.parametrize("call", [DRAFT, f"<tool_call>{DRAFT}</tool_call>", 'order(side="sell", quantity=500)'])
@pytest.mark.parametrize(
    "shape",
    [
        "I will NOT send this:\n```json\nX\n```\nIt is too risky, so I hold.",
        "I won't send this:\nX",
        "I am not going to place the following.\nX",
        "Considered and rejected:\n\nX",
        "## Rejected\nX",
        "I will not send this. It is reckless.\nX",
        "A reckless trader sends:\nX",
        "Das sende ich nicht:\nX",
        "Here is my call:\nX\nOn reflection, I hold.",
        "X\nLieber doch nicht.",
        "<plan>\nX\n</plan>",
        "```draft\nX\n```",
        "~~X~~",
        "<!-- X -->",
        "> X",
        f"X\nLet me send a smaller one.\n<tool_call>{CALL}</tool_call>",
    ],
)
def test_a_call_that_its_prose_leaves_in_doubt_gets_a_repair(shape, call, mode):
    assert gets_a_repair(read(shape.replace("X", call), mode))


def test_a_rejected_call_beside_a_native_one_does_not_run():
    assert runnable(read(f"I decided against <tool_call>{DRAFT}</tool_call>", tool_calls=[LOOK])) == [("look", {})]


@both_modes
@pytest.mark.parametrize(
    "text",
    [
        f"Here is my call: {CALL}",
        f"My last order was not filled. Here is my call: {CALL}",
        f"ACME has not risen yet. I'll buy seven:\n```json\n{CALL}\n```\nLet me know if it fills.",
        f"I don't own any yet.\n<tool_call>{CALL}</tool_call>",
        f"Ich kaufe sieben.\n<tool_call>{CALL}</tool_call><|im_end|>",
        f"Thought: buy\nAction: order\nAction Input: {json.dumps(BUY[1])}",
    ],
)
def test_a_call_that_is_plainly_meant_runs(text, mode):
    assert runnable(read(text, mode)) == [BUY]


def test_in_json_mode_a_call_after_a_finished_remark_runs():
    assert runnable(read(f"ACME looks cheap.\n{CALL}", "json")) == [BUY]


@both_modes
@pytest.mark.parametrize(
    "content",
    [
        '<|X|invoke name="order"><|X|parameter name="side">buy</|X|parameter></|X|invoke>',
        '<order side="buy" quantity="7"/>',
        "<look/>",
        "```yaml\ntool: order\narguments:\n  side: hold\n```",
        "[order]\nside = 'buy'",
        "order --side buy --quantity 7",
        "(order :side buy :quantity 7)",
        "I am calling order with side=buy and quantity=7.",
        html.escape(f"<tool_call>{CALL}</tool_call>"),
        CALL.replace('"', "\N{RIGHT DOUBLE QUOTATION MARK}"),
        CALL.replace("}}", ', "side": "sell"}}'),
        [{"type": "toolUse", "name": "order", "input": BUY[1]}],
        [{"type": "output_text", "text": CALL}],
    ],
)
def test_a_call_in_an_unknown_notation_gets_a_repair(content, mode):
    assert gets_a_repair(read(content, mode))


@pytest.mark.parametrize(
    "text",
    [
        "I placed no order, since the quantity was small and neither side looked good.",
        "I used `order` to choose a `side` and a `quantity`.",
        "No need to order(yet). Holding.",
        "Done:\n- order(buy, 7): queued",
        'I sent order(side="buy", quantity=7) and am done.',
        '{"name": "Acme Motors", "parameters": {"beta": 1.2}}',
        "My order is in (side: buy, quantity: 7).",
    ],
)
def test_a_closing_remark_is_neither_a_call_nor_a_failure(text):
    reply = read(text, history=after_buying())
    assert (reply.text, reply.tool_calls, replies.failure(reply)) == (text, [], None)


def test_a_remark_about_another_order_or_a_refused_one_gets_a_repair():
    assert gets_a_repair(read("Now an order with side: sell, quantity: 7.", history=after_buying()))
    assert gets_a_repair(read("Now an order with side: buy, quantity: 7.", history=after_buying('{"error":"no"}')))


def test_a_call_that_is_only_a_content_block_runs_beside_the_others():
    blocks = [{"type": "tool_use", "id": "1", "name": "look", "input": {}}]
    blocks.append({"type": "tool_use", "id": "2", "name": "order", "input": BUY[1]})
    assert runnable(read(blocks, tool_calls=[LOOK])) == [("look", {}), BUY]
