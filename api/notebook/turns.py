"""A run's turns as objects, read a tick at a time."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, overload

from tickgraph.checkpoints.runfile import RunFile
from tickgraph.notebook.opened import Ticks
from tickgraph.runtime.reports.result import Part, Passage, Readable, brief
from tickgraph.runtime.reports.summary import committed_ticks, dollars
from tickgraph.runtime.reports.table import ResultTable
from tickgraph.runtime.reports.text import counted
from tickgraph.runtime.reports.turns import Search, TurnIndex
from tickgraph.runtime.trace import Decider, Step, Trace, TurnRecord, trajectories
from tickgraph.viewer.conversation import ModelAttempt, attempts
from tickgraph.viewer.open_run import inspected
from tickgraph.viewer.replies import StoredReply

MAX_SHOWN = 10


@dataclass(frozen=True, repr=False)
class Call(Readable, Step):
    """One call of a tool. If it is `own`, the tool is the agent's, and the call did not pass through the gateway."""

    def name(self) -> str:
        """Return the tool's name, marked if it is the agent's own."""
        return f"{self.tool} (the agent's own)" if self.own else self.tool

    def in_words(self) -> str:
        arguments = ", ".join(f"{name}={brief(value)}" for name, value in self.arguments.items())
        return ", ".join(filter(None, [self.name(), self.outcome, arguments]))

    def in_detail(self) -> Sequence[Part]:
        return [self.error or Passage("Result", _json(self.result, indent=2))]


@dataclass(frozen=True, repr=False)
class ModelCall(Readable):
    """One attempt to ask a model. None is unknown."""

    model: str
    outcome: str
    """`reply`, `error`, `gave_up`, or `sent` if no answer has come."""
    cause: str | None
    scripted: bool
    """Whether the reply came from tickgraph's scripted server, which is not a model."""
    prompt: list[dict[str, Any]]
    """Every message that was sent, each with `role`, `text` and any `calls`."""
    reply: str | None
    """The reply's text, or None if there was no reply."""
    reasoning: str | None
    refusal: str | None
    requested: list[tuple[str, str]]
    """The tools that the reply asked for, each with its arguments as text."""
    input_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    seconds: float | None

    def in_words(self) -> str:
        who = f"{self.model} (scripted, not a model)" if self.scripted else self.model
        return ", ".join(
            filter(None, [who, self.outcome * (self.reply is None), self.cause, f"cost {dollars(self.cost_usd)}"])
        )

    def in_detail(self) -> Sequence[Part]:
        return [*_messages(self.prompt), self.answer()]

    def answer(self) -> Part:
        """Return all that the reply held, or why there is none."""
        if self.reply is None:
            return f"No reply: {self.in_words()}"
        said = {"Reasoning: ": self.reasoning, "Refusal: ": self.refusal, "": self.reply}
        lines = [label + text for label, text in said.items() if text] + [f"{a}({b})" for a, b in self.requested]
        return Passage(f"Reply: {self.in_words()}", "\n".join(lines))


@dataclass(frozen=True, repr=False)
class Turn(Readable):
    """What one agent did in one tick."""

    tick: int
    agent: str
    role: str
    decider: Decider
    failure: str | None
    committed: bool
    """Whether its tick is committed. If not, a resume may take the turn again."""
    calls: list[Call]
    model_calls: list[ModelCall]

    @property
    def prompts(self) -> list[list[dict[str, Any]]]:
        """The messages that each of its model calls sent."""
        return [each.prompt for each in self.model_calls]

    @property
    def replies(self) -> list[str | None]:
        """The text that each of its model calls got back."""
        return [each.reply for each in self.model_calls]

    def in_words(self) -> str:
        own = sum(call.own for call in self.calls)
        words = [f"tick {self.tick:,}", f"{self.agent} ({self.role})", counted(len(self.calls), "tool call")]
        words += [f"{own:,} of them to its own tools"] if own else []
        words += [counted(len(self.model_calls), "model call")] if self.model_calls else []
        return ", ".join(words + ["failed"] * bool(self.failure) + ["not committed"] * (not self.committed))

    def in_detail(self) -> Sequence[Part]:
        rows = [[c.name(), c.outcome, _json(c.arguments), c.error or _json(c.result)] for c in self.calls]
        parts: list[Part] = [ResultTable(headers=["tool", "outcome", "arguments", "result"], rows=rows, words=4)]
        parts += _messages(self.prompts[0]) if self.model_calls else []
        return [f"It failed: {self.failure}" * bool(self.failure), *parts, *(c.answer() for c in self.model_calls)]


class Turns(Readable):
    """The turns that match a search, in order of tick. They can be iterated, counted and indexed."""

    def __init__(self, folder: Path, index: type[TurnIndex], search: Search, ticks: Ticks) -> None:
        self._folder, self._index, self._search, self._ticks = folder, index, search, ticks

    def __iter__(self) -> Iterator[Turn]:
        """The file is closed between records, so a loop that is left half way does not make a live run's log grow."""
        first, last = self._ticks
        while True:
            with inspected(self._folder, untouched=True) as file:
                index = self._index(file)
                if (following := next(index.find(self._search, first, last), None)) is None:
                    return
                names = [each.name for each in index.find(self._search, following.tick, following.tick)]
            for name in names:
                yield from self._turns_of(following.tick, name)
            first = following.tick + 1

    def __len__(self) -> int:
        with inspected(self._folder, untouched=True) as file:
            return sum(each.turns for each in self._index(file).find(self._search, *self._ticks))

    @overload
    def __getitem__(self, place: int) -> Turn: ...
    @overload
    def __getitem__(self, place: slice) -> list[Turn]: ...
    def __getitem__(self, place: int | slice) -> Turn | list[Turn]:
        count = len(self)
        if not (isinstance(place, slice) or -count <= place < count):
            raise IndexError(f"There is no turn at {place}, among {count:,}.")
        wanted = range(count)[place if isinstance(place, slice) else slice(place, place + 1 or None)]
        rising = wanted if wanted.step > 0 else wanted[::-1]
        found = list(islice(self._from(rising.start), 0, len(rising) * rising.step, rising.step)) if rising else []
        return found[:: 1 if wanted.step > 0 else -1] if isinstance(place, slice) else found[0]

    def in_words(self) -> str:
        return counted(len(self), "turn")

    def in_detail(self) -> Sequence[Part]:
        rows = [
            [str(turn.tick), turn.agent, ", ".join(map(Call.name, turn.calls)), turn.failure or ""]
            for turn in islice(self, MAX_SHOWN + 1)
        ]
        note = f"These are the first {MAX_SHOWN}." * (len(rows) > MAX_SHOWN)
        return [ResultTable(headers=["tick", "agent", "calls", "failure"], rows=rows[:MAX_SHOWN], words=4, note=note)]

    def _from(self, place: int) -> Iterator[Turn]:
        """Return the turns from this place on. No record of an earlier tick is expanded."""
        (tick, last), before = self._ticks, 0
        with inspected(self._folder, untouched=True) as file:
            passed = 0
            for each in self._index(file).find(self._search, tick, last):
                tick, before = (tick, before) if each.tick == tick else (each.tick, passed)
                if (passed := passed + each.turns) > place:
                    break
        return islice(Turns(self._folder, self._index, self._search, Ticks(tick, last)), place - before, None)

    def _turns_of(self, tick: int, name: str) -> Iterator[Turn]:
        with inspected(self._folder, untouched=True) as file:
            record = Trace(file).turn(tick, name) or self._index(file).record_of(tick, name)
            if record is None:
                return
            agent = self._search.agent if self._search.agent != record["actor"] else ""
            turns = turns_in(file, record, agent)
        tool = self._search.tool
        yield from (turn for turn in turns if not tool or any(call.tool == tool for call in turn.calls))


def turns_in(file: RunFile, record: TurnRecord, agent: str = "") -> Iterator[Turn]:
    """Return the turn of one `agent` in a record, or of each. They can be taken after the file is closed."""
    tick, is_committed = record["tick"], record["tick"] <= committed_ticks(file)
    askers = {name for (name,) in file.rows("select distinct agent from model_calls where tick = ?", [tick])}
    asked = {name: attempts(file, tick, name) for name in askers.intersection([agent] if agent else record["agents"])}
    about = record["role"], record["decider"], record["failure"], is_committed
    return (
        Turn(tick, name, *about, [Call(**vars(step)) for step in steps], list(map(_model_call, asked.get(name, ()))))
        for name, steps in trajectories(record, [agent] if agent else record["agents"])
    )


def unrecorded_turn(file: RunFile, tick: int, agent: str) -> Turn | None:
    """Return the model calls of one who has no turn in the trace, as a news reader or a turn that was cut off."""
    roles = file.rows("select role from model_calls where (tick, agent) = (?, ?) limit 1", [tick, agent])
    asked = list(map(_model_call, attempts(file, tick, agent)))
    return Turn(tick, agent, roles[0][0], "model", None, tick <= committed_ticks(file), [], asked) if roles else None


def _model_call(attempt: ModelAttempt) -> ModelCall:
    reply: StoredReply | None = attempt.reply
    return ModelCall(
        model=attempt.model,
        outcome=attempt.outcome,
        cause=attempt.cause,
        scripted=attempt.scripted,
        prompt=attempt.prompt["messages"],
        reply=reply.text if reply else None,
        reasoning=reply.reasoning if reply else None,
        refusal=reply.refusal if reply else None,
        requested=[(call.name, call.arguments) for call in reply.calls] if reply else [],
        input_tokens=attempt.bill.input_tokens,
        output_tokens=attempt.bill.output_tokens,
        cost_usd=attempt.bill.cost_usd,
        seconds=attempt.seconds,
    )


def _messages(prompt: Sequence[dict[str, Any]]) -> list[Part]:
    return [Passage(f"Prompt: {each['role']}", each["text"] or _json(each.get("calls", []))) for each in prompt]


def _json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)
