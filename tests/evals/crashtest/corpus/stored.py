import uuid

from langgraph.config import get_store
from shop import chain


def build(key):
    return chain(
        award=lambda state: get_store().put(("points",), key(), {"points": 10}),
        report=lambda state: {"value": len(get_store().search(("points",)))},
    )


faulty, repaired = build(lambda: str(uuid.uuid4())), build(lambda: "order-7")
