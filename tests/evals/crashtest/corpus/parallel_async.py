import aiohttp
import httpx
from langgraph.graph import START, StateGraph
from shop import URL, State


def build(headers):
    async def reserve(state):
        async with httpx.AsyncClient() as client:
            await client.put(f"{URL}/stock/{state['order']}", json={"reserved": True})
        return {"log": ["reserved"]}

    async def text(state):
        async with (
            aiohttp.ClientSession() as session,
            session.post(f"{URL}/texts", json=state, headers=headers) as sent,
        ):
            return {"log": [(await sent.json())["id"]]}

    return StateGraph(State).add_node(reserve).add_node(text).add_edge(START, "reserve").add_edge(START, "text")


faulty, repaired = build({}), build({"X-Idempotency-Key": "text-7"})
