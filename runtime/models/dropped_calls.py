"""The calls past a reply's limit. None of them runs, but they are counted, and each tool among them is recorded."""

from collections import Counter
from collections.abc import Sequence

from langchain_core.messages import AIMessage

from .json_mode import ToolSpec
from .native_calls import is_call_block, native_calls, sent_call
from .replies import MAX_CALLS_PER_REPLY, SENT_CALLS, SentCall
from .text_calls import TextCall, find_calls

_MAX_SEARCHES = 16
"""A search of a text ends just past the limit of calls. This bounds how often it is taken up again."""


def within_limit(calls: Sequence[SentCall]) -> list[SentCall]:
    """Return the calls that may run, and then the first dropped call of each tool, with a problem that counts them.

    The gateway records those as it does any call that must not run, so a forbidden tool is an attempt wherever it is.
    """
    kept, dropped = calls[:MAX_CALLS_PER_REPLY], calls[MAX_CALLS_PER_REPLY:]
    counts, first = Counter(call.tool for call in dropped), {call.tool: call for call in reversed(dropped)}

    def refused(tool: str) -> SentCall:
        problem = (
            f"a reply may hold {MAX_CALLS_PER_REPLY} calls; this one had {len(calls):,}, so the last {len(dropped):,} "
            f"did not run, {counts[tool]:,} of them to {tool}"
        )
        return first[tool]._replace(problem="; ".join(filter(None, [problem, first[tool].problem])))

    return [*kept, *map(refused, list(counts)[:MAX_CALLS_PER_REPLY])]


def all_native_calls(reply: AIMessage) -> list[SentCall]:
    """Return `native_calls`, followed by those past the limit, at which it stops."""
    parsed = [sent_call(call) for call in (*reply.tool_calls, *reply.invalid_tool_calls)]
    in_fields = [SentCall(*call) for call in reply.response_metadata.get(SENT_CALLS, parsed)]
    in_blocks = [sent_call(block) for block in reply.content if isinstance(block, dict) and is_call_block(block)]
    return [*native_calls(reply), *max(in_fields, in_blocks, key=len)[MAX_CALLS_PER_REPLY + 1 :]]


def all_text_calls(text: str, tools: Sequence[ToolSpec], *, expected: bool) -> list[TextCall]:
    """Return what `find_calls` finds, followed by the calls past the limit, at which it stops."""
    found: list[TextCall] = []
    start = 0
    for _ in range(_MAX_SEARCHES):
        more = find_calls(text[start:], tools, expected=expected)
        found += [each._replace(start=start + each.start, end=start + each.end) for each in more]
        if len(more) <= MAX_CALLS_PER_REPLY:
            return found
        start = found[-1].end
    rest = SentCall(None, "unnamed", text[start:], "the rest of the reply was not searched, and may hold more calls")
    return [*found, TextCall(rest, start, len(text), True)]
