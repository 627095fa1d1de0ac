"""The model journal: every attempt to ask a model, written before it is sent, and its reply before it is used."""

import gzip
import json
import sys
import time
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any, NamedTuple

from pydantic import BaseModel

from .runfile import RunFile


class Request(NamedTuple):
    """What identifies one model call: who makes it, at which step of which turn, and with what prompt."""

    tick: int
    agent: str
    role: str
    step: int
    key: str
    """A hash of all that the model is shown."""
    model: str


class Bill(NamedTuple):
    """The tokens and cost of one reply, with None for what is unknown.

    Cached tokens are part of the input, and reasoning tokens part of the output.
    """

    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost_usd: float | None = None


class Answer(NamedTuple):
    """How a request ended: with a reply, or with the cause for which there is none."""

    id: int
    reply: str | None
    cause: str | None


class Usage(BaseModel):
    """Totals over replies. A total is None, meaning unknown, if any reply's part in it is."""

    calls: int = 0
    input_tokens: int | None = 0
    cached_tokens: int | None = 0
    output_tokens: int | None = 0
    reasoning_tokens: int | None = 0
    cost_usd: float | None = 0.0
    seconds: float = 0.0


@dataclass(frozen=True)
class Spending:
    """What counts against a budget: every attempt, and for one that got no answer the most that it can have cost."""

    known: dict[str, float] = field(default_factory=lambda: {"usd": 0.0, "tokens": 0, "calls": 0})
    unknown: frozenset[str] = frozenset()
    """The measures of which more may have been used than is `known`."""

    def __add__(self, other: "Spending") -> "Spending":
        known = {measure: round(amount + other.known[measure], 10) for measure, amount in self.known.items()}
        return Spending(known, self.unknown | other.unknown)


UNMETERED = "unmetered"
"""The fact that names the user's files whose code has opened connections or started programs of its own."""

NARRATOR = "narrator"
"""The role of a model that is asked at the last tick, but about the whole run. No fork shares that call."""

CHANGED_AGENTS = "reseated"
"""The fact that names the agents whose instructions, tools or model a fork has changed."""
EVERYONE = "*"

UNANSWERED = """outcome != 'reply' and not coalesce(
    (cause like 'HTTP%' and substr(cause, 6, 3) not in ('408', '504', '524'))
    or cause like 'no connection%' or cause = 'it has no tool calling', false)"""
"""SQL for the attempts that a provider may have billed although no reply came, as after a timeout or a crash."""

_ANSWERED = "outcome in ('reply', 'gave_up')"
_KNOWN_TOTALS = (f"iif(count({column}) = count(*), round(total({column}), 10), null)" for column in Bill._fields)
_TOTALS = ", ".join(["count(*)", *_KNOWN_TOTALS, "round(total(seconds), 3)"])


class Journal:
    """Reads and writes a run's model calls, so that a resume or a replay never pays for an answer again."""

    def __init__(self, file: RunFile) -> None:
        self._file = file

    def answer(self, request: Request) -> Answer | None:
        """Return the recorded answer to a request, or None. In a fork, the parent's answer enters the journal here."""
        same = f"where (tick, agent, key) = (?, ?, ?) and {_ANSWERED}"
        query, key = f"select id, reply, cause from model_calls {same}", [request.tick, request.agent, request.key]
        rows = self._file.rows(query, key)
        if not rows and self._file.rows(f"select 1 from spare_calls {same}", key):
            with self._file.transaction() as db:
                db.execute(f"insert into model_calls select * from spare_calls {same} limit 1", key)
                db.execute(f"delete from spare_calls {same}", key)
            rows = self._file.rows(query, key)
        return Answer(*rows[0]) if rows else None

    def prompts_at(self, request: Request) -> list[tuple[str, Any]]:
        """Return the key and the prompt of each answered request at the same step of the same turn.

        A fork's parent's are among them, unless the fork has changed what this agent is told.
        """
        same = f"where (tick, agent, step, model) = (?, ?, ?, ?) and {_ANSWERED}"
        place = [request.tick, request.agent, request.step, request.model]
        rows = self._file.rows(f"select key, prompt from model_calls {same}", place)
        inherited = self._file.rows(f"select key, prompt from spare_calls {same}", place)
        if inherited and not {EVERYONE, request.agent} & {*(self._file.fact(CHANGED_AGENTS) or ())}:
            rows += inherited
        return [(key, json.loads(gzip.decompress(prompt))) for key, prompt in rows]

    def inherit(self, parent: RunFile, shared: str, *, reuse_later: bool) -> None:
        """Copy into a fork its parent's attempts for which the SQL `shared` holds.

        With `reuse_later`, the parent's other answers are kept aside, in case the fork makes the same requests.
        """
        self._file.copy_rows(parent, "model_calls", shared)
        for table in ("model_calls", "spare_calls") if reuse_later else ():
            self._file.copy_rows(parent, table, f"not ({shared}) and {_ANSWERED}", into="spare_calls")
        self._file.copy_rows(parent, "reservations", f"attempt in (select id from model_calls where {shared})")
        with self._file.transaction() as db:
            db.execute("update model_calls set inherited = 1")
            db.execute("update spare_calls set inherited = 1, id = null")

    def failed_attempts(self, request: Request) -> int:
        """Return how many attempts in a row at this request have failed, each with a further one planned."""
        query = (
            "select waited from model_calls where (tick, agent, key) = (?, ?, ?) and outcome = 'error' order by id desc"
        )
        waits = self._file.rows(query, [request.tick, request.agent, request.key])
        return len(list(takewhile(lambda row: row[0], waits)))

    def has_answered(self, model: str | None) -> bool:
        """Return whether any request to this model has ended, with a reply or a final failure."""
        query = f"select 1 from model_calls where model = ? and {_ANSWERED} limit 1"
        return bool(self._file.rows(query, [model]))

    def record_attempt(self, request: Request, prompt: object, worst_case: Bill) -> int:
        """Record an attempt, with the `worst_case` bill that it can bring, and return its id.

        One that stays `sent` was in flight when its process or its turn ended.
        """
        packed = gzip.compress(json.dumps(prompt).encode(), 1, mtime=0)
        with self._file.transaction() as db:
            row = db.execute(
                f"""insert into model_calls ({", ".join(Request._fields)}, outcome, time, prompt)
                values (?, ?, ?, ?, ?, ?, 'sent', ?, ?)""",
                [*request, time.time(), packed],
            )
            attempt, tokens = int(row.lastrowid or 0), (worst_case.input_tokens or 0) + (worst_case.output_tokens or 0)
            db.execute("replace into reservations values (?, ?, ?)", [attempt, tokens, worst_case.cost_usd])
            return attempt

    def record_reply(self, attempt: int, reply: str, bill: Bill, seconds: float, *, scripted: bool) -> Answer:
        """Store an attempt's reply so that it survives a power cut, and return it as the request's answer."""
        with self._file.durably():
            self._update(attempt, outcome="reply", reply=reply, seconds=seconds, scripted=scripted, **bill._asdict())
        return Answer(attempt, reply, None)

    def record_failure(
        self, attempt: int, cause: str, seconds: float, *, waited: float = 0, final: bool = False
    ) -> Answer:
        """Store why an attempt failed. A `final` failure is the request's answer, on resume and replay too."""
        self._update(attempt, outcome="gave_up" if final else "error", cause=cause, seconds=seconds, waited=waited)
        return Answer(attempt, None, cause)

    def record_waste(self, attempt: int, why: str) -> None:
        """Mark an attempt's reply as paid for but useless, for the cost report."""
        self._update(attempt, waste=why)

    def usage(self, where: str = "true", parameters: tuple[object, ...] = ()) -> Usage:
        """Return the totals of the replies for which the SQL `where` holds."""
        query = f"select {_TOTALS} from model_calls where outcome = 'reply' and {where}"
        return _usage(self._file.rows(query, parameters)[0])

    def spending(self, first: int = 1, last: int = sys.maxsize) -> Spending:
        """Return what the attempts of a range of ticks count for against a budget."""
        ((calls, tokens, tokens_known, usd, usd_known),) = self._file.rows(
            f"""select count(*), total(tokens), count(tokens), total(usd), count(usd) from (
                select iif(outcome = 'reply', input_tokens + output_tokens, iif({UNANSWERED}, r.tokens, 0)) as tokens,
                    iif(outcome = 'reply', c.cost_usd, iif({UNANSWERED}, r.cost_usd, 0)) as usd
                from model_calls as c left join reservations as r on r.attempt = c.id where tick between ? and ?)""",
            [first, last],
        )
        known = {"usd": round(usd, 10), "tokens": int(tokens), "calls": calls}
        unknown = {measure for measure, count in (("tokens", tokens_known), ("usd", usd_known)) if count < calls}
        return Spending(known, frozenset(known if self._file.fact(UNMETERED) else unknown))

    def usage_by(self, column: str) -> dict[str, Usage]:
        """Return the totals of the replies for each value of a column, such as `role` or `tick`."""
        query = f"select {column}, {_TOTALS} from model_calls where outcome = 'reply' group by 1 order by 1"
        return {str(group): _usage(totals) for group, *totals in self._file.rows(query)}

    def _update(self, attempt: int, **values: object) -> None:
        with self._file.transaction() as db:
            assignments = ", ".join(f"{column} = ?" for column in values)
            db.execute(f"update model_calls set {assignments} where id = ?", [*values.values(), attempt])


def _usage(totals: Any) -> Usage:
    return Usage(**dict(zip(Usage.model_fields, totals, strict=True)))
