"""The seat that the client of `tickgraph mcp` takes."""

from pydantic import Field

from ..checkpoints.errors import InputError
from ..runtime.models.json_mode import ToolSpec
from ..runtime.models.settings import DEFAULT
from ..runtime.seats.client_turn import play_client
from ..runtime.settings.fields import Whole
from ..scenarios.roster import cohorts_of
from ..scenarios.schema import MarketScenario
from ..tools.catalogue import roles_of, tools_of
from ..tools.offer import offer
from .briefed import Briefed, Recollection
from .trader import Seat, trader_kind


@trader_kind("mcp")
class Client(Briefed):
    count: Whole = Field(1, ge=0, le=1, description="A client takes one seat.")

    def act(self, seat: Seat, past: Recollection) -> None:
        chat = seat.chat(DEFAULT, max_calls=0)  # the client has a model of its own
        play_client(seat.turn, chat, lambda: self.briefing(seat, past, chat))


def client_tools(scenario: MarketScenario) -> list[ToolSpec] | None:
    """Return the tools of the client's seat, or None if there is none. Raise `InputError` if there are two."""
    groups = enumerate(scenario.groups())
    seats = [(number, place, group) for number, (place, group) in groups if isinstance(group, Client) and group.count]
    if not seats:
        return None
    (number, _, client), *further = seats
    for _, (section, index), _ in further:
        raise InputError(f"{section}.{index}: a run has one MCP client, so only one seat can be of `kind: mcp`.")
    role = roles_of(cohorts_of(scenario), tools_of(scenario))[number]
    return offer(scenario, role.tools, decoys=client.decoys)
