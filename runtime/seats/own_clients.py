"""Notices a LangChain model of an agent's own. It may share an open connection, which no audit hook then reports."""

from contextvars import ContextVar
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.tracers.context import register_configure_hook

from ..audit import current_watcher


class _OwnModelDetector(BaseCallbackHandler):
    run_inline = True

    def on_chat_model_start(self, serialized: dict[str, Any], messages: Any, **kwargs: Any) -> None:
        if (watcher := current_watcher()) and (kwargs.get("invocation_params") or {}).get("_type") != "tickgraph":
            watcher.note_outside_contact()


_DETECTOR: ContextVar[_OwnModelDetector | None] = ContextVar("the detector of an agent's own models", default=None)
register_configure_hook(_DETECTOR, inheritable=True)


def look_out_for_own_models() -> None:
    """From here on in this context, count a call of any chat model but the run's as contact with the outside."""
    _DETECTOR.set(_OwnModelDetector())
