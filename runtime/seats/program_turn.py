"""A turn that a program takes. It reads its prompt on standard input, and finds its tools and model on loopback."""

import contextlib
import json
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

from ...checkpoints.errors import RunError
from ...checkpoints.journal import UNMETERED
from ...checkpoints.runfile import RunFile
from ..gateway import Turn, TurnFailedError
from ..kept_code import PROGRAM_DATA
from ..models.chat import Chat
from ..models.settings import DEFAULT
from ..visit import current_visit
from . import warden
from .loan import Loan
from .playback import Briefing, is_played_back
from .program import Program
from .program_environment import environment_for, is_secret

_PATIENCE_SECONDS = 2
_WATCH_SECONDS = 0.1
_SHOWN_STDERR_CHARS = 300
_NOTING = threading.Lock()


def play_program(turn: Turn[Any], chat: Chat, program: Program, timeout: float, briefing: Briefing) -> None:
    """Let a program take the turn, which is forfeit if it crashes, floods its output or passes `timeout` seconds."""
    if is_played_back(turn):
        return
    from .turn_server import serving  # MCP takes a second to import, which other runs are spared

    program.check_code()
    file = current_visit("A seat").run.file
    if secrets := [value for name, value in program.passed_variables().items() if is_secret(name)]:
        chat.models.further_secrets.update(secrets)
        file.set_facts(**{UNMETERED: [program.name]})  # with a key of its own, it may pay where no journal sees
    opening, tools = briefing()
    chat.is_verbatim = True
    loan, model = Loan(turn, chat, tools, _PATIENCE_SECONDS), chat.model_name or DEFAULT
    job = warden.Job(run=program.run, folder=program.folder, stdin="\n\n".join(each.text for each in opening) + "\n")
    deadline = chat.clock() + timeout

    def is_wanted() -> bool:
        loan.raise_if_dropped()
        chat.watch()
        return chat.clock() < deadline

    with _noting_data(file, program), serving(loan, model) as address:
        try:
            report = _run_under_warden(job, environment_for(program, chat.models, model, address), is_wanted)
        finally:
            loan.end()
    loan.raise_if_dropped()
    stderr = chat.models.redact(report["stderr"].replace(address, "[address]"))
    if report["ending"] == "unstarted":
        raise RunError(f"The program of {turn.actor} cannot be started: {stderr}. Mend that, then resume.")
    if failure := _failure_of(report, stderr, timeout, None if turn.ended and not report["code"] else loan.failure):
        turn.keep_stderr(stderr)
        raise failure


def _run_under_warden(job: warden.Job, environment: Mapping[str, str], is_wanted: Callable[[], bool]) -> warden.Report:
    """Return how the program ended. By then, or by the time that `is_wanted` has raised, all its processes are gone."""
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = subprocess.Popen(
        [sys.executable, "-P", warden.__file__], env=environment, start_new_session=True, **pipes
    )
    assert process.stdin
    assert process.stdout
    with contextlib.suppress(BrokenPipeError), process, ThreadPoolExecutor(1) as reader:
        report = reader.submit(process.stdout.readline)
        try:
            process.stdin.write(json.dumps(job).encode() + b"\n")
            process.stdin.flush()
            while not wait([report], _WATCH_SECONDS).done and is_wanted():
                pass
        finally:
            with contextlib.suppress(BrokenPipeError):
                process.stdin.write(b"stop")
                process.stdin.close()
    found: warden.Report = json.loads(report.result() or "null")
    return found or warden.Report(ending="exited", code=process.returncode, stderr="")


def _failure_of(
    report: warden.Report, stderr: str, timeout: float, let_down: TurnFailedError | None
) -> TurnFailedError | None:
    """Return why the turn failed, if it did. `let_down` is a limit or a failed reply that the program stopped at."""
    match report["ending"], report["code"] or 0:
        case "stopped", _:
            cause = f"took longer than {timeout:g} s"
        case "flooded", _:
            cause = f"wrote more than {warden.MAX_OUTPUT_BYTES // 2**20} MB of output"
        case _, code if let_down or code == 0:
            return let_down
        case _, code:
            cause = f"exited with code {code}" if code > 0 else f"was ended by signal {-code}"
    end = " ".join(stderr.split())
    end = end if len(end) <= _SHOWN_STDERR_CHARS else f"…{end[-_SHOWN_STDERR_CHARS:]}"
    return TurnFailedError(f"the program {cause}" + (f". Its standard error: {end}" if end else ""), forfeit=True)


@contextlib.contextmanager
def _noting_data(file: RunFile, program: Program) -> Iterator[None]:
    """Record the other files that the command names, so that a sweep or an exam notices when one has been edited.

    One that appears or changes within a turn is the program's output, and is marked with None.
    """
    before = program.data_files()
    yield
    with _NOTING:
        known = file.fact(PROGRAM_DATA) or {}
        now = {
            path: known.get(path, digest) if before.get(path) == digest else None
            for path, digest in program.data_files().items()
        }
        if known | now != known:
            file.set_facts(**{PROGRAM_DATA: known | now})
