"""A folder of many runs that remembers its plan, so that the same command finishes what is missing."""

import contextlib
import hashlib
import json
import logging
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Literal, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from ...checkpoints.errors import InputError
from ...checkpoints.files import write_whole
from ...checkpoints.folders import PLAN, RUNS, slug
from ...runtime.reports.text import counted

BATCH_LOCK = ".batch.lock"

Policy = Literal["all", "none", "person"]
M = TypeVar("M", bound=BaseModel)


@contextlib.contextmanager
def batch_folder(name: str, plan: BaseModel, out: str | os.PathLike[str] | None) -> Iterator[Path]:
    """Lock and yield a plan's folder. The default is named after the plan, so the same command finds it again."""
    text = plan.model_dump_json(indent=2)
    named = folder_named_after(name, text)
    migrated = (place for place in default_folders(name) if _stored_plan(place) == json.loads(text))
    folder = Path(out) if out is not None else named if named.exists() else next(migrated, named)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        _check(folder, json.loads(text))
        lock = FileLock(folder / BATCH_LOCK, timeout=1).acquire()
    except Timeout:
        raise InputError(f"Another process is already working in {folder}. Wait for it, or stop it first.") from None
    except OSError as error:
        raise InputError(f"Cannot use the folder {folder}: {error.strerror}. Choose another.") from error
    with lock:
        write_whole(folder / PLAN, text.encode())
        yield folder


def folder_named_after(name: str, plan: str) -> Path:
    """Return the folder in `runs/` for a batch of this name and plan."""
    return RUNS / f"{slug(name)}-{hashlib.sha256(plan.encode()).hexdigest()[:8]}"


def default_folders(name: str) -> list[Path]:
    """Return the folders in `runs/` that batches of this name have been given."""
    return sorted(RUNS.glob(f"{slug(name)}-{'[0-9a-f]' * 8}"))


def announce_reuse(results: int, folder: Path) -> None:
    """Say that a batch does not play again what it has played before."""
    if results:
        notice = "Reusing %s from %s. To play afresh, give another --out."
        logging.getLogger("tickgraph").warning(notice, counted(results, "earlier result"), folder)


def policy_of(approve: object) -> Policy:
    """Return the policy that a plan records. A pause, a prompt and a function may all finish the same batch."""
    return "all" if approve == "all" else "none" if approve == "none" else "person"


def check_model_options(model: str | None, base_url: str | None, keys: Collection[str]) -> None:
    """Raise `InputError` unless the `--set` keys of a bench or a study are all settings of its `--model`."""
    for key in keys:
        if not key.startswith("model."):
            raise InputError(f"{key!r:.60} cannot be set. The workflows are fixed but for keys such as model.mode.")
        if key == "model.name":
            raise InputError("'model.name' cannot be set. Name the model with --model NAME.")
    if (base_url or keys) and model is None:
        raise InputError("--base-url and --set are for a model. Name it too, with --model NAME.")


def stored(kind: type[M], path: Path) -> M | None:
    """Return the result that is stored at a path, or None if it is missing or cannot be read."""
    try:
        return kind.model_validate_json(path.read_bytes())
    except (OSError, ValidationError):
        return None


def _stored_plan(folder: Path) -> dict[str, object]:
    try:
        return dict(json.loads((folder / PLAN).read_bytes()))
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
        return {}


def _check(folder: Path, plan: dict[str, object]) -> None:
    if not (folder / PLAN).exists():
        if any(not entry.name.startswith(".") for entry in folder.iterdir()):
            raise InputError(f"{folder} is not empty. Choose a folder of its own.")
        return
    earlier = _stored_plan(folder)
    if differing := [key for key in {**plan, **earlier} if earlier.get(key) != plan.get(key)]:
        raise InputError(
            f"{folder} holds other work, which is never overwritten: its {PLAN} differs in {differing[0]}. "
            "Repeat the command that began it, or choose another folder."
        )
