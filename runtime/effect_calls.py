"""The record of one outside call, and what a person can be asked about it."""

import json
from typing import NamedTuple

from .approvals import EFFECT, NEW_EFFECT, Question
from .reports.cuts import clipped

ADVICE = "Take chance from run.random and time from run.tick."


class EffectCall(NamedTuple):
    """A row of the table `effects`."""

    tick: int
    key: str
    name: str
    arguments: str
    state: str
    result: str | None
    """JSON. While the outcome is unknown, it is the error that left it so."""
    attempts: int
    inherited: bool
    time: float
    place: str
    identity: str


def about_unknown(entry: EffectCall) -> Question:
    """Return the question whether to send a call again that may have gone through."""
    cause = json.loads(entry.result or '"The run stopped while it was on its way"')
    summary = (
        f"It is not known whether {described(entry)} went through. {cause}. Look on the other side. Send it again?"
    )
    if_rejected = "It is not sent. It counts as made, with no result, and the run goes on."
    return _question(entry, EFFECT, f"attempt {entry.attempts + 1}", summary, if_rejected)


def about_changed(entry: EffectCall, earlier: EffectCall) -> Question:
    """Return the question whether to send a call that seems to take the place of an `earlier` one."""
    summary = (
        f"This node called {described(earlier)}. Run again, it calls {described(entry)}, so its arguments may depend "
        f"on the clock or on chance. {ADVICE} Send this one as well?"
    )
    return _question(entry, EFFECT, "changed", summary, "It is not sent. The earlier call stands.", earlier=earlier.key)


def about_new(entry: EffectCall) -> Question:
    """Return the question whether a fork may make a call that its parent did not."""
    summary = f"This fork would really call {described(entry)}, which its parent did not. Send it?"
    if_rejected = "It is not sent. The workflow is told that it was refused."
    return _question(entry, NEW_EFFECT, "new", summary, if_rejected, place=entry.place)


def _question(entry: EffectCall, kind: str, why: str, summary: str, if_rejected: str, **more: str) -> Question:
    return Question(
        tick=entry.tick,
        kind=kind,
        subject=f"{entry.name} {entry.identity[:8]} {why}",
        summary=summary,
        if_rejected=if_rejected,
        details={"effect": entry.name, "key": entry.key, "arguments": json.loads(entry.arguments), **more},
    )


def described(entry: EffectCall) -> str:
    """Return the call's name and arguments, as a message shows them."""
    return f"{entry.name} {clipped(entry.arguments, 300)}"
