from langgraph.types import interrupt
from shop import chain, post

approval = chain(
    first=lambda state: {"approved": interrupt("Team lead?")},
    second=lambda state: {"approved": state["approved"] and interrupt("Finance?")},
).compile()


def open_and_approve(state):
    post("/tickets", {"order": state["order"]})
    return {"approved": approval.invoke(state)["approved"]}


def open_ticket(state):
    post("/tickets", {"order": state["order"]}, key="ticket-7")


faulty, repaired = chain(escalate=open_and_approve), chain(open_ticket=open_ticket, escalate=approval)
