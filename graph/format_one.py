"""What `verify` must allow for in a market that was played in format 1."""

import json
from typing import Any

from ..checkpoints.formats import first_format, format_of
from ..checkpoints.runfile import RunFile

RULES_CHANGED = (
    "the rules have changed since this run was played: a halt is no longer evidence for the regime or for "
    "surveillance. The replay agrees up to the halt in tick {halt}, and differs from tick {tick}. "
    "The stored orders still lead to the stored digests"
)


def halt_before(file: RunFile, tick: int) -> int | None:
    """Return the tick of the first halt, if it is before `tick` and was played under format 1's rules."""
    ((halt,),) = file.rows("select min(tick) from events where kind = 'halt' and tick < ?", [tick])
    return halt if first_format(file) == 1 else None


def is_reworded(file: RunFile, artifact: str) -> bool:
    """Return whether this version writes an artifact with other words or further figures than the run's own did."""
    reworded = ["cost.json", "narrative.md", *(["risk.json"] if halt_before(file, 2**62) else [])]
    return format_of(file) == 1 and artifact in reworded and (file.folder / artifact).exists()


def agree_but_for_the_budget(ours: Any, theirs: Any) -> bool:
    """Return whether two rows of inputs or snapshots are equal but for format 1's running total of spending."""

    def without_spending(row: Any) -> object:
        value = json.loads(row[-1])
        memory = value.pop("memory", {}) if isinstance(value, dict) else value.pop()
        agenda = json.loads(memory.pop("agenda", "{}"))
        # A tick's inputs hold the agenda only if it changed, which the total alone could do.
        return row[:-1], value, memory, [agenda.get("headlines")] if isinstance(value, list) else None

    try:
        return without_spending(ours) == without_spending(theirs)
    except (ValueError, TypeError, LookupError, AttributeError):
        return False
