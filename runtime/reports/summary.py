"""Where a run stands. This is quick, and loads neither LangGraph nor the scenario's code."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from ...checkpoints.journal import UNANSWERED, UNMETERED, Bill, Journal, Usage
from ...checkpoints.runfile import RunFile, damaged, explain, is_live
from ..approvals import Approvals, Question
from ..installed import MissingWorkflowError, workflow_name_of, workflow_of
from ..models.fallbacks import Fallback, fallbacks_in
from ..trust import Stakes
from .result import Part, Result, brief
from .table import ResultTable
from .text import counted

Status = Literal["completed", "waiting", "stopped", "interrupted", "running", "failed"]
FINISHED = ("completed", "stopped")


class ModelUsage(Result, Usage):
    """A run's use of models. `calls` and the tokens count replies. `cost_usd` is unknown if more may be billed."""

    attempts: int = 0
    unanswered: int = 0
    """The attempts that timed out, broke off or were in flight at a crash. A provider may bill them."""
    unmetered: bool = False
    """Whether the user's own code may have asked a model through a client of its own."""
    replies_cost_usd: float | None = 0.0
    failed_turns: int = 0
    scripted: bool = False
    """Whether replies came from tickgraph's scripted server, which is not a model."""
    fallbacks: list[Fallback] = []
    """How models were asked otherwise than their settings say, as in JSON mode for want of native tools."""
    inherited_calls: int = 0
    """In a fork, those of `calls` that its parent made. They cost nothing again."""
    inherited_cost_usd: float | None = 0.0

    def in_words(self) -> str:
        known = self.input_tokens is not None and self.output_tokens is not None
        tokens = f"{self.input_tokens:,} tokens in and {self.output_tokens:,} out" if known else "tokens unknown"
        who = "Scripted server (not a model)" if self.scripted else "Models"
        calls, failed = counted(self.calls, "call"), counted(self.failed_turns, "failed turn")
        return f"{who}: {calls}, {tokens}, cost {dollars(self.cost_usd)}, {failed}."


class Origin(Result):
    """The run that a fork was made from, which may since have been moved or deleted."""

    run: str
    created: float
    tick: int
    """The last tick that they share."""
    fresh: bool


class RunSummary(Result, extra="allow"):
    """Where a run stands. The measures that its workflow names as `totals` are further fields."""

    run: str
    """The run's folder."""
    status: Status
    workflow: str = ""
    scenario: str = ""
    seed: int | None = None
    created: float = 0.0
    planned_ticks: int = 0
    ticks: int = 0
    decisions: int = 0
    digest: str = ""
    measures: dict[str, int | float] = {}
    """The workflow's own numbers. Those that are unknown are left out."""
    pending: Question | None = None
    """The question that it waits at. A run that is `waiting` without one is at the turn of an MCP client."""
    model: ModelUsage = ModelUsage()
    error: str | None = None
    forked_from: Origin | None = None
    stakes: Stakes | None = None
    """From `status`, for an unfinished run: the code that it would run, and the keys that it would send."""
    warnings: list[str] = []

    if TYPE_CHECKING:

        def __getattr__(self, total: str) -> int: ...

    def in_words(self) -> str:
        done = f"{self.ticks:,} of {counted(self.planned_ticks, 'tick')}"
        name = f"{self.scenario}, seed {self.seed}" if self.scenario else self.run
        return f"{name}, {self.status}, {done}, digest {self.digest[:16] or 'none yet'}"

    def in_detail(self) -> Sequence[Part]:
        rows = [[name, brief(value)] for name, value in self.measures.items()]
        return [*self.remarks(), ResultTable(headers=["measure", "value"], rows=rows)]

    def remarks(self) -> list[str]:
        """Return sentences on its folder, its use of models, its open question, and whatever went wrong."""
        model = self.model
        found = [
            f"It is in {self.run}.",
            model.in_words() if model.attempts or model.failed_turns or model.unmetered else "",
            f"It waits for an approval in {self.pending.in_words()}" if self.pending else "",
        ]
        return list(filter(None, [*found, self.error, *self.warnings]))


class Verification(Result):
    """The result of replaying a run and comparing it with what it stored."""

    run: str
    ok: bool
    status: Status
    ticks: int
    digest: str
    first_different_tick: int | None
    problems: list[str]
    rules_changed: bool = False
    """Whether the replay differs only because a rule has been corrected since the run was played."""
    notes: list[str] = []

    def in_words(self) -> str:
        verdict = "verified" if self.ok else f"not verified, {counted(len(self.problems), 'problem')}"
        return f"{verdict}, {counted(self.ticks, 'tick')}, digest {self.digest[:16] or 'none yet'}"

    def in_detail(self) -> Sequence[Part]:
        return [*self.problems, *self.notes]


def dollars(amount: float | None) -> str:
    """Return an amount as text, such as `$1.50` or `$0.00420`, or `unknown` for None."""
    if amount is None:
        return "unknown"
    return f"${amount:,.{2 if amount >= 1 or not amount else 2 - math.floor(math.log10(amount))}f}"


def committed_ticks(file: RunFile) -> int:
    """Return the number of the last tick that a run has committed, or 0."""
    return int(file.rows("select coalesce(max(tick), 0) from ticks")[0][0])


def model_usage(file: RunFile) -> ModelUsage:
    """Return a whole run's use of models, with the number of model turns that failed."""
    failures = "select count(*) from events where kind = 'turn_failed' and json_extract(data, '$.decider') = 'model'"
    return journal_usage(file).model_copy(update={"failed_turns": file.rows(failures)[0][0]})


def journal_usage(file: RunFile, turn: tuple[int, str] | None = None) -> ModelUsage:
    """Return the use of models by a run, or by one `turn`: a tick and an agent. Failed turns are not counted here."""
    where, key = ("(tick, agent) = (?, ?)", turn) if turn else ("true", ())
    ((attempts, unanswered, scripted),) = file.rows(
        f"select count(*), total({UNANSWERED}), total(scripted) > 0 from model_calls where {where}", key
    )
    replies, inherited = Journal(file).usage(where, key), Journal(file).usage(f"inherited and {where}", key)
    own_turn = "select 1 from trace where (tick, actor, route) = (?, ?, 'own agent')"
    unmetered = bool(not turn or file.rows(own_turn, key)) and _is_unmetered(file)
    totals = replies.model_dump()
    if unanswered or unmetered:
        totals |= {"cost_usd": None} if replies.calls else dict.fromkeys(Bill._fields)
    return ModelUsage(
        **totals,
        attempts=attempts,
        unanswered=unanswered,
        unmetered=unmetered,
        replies_cost_usd=replies.cost_usd,
        scripted=scripted,
        fallbacks=fallbacks_in(file, where, key) if replies.calls else [],
        inherited_calls=inherited.calls,
        inherited_cost_usd=inherited.cost_usd,
    )


def _is_unmetered(file: RunFile) -> bool:
    """Return whether the user's code may have a model client of its own, as an agent that never asks ours may."""
    marks = " or ".join(f"""instr(value, '"{word}"')""" for word in ("factory", "program", "mcp"))
    has_own_agents = file.rows(f"select 1 from run where key = 'scenario' and ({marks})")  # it spares a long search
    silent = "select 1 from trace where route = 'own agent' and actor not in (select agent from model_calls) limit 1"
    return bool(file.fact(UNMETERED) or (has_own_agents and file.rows(silent)))


def summarise(file: RunFile) -> RunSummary:
    """Return where a run stands. If its workflow is not installed it has no measures, and a warning says why."""
    described = "select json_extract(value, '$.name'), json_extract(value, '$.seed'), json_extract(value, '$.ticks')"
    last = file.rows("select tick, decisions, digest from ticks order by tick desc limit 1")
    ticks, decisions, digest = last[0] if last else (0, 0, "")
    try:
        ((name, seed, planned),) = file.rows(f"{described} from run where key = 'scenario' and json_valid(value)")
        pending = Approvals(file).pending()
        summary = RunSummary(
            run=str(file.folder.absolute()),
            status=status_of(file, pending),
            workflow=workflow_name_of(file),
            scenario=name,
            seed=seed,
            created=file.fact("created"),
            planned_ticks=planned,
            ticks=ticks,
            decisions=decisions,
            digest=digest,
            pending=pending,
            model=model_usage(file),
            error=file.fact("error"),
            forked_from=file.fact("forked_from"),
            **_measured(file),
        )
    except ValueError as error:
        raise damaged(file.path, "its description of the run cannot be read") from error
    summary.warnings += [fallback.describe() for fallback in summary.model.fallbacks]
    return summary


def _measured(file: RunFile) -> dict[str, Any]:
    try:
        workflow = workflow_of(file)
        measures = {name: n for name, n in workflow.measures(file).items() if n is not None and math.isfinite(n)}
    except MissingWorkflowError as error:
        return {"warnings": [str(error)]}
    except Exception as error:  # a mistake in a user's measures must not hide the run
        if explain(error, file.path) and workflow_of(file).package == "tickgraph":
            raise
        return {"warnings": [f"The workflow's measures failed. {type(error).__name__}: {error}"]}
    return {"measures": measures, **{total: measures.get(total, 0) for total in workflow.totals}}


def status_of(file: RunFile, pending: Question | None) -> Status:
    """Return a run's status, given the question that it is waiting on, if any."""
    state: Status = file.fact("state")
    if state in FINISHED:
        return state
    if file.is_held or is_live(file.folder):
        return "running"
    if pending or file.fact("awaits_client"):
        return "waiting"
    return "failed" if file.fact("error") else "interrupted"
