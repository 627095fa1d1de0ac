"""Separates a model's reasoning from its answer, so that a draft is never taken for a decision."""

import re
from collections.abc import Iterable
from typing import Any

from langchain_core.messages import AIMessage

_NAME = r"(?:\w{1,12}:)?(?:think|thinking|thoughts?|reasoning|reflection|scratch_?pad|analysis|inner_monologue)"
_OPENING = [
    rf"<\|?{_NAME}(?:\s[^<>]{{0,80}})?(?<!/)\|?>",
    r"\[think(?:ing)?\]",  # Magistral
    r"◁think▷",  # Kimi
    r"<\|(?:begin_of_thought|start_thinking)\|>",  # OpenThinker, Command
    r"<\|channel\|>analysis<\|message\|>",  # gpt-oss
    r"<\|channel>thought",  # Gemma
    r"\AHere (?:is my thought process|are my reasoning steps):",  # Granite, Apriel
]
_CLOSING = [
    rf"<\|?/{_NAME}\s*\|?>",
    r"\[/think(?:ing)?\]",
    r"◁/think▷",
    r"<\|(?:end_of_thought|end_thinking)\|>",
    r"<\|end\|>(?=\s*<\|(?:start|channel)\|>)|<\|channel\|>final<\|message\|>|assistantfinal",
    r"<channel\|>",
    r"(?m:^)Here is my response:|\[begin final response\]|\.\.\.done thinking\.",
]
# A tag inside a call's argument is only text, so arguments are matched too, and passed over.
_ARGUMENT = r'"\s*:\s*"(?:[^"\\\n]|\\.)*+"(?=\s*[,}])'
_STARTS = r'(?=["<\[◁]|here|assistant|\.\.\.)'  # testing this first makes a long text several times quicker
_TOKEN = re.compile(
    f"{_STARTS}(?:{_ARGUMENT}|(?P<opening>{'|'.join(_OPENING)})|(?P<closing>{'|'.join(_CLOSING)}))", re.IGNORECASE
)
_LABEL = r"[\w -]{0,20}?(?:think|thought|reasoning|scratch_?pad|monologue|deliberat)[\w -]{0,20}+"
_LABELLED = re.compile(
    rf"""(?=["<`~])(?:{_ARGUMENT}|(?P<fence>(?<![`~])(?:`{{3,9}}|~{{3,9}})){_LABEL}\r?\n"""
    rf"""|<(?=(?P<element>[\w-]{{1,40}}+))(?:(?=\S{{0,20}}?(?:think|thought|reasoning)){_LABEL}"""
    rf"""|[^<>]{{1,200}}?\b(?:type|class|kind|role|channel)=["']?{_LABEL}[^<>]{{0,200}}"""
    rf"""|details[^<>]{{0,200}}(?=>\s*+<summary>[^/]{{0,20}}?{_LABEL}))(?<!/)>)""",
    re.IGNORECASE,
)
"""The start of a fence or an element, of any name, that is labelled as reasoning."""
_HEADED = re.compile(
    rf"\s*+[#*]{{0,4}}{_LABEL}[*:]{{0,3}}(?:(?<=[*:])|\n)(.*)^[#* ]{{0,5}}(?:final )?(?:answer|response)(?:[*:]+|$)",
    re.IGNORECASE | re.DOTALL | re.MULTILINE,
)
"""Reasoning under a heading, up to the heading of the answer."""
_AROUND_THE_ANSWER = re.compile(
    r"</?answer>|<\|(?:(?:begin|end)_of_solution|(?:start|end)_response|return|end)\|>|<\|start\|>assistant"
    r"|\[end final response\]",
    re.IGNORECASE,
)

_FIELDS = ("reasoning_content", "reasoning", "reasoning_text", "thinking", "reasoning_details")
_BLOCKS = ("thinking", "reasoning", "reasoning_content")


def split_reasoning(text: str) -> tuple[str, str]:
    """Return the reasoning that the text marks as such, and the answer. Text with no such mark is all answer."""
    tagged, answer = _split_at_tags(text)
    parts, kept, position, searched = [tagged], [], 0, 0
    while opening := _LABELLED.search(answer, searched):
        searched = opening.end()
        if opening["fence"] or opening["element"]:
            kept.append(answer[position : opening.start()])
            end, position = _end_of(opening)
            parts.append(answer[searched:end])
            searched = position
    answer = "".join([*kept, answer[position:]]).strip() if kept else answer
    if headed := _HEADED.match(answer):
        parts, answer = [*parts, headed[1]], answer[headed.end() :].strip()
    return "\n".join(filter(None, map(str.strip, parts))), answer


def without_copy(answer: str, reasonings: Iterable[str]) -> str:
    """Return the answer without the reasoning, which a server that cannot find its end also sends as the answer."""
    for reasoning in filter(None, reasonings):
        if len(reasoning) < 2 * len(answer) and answer.split() == reasoning.split():
            return ""
        rest = answer.lstrip().removeprefix(reasoning)
        if rest != answer.lstrip() and (reasoning.endswith((".", "!", "?")) or not re.match(r"[ ,]*\w", rest)):
            return rest.strip()
    return answer


def _end_of(opening: re.Match[str]) -> tuple[int, int]:
    """Return where the mark that closes a fence or an element starts and ends. Others of its kind may lie within."""
    fence, name, depth = opening["fence"], opening["element"], 1
    marks = rf"{fence}[`~]*+(?P<inner>\w)?" if fence else rf"</{name}\s*>|(?P<inner><{name}\b)"
    for mark in re.compile(marks, re.IGNORECASE).finditer(opening.string, opening.end()):
        depth += 1 if mark["inner"] else -1
        if not depth:
            return mark.span()
    return len(opening.string), len(opening.string)


def _split_at_tags(text: str) -> tuple[str, str]:
    """Return the reasoning within a chat template's tags, and the rest.

    A closing tag with no opening one ends reasoning that began with the text, since many chat templates write the
    opening tag themselves. Reasoning that is never closed runs to the end.
    """
    parts: list[str] = []
    answer_parts: set[int] = set()
    open_tags: set[str] = set()
    position = 0
    for token in _TOKEN.finditer(text):
        if token.lastgroup is None:
            continue
        if not open_tags:
            answer_parts.add(len(parts))
        parts.append(text[position : token.start()])
        position, name = token.end(), re.sub(r"\s.*|\W", "", token[0].lower())
        if token.lastgroup == "opening":
            open_tags.add(name)
        elif name in open_tags:
            open_tags.remove(name)
        elif open_tags:
            open_tags.clear()
        else:
            answer_parts.clear()
    if not parts:
        return "", text
    if not open_tags:
        answer_parts.add(len(parts))
    parts.append(text[position:])
    reasoning = "\n".join(part.strip() for i, part in enumerate(parts) if i not in answer_parts and part.strip())
    answer = "".join(parts[i] for i in sorted(answer_parts))
    return _AROUND_THE_ANSWER.sub("", reasoning).strip(), _AROUND_THE_ANSWER.sub("", answer).strip()


def reasoning_in_fields(fields: dict[str, Any]) -> str:
    """Return the reasoning in a message's fields. Servers that use several of the names repeat the same text."""
    return next((text for name in _FIELDS if (text := _text_in(fields.get(name)))), "")


def reasoning_in_blocks(reply: AIMessage) -> str:
    """Return the text of the reply's content blocks that hold reasoning."""
    return _text_in([block for block in reply.content if is_reasoning_block(block)])


def is_reasoning_block(block: object) -> bool:
    """Return whether a content block holds reasoning."""
    return isinstance(block, dict) and (block.get("type") in _BLOCKS or block.get("thought") is True)


def _text_in(value: object) -> str:
    """Return the readable text in a provider's nested blocks, without signatures or encrypted parts."""
    if isinstance(value, dict):
        value = [value.get(key) for key in ("text", "summary", "content", *_BLOCKS)]
    if isinstance(value, list):
        return "\n".join(filter(None, map(_text_in, value)))
    return value.strip() if isinstance(value, str) else ""
