from shop import chain


def choose(state):
    return {"value": ("eu", 2)}


faulty = chain(choose=choose, route=lambda state: {"approved": state["value"] == ("eu", 2)})
repaired = chain(choose=choose, route=lambda state: {"approved": list(state["value"]) == ["eu", 2]})
