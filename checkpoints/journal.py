"""The model journal: every attempt to ask a model, written before it is sent, and its reply before it is used."""

import gzip
import json
import time
from typing import Any, NamedTuple

from pydantic import BaseModel

from .runfile import RunFile


class Request(NamedTuple):
    tick: int
    agent: str
    role: str
    step: int
    key: str
    """A hash of all that the model is shown."""
    model: str


class Bill(NamedTuple):
    """None is unknown. Cached tokens are part of the input, and reasoning tokens part of the output."""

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

    def spent(self) -> dict[str, float | None]:
        """By the keys of a budget."""
        sent, received = self.input_tokens, self.output_tokens
        tokens = None if sent is None or received is None else sent + received
        return {"usd": self.cost_usd, "tokens": tokens, "calls": self.calls}


_ANSWERED = "outcome in ('reply', 'gave_up')"
_KNOWN_TOTALS = (f"iif(count({column}) = count(*), round(total({column}), 10), null)" for column in Bill._fields)
_TOTALS = ", ".join(["count(*)", *_KNOWN_TOTALS, "round(total(seconds), 3)"])


class Journal:
    def __init__(self, file: RunFile) -> None:
        self._file = file

    def answer(self, request: Request) -> Answer | None:
        """In a fork, the parent's answer to the same request enters the journal here."""
        same = f"where (tick, agent, key) = (?, ?, ?) and {_ANSWERED}"
        query, key = f"select id, reply, cause from model_calls {same}", [request.tick, request.agent, request.key]
        rows = self._file.rows(query, key)
        if not rows and self._file.rows(f"select 1 from spare_calls {same}", key):
            with self._file.transaction() as db:
                db.execute(f"insert into model_calls select * from spare_calls {same} limit 1", key)
                db.execute(f"delete from spare_calls {same}", key)
            rows = self._file.rows(query, key)
        return Answer(*rows[0]) if rows else None

    def inherit(self, parent: RunFile, shared: str, *, spares: bool) -> None:
        """Take over the parent's attempts for which the SQL `shared` holds, and its other answers as `spares`."""
        self._file.copy_rows(parent, "model_calls", shared)
        for table in ("model_calls", "spare_calls") if spares else ():
            self._file.copy_rows(parent, table, f"not ({shared}) and {_ANSWERED}", into="spare_calls")
        with self._file.transaction() as db:
            db.execute("update model_calls set inherited = 1")
            db.execute("update spare_calls set inherited = 1, id = null")

    def has_answered(self, model: str | None) -> bool:
        query = f"select 1 from model_calls where model = ? and {_ANSWERED} limit 1"
        return bool(self._file.rows(query, [model]))

    def sending(self, request: Request, prompt: object) -> int:
        """An attempt that stays `sent` was in flight when its process or its turn ended."""
        packed = gzip.compress(json.dumps(prompt).encode(), 1, mtime=0)
        with self._file.transaction() as db:
            row = db.execute(
                f"""insert into model_calls ({", ".join(Request._fields)}, outcome, time, prompt)
                values (?, ?, ?, ?, ?, ?, 'sent', ?, ?)""",
                [*request, time.time(), packed],
            )
            return int(row.lastrowid or 0)

    def replied(self, attempt: int, reply: str, bill: Bill, seconds: float, *, scripted: bool) -> Answer:
        self._update(attempt, outcome="reply", reply=reply, seconds=seconds, scripted=scripted, **bill._asdict())
        return Answer(attempt, reply, None)

    def failed(self, attempt: int, cause: str, seconds: float, *, waited: float = 0, final: bool = False) -> Answer:
        """A `final` failure is the request's answer, on resume and replay too."""
        self._update(attempt, outcome="gave_up" if final else "error", cause=cause, seconds=seconds, waited=waited)
        return Answer(attempt, None, cause)

    def wasted(self, attempt: int, why: str) -> None:
        self._update(attempt, waste=why)

    def usage(self, where: str = "true", parameters: tuple[object, ...] = ()) -> Usage:
        query = f"select {_TOTALS} from model_calls where outcome = 'reply' and {where}"
        return _usage(self._file.rows(query, parameters)[0])

    def usage_by(self, column: str) -> dict[str, Usage]:
        query = f"select {column}, {_TOTALS} from model_calls where outcome = 'reply' group by 1 order by 1"
        return {str(group): _usage(totals) for group, *totals in self._file.rows(query)}

    def _update(self, attempt: int, **values: object) -> None:
        with self._file.transaction() as db:
            assignments = ", ".join(f"{column} = ?" for column in values)
            db.execute(f"update model_calls set {assignments} where id = ?", [*values.values(), attempt])


def _usage(totals: Any) -> Usage:
    return Usage(**dict(zip(Usage.model_fields, totals, strict=True)))
