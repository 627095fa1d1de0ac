"""Decides whether a run that a sweep or an exam has already begun is the run that it would play now."""

import contextlib
import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from ...checkpoints.errors import DamagedRunError
from ...checkpoints.formats import first_format
from ...checkpoints.runfile import FILE_NAME, RunFile, reading, writing
from ...runtime.installed import workflow_of
from ...runtime.kept_code import PROGRAM_DATA, stored_footprints
from ...runtime.local_files import digest_of
from ...runtime.models.wording import WORDING
from ...runtime.reports.stakes import all_code
from ...runtime.reports.text import counted
from ..analysis import analysis_of
from .results import delete_result

REPLACED = "replaced"
"""The folder, within an arm's or a task's, to which outdated runs are moved."""


def set_aside_outdated(runs: Iterable[Path], why: Callable[[Path, RunFile], str | None]) -> None:
    """Move away each run for which `why` gives a reason, and say so. None is deleted."""
    reasons: Counter[str] = Counter()
    stamp = time.strftime("%Y%m%d-%H%M%S")
    for run in runs:
        if reason := _reason(run, why):
            with writing(run):  # it refuses a run that another process is playing
                delete_result(run)
            (run.parent / REPLACED).mkdir(exist_ok=True)
            earlier = len(list((run.parent / REPLACED).glob(f"{run.name}-{stamp}*")))
            run.rename(run.parent / REPLACED / f"{run.name}-{stamp}{f'-{earlier + 1}' if earlier else ''}")
            reasons[reason] += 1
    for reason, count in reasons.items():
        notice = "Playing %s again, because %s. The earlier ones are kept beside them, in `%s`."
        logging.getLogger("tickgraph").warning(notice, counted(count, "run"), reason, REPLACED)


def announce_other_addresses(runs: Iterable[Path], address: str | None) -> None:
    """Say so if reused results came from another address than the one that the user has now named."""
    others = set()
    for run in runs if address else ():
        with contextlib.suppress(DamagedRunError), reading(run) as file:
            others |= {file.fact("last_url")} - {address, None}
    if others:
        notice = "Reused results came from %s. If %s serves another model under the same name, give another --out."
        logging.getLogger("tickgraph").warning(notice, ", ".join(sorted(others)), address)


def announce_other_wording(runs: Iterable[Path]) -> None:
    """Say so if runs are about to join some whose prompts were worded by a version that kept no record of them."""
    for run in runs:
        with contextlib.suppress(DamagedRunError), reading(run) as file:
            if first_format(file) == 1 and file.rows("select 1 from model_calls limit 1"):
                notice = "Reused results such as %s had longer prompts than new runs get. To match, give another --out."
                logging.getLogger("tickgraph").warning(notice, run)
                return


def why_outdated(file: RunFile, wording: Mapping[str, str]) -> str | None:
    """Return which file, words or rules a run used that it would not use now. `wording` is what it would have today."""
    return _changed_file(file) or _changed_by_us(file, wording)


def _reason(run: Path, why: Callable[[Path, RunFile], str | None]) -> str | None:
    if not (run / FILE_NAME).exists():
        return None
    try:
        with reading(run) as file:
            return why(run, file)
    except DamagedRunError:
        return None  # playing it says so


def _changed_file(file: RunFile) -> str | None:
    used = dict(file.fact(PROGRAM_DATA) or {})
    for footprint in stored_footprints(file).values():
        used |= footprint.read | footprint.databases
    changed = (path for path, digest in used.items() if digest is not None and digest_of(path) != digest)
    return next((f"{path} has changed" for path in changed), None)


def _changed_by_us(file: RunFile, wording: Mapping[str, str]) -> str | None:
    if (kept := file.fact(WORDING)) and any(kept.get(name, text) != text for name, text in wording.items()):
        return "this version words a prompt or a tool differently"
    if first_format(file) == 1 and all_code(file):
        return "an earlier version kept no record of the files that the scenario's code used"
    return analysis_of(workflow_of(file)).why_outdated(file)
