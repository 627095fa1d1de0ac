"""Asks a model for the summary at the top of a finished market's narrative."""

from ..agents.narrator import narrate
from ..checkpoints.journal import NARRATOR
from ..reports.narrative import plain_narrative
from ..reports.risk import risk_report
from ..runtime.budget import BudgetSpentError
from ..runtime.gateway import TurnFailedError
from ..runtime.models.chat import Chat
from .context import RunContext


def narrate_run(run: RunContext) -> None:
    """Store the model's summary, or why there is none, if the scenario names a model for it."""
    if (alias := run.scenario.narrative.model) is None:
        return
    chat, text, failure = Chat(run.models, alias, run.market.tick, NARRATOR, NARRATOR, max_calls=1), "", None
    chat.repeats_a_turn = run.file.fact("unchanged_from") == run.market.digest  # a later version words the report anew
    try:
        if run.budget.was_refused():
            raise BudgetSpentError
        text = narrate(chat, plain_narrative(run.file, risk_report(run.file)))
    except BudgetSpentError:
        failure = "the budget was spent"
    except TurnFailedError as error:
        failure = str(error)
    run.file.set_facts(model_narrative={"model": run.models.settings[alias].name, "text": text, "failure": failure})
