"""The tick graph for `langgraph dev`. Each run of it in Studio plays one tick of a tickgraph run.

Studio brings its own checkpointer and sends the context as JSON, so the run is found from `StudioSettings`.
"""

import contextlib
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import set_config_context
from langgraph.checkpoint.base import BaseCheckpointSaver

from ..checkpoints.errors import InputError
from ..checkpoints.saver import RunFileSaver
from ..runtime.access import Access
from ..runtime.driver import begin, keep_path
from ..runtime.guard import Compiled, Graph, compile_guarded
from ..runtime.lifecycle import finish, is_finished, load, open_or_create_run
from .context import RunContext
from .state import TickUpdate
from .wiring import tick_graph

_RUNTIME = "__pregel_runtime"


@dataclass(frozen=True)
class StudioSettings:
    """What Studio's form asks for."""

    scenario: str = "demo"
    """A bundled scenario or a file. It is read only when `folder` holds no run yet."""
    folder: str = "runs/studio"


class Studio(contextlib.ExitStack):
    """Does the driver's part. The server's runs stay open, and locked against other processes, until it is closed."""

    def __init__(self) -> None:
        super().__init__()
        self._runs: dict[Path, RunContext] = {}
        self._lock = threading.Lock()

    def compile(self, saver: BaseCheckpointSaver[Any] | None = None) -> Compiled:
        """Return the tick graph, with each node and route given the run that the settings name."""
        graph: Graph = tick_graph()
        graph.context_schema = StudioSettings
        for routes in graph.branches.values():
            routes |= {key: route._replace(path=_Hosted(self, None, route.path)) for key, route in routes.items()}
        compiled = compile_guarded(graph, saver)
        for name in graph.nodes:
            node = compiled.nodes[name]
            compiled.nodes[name] = node.copy({"bound": _Hosted(self, name, node.bound)})
        return compiled

    def run_for(self, settings: StudioSettings) -> RunContext:
        """Return the run in the settings' folder, which is opened or made on first use."""
        folder = Path(settings.folder).resolve()
        with self._lock:
            if folder not in self._runs:
                self._runs[folder] = self._open(folder, settings.scenario)
            return self._runs[folder]

    def _open(self, folder: Path, scenario: str) -> RunContext:
        with contextlib.ExitStack() as stack:
            run = stack.enter_context(open_or_create_run(folder, Access(), lambda: load(scenario, {}, Access())))
            if not isinstance(run, RunContext) or run.graph().nodes.keys() != tick_graph().nodes.keys():
                raise InputError(f"Studio's graph lacks this scenario's own nodes. Use: tickgraph resume {folder}")
            self.push(stack.pop_all())
        if not is_finished(run):
            begin(run)
            # A tick that the driver left half done is played again here. Its checkpoints would then be stale.
            RunFileSaver(run.file).delete_all_threads()
        return run


class _Hosted(Runnable[Any, Any]):
    """A node, or with no name a route, that runs with the run as its context."""

    def __init__(self, studio: Studio, node: str | None, inner: Runnable[Any, Any]) -> None:
        self._studio, self._node, self._inner = studio, node, inner

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Any:
        config = config or {}
        runtime = config["configurable"][_RUNTIME]  # `get_runtime` does not find it within a route
        run = self._studio.run_for(runtime.context or StudioSettings())
        config = config | {"configurable": {**config["configurable"], _RUNTIME: runtime.override(context=run)}}
        if self._node:
            _before(self._node, run, input.get("tick"))
        with set_config_context(config) as context:
            update = context.run(self._inner.invoke, input, config)
        if self._node:
            _after(self._node, run, update)
        return update


def _before(node: str, run: RunContext, tick: int | None) -> None:
    run.tick = tick or run.market.tick + 1
    if node == "close_tick":
        return
    _finish_if_played_out(run)  # the last tick may have been cut short after its commit
    if node == "open_tick" and not is_finished(run):
        run.enter(run.tick)
        _ask_about_budget(run)
    if is_finished(run):
        raise InputError(f"{run.file.folder} has finished. Set another folder to start a new run.")
    if run.tick != run.market.tick + 1:
        raise InputError(
            f"Tick {tick} cannot be played: the ledger is at tick {run.market.tick}, and never goes back. "
            "Submit an empty input to play the next one."
        )


def _after(node: str, run: RunContext, update: TickUpdate) -> None:
    if question := update.get("question"):
        run.approvals.post(question)
    elif update.get("stopped"):
        finish(run, "stopped")
    elif node == "close_tick":
        keep_path(run.file, run.tick)
        _finish_if_played_out(run)


def _ask_about_budget(run: RunContext) -> None:
    """A tick that meets the cap ends in an error here, since there is no driver. The next submission asks."""
    run.models.lift_halt()
    if question := run.budget.question(run.tick, before_a_call=True):
        run.approvals.post(question)
        if not run.ask(question).approved:
            finish(run, "stopped")


def _finish_if_played_out(run: RunContext) -> None:
    if run.market.tick == run.scenario.ticks and not is_finished(run):
        finish(run, "completed")


graph = Studio().compile()
