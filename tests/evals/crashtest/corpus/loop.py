from langgraph.graph import END, START, StateGraph
from langgraph.types import Command
from shop import State, post


def build(keyed):
    def remind(state):
        turn = len(state["log"])
        post("/reminders", {"order": state["order"]}, key=f"reminder-{turn}" if keyed else None)
        return Command(update={"log": [turn]}, goto="remind" if turn < 2 else END)

    return StateGraph(State).add_node(remind).add_edge(START, "remind")


faulty, repaired = build(False), build(True)
