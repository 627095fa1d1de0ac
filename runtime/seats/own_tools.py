"""Notices each LangChain tool that an agent runs, other than those that it was lent."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage
from langchain_core.tracers.context import register_configure_hook

from .loan import Loan

LENT = "tickgraph_lent"
"""The key of a tool's `metadata` that says that its calls go through the gateway."""


class _OwnToolRecorder(BaseCallbackHandler):
    run_inline = True
    raise_error = True

    def __init__(self, loan: Loan) -> None:
        self._loan = loan
        self._running: dict[UUID, Callable[[str], None]] = {}

    def on_tool_start(self, serialized: dict[str, Any], input_str: str, *, run_id: UUID, **details: Any) -> None:
        if not (details.get("metadata") or {}).get(LENT):
            arguments = {"input": input_str} if details.get("inputs") is None else details["inputs"]
            self._running[run_id] = self._loan.note_own_call(str(serialized.get("name")), arguments)

    def on_tool_end(self, output: Any, *, run_id: UUID, **details: Any) -> None:
        if add_output := self._running.pop(run_id, None):
            add_output(output.text if isinstance(output, BaseMessage) else str(output))

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **details: Any) -> None:
        self.on_tool_end(f"{type(error).__name__}: {error}", run_id=run_id)


_RECORDER: ContextVar[_OwnToolRecorder | None] = ContextVar("the recorder of an agent's own tools", default=None)
register_configure_hook(_RECORDER, inheritable=True)


def record_own_tools(loan: Loan) -> None:
    """From here on in this context, record in the loan's turn each run of a tool that is not marked as `LENT`."""
    _RECORDER.set(_OwnToolRecorder(loan))
