"""A run's SQLite file: creating it, opening it, and saying plainly what is wrong when it fails."""

import contextlib
import gzip
import json
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import FileLock, Timeout

from . import readonly
from .errors import DamagedRunError, InputError, RunError, TickgraphError
from .first_lab import is_first_lab_run
from .formats import FORMAT_VERSION, present_as_current, schema, upgrade
from .wal import NO_AUTOMATIC_CHECKPOINTS, Checkpointer

if TYPE_CHECKING:
    from sqlite_utils import Database

FILE_NAME = "run.db"
BUSY_SECONDS = 30
OLDEST_SQLITE = (3, 33, 0)

_APPLICATION_ID = 0x5449434B
_LOCK_NAME = ".lock"
_DRAFT_NAME = ".draft.db"
_QUICK_CHECK_LIMIT = 32 * 2**20
_UNREADABLE = (zlib.error, gzip.BadGzipFile, EOFError)


class RunFile:
    """An open run file. It has one connection, which the threads of a tick share."""

    def __init__(self, path: Path, options: str = "") -> None:
        _check_sqlite()
        self.path = path
        self.folder = path.parent
        address = f"{path.absolute().as_uri()}?{options}"
        self.connection = sqlite3.connect(address, uri=True, timeout=BUSY_SECONDS, check_same_thread=False)
        self.connection.execute(NO_AUTOMATIC_CHECKPOINTS)
        self._lock = threading.RLock()
        self._checkpointer: Checkpointer | None = None
        self._unwritten: list[tuple[str, Sequence[object]]] = []
        self.longest_wait = 0.0
        """Seconds for which another program has kept a write waiting."""
        self.on_close = contextlib.ExitStack()
        self.is_held = False
        """Whether this process has the run to itself, and so need not ask whether another is playing it."""

    @cached_property
    def _db(self) -> "Database":
        from sqlite_utils import Database  # it loads pandas where that is installed, which readers are spared

        return Database(self.connection, execute_plugins=False, recursive_triggers=False)

    @contextlib.contextmanager
    def transaction(self) -> Iterator["Database"]:
        """Yield the database for a block of writes that commit together. A transaction inside another is part of it.

        It takes the write lock at once, since only then does SQLite wait for other writers.
        """
        with self._lock:
            if self.connection.in_transaction:
                yield self._db
                return
            db, began = self._db, time.perf_counter()
            self.connection.execute("begin immediate")
            self.longest_wait = max(self.longest_wait, time.perf_counter() - began)
            with self.connection:
                while self._unwritten:
                    self.connection.execute(*self._unwritten.pop(0))
                yield db
            if self._checkpointer:
                self._checkpointer.fold_if_due()

    def write_later(self, sql: str, parameters: Sequence[object] = ()) -> None:
        """Make a write that is not worth a commit of its own with the next transaction. A crash may lose it."""
        self._unwritten.append((sql, parameters))

    @contextlib.contextmanager
    def durably(self) -> Iterator[None]:
        """Make the block's commits survive a power cut. Others only survive a crash, since a resume can redo them."""
        with self._lock:
            if self.connection.in_transaction:  # SQLite cannot change the setting now, so the opener has chosen
                yield
                return
            ((usual,),) = self.rows("pragma synchronous")
            self.connection.execute("pragma synchronous = full")
            self.connection.execute("pragma fullfsync = on")  # on macOS, a plain fsync stops at the drive's cache
            try:
                yield
            finally:
                self.connection.execute(f"pragma synchronous = {usual}")
                self.connection.execute("pragma fullfsync = off")

    def run_script(self, script: str) -> None:
        """Execute statements that each end a line. Unlike `executescript`, this keeps a transaction open."""
        statement = ""
        with self.transaction():
            for line in script.splitlines(keepends=True):
                if sqlite3.complete_statement(statement := statement + line):
                    self.connection.execute(statement)
                    statement = ""
            self.connection.execute(statement)

    def rows(self, sql: str, parameters: Sequence[object] = ()) -> list[Any]:
        """Return the rows of a query, each as a tuple. `parameters` fill its question marks."""
        with self._lock:
            return self.connection.execute(sql, parameters).fetchall()

    def stream(self, sql: str, parameters: Sequence[object] = ()) -> Iterator[Any]:
        """Return a query's rows one by one, for reading more than fits in memory while no tick is running."""
        return self.connection.execute(sql, parameters)

    def copy_rows(self, source: "RunFile", table: str, where: str = "true", *, into: str | None = None) -> None:
        """Copy the rows of another run's table for which the SQL `where` holds."""
        names = [f'"{name}"' for (name,) in source.rows("select name from pragma_table_info(?)", [table])]
        rows, marks = source.stream(f'select * from "{table}" where {where}'), ", ".join("?" * len(names))
        with self.transaction() as db:
            db.conn.executemany(f'replace into "{into or table}" ({", ".join(names)}) values ({marks})', rows)

    def fact(self, key: str) -> Any:
        """Return one of the JSON values that describe the run as a whole, or None if it is not set."""
        rows = self.rows("select value from run where key = ?", [key])
        try:
            return json.loads(rows[0][0]) if rows else None
        except ValueError as error:
            raise damaged(self.path, f"its {key} cannot be read") from error

    def set_facts(self, **facts: object) -> None:
        """Store each keyword's value as a fact about the run, in one transaction."""
        with self.transaction() as db:
            for key, value in facts.items():
                db.execute("replace into run values (?, ?)", [key, json.dumps(value)])

    def check(self, *, thorough: bool = False) -> None:
        """Raise `DamagedRunError` if SQLite finds a bad page.

        Unless `thorough`, a large file is not checked, so that a resume stays quick.
        """
        if thorough or self.path.stat().st_size <= _QUICK_CHECK_LIMIT:
            (verdict,), *_ = self.rows("pragma integrity_check(1)" if thorough else "pragma quick_check(1)")
            if verdict != "ok":
                raise damaged(self.path, verdict.splitlines()[-1])

    def hold(self) -> None:
        """Take charge of the file and its log, as the one process that plays the run."""
        self.is_held = True
        self.connection.execute("pragma synchronous = normal")
        self._checkpointer = Checkpointer(self.connection, self.path)
        self.on_close.callback(self._checkpointer.close)

    def trim_wal(self) -> None:
        """Empty SQLite's log if it has grown large, as it does when readers overlap. This waits briefly for them."""
        with self._lock:
            if self._checkpointer:
                self._checkpointer.restart_if_large()


@contextlib.contextmanager
def reading(folder: Path, *, untouched: bool = False) -> Iterator[RunFile]:
    """Open a run for reading, as of one moment. This never blocks a process that is running it.

    The last reader to leave folds the log that a crash left into the file, unless the file is to stay `untouched`. A
    reader that may not write there sees every tick of that log too, or gets an error that names what it cannot read.
    """
    path = folder / FILE_NAME
    with _explaining(path), contextlib.ExitStack() as stack:
        try:
            file = _opened(path, options := readonly.options_for(path, untouched=untouched))
        except sqlite3.OperationalError as error:
            file = _opened(path, options := readonly.options_after(error, path))
        stack.enter_context(contextlib.closing(file.connection))
        if options == readonly.UNLOCKED:
            stack.enter_context(readonly.unchanged(path))
            # The first connection has checked the format, and sees nothing of the log.
            file = RunFile(path, readonly.WITH_LOG if readonly.has_log(path) else options)
            stack.enter_context(contextlib.closing(file.connection))
            file.connection.execute(readonly.INDEX_LOG_IN_MEMORY)
            present_as_current(file)
        if is_first_lab_run(file):  # too much has changed for views, so a copy in memory is migrated
            copy = stack.enter_context(contextlib.closing(sqlite3.connect(":memory:", check_same_thread=False)))
            file.connection.backup(copy)
            file.connection = copy
            upgrade(file)
        file.connection.execute("pragma query_only = on")
        file.connection.execute("begin")
        yield file


@contextlib.contextmanager
def writing(folder: Path, create: Callable[[RunFile], None] | None = None) -> Iterator[RunFile]:
    """Open a run for this process alone. With `create`, which fills in the new file, the run must not exist yet."""
    path = folder / FILE_NAME
    if create:
        _check_sqlite()
        _claim(folder)
    with _explaining(path), _locked(folder):
        if create:
            _claim(folder)
            _create(path, create)
        file = _opened(path)
        with contextlib.closing(file.connection), file.on_close:
            file.hold()
            file.check()
            if is_first_lab_run(file):
                upgrade(file)
            yield file


def is_live(folder: Path, lock: str = _LOCK_NAME) -> bool:
    """Return whether some process holds a folder's lock, by default a run's. It is freed however a process ends."""
    try:
        (folder / lock).stat()  # to try a lock that nobody has made would leave its file behind
        with FileLock(folder / lock, timeout=0.05, poll_interval=0.005):  # another caller may be asking too
            return False
    except Timeout:
        return True
    except OSError:
        return False


def damaged(path: Path, cause: object) -> DamagedRunError:
    """Return the error that says that a run file is damaged, why, and what to do."""
    return DamagedRunError(f"{path} is damaged: {cause}. Restore it from a copy, or run its scenario again.")


def explain(error: BaseException, path: Path) -> TickgraphError | None:
    """Return an error that tells the user what a failure of storage means, or None if this is no such failure."""
    kept = "Nothing committed is lost."
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return RunError(f"Another program kept {path} locked for {BUSY_SECONDS} s. {kept} Close it, then resume.")
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return RunError(f"Cannot write {path}: the disk is full or failing ({error}). {kept} Free space, then resume.")
    if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
        return RunError(f"Cannot use {path}: {error}. Check the permissions of the file and its folder.")
    if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or isinstance(error, _UNREADABLE):
        return damaged(path, error)
    if isinstance(error, sqlite3.OperationalError) and str(error).startswith(("no such", "Could not decode")):
        return damaged(path, error)
    if isinstance(error, OSError) and error.strerror:
        return RunError(f"Cannot write in {path.parent}: {error.strerror}. {kept} Put that right, then resume.")
    return None


@cache
def _check_sqlite() -> None:
    """Raise `InputError` if the SQLite that this Python was built with cannot run our SQL."""
    with contextlib.closing(sqlite3.connect(":memory:")) as probe:
        try:
            has_json = bool(probe.execute("select json('1')").fetchall())
        except sqlite3.OperationalError:
            has_json = False
    if sqlite3.sqlite_version_info < OLDEST_SQLITE or not has_json:
        needed, found = ".".join(map(str, OLDEST_SQLITE)), sqlite3.sqlite_version + ", without them" * (not has_json)
        raise InputError(
            f"tickgraph needs SQLite {needed} or later, with its JSON functions. This Python has {found}. "
            "Use a Python that brings its own, such as one from uv or conda."
        )


@contextlib.contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError, *_UNREADABLE) as error:
        if explained := explain(error, path):
            raise explained from error
        raise


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    lock = FileLock(folder / _LOCK_NAME, timeout=0.5, thread_local=False)  # `is_live` holds it for an instant
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another process is already running {folder}. Wait for it, or stop it first.") from None
    try:
        yield
    finally:
        lock.release()


def _claim(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        names = {entry.name for entry in folder.iterdir()}
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}. Choose another.") from error
    if FILE_NAME in names:
        raise InputError(f"{folder} already holds a run, which is never overwritten. Resume it, or choose another.")
    if any(not name.startswith(".") for name in names):
        raise InputError(f"{folder} is not empty. A run needs a folder of its own.")


def _create(path: Path, fill: Callable[[RunFile], None]) -> None:
    """Build the file under a draft name and then rename it, so that a crash leaves a run that resumes, or none."""
    draft = path.with_name(_DRAFT_NAME)
    for leftover in path.parent.glob(f"{_DRAFT_NAME}*"):
        leftover.unlink()
    try:
        file = RunFile(draft)
        with contextlib.closing(file.connection):
            with file.transaction() as db:
                db.execute(f"pragma application_id = {_APPLICATION_ID}")
                db.execute(f"pragma user_version = {FORMAT_VERSION}")
                file.run_script(schema())
                fill(file)
            file.connection.execute("pragma journal_mode = wal")
    except sqlite3.OperationalError as error:
        draft.unlink(missing_ok=True)
        raise RunError(
            f"Cannot create {path}: {error}. Check the free space and permissions, and run again."
        ) from error
    draft.rename(path)


def _opened(path: Path, options: str = "") -> RunFile:
    if not path.is_file():
        raise InputError(f"There is no run in {path.parent}: it has no {FILE_NAME}.")
    with contextlib.ExitStack() as on_failure:
        file = RunFile(path, options)
        on_failure.callback(file.connection.close)
        ((application, version),) = file.rows("select * from pragma_application_id, pragma_user_version")
        if application != _APPLICATION_ID or version < 1:
            raise damaged(path, "it is empty, or not a tickgraph run file")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {version}, and this tickgraph reads up to {FORMAT_VERSION}. "
                "Upgrade tickgraph to open it."
            )
        present_as_current(file)
        on_failure.pop_all()
    return file
