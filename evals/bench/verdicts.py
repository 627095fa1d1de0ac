"""Whether a finished case is valid, and whether its faults were recovered. It is judged from its files alone."""

import csv
import gzip
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel

from ...checkpoints.errors import TickgraphError
from ...checkpoints.journal import Journal
from ...checkpoints.runfile import FILE_NAME, RunFile, reading
from ...runtime.approvals import Approvals
from ...runtime.models.fallbacks import Fallback
from ...runtime.reports.artifacts import artifacts_of
from ...runtime.reports.cost import CostReport, cost_report
from ...runtime.reports.recovery import FaultRecord, recovery_report
from ...runtime.reports.result import Result
from ...runtime.reports.summary import summarise
from ...runtime.verify import verify
from ..trajectories.scores import Split
from ..trajectories.scoring import full_scores
from .suite import BenchCase


class Spent(Result):
    """Dollars. None is unknown."""

    model_usd: float | None = 0.0
    tool_usd: float = 0.0
    compute_usd: float = 0.0
    review_usd: float = 0.0
    waste_usd: float | None = 0.0
    unpaid_review_usd: float = 0.0
    """What the checkpoints that a policy answered would have cost, had people answered them."""


class CaseVerdict(BaseModel):
    """What was found in one finished case: its problems, faults, scores and spending."""

    name: str
    group: str
    drill: bool
    problems: list[str]
    """For a drill, also how it differs from its twin."""
    digest: str = ""
    valid_artifacts: int = 0
    faults: list[FaultRecord] = []
    scores: Split = Split()
    spent: Spent = Spent()
    fallbacks: list[Fallback] = []
    checkpoints: int = 0
    answered_by_people: int = 0
    restarts: int = 0
    """The times that it stopped for no injected cause, and someone ran the bench again."""

    @property
    def valid(self) -> bool:
        """Whether it has no problem."""
        return not self.problems


def judge(case: BenchCase, folder: Path, error: TickgraphError | None, twin: Path | None = None) -> CaseVerdict:
    """Return the verdict on the case in a folder. A case that ended in an `error` still counts its cost and faults."""
    verdict = CaseVerdict(name=case.name, group=case.group, drill=case.drill, problems=[str(error)] if error else [])
    try:
        if (folder / FILE_NAME).exists():
            with reading(folder) as file:
                _measure(verdict, case, file)
                if not error:
                    _check(verdict, case, file, twin)
    except TickgraphError as failure:
        verdict.problems.append(str(failure))
    return verdict


def _measure(verdict: CaseVerdict, case: BenchCase, file: RunFile) -> None:
    cost, recovery = cost_report(file), recovery_report(file)
    scores = full_scores(file, case.workflow.rubric(file), worst=0)
    verdict.digest, verdict.faults = summarise(file).digest, recovery.faults
    verdict.scores = Split(rule=scores.rule, model=scores.model)
    verdict.checkpoints, verdict.answered_by_people = len(Approvals(file).decided()), cost.human_reviews
    verdict.spent, verdict.fallbacks = _spent(cost, verdict.checkpoints), cost.model.fallbacks
    verdict.restarts = 0 if verdict.drill else [record.detail for record in recovery.incidents].count("after failure")


def _spent(cost: CostReport, checkpoints: int) -> Spent:
    return Spent(
        **cost.model_dump(include=set(Spent.model_fields)),
        waste_usd=cost.waste.usd,
        unpaid_review_usd=(checkpoints - cost.human_reviews) * cost.rates.review,
    )


def _check(verdict: CaseVerdict, case: BenchCase, file: RunFile, twin: Path | None) -> None:
    verified, artifacts = verify(file.folder, None, trust=False), artifacts_of(file)
    problems = [] if verified.status == "completed" else [f"it is {verified.status}, not completed"]
    problems += [*verified.problems, *_unreadable(file.folder, artifacts), *case.suite.problems(file)]
    if verified.first_different_tick is None:
        verdict.valid_artifacts = sum(not any(p.startswith(name) for p in problems) for name in artifacts)
    verdict.problems += [*problems, *(_unlike(file, twin) if twin else ())]


def _unreadable(folder: Path, artifacts: Iterable[str]) -> Iterator[str]:
    readers: dict[str, Callable[[bytes], object]] = {
        ".json": json.loads,
        ".jsonl": lambda raw: [json.loads(line) for line in raw.splitlines()],
        ".jsonl.gz": lambda raw: readers[".jsonl"](gzip.decompress(raw)),
        ".csv": lambda raw: list(csv.reader(raw.decode().splitlines(), strict=True)),
        ".md": bytes.decode,
    }
    for path in (folder / name for name in artifacts):
        try:
            readers.get("".join(path.suffixes), bytes)(path.read_bytes())
        except (OSError, ValueError, EOFError, csv.Error) as error:
            yield f"{path.name} cannot be parsed ({type(error).__name__})"


def _unlike(file: RunFile, twin: Path) -> Iterator[str]:
    with reading(twin) as clean:
        if summarise(file).digest != summarise(clean).digest:
            yield "its digest differs from its unfaulted twin's"
        if (paid := Journal(file).usage().calls) != (needed := Journal(clean).usage().calls):
            yield f"it paid for {paid} model replies, and its unfaulted twin for {needed}"
