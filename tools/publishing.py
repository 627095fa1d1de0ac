"""The tool with which an agent makes news. Only a group with `publishes` has it."""

from dataclasses import dataclass

from pydantic import BaseModel, Field

from ..checkpoints.memory import Slot
from ..runtime.tool import Call, Outcome, tool
from .account import Done
from .desk import Desk

COHORT_HEADLINES = 10
"""In one tick, for all the members of a cohort together. Each headline may cost a call of a model."""
HEADLINE_CHARS = 200


@dataclass(frozen=True)
class Headline:
    """What an agent has published."""

    author: str
    text: str


PUBLISHED = Slot("published", list[Headline])
"""The headlines that agents published in the last committed tick, which are the next one's news."""


class HeadlineArguments(BaseModel):
    text: str = Field(min_length=1, max_length=HEADLINE_CHARS, description="Name the company in it.")


@tool(HeadlineArguments)
def publish_headline(desk: Desk, call: Call) -> Done:
    """Publish one headline. It is news from the next tick. Traders are not told who wrote it, but the exchange is."""
    authors = [headline.author for headline in desk.attached(Headline)]
    for row, (author, text) in enumerate(zip(desk.names_of(call.members), call["text"], strict=True)):
        if not text.strip():
            call.refuse(row, Outcome.INVALID, "text: it is blank")
        elif author in authors:
            call.refuse(row, Outcome.REFUSED, "you have already published a headline in this turn")
        elif len(authors) >= COHORT_HEADLINES:
            call.refuse(row, Outcome.REFUSED, f"your group has published {COHORT_HEADLINES} headlines in this tick")
        else:
            desk.attachments.append(Headline(author, text))
            authors.append(author)
    return Done("published")
