"""Someone else's code need not act alike twice, so a turn that it has finished is played back from the trace."""

from collections.abc import Callable
from typing import Any

from langchain_core.messages import BaseMessage

from ...checkpoints.errors import RunError
from ..gateway import Turn
from ..models.json_mode import ToolSpec
from ..trace import OWN_AGENT, Decider
from ..visit import current_visit

Briefing = Callable[[], tuple[list[BaseMessage], list[ToolSpec]]]
"""Returns the messages that open a turn, and the tools on offer. It may call tools, so a playback does without it."""


def is_played_back(turn: Turn[Any], decider: Decider = "model", route: str = OWN_AGENT) -> bool:
    """Record who takes the turn, and repeat its calls if the trace has them. Return False if it is yet to be taken."""
    turn.routed(decider, route, [])
    if turn.play_back():
        return True
    if current_visit("A seat").run.is_replay:
        raise RunError(f"the trace lacks a turn of {turn.actor}, and a replay never runs an agent's code")
    return False
