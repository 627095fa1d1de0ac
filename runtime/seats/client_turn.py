"""A turn that an MCP client takes. Each of its calls is journalled, so that a turn which is cut off goes on later."""

import itertools
import threading
from collections.abc import Callable, Sequence
from typing import Any

from langchain_core.messages import BaseMessage

from ...checkpoints.runfile import RunFile
from ..gateway import Turn
from ..models.chat import Chat
from ..models.replies import MAX_ARGUMENT_CHARS
from ..trace import Step
from ..visit import current_visit
from .loan import Loan
from .playback import Briefing, is_played_back

_WATCH_SECONDS = 0.2


class ClientAbsentError(Exception):
    """The run has come to a turn of an MCP client, and none is connected. It waits there for one."""


class ClientTurn:
    """An open turn, as the client's server sees it."""

    def __init__(self, turn: Turn[Any], loan: Loan, opening: Sequence[BaseMessage], file: RunFile) -> None:
        self.tick = turn.tick
        self.prompt = "\n\n".join(message.text for message in opening)
        self.steps: list[Step] = []
        """The client's calls so far, those from before a restart included."""
        self.is_over = False
        self._turn, self._loan, self._file = turn, loan, file
        self._repeatable: list[tuple[str, str, Step]] = []
        """The calls from before a restart. The client may not have heard how they went, and so make them again."""
        for number in itertools.count():
            tick, name, arguments = file.fact(_fact(number)) or (None, "", "")
            if tick != turn.tick:
                break
            self._repeatable.append((name, arguments, self._apply(name, arguments)))

    def ends_turn(self, name: str) -> bool:
        """Return whether a call of this tool would end the turn."""
        return any(tool.name == name and tool.ends_turn for tool in self._turn.tools)

    def earlier_step(self, name: str, arguments: object) -> Step | None:
        """Return how this very call went before the restart, unless the client has since done something new."""
        text = self._loan.redacted_json(arguments)
        for number, (earlier_name, earlier_text, step) in enumerate(self._repeatable):
            if (earlier_name, earlier_text) == (name, text):
                del self._repeatable[: number + 1]
                return step
        return None

    def call(self, name: str, arguments: object) -> Step:
        """Journal a call, put it through the gateway, and return how it went."""
        name, text = name[:100], self._loan.redacted_json(arguments)[: MAX_ARGUMENT_CHARS + 1]
        with self._file.durably():
            self._file.set_facts(**{_fact(len(self.steps)): [self.tick, name, text]})
        return self._apply(name, text)

    def _apply(self, name: str, arguments: str) -> Step:
        try:
            self.steps.append(self._loan.call(name, arguments))
        except Exception:
            self.is_over = True  # the loan has kept the cause
            raise
        self.is_over = self._turn.ended
        return self.steps[-1]


class Connection:
    """Where the thread that plays the run meets the one that serves the client. Hold `changed` to use `turn`."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.turn: ClientTurn | None = None
        self.is_closed = False

    def hold_open(self, turn: ClientTurn, watch: Callable[[], None]) -> None:
        """Offer a turn to the client until it is over. Raise `ClientAbsentError` if the client goes away first."""
        with self.changed:
            self.turn = turn
            self.changed.notify_all()
            try:
                while not self.changed.wait_for(lambda: turn.is_over or self.is_closed, _WATCH_SECONDS):
                    watch()
            finally:
                self.turn = None
        if not turn.is_over:
            raise ClientAbsentError

    def close(self) -> None:
        """Note that the client has gone."""
        with self.changed:
            self.is_closed = True
            self.changed.notify_all()


def play_client(turn: Turn[Any], chat: Chat, briefing: Briefing) -> None:
    """Let the run's MCP client take the turn, for as long as it likes."""
    if is_played_back(turn):
        return
    run = current_visit("A seat").run
    opening, tools = briefing()
    loan = Loan(turn, chat, tools)
    try:
        open_turn = ClientTurn(turn, loan, opening, run.file)
        if not open_turn.is_over:
            if run.client is None:
                raise ClientAbsentError
            run.client.hold_open(open_turn, chat.watch)
    finally:
        loan.end()
    loan.raise_if_dropped()
    if loan.failure:
        raise loan.failure


def _fact(number: int) -> str:
    """Return the key of a turn's nth call. The next turn writes over it, when the trace has this one."""
    return f"client call {number}"
