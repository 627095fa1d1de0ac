from dataclasses import replace

from langgraph.runtime import Runtime

from tickgraph.extend import Question, RunContext, TickState, TickUpdate, node


@node(before="traders")
def news_brake(state: TickState, runtime: Runtime[RunContext]) -> TickUpdate:
    """After bad news, ask whether to allow only small orders."""
    if not any(signal.direction < 0 for story in state["stories"] for signal in story.signals):
        return {}
    question = Question(
        tick=state["tick"],
        kind="brake",
        subject="bad news",
        summary="The news is bad. Limit every order to 50 shares from now on?",
        if_rejected="The limits stay as they are.",
        editable={"shares": 50},
    )
    decision = runtime.context.ask(question)
    if not decision.approved:
        return {}
    shares = (question.editable | decision.edits)["shares"]
    assert isinstance(shares, int)  # an edit is held to the type that was proposed
    return {"limits": replace(state["limits"], max_order_quantity=max(shares, 1))}
