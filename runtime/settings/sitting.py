"""What makes a run an episode of an exam: who is examined, in which seat, and on what."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from ..code import Code
from ..seats.program import Program
from .fields import Name, Number, SettingError, Settings, Tick, ToolName, Whole, is_unset

MAX_PROMPT_CHARS = 20_000

_Forbidden = Annotated[
    list[ToolName],
    Field(max_length=100, description="Further tools, such as the agent's own, a call of which scores 0."),
    BeforeValidator(lambda names: [names] if isinstance(names, str) else names),
]


class Candidate(Settings):
    """Who takes the examined seat: a baseline, a user's own agent or program, or else the scenario's model."""

    baseline: Name | None = Field(None, description="One of the task's own policies, such as `reference`.")
    factory: str | None = Field(None, description="The function that builds an own agent.")
    program: Program | None = Field(None, exclude_if=is_unset, description="A program that takes each turn.")
    code: Code | None = Field(None, description="The agent's file, or that of a user's task that has the baseline.")
    prompt: str | None = Field(None, max_length=MAX_PROMPT_CHARS, description="Replaces the standard instructions.")
    persona: str | None = Field(None, max_length=MAX_PROMPT_CHARS, description="Added to its instructions.")
    max_calls: Whole = Field(24, ge=1, le=100, description="Model calls in one turn.")
    timeout: Number = Field(300, gt=0, le=86_400, description="Seconds for one turn of an own agent or a program.")
    forbidden_tools: _Forbidden = []

    @property
    def is_own(self) -> bool:
        """Whether it is the user's own agent or program, which may or may not ask a model."""
        return bool(self.factory or self.program)

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if self.factory and (self.baseline or not self.code):
            raise SettingError(("factory",), "an own agent comes with its code, and is no baseline")
        return self


class Sitting(Settings):
    """One episode of one task. `tickgraph exam` fills it in, and a task's grader is handed it."""

    task: str = Field(description="The task's name.")
    instance: str = Field("", description="A hash of the task and of what the seed drew.")
    epoch: Whole = Field(1, ge=1, description="Which try at this task and seed it is.")
    seat: Name = Field(description="The agent whose turns the candidate takes.")
    turns: list[Tick] = Field([], description="The ticks in which it does so. Empty, it takes them all.")
    mandate: str = Field(max_length=MAX_PROMPT_CHARS, description="Its job, in plain words.")
    terms: dict[str, Any] = Field({}, description="The mandate's facts as data. The candidate is shown them.")
    answer: dict[str, Any] = Field({}, description="What only the grader may know.")
    forbidden_tools: _Forbidden = []
    candidate: Candidate | None = Field(None, description="Unset where the workflow's own keys say who is seated.")

    def is_turn_of(self, agent: str, tick: int) -> bool:
        """Return whether the candidate takes this agent's turn in this tick."""
        return agent == self.seat and (not self.turns or tick in self.turns)
