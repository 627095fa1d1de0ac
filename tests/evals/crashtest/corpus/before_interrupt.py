from langgraph.types import interrupt
from shop import chain, post


def notify_and_ask(state):
    post("/notices", {"order": state["order"]})
    return {"approved": interrupt("Refund?")}


def ask_and_notify(state):
    approved = interrupt("Refund?")
    post("/notices", {"order": state["order"]}, key=f"notice-{state['order']}")
    return {"approved": approved}


faulty, repaired = chain(review=notify_and_ask), chain(review=ask_and_notify)
