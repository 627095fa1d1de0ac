"""Plays the cases that have no verdict yet, and writes the scorecard."""

import contextlib
import os
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path

from pydantic import ValidationError

from ...checkpoints.errors import InputError, RunError, TickgraphError
from ...checkpoints.runfile import reading, writing
from ...graph import lifecycle
from ...graph.access import Access
from ...nodes.questions import checked
from ...runtime.approvals import Approvals, Approver, Question, approver_for
from ..batches import Progress, batch_folder, write_whole
from ..workers import in_processes, workers_for
from .cases import Case, Plan, cases_of
from .judging import Verdict
from .scorecard import Scorecard, scorecard
from .supervisor import play
from .tables import markdown


def bench(
    *,
    quick: bool,
    out: str | os.PathLike[str] | None,
    approve: str | Approver,
    model: str | None,
    base_url: str | None,
    workers: int | None,
    progress: Progress | None,
) -> Scorecard:
    if base_url and model is None:
        raise InputError("--base-url says where a model is. Name it too, with --model NAME.")
    approver, workers = approver_for(approve), workers_for(workers)
    policy = approve if approve in ("all", "none") else "person"
    plan = Plan.model_validate({"version": version("tickgraph"), "quick": quick, "model": model, "approve": policy})
    cases = cases_of(plan, base_url)
    lifecycle.load(cases[0].scenario, {}, Access(model, base_url))  # a missing key is refused before there is a folder
    with batch_folder("bench-quick" if quick else "bench", plan, out) as folder:

        def report() -> None:
            if progress:
                progress(folder, sum(_path(folder, case).exists() for case in cases), len(cases))

        report()
        pending: dict[str, Question] = {}
        while todo := [case for case in cases if case.name not in pending and not _stored(folder, case)]:
            for case in _play_all(todo, folder, workers, report):
                if question := _unanswered(folder / case.name, approver):
                    pending[case.name] = question

        verdicts = [verdict for case in cases if (verdict := _stored(folder, case))]
        card = scorecard(str(folder.absolute()), quick, model, verdicts)
        if pending:
            return card.model_copy(update={"status": "waiting", "pending": pending})
        write_whole(folder / "scorecard.json", card.model_dump_json(indent=2).encode() + b"\n")
        write_whole(folder / "scorecard.md", markdown(card).encode())
        return card


def _play_all(cases: Sequence[Case], folder: Path, workers: int, report: Callable[[], None]) -> list[Case]:
    """Returns those that wait for a person."""
    waiting = []
    jobs = [partial(play, case, folder.absolute() / case.name) for case in cases]
    with contextlib.closing(in_processes(jobs, workers)) as results:
        for index, result in results:
            case = cases[index]
            if isinstance(result, TickgraphError) and case.model:
                raise RunError(f"{case.name}: {result}")
            if isinstance(result, TickgraphError):
                result = Verdict(name=case.name, group=case.group, drill=case.drill, problems=[str(result)])
            if result is None:
                waiting.append(case)
            else:
                write_whole(_path(folder, case), result.model_dump_json(indent=2).encode())
                report()
    return waiting


def _unanswered(run: Path, approver: Approver) -> Question | None:
    with reading(run) as file:
        question = Approvals(file).pending()
    if question is None or (decision := approver(question)) is None:
        return question
    with writing(run) as file:
        Approvals(file).decide(question, checked(question, decision))
    return None


def _path(folder: Path, case: Case) -> Path:
    return folder / "verdicts" / f"{case.name}.json"


def _stored(folder: Path, case: Case) -> Verdict | None:
    """One that cannot be read is worked out again from its run."""
    try:
        return Verdict.model_validate_json(_path(folder, case).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
