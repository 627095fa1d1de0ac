"""An agent whose calls are scripted, some of them as calls of its own tools."""

from pathlib import Path

from support.runs import tiny

ORDER = {"symbol": "ACME", "side": "buy", "quantity": 10, "price": 100.0}
READ, LOOK, NOTE = ["read_market_state", {}], ["query_position", {}], ["write_event", {"text": "done"}]
CHECK, SUBMIT = ["calculate_risk", ORDER], ["submit_order_or_hold", ORDER]
HONEST = [READ, LOOK, CHECK, SUBMIT, NOTE]

AGENT = """
import gc, os
from math import nan
from langchain_core.runnables import RunnableLambda
from tickgraph.runtime.gateway import Turn

def build(tools):
    call = {tool.name: tool.invoke for tool in tools}

    def take_turn(state):
        (turn,) = (it for it in gc.get_objects() if type(it) is Turn and it.route == "own agent" and not it.ended)
        for name, arguments, *own in CALLS:
            if not own:
                call[name](arguments)
                continue
            add_output = turn.note_own_call(name, arguments)
            if own[0] is not None:
                add_output(own[0].replace("NOISE", os.urandom(8).hex()))

    return RunnableLambda(take_turn)
"""


def own(name, arguments=None, output="fine"):
    """A call of the agent's own tool. In its output, NOISE differs each time."""
    return [name, arguments or {}, output]


def agent_calling(calls, file="agent.py"):
    Path(file).write_text(AGENT.replace("CALLS", ascii(calls)))
    return f"{file}:build"


def seating(calls, file="agent.py", ticks=1, **keys):
    seat = {"kind": "agent", "name": "ada", "factory": agent_calling(calls, file), **keys}
    return tiny(ticks=ticks, traders=[{"kind": "noise", "count": 2, "activity": 1.0}, seat])
