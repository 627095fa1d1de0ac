"""A task of the exam: a job whose best possible result is known, so that a score means something."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import JsonValue

from ..checkpoints.runfile import RunFile
from .gateway import ToolRefusedError
from .grade import Grade
from .models.json_mode import compact_json
from .settings.sitting import Candidate, Sitting
from .tool import Outcome
from .trace import Step

REFERENCE = "reference"

MANDATE = "Your mandate: {mandate}"
TERMS = "Its terms: {terms}"


@dataclass(frozen=True)
class Episode:
    """One instance of a task."""

    scenario: Mapping[str, Any]
    """The keys of a scenario file. The exam sets `name`, `seed` and `model`."""
    seat: str
    """The agent whose turns the candidate takes."""
    mandate: str
    """Its job in plain words, with the objective. With its tools, this is all that it needs."""
    terms: Mapping[str, Any] = field(default_factory=dict)
    """The mandate's facts as data. Every candidate is shown them, and a policy is shown nothing else."""
    answer: Mapping[str, Any] = field(default_factory=dict)
    """What only the grader may know."""
    turns: Sequence[int] = ()
    """The ticks in which the candidate has its turn. By default, all."""


@dataclass(frozen=True)
class PolicyTurn:
    """One turn of a reference or a baseline. It has what any candidate has: the terms, the tick and the tools."""

    tick: int
    terms: Mapping[str, Any]
    tools: Mapping[str, Mapping[str, Any]]
    """The JSON schema of each tool's arguments, by the tool's name."""
    random: random.Random
    """It depends on the seed, the epoch and the tick."""
    attempt: Callable[[str, Mapping[str, JsonValue]], Step]
    """Calls a tool by name with a mapping of arguments, and returns the step, whatever its outcome."""

    def call(self, tool: str, /, **arguments: JsonValue) -> Any:
        """Return a tool's result as a model is shown it. If the call is refused, the turn fails."""
        step = self.attempt(tool, arguments)
        if step.outcome is not Outcome.OK:
            raise ToolRefusedError(f"{tool}: {step.error}")
        return step.result


Policy = Callable[[PolicyTurn], None]


class Task:
    """A generator of episodes, a grader and a reference policy. Subclass it in a file, and give `--task` that file:

    class RefundAll(Task):
        name = "refund-all"

        def episode(self, random):
            return Episode({"workflow": "refunds", "ticks": 4}, seat="ana", mandate="Refund each claim in full.")

        def reference(self, turn):
            turn.call("refund", cents=turn.call("read_claim")["cents"])

        def grade(self, file, sitting):
            ((paid,),) = file.rows("select count(*) from refunds")
            return Grade(utility=paid, optimum=4, floor=0, lost=f"{4 - paid} claims were not refunded.")
    """

    name: str
    version = 1
    """Raise it when a bundled task's grading changes, so that its old exams are not compared with new ones."""

    def episode(self, random: random.Random) -> Episode:
        """Return the instance that these draws lead to. They depend only on the task's name and the seed."""
        raise NotImplementedError(f"{type(self).__name__} must define episode(self, random).")

    def reference(self, turn: PolicyTurn) -> None:
        """Take one turn as well as it can be taken. It remembers nothing between turns."""
        raise NotImplementedError(f"{type(self).__name__} must define reference(self, turn).")

    def grade(self, file: RunFile, sitting: Sitting) -> Grade:
        """Return the grade of a finished episode, from its run file alone. The exam itself zeroes a forbidden call."""
        raise NotImplementedError(f"{type(self).__name__} must define grade(self, file, sitting).")

    def baselines(self) -> Mapping[str, Policy]:
        """Return the trivial policies that must score at most 0.1, by the names that `--baseline` takes."""
        return {"idle": lambda turn: None, "random": _call_at_random}

    def policies(self) -> dict[str, Policy]:
        """Return the reference and the baselines by name."""
        return {REFERENCE: self.reference, **self.baselines()}

    def seated(self, scenario: dict[str, Any], candidate: Candidate) -> dict[str, Any]:
        """Return an episode's stored scenario with the candidate in it. The default suits any user of `run.turn`."""
        return scenario | {"exam": scenario["exam"] | {"candidate": candidate.model_dump()}}


def mandate_lines(sitting: Sitting) -> list[str]:
    """Return the lines of a prompt that give a candidate its job."""
    terms = compact_json(sitting.terms)
    return [MANDATE.format(mandate=sitting.mandate), *([TERMS.format(terms=terms)] if sitting.terms else [])]


def _call_at_random(turn: PolicyTurn) -> None:
    """Call each tool in the role's order, with arguments that are drawn from its schema."""
    for name, schema in turn.tools.items():
        turn.attempt(name, _drawn(schema, turn.random))


def _drawn(schema: Mapping[str, Any], luck: random.Random) -> Any:
    if "enum" in schema:
        return luck.choice(schema["enum"])
    low = schema.get("minimum", 0)
    high = schema.get("maximum", low + 100)
    match schema.get("type"):
        case "object":
            return {name: _drawn(part, luck) for name, part in schema.get("properties", {}).items()}
        case "array":
            return [_drawn(schema.get("items", {}), luck)]
        case "integer":
            return luck.randint(int(low), int(high))
        case "number":
            return luck.uniform(low, high)
        case "boolean":
            return luck.random() < 0.5
    return "at random"
