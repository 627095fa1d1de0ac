"""Holds a run to the code that it began with, and records what that code does behind the run's back."""

import contextlib
import logging
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from ..checkpoints.errors import TickgraphError
from ..checkpoints.formats import first_format
from ..checkpoints.journal import UNMETERED
from ..checkpoints.runfile import RunFile, damaged, writing
from .code import Code, is_freshly_loaded
from .footprint import Footprint
from .local_files import digest_of, local_imports
from .seats.program import Program
from .trust import CodeFile

FOOTPRINTS = "footprints"
"""The fact that holds a `Footprint` for each `Code.key`."""
PROGRAM_DATA = "program_data"
"""The fact that holds the digest of each other file that a program's command names, or None if it writes that."""

_FOOTPRINTS = TypeAdapter(dict[str, Footprint])


def stored_code(scenario: object) -> list[Code]:
    """Return every file of code that stands anywhere in a scenario's JSON, running none."""
    shape = {"path": str, "source": str}
    found = (each for each in _objects_in(scenario) if {key: type(part) for key, part in each.items()} == shape)
    return list(dict.fromkeys(Code(**each) for each in found))


def stored_programs(scenario: object) -> list[Program]:
    """Return every program that stands anywhere in a scenario's JSON, starting none."""
    programs = []
    for each in _objects_in(scenario):
        if each.keys() == Program.model_fields.keys():
            with contextlib.suppress(ValidationError):  # no seat would accept it either
                programs.append(Program.model_validate(each))
    return programs


def _objects_in(scenario: object) -> Iterator[dict[str, Any]]:
    queue = [scenario]
    for value in queue:
        if isinstance(value, dict):
            yield value
        if isinstance(value, dict | list):
            parts = value.values() if isinstance(value, dict) else value
            queue += [part for part in parts if isinstance(part, dict | list)]


def stored_footprints(file: RunFile) -> dict[str, Footprint]:
    """Return the footprints that a run has stored, by `Code.key`."""
    try:
        return _FOOTPRINTS.validate_python(file.fact(FOOTPRINTS) or {})
    except ValidationError as error:
        raise damaged(file.path, "its record of the files that its code used cannot be read") from error


def executed_files(code: Code, footprint: Footprint | None) -> list[CodeFile]:
    """Return what running this code would execute: its own file, and the local modules that it imports.

    The run's record does not settle which those are, since its author could leave one out.
    """
    modules = {path: digest_of(path) for path in local_imports(code.path, code.source)}
    modules |= {path: digest for path, digest in (footprint.read if footprint else {}).items() if path.endswith(".py")}
    return [CodeFile(path=path, sha256=digest) for path, digest in ({code.path: code.sha256} | modules).items()]


def restore(file: RunFile, codes: Iterable[Code]) -> None:
    """Get a stored run's code ready to load. Raise `ChangedFileError` if a file that it used is not as it was."""
    footprints = stored_footprints(file)
    for code in codes:
        if (footprint := footprints.get(code.key)) and not is_freshly_loaded(code):
            footprint.check()
        elif footprint is None and first_format(file) == 1:
            _warn_of_later_edits(code, file.fact("created") or 0)
        code.loaded(footprint)


def _warn_of_later_edits(code: Code, created: float) -> None:
    """Warn of modules saved after the run began. Format 1 has no footprints, so a file's time is all there is."""
    for path in local_imports(code.path, code.source):
        if Path(path).stat().st_mtime > created:
            notice = "%s was saved after this run began, by a version that kept no record of it. It may have changed."
            logging.getLogger("tickgraph").warning(notice, path)


def lost_state(file: RunFile) -> str | None:
    """Return why the run may differ from one that was never interrupted, if it may."""
    holder, restarted = file.fact("own_state"), file.fact("restarted_at")
    if holder is None or restarted is None:
        return None
    return (
        f"This run cannot promise the digest of an uninterrupted one. Its code keeps state of its own ({holder}), "
        f"which the run file does not hold, and it was started again in tick {restarted:,}. "
        "Keep what must last in `memory`, or in a Slot."
    )


class CodeKeeper:
    """Stores the footprints of a run's code as they grow, and notices state that a resume would lose."""

    def __init__(self, file: RunFile, codes: Iterable[Code]) -> None:
        self._file, self._folder = file, file.folder.absolute()
        self._loaded = [code.loaded() for code in codes]
        self._has_warned = False

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        """Store the footprints now, and again whenever they grow during the block."""
        for loaded in self._loaded:
            if loaded.module is None and not loaded.watcher.footprint.read:
                loaded.watcher.note_imports(loaded.code.source)  # an own agent is loaded only at its first turn
            loaded.watcher.listeners.append(self._store)
        try:
            self._store()
            yield
        finally:
            for loaded in self._loaded:
                loaded.watcher.listeners.remove(self._store)
                loaded.watcher.afterwards = self._store_afterwards

    def begin(self, tick: int, *, has_played: bool) -> None:
        """Note that the code plays from `tick` on. If the run `has_played`, state that was in memory is gone."""
        afresh = [loaded for loaded in self._loaded if loaded.paused_run is None]
        if has_played and afresh and self._file.fact("restarted_at") is None:
            self._file.set_facts(restarted_at=tick)
        for loaded in self._loaded:
            loaded.paused_run = None
        self._warn_of_lost_state()

    def pause(self) -> None:
        """Let this process keep the code's state, in case it is the one that resumes the run."""
        for loaded in self._loaded:
            loaded.paused_run = progress_marker(self._file)

    def settle(self) -> None:
        """Store what the code has used so far. Raise `ChangedFileError` if it has met a changed file."""
        for loaded in self._loaded:
            loaded.watcher.settle()

    def look_for_state(self) -> None:
        """Record the first sign that the code remembers something in a variable or a file of its own."""
        files = [loaded.watcher.own_file() for loaded in self._loaded]
        if not self._loaded or self._file.fact("own_state"):
            return
        variables = (loaded.changed_variable() or loaded.callers_module() for loaded in self._loaded)
        if holder := next(filter(None, chain(files, variables)), None):
            self._file.set_facts(own_state=holder)
            self._warn_of_lost_state()

    def _warn_of_lost_state(self) -> None:
        if not self._has_warned and (reason := lost_state(self._file)):
            logging.getLogger("tickgraph").warning(reason)
            self._has_warned = True

    def _store_afterwards(self) -> None:
        with contextlib.suppress(TickgraphError), writing(self._folder) as self._file:
            self._store()
            self._file.set_facts(own_state=self._file.fact("own_state") or "a file that it writes at exit")

    def _store(self) -> None:
        if not self._loaded:
            return
        footprints = {}
        for loaded in self._loaded:
            footprint = loaded.watcher.footprint  # other turns may be adding to it
            copies = {"read": footprint.read.copy(), "databases": footprint.databases.copy()}
            footprints[loaded.code.key] = footprint.model_copy(update=copies)
            _trust_imports(loaded.code, copies["read"])
        outward = [loaded.code.path for loaded in self._loaded if loaded.watcher.footprint.reaches_out]
        # A full disk must not look like the code's own failure. The tick's next write reports it.
        with contextlib.suppress(sqlite3.Error), self._file.transaction():
            self._file.set_facts(
                **{FOOTPRINTS: _FOOTPRINTS.dump_python(stored_footprints(self._file) | footprints, mode="json")}
            )
            if outward:
                self._file.set_facts(**{UNMETERED: outward})


def _trust_imports(code: Code, read: Mapping[str, str]) -> None:
    """Trust the modules that trusted code has imported, so that the run's next resume need not ask."""
    modules = {path: digest for path, digest in read.items() if path.endswith(".py")}
    for path, digest in (modules | {code.path: code.sha256}).items():
        CodeFile(path=path, sha256=digest).remember()


def progress_marker(file: RunFile) -> object:
    """Return a value that is the same only for the same run, as long as no process has played it further."""
    progress = file.rows("select (select count(*) from trace), (select count(*) from incidents)")
    return str(file.path.resolve()), file.fact("created"), *progress
