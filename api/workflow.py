"""All that a workflow imports from tickgraph. `tickgraph new NAME` writes one to start from."""

from tickgraph.checkpoints.errors import InputError, TransientError
from tickgraph.checkpoints.runfile import RunFile
from tickgraph.runtime.approvals import Decision, Question
from tickgraph.runtime.effects import effect
from tickgraph.runtime.gateway import Role
from tickgraph.runtime.grade import Grade, Series
from tickgraph.runtime.lone_turn import LoneTurn as Turn
from tickgraph.runtime.plain_tool import tool
from tickgraph.runtime.rubric import Rubric
from tickgraph.runtime.run import Run
from tickgraph.runtime.settings.scenario import Scenario
from tickgraph.runtime.settings.seat import Seat
from tickgraph.runtime.settings.sitting import Sitting
from tickgraph.runtime.task import Episode, PolicyTurn, Task
from tickgraph.runtime.tool import Forbidden, Refused
from tickgraph.runtime.workflow import Measures, Workflow
from tickgraph.viewer.additions import Pages, Sections, Tab

__all__ = [
    "Decision",
    "Episode",
    "Forbidden",
    "Grade",
    "InputError",
    "Measures",
    "Pages",
    "PolicyTurn",
    "Question",
    "Refused",
    "Role",
    "Rubric",
    "Run",
    "RunFile",
    "Scenario",
    "Seat",
    "Sections",
    "Series",
    "Sitting",
    "Tab",
    "Task",
    "TransientError",
    "Turn",
    "Workflow",
    "effect",
    "tool",
]
