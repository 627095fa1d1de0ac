"""A model as the narrator. The report checks its numbers."""

from langchain_core.messages import HumanMessage, SystemMessage

from ..runtime.gateway import TurnFailedError
from ..runtime.models.chat import Chat
from ..runtime.models.endpoint import Prompt
from ..runtime.models.replies import failure, why_no_call, without_thoughts
from . import prompts


def narrate(chat: Chat, report: str) -> str:
    """Return a model's summary of the report, or raise `TurnFailedError` if there is no whole reply."""
    instructions = SystemMessage(chat.wording.of(prompts.NARRATOR))
    reply = chat.ask(Prompt([instructions, HumanMessage(prompts.quoted({"report": report}))]))
    if failure(reply) or not without_thoughts(reply):
        chat.wasted("invalid")
        raise TurnFailedError(why_no_call(reply))
    return without_thoughts(reply)
