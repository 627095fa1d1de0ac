"""Turns, fanned out with `Send`: one for each cohort, and one for each agent that acts alone."""

from typing import Literal, cast

import numpy as np
from langgraph.runtime import Runtime
from langgraph.types import Send

from ..agents.trader import Seat, Trader
from ..checkpoints.memory import Notebook, Slot
from ..graph.context import RunContext
from ..graph.ledger import LogEntry
from ..graph.state import Assignment, Briefing, Submission, TickUpdate
from ..market.draws import Draws
from ..market.orders import Orders
from ..market.units import Ints
from ..runtime.gateway import Turn, TurnFailedError
from ..runtime.trace import Decider
from ..scenarios.roster import Cohort
from ..tools.bulletin import Bulletin
from ..tools.desk import Desk

BULLETIN = Slot("bulletin", Bulletin)


def assign_turns(state: Briefing, runtime: Runtime[RunContext]) -> list[Send] | Literal["risk_gate"]:
    """Send each cohort and each lone agent that is active to its turn. If nobody is, go straight on."""
    run, tick, exam = runtime.context, state["tick"], runtime.context.scenario.exam
    sends = []
    for index, cohort in enumerate(run.cohorts):
        if exam and cohort.name == exam.seat and not exam.is_turn_of(cohort.name, tick):
            continue
        active = _active(cohort, Draws(run.scenario.seed, tick))
        for member in active.tolist() if cohort.settings.solo else [None] * bool(len(active)):
            assignment = Assignment(
                tick=tick,
                actor=cohort.name if member is None else cohort.agents[member],
                cohort=index,
                member=member,
                limits=state["limits"],
                liquidity=state["liquidity"],
                stories=state["stories"],
                regime=state["regime"],
            )
            sends.append(Send("market_maker" if cohort.makes_markets else "traders", assignment))
    return sends or "risk_gate"


def take_turn(state: Assignment, runtime: Runtime[RunContext]) -> TickUpdate:
    """Let the agents act through the gateway, and pass on what their tools staged."""
    run, tick, actor, member = runtime.context, state["tick"], state["actor"], state["member"]
    cohort, draws = run.cohorts[state["cohort"]], Draws(run.scenario.seed, tick)
    seats = _active(cohort, draws) if member is None else np.array([member])
    bulletin = BULLETIN.read(run.memory).updated(tick, state["stories"], state["regime"])
    notebook = Notebook(run.memory, actor)
    shared = run.scenario, run.memory, run.names, run.views(bulletin)
    desk = Desk(run.market, state["limits"], bulletin, cohort, seats, notebook, *shared)
    role = run.roles[state["cohort"]]
    turn = Turn(run.gateway, desk, role, tick, actor, [cohort.agents[seat] for seat in seats.tolist()])

    failure = None
    try:
        cast(Trader, cohort.settings).take_turn(Seat(turn, desk, state["liquidity"], run.models))
    except TurnFailedError as error:
        failure = error
    turn.close(failure)

    log = [LogEntry("note", {"agent": actor, "text": text}) for text in desk.notes if member is not None]
    if failure:
        log.append(failed_turn(actor, turn.decider, len(seats), failure))
    forfeit = failure is not None and failure.forfeit
    staged, cancels, attachments = ([], [], []) if forfeit else (desk.staged, desk.cancels, desk.attachments)
    submission = Submission(len(seats), Orders.join(staged).pack(), cancels, attachments)
    return {"submissions": [submission], "log": log, "memory": desk.notebook.written}


def failed_turn(actor: str, decider: Decider, turns: int, cause: TurnFailedError) -> LogEntry:
    """Return the line of the log that says why an actor's turn failed, for so many agents."""
    return LogEntry("turn_failed", {"agent": actor, "decider": decider, "turns": turns, "cause": str(cause)})


def _active(cohort: Cohort, draws: Draws) -> Ints:
    if not cohort.settings.is_due(draws.tick):
        return np.zeros(0, dtype=np.int64)
    if cohort.settings.activity == 1:
        return np.arange(len(cohort.agents))
    return np.flatnonzero(draws.uniform("activity", cohort.keys) < cohort.settings.activity)
