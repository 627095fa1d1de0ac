# /// script
# dependencies = ["openai-agents"]
# ///
"""An agent on OpenAI's Agents SDK. To examine it: tickgraph exam --command "python openai_agents.py" --model NAME"""

import asyncio
import os
import sys

from agents.mcp import MCPServerStreamableHttp

from agents import Agent, Runner, set_default_openai_api


async def main() -> None:
    set_default_openai_api("chat_completions")
    async with MCPServerStreamableHttp(params={"url": os.environ["TICKGRAPH_MCP_URL"]}) as desk:
        agent = Agent(name="Trader", model=os.environ["OPENAI_MODEL"], mcp_servers=[desk])
        result = await Runner.run(agent, sys.stdin.read(), max_turns=30)
    print(result.final_output)


if __name__ == "__main__":
    asyncio.run(main())
