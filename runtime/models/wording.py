"""Keeps a run's prompts as they were when it began, and finds a recorded reply however its prompt has been reworded."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from ...checkpoints.runfile import RunFile

WORDING = "wording"
"""The fact that holds each instruction and each description of a tool, by a name that outlasts any rewording."""

_OPENING = re.compile(r"[\[{]")
_DECODER = json.JSONDecoder(strict=False)


class Wording:
    """Translates this version's texts into those that a run has kept."""

    def __init__(
        self, today: Mapping[str, str] | None = None, kept: Mapping[str, str] | None = None, *, is_complete: bool = True
    ) -> None:
        self.is_complete = is_complete
        """Whether the run has kept its wording from its first tick, as one of format 1 has not."""
        pairs = ((text, (kept or {}).get(name, text)) for name, text in (today or {}).items())
        self._earlier = {text: earlier for text, earlier in pairs if earlier != text}

    def of(self, text: str) -> str:
        """Return an instruction as the run words it."""
        return self._earlier.get(text, text)

    def of_tools(self, part: Any) -> Any:
        """Return tools' schemas with the run's descriptions in them."""
        if self._earlier and isinstance(part, dict):
            texts = {"description": self.of(part["description"])} if isinstance(part.get("description"), str) else {}
            return {key: self.of_tools(value) for key, value in part.items()} | texts
        return [self.of_tools(item) for item in part] if self._earlier and isinstance(part, list) else part


def keep_wording(file: RunFile, today: Mapping[str, str]) -> None:
    """Store those of `today`'s texts that the run does not have yet."""
    file.set_facts(**{WORDING: {**today, **(file.fact(WORDING) or {})}})


def has_same_data(recorded: Any, messages: Sequence[tuple[str, str]], verbatim: Iterable[str]) -> bool:
    """Return whether a prompt in the journal differs from these messages, each a role and a text, in wording alone.

    All data reaches a model as JSON, so that is what is compared. The `verbatim` texts are the user's own, and must be
    there word for word.
    """
    earlier = [(message["role"], message["text"]) for message in recorded["messages"]]
    whole = "\n".join(text for _, text in earlier)
    return all(text in whole for text in verbatim) and list(_data(earlier)) == list(_data(messages))


def equal_except_for(ours: Collection[str], recorded: Any, asked: Any) -> bool:
    """Return whether two prompts as the journal holds them are equal, but for the messages whose texts are `ours`."""
    earlier, now = recorded["messages"], asked["messages"]
    if recorded["tools"] != asked["tools"] or len(earlier) != len(now):
        return False
    return all(a == b or (a["role"] == b["role"] and b["text"] in ours) for a, b in zip(earlier, now, strict=True))


def _data(messages: Sequence[tuple[str, str]]) -> Iterator[object]:
    for role, text in messages:
        end = 0
        while role not in ("system", "ai") and (found := _OPENING.search(text, end)):
            try:
                value, end = _DECODER.raw_decode(text, found.start())
                yield value
            except (ValueError, RecursionError):
                end = found.end()
