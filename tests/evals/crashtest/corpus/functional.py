from langgraph.func import entrypoint, task
from langgraph.types import interrupt
from shop import post


@task
def draft(order):
    return f"Your order {order} is late."


@task
def publish(order, text):
    return post("/posts", {"text": text}, key=f"post-{order}")


@entrypoint()
def faulty(given):
    text = draft(given["order"]).result()
    post("/posts", {"text": text})
    return interrupt("Keep it?")


@entrypoint()
def repaired(given):
    publish(given["order"], draft(given["order"]).result()).result()
    return interrupt("Keep it?")
