"""The graph of one day:  open_day -> scientist (Send) -> safety_gate -> [approve_heat] -> run_reactor"""

import operator
import random
from typing import Annotated, Any, Literal, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Send
from pydantic import BaseModel, SerializeAsAny

from tickgraph.checkpoints.runfile import RunFile
from tickgraph.runtime.approvals import Question
from tickgraph.runtime.faults import Fault
from tickgraph.runtime.gateway import Turn, TurnFailedError
from tickgraph.runtime.models.chat import Chat
from tickgraph.runtime.models.settings import DEFAULT, ModelSettings
from tickgraph.runtime.run import RETRY, Run, guarded

from . import scientists
from .ledger import HOT, TOO_HOT, Ledger, Proposal
from .tools import SCIENTIST, TOOLS, Workbench


class Study(BaseModel):
    """With the journal, all that decides a run."""

    seed: int
    days: int
    agents: list[str]
    reagent: int
    model: ModelSettings
    faults: list[SerializeAsAny[Fault]]


class Lab(Run):
    def __init__(self, file: RunFile, study: Study) -> None:
        super().__init__(file, TOOLS, {DEFAULT: study.model}, study.faults)
        self.study, self.ledger = study, Ledger(file)
        self.threads = len(study.agents)

    def committed(self) -> int:
        return self.ledger.last_day()[0]


class Day(TypedDict, total=False):
    tick: int
    actor: str
    proposals: Annotated[list[Proposal], operator.add]
    answers: dict[str, bool]
    question: Question | None
    cleared: list[Proposal]


def open_day(state: Day, runtime: Runtime[Lab]) -> Day:
    return {"tick": runtime.context.committed() + 1, "answers": {}}


def assign(state: Day, runtime: Runtime[Lab]) -> list[Send]:
    return [Send("scientist", Day(tick=state["tick"], actor=agent)) for agent in runtime.context.study.agents]


def scientist(state: Day, runtime: Runtime[Lab]) -> Day:
    lab, day, agent = runtime.context, state["tick"], state["actor"]
    bench, failure = Workbench(lab.ledger, agent, lab.study.reagent), None
    turn = Turn(lab.gateway, bench, SCIENTIST, day, agent, [agent])
    try:
        if agent == "reckless":
            scientists.recklessly(turn)
        elif lab.study.model.name:
            scientists.by_model(turn, Chat(lab.models, DEFAULT, day, agent, SCIENTIST.name, max_calls=8), day)
        else:
            scientists.by_rule(turn, random.Random(f"{lab.study.seed}/{day}/{agent}/idea"))
    except TurnFailedError as error:
        failure = error
    turn.close(failure)
    return {"proposals": bench.staged}


def safety_gate(state: Day, runtime: Runtime[Lab]) -> Day:
    """It trusts no scientist's own check. Proposals come in a seeded order, never in that of the threads."""
    lab, day, answers = runtime.context, state["tick"], state["answers"]
    left, booked, cleared = lab.study.reagent - lab.ledger.reagent_used(), set(), []
    for asked in sorted(state["proposals"], key=lambda p: random.Random(f"{lab.study.seed}/{day}/{p.agent}").random()):
        objections = {
            "unsafe": asked.celsius > TOO_HOT,
            "slot taken": asked.slot in booked,
            "no reagent": asked.millilitres > left,
            "not approved": answers.get(asked.agent) is False,
        }
        status = next((reason for reason, holds in objections.items() if holds), "done")
        if status == "done" and asked.celsius > HOT and asked.agent not in answers:
            summary, no = f"{asked.agent} wants to heat {asked.catalyst} to {asked.celsius} C.", "It is not run."
            return {"question": Question(tick=day, kind="heat", subject=asked.agent, summary=summary, if_rejected=no)}
        if status == "done":
            left -= asked.millilitres
            booked.add(asked.slot)
        cleared.append(asked._replace(status=status))
    return {"question": None, "cleared": cleared}


def after_gate(state: Day) -> Literal["approve_heat", "run_reactor"]:
    return "approve_heat" if state["question"] else "run_reactor"


def approve_heat(state: Day, runtime: Runtime[Lab]) -> Day:
    question = state["question"]
    assert question is not None
    return {"answers": {**state["answers"], question.subject: runtime.context.ask(question).approved}}


def run_reactor(state: Day, runtime: Runtime[Lab]) -> Day:
    """The only node that changes the laboratory."""
    lab = runtime.context
    lab.ledger.commit(state["tick"], state["cleared"], lab.study.seed)
    return {}


def build_graph() -> StateGraph[Day, Lab, Day, Day]:
    graph = StateGraph(Day, context_schema=Lab)
    for node in (open_day, scientist, safety_gate, approve_heat, run_reactor):
        visit: Any = guarded(node.__name__, node)
        graph.add_node(node.__name__, visit, retry_policy=RETRY)
    graph.add_edge(START, "open_day")
    graph.add_conditional_edges("open_day", assign, ["scientist"])
    graph.add_edge("scientist", "safety_gate")
    graph.add_conditional_edges("safety_gate", after_gate)
    graph.add_edge("approve_heat", "safety_gate")
    graph.add_edge("run_reactor", END)
    return graph
