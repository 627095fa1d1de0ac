"""The own agent that the bench seats in its drills."""

from typing import Any

from langchain.agents import create_agent


def build(tools: Any, model: Any) -> Any:
    """Return LangChain's usual agent."""
    return create_agent(model, tools)
