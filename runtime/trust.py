"""What this user has agreed to: code that may run, and addresses that a key may go to.

As with `direnv allow`, consent is kept by content. Each is one small file in the user's configuration folder, so
processes need no lock, and deleting a file withdraws it.
"""

import hashlib
import logging
import shlex
from collections.abc import Iterable
from pathlib import Path

from platformdirs import user_config_path
from pydantic import ConfigDict

from ..checkpoints.errors import InputError
from .reports.result import Result

MOST_LISTED = 50

_UNSAVED: set[Path] = set()
"""Consent that could not be written. It holds until this process ends."""


class Stake(Result):
    """Something that needs the user's consent. It is stored by its class's name and its fields, so those are fixed."""

    model_config = ConfigDict(frozen=True)

    def is_trusted(self) -> bool:
        """Return whether the user has agreed to this."""
        return self._record() in _UNSAVED or self._record().is_file()

    def remember(self) -> None:
        """Keep the user's consent to this."""
        if self.is_trusted():
            return
        record = self._record()
        try:
            record.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            record.write_text(ascii(self.describe())[1:-1] + "\n", encoding="ascii")
        except OSError as error:
            if not _UNSAVED:
                notice = "Cannot write in %s (%s), so a later command may ask for --trust."
                logging.getLogger("tickgraph").warning(notice, record.parent, error.strerror)
            _UNSAVED.add(record)

    def describe(self) -> str:
        """Return what would happen, as it reads after "it would"."""
        raise NotImplementedError

    def _record(self) -> Path:
        name = hashlib.sha256(ascii((type(self).__name__, *self.model_dump().values())).encode()).hexdigest()
        return user_config_path("tickgraph", appauthor=False) / "trusted" / name


class CodeFile(Stake):
    """One version of a Python file that a run would execute."""

    path: str
    sha256: str

    def describe(self) -> str:
        return f"run the code of {self.path!r} (SHA-256 {self.sha256[:12]})"


class Command(Stake):
    """A program that a run would start, with the variables that it would be given although they may be secrets."""

    run: tuple[str, ...]
    folder: str
    pass_env: tuple[str, ...]

    def describe(self) -> str:
        passed = f", and give it {', '.join(self.pass_env)}" if self.pass_env else ""
        return f"start {shlex.join(self.run)!r} in {self.folder!r}{passed}"


class KeyRoute(Stake):
    """An environment variable that holds a key, and an address that it would be sent to."""

    variable: str
    address: str
    only_from: str | None = None
    """A `.env` file, if this is only about the key that stands in that file, beside the address."""

    def describe(self) -> str:
        return f"send any key in {self.variable} to {self.address!r}"


class WorkflowSettings(Stake):
    """Settings for an installed workflow's own code. They may say whom it pays, or where it sends its secrets."""

    workflow: str
    settings: str
    """JSON, of the workflow's own keys that are not at their defaults."""

    def describe(self) -> str:
        return f"play the workflow {self.workflow!r}, and make any outside calls of its, with {self.settings:.2000}"


class Stakes(Result):
    """The code that a stored run would execute, and the keys that it would send, if it were resumed."""

    code: list[CodeFile] = []
    commands: list[Command] = []
    keys: list[KeyRoute] = []
    settings: list[WorkflowSettings] = []
    trusted: bool = True
    """Whether this user has agreed to all of it that would really happen."""

    def all(self) -> list[Stake]:
        """Return them all in one list."""
        return [*self.code, *self.commands, *self.settings, *self.keys]


class UntrustedError(InputError):
    """A command would run code or send a key that this user has not agreed to. Nothing was run or sent."""


def require(stakes: Iterable[Stake], *, trust: bool, whose: str) -> None:
    """Raise `UntrustedError` unless the user has agreed to all the `stakes`. With `trust`, they agree now."""
    missing = [stake for stake in dict.fromkeys(stakes) if not stake.is_trusted()]
    if missing and not trust:
        raise UntrustedError(
            f"{whose} would do what you have not agreed to, so nothing was run or sent. It would:\n{listed(missing)}\n"
            "Code runs with your rights, and can read any key. If you trust all this, repeat the command with --trust "
            "(in Python, trust=True)."
        )
    for stake in missing:
        stake.remember()


def listed(stakes: list[Stake]) -> str:
    """Return a line for each stake. Of a long list of files, the rest are counted; no key is ever left out."""
    keys = [stake for stake in stakes if not isinstance(stake, CodeFile)]
    code = [stake for stake in stakes if isinstance(stake, CodeFile)]
    rest = [f"run the code of {len(code) - MOST_LISTED:,} more files"] if len(code) > MOST_LISTED else []
    lines = [*(stake.describe() for stake in code[:MOST_LISTED]), *rest, *(stake.describe() for stake in keys)]
    return "\n".join(f"  - {line}" for line in lines)
