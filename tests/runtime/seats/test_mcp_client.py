"""`tickgraph mcp`, played by the official client over standard input and output."""

import asyncio
import json
import os
import sys
from pathlib import Path

import pytest
from mcp import Client, MCPError, StdioServerParameters

import tickgraph
from support.models import PROCEDURE, WHOLE_TURN, orders_of, outcomes
from support.runs import cli_here, kill, saved, shock, tiny

SEAT = {"kind": "mcp", "name": "llm"}


def scenario(**changes):
    return saved(tiny(**{"ticks": 4, "traders": [*tiny()["traders"], SEAT], **changes}))


def connected(work, *arguments, mode="auto"):
    """Starts the server, and returns what `work` makes of a function that calls a tool."""

    async def session():
        command = ["-m", "tickgraph", "mcp", *arguments]
        server = StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
        async with Client(server, mode=mode) as client:

            async def call(tool, **values):
                return [json.loads(block.text) for block in (await client.call_tool(tool, values)).content]

            call.tools = [tool.name for tool in (await client.list_tools()).tools]
            try:
                return await work(call)
            except MCPError as error:
                return error

    return asyncio.run(session())


async def to_the_end(call):
    """Takes each turn from its start, as a client does that remembers nothing."""
    (standing,) = await call("get_turn")
    while standing["status"] == "your_turn":
        for tool, arguments in WHOLE_TURN.calls:
            *_, standing = await call(tool, **arguments)
    return standing


@pytest.mark.ci
def test_cut_off_and_killed_half_way_it_finishes_with_the_digest_of_a_whole_session():
    whole = connected(to_the_end, scenario(), "--out", "whole", mode="legacy")
    assert (whole["status"], whole["ticks"]) == ("finished", 4)

    async def stops_after_its_second_order(call):
        for tool, arguments in [*WHOLE_TURN.calls, *WHOLE_TURN.calls[:4]]:
            await call(tool, **arguments)

    arguments = scenario(faults=[kill("write_event", 3)]), "--out", "run"
    connected(stops_after_its_second_order, *arguments)
    waiting = cli_here("resume", "run")
    assert (waiting.code, "tickgraph mcp run" in waiting.out, tickgraph.verify("run").ok) == (3, True, True)
    assert isinstance(connected(to_the_end, *arguments), MCPError)

    assert connected(to_the_end, "run") == whole
    assert [order[0] for order in orders_of()] == [1, 2, 3, 4]
    assert [outcomes(tick) for tick in (2, 3)] == [[(tool, "ok") for tool in PROCEDURE]] * 2
    assert tickgraph.verify("run").ok
    assert tickgraph.status("run").model.cost_usd is None


@pytest.mark.ci
def test_it_is_held_to_its_role_and_waits_for_a_person_without_seeing_the_question():
    async def work(call):
        assert {"get_turn", "end_turn", *PROCEDURE} <= set(call.tools)
        assert "It is tick 1." in (await call("get_turn"))[0]["prompt"]
        assert (await call("mutate_price_directly", price=1))[0]["status"] == "forbidden"
        (waiting,) = await call("end_turn", tick=1)
        assert (waiting["status"], "recalls" in str(waiting)) == ("waiting", False)

        (folder,) = Path("runs").iterdir()
        assert tickgraph.approve(folder).status == "waiting"
        assert (await call("end_turn", tick=1))[0]["tick"] == 2, "a call that comes late ends no later turn"
        assert (await call("end_turn", tick=2))[0]["status"] == "finished"
        return folder

    folder = connected(work, scenario(ticks=2, events=[shock(2)]))
    assert outcomes(run=folder) == [("mutate_price_directly", "forbidden")]


@pytest.mark.parametrize(
    ("command", "traders", "message"),
    [
        (["run"], [SEAT], "tickgraph mcp SCENARIO"),
        (["sweep", "--seeds", 2], [SEAT], "tickgraph mcp SCENARIO"),
        (["mcp"], [{"kind": "noise"}], "has no seat for an MCP client"),
        (["mcp"], [SEAT, SEAT | {"name": "other"}], "only one seat"),
        (["mcp"], [SEAT | {"count": 2}], "count"),
    ],
)
def test_a_scenario_that_does_not_fit_the_command_is_refused(command, traders, message):
    refused = cli_here(*command, scenario(traders=traders))
    assert (refused.code, message in " ".join(refused.err.split()), Path("runs").exists()) == (2, True, False)


def test_a_folder_that_holds_another_run_is_left_alone():
    tickgraph.run(tiny(ticks=1), out="run")
    refused = cli_here("mcp", scenario(), "--out", "run")
    assert (refused.code, "never overwritten" in " ".join(refused.err.split())) == (2, True)
