from langgraph.types import interrupt
from shop import chain

APPROVED = set()


def ask(state):
    if interrupt("Deploy?"):
        APPROVED.add(state["order"])
    return {"approved": True}


faulty = chain(ask=ask, deploy=lambda state: {"value": state["order"] in APPROVED or interrupt("Deploy?")})
repaired = chain(ask=ask, deploy=lambda state: {"value": state["approved"] or interrupt("Deploy?")})
