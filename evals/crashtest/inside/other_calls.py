"""Puts the switchboard behind `smtplib` and `subprocess.run`, and behind every other connection that Python sees."""

import contextlib
import os
import re
import smtplib
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

from .. import roles
from ..events import Reply
from .http_calls import UNDER_WAY
from .switchboard import Switchboard

_ALLOWED: ContextVar[bool] = ContextVar("the call that is being recorded may connect", default=False)
_PROGRAM_EVENTS = {"subprocess.Popen": 1, "os.system": 0, "os.posix_spawn": 1, "os.exec": 1}
"""For each audit event, which of its arguments is the command."""
_ASK_ABOUT_THE_MACHINE = ("platform", "uuid", "ctypes.util")
_BEFORE_THE_MAIL = ("connect", "ehlo", "helo", "starttls", "login")


@contextlib.contextmanager
def _allowed() -> Iterator[None]:
    token = _ALLOWED.set(True)
    try:
        yield
    finally:
        _ALLOWED.reset(token)


def switch_connections(board: Switchboard) -> None:
    """Report each socket and process that belongs to no recorded call. It cannot be replayed, so it is made once."""

    def on_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("socket.connect", "socket.sendto") and not _ALLOWED.get():
            if (http := UNDER_WAY.get()) is None:
                place = arguments[1]
                report("connect to", f"{place[0]}:{place[1]}" if isinstance(place, tuple) else os.fsdecode(place))
            elif not http.is_real:
                raise ConnectionRefusedError("This request had no reply in the first run.")
        elif event == "socket.getaddrinfo" and (http := UNDER_WAY.get()) and not http.is_real:
            raise socket.gaierror(socket.EAI_AGAIN, "This request had no reply in the first run.")
        elif event in _PROGRAM_EVENTS and not _ALLOWED.get() and not _is_about_the_machine():
            report("start", _words(arguments[_PROGRAM_EVENTS[event]])[0].split()[0])

    def report(verb: str, what: str) -> None:
        board.end(board.begin(board.request("connection", "effect", verb, what, what), what), Reply(0))

    sys.addaudithook(on_audit_event)


def switch_programs(board: Switchboard, redirected: Callable[[str], str]) -> None:
    """Record and replay the programs that are run to their end. An argument that names a scratch copy leads there."""
    run, system = subprocess.run, os.system

    def switched(command: Any, start: Callable[[Any], Reply]) -> Reply:
        words = _words(command)
        shown = " ".join([os.path.basename(words[0].split()[0]), *" ".join(words).split()[1:2]])  # noqa: PTH119
        connection = board.begin(board.request("program", roles.of_program(words), "run", shown, words), words)
        if not connection.is_real:
            if connection.reply is None:
                raise FileNotFoundError(f"{shown} could not be run in the first run.")
            return connection.reply
        with _allowed():
            reply = start(list(map(redirected, words)) if isinstance(command, list | tuple) else command)
        board.end(connection, reply)
        return reply

    def switched_run(args: Any, *arguments: Any, check: bool = False, **keywords: Any) -> Any:
        def start(command: Any) -> Reply:
            if keywords.get("cwd"):
                keywords["cwd"] = redirected(os.fsdecode(keywords["cwd"]))
            done = run(command, *arguments, **keywords)
            out, err = (each.encode() if isinstance(each, str) else each or b"" for each in (done.stdout, done.stderr))
            return Reply(done.returncode, out, reason=err.decode(errors="replace"))

        if _is_about_the_machine():
            return run(args, *arguments, check=check, **keywords)
        reply = switched(args, start)
        is_text = any(keywords.get(name) for name in ("text", "encoding", "errors", "universal_newlines"))
        outputs = {"stdout": reply.body, "stderr": reply.reason.encode()}
        kept = [name for name in outputs if keywords.get("capture_output") or keywords.get(name) == subprocess.PIPE]
        streams: dict[str, Any] = {name: outputs[name].decode() if is_text else outputs[name] for name in kept}
        done = subprocess.CompletedProcess(args, reply.status, **streams)
        if check:
            done.check_returncode()
        return done

    subprocess.run = switched_run
    subprocess.call = lambda *arguments, **keywords: switched_run(*arguments, **keywords).returncode
    os.system = lambda command: switched(command, lambda real: Reply(system(real))).status


def switch_mail(board: Switchboard) -> None:
    """Record and replay `sendmail`. A session is only noted, and is opened if a mail is really to be sent in it."""
    smtp: Any = smtplib.SMTP
    real = {name: getattr(smtp, name) for name in (*_BEFORE_THE_MAIL, "sendmail", "quit", "noop", "has_extn")}

    def step(name: str, noted: Any) -> Callable[..., Any]:
        def method(session: Any, *arguments: Any, **keywords: Any) -> Any:
            if name == "login":
                board.note_secrets([*arguments[1:2], keywords.get("password", "")])
            if session.sock or _ALLOWED.get():
                with _allowed():
                    return real[name](session, *arguments, **keywords)
            if name in _BEFORE_THE_MAIL:
                vars(session).setdefault("steps", []).append((name, arguments, keywords))
            return noted

        return method

    def sendmail(session: Any, from_addr: str, to_addrs: Any, msg: Any, *arguments: Any, **keywords: Any) -> Any:
        to = [to_addrs] if isinstance(to_addrs, str) else list(to_addrs)
        text = re.sub(r"={15}\d+==", "", msg if isinstance(msg, str) else msg.decode(errors="replace"))
        content = {"to": to, "lines": text.splitlines()}
        connection = board.begin(board.request("mail", "effect", "mail to", ", ".join(to), content), content)
        if not connection.is_real:
            if connection.reply is None:
                raise smtplib.SMTPServerDisconnected("This mail could not be sent in the first run.")
            return {}
        with _allowed():
            for name, given, named in vars(session).pop("steps", ()):
                real[name](session, *given, **named)
            refused = real["sendmail"](session, from_addr, to_addrs, msg, *arguments, **keywords)
        board.end(connection, Reply(250))
        return refused

    replies = {"connect": (220, b""), "starttls": (220, b""), "login": (235, b""), "has_extn": True}
    for name in real:
        setattr(smtp, name, sendmail if name == "sendmail" else step(name, replies.get(name, (250, b""))))


def _words(command: Any) -> list[str]:
    return [os.fsdecode(word) for word in (command if isinstance(command, list | tuple) else [command])]


def _is_about_the_machine() -> bool:
    """The standard library runs `uname` and the like when an SDK asks where it is."""
    frame = sys._getframe(2)
    while frame.f_back and frame.f_globals.get("__name__") in ("subprocess", __name__):
        frame = frame.f_back
    return frame.f_globals.get("__name__") in _ASK_ABOUT_THE_MACHINE
