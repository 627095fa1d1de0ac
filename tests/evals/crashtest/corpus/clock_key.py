import time

import httpx
from shop import URL, chain


def build(key):
    def charge(state):
        httpx.post(f"{URL}/charges", json={"idempotency_key": key(state), "sent_at": time.time()})
        return {"log": [time.strftime("%H:%M:%S")]}

    return chain(charge=charge)


faulty, repaired = build(lambda state: f"{int(time.time())}"), build(lambda state: f"order-{state['order']}")
