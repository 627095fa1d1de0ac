"""All that an extension imports: a trader kind, a tool, a node, an approval or a fault. See docs/extending.md."""

from tickgraph.agents.rules import Intent, RuleTrader
from tickgraph.agents.trader import Seat, Trader, trader_kind
from tickgraph.checkpoints.errors import TransientError
from tickgraph.checkpoints.memory import Slot
from tickgraph.checkpoints.runfile import RunFile
from tickgraph.graph.context import RunContext
from tickgraph.graph.ledger import LogEntry
from tickgraph.graph.state import TickState, TickUpdate
from tickgraph.market.units import SCALE
from tickgraph.nodes.extra import node
from tickgraph.runtime.approvals import Question
from tickgraph.runtime.faults import Fault, fault_kind
from tickgraph.runtime.tool import Call, Outcome, Result, tool
from tickgraph.tools.account import Account
from tickgraph.tools.desk import Desk
from tickgraph.tools.observing import MarketState

__all__ = [
    "SCALE",
    "Account",
    "Call",
    "Desk",
    "Fault",
    "Intent",
    "LogEntry",
    "MarketState",
    "Outcome",
    "Question",
    "Result",
    "RuleTrader",
    "RunContext",
    "RunFile",
    "Seat",
    "Slot",
    "TickState",
    "TickUpdate",
    "Trader",
    "TransientError",
    "fault_kind",
    "node",
    "tool",
    "trader_kind",
]
