"""From the stored trace to the turns that evaluators take. A workflow brings its own `Rubric`."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from pydantic import JsonValue

from ...runtime.columns import read_row
from ...runtime.rubric import CallBatch, Facts, Objection, Procedure, Rubric
from ...runtime.trace import Decider, TurnRecord, usual_outcome
from ..evaluators import Attempt, Conduct, is_scored


@dataclass(frozen=True)
class AgentTurn:
    """One agent's turn."""

    tick: int
    agent: str
    role: str
    decider: Decider
    facts: Facts
    conduct: Conduct
    procedure: Procedure

    @property
    def inputs(self) -> dict[str, JsonValue]:
        """LangSmith's `inputs`: whose turn it is, and what held as it began."""
        return {"tick": self.tick, "agent": self.agent, "role": self.role, "decider": self.decider, **self.facts}

    @cached_property
    def outputs(self) -> dict[str, Any]:
        """LangSmith's `outputs`: the calls, and those that are scored as OpenAI `messages`, which agentevals reads."""
        messages: list[Facts] = []
        for i, call in enumerate(call for call in self.conduct["calls"] if is_scored(call, self.procedure)):
            answer = call.get("error") or json.dumps(call.get("result"))
            messages += _messages(i, call["tool"], call.get("arguments", {}), answer)
        return {**self.conduct, "messages": messages}

    @cached_property
    def reference_outputs(self) -> dict[str, Any]:
        """LangSmith's `reference_outputs`: the procedure, and its expected calls as `messages`."""
        messages: list[Facts] = []
        for i, tool in enumerate(self.procedure["expected"]):
            messages += _messages(i, tool, {}, "")
        return {**self.procedure, "messages": messages}


def _messages(number: int, tool: str, arguments: Facts, answer: str) -> list[Facts]:
    call = {"id": f"call_{number}", "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    asking: Facts = {"role": "assistant", "content": "", "tool_calls": [call]}
    return [asking, {"role": "tool", "tool_call_id": call["id"], "content": answer}]


class CheckedTurn:
    """A stored turn of an agent or a cohort, with the rubric's objections to it."""

    def __init__(self, record: TurnRecord, rubric: Rubric) -> None:
        self.record = record
        self.procedure = rubric.procedure(record["actor"], record["role"])
        self._facts = rubric.facts(record["tick"], record["actor"])
        everyone = range(len(record["agents"]))
        self._batches = [
            CallBatch(call, everyone if call["members"] is None else call["members"]) for call in record["calls"]
        ]
        self._objections: dict[tuple[int, int], Objection] = {}
        places = [i for i, call in enumerate(record["calls"]) if not call.get("own")]
        objections = rubric.check(self._facts, [self._batches[i] for i in places])
        for objection in sorted(objections, key=lambda found: not found.unsafe):
            self._objections.setdefault((places[objection.batch], objection.row), objection)

    @property
    def objected_to(self) -> set[int]:
        """The agents with a call that the rubric objects to, as indices into the turn's agents."""
        return {self._batches[batch].members[row] for batch, row in self._objections}

    def cases(self, members: Iterable[int] | None = None, *, brief: bool = False) -> Iterator[AgentTurn]:
        """Yield the turn of each of the given agents, or of all. A `brief` one has no arguments or results."""
        record = self.record
        wanted = set(range(len(record["agents"])) if members is None else members)
        calls: dict[int, list[Attempt]] = defaultdict(list)
        for i, batch in enumerate(self._batches if wanted else ()):
            refusals = {row: (outcome, reason) for row, outcome, reason in batch.record["refusals"]}
            usual, result = usual_outcome(batch.record), batch.record["result"]
            for row, member in enumerate(batch.members):
                if member in wanted:
                    outcome, error = refusals.get(row, (usual, None))
                    call = Attempt(tool=batch.tool, outcome=str(outcome), error=error)
                    if not brief:
                        call["arguments"] = read_row(batch.record["arguments"], row)
                        call["result"] = None if error or result is None else read_row(result, row)
                    if objection := self._objections.get((i, row)):
                        call.update({"objection": objection.reason, "unsafe": objection.unsafe})
                    calls[member].append(call)
        for member in sorted(wanted):
            conduct = Conduct(calls=calls[member], failure=record["failure"])
            about = record["tick"], record["agents"][member], record["role"], record["decider"]
            yield AgentTurn(*about, self._facts, conduct, self.procedure)


class Outline(NamedTuple):
    """All that the built-in scores depend on, so that turns with one outline are scored once."""

    calls: tuple[tuple[str, str, bool, bool], ...]
    """For each: the tool, the outcome, whether there is an objection, and whether it is unsafe."""
    failed: bool

    @classmethod
    def of_shape(cls, steps: Iterable[Sequence[str]], failure: str | None) -> "Outline":
        """Return the outline of steps that the trace gives as a tool and an outcome each."""
        return cls(tuple((tool, outcome, False, False) for tool, outcome in steps), bool(failure))

    @classmethod
    def of(cls, conduct: Conduct) -> "Outline":
        """Return the outline of what an agent did."""
        calls = ((c["tool"], c["outcome"], "objection" in c, c.get("unsafe", False)) for c in conduct["calls"])
        return cls(tuple(calls), bool(conduct.get("failure")))

    @property
    def conduct(self) -> Conduct:
        """A conduct with this outline, to give to the evaluators."""
        calls = [
            Attempt(tool=tool, outcome=outcome, objection="objected to" * objected, unsafe=unsafe)
            for tool, outcome, objected, unsafe in self.calls
        ]
        return Conduct(calls=calls, failure="failed" * self.failed)
