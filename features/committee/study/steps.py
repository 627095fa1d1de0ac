"""The decisions of any agent, in any field, and the file that holds them."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

from ....checkpoints.errors import InputError
from ....runtime.tables.numerals import Mark
from ....runtime.tables.reading import Row, Table, key_of, read_table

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
        """The number of steps in each episode."""
        return np.bincount(self.episode)

    @cached_property
    def starts(self) -> Ints:
        """The first row of each episode."""
        return np.cumsum(self.lengths) - self.lengths

    @cached_property
    def place(self) -> Ints:
        """Each row's place within its episode, from 0."""
        return np.arange(len(self.episode)) - self.starts[self.episode]

    def totals(self, column: Floats) -> Floats:
        """Return the column's sum for each episode."""
        return np.add.reduceat(column, self.starts)


def read_steps(path: str | os.PathLike[str], decimal: Mark | None = None) -> Steps:
    """Return the steps in a review log, or raise an `InputError` that names the line at fault."""
    table = read_table(path)
    header, body = table.split_at_header(["episode", "step"])
    columns, scores = _columns(table, header)
    if not 0 < len(body) <= MAX_STEPS:
        raise InputError(f"{table.name} has {len(body):,} steps. Give it from 1 to {MAX_STEPS:,}, one in each row.")
    for row, column in product(body, [*columns.values(), *scores.values()]):
        if not row.cell(column):
            raise table.refusal(row, f"{header.cell(column)} is empty. Fill it in, or remove the row.")

    def numbers(column: int, fits: Callable[[float], bool], wanted: str) -> Floats:
        values = table.numbers(body, column, decimal, synonyms=_TRUTHS)
        for row, value in zip(body, values, strict=True):
            if value is None or not fits(value):
                raise table.refusal(row, f"{header.cell(column)} is {row.cell(column)!r:.40}. Write {wanted}.")
        return np.array(values, dtype=np.float64)

    def amounts(column: int) -> Floats:
        return numbers(column, lambda value: abs(value) <= MAX_SIZE, "a number")

    episode, order = _ordered(table, body, columns["episode"], columns["step"])
    confidence = numbers(
        columns["confidence"], lambda p: 0 <= round(p, 12) <= 1, "a chance from 0 to 1, as 0.85 or 85%"
    )
    return Steps(
        episode=episode[order],
        confidence=confidence[order].clip(0, 1),
        correct=numbers(columns["correct"], lambda value: value in (0, 1), "1 or 0")[order],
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


def _ordered(table: Table, body: list[Row], episodes: int, steps: int) -> tuple[Ints, Ints]:
    """Return each row's episode, and the rows in order."""
    seen: dict[tuple[str, str], int] = {}
    keys = [(_without_point_zero(row.cell(episodes)), _without_point_zero(row.cell(steps))) for row in body]
    for row, key in zip(body, keys, strict=True):
        if seen.setdefault(key, row.line) != row.line:
            problem = f"step {key[1]!r:.40} of episode {key[0]!r:.40} is also in line {seen[key]}"
            raise table.refusal(row, f"{problem}. Keep one row for each step.")
    episode, names = _ranks([key[0] for key in keys]), [key[1] for key in keys]
    step = _ranks(names) if all(map(_PLAIN_NUMBER.fullmatch, names)) else np.arange(len(body))
    return episode, np.lexsort((step, episode))


def _without_point_zero(name: str) -> str:
    """Logs that were joined may write one number as 7 and as 7.0."""
    return name[:-2] if name.endswith(".0") and name[:-2].isdigit() else name


def _ranks(names: Sequence[str]) -> Ints:
    """Numbers go by size, and other names by where they first appear."""
    distinct = list(dict.fromkeys(names))
    if all(map(_PLAIN_NUMBER.fullmatch, distinct)):
        distinct.sort(key=lambda name: float(name.replace(",", ".")))
    rank = {name: i for i, name in enumerate(distinct)}
    return np.array([rank[name] for name in names], dtype=np.int64)
