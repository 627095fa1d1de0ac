import requests
from langgraph.graph import START, StateGraph
from langgraph.types import RetryPolicy
from shop import URL, State, post


def build(key):
    def book(state):
        post("/bookings", {"order": state["order"]}, key=key)
        requests.get(f"{URL}/flaky").raise_for_status()
        return {"log": ["booked"]}

    policy = RetryPolicy(initial_interval=0.01, jitter=False, retry_on=requests.HTTPError)
    return StateGraph(State).add_node(book, retry_policy=policy).add_edge(START, "book")


faulty, repaired = build(None), build("booking-7")
