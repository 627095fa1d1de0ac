from langgraph.func import entrypoint, task
from langgraph.types import interrupt
from shop import post


@task
def draft(order):
    return f"Your order {order} is late."


@task
def publish(order, text):
    return post("/posts", {"text": text}, key=f"post-{order}")


@task
def publish_anyhow(text):
    return post("/posts", {"text": text})


@entrypoint()
def faulty(given):
    publish_anyhow(draft(given["order"]).result()).result()
    return interrupt("Keep it?")


@entrypoint()
def repaired(given):
    publish(given["order"], draft(given["order"]).result()).result()
    return interrupt("Keep it?")
