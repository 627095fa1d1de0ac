"""`results.csv` and `results.db`: the same table, with one row for each run."""

import contextlib
import csv
import io
from itertools import count
from pathlib import Path

from sqlite_utils import Database

from ...checkpoints.files import database_bytes, write_whole
from .arms import shown
from .report import Sweep

MOST_COLUMNS = 2_000
"""SQLite's limit."""

Cell = str | int | float | None


def write_results(sweep: Sweep, folder: Path) -> None:
    """Write `results.csv` and `results.db` into a sweep's folder."""
    columns, rows = results_table(sweep)
    text = io.StringIO()
    csv.writer(text).writerows([map(_as_text, columns), *(map(_as_text, row) for row in rows)])
    write_whole(folder / "results.csv", text.getvalue().encode(errors="replace"))

    db = Database(memory=True, execute_plugins=False)
    with contextlib.closing(db.conn):
        kinds = [{type(cell) for cell in column} for column in zip(*rows, strict=True)]
        types = [next((kind for kind in (str, float, int) if kind in found), str) for found in kinds]
        db.table("results").create(dict(zip(columns, types, strict=True)), pk="run")
        with db.conn:
            db.conn.executemany(f"insert into results values ({', '.join('?' * len(columns))})", rows)
        write_whole(folder / "results.db", database_bytes(db.conn))


def results_table(sweep: Sweep) -> tuple[list[str], list[list[Cell]]]:
    """Return the names of the columns, and a row for each run."""
    settings = {arm.name: [_cell(value) for value in arm.settings.values()] for arm in sweep.arms}
    measures = list(dict.fromkeys(measure for run in sweep.runs for measure in run.measures))
    columns = ["run", "arm", "seed", *sweep.arms[0].settings, "status", "ticks_played", "digest", "error", *measures]
    rows: list[list[Cell]] = [
        [
            *(f"{run.arm}/seed-{run.seed}", run.arm, run.seed, *settings[run.arm]),
            *(run.status, run.ticks, run.digest, _cell(run.error), *map(run.measures.get, measures)),
        ]
        for run in sweep.runs
    ]
    if any(run.fallbacks for run in sweep.runs):
        at = len(columns) - len(measures)
        columns.insert(at, "fallbacks")
        for row, run in zip(rows, sweep.runs, strict=True):
            row.insert(at, _cell(" ".join(sorted({fallback.kind for fallback in run.fallbacks}))))
    return _distinct(columns[:MOST_COLUMNS]), [row[:MOST_COLUMNS] for row in rows]


def _cell(value: object) -> Cell:
    if value is None or type(value) is float or (type(value) is int and abs(value) < 2**63):
        return value
    return shown(value).encode(errors="replace").decode()  # type: ignore[arg-type]


def _distinct(columns: list[str]) -> list[str]:
    """To SQLite, names that differ only in case are one."""
    taken: dict[str, str] = {}
    for column in columns:
        names = (column + (f"_{n}" if n > 1 else "") for n in count(1))
        name = next(name for name in names if name.lower() not in taken)
        taken[name.lower()] = name
    return list(taken.values())


def _as_text(cell: Cell) -> Cell:
    """A spreadsheet would take these for formulas."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip()[:1] in tuple("=+-@") else cell
