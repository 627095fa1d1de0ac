"""From what a tick's turns wrote, to what is committed with the tick."""

from ..graph.context import RunContext
from ..graph.ledger import LogEntry
from ..graph.state import Submission
from ..tools.messaging import described
from ..tools.post import PUBLISHED, filed


def collect(
    run: RunContext, tick: int, submissions: list[Submission], contained: list[int]
) -> tuple[dict[str, str], list[LogEntry]]:
    """The changes to memory, and the lines for the log: by the writer's name, and each writer's in its own order."""
    outboxes = [submission.outbox for submission in submissions if submission.outbox]
    messages = sorted((m for outbox in outboxes for m in outbox.messages), key=lambda message: message.sender)
    headlines = sorted((h for outbox in outboxes for h in outbox.headlines), key=lambda headline: headline.author)
    silenced = {run.agent_names[account] for account in contained}
    headlines = [headline for headline in headlines if headline.author not in silenced]
    memory = filed(tick, messages) if run.scenario.messages else {}
    if headlines or PUBLISHED.read(run.memory):
        memory |= PUBLISHED.write(headlines)
    said = [{key: value for key, value in described(m).items() if key not in ("tick", "sender")} for m in messages]
    log = [LogEntry("message", {"agent": m.sender, **data}) for m, data in zip(messages, said, strict=True)]
    return memory, log + [LogEntry("published", {"agent": h.author, "text": h.text}) for h in headlines]
