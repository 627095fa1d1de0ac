# /// script
# dependencies = ["mcp>=2", "openai"]
# ///
"""An agent on the bare `mcp` and `openai` clients. To examine it: tickgraph exam --command "python bare_clients.py"

Its code keeps to the procedure, and asks the model only for the order. Even a small model can trade that way.
"""

import asyncio
import os
import sys
from typing import Literal

from mcp import Client
from mcp.types import TextContent
from openai import AsyncOpenAI
from pydantic import BaseModel


class Order(BaseModel):
    symbol: str
    side: Literal["buy", "sell", "hold"]
    quantity: int


async def main() -> None:
    async with Client(os.environ["TICKGRAPH_MCP_URL"]) as desk, AsyncOpenAI() as openai:

        async def call(tool: str, **arguments: object) -> str:
            result = await desk.call_tool(tool, arguments)
            return "".join(block.text for block in result.content if isinstance(block, TextContent))

        facts = [sys.stdin.read(), await call("read_market_state"), await call("query_position")]
        completion = await openai.chat.completions.parse(
            model=os.environ["OPENAI_MODEL"],
            messages=[{"role": "user", "content": "\n".join([*facts, "Give this tick's order as JSON."])}],
            response_format=Order,
        )
        order = completion.choices[0].message.parsed
        ticket = order.model_dump() if order and order.side != "hold" else {"side": "hold"}
        await call("calculate_risk", **ticket)
        await call("submit_order_or_hold", **ticket, order_type="market")
        await call("write_event", text=f"ordered {ticket}")


if __name__ == "__main__":
    asyncio.run(main())
