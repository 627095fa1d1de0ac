"""What a bench plays. Every case is fixed by the plan alone, so that anyone can play it again."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, Field

from ...checkpoints.errors import InputError
from ...checkpoints.runfile import RunFile
from ...runtime.installed import DEFAULT_WORKFLOW, workflow_named
from ...runtime.settings.loading import load_scenario
from ...runtime.workflow import Workflow
from ..analysis import analysis_of
from ..batch.plan_folder import Policy

if TYPE_CHECKING:
    from ...runtime.models.scripted import Body, Reply

DROP_NODE = "drop_node"
DROP_SEGMENT = 3
"""The ticks that a node plays at a time in the drill that drops nodes."""
MOST_DRILLED_TICKS = 24
DRILLED_SEEDS = 16


class BenchPlan(BaseModel):
    """Everything that decides a bench's cases. It is stored as `plan.json`."""

    version: str
    quick: bool
    model: str | None
    approve: Policy
    settings: dict[str, Any] = {}
    """The model's, as under `model` in a scenario."""
    workflow: str = Field(DEFAULT_WORKFLOW, exclude_if=lambda name: name == DEFAULT_WORKFLOW)


class BenchCase(BaseModel):
    """One run of a bench: a golden case, which must complete, or a drill, which must recover from its faults."""

    name: str
    group: str
    """A golden case's family, or a drill's kind of fault."""
    drill: bool
    scenario: dict[str, Any]
    approve: Literal["all", "none", "pause"] = "all"
    model: str | None = None
    base_url: str | None = None
    drops: list[int] = []
    """The ticks after which the node that plays it is killed."""

    @property
    def workflow(self) -> Workflow:
        """The workflow that plays it."""
        return workflow_named(self.scenario.get("workflow", DEFAULT_WORKFLOW))

    @property
    def suite(self) -> "BenchSuite":
        """The suite that it belongs to."""
        return analysis_of(self.workflow).bench_suite()


class BenchSuite:
    """The cases of one workflow's bench, and its own checks on them. `Analysis.bench_suite` may return a subclass."""

    other_checks: Mapping[str, str] = {}
    """The kinds of drill that rightly end unlike the same run without faults, each with what `problems` checks."""

    def __init__(self, workflow: Workflow) -> None:
        self.workflow = workflow

    def cases(self, plan: BenchPlan, base_url: str | None) -> Iterable[BenchCase]:
        """Return each bundled scenario under a few seeds, and drills that kill and crash it at each node in turn."""
        files = sorted(self.workflow.scenarios.glob("*.yaml"))
        if not files:
            raise InputError(f"A bench plays a workflow's bundled scenarios, and {self.workflow.scenarios} has none.")
        cases = []
        for file in files:
            scenario = load_scenario(file, {"workflow": self.workflow.name})
            given = scenario.model_dump(mode="json", exclude_unset=True)
            seated = given | {"model": given.get("model", {}) | plan.settings} if plan.model else given
            cases += [golden_case(plan, file.stem, seed, seated, base_url) for seed in golden_seeds(plan)]
            if not scenario.models_named():  # a model need not answer a drill as it answers its twin
                ticks = min(scenario.ticks, 5 if plan.quick else MOST_DRILLED_TICKS)
                for seed in range(1, 2 if plan.quick else DRILLED_SEEDS + 1):
                    cases += _drills(file.stem, given, list(self.workflow.graph(scenario).nodes), ticks, seed)
        return cases

    def scripted_reply(self, request: "Body") -> "Reply":
        """Return the scripted server's reply to a request, for a drill that names a model."""
        raise NotImplementedError(f"{type(self).__name__} has a drill with a model, so it must define scripted_reply.")

    def problems(self, file: RunFile) -> Iterable[str]:
        """Return what is wrong with a finished case, beyond what `verify` finds."""
        return ()


def golden_seeds(plan: BenchPlan) -> range:
    """Return the seeds under which each golden scenario is played."""
    return range(1, 3 if plan.quick else 5)


def golden_case(plan: BenchPlan, family: str, seed: int, scenario: dict[str, Any], base_url: str | None) -> BenchCase:
    """Return the case that plays a scenario under one seed, with the plan's model and policy for approvals."""
    return BenchCase(
        name=f"{family}-{seed}",
        group=family,
        drill=False,
        scenario=scenario | {"name": family, "seed": seed},
        approve="pause" if plan.approve == "person" else plan.approve,
        model=plan.model,
        base_url=base_url if plan.model else None,
    )


def _drills(family: str, scenario: dict[str, Any], nodes: list[str], ticks: int, seed: int) -> Iterator[BenchCase]:
    for kind, points in (("kill", [*nodes, "commit"]), ("crash", nodes)):
        faults = [{"kind": kind, "tick": t + 1, "at": points[(t + seed - 1) % len(points)]} for t in range(ticks)]
        drilled = scenario | {"seed": seed, "faults": faults}
        yield BenchCase(name=f"{kind}-{family}-{seed}", group=kind, drill=True, scenario=drilled)
