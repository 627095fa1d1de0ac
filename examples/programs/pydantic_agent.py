# /// script
# dependencies = ["pydantic-ai-slim[mcp,openai]"]
# ///
"""An agent on Pydantic AI. To examine it: tickgraph exam --command "python pydantic_agent.py" --model NAME"""

import os
import sys

from pydantic_ai import Agent
from pydantic_ai.mcp import MCPToolset

if __name__ == "__main__":
    desk = MCPToolset(os.environ["TICKGRAPH_MCP_URL"], tool_error_behavior="failed")  # the model sees each refusal
    agent = Agent(f"openai-chat:{os.environ['OPENAI_MODEL']}", toolsets=[desk])
    print(agent.run_sync(sys.stdin.read()).output)
