"""One agent's turn; the agents of a cohort; and the search for turns."""

from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from ...evals.evaluators import own_calls
from ...evals.trajectories.violations import Review, review
from ...reports.dealings import Among, Dealings, Fill, Order
from ...runtime.approvals import Approvals, Decision, Question
from ...runtime.reports import turns
from ...runtime.reports.summary import ModelUsage, journal_usage
from ...runtime.trace import TurnRecord, trajectory
from ..conversation import Exchange, attempts, interleave
from ..judging import rubric_of
from ..notes import notes
from ..query import filters, paged, paged_by_tick
from ..rendering import OpenRun, opened, run_page
from .tick import known_tick, last_tick


@dataclass(frozen=True)
class Turn:
    tick: int
    agent: str
    record: TurnRecord | None
    """None for one who only asked a model, such as the reader of the news."""
    exchanges: list[Exchange]
    usage: ModelUsage
    wait: turns.Wait
    review: Review | None
    orders: list[Order] | None
    """None if there is no market, or the tick has not reached it."""
    fills: list[Fill]
    answers: list[tuple[Question, Decision]]
    """The answered questions about this agent in this tick, such as an escalation or a large order."""

    @property
    def scripted(self) -> bool:
        return any(exchange.attempt and exchange.attempt.scripted for exchange in self.exchanges)


def show(request: Request) -> Response:
    with opened(request) as run:
        tick, name = known_tick(run, request.path_params["tick"]), request.path_params["agent"]
        record = turns.record_of(run.file, tick, name)
        if record and len(record["agents"]) == 1:
            (name,) = record["agents"]
        if record and name not in record["agents"]:
            tool = request.query_params.get("tool")
            members = [turn for turn in turns.members(record) if not tool or tool in dict(turn.steps)]
            return run_page(request, "cohort.html", run, tick=tick, name=name, members=paged(request, members))
        turn, search = turn_of(run, tick, name, record), turns.Search(agent=name)
        if not record and not turn.exchanges:
            if turns.is_agent(run.file, name):
                return RedirectResponse(run.to.tick(tick, **filters(request) | {"agent": name}), 303)
            raise HTTPException(404, f"No agent called {name} took a turn in tick {tick:,}.")
        following = next(turns.find_turns(run.file, search, tick + 1, last_tick(run)), None)
        earlier = next(turns.find_turns(run.file, search, 1, tick - 1, backwards=True), None)
        written = notes(run.file, tick, name)
        return run_page(request, "turn.html", run, turn=turn, earlier=earlier, following=following, notes=written)


def search(request: Request) -> Response:
    with opened(request) as run:
        wanted = turns.Search(**filters(request, ["agent", "role", "tool"]))
        found = paged_by_tick(
            request,
            last_tick(run),
            lambda first, last, backwards: turns.find_turns(run.file, wanted, first, last, backwards=backwards),
        )
        roles, tools = turns.roles(run.file), turns.tools(run.file)
        return run_page(request, "turns.html", run, turns=found, roles=roles, tools=tools)


def turn_of(run: OpenRun, tick: int, agent: str, record: TurnRecord | None) -> Turn:
    file, rubric = run.file, rubric_of(run.file)
    usage, wait = journal_usage(file, (tick, agent)), turns.wait_for_models(file, tick, agent)
    judged = review(file, rubric, tick, record["actor"], agent) if record and rubric else None
    steps = trajectory(record, agent) if record else []
    given = len(steps) - len(own_calls(judged.case.conduct, judged.case.procedure)) if judged else 0
    exchanges = interleave(attempts(file, tick, agent), steps, given)
    orders, fills = None, []
    if record and run.market and tick <= run.summary.ticks:
        dealings = Dealings(file, tick)
        orders = [order for order in dealings.orders(Among(agent=agent)) if order.agent == agent]
        fills = dealings.fills_of(orders)
    decided = Approvals(file).decided()
    answers = [
        (asked, answer) for asked, answer in decided if (asked.tick, asked.details.get("agent")) == (tick, agent)
    ]
    return Turn(tick, agent, record, exchanges, usage, wait, judged, orders, fills, answers)
