"""The versions of the run file's format, and the migration from each to the next.

Format 2 adds the table `reservations`. Its runs keep their budget in the journal and not in the ticks' memory, and
were played under the rule that a halt is no evidence.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .runfile import RunFile

FORMAT_VERSION = 2

_RESERVATIONS = "reservations (attempt integer primary key, tokens integer not null, cost_usd real)"
_ESTIMATES = """select id as attempt, tokens, dearest as cost_usd from model_calls,
    (select max(input_tokens + output_tokens) as tokens, max(cost_usd) as dearest from model_calls)
    where outcome != 'reply' and tokens is not null"""
"""Format 1 reserved nothing, so each of its attempts without a reply is taken for as large as its largest reply."""


def format_of(file: "RunFile") -> int:
    """Return the format that the file has now."""
    return int(file.rows("pragma user_version")[0][0])


def first_format(file: "RunFile") -> int:
    """Return the format in which the run's first tick was played, which an upgrade does not change."""
    return int(file.fact("first_format") or format_of(file))


def present_as_current(file: "RunFile") -> None:
    """Let this connection read an older file as a current one, without changing the file."""
    if format_of(file) == 1:
        file.connection.execute("pragma temp_store = memory")
        file.connection.execute(f"create temp view reservations as {_ESTIMATES}")


def upgrade(file: "RunFile") -> None:
    """Migrate the file to the current format, in one transaction. This is done only to a run that plays on."""
    if format_of(file) == 1:
        with file.transaction() as db:
            db.execute("drop view temp.reservations")
            db.execute(f"create table {_RESERVATIONS}")
            db.execute(f"insert into reservations {_ESTIMATES}")
            db.execute(f"pragma user_version = {FORMAT_VERSION}")
            file.set_facts(first_format=1)
