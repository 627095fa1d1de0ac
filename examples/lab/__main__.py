"""Runs the laboratory in a folder, or carries on there: python -m examples.lab runs/lab"""

import json
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from tickgraph import Decision, TickgraphError
from tickgraph.checkpoints.journal import Journal
from tickgraph.checkpoints.runfile import FILE_NAME, RunFile, writing
from tickgraph.runtime.approvals import approver_for
from tickgraph.runtime.driver import Driver, running
from tickgraph.runtime.fault_kinds import Kill
from tickgraph.runtime.faults import scheduled
from tickgraph.runtime.models.addresses import route_of, would_send
from tickgraph.runtime.models.settings import ModelSettings
from tickgraph.runtime.trust import require

from .graph import Lab, Study, build_graph
from .ledger import Ledger, Proposal
from .scoring import trajectory_scores, variety


def main(
    folder: Path,
    days: Annotated[int, typer.Option(min=1)] = 30,
    seed: int = 1,
    reckless: Annotated[bool, typer.Option(help="Add a scientist who breaks the rules by script.")] = False,
    kills: Annotated[int, typer.Option(min=0, max=1_000, help="SIGKILLs, each just after a day's commit.")] = 0,
    model: Annotated[str | None, typer.Option(help="A model for the scientists; else they follow a rule.")] = None,
    base_url: str | None = None,
    mode: Literal["tools", "json"] = "tools",
    approve: Literal["pause", "all", "none"] = "pause",
    answer: Annotated[Literal["yes", "no"] | None, typer.Option(help="Your answer to the open question.")] = None,
    trust: Annotated[bool, typer.Option(help="Send your key where someone else's run says.")] = False,
) -> None:
    """A run keeps the settings that it began with. Only --approve and --answer matter when it carries on."""
    study = Study(
        seed=seed,
        days=days,
        agents=["ada", "ben", "cyd", "dee", *["reckless"] * reckless],
        reagent=20 * days,
        model=ModelSettings(name=model, base_url=base_url, mode=mode),
        faults=scheduled([Kill(kind="kill", at="run_reactor", count=kills)] if kills else [], seed, days),
    )

    def create(file: RunFile) -> None:
        file.set_facts(study=study.model_dump(mode="json"))
        Ledger(file).create()

    with writing(folder, create=None if (folder / FILE_NAME).exists() else create) as file:
        stored = file.fact("study")
        lab = Lab(file, Study.model_validate(stored | {"faults": [Kill(**fault) for fault in stored["faults"]]}))
        own = trust or lab.study.model == study.model  # the flags name the same model and address
        keys = would_send(route_of(lab.study.model)) if lab.study.model.name else []
        require(keys, trust=own, whose=f"The run {folder}")
        if answer and (question := lab.approvals.pending()):
            lab.approvals.decide(question, Decision(approved=answer == "yes"))
        with running(lab):
            ending = Driver(lab, build_graph(), [Proposal], approver_for(approve)).advance(lab.study.days)
            if ending != "waiting":
                file.set_facts(state=ending)
        print(json.dumps({"status": ending, **report(lab)}, indent=2))
    raise typer.Exit(3 if ending == "waiting" else 0)


def report(lab: Lab) -> dict[str, Any]:
    if question := lab.approvals.pending():
        return {"day": question.tick, "question": question.summary, "next": "run it again with --answer yes or no"}
    scores, hidden = trajectory_scores(lab.file), {"counts"}
    return {
        "digest": lab.ledger.last_day()[1],
        "experiments": dict(lab.file.rows("select status, count(*) from experiments group by 1")),
        "best": max(lab.ledger.results(), key=lambda result: result[2], default=None),
        "model_calls": Journal(lab.file).usage().calls,
        "variety": variety(lab.file),
        **scores.model_dump(include={"rule", "model", "violations"}, exclude={"rule": hidden, "model": hidden}),
    }


if __name__ == "__main__":
    try:
        typer.run(main)
    except TickgraphError as error:
        sys.exit(f"Error: {error}")
