"""A prompt that is answered by one JSON object of lists, in a schema that the server may enforce."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from langchain_core.messages import BaseMessage

from .endpoint import Structured
from .intent import are_meant
from .json_mode import closed
from .replies import SentCall, read_arguments
from .text_calls import TextCall

Schema = dict[str, Any]
Answer = dict[str, list[dict[str, Any]]]

_ASIDES = ("reason", "reasoning", "thought", "explanation", "note")


@dataclass(frozen=True)
class Decision(Structured):
    """Asks for lists of objects. The first list must be in the answer, and the others may be left out."""

    longest: Mapping[str, int] = field(default_factory=dict)
    """The most entries of each list, by its name."""

    @classmethod
    def of(cls, messages: Sequence[BaseMessage], lists: Mapping[str, tuple[Schema, int]]) -> Self:
        """Return the prompt that asks for these lists, each given as the schema of an entry and the most entries."""
        schema = closed({name: {"type": "array", "items": of, "maxItems": most} for name, (of, most) in lists.items()})
        form = {"name": "decision", "strict": _is_strict(schema), "schema": schema}
        options = {"response_format": {"type": "json_schema", "json_schema": form}}
        return cls(messages, options=options, longest={name: most for name, (_, most) in lists.items()})

    def read(self, text: str) -> tuple[Answer, str | None]:
        """Return the lists in a reply's text, from which reasoning has been taken; or else nothing, and why."""
        start, end = text.find("{"), text.rfind("}") + 1
        if not 0 <= start < end:
            return {}, "the reply held no JSON object" if text.strip() else "the reply held no answer"
        found, problem = read_arguments(text[start:end])
        if problem:
            return {}, "the reply was not one valid JSON object"
        if not are_meant(text, [TextCall(SentCall(None, None, found), start, end, False)], expected=True):
            return {}, "the answer was written among prose, so it is unclear whether it was meant"
        first = next(iter(self.longest))
        if first not in found or found.keys() - {*self.longest, *_ASIDES}:
            return {}, f"the answer must have the list `{first}`, and no key that was not asked for"
        answer = {name: found.get(name, []) for name in self.longest}
        for name, entries in answer.items():
            is_list = isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)
            if not is_list or len(entries) > self.longest[name]:
                return {}, f"`{name}` must be a list of at most {self.longest[name]} objects"
        return answer, None


def strict_arguments(parameters: Schema) -> Schema:
    """Return a tool's parameters as strict output needs them: all required, with null for one that is left out."""
    required = parameters.get("required", ())
    fields = {name: _closed_within(each) for name, each in parameters.get("properties", {}).items()}
    return closed({name: each if name in required else nullable(each) for name, each in fields.items()})


def nullable(schema: Schema) -> Schema:
    """Return the schema that also allows null."""
    return {"anyOf": [schema, {"type": "null"}]}


def _closed_within(schema: Schema) -> Schema:
    if "properties" in schema:
        return closed({name: _closed_within(each) for name, each in schema["properties"].items()})
    kept = {key: value for key, value in schema.items() if key != "description"}  # the prompt has it
    return kept | ({"items": _closed_within(kept["items"])} if "items" in kept else {})


def _is_strict(schema: Schema) -> bool:
    """Return whether OpenAI can enforce a schema. It refuses a value of any type, and an object with any keys."""
    if "anyOf" in schema:
        return all(map(_is_strict, schema["anyOf"]))
    if schema.get("type") == "object":
        return schema.get("additionalProperties") is False and all(map(_is_strict, schema["properties"].values()))
    return _is_strict(schema.get("items", {})) if schema.get("type") == "array" else "type" in schema
