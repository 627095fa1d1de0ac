"""The tick graph for `langgraph dev`. Each run of it in Studio plays one tick of a tickgraph run.

Studio brings its own checkpointer and sends the context as JSON, so the services are found from `StudioSettings`.
"""

import contextlib
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from langgraph.runtime import Runtime

from ..checkpoints.errors import InputError
from ..checkpoints.runfile import FILE_NAME
from ..nodes.context import RunContext
from ..reports.summary import FINISHED
from .lifecycle import created, load, reopened
from .wiring import build_graph


@dataclass(frozen=True)
class StudioSettings:
    scenario: str = "demo"
    """A bundled scenario or a file. It is read only when `folder` holds no run yet."""
    folder: str = "runs/studio"


class OpenRuns:
    """The server's runs stay open, and locked against other processes, for as long as it lives."""

    def __init__(self) -> None:
        self._runs: dict[Path, RunContext] = {}
        self._stack = contextlib.ExitStack()
        self._lock = threading.Lock()

    def services(self, runtime: Runtime[Any], tick: int | None) -> Runtime[RunContext]:
        run = self._open(runtime.context or StudioSettings())
        committed = run.market.tick
        if tick is not None and tick <= committed:
            raise InputError(f"Tick {tick} is in the ledger and cannot be redone. Start a new run of the graph.")
        return runtime.override(context=run)

    def _open(self, settings: StudioSettings) -> RunContext:
        folder = Path(settings.folder).resolve()
        with self._lock:
            if folder not in self._runs:
                exists = (folder / FILE_NAME).exists()
                opening = reopened(folder) if exists else created(folder, load(settings.scenario, {}))
                run = self._runs[folder] = self._stack.enter_context(opening)
                if run.file.fact("state") not in FINISHED:
                    run.file.set_facts(state="running")
            return self._runs[folder]


graph = build_graph(StudioSettings, OpenRuns().services).compile(name="tick")
