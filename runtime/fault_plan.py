"""Checks a scenario's faults against the points that the tick graph has, and gives each its tick."""

import re
from collections.abc import Mapping, Sequence

from ..checkpoints.errors import InputError
from ..graph.wiring import node_names
from ..scenarios.roster import cohorts_of
from ..tools.catalogue import tools_of
from .fault_kinds import Crash, Delay, DiskFull, Lock
from .faults import Fault, scheduled
from .run import POINTS
from .settings.fields import Settings, nearest
from .settings.problems import validate
from .settings.scenario import AnyFault, Scenario

MAX_FIRINGS = 10_000
MARKET_POINTS = ("order_queue", "commit", "acknowledgement", "artifacts")


class _Given(Settings):
    fault: AnyFault


def with_faults(scenario: Scenario, more: Sequence[str | Mapping[str, object]]) -> Scenario:
    given = [parse_fault(fault) if isinstance(fault, str) else dict(fault) for fault in more]
    faults = [*scenario.faults, *(validate(_Given, {"fault": fault}, "--fault").fault for fault in given)]
    faults = [fault.placed(scenario.usual_points.get(fault.kind, "")) for fault in faults]
    if late := [fault.tick for fault in faults[len(scenario.faults) :] if (fault.tick or 1) > scenario.ticks]:
        raise InputError(
            f"--fault: one at tick {late[0]} would never fire, since the run ends at tick {scenario.ticks}."
        )
    if sum(fault.count for fault in faults) > MAX_FIRINGS:
        raise InputError(f"faults: a run takes at most {MAX_FIRINGS:,}.")
    actors = [
        name for cohort in cohorts_of(scenario) for name in (cohort.agents if cohort.settings.solo else [cohort.name])
    ]
    nodes, tools = node_names(scenario), list(tools_of(scenario))
    for i, fault in enumerate(faults):
        if fault.at not in (points := _points(fault, nodes, tools)):
            raise InputError(
                f"faults.{i}.at: there is no point {fault.at!r} for a {fault.kind}. {nearest(fault.at, points)}"
            )
        if fault.agent not in (None, *actors):
            raise InputError(
                f"faults.{i}.agent: nobody takes turns as {fault.agent!r}. {nearest(str(fault.agent), actors[:50])}"
            )
    return scenario.model_copy(update={"faults": scheduled(faults, scenario.seed, scenario.ticks)})


def _points(fault: Fault, nodes: list[str], tools: list[str]) -> list[str]:
    if isinstance(fault, Delay):
        return tools
    if isinstance(fault, Crash | Lock | DiskFull):
        return nodes
    return [*nodes, *POINTS, *MARKET_POINTS, *tools]


def parse_fault(text: str) -> dict[str, object]:
    """`KIND`, `KIND:WHERE`, and either with `@TICK`. For `endpoint`, WHERE is the error."""
    if not (match := re.fullmatch(r"(\w+)(?::(\w+))?(?:@(\d+))?", text.strip())):
        raise InputError(f"fault {text!r:.60}: expected KIND[:WHERE][@TICK], such as kill:exchange@20 or endpoint:429.")
    keys = ("kind", "error" if match[1] == "endpoint" else "at", "tick")
    return {key: value for key, value in zip(keys, match.groups(), strict=True) if value}
