"""Calls that change the world outside the run file, such as a payment, made so that no crash or replay repeats one.

The intent is on disk before the call is made, and the result before it is used. So a call is in one of three states:
unknown to the journal and certainly not made, settled and never made again, or intended with its outcome unknown.
"""

import hashlib
import inspect
import json
import logging
import os
import threading
import time
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, Concatenate, NoReturn, ParamSpec, TypeVar, overload

from langgraph.errors import GraphInterrupt
from langgraph.types import Interrupt

from ..checkpoints.errors import RunError, TransientError
from ..checkpoints.runfile import RunFile
from .approvals import EFFECT, NEW_EFFECT, Approvals, Question
from .asynchronous import completed, in_thread
from .effect_calls import ADVICE, EffectCall, about_changed, about_new, about_unknown, described
from .faults import Faults
from .plain_data import plain_data
from .tool import Refused
from .visit import Visit, current_visit

P = ParamSpec("P")
T = TypeVar("T")
Send = Callable[Concatenate[str, P], T]

ON_A_NODE = "TICKGRAPH_ON_A_NODE"
"""The variable that is set in a cluster's jobs, and so in every process that they start."""

_MOST_UNUSED_ANSWERS = 10
_SIBLING_SECONDS = 1.0
_PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8)
"""Seconds between the tries of a call that is safe to send again."""


@overload
def effect(send: Send[P, T], /) -> Callable[P, T]: ...
@overload
def effect(*, deduplicates: bool) -> Callable[[Send[P, T]], Callable[P, T]]: ...
def effect(send: Callable[..., Any] | None = None, /, *, deduplicates: bool = False) -> Any:
    """Mark a function, sync or async, that pays, sends or writes outside the run. Call it from any node or tool.

        @effect(deduplicates=True)
        def pay(key: str, order: str, cents: int) -> str:
            return httpx.post(URL, json={...}, headers={"Idempotency-Key": key}).json()["receipt"]

        receipt = pay("A-17", 1250)

    Its first parameter gets a key that is the same after any crash, and callers leave it out. Its other arguments and
    its result are stored as JSON, and callers get the stored result.

    If the other side `deduplicates` by that key, a call whose outcome is unknown is sent again. Otherwise a person is
    asked, and if they say that it was made, the result is None. Raise `Refused` for a definite no, which is journalled
    like a result, and `TransientError` if the call certainly did not arrive. Any other exception leaves it unknown.
    """
    if send is None:
        return lambda send: effect(send, deduplicates=deduplicates)  # type: ignore[call-overload]
    signature = inspect.signature(send)
    if list(signature.parameters)[:1] != ["key"]:
        raise TypeError(f"the first parameter of the effect {send.__name__} must be `key`")
    without_key = signature.replace(parameters=list(signature.parameters.values())[1:])

    @wraps(send)
    def call(*arguments: Any, **keywords: Any) -> Any:
        visit, given = current_visit(f"The effect {send.__name__}"), without_key.bind(*arguments, **keywords)
        given.apply_defaults()
        return visit.run.effects.make(
            visit,
            send.__name__,
            given.arguments,
            lambda key: completed(send, key, *arguments, **keywords),
            deduplicates,
        )

    @wraps(send)
    async def call_async(*arguments: Any, **keywords: Any) -> Any:
        return await in_thread(call, *arguments, **keywords)

    wrapper: Any = call_async if inspect.iscoroutinefunction(send) else call
    wrapper.__signature__ = without_key
    return wrapper


class Effects:
    """A run's journal of outside calls."""

    def __init__(self, file: RunFile, faults: Faults, redact: Callable[[str], str]) -> None:
        self._file, self._faults, self._redact = file, faults, redact
        self._approvals = Approvals(file)
        self._changed = threading.Condition()
        self._in_flight: set[str] = set()

    def make(
        self, visit: Visit, name: str, arguments: object, send: Callable[[str], object], deduplicates: bool
    ) -> Any:
        """Return the journalled result of a call, after making it with `send` if that is safe and still needed."""
        if visit.dropped:
            raise visit.dropped
        try:
            stored = self._json(arguments, partial(_refuse_argument, name))
            with self._changed:
                identity = visit.claim(partial(_hash, visit.run.tick, visit.place, name, stored), name)
                self._changed.notify_all()
                self._changed.wait_for(lambda: identity not in self._in_flight)  # from a try that has timed out
                entry = self._cleared(visit, self._entry(visit, identity, name, stored), deduplicates)
                self._in_flight.add(identity)
            try:
                entry = self._sent(entry, send, deduplicates) if entry.state == "intended" else entry
            finally:
                with self._changed:
                    self._in_flight.remove(identity)
                    self._changed.notify_all()
        except Exception as error:
            visit.drop(error)  # a node that caught this would take an unknown outcome for a failure
            raise
        result = json.loads(entry.result or "null")
        if entry.state == "refused":
            raise Refused(result)
        return result

    def inherit(self, parent: RunFile, at: int) -> None:
        """Take over a parent's calls up to tick `at`. Its later ones are kept aside, so that none is made again."""
        self._file.copy_rows(parent, "effects", f"tick <= {at}")
        for table in ("spare_effects", "effects"):
            self._file.copy_rows(parent, table, f"tick > {at}", into="spare_effects")
        with self._file.transaction() as db:
            db.execute("update effects set inherited = 1")

    def _entry(self, visit: Visit, identity: str, name: str, arguments: str) -> EffectCall:
        """Return what the journal knows of this call. Of one that it does not know, the state is `new`."""
        for row in self._file.rows("select * from effects where identity = ?", [identity]):
            return EffectCall(*row)
        # The key leaves out the place, so that a fork whose graph takes another way still knows its parent's call.
        tick, same = visit.run.tick, "select key from effects where (tick, name, arguments) = (?, ?, ?)"
        taken, nth = {key for (key,) in self._file.rows(same, [tick, name, arguments])}, 0
        while (key := _hash(self._file.fact("id"), tick, name, arguments, nth)) in taken:
            nth += 1
        parents = "select * from spare_effects where tick = ? and (identity = ? or key = ?) order by identity != ?2"
        for call in (EffectCall(*row) for row in self._file.rows(parents, [tick, identity, key])):
            if call.key not in taken:
                return self._store(call._replace(inherited=True, place=visit.place, identity=identity))
        return EffectCall(tick, key, name, arguments, "new", None, 0, False, time.time(), visit.place, identity)

    def _cleared(self, visit: Visit, entry: EffectCall, deduplicates: bool) -> EffectCall:
        """Return the entry as settled, or as `intended` if the call may now be sent. Ask where that is in doubt."""
        if entry.state not in ("new", "intended"):
            return entry
        if visit.run.is_replay:
            raise RunError(f"the journal holds no result of the call {described(entry)} that the replay makes")
        if ON_A_NODE in os.environ:
            raise RunError(
                f"{entry.name} was not sent. A cluster's node that is lost takes its journal with it, and the call "
                "would be made again. Nothing is lost. Repeat the command without --cluster."
            )
        if entry.state == "intended" and not deduplicates and not self._approves(about_unknown(entry)):
            return self._store(entry._replace(state="skipped", result=None))
        if entry.state == "new" and not entry.attempts:
            if standing := self._made_in_its_place(visit, entry):
                return standing
            if (fresh := self._entry(visit, entry.identity, entry.name, entry.arguments)).key != entry.key:
                return self._cleared(visit, fresh, deduplicates)  # an equal call took the key while this one waited
        if entry.state == "new" and self._file.fact("forked_from") and not self._fork_may_send(entry):
            return self._store(entry._replace(state="refused", result='"it was not approved"'))
        return self._store(entry._replace(state="intended", result=None, attempts=entry.attempts + 1, inherited=False))

    def _made_in_its_place(self, visit: Visit, entry: EffectCall) -> EffectCall | None:
        """Return the call with other arguments that this node made before it ran again, unless a person wants both."""
        query = "select * from effects where (tick, place, name) = (?, ?, ?) and state != 'new' order by time"
        made = [EffectCall(*row) for row in self._file.rows(query, [entry.tick, entry.place, entry.name])]

        def unclaimed() -> list[EffectCall]:
            return [each for each in made if each.identity not in visit.claims and each.key not in visit.replaced]

        # A node may make calls at the same time, and then they arrive in any order.
        if self._changed.wait_for(lambda: not unclaimed(), _SIBLING_SECONDS):
            return None
        earlier = unclaimed()[0]
        # The arguments may differ yet again, so a rejection holds for any, and an approval only for those shown.
        rejected = [
            asked.details.get("earlier") for asked, answer in self._approvals.decided(EFFECT) if not answer.approved
        ]
        if earlier.key not in rejected and self._approves(about_changed(entry, earlier)):
            return None
        visit.replaced.add(earlier.key)
        return self._store(earlier._replace(state="skipped", result=None)) if earlier.state == "intended" else earlier

    def _fork_may_send(self, entry: EffectCall) -> bool:
        known = {key for (key,) in self._file.rows("select key from effects where tick = ?", [entry.tick])}
        asked = [question.details for question, _ in self._approvals.decided(NEW_EFFECT) if question.tick == entry.tick]
        if sum(each["place"] == entry.place and each["key"] not in known for each in asked) > _MOST_UNUSED_ANSWERS:
            raise RunError(f"The arguments of {entry.name} differ each time that its node runs. {ADVICE}")
        return self._approves(about_new(entry))

    def _sent(self, entry: EffectCall, send: Callable[[str], object], deduplicates: bool) -> EffectCall:
        """Return the entry as settled. It is tried again here, since a node's retry could do other things twice."""
        self._faults.trip("intent", entry.tick)
        for pause in (*_PAUSES, None):
            try:
                state, result = "done", send(entry.key)
                break
            except Refused as refusal:
                state, result = "refused", str(refusal)
                break
            except Exception as error:  # noqa: BLE001 - it is raised again without the key that it may quote
                cause = self._redact(f"{entry.name} failed. {type(error).__name__}: {error}")[:500]
                if not (deduplicates or isinstance(error, TransientError)):
                    raise _asking(about_unknown(self._store(entry._replace(result=json.dumps(cause))))) from None
            if pause is None:
                self._store(entry if deduplicates else entry._replace(state="new"))
                raise RunError(f"{cause}. It is sent again under the same key when the run resumes.")
            time.sleep(pause)
            entry = self._store(entry._replace(attempts=entry.attempts + 1))
        self._faults.trip("effect", entry.tick)
        return self._store(
            entry._replace(state=state, result=self._json(result, partial(_describe_result, entry.name)))
        )

    def _approves(self, question: Question) -> bool:
        if (decision := self._approvals.decision(question)) is None:
            raise _asking(question)
        return decision.approved

    def _store(self, entry: EffectCall) -> EffectCall:
        with self._file.durably(), self._file.transaction() as db:
            db.execute(f"replace into effects values (?{', ?' * (len(entry) - 1)})", entry)
        return entry

    def _json(self, value: object, fallback: Callable[[Any], str]) -> str:
        return self._redact(json.dumps(plain_data(value, fallback), sort_keys=True))


def _refuse_argument(name: str, value: object) -> NoReturn:
    raise RunError(
        f"The effect {name} was given a {type(value).__name__}, which is not JSON. Make it within the effect."
    )


def _describe_result(name: str, value: object) -> str:
    """The call has been made, so failing now would lose the knowledge that it has."""
    notice = "The effect %s returned a %s, which is not JSON, so its caller gets only a description. Return plain data."
    logging.getLogger("tickgraph").warning(notice, name, type(value).__name__)
    return repr(value)


def _asking(question: Question) -> GraphInterrupt:
    """The answer is read from the run file when the node runs again, so no value is delivered to this interrupt."""
    return GraphInterrupt([Interrupt(question.model_dump(), id=_hash(question.key))])


def _hash(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]
