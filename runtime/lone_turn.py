"""The turn of one agent, as a workflow's node takes it with `run.turn`."""

from typing import TYPE_CHECKING, Any

from langchain_core.language_models import BaseChatModel

from ..checkpoints.errors import RunError
from .asynchronous import in_thread
from .candidate import play_guest, take_turn
from .gateway import Role, ToolRefusedError, Turn, TurnFailedError
from .models.chat import Chat
from .models.journalled_model import JournalledChatModel
from .models.settings import DEFAULT
from .plain_data import plain_data
from .plain_tool import PlainTool
from .settings.seat import Seat
from .trace import Step
from .visit import current_visit

if TYPE_CHECKING:
    from .run import Run

MAX_MODEL_CALLS = 8


class _TurnTaken(BaseException):
    """Leaves the block of a turn that an exam's candidate has taken. No `except Exception` in the block stops it."""


class LoneTurn:
    """What one agent can do in its turn: call tools by its own rule, or let a model choose the calls."""

    def __init__(self, run: "Run[Any]", turn: Turn[Any]) -> None:
        self.agent = turn.actor
        self._run, self._turn = run, turn
        self._chats: dict[str, Chat] = {}
        self._is_taken = False

    @property
    def steps(self) -> list[Step]:
        """The calls so far, each with its `tool`, `arguments`, `outcome`, `result` and `error`."""
        return self._turn.steps()

    def call(self, tool: PlainTool, /, **arguments: object) -> Any:
        """Return what the tool returns. If the call is refused for any reason, the turn fails and its block is left."""
        self._leave_if_taken()
        returned = self._turn.call(tool, **plain_data(arguments))
        if error := self.steps[-1].error:
            raise ToolRefusedError(f"{tool.name}: {error}")
        return returned.value

    def attempt(self, name: str, /, **arguments: object) -> Step:
        """Call any name with any arguments, as a model might, and return the step, whatever its outcome."""
        self._leave_if_taken()
        return self._turn.call_by_name(name, plain_data(arguments))

    def converse(self, instructions: str, task: str, *, model: str = DEFAULT, max_calls: int = MAX_MODEL_CALLS) -> None:
        """Let the scenario's model call the role's tools, until one ends the turn or it stops calling them.

        `model` is `default` or a name in the scenario's `models`. After `max_calls` replies the turn fails.
        A model in `decide` mode is shown the results of the tools that only read, and asked once for all other calls.
        """
        play_guest(self._turn, self._chat(model, max_calls), Seat(model=model), instructions, task)

    def hand_to(self, seat: Seat, instructions: str, task: str) -> None:
        """Let the model, the own agent or the program that a scenario's `Seat` names take the turn."""
        if not seat.is_own:
            self.converse(instructions, task, model=seat.model or DEFAULT, max_calls=seat.max_calls)
            return
        self._leave_if_taken()
        chat = self._new_chat(seat.model or DEFAULT, seat.max_calls)
        try:
            play_guest(self._turn, chat, seat, instructions, task)
        except TurnFailedError as failure:
            raise TurnFailedError(str(failure)) from failure  # no forfeit, since plain tools have acted already

    def chat_model(self, model: str = DEFAULT, *, max_calls: int = MAX_MODEL_CALLS) -> BaseChatModel:
        """Return the scenario's model as a LangChain chat model, whose calls are journalled and held to the budget."""
        return JournalledChatModel(ask=self._chat(model, max_calls).ask)

    async def acall(self, tool: PlainTool, /, **arguments: object) -> Any:
        """Like `call`, for an async node."""
        return await in_thread(self.call, tool, **arguments)

    async def aattempt(self, name: str, /, **arguments: object) -> Step:
        """Like `attempt`, for an async node."""
        return await in_thread(self.attempt, name, **arguments)

    async def aconverse(self, instructions: str, task: str, **options: Any) -> None:
        """Like `converse`, for an async node."""
        await in_thread(self.converse, instructions, task, **options)

    def _leave_if_taken(self) -> None:
        if self._is_taken:
            raise _TurnTaken

    def _chat(self, alias: str, max_calls: int) -> Chat:
        self._leave_if_taken()
        run = self._run
        if alias not in run.scenario.models_named().values():
            fix = "Run it with --model NAME" if alias == DEFAULT else "Add it to the scenario's `models`"
            fix = "In an exam, give the other agents one of the scenario's `models`" if run.scenario.exam else fix
            raise RunError(f"{self.agent} asks the model {alias!r}, which this run does not have. {fix}.")
        if alias not in self._chats:
            self._turn.routed("model", alias, cues=[])
            self._new_chat(alias, max_calls)
        return self._chats[alias]

    def _new_chat(self, alias: str, max_calls: int) -> Chat:
        chat = Chat(self._run.models, alias, self._run.tick, self.agent, self._turn.role.name, max_calls)
        chat.is_verbatim, self._chats[alias] = True, chat
        return chat


class TurnBlock:
    """The `with` or `async with` block of a turn. The trace is written as it ends, unless its node is cut short.

    In an exam's seat, the candidate takes the turn as the block is entered, and the block is left at its first call.
    """

    def __init__(self, run: "Run[Any]", role: Role, agent: str, scope: object) -> None:
        visit = current_visit("run.turn")
        if role not in run.workflow.roles:
            raise RunError(f"The role {role.name!r} is not in the workflow's `roles`, so it cannot be scored. Add it.")
        with run.file.transaction() as db:
            db.execute("insert or ignore into turn_places values (?, ?)", [agent, visit.place])
            ((place,),) = run.file.rows("select place from turn_places where agent = ?", [agent])
        if place != visit.place or not visit.takes_turn(agent):
            raise RunError(f"{agent!r} has had its turn in tick {run.tick}. Give a further turn to another name.")
        self._visit = visit
        self._traced = Turn(run.gateway, scope, role, run.tick, agent, [agent])
        self._run, self._turn = run, LoneTurn(run, self._traced)
        self._failure: TurnFailedError | None = None

    def __enter__(self) -> LoneTurn:
        sitting = self._run.scenario.exam
        if sitting and sitting.candidate and sitting.is_turn_of(self._traced.actor, self._run.tick):
            chat = self._turn._new_chat(DEFAULT, sitting.candidate.max_calls)
            self._turn._is_taken = True
            try:
                take_turn(self._run, self._traced, chat, sitting, sitting.candidate)
            except TurnFailedError as failure:
                self._failure = TurnFailedError(str(failure))  # no forfeit, since plain tools have acted already
            except Exception as reason:
                self._visit.drop(reason)
                raise
        return self._turn

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        try:
            for chat in self._turn._chats.values():
                chat.raise_if_dropped()
        except Exception as reason:
            self._visit.drop(reason)  # such as the budget, which is no failure for the node to handle
            raise
        if isinstance(error, BaseExceptionGroup) and error.split(_TurnTaken)[1] is None:  # from a task group
            error = None
        if error is not None and not isinstance(error, TurnFailedError | _TurnTaken):
            return False
        self._traced.close(error if isinstance(error, TurnFailedError) else self._failure)
        return True

    async def __aenter__(self) -> LoneTurn:
        return await in_thread(self.__enter__) if self._run.scenario.exam else self._turn

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        return self.__exit__(kind, error, traceback)
