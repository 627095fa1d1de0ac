import json
import urllib.request

from shop import URL, chain


def build(headers):
    def charge(state):
        request = urllib.request.Request(f"{URL}/charges", json.dumps(state).encode(), headers)
        with urllib.request.urlopen(request) as response:
            return {"value": json.load(response)["id"]}

    return chain(price=lambda state: {"log": ["priced"]}, charge=charge).compile()


faulty, repaired = build({}), build({"Idempotency-Key": "order-7"})
