"""Whether a finished case is valid, and whether its faults were recovered. It is judged from its files alone."""

import csv
import gzip
import json
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from pydantic import BaseModel

from ...checkpoints.errors import TickgraphError
from ...checkpoints.journal import Journal
from ...checkpoints.runfile import FILE_NAME, RunFile, reading
from ...reports.artifacts import ARTIFACTS
from ...reports.rubric import market_rubric
from ...runtime.approvals import Approvals
from ...runtime.columns import read_row
from ...runtime.reports.cost import CostReport, cost_report
from ...runtime.reports.recovery import FaultRecord, recovery_report
from ...runtime.reports.summary import summarise
from ...runtime.trace import Trace
from ...runtime.verify import verify
from ..trajectories.scores import Split
from ..trajectories.scoring import full_scores
from .cases import BenchCase


class Spent(BaseModel):
    """Dollars. None is unknown."""

    model_usd: float | None = 0.0
    tool_usd: float = 0.0
    compute_usd: float = 0.0
    review_usd: float = 0.0
    waste_usd: float | None = 0.0
    unpaid_review_usd: float = 0.0
    """What the checkpoints that a policy answered would have cost, had people answered them."""


class CaseVerdict(BaseModel):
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
    checkpoints: int = 0
    answered_by_people: int = 0
    restarts: int = 0
    """The times that it stopped for no injected cause, and someone ran the bench again."""

    @property
    def valid(self) -> bool:
        return not self.problems


def judge(case: BenchCase, folder: Path, error: TickgraphError | None, twin: Path | None = None) -> CaseVerdict:
    """What a failed case spent, and the faults that it suffered, still count."""
    verdict = CaseVerdict(name=case.name, group=case.group, drill=case.drill, problems=[str(error)] if error else [])
    try:
        if (folder / FILE_NAME).exists():
            with reading(folder) as file:
                _measure(verdict, file)
                if not error:
                    _check(verdict, file, twin)
    except TickgraphError as failure:
        verdict.problems.append(str(failure))
    return verdict


def _measure(verdict: CaseVerdict, file: RunFile) -> None:
    cost, recovery = cost_report(file), recovery_report(file)
    scores = full_scores(file, market_rubric(file), worst=0)
    verdict.digest, verdict.faults = summarise(file).digest, recovery.faults
    verdict.scores = Split(rule=scores.rule, model=scores.model)
    verdict.checkpoints, verdict.answered_by_people = len(Approvals(file).decided()), cost.human_reviews
    verdict.spent = _spent(cost, verdict.checkpoints)
    verdict.restarts = 0 if verdict.drill else [record.detail for record in recovery.incidents].count("after failure")


def _spent(cost: CostReport, checkpoints: int) -> Spent:
    return Spent(
        **cost.model_dump(include=set(Spent.model_fields)),
        waste_usd=cost.waste.usd,
        unpaid_review_usd=(checkpoints - cost.human_reviews) * cost.rates.review,
    )


def _check(verdict: CaseVerdict, file: RunFile, twin: Path | None) -> None:
    verified = verify(file.folder, None, trust=False)
    problems = [] if verified.status == "completed" else [f"it is {verified.status}, not completed"]
    problems += [*verified.problems, *_unreadable(file.folder), *_unaccounted(file)]
    if verified.first_different_tick is None:
        verdict.valid_artifacts = sum(not any(p.startswith(name) for p in problems) for name in ARTIFACTS)
    verdict.problems += [*problems, *_overfull(file), *(_unlike(file, twin) if twin else ())]


def _unreadable(folder: Path) -> Iterator[str]:
    readers: dict[str, Callable[[bytes], object]] = {
        ".json": json.loads,
        ".jsonl": lambda raw: [json.loads(line) for line in raw.splitlines()],
        ".gz": lambda raw: readers[".jsonl"](gzip.decompress(raw)),
        ".csv": lambda raw: list(csv.reader(raw.decode().splitlines(), strict=True)),
        ".md": bytes.decode,
    }
    for path in (folder / name for name in ARTIFACTS):
        try:
            readers[path.suffix](path.read_bytes())
        except (OSError, ValueError, EOFError, csv.Error) as error:
            yield f"{path.name} cannot be parsed ({type(error).__name__})"


def _unaccounted(file: RunFile) -> Iterator[str]:
    """Each order for which a tool gave a receipt must be in the ledger once, accepted or refused."""
    receipts: Counter[tuple[object, ...]] = Counter()
    for turn in Trace(file).turns():
        for call in () if turn["forfeit"] else turn["calls"]:
            if call["result"] and "slot" in call["result"]:
                members = range(len(turn["agents"])) if call["members"] is None else call["members"]
                slots = (read_row({"slot": call["result"]["slot"]}, row)["slot"] for row in range(len(members)))
                receipts.update((turn["tick"], turn["agents"][m], s) for m, s in zip(members, slots, strict=True) if s)
    stored = Counter(file.rows("select tick, agent, slot from orders where type != 'forced'"))
    if receipts != stored:
        yield f"{(receipts - stored).total()} orders were lost, and {(stored - receipts).total()} are in excess"


def _overfull(file: RunFile) -> Iterator[str]:
    query = "select count(*) from orders where tick = ? and type != 'forced' and reason is not 'queue_full'"
    for fault in file.fact("scenario")["faults"]:
        if fault["kind"] == "overload" and file.rows(query, [fault["tick"]])[0][0] > fault["capacity"]:
            yield f"tick {fault['tick']}: the order queue took more than its capacity"


def _unlike(file: RunFile, twin: Path) -> Iterator[str]:
    with reading(twin) as clean:
        if summarise(file).digest != summarise(clean).digest:
            yield "its digest differs from its unfaulted twin's"
        if (paid := Journal(file).usage().calls) != (needed := Journal(clean).usage().calls):
            yield f"it paid for {paid} model replies, and its unfaulted twin for {needed}"
