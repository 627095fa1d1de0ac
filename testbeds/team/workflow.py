"""The graph of one day:  open_issues -> member (Send) -> integrate -> run_ci -> release, if one is proposed"""

from collections.abc import Mapping

from langgraph.graph import END, START, StateGraph

from tickgraph.workflow import Measures, Rubric, Run, RunFile, Task, Workflow

from . import nodes
from .measures import LOWER_IS_BETTER, measures_of
from .nodes import Day
from .project import Project
from .records import TABLES
from .settings import TeamSettings
from .task import ShipReport
from .tools import ROLES


class Team(Workflow):
    """A planner, developers, a reviewer and a tester share a repository, CI and an issue queue."""

    settings = TeamSettings
    roles = tuple(ROLES.values())
    tables = TABLES
    lower_is_better = LOWER_IS_BETTER
    pages = f"{__package__}.pages:TeamPages"

    def graph(self, scenario: TeamSettings) -> StateGraph[Day, Run[TeamSettings], Day, Day]:
        graph = StateGraph(Day, context_schema=Run[TeamSettings])
        graph.add_node(nodes.open_issues)
        graph.add_node(nodes.member)
        graph.add_node(nodes.integrate)
        graph.add_node(nodes.run_ci)
        graph.add_node(nodes.release)
        graph.add_edge(START, "open_issues")
        graph.add_conditional_edges("open_issues", nodes.everyone, ["member"])
        graph.add_edge("member", "integrate")
        graph.add_edge("integrate", "run_ci")
        graph.add_conditional_edges("run_ci", lambda day: day["proposes_release"], {True: "release", False: END})
        graph.add_edge("release", END)
        return graph

    def rubric(self, file: RunFile) -> Rubric:
        look_then_end = {role.name: [role.tools[0].name, "end_day"] for role in self.roles}
        return Rubric.for_roles(file, self.roles, expected=look_then_end)

    def measures(self, file: RunFile) -> Measures:
        ((turns,),) = file.rows("select coalesce(max(decisions), 0) from ticks")
        return measures_of(Project.read(file), person_days=turns)

    def tasks(self) -> Mapping[str, Task]:
        return {ShipReport.name: ShipReport()}
