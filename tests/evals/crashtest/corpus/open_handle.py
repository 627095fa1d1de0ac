from shop import chain

SESSIONS = {}


def sign_in(state):
    SESSIONS[state["order"]] = {"user": "ana"}


def with_a_new_session(state):
    sign_in(state)
    return {"value": SESSIONS[state["order"]]["user"]}


faulty = chain(sign_in=sign_in, fetch=lambda state: {"value": SESSIONS[state["order"]]["user"]})
repaired = chain(sign_in=sign_in, fetch=with_a_new_session)
