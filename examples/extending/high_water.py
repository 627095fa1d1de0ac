from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from tickgraph.extend import Call, Desk, Result, Slot, tool

HIGHEST = Slot("high water", dict[int, float])


class Arguments(BaseModel):
    equity: float


@dataclass
class Peak(Result):
    equity: NDArray[np.float64]


@tool(Arguments)
def high_water(desk: Desk, call: Call) -> Peak:
    """Report your equity, and get the highest that you have reported."""
    highest, agents = desk.notebook.read(HIGHEST), desk.agents[call.members].tolist()
    for agent, equity in zip(agents, call["equity"], strict=True):
        highest[agent] = max(equity, highest.get(agent, equity))
    desk.notebook.write(HIGHEST, highest)
    return Peak(np.array([highest[agent] for agent in agents]))
