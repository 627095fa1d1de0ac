"""Where runs live, and how a user names one."""

import os
import re
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path

from .errors import InputError, TickgraphError
from .runfile import FILE_NAME, reading

RUNS = Path("runs")
PLAN = "plan.json"
"""The file that marks the folder of a sweep, an exam, a bench or a study."""

Progress = Callable[[Path, int, int], None]
"""Called with the folder being worked in, the work done and the work planned: a run's ticks, or a batch's runs."""


def slug(name: str) -> str:
    """Return a name in a form that is safe and short enough for a folder."""
    return re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-")[:40] or "run"


def new_folder(name: str) -> Path:
    """Create and return a fresh folder in `runs/`, which no other process can also be given."""
    stem = f"{slug(name)}-{time.strftime('%Y%m%d-%H%M%S')}"
    try:
        RUNS.mkdir(exist_ok=True)
        for attempt in count(1):
            folder = RUNS / (stem if attempt == 1 else f"{stem}-{attempt}")
            try:
                folder.mkdir()
                break
            except FileExistsError:
                continue
    except OSError as error:
        raise InputError(f"Cannot make a folder in {RUNS.absolute()}: {error.strerror}. Choose another.") from error
    return folder


def run_folders(directory: Path) -> list[Path]:
    """Return the folders of the runs directly in a directory, oldest first."""
    return sorted((path.parent for path in directory.glob(f"*/{FILE_NAME}")), key=lambda f: (created(f), f.name))


def find_run(reference: str | os.PathLike[str]) -> Path:
    """Return the folder of the run that a path, a name in `runs/` or `latest` refers to, or raise `InputError`."""
    given = Path(reference)
    for folder in (given, RUNS / given, *([given.parent] if given.name == FILE_NAME else [])):
        if os.path.isfile(folder / FILE_NAME):  # noqa: PTH113 - unlike Path.is_file, this raises for no name
            return folder
    for folder in (given, RUNS / given):
        if os.path.isfile(folder / PLAN):  # noqa: PTH113
            raise InputError(
                f"{folder} holds many runs. To resume them, repeat the command that began it. "
                f"To pick one: tickgraph list {folder}"
            )
    if str(given) == "latest":
        if folders := run_folders(RUNS):
            return folders[-1]
        raise InputError(f"There is no run in {RUNS.absolute()} yet. Start one with: tickgraph run")
    raise InputError(f"There is no run at {given}, or by that name in {RUNS}/. To see them all: tickgraph list")


def created(folder: Path) -> float:
    """Return when the run in a folder began."""
    try:
        with reading(folder, untouched=True) as file:
            return float(file.fact("created"))
    except (TickgraphError, TypeError, ValueError):
        return folder.stat().st_mtime
