"""The decisions of any agent, in any field, and the file that holds them."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ...checkpoints.errors import InputError
from ...runtime.tables.numerals import Mark
from ...runtime.tables.reading import Row, Table, key_of, read_table

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

REQUIRED = ("episode", "step", "confidence", "correct", "gain")
CORRECTED, BLOCK, TIME = "gain_if_corrected", "resample_block", "time_order"
MAX_STEPS, MAX_ALLOCATORS, MAX_SIZE = 1_000_000, 50, 1e100

_SCORE = re.compile(r"score[\s_.:-]+(\S.*)", re.IGNORECASE | re.DOTALL)
_PLAIN_NUMBER = re.compile(r"[+-]?\d{1,15}([.,]\d+)?")
_TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "wahr", "vrai", "verdadero", "verdadeiro", "vero", "waar"), "1"),
    **dict.fromkeys(("false", "f", "no", "n", "falsch", "faux", "falso", "onwaar"), "0"),
}


@dataclass(frozen=True)
class Steps:
    """A row for each decision, in order of episode and then of step."""

    episode: Ints
    """Numbered from 0, with no gaps."""
    confidence: Floats
    correct: Floats
    gain: Floats
    """What a review is worth, less what acting is."""
    scores: dict[str, Floats]
    gain_if_corrected: Floats | None = None
    block: Ints | None = None
    """Episodes of one block are resampled together. Unset, each is a block."""
    time: Floats | None = None
    """What an online allocator may learn from: the rows with a lower time. Unset, the rows above."""

    @cached_property
    def lengths(self) -> Ints:
        return np.bincount(self.episode)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def place(self) -> Ints:
        """Within its episode, from 0."""
        return np.arange(len(self.episode)) - self.starts[self.episode]

    def totals(self, column: Floats) -> Floats:
        """For each episode."""
        return np.add.reduceat(column, self.starts)


def read_steps(path: str | os.PathLike[str], decimal: Mark | None = None) -> Steps:
    table = read_table(path)
    header, body = table.headed(["episode", "step"])
    columns, scores = _columns(table, header)
    if not 0 < len(body) <= MAX_STEPS:
        raise InputError(f"{table.name} has {len(body):,} steps. Give it from 1 to {MAX_STEPS:,}, one in each row.")
    _check_cells(table, header, body, [*columns.values(), *scores.values()])

    def numbers(rows: list[Row], column: int, fits: Callable[[float], bool], wanted: str) -> Floats:
        rows = [Row(row.line, _as_digit(row.cells, column)) for row in rows] if _has_words(rows, column) else rows
        values = table.numbers(rows, column, decimal=decimal, option="--decimal")
        for row, value in zip(rows, values, strict=True):
            if value is None or not fits(value):
                raise table.refusal(row, f"{header.cell(column)} is {row.cell(column)!r:.40}. Write {wanted}.")
        return np.array(values, dtype=np.float64)

    def amounts(column: int) -> Floats:
        return numbers(body, column, lambda value: abs(value) <= MAX_SIZE, "a number")

    episode, order = _ordered(table, body, columns["episode"], columns["step"])
    confidence = numbers(
        body, columns["confidence"], lambda p: 0 <= round(p, 12) <= 1, "a chance from 0 to 1, as 0.85 or 85%"
    )
    return Steps(
        episode=episode[order],
        confidence=confidence[order].clip(0, 1),
        correct=numbers(body, columns["correct"], lambda value: value in (0, 1), "1 or 0")[order],
        gain=amounts(columns["gain"])[order],
        scores={name: amounts(column)[order] for name, column in scores.items()},
        gain_if_corrected=amounts(columns[CORRECTED])[order] if CORRECTED in columns else None,
        block=_ranks([row.cell(columns[BLOCK]) for row in body])[order] if BLOCK in columns else None,
        time=amounts(columns[TIME])[order] if TIME in columns else None,
    )


def _columns(table: Table, header: Row) -> tuple[dict[str, int], dict[str, int]]:
    known = {key_of(name): name for name in (*REQUIRED, CORRECTED, BLOCK, TIME)}
    columns: dict[str, int] = {}
    scores: dict[str, int] = {}
    for i, title in enumerate(header.cells):
        if named := _SCORE.fullmatch(title):
            found, name = scores, " ".join(named[1].split())
            name = name.lower() if name.lower() in ("never", "random") else name
        elif key_of(title) in known:
            found, name = columns, known[key_of(title)]
        else:
            continue
        if found.setdefault(name, i) != i:
            raise table.refusal(header, f"there are two columns named {title!r:.40}. Rename or remove one.")
    if missing := [name for name in REQUIRED if name not in columns]:
        needs = f"{', '.join(REQUIRED)}, and a score_NAME for each allocator"
        raise table.refusal(header, f"there is no column {missing[0]!r}. The file needs {needs}.")
    if not scores and (bare := [i for i, title in enumerate(header.cells) if key_of(title) == "score"]):
        scores["score"] = bare[0]
    if len(scores) > MAX_ALLOCATORS:
        raise table.refusal(header, f"there are {len(scores):,} score columns. Keep at most {MAX_ALLOCATORS}.")
    return columns, scores


def _check_cells(table: Table, header: Row, body: list[Row], used: list[int]) -> None:
    for row in body:
        for column in used:
            if not row.cell(column):
                raise table.refusal(row, f"{header.cell(column)} is empty. Fill it in, or remove the row.")


def _ordered(table: Table, body: list[Row], episodes: int, steps: int) -> tuple[Ints, Ints]:
    """Each row's episode, and the rows in order."""
    seen: dict[tuple[str, str], int] = {}
    keys = [(_whole(row.cell(episodes)), _whole(row.cell(steps))) for row in body]
    for row, key in zip(body, keys, strict=True):
        if seen.setdefault(key, row.line) != row.line:
            problem = f"step {key[1]!r:.40} of episode {key[0]!r:.40} is also in line {seen[key]}"
            raise table.refusal(row, f"{problem}. Keep one row for each step.")
    episode, names = _ranks([key[0] for key in keys]), [key[1] for key in keys]
    step = _ranks(names) if all(map(_PLAIN_NUMBER.fullmatch, names)) else np.arange(len(body))
    return episode, np.lexsort((step, episode))


def _whole(name: str) -> str:
    """Logs that were joined may write one number as 7 and as 7.0."""
    return name[:-2] if name.endswith(".0") and name[:-2].isdigit() else name


def _ranks(names: Sequence[str]) -> Ints:
    """Numbers go by size, and other names by where they first appear."""
    distinct = list(dict.fromkeys(names))
    if all(map(_PLAIN_NUMBER.fullmatch, distinct)):
        distinct.sort(key=lambda name: float(name.replace(",", ".")))
    rank = {name: i for i, name in enumerate(distinct)}
    return np.array([rank[name] for name in names], dtype=np.int64)


def _has_words(rows: list[Row], column: int) -> bool:
    return any(row.cell(column).casefold() in _TRUTHS for row in rows)


def _as_digit(cells: list[str], column: int) -> list[str]:
    return [*cells[:column], _TRUTHS.get(cells[column].casefold(), cells[column]), *cells[column + 1 :]]
