from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from langchain_openai import ChatOpenAI
from shop import URL, post


def build(keyed):
    @tool
    def refund(cents: int, runtime: ToolRuntime) -> str:
        """Refund the order."""
        return str(post("/refunds", {"cents": cents}, key=runtime.tool_call_id if keyed else None))

    return create_agent(ChatOpenAI(model="m", base_url=f"{URL}/v1", api_key="none", streaming=True), [refund])


def faulty():
    return build(False)


def repaired():
    return build(True)
