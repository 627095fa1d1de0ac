"""What agents said to each other and to the public."""

from typing import Any

from starlette.requests import Request

from ...runtime.reports.cuts import Cut
from ...viewer.additions import Lane, Pages, Sections, Tab
from ...viewer.open_run import OpenRun
from ...viewer.query import PAGE, fetched, number
from ...viewer.score_cache import Scoring
from .records import message_count, messages

MAX_IN_REPORT = 100


def _show_messages(request: Request, run: OpenRun) -> Sections:
    first = number(request, "start", 1)
    sent = fetched(request, message_count(run.file, first), lambda skip: messages(run.file, first, PAGE, skip))
    return Sections("messages.html", {"messages": sent})


class MessagePages(Pages):
    """The tab of messages and published headlines, their part of the report, and the words for their events."""

    tabs = (Tab("Messages", "messages", _show_messages, lambda file: message_count(file) > 0),)
    lanes = {"message": Lane("Message", colour="--series-0")}

    def describe(self, kind: str, data: dict[str, Any]) -> str | None:
        match kind, data:
            case "message", {"to": to, "type": kind_of, "text": text}:
                return f"To {to} ({kind_of}): “{text}”"
        return None

    def report(self, run: OpenRun, scoring: Scoring | None) -> Sections:
        first = Cut(messages(run.file, 1, MAX_IN_REPORT), message_count(run.file))
        return Sections("messages.html", {"messages": first})
