"""What reviewers write on a tick or a turn. It is kept in the run file, and reaches no agent, digest or artifact."""

import time
from pathlib import Path
from typing import NamedTuple

from ..checkpoints.errors import InputError
from ..checkpoints.runfile import RunFile
from .library import annotating

MAX_NOTE_CHARS = 10_000


class Note(NamedTuple):
    """A note on an agent's turn or, without an agent, on a whole tick."""

    id: int
    tick: int
    agent: str | None
    text: str
    time: float


def notes(file: RunFile, tick: int | None = None, agent: str | None = None) -> list[Note]:
    """Return a run's notes: all, those of a tick, or those of one turn."""
    query = """select id, tick, agent, text, time from notes
        where (?1 is null or tick = ?1) and (?2 is null or agent = ?2) order by tick, id"""
    return [Note(*row) for row in file.rows(query, [tick, agent])]


def add_note(folder: Path, tick: int, agent: str | None, text: str) -> None:
    """Store a note. The same words in the same place are stored once, so a form sent twice is harmless."""
    if not 0 < len(text := text.strip()) <= MAX_NOTE_CHARS:
        raise InputError(f"A note needs from 1 to {MAX_NOTE_CHARS:,} characters, and this one has {len(text):,}.")
    with annotating(folder) as file:
        file.rows(
            """insert into notes (tick, agent, text, time) select ?1, ?2, ?3, ?4
            where not exists (select 1 from notes where tick = ?1 and agent is ?2 and text = ?3)""",
            [tick, agent, text, time.time()],
        )


def delete_note(folder: Path, note: int) -> None:
    """Delete the note with this id, if it still exists."""
    with annotating(folder) as file:
        file.rows("delete from notes where id = ?", [note])
