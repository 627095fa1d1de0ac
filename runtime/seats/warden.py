"""Runs one program, and ends it with all that it started: when it exits, floods its output, or is no longer wanted.

This file is run as a script, in a session of its own, so that it outlives a SIGKILL of tickgraph. It reads a `Job` as a
line of JSON, and writes a `Report`. Any further input, or the end of it, stops the program.
"""

import contextlib
import ctypes
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from queue import SimpleQueue
from typing import IO, Literal, TypedDict

import psutil

MAX_OUTPUT_BYTES = 16 * 2**20
"""For standard output, and for standard error."""
KEPT_STDERR_BYTES = 20_000

_SECONDS_TO_END = 5
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36

Ending = Literal["exited", "flooded", "stopped", "unstarted"]


class Job(TypedDict):
    """A program to run."""

    run: list[str]
    folder: str
    stdin: str


class Report(TypedDict):
    """How the program ended."""

    ending: Ending
    code: int | None
    stderr: str
    """The end of its standard error, or why it could not be started."""


def _run(job: Job) -> Report:
    endings: SimpleQueue[tuple[Ending, int | None]] = SimpleQueue()
    signal.signal(signal.SIGTERM, lambda *_: endings.put(("stopped", None)))
    adopt_orphans()
    try:
        program = _start(job)
    except (OSError, ValueError) as error:
        return Report(ending="unstarted", code=None, stderr=str(error))

    def read(pipe: IO[bytes] | None, end: bytearray) -> None:
        total = 0
        while pipe and (chunk := os.read(pipe.fileno(), 2**16)):
            end[:] = (end + chunk)[-KEPT_STDERR_BYTES:]
            if (total := total + len(chunk)) > MAX_OUTPUT_BYTES:
                endings.put(("flooded", None))
                return

    def wait_for_tickgraph() -> None:
        sys.stdin.buffer.read(1)
        endings.put(("stopped", None))

    stderr = bytearray()
    stderr_reader = _in_background(lambda: read(program.stderr, stderr))
    _in_background(lambda: read(program.stdout, bytearray()))
    _in_background(lambda: endings.put(("exited", program.wait())))
    _in_background(wait_for_tickgraph)
    ending, code = endings.get()
    _kill_all(program.pid)
    stderr_reader.join(1)
    return Report(ending=ending, code=code, stderr=stderr.decode(errors="replace"))


def _start(job: Job) -> "subprocess.Popen[bytes]":
    with tempfile.TemporaryFile() as stdin:  # unlike a pipe, it never waits for the program to read
        stdin.write(job["stdin"].encode(errors="replace"))
        stdin.seek(0)
        return subprocess.Popen(
            job["run"],
            cwd=job["folder"],
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            preexec_fn=(lambda: _prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)) if sys.platform == "linux" else None,
        )


def adopt_orphans() -> None:
    """On Linux, make any descendant that detaches itself a child of this process, so that it can be found."""
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)


def kill_descendants() -> None:
    """Kill every process below this one, and wait for them to end."""
    deadline = time.monotonic() + _SECONDS_TO_END
    while (left := psutil.Process().children(recursive=True)) and time.monotonic() < deadline:
        for process in left:
            with contextlib.suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(left, timeout=0.1)


def _kill_all(group: int) -> None:
    kill_descendants()
    if sys.platform == "darwin":  # there, an orphan can be found only by its group
        with contextlib.suppress(OSError):
            os.killpg(group, signal.SIGKILL)


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


def _in_background(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread


if __name__ == "__main__":
    with contextlib.suppress(OSError, ValueError):  # tickgraph has gone
        print(json.dumps(_run(json.loads(sys.stdin.buffer.readline()))), flush=True)
    os._exit(0)  # a thread may still be reading standard input, which would block an orderly exit
