"""A turn as it unfolded: each request to a model, its reply, and the tool calls that came of it."""

import gzip
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from ..checkpoints.journal import UNANSWERED, Bill
from ..checkpoints.runfile import RunFile
from ..runtime.trace import NO_CALL, Step
from .replies import StoredReply, read_reply


@dataclass
class ModelAttempt:
    """One request to a model, with its reply if one came."""

    step: int
    model: str
    outcome: str
    cause: str | None
    waste: str | None
    scripted: bool
    unanswered: bool
    """Whether it may have been billed although no reply came."""
    seconds: float | None
    bill: Bill
    prompt: dict[str, Any]
    fresh: list[dict[str, Any]]
    """The messages of the prompt that the page has not yet shown, as a prompt, a reply or a result."""
    reply: StoredReply | None


@dataclass
class Round:
    """A request to a model, and the tool calls that came of it. A rule's turn is one round with no attempt."""

    attempt: ModelAttempt | None
    steps: list[tuple[int, Step]] = field(default_factory=list)
    """Each with its place in the trajectory, from 0."""


def attempts(file: RunFile, tick: int, agent: str) -> list[ModelAttempt]:
    """Return an agent's requests to models in one tick, in order."""
    rows = file.rows(
        f"""select step, model, outcome, cause, waste, scripted, {UNANSWERED}, seconds, prompt, reply,
        {", ".join(Bill._fields)} from model_calls where (tick, agent) = (?, ?) order by id""",
        [tick, agent],
    )
    found: list[ModelAttempt] = []
    for step, model, outcome, cause, waste, scripted, unanswered, seconds, packed, reply, *bill in rows:
        prompt = json.loads(gzip.decompress(packed))
        shown = found[-1].prompt["messages"] if found else []
        fresh = prompt["messages"]
        if shown and fresh[: len(shown)] == shown:
            fresh = [message for message in fresh[len(shown) :] if not _is_echo(message)]
        about = (step, model, outcome, cause, waste, bool(scripted), bool(unanswered), seconds, Bill(*bill))
        found.append(ModelAttempt(*about, prompt, fresh, read_reply(reply) if reply else None))
    return found


def askers(file: RunFile, tick: int) -> list[str]:
    """Return those who asked a model in a tick without taking a turn."""
    query = """select distinct agent from model_calls
        where tick = ?1 and agent not in (select actor from trace where tick = ?1)"""
    return [agent for (agent,) in file.rows(query, [tick])]


def interleave(asked: Sequence[ModelAttempt], steps: Sequence[Step], given: int = 0) -> list[Round]:
    """Return a turn's requests and calls in order, each call after the reply that named it.

    One that no reply named keeps its place. The first `given` were made for the agent, before it was asked anything.
    """
    placed = list(enumerate(steps))
    rounds, waiting = [Round(None, placed[:given])] if given else [], placed[given:]
    for attempt in asked:
        current = Round(attempt)
        for name in ([call.name for call in attempt.reply.calls] or [NO_CALL]) if attempt.reply else []:
            tools = [step.tool for _, step in (waiting[:1] if name == NO_CALL else waiting)]
            if name in tools:
                at = tools.index(name)
                if at and not current.steps:
                    rounds.append(Round(None, waiting[:at]))
                    waiting, at = waiting[at:], 0
                current.steps += waiting[: at + 1]
                waiting = waiting[at + 1 :]
        rounds.append(current)
    return rounds + ([Round(None, waiting)] if waiting else [])


def _is_echo(message: dict[str, Any]) -> bool:
    """A model without native tool calls is given each result as a person's message."""
    return message["role"] in ("ai", "tool") or message["text"].startswith("Result: ")
