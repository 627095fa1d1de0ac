"""One agent's turn; the agents of a cohort; and the search for turns."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from ...evals.evaluators import chosen_calls
from ...evals.trajectories.violations import Review, review
from ...runtime.approvals import Approvals, Decision, Question
from ...runtime.reports.summary import ModelUsage, journal_usage
from ...runtime.reports.turns import ModelWait, Search, members, wait_for_models
from ...runtime.rubric import rubric_of
from ...runtime.trace import NO_CALL, OWN_AGENT, TurnRecord, is_decide_route, trajectory
from ..conversation import Round, attempts, interleave
from ..notes import notes
from ..open_run import OpenRun, opened
from ..query import filters, paged, paged_by_tick
from ..rendering import places, run_page


@dataclass(frozen=True)
class TurnView:
    """All that is shown of one agent's turn."""

    tick: int
    agent: str
    record: TurnRecord | None
    """None for one who only asked a model."""
    rounds: list[Round]
    usage: ModelUsage
    wait: ModelWait
    review: Review | None
    answers: list[tuple[Question, Decision]]
    """The answered questions of this tick whose details name this agent."""
    added: Callable[[str], str]
    """Gives what the workflow puts in a place."""

    @property
    def is_own_agent(self) -> bool:
        """Whether a user's own agent took the turn, with or without a model."""
        return self.record is not None and self.record["route"] == OWN_AGENT

    @property
    def scripted(self) -> bool:
        """Whether a reply came from the scripted server, which is not a model."""
        return any(each.attempt and each.attempt.scripted for each in self.rounds)


def show(request: Request) -> Response:
    """Return the page of an agent's turn, or the list of a cohort's agents."""
    with opened(request) as run:
        tick, name = run.known_tick(request.path_params["tick"]), request.path_params["agent"]
        record = run.turns.record_of(tick, name)
        if record and len(record["agents"]) == 1:
            (name,) = record["agents"]
        if record and name not in record["agents"]:
            tool = request.query_params.get("tool")
            agents = [turn for turn in members(record) if not tool or tool in dict(turn.steps)]
            return run_page(request, "cohort.html", run, tick=tick, name=name, members=paged(request, agents))
        turn, search = view_of_turn(run, tick, name, record), Search(agent=name)
        if not record and not turn.rounds:
            if run.turns.is_agent(name):
                return RedirectResponse(run.to.tick(tick, **run.filters | {"agent": name}), 303)
            raise HTTPException(404, f"No agent called {name} took a turn in tick {tick:,}.")
        following = next(run.turns.find(search, tick + 1, run.last_tick), None)
        earlier = next(run.turns.find(search, 1, tick - 1, backwards=True), None)
        written = notes(run.file, tick, name)
        return run_page(request, "turn.html", run, turn=turn, earlier=earlier, following=following, notes=written)


def search(request: Request) -> Response:
    """Return a page of the turns that match the filters."""
    with opened(request) as run:
        wanted = Search(**filters(request, Search._fields))
        found = paged_by_tick(
            request,
            run.last_tick,
            lambda first, last, backwards: run.turns.find(wanted, first, last, backwards=backwards),
        )
        return run_page(request, "turns.html", run, turns=found)


def view_of_turn(run: OpenRun, tick: int, agent: str, record: TurnRecord | None) -> TurnView:
    """Gather an agent's calls, requests to models, verdicts and approvals in one tick."""
    file, judged = run.file, None
    if record:
        with run.if_possible():
            judged = review(file, rubric_of(file), tick, record["actor"], agent)
    steps = trajectory(record, agent) if record else []
    given = len(steps) - len(chosen_calls(judged.case.conduct, judged.case.procedure)) if judged else 0
    if record and is_decide_route(record["route"]):  # its reads, which have no arguments, came before its one request
        given = len(list(takewhile(lambda step: not step.arguments and step.tool != NO_CALL, steps)))
    decided = Approvals(file).decided()
    return TurnView(
        tick,
        agent,
        record,
        rounds=interleave(attempts(file, tick, agent), steps, given),
        usage=journal_usage(file, (tick, agent)),
        wait=wait_for_models(file, tick, agent),
        review=judged,
        answers=[(q, answer) for q, answer in decided if (q.tick, q.details.get("agent")) == (tick, agent)],
        added=places(run, run.sections(lambda part: part.turn(run, tick, agent)) if record else []),
    )
