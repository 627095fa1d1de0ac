import hashlib
import uuid

from shop import chain, post

SESSION = uuid.uuid4().hex


def build(first_key, second_key):
    return chain(
        charge=lambda state: {"value": post("/charges", {}, key=first_key(f"order-{state['order']}"))},
        ship=lambda state: {"value": post("/parcels", {}, key=second_key(f"order-{state['order']}"))},
    )


faulty = build(lambda order: f"{SESSION}-{order}", lambda order: str(hash(order)))
repaired = build(str, lambda order: hashlib.sha256(order.encode()).hexdigest())
