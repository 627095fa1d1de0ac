"""Resumes runs in child processes, so that no scenario's code, crash or CPU time is ever the viewer's."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ..checkpoints.errors import TickgraphError
from ..checkpoints.runfile import RunFile, is_live, reading
from ..runtime.reports.summary import FINISHED, RunSummary, summarise

POLL_SECONDS = 0.25
GRACE_SECONDS = 5
_DONE, _BAD_INPUT, _WAITING = 0, 2, 3


@dataclass
class ResumeJob:
    """What the viewer is doing to resume one run, and how its last try ended."""

    phase: Literal["idle", "elsewhere", "running"] = "idle"
    """`elsewhere` while another process has the run, and has not yet acted on the answer."""
    failure: str | None = None
    failed_at: int = 0
    """The ticks committed when it failed. Once there are more, someone has put it right."""
    turn: threading.Lock = field(default_factory=threading.Lock)
    child: subprocess.Popen[bytes] | None = None

    def failure_of(self, run: RunSummary) -> str | None:
        """Return why the viewer could not resume the run, unless the run has its own error or has since gone on."""
        return self.failure if run.ticks <= self.failed_at and not run.error else None


def obstacle_to_resuming(file: RunFile) -> str | None:
    """Return why the viewer cannot resume this run, as it reads after "because", or None."""
    if file.fact("python_models"):
        return "its model was made in Python. Call tickgraph.resume there, and pass the model again."
    return None


class Resumer:
    """Starts a process for each run that is answered in the viewer, and interrupts them when the viewer stops."""

    def __init__(self) -> None:
        self._jobs: dict[Path, ResumeJob] = {}
        self._closing = threading.Event()
        self._starting = threading.Lock()

    def job(self, folder: Path) -> ResumeJob:
        """Return the job of a run, which is idle until the run is answered here."""
        return self._jobs.get(folder) or self._jobs.setdefault(folder, ResumeJob())

    def resume(self, folder: Path, answered_tick: int) -> None:
        """Have a run act on an answer, and return at once. Another process that has the run goes first."""
        job = self.job(folder)
        job.phase, job.failure = "elsewhere" if job.child is None and is_live(folder) else "running", None
        threading.Thread(target=self._supervise, args=[folder, job, answered_tick], daemon=True).start()

    def close(self) -> None:
        """Interrupt the runs, which can be resumed, rather than leave them spending where nobody sees."""
        with self._starting:
            self._closing.set()
        children = [job.child for job in list(self._jobs.values()) if job.child]
        for child in children:
            child.send_signal(signal.SIGINT if os.name == "posix" else signal.SIGTERM)
        for child in children:
            try:
                child.wait(GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                child.kill()

    def _supervise(self, folder: Path, job: ResumeJob, answered_tick: int) -> None:
        with job.turn:
            job.failed_at = sys.maxsize
            try:
                while job.failure is None and self._needs_process(folder, answered_tick):
                    job.phase = "running"
                    job.failure = self._run_process(folder, job, answered_tick)
                with reading(folder) as file:
                    job.failed_at = summarise(file).ticks
            except (TickgraphError, OSError) as error:
                job.failure = str(error)
            finally:
                job.phase, job.child = "idle", None

    def _needs_process(self, folder: Path, answered_tick: int) -> bool:
        """Return whether the answer is still to be acted on. Wait while another process has the run, and may do so."""
        while not self._closing.is_set():
            live = is_live(folder)  # asked first: once it is false, the file holds that process's last word
            with reading(folder) as file:
                run, obstacle = summarise(file), obstacle_to_resuming(file)
            if _has_acted(run, answered_tick):
                return False
            if not live:
                return not obstacle
            self._closing.wait(POLL_SECONDS)
        return False

    def _run_process(self, folder: Path, job: ResumeJob, answered_tick: int) -> str | None:
        """Run `tickgraph resume` to its end, and return why it failed, if it did."""
        command = [sys.executable, "-P", "-m", "tickgraph", "resume", str(folder), "--approve", "pause", "--json"]
        with tempfile.TemporaryFile() as output:
            with self._starting:
                if self._closing.is_set():
                    return None
                quiet = subprocess.DEVNULL
                job.child = subprocess.Popen(command, stdin=quiet, stdout=output, stderr=quiet, start_new_session=True)
            code = job.child.wait()
            if code in (_DONE, _WAITING) or (code == _BAD_INPUT and _was_overtaken(folder, answered_tick)):
                return None
            output.seek(0)
            with contextlib.suppress(ValueError, LookupError, TypeError):  # it died before it could say
                if error := json.load(output)["error"]:
                    return str(error)
        return f"Its process was killed by signal {-code}." if code < 0 else f"Its process ended with code {code}."


def _has_acted(run: RunSummary, answered_tick: int) -> bool:
    return bool(run.pending) or run.ticks >= answered_tick or run.status in FINISHED


def _was_overtaken(folder: Path, answered_tick: int) -> bool:
    """Return whether another process has taken the run up, which is why ours was refused."""
    if is_live(folder):
        return True
    with reading(folder) as file:
        return _has_acted(summarise(file), answered_tick)
