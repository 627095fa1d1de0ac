"""The team's own keys in a scenario."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from tickgraph.workflow import Scenario, Seat

from .reports import REPORTS

Chance = Annotated[float, Field(ge=0, le=1)]


class TeamSettings(Scenario):
    """Who is on the team, how it works, and how fast the work comes in."""

    fixed = {"existing": "those reports were there from the start", "backlog": "those issues were open from the start"}

    ticks: int = Field(40, ge=1, le=1_000, description="Days.")
    developers: int = Field(3, ge=1, le=16, description="Beside the planner, the reviewer and the tester.")
    seats: dict[str, Seat] = Field({}, description="By a member's name or role, who replaces the rule agent.")
    review: bool = Field(True, description="Whether a merge needs the reviewer's approval.")
    ci_slots: int = Field(2, ge=1, le=100, description="CI runs in a day. The others wait.")
    flaky: Chance = Field(0.1, description="That a CI run fails for no reason.")
    release_every: int = Field(4, ge=1, le=1_000, description="Days between the rule planner's proposals.")
    existing: int = Field(0, ge=0, le=len(REPORTS), description="Reports that are there, and right, from the start.")
    backlog: int = Field(4, ge=0, le=len(REPORTS), description="Reports that are asked for on the first day.")
    feature_rate: Chance = Field(0.6, description="That a further report is asked for, each day.")
    change_rate: Chance = Field(0.3, description="That a report's requirement changes, each day.")
    mistake_rate: Chance = Field(0.2, description="That a rule developer gets a clause wrong in a first draft.")
    review_catches: Chance = Field(0.6, description="That the rule reviewer notices a wrong query.")

    @property
    def members(self) -> dict[str, str]:
        """The role of each member, by name."""
        developers = {f"developer-{number}": "developer" for number in range(1, self.developers + 1)}
        return {"planner": "planner", **developers, "tester": "tester"} | (
            {"reviewer": "reviewer"} if self.review else {}
        )

    def seat_of(self, member: str) -> Seat | None:
        """Return who takes a member's turns, or None for the rule. Without `seats`, a model is developer-1."""
        if self.model.name and not self.seats and member == "developer-1":
            return Seat(model="default")
        return self.seats.get(member) or self.seats.get(self.members[member])

    @model_validator(mode="after")
    def _seats_exist(self) -> Self:
        for name in self.seats.keys() - {*self.members, *self.members.values()}:
            raise ValueError(f"`seats` names {name!r}, which is none of {', '.join(self.members)} or developer")
        return self
