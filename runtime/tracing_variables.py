"""The variables of LangSmith and OpenTelemetry that `.env` sets, and which of them need the user's consent.

The file may be someone else's. So by itself it turns on no upload, and sends no secret of the shell's anywhere.
"""

import contextlib
import hashlib
import logging
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from langsmith.utils import get_env_var, get_tracer_project, tracing_is_enabled

from ..checkpoints.errors import InputError
from . import otel
from .models.environment import dotenv_path, dotenv_variables, shell_environment
from .trust import Stake

Variables = Mapping[str, str]

_SWITCH = "LANGSMITH_TRACING"
_KEY = "LANGSMITH_API_KEY"
_ADDRESS = "LANGSMITH_ENDPOINT"
_ALIASES = {"LANGSMITH_TRACING_V2": _SWITCH, "LANGSMITH_SESSION": "LANGSMITH_PROJECT"}
_HARMLESS = {
    *(_KEY, "LANGSMITH_PROJECT", "LANGSMITH_WORKSPACE_ID", "LANGSMITH_TRACING_SAMPLING_RATE", "LANGSMITH_USE_DAEMON"),
    *("LANGSMITH_HIDE_INPUTS", "LANGSMITH_HIDE_OUTPUTS", "LANGSMITH_HIDE_METADATA", "LANGSMITH_CALLBACKS_BACKGROUND"),
    *("OTEL_SERVICE_NAME", "OTEL_RESOURCE_ATTRIBUTES", "OTEL_SDK_DISABLED"),
    *("OTEL_TRACES_SAMPLER", "OTEL_TRACES_SAMPLER_ARG"),
}
_ENVIRONMENT = threading.RLock()
_WARNED: set[Stake] = set()

log = logging.getLogger("tickgraph")


class Service(NamedTuple):
    """Where traces can go."""

    name: str
    prefixes: tuple[str, ...]
    is_on: Callable[[Variables], bool]


def _langsmith_is_on(variables: Variables) -> bool:
    return variables.get(_SWITCH) == "true" or bool(tracing_is_enabled())  # a program may have turned it on


LANGSMITH = Service("LangSmith", ("LANGSMITH_", "LANGCHAIN_"), _langsmith_is_on)
OPENTELEMETRY = Service("OpenTelemetry", ("OTEL_",), lambda variables: bool(otel.exporters_named(variables)))


class TracingFile(Stake):
    """One version of what a `.env` sets for one service."""

    path: str
    service: str
    variables: str
    """The names of those that need consent."""
    sha256: str

    def describe(self) -> str:
        return f"send prompts and replies to {self.service}, as {self.path!r} asks with {self.variables!r:.300}"


def settle_consent(*, trust: bool) -> None:
    """With `trust`, agree to the tracing that `.env` asks for. Without, warn of any that is off for lack of consent."""
    for service in (LANGSMITH, OPENTELEMETRY):
        if not (stake := _lacking(service)):
            continue
        if trust:
            stake.remember()
            log.warning("From now on, runs in this folder %s.", stake.describe())
        elif stake not in _WARNED:
            _WARNED.add(stake)
            log.warning("Nothing is traced, since you have not agreed to %s. --trust agrees.", stake.describe())


@contextlib.contextmanager
def variables_for(service: Service, *, uploading: bool = False) -> Iterator[bool | None]:
    """Put what `.env` sets for a service into the environment, for a short block that makes its client.

    Yield True if it sets anything, None if not, and False if consent is lacking, so that nothing may be sent. If the
    user has asked for `uploading`, that raises `InputError` instead.
    """
    with _ENVIRONMENT:
        given, stake = _given(service), _lacking(service, uploading=uploading)
        if stake and uploading:
            raise InputError(
                f"You have not agreed to {stake.describe()}, so nothing was sent. Set those variables in the shell, "
                "or agree with --trust in a command that plays a run in this folder."
            )
        _undo_copies(service, keeping={} if stake else given)
        added = {name: value for name, value in given.items() if not (stake or os.environ.get(name))}
        os.environ.update(added)
        try:
            _forget_what_langsmith_read()
            yield False if stake else True if given else None
        finally:
            for name in added:
                del os.environ[name]
            _forget_what_langsmith_read()


def _given(service: Service) -> dict[str, str]:
    """Return a service's variables in `.env`, but for those that the shell sets under any of their names."""
    in_file = _in_file(service)
    shell = _by_meaning(shell_environment()) if in_file else {}
    return {name: value for name, value in in_file.items() if _meaning(name) not in shell}


def _in_file(service: Service) -> dict[str, str]:
    try:
        variables = dotenv_variables()
    except InputError:  # only a run that needs a key from it should stop for a file that cannot be read
        return {}
    return {name: value for name, value in variables.items() if name.startswith(service.prefixes)}


def _lacking(service: Service, *, uploading: bool = False) -> TracingFile | None:
    """Return the consent that the file's variables need and do not have, if with them anything would be sent."""
    if not (given := _given(service)):
        return None
    variables = _by_meaning(given)
    harmless = {*_HARMLESS, *([_ADDRESS] if _KEY in variables else [])}
    risky = sorted(name for name in given if _meaning(name) not in harmless)
    if uploading:
        is_at_stake = any(_meaning(name) != _SWITCH for name in risky)
    else:
        is_at_stake = bool(risky) and service.is_on(variables | _by_meaning(shell_environment()))
    digest = hashlib.sha256(ascii(sorted(given.items())).encode()).hexdigest()
    stake = TracingFile(path=str(dotenv_path()), service=service.name, variables=", ".join(risky), sha256=digest)
    return stake if is_at_stake and not stake.is_trusted() else None


def _undo_copies(service: Service, keeping: Variables) -> None:
    """Take out of the environment what a user's code has copied there from `.env`, as `load_dotenv` does."""
    for name in _in_file(service).keys() - keeping.keys():
        if (value := shell_environment().get(name)) is None:
            os.environ.pop(name, None)
        elif value != os.environ.get(name):
            os.environ[name] = value


def _meaning(name: str) -> str:
    name = name.replace("LANGCHAIN_", "LANGSMITH_", 1)
    return _ALIASES.get(name, name)


def _by_meaning(variables: Variables) -> dict[str, str]:
    """Of two names for one thing, this keeps the one that LangSmith prefers."""
    ranked = sorted(variables, key=lambda name: (name.endswith("_V2"), name.startswith("LANGSMITH_")))
    return {_meaning(name): variables[name].strip() for name in ranked if variables[name].strip()}


def _forget_what_langsmith_read() -> None:
    get_env_var.cache_clear()  # type: ignore[attr-defined]
    get_tracer_project.cache_clear()
