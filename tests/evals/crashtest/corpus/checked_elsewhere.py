import requests
from shop import URL, chain, post


def check(state):
    return {"value": requests.get(f"{URL}/invoices", params={"order": state["order"]}).json()}


def create(state):
    if not state["value"]:
        post("/invoices", {"order": state["order"]})


def check_and_create(state):
    existing = requests.get(f"{URL}/invoices", params={"order": state["order"]}).json()
    if existing:
        return
    post("/invoices", {"order": state["order"]})


faulty, repaired = chain(check=check, create=create), chain(create=check_and_create)
