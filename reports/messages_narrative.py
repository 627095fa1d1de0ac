"""The narrative's section on what agents said."""

from ..checkpoints.runfile import RunFile
from ..runtime.reports.text import as_text, bullets
from .alerts import Message, message_count, messages
from .narrative_sections import MOST_TOLD


def messages_section(file: RunFile) -> list[str]:
    """Return the Markdown blocks that tell the first messages, or none if there were no messages."""
    sent = [_message(message) for message in messages(file, 1, MOST_TOLD)]
    return ["## Messages", bullets(sent, message_count(file), "Later messages are in events.jsonl.")] if sent else []


def _message(message: Message) -> str:
    act = "published" if message.to is None else f"to {message.to} ({message.type}):"
    return as_text(f'Tick {message.tick}: {message.agent} {act} "{message.text}"')
