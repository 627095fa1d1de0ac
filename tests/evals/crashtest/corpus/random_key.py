import uuid

from shop import chain, post


def with_a_new_key(state):
    return {"value": post("/charges", {"cents": 500}, key=str(uuid.uuid4()))}


def with_the_stored_key(state):
    return {"value": post("/charges", {"cents": 500}, key=state["value"])}


faulty = chain(charge=with_a_new_key)
repaired = chain(prepare=lambda state: {"value": str(uuid.uuid4())}, charge=with_the_stored_key)
