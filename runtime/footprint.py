"""What a user's code touches besides its own file: the local files that it reads, and the outside world.

A file is kept as a hash and never copied, since it may hold a secret. `audit.py` reports what the code does.
"""

import sys
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel

from ..checkpoints.errors import RunError
from .local_files import absolute, digest_of, is_local, local_imports


class ChangedFileError(RunError):
    """A file that the run's code has used is no longer as it was."""


class Footprint(BaseModel):
    """The files that one file of code has used, and whether it has reached outside. It is stored with the run."""

    folder: str
    """The working folder in which the code began, which relative paths are from."""
    read: dict[str, str] = {}
    """The digest of each file that it has imported, read or looked for, and of each folder that it has listed."""
    databases: dict[str, str] = {}
    """The digest of each SQLite file. Opening one may or may not write it, so a change stops no run."""
    reaches_out: bool = False
    """Whether it has opened a connection or started a program, whose cost the run cannot know."""

    def check(self) -> None:
        """Raise `ChangedFileError`, naming the file, unless all that was read is still the same."""
        for path, expected in list(self.read.items()):
            if digest_of(path) != expected:
                raise self.changed(path)

    def changed(self, path: str) -> ChangedFileError:
        """Return the error that says how a file differs from the one that the code used, and what to do."""
        where = Path(self.folder, path)
        if not digest_of(path):
            what = f"{where} is missing, and this run's code used it"
        elif not self.read[path]:
            what = f"{where} was not there when this run's code looked for it, and now it is"
        else:
            what = f"{'The list of files in ' * path.endswith('/')}{where} has changed since this run's code used it"
        elsewhere = f", and work in {self.folder}" if where != Path(path).absolute() else ""
        return ChangedFileError(f"{what}. Nothing is lost. Put it back as it was{elsewhere}, or start a new run.")


class Watcher:
    """Keeps the footprint of one file of code up to date while that code runs."""

    def __init__(self, path: str, footprint: Footprint | None = None) -> None:
        self.path, self.home = path, Path(path).parent
        self.footprint = footprint or Footprint(folder=str(Path.cwd()))
        self.listeners: list[Callable[[], None]] = []
        """The callbacks that store the footprint, one for each run that is using the code."""
        self.afterwards: Callable[[], None] = lambda: None
        """Stores it if the code overwrites one of its inputs when no run is listening, as at exit."""
        self._own_files: set[str] = set()
        self._written: set[str] = set()
        """The files that the code writes. They are its output or its memory, so they may differ."""
        self._violation: ChangedFileError | None = None
        self._unsaved = False

    def note_imports(self, source: str) -> None:
        """Record the modules beside the file that it imports anywhere, so that a late import is covered too."""
        for path in local_imports(self.path, source):
            self.note_read(path)

    def note_read(self, path: str) -> None:
        """Record a file that the code opens. Raise `ChangedFileError` if the run knows it to have been otherwise."""
        if absolute(path) in self._written:
            self._own_files.add(absolute(path))
        elif self._is_local(path):
            footprint, found = self.footprint, digest_of(path)
            if found != footprint.read.get(path, found) and self.listeners:
                self._violation = footprint.changed(path)
                raise self._violation
            if path not in footprint.read and (found or self._is_rightly_absent(path)):
                footprint.read[path], self._unsaved = found, True

    def note_listing(self, folder: str) -> None:
        """Record a folder that the code lists, unless it is one in which other things come and go."""
        outputs = (str(Path(path).parent) for path in self._written.copy())  # other threads may be adding to it
        busy = [str(self.home), *map(absolute, sys.path), absolute("."), *outputs]
        if absolute(folder) not in busy:
            self.note_read(f"{folder.rstrip('/')}/")

    def note_write(self, path: str, *, reads: bool = False) -> None:
        """Record a file that the code writes, which is then no input. If it `reads` it too, the file holds state."""
        if not self._is_local(path):
            return
        path, read = absolute(path), self.footprint.read
        inputs = [] if path in self._written else [n for n in [*read] if absolute(n) in (path, str(Path(path).parent))]
        self._written.add(path)
        if reads or any(absolute(name) == path for name in inputs):
            self._own_files.add(path)
        for name in inputs:
            read.pop(name, None)
        if inputs:  # at once, or a kill after the write would leave a run that blames the file
            self._save() if self.listeners else self.afterwards()

    def note_database(self, path: str) -> None:
        """Record a local SQLite file that the code opens, with its digest as it is now."""
        if path not in self.footprint.databases and self._is_local(path):
            self.footprint.databases[path], self._unsaved = digest_of(path), True

    def note_outside_contact(self) -> None:
        """Record that the code has opened a connection or started a program."""
        if not self.footprint.reaches_out:
            self.footprint.reaches_out = True
            self._save()

    def own_file(self) -> str | None:
        """Return a file in which the code keeps state: one that it both reads and changes."""
        databases = self.footprint.databases
        for path in [path for path, digest in [*databases.items()] if digest_of(path) != digest]:
            del databases[path]
            self._own_files.add(absolute(path))
            self._save()
        return next((path for path in sorted(self._own_files) if Path(path).exists()), None)

    def settle(self) -> None:
        """Store the footprint before the code's work counts. Raise `ChangedFileError` if it met a changed file."""
        if self._unsaved:
            self._save()
        if self._violation:
            raise self._violation

    def is_misplaced(self, error: BaseException) -> bool:
        """Return whether an error of the code comes of where it runs, so that a stop and a resume can mend it."""
        return isinstance(error, ImportError) or (self._has_moved() and isinstance(error, FileNotFoundError))

    def _has_moved(self) -> bool:
        return not self.home.is_dir() or self.footprint.folder != str(Path.cwd())

    def _is_rightly_absent(self, path: str) -> bool:
        return not (self._has_moved() or Path(path).exists() or path.endswith(".py"))

    def _is_local(self, path: str) -> bool:
        return absolute(path) != self.path and is_local(path, self.home)

    def _save(self) -> None:
        self._unsaved = False
        for listener in list(self.listeners):
            listener()
