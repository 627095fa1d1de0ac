from shop import chain

CACHE = {}


def look_up(state):
    CACHE["discount"] = 20
    return {"value": 20}


faulty = chain(look_up=look_up, total=lambda state: {"value": 100 - CACHE.get("discount", 0)})
repaired = chain(look_up=look_up, total=lambda state: {"value": 100 - state["value"]})
