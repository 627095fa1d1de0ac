"""A trader built with LangChain's `create_agent`. Any Runnable or compiled graph that takes `messages` will do."""

from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool


def build(tools: list[BaseTool], model: BaseChatModel) -> Runnable[Any, Any]:
    """Called for each turn. The tools belong to that turn, and the model writes to the run's journal."""
    wanted = [tool for tool in tools if tool.name != "rebalance"]
    return create_agent(model, wanted)
