"""The MCP server, on standard input and output, whose client takes a seat. It plays the run on a thread of its own."""

import contextlib
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import anyio
import anyio.to_thread
from mcp.server.stdio import stdio_server
from mcp.types import CallToolResult

from ...checkpoints.errors import TickgraphError
from ...checkpoints.runfile import reading
from ..gateway import TurnFailedError
from ..models.json_mode import ToolSpec, closed
from ..reports.summary import FINISHED, summarise
from ..tool import Outcome
from ..trace import Step
from .client_turn import ClientTurn, Connection
from .mcp_tools import mcp_server, plain_result, refusal, result_of

LONGEST_WAIT_SECONDS = 20
"""How long a call waits for the seat's next turn. Clients give up on a call after 30 or 60."""

INSTRUCTIONS = """\
You have a seat in a simulation that is played in ticks. Call get_turn, and follow its prompt with the other tools. \
The call that ends a turn also returns the next. Go on until the status is "finished"."""

_OWN_TOOLS = {
    "get_turn": ("Return your current turn: its tick, its prompt and your calls so far. Call this first.", closed({})),
    "end_turn": (
        "End your turn of this tick, if no other call has ended it, and return the next.",
        closed({"tick": {"type": "integer"}}),
    ),
}
_REPEATED = "This call was made before the connection broke, and was not made again. To make another, call once more."


class _Session:
    """Answers one client's calls, one at a time."""

    def __init__(self, folder: Path, play: Callable[[Connection], None]) -> None:
        self._folder, self._play = folder, play
        self._connection = Connection()
        self._player: threading.Thread | None = None
        self._is_playing = False
        self._error: Exception | None = None
        self._has_seen_a_turn = False

    def call(self, name: str, arguments: Any) -> CallToolResult:
        """Return the result of any tool."""
        with self._connection.changed:
            turn = self._open_turn(start=True)
            if turn is None or name == "get_turn":
                return self._standing(turn, is_error=name not in _OWN_TOOLS)
            # The first call after a restart may be the last one of the turn before, whose result was lost.
            is_stale = turn.ends_turn(name) and not (self._has_seen_a_turn or turn.steps)
            self._has_seen_a_turn = True
            if name == "end_turn":
                turn.is_over = str(arguments.get("tick")) == str(turn.tick)
                return self._standing(self._open_turn())
            if is_stale:
                return _joined(refusal("A new turn has begun, and this call was not made."), self._standing(turn))
            if earlier := turn.earlier_step(name, arguments):
                return _joined(result_of(earlier), plain_result({"note": _REPEATED}))
            try:
                result = result_of(turn.call(name, arguments))
            except Exception as error:  # noqa: BLE001 - the run's thread reports it
                result = refusal(str(error) if isinstance(error, TurnFailedError) else "the run is stopping")
            return _joined(result, self._standing(self._open_turn())) if turn.is_over else result

    def close(self) -> None:
        """Let the run come to the client's next turn, and wait there. Raise what has stopped it, if anything has."""
        self._connection.close()
        if self._player:
            self._player.join()
        if self._error:
            raise self._error

    def _open_turn(self, *, start: bool = False) -> ClientTurn | None:
        """Return the seat's turn once there is one, or None. With `start`, a run that is standing still is resumed."""
        connection = self._connection
        if start and not (self._is_playing or connection.is_closed):
            self._is_playing, self._error = True, None
            self._player = threading.Thread(target=self._play_until_stopped, name="run", daemon=True)
            self._player.start()

        def current() -> ClientTurn | None:
            return connection.turn if connection.turn and not connection.turn.is_over else None

        connection.changed.notify_all()
        connection.changed.wait_for(lambda: current() or not self._is_playing, LONGEST_WAIT_SECONDS)
        return None if connection.is_closed else current()

    def _play_until_stopped(self) -> None:
        try:
            self._play(self._connection)
        except Exception as error:  # noqa: BLE001 - the client is told, and `close` raises it
            self._error = error
        with self._connection.changed:
            self._is_playing = False
            self._connection.changed.notify_all()

    def _standing(self, turn: ClientTurn | None, *, is_error: bool = False) -> CallToolResult:
        """Return what the client should do next."""
        if turn:
            self._has_seen_a_turn = True
            calls = list(map(_shown, turn.steps))
            return plain_result(
                {"status": "your_turn", "tick": turn.tick, "prompt": turn.prompt, "calls_so_far": calls}
            )
        standing = self._why_there_is_no_turn()
        return plain_result(standing).model_copy(update={"is_error": is_error or standing["status"] == "failed"})

    def _why_there_is_no_turn(self) -> dict[str, object]:
        if self._is_playing:
            return {"status": "playing", "note": "The others are taking their turns. Call get_turn again."}
        if error := self._error:
            cause = error if isinstance(error, TickgraphError) else f"an error of the kind {type(error).__name__}"
            return {"status": "failed", "error": str(cause), "note": "Tell the user. get_turn tries again."}
        with reading(self._folder) as file:
            run = summarise(file)
        if run.status in FINISHED:
            return {"status": "finished", "ticks": run.ticks, "digest": run.digest}
        # The question itself may tell of what no agent knows yet, so it is not shown.
        note = "The run waits for a person's approval. Tell the user, and call get_turn when they have answered."
        return {"status": "waiting", "run": run.run, "note": note}


def serve_client(folder: Path, tools: Sequence[ToolSpec], play: Callable[[Connection], None]) -> None:
    """Serve the seat's `tools` until the client goes away. At its first call, `play` opens the run and plays it."""
    session = _Session(folder, play)
    own = [{"function": {"name": name, "description": d, "parameters": p}} for name, (d, p) in _OWN_TOOLS.items()]

    async def serve() -> None:
        in_order = anyio.Lock()

        async def call(name: str, arguments: object) -> CallToolResult:
            async with in_order:
                return await anyio.to_thread.run_sync(session.call, name, arguments, abandon_on_cancel=True)

        server = mcp_server([*own, *tools], call, INSTRUCTIONS)
        async with stdio_server() as (reads, writes):
            try:
                await server.run(reads, writes, server.create_initialization_options())
            finally:
                await writes.aclose()

    with contextlib.closing(session):
        anyio.run(serve)


def _shown(step: Step) -> dict[str, object]:
    how = {"result": step.result} if step.outcome is Outcome.OK else {"error": step.error}
    return {"tool": step.tool, "arguments": step.arguments, **how}


def _joined(first: CallToolResult, second: CallToolResult) -> CallToolResult:
    return first.model_copy(update={"content": [*first.content, *second.content]})
