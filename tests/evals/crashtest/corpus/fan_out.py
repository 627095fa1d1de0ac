from langgraph.graph import START, StateGraph
from langgraph.types import Send
from shop import State, post


def build(keyed):
    def invite(guest):
        post("/invitations", {"to": guest}, key=guest if keyed else None)
        return {"log": [guest]}

    builder = StateGraph(State).add_node(invite)
    return builder.add_conditional_edges(START, lambda _: [Send("invite", guest) for guest in ("ana", "bo", "cy")])


faulty, repaired = build(False), build(True)
