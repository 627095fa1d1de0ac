"""Carries runs on in child processes, so that no scenario's code, crash or CPU time is ever the viewer's."""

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
from ..runtime.reports.progress import has_ledger, standing
from ..runtime.reports.summary import FINISHED, RunSummary

POLL_SECONDS = 0.25
GRACE_SECONDS = 5
_WAITING = 3


@dataclass
class Job:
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
    if not has_ledger(file):
        return "it belongs to another workflow. Resume it with that workflow's own command."
    if file.fact("python_models"):
        return "its model was made in Python. Call tickgraph.resume there, and pass the model again."
    return None


class Resumer:
    def __init__(self) -> None:
        self._jobs: dict[Path, Job] = {}
        self._closing = threading.Event()
        self._starting = threading.Lock()

    def job(self, folder: Path) -> Job:
        return self._jobs.get(folder) or self._jobs.setdefault(folder, Job())

    def carry_on(self, folder: Path, answered_tick: int) -> None:
        """Returns at once. A run that another process has is left to it, unless that process pauses after all."""
        job = self.job(folder)
        job.phase, job.failure = "elsewhere" if job.child is None and is_live(folder) else "running", None
        threading.Thread(target=self._see_to, args=[folder, job, answered_tick], daemon=True).start()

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

    def _see_to(self, folder: Path, job: Job, answered_tick: int) -> None:
        with job.turn:
            job.failed_at = sys.maxsize
            try:
                while job.failure is None and self._is_left_to_us(folder, answered_tick):
                    job.phase = "running"
                    job.failure = self._resume(folder, job)
                with reading(folder) as file:
                    job.failed_at = standing(file).ticks
            except (TickgraphError, OSError) as error:
                job.failure = str(error)
            finally:
                job.phase, job.child = "idle", None

    def _is_left_to_us(self, folder: Path, answered_tick: int) -> bool:
        """Waits while another process has the run and has yet to act on the answer."""
        while not self._closing.is_set():
            live = is_live(folder)  # asked first: once it is false, the file holds that process's last word
            with reading(folder) as file:
                run, obstacle = standing(file), obstacle_to_resuming(file)
            if run.pending or run.ticks >= answered_tick or run.status in FINISHED:
                return False
            if not live:
                return not obstacle
            self._closing.wait(POLL_SECONDS)
        return False

    def _resume(self, folder: Path, job: Job) -> str | None:
        """Why it failed, if it did."""
        command = [sys.executable, "-P", "-m", "tickgraph", "resume", str(folder), "--approve", "pause"]
        with tempfile.TemporaryFile() as log:
            with self._starting:
                if self._closing.is_set():
                    return None
                quiet = subprocess.DEVNULL
                job.child = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=log, start_new_session=True)
            code = job.child.wait()
            log.seek(max(log.seek(0, os.SEEK_END) - 4_000, 0))
            _, found, said = log.read().decode(errors="replace").rpartition("Error: ")
        if code in (0, _WAITING) or said.startswith("Another process"):
            return None
        ending = f"was killed by signal {-code}" if code < 0 else f"ended with code {code}"
        return said.partition("\nStopped.")[0].strip() if found else f"Its process {ending}."
