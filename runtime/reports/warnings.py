"""What a user should know of a run that its status and its counts do not say."""

from collections.abc import Iterator

from ...checkpoints.runfile import RunFile
from ..approvals import BUDGET, Approvals
from ..kept_code import lost_state
from .cuts import clipped
from .text import counted


def warnings_of(file: RunFile) -> Iterator[str]:
    """Yield each warning as a sentence or two."""
    if reason := lost_state(file):
        yield reason
    if file.fact("state") == "stopped" and any(not answer.approved for _, answer in Approvals(file).decided(BUDGET)):
        yield "It stopped at its budget, since the question whether to go on was rejected."
    unknown = "select count(*) from effects where state = 'intended' and tick <= (select max(tick) from ticks)"
    if count := file.rows(unknown)[0][0]:
        yield f"The outcome of {counted(count, 'outside call')} in finished ticks is unknown. See the table `effects`."
    if file.fact("tables") is not None:  # a workflow with a ledger of its own reports such turns itself
        failed = "select count(*), min(tick), actor, failure from trace where decider = 'rule' and failure is not null"
        ((count, tick, agent, cause),) = file.rows(failed)
        if count:
            first = f"The first was {agent}'s in tick {tick}: {clipped(cause, 300)}"
            yield f"{counted(count, 'turn')} by rule failed. {first}"
