"""Checks a scenario's faults against the points that the tick graph has, and gives each its tick."""

import re
from collections.abc import Mapping, Sequence

from ..checkpoints.errors import InputError
from .fault_kinds import Crash, Delay, DiskFull, Lock
from .faults import Fault, scheduled
from .guard import checked_graph
from .installed import workflow_named
from .settings.fields import Settings, nearest
from .settings.problems import validate
from .settings.scenario import AnyFault, Scenario

MAX_FIRINGS = 10_000
POINTS = ("tool", "request", "reply", "question", "decision", "intent", "effect", "commit", "artifacts")
"""The fault points that every workflow has, besides its nodes and its tools."""


class _Given(Settings):
    fault: AnyFault


def with_faults(scenario: Scenario, more: Sequence[str | Mapping[str, object]]) -> Scenario:
    """Return the scenario with `more` faults, each at its point and tick, once its workflow has checked it whole."""
    given = [parse_fault(fault) if isinstance(fault, str) else dict(fault) for fault in more]
    faults = [*scenario.faults, *(validate(_Given, {"fault": fault}, "--fault").fault for fault in given)]
    faults = [fault.placed(scenario.usual_points.get(fault.kind, "")) for fault in faults]
    if late := [fault.tick for fault in faults[len(scenario.faults) :] if (fault.tick or 1) > scenario.ticks]:
        raise InputError(
            f"--fault: one at tick {late[0]} would never fire, since the run ends at tick {scenario.ticks}."
        )
    if sum(fault.count for fault in faults) > MAX_FIRINGS:
        raise InputError(f"faults: a run takes at most {MAX_FIRINGS:,}.")
    workflow = workflow_named(scenario.workflow)
    workflow.check(scenario.model_copy(update={"faults": faults}))
    nodes, tools = list(checked_graph(workflow.graph(scenario), workflow.tables).nodes), list(workflow.tools(scenario))
    for i, fault in enumerate(faults):
        points = _points(fault, nodes, tools, scenario.fault_points)
        fault = faults[i] = fault.placed(next(iter(tools), "") if isinstance(fault, Delay) else nodes[-1])
        if fault.at not in points:
            raise InputError(
                f"faults.{i}.at: there is no point {fault.at!r} for a {fault.kind}. {nearest(fault.at, points)}"
            )
    return scenario.model_copy(update={"faults": scheduled(faults, scenario.seed, scenario.ticks)})


def _points(fault: Fault, nodes: list[str], tools: list[str], own: Sequence[str]) -> list[str]:
    if isinstance(fault, Delay):
        return tools
    if isinstance(fault, Crash | Lock | DiskFull):
        return nodes
    return [*nodes, *(point for point in POINTS if tools or point != "tool"), *own, *tools]


def parse_fault(text: str) -> dict[str, object]:
    """Return the keys of a fault that is written `KIND[:WHERE][@TICK]`. For `endpoint`, WHERE is the error."""
    if not (match := re.fullmatch(r"(\w+)(?::([\w.-]+))?(?:@(\d+))?", text.strip())):
        raise InputError(f"fault {text!r:.60}: expected KIND[:WHERE][@TICK], such as kill:commit@20 or endpoint:429.")
    keys = ("kind", "error" if match[1] == "endpoint" else "at", "tick")
    return {key: value for key, value in zip(keys, match.groups(), strict=True) if value}
