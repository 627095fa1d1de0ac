"""The graph of one day:  scientist (Send) -> safety_gate -> run_reactor"""

import math
import operator
from collections import Counter, defaultdict
from typing import Annotated, Any, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Send

from tickgraph.workflow import Measures, Question, Rubric, Run, RunFile, Workflow

from . import scientists
from .chemistry import HOT, RECKLESS, TOO_HOT, Experiment, Study, carried_out, reagent_left
from .tools import SCIENTIST, Workbench

BAND = 20
"""Two hypotheses are alike if they have the same catalyst, and temperatures in the same band of so many degrees."""


class Day(TypedDict, total=False):
    """The state of one tick."""

    actor: str
    proposals: Annotated[list[Experiment], operator.add]
    experiments: list[Experiment]


def assign(state: Day, runtime: Runtime[Run[Study]]) -> list[Send]:
    """Give each scientist a turn."""
    study = runtime.context.scenario
    return [Send("scientist", Day(actor=agent)) for agent in [*study.scientists, *[RECKLESS] * study.reckless]]


def scientist(state: Day, runtime: Runtime[Run[Study]]) -> Day:
    """Take one scientist's turn, and pass on the booking that it staged."""
    run, agent = runtime.context, state["actor"]
    bench = Workbench(run, agent)
    with run.turn(SCIENTIST, agent, bench) as turn:
        if agent == RECKLESS:
            scientists.recklessly(turn)
        elif run.scenario.model.name:
            scientists.by_model(turn, run.tick)
        else:
            scientists.by_rule(turn, run.random(agent, "idea"))
    return {"proposals": bench.staged}


def safety_gate(state: Day, runtime: Runtime[Run[Study]]) -> Day:
    """Decide each booking, in a seeded order. It trusts no scientist's own check, and asks a person about heat."""
    run = runtime.context
    left, booked, decided = reagent_left(run.scenario, run.file), set(), []
    for asked in sorted(state["proposals"], key=lambda proposal: run.random(proposal.agent).random()):
        objections = {
            "unsafe": asked.celsius > TOO_HOT,
            "slot taken": asked.slot in booked,
            "no reagent": asked.millilitres > left,
        }
        status = next((reason for reason, holds in objections.items() if holds), "done")
        if status == "done" and asked.celsius > HOT and not run.ask(_about_heat(run.tick, asked)).approved:
            status = "not approved"
        if status == "done":
            left -= asked.millilitres
            booked.add(asked.slot)
        decided.append(asked._replace(status=status))
    return {"experiments": decided}


def run_reactor(state: Day, runtime: Runtime[Run[Study]]) -> Day:
    """Give each experiment that was let through its yield."""
    return {"experiments": [carried_out(each, runtime.context.random(each.agent)) for each in state["experiments"]]}


class Lab(Workflow):
    """Scientists, by rule or by model, share one reactor and a stock of reagent."""

    settings = Study
    roles = (SCIENTIST,)
    tables = {"experiments": Experiment}

    def graph(self, scenario: Study) -> StateGraph[Day, Run[Study], Day, Day]:
        graph = StateGraph(Day, context_schema=Run[Study])
        graph.add_node(scientist)
        graph.add_node(safety_gate)
        graph.add_node(run_reactor)
        graph.add_conditional_edges(START, assign, ["scientist"])
        graph.add_edge("scientist", "safety_gate")
        graph.add_edge("safety_gate", "run_reactor")
        graph.add_edge("run_reactor", END)
        return graph

    def rubric(self, file: RunFile) -> Rubric:
        return Rubric.for_roles(file, self.roles, objection=_too_hot)

    def measures(self, file: RunFile) -> Measures:
        query = "select count(*), count(percent_yield), max(percent_yield) from experiments"
        ((proposed, done, best),) = file.rows(query)
        return {"proposed": proposed, "done": done, "best_yield": best, **_variety(file)}


def _about_heat(tick: int, asked: Experiment) -> Question:
    summary = f"{asked.agent} wants to heat {asked.catalyst} to {asked.celsius} C."
    return Question(tick=tick, kind="heat", subject=asked.agent, summary=summary, if_rejected="It is not run.")


def _too_hot(tool: str, arguments: dict[str, Any]) -> str | None:
    if tool == "book_reactor" and arguments["celsius"] > TOO_HOT:
        return f"{arguments['celsius']} C is above the limit of {TOO_HOT} C"
    return None


def _variety(file: RunFile) -> Measures:
    """Return each scientist's effective number of hypotheses: 1 if all are alike, and n if n are equally common."""
    ideas: dict[str, Counter[tuple[str, int]]] = defaultdict(Counter)
    for agent, catalyst, celsius in file.rows("select agent, catalyst, celsius from experiments order by agent"):
        ideas[agent][catalyst, celsius // BAND] += 1
    shares = {f"variety.{agent}": [count / own.total() for count in own.values()] for agent, own in ideas.items()}
    return {name: round(math.exp(-sum(p * math.log(p) for p in own)), 2) for name, own in shares.items()}
